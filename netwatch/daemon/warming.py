"""Runs a made-up scan through the pipeline, so that nothing is left to compile once real traffic is waiting."""

import struct

import numpy as np

from netwatch.daemon.settings import Settings
from netwatch.health.intervals import Intervals
from netwatch.pipeline import Pipeline
from netwatch.traffic.connections.table import TrackerLimits
from netwatch.traffic.decoding.link import LINK_ETHERNET
from netwatch.traffic.flows.flow import ONE_WAY, FlowBatch, blank_flow
from netwatch.traffic.frames import FRAME, FrameBatch
from netwatch.traffic.observer import Tick
from netwatch.traffic.protocols import SYN, TCP
from netwatch.units import MINUTE

PROBES = 64


def warm_up(settings: Settings, of_flows: bool) -> None:
    pipeline = Pipeline(settings.classifier, settings.rules, TrackerLimits(connections=4 * PROBES), of_flows)
    for observed in pipeline.run([_flows() if of_flows else _frames(), Tick(MINUTE)]):
        if len(observed.records):
            settings.classifier.drift(observed.features)
    pipeline.detector.changes(MINUTE)
    Intervals().absorb()


def _frames() -> FrameBatch:
    head = bytes(12) + struct.pack("!HHH4xBB2xII", 0x0800, 0x4500, 40, 64, TCP, 1, 2)
    data = b"".join(head + struct.pack("!HH8xBB6x", 40000, 1 + port, 0x50, SYN) for port in range(PROBES))
    size = len(data) // PROBES
    frames = np.array([(number, number * size, size, size, LINK_ETHERNET) for number in range(PROBES)], FRAME)
    return FrameBatch(np.frombuffer(bytearray(data), np.uint8), frames)


def _flows() -> FlowBatch:
    flows = np.repeat(blank_flow(ONE_WAY), PROBES)
    flows["source_low"], flows["destination_low"], flows["destination_port"] = 1, 2, 1 + np.arange(PROBES)
    flows["protocol"], flows["flags"], flows["packets"], flows["ip_bytes"] = TCP, SYN, 1, 40
    return FlowBatch(flows, PROBES, 0, {})
