"""The part of a connection table that is in use, to hand to another process. Every connection keeps its slot."""

from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array
from netwatch.hashing import EMPTY
from netwatch.traffic.connections.table import Table
from netwatch.traffic.connections.tcp import INSPECTING

SMALL_PARTS = ("queues", "pool", "clock", "second", "status")
ROWS_PER_SLOT = {"sides": 2, "timers": 2}


class PackedTable(NamedTuple):
    links: Array  # `next` of every slot ever used: among the free ones it says which is taken first
    parts: dict[str, tuple[Array, Array]]  # the numbers of the rows in use, and those rows


def pack(table: Table) -> PackedTable:
    entries = table.entries[: table.pool[0]["ever_used"] + 1]
    links = entries["next"].copy()
    # A queue's rows are those that point back at a row which points at them, and its head. A free row may seem to.
    is_live = links[entries["previous"]] == np.arange(len(links))
    is_live[table.queues["head"]] = True
    in_use = {
        "cells": table.cells["key"] != EMPTY,
        "entries": is_live,
        "sides": is_live,
        "timers": is_live & entries["is_timed"],
        "sessions": is_live & (entries["inspection"] >= INSPECTING),
    }
    numbers = {name: np.flatnonzero(flags).astype(np.int32) for name, flags in in_use.items()}
    numbers |= {name: np.arange(len(getattr(table, name)), dtype=np.int32) for name in SMALL_PARTS}
    return PackedTable(links, {name: (each, _rows(table, name).take(each, axis=0)) for name, each in numbers.items()})


def unpack(packed: PackedTable, table: Table) -> None:
    """The table may have been used: a free slot is cleared when it is taken."""
    _rows(table, "cells").fill(0)
    table.entries["next"][: len(packed.links)] = packed.links
    for name, (numbers, rows) in packed.parts.items():
        _rows(table, name)[numbers] = rows


def _rows(table: Table, name: str) -> Array:
    """NumPy copies records field by field, but rows of numbers whole."""
    part = getattr(table, name)
    return part.view(np.int32).reshape(len(part) // ROWS_PER_SLOT.get(name, 1), -1)
