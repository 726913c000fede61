import doctest
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import netwatch
from tests import support
from tests.outputs.incidents.support import eventually
from tests.support import ROOT, SAMPLE

ZEEK = "#fields\tts\tid.orig_h\tid.orig_p\tid.resp_h\tid.resp_p\tproto\torig_pkts\n"
ZEEK += "1700000000.5\t192.0.2.1\t40000\t192.0.2.2\t80\ttcp\t3\n"


def test_the_manuals_examples_give_what_they_show(monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, attempted = doctest.testfile(str(ROOT / "docs" / "python.md"), module_relative=False)
    assert (failed, attempted > 10) == (0, True)


def test_the_result_is_what_the_command_prints_also_in_threads():
    printed = json.loads(support.netwatch("analyze", SAMPLE, "--json").out)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(netwatch.analyze, [SAMPLE, str(SAMPLE), [SAMPLE]]))
    assert [each.to_dict() for each in results] == [printed] * 3
    assert isinstance(results[0].incidents[0], netwatch.Incident)


def test_the_frame_is_what_the_command_writes_and_its_chunks_make_it_up(tmp_path):
    support.netwatch("features", SAMPLE, "-o", tmp_path / "out.parquet")
    frame, chunks = netwatch.features(SAMPLE), list(netwatch.features(SAMPLE, chunksize=777))
    pd.testing.assert_frame_equal(frame, pd.read_parquet(tmp_path / "out.parquet"), check_dtype=False)
    pd.testing.assert_frame_equal(pd.concat(chunks), frame)
    assert {len(each) for each in chunks[:-1]} == {777}


def test_no_traffic_and_unknown_values_leave_the_types_as_they_are(tmp_path):
    (tmp_path / "empty.pcap").write_bytes(support.pcap_bytes([]))
    (tmp_path / "conn.log").write_text(ZEEK)
    empty, flows = (
        netwatch.features(tmp_path / "empty.pcap"),
        netwatch.features(tmp_path / "conn.log", sampling_rate=10),
    )
    assert (len(empty), list(netwatch.features(tmp_path / "empty.pcap", chunksize=5))) == (0, [])
    assert empty.dtypes.to_dict() == flows.dtypes.to_dict() == netwatch.features(SAMPLE).dtypes.to_dict()
    assert (flows["src_packets"].tolist(), flows["num_failed_logins"].isna().tolist()) == ([30], [True])


@pytest.mark.parametrize(("seconds", "words"), [(0, "the same time"), (2**32 - 1 - support.START, "2106")])
def test_useless_times_warn(tmp_path, seconds, words):
    (tmp_path / "odd.pcap").write_bytes(support.pcap_bytes([(seconds, bytes(support.datagram()))] * 100))
    assert words in netwatch.analyze(tmp_path / "odd.pcap").warnings[0]


def test_a_cut_file_warns(tmp_path, caplog):
    (tmp_path / "cut.pcap").write_bytes(SAMPLE.read_bytes()[:50_001])
    assert "cut short" in netwatch.analyze(tmp_path / "cut.pcap").warnings[0]
    netwatch.features(tmp_path / "cut.pcap")
    assert caplog.text.count("cut short") == 2


@pytest.mark.parametrize(
    "options", [{"timezone": "Mars/Base"}, {"sampling_rate": 0}, {"capacity": "fast"}, {"model": SAMPLE}]
)
def test_bad_options_are_input_errors(options):
    with pytest.raises(netwatch.InputError):
        netwatch.analyze(SAMPLE, **options)


def test_names_may_be_bytes_or_begin_at_home_but_not_be_empty(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "conn.log").write_text(ZEEK)
    (tmp_path / "rules.yaml").write_text("suppress: []")
    for name in b"~/conn.log", ["~/conn.log"]:
        assert netwatch.analyze(name, rules="~/rules.yaml", timezone=None).files == (str(tmp_path / "conn.log"),)
    with pytest.raises(netwatch.InputError, match="empty"):
        netwatch.analyze("")


def test_numpys_numbers_do_as_pythons():
    small, plain = (netwatch.analyze(SAMPLE, capacity=each).to_dict() for each in (np.float32(1e8), 10**8))
    assert json.dumps(small) == json.dumps(plain)
    chunks = netwatch.features(SAMPLE, chunksize=np.uint8(200))
    pd.testing.assert_frame_equal(pd.concat(chunks), netwatch.features(SAMPLE))
    with pytest.raises(netwatch.InputError):
        netwatch.analyze(SAMPLE, sampling_rate=np.inf)


def test_a_misspelt_option_is_refused():
    with pytest.raises(TypeError, match="time_zone"):
        netwatch.features(SAMPLE, chunksize=5, time_zone="UTC")


def test_chunks_that_are_dropped_leave_no_thread():
    before = set(threading.enumerate())
    assert len(next(netwatch.features(SAMPLE, chunksize=1))) == 1
    eventually(lambda: set(threading.enumerate()) <= before)


def test_importing_is_light_and_analysing_needs_no_pandas():
    program = f"""
import sys, netwatch
assert "numba" not in sys.modules
netwatch.analyze({str(SAMPLE)!r})
assert not {{"pandas", "dask", "jinja2", "scapy", "typer"}} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).stderr == b""


def test_help_needs_no_optional_package():
    program = """
import pydoc, sys
sys.modules |= dict.fromkeys(["dask", "distributed", "sklearn"])
for name in "netwatch", "netwatch.api", "netwatch.reading", "netwatch.learning.classifier":
    pydoc.render_doc(name)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).stderr == b""
