"""The options that say how to read traffic, as a program or a command line gives them."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime, tzinfo
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict
from zoneinfo import ZoneInfo

from netwatch.errors import InputError
from netwatch.units import HIGHEST_SAMPLING_RATE
lazy from netwatch.sources.files import InputFiles
lazy from netwatch.traffic.observer import Input

if TYPE_CHECKING:
    from netwatch.cluster.source import ClusterFiles

type PathLike = str | bytes | os.PathLike[str]
type Paths = PathLike | Iterable[PathLike]


class Reading(TypedDict, total=False):
    flow_exports: bool
    timezone: str | tzinfo | None
    sampling_rate: int | Mapping[str | None, int] | None  # for all, or by exporter with None for the others
    progress: Callable[[int], object] | None  # is told the bytes read so far


def path_of(name: PathLike) -> Path:
    """Only text has its ~ expanded: a command's `./~` arrives as the Path `~`."""
    if not (text := os.fsdecode(name)):
        raise InputError("a file's name is empty")  # Path would take it for the current folder
    return Path(text if isinstance(name, os.PathLike) else os.path.expanduser(text))  # noqa: PTH111 (it never raises)


def input_files(paths: Paths, options: Reading) -> InputFiles:
    if unknown := options.keys() - Reading.__optional_keys__:
        raise TypeError(f"there is no option {min(unknown)!r}")
    named = [path_of(each) for each in ([paths] if isinstance(paths, str | bytes | os.PathLike) else paths)]
    if not named:
        raise InputError("no file was given")
    given, timezone = options.get("sampling_rate"), options.get("timezone")
    by_exporter = given if isinstance(given, Mapping) else {} if given is None else {None: given}
    rates = dict(sampling_rate(exporter, rate) for exporter, rate in by_exporter.items())
    return InputFiles(named, options.get("flow_exports", False), UTC if timezone is None else zone(timezone), rates)


def with_progress(files: InputFiles | ClusterFiles, options: Reading) -> Iterator[Input]:
    tell = options.get("progress")
    for batch in files.batches():
        if tell:
            tell(files.bytes_read)
        yield batch


def zone(name: str | tzinfo) -> tzinfo:
    if isinstance(name, tzinfo):
        return name
    try:
        if name.upper() == "UTC":
            return UTC
        return (datetime.strptime(name, "%z").tzinfo or UTC) if name.startswith(("+", "-")) else ZoneInfo(name)
    except KeyError, OSError, ValueError:
        raise InputError(f"{name!r} is no time zone, such as Europe/Prague") from None


def sampling_rate(exporter: str | None, rate: int | str) -> tuple[str | None, int]:
    with contextlib.suppress(ValueError, OverflowError):
        if 1 <= int(rate) <= HIGHEST_SAMPLING_RATE:
            return str(ip_address(exporter)) if exporter else None, int(rate)
    text = f"{exporter}={rate}" if exporter else str(rate)
    raise InputError(f"{text!r} is not like 1000 or 192.0.2.1=1000")
