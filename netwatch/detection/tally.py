"""Bounded counts of the hosts at one end of an incident."""

import numpy as np

from netwatch.compiling import Array
from netwatch.detection.evidence import unfolded
from netwatch.traffic.addresses import address_text

MOST_HOSTS = 2048
DOMINANT = 0.9


class HostTally:
    """Counts for the first MOST_HOSTS hosts seen; the others are in the total only."""

    def __init__(self) -> None:
        self.overflowed = False
        self._total = 0.0
        self._hosts = self._highs = np.empty(0, np.int64)
        self._counts = np.empty((2, 0))  # weights, and connections

    def __len__(self) -> int:
        return len(self._hosts)

    def add(self, hosts: Array, highs: Array, weights: Array, connections: Array) -> None:
        self._total += weights.sum(dtype=float)
        at, known = self._find(hosts)
        if not (self.overflowed or known.all()):
            self._admit(hosts, highs)
            at, known = self._find(hosts)
        self._counts += [np.bincount(at[known], each[known], len(self)) for each in (weights, connections)]

    def _find(self, hosts: Array) -> tuple[Array, Array]:
        at = np.searchsorted(self._hosts, hosts)
        return at, (at < len(self)) & (np.append(self._hosts, 0)[at] == hosts)

    def _admit(self, hosts: Array, highs: Array) -> None:
        hosts, highs = np.concatenate([self._hosts, hosts]), np.concatenate([self._highs, highs])
        first_seen = np.unique(hosts, return_index=True)[1]
        if len(first_seen) > MOST_HOSTS:
            self.overflowed = True
            first_seen = first_seen[first_seen < np.sort(first_seen)[MOST_HOSTS]]
        counts = np.concatenate([self._counts, np.zeros((2, len(hosts) - len(self)))], axis=1)
        self._hosts, self._highs, self._counts = hosts[first_seen], highs[first_seen], counts[:, first_seen]

    def dominant(self) -> str | None:
        """The one host that nearly everything came from or went to."""
        top = self._counts[0].argmax()
        return address_text(*self.halves()[:, top]) if self._counts[0, top] >= DOMINANT * self._total else None

    def ranked(self) -> list[tuple[str, int]]:
        """Each host with its connections, the weightiest first."""
        order = np.argsort(-self._counts[0], kind="stable")
        addresses = map(address_text, *self.halves()[:, order].tolist(), strict=True)
        return list(zip(addresses, self._counts[1, order].astype(int).tolist(), strict=True))

    def halves(self) -> Array:
        return unfolded(self._hosts, self._highs)
