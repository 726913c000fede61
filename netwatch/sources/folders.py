"""The files that a user means by some names of files and folders."""

import errno
import os
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path

from netwatch.errors import InputError
from netwatch.sources.streams import STANDARD_INPUT


def files_at(paths: Sequence[Path]) -> list[Path]:
    """Each once, however many names lead to it."""
    return list(dict(each for path in paths for each in _real_and_given(path)).values())


def _real_and_given(path: Path) -> Iterator[tuple[str, Path]]:
    real = os.path.realpath(path)
    if path == STANDARD_INPUT or not path.is_dir():
        yield real, path
        return
    try:
        with os.scandir(path) as entries:
            visible = sorted((each for each in entries if not each.name.startswith(".")), key=attrgetter("name"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    for entry in filter(_is_file, visible):
        yield (
            os.path.realpath(entry) if entry.is_symlink() else f"{real.rstrip(os.sep)}{os.sep}{entry.name}",
            Path(entry),
        )
    for entry in visible:
        if entry.is_dir(follow_symlinks=False):  # links to folders can form a loop
            yield from _real_and_given(Path(entry))


def _is_file(entry: os.DirEntry[str]) -> bool:
    """A link that leads nowhere is none. One that may not be followed could be, and must not pass unnoticed."""
    try:
        return entry.is_file()
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENOTDIR):
            return False
        raise InputError(f"{entry.path}: {error.strerror}") from error
