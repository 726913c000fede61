"""What a scenario works with: seeded choices, addresses, a server whose link is recorded, and the attack's label."""

import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from ipaddress import ip_address
from random import Random
from threading import Event

from training.lab.recordings import Attack
from training.lab.servers import PAGE_SIZES
from training.lab.topology import Host

FOLDS = 3
CURL_FAILURES = (7, 28, 52, 55, 56)  # Refused, timed out or cut off, as clients of a victim may be.


def side_by_side[T](work: Callable[[T], object], items: Iterable[T]) -> None:
    with ThreadPoolExecutor(64) as pool:
        list(pool.map(work, items))


def bracketed(address: str) -> str:
    return f"[{address}]" if ":" in address else address


class Run(Random):
    def __init__(self, scenario: str, fold: int, seed: int, delayed: bool) -> None:
        scenario += f" {seed}" * bool(seed)
        super().__init__(f"{scenario} {fold}")
        self.attacks: list[Attack] = []
        self._fold = fold
        self._shuffler = Random(scenario)
        # Rotated, so that no fold has all the IPv6 runs or all the runs of one tool.
        self._variant = (fold + zlib.crc32(scenario.encode())) % FOLDS
        self.ipv6 = self.pick(False, False, True)
        self.family = "-6" if self.ipv6 else "-4"
        self._local, self._remote = self._address_pools()
        self.router = Host(self.remote(1))
        delay_ms = self.vary(0, self.randint(2, 10), self.randint(15, 60)) if delayed else 0
        self.server = Host(self.local(1), self.router, delay_ms)

    def pick[T](self, first: T, second: T, with_ipv6: T) -> T:
        return (first, second, with_ipv6)[self._variant]

    def vary[T](self, *values: T) -> T:
        """Another of the three values in each fold, independently of the other choices."""
        return self._shuffler.sample(values, FOLDS)[self._fold]

    def local(self, count: int) -> list[str]:
        """Unused neighbours in a private network."""
        return [next(self._local) for _ in range(count)]

    def remote(self, count: int) -> list[str]:
        """Unused addresses, scattered over the benchmarking or the documentation range."""
        return [next(self._remote) for _ in range(count)]

    def host(self, addresses: int = 1) -> Host:
        inside = self.random() < 0.4 and addresses < 100
        return Host((self.local if inside else self.remote)(addresses), self.router)

    @contextmanager
    def attack(self, category: str, kind: str, attacker: Host, targets: list[str] | None = None) -> Iterator[None]:
        """Labels what happens inside, while harmless clients visit the server's pages before, during and after."""
        over = Event()
        with ThreadPoolExecutor(1) as pool:
            visits = pool.submit(self._visit, self.host(self.randint(2, 6)), Random(self.random()), over)
            try:
                time.sleep(self.uniform(0.5, 2))
                start = time.time()
                yield
                targets = targets or [self.server.address]
                self.attacks.append(Attack(category, kind, attacker.addresses, targets, start, time.time()))
                time.sleep(1)
            finally:
                over.set()
        visits.result()

    def _visit(self, clients: Host, random: Random, over: Event) -> None:
        pause = 0.0
        while not over.wait(pause):
            page = (
                f"{random.choice(('http', 'https'))}://{bracketed(self.server.address)}/{random.choice(PAGE_SIZES[:5])}"
            )
            clients.run(
                f"curl -skm 3 --interface {random.choice(clients.addresses)} {page}", ok=(0, 35, *CURL_FAILURES)
            )
            pause = random.expovariate(1 / 5)

    def _address_pools(self) -> tuple[Iterator[str], Iterator[str]]:
        subnet = self.randrange(250)
        if self.ipv6:
            local, remote, step = f"fd{subnet:02x}:{self.getrandbits(16):x}::", "2001:db8::", 2**79 + 1
        else:
            local, remote, step = f"{self.choice(('10.7', '172.20', '192.168'))}.{subnet}.0", "198.18.0.0", 1
        neighbours = (n for n in range(self.randint(2, 60), 1024) if 0 < n % 256 < 255)
        strangers = (n for n in self.sample(range(2**17), 3000) if 0 < n % 256 < 255)
        return (str(ip_address(local) + n) for n in neighbours), (str(ip_address(remote) + n * step) for n in strangers)
