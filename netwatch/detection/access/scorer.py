"""Gives each request a legitimacy from its likeness to earlier ones, and then learns its label."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

import numpy as np

from netwatch.compiling import Array
from netwatch.detection.access.likeness import Described, Likeness
from netwatch.detection.access.views import NO_ATTRIBUTE
from netwatch.errors import InputError
from netwatch.hashing import EMPTY
from netwatch.learning.model_file import dump_model, read_model
from netwatch.learning.online import Guard, OnlineMlp, Rates
from netwatch.overlap import in_background

MOST_ATTRIBUTES = 64
KIND, STATE_VERSION = "access", 1
GUARD = Guard(stiffness=300.0, share=0.3, most_rows=1000.0)  # labels are noisy, and the first guess is good
_LARGEST_LEARNED, _MOST_ROWS = 1e6, 2**62  # far beyond any real state; within them nothing overflows
_CHUNK_ROWS = 512  # the network waits for the first chunk of each batch


class Judged(NamedTuple):
    """Both as they stood before the row's own label was learned."""

    legitimacy: Array
    against: Array  # [row, 2]: the attribute or pair whose record spoke most against the row, filled up with -1


class Precedents(NamedTuple):
    """For each attribute, the earlier requests with the same value. Both are 0 for a new or forgotten value."""

    granted: Array
    denied: Array


class AccessScorer:
    """Identifiers are hashes of the cells' text, and are only ever compared. The empty cell is a value like others."""

    def __init__(self, attributes: tuple[str, ...], seed: int = 0, rates: Rates = "ga") -> None:
        if not 1 <= len(attributes) <= MOST_ATTRIBUTES:
            raise InputError(f"a request needs from 1 to {MOST_ATTRIBUTES} attributes, not {len(attributes)}")
        self.attributes, self._rates = attributes, rates
        self._likeness = Likeness(len(attributes), seed)
        self._network = OnlineMlp(
            self._likeness.inputs, seed=seed, rates=rates, guard=GUARD, direct=self._likeness.first_guess
        )

    @property
    def rows_learned(self) -> int:
        return self._network.rows_learned

    def score_and_learn(self, identifiers: Array, granted: Array) -> Array:
        """Each row's legitimacy, from 0 to 1. `granted` is 1, 0, or NaN for a row that is only scored."""
        return self.judge_and_learn(identifiers, granted).legitimacy

    def judge_and_learn(self, identifiers: Array, granted: Array) -> Judged:
        """`score_and_learn`, with a reason for each row."""
        granted = np.require(granted, np.float64, ["C", "W"])
        if identifiers.shape != (len(granted), len(self.attributes)):
            raise ValueError("each row needs one label, and one identifier for each attribute")
        if not ((granted == 0) | (granted == 1) | np.isnan(granted)).all():
            raise ValueError("a label is 1, 0 or NaN")
        judged = Judged(np.empty(len(granted)), np.full((len(granted), 2), NO_ATTRIBUTE))
        for chunk, described in in_background(self._described(identifiers, granted, self.rows_learned)):
            judged.legitimacy[chunk] = self._network.learn(described.inputs, granted[chunk]).clip(0, described.ceilings)
            judged.against[chunk] = described.against
        return judged

    def _described(self, identifiers: Array, granted: Array, learned: int) -> Iterator[tuple[slice, Described]]:
        """This needs nothing of the network, so it can run ahead of it."""
        for start in range(0, len(granted), _CHUNK_ROWS):
            chunk = slice(start, start + _CHUNK_ROWS)
            yield chunk, self._likeness.describe_and_learn(identifiers[chunk], granted[chunk], learned)
            learned += int(np.count_nonzero(~np.isnan(granted[chunk])))

    def explain(self, identifiers: Array) -> Precedents:
        if identifiers.shape != (len(self.attributes),):
            raise ValueError("one identifier is needed for each attribute")
        return Precedents(*self._likeness.counts(identifiers))

    def save(self, file: BinaryIO) -> None:
        arrays = self._arrays()
        table = arrays.pop("table")
        used = np.flatnonzero(table["key"] != EMPTY).astype(np.uint32)
        header = {"version": STATE_VERSION, "attributes": self.attributes, "rates": self._rates}
        dump_model(file, KIND, header, arrays | {"used": used, "entries": table[used]})

    @classmethod
    def load(cls, path: Path) -> Self:
        header, stored = read_model(path, KIND)
        if (version := header.get("version")) != STATE_VERSION:
            raise InputError(f"{path}: access state of version {version}; this netwatch reads {STATE_VERSION}")
        try:
            return cls._restored(header, stored)
        except (InputError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path}: the access state is damaged") from error

    @classmethod
    def _restored(cls, header: dict[str, Any], stored: dict[str, Array]) -> Self:
        scorer = cls(tuple(map(str, header["attributes"])), rates=header["rates"])
        arrays = scorer._arrays()
        table, entries = arrays.pop("table"), stored["entries"]
        table[stored["used"]] = _checked(entries, table[: len(stored["used"])])
        for name, array in arrays.items():
            array[:] = _checked(stored[name], array)
        shares = entries["lately"], entries["latest"], arrays["base"]
        amounts = *shares, entries["surprise"], arrays["trust"]["surprise"], arrays["learned"]
        if not (entries["granted"] | entries["denied"]).all():
            raise ValueError("an entry without requests")
        if any((each < 0).any() for each in amounts) or any((each > 1).any() for each in shares):
            raise ValueError("out of range")
        if scorer.rows_learned > _MOST_ROWS:
            raise ValueError("too many rows")
        return scorer

    def _arrays(self) -> dict[str, Array]:
        return self._likeness.knowledge._asdict() | self._network.state()


def _checked(stored: Array, like: Array) -> Array:
    if (stored.dtype, stored.shape) != (like.dtype, like.shape):
        raise ValueError("not the array that was saved")
    for name in stored.dtype.names or [""]:
        column, largest = stored[name] if name else stored, _LARGEST_LEARNED ** (1 + (name == "surprise"))
        if column.dtype.kind == "f" and not (np.abs(column) <= largest).all():
            raise ValueError("out of range")
    return stored
