import json
import os
import re
from dataclasses import replace

import pytest

import netwatch as library
from netwatch.health.report import Point
from netwatch.outputs.pages.report import report_page
from netwatch.outputs.pages.timeline import timeline_of
from netwatch.units import SECOND
from tests.browser import browser as browser
from tests.browser import opened
from tests.outputs.pages.captures import quiet, scans
from tests.support import SAMPLE, Dialogue, netwatch, pcap_bytes

HOSTILE = "\"'></title></svg><img src=x onerror=alert(1)>{{7*7}}&amp;"


@pytest.fixture(scope="module")
def sample():
    return library.analyze(SAMPLE)


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    return analyzed(tmp_path_factory.mktemp("calm") / "quiet.pcap", quiet())


def analyzed(path, packets):
    path.write_bytes(pcap_bytes(packets))
    return library.analyze(path)


def shown(browser, folder, result):
    (folder / "report.html").write_bytes(report_page(result))
    return opened(browser, (folder / "report.html").as_uri())


def verdict(result):
    return re.search(r'class="verdict (\w+)".*?<h1>(.*?)</h1>', report_page(result).decode(), re.DOTALL).groups()


def test_the_sample_shows_what_the_json_says(browser, tmp_path):
    printed = json.loads(netwatch("analyze", SAMPLE, "--json", "--report", tmp_path / "out.html").out)
    scan, flood = printed["incidents"]
    with opened(browser, (tmp_path / "out.html").as_uri()) as page:
        assert page.inner_text("h1").startswith("2 incidents, worst: SYN flood from many sources on 192.168.1.20; ")
        for incident, card in zip((flood, scan), page.locator(".incident").all_inner_texts(), strict=True):
            ids = [each["community_id"] for each in incident["samples"]]
            assert [text for text in [*incident["reasons"], *ids, incident["id"]] if text not in card] == []
        page.locator(".filter").first.click()
        assert page.evaluate("getSelection().toString()").strip() == flood["filter"]
        page.locator(".lane.medium circle").click()
        assert scan["filter"] in page.inner_text(":target")
        assert page.locator(".plot").count() == 4
        hosts = page.locator("[aria-label='Top hosts'] tbody th").all_inner_texts()
        assert [each.strip() for each in hosts] == [each["address"] for each in printed["top"]["hosts"]]


def test_the_policy_stops_a_request(browser, tmp_path, calm):
    (tmp_path / "other.css").write_text("main { opacity: 0 }")
    (tmp_path / "r.html").write_bytes(report_page(calm).replace(b"</head>", b"<link rel=stylesheet href=other.css>"))
    page = browser.new_page()
    page.goto((tmp_path / "r.html").as_uri())
    assert page.evaluate("getComputedStyle(document.querySelector('main')).opacity") == "1"


def test_a_quiet_capture_shows_its_silence_as_a_gap(browser, tmp_path, calm):
    with shown(browser, tmp_path, calm) as page:
        assert page.inner_text("h1").startswith("No incidents; network health is good")
        assert page.locator(".verdict.good").count() == 1
        assert page.get_attribute(".bits_per_second .line", "d").count("M") == 2


def test_a_thousand_incidents_stay_short_and_each_can_be_reached(browser, tmp_path):
    result = analyzed(tmp_path / "scans.pcap", scans(1000))
    assert len(result.incidents) == 1000
    with shown(browser, tmp_path, result) as page:
        assert page.locator(".incident").count() == 1000
        assert page.evaluate("document.documentElement.scrollHeight") < 3500
        page.locator(".lane .mark").last.click()
        assert page.locator(":target .filter").is_visible()


def test_the_most_incidents_are_bounded_and_a_rare_kind_still_shows(sample):
    scan, flood = sample.incidents
    page = report_page(replace(sample, incidents=(flood,) * 60_000 + (scan,), silenced=(flood,) * 9000)).decode()
    assert len(page) < 3_000_000
    assert "59,001 smaller ones are not listed" in page
    assert scan.id in page


def test_what_is_unknown_or_in_doubt_never_reads_as_healthy(tmp_path, calm):
    assert verdict(calm)[0] == "good"
    assert verdict(analyzed(tmp_path / "empty.pcap", [])) == (
        "unknown",
        "No connections to judge; network health is unknown.",
    )
    for doubtful in (
        replace(calm, warnings=["cut short"]),
        replace(calm, omitted_verdicts=1),
        replace(calm, health=replace(calm.health, score=None)),
        replace(calm, totals=replace(calm.totals, evicted={"active_connections": 5})),
    ):
        assert verdict(doubtful)[0] == "unknown"


def test_what_was_set_aside_is_counted_beside_the_verdict(browser, tmp_path, calm, sample):
    hosts = (replace(calm.top.hosts[0], missed_bytes=2000), *calm.top.hosts[1:])
    counts = {"silenced": sample.incidents, "suppressed_incidents": 3, "omitted_verdicts": 4}
    with shown(browser, tmp_path, replace(calm, **counts, top=replace(calm.top, hosts=hosts))) as page:
        assert re.search("2 incidents silenced.*3 incidents suppressed.*4 verdicts", page.inner_text(".facts"), re.S)
        assert page.locator("tr", has_text="≥").count() == 1


def test_text_from_outside_stays_text(browser, tmp_path, sample):
    name = "<img src=x>\u202e\x1b" + os.fsdecode(b"\xff") + "w" * 200
    incident = replace(sample.incidents[0], kind=HOSTILE, source=HOSTILE, reasons=(HOSTILE,), filter=HOSTILE)
    warnings = [HOSTILE, "w" * 10**6, *["more"] * 10**5]
    result = replace(sample, files=(name,) * 10**4, warnings=warnings, formats=[HOSTILE], incidents=(incident,))
    assert len(report_page(result)) < 100_000
    with shown(browser, tmp_path, result) as page:
        assert page.title().startswith(r"<img src=x>\u202e\x1b\udcff")
        assert page.inner_text("#limits").count(HOSTILE) == 2
        assert page.inner_text(".filter") == HOSTILE


def test_no_password_or_payload_appears(tmp_path):
    packets = []
    for number in range(40):
        talk = Dialogue(sport=40000 + number, dport=21, time=number).open().server(payload=b"220 sesame-banner\r\n")
        talk.client(payload=b"USER sesame-user\r\n").server(payload=b"331 Password\r\n")
        talk.client(payload=b"PASS sesame-%d\r\n" % number)
        packets += talk.server(payload=b"530 No\r\n" if number < 39 else b"230 Yes\r\n").close().packets
    result = analyzed(tmp_path / "ftp.pcap", packets)
    assert [each.category for each in result.incidents] == ["r2l"]
    assert b"sesame" not in report_page(result)


def test_the_report_never_replaces_an_input_or_outlives_a_failure(tmp_path):
    capture, report = tmp_path / "bad.pcap", tmp_path / "out.html"
    capture.write_text("no capture")
    report.write_text("earlier")
    assert netwatch("analyze", capture, "--report", capture).status == 2
    assert netwatch("analyze", capture, "--report", report).status == 1
    assert (capture.read_text(), report.read_text()) == ("no capture", "earlier")


def test_a_line_breaks_at_an_unknown_value_and_at_a_step_back():
    times_and_scores = (0, 90), (10, None), (20, 50), (30, 50), (0, 100)
    points = [Point(at * SECOND, (at + 10) * SECOND, score, None, None, None, None) for at, score in times_and_scores]
    score, *others = timeline_of(points, []).panels
    assert score.chart.line == "M0,10 25,10h0M50,50 75,50 75,50 100,50h0M0,0 25,0h0"
    assert {each.chart.summary for each in others} == {"not measured"}
