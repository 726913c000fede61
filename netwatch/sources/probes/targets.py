"""What to probe, as people write it."""

import ipaddress
import re
from typing import NamedTuple

from netwatch.errors import InputError

_WITH_PORT = re.compile(r"\[(?P<bracketed>[^\]]*:[^\]]*)\](?::(?P<port>.*))?|(?P<host>[^:]*):(?P<host_port>[^:]*)")
_PORT = re.compile(r"[0-9]{1,5}")
_LABEL = r"(?!-)[a-z0-9_-]{1,63}(?<!-)"
# The C library would take a name that ends in a number, such as 10.1 or 0x7f, for an address.
_NAME = re.compile(rf"(?:{_LABEL}\.)*(?!(?:[0-9]+|0x[0-9a-f]*)\.?$){_LABEL}\.?", re.IGNORECASE)
_INTERFACE = re.compile(r"[\w.-]{1,15}", re.ASCII)
_LONGEST_NAME = 253
_BROADCAST = ipaddress.IPv4Address("255.255.255.255")


class Target(NamedTuple):
    name: str  # the text as configured
    host: str
    port: int | None  # None for ICMP echo
    address: str | None  # None if the host must be looked up


def parse_target(text: str) -> Target:
    host, port = text, None
    if parts := _WITH_PORT.fullmatch(text):
        host, port = (parts["bracketed"], parts["port"]) if parts["bracketed"] else (parts["host"], parts["host_port"])
    if port is not None and not (_PORT.fullmatch(port) and 0 < int(port) < 1 << 16):
        raise InputError(f"cannot probe {text!r}: write host or host:port, with a port from 1 to 65535")
    address = host_address(host)
    if address is None and not _is_name(host):
        raise InputError(
            f"cannot probe {text!r}: expected one host, as in example.org, 192.0.2.1, 2001:db8::1, fe80::1%eth0, "
            "example.org:443 or [2001:db8::1]:443"
        )
    return Target(text, host, None if port is None else int(port), address)


def host_address(text: str) -> str | None:
    """The address in its usual spelling, or None unless the text is the address of one host."""
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv6Address):
        if not (_INTERFACE.fullmatch(address.scope_id or "") if address.is_link_local else address.scope_id is None):
            return None
        address = address.ipv4_mapped or address
    return None if address.is_multicast or address.is_unspecified or address == _BROADCAST else str(address)


def _is_name(host: str) -> bool:
    try:
        spelled = host.encode("idna").decode()
    except UnicodeError:
        return False
    return len(spelled.removesuffix(".")) <= _LONGEST_NAME and bool(_NAME.fullmatch(spelled))
