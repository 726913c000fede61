import numpy as np
import pytest

from netwatch.health.probe_results import LOST, PROBE_RESULT
from netwatch.health.rating import UNKNOWN, rate_whole
from netwatch.health.scorer import Scorer
from netwatch.health.targets import TargetMonitor
from netwatch.units import HOUR, MILLISECOND, SECOND

SCORER = Scorer.load()


def probes(milliseconds, first=0):
    """One a second; None is lost."""
    rows = [((first + n) * SECOND, LOST if each is None else each * MILLISECOND) for n, each in enumerate(milliseconds)]
    return np.array(rows, PROBE_RESULT)


def after(milliseconds):
    monitor = TargetMonitor(SCORER, ["a"])
    monitor.observe({"a": probes(milliseconds)})
    return monitor.targets(len(milliseconds) * SECOND)["a"]


def test_round_trip_jitter_and_loss():
    health = after([20, 24, 21] * 19 + [None, 20, 24])
    assert (health.round_trip_seconds, health.loss_ratio) == pytest.approx((0.021, 1 / 60))
    assert health.jitter_seconds == pytest.approx((19 * 4 + 19 * 3 + 18 * 1 + 4) / 57 / 1000)
    assert (health.rating.level, health.rating.cause) == ("good", None)


@pytest.mark.parametrize("milliseconds", [[], [20], [None] * 4])
def test_too_few_probes_are_unknown(milliseconds):
    assert after(milliseconds).rating.level == "unknown"


@pytest.mark.parametrize("before", [0, 100])
def test_a_dead_target_scores_0(before):
    health = after([1] * before + [None] * 5)
    assert (health.rating.score, health.rating.cause, health.round_trip_seconds) == (0, "outage", None)


def test_80_ms_is_fine_across_an_ocean_and_bad_on_a_lan():
    assert after([80] * 100).rating.level == "good"
    lan = after([0.5] * 80 + [80] * 20)
    assert (lan.rating.level, lan.rating.cause) == ("bad", "delay")
    assert lan.usual_round_trip_seconds == pytest.approx(0.0005, rel=0.01)
    assert "delay is high" in " ".join(lan.rating.rules(SCORER))


def test_a_slow_day_does_not_become_the_usual_and_a_slow_start_is_forgotten():
    assert after([1] * 600 + [80] * 86_400).rating.level == "bad"
    assert after([300] * 600 + [1] * 60).usual_round_trip_seconds < 0.007


def test_loss_lowers_the_score_and_it_recovers():
    lossy = [20, 20, 20, 20, None] * 12
    assert (after(lossy).rating.level, after(lossy).rating.cause) in (("bad", "loss"), ("poor", "loss"))
    assert after(lossy + [20] * 60).rating.level == "good"


def test_old_results_are_unknown_and_kept_targets_keep_their_history():
    monitor = TargetMonitor(SCORER, ["a", "b"])
    monitor.observe({"a": probes([1] * 10), "b": probes([50] * 10), "gone": probes([1])})
    monitor.set_targets(["c", "b"])
    assert {name: each.round_trip_seconds for name, each in monitor.targets(10 * SECOND).items()} == {
        "c": None,
        "b": 0.05,
    }
    stale = monitor.targets(HOUR)["b"]
    assert (stale.rating.score, stale.loss_ratio) == (None, None)
    assert stale.usual_round_trip_seconds == pytest.approx(0.05)


def test_the_order_and_batches_of_results_change_no_figure():
    rng = np.random.default_rng(0)
    rows = probes([None if rng.random() < 0.1 else rng.uniform(10, 14) for _ in range(200)])
    whole, pieces = TargetMonitor(SCORER, ["a"]), TargetMonitor(SCORER, ["b", "a"])
    whole.observe({"a": rows})
    for piece in np.array_split(rng.permutation(rows), 37):
        pieces.observe({"a": piece, "b": piece[:1]})
    one, other = (each.targets(200 * SECOND)["a"] for each in (whole, pieces))
    for name in "round_trip_seconds", "jitter_seconds", "loss_ratio":
        assert getattr(one, name) == getattr(other, name)


def test_a_dead_target_is_not_averaged_away():
    healthy, dead = after([1] * 10).rating, after([None] * 10).rating
    whole = rate_whole([healthy] * 999 + [dead, UNKNOWN])
    assert (whole.score, whole.cause) == (pytest.approx(50, abs=0.2), "outage")
    assert rate_whole([UNKNOWN]).level == rate_whole([]).level == "unknown"


def test_a_reload_teaches_nothing():
    monitor = TargetMonitor(SCORER, ["a"])
    monitor.observe({"a": probes([100] * 1000, first=10**6)})
    for second in range(1000, 1020):
        monitor.set_targets(["a"])
        monitor.observe({"a": probes([190], first=10**6 + second)})
    assert monitor.targets((10**6 + 1020) * SECOND)["a"].usual_round_trip_seconds < 0.103
