"""The unit's RestrictAddressFamilies, applied through libseccomp as systemd applies it."""

import ctypes.util
import re
import subprocess
import sys

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.skipif(not ctypes.util.find_library("seccomp"), reason="needs libseccomp")
LISTING = """
import ctypes, errno, socket, sys
from netwatch.sources.interfaces.devices import device_names, networks_of

ALLOW, FAIL, EQUALS = 0x7FFF0000, 0x50000 | errno.EAFNOSUPPORT, 4
library = ctypes.CDLL("libseccomp.so.2")
library.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(library.seccomp_init(ALLOW))
call = library.seccomp_syscall_resolve_name(b"socket")
for family in set(range(64)) - {getattr(socket, name) for name in sys.argv[1:]}:
    comparison = (ctypes.c_uint32 * 6)(0, EQUALS, family, 0, 0, 0)
    assert library.seccomp_rule_add_array(rules, FAIL, call, 1, comparison) == 0
assert library.seccomp_load(rules) == 0
print(device_names(), networks_of(["lo"]))
"""


def listed(families):
    return subprocess.run([sys.executable, "-c", LISTING, *families], capture_output=True, text=True).stdout


def test_b37_interfaces_can_be_listed_under_the_shipped_sandbox():
    families = re.findall(r"AF_\w+", (ROOT / "deploy" / "netwatch.service").read_text())
    assert "127.0.0.0/8" in listed(families)
    assert listed(set(families) - {"AF_NETLINK"}) == ""
