"""Opens the configured inputs, and gives each kind a sensor."""

import contextlib
from collections.abc import Callable
from typing import Any

from netwatch.config import Config
from netwatch.daemon.sensor import Sensor
from netwatch.daemon.settings import Settings
from netwatch.detection.ledger import Changes
from netwatch.sources.exports.listening import FlowListener
from netwatch.sources.interfaces.capture import LiveCapture
from netwatch.sources.live import LiveSource
from netwatch.sources.logs.following import FollowedLog


class Inputs:
    """Flow records come late and by their exporter's clock, so they cannot share a pipeline with packets."""

    def __init__(self, config: Config, templates: Any = None) -> None:
        self._config, capture, flows = config, config.capture, config.flows
        self._capture = self._listener = None
        self.sources: dict[str, LiveSource] = {}  # by the name of the pipeline
        if capture.interfaces:
            self._capture = self.sources["packets"] = LiveCapture(
                capture.interfaces, capture.filter, capture.promiscuous, capture.buffer_megabytes
            )
        if flows.listen:
            addresses = [(address.host, address.port) for address in flows.listen]
            allowed = [exporters.network for exporters in flows.allowed_exporters]
            self._listener = self.sources["flows"] = FlowListener(
                addresses, allowed, flows.rates_by_exporter(), templates
            )
        self.sources |= {f"log:{path}": FollowedLog(path) for path in config.logs}

    def open(self, stack: contextlib.ExitStack) -> None:
        for source in self.sources.values():
            source.open()
            stack.callback(source.close)

    def own_networks(self) -> list[str]:
        return self._capture.prefixes() if self._capture else []

    def templates(self) -> Any:
        return self._listener.dump() if self._listener else None

    def sensors(self, settings: Settings, publish: Callable[[Changes], None]) -> list[Sensor]:
        return [
            Sensor(name, source, settings, publish, self._capacity, of_flows=False)
            if source is self._capture
            else Sensor(name, source, settings, publish)
            for name, source in self.sources.items()
        ]

    def _capacity(self) -> float | None:
        return self._config.capture.capacity or (self._capture.capacity() if self._capture else None)
