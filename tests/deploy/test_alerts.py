import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support import ROOT

RULES = ROOT / "rules" / "prometheus.yaml"
CASES = Path(__file__).with_name("alerts.yaml")
pytestmark = pytest.mark.skipif(
    not (shutil.which("promtool") and shutil.which("amtool")), reason="needs promtool and amtool"
)


def output_of(*command):
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout.strip()


def test_the_rules_fire_when_they_should():
    output_of("promtool", "test", "rules", CASES)


def test_every_rule_fires_in_some_case():
    rules = {rule["alert"] for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]}
    checks = [check for case in yaml.safe_load(CASES.read_text())["tests"] for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if check["exp_alerts"]} == rules


def test_prometheus_accepts_the_configuration_as_installed(tmp_path):
    shutil.copy(RULES, tmp_path / "netwatch-rules.yaml")
    output_of("promtool", "check", "config", shutil.copy(ROOT / "deploy" / "prometheus.yaml", tmp_path))


@pytest.mark.parametrize(
    ("name", "severity", "receiver"),
    [
        ("NetwatchAttack", "critical", "page"),
        ("NetwatchIncident", "high", "record"),
        ("NetwatchScorePoor", "warning", "record"),
    ],
)
def test_an_incident_that_arrives_both_ways_pages_once(name, severity, receiver):
    routes = f"--config.file={ROOT / 'deploy' / 'alertmanager.yaml'}"
    labels = f"alertname={name}", f"severity={severity}"
    assert output_of("amtool", "config", "routes", "test", routes, *labels) == receiver
