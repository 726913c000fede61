"""Dialogues are lists of turns: `>` marks the client's bytes, `<` the server's, and `?` before either a gap."""

from random import Random

import dpkt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netwatch.compiling import kernel
from netwatch.traffic.content.session import CONTENT, SESSION, build_tables, inspect

TABLES = build_tables()


@kernel
def feed(sessions, tables, payload, from_client, port, after_gap):
    return inspect(sessions[0], tables, payload, from_client, port, after_gap)


def whole(payload):
    return [payload]


def follow(port, turns, cut=whole):
    """The session after a dialogue, and whether it was dismissed."""
    sessions = np.zeros(1, SESSION)
    for turn in turns:
        after_gap = turn[0] == "?"
        direction, text = turn[after_gap], turn[after_gap + 1 :]
        for piece in cut(text.encode("latin-1")):
            if not feed(sessions, TABLES, np.frombuffer(piece, np.uint8), direction == ">", port, after_gap):
                return sessions[0], True
            after_gap = False
    return sessions[0], False


def outcome(port, turns, cut=whole):
    session, dismissed = follow(port, turns, cut)
    counts = dict(zip(CONTENT.names, session["counts"].tolist(), strict=True)) | {"dismissed": int(dismissed)}
    return {name: count for name, count in counts.items() if count}


def lines(*turns):
    return [turn + "\r\n" for turn in turns]


def only(direction, turns):
    return [turn for turn in turns if turn[0] == direction]


def typed(text):
    """One key at a time, each echoed."""
    return [turn for key in text for turn in (">" + key, "<" + key)] + [">\r\0", "<\r\n"]


def request(*headers, line="GET / HTTP/1.1", body=""):
    return ">" + "\r\n".join((line, "Host: example.org", *headers, "", body))


def response(code, *headers, body=""):
    return "<" + "\r\n".join((f"HTTP/1.1 {code} Text", f"Content-Length: {len(body)}", *headers, "", body))


def chunked(*chunks):
    return "".join(f"{len(chunk):X};x=1\r\n{chunk}\r\n" for chunk in chunks) + "0\r\nTrailer: 1\r\n\r\n"


IN = {"logged_in": 1}
FAILED = {"num_failed_logins": 1}
GUEST = IN | {"is_guest_login": 1, "hot": 1}
HOST = IN | {"is_host_login": 1}
ROOT = {"root_shell": 1, "num_root": 1}
DONE = {"dismissed": 1}
TLS = "\x16\x03\x01\x02\x00\x01"

FTP_RETRY = lines("<220 hi", ">USER bob", "<331 pw", ">PASS a", "<530 no", ">user bob", "<331 pw", ">pass b", "<230 ok")
FTP_GUEST = lines("<220 hi", ">USER anonymous", "<331 pw", ">PASS a@b", "<230 ok")
EHLO = lines("<220 mail", ">EHLO me", "<250-mail\r\n250 AUTH PLAIN")
ENVELOPE = lines(">MAIL FROM:<a@b>", "<250 ok", ">RCPT TO:<c@d>", "<250 ok")
TRICKY_MAIL = "USER root\r\nSTOR /etc/passwd\r\n..\r\nend.\r\n.x\r\nSTARTTLS\r\n\r\n"
SMTP_GUESS = lines(">AUTH PLAIN AGEAYg==", "<535-no\r\n535 really")
POP3_RETRY = lines("<+OK hi", ">USER a", "<+OK", ">PASS b", "<-ERR [AUTH] no", ">USER a", "<+OK", ">PASS c", "<+OK")
IMAP_RETRY = lines("<* OK hi", ">1 LOGIN a b", "<1 NO [AUTHENTICATIONFAILED]", ">2 login a c", "<2 OK Logged in")
BASIC = "Authorization: Basic YTpi"
HTTP_GUESS = [request(BASIC), response(401, "WWW-Authenticate: Basic realm=x", body="no")]
FAKE_RESPONSE = "\r\n" + response(200)[1:]
NTLM = [
    request("Authorization: NTLM TlRMTVNTUAABAAAA"),
    response(401, "WWW-Authenticate: NTLM TlRMTVNTUAACAAAA"),
    request("Authorization: NTLM TlRMTVNTUAADAAAA"),
]
NEGOTIATION = ["<\xff\xfd\x18\xff\xfb\x01", ">\xff\xfb\x18\xff\xfa\x18\x00xterm\xff\xf0"]


def login(name, then="$ "):
    return ["<\r\nhost login: ", *typed(name), "<Password: ", ">su\r\n", "<\r\n" + then]


DIALOGUES = {
    "ftp: a failed login, then a good one (B33)": (21, FTP_RETRY, FAILED | IN),
    "ftp: on another port": (2121, FTP_RETRY, FAILED | IN),
    "ftp: server only": (2121, only("<", FTP_RETRY), FAILED | IN),
    "ftp: client only": (2121, only(">", FTP_GUEST), {"is_guest_login": 1, "hot": 1}),
    "ftp: joined midway": (21, lines("?>PASS a", "?<530 no", ">USER a", "<331 pw", ">PASS b", "<230 ok"), FAILED | IN),
    "ftp: 530 to other commands": (21, lines("<220 hi", ">SYST", "<530 no", ">USER a", "<331", ">PWD", "<530 no"), {}),
    "ftp: name and password refused": (21, lines("<220 hi", ">USER a", "<530 no", ">PASS b", "<530 no"), FAILED),
    "ftp: a refused guest": (21, [*FTP_GUEST[:-1], "<530 no\r\n", *FTP_RETRY[5:]], FAILED | IN),
    "ftp: root": (21, lines("<220 hi", ">USER root", "<331 pw", ">PASS x", "<230 ok"), HOST),
    "ftp: pipelined ahead of the greeting": (
        21,
        [">SYST\r\n" + "USER a\r\nPASS b\r\n" * 40, "<220 hi\r\n530 no\r\n" + "331 pw\r\n530 no\r\n" * 40],
        {"num_failed_logins": 40},
    ),
    "ftp: counts saturate": (21, FTP_RETRY[:1] + FTP_RETRY[1:5] * 300, {"num_failed_logins": 255}),
    "ftp: multi-line replies": (
        21,
        lines("<220-a\r\n230 b\r\n220 c", ">USER a", "<331 pw", ">PASS b", "<530-a\r\n530-b\r\n230 c\r\n530 d"),
        FAILED,
    ),
    "ftp: a guest writes .rhosts": (
        21,
        FTP_GUEST + lines(">CWD /etc", "<250 ok", ">STOR .rhosts", "<150 go", "<226 ok", ">MKD x", "<257 ok"),
        GUEST | {"hot": 3, "num_file_creations": 2, "num_access_files": 1},
    ),
    "ftp: a password is no path": (21, lines("<220 hi", ">USER a", "<331 pw", ">PASS /etc/passwd"), {}),
    "ftp: a telnet command in a word": (21, lines("<220 hi", ">US\xff\xf1ER ftp", "<230 ok"), GUEST),
    "ftp: junk does not end inspection": (21, [FTP_RETRY[0], f">{TLS}\n", "<500 ?\r\n", *FTP_RETRY[1:]], FAILED | IN),
    "ftp: AUTH TLS": (21, lines("<220 hi", ">AUTH TLS", "<234 go"), DONE),
    "ftp: AUTH TLS refused": (21, lines("<220 hi", ">AUTH TLS", "<530 no") + FTP_RETRY[1:], FAILED | IN),
    "ftp: a listing": (50000, lines("<-rw-r--r-- 1 root root 530 passwd"), DONE),
    "ftp: an MP3 file": (50000, [">\xff\xfb\x90\x00"], DONE),
    "smtp: a message's text": (2525, [*EHLO, *ENVELOPE, ">DATA\r\n", "<354 go\r\n", ">" + TRICKY_MAIL], IN),
    "smtp: commands after a message": (
        25,
        [*EHLO, *ENVELOPE, *lines(">DATA", "<354 go", f">{TRICKY_MAIL}.", "<250 ok", ">STARTTLS", "<220 go")],
        IN | DONE,
    ),
    "smtp: a gap hides the closing dot": (
        25,
        [*EHLO, *ENVELOPE, *lines(">DATA", "<354 go", ">text", "<250 ok", "?>STARTTLS", "<220 go")],
        IN | DONE,
    ),
    "smtp: DATA refused": (25, EHLO + lines(">DATA", "<503 no", ">STARTTLS", "<220 go"), DONE),
    "smtp: BDAT": (
        25,
        [*EHLO, f">BDAT {len(TRICKY_MAIL)} LAST\r\n{TRICKY_MAIL}", *lines("<250 ok", ">STARTTLS", "<220 go")],
        DONE,
    ),
    "smtp: joined within a message": (25, ["?>" + TRICKY_MAIL], {}),
    "smtp: guesses": (587, EHLO + SMTP_GUESS * 2, {"num_failed_logins": 2}),
    "smtp: a retry": (587, EHLO + SMTP_GUESS + lines(">AUTH LOGIN", "<334 VQ==", ">YQ==", "<235 ok"), FAILED | IN),
    "smtp: 530 asks for a login": (587, EHLO + lines(">MAIL FROM:<a@b>", "<530 no", ">AUTH PLAIN eA==", "<530 no"), {}),
    "smtp: STARTTLS, client only": (25, [*lines(">EHLO me", ">STARTTLS"), ">" + TLS], DONE),
    "pop3: a retry": (1110, POP3_RETRY, FAILED | IN | DONE),
    "pop3: server only": (110, only("<", POP3_RETRY) + lines("<+OK 9 octets\r\nFrom: a\r\n-ERR [AUTH]"), FAILED | DONE),
    "pop3: other errors": (110, lines("<+OK", ">STAT", "<-ERR", ">AUTH X", "<-ERR", ">CAPA", "<+OK\r\nUSER\r\n."), {}),
    "pop3: SASL": (110, lines("<+OK", ">AUTH PLAIN", "<+ ", ">eA==", "<-ERR no"), FAILED),
    "pop3: SASL cancelled": (110, lines("<+OK", ">AUTH PLAIN", "<+ ", ">*", "<-ERR no"), {}),
    "pop3: guest": (110, lines("<+OK", ">USER guest", "<+OK", ">PASS x", "<+OK"), GUEST | DONE),
    "pop3: STLS": (110, lines("<+OK", ">STLS", "<+OK"), DONE),
    "imap: a retry": (1143, IMAP_RETRY, FAILED | IN | DONE),
    "imap: server only": (143, only("<", IMAP_RETRY), FAILED | IN | DONE),
    "imap: other refusals": (143, lines("<* OK", ">a SELECT x", "<* NO x\r\na NO", ">b NOOP", "<b OK"), {}),
    "imap: a quoted name": (143, lines("<* OK", '>a LOGIN "root" "x"', "<a OK"), HOST | DONE),
    "imap: literals": (
        143,
        lines("<* OK", ">a LOGIN bob {3}", "<+ go", ">x y", "<a NO", ">b LOGIN bob z", "<b OK"),
        FAILED | IN | DONE,
    ),
    "imap: SASL": (143, lines("<* OK", ">a AUTHENTICATE PLAIN", "<+", ">eA==", "<a NO"), FAILED),
    "imap: STARTTLS": (143, lines("<* OK", ">a STARTTLS", "<a OK"), DONE),
    "http: a page": (8123, [request(), response(200, body="hello")], IN),
    "http: server only": (80, [response(401), response(200)], IN),
    "http: the usual challenge": (80, [request(), response(401), request(BASIC), response(200)], IN),
    "http: guesses": (80, HTTP_GUESS * 3, {"num_failed_logins": 3}),
    "http: pipelined": (
        80,
        [request(), request(BASIC), request(), response(401), response(401), response(401)],
        FAILED,
    ),
    "http: a proxy refuses": (3128, [request("Proxy-" + BASIC), response(407)], FAILED),
    "http: a challenge from behind a proxy": (3128, [request("Proxy-" + BASIC), response(401)], {}),
    "http: NTLM": (80, [*NTLM, response(200)], IN),
    "http: NTLM refused": (80, [*NTLM, response(401, "WWW-Authenticate: NTLM")], FAILED),
    "http: Negotiate": (
        80,
        [request("Authorization: Negotiate YA"), response(401, "WWW-Authenticate: Negotiate oQ")],
        {},
    ),
    "http: a stale nonce": (80, [request(BASIC), response(401, "WWW-Authenticate: Digest a=b, stale=TRUE")], {}),
    "http: a body like a response": (80, [request(), response(500, body=FAKE_RESPONSE), *HTTP_GUESS], FAILED),
    "http: a body like a request": (
        80,
        [request("content-length:17", line="POST / HTTP/1.1", body="GET /etc/passwd\r\n"), response(500), *HTTP_GUESS],
        FAILED,
    ),
    "http: chunks": (
        80,
        [
            request("Transfer-Encoding: chunked", body=chunked("GET /etc/passwd\r\n")),
            "<HTTP/1.1 500 x\r\nTransfer-Encoding: gzip, chunked\r\n\r\n" + chunked(FAKE_RESPONSE, "x" * 171),
            *HTTP_GUESS,
        ],
        FAILED,
    ),
    "http: a body until the close": (80, [request(), "<HTTP/1.0 500 x\r\n\r\n" + FAKE_RESPONSE], {}),
    "http: HEAD": (
        80,
        [
            request(line="HEAD / HTTP/1.1"),
            request(BASIC),
            "<HTTP/1.1 500 x\r\nContent-Length: 99\r\n\r\n",
            response(401),
        ],
        FAILED,
    ),
    "http: 100 Continue": (80, [request(BASIC), "<HTTP/1.1 100 Continue\r\n\r\n", response(401)], FAILED),
    "http: a gap in a body": (80, [request(), response(500, body="x" * 999)[:-900], "?<xxx", *HTTP_GUESS], FAILED),
    "http: joined midway": (80, ["?>\0", request(), "?<body", *HTTP_GUESS], FAILED),
    "http: a huge length": (80, [request(), f"<HTTP/1.1 500 x\r\nContent-Length: {2**64}\r\n\r\n{FAKE_RESPONSE}"], {}),
    "http: phf": (80, [request(line="GET /phf?/bin/cat%20/etc/passwd HTTP/1.0")], {"hot": 2, "num_access_files": 1}),
    "http: CONNECT": (3128, [request(line="CONNECT a:443 HTTP/1.1"), response(200)], IN | DONE),
    "http: an upgrade": (80, [request("Upgrade: websocket"), response(101)], IN | DONE),
    "telnet: a retry": (
        23,
        [*NEGOTIATION, *login("root", "Login incorrect\r\n"), *login("bob"), *typed("ls")],
        FAILED | IN,
    ),
    "telnet: known by its negotiation": (4000, [*NEGOTIATION, *login("guest")], GUEST),
    "telnet: server only": (23, only("<", login("a", "Login incorrect\r\n") + login("a")), FAILED | IN),
    "telnet: client only": (23, only(">", typed("bob") + typed("su")), {"su_attempted": 1}),
    "telnet: a silent refusal": (23, [*login("a", ""), *login("b")], FAILED | IN),
    "telnet: root": (23, [*login("root", "/ # "), *typed("ls")], HOST | ROOT),
    "telnet: a guest runs su": (
        23,
        [*login("guest"), *typed("su"), "<Password: ", ">x\r\n", "<\r\n# ", *typed("exit")],
        GUEST | ROOT | {"su_attempted": 2},
    ),
    "telnet: su fails": (
        23,
        [
            *login("a"),
            *typed("su -"),
            "<Password: ",
            ">x\r\n",
            "<su: Authentication failure\r\n$ ",
            *typed("ls"),
            "<# a",
        ],
        IN | {"su_attempted": 1},
    ),
    "telnet: sudo and a coloured prompt": (
        23,
        [
            *login("a"),
            *typed("sudo -i"),
            *("<[sudo] password for a: ", ">sh\r\n", "<\r\n\x1b]0;title\a\x1b[1;31mroot@host\x1b[0m:~# "),
        ],
        IN | ROOT | {"su_attempted": 2},
    ),
    "telnet: a guest's exploit": (
        23,
        [*login("guest"), *typed("gcc x.c; ./a.out"), "<# ", *typed("cat /etc/shadow > x"), "<# ", *typed("/bin/sh")],
        GUEST | ROOT | {"hot": 4, "num_root": 2, "num_access_files": 1, "num_file_creations": 1, "num_shells": 1},
    ),
    "telnet: ordinary hashes": (
        23,
        [
            *login("a", "####\r\n# Welcome #\r\n$ "),
            *typed("echo a # b"),
            *("<# note\r\nroot@host wrote # this\r\n$ ", *typed("get"), "<#####", ">\r\n"),
        ],
        IN,
    ),
    "telnet: output about logins": (
        23,
        [*login("a"), *typed("x"), "<login: Login incorrect\r\nx: not found\r\n$ "],
        IN | {"num_compromised": 1},
    ),
    "telnet: negotiation within words": (
        23,
        ["<log\xff\xfb\x01in: ", ">gu\xff\xfa\x1f\r\n\xff\xff\xff\xf0est\r\n", "<\r\nLast login: today\r\n"],
        GUEST,
    ),
    "rlogin: trusted": (513, [">\0bob\0root\0vt100/9600\0", "<\0Last login: today\r\n# ", ">l"], HOST | ROOT),
    "rlogin: refused": (513, [">\0root\0bob\0vt100/9600\0", "<\0Password:", ">x\r", "<\r\nLogin incorrect"], FAILED),
    **{f"tls on port {port}": (port, [">" + TLS], DONE) for port in (21, 23, 25, 110, 143, 443, 513)},
    **{f"ssh on port {port}": (port, ["<SSH-2.0-x\r\n"], DONE) for port in (21, 22, 23)},
}
every_dialogue = pytest.mark.parametrize(("port", "turns", "expected"), DIALOGUES.values(), ids=DIALOGUES)


def bytewise(payload):
    return [payload[place : place + 1] for place in range(len(payload))]


@every_dialogue
@pytest.mark.parametrize("cut", [whole, bytewise])
def test_dialogue(port, turns, expected, cut):
    assert outcome(port, turns, cut) == expected


@st.composite
def damaged_dialogues(draw):
    port, turns, _ = draw(st.sampled_from(list(DIALOGUES.values())))
    turns = turns[:60]
    noise = st.text("\r\n.0 #\xff\x1b", max_size=3) | st.binary(max_size=8).map(lambda data: data.decode("latin-1"))
    for place in draw(st.sets(st.integers(0, len(turns) - 1), max_size=3)):
        turn = turns[place].lstrip("?")
        split = draw(st.integers(2, len(turn)))
        turns[place] = draw(st.sampled_from(["", "?"])) + turn[:split] + draw(noise) + turn[split:]
    return port, turns


@given(st.lists(damaged_dialogues(), min_size=10, max_size=10), st.randoms(use_true_random=True))
def test_state_does_not_depend_on_segmentation(dialogues, random):
    def anywhere(payload):
        while payload:
            size = random.choice((1, 2, 3, 7, 40))
            yield payload[:size]
            payload = payload[size:]

    for port, turns in dialogues:
        assert outcome(port, turns, anywhere) == outcome(port, turns)
        assert follow(port, turns, anywhere)[0].tobytes() == follow(port, turns)[0].tobytes()


def test_long_output_is_read_as_it_is_byte_by_byte():
    random = Random(0)
    telling = ["Permission denied", "not found", "uid=0(", "\nroot@", "password for ", "\x1b]title ", "\xff\xfa", "# "]
    near_misses = ["Permission deni", "not", "login incorr", "\0\0\0\0\0", "\r\nlast log", "plain words "]
    for _ in range(400):
        words = random.choices(near_misses, k=random.randrange(120))
        for word in random.choices(telling, k=random.randrange(3)):
            words.insert(random.randint(0, len(words)), word)
        turns = [*login("alice"), "<" + "".join(words)]
        assert follow(23, turns)[0].tobytes() == follow(23, turns, bytewise)[0].tobytes()


def test_a_word_counts_wherever_it_lies_in_long_output():
    for place in range(1000):
        text = "x" * place + "permission denied" + "x" * (1000 - place)
        assert outcome(23, ["<$ ", "<" + text]) == {"num_compromised": 1}


def test_state_holds_nothing_of_a_password():
    sessions = [follow(21, [*FTP_RETRY[:3], f">PASS {password}\r\n"])[0] for password in ("hunter2", "1234")]
    assert sessions[0].tobytes() == sessions[1].tobytes()
    assert SESSION.itemsize <= 64


def test_every_reachable_step_leads_on_or_has_rules():
    table = TABLES[0]
    states = set(np.unique(table["openings"])) | set(table["rules"]["goto"]) | set(table["rules"]["peer"])
    while (following := states | set(np.unique(table["steps"][list(states)] & 0xFFFF))) != states:
        states = following
    assert table["steps"][list(states - {0})].all()


def connections(path):
    """Each TCP connection's responder port and turns, without retransmissions."""
    found, expected = {}, {}
    with path.open("rb") as file:
        for _, frame in dpkt.pcap.UniversalReader(file):
            ip = dpkt.ethernet.Ethernet(frame.ljust(14)).data
            if not isinstance(tcp := getattr(ip, "data", None), dpkt.tcp.TCP):
                continue
            ends = (ip.src, tcp.sport), (ip.dst, tcp.dport)
            client, _, turns = found.setdefault(frozenset(ends), (ends[0], tcp.dport, []))
            if tcp.flags & dpkt.tcp.TH_SYN:
                expected[ends] = tcp.seq + 1
            known = expected.get(ends, tcp.seq) - tcp.seq
            if fresh := tcp.data[max(known, 0) :]:
                gap = "?" if known < 0 or ends not in expected else ""
                turns.append(gap + "<>"[ends[0] == client] + fresh.decode("latin-1"))
                expected[ends] = tcp.seq + len(tcp.data)
    return [(port, turns) for _, port, turns in found.values()]


@pytest.mark.parametrize(
    ("name", "failed", "logged_in", "guests"),
    [
        ("captures/ndpi_ftp_failed.pcap", 1, 0, 0),  # its second 530 answers SYST
        ("captures/zeek_ftp-ipv4.pcap", 0, 1, 1),
        ("captures/zeek_ftp-bigtransfer.pcap", 0, 1, 1),
        ("captures/zeek_ftp-cwd-navigation.pcap", 0, 1, 1),
        ("benign/ndpi_ftp.pcap", 0, 1, 1),
        ("captures/ndpi_telnet.pcap", 0, 1, 0),
        ("captures/zeek_smtp.pcap", 0, 2, 0),
        ("captures/zeek_pop3-pop3.pcap", 1, 2, 0),
        ("captures/ndpi_imap.pcap", 0, 1, 0),
        ("captures/arkime_imap.pcap", 0, 1, 0),
        ("captures/ndpi_http_auth.pcap", 1, 0, 0),
        ("captures/zeek_http-bro.org.pcap", 0, 8, 0),
    ],
)
def test_real_capture(data, name, failed, logged_in, guests):
    sessions = connections(data / name)
    outcomes = [outcome(port, turns) for port, turns in sessions]
    features = ("num_failed_logins", "logged_in", "is_guest_login", "root_shell")
    assert [sum(counts.get(feature, 0) for counts in outcomes) for feature in features] == [
        failed,
        logged_in,
        guests,
        0,
    ]
    assert [outcome(port, turns, bytewise) for port, turns in sessions if len("".join(turns)) < 20_000] == [
        counts for counts, (_, turns) in zip(outcomes, sessions, strict=True) if len("".join(turns)) < 20_000
    ]
