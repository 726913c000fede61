"""Harmless traffic, with an eye to whatever looks like an attack."""

from collections.abc import Callable

from netwatch.traffic.protocols import ACK, RST, SYN
from training.synthetic.logins import DIALOGUES, log_in, ssh_session
from training.synthetic.scene import CLIENT, SERVER, TLS_RECORD, Scene, TcpSession
from training.synthetic.wire import Address, Endpoint

SERVICE_PORTS = (22, 25, 80, 80, 389, 443, 443, 443, 445, 502, 993, 3128, 3306, 3389, 5432, 6379, 8080, 9100, 50051)


def browsing(scene: Scene, client: Address | None = None) -> None:
    client, resolver = client or scene.host(), Endpoint(scene.host(), 53)
    sites = [scene.host() for _ in range(scene.size(3, 300))] + scene.neighbours(scene.size(1, 30))
    unreachable = scene.choice([0, 0.02, 0.1, 0.3])
    for time in scene.times(0, scene.scale(0.1, 50), scene.size(20, 600)):
        site = Endpoint(scene.choice(sites), scene.choice([443, 443, 443, 80]))
        if scene.chance(0.6):
            scene.query(time, scene.client(client), resolver, answered=scene.chance(0.98))
        if scene.chance(unreachable):
            scene.failed_connect(time, scene.client(client), site, refused=scene.chance(0.3))
        elif scene.chance(0.2):
            _datagram_stream(scene, time, scene.client(client), site, 100, scene.size(4, 30), answers=1)
        else:
            scene.fetch(time, scene.client(client), site)


def busy_server(scene: Scene, server: Endpoint | None = None) -> None:
    server = server or Endpoint(scene.host(), scene.choice(SERVICE_PORTS))
    clients = [scene.host() for _ in range(scene.size(1, 3000))]
    abandoned, checks_only = scene.choice([0, 0.02, 0.15]), scene.chance(0.15)
    for time in scene.times(0, scene.scale(1, 50 if checks_only else 5000), scene.size(100, 1500)):
        client = scene.client(scene.choice(clients))
        if scene.chance(abandoned):
            scene.attempt(time, client, server, scene.choice([0, SYN | ACK]))
        elif checks_only:
            TcpSession(scene, time, client, server, 0.001).close(reset=scene.chance(0.5))
        else:
            scene.fetch(time, client, server, scene.size(100, 4000))


def resolver(scene: Scene) -> None:
    server = Endpoint(scene.host(), scene.choice([53, 53, 53, 123]))
    clients, authorities = ([scene.host() for _ in range(scene.size(2, 2000))] for _ in range(2))
    silent = 1 if scene.chance(0.25) else scene.uniform(0, 0.25)  # 1: the answers take another way
    for time in scene.times(0, scene.scale(1, 10000), scene.size(200, 2500)):
        scene.query(time, scene.client(scene.choice(clients)), server, answered=scene.chance(0.98))
        if scene.chance(0.5):
            authority = Endpoint(scene.choice(authorities), server.port)
            scene.query(time, scene.client(server.address), authority, answered=not scene.chance(silent))


def peer_to_peer(scene: Scene) -> None:
    """Most peers are gone; many use their program's usual port."""
    own = Endpoint(scene.host(), scene.randrange(1024, 65536))
    usual_port, usual_share = scene.randrange(4000, 65536), scene.uniform(0, 0.5)
    gone, by_udp = scene.uniform(0.3, 0.9), scene.random()
    for time in scene.times(0, scene.scale(0.2, 100), scene.size(50, 1500)):
        peer = Endpoint(scene.host(), usual_port if scene.chance(usual_share) else scene.randrange(1024, 65536))
        if scene.chance(by_udp):
            scene.query(time, own, peer, answered=not scene.chance(gone))
        elif scene.chance(gone):
            scene.failed_connect(time, scene.client(own.address), peer, refused=scene.chance(0.3))
        else:
            scene.fetch(time, scene.client(own.address), peer)


def dead_service(scene: Scene) -> None:
    address, refused, by_udp = scene.host(), scene.chance(0.5), scene.chance(0.3)
    ports = scene.sample(SERVICE_PORTS, scene.choice([1, 1, 1, 2, 4, 6]))
    clients = [scene.host() for _ in range(scene.size(1, 3000))]
    for time in scene.times(0, scene.scale(0.05, 60) if scene.chance(0.6) else 55, scene.size(20, 1500)):
        client, server = scene.client(scene.choice(clients)), Endpoint(address, scene.choice(ports))
        if by_udp:
            scene.query(time, client, server, answered=False)
        else:
            scene.failed_connect(time, client, server, refused, tries=scene.randint(1, 4))


def retry_burst(scene: Scene) -> None:
    """A program that retries without a pause, and soon gives up."""
    client, server, refused = scene.host(), Endpoint(scene.host(), scene.choice(SERVICE_PORTS)), scene.chance(0.7)
    for time in scene.times(0, scene.scale(20, 5000), scene.size(10, 60)):
        scene.failed_connect(time, scene.client(client), server, refused, tries=scene.randint(1, 3))


def outage(scene: Scene) -> None:
    """A host whose way out is broken keeps trying its usual sites."""
    client, refused = scene.host(), scene.chance(0.2)
    sites = [Endpoint(scene.host(), scene.choice([443, 443, 443, 80])) for _ in range(scene.size(3, 40))]
    for time in scene.times(0, scene.scale(0.1, 10), scene.size(30, 500)):
        scene.failed_connect(time, scene.client(client), scene.choice(sites), refused)


def monitor(scene: Scene) -> None:
    own, hosts = scene.host(), scene.neighbours(scene.size(3, 200))
    period, absent = scene.scale(5, 300), int(len(hosts) * scene.uniform(0, 0.15))
    down = set(hosts[: min(absent, 8)] if scene.chance(0.4) else scene.sample(hosts, absent))
    ports, resets, pings = scene.sample(SERVICE_PORTS, scene.randint(0, 4)), scene.chance(0.5), scene.chance(0.6)
    for cycle in range(max(2, 400 // len(hosts))):
        for time, host in zip(scene.times(cycle * period, scene.scale(2, 500), len(hosts)), hosts, strict=True):
            if pings or not ports:
                scene.wire.echo(time, own, host, 56)
                if host not in down:
                    scene.wire.echo(time + 0.001, host, own, 56, reply=True)
            elif host in down:
                for port in ports:
                    scene.failed_connect(time, scene.client(own), Endpoint(host, port), refused=resets, tries=2)
            if host not in down:
                for port in ports:
                    TcpSession(scene, time, scene.client(own), Endpoint(host, port), 0.001).close(resets)


def latency_survey(scene: Scene) -> None:
    """A game or a quality monitor pings servers all over the Internet, and many of them ignore pings."""
    own, silent, pings = scene.host(), scene.uniform(0, 0.45), scene.choice([1, 1, 3])
    if scene.chance(0.6):
        browsing(scene, own)
    for start in scene.times(0, scene.scale(0.05, 100), scene.size(20, 300)):
        server, answers = scene.host(), not scene.chance(silent)
        for number in range(pings):
            scene.wire.echo(start + number / 2, own, server, 56)
            if answers:
                scene.wire.echo(start + number / 2 + 0.03, server, own, 56, reply=True)


def health_checks(scene: Scene) -> None:
    """A load balancer that resets each backend as soon as it has answered."""
    own, port, period = scene.host(), scene.choice(SERVICE_PORTS), scene.scale(0.5, 10)
    backends = [Endpoint(host, port) for host in scene.neighbours(scene.size(2, 80))]
    for number in range(scene.size(200, 1500)):
        time, client, backend = number * period / len(backends), scene.client(own), backends[number % len(backends)]
        sequence = scene.attempt(time, client, backend, SYN | ACK)
        scene.wire.tcp(time + 0.002, client, backend, RST | ACK, (sequence, 1))


def idle_connections(scene: Scene) -> None:
    """Keep-alives of connections that began before the capture."""
    own, period, answered = scene.host(), scene.scale(10, 120), scene.chance(0.4)
    for start in scene.times(0, scene.scale(0.5, 100), scene.size(5, 300)):
        client, server = scene.client(own), Endpoint(scene.host(), scene.choice([443, 443, 443, 5228, 993]))
        for number in range(5):
            scene.wire.tcp(start + number * period, client, server, ACK, (1, 1))
            if answered:
                scene.wire.tcp(start + number * period + 0.02, server, client, ACK, (1, 2))


def traceroute(scene: Scene) -> None:
    own = scene.host()
    for start in scene.times(0, 0.1, scene.size(1, 8)):
        target = scene.host()
        for probe, time in enumerate(scene.times(start, scene.scale(1, 1000), scene.randint(15, 90))):
            scene.query(time, scene.client(own), Endpoint(target, 33434 + probe), answered=False, size=32)
            scene.wire.unreachable(time + 0.01, target + probe // 3, own)


def passive_ftp(scene: Scene) -> None:
    client, server, lowest = scene.host(), scene.host(), scene.choice([1024, 10000, 40000])
    log_in(scene, 0, scene.client(client), Endpoint(server, 21), failures=0, succeeds=True)
    for time in scene.times(1, scene.scale(0.2, 200), scene.size(20, 1200)):
        data_port = Endpoint(server, scene.randrange(lowest, lowest + 20000))
        session = TcpSession(scene, time, scene.client(client), data_port, 0.002)
        session.send(scene.choice([CLIENT, SERVER]), TLS_RECORD, scene.size(10, 8000))
        session.close()


def streams(scene: Scene) -> None:
    """Calls, video, logs and backups; some get no answer at all."""
    for start in scene.times(0, 0.2, 8):
        source = scene.client(scene.host())
        target = Endpoint(scene.host(), scene.choice([443, 514, 2055, 3478, 5004, 51820, scene.randrange(1024, 65536)]))
        answers = scene.choice([0, 0.001, 0.1, 1])
        rate = scene.scale(0.2, 20000 if answers else 1500)
        _datagram_stream(scene, start, source, target, rate, min(int(rate * 130), scene.size(100, 15000)), answers)
        scene.fetch(start, scene.client(source.address), target, scene.size(10**5, 3 * 10**6))


def mistyped_passwords(scene: Scene) -> None:
    server = Endpoint(scene.host(), scene.choice(list(DIALOGUES)))
    for client in [scene.host() for _ in range(scene.size(1, 20))]:
        mistakes = scene.randint(0, 4)
        for number, time in enumerate(scene.times(0, scene.scale(0.02, 5), scene.size(3, 60))):
            log_in(scene, time, scene.client(client), server, int(number < mistakes), succeeds=number >= mistakes)


def ssh_automation(scene: Scene) -> None:
    client, server, shape = scene.host(), Endpoint(scene.host(), 22), scene.getrandbits(32)
    for number, time in enumerate(scene.times(0, scene.scale(0.003, 5), scene.size(15, 150))):
        mistyped = number == 0 and scene.chance(0.5)
        ssh_session(scene, time, scene.client(client), server, shape, int(mistyped), succeeds=True)


def connection_pool(scene: Scene) -> None:
    """A proxy's or an application's many open connections, which now and then ask something and get an answer."""
    client, server = scene.host(), Endpoint(scene.host(), scene.choice(SERVICE_PORTS))
    greeting, period, requests = scene.size(20, 5000), scene.scale(5, 40), scene.choice([0, 2, 5])
    for time in scene.times(0, scene.scale(3, 1000), scene.size(100, 500)):
        session = TcpSession(scene, time, scene.client(client), server, 0.001)
        for number in range(1 + requests):
            session.send(CLIENT, TLS_RECORD, scene.size(5, 400))
            session.send(SERVER, TLS_RECORD, scene.size(5, 200) if number else greeting)
            session.time += period


def collector(scene: Scene) -> None:
    """Logs or metrics from many hosts, which get no answer."""
    server = Endpoint(scene.host(), scene.choice([162, 514, 514, 2055, 6343, 8125, 12201]))
    senders, keep_ports = [scene.client(scene.host()) for _ in range(scene.size(20, 1000))], scene.chance(0.5)
    rate, size = scene.scale(2, min(len(senders), 400) if keep_ports else 50), scene.size(60, 1300)
    for time in scene.times(0, rate, min(int(rate * 130), 12000)):
        sender = scene.choice(senders)
        scene.wire.udp(time, sender if keep_ports else scene.client(sender.address), server, size)


def answers_only(scene: Scene) -> None:
    """What comes back to a resolver or a poller, where its questions take another way."""
    own, port, size = scene.host(), scene.choice([53, 53, 123, 161]), scene.size(60, 1200)
    servers = (
        scene.neighbours(scene.size(20, 500)) if port == 161 else [scene.host() for _ in range(scene.size(2, 2000))]
    )
    for time in scene.times(0, scene.scale(1, 400), scene.size(200, 2500)):
        scene.wire.udp(time, Endpoint(scene.choice(servers), port), scene.client(own), scene.size(48, size))


def polling(scene: Scene) -> None:
    """A program that logs in again and again, and fetches little or nothing."""
    client, server = scene.host(), Endpoint(scene.host(), scene.choice([21, 25, 110, 143, 587]))
    exchanges, size, round_trip = scene.randint(5, 10), scene.size(30, 3000), scene.scale(0.0003, 0.1)
    for time in scene.times(0, scene.scale(0.002, 0.04), scene.size(15, 150)):
        session = TcpSession(scene, time, scene.client(client), server, round_trip)
        for _ in range(exchanges):
            session.send(SERVER, TLS_RECORD, scene.size(20, size))
            session.send(CLIENT, TLS_RECORD, scene.size(8, 60))
        session.close()


def banner_checks(scene: Scene) -> None:
    """A monitor reads a server's greeting, says little or nothing, and leaves."""
    own, port = scene.host(), scene.choice([22, 22, 22, 21, 23, 25, 110])
    period, size = scene.scale(1 if port == 22 else 50, 600), scene.choice([scene.size(15, 100), scene.size(15, 1200)])
    exchanges, resets, server = scene.randint(0, 2), scene.chance(0.3), Endpoint(scene.host(), port)
    for number in range(scene.size(15, 200)):
        session = TcpSession(scene, number * period, scene.client(own), server, 0.001)
        session.send(SERVER, b"", size)
        for exchange in range(exchanges):
            session.send(CLIENT, b"", 20)
            session.send(SERVER, b"", 25 * (port != 22 or exchange))
        session.close(resets)


def repeated_requests(scene: Scene) -> None:
    """A program that asks one server for little, over a new connection each time, and may linger on it."""
    client, server = scene.host(), Endpoint(scene.host(), scene.choice([80, 80, 443, 443, 3128, 5432, 8080, 9100]))
    size, linger, exchanges = scene.size(100, 5000), scene.choice([0, scene.scale(1, 100)]), scene.size(1, 6)
    for time in scene.times(0, scene.scale(0.02, 100), scene.size(30, 400)):
        session = TcpSession(scene, time, scene.client(client), server, 0.002)
        for _ in range(exchanges):
            session.send(CLIENT, TLS_RECORD, scene.size(60, 500))
            session.send(SERVER, TLS_RECORD, size)
            session.time += linger / exchanges
        session.close()


def _datagram_stream(
    scene: Scene, start: float, source: Endpoint, target: Endpoint, rate: float, count: int, answers: float
) -> None:
    size = scene.size(40, 1300)
    for number, time in enumerate(scene.times(start, rate, count)):
        scene.wire.udp(time, source, target, size)
        if scene.chance(answers) or (answers and number == 0):
            scene.wire.udp(time + 0.01, target, source, size)


SCENES: tuple[Callable[[Scene], None], ...] = (
    *(browsing, browsing, busy_server, busy_server, resolver, resolver, answers_only, peer_to_peer, peer_to_peer),
    *(dead_service, dead_service, retry_burst, outage, monitor, monitor, health_checks, traceroute, passive_ftp),
    *(streams, collector, collector, idle_connections, connection_pool),
    *(mistyped_passwords, ssh_automation, ssh_automation, polling, repeated_requests, latency_survey),
    *(banner_checks, banner_checks),
)
