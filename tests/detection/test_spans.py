import ipaddress
import random

import pytest

from netwatch.detection.incident import MOST_RANGES, HostRange, PortRange
from tests.detection.test_grouping import attempt, incidents


def found(aims):
    (incident,), _ = incidents([attempt(n / 100, "probe", target=t, port=p) for n, (t, p) in enumerate(aims)])
    return incident


def hosts(incident):
    return [(int(ipaddress.ip_address(r.first)), int(ipaddress.ip_address(r.last)), r.count) for r in incident.targets]


def test_neighbours_are_one_range_and_a_few_strangers_are_named():
    incident = found((target, port) for target in range(1, 201) for port in (22, 80, 81))
    assert incident.targets == (HostRange("0.0.0.1", "0.0.0.200", 200),)
    assert incident.ports == (PortRange("TCP", 22, 22, 1), PortRange("TCP", 80, 81, 2))


@pytest.mark.parametrize("seed", range(20))
def test_ranges_hold_every_host_once_and_those_of_the_beginning_lie_within_them(seed):
    chance = random.Random(seed)
    targets = chance.sample(range(1, 2 ** chance.choice((9, 12, 24))), 400)
    whole = hosts(found((target, 80) for target in targets))
    assert len(whole) <= MOST_RANGES
    assert [sum(first <= each <= last for each in targets) for first, last, _ in whole] == [r[2] for r in whole]
    assert sum(count for *_, count in whole) == len(targets)
    for first, last, _ in hosts(found((target, 80) for target in targets[: chance.randrange(12, 400)])):
        assert any(wider[0] <= first and last <= wider[1] for wider in whole)
