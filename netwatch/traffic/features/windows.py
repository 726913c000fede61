"""The window features: what came before a connection, and from or to whom.

A new one is a line here. The names that windows refer to are the facts of `facts.py`.
"""

from dataclasses import dataclass
from typing import NamedTuple

from netwatch.traffic.features import sliding
from netwatch.traffic.features.sliding import AS_IS, AS_SHARE, AS_SHARE_IF_SEVERAL, AS_WHOLE
from netwatch.units import HOUR, MINUTE, SECOND


class Measure(NamedTuple):
    total: int
    form: int
    fact: str = ""

    @property
    def in_hundredths(self) -> bool:
        return self.form in (AS_SHARE, AS_SHARE_IF_SEVERAL) or self == SECONDS_SPANNED


COUNT = Measure(sliding.COUNT, AS_IS)
SECONDS_SPANNED = Measure(sliding.SPAN, AS_IS)
WHOLE_SECONDS_SPANNED = Measure(sliding.SPAN, AS_WHOLE)


def total(fact: str) -> Measure:
    return Measure(sliding.SUM, AS_IS, fact)


def share(fact: str) -> Measure:
    return Measure(sliding.SUM, AS_SHARE, fact)


def distinct(fact: str) -> Measure:
    return Measure(sliding.DISTINCT, AS_IS, fact)


def variety(fact: str) -> Measure:
    """KDD's "diff" rates: distinct values over the count, and 0 if there is only one."""
    return Measure(sliding.DISTINCT, AS_SHARE_IF_SEVERAL, fact)


def share_with_same(fact: str) -> Measure:
    return Measure(sliding.MATCHING, AS_SHARE, fact)


@dataclass(frozen=True)
class Window:
    group: str
    count: int  # the most connections in one group's window
    age: int
    features: dict[str, Measure]
    capacity: int = 1 << 17  # the most connections in all groups' windows
    takes: str = "each_start"
    clock: str = "start_clock"


WINDOWS = (
    Window(
        "host", 511, 2 * SECOND, capacity=1 << 16,
        features={
            "count": COUNT,
            "serror_rate": share("syn_error"),
            "rerror_rate": share("reject_error"),
            "same_srv_rate": share_with_same("service"),
            "diff_srv_rate": variety("service"),
            "host_seconds": SECONDS_SPANNED,
            "host_failure_rate": share("failed"),
        },
    ),
    Window(
        "service", 511, 2 * SECOND, capacity=1 << 16,
        features={
            "srv_count": COUNT,
            "srv_serror_rate": share("syn_error"),
            "srv_rerror_rate": share("reject_error"),
            "srv_diff_host_rate": variety("host"),
        },
    ),
    Window(
        "host", 255, 24 * HOUR,
        features={
            "dst_host_count": COUNT,
            "dst_host_same_srv_rate": share_with_same("service"),
            "dst_host_diff_srv_rate": variety("service"),
            "dst_host_same_src_port_rate": share_with_same("source_port"),
            "dst_host_serror_rate": share("syn_error"),
            "dst_host_rerror_rate": share("reject_error"),
        },
    ),
    Window(
        "service", 255, 24 * HOUR, capacity=1 << 15,
        features={
            "dst_host_srv_count": COUNT,
            "dst_host_srv_diff_host_rate": variety("host"),
            "dst_host_srv_serror_rate": share("syn_error"),
            "dst_host_srv_rerror_rate": share("reject_error"),
        },
    ),
    Window(
        "host_and_port", 1024, 10 * SECOND, capacity=1 << 16,
        features={
            "target_count": COUNT,
            "target_seconds": SECONDS_SPANNED,
            "target_sources": distinct("source"),
            "target_failure_rate": share("failed"),
            "target_opening_rate": share("opening_only"),
            "target_held_rate": share("held_open"),
        },
    ),
    Window(
        "source", 1024, 10 * MINUTE, takes="starts_outside_crowds",
        features={
            "source_count": COUNT,
            "source_seconds": SECONDS_SPANNED,
            "source_hosts": distinct("host"),
            "source_ports": distinct("port"),
            "source_failure_rate": share("failed"),
        },
    ),
    Window(
        "source_and_host", 1024, 10 * MINUTE, takes="starts_since_fruitless",
        features={
            "pair_count": COUNT,
            "pair_seconds": SECONDS_SPANNED,
            "pair_ports": distinct("port"),
            "pair_failure_rate": share("failed"),
            "pair_opening_rate": share("opening_only"),
            "pair_held_rate": share("held_open"),
            "pair_ephemeral_rate": share("to_ephemeral_port"),
        },
    ),
    Window(
        "source_and_port", 1024, 10 * MINUTE, takes="starts_since_fruitless",
        features={
            "sweep_count": COUNT,
            "sweep_hosts": distinct("host"),
            "sweep_networks": distinct("network"),
            "sweep_failure_rate": share("failed"),
            "sweep_opening_rate": share("opening_only"),
        },
    ),
    Window(
        "source_host_and_port", 1024, HOUR, takes="closed_sessions", clock="clock",
        features={
            "session_count": COUNT,
            "session_seconds": WHOLE_SECONDS_SPANNED,
            "session_short_rate": share("short"),
            "session_failed_logins": total("failed_logins"),
            "session_login_rate": share("logged_in"),
        },
    ),
)  # fmt: skip

WINDOW_FEATURES = {name: measure for window in WINDOWS for name, measure in window.features.items()}
