from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from netwatch.errors import InputError
from netwatch.sources.tables.measurements import read_measurements
from netwatch.units import HOUR, MINUTE

MOMENTS = [datetime(2025, 3, 31, 11, 5, tzinfo=UTC) + timedelta(hours=hours) for hours in (0, 1, 5, 13)]


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (tmp_path / "table.csv").write_text("\n".join(lines) + "\n")
        return read_measurements(tmp_path / "table.csv")

    return read


SPELLINGS = (
    "%Y-%m-%dT%H:%M:%SZ|%Y-%m-%d %H:%M|%Y/%m/%d %H:%M:%S.%f|%d/%m/%Y %H:%M|%m/%d/%y %I:%M %p|%d.%m.%Y %H:%M:%S|"
    "%a, %d %b %Y %H:%M:%S +0000|%B %d, %Y at %I:%M%p|%d-%b-%y %H:%M UTC"
)


@pytest.mark.parametrize("spelling", SPELLINGS.split("|"))
def test_dates_as_people_spell_them(read, spelling):
    measured = read("time;rtt_seconds", *(f"{moment:{spelling}};0.02" for moment in MOMENTS))
    assert (measured.clocks / 1e9).tolist() == [moment.timestamp() for moment in MOMENTS]


@pytest.mark.parametrize("factor", [1, 1000, 10**6, 10**9, 1 / 86400])
def test_times_as_numbers(read, factor):
    start = 45_747 * 86400 if factor < 1 else 1_743_000_000
    measured = read("timestamp,rtt_seconds", *(f"{(start + 60 * row) * factor},0.02" for row in range(3)))
    assert np.diff(measured.clocks) == pytest.approx(MINUTE, rel=1e-4)


def test_zones_and_a_column_of_dates(read):
    assert np.diff(read("time,rtt_ms", "26.10.2025 02:30 +02:00,1", "26.10.2025 02:30 +01:00,1").clocks) == HOUR
    assert np.diff(read("date,time,rtt_ms", "2025-03-31,23:30,1", "2025-04-01,00:30,1").clocks) == HOUR


def test_an_unclear_order_of_day_and_month_is_told(read, caplog):
    assert np.diff(read("time,rtt_ms", "01/02/2025 23:30,1", "02/02/2025 00:30,1").clocks) == HOUR
    assert "'01/02/2025' as 2025-02-01" in caplog.text


def test_parquet(tmp_path):
    pyarrow.parquet.write_table(pa.table({"time": MOMENTS, "loss_ratio": [0, None, 0.5, 1]}), tmp_path / "table")
    measured = read_measurements(tmp_path / "table")
    assert (np.diff(measured.clocks) / HOUR).tolist() == [1, 4, 8]
    np.testing.assert_array_equal(measured.conditions[:, 1], [0, np.nan, 0.5, 1])


@pytest.mark.parametrize(
    "lines",
    [
        ("time,rtt_seconds,loss_ratio,utilization_ratio", "0,0.025,0.005,0.4"),
        ("Time;RTT (ms);Packet loss %;Utilisation [%]", "0;25;0,5;40"),
        ("time,latency,loss_ratio,util", "0,25 ms,0.5%,40 %"),
    ],
)
def test_units(read, lines):
    assert read(*lines).conditions[0] == pytest.approx([0.025, 0.005, 0.4])


def test_what_is_no_measurement(read):
    assert np.isnan(read("time,rtt_seconds,loss_ratio", "1,-3,", "2,0,n/a", "3,,").conditions).all()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (("time,loss_ratio", "1,0", "2,3"), "line 3: loss_ratio is '3', which is over 100%.*loss_percent"),
        (("time,utilization_ratio", "1,45"), "utilization_percent"),
        (("time,loss_ratio", "1,-1"), "below 0"),
        (("time,rtt", "1,25"), "in what unit"),
        (("time,rtt_ms,ping_ms", "1,25,26"), "keep one"),
        (("time,bytes", "1,25"), "none of the columns"),
        (("time,rtt_ms", "2025-02-28 10:00,1", "2025-02-30 10:00,1"), "line 3: cannot read the time"),
        (("time,rtt_ms", "1,1", "soon,1"), "line 3: cannot read the time 'soon'"),
        (("time,rtt_ms", "23:59,1", "00:00,1"), "line 2: cannot read the time"),
    ],
)
def test_refusals(read, lines, message):
    with pytest.raises(InputError, match=message):
        read(*lines)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (("time,rtt_seconds", "1,25"), "rtt_ms"),
        (("time,utilization_ratio", "1,1.04"), "full link"),
        (("loss_ratio,rtt_ms", "0,1", "0,2"), "has no times"),
        (("time,rtt_ms", "1,1", ",1", "3,1"), "line 3: has no time"),
        (("time,rtt_ms", "1,1", "1,1"), "line 3: repeats"),
        (("time,rtt_ms", "1,1", "2,1", "3,1", "603,1"), "line 5: follows a gap of 10 min"),
        (("time,rtt_ms", "1,1", "3,1", "2,1", "4,1"), "line 4: is out of order"),
    ],
)
def test_warnings(read, caplog, lines, message):
    assert len(read(*lines).clocks) == len(lines) - 1
    assert message in caplog.text
