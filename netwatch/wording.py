"""Numbers and times as people read them."""

import re
from datetime import UTC, datetime

from netwatch.units import SECOND

_RATE = re.compile(r"(\d+(?:\.\d+)?(?:e\d\d?)?) ?([kKmMgGtT]?)(?:bit|bit/s|bps|b/s)?")


def parse_rate(text: str) -> float:
    match = _RATE.fullmatch(text)
    rate = float(match[1]) * 1000 ** " kmgt".index(match[2].lower() or " ") if match else 0
    if not 1 <= rate < 1e18:
        raise ValueError(f"{text!r} is not a rate in bits per second, such as 100M or 2.5G")
    return rate


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(ratio: float) -> str:
    """Never 0% for some, or 100% for nearly all."""
    if 0 < ratio < 0.095:
        return f"{max(100 * ratio, 0.01):.2g}%"
    return f"{min(100 * ratio, 99 if ratio < 1 else 100 * ratio):.0f}%"


def scaled(value: float, unit: str) -> str:
    power = sum(value >= 999.5 * 1000**n for n in range(4))
    return f"{value / 1000**power:.3g} {('', 'k', 'M', 'G', 'T')[power]}{unit}"


def duration(seconds: float) -> str:
    units = ((172800, 86400, "days"), (7200, 3600, "h"), (120, 60, "min"), (1, 1, "s"), (0, 0.001, "ms"))
    value, name = next((seconds / size, name) for least, size, name in units if seconds >= least)
    return f"{value:.2g} {name}" if value < 10 else f"{value:,.0f} {name}"


def moment(time: int) -> datetime:
    return datetime.fromtimestamp(time // SECOND, UTC).replace(microsecond=time % SECOND // 1000)


def time_of(when: datetime) -> int:
    """The reverse of `moment`. One without a zone is in UTC."""
    return round(when.replace(tzinfo=when.tzinfo or UTC).timestamp() * 10**6) * 1000


def utc(time: int) -> str:
    return f"{moment(time):%Y-%m-%d %H:%M:%S}"


def rfc3339(time: int) -> str:
    return f"{moment(time):%Y-%m-%dT%H:%M:%S.%f}Z"
