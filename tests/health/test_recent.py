import pytest

from netwatch.health.intervals import Intervals
from netwatch.health.recent import recent_health
from netwatch.traffic.measurements import Measurements
from netwatch.units import SECOND
from tests.health.test_monitor import EPOCH, SCORER, handshakes, traffic


def at(end, seconds, start=0, capacity=None):
    intervals = Intervals()
    intervals.add(Measurements(seconds, handshakes(seconds["clock"], 30)))
    intervals.absorb()
    return recent_health(intervals, EPOCH + start * SECOND, EPOCH + end * SECOND, SCORER, capacity)


def test_loss_lowers_the_score_at_once_and_is_gone_in_a_minute():
    seconds = traffic(200)
    seconds["retransmitted_segments"][60:70] = 20
    before, during, after = (at(end, seconds) for end in (60, 70, 130))
    assert (before.rating.level, during.rating.level, after.rating.level) == ("good", "bad", "good")
    assert (during.loss_ratio, during.rating.cause, during.round_trip_seconds) == (0.2, "loss", 0.03)


def test_a_silent_link_has_no_score_and_no_rate():
    health = at(100, traffic(20), capacity=1e6)
    assert (health.rating.score, health.loss_ratio, health.bits_per_second) == (None, None, 0)


def test_the_first_rate_is_of_the_time_that_was_watched():
    health = at(10, traffic(4, start=EPOCH + 6 * SECOND), start=6, capacity=4e6)
    assert (health.bits_per_second, health.utilization_ratio) == pytest.approx((1e6, 0.25))
