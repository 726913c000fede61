import re

import yaml

from netwatch.config import Options
from tests.support import ROOT

EXAMPLE = ROOT / "deploy" / "netwatch.yaml"


def test_prometheus_scrapes_where_the_example_listens():
    (job,) = yaml.safe_load(EXAMPLE.with_name("prometheus.yaml").read_text())["scrape_configs"]
    assert job["static_configs"] == [{"targets": [Options(EXAMPLE).load().listen]}]


def test_the_keys_that_are_commented_out_are_valid_too(tmp_path):
    whole = tmp_path / "netwatch.yaml"
    whole.write_text(re.sub(r"^( *)# (?= *[a-z_]+:)", r"\1", EXAMPLE.read_text(), flags=re.MULTILINE))
    config = Options(whole).load()
    assert all([config.capture.filter, config.flows.listen, config.logs, config.probes.targets, config.incidents.eve])
    assert config.access[0].label == "action"
