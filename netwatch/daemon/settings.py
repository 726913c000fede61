"""The configuration with the files that it names, all read and checked."""

from collections.abc import Sequence
from typing import NamedTuple

from netwatch.config import Config
from netwatch.detection.detector import SHIPPED_MODEL
from netwatch.detection.rules import Rules, load_rules
from netwatch.detection.verdicts import Judge
from netwatch.health.scorer import Scorer
from netwatch.learning.ensemble import Ensemble
from netwatch.sources.probes.targets import Target, parse_target


class Settings(NamedTuple):
    classifier: Ensemble
    rules: Rules
    scorer: Scorer
    targets: list[Target]


def load_settings(config: Config, own_networks: Sequence[str] = ()) -> Settings:
    classifier = Ensemble.load(config.detection.model or SHIPPED_MODEL)
    rules = load_rules(config.detection.rules, own_networks)
    Judge(classifier, rules)  # refuses a model that cannot judge traffic
    scorer = Scorer.load(config.health.model) if config.health.model else Scorer.load()
    return Settings(classifier, rules, scorer, [parse_target(text) for text in config.probes.targets])
