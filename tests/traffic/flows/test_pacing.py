"""Simulated exporters feed a live flow tracker, on a simulated wall clock."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netwatch.detection.detector import SHIPPED_MODEL, Detector
from netwatch.detection.rules import load_rules
from netwatch.learning.ensemble import Ensemble
from netwatch.sources.files import InputFiles
from netwatch.traffic import records
from netwatch.traffic.addresses import IPV4_PREFIX
from netwatch.traffic.connections.tracker import Tracker
from netwatch.traffic.features.extractor import FeatureExtractor
from netwatch.traffic.flows import pacing
from netwatch.traffic.flows.flow import ONE_WAY, FlowBatch, blank_flow
from netwatch.traffic.flows.tracker import FlowTracker
from netwatch.traffic.protocols import TCP, UDP
from netwatch.units import HOUR, MINUTE, SECOND
from tests.support import SAMPLE, SMALL, analyze, expected_captures
from training.detector.as_flows import exported

WALL = 1_800_000_000 * SECOND
TICK = SECOND // 4
CLASSIFIER, RULES = Ensemble.load(SHIPPED_MODEL), load_rules(None)


def bursty(flows, phase=0):
    """When each record arrives."""
    return WALL + phase + ((flows["end"] - flows["start"].min()) // MINUTE + 1) * MINUTE


def continuous(flows):
    """TCP when it ends, and the rest after 15 idle seconds."""
    return WALL + flows["end"] - flows["start"].min() + 15 * SECOND * (flows["protocol"] != TCP)


def run_live(flows, arrivals, linger=5 * SECOND):
    """Each silence is crossed in one step."""
    order = np.argsort(arrivals, kind="stable")
    flows, arrivals = flows[order], arrivals[order]
    tracker, detector = Tracker(SMALL), Detector(CLASSIFIER, RULES, SMALL.connections)
    live, extractor = FlowTracker(tracker, live=True), FeatureExtractor(SMALL.connections, detector.features)
    result = SimpleNamespace(records=[], seconds=[], opened={}, closed={})
    now, sent = WALL, 0
    while now <= arrivals[-1] + linger:
        due = int(np.searchsorted(arrivals, now, "right"))
        for found, measurements in [*live.track(FlowBatch(flows[sent:due], due - sent, 0, {})), *live.tick(now)]:
            result.records.append(found)
            result.seconds += [(now, size) for size in measurements.seconds["wire_bytes"].tolist()]
            if len(found):
                detector.judge(found, extractor.extract(found))
        changes = detector.changes(tracker.clock)
        result.opened |= {(each.kind, each.source, each.target): now for each in changes.new}
        result.closed |= {each.kind: now for each in changes.updated if each.status == "closed"}
        is_silent = due < len(flows) and (due == 0 or now > arrivals[due - 1] + 3 * SECOND)
        now, sent = max(now + TICK, int(arrivals[due]) - TICK if is_silent else 0), due
    result.records, result.clock = np.concatenate(result.records), tracker.clock
    result.firsts = result.records[result.records["stage"] & records.FIRST != 0]
    return result


def offline(flows):
    return {
        (each.kind, each.source, each.target) for each in analyze([FlowBatch(flows, 0, 0, {})], limits=SMALL).incidents
    }


def flows_of(path):
    return exported(InputFiles([path]).batches(), 1, np.random.default_rng(1)).flows


def questions(starts, exporter=0):
    """Each is followed by its answer, 30 ms later."""
    flows = np.repeat(blank_flow(ONE_WAY), 2 * len(starts))
    flows["protocol"], flows["packets"], flows["ip_bytes"], flows["exporter"] = UDP, 1, 100, exporter
    for rows, client, server, delay in (
        (flows[::2], "source", "destination", 0),
        (flows[1::2], "destination", "source", 30_000_000),
    ):
        rows[f"{client}_low"], rows[f"{server}_low"] = IPV4_PREFIX | 0x0A000002 + exporter, IPV4_PREFIX | 0x0A000001
        rows[f"{client}_port"], rows[f"{server}_port"] = 20000 + np.arange(len(starts)), 53
        rows["start"] = rows["end"] = np.asarray(starts) + HOUR + delay
    return flows


def most_in_two_seconds(firsts):
    clocks = firsts["start_clock"]
    return (np.searchsorted(clocks, clocks + 2 * SECOND) - np.arange(len(clocks))).max()


@pytest.fixture(scope="module")
def office():
    return flows_of(SAMPLE)


@pytest.mark.parametrize("exporter", [bursty, continuous])
def test_the_sample_gives_the_incidents_that_it_gives_offline(office, exporter):
    assert len(offline(office)) == 2
    assert set(run_live(office, exporter(office)).opened) == offline(office)


def test_harmless_captures_give_the_incidents_that_they_give_offline(data):
    for path in expected_captures(data / "benign"):
        flows = flows_of(path)
        live = [set(run_live(flows, exporter(flows), 3 * SECOND).opened) for exporter in (bursty, continuous)]
        assert live == [offline(flows)] * 2, path.name


@pytest.mark.parametrize("skew", [-20 * 365 * 24 * HOUR, 0, 10 * 365 * 24 * HOUR])
@pytest.mark.parametrize("busy", [False, True])
def test_attacks_open_within_three_seconds_whatever_the_clocks_say(office, skew, busy):
    attack, other = office.copy(), questions(np.arange(0, 30 * SECOND, SECOND // 10)[: 300 if busy else 1], exporter=1)
    attack["start"] += skew
    attack["end"] += skew
    arrival = WALL + 20 * SECOND + 1
    result = run_live(np.concatenate([attack, other]), np.r_[np.full(len(attack), arrival), continuous(other)])
    assert set(result.opened) == offline(office)
    assert max(result.opened.values()) <= arrival + 3 * SECOND
    assert set(result.firsts["start"].tolist()) <= {*attack["start"].tolist(), *other["start"].tolist()}


def test_an_incident_closes_though_nothing_more_arrives(office):
    result = run_live(office, np.full(len(office), WALL), linger=15 * MINUTE)
    assert result.closed["port_scan"] > WALL + 10 * MINUTE


@pytest.mark.parametrize("gap", [SECOND // 10, 10 * SECOND])
@pytest.mark.parametrize("exporter", [bursty, continuous])
def test_steady_traffic_looks_no_faster_and_its_directions_join(exporter, gap):
    flows = questions(np.arange(0, 5 * MINUTE, gap))
    firsts = run_live(flows, exporter(flows)).firsts
    assert (firsts["outcome"] == records.COMPLETED).sum() == len(flows) // 2 == len(firsts)
    assert most_in_two_seconds(firsts) <= max(1.25 * 2 * SECOND / gap, 1)


def test_a_burst_keeps_its_spacing_though_other_exporters_used_the_time():
    parts = [questions(np.arange(0, 5 * MINUTE, SECOND // 10), exporter) for exporter in range(3)]
    arrivals = np.r_[continuous(parts[0]), bursty(parts[1]), bursty(parts[2], phase=3 * SECOND)]
    firsts = run_live(np.concatenate(parts), arrivals).firsts
    for exporter in range(3):
        assert most_in_two_seconds(firsts[firsts["originator_low"] == parts[exporter]["source_low"][0]]) <= 30


def test_a_burst_that_takes_three_seconds_to_send_keeps_its_spacing():
    flows = questions(np.arange(0, 5 * MINUTE, SECOND // 10))
    delays = np.repeat(np.random.default_rng(0).integers(3 * SECOND, size=len(flows) // 2), 2)
    assert most_in_two_seconds(run_live(flows, bursty(flows) + delays).firsts) <= 30


def test_a_backlog_keeps_its_spacing_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(pacing, "MOST_HELD", 256)
    flows = questions(np.arange(0, 5 * MINUTE, SECOND // 10))
    firsts = run_live(flows, np.full(len(flows), WALL + SECOND)).firsts
    assert (firsts["outcome"] == records.COMPLETED).sum() == len(flows) // 2
    assert most_in_two_seconds(firsts) <= 25


def test_directions_join_across_exporters_whose_clocks_disagree():
    flows = questions(np.arange(0, MINUTE, SECOND // 10))
    arrivals = continuous(flows) + np.tile([0, SECOND // 2], len(flows) // 2)
    flows["exporter"][1::2] = 1
    for name in "start", "end":
        flows[name][1::2] += HOUR
    assert set(run_live(flows, arrivals).firsts["outcome"].tolist()) == {records.COMPLETED}


def test_a_long_record_is_spread_over_seconds_that_keep_coming():
    flow = questions([0])[:1]
    flow["end"], flow["ip_bytes"] = flow["start"] + MINUTE, 750_000_000
    times, sizes = np.array(run_live(flow, np.array([WALL]), linger=70 * SECOND).seconds).T
    assert sizes.sum() == 750_000_000
    assert sizes.max() == pytest.approx(12_500_000, abs=1)
    assert set(np.diff(times).tolist()) == {SECOND}


@given(st.lists(st.tuples(st.integers(-HOUR, HOUR), st.lists(st.integers(0, 10**18), max_size=5)), min_size=1))
def test_no_record_is_lost_and_no_clock_runs_back_whatever_the_times(steps):
    pacer, releases, wall = pacing.Pacer(), [], WALL
    for number, (step, starts) in enumerate(steps):
        wall += step
        releases += [*pacer.add(questions(np.array(starts, np.int64), number % 3)), pacer.tick(wall)]
    releases.append(pacer.finish())
    assert sum(len(each.flows) for each in releases) == 2 * sum(len(starts) for _, starts in steps)
    assert (np.diff(np.concatenate([np.r_[each.clocks, each.clock] for each in releases])) >= 0).all()
    assert (np.diff([each.now for each in releases]) >= 0).all()
    assert all((each.replays >= each.now).all() for each in releases)
