import itertools
import random

import pytest

from netwatch.cluster.guessing import guess_start, was_right
from netwatch.sources.captures.reader import CaptureReader
from netwatch.sources.streams import open_stream
from tests.cluster.archives import pcap, pcapng, traffic


@pytest.mark.parametrize(
    ("write", "header", "size"),
    [(pcap, 24, lambda n: 16 + n), (lambda packets: pcapng(packets, random.Random(1)), 56, lambda n: 32 + n + -n % 4)],
    ids=["pcap", "pcapng"],
)
def test_guesses_in_ordinary_traffic_are_right_so_that_reading_stays_parallel(tmp_path, write, header, size):
    packets, path, rng = traffic()[:900], tmp_path / "capture", random.Random(1)
    path.write_bytes(write(packets))
    starts = list(itertools.accumulate((size(len(frame)) for _, frame in packets), initial=header))
    for number in rng.sample(range(1, 890), 60):
        with open_stream(path) as stream:
            before = CaptureReader(stream)
            list(before.read(stream, 4096, starts[number]))
        guess = guess_start(tmp_path, path, rng.randint(starts[number - 1] + 1, starts[number]), before)
        assert guess.position == starts[number]
        assert was_right(guess, packets[number][0], before)
