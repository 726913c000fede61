"""The detection policy, as written in rules/detection.yaml and changed by the user's own file."""

import functools
import ipaddress
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from netwatch.detection.reach import host_number
from netwatch.errors import InputError
from netwatch.yaml_files import Strict, read_yaml, validated

DEFAULT_RULES = Path(__file__).parent.parent / "rules" / "detection.yaml"

Severity = Literal["low", "medium", "high"]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=30 * 86400)]

_parsed = functools.lru_cache(4096)(ipaddress.ip_address)


class Network:
    def __init__(self, text: str) -> None:
        self._network = ipaddress.ip_network(text, strict=False)

    def __contains__(self, address: str) -> bool:
        return _parsed(address) in self._network

    def as_ipv6(self) -> tuple[int, int]:
        """Its address and its mask, as numbers."""
        return host_number(str(self._network.network_address)), (1 << 128) - self._network.num_addresses


class Deadline:
    """A date lasts to its end, and a time without a zone is UTC."""

    def __init__(self, text: str) -> None:
        is_date = len(text) <= len("YYYY-MM-DD")
        moment = datetime.combine(date.fromisoformat(text), time.max) if is_date else datetime.fromisoformat(text)
        self.seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


class Threshold(Strict, frozen=True):
    verdicts: Annotated[int, msgspec.Meta(ge=1, le=255)]
    window_seconds: Seconds
    quiet_seconds: Annotated[float, msgspec.Meta(ge=0.1, le=30 * 86400)]  # less would make an incident of each packet
    packets_per_verdict: Annotated[int, msgspec.Meta(ge=1, le=10**9)] | None = None  # so many weigh as one more


class Crowd(Strict, frozen=True):
    sources: Annotated[int, msgspec.Meta(ge=2)]
    gap_seconds: Seconds


class Kind(Strict, frozen=True):
    severity: Severity
    technique: Annotated[str, msgspec.Meta(pattern=r"^T\d{4}(\.\d{3})?$")]
    outside: Severity | None = None
    outside_in_vain: Severity | None = None


class Suppression(Strict, frozen=True):
    source: Network | None = None
    target: Network | None = None
    either: Network | None = None
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] | None = None
    kind: str | None = None
    until: Deadline | None = None
    reason: str = ""

    def __post_init__(self) -> None:
        if all(key is None for key in (self.source, self.target, self.either, self.port, self.kind)):
            raise ValueError("a suppression needs one of source, target, either, port and kind")


class Rules(Strict, frozen=True):
    version: Literal[1]
    home_networks: list[Network]
    least_confidence: Annotated[float, msgspec.Meta(gt=0, le=1)]
    anomaly_after_seconds: Seconds
    least_novelty: Annotated[float, msgspec.Meta(gt=0, le=1)]
    findings: dict[str, Threshold]
    crowd: Crowd
    kinds: dict[str, Kind]
    suppress: list[Suppression]


def load_rules(path: Path | None = None, own_networks: Sequence[str] = ()) -> Rules:
    """The sensor's `own_networks` are home networks too, unless the file says which are."""
    defaults = read_yaml(DEFAULT_RULES)
    defaults["home_networks"] += own_networks
    rules = validated(_overlaid(defaults, read_yaml(path) or {}) if path else defaults, Rules, path)
    suppressed_kinds = [each.kind for each in rules.suppress if each.kind is not None]
    for section, names in ("findings", list(rules.findings)), ("kinds", [*rules.kinds, *suppressed_kinds]):
        if unknown := [name for name in names if name not in defaults[section]]:
            raise InputError(f"{path}: {unknown[0]!r} is none of the {section}: {', '.join(defaults[section])}")
    return rules


def _overlaid(default: Any, own: Any) -> Any:
    if own == "" and isinstance(default, dict | list):  # a heading with nothing under it
        return default if isinstance(default, dict) else []
    if not (isinstance(default, dict) and isinstance(own, dict)):
        return own
    if "severity" in own:  # then that is the severity, wherever the source
        default = {key: value for key, value in default.items() if not key.startswith("outside")}
    return default | {key: _overlaid(default.get(key), value) for key, value in own.items()}
