import base64
import json
import shutil
import socket
import subprocess
import time
import urllib.request

import pytest

from netwatch.errors import InputError
from netwatch.outputs.incidents import alertmanager
from netwatch.outputs.incidents import announcer as announcer_module
from netwatch.outputs.incidents.announcer import Announcer
from netwatch.outputs.incidents.store import Store
from tests.outputs.incidents.support import announcing, eventually, incident, new, updated, web_server


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(alertmanager, "RETRY_SECONDS", (0.02,))


@pytest.fixture
def real_alertmanager(tmp_path):
    if not (program := shutil.which("prometheus-alertmanager")):
        pytest.skip("prometheus-alertmanager is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    (tmp_path / "am.yml").write_text("{route: {receiver: nobody}, receivers: [{name: nobody}]}")
    options = [f"--config.file={tmp_path}/am.yml", f"--storage.path={tmp_path}/am", f"--web.listen-address={address}"]
    with subprocess.Popen([program, *options, "--cluster.listen-address="], stderr=subprocess.DEVNULL) as process:
        yield f"http://{address}"
        process.kill()


def test_a_real_alertmanager_follows_the_incidents(tmp_path, real_alertmanager):
    def active():
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{real_alertmanager}/api/v2/alerts") as response:
            return sorted((alert["labels"] for alert in json.load(response)), key=lambda labels: labels["id"])

    def expect(*alerts):
        eventually(lambda: [(int(labels["id"], 16), labels["severity"]) for labels in active()] == list(alerts))

    with announcing(tmp_path, alertmanagers=[real_alertmanager]) as announcer:
        eventually(lambda: announcer.status()["alertmanager"].is_up)
        ahead = time.time_ns() + 3600 * 10**9
        announcer.publish(new(incident(1, target=None), incident(2, start=ahead), incident(3), incident(4)))
        expect((1, "medium"), (2, "medium"), (3, "medium"), (4, "medium"))
        assert active()[0] == {
            "alertname": "NetwatchIncident", "id": "000000000001", "category": "probe", "kind": "port_scan",
            "severity": "medium", "source": "192.0.2.7", "target": "many", "instance": socket.gethostname(),
        }  # fmt: skip
        ended = (incident(n, status=status) for n, status in ((2, "closed"), (3, "merged"), (4, "suppressed")))
        announcer.publish(updated(incident(1, severity="high"), *ended))
        expect((1, "high"))
        announcer.publish(updated(incident(2)))
        expect((1, "high"), (2, "medium"))
    expect()

    crashed, sender = Store(tmp_path, 90), alertmanager.Alertmanager(real_alertmanager)
    crashed.put([incident(5)])
    crashed.close()
    sender.start()
    sender.send([incident(5)])
    expect((5, "medium"))
    sender.stop()
    with announcing(tmp_path, alertmanagers=[real_alertmanager]) as announcer:
        expect()
        announcer.publish(new(incident(6, status="closed")))
        expect((6, "medium"))


def test_open_incidents_are_refreshed(tmp_path, monkeypatch):
    monkeypatch.setattr(announcer_module, "REFRESH_SECONDS", 0)
    with web_server() as server, announcing(tmp_path, alertmanagers=[f"http://{server.address}"]) as announcer:
        announcer.publish(new(incident()))
        eventually(lambda: server.alerts)
        announcer.publish(updated(incident(reasons=("900 ports tried",))))
        announcer.maintain()
        eventually(lambda: len(server.alerts) == 2)
        first, second = server.alerts
        assert second["endsAt"] > first["endsAt"]
        assert second["annotations"]["description"] == "900 ports tried"


def test_the_gravest_alerts_wait_for_a_receiver_that_returns(tmp_path, monkeypatch):
    monkeypatch.setattr(alertmanager, "MOST_WAITING", 2)
    with web_server() as server:
        server.status = 503
        with announcing(tmp_path, alertmanagers=[f"http://{server.address}"]) as announcer:
            announcer.publish(new(*(incident(n, severity=each) for n, each in enumerate(["high", "low", "medium"]))))
            eventually(lambda: announcer.status()["alertmanager"].failures > 2)
            server.status = 200
            eventually(lambda: announcer.status()["alertmanager"].is_up)
            assert [alert["labels"]["severity"] for alert in server.alerts] == ["high", "medium"]
            assert announcer.status()["alertmanager"].dropped == 1


def test_retries_end_and_neither_proxy_nor_redirect_nor_log_sees_the_password(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(alertmanager, "GIVE_UP_SECONDS", 0.1)
    with web_server() as server, web_server() as proxy:
        monkeypatch.setenv("http_proxy", f"http://{proxy.address}")
        monkeypatch.setenv("no_proxy", "")
        server.status = 307
        with announcing(tmp_path, alertmanagers=[f"http://me:se%2Fcret@{server.address}/am/"]) as announcer:
            announcer.publish(new(incident()))
            eventually(lambda: announcer.status()["alertmanager"].dropped == 1)
            assert not announcer.status()["alertmanager"].is_up
    assert {request.path for request in server.requests} == {"/am/api/v2/alerts"}
    assert base64.b64decode(server.requests[0].headers["Authorization"].split()[1]) == b"me:se/cret"
    assert not proxy.requests
    assert caplog.text.count("HTTP status 307") == 1
    assert "cret" not in caplog.text


def test_a_receiver_that_never_answers_holds_up_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as mute, web_server() as server:
        urls = [f"http://127.0.0.1:{mute.getsockname()[1]}", f"http://{server.address}"]
        with announcing(tmp_path, alertmanagers=urls) as announcer:
            announcer.publish(new(incident()))
            eventually(lambda: server.alerts)
        assert len(server.alerts) == 2
        assert announcer.status()["alertmanager"] == (False, 0, 0)  # its first request has not even timed out


@pytest.mark.parametrize(
    "url",
    ["", "localhost:9093", "ftp://a:secret@b", "http://a:secret@", "http://a:secret/x@b", "http://a:1/secret@b",
     "http://b:99999", "http://[", "http://a..b", "http://a b"],
)  # fmt: skip
def test_a_bad_url_is_refused_without_being_shown(tmp_path, url):
    with pytest.raises(InputError, match="must be http") as refusal:
        Announcer(tmp_path, 90, None, [url])
    assert "secret" not in str(refusal.value)
