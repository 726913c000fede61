"""Rules about health that someone states, as in rules/health.yaml."""

import itertools
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.health.opinions import OPINION, WORDS
from netwatch.health.scales import BEST, FACTORS, SETS, from_network_inputs
from netwatch.learning.wang_mendel import Rule
from netwatch.yaml_files import Strict, read_yaml, validated

DEFAULT_RULES = Path(__file__).parent.parent / "rules" / "health.yaml"
RATINGS_PER_RULE = 10  # what a fully supported rule weighs


class ExpertRule(Strict, frozen=True):
    when: Annotated[dict[str, str], msgspec.Meta(min_length=1)]
    then: str
    support: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0

    def __post_init__(self) -> None:
        for names, allowed in (self.when, FACTORS), (self.when.values(), SETS), ([self.then], WORDS):
            if unknown := [name for name in names if name not in allowed]:
                raise ValueError(f"{unknown[0]!r} is none of {', '.join(allowed)}")

    def spelled_out(self, output_sets: int) -> list[Rule]:
        """One for each condition that it covers: a factor left out may be anything."""
        choices = [[SETS.index(self.when[name])] if name in self.when else range(len(SETS)) for name in FACTORS]
        conclusion = round(sum(WORDS[self.then]) / 2 / BEST * (output_sets - 1))
        return [Rule(condition, conclusion, self.support) for condition in itertools.product(*choices)]

    def as_opinion(self) -> Array:
        """Of its most typical case: the named sets' centres before tuning, and nothing else wrong."""
        centres = np.array([SETS.index(self.when.get(name, SETS[0])) for name in FACTORS]) / (len(SETS) - 1)
        return np.array([(from_network_inputs(centres), *WORDS[self.then], RATINGS_PER_RULE * self.support)], OPINION)


class _File(Strict, frozen=True):
    version: Literal[1]
    rules: Annotated[list[ExpertRule], msgspec.Meta(max_length=1000)]


def load_expert_rules(path: Path = DEFAULT_RULES) -> list[ExpertRule]:
    document = read_yaml(path)
    if isinstance(document, list):  # as netwatch 0.1 wrote it
        document = {"version": 1, "rules": document}
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected `version: 1` and a list of `rules`")
    if str(document.get("version", 1)) != "1":
        raise InputError(f"{path}: is of version {document['version']!r}; this netwatch reads version 1")
    return validated(document, _File, path).rules
