"""Cleartext logins, right and wrong."""

from training.synthetic.scene import CLIENT, SERVER, Scene, TcpSession
from training.synthetic.wire import Endpoint

# Port: the greeting, an attempt's exchange up to the verdict, the refusal and the acceptance.
DIALOGUES = {
    21: (b"220 FTP ready\r\n", [b"USER amy\r\n", b"331 Password\r\n", b"PASS x\r\n"], b"530 No\r\n", b"230 In\r\n"),
    23: (
        b"\xff\xfd\x18Linux\r\nlogin: ",
        [b"amy\r\n", b"Password: ", b"x\r\n"],
        b"Login incorrect\r\nlogin: ",
        b"\r\n$ ",
    ),
    110: (b"+OK POP3\r\n", [b"USER amy\r\n", b"+OK\r\n", b"PASS x\r\n"], b"-ERR No\r\n", b"+OK In\r\n"),
    80: (
        b"",
        [b"GET / HTTP/1.1\r\nAuthorization: Basic YTpi\r\n\r\n"],
        b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n",
    ),
}


def log_in(scene: Scene, time: float, client: Endpoint, server: Endpoint, failures: int, succeeds: bool) -> None:
    greeting, attempt, refusal, acceptance = DIALOGUES[server.port]
    session = TcpSession(scene, time, client, server, scene.scale(0.0003, 0.15))
    # The same two programs give the same sizes and pace in every session.
    programs = Scene(int(server.address) + server.port)
    delay, acknowledges = programs.choice([0, 0, 1, 3]), programs.chance(0.5)
    refusal = refusal.replace(b"\r\n", b"." * programs.size(1, 600 if server.port == 80 else 60) + b"\r\n", 1)
    session.send(SERVER, greeting.replace(b"\r\n", b"." * programs.size(1, 300) + b"\r\n"))
    attempt = [line.replace(b"amy", b"a" * programs.size(3, 60)) for line in attempt]
    for verdict in [refusal] * failures + [acceptance] * succeeds:
        for number, line in enumerate(attempt):
            session.send((CLIENT, SERVER)[number % 2], line)
            if number % 2 and acknowledges:
                session.acknowledge(CLIENT)
        session.time += delay
        session.send(SERVER, verdict)
        if acknowledges:
            session.acknowledge(CLIENT)
    for _ in range(scene.randint(2, 6) * succeeds * (server.port != 80)):  # the work that the login was for
        session.send(CLIENT, b"STAT\r\n")
        session.send(SERVER, acceptance[:4], scene.size(30, 4000))
    session.close(reset=scene.chance(0.2))


def ssh_session(
    scene: Scene, time: float, client: Endpoint, server: Endpoint, shape: int, failures: int, succeeds: bool
) -> None:
    """Sizes as in RFC 4253's exchanges. Sessions of one `shape` are between the same two programs."""
    programs = Scene(shape)
    session = TcpSession(scene, time, client, server, programs.scale(0.0003, 0.3))
    session.send(CLIENT, b"SSH-2.0-client\r\n", programs.randint(0, 25))
    session.send(SERVER, b"SSH-2.0-server\r\n", programs.randint(5, 30))
    bare_acks = programs.random()

    def exchange(asked: int, answered: int) -> None:
        for sender, size in (CLIENT, asked), (SERVER, answered):
            session.send(sender, b"", size)
            if scene.chance(bare_acks):
                session.acknowledge(1 - sender)

    post_quantum = programs.chance(0.25) * 1100
    exchanges = [
        (programs.size(150, 1600), programs.size(700, 1150)),  # lists of algorithms
        (programs.choice([48, 48, 144, 272]) + post_quantum, programs.size(250, 1100) + post_quantum),  # keys
        (60, 44),  # the service
        *[(68, 52)] * programs.chance(0.6),  # asking which methods there are
    ]
    for asked, answered in exchanges:
        exchange(asked, answered)
    for _ in range(failures):
        session.send(CLIENT, b"", programs.choice([84, 100, 148]))
        session.time += scene.uniform(1, 3.5) * programs.chance(0.85)
        session.send(SERVER, b"", 52)
    if succeeds:  # the login, the host's keys, a channel, a command, its output and its exit status
        for asked, answered in (
            (programs.size(100, 1000), 28),
            (112, programs.size(500, 1100)),
            (200, 72),
            (36, scene.size(200, 20000)),
            (36, 176),
        ):
            exchange(asked, answered)
    session.close(reset=programs.chance(0.2))
