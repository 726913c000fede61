"""The compiled walk over datagrams and their sets. It stops for Python only at templates that are new."""

from typing import NamedTuple

from netwatch.compiling import Array, Record, inner, kernel, outlined
from netwatch.intrinsics import be16, be32
from netwatch.sources.exports import datagrams as wire
from netwatch.sources.exports.datagrams import FIRST_DATA_SET, IPFIX, NETFLOW_5, NETFLOW_9, SET_HEADER, SFLOW
from netwatch.sources.exports.elements import ABSENT, INTERFACE, ROLES, SAMPLER
from netwatch.sources.exports.exporters import (
    DOMAIN_BITS,
    ID_BITS,
    NOT_FOUND,
    TEMPLATES_A_MINUTE,
    TEMPLATES_A_MINUTE_IN_ALL,
    exporter_slot,
    find_template,
    has_quota,
    override_for,
    renew_templates,
    set_hash,
)
from netwatch.sources.exports.holding import hold, release
from netwatch.sources.exports.records import count_record, read_values, set_addresses, set_counts, set_transport
from netwatch.sources.exports.sampling import announced_rate, learn_options, rate_for
from netwatch.sources.exports.sflow import read_sflow
from netwatch.sources.exports.times import read_clock, recall_boot, set_times
from netwatch.units import SECOND

FINISHED, OUTPUT_FULL, AT_TEMPLATES = range(3)
LEAST_BYTES_PER_FLOW = 8  # two IPv4 addresses
V5_RATE_BITS = 0x3FFF
ID_MASK = (1 << ID_BITS) - 1


class State(NamedTuple):
    status: Array
    exporters: Array
    templates: Array  # a row of them for each exporter
    facts: Array  # likewise
    overrides: Array
    held: Array
    held_data: Array
    secret: Array
    v5_template: Array
    blank: Array  # flow
    values: Array  # of the record in hand, by role


@kernel
def walk(
    state: State, data: Array, datagrams: Array, formats: Array, resume_at: int, flows: Array, samples: Array
) -> tuple[int, int]:
    """Returns how many datagrams are done, and why it stopped. `resume_at` is a place in the first, or 0."""
    status, values = state.status[0], state.values
    for number in range(len(datagrams)):
        datagram, version = datagrams[number], formats[number]
        at = resume_at if number == 0 else 0
        if at == 0 and status.flows + datagram.length // LEAST_BYTES_PER_FLOW >= len(flows):
            return number, OUTPUT_FULL
        if not status.replaying:
            status.now = datagram.time
            release(state.held, state.exporters, state.status, status.now)
        status.slot = exporter_slot(state.exporters, status, datagram)
        exporter, templates, facts = (
            state.exporters[status.slot],
            state.templates[status.slot],
            state.facts[status.slot],
        )
        exporter.time, status.arrival = status.now, datagram.time
        state.blank[0].exporter = status.slot
        status.override = override_for(state.overrides, exporter, status.general_override)
        content = data[datagram.offset : datagram.offset + datagram.length]
        if version == SFLOW:
            exporter.rate = read_sflow(content, datagram.offset, state.blank, flows, samples, status) or exporter.rate
            continue
        header = read_header(content, version, facts, exporter, status)
        at = max(at, header)
        while at + SET_HEADER <= len(content):
            set_id, start, end = be16(content, at), at + SET_HEADER, at + be16(content, at + 2)
            template = state.v5_template[0]
            if version == NETFLOW_5:
                start, end = at, header + wire.V5_RECORD * be16(content, 2)
                status.malformed_export += end > len(content)
            elif end < start or end > len(content):
                status.malformed_export += end > at or set_id != 0  # some exporters fill the datagram with zeros
                break
            elif set_id < FIRST_DATA_SET:
                if set_id >> 1 == (version == IPFIX) and is_news(
                    content, at, end, state.secret, templates, exporter, status
                ):
                    return number, AT_TEMPLATES
                at = end
                continue
            else:
                key = status.domain << ID_BITS | set_id
                found = find_template(templates, exporter, key, status.now)
                if found == NOT_FOUND:
                    hold(state.held, state.held_data, status, exporter, key, content[:header], content[at:end])
                    at = end
                    continue
                template = templates[found]
            if version == IPFIX:
                recall_boot(facts, exporter, status)
            read_records(content[:end], start, template, values, facts, exporter, status, state.blank, flows)
            at = len(content) if version == NETFLOW_5 else end
    return len(datagrams), FINISHED


@inner
def read_header(content: Array, version: int, facts: Array, exporter: Record, status: Record) -> int:
    """Returns its length."""
    uptime, exported, status.header_rate = be32(content, 4), be32(content, 8) * SECOND, 0
    if version == NETFLOW_5:
        length, domain = wire.V5_HEADER, be16(content, 20)
        exported += be32(content, 12) % SECOND
        status.header_rate = max(be16(content, 22) & V5_RATE_BITS, 1)
    elif version == NETFLOW_9:  # its count of records is wrong too often to be of use
        length, domain = wire.V9_HEADER, be32(content, 16)
    else:
        length, domain, uptime, exported = wire.IPFIX_HEADER, be32(content, 12), ABSENT, be32(content, 4) * SECOND
    status.domain = version << DOMAIN_BITS | domain
    read_clock(facts, exporter, status, exported, uptime)
    return length


@inner
def is_news(
    content: Array, at: int, end: int, secret: Array, templates: Array, exporter: Record, status: Record
) -> bool:
    """Whether a set of templates has to be parsed."""
    status.set_start, status.set_end = at, end
    status.set_hash = set_hash(secret[0], status.domain, content, at, end)
    if renew_templates(templates, exporter, status.set_hash, status.now):
        return False
    if has_quota(exporter, TEMPLATES_A_MINUTE, status.now) and has_quota(status, TEMPLATES_A_MINUTE_IN_ALL, status.now):
        return True
    status.too_many_templates += 1
    return False


@outlined
def read_records(
    content: Array,
    at: int,
    template: Record,
    values: Array,
    facts: Array,
    exporter: Record,
    status: Record,
    blank: Array,
    flows: Array,
) -> None:
    """From `at` to the end of `content`. What is left over and shorter than a record is padding."""
    for role in range(ROLES):
        values[role] = ABSENT
    usual_rate, interface, sampler = status.header_rate, ABSENT, ABSENT
    while at + template.shortest <= len(content):
        at = read_values(content, at, template, values)
        if at > len(content):
            status.malformed_export += 1
            return
        if template.is_options:
            learn_options(values, facts, exporter, status)
            continue
        flows[status.flows] = blank[0]
        flow = flows[status.flows]
        set_counts(flow, values)
        count_record(flow, status)
        if not set_addresses(flow, values):
            status.no_addresses += 1
            continue
        set_transport(flow, values)
        set_times(flow, values, template, status)
        if usual_rate == 0 or interface != values[INTERFACE] or sampler != values[SAMPLER]:
            interface, sampler = values[INTERFACE], values[SAMPLER]
            usual_rate = rate_for(facts, exporter, status, template.key & ID_MASK, interface, sampler)
        own_rate = max(announced_rate(values), 0) if template.tells_rate else 0
        flow.sampling = exporter.rate = status.override or own_rate or usual_rate
        status.flows += 1
