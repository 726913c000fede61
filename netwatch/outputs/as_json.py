"""What `analyze --json` and `incidents --json` print."""

import dataclasses
import json
from typing import TYPE_CHECKING, Any

from netwatch.detection.incident import Incident
from netwatch.wording import rfc3339

if TYPE_CHECKING:  # they bring in Numba, which listing incidents does not need
    from netwatch.pipeline import Analysis
    from netwatch.sources.notes import Notes

TIME_FIELDS = ("start", "end")


def analysis_json(analysis: "Analysis", notes: "Notes") -> str:
    document = dataclasses.asdict(analysis, dict_factory=_with_readable_times)
    return json.dumps(document | dataclasses.asdict(notes), indent=2, allow_nan=False)


def incident_fields(incident: Incident) -> dict[str, Any]:
    return dataclasses.asdict(incident, dict_factory=_with_readable_times)


def _with_readable_times(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: rfc3339(value) if name in TIME_FIELDS and value is not None else value for name, value in fields}
