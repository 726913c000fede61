import numpy as np
import pytest

from netwatch.detection.feedback.likeness import TOLERANCES, TOLERATED
from netwatch.detection.feedback.tolerance import Tolerance


@pytest.mark.parametrize("aspect", range(len(TOLERANCES)))
def test_the_untaught_network_draws_its_line_near_each_tolerance(aspect):
    at_the_line = TOLERATED * np.eye(len(TOLERANCES))[aspect]
    assert Tolerance().likeness(0.75 * at_the_line) > 0.5 > Tolerance().likeness(1.25 * at_the_line)
