"""One packet with a wild time would end every connection, and pass for a long silence."""

from collections.abc import Iterator

from netwatch.compiling import Array, kernel
from netwatch.traffic.frames import FrameBatch, copied
from netwatch.units import HOUR
from netwatch.wording import counted

FAR = HOUR


@kernel
def next_jump(frames: Array, start: int, previous: int) -> int:
    """The first frame from `start` on that is far from the one before it, or their number."""
    for at in range(start, len(frames)):
        if abs(frames[at].time - (frames[at - 1].time if at else previous)) > FAR:
            return at
    return len(frames)


class StrayTimes:
    """A packet far in time from both its neighbours, which are near each other, takes the time of the one before."""

    def __init__(self) -> None:
        self.count = 0
        self._previous: int | None = None
        self._doubted: FrameBatch | None = None  # a jump at the end of a batch waits for the packet after it

    def mend(self, batch: FrameBatch) -> Iterator[FrameBatch]:
        data, frames = batch
        times = frames["time"]
        previous = int(times[0]) if self._previous is None else self._previous
        if self._doubted is not None:
            doubted = self._doubted.frames["time"]
            if abs(times[0] - previous) <= FAR < abs(times[0] - doubted[0]):
                doubted[0], self.count = previous, self.count + 1
            previous = int(doubted[0])
            yield from self.release()
        at = -1
        while (at := next_jump(frames, at + 1, previous)) < len(frames):
            before = times[at - 1] if at else previous
            if at == len(times) - 1:
                self._doubted, frames = copied(FrameBatch(data, frames[at:])), frames[:at]
            elif abs(times[at + 1] - before) <= FAR < abs(times[at + 1] - times[at]):
                times[at], self.count = before, self.count + 1
        self._previous = int(frames["time"][-1]) if len(frames) else previous
        if len(frames):
            yield FrameBatch(data, frames)

    def release(self) -> Iterator[FrameBatch]:
        """The packet that is being held back, if any."""
        doubted, self._doubted = self._doubted, None
        if doubted is not None:
            yield doubted

    def could_start_afresh(self, time: int) -> bool:
        """Whether what came before is of no account, if the next packet has this time."""
        return self._doubted is None and (self._previous is None or abs(time - self._previous) <= FAR)

    def warnings(self) -> list[str]:
        words = f"has {counted(self.count, 'packet')} with a time far from both neighbours', for which theirs was used"
        return [words] if self.count else []
