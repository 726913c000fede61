import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from netwatch.detection.access.scorer import AccessScorer
from netwatch.detection.access.suspects import Suspect, Suspects


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 9), st.booleans())), st.integers(0, 4), st.integers(1, 9))
def test_it_keeps_what_sorting_everything_would(rows, most, batch):
    suspects = Suspects(most)
    everyone = [Suspect(score / 5, line, {}, {}, np.array([who]), ()) for line, (score, who, _) in enumerate(rows)]
    for start in range(0, len(rows), batch):
        part, eligible = everyone[start : start + batch], np.array([row[2] for row in rows[start : start + batch]])
        suspects.offer(np.array([each.legitimacy for each in part]), eligible, part.__getitem__)
    expected = {}
    for _, line, who in sorted((score, line, who) for line, (score, who, eligible) in enumerate(rows) if eligible):
        expected.setdefault(who, line)
    assert [each.line for each in suspects.lowest()] == list(expected.values())[:most]


def test_the_reasons_count_precedents():
    scorer, rows = AccessScorer(("door", "user")), np.array([[1, 2], [1, 2], [1, 2], [1, 3]], np.uint64)
    scorer.score_and_learn(rows, np.array([0.0, 0, 0, 1]))
    suspect = Suspect(0.1, 5, {}, {"door": "vault", "user": "u3"}, rows[3], (0,))
    assert suspect.reasons(scorer) == ["door vault: 3 of 4 requests denied", "user u3: in no other request"]
