"""Round trips leave the tracker under the name of their path: the two addresses, in either order."""

from netwatch.compiling import Record, inner
from netwatch.intrinsics import folded_product
from netwatch.traffic.connections.table import Output, Table

# Any odd numbers with their bits well mixed. They are not secret, so that a path has the same name in every run.
_FIRST, _SECOND = 0x2545F4914F6CDD1D, 0x61C8864680B583EB


@inner
def report_round_trip(table: Table, out: Output, slot: int, round_trip: int, is_handshake: bool) -> None:
    row = out.round_trips[table.status[0].round_trips]
    table.status[0].round_trips += 1
    row.clock, row.round_trip, row.is_handshake = table.clock[0].now, round_trip, is_handshake
    row.path = address_hash(table.sides[2 * slot]) + address_hash(table.sides[2 * slot + 1])


@inner
def address_hash(side: Record) -> int:
    return folded_product(folded_product(folded_product(side.high ^ _SECOND, _FIRST) ^ side.low, _SECOND), _FIRST)
