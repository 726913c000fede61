"""The connection records that an incident may come to need, in few bytes."""

import numpy as np

from netwatch.compiling import Array, Record, inner, kernel
from netwatch.detection.findings import NO_VERDICT
from netwatch.traffic import records
from netwatch.traffic.protocols import UDP

_HIGH_HALF_FACTOR = 0x2545F4914F6CDD1D  # folds an address into one number, and so is part of incidents' ids

EVIDENCE = np.dtype(
    [
        ("number", "i8"),  # in order of arrival
        ("clock", "i8"),
        ("start", "i8"),
        ("end", "i8"),
        ("source", "i8"),  # an address folded into one number
        ("target", "i8"),
        ("source_high", "i8"),
        ("target_high", "i8"),
        ("packets", "i8"),  # from the originator, since this connection's last row of evidence
        ("confidence", "f4"),
        ("failed_logins", "i4"),
        ("record", "i4"),  # in its batch
        ("source_port", "u2"),
        ("port", "u2"),
        ("protocol", "u1"),
        ("outcome", "u1"),
        ("verdict", "i1"),  # an index into FINDINGS
        ("is_new", "?"),  # the connection's first row of evidence
        ("is_first_verdict", "?"),
        ("is_inherited", "?"),  # the verdict is that of an earlier record
        ("odd_flags", "?"),
        ("had_syn", "?"),
    ],
    align=True,
)
REPORTED = np.dtype(
    [("packets", "i8"), ("confidence", "f4"), ("failed_logins", "i2"), ("verdict", "i1"), ("at_all", "?")], align=True
)


def unfolded(folded: Array, highs: Array) -> Array:
    """A row of the addresses' high halves, and one of their low ones."""
    return np.stack([highs, folded - highs * _HIGH_HALF_FACTOR])


@kernel
def gather_evidence(connections: Array, verdicts: Array, confidences: Array, by_slot: Array, out: Array) -> int:
    """Keep the records with a verdict, and those that came to nothing, as an attack's first ones do."""
    count = 0
    for number in range(len(connections)):
        connection = connections[number]
        verdict, confidence = verdicts[number], confidences[number]
        reported, failed_logins = by_slot[connection.slot], connection.content.num_failed_logins
        if connection.stage & records.FIRST:
            reported.packets = reported.failed_logins = reported.at_all = 0
            reported.verdict = NO_VERDICT
        is_inherited = verdict == NO_VERDICT
        if is_inherited:  # the rest of a flood's flow belongs to its incident, whatever it looks like by itself
            verdict, confidence = reported.verdict, reported.confidence
        is_first_verdict = verdict != reported.verdict
        reported.verdict, reported.confidence = verdict, confidence
        if verdict == NO_VERDICT and not records.is_fruitless(connection) and failed_logins <= reported.failed_logins:
            continue
        row, packets = out[count], max(connection.originator_packets or connection.responder_packets, 1)
        count += 1
        row.clock, row.start, row.end = connection.clock, connection.start, connection.start + connection.duration
        row.source_high, row.target_high = connection.originator_high, connection.responder_high
        row.source = connection.originator_high * _HIGH_HALF_FACTOR + connection.originator_low
        row.target = connection.responder_high * _HIGH_HALF_FACTOR + connection.responder_low
        row.port, row.protocol, row.outcome = connection.responder_port, connection.protocol, connection.outcome
        row.verdict, row.confidence, row.odd_flags = verdict, confidence, connection.odd_flags
        row.packets, row.is_new = max(packets - reported.packets, 0), not reported.at_all
        row.record, row.source_port, row.is_first_verdict = number, connection.originator_port, is_first_verdict
        if connection.outcome == records.REPLY_ONLY and connection.protocol == UDP:
            turn_round(row)
        row.is_inherited, row.had_syn = is_inherited, had_syn(connection)
        row.failed_logins = failed_logins - reported.failed_logins
        reported.packets, reported.failed_logins, reported.at_all = packets, failed_logins, True
    return count


@inner
def had_syn(connection: Record) -> bool:
    never_opened = connection.state in (records.OTH, records.RSTRH, records.SH, records.SHR)
    return connection.outcome == records.OPENING_SEEN or not never_opened


@inner
def turn_round(row: Record) -> None:
    """Answers that nobody asked for are the doing of those who send them."""
    row.source, row.target = row.target, row.source
    row.source_high, row.target_high = row.target_high, row.source_high
    row.source_port, row.port = row.port, row.source_port
