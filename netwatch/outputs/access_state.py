"""The file that keeps what was learned from an access log."""

import contextlib
import fcntl
import io
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from netwatch.detection.access.scorer import AccessScorer
from netwatch.errors import InputError
from netwatch.state import create_private, replace_private

SAVE_SECONDS = 300  # a full state is about 70 MB
_OWNER_ONLY = 0o600
_BOOKMARK = "bookmark"


class AccessState:
    """The daemon's bookmark in the log is in the same file, so that no crash can part the two."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.realpath(path))

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keeps other runs out, which would each save over what the other learned."""
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"{self.path}: the state needs a file of its own")
        lock = self.path.with_name(f".{self.path.name}.lock")
        with contextlib.ExitStack() as stack:
            try:
                create_private(lock, _OWNER_ONLY)
                fcntl.flock(stack.enter_context(lock.open("r+b")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another netwatch is using {self.path}; wait for it, or use another file") from None
            except OSError as error:
                raise self._unwritable(error) from error
            yield

    def scorer(self) -> AccessScorer | None:
        """None before the first save. An empty file, as mktemp makes, is that too."""
        return AccessScorer.load(self.path) if self.path.is_file() and self.path.stat().st_size else None

    def bookmark(self) -> bytes:
        """Of a state whose scorer has loaded. Empty unless the daemon saved it."""
        with np.load(self.path) as arrays:
            return arrays[_BOOKMARK].tobytes() if _BOOKMARK in arrays else b""

    def save(self, scorer: AccessScorer, bookmark: bytes = b"") -> None:
        file = io.BytesIO()
        scorer.save(file)
        if bookmark:
            with zipfile.ZipFile(file, "a") as archive, archive.open(f"{_BOOKMARK}.npy", "w") as member:
                np.save(member, np.frombuffer(bookmark, np.uint8))
        try:
            replace_private(self.path, file.getvalue(), _OWNER_ONLY)
        except OSError as error:
            raise self._unwritable(error) from error

    def _unwritable(self, error: OSError) -> InputError:
        return InputError(f"cannot write {self.path}: {error.strerror}")
