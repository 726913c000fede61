"""The daemon's configuration: one YAML file, to which the command line may add."""

import ipaddress
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from netwatch.errors import InputError
from netwatch.units import (
    HIGHEST_SAMPLING_RATE,
    LARGEST_BUFFER_MEGABYTES,
    LONGEST_PROBE_INTERVAL_SECONDS,
    LONGEST_PROBE_TIMEOUT_SECONDS,
    SHORTEST_PROBE_SECONDS,
)
from netwatch.wording import parse_rate
from netwatch.yaml_files import Strict, read_yaml, validated

DEFAULT_LISTEN = "127.0.0.1:19742"
OTHER_EXPORTERS = "default"


class Address(str):
    """An address and port to listen on. A port alone is on loopback."""

    host: str
    port: int

    def __init__(self, text: str) -> None:
        match = re.fullmatch(r"(?:(?:\[(.+)\]|([^:]+)):)?(\d{1,5})", text)
        try:
            if not match or not 0 < int(match[3]) < 1 << 16:
                raise ValueError
            host = (match[1] or match[2] or "localhost").replace("localhost", "127.0.0.1")
            self.host, self.port = str(ipaddress.ip_address(host)), int(match[3])
        except ValueError:
            raise ValueError(f"{text!r} is not like 127.0.0.1:2055, 0.0.0.0:2055 or [::]:2055") from None

    def overlaps(self, other: Address) -> bool:
        everywhere = "::" if ":" in self.host else "0.0.0.0"
        is_alike = (self.port, ":" in self.host) == (other.port, ":" in other.host)
        return is_alike and (self.host == other.host or everywhere in (self.host, other.host))

    @property
    def normalised(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Rate(float):
    def __new__(cls, text: str) -> Rate:
        return super().__new__(cls, parse_rate(text))


class Exporters(str):
    def __init__(self, text: str) -> None:
        self.network = ipaddress.ip_network(text, strict=False)


class Capture(Strict, frozen=True):
    interfaces: tuple[str, ...] = ()
    filter: str = ""
    promiscuous: bool = True
    buffer_megabytes: Annotated[int, Meta(ge=1, le=LARGEST_BUFFER_MEGABYTES)] = 64
    capacity: Rate | None = None


class Flows(Strict, frozen=True):
    listen: tuple[Address, ...] = ()
    allowed_exporters: tuple[Exporters, ...] = ()
    sampling_rates: dict[str, Annotated[int, Meta(ge=1, le=HIGHEST_SAMPLING_RATE)]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.rates_by_exporter()

    def rates_by_exporter(self) -> dict[str | None, int]:
        rates = self.sampling_rates.items()
        return {None if key == OTHER_EXPORTERS else str(ipaddress.ip_address(key)): rate for key, rate in rates}


class Probes(Strict, frozen=True):
    targets: tuple[str, ...] = ()
    interval_seconds: Annotated[float, Meta(ge=SHORTEST_PROBE_SECONDS, le=LONGEST_PROBE_INTERVAL_SECONDS)] = 1
    timeout_seconds: Annotated[float, Meta(ge=SHORTEST_PROBE_SECONDS, le=LONGEST_PROBE_TIMEOUT_SECONDS)] = 2


class Detection(Strict, frozen=True):
    model: Path | None = None
    rules: Path | None = None


class Health(Strict, frozen=True):
    model: Path | None = None
    forecast_seconds: Annotated[int, Meta(ge=10, le=86400)] = 300


class Incidents(Strict, frozen=True):
    retention_days: Annotated[float, Meta(gt=0, le=36500)] = 90
    eve: Path | None = None
    alertmanagers: tuple[str, ...] = ()


class AccessLog(Strict, frozen=True):
    log: Path
    label: Annotated[str, Meta(min_length=1)]
    name: Annotated[str, Meta(pattern=r"\A[\w.-]{1,100}\Z")] | None = None
    granted: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    low_legitimacy: Annotated[float, Meta(ge=0, le=1)] = 0.25

    @property
    def title(self) -> str:
        return self.name or self.log.stem


class Config(Strict, frozen=True):
    version: Literal[1] = 1
    listen: Address = Address(DEFAULT_LISTEN)
    public_page: bool = False
    state_dir: Path | None = None
    capture: Capture = Capture()
    flows: Flows = Flows()
    logs: Annotated[tuple[Path, ...], Meta(max_length=8)] = ()
    access: Annotated[tuple[AccessLog, ...], Meta(max_length=8)] = ()
    probes: Probes = Probes()
    detection: Detection = Detection()
    health: Health = Health()
    incidents: Incidents = Incidents()

    def __post_init__(self) -> None:
        if len({each.title for each in self.access}) < len(self.access):
            raise ValueError("two access logs have the same name; give each its own with `name`")

    def without_reloadable(self) -> Config:
        """What only a restart changes."""
        probes, health = replace(self.probes, targets=()), replace(self.health, model=None)
        return replace(self, probes=probes, health=health, detection=Detection())


class Options(Strict, frozen=True):
    """From the command line. Inputs join the file's, and the rest replace what it says."""

    file: Path | None = None
    interfaces: Sequence[str] = ()
    targets: Sequence[str] = ()
    collectors: Sequence[Address] = ()
    listen: Address | None = None
    state_dir: Path | None = None

    def load(self) -> Config:
        config = _read(self.file) if self.file else Config()
        capture, flows, probes = config.capture, config.flows, config.probes
        config = replace(
            config,
            listen=self.listen or config.listen,
            state_dir=self.state_dir or config.state_dir,
            capture=replace(capture, interfaces=_joined(capture.interfaces, self.interfaces)),
            flows=replace(flows, listen=_joined(flows.listen, self.collectors)),
            probes=replace(probes, targets=_joined(probes.targets, self.targets)),
        )
        if not any((config.capture.interfaces, config.flows.listen, config.logs, config.access, config.probes.targets)):
            keys = f", or set capture.interfaces, flows.listen, logs, access or probes.targets in {self.file}"
            raise InputError(f"there is nothing to watch: give -i, --flows or --ping{keys if self.file else ''}")
        for one, other in itertools.combinations(config.flows.listen, 2):
            if one.overlaps(other):
                raise InputError(f"flows cannot be collected on both {one} and {other}: one includes the other")
        return config


def _joined(first: Sequence[Any], second: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys([*first, *second]))


def _read(path: Path) -> Config:
    """Its paths count from its own folder."""
    config = validated(_as_yaml_means_it(read_yaml(path) or {}), Config, path)

    def beside(other: Path | None) -> Path | None:
        return other and path.absolute().parent / other

    return replace(
        config,
        state_dir=beside(config.state_dir),
        logs=_joined([beside(log) for log in config.logs], ()),
        access=tuple(replace(each, log=beside(each.log)) for each in config.access),
        detection=Detection(beside(config.detection.model), beside(config.detection.rules)),
        health=replace(config.health, model=beside(config.health.model)),
        incidents=replace(config.incidents, eve=beside(config.incidents.eve)),
    )


def _as_yaml_means_it(document: Any, shape: Any = Config) -> Any:
    """A known key with nothing under it keeps its default, and a switch may be yes, no, on or off."""
    if shape is bool and isinstance(document, str):
        return {"yes": True, "on": True, "no": False, "off": False}.get(document.lower(), document)
    if not isinstance(document, dict) or not hasattr(shape, "__struct_fields__"):
        return document
    known = shape.__annotations__
    return {
        key: _as_yaml_means_it(value, known.get(key))
        for key, value in document.items()
        if key not in known or value not in ("", "~", "null")
    }
