from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from netwatch.traffic.addresses import IPV4_PREFIX
from netwatch.traffic.flows.flow import ONE_WAY, WHOLE, FlowBatch, blank_flow
from netwatch.traffic.protocols import ACK, SYN, TCP, UDP
from netwatch.traffic.records import CONNECTION, FIRST, UNKNOWN
from netwatch.traffic.talkers import Host, Service, Talkers
from netwatch.units import SECOND
from tests.support import A6, B6, A, B, Dialogue, analyze, batch, cut, datagram


def whole_connections(rows):
    """Of (originator, responder, bytes sent)."""
    records = np.zeros(len(rows), CONNECTION)
    originators, responders, records["originator_ip_bytes"] = np.array(rows).T
    records["originator_low"], records["responder_low"] = IPV4_PREFIX + originators, IPV4_PREFIX + responders
    records["stage"], records["protocol"] = FIRST, UDP
    return records


def top_of(*batches, **options):
    talkers = Talkers(1, **options)
    for records in batches:
        talkers.add(records)
    return talkers.top()


def flow(coverage, source, target, ports, second=0, **fields):
    row = blank_flow(coverage)
    row["source_low"], row["destination_low"], row["protocol"] = IPV4_PREFIX + source, IPV4_PREFIX + target, TCP
    row["source_port"], row["destination_port"] = ports
    row["start"] = row["end"] = (1_700_000_000 + second) * SECOND
    for name, value in ({"packets": 5} | fields).items():
        row[name] = value
    return row


def top_of_flows(*flows):
    return analyze([FlowBatch(np.concatenate(flows), len(flows), 0, {})]).top


def test_a_long_connection_counts_once_however_the_input_is_cut():
    talk = Dialogue(dport=22).open()
    for _ in range(12):
        talk.client(payload=b"x" * 100, after=25).server(payload=b"y" * 1000)
    packets = [(0, datagram(A6, B6)), *talk.close().packets]
    sent, received = (sum(len(each) - 14 for _, each in talk.packets if each.payload.src == end) for end in (A, B))
    top = analyze([batch(packets)]).top
    assert top.hosts[:3] == (Host(A, sent, received, 1, 0), Host(B, received, sent, 1, 0), Host(A6, 53, 0, 1, 0))
    assert top.services == (Service(TCP, 22, sent + received, 1), Service(UDP, 53, 53, 1))
    assert top.bytes == sent + received + 53
    assert analyze(cut([batch(packets)], 3)).top == top


def test_sampled_flows_are_scaled_and_payload_stands_in_for_unknown_sizes():
    top = top_of_flows(
        flow(ONE_WAY, 1, 2, (40000, 80), ip_bytes=500, sampling=100),
        flow(WHOLE, 3, 4, (40000, 25), ip_bytes=UNKNOWN, reverse_ip_bytes=UNKNOWN, payload_bytes=70),
    )
    assert top.services == (Service(TCP, 80, 50_000, 1), Service(TCP, 25, 70, 1))


def test_a_later_record_may_turn_a_connection_round():
    top = top_of_flows(
        flow(ONE_WAY, 1, 2, (40000, 80), ip_bytes=900, flags=ACK),
        flow(ONE_WAY, 8, 9, (40000, 25), 10, ip_bytes=1),
        flow(ONE_WAY, 2, 1, (80, 40000), 20, ip_bytes=200, flags=SYN),
    )
    assert top.hosts[:2] == (Host("0.0.0.1", 900, 200, 1, 0), Host("0.0.0.2", 200, 900, 1, 0))
    assert top.services == (Service(TCP, 40000, 1100, 1), Service(TCP, 25, 1, 1))


def test_a_flood_of_sources_leaves_the_real_talkers_exact():
    flood = [(1000 + number, 9, 40) for number in range(200_000)]
    top = top_of(whole_connections([(1, 2, 10**12), (3, 4, 100_000), *flood, (3, 4, 1), (5, 6, 90_000)]))
    sizes = [(each.address[6:], each.sent_bytes + each.received_bytes, each.missed_bytes > 0) for each in top.hosts]
    assert sizes[2:6] == [("9", 8_000_000, False), ("3", 100_001, False), ("4", 100_001, False), ("5", 90_000, True)]


@given(
    st.lists(st.tuples(st.integers(1, 60), st.integers(61, 70), st.integers(0, 9999)), min_size=20), st.integers(0, 20)
)
def test_a_small_table_gives_true_bounds_in_any_batches(rows, at):
    records, truth = whole_connections(rows), Counter()
    for originator, responder, size in rows:
        truth.update({f"0.0.0.{originator}": size, f"0.0.0.{responder}": size})
    top = top_of(records, most_hosts=8)
    assert top == top_of(records[:at], records[at:], most_hosts=8)
    for host in top.hosts:
        assert 0 <= truth[host.address] - host.sent_bytes - host.received_bytes <= host.missed_bytes
