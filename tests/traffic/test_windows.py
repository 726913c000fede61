"""The window features against their definitions, written out the slow way."""

import random
from collections import defaultdict
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

from netwatch.traffic import records
from netwatch.traffic.addresses import IPV4_PREFIX
from netwatch.traffic.features import sliding
from netwatch.traffic.features.extractor import KDD_FEATURES, FeatureExtractor
from netwatch.traffic.features.windows import WINDOW_FEATURES
from netwatch.units import SECOND
from tests.support import A, Dialogue, batch, observe

SERVICES = {22: "ssh", 80: "http", 443: "http_443", 700: "private", 701: "private", 9000: "other", 40000: "other"}
OUTCOMES = {"S0": "unanswered", "REJ": "refused", "SH": "unanswered", "RSTOS0": "unanswered", "S1": "half_open"}


def stream(seed, length, sources, hosts, ports, gaps):
    rng, time = random.Random(seed), 0
    for _ in range(length):
        time += int(rng.choice(gaps) * SECOND)
        state = rng.choice(
            ["S0", "S0", "S0", "REJ", "SF", "SF", "S1", "S2", "S3", "SH", "RSTO", "RSTR", "RSTOS0", "OTH"]
        )
        port, outcome = rng.choice(ports), OUTCOMES.get(state, "completed")
        yield SimpleNamespace(
            time=time,
            source=rng.randrange(sources),
            host=rng.randrange(hosts) * 100,
            sport=rng.randrange(50000, 50004),
            port=port,
            service=SERVICES[port],
            state=state,
            outcome=outcome,
            failed=outcome != "completed",
            closed=state in ("SF", "RSTO", "RSTR"),
            size=rng.choice([100, 10**6]),
            answer=rng.choice([0, 50, 50, 50]),
            failed_logins=rng.choice([0, 0, 1, 3]),
            logged_in=rng.randrange(2),
        )


def as_records(rows):
    out = np.zeros(len(rows), records.CONNECTION)
    for record, row in zip(out, rows, strict=True):
        record["start_clock"], record["clock"], record["protocol"] = row.time, row.time + 2 * SECOND, 6
        record["originator_low"], record["responder_low"] = IPV4_PREFIX | 1 << 24 | row.source, IPV4_PREFIX | row.host
        record["originator_port"], record["responder_port"] = row.sport, row.port
        record["state"], record["outcome"] = records.STATES.index(row.state), records.OUTCOMES.index(row.outcome)
        record["originator_packets"], record["originator_ip_bytes"] = 1, row.size
        record["responder_bytes"], record["responder_packets"], record["content_known"] = row.answer, 1, True
        record["content"]["num_failed_logins"], record["content"]["logged_in"] = row.failed_logins, row.logged_in
        record["stage"] = records.FIRST | records.FINAL | records.CLOSED * row.closed
    return out


def since_fruitless(held, now):
    held[:] = [row for row in held if now.time - row.time <= 600 * SECOND]
    if held or now.failed or not now.answer or not now.closed:
        held.append(now)
    return held[-1024:] or [now]


def naive(rows):
    """Yields each connection's features."""
    pairs, sweeps = defaultdict(list), defaultdict(list)
    for number, now in enumerate(rows):

        def window(same, seconds, most, only=lambda row: True, number=number, now=now):
            alike = [row for row in rows[: number + 1] if all(getattr(row, k) == getattr(now, k) for k in same)]
            return [row for row in alike if now.time - row.time <= seconds * SECOND and only(row)][-most:]

        def rate(count, among):
            return round(Fraction(100 * count, len(among) or 1)) / 100

        def share(among, test):
            return rate(sum(map(test, among)), among)

        def distinct(among, key):
            return len({getattr(row, key) for row in among})

        def variety(among, key):
            return rate(distinct(among, key), among) if distinct(among, key) > 1 else 0

        def span(among, now=now):
            return (now.time - among[0].time) // 10**7 / 100 if among else 0

        features = {}
        for prefix, seconds, most in ("", 2, 511), ("dst_host_", 86400, 255):
            host, service = window(["host"], seconds, most), window(["service"], seconds, most)
            for name, among in (prefix, host), (f"{prefix}srv_", service):
                features[f"{name}count"] = len(among)
                features[f"{name}serror_rate"] = share(among, lambda row: row.state in ("S0", "S1", "S2", "S3", "SH"))
                features[f"{name}rerror_rate"] = share(among, lambda row: row.state.startswith("R"))
            features[f"{prefix}same_srv_rate"] = share(host, lambda row, now=now: row.service == now.service)
            features[f"{prefix}diff_srv_rate"] = variety(host, "service")
            features[f"{prefix}srv_diff_host_rate"] = variety(service, "host")
        recent = window(["host"], 2, 511)
        features |= {"host_seconds": span(recent), "host_failure_rate": share(recent, lambda row: row.failed)}
        features["dst_host_same_src_port_rate"] = share(host, lambda row, now=now: row.sport == now.sport)

        target, source = window(["host", "port"], 10, 1024), window(["source"], 600, 1024)
        pair, sweep = (
            since_fruitless(pairs[now.source, now.host], now),
            since_fruitless(sweeps[now.source, now.port], now),
        )
        sessions = window(["source", "host", "port"], 3600, 1024, lambda row: row.closed)
        for name, among in {"target": target, "source": source, "pair": pair, "sweep": sweep}.items():
            features[f"{name}_count"] = len(among)
            features[f"{name}_failure_rate"] = share(among, lambda row: row.failed)
            if name != "source":
                features[f"{name}_opening_rate"] = share(among, lambda row: row.failed)
            if name in ("target", "pair"):
                features[f"{name}_held_rate"] = share(among, lambda row: not (row.failed or row.closed))
        features["session_seconds"] = int(span(sessions))
        for name, among in {"target": target, "source": source, "pair": pair}.items():
            features[f"{name}_seconds"] = span(among)
        yield features | {
            "target_sources": distinct(target, "source"),
            "source_hosts": distinct(source, "host"),
            "source_ports": distinct(source, "port"),
            "pair_ports": distinct(pair, "port"),
            "pair_ephemeral_rate": share(pair, lambda row: row.port >= 32768),
            "sweep_hosts": distinct(sweep, "host"),
            "sweep_networks": len({row.host // 256 for row in sweep}),
            "session_count": len(sessions),
            "session_short_rate": share(sessions, lambda row: row.size <= 16384),
            "session_failed_logins": sum(row.failed_logins for row in sessions),
            "session_login_rate": share(sessions, lambda row: row.logged_in),
        }


def computed(rows, size):
    extractor, connections = FeatureExtractor(slots=1), as_records(rows)
    parts = [extractor.extract(connections[at : at + size]) for at in range(0, len(rows), size)]
    columns = {
        name: np.concatenate([part[name] for part in parts]).astype(float).round(2).tolist() for name in WINDOW_FEATURES
    }
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


@pytest.mark.parametrize(
    "shape",
    [
        (300, 3, 4, list(SERVICES), [0, 0.01, 0.5, 1, 2]),
        (300, 20, 30, list(SERVICES), [0, 0, 0.1, 30]),
        (200, 2, 2, [80, 22], [0.5, 10, 600, 20000]),
        (1100, 1, 1, [80] * 50 + [22], [0.001]),
    ],
    ids=["a few hosts", "many hosts", "long silences", "past every cap"],
)
def test_windows_equal_their_definitions_in_batches_of_any_size(shape):
    rows = list(stream(1, *shape))
    expected = list(naive(rows))
    for size in 1, 7, len(rows):
        assert computed(rows, size) == expected


def test_a_feature_is_the_same_when_it_is_the_only_one_wanted():
    connections = as_records(list(stream(2, 500, 20, 30, list(SERVICES), [0, 0, 0.1, 30])))
    for name, column in FeatureExtractor(slots=1).extract(connections).items():
        if name in WINDOW_FEATURES:
            assert FeatureExtractor(1, [name]).extract(connections)[name].tolist() == column.tolist(), name


def test_a_floods_sources_do_not_push_a_slow_scanner_out_of_its_window():
    flood = np.repeat(as_records(list(stream(1, 1, 1, 1, [80], [1]))), 300_000)
    flood["outcome"], flood["originator_low"] = records.UNANSWERED, IPV4_PREFIX + 2**25 + np.arange(len(flood))
    probes = flood[::100_000]
    probes["originator_low"], probes["responder_port"] = IPV4_PREFIX + 1, [21, 22, 23]
    assert FeatureExtractor(slots=1).extract(flood)["pair_ports"][::100_000].tolist() == [1, 2, 3]


def test_a_full_pool_drops_its_oldest_rows_and_counts_them():
    reports = np.array([(sliding.COUNT, sliding.AS_IS, 0)], sliding.REPORT)
    windows, groups = sliding.new_windows(10, SECOND, 3, 0, reports), np.array([1, 1, 2, 3, 4, 1, 4])
    modes, results = np.full(7, sliding.ADD, np.uint8), np.zeros((1, 7), np.uint16)
    sliding.slide(windows, modes, groups * 0, groups, np.empty((0, 7), np.uint8), np.empty((0, 7), np.int64), results)
    assert (results[0].tolist(), windows.bounds[0]["evicted"]) == ([1, 2, 1, 1, 1, 1, 2], 4)


def test_windows_go_by_start_even_if_connections_end_in_another_order():
    slow, quick = Dialogue().open().client("A", after=100).close(), Dialogue(sport=40001, time=1).open().close()
    finals = observe([batch(sorted(slow.packets + quick.packets, key=lambda each: each[0]))]).finals
    assert [(row.originator, row.duration, row.count) for row in finals] == [(A, 100, 1), (A, 0, 2)]


def test_kdd_names_and_order_are_the_published_ones(data):
    lines = (data / "labelled/nsl-kdd/field_names.csv").read_text().split()
    assert list(KDD_FEATURES) == [line.split(",")[0] for line in lines]
