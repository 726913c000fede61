"""A line in the log for each thing that happens to an incident, but never a flood of them."""

import logging
import time
from collections import Counter

from netwatch.detection.incident import Incident
from netwatch.outputs.incidents.words import parties, title
from netwatch.outputs.plain_text import printable
from netwatch.wording import counted

MOST_LINES = 60  # in a period, for each severity, open or not: lesser news cannot crowd out graver
PERIOD_SECONDS = 60
LONGEST_REASONS = 500  # characters

_log = logging.getLogger(__name__)


class Journal:
    def __init__(self) -> None:
        self._period_start = time.monotonic()
        self._lines: Counter[tuple[str, bool]] = Counter()

    def tell(self, event: str, incident: Incident, is_stored: bool) -> None:
        self.maintain()
        is_open = incident.status == "open"
        self._lines[incident.severity, is_open] += 1
        if self._lines[incident.severity, is_open] <= MOST_LINES:
            is_alarm = is_open and incident.severity != "low"
            reasons = "; ".join(incident.reasons)[:LONGEST_REASONS]
            line = f"incident {incident.id} {event}: {title(incident)} {parties(incident)}: {reasons}"
            unstored = "" if is_stored else " (not stored yet)"
            _log.log(logging.WARNING if is_alarm else logging.INFO, "%s%s", printable(line), unstored)

    def maintain(self) -> None:
        if time.monotonic() - self._period_start >= PERIOD_SECONDS:
            self.end_period()

    def end_period(self) -> None:
        if left_out := sum(max(lines - MOST_LINES, 0) for lines in self._lines.values()):
            _log.warning("left out %s about incidents; `netwatch incidents` lists them", counted(left_out, "line"))
        self._period_start = time.monotonic()
        self._lines.clear()
