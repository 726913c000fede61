import contextlib
import fcntl
import logging
import random
import shutil
import socket
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from scapy.layers.l2 import Dot1AD, Dot1Q
from scapy.utils import RawPcapReader

from netwatch.errors import InputError
from netwatch.sources.interfaces.capture import LiveCapture, check_capture
from netwatch.traffic.decoding.decoder import Decoder
from netwatch.traffic.observer import Tick
from netwatch.units import HOUR
from tests.sources.interfaces.support import Cable, eventually, frames_of

TUNSETIFF, TUN_WITHOUT_PREFIX = 0x400454CA, 0x1001
TAGS = [
    (),
    (Dot1Q(vlan=7, prio=5),),
    (Dot1Q(vlan=0),),
    (Dot1AD(vlan=100), Dot1Q(vlan=7)),
    (Dot1Q(vlan=8), Dot1Q(vlan=7)),
]


def to_loopback(*payloads):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as own:
        own.bind(("127.0.0.1", 0))
        for payload in payloads:
            own.sendto(payload, own.getsockname())


@contextlib.contextmanager
def tcpdump(path, *arguments):
    if not shutil.which("tcpdump"):
        pytest.skip("tcpdump is not installed")
    command = ["tcpdump", "--immediate-mode", "-s", "2000", "--time-stamp-precision=nano", "-Uw", "-", *arguments]
    with path.open("wb") as file, subprocess.Popen(command, stdout=file, stderr=subprocess.PIPE) as process:
        try:
            assert any(b"listening on" in line for line in process.stderr)
            yield
        finally:
            process.terminate()


def decoded(items):
    batches = [batch for item in items if not isinstance(item, Tick) for batch in Decoder().decode(item)]
    return [packet for batch in batches for packet in batch.packets]


def recorded(path):
    with RawPcapReader(str(path)) as reader:
        return [(about.wirelen, reader.linktype, content) for content, about in reader]


def test_b11_stripped_tags_come_back_with_their_own_tpid(cable, capture):
    run, frames = capture(cable.near), [cable.frame(*tags) for tags in TAGS]
    cable.send(*frames)
    assert run.finish() == frames
    assert [frame[12:14].hex() for frame in frames] == ["0800", "8100", "8100", "88a8", "8100"]
    assert [frame[1] for frame in frames_of(run.items)] == list(map(len, frames))


@pytest.mark.parametrize(
    ("interface", "expression", "kept"),
    [
        ("near1", "", 10),
        ("near1", "vlan 7 and udp port 53", 1),
        ("near1", "vlan 100 and vlan 7", 2),
        ("near1", "not vlan", 2),
        ("near1", "udp port 53", 3),
        ("far1", "vlan 7 and udp port 53", 1),
        ("any", "", 21),
        ("any", "inbound and udp port 53", 3),
    ],
)
def test_a_live_run_equals_tcpdumps_recording(cable, capture, tmp_path, interface, expression, kept):
    path = tmp_path / "recording.pcap"
    with tcpdump(path, "-i", interface, *["-y", "LINUX_SLL"] * (interface == "any"), expression):
        run = capture(interface, bpf_filter=expression)
        cable.send(*(cable.frame(*tags, port=port) for port in (9, 53) for tags in TAGS))
        to_loopback(b"once")
        run.finish()
        eventually(lambda: path.stat().st_size >= 24 + sum(16 + len(content) for content in run.contents))
    assert len(run.contents) == kept
    assert [frame[1:] for frame in frames_of(run.items)] == recorded(path)


@pytest.mark.parametrize("interface", ["lo", "any"])
def test_loopback_packets_count_once_and_large_ones_are_whole(capture, interface):
    run, payloads = capture(interface), [b"small", random.Random(1).randbytes(60000)]
    to_loopback(*payloads)
    assert [content[-len(payload) :] for content, payload in zip(run.finish(), payloads, strict=True)] == payloads
    assert run.status(interface) == (True, 2, 0)
    assert [packet["protocol"] for packet in decoded(run.items)] == [socket.IPPROTO_UDP] * 2


@pytest.mark.parametrize(("hardware", "link_type"), [(0xFFFE, 101), (512, 113)], ids=["raw", "ppp"])
def test_devices_without_an_ethernet_header(shell, cable, capture, hardware, link_type):
    if not Path("/dev/net/tun").exists():
        pytest.skip("the kernel has no tun device")
    with Path("/dev/net/tun").open("r+b", buffering=0) as tun:
        fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH22x", b"tun0", TUN_WITHOUT_PREFIX))
        fcntl.ioctl(tun, TUNSETIFF + 3, hardware)
        shell("ip link set tun0 up")
        run = capture("tun0", bpf_filter="udp port 53")
        for port in (9, 53):
            tun.write(cable.frame(port=port)[14:])
        run.finish()
    assert [frame[2] for frame in frames_of(run.items)] == [link_type]
    assert [(packet["source_port"], packet["destination_port"]) for packet in decoded(run.items)] == [(40000, 53)]


@pytest.mark.parametrize("reading", [True, False], ids=["keeping up", "far behind"])
def test_interfaces_merge_in_order_and_no_tick_runs_ahead(shell, cable, capture, reading):
    cables, chance = [cable, Cable(shell, 2), Cable(shell, 3)], random.Random(2)
    run = capture(*(each.near for each in cables), "lo", reading=reading, buffer_megabytes=32)
    frames, sent = [each.frame(payload=bytes(1000))[:-4] for each in cables], []
    with contextlib.ExitStack() as stack:
        senders = [stack.enter_context(each.sender()) for each in cables]
        for number in range(6000):
            (which,) = chance.choices(range(3), [1000, 100, 1])
            sent.append(frames[which] + number.to_bytes(4))
            senders[which].send(sent[-1])
            if number % 200 == 0:
                time.sleep(chance.random() / 20)
    assert run.finish() == sent
    times = [[item.time] if isinstance(item, Tick) else item.frames["time"].tolist() for item in run.items]
    assert (flat := [moment for each in times for moment in each]) == sorted(flat)
    assert max(len(item.data) for item in run.items if not isinstance(item, Tick)) <= 3 * 2**21


def test_b08_time_passes_while_the_link_is_silent(cable, capture):
    run = capture(cable.near)
    cable.send(cable.frame())
    eventually(lambda: run.contents)
    sent = frames_of(run.items)[0][0]
    eventually(lambda: sum(tick > sent for tick in run.ticks) >= 3)
    assert run.ticks == sorted(run.ticks)
    assert run.ticks[-1] < time.time_ns()
    assert len(run.contents) == 1


def test_b35_a_burst_is_counted_whole(cable, capture):
    run = capture(cable.near)
    cable.send(*[cable.frame()] * 125)
    assert len(run.finish()) == 125
    assert run.status(cable.near)[1:] == (125, 0)


def test_b35_what_overflows_the_ring_is_counted_as_dropped(cable, capture):
    run = capture(cable.near, reading=False, buffer_megabytes=1)
    cable.send(*[cable.frame(payload=bytes(1400))] * 2000)
    dropped = run.status(cable.near).dropped  # known even while nobody reads
    assert dropped > 1000
    run.read()
    eventually(lambda: run.ticks)
    cable.send(last := cable.frame(payload=b"after the overflow"))
    assert run.finish()[-1] == last
    run.source.close()
    assert run.status(cable.near) == (False, 2001 - dropped, dropped)


@contextlib.contextmanager
def steady_traffic(cable):
    frame, done = cable.frame(), threading.Event()

    def send():
        with cable.sender() as sender:
            for _ in range(100_000):
                if done.wait(0.0002):
                    return
                sender.send(frame)

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_nothing_enters_before_the_filter(cable, capture):
    with steady_traffic(cable):
        assert capture(cable.near, bpf_filter="tcp").finish() == []


def test_stopping_ends_although_traffic_goes_on(cable, capture):
    with steady_traffic(cable):
        run = capture(cable.near)
        eventually(lambda: run.items)
        assert run.finish()


@pytest.mark.parametrize("step", [-HOUR, HOUR])
def test_a_clock_step_holds_nothing_up(cable, capture, monkeypatch, step):
    """The kernel's stamps keep the old time, as do those of the frames that are in a ring at a real step."""
    run = capture(cable.near, "lo")
    eventually(lambda: run.ticks)
    monkeypatch.setattr("netwatch.sources.wall_clock.time_ns", lambda: time.time_ns() + step)
    with steady_traffic(cable):
        eventually(lambda: len(run.contents) > 100)
        eventually(lambda: abs(run.ticks[-1] - step - time.time_ns()) < HOUR / 2)
        run.finish()


@pytest.mark.parametrize("promiscuous", [True, False])
def test_promiscuous_mode_lasts_as_long_as_the_capture(cable, capture, promiscuous):
    def is_promiscuous():
        return b"promiscuity 1" in subprocess.check_output(["ip", "-details", "link", "show", cable.near])

    check_capture([cable.near], "udp")
    run = capture(cable.near, promiscuous=promiscuous, reading=False)
    assert is_promiscuous() == promiscuous
    run.finish()
    run.source.close()
    assert not is_promiscuous()


@pytest.mark.parametrize(
    ("away", "back", "fault"),
    [
        ("ip link set near1 down", "ip link set near1 up", "down"),
        ("ip link set far1 down", "ip link set far1 up", "no carrier"),
        ("ip link delete near1", None, "gone"),
        ("ip link set near1 down; ip link set near1 name other", "ip link set other name near1 up", "gone"),
    ],
)
def test_an_interface_goes_and_returns(shell, cable, capture, caplog, away, back, fault):
    caplog.set_level(logging.INFO, "netwatch.sources.interfaces")
    run, wanted = capture(cable.near, "lo", bpf_filter="udp port 53"), cable.frame(port=53)
    eventually(lambda: run.status(cable.near).is_up)
    caplog.clear()
    cable.send(wanted)
    shell(away)
    eventually(lambda: not run.status(cable.near).is_up)
    ticks = len(run.ticks)
    eventually(lambda: len(run.ticks) > ticks + 1)
    assert run.status("lo").is_up
    assert caplog.messages.count(f"interface near1: {fault}; waiting for it") == 1
    shell(back) if back else cable.lay()
    eventually(lambda: run.status(cable.near).is_up)
    cable.send(cable.frame(port=9), wanted)
    assert run.finish() == [wanted, wanted]
    assert run.status(cable.near) == (True, 2, 0)
    assert caplog.messages[-1] == "interface near1: capturing again"


def test_an_interface_that_was_replaced_unseen_is_followed(shell, cable, capture):
    run = capture(cable.near, reading=False)
    cable.send(first := cable.frame(port=1))
    shell("ip link delete near1")
    cable.lay()
    run.read()
    eventually(lambda: len(run.ticks) > 1 and run.status(cable.near).is_up)
    cable.send(second := cable.frame(port=2))
    assert run.finish() == [first, second]


def test_an_interface_that_is_down_at_the_start_is_waited_for(shell, cable, capture):
    shell("ip link set near1 down")
    with pytest.raises(InputError, match="syntax error"):
        check_capture([cable.near], "udp prot 9")
    run = capture(cable.near, bpf_filter="udp port 9")
    assert not run.status(cable.near).is_up
    shell("ip link set near1 up")
    eventually(lambda: run.status(cable.near).is_up)
    cable.send(cable.frame(port=8), cable.frame())
    assert run.finish() == [cable.frame()]


@pytest.mark.parametrize(
    ("interfaces", "expression", "message"),
    [
        (["lo", "eth9"], "", "no interface 'eth9'; there are: far1, .*lo, near1, .*any"),
        (["x" * 40], "", "no interface"),
        (["lo\0"], "", "no interface"),
        ([], "", "at least one"),
        (["any", "lo"], "", "twice"),
        (["near1"], "tcp prot 80", "'tcp prot 80' is not valid on near1: .*syntax error"),
        (["near1"], "tcp\0 and port 80", "not valid"),
        (["any"], "vlan 7", "not valid on any"),
    ],
)
def test_checking_and_opening_refuse_alike(cable, interfaces, expression, message):
    with pytest.raises(InputError, match=message):
        check_capture(interfaces, expression)
    with pytest.raises(InputError, match=message):
        LiveCapture(interfaces, expression).open()


@pytest.mark.parametrize("megabytes", [0, 4096])
def test_the_buffer_size_has_limits(megabytes):
    with pytest.raises(InputError, match="from 1 to 4095"):
        LiveCapture(["lo"], buffer_megabytes=megabytes).open()


@pytest.mark.parametrize(
    ("capabilities", "outcome"), [("-all", "needs the capability CAP_NET_RAW"), ("-all,+net_raw", "is_up=True")]
)
def test_cap_net_raw_is_needed_and_enough(shell, capabilities, outcome):
    program = f"""from {LiveCapture.__module__} import *
try: source = LiveCapture(["lo"], "udp"); source.open(); source.prefixes(); source.capacity(); print(source.status())
except InputError as error: print(error)"""
    limited = ["setpriv", f"--bounding-set={capabilities}", "--inh-caps=-all"]
    assert outcome in subprocess.check_output([*limited, sys.executable, "-c", program], text=True)
