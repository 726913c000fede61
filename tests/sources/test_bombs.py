"""Real input that packs very well is no bomb. The bombs themselves are in tests/fuzzing/test_limits.py."""

import io

import pyarrow as pa
import pyarrow.parquet
import pytest

from netwatch.sources import bombs
from netwatch.sources.files import InputFiles
from netwatch.sources.streams import zstd
from netwatch.sources.tables.opening import open_sheet
from tests.sources.test_captures import interface, section
from tests.sources.test_logs import TABLE
from tests.support import pcap_bytes


@pytest.fixture
def path(tmp_path, monkeypatch):
    """Without the allowance that small files get."""
    monkeypatch.setattr(bombs, "FREE_RECORDS", 0)
    monkeypatch.setattr(bombs, "FREE_BYTES", 0)
    return tmp_path / "input"


def test_large_packets_of_zeros_are_read(path):
    capture = pcap_bytes([bytes(65_000)] * 500)
    assert len(capture) > 2000 * path.write_bytes(zstd.compress(capture))
    assert sum(len(batch.frames) for batch in InputFiles([path]).batches()) == 500


@pytest.mark.parametrize(
    ("content", "batches"),
    [((section() + interface()) * 500, 0), (TABLE.encode() + b"#\n" * 5000, 1)],
    ids=["ng", "log"],
)
def test_a_plain_file_is_never_a_bomb(path, content, batches):
    path.write_bytes(content)
    assert len(list(InputFiles([path]).batches())) == batches


@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_text_reads_the_same_in_every_encoding_and_across_batches(path, encoding):
    texts, file = [f"name {number * 7919 % 30_011}" for number in range(40_000)], io.BytesIO()
    pyarrow.parquet.write_table(
        pa.table({"a": texts}), file, 25_000, use_dictionary=not encoding, column_encoding=encoding
    )
    path.write_bytes(file.getvalue())
    cells = open_sheet(path).columns["a"]
    assert cells.texts.take(cells.codes).to_pylist() == texts
