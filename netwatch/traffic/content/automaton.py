"""The toolkit with which protocols are described.

Each side of a connection is in one state, and each byte takes a step to the next. A step is written
`state | automaton.apply(rule, ...)`, or just `state`. Letters are written in lower case and match either case.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from netwatch.traffic.content.layout import (
    CEILINGS,
    ENDLESS,
    FEATURES,
    FINISH,
    GAP,
    SAME_CODE,
    STATE_BITS,
    SYMBOL_BITS,
    TABLES,
)

DIGITS = "0123456789"
LETTERS = "abcdefghijklmnopqrstuvwxyz"
NOTHING = 0  # the kind of request that a reply answers when none is pending

_unused_flags = (SAME_CODE << bit for bit in range(1, 63))


def new_flags(count: int) -> list[int]:
    return [next(_unused_flags) for _ in range(count)]


def kinds(*requests: int) -> int:
    return sum(1 << kind for kind in requests)


class Rule(NamedTuple):
    """Conditions (`when`, `unless`, `low`, `high`, `answers`) and what follows if all hold."""

    when: int = 0  # flags that must all be set
    unless: int = 0  # flags that must all be clear
    low: int = 0  # bounds on this side's number
    high: int = ENDLESS
    sets: int = 0
    clears: int = 0
    value: int = 0  # the kind for ASK, the number for LOAD, the base for DIGIT
    answers: int = 0xFFFF  # the kinds that the oldest pending request may have
    counts: int = 0  # features to raise by one
    goto: int = 0  # replaces the step's own next state
    peer: int = 0  # moves the other side
    do: int = 0


def on_code(code: int, *rules: Rule, through: int = 0) -> list[Rule]:
    """The rules, limited to one reply code or a range of them."""
    return [rule._replace(low=code, high=through or code) for rule in rules]


class Automaton:
    def __init__(self) -> None:
        self.tables = np.zeros(1, TABLES)
        self._steps = self.tables["steps"][0]
        self._states = 1  # state 0 is that of a new session, and rule 0 means none
        self._prose: list[int] = []
        self._rules = [(*Rule(), True)]
        self.finish = self.apply(Rule(do=FINISH))

    def apply(self, *rules: Rule) -> int:
        first = len(self._rules)
        self._rules += [(*rule, place == len(rules)) for place, rule in enumerate(rules, 1)]
        return first << STATE_BITS

    def state(self, otherwise: int | None = None) -> int:
        """A new state in which every byte takes the step `otherwise`, or else stays."""
        state = self._states
        self._states += 1
        self._steps[state] = state if otherwise is None else otherwise
        return state

    def copy(self, original: int) -> int:
        """A new state with the steps that `original` has by now."""
        self._steps[self._states] = self._steps[original]
        self._states += 1
        return self._states - 1

    def until(self, byte: str, step: int, looks_back: int = 0) -> int:
        """A new state that passes over everything before `byte` at memory speed."""
        state = self.state()
        self.on(state, byte, step)
        self.tables["seeks"][0, state] = ord(byte)
        self.tables["looks_back"][0, state] = looks_back
        return state

    def on(self, state: int, symbols: str, step: int) -> None:
        for symbol in symbols:
            self._steps[state, ord(symbol)] = step

    def step(self, state: int, word: str) -> int:
        """The step that the last symbol of `word` takes, when it is read from `state`."""
        return self._steps.item(self.reach(state, word[:-1]), ord(word[-1]))

    def reach(self, state: int, word: str) -> int:
        for symbol in word:
            state = self._steps.item(state, ord(symbol)) % (1 << STATE_BITS)
        return state

    def on_any(self, state: int, like: int, rules: int = 0) -> None:
        """Give `state` the steps of `like`, with `rules` added to those that have none."""
        steps = self._steps[like]
        self._steps[state] = np.where(steps >> STATE_BITS, steps, steps | rules)

    def on_gap(self, states: Iterable[int], step: int) -> None:
        self._steps[list(states), GAP] = step

    def show(self, state: int, flags: int) -> None:
        self.tables["shows"][0, state] = flags

    def expect_prose(self, states: Iterable[int]) -> None:
        """Only for speed."""
        self._prose += states

    def words(self, start: int, steps: Mapping[str, int], otherwise: int) -> None:
        """Read one of some words from `start`. Anything else goes on as it would from the state `otherwise`."""
        states = {"": start}
        for word, step in steps.items():
            for length in range(1, len(word)):
                if word[:length] not in states:
                    states[word[:length]] = self.copy(otherwise)
                    self.on(states[word[: length - 1]], word[length - 1], states[word[:length]])
            self.on(states[word[:-1]], word[-1], step)

    def search(self, rules: Mapping[str, int]) -> dict[str, int]:
        """Find words anywhere (Aho-Corasick); of two that end together the longer wins. Returns states by prefix."""
        prefixes = sorted({word[:end] for word in rules for end in range(len(word) + 1)}, key=lambda p: (len(p), p))
        states = {prefix: self._states + place for place, prefix in enumerate(prefixes)}
        self.state()
        fallbacks = {"": states[""]}
        children: dict[str, list[str]] = {prefix: [] for prefix in prefixes}
        for prefix in prefixes[1:]:
            children[prefix[:-1]].append(prefix)
        for prefix in prefixes:
            state = self.copy(fallbacks[prefix]) if prefix else states[""]
            for child in children[prefix]:
                shorter_match, fallbacks[child] = divmod(self.step(state, child[-1]), 1 << STATE_BITS)
                self.on(state, child[-1], states[child] | rules.get(child, shorter_match << STATE_BITS))
        return states

    @contextmanager
    def section(self) -> Iterator[list[int]]:
        """Yields a list that, after the block, holds the states made in it."""
        first = self._states
        states: list[int] = []
        yield states
        states += range(first, self._states)

    def everywhere(self, states: Iterable[int], symbol: str, step: int) -> None:
        self._steps[list(states), ord(symbol)] = step

    def redirect(self, states: Iterable[int], symbol: str, target: int) -> None:
        """Change where `symbol` leads, and keep its rules."""
        steps = list(states), ord(symbol)
        self._steps[steps] = self._steps[steps] >> STATE_BITS << STATE_BITS | target

    def ignore(self, states: Iterable[int], symbol: str) -> None:
        rows = list(states)
        self._steps[rows, ord(symbol)] = rows

    def alias(self, states: Iterable[int], symbols: str, like: str) -> None:
        rows = list(states)
        for symbol in symbols:
            self._steps[rows, ord(symbol)] = self._steps[rows, ord(like)]

    def complete(self) -> None:
        steps = self._steps[: self._states]
        steps[:, ord("A") : ord("Z") + 1] = steps[:, ord("a") : ord("z") + 1]
        prose = steps[self._prose, :GAP]
        prose_steps = self.tables["prose_steps"][0].reshape(-1, GAP)
        prose_steps[self._prose] = np.where(prose >> STATE_BITS, 0, prose) << SYMBOL_BITS
        self.tables["rules"][0, : len(self._rules)] = self._rules
        self.tables["ceilings"] = [CEILINGS.get(name, 255) for name in FEATURES]
        self.tables.flags.writeable = False
