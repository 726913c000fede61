import csv
import gzip
import io
import json
import lzma
import random
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest

from benchmarks.zeek_load import write_zeek_log
from netwatch.errors import InputError, UnknownFormatError
from netwatch.outputs.feature_table import row_groups, write_features
from netwatch.sources.logs.reader import read_log
from netwatch.sources.logs.text import stream_of
from netwatch.sources.notes import Notes
from netwatch.sources.streams import open_stream
from netwatch.traffic import records
from netwatch.traffic.addresses import IPV4_PREFIX, address_text
from netwatch.traffic.features.extractor import FeatureExtractor
from netwatch.traffic.flows.flow import FLOW, LARGEST_COUNT, LONGEST_FLOW, ONE_WAY, TWO_WAY, WHOLE
from netwatch.traffic.protocols import ACK, FIN, PSH, RST, SYN

SECOND = 10**9
TABLE = """\
ts,uid,id.orig_h,id.orig_p,id.resp_h,id.resp_p,proto,duration,orig_bytes,conn_state,history,orig_pkts,orig_ip_bytes
1700000000.25,C1,192.0.2.1,40000,198.51.100.2,80,tcp,1.5,120,SF,ShADdFf,6,440
1700000001.5,C2,2001:db8::1,128,2001:db8::2,129,icmp,-,-,OTH,-,1,104
1700000002.75,C3,192.0.2.1,40001,198.51.100.2,81,tcp,0.001,0,REJ,Cr,0,0
"""
HEADER, *ROWS = TABLE.splitlines()
OBJECTS = [{key: value for key, value in row.items() if value != "-"} for row in csv.DictReader(io.StringIO(TABLE))]
ZEEK = "#separator \\x09\n#fields\t" + TABLE.replace(",", "\t").replace("\n", "\n#types\ttime\n", 1) + "#close\t2023\n"
ZEEK_JSON = "".join(json.dumps(row) + "\n" for row in OBJECTS)
ARGUS = """\
StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,TotPkts,TotBytes,SrcBytes
2023/11/14 22:13:20.5,2.0,tcp,192.0.2.1,40000,   ->,198.51.100.2,80,FSPA_SRA,11,5000,700
2023/11/14 22:13:21.0,0.0,icmp,192.0.2.1,0x0103,   ->,198.51.100.2,0x5e00,URH,3,210,210
2023/11/14 22:13:22.0,0.0,icmp,192.0.2.1,,  <-,198.51.100.2,0x7952,RED,2,196,0
2023/11/14 22:13:23.0,0.0,tcp,192.0.2.1,40001,   ->,198.51.100.2,81,RST,2,114,60
2023/11/14 22:13:24.0,0.0,arp,192.0.2.1,,  who,192.0.2.9,,CON,2,100,50
2023/11/14 22:13:25.0,0.0,novel,00:00:5e:00:53:01,,   ->,ff:ff:ff:ff:ff:ff,,INT,1,60,60
2023/11/14 22:13:26.0,0.0,man,0,0,,25,1,STA,0,0,0
"""
NFDUMP = """\
ts,te,td,sa,da,sp,dp,pr,flg,ipkt,ibyt,opkt,obyt
2023-11-14 22:13:20,2023-11-14 22:13:22,2.716,192.0.2.1,198.51.100.2,40000,80,TCP,...AP.S.,5,500,0,0
2023-11-14 22:13:21,2023-11-14 22:13:21,0.000,192.0.2.1,198.51.100.2,0,769,ICMP,........,1,56,0,0
2023-11-14 22:13:22,2023-11-14 22:13:22,0.100,192.0.2.1,198.51.100.2,5000,53,UDP,........,1,60,1,90
Summary
flows,bytes,packets,avg_bps,avg_pps,avg_bpp
3,706,8,100,1,88
"""
ENDS = {"src_ip": "192.0.2.1", "src_port": 40000, "dest_ip": "198.51.100.2", "dest_port": 80, "proto": "TCP"}
SPAN = {"start": "2023-11-14T23:13:20.000000+0100", "end": "2023-11-14T23:13:22.000000+0100"}
COUNTS = {"pkts_toserver": 3, "pkts_toclient": 2, "bytes_toserver": 300, "bytes_toclient": 200}
FLOW_EVENT, NETFLOW_EVENT, ALERT = (
    json.dumps(ENDS | event) + "\n"
    for event in (
        {
            "flow": SPAN | COUNTS | {"bypassed": {"pkts_toserver": 99}},
            "tcp": {"tcp_flags": "1f", "tcp_flags_ts": "1b", "tcp_flags_tc": "16"},
            "event_type": "flow",
        },
        {"event_type": "netflow", "netflow": SPAN | {"pkts": 3, "bytes": 300}, "tcp": {"tcp_flags": "1b"}},
        {"event_type": "alert", "flow": SPAN | COUNTS, "alert": {"a": ['"}\\', {}, [], {"src_ip": 1}]}},
    )
)


def gather(stream, zone=UTC, chunk_bytes=1 << 22):
    notes = Notes()
    batches = list(read_log(stream, notes, zone, chunk_bytes))
    return SimpleNamespace(
        flows=np.concatenate([np.empty(0, FLOW), *(batch.flows for batch in batches)]),
        records=sum(batch.records for batch in batches),
        size=sum(batch.exported_bytes for batch in batches),
        skipped=sum((Counter(batch.skipped) for batch in batches), Counter()),
        notes=notes,
    )


def read(source, **options):
    if isinstance(source, Path):
        with open_stream(source) as stream:
            return gather(stream, **options)
    return gather(stream_of("log", [source.encode() if isinstance(source, str) else source]), **options)


def columns(log, names):
    return log.flows[names.split()].tolist()


def test_zeek_rows_are_whole_connections():
    log = read(ZEEK)
    assert columns(log, "start end protocol source_port destination_port state") == [
        (1700000000_250000000, 1700000001_750000000, 6, 40000, 80, records.SF),
        (1700000001_500000000, 1700000001_500000000, 58, 128, 129, records.OTH),
        (1700000002_750000000, 1700000002_751000000, 6, 40001, 81, records.REJ),
    ]
    assert columns(log, "flags reverse_flags packets payload_bytes reverse_packets coverage") == [
        (SYN | ACK | PSH | FIN, SYN | ACK | PSH | FIN, 6, 120, -1, WHOLE),
        (0, 0, 1, -1, -1, WHOLE),
        (0, RST, 1, 0, -1, WHOLE),
    ]
    assert (log.records, log.size, log.notes) == (3, 544, Notes(formats=["Zeek conn.log"]))


def test_argus_rows():
    log = read(ARGUS)
    assert columns(
        log, "source_port destination_port packets reverse_packets reverse_ip_bytes flags reverse_flags"
    ) == [
        (40000, 80, 6, 5, 4300, FIN | SYN | PSH | ACK, SYN | RST | ACK),
        (3, 1, 3, 0, 0, 0, 0),
        (5, 0, 2, 0, 0, 0, 0),
        (40001, 81, 1, 1, 54, SYN, RST | ACK),
    ]
    assert address_text(*columns(log, "source_high source_low")[2]) == "198.51.100.2"
    assert (log.records, log.size, log.skipped) == (6, 5680, {"no_addresses": 2, "other_event": 1})
    assert log.notes.timezone == "UTC"


def test_nfdump_rows():
    log = read(NFDUMP)
    assert columns(log, "coverage source_port destination_port flags reverse_ip_bytes") == [
        (ONE_WAY, 40000, 80, SYN | PSH | ACK, 0),
        (ONE_WAY, 3, 1, 0, 0),
        (TWO_WAY, 5000, 53, 0, 90),
    ]
    assert (log.flows["end"][0], log.size, log.notes.warnings) == (1700000002_716000000, 706, [])
    long_names = "firstSeen,proto,srcAddr,dstAddr,dstPort,packets\n2023-11-14 22:13:20.000,1,192.0.2.1,192.0.2.2,3.10,4"
    assert columns(read(long_names), "source_port destination_port packets ip_bytes") == [(3, 10, 4, -1)]


def test_eve_counts_a_connection_once():
    names = "start end coverage packets reverse_packets flags reverse_flags"
    span = (1700000000 * SECOND, 1700000002 * SECOND)
    log = read(ALERT + (FLOW_EVENT + NETFLOW_EVENT) * 2, chunk_bytes=100)
    assert (columns(log, names), log.skipped) == ([(*span, TWO_WAY, 3, 2, 0x1B, 0x16)] * 2, {"other_event": 3})
    assert columns(read(NETFLOW_EVENT + FLOW_EVENT), names) == [(*span, ONE_WAY, 3, 0, 0x1B, 0)]


@pytest.mark.parametrize("parquet", [False, True])
def test_a_feature_table_gives_back_its_connections(parquet):
    rng = np.random.default_rng(0)
    made = np.zeros(50, records.CONNECTION)
    made["start"] = made["start_clock"] = made["clock"] = 1700000000 * SECOND + np.arange(50) * 1234567
    made["slot"], made["stage"], made["protocol"] = np.arange(50), records.FIRST | records.FINAL, 6
    made["originator_low"], made["responder_high"] = IPV4_PREFIX | 0xC0000201, 0x20010DB8 << 32
    made["sampling"], made["duration"] = rng.choice([1, 100], 50), rng.integers(10**12, size=50)
    same = {"state": 13, "outcome": 9, "odd_flags": 2, "content_known": 2, "urgent_packets": 9, "retransmissions": 9}
    for name, limit in same.items():
        made[name] = rng.integers(limit, size=50)
    made["content"]["hot"] = 7 * made["content_known"]
    packets = rng.integers(-1, 4, 50)
    made["responder_packets"] = np.where(packets < 0, -1, packets * made["sampling"])
    file = io.BytesIO()
    groups = row_groups([(made, FeatureExtractor(slots=50).extract(made), None)], kdd=False)
    write_features(groups, file, parquet, kdd=False)
    flows = read(file.getvalue()).flows
    for name in (*same, "start", "sampling", "content"):
        assert flows[name].tolist() == made[name].tolist(), name
    assert (flows["end"] - flows["start"]).tolist() == made["duration"].tolist()
    assert flows["reverse_packets"].tolist() == packets.tolist()


def rewritten(change, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(map(change, csv.reader(io.StringIO(TABLE))))
    return text.getvalue()


SAVED = {
    "zeek": ZEEK,
    "json": ZEEK_JSON,
    "json reordered": "\ufeff" + "\r\n\n".join(json.dumps(dict(reversed(row.items()))) for row in OBJECTS),
    "windows": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "utf-16": TABLE.encode("utf-16"),
    "mac": TABLE.replace("\n", "\r"),
    "pipes": TABLE.replace(",", " | ").rstrip(),
    "quoted": rewritten(lambda row: ['a;"b",c', *row[::-1]], delimiter=";", quoting=csv.QUOTE_ALL),
    "upper case": TABLE.replace(HEADER, HEADER.upper()).replace("tcp", "TCP").replace("SF", "sf"),
    "blank rows": TABLE.replace("\n", "\n\n,,, ,\n"),
    "title and trailer": f"Connections, November\n\n{TABLE}\nTotal,,,3,4,5,6,7,8,9\nExported today\n",
    "iso": TABLE.replace("1700000000.25", "2023-11-14T23:13:20.25+01:00"),
}


@pytest.mark.parametrize("chunk_bytes", [1, 1 << 22])
@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(name, chunk_bytes):
    log = read(SAVED[name], chunk_bytes=chunk_bytes)
    assert (log.flows.tolist(), log.notes.warnings) == (read(TABLE).flows.tolist(), [])


@pytest.mark.parametrize("chunk_bytes", [50, 1 << 22])
def test_logs_joined_with_cat(chunk_bytes):
    parts = [ZEEK, ZEEK, SAVED["quoted"], NFDUMP, NFDUMP, ZEEK_JSON, FLOW_EVENT, SAVED["windows"], ARGUS]
    log = read("".join(parts), chunk_bytes=chunk_bytes)
    assert (log.flows.tolist(), log.notes.warnings) == ([row for p in parts for row in read(p).flows.tolist()], [])


def test_local_times_follow_daylight_saving():
    zone = ZoneInfo("Europe/Prague")
    times = [*range(1711843200, 1711854000, 600), *range(1729983600, 1729998000, 600)]
    rows = [f"{datetime.fromtimestamp(time, zone):%F %T},192.0.2.1,192.0.2.2,6" for time in times]
    for chunk_bytes in (60, 1 << 22):
        log = read("\n".join(["ts,sa,da,pr", *rows]), zone=zone, chunk_bytes=chunk_bytes)
        assert (log.flows["start"] // SECOND).tolist() == times
        assert log.notes.timezone == "Europe/Prague"


@pytest.mark.parametrize(
    ("line", "why"),
    [
        (ROWS[0].replace("40000", "70000"), "id.orig_p is '70000'"),
        (ROWS[0].replace("192.0.2.1", "\x01x\x1b" + "x" * 500), "id.orig_h is 'x\\x1bxxx"),
        (ROWS[0].replace("1700000000.25", ""), "it has no start time"),
        (ROWS[0][:40], "it has more or fewer fields"),
        (ROWS[0] + ",1", "it has more or fewer fields"),
        (ROWS[0].replace("C1", '"C1'), "a quoted field"),
        ("disk full", "it is neither a record nor a header"),
    ],
)
def test_bad_records_give_one_warning(line, why):
    log = read("\n".join([HEADER, ROWS[0], line, ROWS[1], line, ROWS[2]]))
    [warning] = log.notes.warnings
    assert warning.startswith(f"log: skipped 2 bad records; the first is on line 3: {why}") and len(warning) < 200
    assert (log.flows.tolist(), log.skipped) == (read(TABLE).flows.tolist(), {"bad_record": 2})


@pytest.mark.parametrize(("line", "why"), [(FLOW_EVENT[:-9], "one whole JSON"), ('{"a":' + "[" * 9999, "nested")])
def test_bad_json(line, why):
    log = read(f"{FLOW_EVENT}{line}\n{FLOW_EVENT}")
    assert log.records == 2 and why in log.notes.warnings[0]


REFUSED = {
    "line 2.*rounded": (InputError, HEADER + ("\n" + ROWS[0].replace("1700000000.25", "1.7E+09")) * 2000),
    "line 2.*day and month": (InputError, ARGUS.replace("2023/11/14", "01/02/2024")),
    "line 5 is longer": (InputError, TABLE + "x" * (1 << 21) + "\n"),
    "line 5 has some names": (InputError, TABLE + "ts,id.orig_h,id.resp_h,query\n"),
    "as Parquet": (InputError, "PAR1 and no more"),
    "lacks conn_state": (UnknownFormatError, "#fields\tts\tid.orig_h\tid.resp_h\tproto\tquery\n"),
    "KDD": (UnknownFormatError, "0,tcp,http,SF" + ",0" * 38),
    "lacks time": (UnknownFormatError, "duration,protocol_type,src_bytes,dst_bytes,urgent,hot\n"),
    "lacks flow records": (UnknownFormatError, ALERT),
    "more than one column": (UnknownFormatError, f"ts,{TABLE}"),
    "starts with 'Dear reader'": (UnknownFormatError, "Dear reader\n" * 5000),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_cause(message):
    error, text = REFUSED[message]
    with pytest.raises(InputError, match=message) as raised:
        read(text)
    assert raised.type is error


def test_the_benchmark_log_whole_and_cut(tmp_path):
    write_zeek_log(tmp_path / "conn.log", 40_000)
    log, text = read(tmp_path / "conn.log"), (tmp_path / "conn.log").read_bytes()
    fields = [line.split(b"\t") for line in text.splitlines()[7:]]
    assert (log.records, log.size) == (len({row[1] for row in fields}), sum(int(r[17]) + int(r[19]) for r in fields))
    assert 0.25 < (np.diff(log.flows["start"]) < 0).mean() < 0.45
    (tmp_path / "cut.gz").write_bytes(gzip.compress(text, 1)[:200_000])
    cut = read(tmp_path / "cut.gz")
    assert cut.records > 1000 and cut.flows.tolist() == log.flows[: cut.records].tolist()
    [warning] = cut.notes.warnings
    assert "is cut short" in warning


def test_mutated_logs_give_sound_flows_or_a_message():
    rng, outcomes = random.Random(0), Counter()
    table = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(io.BytesIO(TABLE.encode())), table)
    samples = [text.encode() for text in (ZEEK, ZEEK_JSON, ARGUS, NFDUMP, ALERT + FLOW_EVENT * 3, SAVED["quoted"])]
    for _ in range(1500):
        text = bytearray(rng.choice([*samples, table.getvalue()]))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text))
            text[at : at + rng.randint(0, 2)] = rng.choices(b'\0\xff\n\t ",:.-_\\{}[]e0999', k=rng.randint(0, 3))
        results = []
        for chunk_bytes in (64, 1 << 16):
            try:
                log = read(bytes(text), chunk_bytes=chunk_bytes)
            except InputError as error:
                results.append(str(error))
                continue
            flows = log.flows
            results.append((flows.tolist(), log.skipped, log.notes))
            assert all(0 <= start <= end <= start + LONGEST_FLOW for start, end in columns(log, "start end"))
            assert all(-1 <= min(row) <= max(row) <= LARGEST_COUNT for row in columns(log, "packets reverse_ip_bytes"))
        assert results[0] == results[1]
        outcomes[type(results[0])] += 1
    assert min(outcomes[str], outcomes[tuple]) > 100


def test_public_logs(data):
    expected = json.loads((data / "flows/expected.json").read_text())
    logs = {name: want for name, want in expected.items() if want["kind"] == "log"}
    assert logs
    for name, want in logs.items():
        log = read(data / "flows" / name)
        assert (log.records, log.size, log.notes.warnings) == (want["records"], want["bytes"], []), name
        flow, first = log.flows[0], want["first"]
        if want["format"] == "nfdump_csv" and first["proto"] in (1, 58):
            first["sport"], first["dport"] = divmod(first["dport"], 256)
        ends = [address_text(flow[f"{end}_high"], flow[f"{end}_low"]) for end in ("source", "destination")]
        found = [*ends, flow["source_port"], flow["destination_port"], flow["protocol"]]
        assert found == [first[key] for key in ("src", "dst", "sport", "dport", "proto")], name


def test_labelled_logs_are_read_whole(data):
    paths = [path for path in (data / "labelled/flows").glob("*/*.xz") if "ssh_auth" not in path.name]
    assert paths
    for path in paths:
        text = lzma.decompress(path.read_bytes())
        rows = sum(not line.startswith((b"#", b"ts|", b"StartTime")) for line in text.splitlines() if line)
        log = read(text)
        assert (log.records, log.notes.warnings) == (rows, []), path
