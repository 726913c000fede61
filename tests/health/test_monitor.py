import itertools
import tracemalloc

import numpy as np
import pytest

from netwatch.errors import InputError
from netwatch.health import intervals
from netwatch.health.monitor import HealthMonitor
from netwatch.health.scorer import Scorer
from netwatch.health.spells import MAX_SPELLS
from netwatch.traffic.measurements import BUSY_SECOND, ROUND_TRIP, Measurements
from netwatch.units import HOUR, MILLISECOND, SECOND

SCORER = Scorer.load()
EPOCH = 1_700_000_000 * SECOND
NO_HANDSHAKES = np.empty(0, ROUND_TRIP)


def traffic(count, segments=100, start=EPOCH):
    """Full seconds at one megabit a second, without loss."""
    seconds = np.zeros(count, BUSY_SECOND)
    seconds["clock"] = seconds["start"] = start + SECOND * np.arange(count)
    seconds["end"] = seconds["start"] + SECOND - 1
    seconds["packets"], seconds["wire_bytes"], seconds["data_segments"] = 200, 125_000, segments
    return seconds


def handshakes(clocks, milliseconds):
    rows = np.zeros(len(clocks), ROUND_TRIP)
    rows["clock"], rows["round_trip"] = clocks, np.multiply(milliseconds, MILLISECOND)
    rows["is_handshake"] = True
    return rows


def judge(seconds, round_trips=NO_HANDSHAKES, capacity=None):
    subject = HealthMonitor(SCORER, capacity)
    subject.observe(Measurements(seconds, round_trips))
    return subject.finish()


def ends(spell):
    return (spell.start - EPOCH) / SECOND, (spell.end - EPOCH) / SECOND


def test_nothing_seen_is_unknown():
    health = judge(traffic(0), capacity=1e6)
    assert (health.score, health.level, health.spells) == (None, "unknown", ())
    assert {health.loss_ratio, health.handshake_rtt_seconds, health.bits_per_second, health.utilization_ratio} == {None}
    assert health.unmeasured == ("delay", "loss", "congestion")


def test_a_day_on_an_ordinary_internet_path_is_good():
    random = np.random.default_rng(0)
    seconds = traffic(86_400)
    seconds["retransmitted_segments"] = random.binomial(100, 0.01, len(seconds))
    health = judge(seconds, handshakes(seconds["clock"], 150 * random.lognormal(0, 0.7, len(seconds))))
    assert (health.level, health.spells, health.unmeasured) == ("good", (), ("congestion",))
    assert health.loss_ratio == seconds["retransmitted_segments"].sum() / 8_640_000
    assert (health.bits_per_second, health.utilization_ratio) == (pytest.approx(1e6), None)


@pytest.mark.parametrize("start", range(100, 120))
def test_half_a_minute_of_loss_is_one_spell_and_shows_in_the_score(start):
    seconds = traffic(300)
    seconds["retransmitted_segments"][start : start + 30] = np.random.default_rng(start).binomial(100, 0.08, 30)
    health = judge(seconds, handshakes(seconds["clock"], 30))
    (spell,) = health.spells
    assert ends(spell) == pytest.approx((start, start + 30), abs=7)
    assert (spell.cause, spell.handshake_rtt_seconds) == ("loss", 0.03)
    assert spell.loss_ratio == pytest.approx(0.08, abs=0.025)
    assert spell.score < health.score < 85


def test_slow_handshakes_and_a_full_link_are_spells_of_their_own():
    seconds = traffic(200)
    seconds["wire_bytes"][120:150] *= 10
    milliseconds = np.full(200, 20)
    milliseconds[40:60] = 900
    slow, full = judge(seconds, handshakes(seconds["clock"], milliseconds), capacity=1e7).spells
    assert (slow.cause, slow.handshake_rtt_seconds, ends(slow)) == ("delay", 0.9, pytest.approx((40, 60)))
    assert (full.cause, ends(full)) == ("congestion", pytest.approx((120, 150)))
    assert (full.bits_per_second, full.utilization_ratio) == pytest.approx((1e7, 1))


def test_weak_evidence_lowers_nothing():
    seconds = traffic(1, segments=20)
    seconds["retransmitted_segments"] = 1
    health = judge(seconds, handshakes([EPOCH], 3000))
    assert (health.level, health.spells, health.unmeasured) == ("good", (), ("delay", "congestion"))
    assert (health.loss_ratio, health.handshake_rtt_seconds) == (0.05, 3)


def test_weak_evidence_of_a_fault_and_none_of_health_is_unknown():
    seconds = traffic(1, segments=6)
    seconds["retransmitted_segments"] = 5
    assert judge(seconds, handshakes([EPOCH], 3000)).level == "unknown"


def test_weak_evidence_adds_up_over_a_long_capture():
    lossy = traffic(3600, segments=1)
    lossy["retransmitted_segments"][::10] = 1
    clean = traffic(3600)
    assert judge(lossy).level == judge(clean, handshakes(clean["clock"][::60], 900)).level == "poor"


@pytest.mark.parametrize(("capacity", "level"), [(None, "unknown"), (1e7, "unknown"), (1.03e6, "poor")])
def test_without_tcp_only_congestion_gives_a_score(capacity, level):
    health = judge(traffic(60, segments=0), capacity=capacity)
    assert (health.level, health.unmeasured[:2]) == (level, ("delay", "loss"))


@pytest.mark.parametrize(("milliseconds", "median"), [([0], 0), ([9, 1.234567, 1], 0.001234567), ([1, 2, 4, 9], 0.003)])
def test_the_median_of_few_handshakes_is_exact(milliseconds, median):
    assert judge(traffic(1), handshakes([EPOCH] * len(milliseconds), milliseconds)).handshake_rtt_seconds == median


def test_the_median_of_many_handshakes_is_close():
    milliseconds = np.sort(np.random.default_rng(0).lognormal(3, 1, 50_000))
    health = judge(traffic(1), handshakes([EPOCH] * len(milliseconds), milliseconds))
    assert health.handshake_rtt_seconds == pytest.approx(np.median(milliseconds) / 1000, rel=0.005)


@pytest.mark.parametrize(("span", "rate"), [(0, None), (100 * MILLISECOND, 1e7)])
def test_rates_within_one_second(span, rate):
    seconds = traffic(1)
    seconds["start"] += 300 * MILLISECOND
    seconds["end"] = seconds["start"] + span
    health = judge(seconds, capacity=1e7)
    assert (health.bits_per_second, health.peak_bits_per_second, health.level) == (rate, rate, "good")


def test_packets_without_times_show_no_congestion():
    seconds = traffic(1)
    seconds["end"] = seconds["start"]
    health = judge(seconds, capacity=1000)
    assert (health.level, health.spells, health.unmeasured) == ("good", (), ("delay", "congestion"))


def test_rates_follow_the_clock_when_capture_times_step_back():
    seconds = traffic(20)
    seconds["start"][10:] -= HOUR
    seconds["end"][10:] -= HOUR
    seconds["wire_bytes"][3] *= 21
    seconds["retransmitted_segments"] = 20
    health = judge(seconds)
    assert (health.bits_per_second, health.peak_bits_per_second) == pytest.approx((2e6, 21e6))
    assert health.spells[0].start <= health.spells[0].end


def test_the_worst_spells_are_kept_in_order_of_time_and_the_rest_counted():
    losses = np.random.default_rng(0).permutation(np.arange(10, 40))
    seconds = traffic(60 * len(losses))
    seconds["retransmitted_segments"].reshape(-1, 60)[:, :10] = losses[:, None]
    health = judge(seconds)
    assert [spell.loss_ratio for spell in health.spells] == [loss / 100 for loss in losses if loss >= 40 - MAX_SPELLS]
    assert health.spells_omitted == len(losses) - MAX_SPELLS


@pytest.mark.parametrize("seed", range(6))
def test_batches_do_not_change_the_result(seed, monkeypatch):
    random = np.random.default_rng(seed)
    seconds = traffic(3000)
    seconds["retransmitted_segments"] = random.binomial(100, random.choice([0, 0, 0, 0.05, 0.2], 200).repeat(15))
    seconds["wire_bytes"] *= random.choice([1, 1, 1, 1, 10], 120).repeat(25)
    seconds = seconds[random.random(3000) < 0.9]
    clocks = np.sort(random.choice(seconds["clock"], 12_000))
    round_trips = handshakes(clocks, random.choice([20, 20, 20, 900], 120).repeat(100) * random.uniform(1, 2, 12_000))
    whole = judge(seconds, round_trips, capacity=1e7)
    assert len(whole.spells) > 5

    monkeypatch.setattr(intervals, "ROWS_PER_PASS", 1 + 20 * seed)
    subject = HealthMonitor(SCORER, 1e7)
    cuts = np.r_[0, np.sort(random.integers(0, len(clocks), 400)), len(clocks)]
    seconds_over = np.r_[0, np.searchsorted(seconds["clock"], clocks[cuts[1:-1]]), len(seconds)]
    for rows, shakes in zip(itertools.pairwise(seconds_over), itertools.pairwise(cuts), strict=True):
        subject.observe(Measurements(seconds[slice(*rows)], round_trips[slice(*shakes)]))
    assert subject.finish() == whole


@pytest.mark.parametrize("clock_runs", [True, False])
def test_memory_stays_flat_through_an_endless_spell(clock_runs):
    subject, held = HealthMonitor(SCORER), []
    tracemalloc.start()
    for batch in range(20):
        seconds = traffic(20_000, start=EPOCH + clock_runs * batch * 20_000 * SECOND)
        round_trips = handshakes(seconds["clock"] if clock_runs else [EPOCH] * 20_000, np.linspace(900, 2000, 20_000))
        subject.observe(Measurements(seconds[: clock_runs * 20_000], round_trips))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[2] < 100_000


@pytest.mark.parametrize("capacity", [0, -1, np.nan, np.inf])
def test_an_impossible_capacity_is_refused(capacity):
    with pytest.raises(InputError, match="capacity"):
        HealthMonitor(SCORER, capacity)


def test_each_path_is_held_against_its_own_usual():
    seconds = traffic(300)
    samples = handshakes(seconds["clock"], np.where(np.arange(300) < 100, 0.5, 80))
    samples["is_handshake"][1:] = False
    (spell,) = judge(seconds, samples).spells
    assert (spell.cause, spell.handshake_rtt_seconds, ends(spell)) == ("delay", None, pytest.approx((100, 300)))
    assert (spell.round_trip_seconds, spell.usual_round_trip_seconds) == pytest.approx((0.08, 0.0005), rel=0.05)
    samples["path"][100:] = 1  # the traffic only moved to a server that is far away
    assert judge(seconds, samples).spells == ()


@pytest.mark.parametrize("length", [300, 50_000])
def test_the_timeline_is_bounded_and_keeps_a_short_fault(length):
    seconds = traffic(length)
    seconds["retransmitted_segments"][200:210] = 30
    health = judge(seconds, handshakes(seconds["clock"], 30))
    (low,) = [point for point in health.timeline if point.score < 80]
    assert 30 <= len(health.timeline) <= 120
    assert (low.score, low.round_trip_seconds, health.cause) == (health.spells[0].score, 0.03, "loss")
    assert ends(low)[0] <= 200 < 209 < ends(low)[1]
    assert ends(health.timeline[-1])[1] == pytest.approx(length)
    assert "loss is" in health.rules[0]
