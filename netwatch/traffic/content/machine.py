"""Runs the tables over a connection's bytes. Nothing here knows a protocol."""

from typing import Any

import numpy as np
from numba import types

from netwatch.compiling import Array, Record, inner, outlined
from netwatch.traffic.content.lanes import LARGEST_BLOCK, pass_block
from netwatch.traffic.content.layout import (
    ANSWER,
    ASK,
    DIGIT,
    ENDLESS,
    FINISH,
    FORGET,
    GAP,
    KIND_BITS,
    LOAD,
    MAX_PENDING,
    REMEMBER,
    RESUME,
    SAME_CODE,
    SKIP,
    STATE_BITS,
    SUSPEND,
    SYMBOL_BITS,
)

STATE_MASK = (1 << STATE_BITS) - 1
KIND_MASK = (1 << KIND_BITS) - 1
FINISHED = 0
LETTER = ord("q")  # no word ends with it, so its step tells whether prose is expected
PROMPT_BYTES = 4  # a rule often applies at the very end of a payload, so that is kept out of the lanes

_memchr = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))


@inner
def scan(session: Record, table: Record, side: int, payload: Array, after_gap: bool) -> bool:
    """Feed one side's next bytes to its automaton. False once nothing more is to be learnt."""
    state: Any = np.int64(session.state[side])
    if after_gap:
        session.skipping[side] = False
        state = _take(session, table, side, state, GAP)
    size = payload.size
    position = next_block = 0
    while state != FINISHED and position < size:
        if session.skipping[side]:
            position += session.number[side]
            session.number[side] = position - size if position > size else 0
            session.skipping[side] = position > size
            continue
        if position >= next_block:
            next_block = min(position + LARGEST_BLOCK, size - PROMPT_BYTES)
            if position < next_block and table.prose_steps[state << SYMBOL_BITS | LETTER]:
                passed, state = pass_block(table, state, payload[position:next_block])
                position += passed
        if table.seeks[np.uintp(state)]:
            start = np.int64(payload.ctypes.data)
            found = _memchr(start + position, table.seeks[state], size - position)
            ahead = (found - start if found else size) - table.looks_back[state]
            if ahead == size:
                break
            if ahead > position:
                position = ahead
        symbol = payload[np.uintp(position)]
        step = table.steps[np.uintp(state), symbol]  # unsigned, or each step would wait on a test for negative indexes
        state = step if step <= STATE_MASK else _take(session, table, side, state, symbol)
        position += 1
    session.state[side] = state
    return state != FINISHED


@outlined
def _take(session: Record, table: Record, side: int, state: int, symbol: int) -> int:
    """Take a step and return the next state. All of its rules are judged by how things stood before the first."""
    step = table.steps[state, symbol]
    following = step & STATE_MASK
    index = step >> STATE_BITS
    number = session.number[side]
    flags = session.flags | table.shows[session.state[1 - side]] | (SAME_CODE if number == session.code else 0)
    oldest = 1 << (session.pending & KIND_MASK)
    while index:
        rule = table.rules[index]
        index = 0 if rule.last else index + 1
        if flags & (rule.when | rule.unless) != rule.when:
            continue
        if not (rule.answers & oldest and rule.low <= number <= rule.high):
            continue
        session.flags = session.flags & ~rule.clears | rule.sets
        _count(session, table, rule.counts)
        if rule.goto:
            following = rule.goto
        if rule.peer:
            session.state[1 - side] = rule.peer
            session.skipping[1 - side] = False
        if rule.do == FINISH:
            return FINISHED
        if rule.do == SUSPEND:
            session.suspended[side] = state
        elif rule.do == RESUME:
            following = session.suspended[side]
        else:
            _operate(session, side, rule.do, rule.value, symbol)
    return following


@inner
def _count(session: Record, table: Record, features: int) -> None:
    feature = 0
    while features >> feature:
        if features >> feature & 1 and session.tally[feature] < table.ceilings[feature]:
            session.tally[feature] += 1
        feature += 1


@inner
def _operate(session: Record, side: int, operation: int, value: int, symbol: int) -> None:
    if operation == ASK and session.depth < MAX_PENDING:
        session.pending |= value << KIND_BITS * session.depth
        session.depth += 1
    elif operation == ANSWER and session.depth:
        session.pending >>= KIND_BITS
        session.depth -= 1
    elif operation == FORGET:
        session.pending = session.depth = 0
    elif operation == LOAD:
        session.number[side] = value
    elif operation == DIGIT:
        digit = (symbol & 15) + 9 * (symbol >> 6)  # 0-9, a-f and A-F alike
        number = session.number[side] * value + digit
        session.number[side] = number if number < ENDLESS else ENDLESS
    elif operation == REMEMBER:
        session.code = session.number[side]
    elif operation == SKIP:
        session.skipping[side] = True
