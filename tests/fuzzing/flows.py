"""Targets for flow exports in a capture, and for flow logs."""

import functools
import json
import struct

from netwatch.api import features
from tests.fuzzing.commands import analyzed, written
from tests.fuzzing.mutations import damaged_bytes, damaged_document, damaged_text, number, packed, rearranged, some
from tests.fuzzing.tables import damaged_table
from tests.fuzzing.traffic import excerpt, over_ipv4, with_times
from tests.sources import test_exports as exports
from tests.sources import test_logs as logs
from tests.support import A6, B6, SAMPLE, START, pcap_bytes

# Information elements and their usual sizes: counts, flags, ICMP, every form of time, sampling, and scopes.
_SIZES = {
    1: (5, 6, 35, 48, 61, 136, 176, 177, 178, 179, 239),
    2: (6, 32, 139, 180, 181, 182, 183),
    4: (10, 21, 22, 23, 24, 34, 50, 149, 150, 151, 158, 159, 161, 162, 302, 305, 306, 309, 310),
    8: (1, 2, 85, 86, 152, 153, 154, 155, 156, 157, 160, 231, 232, 298, 299, 311, 323),
}
_LIKELY_VALUES = [0, 1, 100, 95_000, START, START * 1000, exports.NTP << 32]
_LOGS = [logs.ARGUS, logs.NFDUMP, logs.ZEEK, logs.ZEEK_JSON, logs.FLOW_EVENT + logs.ALERT, logs.NETFLOW_EVENT * 2]


def _field(rng):
    size = rng.choice(list(_SIZES))
    element = rng.choice(_SIZES[size]) if rng.random() < 0.9 else rng.randrange(500)
    if rng.random() < 0.05:
        return exports.field(element, exports.VARIABLE, rng.choice([b"\0", b"\3ssh", b"\xff\0\1x", b"\xff\xff\xff"]))
    size = size if rng.random() < 0.9 else rng.choice([0, 1, 3, 7, 8, 9, 16, 300])
    value = rng.choice([number(rng), rng.choice(_LIKELY_VALUES)]) % 256**size
    return exports.field(element, size, value, rng.choice([None] * 8 + [29305, 9]))


def _templated(rng):
    is_ipfix, sets = rng.random() < 0.5, []
    for _ in range(rng.randint(1, 3)):
        usual = rng.choice([exports.PLAIN, [exports.address(27, A6), exports.address(28, B6), *exports.PLAIN[2:]]])
        fields = (rearranged(rng, usual) if rng.random() < 0.3 else usual) + [_field(rng) for _ in range(6)]
        identifier, is_options = rng.randint(256, 260), rng.random() < 0.2
        sets.append(exports.template(fields, 2 * is_ipfix + is_options, identifier))
        sets.append(exports.records(*[fields] * rng.randint(1, 3), identifier=identifier))
    sets = some(rng, sets, lambda rng, each: exports.a_set(each[0] << 8 | each[1], damaged_bytes(rng, each[4:])), 0.1)
    sets = rearranged(rng, sets, [exports.template([], 2, 256), exports.template([], 2, 2)])[:8]
    return (exports.ipfix if is_ipfix else exports.v9)(*sets, domain=rng.randrange(2))


def _sflow(rng):
    headers = [
        exports.header(frame, rng.choice([1, 1, 11, 12])) for frame in some(rng, excerpt(rng, 2), damaged_bytes, 0.3)
    ]
    decoded = [exports.item(form, rng.randbytes(size)) for form, size in ((2, 24), (3, 32), (4, 56), (1001, 16))]
    rate = rng.choice([512, number(rng) % 2**32])
    samples = [exports.sample(each, rate=rate, expanded=rng.random() < 0.3) for each in headers + decoded]
    return exports.sflow(*rearranged(rng, samples, [exports.item(2, bytes(12))]))


def _v5(rng):
    return exports.v5(rng.randint(1, 5), number(rng) % 2**16)


def flow_exports(rng, folder):
    makers, frames = rng.choice([[_v5], [_sflow], [_templated], [_templated], [_v5, _sflow, _templated]]), []
    for _ in range(rng.choice([3, 30, 200, 200])):
        payload = rng.choice(makers)(rng)
        payload = damaged_bytes(rng, payload) if rng.random() < 0.4 else payload
        datagram = struct.pack("!HHH2x", 50_000, 2055, 8 + len(payload)) + payload
        frames.append(over_ipv4(bytes([203, 0, 113, rng.randrange(3)]), bytes([192, 0, 2, 1]), 17, datagram))
    path = written(folder / "exports.pcap", pcap_bytes(with_times(rng, frames)))
    return analyzed(rng, folder, path, *["--flow-exports"] * (rng.random() < 0.95))["totals"]["flow_records"] > 0


@functools.cache
def feature_table():
    return features(SAMPLE).iloc[::40].to_csv(index=False).encode()


def _damaged_object(rng, line):
    return json.dumps(damaged_document(rng, json.loads(line))).encode() + b"\n"


def _damaged_log(rng):
    if rng.random() < 0.2:
        return damaged_table(rng, rng.choice([feature_table(), feature_table(), logs.TABLE.encode()]))
    text, other = (rng.choice(_LOGS * 3 + list(logs.SAVED.values())) for _ in range(2))
    text, other = (each if isinstance(each, bytes) else each.encode() for each in (text, other))
    if text.startswith(b"{") and rng.random() < 0.5:
        return b"".join(some(rng, text.splitlines(keepends=True) * 20, _damaged_object, 0.4))
    lines = text.splitlines(keepends=True)
    more_rows = some(rng, lines[1:] * rng.choice([0, 0, 20]), damaged_text, 0.4)
    return (text if more_rows else damaged_text(rng, text, other)) + b"".join(more_rows)


def flow_logs(rng, folder):
    paths = [written(folder / f"log{index}", packed(rng, _damaged_log(rng))) for index in range(rng.choice([1, 1, 2]))]
    zone = rng.choice(["UTC", "Europe/Prague", "-23:59"])
    return analyzed(rng, folder, *paths, f"--timezone={zone}")["totals"]["flow_records"] > 0
