"""Datagrams go to the listener's own port on loopback."""

import contextlib
import json
import socket
import threading
import tracemalloc
from collections import Counter
from ipaddress import ip_network

import pytest

from netwatch.errors import InputError
from netwatch.sources.exports import listening, receiving
from netwatch.sources.exports.listening import FlowListener
from netwatch.traffic.observer import Tick
from tests.sources.test_exports import PLAIN, header, ipfix, records, sample, sflow, summed, template, v5, v9
from tests.support import datagram

LOOPBACK = "127.0.0.1"


def udp(host):
    return socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)


def free_port(host):
    try:
        with udp(host) as probe:
            probe.bind((host, 0))
            return probe.getsockname()[1]
    except OSError:
        pytest.skip(f"{host} is not an address of this host")


class Session:
    def __init__(self, host=LOOPBACK, allowed=(), rates=None, saved=None):
        self.address = host, free_port(host)
        self.listener = FlowListener([self.address], [ip_network(each) for each in allowed], rates or {}, saved)
        self.listener.open()

    def send(self, *payloads, source=None):
        with udp(self.address[0]) as sender:
            sender.bind((source or self.address[0], 0))
            for payload in payloads:
                sender.sendto(payload, self.address)
        return self

    def finish(self):
        stop = threading.Event()
        stop.set()
        *batches, last = self.listener.batches(stop)
        assert isinstance(last, Tick)
        return summed(batches)

    @property
    def status(self):
        (status,) = self.listener.status().values()
        return status


@pytest.mark.parametrize(("host", "name"), [(LOOPBACK, LOOPBACK), ("::1", "[::1]")])
def test_every_format_arrives_and_the_exporter_is_known_by_its_address(host, name):
    session = Session(host, allowed=[host], rates={host: 7})
    assert session.status.is_up
    largest = ipfix(template(PLAIN, 2), records(*[PLAIN] * 3000))
    session.send(v5(2), v9(template(PLAIN), records(PLAIN)), largest, sflow(sample(header(datagram()))), b"", b"junk")
    result = session.finish()
    assert (result.records, set(result.flows.sampling), result.skipped) == (3004, {7}, {"not_an_export": 2})
    assert session.listener.status() == {f"collector:{name}:{session.address[1]}": (False, 6, 0)}


def test_ticks_come_in_silence_and_a_datagram_comes_between_them():
    session = Session()
    with contextlib.closing(session.listener):
        items = session.listener.batches(threading.Event())
        first, second = next(items), next(items)
        assert first.time < second.time
        session.send(v5())
        assert next(each for each in items if not isinstance(each, Tick)).records == 1


def test_strangers_are_counted_and_logged_once(caplog):
    session = Session(allowed=["127.0.0.0/30", "2001:db8::/32"])
    for host in range(1, 20):
        session.send(v5(), source=f"127.0.0.{host}")
    result = session.finish()
    assert (result.records, result.skipped) == (3, {"exporter_not_allowed": 16})
    assert len(set(result.flows.exporter)) == 3
    assert [message.split(";")[0] for message in caplog.messages] == ["ignoring datagrams from 127.0.0.4"]


def test_data_before_its_template_is_logged_once_held_and_readable_after_a_restart(caplog):
    session = Session().send(*[v9(records(PLAIN))] * 5)
    items = session.listener.batches(threading.Event())
    while not caplog.messages:
        next(items)
    session.send(v9(records(PLAIN)), v9(template(PLAIN)))
    assert session.finish().records == 6
    saved = json.loads(json.dumps(session.listener.dump()))
    assert Session(saved=saved).send(v9(records(PLAIN))).finish().records == 1
    assert len(caplog.messages) == 1
    assert f"{LOOPBACK} came before their template" in caplog.text


@pytest.mark.parametrize("saved", ["text", {"version": 99}, {"version": 1, "exporters": [{"high": 0}]}])
def test_damaged_templates_are_a_warning(saved, caplog):
    assert Session(saved=saved).send(v5()).finish().records == 1
    assert "saved flow templates" in caplog.text


def test_ten_thousand_source_ports_change_no_series_and_no_memory():
    session, payload = Session(), v9(template(PLAIN), records(PLAIN))
    items, counts = session.listener.batches(threading.Event()), Counter()

    def send_from(ports):
        for port in ports:
            with udp(LOOPBACK) as sender, contextlib.suppress(OSError):  # the port is taken
                sender.bind(("127.0.0.2", port))
                counts["sent"] += sender.sendto(payload, session.address) > 0
        while counts["read"] + session.status.dropped < counts["sent"]:
            counts["read"] += getattr(next(items), "records", 0)
        while not isinstance(next(items), Tick):
            pass
        return list(session.listener.status()), len(session.listener.dump()["exporters"])

    with contextlib.closing(session.listener):
        tracemalloc.start()
        before, memory = send_from(range(20000, 20010)), tracemalloc.get_traced_memory()[0]
        after, growth = send_from(range(20010, 30100)), tracemalloc.get_traced_memory()[0] - memory
        tracemalloc.stop()
    assert counts["sent"] > 10_000
    assert after == before
    assert growth < 50_000


def test_reading_goes_on_while_nobody_takes_batches():
    session = Session()
    for sent in range(50, 501, 50):
        session.send(*[v5()] * 50)
        while session.status.received < sent:
            threading.Event().wait(0.01)
    assert session.finish().records == 500


def test_beyond_the_backlog_the_kernel_drops_and_that_is_counted(monkeypatch):
    monkeypatch.setattr(listening, "BACKLOG_BYTES", 0)
    monkeypatch.setattr(receiving, "RECEIVE_BUFFER", 8192)
    session = Session()
    threading.Event().wait(2 * listening.TICK_SECONDS)
    result = session.send(*[v5(30)] * 500).finish()
    assert session.status.dropped > 0
    assert session.status.received + session.status.dropped == 500
    assert result.records == 30 * session.status.received


def test_a_port_in_use_is_an_error_with_the_fix_and_leaves_no_socket_open():
    free = LOOPBACK, free_port(LOOPBACK)
    with udp(LOOPBACK) as other, udp(LOOPBACK) as later:
        other.bind((LOOPBACK, 0))
        with pytest.raises(InputError, match="stop the other collector"):
            FlowListener([free, other.getsockname()], [], {}).open()
        later.bind(free)
