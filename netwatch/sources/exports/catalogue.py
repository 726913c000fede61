"""Adds templates to an exporter's table, replaces them and takes them out."""

import struct

import numpy as np

from netwatch.compiling import Array
from netwatch.sources.exports.datagrams import FIRST_DATA_SET, SET_HEADER
from netwatch.sources.exports.exporters import ID_BITS, MOST_TEMPLATES
from netwatch.sources.exports.templates import Definition, definitions, plan
from netwatch.sources.exports.walking import State


def templates_of(state: State, slot: int) -> Array:
    return state.templates[slot, : state.exporters["templates"][slot]]


def learn_templates(state: State, template_set: bytes) -> None:
    """Take in the set that the walk stopped at."""
    status = state.status[0]
    slot, domain = int(status["slot"]), int(status["domain"])
    found: list[Definition] = []
    try:
        found.extend(definitions(int.from_bytes(template_set[:2]), template_set[SET_HEADER:]))
    except struct.error:
        status["malformed_export"] += 1
    use_quota(state, max(len(found), 1))
    for identifier, is_options, fields in found:
        key, known = domain << ID_BITS | identifier, templates_of(state, slot)
        template = plan(fields, is_options)
        if template is not None:
            template["key"], template["time"] = key, status["now"]
            template["set_hash"], template["set_templates"] = status["set_hash"], len(found)
            add_template(state, slot, template)
        elif identifier < FIRST_DATA_SET:  # withdraws all of its kind
            _remove(state, slot, (known["key"] >> ID_BITS == domain) & (known["is_options"] == is_options))
        else:  # also if the new definition is unusable: the old one would misread the data
            status["malformed_export"] += bool(fields)
            _remove(state, slot, known["key"] == key)


def use_quota(state: State, templates: int) -> None:
    state.status["quota_used"] += templates
    state.exporters["quota_used"][state.status["slot"]] += templates


def add_template(state: State, slot: int, template: Array) -> None:
    """When the table is full, it replaces the one that was sent longest ago."""
    known = templates_of(state, slot)
    if len(same := np.flatnonzero(known["key"] == template["key"])):
        known[same] = template
    elif len(known) == MOST_TEMPLATES:
        known[known["time"].argmin()] = template[0]
    else:
        state.templates[slot, len(known)] = template[0]
        state.exporters["templates"][slot] += 1


def _remove(state: State, slot: int, which: Array) -> None:
    kept = templates_of(state, slot)[~which]
    state.templates[slot, : len(kept)], state.exporters["templates"][slot] = kept, len(kept)
