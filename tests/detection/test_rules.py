import json

import pytest

from netwatch.detection.rules import load_rules
from netwatch.errors import InputError
from netwatch.sources.files import InputFiles
from tests.support import SAMPLE, SMALL, Dialogue, analyze, batch, netwatch


@pytest.fixture
def rules(tmp_path):
    def write(text):
        (tmp_path / "rules.yaml").write_text(text)
        return tmp_path / "rules.yaml"

    return write


@pytest.mark.parametrize(
    ("entry", "left"),
    [
        ("source: 203.0.113.0/24", ["syn_flood"]),
        ("target: 203.0.113.0/24", ["port_scan", "syn_flood"]),
        ("either: 203.0.113.66", ["syn_flood"]),
        ("either: 192.168.1.0/24", []),
        ("source: 198.18.0.0/15", ["port_scan", "syn_flood"]),  # more sources than can be checked
        ("source: '1:2:3:4:5:6:7:8'", ["port_scan", "syn_flood"]),
        ("port: 443", ["port_scan"]),
        ("kind: port_scan", ["syn_flood"]),
        ("kind: port_scan, target: 192.168.1.20", ["port_scan", "syn_flood"]),
        ("kind: port_scan, until: 2026-01-01", ["syn_flood"]),
        ("kind: port_scan, until: 2025-12-31", ["port_scan", "syn_flood"]),
        ("either: 192.168.1.0/24, until: '2026-01-01T13:01:00+01:00'", ["syn_flood"]),
    ],
)
def test_suppressions_match_and_are_counted(rules, entry, left):
    analysis = analyze(InputFiles([SAMPLE]).batches(), rules=rules(f"suppress: [{{{entry}}}]"), limits=SMALL)
    assert ([each.kind for each in analysis.incidents], analysis.suppressed_incidents) == (left, 2 - len(left))


@pytest.mark.parametrize(
    ("source", "open_port", "own_rules", "severity"),
    [
        ("203.0.113.5", None, "", "low"),
        ("203.0.113.5", 22, "", "medium"),
        ("10.1.2.3", None, "kinds:\n", "medium"),
        ("203.0.113.5", None, "kinds: {port_scan: {severity: high}}", "high"),
        ("203.0.113.5", None, "home_networks: [203.0.113.0/24]", "medium"),
        ("10.1.2.3", None, "kinds: {port_scan: {severity: high}}", "high"),
    ],
)
def test_severity_goes_by_where_a_scan_comes_from_and_what_it_finds(rules, source, open_port, own_rules, severity):
    probes = [Dialogue(source, dport=port, time=port / 20).client("S") for port in range(1, 80)]
    packets = [
        each for probe in probes for each in probe.server("SA" if probe.ends[1][1] == open_port else "RA").packets
    ]
    assert [each.severity for each in analyze([batch(packets)], rules=rules(own_rules), limits=SMALL).incidents] == [
        severity
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("supress: []", "unknown field `supress`"),
        ("suppress: [{sorce: 10.0.0.1}]", r"unknown field `sorce` - at `suppress\[0\]`"),
        ("suppress: [{source: 10.0.0.300}]", r"10.0.0.300.* at `suppress\[0\].source`"),
        ("suppress: [{reason: everything}]", "needs one of"),
        ("suppress: [{kind: portscan}]", "'portscan' is none of the kinds"),
        ("suppress: [{port: 22, until: 01/02/2027}]", "until"),
        ("findings: {probe: {verdicts: 0}}", ">= 1"),
        ("suppress: []\nsuppress: [{port: 22}]", "'suppress' is given twice.*line 2"),
        ("suppress: [{kind: }]", "none of the kinds"),
        ("version: 2", "version"),
        ("- a list", "Expected `object`"),
        ("suppress: [", "not valid YAML"),
        ("[" * 5000, "not valid YAML"),
        ("- &a0 []\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(2000)), "nested more than 32 deep"),
        ("- &a " + "x" * 2000 + "\n" + "- *a\n" * 600, "aliases make it larger"),
        ("suppress: &a [*a]", "not valid YAML"),
        (r'version: "\UFFFFFFFF"', "not valid YAML"),
        (r'suppress: [{kind: "\ud800"}]', "not valid YAML"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(rules, text, message):
    with pytest.raises(InputError, match=message):
        load_rules(rules(text))


def test_from_the_command_line(rules):
    path = rules("\ufeff# ours\r\nsuppress:\r\n  - kind: port_scan\r\n    reason: the weekly audit\r\n")
    assert "1 suppressed by your rules" in netwatch("analyze", SAMPLE, "--rules", path).out
    assert json.loads(netwatch("analyze", SAMPLE, "--json", "--rules", path).out)["suppressed_incidents"] == 1


def test_a_quiet_time_that_would_make_an_incident_of_each_packet_is_refused(tmp_path):
    (tmp_path / "rules.yaml").write_text("findings: {dos: {quiet_seconds: 1e-9}}")
    with pytest.raises(InputError, match="quiet_seconds"):
        load_rules(tmp_path / "rules.yaml")
