"""netwatch against a link whose delay, loss and rate are known. A busy machine only ever adds delay."""

import math
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from training.lab.link import Conditions
from training.lab.link_readings import active, passive
from training.lab.link_trial import ENDS, LARGE_WINDOW, TARGETS, Phase, Trial, run_all

PROGRAMS = ("ip", "nsenter", "openssl", "setpriv", "tcpdump", "unshare")
MISSING = [program for program in PROGRAMS if not shutil.which(program, path="/usr/sbin:/usr/bin")]
pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 or bool(MISSING) or not Path("/dev/net/tun").exists(),
    reason=f"the lab link needs root, /dev/net/tun and its programs; missing programs: {MISSING}",
)

USUAL, SLOW, LOSSY, NARROW = Conditions(0.06), Conditions(0.7), Conditions(0.06, 0.15), Conditions(0.02, 0, 4e6)
DELAY, LOSS = (Trial((Phase(4, USUAL), Phase(10, fault), Phase(6, USUAL))) for fault in (SLOW, LOSSY))
RATE = Trial((Phase(10, NARROW),), LARGE_WINDOW)
METHODS = pytest.mark.parametrize("method", [*ENDS, *TARGETS])


@pytest.fixture(scope="module")
def readings(tmp_path_factory):
    found = {}
    for outcome in run_all([DELAY, LOSS, RATE], tmp_path_factory.mktemp("link")):
        found |= {(outcome.trial, end): list(passive(outcome, end)) for end in ENDS}
        found |= {(outcome.trial, target): list(active(outcome, target)) for target in TARGETS}
    return found


@METHODS
def test_round_trips_are_the_links(readings, method):
    for phase, reading in zip(DELAY.phases, readings[DELAY, method], strict=True):
        assert 1 <= reading.round_trip_seconds / phase.conditions.round_trip_seconds < 1.15


@pytest.mark.parametrize("end", ENDS)
@pytest.mark.parametrize("trial", [DELAY, LOSS], ids=["delay", "loss"])
def test_round_trips_from_data_are_the_links(readings, trial, end):
    for phase, reading in zip(trial.phases, readings[trial, end], strict=True):
        if phase.conditions == USUAL or len(reading.data_round_trips):  # under a fault they are rare
            assert 1 <= np.median(reading.data_round_trips) / phase.conditions.round_trip_seconds < 1.15


@METHODS
def test_loss_is_the_links_within_sampling_error(readings, method):
    before, during, _ = readings[LOSS, method]
    assert before.loss_ratio < 0.01
    error = math.sqrt(LOSSY.loss_ratio * (1 - LOSSY.loss_ratio) / during.loss_samples)
    assert during.loss_ratio == pytest.approx(LOSSY.loss_ratio, abs=4 * error)


def test_bandwidth_is_the_links(readings):
    (reading,) = readings[RATE, "far"]
    assert reading.bits_per_second == pytest.approx(NARROW.bits_per_second, rel=0.05)


@METHODS
@pytest.mark.parametrize("trial", [DELAY, LOSS], ids=["delay", "loss"])
def test_the_score_falls_and_recovers_with_a_fault(readings, trial, method):
    before, during, after = (reading.score for reading in readings[trial, method])
    assert during < min(before, after) - 10
    assert min(before, after) > 90
