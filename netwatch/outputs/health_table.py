"""The table that `health` writes, and its summary."""

from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from netwatch.compiling import Array
from netwatch.health.forecast.interval import Accuracy
from netwatch.health.forecast.outlook import TRENDS, Forecast, Forecasts
from netwatch.health.scales import FACTORS, level_of
from netwatch.outputs.plain_text import spreadsheet_text
from netwatch.outputs.text_columns import ROWS_PER_WRITE, escaped, repeating_texts, write_lines
from netwatch.sources.tables.sheet import Cells
from netwatch.wording import counted, percent

LEAST_COST = 1  # in points: a factor that costs less is not named
_PLAIN_TIME = r"(\d[\w :./+-]*)?"
_ERROR_UNITS = {
    "score": ("score", 1, " points"),
    "round_trip": ("round trip", 1000, " ms"),
    "loss": ("loss", 100, "%"),
    "utilization": ("utilisation", 100, "%"),
}


def write_health(file: BinaryIO, times: Cells, places: Array, scores: Array, costs: Array, ahead: Forecasts) -> None:
    """`places` says, for each of the times, which row of the other arrays belongs to it."""
    texts = escaped(times.texts, _PLAIN_TIME, _quoted)
    for start in range(0, len(places), ROWS_PER_WRITE):
        rows = places[start : start + ROWS_PER_WRITE]
        forecasts = Forecasts(*(Forecast(*(part[rows] for part in each)) for each in ahead))
        columns = {"time": texts.take(times.codes[start : start + ROWS_PER_WRITE])}
        columns |= _columns(scores[rows], costs[rows], forecasts)
        if start == 0:
            file.write(",".join(columns).encode() + b"\n")
        write_lines(file, columns.values())


def _columns(scores: Array, costs: Array, ahead: Forecasts) -> dict[str, Any]:
    distinct, which = np.unique(scores, return_inverse=True)
    levels = [level_of(None if np.isnan(score) else score) for score in distinct]
    is_blameless = np.isnan(scores) | ~(costs.max(axis=1) >= LEAST_COST)
    return {
        "score": _numbers(scores, 1),
        "score_forecast": _numbers(ahead.score.value, 1),
        "score_low": _numbers(ahead.score.low, 1),
        "score_high": _numbers(ahead.score.high, 1),
        "rtt_forecast_seconds": _numbers(ahead.round_trip.value, 7),
        "level": pa.array(levels).take(which),
        "costliest_factor": pa.array(FACTORS).take(pa.array(costs.argmax(axis=1), mask=is_blameless)),
        "score_trend": _trends(ahead.score),
        "rtt_low_seconds": _numbers(ahead.round_trip.low, 7),
        "rtt_high_seconds": _numbers(ahead.round_trip.high, 7),
        "rtt_trend": _trends(ahead.round_trip),
        **_ratio_columns("loss", ahead.loss),
        **_ratio_columns("utilization", ahead.utilization),
    }


def _ratio_columns(name: str, forecast: Forecast) -> dict[str, Any]:
    parts = {"forecast": forecast.value, "low": forecast.low, "high": forecast.high}
    columns = {f"{name}_{part}_ratio": _numbers(values, 6) for part, values in parts.items()}
    return columns | {f"{name}_trend": _trends(forecast)}


def _numbers(values: Array, decimals: int) -> Any:
    return repeating_texts(pa.array(values.round(decimals), mask=np.isnan(values)))


def _trends(forecast: Forecast) -> Any:
    names = pa.array([TRENDS[direction] for direction in (-1, 0, 1)])
    return names.take(pa.array(forecast.trend + 1, mask=np.isnan(forecast.value)))


def _quoted(text: str) -> str:
    return '"' + spreadsheet_text(text).replace('"', '""') + '"'


def summary_lines(scores: Array, horizon: int, accuracies: Mapping[str, Accuracy]) -> Iterator[str]:
    unknown = int(np.isnan(scores).sum())
    written = counted(len(scores), "row") + (f" ({unknown:,} with no score)" if unknown else "")
    yield f"wrote {written}, forecast {counted(horizon, 'row')} ahead"
    if not any(accuracy.checked for accuracy in accuracies.values()):
        yield "too few measurements to check any forecast"
    for name, (title, factor, unit) in _ERROR_UNITS.items():
        checked, error, no_change_error, coverage = accuracies[name]
        if checked:
            yield (
                f'{title}: off by {error * factor:.3g}{unit} on average, "no change" by '
                f"{no_change_error * factor:.3g}{unit}; the interval held {percent(coverage)} of {checked:,}"
            )
