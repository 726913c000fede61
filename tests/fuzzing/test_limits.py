"""Absurd input is refused by the real command, which the kernel would end if it took much memory or processor time."""

import bz2
import gzip
import io
import json
import lzma
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from netwatch.sources.streams import zstd
from tests.fuzzing import commands
from tests.fuzzing.tables import sample_head
from tests.fuzzing.traffic import over_ipv4
from tests.sources import test_exports as exports
from tests.sources import test_logs as logs
from tests.sources.test_captures import block, interface, section
from tests.support import SAMPLE, pcap_bytes

# In a small process of its own, since a child's peak memory starts from its parent's.
CAPPING = """
import resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""
MOST_RESIDENT_KILOBYTES = 600_000
MEMBER_BYTES = 1 << 22
PACKERS = {"gzip": gzip.compress, "xz": lambda data: lzma.compress(data, preset=0), "zstd": zstd.compress}
ANALYZE, HEALTH, ACCESS = ["analyze"], ["health", "-o", "-"], ["access", "--label", "action"]
WITH_MODEL, WITH_RULES = ["analyze", SAMPLE, "--model"], ["analyze", SAMPLE, "--rules"]
PCAP_HEADER, TINY_PACKET = pcap_bytes([]), pcap_bytes([b"x"])[24:]
LOG_COLUMNS = {"ts": 1.7e9, "id.orig_h": "192.0.2.1", "id.resp_h": "192.0.2.2", "proto": "tcp", "conn_state": "SF"}


def bomb(packer, head, unit):
    """Unpacks to 16 GiB."""
    pack = PACKERS[packer]
    return pack(head) + pack(unit * (MEMBER_BYTES // len(unit))) * 4096


def parquet(columns, groups=1, **options):
    file, table = io.BytesIO(), pa.table(columns)
    with pyarrow.parquet.ParquetWriter(file, table.schema, compression="zstd", store_schema=False, **options) as writer:
        for _ in range(groups):
            writer.write_table(table)
    return file.getvalue()


def repeated(value, rows):
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [value])


def constant_log(rows, groups=1, **others):
    return parquet({name: repeated(value, rows) for name, value in (LOG_COLUMNS | others).items()}, groups)


def belied_column():
    """Its schema says that a value is required, and its statistics that it is optional."""
    return parquet({"rtt_ms": ["20"]}).replace(b"\x25\x02\x18\x06rtt_ms", b"\x25\x00\x18\x06rtt_ms")


def archive(members):
    file = io.BytesIO()
    envelope = json.dumps({"format": "netwatch-model", "version": 1, "kind": "classifier", "model": {}})
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as opened:
        for name, content in ({"header.json": envelope} | members).items():
            opened.writestr(name, content)
    return file.getvalue()


def lying_archive(method, packed):
    """Its one member claims to unpack to 100 bytes."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as opened:
        opened.writestr("header.json", packed)
        opened.filelist[0].compress_type, opened.filelist[0].file_size = method, 100
    return file.getvalue()


def endless_deflate():
    packer = zlib.compressobj(wbits=-15)
    return (packer.compress(bytes(MEMBER_BYTES)) + packer.flush(zlib.Z_FULL_FLUSH)) * 1024


def npy(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return file.getvalue()


def aliases():
    levels = "".join(f"  - &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
    return f"version:\n  - &a0 x\n{levels}".encode()


def huge_xz_dictionary():
    data = lzma.compress(PCAP_HEADER, preset=0)
    header = data[12:16] + bytes([40]) + data[17:20]  # 4 GiB
    return data[:12] + header + zlib.crc32(header).to_bytes(4, "little") + data[24:]


REFUSED = {
    "zeros, gzip": (ANALYZE, lambda: bomb("gzip", b"", b"\0"), "not a capture"),
    "zeros in a capture, xz": (ANALYZE, lambda: bomb("xz", PCAP_HEADER, b"\0"), "damaged at byte 24"),
    "zeros in a table, zstd": (HEALTH, lambda: bomb("zstd", b"", b"\0"), "too many bytes"),
    **{
        f"tiny packets, {name}": (ANALYZE, lambda name=name: bomb(name, PCAP_HEADER, TINY_PACKET), "too many records")
        for name in PACKERS
    },
    "endless line in a log, zstd": (ANALYZE, lambda: bomb("zstd", logs.TABLE.encode(), b"1"), "longer than"),
    "endless line in a table, gzip": (HEALTH, lambda: bomb("gzip", b"time,rtt\n", b"1"), "too many bytes"),
    "endless line of requests, xz": (ACCESS, lambda: bomb("xz", b"user,action\n", b"1"), "longer than"),
    "comments in a log": (ANALYZE, lambda: bomb("zstd", logs.TABLE.encode(), b"#\n"), "too many records"),
    "blank lines of requests": (ACCESS, lambda: bomb("zstd", b"user,action\n", b"\n"), "too many records"),
    "zstd window": (ANALYZE, lambda: b"\x28\xb5\x2f\xfd\0\xa8\x09\0\0x", "too much memory"),
    "xz dictionary": (ANALYZE, huge_xz_dictionary, "Memory usage limit"),
    "pcapng block": (ANALYZE, lambda: section() + struct.pack("<III", 6, 2**32 - 4, 0), "impossible length"),
    "pcapng interfaces": (ANALYZE, lambda: section() + interface() * 70_000, "65,536 interfaces"),
    "pcapng sections": (ANALYZE, lambda: bomb("zstd", b"", section()), "too many records"),
    "pcapng empty blocks": (ANALYZE, lambda: bomb("zstd", section(), block(5, b"")), "too many"),
    "JSON nesting in a log": (ANALYZE, lambda: (logs.FLOW_EVENT[:-2] + ',"a":' + "[" * 10**5).encode(), "nested"),
    "JSON nesting in requests": (ACCESS, lambda: b'{"action":"allow","a":' + b"[" * 60_000, "line 1"),
    "JSON nesting in a model": (WITH_MODEL, lambda: archive({"header.json": "[" * 10**6}), "damaged"),
    "model header": (WITH_MODEL, lambda: archive({"header.json": "[" + "[]," * 10**7}), "header of more than"),
    "model members": (WITH_MODEL, lambda: archive({f"{n}.npy": npy((0,)) for n in range(2000)}), "100 members"),
    "model size, deflate": (WITH_MODEL, lambda: lying_archive(zipfile.ZIP_DEFLATED, endless_deflate()), "damaged"),
    "model size, bzip2": (WITH_MODEL, lambda: lying_archive(zipfile.ZIP_BZIP2, bz2.compress(bytes(999))), "method"),
    "npy shape": (WITH_MODEL, lambda: archive({"a.npy": npy((2**20, 2**20))}), "damaged"),
    "npy header": (WITH_MODEL, lambda: archive({"a.npy": b"\x93NUMPY\2\0\xff\xff\xff\xff" + bytes(10**7)}), "damaged"),
    "YAML aliases": (["train-health", "-o", "model", "--rules"], aliases, "aliases make it larger"),
    "YAML nesting": (WITH_RULES, lambda: b"[" * 10**6, "nested more than 32"),
    "Parquet rows in a table": (HEALTH, lambda: constant_log(10**6, groups=8), "too many bytes"),
    "Parquet rows in a log": (ANALYZE, lambda: constant_log(10**6, groups=2), "too many records"),
    "Parquet text in every row": (ANALYZE, lambda: constant_log(20_000, proto="x" * 10**5), "too many bytes"),
    "Parquet page": (HEALTH, lambda: parquet({"rtt": ["1" * 30_000_000]}), "too many bytes"),
    "Parquet column description": (HEALTH, belied_column, "histogram size mismatch"),
    "Parquet behind gzip": (ANALYZE, lambda: bomb("gzip", b"PAR1", b"\0"), "too many bytes"),
    "columns": (HEALTH, lambda: b"a," * 50_000 + b"\n", "may have 10,000"),
}


def capped(folder, *arguments):
    """The exit status, the output and the messages."""
    command = [sys.executable, "-c", CAPPING, sys.executable, "-m", "netwatch", *arguments]
    run = subprocess.run(command, capture_output=True, text=True, cwd=folder, timeout=300)
    out, _, kilobytes = run.stdout.rstrip().rpartition("\n")
    assert int(kilobytes) < MOST_RESIDENT_KILOBYTES
    return run.returncode, out, run.stderr


def export_capture(datagrams):
    """Of (exporter's number, payload) pairs."""
    return pcap_bytes(
        over_ipv4(number.to_bytes(4), bytes(4), 17, struct.pack("!HHH2x", 1, 2055, 8 + len(payload)) + payload)
        for number, payload in datagrams
    )


@pytest.fixture(scope="module", autouse=True)
def compiled(tmp_path_factory):
    """So that the caps measure reading, not compiling."""
    path = tmp_path_factory.mktemp("small") / "input"
    for command, content in [
        (ANALYZE, SAMPLE.read_bytes()),
        (ANALYZE, section() + interface()),
        (ANALYZE, (logs.TABLE + logs.FLOW_EVENT).encode()),
        (ACCESS, sample_head("access.csv")),
        ([*ANALYZE, "--flow-exports"], export_capture([(1, exports.v5())])),
    ]:
        commands.netwatch(*command, commands.written(path, content))


@pytest.mark.parametrize("name", REFUSED)
def test_refused(tmp_path, name):
    command, make, reason = REFUSED[name]
    status, _, messages = capped(tmp_path, *command, commands.written(tmp_path / "input", make()))
    assert (status, messages.count("error:"), "Traceback" in messages) == (1, 1, False), messages
    assert reason in messages


def new_templates(number, count):
    definitions = (struct.pack("!4H", 256 + each, 1, 1000 + number % 9000, 4) for each in range(count))
    return exports.v9(exports.a_set(0, b"".join(definitions)))


@pytest.mark.parametrize(("exporters", "datagrams", "templates"), [(1, 500, 8000), (20_000, 20_000, 100)])
def test_a_flood_of_templates_or_exporters_is_counted_and_the_rest_is_read(tmp_path, exporters, datagrams, templates):
    flood = [(2 + number % exporters, new_templates(number, templates)) for number in range(datagrams)]
    before, after = (1, exports.v9(exports.template(exports.PLAIN))), (1, exports.v9(exports.records(exports.PLAIN)))
    path = commands.written(tmp_path / "input", export_capture([before, *flood, after]))
    status, out, _ = capped(tmp_path, "analyze", "--flow-exports", "--json", path)
    totals = json.loads(out)["totals"]
    assert (status, totals["flow_records"]) == (0, 1)
    assert totals["skipped"]["too_many_templates"] > 0.9 * datagrams
