"""Finds what would stop the daemon from starting, without disturbing one that runs."""

import errno
import os
import socket
from collections.abc import Iterator
from pathlib import Path

from netwatch.config import Address, Config
from netwatch.daemon.settings import load_settings
from netwatch.errors import InputError
from netwatch.sources.interfaces.capture import check_capture
from netwatch.sources.probes.prober import Prober
from netwatch.state import daemon_state_directory
from netwatch.wording import counted


def check_all(config: Config) -> Iterator[str]:
    """Says what is in order, and raises an InputError at the first thing that is not."""
    settings = load_settings(config)
    yield f"the configuration, the models and the rules, with {counted(len(settings.rules.suppress), 'suppression')}"
    _check_address(config.listen, socket.SOCK_STREAM)
    for address in config.flows.listen:
        _check_address(address, socket.SOCK_DGRAM)
    yield f"the addresses {', '.join(each.normalised for each in (config.listen, *config.flows.listen))}"
    if settings.targets:
        Prober(settings.targets, config.probes.interval_seconds, config.probes.timeout_seconds).check()
        yield f"probing {counted(len(settings.targets), 'target')}"
    if config.capture.interfaces:
        check_capture(config.capture.interfaces, config.capture.filter)
        yield f"capture on {', '.join(config.capture.interfaces)}"
    for path in config.logs:
        if os.access(path, os.F_OK) and not os.access(path, os.R_OK):
            raise InputError(f"cannot read {path}: add this user to the file's group")
        yield f"following {path}"
    for path in filter(None, [daemon_state_directory(config.state_dir), config.incidents.eve]):
        _check_writable(path)
        yield f"writing {path}"


def _check_address(address: Address, kind: int) -> None:
    with socket.socket(socket.AF_INET6 if ":" in address.host else socket.AF_INET, kind) as trial:
        try:
            trial.bind((address.host, address.port))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:  # by the daemon itself, most likely
                raise InputError(f"cannot listen on {address}: {error.strerror}") from error


def _check_writable(path: Path) -> None:
    nearest = next(each for each in (path.absolute(), *path.absolute().parents) if os.access(each, os.F_OK))
    if not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write {path}: run as the service's user, or choose another place")
