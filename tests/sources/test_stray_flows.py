import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netwatch.sources.stray_flows import without_stray_flows
from netwatch.traffic.flows.flow import FLOW, FlowBatch
from netwatch.units import SECOND
from tests.sources.test_exports import PLAIN, described, field, ipfix, sent
from tests.support import START, netwatch, pcap_bytes

YEAR = 365 * 86400


def mended(starts, size=1000):
    """Seconds in and out. A batch without flows follows each one with flows."""
    flows, warnings, batches = np.zeros(len(starts), FLOW), [], []
    flows["start"] = np.array(starts) * SECOND
    flows["end"] = flows["start"] + 3 * SECOND
    for part in np.split(flows, range(size, len(flows), size)):
        batches += [FlowBatch(part, len(part), 7, {}), FlowBatch(part[:0], 1, 2, {"no_addresses": 1})]
    out = list(without_stray_flows(batches, warnings.append))
    found = np.concatenate([each.flows for each in out])
    assert (found["end"] - found["start"] == 3 * SECOND).all()
    for count in (lambda each: each.records, lambda each: each.exported_bytes, lambda each: sum(each.skipped.values())):
        assert sum(map(count, out)) == sum(map(count, batches))
    return (found["start"] // SECOND).tolist(), warnings


@given(
    st.dictionaries(st.integers(0, 199), st.sampled_from([0, 4000, START + 40 * YEAR]), min_size=1, max_size=20),
    st.integers(1, 120),
)
def test_strays_join_their_neighbours_in_batches_of_any_size(strays, size):
    starts = [strays.get(n, START + n) for n in range(200)]
    found, (warning,) = result = mended(starts, size)
    assert all(abs(start - START - n) <= 50 * (n in strays) for n, start in enumerate(found))
    assert warning.startswith(f"has {len(strays)} flow record")
    assert result == mended(starts)


@pytest.mark.parametrize(
    "starts",
    [[*range(300)], [START - 5 * YEAR] * 51 + [START] * 300, [START - n * 3 * YEAR for n in range(4)]],
    ids=["all in 1970", "two logs joined", "no majority"],
)
def test_other_times_stand(starts):
    assert mended(starts, 7) == (starts, [])


def test_too_many_from_1970_stand_with_a_warning():
    starts = [0] * 200 + [START] * 200
    found, (warning,) = mended(starts)
    assert (found, "from 1970-01-01 to 20" in warning) == (starts, True)


TIMES = [1, START - 2, START - 1, START]
ROWS = [{"ts": time, "id.orig_h": "192.0.2.1", "id.resp_h": "192.0.2.2", "proto": "udp"} for time in (0, *TIMES[1:])]
LOG = "".join(json.dumps(row | {"conn_state": "SF", "orig_ip_bytes": 100}) + "\n" for row in ROWS).encode()
EXPORTS = pcap_bytes([sent(ipfix(described([*PLAIN, field(150, 4, time), field(151, 4, time)]))) for time in TIMES])


@pytest.mark.parametrize(("content", "options"), [(LOG, []), (EXPORTS, ["--flow-exports"])], ids=["log", "exports"])
def test_a_record_from_1970_does_not_stretch_the_report(content, options):
    result = json.loads(netwatch("analyze", "--json", *options, "-", stdin=content).out)
    assert result["start"][:3] == result["end"][:3] == "202"
    assert result["totals"]["flow_records"] == 4
    assert ["1 flow record with a time years from" in each for each in result["warnings"]] == [True]
