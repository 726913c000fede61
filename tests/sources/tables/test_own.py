import numpy as np

from netwatch.columns import Categorical
from netwatch.sources.tables.own import CATEGORIES
from netwatch.traffic.features.extractor import FeatureExtractor
from netwatch.traffic.records import CONNECTION


def test_every_column_of_names_that_the_extractor_gives_is_known_with_its_names():
    columns = FeatureExtractor(1).extract(np.zeros(1, CONNECTION))
    named = {name: set(column.names) for name, column in columns.items() if isinstance(column, Categorical)}
    assert named.keys() == CATEGORIES.keys()
    assert all(names <= set(CATEGORIES[name]) for name, names in named.items())
