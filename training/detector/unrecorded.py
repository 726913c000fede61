"""Trials for the kinds of attack that the lab does not record. They are made in memory and never trained on."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from scapy.layers.inet import IP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrFragment
from scapy.layers.l2 import Ether

from netwatch.traffic.decoding.fragments import UNIT
from netwatch.traffic.frames import FrameBatch
from netwatch.traffic.protocols import ICMP, ICMPV6, SYN, TCP, UDP
from training.lab.recordings import Attack
from training.synthetic.scene import Scene
from training.synthetic.wire import EPOCH_MICROSECONDS, SNAP_LENGTH, Address, Endpoint, Frame

PORTS = (22, 53, 80, 139, 443, 445, 3389, 8080)
RARE_PROTOCOLS = (53, 77, 99, 143, 253)
TUNNEL_BYTES = 3 * 10**6  # about what each lasting flow carries


class Piece(NamedTuple):
    """Of a datagram. Offsets are in bytes."""

    start: int
    end: int
    more: bool


def attacks(seed: int) -> Iterator[tuple[str, list[FrameBatch], Attack]]:
    """Each variant in both address families."""
    variants = [(kind, name, make) for kind, named in VARIANTS.items() for name, make in named.items()]
    for number, ((kind, name, make), version) in enumerate(itertools.product(variants, (4, 6))):
        scene = Scene(seed << 16 | number)
        scene.ipv6 = version == 6
        target = scene.host()
        source = target if kind == "land" else scene.host()
        make(scene, source, target)
        times = [EPOCH_MICROSECONDS / 10**6 + frame.time for frame in scene.wire.frames]
        category = "anomaly" if kind == "unusual_traffic" else "dos"
        attack = Attack(category, kind, [str(source)], [str(target)], min(times), max(times))
        yield f"{name}-ipv{version}-{seed}", [scene.wire.batch()], attack


def _frame(source: Address, target: Address, protocol: int, payload: bytes, piece: Piece, number: int = 0) -> bytes:
    """The wire builds neither fragments nor rare protocols."""
    src, dst, offset = str(source), str(target), piece.start // UNIT
    header: IP | IPv6
    if source.version == 4:
        header = IP(src=src, dst=dst, proto=protocol, id=number, frag=offset, flags=int(piece.more))
    elif piece.start or piece.more:
        header = IPv6(src=src, dst=dst) / IPv6ExtHdrFragment(nh=protocol, id=number, offset=offset, m=int(piece.more))
    else:
        header = IPv6(src=src, dst=dst, nh=protocol)
    return bytes(Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02") / header / payload)


Variant = Callable[[Scene, Address, Address], None]


def _land(most: int, ports: int = 1, with_data: bool = False) -> Variant:
    def make(scene: Scene, source: Address, target: Address) -> None:
        chosen = itertools.cycle(scene.sample(PORTS if ports == 1 else range(1, 1024), ports))
        for time in scene.times(0, scene.scale(1, 2000), scene.randint(most // 2 + 1, most)):
            port, numbers, size = next(chosen), (scene.getrandbits(32), 0), scene.size(8, 1200) * with_data
            scene.wire.tcp(time, Endpoint(source, port), Endpoint(target, port), SYN, numbers, zeros=size)

    return make


def _fragments(cut: Callable[[int], list[Piece]], protocol: int, most: int = 1) -> Variant:
    """`cut` gives the pieces of a datagram of some size. Where they overlap, their bytes differ."""

    def make(scene: Scene, source: Address, target: Address) -> None:
        size, port = UNIT * scene.size(6, 170), scene.choice(PORTS).to_bytes(2)
        carried = ICMPV6 if protocol == ICMP and scene.ipv6 else protocol
        for number, time in enumerate(scene.times(0, scene.scale(1, 2000), scene.randint(most // 2 + 1, most))):
            ports = scene.client(source).port.to_bytes(2) + port
            header = {
                TCP: ports + bytes(8) + bytes([0x50, SYN]) + bytes(6),
                UDP: ports + size.to_bytes(2) + bytes(2),
                ICMP: bytes([8]) + bytes(7),
                ICMPV6: bytes([128]) + bytes(7),
            }[carried]
            for place, piece in enumerate(cut(size)):
                payload = (header * (piece.start == 0) + scene.randbytes(size))[: piece.end - piece.start]
                data = _frame(source, target, carried, payload, piece, number + 1)
                scene.wire.frames.append(Frame(time + place * 1e-5, False, data, len(data)))

    return make


def _teardrop(size: int) -> list[Piece]:
    """The last piece ends inside the first."""
    return [Piece(0, size, True), Piece(3 * UNIT, 3 * UNIT + 4, False)]


def _rewriting(size: int) -> list[Piece]:
    """The second piece covers the first one's TCP flags."""
    return [Piece(0, 3 * UNIT, True), Piece(UNIT, size, False)]


def _shingled(size: int) -> list[Piece]:
    """Each piece begins inside the one before, and the last never comes."""
    return [Piece(start, start + size, True) for start in range(0, 4 * (size - UNIT), size - UNIT)]


def _tunnel_times(scene: Scene, bytes_at_a_time: int) -> Iterator[float]:
    """For 10 to 60 minutes."""
    count = TUNNEL_BYTES // bytes_at_a_time
    return scene.times(0, count / scene.scale(600, 3600), count)


def _ping_tunnel(upload: bool) -> Variant:
    """An upload has its data echoed. A download polls with small requests, and gets full replies."""

    def make(scene: Scene, source: Address, target: Address) -> None:
        full = scene.randint(900, 1400)
        for time in _tunnel_times(scene, full):
            size = full if scene.chance(0.8) else scene.randint(60, full)
            scene.wire.echo(time, source, target, size if upload else scene.randint(28, 80))
            scene.wire.echo(time + 0.03, target, source, size, reply=True)

    return make


def _dns_tunnel(upload: bool) -> Variant:
    """On one flow. An upload fills the names that it asks for, and a download the answers."""

    def make(scene: Scene, source: Address, target: Address) -> None:
        client, server = scene.client(source), Endpoint(target, 53)
        for time in _tunnel_times(scene, 600):
            question = scene.randint(230, 280) if upload else scene.randint(50, 90)
            scene.wire.udp(time, client, server, question)
            scene.wire.udp(time + 0.03, server, client, question + 20 if upload else scene.randint(450, 512))

    return make


def _rare_protocol(answered: bool) -> Variant:
    def make(scene: Scene, source: Address, target: Address) -> None:
        protocol, full = scene.choice(RARE_PROTOCOLS), scene.randint(500, 1400)
        sent = [(source, target, full), (target, source, scene.randint(8, 60))][: 1 + answered]
        frames = [_frame(one, other, protocol, bytes(size), Piece(0, size, False)) for one, other, size in sent]
        for time, (place, data) in itertools.product(_tunnel_times(scene, full), enumerate(frames)):
            scene.wire.frames.append(Frame(time + 0.03 * place, False, data[:SNAP_LENGTH], len(data)))

    return make


VARIANTS = {
    "land": {
        "land_once": _land(1),
        "land_with_data": _land(4, with_data=True),
        "land_burst": _land(2000),
        "land_on_many_ports": _land(400, ports=100),
    },
    "bad_fragments": {
        "teardrop_once": _fragments(_teardrop, UDP),
        "teardrop_last_first": _fragments(lambda size: _teardrop(size)[::-1], UDP),
        "teardrop_burst": _fragments(_teardrop, UDP, 200),
        "teardrop_in_pings": _fragments(_teardrop, ICMP, 10),
        "rewritten_tcp_header": _fragments(_rewriting, TCP),
        "shingled_fragments": _fragments(_shingled, UDP, 20),
        "shingled_fragments_without_the_first": _fragments(lambda size: _shingled(size)[1:], UDP, 20),
    },
    "unusual_traffic": {
        "ping_tunnel_upload": _ping_tunnel(upload=True),
        "ping_tunnel_download": _ping_tunnel(upload=False),
        "dns_tunnel_upload": _dns_tunnel(upload=True),
        "dns_tunnel_download": _dns_tunnel(upload=False),
        "rare_protocol_one_way": _rare_protocol(answered=False),
        "rare_protocol_answered": _rare_protocol(answered=True),
    },
}
