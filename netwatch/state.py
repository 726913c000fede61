"""The directory where the daemon keeps what outlasts it.

The daemon finds it with `daemon_state_directory` and holds it with `owning`.
Commands that only read find it with `state_directory`, and ask `is_owned` whether a daemon is at work there.
"""

import contextlib
import fcntl
import json
import logging
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from netwatch.drafts import draft_of
from netwatch.errors import InputError
from netwatch.status import Attempts, OutputStatus

SERVICE_DIRECTORY = Path("/var/lib/netwatch")
DIRECTORY_MODE, FILE_MODE = 0o750, 0o640
LOCK_NAME, SAVED_NAME = "lock", "state.json"
SAVED_VERSION = 1

# A lock on an open file description, since only this kind can be asked about without taking or releasing it.
_FLOCK = struct.Struct("hhqqi4x")
_WHOLE_FILE = _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)


def state_directory(given: Path | None) -> Path:
    """The service's wherever there is one, even if we may not read it: the user is then told how to get access."""
    return _chosen(given, SERVICE_DIRECTORY.exists())


def daemon_state_directory(given: Path | None) -> Path:
    """The user's own if they cannot write the service's."""
    return _chosen(given, os.access(SERVICE_DIRECTORY, os.W_OK))


def user_directory() -> Path:
    base = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".local/state") / "netwatch"


def _chosen(given: Path | None, service_will_do: bool) -> Path:
    if given:
        return given
    if from_systemd := os.environ.get("STATE_DIRECTORY"):
        return Path(from_systemd.split(":")[0])
    return SERVICE_DIRECTORY if service_will_do or os.geteuid() == 0 else user_directory()


@contextlib.contextmanager
def owning(directory: Path) -> Iterator[None]:
    """Makes the directory if need be, and keeps other daemons out of it."""
    with contextlib.ExitStack() as stack:
        try:
            if not directory.is_dir():
                directory.mkdir(DIRECTORY_MODE, parents=True)
                directory.chmod(DIRECTORY_MODE)
            create_private(directory / LOCK_NAME)
            fcntl.fcntl(stack.enter_context((directory / LOCK_NAME).open("r+b")), fcntl.F_OFD_SETLK, _WHOLE_FILE)
        except BlockingIOError:
            raise InputError(
                f"another netwatch is running with the state directory {directory}; "
                "stop it, or give this one its own with --state-dir"
            ) from None
        except OSError as error:
            raise InputError(
                f"cannot use the state directory {directory}: {error.strerror}; choose another with --state-dir"
            ) from error
        yield


def is_owned(directory: Path) -> bool:
    try:
        with (directory / LOCK_NAME).open("rb") as file:
            return _FLOCK.unpack(fcntl.fcntl(file, fcntl.F_OFD_GETLK, _WHOLE_FILE))[0] != fcntl.F_UNLCK
    except FileNotFoundError:
        return False


def create_private(path: Path, mode: int = FILE_MODE) -> None:
    """An empty file for the user and the group alone, unless there is a file already."""
    with contextlib.suppress(FileExistsError), os.fdopen(os.open(path, os.O_CREAT | os.O_EXCL, mode)) as file:
        os.fchmod(file.fileno(), mode)
        # A trial run as root must leave nothing in the service's directory that the service cannot write.
        if (folder := path.parent.stat()).st_uid not in (0, os.geteuid()):
            with contextlib.suppress(PermissionError):
                os.fchown(file.fileno(), folder.st_uid, folder.st_gid)


def replace_private(path: Path, data: bytes, mode: int = FILE_MODE) -> None:
    """Whole or not at all, also in a power cut. For one writer at a time."""
    with draft_of(path, f"{path.name}.partial") as draft:  # one name, so that crashes leave no litter
        draft.unlink(missing_ok=True)
        create_private(draft, mode)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())


def set_aside(path: Path, companions: tuple[str, ...] = ()) -> None:
    """Only the latest damaged file is kept. Companions are files whose names add these endings to its name."""
    for ending in (*companions, ""):
        kept = Path(f"{path}.damaged{ending}")
        kept.unlink(missing_ok=True)
        with contextlib.suppress(FileNotFoundError):
            Path(f"{path}{ending}").replace(kept)
    logging.getLogger(__name__).warning("%s is damaged; it is now %s, and a new one is begun", path, kept.name)


class SavedState:
    """What the daemon has learned, as one JSON file. Trouble with the file is logged and shown, never raised."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / SAVED_NAME
        self._attempts = Attempts(f"keep state in {self._path}")
        self._may_replace = False

    def load(self) -> dict[str, Any]:
        """Empty if there is nothing to use."""
        try:
            state = self._read()
        except (OSError, InputError) as error:
            self._attempts.failed(error)
            return {}
        self._attempts.succeeded()
        return state

    def save(self, state: dict[str, Any]) -> None:
        try:
            if not self._may_replace:
                self._read()
            replace_private(self._path, json.dumps({"version": SAVED_VERSION, "state": state}).encode())
        except (OSError, InputError) as error:
            self._attempts.failed(error)
        else:
            self._attempts.succeeded()

    def status(self) -> OutputStatus:
        return self._attempts.status()

    def _read(self) -> dict[str, Any]:
        try:
            document = json.loads(self._path.read_bytes())
        except FileNotFoundError:
            document = {"version": SAVED_VERSION, "state": {}}
        except ValueError, RecursionError:
            document = None
        match document:
            case {"version": int(version)} if version > SAVED_VERSION:
                raise InputError("a newer netwatch wrote it, so it is left as it is")
            case {"version": int(), "state": dict(state)}:
                pass
            case _:
                set_aside(self._path)
                state = {}
        self._may_replace = True
        return state
