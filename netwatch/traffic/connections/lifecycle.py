"""When a connection enters the table, gives its records, and leaves."""

from netwatch import queues
from netwatch.compiling import Record, inner
from netwatch.hashing import EMPTY, locate, prefetch_key, vacate
from netwatch.intrinsics import prefetch
from netwatch.traffic import records
from netwatch.traffic.connections.clock import END_OF_TIME
from netwatch.traffic.connections.roles import expects_no_answer, has_odd_flags, is_from_responder
from netwatch.traffic.connections.summary import outcome_so_far, summarise
from netwatch.traffic.connections.table import ACTIVE, CLOSING, FAILING, YOUNG, Output, Table
from netwatch.traffic.protocols import TCP

NO_QUEUE = -1


@inner
def prefetch_connection(table: Table, slot: int) -> None:
    prefetch(table.entries, slot)
    prefetch(table.sides, 2 * slot)
    prefetch(table.sides, 2 * slot + 1)


@inner
def open_connection(table: Table, packet: Record, now: int) -> int:
    slot = queues.acquire(table.pool[0], table.entries)
    table.entries[slot] = table.entries[0]  # never used, so all zeros
    table.sides[2 * slot] = table.sides[0]
    table.sides[2 * slot + 1] = table.sides[0]
    entry, sender, receiver = table.entries[slot], table.sides[2 * slot], table.sides[2 * slot + 1]
    entry.key, entry.first_sender_key, entry.protocol = packet.connection_key, packet.sender_key, packet.protocol
    entry.start, entry.start_clock = packet.time, now
    entry.originator = is_from_responder(packet)
    entry.announcement, entry.odd_flags = expects_no_answer(packet), has_odd_flags(packet)
    sender.high, sender.low, sender.port = packet.source_high, packet.source_low, packet.source_port
    receiver.high, receiver.low, receiver.port = (
        packet.destination_high,
        packet.destination_low,
        packet.destination_port,
    )
    table.status[0].opened[packet.protocol] += 1
    enqueue(table, slot, YOUNG, now)
    return slot


@inner
def enqueue(table: Table, slot: int, queue: int, now: int) -> None:
    entry = table.entries[slot]
    entry.queue, entry.due = queue, now + table.settings[0].delay[queue]
    queues.append(table.queues[queue], table.entries, slot)
    table.status[0].next_due = min(table.status[0].next_due, entry.due)


@inner
def hasten_close(table: Table, slot: int, now: int) -> None:
    """A young connection keeps its place, so that first records stay in order."""
    queue = table.entries[slot].queue
    if queue in (FAILING, ACTIVE):
        queues.remove(table.queues[queue], table.entries, slot)
        enqueue(table, slot, CLOSING, now)


@inner
def gives_way(table: Table, slot: int, is_reused: bool, now: int) -> bool:
    """Whether another connection takes over its ports. It is then left to end at its next review."""
    entry = table.entries[slot]
    if is_reused or has_timed_out(table, slot, now):
        entry.key = EMPTY
    return entry.key == EMPTY


@inner
def has_timed_out(table: Table, slot: int, now: int) -> bool:
    entry, settings = table.entries[slot], table.settings[0]
    silence = now - entry.last_clock
    if entry.closed:
        return silence >= settings.linger
    if silence < min(settings.idle, settings.tcp_idle):
        return False
    is_session = entry.protocol == TCP and not is_failing(table, slot)
    return silence >= (settings.tcp_idle if is_session else settings.idle)


@inner
def is_failing(table: Table, slot: int) -> bool:
    entry = table.entries[slot]
    originator, responder = table.sides[2 * slot + entry.originator], table.sides[2 * slot + 1 - entry.originator]
    return (
        originator.packets < records.FEW_PACKETS and outcome_so_far(entry, originator, responder) <= records.HALF_OPEN
    )


@inner
def make_way(table: Table, out: Output, needs_slot: bool, ending: bool) -> bool:
    """Review the connections that are due, and keep a slot free. Returns False if the output filled up first."""
    status, now = table.status[0], table.clock[0].now
    while max(status.records, status.seconds, status.round_trips) < len(out.records):
        full = needs_slot and queues.is_exhausted(table.pool[0], table.entries)
        if not (ending or full or status.next_due <= now):
            return True
        queue = first_due(table)
        on_time = status.next_due <= now
        if queue == NO_QUEUE or not (ending or full or on_time):
            return True
        if not (ending or on_time):
            queue = cheapest_to_lose(table)
            status.evicted[queue] += 1
        review_head(table, out, queue, min(status.next_due, now), not on_time)
    return False


@inner
def first_due(table: Table) -> int:
    """The queue whose head is due first, with that time left in `next_due`."""
    status, first = table.status[0], NO_QUEUE
    status.next_due = END_OF_TIME
    for queue in range(len(table.queues)):
        head = table.queues[queue].head
        if head != queues.NONE and (first == NO_QUEUE or table.entries[head].due < status.next_due):
            first, status.next_due = queue, table.entries[head].due
    return first


@inner
def cheapest_to_lose(table: Table) -> int:
    """The queue to evict from. A flood of new connections takes at most a quarter of the table from working ones."""
    for queue in (CLOSING, FAILING):
        if table.queues[queue].length:
            return queue
    return YOUNG if 4 * table.queues[YOUNG].length >= len(table.entries) - 1 else ACTIVE


@inner
def review_head(table: Table, out: Output, queue: int, now: int, force_out: bool) -> None:
    """Report on the connection at the head of a queue, and then drop it or queue it again."""
    slot = table.queues[queue].head
    entry = table.entries[slot]
    following = table.entries[entry.next]
    prefetch_key(table.cells, following.key)
    prefetch_connection(table, following.next)
    queues.remove(table.queues[queue], table.entries, slot)
    final = force_out or entry.key == EMPTY or has_timed_out(table, slot, now)
    if entry.changed or (final and table.settings[0].all_finals):
        record = out.records[table.status[0].records]
        table.status[0].records += 1
        summarise(table, slot, record)
        record.clock = now
        record.stage = (
            records.FIRST * (queue == YOUNG)
            | records.CHANGED * entry.changed
            | records.CLOSED * (entry.closed and not entry.close_reported)
            | records.FINAL * final
        )
        entry.changed, entry.close_reported = False, entry.closed
    if not final and entry.last_clock > now:  # a flow record has told of its future
        enqueue(table, slot, ACTIVE, table.clock[0].now)
        return
    if not final:
        enqueue(table, slot, CLOSING if entry.closed else FAILING if is_failing(table, slot) else ACTIVE, now)
        return
    if entry.key != EMPTY:
        vacate(table.cells, locate(table.cells, entry.key))
    queues.release(table.pool[0], table.entries, slot)
