"""Judges connection records, and keeps the incidents that come of them."""

import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from netwatch.columns import Table
from netwatch.compiling import Array
from netwatch.detection.attribution import moved_by
from netwatch.detection.episode import Episode
from netwatch.detection.evidence import EVIDENCE, REPORTED, gather_evidence
from netwatch.detection.findings import FINDINGS, Finding
from netwatch.detection.grouping import Grouper
from netwatch.detection.history import History
from netwatch.detection.incident import Findings, Incident
from netwatch.detection.ledger import Changes, Ledger, Reports
from netwatch.detection.reporting import report
from netwatch.detection.rules import Rules
from netwatch.detection.verdicts import Judge
from netwatch.learning.ensemble import Ensemble

SHIPPED_MODEL = Path(__file__).parent.parent / "models" / "detector.npz"

Adviser = Callable[[Incident], Incident]  # applies an operator's feedback


class Detector:
    def __init__(self, classifier: Ensemble, rules: Rules, slots: int) -> None:
        self._groupers = [Grouper(finding, rules.findings[finding.name], self._close) for finding in FINDINGS]
        self._history, self._ledger = History(), Ledger()
        self._by_slot = np.zeros(slots + 1, REPORTED)
        self._rows_seen = self._clock = 0
        self.verdicts = np.zeros(len(FINDINGS) + 1, np.int64)  # records with none, and then with each of FINDINGS
        self._adviser: Adviser | None = None
        self.use(classifier, rules)

    def use(self, classifier: Ensemble, rules: Rules) -> None:
        """At any time. Severities and suppressions then apply to the incidents still open."""
        self._judge, self.classifier, self._rules = Judge(classifier, rules), classifier, rules
        self.features = self._judge.features
        self._reports: dict[tuple[str, int, bool], Incident | None] = {}  # by episode and its state
        for grouper in self._groupers:
            if grouper.threshold != rules.findings[grouper.finding.name]:
                grouper.set_threshold(rules.findings[grouper.finding.name])

    def heed(self, adviser: Adviser | None) -> None:
        """At any time, like `use`."""
        if adviser != self._adviser:
            self._adviser, self._reports = adviser, {}

    def judge(self, records: Array, features: Table) -> None:
        verdicts, confidences = self._judge.verdicts(records, features)
        self.verdicts += np.bincount(verdicts + 1, minlength=len(self.verdicts))
        rows = np.empty(len(records), EVIDENCE)
        rows = rows[: gather_evidence(records, verdicts, confidences, self._by_slot, rows)]
        rows["number"] = self._rows_seen + np.arange(len(rows))
        self._rows_seen, self._clock = self._rows_seen + len(rows), int(records["clock"][-1])
        present = np.bincount(rows["verdict"] + 1, minlength=len(FINDINGS) + 1)[1:]
        groupers = [grouper for grouper, count in zip(self._groupers, present, strict=True) if count]
        weights = [grouper.weigh(rows) for grouper in groupers]
        self._history.add(rows.take(np.flatnonzero(np.max(weights, axis=0) < 1)) if groupers else rows)
        for grouper, each in zip(groupers, weights, strict=True):
            explain = functools.partial(self._explain, features, grouper.finding)
            grouper.group(rows, each, self._rules.home_networks, self._history, explain)

    def findings(self) -> Findings:
        """As they stand after the latest record."""
        current = self._current()
        incidents = self._ledger.incidents(current, self._rules.crowd)
        silenced = tuple(each for each in incidents if each.status == "silenced")
        incidents = tuple(each for each in incidents if each.status != "silenced")
        return Findings(incidents, silenced, self._ledger.suppressed(current), self.omitted_verdicts)

    def changes(self, clock: int) -> Changes:
        """For input without end. What is over is told once more and then forgotten, by `findings` too."""
        self._clock = max(self._clock, clock)
        for grouper in self._groupers:
            grouper.close_quiet(self._clock)
        changes = self._ledger.changes(self._current(), self._rules.crowd, self._clock)
        closed = self._ledger.kept()
        for grouper in self._groupers:
            grouper.kept = len(grouper.episodes) + closed[grouper.finding.name]
        return changes

    @property
    def suppressed_incidents(self) -> int:
        return self._ledger.suppressed(self._current())

    @property
    def ever_silenced(self) -> int:
        return self._ledger.ever_silenced

    @property
    def omitted_verdicts(self) -> int:
        return sum(grouper.omitted for grouper in self._groupers)

    def _current(self) -> Reports:
        """Only an episode that has changed is described again."""
        before, self._reports = self._reports, {}
        for grouper in self._groupers:
            for culprit, episode in grouper.episodes.items():
                key = episode.id, episode.rows, grouper.is_open(culprit, self._clock)
                self._reports[key] = before[key] if key in before else self._report(episode, key[2])
        return {key[0]: each for key, each in self._reports.items()}

    def _close(self, episode: Episode) -> None:
        self._ledger.close(episode.finding.name, episode.clock, self._report(episode, is_open=False))

    def _report(self, episode: Episode, is_open: bool) -> Incident | None:
        episode.settle()
        incident = report(episode, self._rules, is_open)
        return self._adviser(incident) if incident and self._adviser else incident

    def _explain(self, features: Table, finding: Finding, row: int) -> str:
        if finding.definition:
            return ""
        return moved_by(self.classifier, features, row, by_novelty=finding.name == "anomaly")
