import socket
import threading
import time

from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from netwatch.traffic.frames import FrameBatch
from netwatch.traffic.observer import Tick


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def frames_of(items):
    """Time, length on the wire, link type and bytes."""
    return [
        (moment, wire_length, link_type, item.data[offset : offset + length].tobytes())
        for item in items
        if isinstance(item, FrameBatch)
        for moment, offset, wire_length, length, link_type in item.frames.tolist()
    ]


class Cable:
    """A veth pair. Frames go from its far end to its near end, with the addresses of those two."""

    def __init__(self, shell, number):
        self.shell, self.near, self.far = shell, f"near{number}", f"far{number}"
        self.ether = Ether(src=f"02:00:00:00:0{number}:02", dst=f"02:00:00:00:0{number}:01")
        self.ip = IP(src=f"10.0.{number}.2", dst=f"10.0.{number}.1")
        self.lay()

    def lay(self):
        near, far = f"{self.near} address {self.ether.dst}", f"{self.far} address {self.ether.src}"
        self.shell(f"ip link add {near} type veth peer name {far}")
        for device, address in ((self.near, self.ip.dst), (self.far, self.ip.src)):
            self.shell(f"ip address add {address}/24 dev {device} && ip link set {device} up")

    def frame(self, *tags, port=9, payload=b"hello"):
        layers = self.ether
        for tag in tags:
            layers = layers / tag
        return bytes(layers / self.ip / UDP(sport=40000, dport=port) / payload)

    def send(self, *frames):
        with self.sender() as sender:
            for frame in frames:
                sender.send(frame)

    def sender(self):
        sender = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        sender.bind((self.far, 0))
        return sender


class Run:
    """Reads a source in a thread, and keeps all that it gives."""

    def __init__(self, source):
        self.source, self.items, self.stop = source, [], threading.Event()
        self._thread = self._failure = None

    def read(self):
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()
        return self

    def _read(self):
        try:
            for item in self.source.batches(self.stop):
                self.items.append(item)
        except Exception as error:
            self._failure = error

    def finish(self):
        self.stop.set()
        if not self._thread:
            self.read()
        self._thread.join(20)
        assert not self._thread.is_alive()
        assert self._failure is None
        return self.contents

    @property
    def contents(self):
        return [frame[-1] for frame in frames_of(self.items)]

    @property
    def ticks(self):
        return [item.time for item in self.items if isinstance(item, Tick)]

    def status(self, name):
        return self.source.status()[f"interface:{name}"]
