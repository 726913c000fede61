"""Whatever stops a command, it says so in one line, and an earlier result stays as it was."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from netwatch.detection.detector import SHIPPED_MODEL
from tests.outputs.incidents.support import eventually
from tests.support import ROOT, SAMPLE, netwatch

NETWATCH = [sys.executable, "-m", "netwatch"]
ACCESS = f"access {ROOT}/samples/access.csv --label action"
WRITERS = {
    f"analyze {SAMPLE} --report": "out.html",
    f"analyze {SAMPLE} --metrics /dev/null --eve": "out.json",
    f"analyze {SAMPLE} --eve /dev/null --metrics": "out.prom",
    f"features {SAMPLE} -o": "out.parquet",
    f"health {ROOT}/samples/measurements.csv -o": "out.csv",
    f"classify TABLE --model {SHIPPED_MODEL} -o": "out.csv",
    f"{ACCESS} -o": "out.csv",
    "train TABLE --label port_class --method ga-mlp -o": "out.model",
}
PRINTERS = [f"analyze {SAMPLE}", f"analyze {SAMPLE} --json", f"features {SAMPLE} -o -", ACCESS, "explain-health"]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    lines = netwatch("features", SAMPLE, "-o", "-").out.replace("well_known", "normal").splitlines(keepends=True)
    path.write_text("".join(lines[::20]))
    return path


def last_words(command, **options):
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, **{"stdout": subprocess.DEVNULL} | options)
    lines = done.stderr.splitlines()
    assert done.returncode == 1
    assert all(line.startswith("netwatch: ") for line in lines), done.stderr
    (error,) = (line for line in lines if "error" in line.split(":")[1])
    return error


@pytest.mark.parametrize("writer", WRITERS, ids=lambda writer: f"{writer.split()[0]} {writer.split()[-1]}")
def test_no_room_and_no_folder(tmp_path, table, writer):
    command, output = [*NETWATCH, *writer.replace("TABLE", str(table)).split()], tmp_path / WRITERS[writer]
    output.write_text("earlier")
    error = last_words(["prlimit", "--fsize=300", *command, output])
    assert (str(output) in error, error.endswith("File too large")) == (True, True)
    assert "No such file" in last_words([*command, tmp_path / "missing" / output.name])
    assert ([*tmp_path.iterdir()], output.read_text()) == ([output], "earlier")


@pytest.mark.parametrize("printer", PRINTERS, ids=lambda printer: f"{printer.split()[0]} {printer.split()[-1][-6:]}")
def test_a_full_disk_and_a_closed_pipe(printer):
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    with os.fdopen(writing_end, "wb") as closed, Path("/dev/full").open("wb") as full:
        assert "No space" in last_words([*NETWATCH, *printer.split()], stdout=full)
        assert "closed" in last_words([*NETWATCH, *printer.split()], stdout=closed)


@pytest.mark.parametrize(("number", "word"), [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "terminated")])
@pytest.mark.parametrize("writer", ["analyze - --report", "features - -o"])
def test_an_interrupt(tmp_path, writer, number, word):
    output = tmp_path / "out"
    output.write_text("earlier")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*NETWATCH, *writer.split(), output], **pipes) as process:
        process.stdin.write(SAMPLE.read_bytes())
        process.stdin.flush()
        eventually(lambda: len([*tmp_path.iterdir()]) == 2)
        if number == signal.SIGINT:
            process.send_signal(number)
            assert b"interrupt again" in process.stderr.readline()
        process.send_signal(number)
        assert (process.wait(), process.stderr.read()) == (128 + number, f"netwatch: {word}\n".encode())
    assert ([*tmp_path.iterdir()], output.read_text()) == ([output], "earlier")
