"""Live capture on several interfaces, as one stream in time order."""

import select
import threading
from collections.abc import Iterator, Sequence
from time import monotonic_ns, sleep

from netwatch.errors import InputError
from netwatch.sources.interfaces.backlog import Backlog
from netwatch.sources.interfaces.blocks import copy_frames
from netwatch.sources.interfaces.devices import ANY, networks_of, true_speed
from netwatch.sources.interfaces.tap import Settings, Tap
from netwatch.sources.live import TICK_SECONDS, InputStatus
from netwatch.sources.merging import merge_captures
from netwatch.sources.wall_clock import WallClock
from netwatch.traffic.decoding.link import LINK_ETHERNET
from netwatch.traffic.frames import FrameBatch
from netwatch.traffic.observer import Input, Tick
from netwatch.units import LARGEST_BUFFER_MEGABYTES, MILLISECOND, SECOND

TICK_INTERVAL = int(TICK_SECONDS * SECOND)
# A pause makes batches larger and so cheaper. In this one, 10 Gbit/s fills a quarter of the buffer.
PAUSE_PER_MEGABYTE = MILLISECOND // 5
LONGEST_PAUSE = 20 * MILLISECOND


class LiveCapture:
    """A `LiveSource`. Each interface has a buffer of the given size."""

    def __init__(
        self, interfaces: Sequence[str], bpf_filter: str = "", promiscuous: bool = True, buffer_megabytes: int = 64
    ) -> None:
        self._names = list(dict.fromkeys(interfaces))
        self._settings = Settings(bpf_filter.strip(), promiscuous, buffer_megabytes)
        self._taps = [Tap(name, self._settings) for name in self._names]
        self._pause = min(buffer_megabytes * PAUSE_PER_MEGABYTE, LONGEST_PAUSE)

    def rehearse(self) -> None:
        self._check_settings()
        for tap in self._taps:
            tap.rehearse()

    def open(self) -> None:
        self.rehearse()  # a mistake shows before the wait for the compiler
        copy_frames([], 0, LINK_ETHERNET)
        try:
            for tap in self._taps:
                tap.open()
        except InputError:
            self.close()
            raise

    def batches(self, stop: threading.Event) -> Iterator[Input]:
        clock, next_tick = WallClock(), monotonic_ns() + TICK_INTERVAL
        wall_offset = clock.offset  # kept between steps, since each reading differs a little
        backlogs = [Backlog(tap) for tap in self._taps]
        stopped_at = None
        while True:
            now = monotonic_ns()
            if stopped_at is None and stop.is_set():
                stopped_at = now = monotonic_ns()  # not the reading from before the stop
            if clock.stepped():  # frames with the old time go first
                wall_offset, next_tick = clock.offset, now + TICK_INTERVAL
            for backlog in backlogs:
                backlog.refill(now, wall_offset)
            complete_until = min(backlog.complete_until for backlog in backlogs)
            yield from _merged(backlogs, complete_until)
            is_over = stopped_at is not None and complete_until >= stopped_at
            if complete_until and (now >= next_tick or is_over):
                yield Tick(complete_until + wall_offset)
                next_tick = now + TICK_INTERVAL
                for tap in self._taps:
                    tap.look_after()
            if is_over:
                return
            if not any(backlog.can_refill for backlog in backlogs):
                self._wait(now if stopped_at or any(backlogs) else next_tick)

    def status(self) -> dict[str, InputStatus]:
        return {f"interface:{tap.name}": tap.status() for tap in self._taps}

    def close(self) -> None:
        for tap in self._taps:
            tap.close()

    def prefixes(self) -> list[str]:
        """The networks in which the interfaces now have addresses."""
        return networks_of(self._names)

    def capacity(self) -> float | None:
        """The sum of the interfaces' speeds in bits per second, if each has a true one."""
        speeds = [true_speed(name) for name in self._names]
        return sum(filter(None, speeds)) if speeds and all(speeds) else None

    def _check_settings(self) -> None:
        if not self._names:
            raise InputError("name at least one interface to capture on")
        if ANY in self._names and len(self._names) > 1:
            raise InputError(f"the interface {ANY!r} includes all others, whose packets would count twice")
        if not 1 <= self._settings.megabytes <= LARGEST_BUFFER_MEGABYTES:
            raise InputError(f"buffer_megabytes must be from 1 to {LARGEST_BUFFER_MEGABYTES}")

    def _wait(self, deadline: int) -> None:
        """For a full block or the deadline, and in any case for the pause."""
        sleep(self._pause / SECOND)
        rings = select.poll()
        for tap in self._taps:
            if tap.ring:
                rings.register(tap.ring, select.POLLIN)
        rings.poll(max(0, deadline - monotonic_ns()) / MILLISECOND)


def check_capture(interfaces: Sequence[str], bpf_filter: str = "") -> None:
    """Raise the InputError that opening would, but let no packet in and leave the interfaces as they are."""
    LiveCapture(interfaces, bpf_filter, buffer_megabytes=1).rehearse()


def _merged(backlogs: Sequence[Backlog], until: int) -> Iterator[FrameBatch]:
    parts = [part for backlog in backlogs if backlog and len((part := backlog.take_until(until)).frames)]
    return iter(parts) if len(parts) < 2 else merge_captures((part, iter([part])) for part in parts)
