"""Reassembly of IP fragments."""

from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array, Record, inner, outlined
from netwatch.hashing import EMPTY, hash_pair, locate, new_index, vacate
from netwatch.units import SECOND

PENDING_DATAGRAMS = 512
TIMEOUT = 30 * SECOND
LARGEST_PAYLOAD = 65535
UNIT = 8  # fragment offsets count in these
UNKNOWN = -1

DATAGRAM = np.dtype(
    [
        ("key", "i8"),
        ("time", "i8"),
        ("fragments", "i8"),
        ("units", "i8"),  # how many have arrived
        ("extent", "i8"),  # the furthest byte so far
        ("length", "i8"),  # told by the last fragment
        ("captured", "i8"),  # the first byte lost to the snap length
        ("protocol", "i8"),
    ]
)
PROGRESS = np.dtype([("datagrams", "i8"), ("fragments", "i8"), ("fragments_reassembled", "i8")])


class Reassembly(NamedTuple):
    cells: Array  # the hash index
    datagrams: Array  # a ring: a new datagram displaces the oldest
    payloads: Array
    arrived: Array  # per unit
    progress: Array


def new_reassembly() -> Reassembly:
    return Reassembly(
        new_index(PENDING_DATAGRAMS),
        np.zeros(PENDING_DATAGRAMS, DATAGRAM),
        np.zeros((PENDING_DATAGRAMS, LARGEST_PAYLOAD), np.uint8),
        np.zeros((PENDING_DATAGRAMS, LARGEST_PAYLOAD // UNIT + 1), np.bool_),
        np.zeros(1, PROGRESS),
    )


def packed(state: Reassembly) -> Reassembly:
    """With the bytes of pending datagrams only."""
    pending = state.datagrams["key"] != EMPTY
    extent = state.datagrams["extent"][pending].max(initial=0)
    return state._replace(
        payloads=state.payloads[pending, :extent], arrived=state.arrived[pending, : extent // UNIT + 1]
    )


def unpacked(small: Reassembly) -> Reassembly:
    state, pending = new_reassembly(), small.datagrams["key"] != EMPTY
    state.cells[:], state.datagrams[:], state.progress[:] = small.cells, small.datagrams, small.progress
    state.payloads[pending, : small.payloads.shape[1]] = small.payloads
    state.arrived[pending, : small.arrived.shape[1]] = small.arrived
    return state


@outlined
def add_fragment(state: Reassembly, secret: Record, frame: Array, packet: Record, out: Array) -> tuple[bool, int]:
    """Store a fragment. Returns whether its datagram is now whole, and how many bytes were copied to `out`.

    A whole datagram's payload is copied, and so is the start of one that has a wrong fragment, to show its ports.
    """
    slot = datagram_slot(state, secret, packet)
    datagram, payload = state.datagrams[slot], state.payloads[slot]
    datagram.fragments += 1
    state.progress[0].fragments += 1
    packet.wrong_fragment |= store(datagram, payload, state.arrived[slot], frame, packet)
    whole = datagram.extent == datagram.length and datagram.units == units(datagram.length)
    if whole:
        state.progress[0].fragments_reassembled += datagram.fragments
        forget(state.cells, datagram)
    elif not (packet.wrong_fragment and state.arrived[slot, 0]):
        return False, 0
    size = min(datagram.length if whole else UNIT, datagram.captured)
    for at in range(size):
        out[at] = payload[at]
    packet.protocol = datagram.protocol
    packet.ip_length += datagram.extent - (packet.payload_end - packet.payload_start)
    packet.payload_start, packet.payload_end = 0, datagram.extent
    return whole, size


@inner
def units(length: int) -> int:
    return (length + UNIT - 1) // UNIT


@inner
def datagram_slot(state: Reassembly, secret: Record, packet: Record) -> int:
    source = hash_pair(secret, packet.source_high, packet.source_low)
    hosts = hash_pair(secret, source, hash_pair(secret, packet.destination_high, packet.destination_low))
    # IPv6 fragments of one datagram may name different protocols.
    key = hash_pair(secret, hosts, packet.ip_id << 8 | (packet.protocol if packet.source_high == 0 else 0))
    cell = state.cells[locate(state.cells, key)]
    if cell.key != EMPTY:
        if abs(packet.time - state.datagrams[cell.value].time) <= TIMEOUT:
            return cell.value
        forget(state.cells, state.datagrams[cell.value])
    slot = state.progress[0].datagrams % PENDING_DATAGRAMS
    state.progress[0].datagrams += 1
    datagram = state.datagrams[slot]
    forget(state.cells, datagram)
    state.arrived[slot][: units(datagram.extent)] = False
    datagram.key, datagram.time = key, packet.time
    datagram.fragments = datagram.units = datagram.extent = 0
    datagram.length, datagram.captured = UNKNOWN, LARGEST_PAYLOAD
    cell = state.cells[locate(state.cells, key)]
    cell.key, cell.value = key, slot
    return slot


@outlined
def forget(index: Array, datagram: Record) -> None:
    if datagram.key != EMPTY:
        vacate(index, locate(index, datagram.key))
        datagram.key = EMPTY


@inner
def store(datagram: Record, payload: Array, arrived: Array, frame: Array, packet: Record) -> bool:
    """Returns whether the fragment is wrong: oversized, ragged, or overlapping another of which it is not a copy."""
    start, length = packet.fragment_offset, packet.payload_end - packet.payload_start
    end = min(start + length, LARGEST_PAYLOAD)
    wrong = start + packet.ip_length > LARGEST_PAYLOAD + (0 if packet.source_high == 0 else 48)
    if packet.more_fragments:
        wrong |= length % UNIT != 0
    else:
        wrong |= end < datagram.extent
        datagram.length = end
    datagram.extent = max(datagram.extent, end)
    if datagram.length != UNKNOWN:
        wrong |= end > datagram.length
        datagram.length = datagram.extent
    if start == 0 and not arrived[0]:
        datagram.protocol = packet.protocol

    captured_end = min(end, start + max(0, len(frame) - packet.payload_start))
    if captured_end < end:
        datagram.captured = min(datagram.captured, captured_end)
    fresh = 0
    for unit in range(start // UNIT, units(end)):
        for at in range(unit * UNIT, min((unit + 1) * UNIT, captured_end)):
            byte = frame[packet.payload_start + at - start]
            if arrived[unit]:  # the first version stands
                wrong |= payload[at] != byte
            else:
                payload[at] = byte
        if not arrived[unit] and unit * UNIT < captured_end:
            payload[captured_end : (unit + 1) * UNIT] = 0  # a ragged end must not show an older datagram
        fresh += not arrived[unit]
        arrived[unit] = True
    datagram.units += fresh
    return wrong or 0 < fresh < units(end) - start // UNIT
