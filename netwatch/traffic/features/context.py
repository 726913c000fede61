"""Runs the windows. A connection's window features are taken at its first record, and repeated in its later ones.

Those of its sessions are taken again when it closes.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from netwatch.compiling import Array, kernel
from netwatch.hashing import new_secret
from netwatch.traffic.features import sliding
from netwatch.traffic.features.facts import FACTS, gather_facts, source_modes
from netwatch.traffic.features.windows import WINDOW_FEATURES, WINDOWS, Window
from netwatch.traffic.records import FINAL

CROWD_FEATURE = "target_sources"


class _Columns(dict[str, Array]):
    """The fields of some records, each made contiguous when first asked for."""

    def __init__(self, rows: Array) -> None:
        self._rows = rows

    def __missing__(self, name: str) -> Array:
        self[name] = self._rows[name].copy()
        return self[name]


class _RunningWindow:
    def __init__(self, window: Window, columns: list[str]) -> None:
        self.window = window
        measures = window.features.values()
        self._values = list(dict.fromkeys(m.fact for m in measures if m.total == sliding.SUM))
        self._members = list(dict.fromkeys(m.fact for m in measures if m.total >= sliding.DISTINCT))
        if len(self._values) > sliding.MOST_VALUES or len(self._members) > sliding.MOST_MEMBERS:
            raise ValueError(f"the window of {next(iter(window.features))} has too many facts; add another window")
        position = {fact: n for facts in (self._values, self._members) for n, fact in enumerate(facts)}
        reports = [
            (m.total + position.get(m.fact, 0), m.form, columns.index(name)) for name, m in window.features.items()
        ]
        self.state = sliding.new_windows(
            window.count, window.age, window.capacity, len(self._members), np.array(reports, sliding.REPORT)
        )

    def slide(self, facts: dict[str, Array], results: Array) -> None:
        window, rows = self.window, results.shape[1]
        values = np.array([facts[name] for name in self._values], np.uint8).reshape(-1, rows)
        members = np.array([facts[name] for name in self._members], np.int64).reshape(-1, rows)
        modes, clocks, groups = facts[window.takes], facts[window.clock], facts[window.group]
        sliding.slide(self.state, modes, clocks, groups, values, members, results)


class Context:
    """Works out only the `wanted` features, and the one that finds crowds."""

    def __init__(self, slots: int, wanted: Collection[str]) -> None:
        windows = [
            replace(window, features=features)
            for window in WINDOWS
            if (features := {name: each for name, each in window.features.items() if name in (*wanted, CROWD_FEATURE)})
        ]
        self._columns = [name for window in windows for name in window.features]
        self._windows = [_RunningWindow(window, self._columns) for window in windows]
        self._secret = new_secret()
        self._by_slot = np.zeros((slots + 1, len(self._columns)), np.uint16)

    def features(self, connections: Array, services: Array) -> dict[str, Array]:
        gathered = np.empty(len(connections), FACTS)
        gather_facts(connections, self._secret, gathered)
        facts = _Columns(gathered)
        facts["service"] = services.astype(np.int64)
        results = np.empty((len(self._columns), len(connections)), np.uint16)
        for running in self._windows:
            running.slide(facts, results)
            if CROWD_FEATURE in running.window.features:
                facts |= source_modes(facts, results[self._columns.index(CROWD_FEATURE)])
        for columns, modes in self._renewals(facts):
            carry_forward(connections, modes, results[columns], self._by_slot, columns.start)
        return {name: facts[name] for name in ("fruitless", "held_open")} | {
            name: column / np.float32(sliding.HUNDREDTHS) if WINDOW_FEATURES[name].in_hundredths else column
            for name, column in zip(self._columns, results, strict=True)
        }

    def _renewals(self, facts: dict[str, Array]) -> list[tuple[slice, Array]]:
        """Runs of columns, and the records at which they were worked out. The window of sessions is the last."""
        last = self._windows[-1].window
        others = len(self._columns) - len(last.features) * (last.takes == "closed_sessions")
        return [(slice(0, others), facts["each_start"]), (slice(others, None), facts["closed_sessions"])]

    @property
    def evicted(self) -> int:
        """Rows that left a window early because it was full."""
        return sum(int(running.state.bounds[0]["evicted"]) for running in self._windows)


@kernel
def carry_forward(connections: Array, modes: Array, results: Array, by_slot: Array, first_column: int) -> None:
    for number in range(len(connections)):
        stage, slot = connections[number].stage, connections[number].slot
        if modes[number] == sliding.SKIP:
            for column in range(len(results)):
                results[column, number] = by_slot[slot, first_column + column]
        elif not stage & FINAL:
            for column in range(len(results)):
                by_slot[slot, first_column + column] = results[column, number]
