"""Passes over a block of text in which no rule applies, as in most of a terminal's output.

Each step of an automaton waits for the one before, so the block is cut into lanes that are stepped side by side.
All start from the same state, a few bytes early. A search soon forgets where it began, and that it has is checked.
"""

import numpy as np

from netwatch.compiling import Array, Record, inner, outlined
from netwatch.intrinsics import stack_integers
from netwatch.traffic.content.layout import STATE_MASK

LANES, LONGEST_LANE, RUN_UP = 8, 60, 4
SMALLEST_BLOCK, LARGEST_BLOCK = (LANES * lane + RUN_UP for lane in (RUN_UP, LONGEST_LANE))

_for_each_lane = stack_integers(LANES)


@outlined
def pass_block(table: Record, state: int, block: Array) -> tuple[int, int]:
    """Returns the bytes passed, which may be 0, and the state after them."""
    if len(block) < SMALLEST_BLOCK:
        return 0, state
    length = (len(block) - RUN_UP) // LANES
    states, after_run_up = _for_each_lane(), _for_each_lane()
    for lane in range(LANES):
        states[lane] = state
    all_steps = _step_lanes(table, states, block, length, 0, RUN_UP)
    for lane in range(LANES):
        after_run_up[lane] = states[lane]
    all_steps |= _step_lanes(table, states, block, length, RUN_UP, RUN_UP + length)
    is_plain = all_steps <= STATE_MASK
    for lane in range(1, LANES):
        is_plain &= states[lane - 1] == after_run_up[lane]
    return (LANES * length + RUN_UP, states[LANES - 1]) if is_plain else (0, state)


@inner
def _step_lanes(table: Record, states: Array, block: Array, length: int, start: int, stop: int) -> int:
    """Returns the bits of all steps taken."""
    all_steps = 0
    for at in range(start, stop):
        for lane in range(LANES):
            step = table.steps[np.uintp(states[lane]), block[np.uintp(lane * length + at)]]
            states[lane] = step & STATE_MASK
            all_steps |= step
    return all_steps
