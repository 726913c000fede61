"""Episodes become incidents, by the rules: how severe each is, and whether anyone wants to hear of it."""

from netwatch.detection.describing import describe
from netwatch.detection.episode import Episode
from netwatch.detection.incident import MOST_SOURCES_LISTED, Incident, Source
from netwatch.detection.pointers import display_filter, sample_of
from netwatch.detection.rules import Network, Rules, Suppression
from netwatch.detection.spans import port_ranges, target_ranges
from netwatch.traffic.records import COMPLETED, HALF_OPEN
from netwatch.units import SECOND

# Very many sources with fewer connections each are likely made up. The real ones among them are then the victim's own
# clients, trying again, unless they have a real share of the whole.
FEWEST_CONNECTIONS_EACH, LEAST_SHARE_LISTED = 3, 0.01


def report(episode: Episode, rules: Rules, is_open: bool) -> Incident | None:
    """None if it is suppressed."""
    kind, reasons = describe(episode)
    sources = ranked = episode.sources.ranked()
    ports = [int(port) for each in episode.ports.values() for port in each[:2]]
    port = ports[0] if len(ports) == 1 else None
    if any(_suppresses(each, episode, kind, port) for each in rules.suppress):
        return None
    source, target = episode.sources.dominant(), (episode.targets or episode.pinged).dominant()
    if episode.sources.overflowed and sources[len(sources) // 2][1] < FEWEST_CONNECTIONS_EACH:
        sources = [each for each in sources if each[1] >= LEAST_SHARE_LISTED * episode.connections]
    filtered = (source, None if episode.pinged and episode.targets else target)
    return Incident(
        id=episode.id,
        category=episode.finding.category,
        kind=kind,
        severity=_severity(episode, ranked, kind, rules),
        status="open" if is_open else "closed",
        source=source,
        target=target,
        port=port,
        start=episode.start,
        end=episode.end,
        connections=max(episode.connections, 1),
        packets=episode.packets,
        confidence=round(episode.confidence, 3),
        technique=rules.kinds[kind].technique,
        reasons=tuple(filter(None, [*reasons, episode.moved_by])),
        sources=tuple(Source(*each) for each in sources[:MOST_SOURCES_LISTED]),
        samples=tuple(map(sample_of, episode.samples)),
        filter=display_filter(filtered, episode.protocols, port, episode.start, episode.end),
        targets=target_ranges(episode),
        ports=port_ranges(episode),
    )


def _severity(episode: Episode, sources: list[tuple[str, int]], kind: str, rules: Rules) -> str:
    policy = rules.kinds[kind]
    if not (policy.outside or policy.outside_in_vain):
        return policy.severity
    if any(address in network for address, _ in sources for network in rules.home_networks):
        return policy.severity
    in_vain = not episode.outcomes[[HALF_OPEN, COMPLETED]].any()
    return (policy.outside_in_vain if in_vain else None) or policy.outside or policy.severity


def _suppresses(rule: Suppression, episode: Episode, kind: str, port: int | None) -> bool:
    """An attack that goes on past the rule's expiry is reported, and so is one with more hosts than can be checked."""
    if rule.kind not in (None, kind) or rule.port not in (None, port):
        return False
    if rule.until and episode.end > rule.until.seconds * SECOND:
        return False

    def holds(network: Network | None, *ends: str) -> bool:
        tallies = {"source": [episode.sources], "target": [episode.targets, episode.pinged]}
        return network is None or any(
            all(not tally.overflowed and all(host in network for host, _ in tally.ranked()) for tally in tallies[end])
            for end in ends
        )

    return holds(rule.source, "source") and holds(rule.target, "target") and holds(rule.either, "source", "target")
