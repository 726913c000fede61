"""What `netwatch.analyze` returns."""

from dataclasses import dataclass
from typing import Any

from netwatch.as_json import readable_fields
from netwatch.pipeline import Analysis


@dataclass(frozen=True)
class Result(Analysis):
    """An analysis, with what reading had to tell. Times are nanoseconds since 1970, and None means not measured."""

    files: tuple[str, ...]
    warnings: list[str]
    formats: list[str]
    timezone: str | None
    sampling_rates: dict[str, int]

    def to_dict(self) -> dict[str, Any]:
        """What `netwatch analyze --json` prints."""
        fields = readable_fields(self)
        del fields["files"]  # the same traffic gives the same object, however it is stored
        return fields
