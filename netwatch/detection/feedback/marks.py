"""An operator's word on one incident."""

from dataclasses import dataclass
from typing import Literal

from netwatch.detection.incident import Incident

Verdict = Literal["false_alarm", "confirmed"]


@dataclass(frozen=True)
class Mark:
    verdict: Verdict
    time: int
    note: str
    incident: Incident  # as it was then, so that later traffic cannot widen the mark
