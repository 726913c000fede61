"""A socket that sends echo requests, and reads the kernel's times for them and for their replies."""

import ctypes
import errno
import os
import socket
import struct
from collections.abc import Iterator

from netwatch.errors import InputError
from netwatch.sources.probes.system import LIBC, Endpoint
from netwatch.sources.system import drops_of, last_error

TOKEN_BYTES = 8
BUFFER_BYTES = 4 << 20  # the kernel caps it at net.core.rmem_max and wmem_max

_ECHO = struct.Struct(f"!BxHHH48x{TOKEN_BYTES}s")  # as long as ping's; the token is last, whatever headers come first
_SEND_ATTEMPTS = 3
_BATCH, _MOST_BATCHES = 64, 512

# From Linux's headers.
_SO_TIMESTAMPING = 37
_STAMP_ON_QUEUEING, _STAMP_ON_RECEIPT, _REPORT_STAMPS = 1 << 8, 1 << 3, 1 << 4
_SOL_RAW, _ICMP_FILTER, _IP_RECVERR, _IPV6_RECVERR = 255, 1, 11, 25
_IOVEC = struct.Struct("PN")
_MMSGHDR = struct.Struct("PIPNPNi0PI0P")
_TIMESTAMPING = struct.Struct("Nii6l")

_NAME_BYTES, _DATA_BYTES = 32, 256


class _Inbox:
    """The buffers of recvmmsg."""

    def __init__(self) -> None:
        self._names, self._data, self._stamps, self._vectors, self._headers = (
            ctypes.create_string_buffer(_BATCH * size)
            for size in (_NAME_BYTES, _DATA_BYTES, _TIMESTAMPING.size, _IOVEC.size, _MMSGHDR.size)
        )
        self._blank_headers = b""
        for i in range(_BATCH):
            _IOVEC.pack_into(
                self._vectors, i * _IOVEC.size, ctypes.addressof(self._data) + i * _DATA_BYTES, _DATA_BYTES
            )
            name = ctypes.addressof(self._names) + i * _NAME_BYTES
            vector = ctypes.addressof(self._vectors) + i * _IOVEC.size
            stamp = ctypes.addressof(self._stamps) + i * _TIMESTAMPING.size
            self._blank_headers += _MMSGHDR.pack(name, _NAME_BYTES, vector, 1, stamp, _TIMESTAMPING.size, 0, 0)
        self.gave_up = 0

    def read(self, descriptor: int, flags: int) -> Iterator[tuple[bytes, bytes, int | None]]:
        """The sender, the bytes and the kernel's time of everything that waits."""
        for _ in range(_MOST_BATCHES):
            self._headers.raw = self._blank_headers
            count = LIBC.recvmmsg(descriptor, self._headers, _BATCH, flags, None)
            # Any other error is the news of an ICMP error, and datagrams may wait behind it.
            if count < 0 and ctypes.get_errno() == errno.EAGAIN:
                return
            names, data = self._names.raw, self._data.raw
            headers, stamps = _MMSGHDR.iter_unpack(self._headers), _TIMESTAMPING.iter_unpack(self._stamps)
            for i, header, stamp in zip(range(count), headers, stamps, strict=False):
                stamped, length = header[5] and stamp[2] == _SO_TIMESTAMPING, header[7]
                yield (
                    names[i * _NAME_BYTES : (i + 1) * _NAME_BYTES],
                    data[i * _DATA_BYTES : i * _DATA_BYTES + length],
                    stamp[3] * 10**9 + stamp[4] if stamped else None,
                )
        self.gave_up += 1


class EchoSocket:
    def __init__(self, family: int) -> None:
        ipv4 = family == socket.AF_INET
        self._request, self._reply = (8, 0) if ipv4 else (128, 129)
        self._sender = slice(4, 8) if ipv4 else slice(8, 24)
        self._identifier = int.from_bytes(os.urandom(2))  # a ping socket puts in its own
        self._inbox = _Inbox()
        self._socket = _open(family, socket.IPPROTO_ICMP if ipv4 else socket.IPPROTO_ICMPV6)
        self._descriptor = self._socket.fileno()
        option = self._socket.setsockopt
        option(socket.SOL_SOCKET, _SO_TIMESTAMPING, _STAMP_ON_QUEUEING | _STAMP_ON_RECEIPT | _REPORT_STAMPS)
        option(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
        option(socket.SOL_SOCKET, socket.SO_SNDBUF, BUFFER_BYTES)
        # Without this, a raw socket reports success for a packet that this host had no room for.
        option(*((socket.IPPROTO_IP, _IP_RECVERR) if ipv4 else (socket.IPPROTO_IPV6, _IPV6_RECVERR)), 1)
        if self._socket.type == socket.SOCK_RAW:
            blocked = [0xFFFFFFFF] * (1 if ipv4 else 8)
            blocked[self._reply // 32] ^= 1 << self._reply % 32
            option(_SOL_RAW if ipv4 else socket.IPPROTO_ICMPV6, _ICMP_FILTER, struct.pack(f"{len(blocked)}I", *blocked))

    def send(self, to: Endpoint, sequence: int, token: bytes) -> None:
        # The Internet checksum is a remainder. For IPv6 the kernel replaces it.
        checksum = -((self._request << 8) + self._identifier + sequence + int.from_bytes(token)) % 0xFFFF
        packet = _ECHO.pack(self._request, checksum, self._identifier, sequence, token)
        # An ICMP error about any target fails the socket's next call, once. This target's own failure repeats.
        for _ in range(_SEND_ATTEMPTS):
            if LIBC.sendto(self._descriptor, packet, len(packet), 0, to.socket_address, len(to.socket_address)) > 0:
                return
        raise last_error()

    def replies(self) -> list[tuple[bytes, bytes, int | None]]:
        """Token, sender's address and time of arrival."""
        return [
            (data[-TOKEN_BYTES:], name[self._sender], stamp)
            for name, data, stamp in self._inbox.read(self._descriptor, 0)
            if len(data) >= _ECHO.size and data[-_ECHO.size] == self._reply
        ]

    def departures(self) -> list[tuple[bytes, int]]:
        """Token and time of the requests that have left. They come back with their headers, unlike ICMP errors."""
        return [
            (data[-TOKEN_BYTES:], stamp)
            for _, data, stamp in self._inbox.read(self._descriptor, socket.MSG_ERRQUEUE)
            if len(data) > _ECHO.size and stamp
        ]

    def overflows(self) -> int:
        """A number that changes whenever this host drops a reply or leaves one unread."""
        return drops_of(self._socket) + self._inbox.gave_up

    def close(self) -> None:
        self._socket.close()


def _open(family: int, protocol: int) -> socket.socket:
    try:
        return socket.socket(family, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK, protocol)
    except PermissionError:
        pass
    try:
        return socket.socket(family, socket.SOCK_RAW | socket.SOCK_NONBLOCK, protocol)
    except PermissionError:
        group = os.getegid()
        raise InputError(
            f'not allowed to ping: allow this group with `sysctl -w net.ipv4.ping_group_range="{group} {group}"`, '
            "give netwatch CAP_NET_RAW, or probe a TCP port (host:443)"
        ) from None
