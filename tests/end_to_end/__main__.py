"""Prints how soon each attack showed in /metrics, and what loss did to the scores. Needs root."""

import tempfile
from pathlib import Path

from tests.end_to_end.scenario import run

with tempfile.TemporaryDirectory() as folder:
    seen = run(Path(folder))
for name, attack in seen["attacks"].items():
    print(f"{name}: " + (f"{attack['latency']:.1f} s" if attack["shown"] else "never shown"))
for moment, scores in seen["scores"].items():
    print(f"{moment} loss:", ", ".join(f"{name} {score:.0f}" for name, score in scores.items()))
