"""Writes samples/measurements.csv: four invented hours of a link, with a new route, a spell of loss and a rush."""

from pathlib import Path

import numpy as np

SAMPLE = Path(__file__).parent.parent / "samples" / "measurements.csv"
START = np.datetime64("2025-03-31T08:00:00")
MINUTES = 240
NEW_ROUTE, LOSS_START, LOSS_END, RUSH_START, FULL = 50, 90, 100, 140, 225
PROBES_A_MINUTE = 600


def table() -> str:
    random, minutes = np.random.default_rng(1), np.arange(MINUTES)
    round_trips = np.where(minutes < NEW_ROUTE, 0.021, 0.028) + random.exponential(0.0006, MINUTES)
    chance_of_loss = np.where((minutes >= LOSS_START) & (minutes < LOSS_END), 0.06, 0.0003)
    losses = random.binomial(PROBES_A_MINUTE, chance_of_loss) / PROBES_A_MINUTE
    loads = np.minimum(np.interp(minutes, [RUSH_START, FULL], [0.3, 1]) + random.normal(0, 0.015, MINUTES), 1)
    rows = zip(START + 60 * minutes, round_trips, losses, loads, strict=True)
    lines = [f"{time}Z,{round_trip:.5f},{loss:.4f},{load:.3f}\n" for time, round_trip, loss, load in rows]
    return "time,rtt_seconds,loss_ratio,utilization_ratio\n" + "".join(lines)


if __name__ == "__main__":
    SAMPLE.write_text(table())
