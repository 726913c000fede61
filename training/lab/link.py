"""Two hosts and one wire of known delay, loss and rate, which can be changed while packets flow.

The wire is a process between two TUN devices, because not every kernel has netem. It carries bare IP packets.
"""

import collections
import fcntl
import math
import multiprocessing
import os
import random
import select
import struct
import subprocess
import time
from typing import NamedTuple

from training.lab.topology import Host

NEAR, FAR = "192.0.2.1", "192.0.2.2"
DEVICE = "wire"
QUEUE_SECONDS = 0.05
_TUNSETIFF, _TUN_WITHOUT_HEADER = 0x400454CA, 0x1001


class Conditions(NamedTuple):
    round_trip_seconds: float  # half each way, before any time in the queue
    loss_ratio: float = 0  # of the packets from `near` to `far`, at random
    bits_per_second: float = 100e6  # each way


class Link:
    """For a process that has called `make_private`: hosts and wire end with it. Each host can reach only the other."""

    def __init__(self, conditions: Conditions) -> None:
        self.near, self.far = Host([NEAR]), Host([FAR])
        ends = [_plug(self.near, self.far), _plug(self.far, self.near)]
        self._conditions = multiprocessing.RawArray("d", conditions)
        multiprocessing.get_context("fork").Process(target=self._carry, args=[ends], daemon=True).start()

    def change(self, conditions: Conditions) -> None:
        self._conditions[:] = conditions

    def _carry(self, ends: list[int]) -> None:
        chance = random.Random(0)
        in_flight: list[collections.deque[tuple[float, bytes]]] = [collections.deque(), collections.deque()]
        busy_until = [0.0, 0.0]
        while True:
            due = min((packets[0][0] for packets in in_flight if packets), default=math.inf)
            readable, _, _ = select.select(ends, [], [], min(max(due - time.monotonic(), 0), 1))
            for sender, end in enumerate(ends):
                now = time.monotonic()
                if end in readable:
                    packet = os.read(end, 1 << 16)
                    round_trip, loss, rate = self._conditions[:]
                    is_lost = sender == 0 and chance.random() < loss
                    if not is_lost and busy_until[sender] < now + QUEUE_SECONDS:
                        busy_until[sender] = max(busy_until[sender], now) + 8 * len(packet) / rate
                        in_flight[sender].append((busy_until[sender] + round_trip / 2, packet))
                while in_flight[sender] and in_flight[sender][0][0] <= now:
                    os.write(ends[1 - sender], in_flight[sender].popleft()[1])


def _plug(host: Host, peer: Host) -> int:
    end = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(end, _TUNSETIFF, struct.pack("16sH22x", DEVICE.encode(), _TUN_WITHOUT_HEADER))
    subprocess.run(["ip", "link", "set", DEVICE, "netns", host.name], check=True)
    host.run(f"ip link set {DEVICE} addrgenmode none")
    host.run(f"ip link set {DEVICE} up")
    host.run(f"ip route add {peer.address} dev {DEVICE} src {host.address}")
    return end
