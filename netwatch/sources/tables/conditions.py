"""The columns of round trip, loss and utilisation, in whichever unit they name."""

import logging
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.sources.tables.sheet import Cells, Sheet, listed, quoted
from netwatch.sources.tables.values import Numbers
from netwatch.wording import counted

log = logging.getLogger(__name__)

_SUSPECT = 5  # no path's usual round trip is this many seconds, and no link is usually this many times full
_LONGEST_ROUND_TRIP = 1e9  # seconds; far longer ones score the same, but overflow on the way


class _Input(NamedTuple):
    column: str
    other_names: str  # a pattern, without the unit
    units: dict[str, float]  # how many of each make one of the column's own


_TIME_UNITS = {
    "seconds": 1,
    "sec": 1,
    "s": 1,
    "milliseconds": 1e3,
    "msec": 1e3,
    "ms": 1e3,
    "microseconds": 1e6,
    "us": 1e6,
}
_SHARE_UNITS = {"ratio": 1.0, "fraction": 1.0, "percent": 100.0, "pct": 100.0, "%": 100.0}
_INPUTS = _ROUND_TRIP, _LOSS, _UTILIZATION = (
    _Input("rtt_seconds", "rtt|round_?trip(_time)?|latency|ping", _TIME_UNITS),
    _Input("loss_ratio", "(packet_)?loss", _SHARE_UNITS),
    _Input("utilization_ratio", "util(i[sz]ation)?", _SHARE_UNITS),
)


def read_conditions(sheet: Sheet) -> Array:
    found = {each.column: column for each in _INPUTS if (column := _find(sheet, each))}
    if not found:
        wanted = listed(each.column for each in _INPUTS)
        raise InputError(f"{sheet.name}: has none of the columns {wanted}; it has {listed(sheet.columns)}")
    bare = {column.name: column.bare for column in found.values()}
    numbers = Numbers(replace(sheet, columns=bare))
    conditions = np.full((len(sheet.rows), len(_INPUTS)), np.nan)
    for each, values in zip(_INPUTS, conditions.T, strict=True):
        if column := found.get(each.column):
            numbers.column(column.name)  # for its warnings and refusals
            written = numbers.values(column.name)
            if (unitless := np.isnan(column.divisors) & (written > 0)).any():
                what = _cell(sheet, column.name, unitless)
                raise InputError(f"{what}, but in what unit? Put one of these in its name: {listed(each.units)}")
            values[:] = written / np.nan_to_num(column.divisors, nan=1)
            _keep_in_range(sheet, column.name, each, values)
    return conditions


class _Column(NamedTuple):
    name: str
    bare: Cells  # without units
    divisors: Array  # for each row: by its own unit, or else by the header's, or else NaN


def _find(sheet: Sheet, wanted: _Input) -> _Column | None:
    units = "|".join(wanted.units)
    header = re.compile(f"(?:{wanted.other_names})(?:_in)?(?:_(?P<unit>{units}))?")
    named = {name: match["unit"] for name in sheet.columns if (match := header.fullmatch(plain_name(name)))}
    if not named:
        return None
    if len(named) > 1 and wanted.column not in named:
        raise InputError(f"{sheet.name}: {listed(named)} could each be {wanted.column}; keep one of them")
    name = wanted.column if wanted.column in named else next(iter(named))
    cells = sheet.columns[name]
    divisors = np.full(len(cells.texts), wanted.units.get(named[name], np.nan), float)
    if cells.matching(f".*[\\d ]({units})").any():
        for unit, divisor in wanted.units.items():
            divisors[cells.matching(f".*[\\d ]{unit}")] = divisor
        cells = cells._replace(texts=pc.replace_substring_regex(cells.texts, f"(?i)(\\d) ?(?:{units})$", r"\1"))
    return _Column(name, cells, divisors[cells.codes])


def _keep_in_range(sheet: Sheet, name: str, kind: _Input, values: Array) -> None:
    if kind is _ROUND_TRIP:
        values[values <= 0] = np.nan  # how many tools write a probe that got no answer
        np.minimum(values, _LONGEST_ROUND_TRIP, out=values)
    is_suspect = 2 * (values > _SUSPECT).sum() > (~np.isnan(values)).sum()
    if kind is _ROUND_TRIP:
        if is_suspect:
            log.warning("%s; if these are milliseconds, name the column rtt_ms", _cell(sheet, name, values > _SUSPECT))
        return
    if (values < 0).any():
        raise InputError(f"{_cell(sheet, name, values < 0)}, which is below 0; leave a cell empty if it is unknown")
    if (values > 1).any():
        percent = kind.column.replace("ratio", "percent")
        fault = f"{_cell(sheet, name, values > 1)}, which is over 100%; a column in percent is named {percent}"
        if kind is _LOSS or is_suspect:
            raise InputError(fault)
        log.warning("%s. Taken as a full link in %s", fault, counted(int((values > 1).sum()), "row"))


def _cell(sheet: Sheet, name: str, rows: Array) -> str:
    row = int(rows.argmax())
    return f"{sheet.where(row)}: {name} is {quoted(sheet.columns[name].text(row))}"


def plain_name(name: str) -> str:
    """`rtt_(ms)` as `rtt_ms`, and `loss%` as `loss_%`."""
    return "_".join(re.findall(r"[^\W_]+|%", name))
