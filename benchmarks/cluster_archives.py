"""Stretches a capture over some hours, and stores it in the ways that archives are kept."""

import contextlib
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from netwatch.compiling import Array, kernel
from netwatch.hashing import SECRET
from netwatch.sources.files import InputFiles
from netwatch.sources.streams import zstd  # type: ignore[attr-defined]
from netwatch.traffic.decoding.decoder import Decoder
from netwatch.traffic.frames import FrameBatch
from netwatch.units import HOUR, MINUTE, SECOND

DURATION, ROTATION = 3 * HOUR, 5 * MINUTE
RECORD_HEADER = 16


class Layout(NamedTuple):
    rotation: int
    sensors: int = 1
    is_compressed: bool = False


LAYOUTS = {
    "one-file": Layout(2 * DURATION),
    "rotated": Layout(ROTATION),
    "rotated-zstd": Layout(ROTATION, is_compressed=True),
    "two-sensors": Layout(ROTATION, sensors=2),
}


def write_archive(capture: Path, layout: Layout, folder: Path) -> None:
    """The capture must have one link type. Each connection goes to one sensor."""
    spans = [(batch.frames["time"].min(), batch.frames["time"].max()) for batch in _batches(capture)]
    first, last = np.min(spans), np.max(spans)
    decoder, files = Decoder(np.array([(1 << 40, 3 << 50)], SECRET)), dict[int, Any]()
    with contextlib.ExitStack() as stack:
        for data, frames in _batches(capture):
            keys = np.concatenate([each.packets["connection_key"] for each in decoder.decode(FrameBatch(data, frames))])
            elapsed = ((frames["time"] - first) * ((DURATION - SECOND) / (last - first))).astype(np.int64)
            frames["time"] = first + elapsed
            numbers = elapsed // layout.rotation * layout.sensors + (keys >> 20) % layout.sensors
            for number in np.unique(numbers).tolist():
                if number not in files:
                    opened: Any = zstd.open if layout.is_compressed else open
                    files[number] = stack.enter_context(opened(folder / f"{number:04}.pcap", "wb"))
                    files[number].write(struct.pack("<IHH8xII", 0xA1B23C4D, 2, 4, 1 << 18, frames["link_type"][0]))
                files[number].write(_records(data, frames[numbers == number]).data)


def _batches(capture: Path) -> Iterator[FrameBatch]:
    return (batch for batch in InputFiles([capture]).batches() if isinstance(batch, FrameBatch))


def _records(data: Array, frames: Array) -> Array:
    fields = [*np.divmod(frames["time"], SECOND), frames["captured_length"], frames["wire_length"]]
    out = np.empty(RECORD_HEADER * len(frames) + frames["captured_length"].sum(), np.uint8)
    copy_records(np.stack(fields, axis=1).astype("<u4").view(np.uint8), data, frames, out)
    return out


@kernel
def copy_records(headers: Array, data: Array, frames: Array, out: Array) -> None:
    at = 0
    for number in range(len(frames)):
        for source in (headers[number], data[frames[number].offset :][: frames[number].captured_length]):
            for byte in range(len(source)):
                out[at + byte] = source[byte]
            at += len(source)
