import csv
import io
import random

import pytest

from tests.support import netwatch
from training.measurements import FULL, LOSS_START, SAMPLE, table

HEADER, *LINES = table().splitlines()


def health(*lines, options=("--horizon", 15)):
    run = netwatch("health", "-", "-o", "-", *options, stdin="\n".join(lines).encode())
    run.rows = list(csv.DictReader(io.StringIO(run.out)))
    return run


@pytest.fixture(scope="module")
def sample():
    return health(HEADER, *LINES)


def test_the_sample_is_what_its_recipe_makes():
    assert SAMPLE.read_text() == table()


def test_the_sample(sample):
    assert sample.out.startswith("time,score,score_forecast,score_low,score_high,rtt_forecast_seconds,")
    assert [row["time"] for row in sample.rows] == [line.split(",")[0] for line in LINES]
    calm, lossy, filling = (sample.rows[row] for row in (40, LOSS_START + 3, FULL - 20))
    assert (calm["level"], calm["score_trend"]) == ("good", "steady")
    assert float(calm["rtt_forecast_seconds"]) == pytest.approx(0.0215, abs=0.0005)
    assert (lossy["level"], lossy["costliest_factor"]) == ("poor", "loss")
    assert (filling["utilization_trend"], filling["score_trend"]) == ("rising", "falling")
    assert float(filling["score_forecast"]) < float(filling["score"]) - 20
    assert "wrote 240 rows" in sample.err
    assert sample.err.count('"no change"') == 4


@pytest.mark.parametrize("order", [range(239, -1, -1), random.Random(1).sample(range(240), 240)])
def test_rows_in_any_order_get_the_same_answers(sample, order):
    assert health(HEADER, *(LINES[row] for row in order)).rows == [sample.rows[row] for row in order]


def test_dead_and_empty_rows():
    good, dead, empty = health(HEADER, "1,0.02,0,0.1", "2,-1,1,", "3,,,").rows
    assert (good["level"], dead["score"], dead["level"], dead["rtt_forecast_seconds"]) == ("good", "0", "bad", "")
    assert {name: value for name, value in empty.items() if value} == {"time": "3", "level": "unknown"}


def test_a_round_trip_is_judged_against_the_usual():
    lan, ocean = (health("time,rtt_ms", *(f"{n},{usual}" for n in range(9)), "9,80").rows[-1] for usual in (1, 80))
    assert (ocean["level"], lan["costliest_factor"]) == ("good", "delay")
    assert float(lan["score"]) < 70


def test_a_time_with_a_comma_comes_back_whole():
    assert health("time;rtt_ms", "March 31, 2025 10:00;20").rows[0]["time"] == "March 31, 2025 10:00"


def test_refusals(tmp_path):
    assert netwatch("health", SAMPLE, "-o", tmp_path / "out.csv", "--horizon", 0).status == 2
    run = netwatch("health", SAMPLE, "-o", tmp_path / "out.csv", "--model", SAMPLE)
    assert (run.status, "not a netwatch model" in run.err, list(tmp_path.iterdir())) == (1, True, [])


def test_an_absurd_round_trip_is_bad_and_overflows_nothing():
    run = health("time,rtt_seconds", *(f"{second},0.02" for second in range(50)), "50,1e308")
    assert run.rows[-1]["level"] == "bad"
    assert "overflow" not in run.err
