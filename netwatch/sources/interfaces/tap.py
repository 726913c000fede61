"""One named interface, followed as it goes down, vanishes and returns."""

import logging
import threading
from typing import NamedTuple

from netwatch.errors import InputError
from netwatch.sources.interfaces.devices import Device, device_names, find_device
from netwatch.sources.interfaces.ring import Ring, explained
from netwatch.sources.live import InputStatus
from netwatch.traffic.frames import FrameBatch

log = logging.getLogger(__name__)


class Settings(NamedTuple):
    bpf_filter: str
    promiscuous: bool
    megabytes: int


class Tap:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.ring: Ring | None = None
        self._settings = settings
        self._fault = ""
        self._received = self._dropped = 0
        self._lock = threading.Lock()  # `status` reads the ring's drops from any thread

    def rehearse(self) -> None:
        """Do all that `open` does, short of letting packets in."""
        with explained(self.name):
            Ring(self._existing_device(), self._settings.bpf_filter, self._settings.megabytes).close()

    def open(self) -> None:
        device = self._existing_device()
        if device.is_enabled:
            self._start(device)
        else:
            self.rehearse()
        self._report(_fault_of(device))

    def look_after(self) -> None:
        """Notice what has become of the interface, and capture again if that is possible."""
        device = find_device(self.name)
        try:
            with explained(self.name):
                self._follow(device)
        except InputError as error:
            self._report(str(error))
        else:
            self._report("replaced" if self.ring and self.ring.is_sealed and device else _fault_of(device))

    def take(self, ring: Ring) -> FrameBatch:
        batch = ring.take()
        self._received += len(batch.frames)
        return batch

    def status(self) -> InputStatus:
        with self._lock:
            if self.ring:
                self._dropped += self.ring.new_drops()
            return InputStatus(self.ring is not None and not self._fault, self._received, self._dropped)

    def close(self) -> None:
        with self._lock:
            ring, self.ring = self.ring, None
            if ring:
                self._dropped += ring.new_drops()
        if ring:
            ring.close()

    def _existing_device(self) -> Device:
        if device := find_device(self.name):
            return device
        raise InputError(f"there is no interface {self.name!r}; there are: {', '.join(device_names())}")

    def _follow(self, device: Device | None) -> None:
        if self.ring and not self.ring.listens_to(device):
            self.ring.seal()
            if self.ring.is_empty:
                self.close()
        if not self.ring and device and device.is_enabled:
            self._start(device)

    def _start(self, device: Device) -> None:
        with explained(self.name):
            ring = Ring(device, self._settings.bpf_filter, self._settings.megabytes)
            try:
                ring.start(self._settings.promiscuous)
            except OSError:
                ring.close()
                raise
        self.ring = ring

    def _report(self, fault: str) -> None:
        if fault and fault != self._fault:
            log.warning("interface %s: %s; waiting for it", self.name, fault)
        elif self._fault and not fault:
            log.info("interface %s: capturing again", self.name)
        self._fault = fault


def _fault_of(device: Device | None) -> str:
    if device is None:
        return "gone"
    if not device.is_enabled:
        return "down"
    return "" if device.has_carrier else "no carrier"
