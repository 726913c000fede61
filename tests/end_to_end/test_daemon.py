import os
import re
import shutil
import subprocess

import pytest

from tests.end_to_end.scenario import SCORES, run
from tests.end_to_end.site import ROOT

PROGRAMS = "curl fping hping3 ip nft nmap openssl prometheus prometheus-alertmanager promtool softflowd tcpdump"
MISSING = [program for program in PROGRAMS.split() if not shutil.which(program, path="/usr/sbin:/usr/bin")]
pytestmark = pytest.mark.skipif(os.geteuid() != 0 or bool(MISSING), reason=f"needs root; missing programs: {MISSING}")
ENDS = ("kind", "source", "target")


@pytest.fixture(scope="module")
def seen(tmp_path_factory, record_testsuite_property):
    seen = run(tmp_path_factory.mktemp("site"))
    for name, attack in seen["attacks"].items():
        record_testsuite_property(f"seconds until the {name} showed", attack["latency"])
    return seen


def listed(things, keys=ENDS):
    return sorted(tuple(str(each[key]) for key in keys) for each in things)


def test_every_attack_shows_in_the_metrics_with_no_other_traffic_to_move_the_clock(seen):
    assert [name for name, attack in seen["attacks"].items() if attack["latency"] is None] == []
    assert [attack["bystanders"] for attack in seen["attacks"].values() if not attack["is_exported"]] == [[]] * 4


def test_the_attacks_are_stored_and_nothing_else_is(seen):
    assert listed(seen["stored"]) == listed(seen["attacks"].values())


@pytest.mark.parametrize(("name", "receiver"), [("NetwatchAttack", "page"), ("NetwatchIncident", "record")])
def test_every_attack_reaches_alertmanager_both_ways_and_pages_once(seen, name, receiver):
    alerts = [alert for alert in seen["alerts"] if alert["labels"]["alertname"] == name]
    assert listed(alert["labels"] for alert in alerts) == listed(seen["attacks"].values())
    for alert in alerts:
        assert alert["receivers"] == [{"name": receiver}]
        assert alert["labels"]["source"] in alert["annotations"]["summary"]
        assert alert["labels"]["id"] in {incident["id"] for incident in seen["stored"]}


@pytest.mark.parametrize("score", SCORES)
def test_added_loss_lowers_the_score(seen, score):
    assert seen["scores"]["before"][score] >= 80
    assert seen["scores"]["after"][score] < 70


def test_the_recording_gives_the_same_incidents(seen):
    remote = {attack["source"] for attack in seen["attacks"].values() if attack["is_exported"]}
    captured = [each for each in seen["stored"] if each["source"] not in remote]
    # Not the id or the times: the kernel may stamp a packet anew for each capture.
    keys = (*ENDS, "port", "severity", "connections", "packets")
    assert len(captured) == 4
    assert listed(captured, keys) == listed(seen["replayed"], keys)


def test_an_interface_that_goes_away_is_reported_and_captured_again(seen):
    assert seen["replugged"]["up"] == [1, 0, 1]
    assert seen["replugged"]["received"] > 0


def test_promtool_accepts_the_metrics(seen):
    check = subprocess.run(["promtool", "check", "metrics"], input=seen["metrics"], capture_output=True, text=True)
    assert check.returncode == 0, check.stdout + check.stderr


def test_the_alert_rules_name_only_metrics_that_exist(seen):
    named = set(re.findall(r"\b(?:netwatch|process)_\w+", (ROOT / "rules" / "prometheus.yaml").read_text()))
    assert named - set(re.findall(r"^\w+", seen["metrics"], re.MULTILINE)) == set()


def test_every_dashboard_query_returns_data(seen):
    assert seen["dashboard"]
    assert [query for query, numbers in seen["dashboard"].items() if not numbers] == []


def test_the_daemon_ends_cleanly(seen):
    assert seen["exit_status"] == 0
    assert "Traceback" not in seen["log"]
