"""Finds what would stop the daemon from starting, without disturbing one that runs."""

import contextlib
import errno
import os
import socket
from collections.abc import Iterator
from pathlib import Path

from netwatch.config import Address, Config
from netwatch.daemon.access import AccessWatch
from netwatch.daemon.settings import load_settings
from netwatch.errors import InputError
from netwatch.outputs.incidents.receiver import Receiver
from netwatch.sources.interfaces.capture import check_capture
from netwatch.sources.logs.following import FollowedLog
from netwatch.sources.probes.prober import Prober
from netwatch.state import daemon_state_directory, is_owned
from netwatch.wording import counted


def check_all(config: Config) -> Iterator[str]:
    """Says what is in order, and raises an InputError at the first thing that is not."""
    settings = load_settings(config)
    yield f"the configuration, the models and the rules, with {counted(len(settings.rules.suppress), 'suppression')}"
    directory = daemon_state_directory(config.state_dir).absolute()
    _check_folder(next(each for each in (directory, *directory.parents) if os.access(each, os.F_OK)), directory)
    yield f"writing {directory}"
    is_running = directory.is_dir() and is_owned(directory)
    _check_address(config.listen, socket.SOCK_STREAM, is_running)
    for address in config.flows.listen:
        _check_address(address, socket.SOCK_DGRAM, is_running)
    yield f"the addresses {', '.join(each.normalised for each in (config.listen, *config.flows.listen))}"
    if settings.targets:
        Prober(settings.targets, config.probes.interval_seconds, config.probes.timeout_seconds).check()
        yield f"probing {counted(len(settings.targets), 'target')}"
    if config.capture.interfaces:
        check_capture(config.capture.interfaces, config.capture.filter)
        yield f"capture on {', '.join(config.capture.interfaces)}"
    for path in config.logs:
        with contextlib.closing(FollowedLog(path)) as log:
            log.open()
        yield f"following {path}"
    for access in config.access:
        AccessWatch(access, directory).check()
        yield f"scoring the requests in {access.log}"
    for url in config.incidents.alertmanagers:
        yield f"the address of the Alertmanager {Receiver(url).name}"
    if eve := config.incidents.eve:
        if not os.access(eve, os.F_OK):
            _check_folder(eve.parent, eve)
        elif eve.is_dir() or not os.access(eve, os.W_OK):
            raise InputError(f"cannot write {eve}: it is not a file that this user may write")
        yield f"writing {eve}"


def _check_address(address: Address, kind: int, is_running: bool) -> None:
    with socket.socket(socket.AF_INET6 if ":" in address.host else socket.AF_INET, kind) as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, kind == socket.SOCK_STREAM)  # as the daemon does
        try:
            trial.bind((address.host, address.port))
        except OSError as error:
            if not (error.errno == errno.EADDRINUSE and is_running):  # then the daemon has it, most likely
                raise InputError(f"cannot listen on {address}: {error.strerror}") from error


def _check_folder(folder: Path, wanted: Path) -> None:
    if not (os.access(folder, os.W_OK) and folder.is_dir()):
        raise InputError(f"cannot write {wanted}: {folder} is not a folder that this user may write")
