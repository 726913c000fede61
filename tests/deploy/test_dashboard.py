import itertools
import json
import subprocess
import sys

from tests.support import ROOT

FOLDER = ROOT / "deploy" / "grafana"
TEXT = (FOLDER / "netwatch.json").read_text()
DASHBOARD = json.loads(TEXT)


def test_the_json_is_what_the_script_builds():
    assert subprocess.check_output([sys.executable, FOLDER / "dashboard.py"], text=True) == TEXT


def test_b36_it_needs_no_import_step_and_every_query_follows_both_variables():
    assert "__inputs" not in TEXT
    variables = [(each["name"], each["type"]) for each in DASHBOARD["templating"]["list"]]
    assert variables == [("datasource", "datasource"), ("instance", "query")]
    for panel in (each for each in DASHBOARD["panels"] if each["type"] != "row"):
        assert {each["datasource"]["uid"] for each in (panel, *panel["targets"])} == {"${datasource}"}
        assert all('instance="$instance"' in each["expr"] for each in panel["targets"])


def test_the_panels_fill_the_grid_without_overlap():
    cells = [
        cell
        for box in (panel["gridPos"] for panel in DASHBOARD["panels"])
        for cell in itertools.product(range(box["x"], box["x"] + box["w"]), range(box["y"], box["y"] + box["h"]))
    ]
    assert sorted(cells) == list(itertools.product(range(24), range(max(y for _, y in cells) + 1)))
