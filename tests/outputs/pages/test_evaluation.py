import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from netwatch.columns import Categorical
from netwatch.learning.ensemble import Ensemble
from tests.browser import browser as browser
from tests.browser import opened
from tests.support import netwatch

HOSTILE = "<img src=x onerror=alert(1)>" + "w" * 80
QUICK = {"elm": {"generations": 3}}


def trained(folder, classes):
    rng = np.random.default_rng(1)
    codes = rng.integers(len(classes), size=600)
    table = {"x": codes + rng.normal(0, 0.5, 600), "y": rng.normal(size=600)}
    with (folder / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("x", "y", "label"), *zip(*table.values(), np.take(classes, codes), strict=True)])
    return Ensemble.train(table, Categorical(codes, classes), seed=1, method="elm-ga", settings=QUICK), table, codes


def evaluated(folder, model, *options):
    model.save(folder / "model.npz", {})
    return netwatch("evaluate", folder / "model.npz", folder / "rows.csv", "--label", "label", *options)


def test_the_page_has_the_matrix_the_curves_and_the_history(browser, tmp_path):
    model, table, codes = trained(tmp_path, ("normal", "dos", HOSTILE))
    printed = json.loads(evaluated(tmp_path, model, "--json", "--report", tmp_path / "out.html").out)
    area = roc_auc_score(codes[codes < 2], model.decide(table).attack_score[codes < 2])
    with opened(browser, (tmp_path / "out.html").as_uri()) as page:
        counts = page.locator("#confusion td[class*=heat]").all_inner_texts()
        assert list(map(int, counts)) == np.ravel(printed["confusion"]).tolist()
        captions = page.locator("#roc figcaption").all_inner_texts()
        assert captions[0] == f"All attacks against normal area {printed['roc_auc']:.4f}"
        assert f"dos against normal area {area:.4f}" in captions
        assert HOSTILE in page.inner_text("#confusion")
        assert page.get_attribute("#fitness .line", "d").count(",") == len(model.history["elm"]) > 1


@pytest.mark.parametrize("history", [{}, {"elm": [None, "x"], "mlp": 3}])
def test_a_model_with_no_normal_class_and_no_usable_history(tmp_path, history):
    model = replace(trained(tmp_path, ("cat", "dog"))[0], history=history)
    page = evaluated(tmp_path, model, "--report", "-").out
    assert page.rstrip().endswith("</html>")
    assert "cat against the rest" in page
    assert "holds no history" in page
    assert evaluated(tmp_path, model, "--report", tmp_path / "rows.csv").status == 2
