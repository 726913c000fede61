"""What a verdict can be. One that holds by definition is an entry here, and two lines in rules/detection.yaml."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from netwatch.columns import Table
from netwatch.compiling import Array
from netwatch.traffic.protocols import TCP


class Definition(NamedTuple):
    kind: str
    holds: Callable[[Array, Table], Array]  # for which of the connection records, given their features
    reason: str  # may name {packets}, {flows}, {sessions} and {ports}
    features: tuple[str, ...] = ()  # that `holds` reads


class Finding(NamedTuple):
    """Verdicts belong together if they share the ends that are named."""

    name: str
    category: str
    ends: tuple[str, ...]
    definition: Definition | None = None  # without one, the model decides


_LAND = Definition(
    "land",
    lambda records, features: np.asarray(features["land"]) & (records["protocol"] == TCP),
    "{packets} claimed to come from the target's own address and port",
    features=("land",),
)
_BAD_FRAGMENTS = Definition(
    "bad_fragments",
    lambda records, _: records["wrong_fragments"] > 0,
    "{flows} had fragments that overlap or are impossible",
)
_GUEST_TO_ROOT = Definition(
    "privilege_escalation",
    lambda records, _: (records["content"]["is_guest_login"] > 0) & (records["content"]["root_shell"] > 0),
    "{sessions} to {ports} went from guest to root",
)

# A definition overrules the model, and those above it.
FINDINGS = (
    Finding("probe", "probe", ("source",)),
    Finding("dos", "dos", ("target",)),
    Finding("r2l", "r2l", ("source", "target", "port")),
    Finding("land", "dos", ("target",), _LAND),
    Finding("bad_fragments", "dos", ("target",), _BAD_FRAGMENTS),
    Finding("u2r", "u2r", ("source", "target"), _GUEST_TO_ROOT),
    Finding("anomaly", "anomaly", ("source",)),
    Finding("flagged", "anomaly", ("source",)),
)
VERDICTS = {finding.name: number for number, finding in enumerate(FINDINGS)}
NO_VERDICT = -1
