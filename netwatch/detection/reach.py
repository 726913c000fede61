"""A crowd's hosts and ports: ranges that hold every member's, so that a mark on the crowd covers them all."""

import dataclasses
import functools
import ipaddress
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from netwatch.detection.incident import MOST_RANGES, HostRange, Incident, PortRange


class _Group(NamedTuple):
    first: int
    last: int
    by_member: Counter[int]


def with_reach_of(members: Sequence[Incident], crowd: Incident) -> Incident:
    ports = [each.ports or () for each in members]
    protocols = sorted({each.protocol for own in ports for each in own})
    by_protocol = ([[each for each in own if each.protocol == name] for own in ports] for name in protocols)
    return dataclasses.replace(
        crowd,
        targets=tuple(_united([each.targets or () for each in members])),
        ports=tuple(each for ranges in by_protocol for each in _united(ranges)),
    )


def _united[Range: (HostRange, PortRange)](members: Sequence[Sequence[Range]]) -> Iterator[Range]:
    """The narrowest gaps are closed first. Where members overlap, the count is that of the one with most."""
    ends = {_number(end): end for own in members for each in own for end in (each.first, each.last)}
    spans = [(_number(e.first), _number(e.last), e.count, member) for member, own in enumerate(members) for e in own]
    groups: list[_Group] = []
    for first, last, count, member in sorted(spans):
        if not groups or first > groups[-1].last:
            groups.append(_Group(first, last, Counter()))
        elif last > groups[-1].last:
            groups[-1] = groups[-1]._replace(last=last)
        groups[-1].by_member[member] += count
    if not groups:
        return
    like = next(own[0] for own in members if own)
    gaps = {at: groups[at].first - groups[at - 1].last for at in range(1, len(groups))}
    cuts: list[int] = sorted(gaps, key=gaps.__getitem__, reverse=True)[: MOST_RANGES - 1]
    for start, stop in itertools.pairwise([0, *sorted(cuts), len(groups)]):
        count = sum(max(each.by_member.values()) for each in groups[start:stop])
        yield dataclasses.replace(like, first=ends[groups[start].first], last=ends[groups[stop - 1].last], count=count)


@functools.lru_cache(1 << 14)
def host_number(address: str) -> int:
    return int(ipaddress.IPv6Address(address if ":" in address else f"::ffff:{address}"))


def _number(end: str | int) -> int:
    return host_number(end) if isinstance(end, str) else end
