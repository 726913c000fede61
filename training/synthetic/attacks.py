"""Scans, floods and password guessing, each amid some of its attacker's or victim's normal traffic."""

from collections.abc import Callable, Iterable

from netwatch.traffic.protocols import ACK, FIN, PSH, RST, SYN, URG
from netwatch.traffic.services import QUERY_PORTS
from training.synthetic import normal
from training.synthetic.logins import DIALOGUES, log_in, ssh_session
from training.synthetic.normal import SERVICE_PORTS
from training.synthetic.scene import CLIENT, SERVER, TLS_RECORD, TOO_EARLY, Scene, TcpSession
from training.synthetic.wire import Address, Endpoint

TCP_PROBES = {
    "syn": SYN,
    "connect": SYN,
    "fin": FIN,
    "null": 0,
    "xmas": FIN | PSH | URG,
    "ack": ACK,
    "maimon": FIN | ACK,
}
STYLES = ("syn", "syn", "syn", "connect", "connect", "udp", "udp", "fin", "null", "xmas", "ack", "maimon")


def probe(scene: Scene, time: float, source: Endpoint, target: Endpoint, style: str, finds: str) -> None:
    """`finds` is "open", "closed" or "filtered"."""
    if style == "ping":
        scene.wire.echo(time, source.address, target.address, scene.choice([0, 32, 56]))
        if finds == "open":
            scene.wire.echo(time + 0.001, target.address, source.address, 56, reply=True)
    elif style == "udp":
        scene.wire.udp(time, source, target, scene.choice([0, 0, 1, 40, scene.size(8, 80)]))
        if finds == "closed":
            scene.wire.unreachable(time + 0.001, target.address, source.address)
    elif style == "connect" and finds == "open":
        TcpSession(scene, time, source, target, 0.001).close(reset=scene.chance(0.5))
    elif style == "connect":
        scene.failed_connect(time, source, target, finds == "closed", tries=scene.randint(1, 2))
    elif style == "syn" and finds == "open":
        scene.wire.tcp(time + 0.002, source, target, RST, (scene.attempt(time, source, target, SYN | ACK), 0))
    else:
        is_reset = finds == "closed" or (style == "ack" and finds == "open")
        scene.attempt(time, source, target, RST | ACK if is_reset else 0, TCP_PROBES[style])


def _scan(scene: Scene, targets: list[Endpoint], style: str, open_share: float, unclear: int) -> None:
    scanner, fixed_port = scene.client(scene.host()), scene.chance(0.5) and style != "connect"
    silent_share = scene.choice([0, 0, 1, 1, scene.random()])
    if scene.chance(0.3):
        normal.browsing(scene, scanner.address)
    times = scene.times(scene.uniform(0, 30), scene.scale(0.08, 20000), len(targets))
    for number, (time, target) in enumerate(zip(times, targets, strict=True)):
        source = Endpoint(scanner.address, 0) if style == "ping" else scanner
        source = source if fixed_port or style == "ping" else scene.client(scanner.address)
        finds = "open" if scene.chance(open_share) else "filtered" if scene.chance(silent_share) else "closed"
        probe(scene, time, source, target, style, finds)
        scene.label(source, target, "probe" if number >= unclear else TOO_EARLY)


def port_scan(scene: Scene) -> None:
    count, style = scene.size(25, 4000), scene.choice(STYLES)
    first = scene.choice([1, 1, scene.randrange(1, 30000 if count < 200 else 60000)])
    ports = scene.choice([range(first, first + count), range(1, 10000), range(1, 65536)])
    hosts = scene.neighbours(scene.choice([1, 1, 1, 2, 5]))
    chosen = scene.sample(ports, count)
    if scene.chance(0.3):
        chosen.sort(reverse=count >= 200 and scene.chance(0.5))
    again = scene.choice([0, 0, 0.5, 1])  # the share of ports that are tried twice
    targets = [Endpoint(host, port) for port in chosen for host in hosts * (1 + scene.chance(again))][:2500]
    _scan(scene, targets, style, scene.scale(0.002, 0.3), unclear=12 * len(hosts))


def _after_a_scan(scene: Scene, attacker: Address, host: Address) -> float:
    """Attacks often begin with one. Returns when the rest may start."""
    if not scene.chance(0.35):
        return 0
    ports, finds = scene.sample(range(1025, 10000), scene.size(50, 1000)), scene.choice(["closed", "filtered"])
    for time, port in zip(scene.times(0, scene.scale(50, 5000), len(ports)), ports, strict=True):
        source, target = scene.client(attacker), Endpoint(host, port)
        probe(scene, time, source, target, "syn", finds)
        scene.label(source, target, "probe")
    return time + scene.scale(3, 500)


def sweep(scene: Scene) -> None:
    style, worldwide = scene.choice([*STYLES[:7], "ping", "ping", "ping"]), scene.chance(0.3)
    count = scene.size(150 if worldwide else 30, 1500)
    hosts = [scene.host() for _ in range(count)] if worldwide else scene.neighbours(count)
    if scene.chance(0.5):
        scene.shuffle(hosts)
    choices = [*SERVICE_PORTS, 23, 53, 161, scene.randrange(1024, 65536)]
    ports = [0] if style == "ping" else scene.sample(choices, scene.choice([1, 1, 1, 2, 4]))
    targets = [Endpoint(host, port) for host in hosts for port in ports][:2500]
    open_share = scene.scale(0.005, 0.05) if worldwide else scene.uniform(0, 0.7) * scene.choice([0.1, 1])
    _scan(scene, targets, style, open_share, unclear=(80 if worldwide else 15) * len(ports))


def _flood_sources(scene: Scene) -> int:
    """0 stands for a new one in each packet."""
    return scene.choice([1, 1, scene.size(2, 1000), scene.size(50, 1000), 0])


def _flood_ends(
    scene: Scene, victim: Endpoint, sources: int, fixed_port: int = 0, scattered: bool = False, slowest: int = 150
) -> Iterable[tuple[float, Endpoint, Endpoint]]:
    rate, count = scene.scale(slowest, 100000), scene.size(400, 4000) * (3 if scattered else 1)
    if fixed_port:  # each source is one connection, so it takes more packets to show
        count = min(int(rate * scene.uniform(3, 15)), 16000)
    bots = [scene.host() for _ in range(sources)]
    any_port = scattered or (not bots and scene.chance(0.2))
    for number, time in enumerate(scene.times(scene.uniform(0, 10), rate, count)):
        source = Endpoint(scene.choice(bots) if bots else scene.host(), fixed_port or scene.randrange(1024, 65536))
        target = victim._replace(port=scene.randrange(1, 65536)) if any_port else victim
        scene.label(source, target, "dos" if number >= (20 if scattered or fixed_port else 150) else TOO_EARLY)
        yield time, source, target


def syn_flood(scene: Scene) -> None:
    victim, answer = (
        Endpoint(scene.host(), scene.choice(SERVICE_PORTS)),
        scene.choice([0, SYN | ACK, SYN | ACK, RST | ACK]),
    )
    backlog, resets, bystander = scene.choice([128, 10**6]), scene.chance(0.2), scene.host()
    if scene.chance(0.4):
        normal.busy_server(scene, victim)
    for number, (time, source, target) in enumerate(_flood_ends(scene, victim, _flood_sources(scene))):
        sequence = scene.attempt(time, source, target, answer if number < backlog else 0)
        if resets and answer & SYN:  # the host whose address was used knows nothing of it
            scene.wire.tcp(time + 0.002, source, target, RST, (sequence, 0))
        if number % 50 == 0 and target == victim:  # meanwhile, someone retries another service of the victim's
            scene.failed_connect(time, scene.client(bystander), Endpoint(victim.address, 5433), refused=True)


def udp_flood(scene: Scene) -> None:
    victim, size = (
        Endpoint(scene.host(), scene.choice([53, 53, 80, 123, 443, scene.randrange(1, 65536)])),
        scene.size(1, 1400),
    )
    sources = scene.choice([_flood_sources(scene), scene.size(50, 1000)])
    # From a few sources to many ports, only the size tells it from a scan.
    scattered = (size > 200 or sources >= 30) and scene.chance(0.5)
    fixed_port = 40000 * (sources >= 50 and scene.chance(0.6))
    # A collector of logs hears much the same from its senders.
    slowest = 1500 if fixed_port and not scattered and victim.port not in QUERY_PORTS else 150
    for time, source, target in _flood_ends(scene, victim, sources, fixed_port, scattered, slowest):
        scene.wire.udp(time, source, target, size)


def ip_flood(scene: Scene) -> None:
    """From many addresses, in a protocol that nobody uses."""
    victim, protocol, size = scene.host(), scene.randrange(144, 240), scene.size(20, 1400)
    for number, time in enumerate(scene.times(0, scene.scale(300, 100000), scene.size(400, 2000))):
        scene.wire.ip(time, source := scene.host(), victim, protocol, bytes(16), size)
        scene.label(Endpoint(source, 0), Endpoint(victim, 0), "dos" if number >= 200 else TOO_EARLY)


def ping_flood(scene: Scene) -> None:
    """From many addresses, or from a few that each send a great deal."""
    victim, size, answered = scene.host(), scene.size(8, 1400), scene.chance(0.5)

    def ping(time: float, source: Address, label: str) -> None:
        scene.wire.echo(time, source, victim, size)
        if answered:
            scene.wire.echo(time + 0.0002, victim, source, size, reply=True)
        scene.label(Endpoint(source, 0), Endpoint(victim, 0), label)

    if scene.chance(0.6):
        bots = [scene.host() for _ in range(scene.choice([0, scene.size(80, 1500)]))]
        for number, time in enumerate(scene.times(0, scene.scale(200, 100000), scene.size(1000, 10000))):
            ping(time, scene.choice(bots) if bots else scene.host(), "dos" if number >= 200 else TOO_EARLY)
        return
    for start in range(0, 4000, 1000):
        source, rate = scene.host(), scene.scale(400, 50000)
        for time in scene.times(start, rate, scene.size(800, 8000)):
            ping(time, source, "dos")


def single_flow_flood(scene: Scene) -> None:
    """The same SYN again and again, or datagrams at a rate beyond that of streams which get no answer."""
    for start in range(0, 3000, 1000):
        source, victim = scene.client(scene.host()), Endpoint(scene.host(), scene.choice(SERVICE_PORTS))
        by_tcp, answered, size = scene.chance(0.5), scene.chance(0.5), scene.size(1, 1400)
        rate = scene.scale(200 if by_tcp else 4000, 50000)
        for time in scene.times(
            start, rate, max(min(int(rate * scene.scale(0.5, 100)), 25000), 800 if by_tcp else 8000)
        ):
            if by_tcp:
                scene.wire.tcp(time, source, victim, SYN, (1, 0))
                if answered:
                    scene.wire.tcp(time + 0.0001, victim, source, SYN | ACK, (1, 2))
            else:
                scene.wire.udp(time, source, victim, size)
        scene.label(source, victim, "dos")


def password_guessing(scene: Scene) -> None:
    guesser, server = scene.host(), Endpoint(scene.host(), scene.choice(list(DIALOGUES)))
    per_connection, rate = scene.choice([1, 1, 3, scene.size(4, 30)]), scene.scale(0.04, 20)
    start = _after_a_scan(scene, guesser, server.address)
    for number, time in enumerate(scene.times(start, rate, scene.size(30, 300) // per_connection + 10)):
        source = scene.client(guesser)
        log_in(scene, time, source, server, per_connection, succeeds=False)
        scene.label(source, server, "r2l" if number * per_connection >= 8 else TOO_EARLY)


def guessing_in_long_sessions(scene: Scene) -> None:
    for start in range(0, 50_000, 5000):
        source, server = scene.client(scene.host()), Endpoint(scene.host(), scene.choice(list(DIALOGUES)))
        log_in(scene, start, source, server, scene.size(10, 200), succeeds=False)
        scene.label(source, server, "r2l")


def ssh_guessing(scene: Scene) -> None:
    guesser, server, shape = scene.host(), Endpoint(scene.host(), 22), scene.getrandbits(32)
    per_connection = scene.choice([1, 1, 1, 3, 6])
    for time in scene.times(_after_a_scan(scene, guesser, server.address), scene.scale(0.004, 5), scene.size(20, 150)):
        source = scene.client(guesser)
        ssh_session(scene, time, source, server, shape, per_connection, succeeds=False)
        scene.label(source, server, "r2l")


def reflection(scene: Scene) -> None:
    """Large answers from many servers, to questions that the victim never asked."""
    victim, port, size = scene.host(), scene.choice([19, 53, 123, 389, 1900, 11211]), scene.size(400, 1400)
    servers, victim_port = (
        [Endpoint(scene.host(), port) for _ in range(scene.size(50, 3000))],
        scene.choice([0, 44444, 44444]),
    )
    count = scene.size(3000, 20000) if victim_port else scene.size(1000, 5000)
    for number, time in enumerate(scene.times(0, scene.scale(1000, 100000), count)):
        server, target = scene.choice(servers), Endpoint(victim, victim_port) if victim_port else scene.client(victim)
        scene.wire.udp(time, server, target, size)
        scene.label(server, target, "dos" if victim_port or number >= 200 else TOO_EARLY)


def held_connections(scene: Scene) -> None:
    attacker, server = scene.host(), Endpoint(scene.host(), scene.choice([80, 443, 443, 8080]))
    handshake = scene.size(1000, 5000)
    round_trip, trickles, period = (
        scene.scale(0.0003, 0.2),
        scene.choice([0, 1, 1]) * scene.size(3, 30),
        scene.scale(3, 30),
    )
    for time in scene.times(0, scene.scale(3, 1000), scene.size(120, 1000)):
        source = scene.client(attacker)
        session = TcpSession(scene, time, source, server, round_trip)
        if trickles and server.port == 443:
            session.send(CLIENT, TLS_RECORD, 400)
            session.send(SERVER, TLS_RECORD, handshake)
        for _ in range(trickles):
            session.send(CLIENT, b"X-a: b\r\n", scene.size(1, 200))
            session.acknowledge(SERVER)
            session.time += period
        if trickles:
            session.close()
        scene.label(source, server, "dos")


SCENES: tuple[Callable[[Scene], None], ...] = (
    *(
        port_scan,
        port_scan,
        port_scan,
        sweep,
        sweep,
        sweep,
        password_guessing,
        guessing_in_long_sessions,
        ssh_guessing,
        ssh_guessing,
    ),
    *(
        syn_flood,
        syn_flood,
        udp_flood,
        udp_flood,
        udp_flood,
        ping_flood,
        ping_flood,
        ip_flood,
        single_flow_flood,
        reflection,
    ),
    *(held_connections, held_connections, password_guessing, password_guessing, password_guessing, ssh_guessing),
)
