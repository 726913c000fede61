"""Round trips from data, on a simulated path whose true delay is known. Times are in microseconds."""

import bisect
import itertools
import random
import socket
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netwatch.traffic.connections import tracker
from netwatch.traffic.observer import Observer
from tests.support import A6, B6, SMALL, A, B, Dialogue, batch, cut, observe

SIZE, RAW_IP = 1000, 101
SYN, ACK = 2, 16
STEADY = range(0, 4_000_000, 900)


def segment(from_sender, flags, sequence, acknowledgement, length=0, timestamps=None):
    ends = [(socket.inet_aton(A), 40000), (socket.inet_aton(B), 5001)]
    (source, sport), (target, dport) = ends if from_sender else ends[::-1]
    options = struct.pack("!4B2I", 1, 1, 8, 10, *(each % 2**32 for each in timestamps)) if timestamps else b""
    numbers = sequence % 2**32, acknowledgement % 2**32
    tcp = struct.pack("!2H2I2B3H", sport, dport, *numbers, (20 + len(options)) << 2, flags, 65535, 0, 0) + options
    ip = struct.pack("!2B3H2BH", 0x45, 0, 20 + len(tcp) + length, 0, 0, 64, 6, 0) + source + target
    return ip + tcp + bytes(length)


def transfer(sends, to_sender, to_receiver, timestamps=True, handshake=True, delayed_ack=40_000, first=1, lost=()):
    """What a sensor at those one-way delays sees. The receiver acknowledges every second segment, or after a delay.

    Segments whose numbers are in `lost` vanish behind the sensor, and are sent again 300 ms later.
    """
    one_way, seen = to_sender + to_receiver, []
    if handshake:
        seen += [
            (-3 * one_way + to_sender, segment(True, SYN, first - 1, 0)),
            (-2 * one_way + to_receiver, segment(False, SYN | ACK, 0, first)),
            (-one_way + to_sender, segment(True, ACK, first, 1)),
        ]
    sent = sorted(
        [(time, n, n in lost) for n, time in enumerate(sends)] + [(sends[n] + 300_000, n, False) for n in lost]
    )
    arrivals = [(time + one_way, number) for time, number, vanishes in sent if not vanishes]
    acks, have, expected, waiting = [], set(), 0, 0
    for (time, number), (following, _) in itertools.pairwise([*arrivals, (np.inf, 0)]):
        have.add(number)
        while expected in have:
            expected += 1
        waiting += 1
        prompt = waiting == 2 or expected != number + 1
        if prompt or following > time + delayed_ack:
            acks.append(time if prompt else time + delayed_ack)
            waiting = 0
            stamps = (first + 10**4 + acks[-1] // 1000, 1) if timestamps else None
            seen.append((acks[-1] + to_receiver, segment(False, ACK, 1, first + SIZE * expected, 0, stamps)))
    for time, number, _ in sent:
        heard = bisect.bisect_right(acks, time - one_way)
        stamps = (10**4 + time // 1000, first + (10**4 + acks[heard - 1] // 1000 if heard else 0))
        frame = segment(True, ACK, first + SIZE * number, 1, SIZE, stamps if timestamps else None)
        seen.append((time + to_sender, frame))
    return [(time / 1e6, frame) for time, frame in sorted(seen, key=lambda each: each[0])]


def rows_of(batches):
    return np.concatenate([each.measurements.round_trips for each in Observer(SMALL, features=[]).observe(batches)])


def data_milliseconds(packets, link_type=RAW_IP, snap=None):
    return [1000 * seconds for seconds in observe([batch(packets, link_type, snap)]).data_round_trips]


@pytest.mark.parametrize("handshake", [True, False])
@pytest.mark.parametrize("to_sender", [20, 10_000, 24_980])
def test_a_one_way_transfer_gives_the_whole_round_trip_once_a_second_anywhere(to_sender, handshake):
    samples = data_milliseconds(transfer(STEADY, to_sender, 25_000 - to_sender, handshake=handshake))
    assert 3 <= len(samples) <= 4
    assert samples == pytest.approx([50] * len(samples), rel=0.04)


def test_numbers_that_wrap_change_nothing():
    plain = data_milliseconds(transfer(STEADY, 10_000, 15_000))
    for first in 2**31 - 11_500, 2**32 - 1_500_000:  # the timestamps wrap, and the sequence numbers
        assert data_milliseconds(transfer(STEADY, 10_000, 15_000, first=first)) == plain != []


def test_without_timestamps_the_handshake_stands_in_for_the_shorter_half_only():
    samples = data_milliseconds(transfer(STEADY, 5000, 20_000, timestamps=False))
    assert len(samples) >= 3 and samples == pytest.approx([50] * len(samples), rel=0.04)
    assert data_milliseconds(transfer(STEADY, 20_000, 5000, timestamps=False)) == []
    assert data_milliseconds(transfer(STEADY, 5000, 20_000, timestamps=False, handshake=False)) == []


def test_timestamps_that_were_cut_off_count_as_absent():
    packets = transfer(STEADY, 10_000, 15_000, handshake=False)
    assert data_milliseconds(packets, snap=52) != []
    assert data_milliseconds(packets, snap=50) == []


def test_samples_follow_a_change_of_delay():
    before = transfer(STEADY, 5000, 5000)
    after = transfer(range(5_000_000, 9_000_000, 900), 5000, 95_000, handshake=False, first=1 + SIZE * len(STEADY))
    samples = data_milliseconds(before + after)
    assert (samples[0], samples[-1]) == pytest.approx((20, 200), rel=0.05)


@pytest.mark.parametrize("timestamps", [True, False])
def test_lone_segments_whose_acks_are_all_delayed_give_no_sample(timestamps):
    assert data_milliseconds(transfer(range(0, 60_000_000, 100_000), 20, 200, timestamps)) == []


def test_a_server_that_thinks_before_each_answer_gives_no_sample():
    dialogue = Dialogue().open()
    for _ in range(100):
        dialogue.client("PA", b"query", after=0.0002).server("PA", b"answer", after=0.03)
    assert data_milliseconds(dialogue, link_type=1) == []


def test_repairs_do_not_inflate_samples():
    lost = {number for start in range(0, len(STEADY), 500) for number in (start, start + 7)}
    samples = data_milliseconds(transfer(STEADY, 20, 2500, lost=lost))
    assert samples and max(samples) < 7


def test_a_proxy_that_acknowledges_for_the_far_end_gives_no_sample():
    near = transfer(STEADY, 50, 50, handshake=False)
    assert data_milliseconds(near) != []
    assert data_milliseconds(transfer([], 50, 70_000) + near) == []


@given(
    st.integers(0, 2**32),
    st.tuples(*[st.sampled_from([20, 300, 4000, 40_000])] * 2),
    st.booleans(),
    st.sampled_from([5000, 40_000, 200_000]),
)
def test_no_pattern_of_pauses_and_losses_inflates_a_sample_much(seed, delays, timestamps, delayed_ack):
    chance = random.Random(seed)
    gaps = chance.sample([10, 100, 900, 3000, 15_000, 45_000, 250_000, 1_000_000], 3)
    sends = list(itertools.accumulate(chance.choices(gaps, [20, 4, 1], k=600)))
    lost = set(chance.sample(range(600), chance.choice([0, 5])))
    truth = 2 * sum(delays) / 1000
    for sample in data_milliseconds(transfer(sends, *delays, timestamps, delayed_ack=delayed_ack, lost=lost)):
        assert truth - 0.002 <= sample <= (truth + 2) * 4 / 3


def test_rows_do_not_depend_on_batches_or_on_room_in_the_output(monkeypatch):
    batches = [batch(transfer(STEADY, 10_000, 15_000), RAW_IP)]
    whole = rows_of(batches).tolist()
    assert rows_of(cut(batches, 37)).tolist() == whole
    monkeypatch.setattr(tracker, "ROWS_PER_BATCH", 1)
    assert rows_of(batches).tolist() == whole


def test_a_path_is_its_two_addresses_in_either_order_and_in_every_run():
    ends = [(A, B), (B, A), (A, "198.51.100.3"), (A6, B6), (B6, A6), (A6, "2001:db9::2")]
    packets = [each for n, pair in enumerate(ends) for each in Dialogue(*pair, sport=2000 + n, time=n).open().packets]
    rows = rows_of([batch(packets)])
    paths = rows["path"].tolist()
    assert rows["is_handshake"].all()
    assert [paths.index(path) for path in paths] == [0, 0, 2, 3, 3, 5]
    assert rows_of([batch(packets)])["path"].tolist() == paths
