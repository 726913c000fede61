"""A packet socket, and the ring of blocks that the kernel fills for it."""

import contextlib
import errno
import mmap
import socket
import struct
from collections.abc import Iterator

import numpy as np

from netwatch.errors import InputError
from netwatch.sources.interfaces.blocks import BLOCK_LENGTH, BLOCK_PACKETS, BLOCK_STATUS, copy_frames
from netwatch.sources.interfaces.devices import ANY, ARPHRD_LOOPBACK, Device
from netwatch.sources.interfaces.filters import REJECT_ALL, attach, check_filter, compile_filter
from netwatch.sources.system import LIBC, checked
from netwatch.traffic.decoding.link import SLL
from netwatch.traffic.frames import FrameBatch

SOL_PACKET, ETH_P_ALL, TPACKET_V3, PACKET_MR_PROMISC = 263, 3, 2, 1
PACKET_ADD_MEMBERSHIP, PACKET_RX_RING, PACKET_STATISTICS, PACKET_VERSION, PACKET_IGNORE_OUTGOING = 1, 5, 6, 10, 23
TP_STATUS_KERNEL, TP_STATUS_USER = 0, 1

BLOCK_BYTES = 1 << 18  # also the most that is kept of a frame
BLOCK_MILLISECONDS = 50  # after which the kernel hands over a block that is not full
BLOCKS_PER_BATCH = 8

NO_PRIVILEGE = (
    "capturing needs the capability CAP_NET_RAW: run as root, or as a systemd service with "
    "AmbientCapabilities=CAP_NET_RAW; in a container, add --cap-add NET_RAW"
)
ADVICE = {
    errno.EPERM: NO_PRIVILEGE,
    errno.EACCES: NO_PRIVILEGE,
    errno.EAFNOSUPPORT: "packet sockets are not available: under systemd, add AF_PACKET to RestrictAddressFamilies",
    errno.ENOMEM: "there is not enough memory for the buffer: lower buffer_megabytes",
}


@contextlib.contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot capture on {name}: {ADVICE.get(error.errno or 0, error.strerror)}") from error


class Ring:
    """Nothing enters it before `start`."""

    def __init__(self, device: Device, bpf_filter: str, megabytes: int) -> None:
        self.device = device
        self.is_sealed = False
        self._next = 0
        self._socket = socket.socket(
            socket.AF_PACKET, socket.SOCK_DGRAM if device.link_type == SLL else socket.SOCK_RAW
        )
        try:
            if bpf_filter and device.is_enabled:
                attach(self._socket, compile_filter(bpf_filter, device))
            elif bpf_filter:
                check_filter(bpf_filter, device)
            self._blocks = self._map(megabytes << 20)
        except BaseException:
            self._socket.close()
            raise
        words = self._blocks.view(np.uint32)
        self._status, self._packets, self._lengths = (
            words[:, offset // words.itemsize] for offset in (BLOCK_STATUS, BLOCK_PACKETS, BLOCK_LENGTH)
        )

    def _map(self, size: int) -> np.ndarray:
        count = size // BLOCK_BYTES
        request = struct.pack("7I", BLOCK_BYTES, count, BLOCK_BYTES, count, BLOCK_MILLISECONDS, 0, 0)
        self._socket.setsockopt(SOL_PACKET, PACKET_VERSION, TPACKET_V3)
        self._socket.setsockopt(SOL_PACKET, PACKET_RX_RING, request)
        return np.frombuffer(mmap.mmap(self.fileno(), size), np.uint8).reshape(count, BLOCK_BYTES)

    def start(self, promiscuous: bool) -> None:
        if self.device.hardware == ARPHRD_LOOPBACK:  # so that a dropped packet also counts once
            self._socket.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
        if promiscuous and self.device.name != ANY:
            membership = struct.pack("iH10x", self.device.number, PACKET_MR_PROMISC)
            self._socket.setsockopt(SOL_PACKET, PACKET_ADD_MEMBERSHIP, membership)
        address = struct.pack("HHi12x", socket.AF_PACKET, socket.htons(ETH_P_ALL), self.device.number)
        checked(LIBC.bind(self.fileno(), address, len(address)))

    def fileno(self) -> int:
        return self._socket.fileno()

    def listens_to(self, device: Device | None) -> bool:
        """The index alone would not tell: a device may leave the namespace and come back with the same."""
        self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)  # unread, "network is down" ends every poll
        if device is None or self.is_sealed:
            return False
        return device.link_type == self.device.link_type and (self._socket.getsockname()[0] or ANY) == device.name

    def seal(self) -> None:
        """Let no more in."""
        attach(self._socket, REJECT_ALL)
        self.is_sealed = True

    @property
    def has_full_block(self) -> bool:
        return bool(self._status[self._next] & TP_STATUS_USER)

    @property
    def is_empty(self) -> bool:
        """Not even the block that the kernel is filling holds a frame."""
        return not (self._packets[self._next] or self.has_full_block)

    def take(self) -> FrameBatch:
        """Copy out the oldest blocks and give them back to the kernel."""
        taken: list[int] = []
        while self.has_full_block and len(taken) < min(BLOCKS_PER_BATCH, len(self._blocks)):
            taken.append(self._next)
            self._next = (self._next + 1) % len(self._blocks)
        blocks = [self._blocks[number, : self._lengths[number]] for number in taken]
        batch = copy_frames(blocks, int(self._packets[taken].sum()), self.device.link_type)
        self._packets[taken] = 0
        self._status[taken] = TP_STATUS_KERNEL
        return batch

    def new_drops(self) -> int:
        """Since the last call."""
        return struct.unpack("3I", self._socket.getsockopt(SOL_PACKET, PACKET_STATISTICS, 12))[1]

    def close(self) -> None:
        self._socket.close()
        del self._blocks, self._status, self._packets, self._lengths  # the mapping ends with its last view
