import json
import random
import struct
from collections import Counter
from ipaddress import ip_address
from types import SimpleNamespace

import numpy as np
import pytest
from scapy.layers.inet import ICMP, TCP, fragment
from scapy.layers.l2 import ARP

from netwatch.errors import InputError
from netwatch.sources.exports import exporters, holding
from netwatch.sources.exports.capture import read_exports
from netwatch.sources.exports.collector import Collector, address_halves
from netwatch.sources.exports.datagrams import DATAGRAM, DatagramBatch
from netwatch.sources.exports.hint import looks_like_exports
from netwatch.sources.notes import Notes
from netwatch.traffic.addresses import address_text
from netwatch.traffic.flows.flow import LARGEST_COUNT, LONGEST_FLOW, ONE_WAY, TWO_WAY, UNKNOWN
from tests.support import A6, B6, START, A, B, Dialogue, batch, cut, datagram, ether, ip, nanoseconds

ROUTER, OTHER = "203.0.113.1", "2001:db8::99"
NTP = START + 2_208_988_800
VARIABLE = 65535


def field(element, size, value=0, enterprise=None):
    content = value if isinstance(value, bytes) else value.to_bytes(size)
    if enterprise:
        return struct.pack("!HHI", element | 0x8000, size, enterprise), content
    return struct.pack("!HH", element, size), content


def reverse(element, size, value):
    return field(element, size, value, enterprise=29305)


def address(element, text):
    return field(element, len(ip_address(text).packed), ip_address(text).packed)


ENDS = [address(8, A), address(12, B)]
PLAIN = [*ENDS, field(4, 1, 6), field(7, 2, 40000), field(11, 2, 443), field(2, 4, 10), field(1, 4, 1500)]


def a_set(identifier, content):
    return struct.pack("!HH", identifier, 4 + len(content)) + content


def template(fields, set_id=0, identifier=256):
    counts = {1: (4, 4 * len(fields) - 4), 3: (len(fields), 1)}.get(set_id, (len(fields),))
    return a_set(set_id, struct.pack(f"!{1 + len(counts)}H", identifier, *counts) + b"".join(f[0] for f in fields))


def records(*rows, identifier=256):
    return a_set(identifier, b"".join(content for fields in rows for _, content in fields))


def described(fields, set_id=2, identifier=256):
    return template(fields, set_id, identifier) + records(fields, identifier=identifier)


def v9(*sets, uptime=100_000, seconds=START, domain=0):
    return struct.pack("!HHIIII", 9, len(sets), uptime, seconds, 0, domain) + b"".join(sets)


def ipfix(*sets, seconds=START, domain=0):
    return struct.pack("!HHIII", 10, 16 + sum(map(len, sets)), seconds, 0, domain) + b"".join(sets)


def v5(count=1, sampling=0):
    ends = ip_address(A).packed + ip_address(B).packed
    record = ends + struct.pack("!8xIIIIHHxBB9x", 10, 1500, 95_000, 99_000, 40000, 443, 0x1B, 6)
    return struct.pack("!HHIIIIHH", 5, count, 100_000, START, 250_000_000, 0, 0, sampling) + record * count


def item(form, content):
    content += bytes(-len(content) % 4)
    return struct.pack("!II", form, len(content)) + content


def sflow(*samples):
    return struct.pack("!7I", 5, 1, 1, 0, 0, 0, len(samples)) + b"".join(samples)


def sample(*items, rate=512, expanded=False):
    fields = struct.pack("!12xI24xI" if expanded else "!8xI16xI", rate, len(items))
    return item(3 if expanded else 1, fields + b"".join(items))


def header(packet, protocol=1, keep=128):
    whole = bytes(packet)
    return item(1, struct.pack("!4I", protocol, len(whole) + 4, 4, len(whole[:keep])) + whole[:keep])


def sent(payload, seconds=0, exporter=ROUTER, port=50000):
    return seconds, datagram(exporter, B6 if ":" in exporter else B, port, 9999, payload)


def summed(batches, notes=None):
    batches = list(batches)
    return SimpleNamespace(
        flows=np.concatenate([each.flows for each in batches]).view(np.recarray),
        records=sum(each.records for each in batches),
        bytes=sum(each.exported_bytes for each in batches),
        skipped=sum((Counter(each.skipped) for each in batches), Counter()),
        notes=notes,
    )


def read(*datagrams, overrides=None, size=10**6, snap=None):
    frames, notes = batch([each if isinstance(each, tuple) else sent(each) for each in datagrams], snap=snap), Notes()
    return summed(read_exports(cut([frames], size), notes, overrides or {}), notes)


def collect(collector, payloads, exporter=ROUTER, seconds=0):
    rows, offset = [], 0
    for payload in payloads:
        rows.append((nanoseconds(seconds), *address_halves(exporter), offset, len(payload), len(payload)))
        offset += len(payload)
    return summed(
        collector.decode(DatagramBatch(np.frombuffer(b"".join(payloads), np.uint8), np.array(rows, DATAGRAM)))
    )


def only_flow(*datagrams):
    (flow,) = read(*datagrams).flows
    return flow


def ends(flow):
    source, target = (address_text(flow[f"{end}_high"], flow[f"{end}_low"]) for end in ("source", "destination"))
    return source, target, flow.source_port, flow.destination_port, flow.protocol


def times(flow):
    return (flow.start - nanoseconds(0)) / 1e9, (flow.end - nanoseconds(0)) / 1e9


def test_netflow_5():
    result = read(v5(count=2, sampling=0x4000 | 100))
    flow = result.flows[1]
    assert (ends(flow), times(flow)) == ((A, B, 40000, 443, 6), (-4.75, -0.75))
    assert (flow.packets, flow.ip_bytes, flow["flags"], flow.sampling, flow.coverage) == (10, 1500, 0x1B, 100, ONE_WAY)
    assert (result.records, result.bytes, result.notes.formats) == (2, 3000, ["NetFlow v5"])


def test_b15_early_data_is_replayed_at_its_own_time_and_with_the_rate_that_came_with_its_template():
    rate = described([field(1, 4), field(34, 4, 100)], 1, 300)
    later = {"uptime": 160_000, "seconds": START + 60}
    result = read(v9(records(PLAIN)), sent(v9(template(PLAIN), rate, records(PLAIN), **later), 60))
    assert sorted((times(flow)[1], flow.sampling) for flow in result.flows) == [(0, 100), (60, 100)]
    assert not result.skipped and not result.notes.warnings


def test_b15_data_whose_template_comes_too_late_is_a_count_and_one_warning():
    result = read(*[v9(records(PLAIN))] * 3, sent(v9(described(PLAIN, 0)), 3600))
    assert (result.records, result.skipped) == (1, {"no_template": 3})
    (warning,) = result.notes.warnings
    assert "3 sets" in warning and ROUTER in warning


def test_b15_templates_and_rates_survive_a_restart():
    fields = [field(96, VARIABLE, b"\3ssh"), field(10, 4), field(15, 4), *PLAIN, reverse(1, 4, 9), field(5, 1)]
    before = Collector({})
    collect(before, [ipfix(template(fields, 2), described([field(149, 4), field(34, 4, 100)], 3, 300))])
    data = [ipfix(records(fields, fields))]
    flows = collect(Collector({}, json.loads(json.dumps(before.dump()))), data, seconds=60).flows
    assert flows.tolist() == collect(before, data, seconds=60).flows.tolist()
    assert [(flow.sampling, flow.ip_bytes, flow.reverse_ip_bytes) for flow in flows] == [(100, 1500, 9)] * 2
    assert collect(Collector({}, before.dump()), data, seconds=2 * 86400).records == 0


@pytest.mark.parametrize("saved", [{"version": 2, "exporters": []}, [], {"version": 1, "exporters": [{"high": "x"}]}])
def test_foreign_saved_state_is_refused(saved):
    with pytest.raises(InputError, match="saved flow templates"):
        Collector({}, saved)


def test_b21_templates_belong_to_address_version_and_domain_but_not_port():
    strangers = sent(v9(records(PLAIN)), exporter=OTHER), v9(records(PLAIN), domain=1), ipfix(records(PLAIN))
    fresh_ports = [sent(v9(records(PLAIN)), port=port) for port in range(10000, 10050)]
    result = read(v9(template(PLAIN)), *strangers, *fresh_ports)
    assert (result.records, result.skipped) == (50, {"no_template": 3})


def test_a_template_can_be_redefined_and_defined_back():
    other = [*PLAIN[:-1], field(1, 2, 77)]
    result = read(*(v9(described(fields, 0)) for fields in (PLAIN, PLAIN, other, PLAIN)))
    assert result.flows.ip_bytes.tolist() == [1500, 1500, 77, 1500]


def test_a_repeated_template_stays_current():
    repeats = [sent(v9(template(PLAIN)), hours * 3600) for hours in (0, 20)]
    result = read(*repeats, *(sent(v9(records(PLAIN)), hours * 3600) for hours in (40, 50)))
    assert (result.records, result.skipped) == (1, {"no_template": 1})


@pytest.mark.parametrize(("withdrawn", "left"), [(256, 1), (2, 0)])
def test_withdrawal(withdrawn, left):
    both, data = template(PLAIN, 2) + template(PLAIN, 2, 257), records(PLAIN) + records(PLAIN, identifier=257)
    assert read(ipfix(both), ipfix(template([], 2, withdrawn), data)).records == left


def test_one_exporter_cannot_push_out_the_templates_or_held_data_of_another():
    collector = Collector({})
    collect(collector, [v9(template(PLAIN), records(PLAIN, identifier=257))])
    collect(collector, [v9(template(PLAIN, 0, 256 + number)) for number in range(600)], OTHER)
    orphans = [v9(a_set(9999, bytes(60_000)))] * 100
    lost = sum(collect(collector, orphans, OTHER).skipped["no_template"] for _ in range(15))
    assert 1500 - lost == holding.HOLD_BYTES_PER_EXPORTER // 60_024
    for number in range(2 * exporters.MOST_EXPORTERS):
        assert collect(collector, [v5()], f"10.0.{number >> 8}.{number & 255}", seconds=1).records == 1
    assert collect(collector, [v9(records(PLAIN), template(PLAIN, 0, 257))]).records == 2
    assert max(len(each["templates"]) for each in collector.dump()["exporters"]) == exporters.MOST_TEMPLATES


def test_the_hold_is_used_again_and_again():
    collector, fields = Collector({}), [*PLAIN, field(210, 6000, bytes(6000))]
    for number in range(2 * holding.HOLD_BYTES // 6_000_000):
        rows = [[*fields[:-2], field(1, 4, number), fields[-1]]] * 10
        early = [v9(records(*rows), domain=number)] * 100
        flows = collect(collector, [*early, v9(template(fields), domain=number)]).flows
        assert flows.ip_bytes.tolist() == [number] * 1000


@pytest.mark.parametrize(
    ("announcement", "rate"),
    [
        ([field(34, 4, 100)], 100),
        ([field(48, 1, 1), field(50, 2, 100)], 100),
        ([field(305, 4, 2), field(306, 4, 198)], 100),
        ([field(307, 4, 10), field(308, 4, 990)], 100),
        ([field(305, 4, 1), field(309, 4, 3), field(310, 4, 300)], 100),
        ([field(311, 8, struct.pack("!d", 0.01))], 100),
        ([field(34, 4, 0)], 1),
        ([field(36, 2, 60)], 1),
    ],
)
def test_b16_b17_rates_in_options_or_in_the_record(announcement, rate):
    for message, flow_set, options_set in ((v9, 0, 1), (ipfix, 2, 3)):
        options = described([field(1 if message is v9 else 144, 4, 7), *announcement], options_set, 300)
        result = read(message(options), message(described(PLAIN, flow_set)))
        assert (result.records, result.flows[0].packets, result.flows[0].sampling) == (1, 10, rate)
        assert result.notes.sampling_rates == ({ROUTER: rate} if rate > 1 else {})
    assert only_flow(ipfix(described(PLAIN + announcement))).sampling == rate


@pytest.mark.parametrize(("scope", "of_the_third"), [(302, 1), (48, 1), (10, 10)])
def test_rates_by_sampler_or_interface(scope, of_the_third):
    options = [[field(scope, 4, number), field(34, 4, 10**number)] for number in (1, 2)]
    flows = [[*PLAIN, field(scope, 2, number)] for number in (2, 1, 3)]
    sets = template(options[0], 3, 300), records(*options, identifier=300), template(flows[0], 2), records(*flows)
    assert read(ipfix(*sets)).flows.sampling.tolist() == [100, 10, of_the_third]


def test_a_rate_holds_for_its_own_domain():
    options = ipfix(described([field(144, 4), field(34, 4, 100)], 3, 300), domain=1)
    assert read(options, *(ipfix(described(PLAIN), domain=n) for n in (1, 2))).flows.sampling.tolist() == [100, 1]


def test_b16_overrides():
    datagrams = v5(sampling=100), sent(sflow(sample(header(datagram()))), exporter=OTHER)
    assert read(*datagrams, overrides={OTHER: 7}).flows.sampling.tolist() == [100, 7]
    assert read(*datagrams, overrides={None: 1, OTHER: 7}).notes.sampling_rates == {OTHER: 7}


@pytest.mark.parametrize(
    ("first", "last", "expected"), [(4294966296, 500, (-2, -0.5)), (900, 1160, (-0.1, 0.16)), (900, 800, (-0.2, -0.2))]
)
def test_b18_uptime(first, last, expected):
    fields = [*PLAIN, field(22, 4, first), field(21, 4, last)]
    assert times(only_flow(v9(described(fields, 0), uptime=1000))) == expected


def test_whole_seconds_in_headers_do_not_move_flows():
    fields = [*PLAIN, field(22, 4, 5000), field(21, 4, 5000)]
    datagrams = [v9(described(fields, 0), uptime=ms, seconds=START + ms // 1000) for ms in (6100, 6900, 7050)]
    assert len(set(read(*datagrams).flows.start)) == 1


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ([field(150, 4, START - 9), field(151, 4, START - 2)], (-9, -2)),
        ([field(152, 8, START * 1000 - 1500), field(153, 8, START * 1000 - 1), field(150, 4, 1)], (-1.5, -0.001)),
        ([field(154, 8, (NTP - 3 << 32) + 2**31), field(155, 8, NTP - 1 << 32)], (-2.5, -1)),
        ([field(156, 8, (NTP - 3 << 32) + 2**30), field(157, 8, NTP - 1 << 32)], (-2.75, -1)),
        ([field(158, 4, 2_500_000), field(159, 4, 0)], (-2.5, 0)),
        ([field(150, 4, START - 9), field(161, 4, 4000)], (-9, -5)),
        ([field(152, 8, START * 1000 - 5000), field(323, 8, START * 1000 - 1000)], (-5, -1)),
        ([field(22, 4, 1000), field(21, 4, 4000), field(160, 8, START * 1000 - 10_000)], (-9, -6)),
        ([field(22, 4, 1000), field(21, 4, 4000)], (-3, 0)),
        ([field(150, 4, START + 86400), field(151, 4, START + 86403)], (-3, 0)),
        ([field(150, 4, 0), field(151, 4, 0)], (0, 0)),
        ([], (0, 0)),
    ],
)
def test_times(fields, expected):
    assert times(only_flow(ipfix(described(PLAIN + fields)))) == expected


def test_ipfix_uptime_counts_from_the_boot_time_in_options_even_after_a_wrap():
    options = described([field(143, 4), field(160, 8, START * 1000 - 10_000 - 2**32)], 3, 300)
    assert times(only_flow(ipfix(options, described([*PLAIN, field(22, 4, 1000), field(21, 4, 4000)])))) == (-9, -6)


@pytest.mark.parametrize("clock", [100, 1_014_940_900])
def test_an_unset_clock_gives_way_to_the_time_of_arrival(clock):
    for first, last in (
        (field(22, 4, 91_000), field(21, 4, 98_000)),
        (field(150, 4, clock - 9), field(151, 4, clock - 2)),
    ):
        assert times(only_flow(v9(described([*PLAIN, first, last], 0), seconds=clock))) == (-9, -2)


def test_variable_enterprise_repeated_and_empty_fields():
    fields = [
        field(96, VARIABLE, b"\xff\x01\x2c" + bytes(300)),
        field(1, 4, 999, enterprise=9),
        field(7, 0),
        *[field(8, 4), field(12, 4), address(27, A6), address(28, B6), *PLAIN[2:]],
        field(5, VARIABLE, b"\0", enterprise=9),
        field(11, 2, 1),
    ]
    result = read(ipfix(template(fields, 2), a_set(256, records(fields, fields)[4:] + bytes(7))))
    assert [(*ends(flow), flow.ip_bytes) for flow in result.flows] == [(A6, B6, 40000, 443, 6, 1500)] * 2
    assert not result.skipped


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ([reverse(2, 8, 7), reverse(1, 8, 900), reverse(6, 2, 0x112)], (TWO_WAY, 7, 900, 0x12)),
        ([field(24, 4, 7), field(23, 4, 900)], (TWO_WAY, 7, 900, 0)),
        ([field(24, 4, 10), field(23, 4, 1500)], (ONE_WAY, 0, 0, 0)),
    ],
)
def test_reverse_counters(fields, expected):
    result = read(ipfix(described(PLAIN + fields)))
    (flow,) = result.flows
    assert (flow.coverage, flow.reverse_packets, flow.reverse_ip_bytes, flow.reverse_flags) == expected
    assert result.bytes == 1500 + expected[2]


@pytest.mark.parametrize(
    "fields",
    [
        [field(32, 2, 0x0301), field(139, 2), field(11, 2, 9)],
        [field(176, 1, 3), field(177, 1, 1), field(11, 2, 17549)],
        [field(7, 2), field(11, 2, 0x0301)],
    ],
)
def test_icmp_type_and_code(fields):
    assert ends(only_flow(ipfix(described([*ENDS, field(4, 1, 1), *fields])))) == (A, B, 3, 1, 1)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ([field(233, 1, 1), field(2, 4), field(1, 4)], (ONE_WAY, UNKNOWN, UNKNOWN, UNKNOWN)),
        ([field(233, 1, 2), field(231, 4, 81), field(232, 4, 763)], (TWO_WAY, UNKNOWN, 81, 763)),
        ([field(40005, 1, 3)], (ONE_WAY, 1, UNKNOWN, UNKNOWN)),
    ],
)
def test_firewall_events(fields, expected):
    flow = only_flow(v9(described(PLAIN[:5] + fields, 0)))
    assert (flow.coverage, flow.packets, flow.payload_bytes, flow.reverse_payload_bytes) == expected


SEGMENT = ether() / ip() / TCP(sport=40000, dport=443, flags="PA") / bytes(1000)
SAMPLES = sflow(
    sample(item(1001, bytes(16)), header(SEGMENT)),
    item(2, bytes(12)),
    sample(header(ip() / ICMP(type=13), protocol=11), rate=0, expanded=True),
    sample(header(ether() / ARP(hwsrc="02:00:00:00:00:01", psrc=A, pdst=B))),
    sample(header(SEGMENT, keep=36)),
    sample(item(4, struct.pack("!II16s16s4I", 80, 17, ip_address(A6).packed, ip_address(B6).packed, 5, 53, 0, 0))),
)


def test_sflow():
    result = read(sent(SAMPLES, 5))
    assert [(*ends(flow), flow["flags"], flow.ip_bytes, flow.sampling) for flow in result.flows] == [
        (A, B, 40000, 443, 6, 0x18, 1058, 512),
        (A, B, 13, 0, 1, 0, 44, 1),
        (A, B, 0, 0, 6, 0, 1058, 512),
        (A6, B6, 5, 53, 17, 0, 80, 512),
    ]
    assert {(times(flow), flow.packets, flow.coverage) for flow in result.flows} == {((5, 5), 1, ONE_WAY)}
    assert (result.records, result.skipped) == (5, {"no_addresses": 1})


def test_fragments_are_reassembled_and_other_packets_counted():
    fragments = [(0, part) for part in fragment(sent(v9(template(PLAIN), records(*[PLAIN] * 200)))[1], 1400)]
    result = read(v5(), *fragments, (0, datagram()), (0, SEGMENT), ipfix(described([field(1, 4, 5)])))
    assert (len(result.flows), result.records, result.bytes) == (201, 202, 201 * 1500 + 5)
    assert result.skipped == {"not_an_export": 2, "no_addresses": 1}
    assert looks_like_exports(batch(fragments))


def test_a_short_snap_length_is_reported():
    result = read(v5(count=30), snap=200)
    assert (result.records, result.skipped) == (2, {"malformed_export": 1})
    assert "snap length" in result.notes.warnings[0]


def test_a_capture_without_exports_is_refused_and_gets_no_hint():
    queries = [(0, datagram(payload=struct.pack("!HHH6x", n, 256, 1) + b"\7example\3com\0\0\1\0\1")) for n in range(12)]
    with pytest.raises(InputError, match="no NetFlow"):
        read(*queries, *Dialogue().open().packets)
    assert not looks_like_exports(batch([*queries, sent(v5())]))
    assert not looks_like_exports(batch([]))
    assert looks_like_exports(batch([queries[0], sent(v5()), sent(SAMPLES)]))


def mutants(count):
    timed = [*PLAIN, field(152, 8, START * 1000), field(155, 8, NTP << 32), field(161, 8), reverse(1, 8, 2**63 - 1)]
    timed += [field(96, VARIABLE, b"\2ab"), field(311, 8, 2**61), field(48, 1, 1)]
    options = [field(48, 1, 1), field(305, 8, 1), field(306, 8, 2**62), field(160, 8, 2**62)]
    uptimes = [*PLAIN, field(22, 4, 5), field(21, 4, 9)]
    seeds = [v5(3), SAMPLES, ipfix(described(options, 3, 300), described(timed), described(uptimes, 2, 257))]
    seeds += [v9(described(options, 1, 300), described(uptimes, 0)), v9(records(uptimes)), ipfix(records(timed))]
    chance = random.Random(1)
    for _ in range(count):
        payload = bytearray(chance.choice(seeds))
        for _ in range(chance.randrange(5)):
            payload[chance.randrange(len(payload))] = chance.choice([0, 1, 8, 127, 128, 255, chance.randrange(256)])
        yield bytes(payload[: chance.randrange(len(payload))] if chance.random() < 0.1 else payload)


def test_mutated_datagrams_give_flows_in_range_and_the_same_in_any_batches():
    payloads = list(mutants(8000))
    whole, collector = collect(Collector({}), payloads), Collector({})
    parts = [collect(collector, payloads[at : at + 37]) for at in range(0, len(payloads), 37)]
    flows = whole.flows
    assert len(flows) > 8192
    assert set(whole.skipped) == {"malformed_export", "no_addresses", "not_an_export", "too_many_templates"}
    assert np.array_equal(flows, np.concatenate([part.flows for part in parts]))
    assert sum((part.skipped for part in parts), Counter()) == whole.skipped
    assert ((flows.start >= 0) & (flows.start <= flows.end) & (flows.end - flows.start <= LONGEST_FLOW)).all()
    assert flows.end.max() < np.datetime64("2106", "ns").astype(int) and flows.sampling.min() >= 1
    for name in ("packets", "ip_bytes", "payload_bytes"):
        for counts in (flows[name], flows[f"reverse_{name}"]):
            assert counts.min() >= UNKNOWN and counts.max() <= LARGEST_COUNT
    one_way = flows[flows.coverage == ONE_WAY]
    assert not one_way.reverse_packets.any() and not one_way.reverse_ip_bytes.any()


def test_a_flood_of_templates_is_cut_off_for_that_exporter_and_that_minute():
    flood = [v9(template(PLAIN, 0, 256 + number)) for number in range(exporters.TEMPLATES_A_MINUTE + 7)]
    result = read(*flood, sent(v9(described(PLAIN, 0)), exporter=OTHER), sent(v9(described(PLAIN, 0, 9000)), 61))
    assert (result.records, result.skipped) == (2, {"too_many_templates": 7})
