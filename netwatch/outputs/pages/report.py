"""What `analyze --report` writes."""

from pathlib import PurePath

from netwatch.outputs.pages.incidents import grouped
from netwatch.outputs.pages.rendering import render
from netwatch.outputs.pages.timeline import timeline_of
from netwatch.outputs.pages.verdict import verdict_of
from netwatch.outputs.terminal import WHY_UNMEASURED
from netwatch.result import Result
from netwatch.wording import counted

MOST_SILENCED_LISTED = 50
# fmt: off
USUAL_PORTS = {
    20: "FTP data", 21: "FTP", 22: "SSH", 23: "Telnet", 25: "SMTP", 53: "DNS", 67: "DHCP", 80: "HTTP", 88: "Kerberos",
    110: "POP3", 123: "NTP", 137: "NetBIOS", 139: "NetBIOS", 143: "IMAP", 161: "SNMP", 179: "BGP", 389: "LDAP",
    443: "HTTPS", 445: "SMB", 587: "SMTP", 853: "DNS", 993: "IMAP", 1433: "SQL Server", 1900: "SSDP", 2049: "NFS",
    3306: "MySQL", 3389: "RDP", 5060: "SIP", 5353: "mDNS", 5432: "PostgreSQL",
}
# fmt: on


def report_page(result: Result) -> bytes:
    groups, health, connections = grouped(result.incidents), result.health, sum(result.connections.values())
    verdict = verdict_of(
        groups,
        health.score,
        health.cause,
        blindness="" if connections else "No connections to judge",
        doubt=_doubt(result),
        spells=len(health.spells) + health.spells_omitted,
    )
    return render(
        "report.html",
        result=result,
        names=["standard input" if file == "-" else PurePath(file).name for file in result.files],
        verdict=verdict,
        connections=connections,
        groups=groups,
        silenced=grouped(result.silenced, "silenced", MOST_SILENCED_LISTED),
        timeline=timeline_of(health.timeline, groups, health.spells),
        why_unmeasured=WHY_UNMEASURED,
        usual_ports=USUAL_PORTS,
    )


def _doubt(result: Result) -> str:
    if result.warnings:
        return f"see the {counted(len(result.warnings), 'warning').removeprefix('1 ')}"
    if result.omitted_verdicts:
        return "there were too many incidents to keep them all"
    evicted = sum(count for kind, count in result.totals.evicted.items() if kind.endswith("connections"))
    return f"a full table ended {counted(evicted, 'connection')} early" if evicted else ""
