"""Models on disk: NumPy's .npz archive with a JSON header. Reading one never runs code from it."""

import json
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from netwatch.compiling import Array
from netwatch.drafts import draft_of
from netwatch.errors import InputError

FORMAT = "netwatch-model"
FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 256 * 2**20
MAX_HEADER_BYTES = 8 * 2**20
MAX_MEMBERS = 100
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # zipfile unpacks the others past their declared size
_HEADER = "header.json"


def dump_model(file: BinaryIO, kind: str, header: dict[str, Any], arrays: Mapping[str, Array]) -> None:
    """The same input gives the same bytes."""
    envelope = {"format": FORMAT, "version": FORMAT_VERSION, "kind": kind, "model": header}
    text = json.dumps(envelope, indent=1, sort_keys=True, allow_nan=False)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)  # a bare ZipInfo has a fixed date
        for name in sorted(arrays):
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, np.asarray(arrays[name], order="C"), allow_pickle=False)


def write_model(path: Path, kind: str, header: dict[str, Any], arrays: Mapping[str, Array]) -> None:
    """Replace `path` in one step."""
    try:
        with draft_of(path) as draft, draft.open("xb") as file:
            dump_model(file, kind, header, arrays)
    except OSError as error:
        raise InputError(f"{path}: cannot write the model: {error.strerror}") from error


def read_model(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and the arrays that `write_model` was given."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: cannot read the model: {error.strerror}") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            _check_extent(path, archive)
            with archive.open(_HEADER) as member:
                header = _open_envelope(path, json.loads(member.read(MAX_HEADER_BYTES)), kind)
            names = [name for name in archive.namelist() if name != _HEADER]
            return header, {name.removesuffix(".npy"): _read_array(archive, name) for name in names}
    except InputError:
        raise
    except Exception as error:  # zipfile, its decompressors and NumPy's parser share no narrower class
        raise InputError(f"{path}: damaged, or not a netwatch model") from error


def _check_extent(path: Path, archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path}: unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB, the limit for a model")
    if archive.getinfo(_HEADER).file_size > MAX_HEADER_BYTES:
        raise InputError(f"{path}: has a header of more than {MAX_HEADER_BYTES >> 20} MiB, the limit for a model")
    if len(members) > MAX_MEMBERS:
        raise InputError(f"{path}: has more than {MAX_MEMBERS} members, the limit for a model")
    if any(member.compress_type not in _BOUNDED_METHODS for member in members):
        raise InputError(f"{path}: is compressed by another method than deflate")


def _open_envelope(path: Path, envelope: dict[str, Any], kind: str) -> dict[str, Any]:
    if envelope["format"] != FORMAT:
        raise InputError(f"{path}: not a netwatch model")
    if envelope["version"] > FORMAT_VERSION:
        raise InputError(
            f"{path}: model format {envelope['version']} is too new; this netwatch reads up to {FORMAT_VERSION}"
        )
    if envelope["kind"] != kind:
        raise InputError(f"{path}: holds a model of kind {envelope['kind']!r}, not {kind!r}")
    return {**envelope["model"]}


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    # NumPy gives the array's header to Python's parser, which warns of some damage before it fails.
    with archive.open(name) as member, warnings.catch_warnings(action="ignore"):
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # the checksum is compared only at the member's end
            raise ValueError(f"{name} is longer than its array")
        return array
