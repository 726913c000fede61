import csv
import gzip
import io
import json
import signal
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.support import ROOT, netwatch
from training.access_sample import ROWS, UNDECIDED, WRONGLY_GRANTED, table

SAMPLE = ROOT / "samples" / "access.csv"
HEADER, *LINES = table().splitlines(keepends=True)
OPTIONS = "--label", "action", "--ignore", "time"


def access(log, *options, lines=(), header=HEADER):
    return netwatch("access", log, *OPTIONS, *options, stdin="".join([header, *lines]).encode())


def scores(text):
    return [float(row["legitimacy"]) for row in csv.DictReader(io.StringIO(text))]


def stream(*options):
    command = [sys.executable, "-m", "netwatch", "access", "-", *OPTIONS, *map(str, options)]
    return subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, text=True, bufsize=1)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    output = tmp_path_factory.mktemp("access") / "scores.csv"
    run = access(SAMPLE, "-o", output, "--json", "--top", 3)
    run.table, run.summary, run.scores = output.read_text(), json.loads(run.out), scores(output.read_text())
    return run


def test_the_sample_is_what_its_recipe_makes():
    assert SAMPLE.read_text() == table()


def test_the_sample(sample):
    assert [line.partition(",")[2] for line in sample.table.splitlines(keepends=True)] == [HEADER, *LINES]
    labels = [line.endswith("allow\n") for line in LINES[:-UNDECIDED]]
    assert sample.summary["auc"] == pytest.approx(roc_auc_score(labels, sample.scores[:-UNDECIDED]))
    counts = [sample.summary[name] for name in ("rows", "granted", "unlabelled", "rows_learned")]
    assert counts == [ROWS, sum(labels), UNDECIDED, len(labels)]
    listed = sample.summary["least_legitimate"]
    assert {each["line"] - 2 for each in listed} == set(WRONGLY_GRANTED)
    assert all("denied" in each["reasons"][0] and each["request"]["action"] == "allow" for each in listed)


def test_a_label_cannot_change_its_own_score(sample):
    changed = scores(access("-", "-o", "-", lines=[*LINES[:900], LINES[900].replace("allow", "deny")]).out)
    assert changed == sample.scores[:901]


@pytest.mark.parametrize("form", ["gzip", "parquet", "json"])
def test_other_formats_give_the_same_scores(sample, tmp_path, form):
    path, frame = tmp_path / "log", pd.read_csv(SAMPLE).iloc[:, ::-1]
    if form == "gzip":
        path.write_bytes(gzip.compress(SAMPLE.read_bytes()))
    elif form == "parquet":
        frame.to_parquet(path)
    else:
        frame.to_json(path, orient="records", lines=True)
    assert scores(access(path, "-o", "-").out) == sample.scores


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stream_is_answered_row_by_row_and_a_signal_keeps_what_was_learned(sample, tmp_path, number):
    state = tmp_path / "state"
    with stream("-o", "-", "--state", state) as process:
        process.stdin.write(HEADER + LINES[0])
        answers = process.stdout.readline() + process.stdout.readline()
        for line in LINES[1:200]:
            process.stdin.write(line)
            answers += process.stdout.readline()
        second = access(SAMPLE, "--state", state)
        assert (second.status, "another netwatch is using" in second.err) == (1, True)
        process.send_signal(number)
        assert (process.wait(), "200 requests" in process.stderr.read()) == (0, True)
    assert state.stat().st_mode & 0o777 == 0o600
    backwards = [",".join(line.rstrip("\n").split(",")[::-1]) + "\n" for line in [HEADER.upper(), *LINES[200:]]]
    rest = access("-", "-o", "-", "--state", state, header=backwards[0], lines=backwards[1:])
    assert scores(answers) + scores(rest.out) == sample.scores


def test_a_bad_row_leaves_a_files_output_and_state_alone_but_a_stream_keeps_its_own(tmp_path):
    log, state, output = tmp_path / "log", tmp_path / "state", tmp_path / "out.csv"
    lines = [*LINES[:5], LINES[0].replace("allow", "maybe")]
    log.write_text("".join([HEADER, *lines]))
    run = access(log, "-o", output, "--state", state)
    assert (run.status, "line 7: action is 'maybe'" in run.err, state.exists(), output.exists()) == (1, 1, 0, 0)
    assert access("-", "-o", output, "--state", state, lines=lines).status == 1
    assert len(scores(output.read_text())) == 5
    assert "it lacks user" in access(SAMPLE, "--state", state, "--ignore", "user").err
    assert json.loads(access("-", "--json", "--state", state, lines=LINES[-1:]).out)["rows_learned"] == 5


def test_a_file_that_is_no_state_is_not_replaced(tmp_path):
    (state := tmp_path / "notes").write_text("mine")
    assert (access(SAMPLE, "--state", state).status, state.read_text()) == (1, "mine")


def test_with_nothing_learned_it_says_so():
    summary = json.loads(access("-", "--json", lines=LINES[-UNDECIDED:]).out)
    assert [summary[name] for name in ("mae", "rmse", "rrse", "auc")] == [None] * 4
    assert "say nothing" in summary["warnings"][0]


def test_cells_stay_text():
    run = access("-", "-o", "-", "--top", 1000, lines=[*LINES[:200], 't,=1+1,"\x1b[2J,""",x,y,allow\n'])
    assert list(csv.reader(io.StringIO(run.out)))[-1][2:4] == ["'=1+1", '\\x1b[2J,"']
    assert ("\x1b" in run.err, "\\x1b[2J" in run.err) == (False, True)


@pytest.mark.parametrize("options", [("-o", SAMPLE), ("--state", SAMPLE), ("-o", "-", "--json"), ("-o", "x.parquet")])
def test_wrong_usage(options):
    assert access(SAMPLE, *options).status == 2


def test_a_column_that_gives_the_outcome_away_is_warned_of(sample):
    lines = [f"rule-{line.rpartition(',')[2].strip()},{line}" for line in LINES]
    (warning,) = json.loads(access("-", "--json", header=f"rule,{HEADER}", lines=lines).out)["warnings"]
    assert "gives the outcome away" in warning
    assert sample.summary["warnings"] == []
