"""A table of round trips, loss and utilisation over time."""

import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from netwatch.compiling import Array
from netwatch.sources.tables.conditions import plain_name, read_conditions
from netwatch.sources.tables.opening import open_sheet
from netwatch.sources.tables.sheet import Cells, Sheet
from netwatch.sources.tables.times import read_seconds
from netwatch.units import SECOND
from netwatch.wording import counted, duration

log = logging.getLogger(__name__)

ASSUMED_STEP_SECONDS = 60
_TIME = re.compile(r"(time|time_?stamp|date_?time|epoch|ts|date)(_(utc|s|seconds|ms|ns))?")
_LONG_GAP = 10  # in usual steps


class Measurements(NamedTuple):
    """Clocks and conditions are oldest first."""

    clocks: Array
    conditions: Array  # (rows, 3), with NaN for what is unknown
    places: Array  # for each row of the file, where it is in the above
    times: Cells  # as they were written, in the file's order


def read_measurements(path: Path) -> Measurements:
    sheet = open_sheet(path)
    conditions = read_conditions(sheet)
    name = (
        "time" if "time" in sheet.columns else next((n for n in sheet.columns if _TIME.fullmatch(plain_name(n))), None)
    )
    if name is None:
        name, blank = "time", Cells(np.zeros(len(sheet.rows), np.int32), pa.array([""]))
        sheet = replace(sheet, columns={name: blank})
    elif name == "time" and "date" in sheet.columns:
        sheet = replace(sheet, columns={name: _with_dates(sheet.columns[name], sheet.columns["date"])})
    seconds = _completed(sheet, read_seconds(sheet, name))
    order = _order(sheet, seconds)
    _warn_of_uneven_steps(sheet, np.diff(seconds[order]), order)
    clocks = (seconds[order] * SECOND).astype(np.int64)
    return Measurements(clocks, conditions[order], np.argsort(order), sheet.columns[name])


def _with_dates(times: Cells, dates: Cells) -> Cells:
    if not times.matching(r"\d\d?:.*")[times.codes].any():
        return times
    texts = dates.texts.take(dates.codes), times.texts.take(times.codes)
    return Cells.of(pa.chunked_array([pc.binary_join_element_wise(*texts, " ")]))


def _completed(sheet: Sheet, seconds: Array) -> Array:
    """A row without a time stays between its neighbours."""
    rows, missing = np.arange(len(seconds)), np.isnan(seconds)
    if missing.all():
        log.warning("%s: has no times; its rows are taken as oldest first, a minute apart", sheet.name)
        return rows * float(ASSUMED_STEP_SECONDS)
    if missing.any():
        count = counted(int(missing.sum()), "such row")
        log.warning("%s: has no time; %s kept in place", sheet.where(int(missing.argmax())), count)
    return np.interp(rows, rows[~missing], seconds[~missing])


def _order(sheet: Sheet, seconds: Array) -> Array:
    steps, rows = np.diff(seconds), np.arange(len(seconds))
    is_newest_first = (steps < 0).sum() > (steps > 0).sum()
    if is_newest_first:
        rows, steps = rows[::-1], -steps
    if (steps < 0).any():
        where = sheet.where(int((steps < 0).argmax()) + 1)
        log.warning("%s: is out of order; rows are forecast in order of time, and written in the file's", where)
    elif is_newest_first:
        log.info("%s is newest first; rows are forecast in order of time, and written in the file's", sheet.name)
    return rows[np.argsort(seconds[rows], kind="stable")]


def _warn_of_uneven_steps(sheet: Sheet, steps: Array, order: Array) -> None:
    if (repeats := steps == 0).any():
        where, count = sheet.where(order[repeats.argmax() + 1]), counted(int(repeats.sum()), "such row")
        log.warning("%s: repeats another row's time (%s); the table is forecast as one path", where, count)
    if not repeats.all() and (gaps := steps > _LONG_GAP * np.median(steps[~repeats])).any():
        where, length = sheet.where(order[gaps.argmax() + 1]), duration(steps[gaps.argmax()])
        count = counted(int(gaps.sum()), "such gap")
        log.warning("%s: follows a gap of %s (%s); the horizon counts rows, not time", where, length, count)
