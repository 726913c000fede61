"""Reads templates, and turns each into a plan: the steps that pick netwatch's fields out of a record."""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array, Record
from netwatch.sources.exports import elements
from netwatch.sources.exports.datagrams import (
    FIRST_DATA_SET,
    IPFIX_OPTIONS_TEMPLATES,
    IPFIX_TEMPLATES,
    LONGEST_DATAGRAM,
    V9_OPTIONS_TEMPLATES,
)
from netwatch.sources.exports.elements import ELEMENTS, EXACT_SIZES, IGNORED, NO_TIME, TIME_FORMS

type Field = tuple[int, int]  # element and size

VARIABLE = 65535  # as a size: each record tells it
ENTERPRISE_BIT = 0x8000
MOST_STEPS = 96  # fields that netwatch reads or that vary in size; the others cost nothing

STEP = np.dtype([("gap", "u2"), ("element", "u2"), ("size", "u2"), ("role", "u2")])
TEMPLATE = np.dtype(
    [
        ("key", "i8"),
        ("time", "i8"),  # when it was last sent
        # Of the set that brought it, so that a repeat of that set need not be parsed.
        ("set_hash", "i8"),
        ("set_templates", "i4"),
        ("shortest", "i4"),  # record
        ("last_gap", "i4"),
        ("step_count", "i4"),
        ("start_form", "u1"),
        ("end_form", "u1"),
        ("is_options", "?"),
        ("tells_rate", "?"),
        ("steps", STEP, MOST_STEPS),
    ],
    align=True,
)


class Definition(NamedTuple):
    identifier: int
    is_options: bool
    fields: list[Field]  # none in a withdrawal


def definitions(set_id: int, body: bytes) -> Iterator[Definition]:
    """The templates of one set. Raises struct.error at one that is cut short."""
    is_ipfix, is_options = set_id >= IPFIX_TEMPLATES, set_id in (V9_OPTIONS_TEMPLATES, IPFIX_OPTIONS_TEMPLATES)
    at = 0
    while len(body) - at >= 4 and any(body[at : at + 4]):  # the rest is padding
        identifier, count = struct.unpack_from("!HH", body, at)
        at, scopes = at + 4, 0
        if set_id == V9_OPTIONS_TEMPLATES:  # which counts in bytes
            scopes = count // 4
            count, at = scopes + struct.unpack_from("!H", body, at)[0] // 4, at + 2
        elif is_options and count:
            at += 2  # IPFIX scopes are ordinary elements
        fields = []
        for number in range(count):
            element, size = struct.unpack_from("!HH", body, at)
            at += 4
            if number < scopes:
                element = elements.V9_SCOPES.get(element, 0)
            elif element & ENTERPRISE_BIT and is_ipfix:
                element *= struct.unpack_from("!I", body, at)[0] == elements.REVERSE_ENTERPRISE
                at += 4
            elif element & ENTERPRISE_BIT:
                element = elements.V9_VENDOR_ELEMENTS.get(element, 0)
            fields.append((element, size))
        if identifier >= FIRST_DATA_SET or (identifier == set_id and is_ipfix and not fields):
            yield Definition(identifier, is_options, fields)


def plan(fields: Sequence[Field], is_options: bool) -> Array | None:
    """One TEMPLATE row; None if no record could follow it, or if it takes too many steps."""
    roles = _roles(fields)
    steps, gap = [], 0
    for number, (element, size) in enumerate(fields):
        if number in roles or size == VARIABLE:
            steps.append((gap, element, size, roles.get(number, IGNORED)))
            gap = 0
        else:
            gap += size
    shortest = sum(1 if size == VARIABLE else size for _, size in fields)
    if not 0 < shortest < LONGEST_DATAGRAM or len(steps) > MOST_STEPS:
        return None
    template = np.zeros(1, TEMPLATE)
    played = {role: fields[number][0] for number, role in roles.items()}
    template["steps"][0, : len(steps)] = np.array(steps, STEP)
    template["shortest"], template["last_gap"], template["step_count"] = shortest, gap, len(steps)
    template["start_form"] = TIME_FORMS.get(played.get(elements.START, 0), NO_TIME)
    template["end_form"] = TIME_FORMS.get(played.get(elements.END, 0), NO_TIME)
    template["is_options"], template["tells_rate"] = is_options, any(role >= elements.RATE for role in played)
    return template


def _roles(fields: Sequence[Field]) -> dict[int, int]:
    """By field number. Of a repeated element the first counts: the later ones describe inner headers."""
    first = {element: number for number, (element, size) in reversed(list(enumerate(fields))) if size}
    roles = {}
    for role, candidates in ELEMENTS.items():
        sizes = (EXACT_SIZES[role],) if role in EXACT_SIZES else range(1, 9)
        usable = [first[element] for element in candidates if element in first and fields[first[element]][1] in sizes]
        if usable:
            roles[usable[0]] = role
    return roles


def fields_of(template: Record) -> list[Field]:
    """Fields that give this plan again."""
    fields = []
    for gap, element, size, _ in template["steps"][: template["step_count"]].tolist():
        fields += [(0, gap), (element, size)]
    return [field for field in (*fields, (0, int(template["last_gap"]))) if field[1]]


# NetFlow v5's one record, as the template that it would have had.
V5_FIELDS = ((8, 4), (12, 4), (0, 8), (2, 4), (1, 4), (22, 4), (21, 4), (7, 2), (11, 2), (0, 1), (6, 1), (4, 1), (0, 9))
