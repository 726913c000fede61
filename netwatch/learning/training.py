"""Trains an Ensemble. It is a module of its own so that classifying never pays for importing it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped, unused-ignore]

from netwatch.columns import Categorical, Table
from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.learning.calibration import fit_calibration, fit_threshold
from netwatch.learning.classifier import Classifier, network_probabilities
from netwatch.learning.clustering import fit_novelty
from netwatch.learning.decision import NORMAL, Policy
from netwatch.learning.elm import GeneticElm
from netwatch.learning.encoding import Encoder
from netwatch.learning.ensemble import METHODS, Ensemble, Progress, mix
from netwatch.learning.inference import Network
from netwatch.learning.mlp import PAPER, PAPER_INPUTS, GeneticMlp
from netwatch.learning.selection import choose_inputs
from netwatch.learning.task import Task
from netwatch.learning.tiles import to_tiles

NOVEL_SHARE = 0.03
ENSEMBLE_MLP_UNITS = 32  # an ensemble judges every connection of a capture, so it must be quick
_ELM_SHARES = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8)  # neither network is ever silenced


@dataclass(frozen=True)
class Trainer:
    """`Ensemble.train` explains the settings."""

    seed: int
    method: str
    preset: str | None
    false_positive_rate: float | None
    settings: Mapping[str, Mapping[str, Any]]
    progress: Progress | None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"no method is named {self.method}; choose from {', '.join(METHODS)}")
        if self.preset not in (None, "paper") or (self.preset and self.method == "elm-ga"):
            raise InputError('the only preset is "paper", and it is for the method ga-mlp')
        if self.false_positive_rate is not None and not 0 < self.false_positive_rate < 1:
            raise InputError("the false-positive rate must be above 0 and below 1")

    def train(
        self, table: Table, labels: Categorical, kinds: Categorical | None, weights: Array | None, groups: Array | None
    ) -> Ensemble:
        encoder = Encoder.fit(table)
        balance = weights is None and not self.preset
        task = Task.split(encoder.matrix(table), labels, weights, groups, self.seed, balance, kinds).condensed()
        if self.false_positive_rate is not None and not (task.validation.labels == task.normal).any():
            raise InputError(f'a false-positive rate needs validation rows of a class named "{NORMAL}"')
        with threadpool_limits(1):
            if self.preset:
                chosen = choose_inputs(task, PAPER_INPUTS, self.seed)
                encoder, task = Encoder(encoder.features, [encoder.inputs[i] for i in chosen]), task.with_inputs(chosen)
            learners = self._learners()
            networks = {name: learner.learn(task) for name, learner in learners.items()}
            history = {name: learner.history_ for name, learner in learners.items()}
            share = _elm_share(networks, task)
            policy = Policy.plain(len(task.classes))
            model = Ensemble(task.classes, encoder, networks, share, self.seed, {}, history, {}, policy)
            return self._finish(model, task)

    def _learners(self) -> dict[str, Classifier]:
        mlp = GeneticMlp(seed=self.seed, progress=self.progress)
        if self.preset:
            return {"mlp": mlp.set_params(**PAPER)}
        if self.method == "ensemble":
            mlp.hidden = ENSEMBLE_MLP_UNITS
        learners = {"elm": GeneticElm(seed=self.seed, progress=self.progress), "mlp": mlp}
        return {name: learners[name].set_params(**self.settings.get(name, {})) for name in METHODS[self.method]}

    def _finish(self, model: Ensemble, task: Task) -> Ensemble:
        """Add the novelty score, the policy and the validation scores to trained networks."""
        rows, normal = task.validation, task.validation.labels == task.normal
        results = {name: network_probabilities(network, rows.inputs) for name, network in model.networks.items()}
        mixed = mix(list(results.values()), model.elm_share)
        policy, novelty, rarities = Policy(fit_calibration(mixed, rows)), None, np.full(len(mixed), np.nan)
        if normal.any():
            usual = task.training.take(task.training.labels == task.normal)
            novelty = fit_novelty(np.random.default_rng(self.seed), usual, rows.take(normal))
            rarities = novelty.rarities(to_tiles(rows.inputs), len(mixed))
        if len(results) > 1:
            results["ensemble"] = mixed
            policy = replace(policy, novel_share=NOVEL_SHARE if novelty else 0)
        if self.false_positive_rate is not None:
            scores = policy.decide(mixed, rarities, task.normal).attack_score[normal]
            policy = replace(policy, threshold=fit_threshold(scores, rows.weights[normal], self.false_positive_rate))
        validation = {name: task.scores(result) for name, result in results.items()}
        if policy.novel_share or self.false_positive_rate is not None:
            validation["verdicts"] = task.scores(mixed, policy.decide(mixed, rarities, task.normal).codes)
        return replace(model, validation=validation, policy=policy, novelty_scorer=novelty)


def _elm_share(networks: dict[str, Network], task: Task) -> float:
    if len(networks) == 1:
        return float("elm" in networks)
    results = [network_probabilities(network, task.validation.inputs) for network in networks.values()]
    return min(_ELM_SHARES, key=lambda share: task.validation.log_loss(mix(results, share)))
