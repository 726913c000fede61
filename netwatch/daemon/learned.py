"""What the daemon has learned and keeps across a restart."""

import logging
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from netwatch.state import SavedState

Count = Annotated[int, Meta(ge=0, lt=1 << 62)]
Level = Annotated[float, Meta(ge=-20, le=20)]
Key = Annotated[int, Meta(ge=-(1 << 63), le=(1 << 63) - 1)]


class Learned(msgspec.Struct):
    targets: dict[str, tuple[Count, Level]] = field(default_factory=dict)  # usual round trips
    paths: list[tuple[Key, Count, Level]] = field(default_factory=list)
    templates: Any = None

    @classmethod
    def load(cls, saved: SavedState) -> Learned:
        try:
            return msgspec.convert(saved.load(), cls)
        except msgspec.ValidationError as error:
            logging.getLogger(__name__).warning("the saved state is damaged, so it is learned again: %s", error)
            return cls()

    def save(self, saved: SavedState) -> None:
        saved.save(msgspec.structs.asdict(self))
