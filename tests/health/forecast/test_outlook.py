import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.health_forecast import atlas_files, measure
from netwatch.health.forecast.outlook import Outlook
from netwatch.health.scorer import Scorer

SCORER = Scorer.load()


def conditions_of(round_trips=0.02, losses=0.0, loads=0.1):
    return np.column_stack(np.broadcast_arrays(round_trips, losses, loads)).astype(float)


def follow(outlook, conditions, scores=None):
    scores = SCORER.score(conditions) if scores is None else scores
    return outlook.follow(conditions, np.full(len(conditions), np.nan), scores)


def forecast(horizon, scores=None, **series):
    return follow(Outlook(SCORER, horizon), conditions_of(**series), scores)


def noise(size, rows, seed=1):
    return np.random.default_rng(seed).normal(0, size, rows)


def climb(seed=1):
    return np.r_[np.full(100, 0.3), np.linspace(0.3, 1, 200)] + noise(0.03, 300, seed)


def rough_conditions(seed, rows=400):
    random = np.random.default_rng(seed)
    loads = np.linspace(0, 1.1, rows) + noise(0.02, rows, seed)
    conditions = conditions_of(random.lognormal(-3, 2, rows), random.choice([0, 0, 0, 0.1, 1], rows), loads)
    odd = random.random(conditions.shape) < 0.05
    conditions[odd] = random.choice([np.nan, np.nan, 0, 1e300, np.inf], odd.sum())
    conditions[60:100] = np.nan
    return conditions


@given(st.integers(0, 1000), st.integers(1, 40), st.lists(st.integers(0, 400), max_size=5))
def test_batches_and_later_rows_change_nothing(seed, horizon, cuts):
    conditions, whole, pieced = rough_conditions(seed), Outlook(SCORER, horizon), Outlook(SCORER, horizon)
    pieces = [np.array(follow(pieced, piece)) for piece in np.split(conditions, sorted(cuts))]
    np.testing.assert_array_equal(np.concatenate(pieces, axis=2), np.array(follow(whole, conditions)))
    assert pieced.accuracy == whole.accuracy


@given(st.integers(0, 1000), st.integers(1, 40))
def test_forecasts_are_in_range_and_unknown_where_the_row_is(seed, horizon):
    conditions = rough_conditions(seed)
    given_values = *conditions.T, SCORER.score(conditions)
    forecasts = follow(Outlook(SCORER, horizon), conditions)
    for (value, low, high, trend), values, ceiling in zip(forecasts, given_values, (60, 1, 1, 100), strict=True):
        known = np.isfinite(values)
        assert ((low >= 0) & (low <= value) & (value <= high) & (high <= ceiling))[known].all()
        assert np.isnan([value[~known], low[~known], high[~known]]).all()
        assert not trend[~known].any()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("missing", [0, 0.2])
def test_a_climb_is_forecast_before_the_link_is_full(seed, missing):
    loads, row = climb(seed), 270
    loads[:row][np.random.default_rng(seed).random(row) < missing] = np.nan
    ahead = forecast(30, loads=loads)
    assert ahead.utilization.value[row] > 0.95
    assert (ahead.utilization.trend[row], ahead.score.trend[row]) == (1, -1)
    assert ahead.score.value[row] < SCORER.score(conditions_of(loads=[0.9]))[0] - 15


def test_a_short_clean_fall_is_followed():
    ahead = forecast(3, round_trips=np.linspace(0.5, 0.39, 12))
    assert ahead.round_trip.trend[-1] == -1
    assert ahead.round_trip.value[-1] == pytest.approx(0.36)


def test_the_score_forecast_starts_from_the_given_score():
    scores = SCORER.score(conditions_of(loads=climb()))
    own, halved, dead = (forecast(30, scores * share, loads=climb()).score.value for share in (1, 0.5, 0))
    assert halved[270] == pytest.approx(own[270] / 2)
    assert not dead.any()


def test_a_score_that_falls_for_reasons_of_its_own_is_followed():
    ahead = forecast(10, np.linspace(100, 50, 101), loads=np.full(101, 0.1))
    assert (ahead.score.value[-1], ahead.score.trend[-1]) == (pytest.approx(45), -1)


def test_an_outage_is_not_taken_for_one_more_blip():
    losses = np.r_[np.tile([0.0] * 19 + [0.002], 20), np.zeros(5), 1]
    assert forecast(1, losses=losses).score.value[-1] == 0


@pytest.mark.parametrize("spikes", [0, 0.1])
def test_noise_and_spikes_are_not_extrapolated(spikes):
    loads = 0.4 + noise(0.03, 3000) + 0.5 * (np.random.default_rng(2).random(3000) < spikes)
    ahead = forecast(30, loads=loads).utilization
    assert (ahead.trend != 0).mean() < 0.01
    assert (np.abs(ahead.value[100:] - 0.4) < 0.06).mean() > 0.99


def test_a_spike_is_ignored_and_a_step_is_followed_but_is_no_trend():
    round_trips = np.r_[np.full(100, 0.02), 0.2, np.full(99, 0.02), np.full(200, 0.08)] + noise(0.0002, 400)
    ahead = forecast(1, round_trips=round_trips).round_trip
    assert ahead.value[10:200] == pytest.approx(0.02, abs=0.001)
    assert ahead.value[201:] == pytest.approx(0.08, abs=0.001)
    assert not ahead.trend.any()


def test_a_long_gap_ends_a_trend():
    ahead = forecast(30, loads=np.r_[climb()[:250], np.full(40, np.nan), 0.85]).utilization
    assert (ahead.trend[249], ahead.trend[-1], ahead.value[-1]) == (1, 0, 0.85)


@pytest.mark.parametrize("horizon", [1, 5, 30])
@pytest.mark.parametrize("wanders", [False, True])
def test_intervals_hold_and_the_running_figures_are_true(horizon, wanders):
    loads = 0.5 + (np.cumsum(noise(0.002, 6000)) if wanders else noise(0.05, 6000))
    outlook = Outlook(SCORER, horizon)
    value, low, high, _ = (part[:-horizon] for part in follow(outlook, conditions_of(loads=loads)).utilization)
    outcomes = loads[horizon:]
    coverage = ((low <= outcomes) & (outcomes <= high)).mean()
    error, no_change = np.abs(value - outcomes).mean(), np.abs(loads[:-horizon] - outcomes).mean()
    assert 0.87 <= coverage <= 0.93
    assert error < (1.15 if wanders else 0.8) * no_change
    assert outlook.accuracy["utilization"] == pytest.approx((len(outcomes), error, no_change, coverage), rel=1e-3)


def test_running_errors_start_unknown_and_forget():
    outlook = Outlook(SCORER, 1, memory=20)
    assert np.isnan(outlook.accuracy["utilization"].error)
    follow(outlook, conditions_of(loads=np.r_[0.5 + noise(0.1, 200), np.full(300, 0.5)]))
    assert outlook.accuracy["utilization"].no_change_error < 1e-6


def test_real_round_trips_beat_a_rolling_median(data):
    results = [measure(path, 1) for path in atlas_files(data)[:3]]
    assert np.median([result.of_median for result in results]) <= 0.92
    assert all(0.87 <= result.coverage <= 0.93 for result in results)


def test_an_outage_at_the_very_start_is_soon_forgotten():
    scores = np.array([0, 0, 20, *[99.9] * 5])
    assert forecast(30, scores, round_trips=np.full(8, 0.001)).score.value[-2:] == pytest.approx(99.9)
