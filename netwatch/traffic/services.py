"""What port numbers say about a connection."""

import numpy as np

from netwatch.compiling import Array
from netwatch.traffic.protocols import ICMP, ICMPV6, TCP, UDP

# The KDD data's service names. It has no port table: these are the ports that the names classically stand for.
# fmt: off
TCP_SERVICES = {
    5: "rje", 7: "echo", 9: "discard", 11: "systat", 13: "daytime", 15: "netstat", 20: "ftp_data", 21: "ftp",
    22: "ssh", 23: "telnet", 25: "smtp", 37: "time", 42: "name", 43: "whois", 53: "domain", 57: "mtp", 70: "gopher",
    71: "remote_job", 79: "finger", 80: "http", 84: "ctf", 87: "link", 95: "supdup", 101: "hostnames",
    102: "iso_tsap", 105: "csnet_ns", 109: "pop_2", 110: "pop_3", 111: "sunrpc", 113: "auth", 117: "uucp_path",
    119: "nntp", 137: "netbios_ns", 138: "netbios_dgm", 139: "netbios_ssn", 143: "imap4", 150: "sql_net",
    175: "vmnet", 179: "bgp", 194: "IRC", 210: "Z39_50", 389: "ldap", 433: "nnsp", 443: "http_443", 512: "exec",
    513: "login", 514: "shell", 515: "printer", 520: "efs", 530: "courier", 540: "uucp", 543: "klogin",
    544: "kshell", 2784: "http_2784", 5190: "aol", 6000: "X11", 6667: "IRC", 8001: "http_8001",
}
UDP_SERVICES = {53: "domain_u", 69: "tftp_u", 123: "ntp_u"}
# Ports above 1023 on which servers commonly listen.
REGISTERED_SERVER_PORTS = (
    1080, 1194, 1433, 1521, 1723, 1812, 1813, 1883, 1900, 2049, 3128, 3306, 3389, 3478, 3544, 4500, 5060, 5061,
    5222, 5223, 5228, 5353, 5355, 5432, 5672, 5900, 6379, 6667, 8000, 8080, 8443, 8883, 9200, 11211, 27017,
)
# fmt: on
FTP_DATA = 20
CLIENT_PORTS = (0, FTP_DATA, 68, 546)  # unassigned, active FTP, DHCP and DHCPv6
FIRST_EPHEMERAL_PORT = 32768

ICMP_SERVICES = ("eco_i", "ecr_i", "tim_i", "red_i", "urp_i", "urh_i", "oth_i")
SERVICES = tuple(dict.fromkeys(["other", "private", *TCP_SERVICES.values(), *UDP_SERVICES.values(), *ICMP_SERVICES]))

# How likely a port is to be a server's.
EPHEMERAL, UNKNOWN_PORT, REGISTERED, WELL_KNOWN = range(4)
SERVER_RANK = np.full(1 << 16, EPHEMERAL, np.uint8)
SERVER_RANK[:FIRST_EPHEMERAL_PORT] = UNKNOWN_PORT
SERVER_RANK[list(REGISTERED_SERVER_PORTS)] = REGISTERED
SERVER_RANK[:1024] = WELL_KNOWN
SERVER_RANK[list(CLIENT_PORTS)] = UNKNOWN_PORT

# Ports on which a session begins with a login.
LOGIN_SERVICES = ("none", "ssh", "terminal_or_ftp", "mail")
LOGIN_SERVICE = np.zeros(1 << 16, np.uint8)
for _code, _ports in enumerate([(22, 2222), (21, 23, 513, 2323), (25, 110, 143, 587)], 1):
    LOGIN_SERVICE[list(_ports)] = _code

# What a connection rides on. DNS and NTP carry short questions only, and few IP protocols are in use.
CARRIERS = ("general", "dns_or_ntp", "rare_protocol")
QUERY_PORTS = (53, 123)
# ICMP, IGMP, tunnels, TCP, UDP, DCCP, RSVP, IPsec, routing protocols, VRRP, SCTP, UDP-Lite and pfsync.
_USUAL_PROTOCOLS = (0, 1, 2, 4, 6, 17, 33, 41, 46, 47, 50, 51, 58, 88, 89, 97, 103, 112, 115, 132, 136, 137, 240)
_CARRIER = np.full(256, CARRIERS.index("rare_protocol"), np.uint8)
_CARRIER[list(_USUAL_PROTOCOLS)] = CARRIERS.index("general")
_IS_QUERY_PORT = np.isin(np.arange(1 << 16), QUERY_PORTS)


def carrier_codes(protocol: Array, responder_port: Array) -> Array:
    """Indexes into CARRIERS."""
    return _CARRIER.take(protocol) + (_IS_QUERY_PORT.take(responder_port) & (protocol == UDP))


def _by_port(named: dict[int, str]) -> Array:
    codes = np.full(1 << 16, SERVICES.index("other"), np.uint8)
    codes[:1024] = SERVICES.index("private")
    codes[list(named)] = [SERVICES.index(name) for name in named.values()]
    return codes


def _by_type_and_code(echo: int, timestamp: int | None, redirect: int, unreachable: int, host_code: int) -> Array:
    codes = np.full((256, 256), SERVICES.index("oth_i"), np.uint8)
    for kind, name in {echo: "eco_i", timestamp: "tim_i", redirect: "red_i", unreachable: "urp_i"}.items():
        if kind is not None:
            codes[kind] = SERVICES.index(name)
    codes[unreachable, host_code] = SERVICES.index("urh_i")
    return codes.ravel()


_TABLES = {
    TCP: _by_port(TCP_SERVICES),
    UDP: _by_port(UDP_SERVICES),
    ICMP: _by_type_and_code(echo=8, timestamp=13, redirect=5, unreachable=3, host_code=1),
    ICMPV6: _by_type_and_code(echo=128, timestamp=None, redirect=137, unreachable=1, host_code=3),
}
_CODES = np.concatenate([np.full(1 << 16, SERVICES.index("other"), np.uint8), *_TABLES.values()])
_TABLE_START = np.zeros(256, np.int32)
_TABLE_START[list(_TABLES)] = (1 + np.arange(len(_TABLES))) << 16


def service_codes(protocol: Array, originator_port: Array, responder_port: Array, replies_only: Array) -> Array:
    """Indexes into SERVICES. ICMP has its type and code in the ports."""
    port = np.where((protocol == ICMP) | (protocol == ICMPV6), originator_port << 8 | responder_port, responder_port)
    port[(protocol == TCP) & (originator_port == FTP_DATA)] = FTP_DATA
    codes = _CODES.take(_TABLE_START.take(protocol) + port)
    codes[replies_only & (codes == SERVICES.index("eco_i"))] = SERVICES.index("ecr_i")
    return codes
