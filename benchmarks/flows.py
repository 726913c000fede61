"""`netwatch analyze` on flow records, beside libraries that only load them."""

import sys
from pathlib import Path

from benchmarks.netflow_load import write_netflow9
from benchmarks.timing import NETWATCH, apart, compare
from benchmarks.zeek_load import write_zeek_log

ZEEK_ROWS, NETFLOW_RECORDS = 5_000_000, 1_000_000
READ_CSV = """
import sys, pandas
assert len(pandas.read_csv(sys.argv[1], sep="\\t", comment="#", header=None, na_values="-")) == int(sys.argv[2])
"""
PARSE_NETFLOW = """
import sys, dpkt, netflow
templates, records = {"netflow": {}, "ipfix": {}}, 0
for _, frame in dpkt.pcap.Reader(open(sys.argv[1], "rb")):
    records += len(netflow.parse_packet(frame[42:], templates).flows)
assert records == int(sys.argv[2])
"""


def zeek_log(scratch: Path, rounds: int) -> None:
    log = scratch / "conn.log"
    apart(write_zeek_log, log, ZEEK_ROWS)
    commands: dict[str, list[str | Path]] = {
        "netwatch analyze": [NETWATCH, "analyze", log],
        "pandas.read_csv": [sys.executable, "-c", READ_CSV, log, str(ZEEK_ROWS)],
    }
    compare(f"A Zeek log of {ZEEK_ROWS:,} rows, {log.stat().st_size / 1e6:,.0f} MB", commands, rounds)


def netflow(scratch: Path, rounds: int) -> None:
    capture = scratch / "netflow9.pcap"
    apart(write_netflow9, capture, NETFLOW_RECORDS)
    commands: dict[str, list[str | Path]] = {
        "netwatch analyze": [NETWATCH, "analyze", "--flow-exports", capture],
        "netflow.parse_packet": [sys.executable, "-c", PARSE_NETFLOW, capture, str(NETFLOW_RECORDS)],
    }
    compare(f"{NETFLOW_RECORDS:,} NetFlow v9 records", commands, rounds)
