"""What `access` writes: a table of scores, and a summary for people or as JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from netwatch.compiling import Array
from netwatch.detection.access.quality import DECIMALS
from netwatch.detection.access.reviewing import SETTLING_ROWS, Requests, Review, Tally
from netwatch.detection.access.suspects import Suspect
from netwatch.outputs.plain_text import HARMLESS_CELL, csv_cell, printable
from netwatch.wording import counted

SCORE_COLUMN = "legitimacy"
TOO_GOOD_AUC = 0.9995
LONGEST_SHOWN = 400  # characters of a line for people
_HARMLESS = re.compile(HARMLESS_CELL, re.ASCII)


class ScoreTable:
    """The legitimacy, and then the log's own columns. Each batch is flushed."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._has_header = file, False

    def write(self, requests: Requests, legitimacy: Array) -> None:
        names = [name for name in requests.titles if name != SCORE_COLUMN]
        header = [] if self._has_header else [[SCORE_COLUMN, *_safe([requests.titles[name] for name in names])]]
        scores = (f"{value:.{DECIMALS}f}" for value in legitimacy.tolist())
        rows = zip(scores, *(_safe(requests.cells[name]) for name in names), strict=True)
        self._file.write(("\n".join(map(",".join, [*header, *rows])) + "\n").encode())
        self._file.flush()
        self._has_header = True


def _safe(cells: Sequence[str]) -> Iterator[str]:
    written = {cell: cell if _HARMLESS.fullmatch(cell) else csv_cell(cell) for cell in set(cells)}
    return map(written.__getitem__, cells)


def measures_line(tally: Tally) -> str:
    measures = tally.measures._asdict().items()
    return ", ".join(f"{name.upper()} {'unknown' if value is None else f'{value:.4f}'}" for name, value in measures)


def suspect_lines(suspect: Suspect, reasons: Sequence[str]) -> tuple[str, str]:
    cells = ", ".join(f"{title}={cell}" for title, cell in suspect.request.items() if cell.strip())
    return _shown(cells), _shown("; ".join(reasons))


def _shown(text: str) -> str:
    return printable(text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}...")


def warnings_of(review: Review) -> list[str]:
    tally = review.tally()
    if not tally.rows_learned:
        return ["no row has a label and nothing was learned before, so the legitimacies say nothing"]
    if tally.rows_learned <= SETTLING_ROWS:
        return [f"only {counted(tally.rows_learned, 'labelled row')} so far; requests are listed after {SETTLING_ROWS}"]
    if tally.rows and tally.rows == tally.unlabelled:
        return ["no row has a label, so all were only scored"]
    if tally.rows_learned in (tally.granted, tally.denied):
        outcome = "granted" if tally.granted else "denied"
        return [f"every labelled request was {outcome}, so the legitimacies cannot tell good from bad"]
    none_stands_out = any(each.legitimacy >= 0.5 for each in review.suspects.lowest()[:1])
    if none_stands_out and tally.denied >= SETTLING_ROWS and (tally.measures.auc or 0) >= TOO_GOOD_AUC:
        return ["the labels were foretold almost perfectly; if a column gives the outcome away, --ignore it"]
    return []


def summary_text(review: Review) -> str:
    tally = review.tally()
    labels = f"{tally.granted:,} granted, {tally.denied:,} denied, {tally.unlabelled:,} without a label"
    lines = [f"{counted(tally.rows, 'request')}: {labels}; {tally.rows_learned:,} learned in all", measures_line(tally)]
    lines += [warning[0].upper() + warning[1:] for warning in warnings_of(review)]
    if suspects := review.least_legitimate():
        lines += ["", "Granted, but least legitimate"]
    for suspect, reasons in suspects:
        request, why = suspect_lines(suspect, reasons)
        lines += [f"  {suspect.legitimacy:.3f}  line {suspect.line}: {request}", f"         {why}"]
    return "\n".join(lines)


def summary_json(review: Review) -> str:
    tally = review.tally()
    counts = {name: getattr(tally, name) for name in ("rows", "granted", "denied", "unlabelled", "rows_learned")}
    suspects = [
        {"line": each.line, "legitimacy": each.legitimacy, "request": each.request, "reasons": reasons}
        for each, reasons in review.least_legitimate()
    ]
    attributes = review.scorer.attributes if review.scorer else []
    rest = {"attributes": attributes, "least_legitimate": suspects, "warnings": warnings_of(review)}
    return json.dumps(counts | tally.measures._asdict() | rest, indent=2, allow_nan=False)
