"""Reads the rules, targets and models again: all of them, or none."""

import logging
import time
from collections.abc import Callable, Sequence

from netwatch.config import Config, Options
from netwatch.daemon.settings import Settings, load_settings
from netwatch.daemon.systemd import notify

log = logging.getLogger(__name__)


class Reloader:
    """`use` puts new settings to work, or raises and changes nothing."""

    def __init__(self, options: Options, at_start: Config, use: Callable[[Settings], None]) -> None:
        self._options, self._at_start, self._use = options, at_start, use
        self.succeeded, self.succeeded_at = True, time.time()

    def reload(self, own_networks: Callable[[], Sequence[str]]) -> None:
        notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            config = self._options.load()
            self._use(load_settings(config, own_networks()))
        except Exception as error:  # whatever is wrong with the new files, the daemon must go on
            log.error("not reloaded, so the old settings stay: %s", error)
            self.succeeded = False
        else:
            self.succeeded, self.succeeded_at = True, time.time()
            log.info("reloaded the rules, targets and models")
            if config.without_reloadable() != self._at_start.without_reloadable():
                log.warning("other settings have changed too, and those need a restart")
        notify("READY=1")
