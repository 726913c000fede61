"""What pip makes of the last commit, used from outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from tests.support import ROOT, SAMPLE, WITHOUT_PRIVILEGES

pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists() or not shutil.which("git"), reason="needs a git clone")


def run(*command, **options):
    # Through files: late in a full run, the end of a finished child's pipe has taken a minute to show.
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        done = subprocess.run(command, stdout=out, stderr=err, **options)
        out.seek(0)
        err.seek(0)
        done.stdout, done.stderr = out.read(), err.read()
    assert done.returncode == 0, done.stderr
    return done


def installed(source, target):
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", target, source)
    return {path.relative_to(target): path.read_bytes() for path in target.glob("netwatch/**/*") if path.is_file()}


def test_a_wheel_and_a_git_url_install_the_same_which_runs_read_only_and_compiles_once(tmp_path):
    clone, site, home = tmp_path / "clone", tmp_path / "site", tmp_path / "home"
    run("git", "clone", ROOT, clone)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, clone)
    files = installed(next(tmp_path.glob("*.whl")), site)
    assert installed(f"git+{clone.as_uri()}", tmp_path / "from-git") == files
    shutil.rmtree(clone)
    home.mkdir()
    run("chmod", "-R", "a-w", site)
    command = [*WITHOUT_PRIVILEGES, sys.executable, site / "bin" / "netwatch", "analyze", SAMPLE, "--json"]
    environment = {"HOME": str(home), "PYTHONPATH": str(site), "PATH": os.environ["PATH"]}
    first, second = (run(*command, env=environment, cwd=home) for _ in range(2))
    run("chmod", "-R", "u+w", site)
    assert ("compiling" in first.stderr, second.stderr) == (True, "")
    assert [each["kind"] for each in json.loads(second.stdout)["incidents"]] == ["port_scan", "syn_flood"]
    assert not list(site.rglob("__pycache__"))
