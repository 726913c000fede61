"""A Parquet table as CSV, so that its values go through the same checks as any log's."""

import io
import tempfile
from collections.abc import Iterator

import pyarrow.csv

from netwatch.errors import InputError
from netwatch.sources.logs.faults import quoted
from netwatch.sources.logs.recognition import is_known_name
from netwatch.sources.logs.text import chunks
from netwatch.sources.parquet import PARQUET_DAMAGE, Parquet, spelled_out_bytes
from netwatch.sources.streams import ByteStream


def parquet_as_csv(stream: ByteStream) -> Iterator[bytes]:
    try:
        # Parquet is read from its end, which a stream cannot do.
        with tempfile.TemporaryFile() as copy:
            for chunk in chunks(stream):
                stream.guard.check_held(stream.position)
                copy.write(chunk)
            table = Parquet(copy, stream.guard)
            names = [name for name in table.schema.names if is_known_name(name)]
            yield ",".join(names or table.schema.names).encode() + b"\n"
            for batch in table.batches(names):
                stream.guard.check_held(spelled_out_bytes(batch))
                text = io.BytesIO()
                pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
                yield text.getvalue()
    except PARQUET_DAMAGE as error:
        raise InputError(f"{stream.name} cannot be read as Parquet: {stream.fault or quoted(str(error))}") from error
