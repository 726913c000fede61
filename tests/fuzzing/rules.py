"""The target for YAML: detection rules, expert rules for health, and the daemon's configuration, which is never run."""

import re

import yaml

from netwatch.config import Options
from netwatch.detection.rules import DEFAULT_RULES
from netwatch.health import expert_rules
from netwatch.sources.probes.targets import parse_target
from tests.fuzzing.commands import analyzed, netwatch, written
from tests.fuzzing.mutations import damaged_document, damaged_text, few
from tests.support import ROOT, SAMPLE

_SUPPRESSIONS = b"""\
suppress:
  - {source: 10.0.5.0/28, kind: port_scan, until: 2027-06-30, reason: our scanner}
  - {either: "2001:db8::/32", port: 5201, until: "2027-06-30T12:00:00+02:00"}
  - {target: 0.0.0.0/0, port: 22}
"""
_NUMBERS = [b"1", b"1", b"2", b"255", b"1e-9", b"5e-324", b"0.5", b"2592000", b"1000000000", b"9" * 20]
_CONFIG = b"""\
flows: {listen: [2055, "[::1]:2056"], sampling_rates: {default: 10, 192.0.2.1: 100}}
probes: {targets: [192.0.2.1, "[2001:db8::1]:443"], interval_seconds: 0.5, timeout_seconds: 2}
capture: {capacity: 1G, buffer_megabytes: 8, promiscuous: no}
detection: {model: own.npz, rules: own.yaml}
health: {forecast_seconds: 60}
"""


def _damaged_yaml(rng, text):
    text, choice = re.sub(rb"(?m)^ *#.*\n", b"", text), rng.randrange(3)
    if choice == 0:
        return damaged_text(rng, text, _SUPPRESSIONS)
    if choice == 1:  # values that may well be allowed, so that the file is used
        for _ in few(rng):
            value = rng.choice(list(re.finditer(rb"(?<=: )[\w.]+(?=[,}\s])", text)))
            likely = _NUMBERS if value[0][:1].isdigit() else [b"low", b"high", b"down", b"perfect", b"land", b"x"]
            text = text[: value.start()] + rng.choice(likely) + text[value.end() :]
        return text
    document = damaged_document(rng, yaml.load(text, yaml.CSafeLoader))
    return yaml.safe_dump(document, default_flow_style=rng.random() < 0.5).encode(rng.choice(["utf-8", "utf-16"]))


def _detection(rng, folder):
    path = written(folder / "rules.yaml", _damaged_yaml(rng, rng.choice([DEFAULT_RULES.read_bytes(), _SUPPRESSIONS])))
    analyzed(rng, folder, SAMPLE, judging=["--rules", path])


def _health(rng, folder):
    path = written(folder / "rules.yaml", _damaged_yaml(rng, expert_rules.DEFAULT_RULES.read_bytes()))
    for rule in expert_rules.load_expert_rules(path):
        rule.as_opinion()
    if rng.random() < 0.03:
        netwatch("train-health", "--rules", path, "-o", folder / "model")
        netwatch("explain-health", folder / "model")


def _config(rng, folder):
    with_every_key = re.sub(rb"# (?= *[a-z_]+:)", b"", (ROOT / "deploy" / "netwatch.yaml").read_bytes())
    path = written(folder / "netwatch.yaml", _damaged_yaml(rng, rng.choice([with_every_key, _CONFIG])))
    config = Options(file=path).load()
    for text in config.probes.targets:
        parse_target(text)


def rules(rng, folder):
    rng.choice([_detection, _health, _config])(rng, folder)
    return True
