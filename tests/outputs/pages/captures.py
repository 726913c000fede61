"""Made-up traffic for the reports. It is only ever written to files."""

import struct

from tests.support import Dialogue


def quiet():
    """A minute of downloads, a minute of silence, and another of downloads."""
    packets = []
    for number, second in enumerate([*range(0, 60, 2), *range(120, 180, 2)]):
        talk = Dialogue(f"192.0.2.{number % 4 + 1}", sport=40000 + number, dport=443, time=second).open()
        talk.client(payload=b"?" * 200)
        for _ in range(2 + number % 3):
            talk.server(payload=b"." * 1200).client("A")
        packets += talk.close().packets
    return packets


def scans(count):
    """Each from a source of its own. One in a hundred sweeps hosts instead of ports."""
    packets = []
    for number in range(count):
        for step in range(80 if number % 100 == 99 else 30):
            target, port = (0x0A020000 + 3 * number, 1 + step)
            if number % 100 == 99:
                target, port = 0x0A030000 + (number << 8) + step, 400 + number
            ip = struct.pack("!HHH4xBB2xII", 0x0800, 0x4500, 40, 64, 6, 0x0A010000 + number, target)
            tcp = struct.pack("!HH8xBB6x", 40000, port, 0x50, 2)
            packets.append((3 * number + step / 100, bytes(12) + ip + tcp))
    return packets
