"""Reads a UDP socket many datagrams at a time, without the GIL."""

import contextlib
import socket
import time

import numpy as np
from numba import types

from netwatch.compiling import Array, inner, kernel
from netwatch.intrinsics import be32
from netwatch.sources.exports.datagrams import DATAGRAM, DatagramBatch
from netwatch.sources.system import drops_of
from netwatch.traffic.addresses import IPV4_PREFIX

SLOTS, SLOT_BYTES = 32, 1 << 16  # for one system call
BATCH_BYTES, BATCH_DATAGRAMS = 4 << 20, 4096
BATCH_MICROSECONDS = 100_000
RECEIVE_BUFFER = 32 << 20  # Linux grants no more than net.core.rmem_max
FASTEST_FILL = 2000  # bytes of the receive buffer in a microsecond
LONGEST_NAP = 5000  # microseconds
_DONT_WAIT, _IPV4_NAME_BYTES, _NAME_BYTES = int(socket.MSG_DONTWAIT), 16, 28

# Linux's struct msghdr, and its struct mmsghdr.
_HEADER = [("name", "P"), ("name_bytes", "I"), ("vector", "P"), ("vectors", "P"), ("control", "P", 2), ("flags", "i")]
MESSAGE = np.dtype([("header", np.dtype(_HEADER, align=True)), ("length", "I")], align=True)

_recvmmsg = types.ExternalFunction(
    "recvmmsg", types.intc(types.intc, types.voidptr, types.intc, types.intc, types.intp)
)
_usleep = types.ExternalFunction("usleep", types.intc(types.intc))


class Receiver:
    def __init__(self, host: str, port: int, v6_only: bool) -> None:
        family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
        with contextlib.ExitStack() as on_failure:
            self.socket = on_failure.enter_context(socket.socket(family, kind))
            if family == socket.AF_INET6:
                self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, v6_only)
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER)
            self.socket.bind(address)
            on_failure.pop_all()
        # To nap while the buffer fills costs much less than to wake for each datagram.
        self._nap = min(self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) // FASTEST_FILL + 1, LONGEST_NAP)
        self._slots, self._names = np.empty((SLOTS, SLOT_BYTES), np.uint8), np.zeros((SLOTS, _NAME_BYTES), np.uint8)
        self._vectors = np.array([(slot.ctypes.data, SLOT_BYTES) for slot in self._slots], np.uintp)
        self._messages = np.zeros(SLOTS, MESSAGE)
        headers = self._messages["header"]
        headers["name"], headers["name_bytes"] = [name.ctypes.data for name in self._names], _NAME_BYTES
        headers["vector"], headers["vectors"] = [vector.ctypes.data for vector in self._vectors], 1
        self._data, self._rows = np.empty(BATCH_BYTES, np.uint8), np.empty(BATCH_DATAGRAMS, DATAGRAM)
        self.dropped = 0

    def receive(self, microseconds: int = BATCH_MICROSECONDS) -> DatagramBatch:
        """What has arrived, and what arrives in about that time."""
        messages = self._messages
        count, size = gather(
            self.socket.fileno(),
            messages.view(np.uint8),
            messages["length"],
            self._slots.view(np.int64),
            self._names,
            messages["header"]["name_bytes"],
            self._nap,
            microseconds // self._nap,
            self._data.view(np.int64),
            self._rows,
        )
        self.dropped += (drops_of(self.socket) - self.dropped) % (1 << 32)
        self._rows["time"][:count] = time.time_ns()
        return DatagramBatch(self._data[:size].copy(), self._rows[:count].copy())


@kernel
def gather(
    descriptor: int,
    messages: Array,
    lengths: Array,
    slots: Array,
    names: Array,
    name_bytes: Array,
    nap: int,
    naps: int,
    words: Array,
    rows: Array,
) -> tuple[int, int]:
    """Returns the numbers of datagrams and of bytes. It copies eight bytes at a time."""
    count = used = 0
    while count + SLOTS <= len(rows) and used + slots.size <= len(words):
        received = _recvmmsg(descriptor, messages.ctypes, SLOTS, _DONT_WAIT, 0)
        for slot in range(received):
            row, size = rows[count], (lengths[slot] + 7) // 8
            row.offset, row.length, row.wire_length = 8 * used, lengths[slot], lengths[slot]
            row.exporter_high, row.exporter_low = sender(names[slot], name_bytes[slot])
            source, target = slots[slot], words[used : used + size]
            for word in range(size):
                target[word] = source[word]
            count, used = count + 1, used + size
        if received < SLOTS:
            if naps == 0:
                break
            naps -= 1
            _usleep(nap)
    return count, 8 * used


@inner
def sender(name: Array, size: int) -> tuple[int, int]:
    if size == _IPV4_NAME_BYTES:
        return 0, IPV4_PREFIX | be32(name, 4)
    return be32(name, 8) << 32 | be32(name, 12), be32(name, 16) << 32 | be32(name, 20)
