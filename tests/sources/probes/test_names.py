import socket
import threading

import pytest

from netwatch.sources.probes import names
from training.lab.topology import wait_until


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    monkeypatch.setattr(names, "REFRESH_SECONDS", 0.02)
    monkeypatch.setattr(names, "RETRY_SECONDS", 0.02)


def resolver(zone):
    def resolve(host):
        if host not in zone:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return zone[host]

    return resolve


def test_b25_a_name_follows_its_address_and_keeps_its_label(probe):
    zone = {"web": ["127.0.0.2"]}
    with socket.create_server(("127.0.0.3", 80)) as new_server:
        new_server.settimeout(20)
        prober = probe("web:80", resolve=resolver(zone))
        wait_until(lambda: prober.status()["web:80"].answered, "the old address")
        zone["web"] = ["127.0.0.3"]
        new_server.accept()[0].close()
    assert prober.status()["web:80"].address == "127.0.0.3"
    assert list(prober.drain()) == ["web:80"]


def test_b26_a_failing_name_is_shown_and_retried_while_others_are_probed(probe):
    zone = {"good": ["127.0.0.1"]}
    prober = probe("bad", "good", resolve=resolver(zone))
    wait_until(lambda: prober.status()["good"].answered and prober.status()["bad"].failed_lookups > 1, "both")
    bad = prober.status()["bad"]
    assert (bad.address, bad.resolved, bad.sent) == (None, False, 0)
    assert list(prober.drain()) == ["good"]
    zone["bad"] = ["::1"]
    wait_until(lambda: prober.status()["bad"].answered, "the retry")
    assert prober.status()["bad"].resolved


@pytest.mark.parametrize("later", [[], ["0.0.0.0"]])
def test_the_last_address_outlives_a_failed_look_up(probe, later):
    zone = {"web": ["127.0.0.2"]}
    prober = probe("web", resolve=resolver(zone))
    wait_until(lambda: prober.status()["web"].resolved, "the look-up")
    zone["web"] = later
    wait_until(lambda: not prober.status()["web"].resolved, "the failure")
    assert prober.status()["web"].address == "127.0.0.2"


def test_a_rotating_answer_does_not_move_the_target(probe):
    answers = iter([["127.0.0.2", "127.0.0.3"], ["127.0.0.3", "127.0.0.2"]])
    prober = probe("web", resolve=lambda _: next(answers, []))
    wait_until(lambda: prober.status()["web"].failed_lookups, "the last answer")
    assert prober.status()["web"].address == "127.0.0.2"


def test_a_hanging_look_up_blocks_neither_others_nor_stopping(probe):
    release = threading.Event()
    prober = probe("slow", "quick", resolve=lambda host: [] if host == "slow" and release.wait(90) else ["127.0.0.1"])
    wait_until(lambda: prober.status()["quick"].answered, "the other target")
    prober.stop()
    assert prober.status()["slow"].address is None
    release.set()
