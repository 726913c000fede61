"""The marks in a state directory: one JSON file, which commands replace whole and the daemon only reads."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from netwatch.detection.feedback.marks import Mark
from netwatch.errors import InputError
from netwatch.state import DIRECTORY_MODE, replace_private

FEEDBACK_NAME, VERSION = "feedback.json", 1
MOST_MARKS = 2000


class _Versioned(msgspec.Struct):
    version: int


class _Document(_Versioned):
    marks: list[Mark]  # the oldest first


def read_marks(directory: Path) -> list[Mark]:
    path = directory / FEEDBACK_NAME
    try:
        data = path.read_bytes()
        if msgspec.json.decode(data, type=_Versioned).version > VERSION:
            raise InputError(f"a newer netwatch wrote {path}")
        return msgspec.json.decode(data, type=_Document).marks
    except FileNotFoundError:
        if directory.is_dir():
            return []
        raise InputError(f"there is no state directory {directory}; --state-dir names another") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, so mend or remove it: {error}") from error


@contextlib.contextmanager
def changing_marks(directory: Path) -> Iterator[list[Mark]]:
    """Saves the list as the block leaves it. Operators who do so at once take turns."""
    with contextlib.ExitStack() as stack:
        try:
            directory.mkdir(DIRECTORY_MODE, parents=True, exist_ok=True)
            stack.callback(os.close, folder := os.open(directory, os.O_RDONLY))
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield (marks := read_marks(directory))
            if len(marks) > MOST_MARKS:
                raise InputError(f"there is room for {MOST_MARKS:,} marks; undo some, or suppress by a rule")
            replace_private(directory / FEEDBACK_NAME, msgspec.json.encode(_Document(VERSION, marks)))
        except OSError as error:
            hint = "; use sudo" * isinstance(error, PermissionError)
            raise InputError(f"cannot write {directory / FEEDBACK_NAME}: {error.strerror}{hint}") from error
