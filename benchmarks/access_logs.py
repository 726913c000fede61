"""Access logs to measure on: Amazon's, and made-up ones whose policy is known."""

import lzma
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from netwatch.compiling import Array


class Log(NamedTuple):
    identifiers: Array
    granted: Array


def amazon(data: Path) -> Log:
    with lzma.open(data / "labelled/amazon-access/train.csv.xz", "rt") as file:
        table = np.loadtxt(file, np.uint64, delimiter=",", skiprows=1)
    return Log(table[:, 1:], table[:, 0].astype(np.float64))


def disguised(log: Log, seed: int) -> Log:
    """The rows shuffled, and each column's identifiers renumbered."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(log.granted))
    ranks = [np.unique(column, return_inverse=True)[1] for column in log.identifiers[order].T]
    columns = [1 + rng.permutation(rank.max() + 1)[rank] for rank in ranks]
    return Log(np.column_stack(columns).astype(np.uint64), log.granted[order])


def _popular(rng: Generator, values: int, rows: int) -> Array:
    """A few values are common, and most are rare."""
    shares = 1 / np.arange(1, values + 1)
    return rng.choice(values, rows, p=shares / shares.sum())


def firewall(seed: int, rows: int, attributes: int = 6, denied: float = 0.2, change_at: int | None = None) -> Log:
    """A rule for each pair of a zone and a service, drawn anew at `change_at`. One label in a hundred is wrong.

    The columns are the service, the zone, a host in it, a request number, a constant, and then noise.
    With one attribute there is one zone. About `denied` of the requests are denied.
    """
    rng = np.random.default_rng(seed)
    services, zones = 40, 8 if attributes > 1 else 1
    service, host = _popular(rng, services, rows), _popular(rng, 400, rows)
    rule = service * zones + host % zones

    def policy() -> Array:
        refused, left = np.zeros(services * zones, bool), denied * rows
        uses = np.bincount(rule, minlength=len(refused))
        for candidate in rng.permutation(len(refused)):
            refused[candidate] = uses[candidate] <= left
            left -= uses[candidate] * refused[candidate]
        return ~refused[rule]

    granted = np.where(np.arange(rows) < (change_at or rows), policy(), policy()) ^ (rng.random(rows) < 0.01)
    noise = [_popular(rng, 2 + 3 ** (column % 8), rows) for column in range(attributes)]
    columns = [service, host % zones, host, np.arange(rows), np.zeros(rows, int), *noise][:attributes]
    return Log(1 + np.column_stack(columns).astype(np.uint64), granted.astype(np.float64))
