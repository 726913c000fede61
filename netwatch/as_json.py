"""What `analyze --json` and `incidents --json` print."""

import dataclasses
import json
from datetime import datetime
from pathlib import Path
from typing import Any

lazy import msgspec

from netwatch.detection.incident import Incident
from netwatch.errors import InputError
from netwatch.wording import rfc3339, time_of

TIME_FIELDS = ("start", "end", "time")


def readable_fields(result: Any) -> dict[str, Any]:
    """Of a dataclass."""
    return dataclasses.asdict(result, dict_factory=_readable)


def incidents_in(path: Path) -> list[Incident]:
    """Of a file that holds what `analyze --json` or `incidents --json` printed."""
    try:
        document = json.loads(path.read_bytes(), object_hook=_with_exact_times)
        return msgspec.convert([*document["incidents"], *document.get("silenced", [])], list[Incident])
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(f"{path} is not what `netwatch analyze --json` prints: {error}") from error


def _with_exact_times(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {name: time_of(datetime.fromisoformat(fields[name])) for name in TIME_FIELDS if fields.get(name)}


def _readable(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    listed: dict[str, Any] = {name: list(value) if isinstance(value, tuple) else value for name, value in fields}
    return listed | {name: rfc3339(listed[name]) for name in TIME_FIELDS if listed.get(name) is not None}
