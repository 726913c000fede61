from pathlib import Path

import pytest

from netwatch.config import Address, Options
from netwatch.errors import InputError


def load(folder, text, **options):
    (folder / "netwatch.yaml").write_text(text)
    return Options(folder / "netwatch.yaml", **options).load()


def test_the_defaults_listen_on_loopback_and_contact_nobody():
    config = Options(interfaces=["eth0"]).load()
    assert (config.listen.host, config.listen.port, config.capture.promiscuous) == ("127.0.0.1", 19742, True)
    assert (config.probes.targets, config.incidents.alertmanagers, config.flows.listen) == ((), (), ())


def test_options_join_the_files_inputs_and_paths_count_from_its_folder(tmp_path):
    text = """
        capture: {interfaces: [eth0], capacity: 2.5G, promiscuous: No}
        probes: {targets: [1:2:3:4:5:6:7:8]}
        flows: {sampling_rates: {default: 10, "2001:DB8::1": 100}}
        detection: {rules: own.yaml}
        logs: [/var/log/conn.log]
        health:
        listen: 1
    """
    config = load(tmp_path, text, interfaces=["eth1", "eth0"], listen=Address("[::1]:9"))
    assert (config.capture.interfaces, config.capture.capacity) == (("eth0", "eth1"), 2.5e9)
    assert (config.capture.promiscuous, config.probes.targets) == (False, ("1:2:3:4:5:6:7:8",))
    assert config.flows.rates_by_exporter() == {None: 10, "2001:db8::1": 100}
    assert (config.detection.rules, config.logs) == (tmp_path / "own.yaml", (Path("/var/log/conn.log"),))
    assert config.listen.normalised == "[::1]:9"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("version: 1\ncapture:\n  interfaces: [a]\n  promiscous: true", r"line 4: .*`promiscous` - at `capture`"),
        ("logs: [a]\nprobs:", "line 2: .*`probs`"),
        ("flows:\n  listen:\n    - 2055\n    - everywhere", r"line 4: 'everywhere' is not like .*flows.listen\[1\]"),
        ("capture: {capacity: fast}", "'fast' is not a rate"),
        ("flows: {sampling_rates: {router: 10}}", "router.*flows"),
        ('logs: ["a\\0b"]', "NUL"),
        ("flows: {listen: [2056, 0.0.0.0:2056]}", "one includes the other"),
        ("version: 2", "version"),
        ("logs: [a]\nlogs: [b]", "given twice"),
        ("- a", "Expected `object`"),
        ("", "nothing to watch"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        load(tmp_path, text)


@pytest.mark.parametrize("text", [":2055", "1.2.3.4", "1.2.3.4:0", "1.2.3.4:65536", "::1:80", "example.org:80"])
def test_what_is_no_address(text):
    with pytest.raises(ValueError, match="is not like"):
        Address(text)
