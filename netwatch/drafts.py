"""Replacing a file in one step."""

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def draft_of(path: Path, name: str = "") -> Iterator[Path]:
    """A path beside `path`, whose file takes its place if the block ends well, and is otherwise removed."""
    draft = path.parent / (name or f".{path.name}.{secrets.token_hex(4)}")  # tempfile's files would ignore the umask
    try:
        yield draft
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
