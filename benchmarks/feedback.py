"""What one false alarm silences: live in the lab (as root), and among recorded attacks."""

import argparse
import dataclasses
import tempfile
from collections import Counter
from pathlib import Path

from netwatch import pipeline
from netwatch.detection.detector import SHIPPED_MODEL
from netwatch.detection.feedback.advice import Advice
from netwatch.detection.feedback.marks import Mark
from netwatch.detection.incident import HostRange, Incident
from netwatch.detection.rules import load_rules
from netwatch.health.scorer import Scorer
from netwatch.learning.ensemble import Ensemble
from netwatch.outputs.feedback_file import read_marks
from netwatch.sources.files import InputFiles
from training.lab import feedback_trial
from training.lab.recordings import load


def _as_if_by(attack: Incident, mark: Mark) -> Mark:
    """The hardest case: the attacker is the scanner, and its victims are the scanned hosts."""
    scanned = sum(each.count for each in mark.incident.targets or ())
    victims = attack.targets or ()
    targets = (HostRange(victims[0].first, victims[-1].last, scanned),)
    source = attack.source or attack.samples[0].source
    return dataclasses.replace(mark, incident=dataclasses.replace(mark.incident, source=source, targets=targets))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.feedback", description=__doc__)
    parser.add_argument("recordings", type=Path, help="a folder that `python -m training.lab` has filled")
    runs = [each for each in load(parser.parse_args().recordings) if each.attacks]
    with tempfile.TemporaryDirectory() as folder:
        seen = feedback_trial.run(Path(folder))
        (mark,) = read_marks(Path(folder))
    for name, step in seen["steps"].items():
        print(f"{name}: {step['alerts']} alerted, {step['silenced']} silenced ({', '.join(step['kinds'])})")
    print(f"The daemon went by the mark after {seen['seconds_to_learn']:.1f} s")

    models, adviser = (Ensemble.load(SHIPPED_MODEL), Scorer.load(), load_rules()), Advice([mark]).applied_to
    counts = Counter[str]()
    for run in runs:
        plain = pipeline.analyze(InputFiles([run.path]).batches(), *models).incidents
        advised = pipeline.analyze(InputFiles([run.path]).batches(), *models, adviser=adviser).incidents
        hidden = [each for each in plain if Advice([_as_if_by(each, mark)]).applied_to(each).status == "silenced"]
        counts.update({"incidents": len(plain), "unchanged by the mark": sum(each in advised for each in plain)})
        counts.update(f"silenced if the scanner were the attacker ({each.kind})" for each in hidden)
    print(f"{len(runs)} recorded attacks:", ", ".join(f"{count} {name}" for name, count in counts.items()))


if __name__ == "__main__":
    main()
