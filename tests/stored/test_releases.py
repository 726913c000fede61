"""What earlier releases stored still opens. `write.py` says how each file came about."""

import csv
import gzip
import io
import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

from netwatch.daemon.learned import Learned
from netwatch.health.intervals import Intervals
from netwatch.health.scorer import Scorer
from netwatch.health.targets import TargetMonitor
from netwatch.sources.exports.collector import Collector
from netwatch.sources.exports.datagrams import DATAGRAM, DatagramBatch
from netwatch.state import SavedState
from netwatch.traffic.observer import Observer
from tests.support import ROOT, SAMPLE, Dialogue, batch, netwatch

STORED = Path(__file__).parent
CLASSIFIER = STORED / "0.1.0" / "classifier.npz"  # 0.2.0 wrote the same bytes
SCANNER, SCANNED, FLOODED = "203.0.113.66", "192.168.1.10", "192.168.1.20"
each_release = pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])


def printed(*arguments):
    run = netwatch(*arguments)
    assert run.status == 0, run.err
    return run.out


def as_json(*arguments):
    return json.loads(printed(*arguments, "--json"))


def as_rows(*arguments):
    return list(csv.DictReader(io.StringIO(printed(*arguments, "-o", "-"))))


def told(incidents):
    return [(each["kind"], each["source"], each["target"]) for each in incidents]


def copy_of(release, tmp_path):
    return Path(shutil.copytree(STORED / release, tmp_path / release))


def test_a_classifier_finds_the_attacks_that_it_learned():
    found = as_json("analyze", SAMPLE, "--model", CLASSIFIER)
    assert told(found["incidents"]) == [("port_scan", SCANNER, SCANNED), ("syn_flood", None, FLOODED)]


@each_release
def test_a_feature_table_is_classified(release):
    rows = as_rows("classify", STORED / release / "features.csv.gz", "--model", CLASSIFIER)
    right = [row["category"] == ("probe" if row["src_ip"] == SCANNER else "normal") for row in rows]
    assert len(rows) == 300 and sum(right) >= 285


@each_release
def test_a_feature_table_is_analysed(release):
    table = STORED / release / "features.csv.gz"
    found = as_json("analyze", table)
    with gzip.open(table, "rt") as file:
        packets = sum(int(row["src_packets"]) + int(row["dst_packets"]) for row in csv.DictReader(file))
    assert (found["totals"]["flow_records"], found["totals"]["packets"], found["warnings"]) == (300, packets, [])
    assert told(found["incidents"]) == [("port_scan", SCANNER, SCANNED)]


@pytest.mark.parametrize(("release", "at_50_ms"), [("0.1.0", 99.6), ("0.2.0", 50)])
def test_a_health_model_scores_as_it_was_taught(release, at_50_ms, tmp_path):
    """0.1.0 had no command to train one, so its file is the one that it shipped."""
    (tmp_path / "path.csv").write_text("time,rtt_seconds,loss_ratio\n1700000000,0.05,0\n1700000060,0.05,1\n")
    rows = as_rows("health", tmp_path / "path.csv", "--model", STORED / release / "health.npz")
    assert [float(row["score"]) for row in rows] == [pytest.approx(at_50_ms, abs=3), 0]


def test_a_stored_incident_is_listed_and_its_mark_silences_the_like(tmp_path):
    state = copy_of("0.2.0", tmp_path)
    (scan,) = as_json("incidents", "--host", SCANNER, "--state-dir", state)["incidents"]
    assert told([scan]) == [("port_scan", SCANNER, SCANNED)]
    assert (scan["connections"], scan["status"], scan["targets"]) == (1000, "closed", None)
    assert "tried 1,000 TCP ports" in printed("incidents", scan["id"][:4], "--state-dir", state)

    assert "is a false alarm" in printed("feedback", scan["id"], "--false-alarm", "--state-dir", state)
    found = as_json("analyze", SAMPLE, "--state-dir", state)
    assert [each["like"] for each in found["silenced"]] == [scan["id"]]
    assert told(found["incidents"]) == [("syn_flood", None, FLOODED)]


@pytest.fixture
def learned(tmp_path):
    return Learned.load(SavedState(copy_of("0.2.0", tmp_path)))


def test_a_target_keeps_its_usual_round_trip(learned):
    monitor = TargetMonitor(Scorer.load(), ["127.0.0.1"])
    monitor.restore(learned.targets)
    assert 0 < monitor.targets(0)["127.0.0.1"].usual_round_trip_seconds < 0.005


def test_a_path_is_known_again_by_its_addresses(learned):
    intervals = Intervals()
    intervals.usual.restore(learned.paths)
    for observed in Observer().observe([batch(Dialogue("127.0.0.1", "127.0.0.1").open())]):
        intervals.add(observed.measurements)
    _, _, delays = intervals.absorb()
    assert delays.usual.counts.tolist() == [1]


def test_a_saved_template_reads_the_next_datagram(learned):
    (exporter,) = learned.templates["exporters"]
    data = struct.pack("!HH16xHH4s4sBII3x", 9, 1, 256, 24, bytes([192, 0, 2, 1]), bytes([192, 0, 2, 2]), 17, 900, 3)
    datagrams = np.array([(exporter["time"] + 10**9, 0, 0xFFFF7F000001, 0, len(data), len(data))], DATAGRAM)
    (read,) = Collector({}, learned.templates).decode(DatagramBatch(np.frombuffer(data, np.uint8), datagrams))
    assert read.flows[["protocol", "ip_bytes", "packets"]].tolist() == [(17, 900, 3)]


def test_marks_are_listed_and_followed():
    (mark,) = as_json("feedback", "--state-dir", STORED / "0.3.0")["marks"]
    assert (mark["verdict"], mark["note"]) == ("false_alarm", "inventory")
    found = as_json("analyze", SAMPLE, "--state-dir", STORED / "0.3.0")
    assert told(found["silenced"]) == [("port_scan", SCANNER, SCANNED)]


def test_an_access_state_knows_the_requests_that_it_learned(tmp_path):
    state = copy_of("0.3.0", tmp_path) / "access.npz"
    with (ROOT / "samples" / "access.csv").open() as file:
        later = list(csv.DictReader(file))[500:]
    lines = [f"{row['department']},{row['resource']}\n" for row in later]  # no labels, so only the state can tell
    (tmp_path / "later.csv").write_text("".join(["department,resource\n", *lines]))
    rows = as_rows("access", tmp_path / "later.csv", "--label", "action", "--state", state)
    scores, granted = np.array([float(row["legitimacy"]) for row in rows]), [row["action"] == "allow" for row in later]
    assert scores[granted].mean() > 0.9 and scores[np.logical_not(granted)].mean() < 0.5
