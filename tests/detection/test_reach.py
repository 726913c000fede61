import random

import pytest

from netwatch.detection.incident import MOST_RANGES, HostRange, PortRange
from netwatch.detection.reach import with_reach_of
from tests.outputs.incidents.support import incident


def test_overlaps_are_not_counted_twice_and_protocols_stay_apart():
    six = HostRange("fd00::1", "fd00::9", 9)
    members = [
        incident(targets=(HostRange("10.0.0.2", "10.0.0.9", 8),), ports=(PortRange("UDP", 53, 53, 1),)),
        incident(targets=(HostRange("10.0.0.5", "10.0.0.20", 16), six), ports=(PortRange("TCP", 53, 53, 1),)),
    ]
    crowd = with_reach_of(members, incident())
    assert crowd.targets == (HostRange("10.0.0.2", "10.0.0.20", 16), six)
    assert crowd.ports == (PortRange("TCP", 53, 53, 1), PortRange("UDP", 53, 53, 1))


@pytest.mark.parametrize("seed", range(10))
def test_a_few_ranges_hold_every_member(seed):
    chance = random.Random(seed)
    spans = [PortRange("TCP", at, at + chance.randrange(900), 1) for at in chance.sample(range(60_000), 40)]
    ports = with_reach_of([incident(ports=(each,)) for each in spans], incident()).ports
    assert len(ports) == MOST_RANGES
    assert all(sum(one.first <= each.first and each.last <= one.last for one in ports) == 1 for each in spans)
