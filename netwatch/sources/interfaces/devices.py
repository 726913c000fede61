"""What the kernel says of a network interface. Nothing comes from /sys, which may show another namespace's."""

import ctypes
import fcntl
import ipaddress
import socket
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from netwatch.sources.system import LIBC, checked
from netwatch.traffic.decoding.link import IEEE_802_11, LINK_ETHERNET, PRISM, RADIOTAP, RAW, SLL

ANY = "any"
SIOCGIFFLAGS, SIOCGIFHWADDR, SIOCETHTOOL = 0x8913, 0x8927, 0x8946
IFF_UP, IFF_RUNNING = 0x01, 0x40
ETHTOOL_GSET, ETHTOOL_GDRVINFO = 1, 3
UNKNOWN_SPEEDS = (0, 0xFFFF, 0xFFFFFFFF)
DRIVERS_THAT_INVENT_LINK_MODES = (b"vmxnet3",)

ARPHRD_ETHER, ARPHRD_RAWIP, ARPHRD_TUNNEL, ARPHRD_LOOPBACK, ARPHRD_SIT, ARPHRD_NONE = 1, 519, 768, 772, 776, 0xFFFE
ARPHRD_IEEE80211, ARPHRD_PRISM, ARPHRD_RADIOTAP = 801, 802, 803
# On all other hardware the kernel removes the link header, and a cooked one takes its place.
LINK_TYPES = (
    dict.fromkeys((ARPHRD_ETHER, ARPHRD_LOOPBACK), LINK_ETHERNET)
    | dict.fromkeys((ARPHRD_RAWIP, ARPHRD_TUNNEL, ARPHRD_SIT, ARPHRD_NONE), RAW)
    | {ARPHRD_IEEE80211: IEEE_802_11, ARPHRD_PRISM: PRISM, ARPHRD_RADIOTAP: RADIOTAP}
)
ADDRESS_IN_SOCKADDR: dict[int, tuple[int, int]] = {socket.AF_INET: (4, 4), socket.AF_INET6: (8, 16)}  # offset, size


class Device(NamedTuple):
    name: str  # the main one, if it has several
    number: int  # its index
    hardware: int
    is_enabled: bool
    has_carrier: bool

    @property
    def link_type(self) -> int:
        return LINK_TYPES.get(self.hardware, SLL)


def find_device(name: str) -> Device | None:
    if name == ANY:
        return Device(ANY, 0, 0, True, True)
    try:
        number = socket.if_nametoindex(name)
        name = socket.if_indextoname(number)
        flags, hardware = (struct.unpack_from("H", _ask(name, each))[0] for each in (SIOCGIFFLAGS, SIOCGIFHWADDR))
    except OSError, ValueError:
        return None
    return Device(name, number, hardware, bool(flags & IFF_UP), bool(flags & IFF_RUNNING))


def device_names() -> list[str]:
    return [*sorted(name for _, name in socket.if_nameindex()), ANY]


def true_speed(name: str) -> float | None:
    """In bits per second. A veth, bridge, tap or paravirtual card may claim a speed, but supports no link mode."""
    try:
        settings, driver = _ethtool(name, ETHTOOL_GSET), _ethtool(name, ETHTOOL_GDRVINFO)[4:]
    except OSError:
        return None
    link_modes, low, high = struct.unpack_from("4xI4xH14xH", settings)
    megabits = high << 16 | low
    if not link_modes or megabits in UNKNOWN_SPEEDS or driver.startswith(DRIVERS_THAT_INVENT_LINK_MODES):
        return None
    return megabits * 1e6


def networks_of(names: Sequence[str]) -> list[str]:
    wanted = {device.name for device in map(find_device, names) if device}
    return sorted({network for name, network in _networks() if wanted & {name, ANY}})


def _ask(name: str, request: int, argument: bytes = b"") -> bytes:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as anyone:
        return fcntl.ioctl(anyone, request, struct.pack("16s24s", name.encode(errors="surrogateescape"), argument))[16:]


def _ethtool(name: str, command: int) -> bytes:
    answer = ctypes.create_string_buffer(struct.pack("I", command), 256)
    _ask(name, SIOCETHTOOL, struct.pack("P", ctypes.addressof(answer)))
    return answer.raw


class _AddressEntry(ctypes.Structure):
    """The start of a `struct ifaddrs`."""

    _fields_ = (
        ("next", ctypes.c_void_p),
        ("label", ctypes.c_char_p),
        ("flags", ctypes.c_uint),
        ("address", ctypes.c_void_p),
        ("mask", ctypes.c_void_p),
    )


def _networks() -> Iterator[tuple[str, str]]:
    first = ctypes.c_void_p()
    checked(LIBC.getifaddrs(ctypes.byref(first)))
    try:
        at = first.value
        while at:
            entry = _AddressEntry.from_address(at)
            at = entry.next
            if entry.mask and (place := ADDRESS_IN_SOCKADDR.get(ctypes.c_ushort.from_address(entry.address).value)):
                address, mask = (ctypes.string_at(each + place[0], place[1]) for each in (entry.address, entry.mask))
                network = ipaddress.ip_network((address, int.from_bytes(mask).bit_count()), strict=False)
                yield entry.label.decode(errors="surrogateescape").partition(":")[0], str(network)
    finally:
        LIBC.freeifaddrs(first)
