"""Flow records in, connections and bandwidth out."""

import ipaddress
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netwatch.sources.files import InputFiles
from netwatch.traffic import records
from netwatch.traffic.addresses import IPV4_PREFIX
from netwatch.traffic.flows import ordering
from netwatch.traffic.flows.flow import ONE_WAY, TWO_WAY, WHOLE, FlowBatch, blank_flow
from netwatch.traffic.records import FIRST
from tests.support import SAMPLE, START, A, B, analyze, nanoseconds, observe
from training.detector.as_flows import exported


def bits(letters):
    return sum(1 << "FSRPAU".index(letter) for letter in letters)


def flow(start=0, duration=0, flags="", back=False, ports=(40000, 80), coverage=ONE_WAY, **fields):
    row = blank_flow(coverage)
    ends = [(IPV4_PREFIX | int(ipaddress.ip_address(host)), port) for host, port in zip((A, B), ports, strict=True)]
    (row["source_low"], row["source_port"]), (row["destination_low"], row["destination_port"]) = ends[:: 1 - 2 * back]
    row["start"], row["end"], row["flags"] = nanoseconds(start), nanoseconds(start + duration), bits(flags)
    for name, value in ({"protocol": 6, "packets": 1, "ip_bytes": 60} | fields).items():
        row[name] = value
    return row


def batches(*flows, size=10**6):
    rows = np.concatenate(flows)
    return [FlowBatch(rows[at : at + size], len(rows[at : at + size]), 0, {}) for at in range(0, len(rows), size)]


@pytest.mark.parametrize(
    ("client", "server", "state", "outcome"),
    [
        ("S", None, "S0", "unanswered"),
        ("S", "RA", "REJ", "refused"),
        ("S", "SA", "S1", "half_open"),
        ("SR", "SA", "RSTO", "half_open"),
        ("SAP", "SAP", "S1", "completed"),
        ("SAPF", "SAPF", "SF", "completed"),
        ("SAPFR", "SAPF", "SF", "completed"),
        ("SAP", "SAPR", "RSTR", "completed"),
        ("SAPF", None, "SH", "completed"),
        (None, "SAPF", "SHR", "reply_only"),
        ("AP", "A", "OTH", "midstream"),
        ("FPU", "RA", "RSTR", "refused"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_two_one_way_records_are_one_connection_whichever_comes_first(client, server, state, outcome, order):
    halves = [flow(flags=flags, back=back) for flags, back in ((client, False), (server, True)) if flags]
    (found,) = observe(batches(*halves[::order])).finals
    assert (found.originator, found.dport, found.state, found.outcome) == (A, 80, state, outcome)


def test_where_ports_tell_nothing_the_earlier_record_is_the_originators():
    answer, request = (flow(time, flags="SAP", back=back, ports=(50000, 40000)) for time, back in ((0.02, 1), (0, 0)))
    assert [each.originator for each in observe(batches(answer, request)).finals] == [A]


def test_a_lone_syn_from_a_servers_port_is_still_the_originator():
    halves = flow(flags="RA", back=True, ports=(53, 40000)), flow(flags="S", ports=(53, 40000))
    assert [(each.originator, each.state) for each in observe(batches(*halves)).finals] == [(A, "REJ")]


def test_an_exporter_that_knows_the_roles_is_believed():
    both = flow(flags="SAP", ports=(80, 40000), coverage=TWO_WAY, reverse_flags=bits("SAP"), reverse_packets=4)
    assert [(each.originator, each.dst_packets) for each in observe(batches(both)).finals] == [(A, 4)]


def test_a_ping_and_its_reply_are_joined():
    halves = flow(ports=(8, 0), protocol=1), flow(0.01, back=True, ports=(0, 0), protocol=1)
    assert [(each.service, each.outcome) for each in observe(batches(*halves)).finals] == [("eco_i", "completed")]


def test_records_cut_by_the_active_timeout_count_once_and_a_reused_port_twice():
    parts = [flow(0, 1800, "SAP", packets=10), flow(1801, 1800, "AP", packets=20), flow(3602, 9, "AR", packets=3)]
    result = observe(batches(*parts, flow(3613, 0, "S")))
    assert [(each.src_packets, each.duration) for each in result.finals] == [(33, 3611), (1, 0)]
    assert result.connections["tcp"] == 2


def test_what_flows_cannot_tell_is_unknown():
    (found,) = observe(batches(flow(flags="SAP"))).finals
    unknown = "src_bytes", "num_failed_logins", "wrong_fragment", "retransmissions", "session_failed_logins"
    assert all(getattr(found, name) is None for name in unknown)
    analysis = analyze(batches(flow(0, 9, "SAP")))
    assert (analysis.totals.retransmissions, analysis.health.loss_ratio, analysis.health.score) == (None, None, None)


@pytest.mark.parametrize(("protocol", "flags", "outcome"), [(6, "S", "opening_seen"), (17, "", "unsure")])
def test_b16_sampled_counts_are_scaled_and_a_missing_reply_is_no_failure(protocol, flags, outcome):
    result = observe(batches(flow(flags=flags, protocol=protocol, packets=10, sampling=100)))
    (found,) = result.finals
    assert (result.totals.packets, found.src_packets, found.outcome) == (1000, 1000, outcome)
    assert (found.serror_rate, found.source_failure_rate) == (0, 0)


def test_a_log_that_gives_only_states_gives_outcomes_too():
    states = ("S0", "REJ", "SF", "SHR")
    rows = [flow(n, coverage=WHOLE, state=records.STATES.index(name), packets=-1) for n, name in enumerate(states)]
    assert [each.outcome for each in observe(batches(*rows)).finals] == [
        "unanswered",
        "refused",
        "completed",
        "reply_only",
    ]


def test_b19_a_long_records_bytes_are_spread_over_its_duration():
    health = analyze(batches(flow(0, 60, "AP", ip_bytes=750_000_000))).health
    assert health.bits_per_second == 100e6
    assert health.peak_bits_per_second == pytest.approx(100e6, abs=8)


@given(st.lists(st.tuples(st.integers(0, 80), st.sampled_from([0, 1, 4, 7, 50]), st.integers(0, 10**6)), min_size=1))
def test_each_second_has_its_share_of_the_bytes(spans):
    """Times are in quarters of a second."""
    expected = np.zeros(40)
    for start, length, size in spans:
        np.add.at(expected, np.arange(start, start + max(length, 1)) // 4, size / max(length, 1))
    seconds = observe(batches(*(flow(start / 4, length / 4, ip_bytes=size) for start, length, size in spans))).seconds
    found = np.bincount(seconds["clock"] // 10**9 - START, seconds["wire_bytes"], 40)
    assert found.sum() == sum(size for *_, size in spans)
    assert found == pytest.approx(expected, abs=14 * len(spans))


@pytest.mark.parametrize("block", [1, ordering.BLOCK])
def test_a_record_of_300_days_is_not_measured_second_by_second(monkeypatch, block):
    monkeypatch.setattr(ordering, "BLOCK", block)
    day = 86400
    flows = batches(flow(0, 300 * day, ip_bytes=300 * day * 1000), flow(200 * day, 1, ports=(1, 2), ip_bytes=9000))
    assert len(observe(flows).seconds) < 3 * day
    analysis = analyze(flows)
    assert (analysis.start, analysis.end) == (nanoseconds(0), nanoseconds(300 * day))
    assert (analysis.totals.wire_bytes, analysis.health.peak_bits_per_second) == (300 * day * 1000 + 9000, 80_000)
    assert analysis.health.bits_per_second == pytest.approx(8000, abs=1)


class TestOrder:
    @pytest.fixture(autouse=True)
    def small_blocks(self, monkeypatch):
        monkeypatch.setattr(ordering, "BLOCK", 8)

    @staticmethod
    def result(starts, size=10**6):
        return observe(
            batches(*(flow(start, ports=(n, 9), coverage=WHOLE) for n, start in enumerate(starts)), size=size)
        )

    def test_records_that_step_back_are_put_in_order_in_batches_of_any_size(self):
        rng = random.Random(1)
        starts = [n - rng.choice([0, 0, 5, 40]) for n in range(500)]
        result = self.result(starts)
        assert [row.start for row in result.records if row.stage & FIRST] == sorted(map(nanoseconds, starts))
        assert result.seconds["wire_bytes"].sum() == 500 * 60
        assert result.totals.late_flow_records == 0
        assert self.result(starts, size=3).records == result.records

    def test_a_record_too_late_to_order_still_counts(self):
        result = self.result([*range(1000, 1300), 0])
        assert (len(result.finals), result.totals.late_flow_records, result.seconds["wire_bytes"].sum()) == (
            301,
            1,
            301 * 60,
        )

    def test_an_older_log_after_a_newer_one_does_not_look_like_one_instant(self):
        result = self.result([*range(10**5, 10**5 + 2000, 10), *range(0, 2000, 10)])
        assert result.totals.time_steps == 1
        assert max(row.count for row in result.finals) <= 3


@pytest.mark.parametrize("sampling", [1, 10])
def test_the_samples_flows_give_the_samples_incidents(sampling):
    flows = exported(InputFiles([SAMPLE]).batches(), sampling, np.random.default_rng(1))
    assert [(each.kind, each.source, each.target) for each in analyze([flows]).incidents] == [
        ("port_scan", "203.0.113.66", "192.168.1.10"),
        ("syn_flood", None, "192.168.1.20"),
    ]
