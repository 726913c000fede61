import numpy as np
import pytest

from netwatch.errors import InputError
from netwatch.sources.tables.ratings import read_ratings


def read(tmp_path, text):
    (tmp_path / "ratings.csv").write_text(text)
    return read_ratings(tmp_path / "ratings.csv")


def test_numbers_and_words_may_be_mixed(tmp_path):
    ratings = read(tmp_path, "RTT (ms);loss_ratio;Score\n20;;92,5\n;0,02; Poor\n30;1;down\n")
    np.testing.assert_equal(ratings["conditions"], [[0.02, np.nan, np.nan], [np.nan, 0.02, np.nan], [0.03, 1, np.nan]])
    assert ratings[["lowest", "highest"]].tolist() == [(92.5, 92.5), (40, 70), (0, 5)]


def test_rows_that_teach_nothing_are_left_out_aloud(tmp_path, caplog):
    ratings = read(tmp_path, "loss_ratio,rating\n0.1,\n,50\n1,80\n0,5\n")
    assert ratings["lowest"].tolist() == [5]
    for words in "line 2: has no rating", "line 3: has no measurement", "line 4: rates total", "no score is over 10":
        assert words in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("loss_ratio,mark\n0,50\n", "has no column 'score'"),
        ("loss_ratio,score\n0,50\n0,101\n", "line 3: score is '101', but must be a number from 0 to 100"),
        ("loss_ratio,score\n0,-1\n", "score is '-1'"),
        ("loss_ratio,score\n0,great\n", "score is 'great'"),
        ("loss_ratio,score\n0,\n", "no row has both"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
