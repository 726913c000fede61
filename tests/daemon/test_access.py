"""The real daemon, with an access log as its only input."""

import re

import pytest

from netwatch.config import Options
from netwatch.detection.access.scorer import AccessScorer
from netwatch.errors import InputError
from tests.cli.test_access import HEADER, LINES, SAMPLE, access, scores
from tests.daemon.test_checking import check
from tests.daemon.test_service import Daemon, eventually
from tests.sources.logs.test_following import append
from tests.support import ROOT
from training.access_sample import UNDECIDED

ENTRY = "{log: proxy.csv, label: action, ignore: [time]}"


@pytest.fixture
def daemon(tmp_path):
    daemon = Daemon(tmp_path)
    (tmp_path / "netwatch.yaml").write_text(f"listen: {daemon.web}\nstate_dir: state\naccess: [{ENTRY}]")
    return daemon


def test_it_scores_a_log_across_rotation_and_a_restart_as_the_command_does(daemon, tmp_path):
    log, expected = tmp_path / "proxy.csv", scores(access(SAMPLE, "-o", "-").out)
    with daemon.running():
        assert [each.value for each in daemon.samples("input_up")] == [0]
        assert daemon.samples("access_auc") == daemon.samples("access_low_legitimacy_granted_total") == []
        log.write_text("".join([HEADER, *LINES[:300], "no row\n"]))
        eventually(lambda: daemon.total("access_requests_total") == 300)
        assert (daemon.total("input_up"), daemon.total("access_bad_lines_total")) == (1, 1)
        assert daemon.samples("situation_score") == []
    append(log, "".join(LINES[300:600]))
    log.rename(f"{log}.1")
    log.write_text("".join([HEADER, *LINES[600:]]))
    with daemon.running():
        eventually(lambda: daemon.total("access_legitimacy_count") == len(LINES) - 300)
        assert daemon.total("access_legitimacy_sum") == pytest.approx(sum(expected[300:]))
        low = [score < 0.25 and "allow" in line for score, line in zip(expected, LINES, strict=True)]
        assert daemon.total("access_low_legitimacy_granted_total") == sum(low[300:]) > 0
        assert daemon.total("access_auc") > 0.9
        manual = (ROOT / "docs/metrics.md").read_text()
        names = {re.sub("^netwatch_|_(bucket|count|sum)$", "", each.name) for each in daemon.samples()}
        assert [name for name in names if name.startswith("access") and f"`{name}" not in manual] == []
        assert "another netwatch" in access(SAMPLE, "--state", tmp_path / "state/access-proxy.npz").err
    assert "access:proxy: granted at legitimacy 0.0" in daemon.log()
    assert AccessScorer.load(tmp_path / "state/access-proxy.npz").rows_learned == len(LINES) - UNDECIDED


def test_a_state_from_the_command_is_taken_over_and_a_damaged_one_set_aside(daemon, tmp_path):
    log, state = tmp_path / "proxy.csv", tmp_path / "state/access-proxy.npz"
    log.write_text("".join([HEADER, *LINES[:200]]))
    state.parent.mkdir()
    access(log, "--state", state)
    with daemon.running():
        append(log, LINES[200])
        eventually(lambda: daemon.total("access_requests_total"))
        assert daemon.total("access_learned_requests") == 201
    state.write_text("damaged")
    with daemon.running():
        eventually(lambda: daemon.total("access_requests_total") == 201)
    assert state.with_suffix(".npz.damaged").exists()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("time,user,result\n1,u1,1\n", "no header with a column 'action'"),
        ("user,action\nu1,1\n", "no column 'time'"),
        ("time,user,action\n1,u1,200\n2,u1,403\n", "none of its next 2 lines"),
    ],
)
def test_check_reads_the_log(tmp_path, text, complaint):
    assert check(tmp_path, f"state_dir: s\naccess: [{ENTRY}]")[-1] == f"scoring the requests in {tmp_path}/proxy.csv"
    (tmp_path / "proxy.csv").write_text(text)
    with pytest.raises(InputError, match=complaint):
        check(tmp_path, f"state_dir: s\naccess: [{ENTRY}]")
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize(
    ("entries", "complaint"),
    [(f"{ENTRY}, {ENTRY}", "same name"), ("{log: a}", "label"), ("{log: a, label: b, name: ../c}", "name")],
)
def test_bad_entries(tmp_path, entries, complaint):
    (tmp_path / "netwatch.yaml").write_text(f"access: [{entries}]")
    with pytest.raises(InputError, match=complaint):
        Options(tmp_path / "netwatch.yaml").load()
