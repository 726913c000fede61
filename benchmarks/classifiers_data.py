"""What the parts of the classifier benchmark share: the tables, one fixed split, and a clock."""

import os
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split

from netwatch.columns import Categorical, take
from netwatch.compiling import Array
from netwatch.sources.tables.reader import Labelled, read_labelled

type Results = dict[str, dict[str, dict[str, float]]]  # by table, row and column

KDD_TRAIN = "nsl-kdd/KDDTrain+.txt.xz"


def data_file(name: str) -> Path:
    return Path(os.environ["NETWATCH_DATA"], "labelled", name)


@cache
def read(name: str) -> Labelled:
    return read_labelled(data_file(name))


def names(column: Categorical) -> Array:
    return np.array(column.names)[column.codes]


def subset(rows: Labelled, which: Array) -> Labelled:
    labels, kinds = (each and each._replace(codes=each.codes[which]) for each in (rows.labels, rows.kinds))
    assert labels
    return rows._replace(table=take(rows.table, which), labels=labels, kinds=kinds)


def random_split() -> tuple[Labelled, Labelled]:
    """KDDTrain+, 80 to 20. It is the same for every seed, so that the networks are tuned apart from one fifth."""
    rows = read(KDD_TRAIN)
    labels = names(rows.labels)
    training, held_out = train_test_split(np.arange(len(labels)), test_size=0.2, stratify=labels, random_state=0)
    return subset(rows, training), subset(rows, held_out)


def timed[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    """With the CPU seconds that it took."""
    began = time.process_time()
    return work(), time.process_time() - began
