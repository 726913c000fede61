"""Hosts in network namespaces, in a tree whose root has no route but to their assigned addresses."""

import itertools
import os
import shlex
import socket
import subprocess
import time
from collections.abc import Callable, Container, Iterable
from pathlib import Path

LONGEST_COMMAND_SECONDS = 460
_numbers = itertools.count(1)


def leave_the_network() -> None:
    """Moves this process to a network that is loopback alone."""
    try:
        os.unshare(os.CLONE_NEWNET)
    except PermissionError:
        raise SystemExit("making a network namespace needs root") from None
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def wait_until(ready: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.1)


class Host:
    """Its eth0 leads to its gateway, where that link bears the host's name."""

    def __init__(self, addresses: list[str], gateway: Host | None = None, delay_ms: int = 0) -> None:
        self.name = f"host{next(_numbers)}"
        self.gateway = gateway
        self.address = addresses[0]
        self.addresses: list[str] = []
        self.ipv6 = ":" in self.address
        subprocess.run(["ip", "netns", "add", self.name], check=True)
        self._ip(["link set lo up"])
        if gateway:
            self._plug_into(gateway, delay_ms)
        self.assign(addresses)
        if gateway:
            via = "fe80::1" if self.ipv6 else gateway.address
            self._ip([f"route add default via {via} dev eth0 onlink src {self.address}"])

    def assign(self, addresses: list[str]) -> list[str]:
        """Gives this host more addresses, and every gateway above it a route to each."""
        self.addresses += addresses
        device = "eth0" if self.gateway else "lo"
        self._ip(f"address add {address} dev {device} {'nodad' * self.ipv6}" for address in addresses)
        below = self
        while below.gateway:
            below.gateway._ip(f"route add {address} via inet6 fe80::2 dev {below.name}" for address in addresses)
            below = below.gateway
        return addresses

    def start(self, command: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(self._inside(command), stdin=subprocess.DEVNULL)

    def run(self, command: str, ok: Container[int] = (0,), text: str = "") -> str:
        done = subprocess.run(
            self._inside(command),
            input=text,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=LONGEST_COMMAND_SECONDS,
        )
        if done.returncode not in ok:
            raise RuntimeError(f"{command[:300]} gave {done.returncode}:\n{done.stdout[-1000:]}{done.stderr[-1000:]}")
        return done.stdout

    def socket(self, kind: int, address: str = "", port: int = 0, protocol: int = 0) -> socket.socket:
        """Bound, so that the kernel refuses a source address which is not this host's."""
        # The thread may stay there: every socket and command of a run enters its own host first.
        with Path("/run/netns", self.name).open() as namespace:
            os.setns(namespace, os.CLONE_NEWNET)
        made = socket.socket(socket.AF_INET6 if self.ipv6 else socket.AF_INET, kind, protocol)
        made.bind((address or self.address, port))
        return made

    def firewall(self, *rules: str) -> None:
        """Applies nftables rules to what arrives, except neighbour discovery."""
        lines = "\n".join(["icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept", *rules])
        self.run(
            "nft -f -", text=f"table inet lab {{ chain input {{ type filter hook input priority 0\n{lines}\n}}\n}}"
        )

    def _inside(self, command: str) -> list[str]:
        return ["nsenter", f"--net=/run/netns/{self.name}", *shlex.split(command)]

    def _ip(self, commands: Iterable[str]) -> None:
        self.run("ip -batch -", text="\n".join(commands) + "\n")

    def _plug_into(self, gateway: Host, delay_ms: int) -> None:
        if delay_ms:
            self._lay_slow_link(gateway, delay_ms)
        else:
            gateway._ip([f"link add {self.name} type veth peer name eth0 netns {self.name}"])
        gateway.run("tee /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv6/conf/all/forwarding", text="1")
        for host, device, address in ((gateway, self.name, "fe80::1"), (self, "eth0", "fe80::2")):
            # One segment a packet, as on a wire.
            up = f"link set {device} gso_max_segs 1 addrgenmode none", f"link set {device} up"
            host._ip([*up, f"address add {address}/64 dev {device} nodad"])

    def _lay_slow_link(self, gateway: Host, delay_ms: int) -> None:
        """Delays both directions in user space, because not every kernel has netem."""
        hub = Path("/run", f"{self.name}.hub")
        gateway.run(f"sh -c 'vde_switch --daemon --hub --tap eth0 --sock {hub} >/dev/null 2>&1'")
        wait_until((hub / "ctl").exists, "the hub")
        gateway.start(f"sh -c 'sleep infinity | wirefilter -v {hub}:tap://{self.name} -d {delay_ms}+{delay_ms / 10}'")
        wait_until(lambda: self.name in gateway.run("cat /proc/net/dev"), "the delayed link")
        gateway._ip([f"link set eth0 netns {self.name}"])
