import gzip
import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support import SAMPLE, WITHOUT_PRIVILEGES, Dialogue, datagram, netwatch, pcap_bytes


def test_the_summary_names_what_happened():
    run = netwatch("analyze", SAMPLE)
    assert run.status == 0
    for words in (
        "2 incidents",
        "12:00:45  port scan (medium)  203.0.113.66 -> 192.168.1.10",
        "SYN flood (high)  many sources -> 192.168.1.20",
        "12:02:40  unhealthy for 39 s: loss",
        "14,160 packets",
    ):
        assert words in run.out


def test_json_from_compressed_standard_input():
    dialogue = Dialogue().client("S").server("SA", after=0.09).client("A", after=0.004).client("PA", b"x" * 500)
    frames = dialogue.client("PA", b"x" * 500, seq=101, after=0.906).packets
    result = json.loads(netwatch("analyze", "--json", "-", stdin=gzip.compress(pcap_bytes(frames))).out)
    totals = {"packets": 5, "wire_bytes": 1270, "tcp_packets": 5, "udp_packets": 0, "retransmissions": 1}
    assert result["totals"].items() >= (totals | {"flow_records": 0, "flow_bytes": 0}).items()
    assert result["connections"] == {"tcp": 1, "udp": 0, "icmp": 0, "other": 0}
    assert (result["health"]["handshake_rtt_seconds"], result["health"]["loss_ratio"]) == (0.094, 0.5)
    assert result["health"]["bits_per_second"] == pytest.approx(1270 * 8 / 1.01, rel=0.001)
    assert (result["incidents"], result["warnings"]) == ([], [])


def test_incidents_in_json_have_the_promised_fields():
    scan = json.loads(netwatch("analyze", "--json", SAMPLE).out)["incidents"][0]
    promised = {"id", "category", "kind", "severity", "source", "target", "connections", "confidence", "reasons"}
    assert promised <= set(scan)
    lasted = datetime.fromisoformat(scan["end"]) - datetime.fromisoformat(scan["start"])
    assert lasted.total_seconds() == pytest.approx(1.3, abs=0.01)


def samples_of(text):
    families = text_string_to_metric_families(text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_metrics(tmp_path):
    netwatch("analyze", SAMPLE, "--metrics", tmp_path / "out.prom", "--capacity", "10M")
    metrics = samples_of((tmp_path / "out.prom").read_text())
    assert metrics["netwatch_packets_total",] == 14160
    assert [metrics["netwatch_incidents_total", name] for name in ("probe", "dos", "r2l")] == [1, 1, 0]
    assert 0 < metrics["netwatch_situation_score",] < 100
    assert metrics["netwatch_utilization_ratio",] == pytest.approx(0.032, abs=0.001)


def test_what_was_not_measured_is_absent_from_the_metrics():
    metrics = samples_of(netwatch("analyze", "-", "--metrics", "-", stdin=pcap_bytes([datagram()])).out)
    assert metrics["netwatch_packets_total",] == 1
    assert ("netwatch_situation_score",) not in metrics


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus's promtool")
def test_prometheus_accepts_the_metrics():
    text = netwatch("analyze", SAMPLE, "--metrics", "-", "--capacity", "1G").out
    check = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
    assert (check.returncode, check.stderr, "netwatch_packets_total" in text) == (0, "", True)


def test_a_cut_file_is_analysed_with_a_warning():
    run = netwatch("analyze", "--json", "-", stdin=SAMPLE.read_bytes()[:-10])
    result = json.loads(run.out)
    assert (run.status, result["totals"]["packets"]) == (0, 14159)
    assert "warning: standard input is cut short" in run.err
    assert len(result["warnings"]) == 1


def test_b09_an_unknown_link_type_is_named_and_an_earlier_output_is_kept(tmp_path):
    (tmp_path / "out.prom").write_text("earlier")
    run = netwatch("analyze", "-", "--metrics", tmp_path / "out.prom", stdin=pcap_bytes([b"x"], link_type=147))
    assert (run.status, run.out) == (1, "")
    assert "link type 147" in run.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_file_name_cannot_drive_the_terminal():
    run = netwatch("analyze", "gone\x1b[2J[red].pcap")
    assert (run.status, run.err) == (1, "netwatch: error: gone\\x1b[2J[red].pcap: No such file or directory\n")


@pytest.mark.parametrize("arguments", [[], [SAMPLE, "--capacity", "fast"], [SAMPLE, "--metrics", SAMPLE]])
def test_wrong_usage(arguments):
    assert netwatch("analyze", *arguments).status == 2


def test_a_terminal_sees_progress_while_the_input_is_slow():
    terminal, attached = pty.openpty()
    command = [sys.executable, "-m", "netwatch", "analyze", "--json", "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": attached}
    with subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, **pipes) as process:
        os.close(attached)
        process.stdin.write(SAMPLE.read_bytes())  # returns once netwatch is reading
        time.sleep(1.2)
        process.stdin.close()
        shown = os.read(terminal, 1 << 16)
        assert json.load(process.stdout)["totals"]["packets"] == 14160
        shown += os.read(terminal, 1 << 16) if b"Reading" not in shown else b""
    os.close(terminal)
    assert b"Reading" in shown


def test_a_capture_that_is_mostly_undecodable_gets_a_warning():
    run = netwatch("analyze", "-", stdin=pcap_bytes([datagram(), *[bytes(datagram())[:30]] * 3]))
    assert "75% of the packets could not be decoded (mostly: truncated header)" in run.err
    assert "No incidents, but see the warnings" in run.out


def test_an_interrupt_while_reading_a_pipe_still_gives_the_report():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "netwatch", "analyze", "-"], **pipes) as process:
        process.stdin.write(SAMPLE.read_bytes())
        process.send_signal(signal.SIGINT)
        assert b"2 incidents" in process.communicate()[0]


def test_standard_output_by_name_is_added_to_and_a_full_disk_is_an_error(tmp_path):
    command, log = [sys.executable, "-m", "netwatch", "analyze", SAMPLE], tmp_path / "log"
    log.write_text("keep\n")
    with log.open("a") as out, Path("/dev/full").open("w") as full:
        subprocess.run([*command, "--metrics", "/dev/stdout"], stdout=out)
        failed = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert log.read_text().startswith("keep\n# HELP")
    assert (failed.returncode, failed.stderr) == (1, "netwatch: error: No space left on device\n")


@pytest.mark.parametrize("arguments", [["day"], ["locked/capture"], ["locked/capture", "--cluster", "local"]])
def test_a_capture_that_may_not_be_reached_is_never_passed_over(tmp_path, arguments):
    (tmp_path / "locked").mkdir(mode=0)
    (tmp_path / "day").mkdir()
    (tmp_path / "day" / "first").symlink_to(SAMPLE)
    (tmp_path / "day" / "second").symlink_to("../locked/capture")
    run = netwatch("analyze", tmp_path / arguments[0], *arguments[1:], under=WITHOUT_PRIVILEGES)
    assert run.status == 1
    assert "Permission denied" in run.err
