"""What the health monitor concludes. None means not measured."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Spell:
    """A time during which the network was unhealthy."""

    start: int  # capture time
    end: int
    score: float  # of its worst interval
    cause: str  # the factor that cost most: "delay", "loss", "congestion" or "outage"
    loss_ratio: float | None
    handshake_rtt_seconds: float | None
    bits_per_second: float | None
    utilization_ratio: float | None
    round_trip_seconds: float | None  # of handshakes and of data
    usual_round_trip_seconds: float | None  # on the same paths


@dataclass(frozen=True)
class Point:
    """One or more intervals."""

    start: int
    end: int
    score: float | None  # of the worst
    round_trip_seconds: float | None  # the mean of their medians
    loss_ratio: float | None
    bits_per_second: float | None
    utilization_ratio: float | None


@dataclass(frozen=True)
class Health:
    score: float | None
    level: str  # "good", "fair", "poor", "bad" or "unknown"
    handshake_rtt_seconds: float | None
    loss_ratio: float | None
    bits_per_second: float | None
    peak_bits_per_second: float | None
    utilization_ratio: float | None
    unmeasured: tuple[str, ...]  # the factors that the score says nothing about
    spells: tuple[Spell, ...]  # the worst ones, in order of time
    spells_omitted: int
    round_trip_seconds: float | None  # of handshakes and of data
    cause: str | None  # the factor that cost most when things were worst
    rules: tuple[str, ...]  # the strongest ones then
    timeline: tuple[Point, ...]
