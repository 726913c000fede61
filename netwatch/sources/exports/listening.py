"""Live NetFlow, IPFIX and sFlow over UDP. A thread for each socket reads on while the pipeline is busy."""

import collections
import contextlib
import errno
import logging
import select
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import IPv4Network, IPv6Network
from typing import Any

import numpy as np

from netwatch.errors import InputError
from netwatch.sources.exports.admission import Admission
from netwatch.sources.exports.collector import Collector
from netwatch.sources.exports.datagrams import DATAGRAM, NETFLOW_5, V5_HEADER, V5_RECORD, DatagramBatch
from netwatch.sources.exports.exporters import MOST_EXPORTERS
from netwatch.sources.exports.receiving import Receiver
from netwatch.sources.live import TICK_SECONDS, InputStatus
from netwatch.traffic.flows.flow import FLOW, FlowBatch
from netwatch.traffic.observer import Input, Tick

BACKLOG_BYTES = 64 << 20  # read but not decoded; beyond it the kernel drops, and counts
NOT_ALLOWED = "exporter_not_allowed"
_FIXES = {
    errno.EADDRINUSE: "stop the other collector (`ss -ulpn` names it) or choose another port",
    errno.EADDRNOTAVAIL: "use an address of this host, or 0.0.0.0 for all of them",
    errno.EACCES: "choose a port above 1023, or grant CAP_NET_BIND_SERVICE",
}
_log = logging.getLogger(__name__)


class FlowListener:
    def __init__(
        self,
        addresses: Sequence[tuple[str, int]],
        allowed: Sequence[IPv4Network | IPv6Network],
        sampling_rates: Mapping[str | None, int],
        saved: object = None,
    ) -> None:
        """With no network in `allowed`, everyone is. `saved` is what `dump` gave."""
        self._addresses = {_name(*address): address for address in addresses}
        self._admission = Admission(allowed)
        try:
            self._collector = Collector(sampling_rates, saved)
        except InputError as error:
            _log.warning("%s; waiting for the exporters to send theirs again", error)
            self._collector = Collector(sampling_rates)
        self._collecting = threading.Lock()
        self._status = dict.fromkeys(self._addresses, InputStatus(False, 0, 0))
        self._readers: list[threading.Thread] = []
        self._closing = threading.Event()
        self._backlog: collections.deque[DatagramBatch] = collections.deque()
        self._backlog_bytes, self._backlog_changed = 0, threading.Condition()
        self._told_of: set[str] = set()  # exporters whose data had no template

    def open(self) -> None:
        with contextlib.ExitStack() as on_failure:
            receivers = {name: self._bind(name, on_failure) for name in self._addresses}
            _compile()
            for name, receiver in receivers.items():
                self._take(name, receiver, 0)
            on_failure.pop_all()
        self._readers = [threading.Thread(target=self._read, args=each, daemon=True) for each in receivers.items()]
        for reader in self._readers:
            reader.start()

    def batches(self, stop: threading.Event) -> Iterator[Input]:
        next_tick = 0.0
        while not stop.is_set():
            if time.monotonic() >= next_tick:
                next_tick = time.monotonic() + TICK_SECONDS
                yield from self._tick()
            with self._backlog_changed:
                self._backlog_changed.wait_for(lambda: self._backlog, next_tick - time.monotonic())
            yield from self._decode_next()
        self.close()
        while self._backlog:
            yield from self._decode_next()
        yield from self._tick()

    def status(self) -> dict[str, InputStatus]:
        return dict(self._status)

    def dump(self) -> dict[str, Any]:
        """The templates and sampling rates, as data that JSON can hold. Any thread may call it."""
        with self._collecting:
            return self._collector.dump()

    def close(self) -> None:
        self._closing.set()
        with self._backlog_changed:
            self._backlog_changed.notify_all()
        for reader in self._readers:
            reader.join()

    def _bind(self, name: str, on_failure: contextlib.ExitStack) -> Receiver:
        host, port = self._addresses[name]
        ipv4_has_its_own = any(":" not in each[0] and each[1] == port for each in self._addresses.values())
        try:
            receiver = Receiver(host, port, v6_only=ipv4_has_its_own)
        except OSError as error:
            fix = _FIXES.get(error.errno or 0, "check the address")
            raise InputError(f"cannot listen for flows on {name.partition(':')[2]}: {error.strerror}; {fix}") from error
        on_failure.enter_context(receiver.socket)
        return receiver

    def _read(self, name: str, receiver: Receiver) -> None:
        poller = select.poll()
        poller.register(receiver.socket, select.POLLIN)
        try:
            while not self._closing.is_set():
                if poller.poll(1000 * TICK_SECONDS):
                    self._take(name, receiver)
                with self._backlog_changed:
                    self._backlog_changed.wait_for(
                        lambda: self._backlog_bytes < BACKLOG_BYTES or self._closing.is_set()
                    )
            deadline = time.monotonic() + TICK_SECONDS
            while self._take(name, receiver, 0) and time.monotonic() < deadline and self._backlog_bytes < BACKLOG_BYTES:
                pass
        finally:
            receiver.socket.close()
            self._status[name] = self._status[name]._replace(is_up=False)

    def _take(self, name: str, receiver: Receiver, *microseconds: int) -> bool:
        batch = receiver.receive(*microseconds)
        self._status[name] = InputStatus(True, self._status[name].received + len(batch.datagrams), receiver.dropped)
        if len(batch.datagrams):
            with self._backlog_changed:
                self._backlog.append(batch)
                self._backlog_bytes += _size(batch)
                self._backlog_changed.notify_all()
        return len(batch.datagrams) > 0

    def _decode_next(self) -> Iterator[FlowBatch]:
        with self._backlog_changed:
            if not self._backlog:
                return
            batch = self._backlog.popleft()
            self._backlog_bytes -= _size(batch)
            self._backlog_changed.notify_all()
        admitted = self._admission.admitted(batch.datagrams)
        if refused := len(batch.datagrams) - len(admitted):
            yield FlowBatch(np.empty(0, FLOW), 0, 0, {NOT_ALLOWED: refused})
        with self._collecting:
            decoded = list(self._collector.decode(DatagramBatch(batch.data, admitted)))
        yield from decoded

    def _tick(self) -> Iterator[Input]:
        now = int(self._backlog[0].datagrams["time"][0]) if self._backlog else time.time_ns()
        with self._collecting:
            expired, waiting = self._collector.expire(now), self._collector.awaiting_templates
        for exporter in sorted(waiting - self._told_of)[: MOST_EXPORTERS - len(self._told_of)]:
            self._told_of.add(exporter)
            _log.warning("flow records from %s came before their template; holding them until it is sent", exporter)
        if expired.skipped:
            yield expired
        yield Tick(now)


def _name(host: str, port: int) -> str:
    return f"collector:[{host}]:{port}" if ":" in host else f"collector:{host}:{port}"


def _size(batch: DatagramBatch) -> int:
    return batch.data.nbytes + batch.datagrams.nbytes


def _compile() -> None:
    """By decoding a blank datagram of NetFlow, and one of sFlow with a blank packet."""
    netflow = np.array([NETFLOW_5, 1], ">u2").tobytes().ljust(V5_HEADER + V5_RECORD, b"\0")
    header, sample, packet = [5, 1, 0, 0, 0, 0, 1], [1, 120, 0, 0, 1, 0, 0, 0, 0, 1], [1, 80, 1, 64, 0, 64, *[0] * 16]
    collector = Collector({})
    for datagram in netflow, np.array(header + sample + packet, ">u4").tobytes():
        row = np.array([(0, 0, 0, 0, len(datagram), len(datagram))], DATAGRAM)
        list(collector.decode(DatagramBatch(np.frombuffer(datagram, np.uint8).copy(), row)))
    collector.expire()
