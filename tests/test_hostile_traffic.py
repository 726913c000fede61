"""Floods that are larger than the tables, with a scan hidden in each."""

from collections import Counter

import pytest

from benchmarks import hostile_captures
from netwatch.detection import grouping
from netwatch.sources.files import InputFiles
from tests.support import SMALL, analyze

SCANNER = "10.0.0.66"


def analysed(tmp_path, noise, packets=200_000, **options):
    path = hostile_captures.write(tmp_path / "hostile.pcap", noise, packets, **options)
    return analyze(InputFiles([path]).batches(), limits=SMALL)


@pytest.mark.parametrize("noise", [name for name in hostile_captures.NOISES if "at once" not in name])
def test_no_flood_hides_a_scan(tmp_path, monkeypatch, noise):
    monkeypatch.setattr(grouping, "MOST_OPEN", 100)
    incidents = analysed(tmp_path, noise).incidents
    assert [each.kind for each in incidents if each.source == SCANNER] == ["port_scan"]
    assert max(Counter(each.category for each in incidents).values()) <= 125


def test_a_flood_is_one_incident_and_a_scan_of_its_victim_another(tmp_path):
    analysis = analysed(tmp_path, "new sources, one service", 400_000, scanned=hostile_captures.VICTIM)
    assert [(each.kind, each.source) for each in analysis.incidents] == [("syn_flood", None), ("port_scan", SCANNER)]
    assert analysis.incidents[1].connections == hostile_captures.SCANNED_PORTS
    assert sum(analysis.totals.evicted.values()) > 0
