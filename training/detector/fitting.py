"""Trains a detector on sampled examples."""

import dataclasses
from typing import cast

import numpy as np

from netwatch.columns import Categorical, Table, concatenate, take
from netwatch.compiling import Array
from netwatch.detection.attribution import PHRASES
from netwatch.learning.clustering import fit_novelty
from netwatch.learning.ensemble import Ensemble
from netwatch.learning.novelty import Clusters, Novelty
from netwatch.learning.task import Rows
from training.detector.corpus import Sampled
from training.detector.labelling import CLASSES, NORMAL

SEED = 1
SETTINGS = {"elm": {"max_hidden": 192, "generations": 60, "reweighted": True}, "mlp": {"hidden": 48, "epochs": 250}}
LASTING_SECONDS, LASTING_PACKETS = 60, 100
SHAPE = ("protocol_type", "carrier", "src_packets_per_second", "src_mean_bytes", "dst_mean_bytes")
CREDIT = (
    "netwatch's lab and generated traffic; benign captures from the test suites of nDPI and PcapPlusPlus; flow logs "
    "from the Stratosphere Laboratory of CTU Prague (CTU-13, CTU-Normal, CTU-SME-11, IoT-23) and from Active "
    "Countermeasures' RITA; two logs of a SYN flood from the zeekids project"
)


def fit(parts: list[Sampled]) -> Ensemble:
    table, codes = concatenate([part.table for part in parts]), np.concatenate([part.codes for part in parts])
    model = Ensemble.train(
        table,
        Categorical(codes, CLASSES),
        seed=SEED,
        settings=SETTINGS,
        sample_weight=np.concatenate([part.weights for part in parts]),
    )
    # From real traffic only, since the generated scenes dwell on what is unusual.
    is_real = np.concatenate([np.full(len(part.codes), part.is_public) for part in parts])
    usual = {
        name: round(float(np.nanmedian(column[is_real & (codes == NORMAL)])), 2)
        for name, column in table.items()
        if name in PHRASES and not isinstance(column, Categorical)
    }
    novelty = _novelty_of_lasting(model, take(table, codes == NORMAL))
    about = {"training_data": CREDIT, "usual": usual}
    return dataclasses.replace(model, about=about, novelty_scorer=novelty, drift_scorer=model.novelty_scorer)


def _novelty_of_lasting(model: Ensemble, normal: Table) -> Novelty:
    """Only lasting connections are asked for their novelty. Among all inputs, their shape would count for little."""
    random = np.random.default_rng(SEED)
    f = cast(dict[str, Array], normal)
    lasting = (f["duration_seconds"] >= LASTING_SECONDS) & (f["src_packets"] + f["dst_packets"] >= LASTING_PACKETS)
    is_shape = np.array([each.column in SHAPE for each in model.encoder.inputs])
    inputs = random.permutation(model.encoder.matrix(take(normal, lasting))) * is_shape
    halves = (
        Rows(part, np.zeros(len(part), int), np.ones(len(part), np.float32)) for part in np.array_split(inputs, 2)
    )
    novelty = fit_novelty(random, *halves)
    novelty.clusters.layer[:, np.flatnonzero(np.tile(~is_shape, 2))] = 0
    return dataclasses.replace(novelty, clusters=Clusters(novelty.clusters.layer))
