"""A table of round trips, loss and utilisation, with what someone thought of each row."""

import logging
from pathlib import Path

import numpy as np

from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.health.opinions import WORDS, opinions_of
from netwatch.health.scales import BEST
from netwatch.sources.tables.conditions import read_conditions
from netwatch.sources.tables.opening import open_sheet
from netwatch.sources.tables.sheet import Sheet, listed, quoted
from netwatch.sources.tables.values import MISSING, Numbers
from netwatch.wording import counted

log = logging.getLogger(__name__)

RATING_COLUMNS = ("score", "rating", "level")  # the first that the table has
_SMALL_SCALE = 10


def read_ratings(path: Path) -> Array:
    """As opinions, without the rows that can teach nothing."""
    sheet = open_sheet(path)
    conditions = read_conditions(sheet)
    lowest, highest = _ranges(sheet, sheet.find(next((n for n in RATING_COLUMNS if n in sheet.columns), "score")))
    kept = np.ones(len(conditions), bool)
    for rows, reason in (
        (np.isnan(lowest), "has no rating"),
        (np.isnan(conditions).all(axis=1), "has no measurement"),
        ((conditions[:, 1] >= 1) & (lowest > 0), "rates total loss, which always scores 0"),
    ):
        if (rows := rows & kept).any():
            count = counted(int(rows.sum()), "such row")
            log.warning("%s: %s; %s left out", sheet.where(int(rows.argmax())), reason, count)
            kept &= ~rows
    if not kept.any():
        raise InputError(f"{sheet.name}: no row has both a measurement and a rating to learn from")
    if highest[kept].max() <= _SMALL_SCALE:
        log.warning("%s: no score is over %d, but scores run from 0 to %d", sheet.name, _SMALL_SCALE, BEST)
    return opinions_of(conditions, lowest, highest)[kept]


def _ranges(sheet: Sheet, name: str) -> Array:
    """The lowest and the highest score that each row's rating allows."""
    cells = sheet.columns[name]
    ranges = np.tile(Numbers(sheet).values(name), (2, 1))
    for word, limits in WORDS.items():
        ranges.T[cells.matching(word)[cells.codes]] = limits
    is_valid = ((ranges[0] >= 0) & (ranges[1] <= BEST)) | cells.matching(f"{MISSING}|unknown")[cells.codes]
    if not is_valid.all():
        row = int(is_valid.argmin())
        raise InputError(
            f"{sheet.where(row)}: {name} is {quoted(cells.text(row))}, "
            f"but must be a number from 0 to {BEST} or one of {listed(WORDS)}"
        )
    return ranges
