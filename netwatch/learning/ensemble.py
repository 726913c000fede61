"""The classifier that netwatch uses: an encoder, one or two networks, a novelty score and a policy for deciding."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from netwatch.columns import Categorical, Table
from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.learning.decision import NORMAL, Policy
from netwatch.learning.decision import Decision as Decision
from netwatch.learning.encoding import Encoder, Input
from netwatch.learning.inference import ACTIVATIONS, Network
from netwatch.learning.model_file import read_model, write_model
from netwatch.learning.novelty import Clusters, Novelty
from netwatch.learning.tiles import from_tiles
lazy from netwatch.learning.training import Trainer

KIND = "classifier"
METHODS = {"ensemble": ("elm", "mlp"), "elm-ga": ("elm",), "ga-mlp": ("mlp",)}  # the networks of each
_LARGEST_USUAL = 1e30

type Progress = Callable[[str, int, int, float], None]  # stage, steps done, steps in all, best cost so far


@dataclass(frozen=True, eq=False)
class Ensemble:
    classes: tuple[str, ...]
    encoder: Encoder
    networks: dict[str, Network]
    elm_share: float
    seed: int
    validation: dict[str, Any]  # the scores of each network, of both together, and of the verdicts if they differ
    history: dict[str, list[float]]  # for each network, the least cost in each generation
    about: dict[str, Any]  # what `save` was given
    policy: Policy
    novelty_scorer: Novelty | None = None
    drift_scorer: Novelty | None = None  # for all rows, where the novelty score is for some only

    def __post_init__(self) -> None:
        names = [*self.classes, *self.features, *(each.category for each in self.encoder.inputs)]
        "".join(names).encode()  # raises unless all are text that can be written
        if not 2 <= len(self.classes) == len(set(self.classes)):
            raise ValueError("it needs two or more classes, all different")
        usual = self.about.get("usual", {})  # by feature, to explain verdicts
        if not isinstance(usual, dict) or any(abs(value) > _LARGEST_USUAL for value in usual.values()):
            raise ValueError("the usual values are not numbers")
        shapes = {(network.inputs, len(network.output)) for network in self.networks.values()}
        if tuple(self.networks) not in METHODS.values() or shapes != {(len(self.encoder.inputs), len(self.classes))}:
            raise ValueError("the networks do not fit the inputs and classes")
        if not 0 <= self.elm_share <= 1:
            raise ValueError("the ELM's share is not between 0 and 1")
        if not all(scorer.clusters.fits(len(self.encoder.inputs)) for scorer in self._scorers.values()):
            raise ValueError("the novelty score does not fit the inputs")
        if len(self.policy.calibration) != len(self.classes) or (self.policy.novel_share and not self.novelty_scorer):
            raise ValueError("the policy does not fit the model")

    @property
    def features(self) -> tuple[str, ...]:
        return self.encoder.features

    @property
    def _scorers(self) -> dict[str, Novelty]:
        return {name: each for name, each in (("novelty", self.novelty_scorer), ("drift", self.drift_scorer)) if each}

    def probabilities(self, table: Table) -> Array:
        """The networks' own answer: float32, (rows, classes). A row's result is the same to the bit in any batch."""
        result = np.empty((self.encoder.count_rows(table), len(self.classes)), np.float32)
        for run, tiles in self.encoder.chunks(table, len(result)):
            each = [network.probabilities(tiles) for network in self.networks.values()]
            result[run] = from_tiles(mix(each, self.elm_share), run.stop - run.start)
        return result

    def novelty(self, table: Table) -> Array:
        """The share of normal rows that are more usual than each row. NaN if the model has no novelty score."""
        return 1 - self._rarities(table, self.novelty_scorer)

    def drift(self, table: Table) -> Array:
        """The same, against all normal training rows."""
        return 1 - self._rarities(table, self.drift_scorer or self.novelty_scorer)

    def decide(self, table: Table) -> Decision:
        normal = self.classes.index(NORMAL) if NORMAL in self.classes else None
        return self.policy.decide(self.probabilities(table), self._rarities(table, self.novelty_scorer), normal)

    def _rarities(self, table: Table, scorer: Novelty | None) -> Array:
        result = np.full(self.encoder.count_rows(table), np.nan)
        if scorer:
            for run, tiles in self.encoder.chunks(table, len(result)):
                result[run] = scorer.rarities(tiles, run.stop - run.start)
        return result

    @staticmethod
    def train(
        table: Table,
        labels: Categorical,
        *,
        seed: int,
        method: str = "ensemble",
        false_positive_rate: float | None = None,
        kinds: Categorical | None = None,
        preset: str | None = None,
        sample_weight: Array | None = None,
        groups: Array | None = None,
        settings: Mapping[str, Mapping[str, Any]] | None = None,
        progress: Progress | None = None,
    ) -> Ensemble:
        """Learn from every column. `settings` are for "elm" and "mlp"; rows of one group are held out together.

        Rare classes, and rare `kinds` within a class, get more weight, unless `sample_weight` is given.
        The preset "paper" trains the GA-weighted network alone, as it was published.
        """
        trainer = Trainer(seed, method, preset, false_positive_rate, settings or {}, progress)
        return trainer.train(table, labels, kinds, sample_weight, groups)

    def save(self, path: Path, about: dict[str, Any]) -> None:
        """`about` says what the model was trained on, and credits it."""
        header = {
            "about": about,
            "activations": {name: ACTIVATIONS[network.activation] for name, network in self.networks.items()},
            "classes": self.classes,
            "elm_share": self.elm_share,
            "features": self.features,
            "history": self.history,
            "inputs": [each._asdict() for each in self.encoder.inputs],
            "policy": asdict(self.policy),
            "seed": int(self.seed),
            "validation": self.validation,
        }
        arrays: dict[str, Array] = {}
        for name, network in self.networks.items():
            arrays |= {f"{name}.hidden": network.hidden, f"{name}.output": network.output}
        for name, scorer in self._scorers.items():
            arrays |= {f"{name}.clusters": scorer.clusters.layer, f"{name}.scale": scorer.scale}
        write_model(path, KIND, header, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        header, arrays = read_model(path, KIND)
        try:
            networks = {}
            for name in sorted(header["activations"]):
                activation = ACTIVATIONS.index(header["activations"][name])
                networks[name] = Network(arrays[f"{name}.hidden"], arrays[f"{name}.output"], activation)
            scorers = {
                name: Novelty(Clusters(arrays[f"{name}.clusters"]), arrays[f"{name}.scale"])
                for name in {"novelty", "drift"} & {each.partition(".")[0] for each in arrays}
            }
            return cls(
                classes=tuple(header["classes"]),
                encoder=Encoder(header["features"], [Input(**each) for each in header["inputs"]]),
                networks=networks,
                elm_share=header["elm_share"],
                seed=header["seed"],
                validation={**header["validation"]},
                history={**header.get("history", {})},
                about={**header["about"]},
                policy=Policy(**header["policy"]) if "policy" in header else Policy.plain(len(header["classes"])),
                novelty_scorer=scorers.get("novelty"),
                drift_scorer=scorers.get("drift"),
            )
        except KeyError as error:
            raise InputError(f"{path}: damaged model: {error} is missing") from error
        except (IndexError, OverflowError, TypeError, ValueError) as error:
            raise InputError(f"{path}: damaged model: {error}") from error


def mix(results: Sequence[Array], elm_share: float) -> Array:
    """Of one network, or of the ELM and then the MLP."""
    return results[0] if len(results) == 1 else elm_share * results[0] + (1 - elm_share) * results[1]
