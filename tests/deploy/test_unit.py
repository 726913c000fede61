import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT

UNIT = ROOT / "deploy" / "netwatch.service"
pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd's tools")


def test_systemd_has_no_complaint(tmp_path):
    # It insists that the program exists.
    copy = tmp_path / UNIT.name
    copy.write_text(UNIT.read_text().replace("/opt/netwatch/bin/netwatch", sys.executable))
    run = subprocess.run(["systemd-analyze", "verify", copy], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert UNIT.name not in run.stderr  # an unknown key is only a warning


def test_the_exposure_is_at_most_two():
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=20", UNIT]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def test_sysusers_makes_the_account_that_the_unit_names(tmp_path):
    (tmp_path / "etc").mkdir()
    subprocess.run(["systemd-sysusers", "--root", tmp_path, UNIT.with_suffix(".sysusers")], check=True)
    for key, file in (("User", "passwd"), ("Group", "group")):
        name = (tmp_path / "etc" / file).read_text().split(":")[0]
        assert f"{key}={name}" in UNIT.read_text().splitlines()
