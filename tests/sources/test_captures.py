import gzip
import lzma
import random
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netwatch.errors import InputError
from netwatch.sources.captures.reader import read_capture
from netwatch.sources.captures.stray_times import StrayTimes
from netwatch.sources.files import InputFiles
from netwatch.sources.merging import merge_captures
from netwatch.sources.streams import open_stream, zstd
from tests.support import batch, cut, nanoseconds, pcap_bytes

PACKETS = [(n / 100, random.Random(n).randbytes(20 + 7 * n)) for n in range(200)]
FRAMES = [(nanoseconds(seconds), 1, data) for seconds, data in PACKETS]
COMPRESSORS = [gzip.compress, lzma.compress, zstd.compress]


def listed(batches):
    return [
        (time, link_type, data[offset : offset + captured].tobytes())
        for data, frames in batches
        for time, offset, _, captured, link_type in frames.tolist()
    ]


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "capture").write_bytes(content)
        files = InputFiles([tmp_path / "capture"])
        return listed(files.batches()), files.notes.warnings

    return read


def block(kind, body, order="<"):
    body += bytes(-len(body) % 4)
    return struct.pack(f"{order}II", kind, len(body) + 12) + body + struct.pack(f"{order}I", len(body) + 12)


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link_type=1, resolution=None, offset=None, order="<"):
    options = b"" if resolution is None else struct.pack(f"{order}HHB3x", 9, 1, resolution)
    options += b"" if offset is None else struct.pack(f"{order}HHq", 14, 8, offset)
    return block(1, struct.pack(f"{order}HHI", link_type, 0, 0) + options, order)


def packet(number, ticks, data, order="<"):
    return block(6, struct.pack(f"{order}5I", number, *divmod(ticks, 2**32), len(data), len(data)) + data, order)


PCAPNG = section() + interface() + b"".join(packet(0, time // 1000, data) for time, _, data in FRAMES)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("nano", [False, True])
def test_pcap_in_each_byte_order_and_resolution(read, order, nano):
    assert read(pcap_bytes(PACKETS, order=order, nano=nano)) == (FRAMES, [])


@pytest.mark.parametrize("compress", COMPRESSORS)
@pytest.mark.parametrize("content", [pcap_bytes(PACKETS), PCAPNG], ids=["pcap", "pcapng"])
def test_compression_is_known_by_content_and_may_have_several_members(read, compress, content):
    assert read(compress(content[:1001]) + compress(content[1001:])) == (FRAMES, [])


@pytest.mark.parametrize("content", [pcap_bytes(PACKETS), PCAPNG], ids=["pcap", "pcapng"])
@pytest.mark.parametrize("chunk_bytes", [1, 97, 4096])
def test_the_size_of_reads_changes_nothing(tmp_path, content, chunk_bytes):
    (tmp_path / "capture").write_bytes(content)
    with open_stream(tmp_path / "capture") as stream:
        assert listed(read_capture(stream, pytest.fail, chunk_bytes)) == FRAMES


def test_pcaps_joined_with_cat(read):
    frames, warnings = read(pcap_bytes(PACKETS[:5]) + pcap_bytes(PACKETS[5:9], link_type=101, order=">", nano=True))
    assert (frames, warnings) == (FRAMES[:5] + [(time, 101, data) for time, _, data in FRAMES[5:9]], [])


def test_b12_link_type_and_resolution_are_kept_per_interface_and_reset_per_section(read):
    first = section() + interface(1) + interface(113, 9) + packet(0, 5_000_001, b"a") + packet(1, 5_000_001, b"b")
    second = section(">") + interface(101, 3, offset=100, order=">") + packet(0, 7, b"c", ">")
    assert read(first + second)[0] == [(5_000_001_000, 1, b"a"), (5_000_001, 113, b"b"), (100_007_000_000, 101, b"c")]


def test_b13_times_are_exact_nanoseconds(read):
    time = 1573830016_444223380
    classic = struct.pack("<IHH8xII4I", 0xA1B23C4D, 2, 4, 65535, 1, *divmod(time, 10**9), 1, 1) + b"x"
    decimal = section() + interface(1, 9) + packet(0, time, b"x")
    binary = section() + interface(1, 0x80 | 32) + packet(0, -(-time * 2**32 // 10**9), b"x")
    picoseconds = section() + interface(1, 12, offset=1573830016) + packet(0, 444223380_000, b"x")
    assert [read(each)[0][0][0] for each in (classic, decimal, binary, picoseconds)] == [time] * 4


@pytest.mark.parametrize("content", [pcap_bytes(PACKETS), PCAPNG], ids=["pcap", "pcapng"])
@pytest.mark.parametrize("missing", [1, 1400])
def test_a_file_cut_short_gives_everything_before_the_cut(read, content, missing):
    frames, (warning,) = read(content[:-missing])
    assert frames == FRAMES[:-1]
    assert "is cut short; the 199 packets before that were read" in warning


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_compressed_file_cut_short_gives_what_can_be_unpacked(read, compress):
    frames, (warning,) = read(compress(pcap_bytes(PACKETS))[:-3000])
    assert frames == FRAMES[: len(frames)]
    assert len(frames) > 150
    assert "is cut short" in warning


@pytest.mark.parametrize("garbage", [b"\xff" * 64, bytes(64)])
@pytest.mark.parametrize("content", [pcap_bytes(PACKETS), PCAPNG], ids=["pcap", "pcapng"])
def test_damage_ends_the_file_with_its_place_named(read, content, garbage):
    frames, (warning,) = read(content + garbage)
    assert frames == FRAMES
    assert f"damaged at byte {len(content):,}" in warning


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"hello, world\n", "hello, world"),
        (b"snoop\0\0\0" + bytes(20), "is a snoop capture"),
        (b"BZh91AY", "bzip2"),
        (pcap_bytes([])[:10], "is cut short"),
        (pcap_bytes([]) + b"\xff" * 40, "is damaged at byte 24"),
        (b"\x1f\x8b" + b"\xff" * 40, "damaged compression"),
        (section() + packet(0, 0, b"x"), "is damaged"),
        (pcap_bytes([b"x"], link_type=147), "link type 147"),
        (section() + interface(1) + interface(189) + packet(0, 0, b"x") + packet(1, 0, b"x"), "link type 189"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_an_error_that_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_damaged_files_give_frames_or_an_input_error(read):
    rng, outcomes = random.Random(1), set()
    for _ in range(600):
        content = bytearray(rng.choice([pcap_bytes(PACKETS[:4]), PCAPNG[:300], gzip.compress(PCAPNG[:300])]))
        for _ in range(rng.randint(1, 4)):
            content[rng.randrange(len(content))] = rng.choice([0, 1, 0x80, 0xFF, rng.randrange(256)])
        try:
            frames, _ = read(content)
            assert all(0 <= time < 2**63 for time, _, _ in frames)
            outcomes.add("read")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_a_folder_is_one_stream_in_time_order_whatever_its_files_are_called(tmp_path):
    (tmp_path / "day").mkdir()
    (tmp_path / "ring10").write_bytes(pcap_bytes(PACKETS[150:]))
    (tmp_path / "day" / "ring2.gz").write_bytes(gzip.compress(pcap_bytes(PACKETS[:150:2])))
    (tmp_path / "ring9").write_bytes(pcap_bytes(PACKETS[1:150:2]))
    (tmp_path / "header-only").write_bytes(pcap_bytes([]))
    (tmp_path / "README").write_text("Taken on Monday")
    files = InputFiles([tmp_path, tmp_path / "ring9"])
    assert listed(files.batches()) == FRAMES
    (warning,) = files.notes.warnings
    assert "README" in warning
    assert files.bytes_read == files.size - len("Taken on Monday")


def test_a_file_is_read_once_whatever_links_lead_to_it(tmp_path):
    (day := tmp_path / "day").mkdir()
    (day / "a").write_bytes(pcap_bytes(PACKETS))
    for name, target in (
        ("day/latest", "a"),
        ("day/loop", "."),
        ("day/gone", "nothing"),
        ("day/self", "self"),
        ("today", "day"),
    ):
        (tmp_path / name).symlink_to(target)
    assert listed(InputFiles([tmp_path, tmp_path / "today", tmp_path / "today" / "a"]).batches()) == FRAMES


def test_a_folder_without_captures_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no files"):
        InputFiles([tmp_path])
    for name in "ab":
        (tmp_path / name).write_text("notes")
    with pytest.raises(InputError, match="notes"):
        list(InputFiles([tmp_path]).batches())


@given(st.lists(st.lists(st.integers(0, 30), min_size=1).map(sorted), min_size=1, max_size=4), st.integers(1, 9))
def test_merging_is_a_stable_sort(captures, size):
    captures.sort(key=lambda times: times[0])
    batches = [batch([(time, f"{n}.{k}".encode()) for k, time in enumerate(each)]) for n, each in enumerate(captures)]
    merged = merge_captures([(each, iter(cut([each], size))) for each in batches])
    assert listed(merged) == sorted(listed(batches), key=lambda frame: frame[0])


@pytest.mark.parametrize("junk", [gzip.compress(PCAPNG)[:30], pcap_bytes([])[:10], b"PK\3\4 a document", b""])
def test_one_unusable_file_does_not_cost_the_rest_of_a_folder(tmp_path, junk):
    (tmp_path / "good").write_bytes(PCAPNG)
    (tmp_path / "newest").write_bytes(junk)
    files = InputFiles([tmp_path])
    assert listed(files.batches()) == FRAMES
    assert ["newest" in warning for warning in files.notes.warnings] == [True]


@given(st.lists(st.sampled_from([0, 1, 2, 10**5, 10**6]), min_size=1), st.integers(1, 5))
def test_a_lone_wild_time_is_replaced_but_a_lasting_jump_is_not(times, size):
    expected = list(times)
    for at in range(1, len(times) - 1):
        before, here, after = expected[at - 1 : at + 2]
        if abs(after - before) <= 3600 < min(abs(here - before), abs(here - after)):
            expected[at] = before
    strays, batches = StrayTimes(), cut([batch([(time, b"x") for time in times])], size)
    repaired = [mended for each in batches for mended in strays.mend(each)] + list(strays.release())
    assert [time for time, _, _ in listed(repaired)] == list(map(nanoseconds, expected))
    assert len(strays.warnings()) == (expected != times)
