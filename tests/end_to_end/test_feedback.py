import os
import shutil

import pytest

from training.lab import feedback_trial

MISSING = [each for each in ("curl", "hping3", "ip", "nmap") if not shutil.which(each, path="/usr/sbin:/usr/bin")]


@pytest.mark.skipif(os.geteuid() != 0 or bool(MISSING), reason=f"needs root; missing programs: {MISSING}")
def test_one_false_alarm_silences_the_inventory_scan_and_nothing_else(tmp_path):
    steps = feedback_trial.run(tmp_path)["steps"]
    assert [name for name, step in steps.items() if not step["alerts"]] == [
        "Its next run, after --false-alarm",
        "The inventory scan after a restart",
    ]
    assert [step["alerts"] + step["silenced"] for step in steps.values()] == [1] * 8
