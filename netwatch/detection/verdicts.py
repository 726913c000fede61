"""A verdict on each connection record: the networks', or one that holds by definition."""

import numpy as np

from netwatch.columns import Table, run_starts, take
from netwatch.compiling import Array
from netwatch.detection.findings import FINDINGS, NO_VERDICT, VERDICTS
from netwatch.detection.rules import Rules
from netwatch.errors import InputError
from netwatch.learning.decision import NORMAL
from netwatch.learning.ensemble import Ensemble
from netwatch.traffic.features.extractor import FEATURES
from netwatch.units import SECOND

LEARNED = ("probe", "dos", "r2l", "u2r")  # classes of a model that have a finding of their own
DEFINITIONS = {VERDICTS[each.name]: each.definition for each in FINDINGS if each.definition}
FEWEST_LASTING_BYTES = 10**6  # a network is full of odd, faint chatter
FEWEST_PROBED = 4  # hosts or ports: asking one service again and again is no scan, whatever else it is


class Judge:
    def __init__(self, classifier: Ensemble, rules: Rules) -> None:
        if unknown := [name for name in classifier.features if name not in FEATURES]:
            raise InputError(f"the model needs columns that traffic does not have: {', '.join(unknown[:5])}")
        if NORMAL not in classifier.classes:
            raise InputError(f"the model has no class {NORMAL!r}, so it cannot tell what is an attack")
        defining = [name for each in DEFINITIONS.values() for name in each.features]
        self.features = tuple(dict.fromkeys([*classifier.features, *defining, "source_hosts", "source_ports"]))
        self._classifier, self._rules = classifier, rules
        self._normal = classifier.classes.index(NORMAL)
        self._by_class = np.array([VERDICTS[name if name in LEARNED else "flagged"] for name in classifier.classes])

    def verdicts(self, records: Array, features: Table) -> tuple[Array, Array]:
        """Indexes into FINDINGS or NO_VERDICT, and the confidence of each."""
        probabilities = self._probabilities(features, len(records))
        confidences = 1 - probabilities[:, self._normal]
        verdicts = np.full(len(records), NO_VERDICT, np.int8)
        attacks = np.flatnonzero(confidences >= self._rules.least_confidence)
        probabilities[:, self._normal] = -1
        verdicts[attacks] = self._by_class.take(probabilities.take(attacks, axis=0).argmax(axis=1))
        is_narrow = (
            np.maximum(np.asarray(features["source_hosts"]), np.asarray(features["source_ports"])) < FEWEST_PROBED
        )
        verdicts[(verdicts == VERDICTS["probe"]) & is_narrow] = NO_VERDICT

        lasting = np.flatnonzero(records["duration"] >= self._rules.anomaly_after_seconds * SECOND)
        sizes = records["originator_ip_bytes"][lasting] + records["responder_ip_bytes"][lasting]
        if len(lasting := lasting[(sizes >= FEWEST_LASTING_BYTES) & (verdicts[lasting] == NO_VERDICT)]):
            novelty = self._classifier.novelty(take(features, lasting))
            novel = novelty >= self._rules.least_novelty
            verdicts[lasting[novel]], confidences[lasting[novel]] = VERDICTS["anomaly"], novelty[novel]

        for verdict, definition in DEFINITIONS.items():
            certain = definition.holds(records, features)
            verdicts[certain], confidences[certain] = verdict, 1
        return verdicts, confidences

    def _probabilities(self, features: Table, rows: int) -> Array:
        """A flood's connections look alike, and the networks need see only the first of each run."""
        if (starts := run_starts(features, most=rows // 2)) is None:
            return self._classifier.probabilities(features)
        return self._classifier.probabilities(take(features, starts)).repeat(np.diff(starts, append=rows), axis=0)
