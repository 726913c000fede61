import re

import numpy as np
from typer.testing import CliRunner

from netwatch.cli import app
from netwatch.detection.detector import SHIPPED_MODEL as CLASSIFIER
from netwatch.health import training
from netwatch.health.scales import level_of
from netwatch.health.scorer import Scorer
from tests.support import netwatch


def test_retraining_and_explaining(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "OPINION_EPOCHS", 250)
    rows = [f"{each / 1000},,{'good' if each < 30 else 50}" for each in range(2, 80, 3)]
    table = "\n".join(["rtt_seconds,loss_ratio,score", *rows])
    (tmp_path / "rated.csv").write_text(table)
    run = CliRunner().invoke(app, ["train-health", str(tmp_path / "rated.csv"), "-o", str(tmp_path / "own.npz")])
    retrained, shipped = map(float, re.findall(r"\d+\.\d", run.stdout))
    assert retrained < 5 < 25 < shipped
    scores = Scorer.load(tmp_path / "own.npz").score(np.array([[0.01, 0, 0], [0.06, 0, 0]]))
    assert list(map(level_of, scores)) == ["good", "poor"]

    own, default = netwatch("explain-health", tmp_path / "own.npz").out, netwatch("explain-health").out
    limits = [float(re.match(r"delay is low at a round trip up to (\d+) ms", text)[1]) for text in (own, default)]
    assert 20 < limits[0] < 40 < limits[1]
    assert own.count("\nif delay is") == 27


def test_refusals_write_nothing(tmp_path):
    rules, model = tmp_path / "rules.yaml", tmp_path / "own.npz"
    rules.write_text("[{when: {loss: huge}, then: bad}]")
    assert netwatch("train-health", "-o", model).status == 2
    assert netwatch("train-health", "--rules", rules, "-o", rules).status == 2
    assert "'huge' is none of" in netwatch("train-health", "--rules", rules, "-o", model).err
    assert "not 'health'" in netwatch("explain-health", CLASSIFIER).err
    assert not model.exists()
