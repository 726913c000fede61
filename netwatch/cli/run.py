"""`netwatch run` and `netwatch check`"""

import signal
from pathlib import Path
from typing import Annotated

import typer

from netwatch.cli.messages import never_waiting
lazy from netwatch.config import Address, Options
lazy from netwatch.daemon.checking import check_all
lazy from netwatch.daemon.service import Daemon

ConfigFile = Annotated[Path | None, typer.Option("--config", "-c", help="The YAML configuration.")]
Interfaces = Annotated[
    list[str] | None, typer.Option("--interface", "-i", metavar="NAME", help="Capture here. May be repeated.")
]
Targets = Annotated[
    list[str] | None, typer.Option("--ping", metavar="HOST[:PORT]", help="Probe by ping, or by TCP if a port is given.")
]
Collectors = Annotated[
    list[str] | None, typer.Option("--flows", metavar="ADDRESS:PORT", help="Collect NetFlow, IPFIX and sFlow here.")
]
Listen = Annotated[
    str | None, typer.Option(metavar="ADDRESS:PORT", help="Serve metrics here.", show_default="127.0.0.1:19742")
]
StateDirectory = Annotated[Path | None, typer.Option(metavar="DIR", help="Keep incidents and baselines here.")]


def run(
    config: ConfigFile = None,
    interfaces: Interfaces = None,
    targets: Targets = None,
    collectors: Collectors = None,
    listen: Listen = None,
    state_dir: StateDirectory = None,
) -> None:
    """Watch interfaces, flow exports, logs and probes, and serve metrics, until stopped."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until the daemon takes it; the files are yet to be read anyway
    options = _options(config, interfaces, targets, collectors, listen, state_dir)

    with never_waiting():
        Daemon(options).run()


def check(
    config: ConfigFile = None,
    interfaces: Interfaces = None,
    targets: Targets = None,
    collectors: Collectors = None,
    listen: Listen = None,
    state_dir: StateDirectory = None,
) -> None:
    """Check a configuration, the files that it names, and the privileges that it needs. Sends nothing."""
    loaded = _options(config, interfaces, targets, collectors, listen, state_dir).load()

    for line in check_all(loaded):
        print(f"ok: {line}", flush=True)


def _options(
    config: Path | None,
    interfaces: list[str] | None,
    targets: list[str] | None,
    collectors: list[str] | None,
    listen: str | None,
    state_dir: Path | None,
) -> Options:
    if not (config or interfaces or targets or collectors):
        raise typer.BadParameter("there is nothing to watch: give -i, --flows, --ping or -c")
    addresses = [_address(text, "--flows") for text in collectors or ()]
    served = _address(listen, "--listen") if listen else None
    return Options(config, interfaces or (), targets or (), addresses, served, state_dir)


def _address(text: str, option: str) -> Address:
    try:
        return Address(text)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=option) from None
