"""The daemon's page: from the real daemon in a browser, and from its parts where minutes would have to pass."""

import contextlib
import re
import socket
from dataclasses import replace
from http.client import HTTPConnection

import pytest
from prometheus_client import CollectorRegistry

import netwatch
from netwatch.config import Address, Config, Health
from netwatch.daemon import page as page_module
from netwatch.daemon.metrics import Status
from netwatch.daemon.page import MOST_CLOSED, Page
from netwatch.daemon.settings import load_settings
from netwatch.daemon.situation import HISTORY_STEPS, Situation
from netwatch.daemon.web import WebServer
from netwatch.detection.ledger import Changes
from netwatch.health.rating import UNKNOWN
from netwatch.health.recent import TrafficHealth
from netwatch.status import OutputStatus
from tests.browser import browser as browser
from tests.browser import opened
from tests.daemon.test_service import Daemon, eventually, free_port
from tests.support import SAMPLE


def idle_status(**outputs):
    config = Config(health=Health(forecast_seconds=10))
    return Status([], Situation(config, load_settings(config)), [], outputs, True, 0, 0, [], [])


def sentence(html):
    return re.search("<h1>(.*)</h1>", html)[1]


def test_the_running_daemon(browser, tmp_path):
    with Daemon(tmp_path).running() as daemon:
        assert daemon.ask("/", Host="rebound.example")[0] == 403
        assert daemon.ask("/", "POST")[0] == 501
        daemon.export_scan("10.0.0.1")
        eventually(lambda: daemon.total("open_incidents"))
        with opened(browser, f"http://127.0.0.1:{daemon.web}/") as page:
            assert page.inner_text("h1").startswith("1 open incident: port scan from 10.0.0.1 on 192.0.2.1; ")
            assert daemon.target_name in page.inner_text("#targets")
            assert page.locator("meta[http-equiv=refresh]").count() == 1
            assert "ip.addr == 10.0.0.1" in page.inner_text(".filter")
            page.click("text=Pause")
            page.wait_for_selector("text=Resume")
            assert page.locator("meta[http-equiv=refresh]").count() == 0


@pytest.mark.parametrize(
    ("key", "expected"),
    [("flows", "No traffic has arrived yet; network health is unknown."), ("probes", "No traffic is watched for")],
)
def test_one_kind_of_input_is_enough(tmp_path, key, expected):
    daemon, path = Daemon(tmp_path), tmp_path / "netwatch.yaml"
    path.write_text("".join(line for line in path.open() if line.startswith(("listen", "state_dir", key))))
    with daemon.running():
        status, html = daemon.ask("/")
    assert (status, sentence(html)[: len(expected)]) == (200, expected)
    assert 'class="verdict unknown"' in html


@pytest.mark.parametrize(("is_asked_for", "status", "words"), [(False, 403, b"public_page"), (True, 200, b"the page")])
def test_off_loopback_it_is_served_only_on_request(is_asked_for, status, words):
    port = free_port(socket.SOCK_STREAM)
    server = WebServer(Address(f"0.0.0.0:{port}"), CollectorRegistry(), {}, lambda _: b"the page", is_asked_for)
    with server, contextlib.closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/")
        response = connection.getresponse()
        assert (response.status, words in response.read()) == (status, True)


def test_many_requests_render_once():
    status, renderings = idle_status(), []
    page = Page(lambda: renderings.append(1) or status, lambda: None)
    assert len({page.html(False) for _ in range(100)}) == len(renderings) == 1


def test_faults_the_forecast_and_closed_incidents_show_and_stay_bounded(monkeypatch, browser, tmp_path):
    monkeypatch.setattr(page_module, "CACHE_SECONDS", -1)
    status = idle_status(eve=OutputStatus(False, 3, 0))
    page, flood = Page(lambda: status, lambda: None), netwatch.analyze(SAMPLE).incidents[1]
    for step in range(HISTORY_STEPS + 5):
        status.situation.judge([TrafficHealth(UNKNOWN._replace(score=90.0 + step % 3), bits_per_second=5e6)])
        status.situation.forecast()
        page.note(Changes((replace(flood, id=f"number-{step}"),), (), ()))
    html = page.html(False).decode()
    assert sentence(html).endswith("; but the output eve is down.")
    (tmp_path / "page.html").write_text(html)
    with opened(browser, (tmp_path / "page.html").as_uri()) as shown:
        assert re.search(r"Health score\s+9\d\s+(89|9\d) to 9\d", shown.inner_text("#forecast"))
        assert shown.locator(".score .expected").count() == 1
    assert len(status.situation.view.history) == HISTORY_STEPS
    assert html.count("<code>number-") == MOST_CLOSED
    page.note(Changes((), (replace(flood, id=f"number-{step}", status="open"),), ()))
    assert f"number-{step}" in html
    assert f"number-{step}" not in page.html(False).decode()
