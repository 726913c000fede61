"""Which features moved a verdict: those whose usual value would have made the connection look most normal."""

import numpy as np

from netwatch.columns import Categorical, Table, take
from netwatch.compiling import Array
from netwatch.learning.decision import NORMAL
from netwatch.learning.ensemble import Ensemble
from netwatch.wording import percent

MOST_FEATURES = 2
FEWEST_FOR_A_SHARE = 5
PHRASES = {
    "pair_ports": "{} ports tried on one host",
    "pair_count": "{} connections to one host",
    "pair_failure_rate": "{} of its attempts on that host failed",
    "pair_opening_rate": "{} of its attempts on that host got no further than the opening",
    "pair_held_rate": "{} of its connections to that host were held open unanswered",
    "sweep_hosts": "{} hosts tried on one port",
    "sweep_count": "{} connections to one port",
    "sweep_failure_rate": "{} of its attempts on that port failed",
    "sweep_opening_rate": "{} of its attempts on that port got no further than the opening",
    "source_count": "{} connections from the source",
    "source_hosts": "{} hosts tried",
    "source_ports": "{} ports tried",
    "source_failure_rate": "{} of the source's attempts failed",
    "target_count": "{} connections to the port within 10 s",
    "target_sources": "{} sources on the port within 10 s",
    "target_failure_rate": "{} of the attempts on the port failed",
    "target_opening_rate": "{} of the attempts on the port got no further than the opening",
    "target_held_rate": "{} of the port's connections were held open unanswered",
    "count": "{} connections to the host within 2 s",
    "host_failure_rate": "{} of the attempts on the host failed",
    "serror_rate": "{} of the host's connections were unfinished",
    "rerror_rate": "{} of the host's connections were reset",
    "session_count": "{} sessions within the hour",
    "session_short_rate": "{} of its sessions were short",
    "session_failed_logins": "{} failed logins within the hour",
    "num_failed_logins": "{} failed logins in one session",
    "src_packets": "{} packets sent in one connection",
    "src_packets_per_second": "{} packets a second in one connection",
    "src_mean_bytes": "{} bytes a packet",
    "dst_mean_bytes": "{} bytes a packet in reply",
    "unanswered_segments": "{} segments sent without an answer",
    "src_ip_bytes": "{} bytes sent in one connection",
    "dst_ip_bytes": "{} bytes received in one connection",
}


def usual_values(classifier: Ensemble) -> dict[str, float]:
    """The median of the normal training rows where the model records it, and otherwise the centre of all."""
    numbers = [each for each in classifier.encoder.inputs if each.kind == "number"]
    recorded = classifier.about.get("usual", {})
    return {each.column: float(recorded.get(each.column, np.expm1(min(abs(each.centre), 50)))) for each in numbers}


def moved_by(classifier: Ensemble, features: Table, row: int, by_novelty: bool) -> str:
    usual = usual_values(classifier)
    values = {name: float(_numbers(features, name)[row]) for name in usual if name in PHRASES}
    names = [name for name, value in values.items() if _stands_out(name, value, usual[name], values)]
    # Row n has feature n at its usual value, and the last row is the connection as it was.
    trials = dict(take(features, np.full(len(names) + 1, row)))
    for number, name in enumerate(names):
        trials[name] = _numbers(trials, name).astype(np.float64)
        _numbers(trials, name)[number] = usual[name]
    normal = classifier.classes.index(NORMAL)
    normality = 1 - classifier.novelty(trials) if by_novelty else classifier.probabilities(trials)[:, normal]
    strongest = [names[n] for n in np.argsort(-normality[:-1], kind="stable") if normality[n] > normality[-1]]
    phrases = [
        f"{PHRASES[name].format(_words(name, values[name]))} (usually {_words(name, usual[name])})"
        for name in strongest[:MOST_FEATURES]
    ]
    return f"raised at {' and '.join(phrases)}" if phrases else ""


def _stands_out(name: str, value: float, usual: float, values: dict[str, float]) -> bool:
    if not name.endswith("_rate"):
        return value >= 2 * usual + 2
    window = name.split("_")[0]
    return value >= usual + 0.25 and values.get(f"{window}_count", values.get("count", 0)) >= FEWEST_FOR_A_SHARE


def _numbers(features: Table, name: str) -> Array:
    column = features[name]
    assert not isinstance(column, Categorical)
    return column


def _words(name: str, value: float) -> str:
    return "unknown" if np.isnan(value) else percent(value) if name.endswith("_rate") else f"{value:,.0f}"
