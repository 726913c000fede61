"""Names an episode's kind, and says in plain words what was seen."""

from collections.abc import Callable

from netwatch.detection.episode import Episode
from netwatch.detection.tally import HostTally
from netwatch.traffic import records
from netwatch.traffic.protocols import ICMP, ICMPV6, TCP, UDP
from netwatch.units import MILLISECOND, SECOND
from netwatch.wording import counted, duration, percent

FAILURES = {
    records.REFUSED: "were refused",
    records.UNANSWERED: "got no answer",
    records.HALF_OPEN: "were left half open",
}
FLOODS = {TCP: "tcp_flood", UDP: "udp_flood", ICMP: "icmp_flood", ICMPV6: "icmp_flood"}


def _probe(episode: Episode) -> tuple[str, list[str]]:
    pinged = f"pinged {_hosts(episode.pinged, 'host')}" * bool(episode.pinged)
    across = f" across {_hosts(episode.targets, 'host')}" * (len(episode.targets) > 1)
    tried = f"tried {_ports(episode)}{across}" * bool(episode.targets)
    odd = f"{counted(episode.odd_flags, 'probe')} had TCP flags that no real connection uses" * bool(episode.odd_flags)
    many_ports = sum(map(len, episode.ports.values())) >= len(episode.targets)
    kind = "ping_sweep" if not episode.targets else "port_scan" if many_ports else "host_sweep"
    answered = int(episode.outcomes[[records.HALF_OPEN, records.COMPLETED]].sum())
    found = f"{answered:,} got through" * bool(answered)
    return kind, [f"{' and '.join(filter(None, [pinged, tried]))} in {_took(episode)}", _failures(episode), found, odd]


def _dos(episode: Episode) -> tuple[str, list[str]]:
    where = f" to {_ports(episode)}" * bool(episode.ports)
    if episode.protocol == TCP and 2 * episode.convicted[records.COMPLETED] > episode.convicted.sum():
        held = f"held {counted(episode.connections, 'connection')}{where} open, over {_took(episode)}"
        return "slow_exhaustion", [f"{_hosts(episode.sources, 'source')} {held}"]
    rate = episode.packets * SECOND / max(episode.end - episode.start, MILLISECOND)
    sent = f"{_hosts(episode.sources, 'source')} sent {counted(episode.packets, 'packet')}{where}"
    reasons = [f"{sent} in {_took(episode)}, {rate:,.0f} a second", _failures(episode)]
    is_syn_flood = episode.protocol == TCP and 2 * episode.with_syn > episode.connections
    return "syn_flood" if is_syn_flood else FLOODS.get(episode.protocol, "ip_flood"), reasons


def _r2l(episode: Episode) -> tuple[str, list[str]]:
    sessions = f"{counted(episode.connections, 'session')} to {_ports(episode)} in {_took(episode)}"
    failed = f"{counted(episode.failed_logins, 'login')} failed"
    return "password_guessing", [sessions, failed if episode.failed_logins else "each was shaped like a failed login"]


def _unusual(episode: Episode) -> tuple[str, list[str]]:
    sent = f"{counted(episode.packets, 'packet')} in {counted(episode.connections, 'connection')} over {_took(episode)}"
    return "unusual_traffic", [f"{sent}, unlike the normal traffic that the model has learned"]


_DESCRIBERS: dict[str, Callable[[Episode], tuple[str, list[str]]]] = {
    "probe": _probe,
    "dos": _dos,
    "r2l": _r2l,
    "anomaly": _unusual,
    "flagged": _unusual,
}


def describe(episode: Episode) -> tuple[str, list[str]]:
    """Its kind and its reasons, of which some may be empty."""
    if not (definition := episode.finding.definition):
        return _DESCRIBERS[episode.finding.name](episode)
    flows, sessions = (counted(episode.connections, noun) for noun in ("flow", "session"))
    packets, ports = counted(episode.packets, "packet"), _ports(episode)
    return definition.kind, [definition.reason.format(packets=packets, flows=flows, sessions=sessions, ports=ports)]


def _hosts(tally: HostTally, noun: str) -> str:
    return "over " * tally.overflowed + counted(len(tally), noun)


def _ports(episode: Episode) -> str:
    named = (
        f"{protocol} port {ports[0]}" if len(ports) == 1 else counted(len(ports), f"{protocol} port")
        for protocol, ports in episode.ports.items()
    )
    return " and ".join(named) or "other IP protocols"


def _took(episode: Episode) -> str:
    return duration((episode.end - episode.start) / SECOND)


def _failures(episode: Episode) -> str:
    shares = [(episode.outcomes[outcome] / max(episode.connections, 1), words) for outcome, words in FAILURES.items()]
    return ", ".join(f"{percent(share)} {words}" for share, words in sorted(shares, reverse=True) if share >= 0.05)
