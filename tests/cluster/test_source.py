import gzip
import lzma
import random
import struct
from pathlib import Path

import pytest
from distributed import Client

from netwatch.cluster.source import SLICES_PER_CHECKPOINT, on_cluster
from netwatch.errors import InputError
from netwatch.sources.files import InputFiles
from netwatch.sources.streams import zstd
from netwatch.traffic.connections.table import TrackerLimits
from tests.cluster.archives import SECOND, compare, parts, pcap, pcapng, traffic
from tests.support import SMALL, datagram, expected_captures

PIECE = 300_000
PACKINGS = [bytes, gzip.compress, zstd.compress, lambda content: lzma.compress(content, preset=0)]


def write(folder, contents):
    for number, content in enumerate(contents):
        (folder / f"{number * 7 % 101}.pcap").write_bytes(content)
    return [folder]


def test_one_file_cut_inside_attacks_connections_and_datagrams(cluster, tmp_path):
    found = compare(cluster, write(tmp_path, [pcap(traffic())]), PIECE)
    assert len(found["incidents"]) >= 3
    assert found["totals"]["packets"] == len(traffic())
    assert found["totals"]["skipped"]["incomplete_fragments"] > 0


def test_a_full_table_evicts_the_same_connections(cluster, tmp_path):
    found = compare(cluster, write(tmp_path, [pcap(traffic())]), PIECE, TrackerLimits(connections=60))
    assert sum(count > 0 for count in found["totals"]["evicted"].values()) >= 2


def test_pcapng_whose_interfaces_change_and_whose_packets_may_lack_a_time(cluster, tmp_path):
    found = compare(cluster, write(tmp_path, [pcapng(traffic(), random.Random(1))]), PIECE)
    assert found["totals"]["packets"] == len(traffic())


@pytest.mark.parametrize("seed", range(3))
def test_sensors_that_overlap_with_rotated_and_compressed_files(cluster, tmp_path, seed):
    rng, sensors = random.Random(seed), [[] for _ in range(seed + 1)]
    for time, frame in traffic():
        # Coarse times tie across files, and jitter puts a file out of order.
        rng.choice(sensors).append((time - time % (SECOND // 10) - SECOND * (rng.random() < 0.1), frame))
    files = [rng.choice(PACKINGS)(pcap(part)) for sensor in sensors for part in parts(sensor, 30 // 3**seed, rng)]
    assert compare(cluster, write(tmp_path, files), PIECE)["totals"]["packets"] == len(traffic())


@pytest.mark.parametrize("pack", PACKINGS[:2], ids=["plain", "gzip"])
def test_wild_times_and_clock_steps_at_the_cuts(cluster, tmp_path, pack):
    rng, offset, packets = random.Random(2), 0, []
    for time, frame in traffic()[:500]:
        offset += rng.choice([-9000, 9000]) * (rng.random() < 0.05)
        packets.append((time + (offset + 50_000 * (rng.random() < 0.25)) * SECOND, frame))
    found = compare(cluster, write(tmp_path, [pack(pcap(packets))]), 12_000)
    assert found["totals"]["time_steps"] > 0
    assert "a time far from both" in found["warnings"][0]


def test_packets_that_hold_a_capture_mislead_the_guess_but_not_the_result(cluster, tmp_path):
    carried = pcap(traffic()[:60])[24:]
    packets = [(time, bytes(datagram(payload=carried))) for time, _ in traffic()[:40]]
    assert compare(cluster, write(tmp_path, [pcap(packets)]), 5 * len(carried))["totals"]["packets"] == 40


def test_damaged_and_foreign_files_give_the_same_warnings(cluster, tmp_path):
    plain, damaged, packed, broken = (pcap(traffic()[start::4]) for start in range(4))
    middle, broken = len(pcap(traffic()[1::4][:1500])), bytearray(gzip.compress(broken))
    broken[-8] ^= 1
    damaged = damaged[:middle] + b"\xff" * 16 + damaged[middle:]
    contents = [plain[:-9], damaged, gzip.compress(packed)[:-2000], broken, pcap([]), b"Taken on Monday"]
    assert len(compare(cluster, write(tmp_path, contents), PIECE)["warnings"]) == 5


def test_an_archive_without_packets(cluster, tmp_path):
    assert compare(cluster, write(tmp_path, [pcap([])]), PIECE)["totals"]["packets"] == 0


def test_an_error_deep_in_a_file_is_the_usual_one(cluster, tmp_path):
    files = InputFiles(write(tmp_path, [pcap(traffic()) + pcap(traffic()[:50], link_type=147)]))
    with pytest.raises(InputError, match="link type 147"), on_cluster(files, cluster.address) as source:
        list(source.batches())


def test_relative_paths_count_from_the_client(cluster, tmp_path, monkeypatch):
    write(tmp_path, [pcap(traffic()[:50])[:-1]])
    monkeypatch.chdir(tmp_path)
    assert compare(cluster, [Path("0.pcap")], PIECE)["warnings"][0].startswith("0.pcap is cut short")


def test_flow_logs(cluster, tmp_path):
    header = (
        "#fields\tts\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\tduration\torig_bytes\tresp_bytes\tconn_state\n"
    )
    rows = [
        f"{1.7e9 + port / 50}\t192.0.2.7\t4000\t192.0.2.1\t{port}\ttcp\t0.1\t0\t0\tREJ\n" for port in range(1, 3001)
    ]
    logs = [(header + "".join(rows[start::3]) + rows[0].replace("4000", "x")).encode() for start in range(3)]
    found = compare(cluster, write(tmp_path, logs), PIECE)
    assert (found["totals"]["flow_records"], len(found["incidents"]), len(found["warnings"])) == (3000, 1, 3)


def test_flow_exports_are_read_or_hinted_at(cluster, tmp_path):
    record = struct.pack("!2I8x4I2HxBB9x", 0xC0000207, 0xC0000201, 1, 40, 1000, 1000, 4000, 80, 2, 6)
    frame = bytes(datagram(dport=2055, payload=struct.pack("!2H4I4x", 5, 1, 2000, 1_700_000_000, 0, 0) + record))
    paths = write(tmp_path, [pcap([(time, frame) for time, _ in traffic()[:4700]])])
    assert compare(cluster, paths, PIECE, flow_exports=True)["totals"]["flow_records"] == 4700
    assert "--flow-exports" in compare(cluster, paths, PIECE)["warnings"][0]


def test_the_public_captures_as_one_archive(cluster, data):
    assert compare(cluster, list(expected_captures(data / "captures")), 2 * PIECE)["totals"]["packets"] > 10_000


def test_neither_what_is_read_ahead_nor_what_a_loss_would_redo_grows_with_the_archive(cluster, tmp_path):
    def on_hand(dask_scheduler):
        tasks = [(task.prefix.name, task.state) for task in dask_scheduler.tasks.values()]
        return sum(name == "track" for name, _ in tasks), tasks.count(("read_range", "memory"))

    files = InputFiles(write(tmp_path, [pcap(traffic())]))
    with Client(cluster.address) as client, on_cluster(files, cluster.address, SMALL, PIECE // 3) as source:
        steps, pieces = zip(*(client.run_on_scheduler(on_hand) for _ in source.batches()), strict=True)
    assert len(steps) > 4 * SLICES_PER_CHECKPOINT
    assert 1 < max(steps) <= 2 * SLICES_PER_CHECKPOINT
    assert 1 < max(pieces) <= 15
