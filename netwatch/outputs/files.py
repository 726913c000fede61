"""Writing a result file whole or not at all."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from netwatch.drafts import draft_of
from netwatch.errors import InputError

STANDARD_OUTPUT = Path("-")
_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+")


@contextlib.contextmanager
def replacing(path: Path, in_place: bool = False) -> Iterator[BinaryIO]:
    """An earlier file stays as it is until the block has ended well. Pipes and devices are written directly.

    So is a file with `in_place`, for results that are read while they come.
    """
    try:
        if path == STANDARD_OUTPUT or _DESCRIPTOR.fullmatch(str(path)) or (path.exists() and not path.is_file()):
            is_piped = path == STANDARD_OUTPUT
            with open(1 if is_piped else path, "ab", closefd=not is_piped) as file:
                yield file
        elif in_place:
            with path.open("wb") as file:
                yield file
        else:
            target = Path(os.path.realpath(path))
            with draft_of(target) as draft, draft.open("xb") as file:
                yield file
                if target.exists():
                    shutil.copymode(target, draft)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
