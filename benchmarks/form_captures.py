"""The same Ethernet packets as other kinds of capture, and cleartext sessions."""

import functools
import itertools
import lzma
import struct
from collections.abc import Callable, Iterable, Iterator
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

import pyarrow as pa
from isal import igzip

from netwatch.sources.files import InputFiles
from netwatch.traffic.frames import FrameBatch
from netwatch.traffic.protocols import ACK, FIN, SYN
from training.synthetic.wire import Endpoint, Wire

type Packets = Iterable[tuple[int, bytes]]  # microseconds, and the frame
SMALL_FILE_PACKETS, SENSORS, LINUX_COOKED_2 = 1000, 4, 276
_OUTER = bytes(12) + b"\x08\x00"
_TEXT = b"The quick brown fox jumps over the lazy dog, and then it does so again.\r\n"
_REQUEST = (
    b"GET /static/app.js?v=12 HTTP/1.1\r\nHost: example.org\r\n" + b"X-Header: some value of a usual length\r\n" * 8
)
_ANSWER = b"HTTP/1.1 200 OK\r\n" + b"X-Header: some value\r\n" * 10 + b"Content-Length: 730\r\n\r\n" + _TEXT * 10
_FTP = b"CWD /pub/docs\r\n", b"250 Directory changed.\r\n", b"RETR notes.txt\r\n", b"226 Transfer complete.\r\n"
_MAIL = b"", b"220 mail\r\n", b"EHLO a\r\n", b"250 ok\r\n", b"DATA\r\n", b"354 go\r\n"
_LOGIN = b"", b"login: ", b"admin\r\n", b"Password: ", b"secret\r\n", b"$ "
# The port, and the client's and the server's turns.
DIALOGUES = {
    "HTTP": (80, [_REQUEST + b"\r\n", _ANSWER] * 6),
    "SMTP": (25, [*_MAIL, *[_TEXT * 19, b""] * 6]),
    "FTP commands": (
        21,
        [b"", b"220 ready\r\n", b"USER ftp\r\n", b"331 ok\r\n", b"PASS a\r\n", b"230 in\r\n", *_FTP * 3],
    ),
    "Telnet, short answers": (23, [*_LOGIN, *[b"uptime\r\n", _TEXT + b"$ "] * 6]),
    "Telnet, full packets of text": (23, [*_LOGIN, *[b"cat notes\r\n", _TEXT * 19] * 6]),
}


def packets_of(capture: Path, count: int) -> Packets:
    batches = (each for each in InputFiles([capture]).batches() if isinstance(each, FrameBatch))
    packets = (
        (time // 1000, data[offset : offset + size].tobytes())
        for data, frames in batches
        for time, offset, size in frames[["time", "offset", "captured_length"]].tolist()
    )
    return itertools.islice(packets, count)


def sessions(dialogue: str, count: int) -> Packets:
    (port, turns), wire, sent = DIALOGUES[dialogue], Wire(), [0, 0]
    ends = Endpoint(IPv4Address("10.0.0.0"), 40000), Endpoint(IPv4Address("192.0.2.1"), port)
    opening, closing = [(SYN, b""), (SYN | ACK, b"")], [(FIN | ACK, b"")] * 2
    for turn, (flags, payload) in enumerate([*opening, *((ACK, each) for each in turns), *closing]):
        side = turn % 2
        wire.tcp(0, ends[side], ends[1 - side], flags, (sent[side], sent[1 - side]), payload)
        sent[side] += len(payload) + bool(flags & (SYN | FIN))
    for number in range(count):
        session, turn = divmod(number, len(wire.frames))
        frame, at = wire.frames[turn].data, 27 + 4 * (turn % 2)
        yield 1_700_000_000 * 10**6 + 50 * number, frame[:at] + session.to_bytes(3) + frame[at + 3 :]


def write_pcap(path: Path, packets: Packets, opener: Callable[..., Any] = open, link_type: int = 1) -> None:
    records = (struct.pack("<4I", *divmod(time, 10**6), len(frame), len(frame)) + frame for time, frame in packets)
    with opener(path, "wb") as file:
        file.write(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 1 << 18, link_type))
        for some in _groups(records, 10_000):
            file.write(b"".join(some))


def _groups(items: Iterable[Any], size: int) -> Iterator[list[Any]]:
    rest = iter(items)
    return iter(lambda: list(itertools.islice(rest, size)), [])


def _pcapng(path: Path, packets: Packets) -> None:
    with path.open("wb") as file:
        file.write(struct.pack("<3IHHqI2IH2x2I", 0x0A0D0D0A, 28, 0x1A2B3C4D, 1, 0, -1, 28, 1, 20, 1, 0, 20))
        for time, frame in packets:
            size = 32 + len(frame) + -len(frame) % 4
            header = struct.pack("<7I", 6, size, 0, *divmod(time, 1 << 32), len(frame), len(frame))
            file.write(header + frame + bytes(-len(frame) % 4) + struct.pack("<I", size))


def _small_files(path: Path, packets: Packets) -> None:
    path.mkdir()
    for number, some in enumerate(_groups(packets, SMALL_FILE_PACKETS)):
        write_pcap(path / f"{number:06}.pcap", some)


def _sensors(path: Path, packets: Packets) -> None:
    path.mkdir()
    everything = list(packets)
    for sensor in range(SENSORS):
        write_pcap(path / f"{sensor}.pcap", (each for each in everything if sum(each[1][26:34]) % SENSORS == sensor))


def _as_ipv6(frame: bytes) -> bytes:
    start, length = 14 + 4 * (frame[14] & 15), int.from_bytes(frame[16:18])
    source, target = (b"\x20\x01\x0d\xb8" + frame[at : at + 3] + bytes(8) + frame[at + 3 : at + 4] for at in (26, 30))
    header = struct.pack("!HIHBB", 0x86DD, 6 << 28, max(length + 14 - start, 0), frame[23], 64)
    return frame[:12] + header + source + target + frame[start:]


def _tunnelled(protocol: int, inner: bytes) -> bytes:
    return _OUTER + struct.pack("!HH4xBB2xII", 0x4500, min(20 + len(inner), 0xFFFF), 64, protocol, 1, 2) + inner


def _as_vxlan(frame: bytes) -> bytes:
    return _tunnelled(17, struct.pack("!3H2xB7x", 50000, 4789, min(16 + len(frame), 0xFFFF), 8) + frame)


def _each(change: Callable[[bytes], bytes], link_type: int = 1) -> Callable[[Path, Packets], None]:
    return lambda path, packets: write_pcap(path, ((time, change(each)) for time, each in packets), open, link_type)


FORMS: dict[str, Callable[..., None]] = {
    "pcapng": _pcapng,
    "Linux cooked v2": _each(lambda frame: frame[12:14] + bytes(18) + frame[14:], LINUX_COOKED_2),
    "Two VLAN tags": _each(lambda frame: frame[:12] + b"\x88\xa8\0\1\x81\0\0\2" + frame[12:]),
    "IPv6": _each(_as_ipv6),
    "GRE": _each(lambda frame: _tunnelled(47, b"\0\0" + frame[12:])),
    "VXLAN": _each(_as_vxlan),
    f"Files of {SMALL_FILE_PACKETS:,} packets": _small_files,
    f"{SENSORS} sensors": _sensors,
    "zstd": lambda path, packets: write_pcap(
        path, packets, lambda where, _: pa.CompressedOutputStream(str(where), "zstd")
    ),
    "gzip": lambda path, packets: write_pcap(path, packets, igzip.open),
    "xz": lambda path, packets: write_pcap(path, packets, functools.partial(lzma.open, preset=0)),
}
