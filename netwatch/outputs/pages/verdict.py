"""A page's first sentence."""

from collections.abc import Sequence
from typing import NamedTuple

from netwatch.health.scales import level_of
from netwatch.outputs.pages.incidents import Group, headline
from netwatch.wording import counted


class Verdict(NamedTuple):
    tone: str  # "bad", "fair", "unknown" or "good"
    sentence: str


def verdict_of(
    groups: Sequence[Group],
    score: float | None,
    cause: str | None,
    *,
    noun: str = "incident",
    blindness: str = "",
    doubt: str = "",
    spells: int = 0,
) -> Verdict:
    """`blindness` says why no incident could have been found, and `doubt` why some may have been missed."""
    level, count = level_of(score), sum(len(group.incidents) for group in groups)
    attacks = blindness or f"No {noun}s"
    if groups:
        attacks = f"{counted(count, noun)}{', worst' * (count > 1)}: {headline(groups[0].incidents[0])}"
    health = "network health is unknown"
    if score is not None:
        health = f"network health is {level} ({score:.0f} of 100)"
        if level != "good":
            health += f", mostly because of {'an outage' if cause == 'outage' else cause}" if cause else ""
        elif spells:
            health += f" apart from {counted(spells, 'unhealthy spell')}"
    if level in ("poor", "bad") or (groups and groups[0].severity == "high"):
        tone = "bad"
    elif groups or spells or level == "fair":
        tone = "fair"
    else:
        tone = "unknown" if score is None or blindness or doubt else "good"
    return Verdict(tone, f"{attacks}; {health}{f'; but {doubt}' if doubt else ''}.")
