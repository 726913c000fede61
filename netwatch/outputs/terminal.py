"""The summary that `analyze` prints. Nothing in it is read as markup."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from netwatch.detection.incident import Incident, gravity
from netwatch.health.report import Health, Spell
from netwatch.outputs.incidents.words import ACRONYMS, SEVERITY_STYLES, parties, title
from netwatch.outputs.sparkline import LEVEL_COLOURS, Sparkline
from netwatch.result import Result
from netwatch.units import SECOND
from netwatch.wording import counted, duration, moment, percent, scaled

MOST_INCIDENTS = 4
LONGEST_REASONS = 150  # characters, where there are many incidents
FEWEST_POINTS = 3
WHY_UNMEASURED = {
    "delay": "delay (too few TCP round trips)",
    "loss": "loss (too little TCP data)",
    "congestion": "congestion (needs --capacity)",
}


def summary(result: Result) -> RenderableType:
    start, end = result.start, result.end
    one_day = start is None or end is None or moment(start).date() == moment(end).date()
    time_format = "%H:%M:%S" if one_day else "%Y-%m-%d %H:%M:%S"
    health = _health(result.health, time_format, from_flows=result.totals.retransmissions is None)
    return Group(*_incidents(result, time_format), "", *health, "", *_traffic(result))


def _detail(text: str | Text, indent: int = 2) -> RenderableType:
    return Padding(Text.assemble(text), (0, 0, 0, indent), expand=False)


def _incidents(result: Result, time_format: str) -> Iterator[RenderableType]:
    incidents = result.incidents
    if incidents:
        yield Text(counted(len(incidents), "incident"), "bold red")
    elif any(result.connections.values()):
        yield (
            Text("No incidents, but see the warnings", "bold")
            if result.warnings
            else Text("No incidents", "bold green")
        )
    else:
        yield Text("No connections to judge", "bold")
    worst = sorted(incidents, key=lambda incident: (gravity(incident), incident.packets), reverse=True)
    for incident in sorted(worst[:MOST_INCIDENTS], key=lambda incident: incident.start):
        yield _detail(_headline(incident, time_format))
        reasons = list(incident.reasons)
        while len(incidents) > 2 and len(reasons) > 1 and len("; ".join(reasons)) > LONGEST_REASONS:
            reasons.pop()
        yield _detail("; ".join(reasons), indent=4)
    if others := Counter(title(incident) for incident in worst[MOST_INCIDENTS:]):
        yield _detail(
            f"and {', '.join(f'{count:,} x {name}' for name, count in others.items())}; --json lists them all"
        )
    if result.suppressed_incidents:
        yield _detail(Text(f"{result.suppressed_incidents:,} suppressed by your rules", "dim"))
    if result.silenced:
        yield _detail(Text(f"{len(result.silenced):,} silenced by your feedback; --json lists them", "dim"))
    if result.omitted_verdicts:
        yield _detail(f"There were too many to keep: {counted(result.omitted_verdicts, 'verdict')} had no room.")


def _headline(incident: Incident, time_format: str) -> Text:
    return Text.assemble(
        f"{moment(incident.start):{time_format}}  ",
        (title(incident), SEVERITY_STYLES[incident.severity]),
        f"  {parties(incident)}",
    )


def _health(health: Health, time_format: str, from_flows: bool) -> Iterator[RenderableType]:
    score = "unknown" if health.score is None else f"{health.score:.0f} of 100, {health.level}"
    cause = f"; {health.cause} costs most" if health.cause and health.level != "good" else ""
    yield Text.assemble(("Health ", "bold"), (score, f"bold {LEVEL_COLOURS[health.level]}"), cause)
    if figures := _figures(health):
        yield _detail(figures)
    if health.score is not None and len(health.timeline) >= FEWEST_POINTS:
        yield Padding(Sparkline(health.timeline), (0, 0, 0, 2))
    for spell in health.spells:
        headline = f"unhealthy for {duration((spell.end - spell.start) / SECOND)}: {spell.cause}"
        start = f"{moment(spell.start):{time_format}}  "
        yield _detail(Text.assemble(start, (headline, "bold yellow"), f"  score down to {spell.score:.0f}"))
        yield _detail(_figures(spell), indent=4)
    if health.spells_omitted:
        yield _detail(f"and {counted(health.spells_omitted, 'milder spell')}")
    if unmeasured := [WHY_UNMEASURED[each] for each in health.unmeasured if each == "congestion" or not from_flows]:
        yield _detail(Text(f"not judged: {', '.join(unmeasured)}", "dim"))
    if from_flows:
        yield _detail(Text("unknown from flow records: round trip, loss, and content such as failed logins", "dim"))


def _figures(measured: Health | Spell) -> str:
    usual = measured.usual_round_trip_seconds if isinstance(measured, Spell) and measured.cause == "delay" else None
    figures: tuple[tuple[float | None, Callable[[float], str]], ...] = (
        (measured.round_trip_seconds, lambda value: f"round trip {duration(value)}"),
        (usual, lambda value: f"usually {duration(value)}"),
        (measured.loss_ratio, lambda value: f"loss {percent(value)}"),
        (measured.bits_per_second, lambda value: scaled(value, "bit/s")),
        (measured.utilization_ratio, lambda value: f"{percent(value)} of capacity"),
    )
    return ", ".join(words(value) for value, words in figures if value is not None)


def _traffic(result: Result) -> Iterator[RenderableType]:
    totals, start, end = result.totals, result.start, result.end
    span = "none"
    if start is not None and end is not None:
        span = f"{duration((end - start) / SECOND)} from {moment(start):%Y-%m-%d %H:%M:%S} UTC"
    yield Text.assemble(("Traffic ", "bold"), span)
    if result.formats:
        yield _detail(f"{counted(totals.flow_records, 'flow record')}: {', '.join(result.formats)}")
    if result.timezone:
        yield _detail(f"times without a zone were read as {result.timezone} (--timezone)")
    if rates := sorted(set(result.sampling_rates.values())):
        yield _detail(f"sampled 1 in {' to '.join(f'{rate:,}' for rate in sorted({rates[0], rates[-1]}))}; scaled up")
    yield _detail(f"{counted(totals.packets, 'packet')}, {scaled(totals.wire_bytes, 'B')}")
    protocols = {name.upper() if name in ACRONYMS else name: count for name, count in result.connections.items()}
    for heading, counts in (("connections", protocols), ("skipped", totals.skipped), ("evicted", totals.evicted)):
        if any(counts.values()):
            yield _detail(f"{heading}: {_listed(counts)}")
    if totals.late_flow_records:
        yield _detail(f"{counted(totals.late_flow_records, 'record')} came too late to be put in order")
    if totals.time_steps:
        yield _detail(f"the clock was set {counted(totals.time_steps, 'time')}")


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(
        f"{count:,} {name.replace('_ip', ' IP').replace('_', ' ')}" for name, count in counts.items() if count
    )
