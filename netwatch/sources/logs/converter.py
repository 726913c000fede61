"""One file's parsed rows as batches of flows, with account kept of all that gives none."""

from collections import Counter
from datetime import tzinfo

import numpy as np

from netwatch.compiling import Array
from netwatch.sources.logs.assembly import complete, flows_of, lacks_addresses
from netwatch.sources.logs.cells import FAULT, FAULT_END, FAULT_START, FIRST_VALUE, LINE, NOT_A_ROW, OFFSET
from netwatch.sources.logs.faults import LINE_FAULTS, BadRecords, quoted, value_fault
from netwatch.sources.logs.layout import Layout
from netwatch.sources.logs.rows import Rows
from netwatch.sources.logs.text import decoded, raw_line
from netwatch.sources.logs.zones import LocalClock
from netwatch.sources.notes import Notes
from netwatch.traffic.flows.flow import FLOW, UNKNOWN, FlowBatch


class Converter:
    def __init__(self, name: str, notes: Notes, timezone: tzinfo, is_strict: bool = True) -> None:
        self.bad = BadRecords(name, is_strict)
        self.clocks = {column: LocalClock(timezone) for column in ("start", "end")}
        self.has_records = False
        self._notes = notes
        self._memory: dict[str, int] = {}
        # Since the last batch.
        self._records = self._bytes = self._bad_reported = 0
        self._skipped: Counter[str] = Counter()

    def convert(self, layout: Layout, cells: Array, data: Array) -> Array:
        """Lines that are not rows are passed over."""
        rows = Rows({name: cells[column] for name, column in layout.columns.items()}, cells[FAULT], self._memory)
        is_sound, has_bad_value = rows.fault == UNKNOWN, rows.fault >= FIRST_VALUE
        self._place_times(rows)
        layout.format.interpret(rows)
        complete(rows)
        for which, _ in rows.objections:
            is_sound &= ~which
        # What is not IP has other things in the columns for addresses and ports.
        is_whole = (rows.fault == UNKNOWN) | has_bad_value
        is_other = rows.other_events & is_whole
        is_record = (is_sound | rows.not_ip & is_whole) & ~is_other
        is_bad = ~(is_record | is_other) & (rows.fault != NOT_A_ROW)
        is_flow = is_record & ~lacks_addresses(rows)
        if is_bad.any():
            first = int(is_bad.argmax())
            self.bad.add(_count(is_bad), int(cells[LINE, first]), _why(layout, rows, cells, data, first))
        self.bad.weigh(is_bad, is_record | is_other)
        if records := _count(is_record):
            self.has_records = True
            self._notes.saw_format(layout.format.name)
        self._records += records
        flows, size = flows_of(rows, is_record, is_flow, layout.format.coverage)
        self._bytes += size
        self._skipped.update(no_addresses=records - _count(is_flow), other_event=_count(is_other))
        return flows

    def batch(self, flows: Array | None = None) -> FlowBatch:
        """With the counts of everything since the last one."""
        skipped = self._skipped + Counter(bad_record=self.bad.count - self._bad_reported)
        batch = FlowBatch(np.empty(0, FLOW) if flows is None else flows, self._records, self._bytes, dict(skipped))
        self._records, self._bytes, self._bad_reported, self._skipped = 0, 0, self.bad.count, Counter()
        return batch

    def _place_times(self, rows: Rows) -> None:
        for name, clock in self.clocks.items():
            if name in rows and (is_local := rows[f"{name}_extra"] == 1).any():
                rows[name][is_local] = clock.to_utc(rows[name][is_local])
                self._notes.timezone = str(clock.zone)


def _count(which: Array) -> int:
    return int(np.count_nonzero(which))


def _why(layout: Layout, rows: Rows, cells: Array, data: Array, row: int) -> str:
    fault = int(rows.fault[row])
    if name := layout.name_at.get(fault):
        text = decoded(data[cells[FAULT_START, row] : cells[FAULT_END, row]].tobytes())
        return value_fault(name, layout.format.fields[name], text)
    why = LINE_FAULTS.get(fault) or next(why for which, why in rows.objections if which[row])
    return f"{why}: {quoted(decoded(raw_line(data, cells[OFFSET, row])))}"
