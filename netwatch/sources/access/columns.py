"""Which of a log's columns are the label and the attributes, and how rows become requests."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from netwatch.detection.access.reviewing import Requests
from netwatch.errors import InputError
from netwatch.sources.access.outcomes import Outcomes, plain
from netwatch.sources.tables.sheet import column_name, listed, quoted

MOST_COLUMNS = 1024


class Choice(NamedTuple):
    """What the user said about a log."""

    label: str
    granted: Sequence[str] = ()
    denied: Sequence[str] = ()
    attributes: Sequence[str] = ()
    ignore: Sequence[str] = ()


class Row(NamedTuple):
    line: int
    cells: list[str]  # in the order of `Columns.titles`
    granted: float


def identifier(cell: str) -> int:
    """Stored states depend on it. 0 stands for an empty cell."""
    text = plain(cell).encode(errors="backslashreplace")
    return int.from_bytes(blake2b(text, digest_size=8).digest(), "little") or 1 if text else 0


class Columns:
    """The first header settles them, unless a state has. Later headers must have the same attributes, in any order."""

    def __init__(self, choice: Choice, most_attributes: int, learned: tuple[str, ...] = ()) -> None:
        self.label, self.attributes = column_name(choice.label), learned
        self.titles: dict[str, str] = {}  # by name
        self._outcomes, self._most = Outcomes(choice.label, choice.granted, choice.denied), most_attributes
        self._wanted, self._ignored = set(map(column_name, choice.attributes)), set(map(column_name, choice.ignore))
        self._label_place = -1
        if self.label in self._wanted:
            raise InputError(f"{self.label} is the label, so it cannot be an attribute too")

    def is_header(self, titles: Sequence[str]) -> bool:
        """Requests that are only to be scored need no label column."""
        names = set(map(column_name, titles)) - {""}
        return (self.label in names and len(names) > 1) or (bool(self.attributes) and names >= set(self.attributes))

    def shares_attributes(self, titles: Sequence[str]) -> bool:
        return not set(self.attributes).isdisjoint(map(column_name, titles))

    def places(self, titles: Sequence[str]) -> list[int]:
        """Where this header has each column, or -1."""
        names = list(map(column_name, titles))
        if len(names) > MOST_COLUMNS:
            raise InputError(f"has {len(names):,} columns, and the limit is {MOST_COLUMNS:,}")
        if missing := sorted(self._wanted - {*names}) or (not self.attributes and sorted(self._ignored - {*names})):
            raise InputError(f"has no column {quoted(missing[0])}; it has {listed(filter(None, names), most=100)}")
        attributes = self._attributes_among(names)
        if twice := [name for name in (self.label, *attributes) if names.count(name) > 1]:
            raise InputError(f"two columns are named {quoted(twice[0])}; rename one")
        self._settle(attributes)
        if not self.titles:
            self.titles = {name: title.strip() for name, title in zip(names, titles, strict=True) if name}
            self.titles.setdefault(self.label, self.label)
            self._label_place = list(self.titles).index(self.label)
        return [names.index(name) if name in names else -1 for name in self.titles]

    def adopt_keys(self, keys: Sequence[str]) -> None:
        """JSON objects leave out what they do not know, so the first need not have every attribute, or the label."""
        if self.attributes:
            self._ignored |= set(keys) - set(self.attributes) - self._wanted
        expected = {*self.attributes, *self._wanted} or self._ignored
        self.places([*keys, *sorted(expected - set(keys))])

    def row(self, line: int, cells: list[str]) -> Row:
        return Row(line, cells, self._outcomes.of(cells[self._label_place]))

    def requests(self, rows: Sequence[Row]) -> Requests:
        lines, cells, granted = zip(*rows, strict=True)
        columns = dict(zip(self.titles, zip(*cells, strict=True), strict=True))
        identifiers = np.empty((len(rows), len(self.attributes)), np.uint64)
        for place, name in enumerate(self.attributes):
            hashes = {cell: identifier(cell) for cell in set(columns[name])}
            identifiers[:, place] = np.fromiter(map(hashes.__getitem__, columns[name]), np.uint64, len(rows))
        return Requests(lines, self.titles, columns, self.attributes, identifiers, np.array(granted))

    def _attributes_among(self, names: Sequence[str]) -> tuple[str, ...]:
        """Sorted, so that the order of the columns changes no score."""
        attributes = tuple(sorted((self._wanted or set(names)) - self._ignored - {self.label, ""}))
        if not attributes:
            raise InputError("has no column left to judge a request by")
        if len(attributes) > self._most:
            raise InputError(
                f"has {len(attributes):,} attributes, and the limit is {self._most}; "
                "choose with --attributes or --ignore"
            )
        return attributes

    def _settle(self, attributes: tuple[str, ...]) -> None:
        known = set(self.attributes or attributes)
        lacking, further = sorted(known - set(attributes)), sorted(set(attributes) - known)
        if lacking or further:
            differences = [f"it lacks {listed(lacking)}"] * bool(lacking)
            differences += [f"it also has {listed(further)}, which --ignore would leave out"] * bool(further)
            raise InputError(f"its attributes are not those learned so far: {'; '.join(differences)}")
        self.attributes = self.attributes or attributes
