"""What the words in a label column mean."""

import math
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from netwatch.errors import InputError
from netwatch.sources.tables.sheet import UNLABELLED, column_name, quoted, trimmed

GRANTED, DENIED = 1.0, 0.0
MOST_REMEMBERED, LONGEST_REMEMBERED = 1024, 100
_YES, _NO = {"1", "true", "t", "yes", "y"}, {"0", "false", "f", "no", "n"}
_GRANTING = re.compile(
    r"allow(ed)?|permit(ted)?|accept(ed)?|grant(ed)?|approved?|success(ful)?|succeeded|pass(ed)?|ok|authori[sz]ed"
)
_DENYING = re.compile(
    r"deny|denied|drop(ped)?|reject(ed)?|block(ed)?|refused?|declined?|discard(ed)?|forbidden|fail(ed|ure)?"
    r"|unauthori[sz]ed|disallow(ed)?|reset-(both|client|server)"
)
_NEGATIVE_NAME = re.compile(r"not?|errors?|attack|malicious|anomal(y|ous)|fraud|threat|bad")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")


def plain(cell: str) -> str:
    """A program that takes a column for decimals writes 7 as 7.0."""
    text = trimmed(cell)
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


class Outcomes:
    """The user's words may hold * and ?. They come before the usual ones, and the denied before the granted."""

    def __init__(self, column: str, granted: Sequence[str] = (), denied: Sequence[str] = ()) -> None:
        self._column = column
        granted, denied = ([plain(word).lower() for word in words] for words in (granted, denied))
        if both := set(granted) & set(denied):
            raise InputError(f"{quoted(min(both))} cannot mean both granted and denied")
        self._given = [(word, DENIED) for word in denied] + [(word, GRANTED) for word in granted]
        self._remembered: dict[str, float] = {}
        words = re.split(r"[\W_]", column_name(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column)))
        is_negative = any(_DENYING.fullmatch(word) or _NEGATIVE_NAME.fullmatch(word) for word in words)
        says_yes = {each if word in _YES else 1 - each for word, each in self._given if word in _YES | _NO}
        self._yes = says_yes.pop() if len(says_yes) == 1 else None if says_yes or is_negative else GRANTED

    def of(self, cell: str) -> float:
        """NaN where there is no label."""
        if (outcome := self._remembered.get(cell)) is None:
            outcome = self._meaning(plain(cell).lower())
            if len(self._remembered) < MOST_REMEMBERED and len(cell) <= LONGEST_REMEMBERED:
                self._remembered[cell] = outcome
        return outcome

    def _meaning(self, word: str) -> float:
        is_blank = re.fullmatch(UNLABELLED, word)
        for given, outcome in self._given:
            if word == given or (not is_blank and fnmatchcase(word, given)):
                return outcome
        if is_blank:
            return math.nan
        if word in _YES | _NO:
            if self._yes is None:
                raise InputError(
                    f"{quoted(word)} in a column named {quoted(self._column)} may mean granted or denied; "
                    f"say which with --granted {word} or --denied {word}"
                )
            return self._yes if word in _YES else 1 - self._yes
        if _GRANTING.fullmatch(word):
            return GRANTED
        if _DENYING.fullmatch(word):
            return DENIED
        raise InputError(
            f"{self._column} is {quoted(word)}, which is not known as granted or denied; "
            "add it with --granted or --denied, or name another column with --label"
        )
