"""Exact sliding windows over connections, one for each group, at a constant cost per connection.

A group's window holds its latest rows, up to a count and an age. It adds up their values and counts their
distinct members. All groups share a bounded pool of rows; when that is full, the oldest row of all goes.
"""

from typing import NamedTuple

import numpy as np

from netwatch import queues
from netwatch.compiling import Array, Record, inner, kernel
from netwatch.hashing import EMPTY, hash_pair, likely_value, locate, new_index, new_secret, prefetch_key, vacate
from netwatch.intrinsics import prefetch
from netwatch.queues import LINKS, NONE, POOL, QUEUE
from netwatch.units import SECOND

# What to do with a row. JOIN is ADD, except that it opens no new group.
SKIP, LOOK, JOIN, ADD = range(4)

# A group's totals. MATCHING counts the rows that have the same member as the newest row.
MOST_VALUES, MOST_MEMBERS = 4, 2
COUNT, SPAN, SUM = 0, 1, 2
DISTINCT = SUM + MOST_VALUES
MATCHING = DISTINCT + MOST_MEMBERS
TOTALS = MATCHING + MOST_MEMBERS

# How a total is reported. Shares of the count, and the span in seconds, are in hundredths.
AS_IS, AS_SHARE, AS_SHARE_IF_SEVERAL, AS_WHOLE = range(4)
HUNDREDTHS = 100
LARGEST_RESULT = 0xFFFF
ROWS_AHEAD = 4
# Most windows stay far below their capacity, so the index uses only the start of its memory until it gets crowded.
FIRST_CELLS, CELLS_PER_KEY = 1 << 10, 4

ROW = np.dtype(
    [
        ("clock", "i8"),
        ("group_key", "i8"),
        ("member_keys", "i8", MOST_MEMBERS),
        *LINKS,
        ("group", "i4"),
        ("next_in_group", "i4"),
        ("values", "u1", MOST_VALUES),
    ],
    align=True,
)
GROUP = np.dtype([("oldest", "i4"), ("newest", "i4"), ("next", "i4"), ("totals", "i4", TOTALS)])
REPORT = np.dtype([("total", "i8"), ("form", "i8"), ("column", "i8")])
BOUNDS = np.dtype([("count", "i8"), ("age", "i8"), ("members", "i8"), ("evicted", "i8"), ("cells", "i8")])


class SlidingWindows(NamedTuple):
    cells: Array  # the hash index: a group's slot, or how many of its rows have a member
    rows: Array
    groups: Array
    reports: Array
    pools: Array  # of rows, and of groups
    # Each of these has one row.
    by_age: Array
    bounds: Array
    secret: Array


def new_windows(count: int, age: int, capacity: int, members: int, reports: Array) -> SlidingWindows:
    cells = new_index(capacity * (1 + members))
    return SlidingWindows(
        cells=cells,
        rows=np.zeros(capacity + 1, ROW),
        groups=np.zeros(capacity + 1, GROUP),
        reports=reports,
        pools=np.zeros(2, POOL),
        by_age=np.zeros(1, QUEUE),
        bounds=np.array([(count, age, members, 0, min(FIRST_CELLS, len(cells)))], BOUNDS),
        secret=new_secret(),
    )


def slide(
    windows: SlidingWindows, modes: Array, clocks: Array, groups: Array, values: Array, members: Array, results: Array
) -> None:
    """Take the rows in order, and report on each one's group. `values`, `members` and `results` have a column a row."""
    keys = np.empty((len(modes), 1 + len(members)), np.int64)
    bounds, done = windows.bounds[0], 0
    while True:
        in_use = windows._replace(cells=windows.cells[: bounds["cells"]])
        is_whole = len(in_use.cells) == len(windows.cells)
        most_rows = len(windows.rows) if is_whole else len(in_use.cells) // (CELLS_PER_KEY * keys.shape[1])
        done = slide_rows(in_use, modes, clocks, groups, values, members, keys, results, done, most_rows)
        if done == len(modes):
            return
        filled = in_use.cells[in_use.cells["key"] != EMPTY]
        in_use.cells[:] = 0
        bounds["cells"] *= 2
        refill(windows.cells[: bounds["cells"]], filled)


@kernel
def refill(cells: Array, filled: Array) -> None:
    for cell in filled:
        cells[locate(cells, cell.key)] = cell


@kernel
def slide_rows(
    windows: SlidingWindows,
    modes: Array,
    clocks: Array,
    groups: Array,
    values: Array,
    members: Array,
    keys: Array,
    results: Array,
    first: int,
    most_rows: int,
) -> int:
    """From row `first`, until the windows hold `most_rows`. Returns where it stopped."""
    secret = windows.secret[0]
    for number in range(first, len(modes)):
        keys[number, 0] = key = hash_pair(secret, groups[number], 0)
        for member in range(len(members)):
            keys[number, 1 + member] = hash_pair(secret, key + member, members[member, number])
    for number in range(first, len(modes)):
        if windows.by_age[0].length == most_rows:
            return number
        look_ahead(windows, modes, keys, number)
        mode, clock = modes[number], clocks[number]
        if mode == SKIP:
            continue
        slot = make_room(windows, keys[number, 0], mode, clock)
        if mode == ADD or (mode == JOIN and slot != NONE):
            slot = add_row(windows, keys, slot, clock, values, number)
        group = windows.groups[slot]
        if slot == NONE:
            stand_alone(group, values, number, mode == JOIN)
        else:
            group.totals[SPAN] = max(clock - windows.rows[group.oldest].clock, 0) // (SECOND // HUNDREDTHS)
        report(windows.reports, group, results, number)
    return len(modes)


@inner
def look_ahead(windows: SlidingWindows, modes: Array, keys: Array, number: int) -> None:
    """Start loading what later rows will need: first their index cells, then their groups, then those groups' ends."""
    far, middle, near = number + 3 * ROWS_AHEAD, number + 2 * ROWS_AHEAD, number + ROWS_AHEAD
    if far < len(modes):
        for key in range(keys.shape[1] if modes[far] >= JOIN else int(modes[far] != SKIP)):
            prefetch_key(windows.cells, keys[far, key])
        if modes[middle] != SKIP:
            prefetch(windows.groups, likely_value(windows.cells, keys[middle, 0]))
        if modes[near] != SKIP:
            group = windows.groups[likely_value(windows.cells, keys[near, 0])]
            prefetch(windows.rows, group.oldest)
            prefetch(windows.rows, group.newest)


@inner
def make_room(windows: SlidingWindows, key: int, mode: int, clock: int) -> int:
    """Drop the rows that are too old, and those that a new row would displace. Returns the group's slot, or NONE."""
    bounds = windows.bounds[0]
    while True:
        oldest = windows.by_age[0].head
        leaving = windows.rows[oldest].group
        if oldest == NONE or clock - windows.rows[oldest].clock <= bounds.age:
            slot = windows.cells[locate(windows.cells, key)].value
            if mode == LOOK or (mode == JOIN and slot == NONE):
                return slot
            if slot != NONE and windows.groups[slot].totals[COUNT] == bounds.count:
                leaving = slot
            elif queues.is_exhausted(windows.pools[0], windows.rows):
                bounds.evicted += 1
            else:
                return slot
        drop_oldest_row(windows, leaving)


@inner
def drop_oldest_row(windows: SlidingWindows, group_slot: int) -> None:
    group, cells = windows.groups[group_slot], windows.cells
    slot = group.oldest
    row = windows.rows[slot]
    group.oldest = row.next_in_group
    group.totals[COUNT] -= 1
    for value in range(MOST_VALUES):
        group.totals[SUM + value] -= row.values[value]
    for member in range(windows.bounds[0].members):
        at = locate(cells, row.member_keys[member])
        cells[at].value -= 1
        if cells[at].value == 0:
            group.totals[DISTINCT + member] -= 1
            vacate(cells, at)
    queues.remove(windows.by_age[0], windows.rows, slot)
    queues.release(windows.pools[0], windows.rows, slot)
    if group.totals[COUNT] == 0:  # and so are its sums and distinct counts, ready for the next group
        vacate(cells, locate(cells, row.group_key))
        queues.release(windows.pools[1], windows.groups, group_slot)
    # What the oldest rows refer to was last used long ago; start loading it for those that leave soon.
    second = windows.rows[windows.rows[windows.by_age[0].head].next]
    third = windows.rows[second.next]
    prefetch(windows.rows, third.next)
    prefetch(windows.groups, third.group)
    prefetch_key(cells, third.group_key)
    for member in range(windows.bounds[0].members):
        prefetch_key(cells, third.member_keys[member])


@inner
def add_row(windows: SlidingWindows, keys: Array, group_slot: int, clock: int, values: Array, number: int) -> int:
    key = keys[number, 0]
    slot = queues.acquire(windows.pools[0], windows.rows)
    queues.append(windows.by_age[0], windows.rows, slot)
    if group_slot == NONE:
        group_slot = queues.acquire(windows.pools[1], windows.groups)
        cell = windows.cells[locate(windows.cells, key)]
        cell.key, cell.value = key, group_slot
        windows.groups[group_slot].oldest = slot
    else:
        windows.rows[windows.groups[group_slot].newest].next_in_group = slot
    row, group = windows.rows[slot], windows.groups[group_slot]
    row.clock, row.group, row.group_key, group.newest = clock, group_slot, key, slot
    group.totals[COUNT] += 1
    for value in range(len(values)):
        row.values[value] = values[value, number]
        group.totals[SUM + value] += values[value, number]
    for member in range(keys.shape[1] - 1):
        row.member_keys[member] = keys[number, 1 + member]
        cell = windows.cells[locate(windows.cells, row.member_keys[member])]
        group.totals[DISTINCT + member] += cell.key == EMPTY
        cell.key = row.member_keys[member]
        cell.value += 1
        group.totals[MATCHING + member] = cell.value
    return group_slot


@inner
def stand_alone(scratch: Record, values: Array, number: int, counts_itself: bool) -> None:
    """The totals of a row that has no group."""
    for total in range(TOTALS):
        scratch.totals[total] = counts_itself
    scratch.totals[SPAN] = 0
    for value in range(len(values)):
        scratch.totals[SUM + value] = values[value, number] * counts_itself


@inner
def report(reports: Array, group: Record, results: Array, number: int) -> None:
    count = max(group.totals[COUNT], 1)
    for wanted in reports:
        result = group.totals[wanted.total]
        if wanted.form == AS_SHARE_IF_SEVERAL and result == 1:
            result = 0
        elif wanted.form == AS_WHOLE:
            result //= HUNDREDTHS
        elif wanted.form != AS_IS:
            result = int(np.rint(np.float32(HUNDREDTHS * result) / np.float32(count)))
        results[wanted.column, number] = min(result, LARGEST_RESULT)
