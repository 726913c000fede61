"""Against tshark's and Zeek's answers for public captures. The differences are explained in the docs."""

import statistics
from collections import Counter

import pytest

from benchmarks.health_retransmissions import DIFFERENCES
from netwatch.sources.files import InputFiles
from tests.support import expected_captures, observe

# Zeek ends a half-closed or unanswered connection after 5 s of silence, and so logs these in several parts.
SPLIT_BY_ZEEK = {"zeek_Teredo.pcap", "zeek_ssh-ssh.client-side-half-duplex.pcap"}


@pytest.fixture(scope="module")
def results(data):
    answers = expected_captures(data / "captures")
    return [(path, answer, observe(InputFiles([path]).batches())) for path, answer in answers.items()]


def test_counts_agree_with_tshark(results):
    for path, answer, result in results:
        names = ["packets", "wire_bytes"] + ["tcp_packets", "udp_packets"] * (path.name != "zeek_Teredo.pcap")
        assert {name: getattr(result.totals, name) for name in names} == {name: answer[name] for name in names}, path


def test_round_trips_agree_with_tshark(results):
    for path, answer, result in results:
        if answer["initial_rtt_median_s"] and not answer["note"] and "initial_rtt_disputed" not in answer:
            assert statistics.median(result.round_trips) == pytest.approx(answer["initial_rtt_median_s"], 0.01), path


@pytest.mark.parametrize("name", ["ndpi_443-firefox.pcap", "ndpi_forticlient.pcap", "ndpi_zoom2.pcap"])
def test_round_trips_from_data_agree_with_tsharks_handshakes_where_there_is_one_server(data, name):
    path = data / "benign" / name
    handshake = expected_captures(path.parent)[path]["initial_rtt_median_s"]
    assert statistics.median(observe(InputFiles([path]).batches()).data_round_trips) == pytest.approx(handshake, 0.05)


def test_retransmissions_agree_with_tshark_but_for_the_differences_explained(results):
    for path, answer, result in results:
        difference = DIFFERENCES.get(path.name, (0, ""))[0]
        assert result.totals.retransmissions == answer["retransmissions"] + difference, path


def zeek_tcp_rows(path):
    lines = [line.split("\t") for line in path.read_text().splitlines()]
    names = next(line[1:] for line in lines if line[0] == "#fields")
    rows = [dict(zip(names, line, strict=True)) for line in lines if not line[0].startswith("#")]
    return [
        (
            (row["id.orig_h"], int(row["id.orig_p"]), row["id.resp_h"], int(row["id.resp_p"])),
            row["conn_state"],
            *(None if row[name] == "-" else int(row[name]) for name in ("orig_bytes", "resp_bytes")),
        )
        for row in rows
        if row["proto"] == "tcp"
    ]


def test_tcp_states_and_bytes_agree_with_zeek(results):
    compared = 0
    for path, answer, result in results:
        if not answer["zeek_conn_log"]:
            continue
        theirs = zeek_tcp_rows(path.with_name(answer["zeek_conn_log"]["file"]))
        ours = [
            ((row.originator, row.sport, row.responder, row.dport), row.state, row.src_bytes, row.dst_bytes)
            for row in result.finals
            if row.protocol == 6
        ]
        parts = Counter(ends for ends, *_ in theirs)
        for ends in parts:
            zeek, netwatch = ([row[1:] for row in rows if row[0] == ends] for rows in (theirs, ours))
            if path.name in SPLIT_BY_ZEEK and parts[ends] > 1:
                for side in 1, 2:
                    assert sum(row[side] or 0 for row in zeek) == sum(row[side] for row in netwatch), (path, ends)
            elif zeek[0][1] is None:  # Zeek logs no sizes for a single packet
                assert [row[0] for row in netwatch] == [row[0] for row in zeek], (path, ends)
            else:
                assert sorted(netwatch) == sorted(zeek), (path, ends)
        assert {ends for ends, *_ in ours} == set(parts), path
        compared += len(theirs)
    assert compared > 100
