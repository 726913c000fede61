"""How much time the records that an exporter has just sent stand for."""

from dataclasses import dataclass

from netwatch.units import HOUR, MINUTE

LONGEST_PAUSE = 5 * MINUTE  # between two bursts of one exporter
LONGEST_SPAN = HOUR
CARRIED_SHARE = 0.7


@dataclass
class Rhythm:
    paid_until: int  # the wall time that its records have accounted for
    latest_end: int | None = None  # by its own clock
    carried: int = 0  # for the next part of a burst that is still arriving

    def span(self, now: int, spread: int, latest_end: int, share: float) -> int:
        """For records whose starts are `spread` apart, and which are that `share` of those that wait.

        It is the time since the exporter last sent; or, for a backlog, how far the exporter's own clock has moved.
        """
        unspent = min(now - self.paid_until, LONGEST_PAUSE)
        spent = int(unspent * share)
        self.paid_until = now - unspent + spent
        if self.latest_end is None or latest_end < self.latest_end - LONGEST_PAUSE:
            progress, self.latest_end = LONGEST_SPAN, latest_end
        else:
            progress, self.latest_end = latest_end - self.latest_end, max(latest_end, self.latest_end)
        span = min(spread, max(spent, progress, self.carried), LONGEST_SPAN)
        self.carried = int(min(span, LONGEST_PAUSE) * CARRIED_SHARE) if share < 1 else 0
        return span
