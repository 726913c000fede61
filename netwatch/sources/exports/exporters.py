"""What is remembered of each exporter. Each has rows of its own, so that none can push out another's.

The tables are short and searched once a datagram or set, so they need no index.
"""

import numpy as np

from netwatch.compiling import Array, Record, inner, outlined
from netwatch.hashing import hash_pair
from netwatch.intrinsics import be16, be32
from netwatch.units import HOUR, MINUTE

MOST_EXPORTERS = 1024
MOST_TEMPLATES = MOST_FACTS = 256  # of each exporter
LIFETIME = 24 * HOUR  # of a template or fact that is not sent again
NOT_FOUND = -1
ID_BITS, DOMAIN_BITS = 16, 32  # a template's key is its version, domain and id, side by side

# New templates are read in Python, so a flood of them would stall everything else.
TEMPLATES_A_MINUTE, TEMPLATES_A_MINUTE_IN_ALL = 2000, 30_000
QUOTA = [("quota_start", "i8"), ("quota_used", "i8")]

EXPORTER = np.dtype(
    [
        ("high", "i8"),
        ("low", "i8"),
        ("time", "i8"),  # when it was last heard
        ("templates", "i8"),
        ("facts", "i8"),
        ("rate", "i8"),  # the latest
        ("held_bytes", "i8"),
        ("lost_sets", "i8"),  # whose template never came
        *QUOTA,
    ]
)
OVERRIDE = np.dtype([("high", "i8"), ("low", "i8"), ("rate", "i8")])

# A fact is a sampling rate and what it applies to, or something about the exporter's clock.
DOMAIN_RATE, TEMPLATE_RATE, INTERFACE_RATE, SAMPLER_RATE, BOOTED, CLOCK_ERROR = range(6)
FACT = np.dtype([("kind", "i8"), ("domain", "i8"), ("subject", "i8"), ("value", "i8"), ("time", "i8")])


@inner
def is_current(entry: Record, now: int) -> bool:
    return abs(now - entry.time) <= LIFETIME


@inner
def has_quota(holder: Record, most: int, now: int) -> bool:
    if abs(now - holder.quota_start) >= MINUTE:
        holder.quota_start, holder.quota_used = now, 0
    return holder.quota_used < most


@inner
def exporter_slot(exporters: Array, status: Record, datagram: Record) -> int:
    """When the table is full, a newcomer replaces the longest silent, and by choice one that has no templates."""
    slot, weakest = 0, 1 << 62
    for number in range(status.exporters):
        exporter = exporters[number]
        if exporter.low == datagram.exporter_low and exporter.high == datagram.exporter_high:
            return number
        claim = exporter.time + LIFETIME * (exporter.templates > 0)
        if claim < weakest:
            slot, weakest = number, claim
    if status.exporters < len(exporters):
        slot = status.exporters
        status.exporters += 1
    exporter = exporters[slot]
    exporter.high, exporter.low = datagram.exporter_high, datagram.exporter_low
    exporter.templates = exporter.facts = exporter.rate = exporter.lost_sets = exporter.quota_used = 0
    return slot


@inner
def override_for(overrides: Array, exporter: Record, otherwise: int) -> int:
    for number in range(len(overrides)):
        if overrides[number].low == exporter.low and overrides[number].high == exporter.high:
            return overrides[number].rate
    return otherwise


@inner
def find_template(templates: Array, exporter: Record, key: int, now: int) -> int:
    for number in range(exporter.templates):
        if templates[number].key == key and is_current(templates[number], now):
            return number
    return NOT_FOUND


@inner
def set_hash(secret: Record, domain: int, content: Array, at: int, end: int) -> int:
    digest = domain
    for word in range(at, end - 3, 4):
        digest = hash_pair(secret, digest, be32(content, word))
    return hash_pair(secret, digest, be16(content, end - 2))


@inner
def renew_templates(templates: Array, exporter: Record, digest: int, now: int) -> bool:
    """Returns whether the set with this hash says nothing new."""
    found = expected = 0
    for number in range(exporter.templates):
        template = templates[number]
        if template.set_hash == digest and is_current(template, now):
            template.time, expected = now, template.set_templates
            found += 1
    return found > 0 and found == expected


@outlined
def fact_slot(facts: Array, exporter: Record, kind: int, domain: int, subject: int) -> int:
    """A new fact has no time yet. When the table is full, it replaces the oldest."""
    slot = 0
    for number in range(exporter.facts):
        fact = facts[number]
        if fact.kind == kind and fact.domain == domain and fact.subject == subject:
            return number
        if fact.time < facts[slot].time:
            slot = number
    if exporter.facts < len(facts):
        slot = exporter.facts
        exporter.facts += 1
    fact = facts[slot]
    fact.kind, fact.domain, fact.subject, fact.time = kind, domain, subject, -2 * LIFETIME
    return slot
