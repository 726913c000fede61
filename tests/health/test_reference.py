import numpy as np
import pytest

from netwatch.health.reference import reference_score


def test_reference_anchors():
    conditions = np.array([[0, 0, 0], [0.8, 0, 0], [0, 0.1, 0], [0, 1, 0], [0, 0, 1]])
    assert reference_score(conditions) == pytest.approx([100, 50, 45, 0, 40])
