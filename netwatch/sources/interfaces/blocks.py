"""Finds the frames in TPACKET_V3 blocks, and gives them the headers that they have in a capture file."""

import sys
from collections.abc import Sequence

import numpy as np

from netwatch.compiling import Array, inner, kernel
from netwatch.intrinsics import be16, be32, le16, le32, u8
from netwatch.sources.interfaces.devices import ARPHRD_LOOPBACK
from netwatch.traffic.decoding.layers import VLAN
from netwatch.traffic.decoding.link import LINK_ETHERNET, SLL
from netwatch.traffic.frames import FRAME, FrameBatch
from netwatch.units import SECOND

native16, native32 = (le16, le32) if sys.byteorder == "little" else (be16, be32)

# Byte offsets in a tpacket_block_desc, a tpacket3_hdr, and the sockaddr_ll that follows that.
BLOCK_STATUS, BLOCK_PACKETS, BLOCK_FIRST_PACKET, BLOCK_LENGTH = 8, 12, 16, 20
NEXT, SECONDS, NANOSECONDS, CAPTURED_LENGTH, WIRE_LENGTH, STATUS, START = 0, 4, 8, 12, 16, 20, 24
VLAN_TCI, VLAN_TPID = 32, 36
PROTOCOL, HARDWARE, PACKET_TYPE, ADDRESS_LENGTH, ADDRESS = 50, 56, 58, 59, 60

TP_STATUS_VLAN_VALID, TP_STATUS_VLAN_TPID_VALID = 0x10, 0x40
PACKET_OUTGOING = 4
ETHERNET_HEADER, COOKED_HEADER, COOKED_ADDRESS, TYPE_FIELD, VLAN_TAG = 14, 16, 8, 2, 4


def copy_frames(blocks: Sequence[Array], packets: int, link_type: int) -> FrameBatch:
    """From the used part of each block. The batch shares no memory with them."""
    data, frames = np.concatenate([np.empty(0, np.uint8), *blocks]), np.empty(packets, FRAME)
    return FrameBatch(data, frames[: walk_blocks(data, link_type, frames)])


@kernel
def walk_blocks(data: Array, link_type: int, frames: Array) -> int:
    """Headers grow into the gap that the kernel leaves before each frame. Returns the number of frames."""
    count = block = 0
    while block < len(data):
        at = block + native32(data, block + BLOCK_FIRST_PACKET)
        for _ in range(native32(data, block + BLOCK_PACKETS)):
            if not is_loopback_twin(data, at):
                start = at + native16(data, at + START)
                added = restore_headers(data, at, start, link_type)
                frame = frames[count]
                frame.time = native32(data, at + SECONDS) * SECOND + native32(data, at + NANOSECONDS)
                frame.offset, frame.link_type = start - added, link_type
                frame.captured_length = native32(data, at + CAPTURED_LENGTH) + added
                frame.wire_length = native32(data, at + WIRE_LENGTH) + added
                count += 1
            at += native32(data, at + NEXT)
        block += native32(data, block + BLOCK_LENGTH)
    return count


@inner
def is_loopback_twin(data: Array, at: int) -> bool:
    """Loopback shows a packet as it leaves and again as it arrives."""
    return u8(data, at + PACKET_TYPE) == PACKET_OUTGOING and native16(data, at + HARDWARE) == ARPHRD_LOOPBACK


@inner
def restore_headers(data: Array, at: int, start: int, link_type: int) -> int:
    """Returns by how many bytes the frame now starts earlier."""
    if link_type == SLL:
        write_cooked_header(data, at, start - COOKED_HEADER)
        return COOKED_HEADER + restore_vlan_tag(data, at, start - COOKED_HEADER, COOKED_HEADER)
    return restore_vlan_tag(data, at, start, ETHERNET_HEADER) if link_type == LINK_ETHERNET else 0


@inner
def write_cooked_header(data: Array, at: int, start: int) -> None:
    address_length = u8(data, at + ADDRESS_LENGTH)
    put16(data, start, u8(data, at + PACKET_TYPE))
    put16(data, start + 2, native16(data, at + HARDWARE))
    put16(data, start + 4, address_length)
    for number in range(COOKED_ADDRESS):
        data[start + 6 + number] = u8(data, at + ADDRESS + number) if number < address_length else 0
    put16(data, start + COOKED_HEADER - TYPE_FIELD, be16(data, at + PROTOCOL))


@inner
def restore_vlan_tag(data: Array, at: int, start: int, header_length: int) -> int:
    status = native32(data, at + STATUS)
    if not status & TP_STATUS_VLAN_VALID:
        return 0
    type_field = start + header_length - TYPE_FIELD
    for place in range(start, type_field):
        data[place - VLAN_TAG] = data[place]
    put16(data, type_field - VLAN_TAG, native16(data, at + VLAN_TPID) if status & TP_STATUS_VLAN_TPID_VALID else VLAN)
    put16(data, type_field - TYPE_FIELD, native32(data, at + VLAN_TCI))
    return VLAN_TAG


@inner
def put16(data: Array, at: int, value: int) -> None:
    data[at], data[at + 1] = value >> 8 & 0xFF, value & 0xFF
