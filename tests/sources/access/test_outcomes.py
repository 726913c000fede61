import math

import pytest

from netwatch.errors import InputError
from netwatch.sources.access.outcomes import Outcomes


@pytest.mark.parametrize(
    ("words", "outcome"),
    [
        ("1 1.0 TRUE Yes allow Allowed permit ACCEPT granted Success pass", 1),
        ("0 0.0 0,00 False no deny DENIED drop Reject block blocked FAILURE failed", 0),
    ],
)
def test_the_usual_words(words, outcome):
    assert {Outcomes("action").of(f" {word} ") for word in words.split()} == {outcome}


@pytest.mark.parametrize("cell", ["", " ", "-", "NA", "null", "?"])
def test_no_label_even_for_a_pattern_that_takes_all(cell):
    assert math.isnan(Outcomes("action", granted=["*"]).of(cell))


@pytest.mark.parametrize("cell", ["2", "-1", "0.5", "quarantine", "not allowed"])
def test_an_unknown_word_is_named(cell):
    with pytest.raises(InputError, match=f"action is '{cell}'.*--granted or --denied"):
        Outcomes("action").of(cell)


@pytest.mark.parametrize("column", ["blocked", "is_denied", "wasDropped", "Login Failed", "not_allowed"])
def test_yes_in_a_column_of_refusals_is_not_guessed(column):
    with pytest.raises(InputError, match="--granted 1 or --denied 1"):
        Outcomes(column).of("1")
    assert Outcomes(column).of("deny") == 0
    assert [Outcomes(column, denied=["1"]).of(cell) for cell in ("1", "0", "true", "no")] == [0, 1, 0, 1]
    assert [Outcomes(column, granted=["1"]).of(cell) for cell in ("1", "0")] == [1, 0]


def test_the_users_words_come_first():
    outcomes = Outcomes("status", granted=["*"], denied=["40[13]", "TCP_DENIED*", "pass"])
    assert list(map(outcomes.of, ["200", "403.0", "tcp_denied/407", "PASS"])) == [1, 0, 0, 0]
    with pytest.raises(InputError, match="both"):
        Outcomes("status", ["OK"], ["ok"])
