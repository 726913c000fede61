"""A column of times, as numbers or as people spell them."""

import contextlib
import logging
import re
from datetime import date, datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.sources.tables.sheet import Cells, Sheet, quoted
from netwatch.sources.tables.values import MISSING, Numbers
from netwatch.units import HOUR, LATEST_TIME, SECOND

log = logging.getLogger(__name__)

_DAY_SECONDS = 24 * HOUR // SECOND
_SPREADSHEET_DAYS = 36526, 73051  # the years 2000 to 2099
_SPELLING = (
    r"(?i)^(?P<date>.*?)(?:(?:t|[ ,_]+|,? at )(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))? ?(?:(?P<half>[ap])\.?m\.?)? ?(?:z|utc|gmt)? ?"
    r"(?:(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_NUMBER = re.compile(r"(?!\d+\.\d+\.(\d\d|\d{4})$)[+-]?[\d.,' \u2019]+(e\+?\d+)?", re.IGNORECASE)  # but not 31.3.2025
_DECORATION = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b")
_DATE_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y")
_NAMED_MONTHS = ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")


def read_seconds(sheet: Sheet, name: str) -> Array:
    """Each row's time in seconds from some fixed moment, or NaN. Times without a zone count as UTC."""
    cells = sheet.columns[name]
    filled = ~cells.matching(MISSING)[cells.codes]
    if not filled.any():
        return np.full(len(filled), np.nan)
    if _NUMBER.fullmatch(cells.text(int(filled.argmax()))):
        seconds = _from_numbers(Numbers(sheet).values(name))
    else:
        seconds = iso if (iso := _from_iso(cells, filled)) is not None else _from_spelling(sheet, cells)
    if (unread := filled & ~(np.abs(seconds) <= LATEST_TIME / SECOND)).any():
        row = int(unread.argmax())
        raise InputError(
            f"{sheet.where(row)}: cannot read the time {quoted(cells.text(row))}; write all times alike, "
            "as 2025-03-31 14:05:00 or as seconds since 1970"
        )
    return seconds


def _from_numbers(numbers: Array) -> Array:
    """Seconds, or by their size milli-, micro- or nanoseconds, or a spreadsheet's days."""
    known = np.unique(numbers[~np.isnan(numbers)])
    if not len(known):
        return numbers
    first, last = _SPREADSHEET_DAYS
    if len(known) > 1 and first <= known[0] and known[-1] < last and np.median(np.diff(known)) < 0.05:
        return (numbers - first) * _DAY_SECONDS
    return numbers / 1000.0 ** sum(np.median(known) > LATEST_TIME / 1000**power for power in (1, 2, 3))


def _from_iso(cells: Cells, filled: Array) -> Array | None:
    texts = cells.texts.take(pa.array(cells.codes, mask=~filled))
    for zone in ("UTC", None):
        with contextlib.suppress(pa.ArrowInvalid):
            kind = pa.timestamp("ns", zone)
            texts[int(filled.argmax())].cast(kind)  # a whole column takes long to fail
            return texts.cast(kind).cast(pa.int64()).to_numpy(zero_copy_only=False) / SECOND
    return None


def _from_spelling(sheet: Sheet, cells: Cells) -> Array:
    parts = pc.extract_regex(cells.texts, _SPELLING)

    def number(name: str) -> Array:
        return pc.utf8_lpad(pc.replace_substring(parts.field(name), ",", "."), 1, "0").cast(pa.float64()).to_numpy()

    def says(name: str, text: str) -> Array:
        return pc.equal(pc.utf8_lower(parts.field(name)), text).to_numpy(zero_copy_only=False)

    hours = np.where(says("half", ""), number("hour"), number("hour") % 12 + 12 * says("half", "p"))
    zone_minutes = (number("zone_hour") * 60 + number("zone_minute")) * np.where(says("sign", "-"), -1, 1)
    clock = (hours * 60 + number("minute") - zone_minutes) * 60 + number("second")
    return _days(sheet, parts.field("date").take(cells.codes)) * _DAY_SECONDS + clock[cells.codes]


def _days(sheet: Sheet, dates: Any) -> Array:
    """By the one order of day, month and year that reads most of the dates, and of such the one that spans least."""
    encoded = dates.dictionary_encode()
    words = [re.findall(r"\d+|[a-z]+", _DECORATION.sub("", text.lower())) for text in encoded.dictionary.to_pylist()]
    texts = [" ".join(word[:3] if word.isalpha() else word for word in each) for each in words]
    readings = [np.array([_day(text, (order, *_NAMED_MONTHS)) for text in texts]) for order in _DATE_ORDERS]
    fewest = min(np.isnan(days).sum() for days in readings)
    best, *others = sorted((days for days in readings if np.isnan(days).sum() == fewest), key=_span)
    if any(_span(days - best) > 0 for days in others):
        first = int(np.isnan(best).argmin())
        example = f"{quoted(encoded.dictionary[first].as_py())} as {date.fromordinal(int(best[first]))}"
        log.warning(
            "%s: day and month could be either way round; read %s. Put the year first to be sure", sheet.name, example
        )
    return (best - date(1970, 1, 1).toordinal())[encoded.indices.to_numpy()]


def _day(text: str, orders: tuple[str, ...]) -> float:
    for order in orders if text.count(" ") == 2 else ():
        with contextlib.suppress(ValueError):
            return datetime.strptime(text, order).toordinal()
    return np.nan


def _span(days: Array) -> float:
    return float(np.fmax.reduce(days) - np.fmin.reduce(days))
