"""The kernel stamps packets by the wall clock, which can be set. This relates it to the monotonic clock."""

from time import monotonic_ns, time_ns

_PRECISION = 20_000  # nanoseconds
_MOST_READINGS = 10


class WallClock:
    """Slewing moves both clocks alike, so their offset changes only by a step or a suspend of the machine."""

    def __init__(self) -> None:
        self.offset, self._doubt = _read_offset()

    def stepped(self) -> bool:
        """Whether it did since the last call."""
        previous, previous_doubt = self.offset, self._doubt
        self.offset, self._doubt = _read_offset()
        return abs(self.offset - previous) > self._doubt + previous_doubt + _PRECISION


def _read_offset() -> tuple[int, int]:
    for _ in range(_MOST_READINGS):  # again if the thread was interrupted between the clocks
        before, wall, after = monotonic_ns(), time_ns(), monotonic_ns()
        if after - before < _PRECISION:
            break
    return wall - before, after - before
