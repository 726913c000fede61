"""Passes over a block of text in which no rule applies, as in most of a terminal's output.

Each step of an automaton waits for the one before, so the block is cut into lanes that are stepped side by side.
All start from the same state, a word early. A search soon forgets where it began, and that it has is checked.
"""

import numpy as np

from netwatch.compiling import Array, Record, inner, outlined
from netwatch.intrinsics import le32, stack_integers
from netwatch.traffic.content.layout import SYMBOL_BITS

LANES, WORD = 8, 4
LARGEST_BLOCK = LANES * 16 * WORD + WORD

_for_each_lane = stack_integers(LANES)


@outlined
def pass_block(table: Record, state: int, block: Array) -> tuple[int, int]:
    """Returns the bytes passed, which may be 0, and the state after them."""
    length = (len(block) - WORD) // (LANES * WORD) * WORD
    if length <= 0:
        return 0, state
    rows, expected = _for_each_lane(), _for_each_lane()
    for lane in range(LANES):
        rows[lane] = expected[lane] = _after_word(table, state << SYMBOL_BITS, le32(block, lane * length))
    for at in range(WORD, WORD + length, WORD):
        for lane in range(LANES):
            rows[lane] = _after_word(table, rows[lane], le32(block, lane * length + at))
    is_plain = rows[LANES - 1] != 0
    for lane in range(1, LANES):
        is_plain &= rows[lane - 1] == expected[lane]
    return (LANES * length + WORD, rows[LANES - 1] >> SYMBOL_BITS) if is_plain else (0, state)


@inner
def _after_word(table: Record, row: int, word: int) -> int:
    """Row 0 is never left, so a rule in any lane shows at the end of the last, or as a misfit."""
    for place in range(WORD):
        row = table.prose_steps[np.uintp(row + (word >> SYMBOL_BITS * place & 0xFF))]
    return row
