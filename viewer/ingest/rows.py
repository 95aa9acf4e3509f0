"""The tables of a source while it is being read, and their cut to the wanted time and namespaces."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from itertools import count
from typing import Any, Final, TypeVar

import msgspec
import numpy as np

from viewer.model.inputs import Cut
from viewer.model.recording import AuditEvents, LogRecords, Mark, SkippedLines, Verb, WatchEvents
from viewer.model.table import Array, Choice, Column, Hash, Table, Text, Time


class Interner(defaultdict[str, int]):
    """Gives each new text the next id. Id 0 is the empty string."""

    def __init__(self) -> None:
        super().__init__(count(1).__next__, {"": 0})

    def ids(self, texts: Iterable[str]) -> Array:
        return np.fromiter(map(self.__getitem__, texts), np.int32)

    def texts(self) -> list[str]:
        """By id. An escape in a log can stand for half a character, which no output could write."""
        if all(map(str.isascii, self)):
            return _TextList(self)
        return _TextList(text.encode(errors="replace").decode() for text in self)


class _TextList(list[str]):
    def __reduce__(self) -> tuple[Any, ...]:
        # pickle would note each text in case it comes again, which takes several times as long.
        return _decoded_texts, (msgspec.msgpack.encode(self),)


def _decoded_texts(data: bytes) -> _TextList:
    return _TextList(msgspec.msgpack.decode(data))


NO_TIME: Final = "No usable time stamp"


class DraftLogs(LogRecords):
    """With what it takes to complete the times, to find copies, and to draw up the statements."""

    missing_parts: Choice  # what `time` still lacks
    outer_time: Time  # the envelope's, where that lacks nothing
    checksum: Hash  # of the text
    statements: Text
    uid: Text  # of the object, where the record has that but no kind


class Form(IntEnum):
    """What a row of `DraftWatch` holds."""

    STATED = 0  # an object, and the source tells whether it was listed
    TYPED = 1  # an object with the type of its event; the opening list comes as ADDED
    BARE = 2  # only the object
    NOTE = 3
    TABLE_ROW = 4
    SCRAPE = 5


class DraftWatch(WatchEvents):
    """All that kubectl shows, in one table until every source is read."""

    form: Choice
    detail: Text  # as JSON, the cells of an Event, a note or a scrape


_TableT = TypeVar("_TableT", bound=Table)
_TEXT_COLUMNS: Final = [
    [name for name, column in table.columns().items() if column == Column(np.int32, 0)]
    for table in (DraftLogs, AuditEvents, DraftWatch, SkippedLines)
]


@dataclass(frozen=True)
class Rows:
    logs: DraftLogs
    audit: AuditEvents
    watch: DraftWatch
    skipped: SkippedLines

    @classmethod
    def concat(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(
            _joined(NO_ROWS.logs, [part.logs for part in parts]),
            _joined(NO_ROWS.audit, [part.audit for part in parts]),
            _joined(NO_ROWS.watch, [part.watch for part in parts]),
            _joined(NO_ROWS.skipped, [part.skipped for part in parts]),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # To pickle a hundred arrays one by one would take longer than to read a small file.
        return _unpacked, tuple(map(_packed, self.tables()))

    def tables(self) -> tuple[DraftLogs, AuditEvents, DraftWatch, SkippedLines]:
        return self.logs, self.audit, self.watch, self.skipped

    def count(self) -> int:
        return len(self.logs) + len(self.audit) + len(self.watch)

    def keeping(self, logs: Array, audit: Array) -> "Rows":
        return replace(self, logs=_kept(self.logs, logs), audit=_kept(self.audit, audit))

    def skipping(self, logs: Array, audit: Array, reason: int) -> "Rows":
        """With these rows turned into skipped lines."""
        records = np.concatenate([self.logs.record[logs], self.audit.record[audit]])
        if not len(records):
            return self
        kept, added = self.keeping(~logs, ~audit), SkippedLines.of(len(records), record=records, reason=reason)
        return replace(kept, skipped=SkippedLines.concat([self.skipped, added]))

    def records(self) -> Array:
        return np.concatenate([table.record for table in self.tables()])

    def text_columns(self) -> Iterator[Array]:
        for table, names in zip(self.tables(), _TEXT_COLUMNS, strict=True):
            yield from (getattr(table, name) for name in names) if len(table) else ()

    def renumber_texts(self, new_ids: Array) -> None:
        """In place, which is safe only while reading: no snapshot shares these columns yet."""
        for column in self.text_columns():
            column[:] = new_ids.take(column)


NO_ROWS: Final = Rows(DraftLogs.of(), AuditEvents.of(), DraftWatch.of(), SkippedLines.of())


def _joined(empty: _TableT, tables: list[_TableT]) -> _TableT:
    filled = [table for table in tables if len(table)]
    return empty.concat(filled) if filled else empty


@cache
def _widest_first(table: Any) -> list[tuple[str, np.dtype[Any]]]:
    """The columns, in an order in which each is aligned if they lie end to end."""
    types = [(name, np.dtype(column.dtype)) for name, column in table.columns().items()]
    return sorted(types, key=lambda each: -each[1].itemsize)


def _packed(table: Table) -> tuple[int, bytearray]:
    kind: type = type(table)
    layout = _widest_first(kind) if (length := len(table)) else []
    return length, bytearray().join([np.ascontiguousarray(getattr(table, name), dtype).data for name, dtype in layout])


def _unpacked(*packed: tuple[int, bytearray]) -> Rows:
    tables: list[Any] = []
    for empty, (length, data) in zip(NO_ROWS.tables(), packed, strict=True):
        kind: type = type(empty)
        columns, offset = {}, 0
        for name, dtype in _widest_first(kind) if length else ():
            columns[name] = np.ndarray(length, dtype, data, offset)
            offset += length * dtype.itemsize
        tables.append(kind(**columns) if length else empty)
    return Rows(*tables)


def drop_unused_texts(rows: Rows, texts: list[str]) -> list[str]:
    """Renumbers the texts in place, and gives those that are left."""
    used = np.arange(len(texts)) == 0
    for column in rows.text_columns():
        used[column] = True
    rows.renumber_texts(np.cumsum(used) - 1)
    return [texts[text_id] for text_id in np.flatnonzero(used).tolist()]


def _kept(table: _TableT, mask: Array) -> _TableT:
    return table if mask.all() else table.take(mask)


LIFE_OF_PROCESS: Final = (Mark.WATCH_STARTED, Mark.WORKERS_STARTED, Mark.LEADER_WON, Mark.LEADER_LOST, Mark.SHUTDOWN)


def apply_cut(rows: Rows, cut: Cut, text_ids: Mapping[str, int]) -> Rows:
    """Start-up lines stay always, cluster-scoped writes for any namespace, and watches and incomplete times for now."""
    if cut == Cut():
        return rows
    logs, audit = rows.logs, rows.audit
    keep_logs, keep_audit = _within(logs.time, cut) | (logs.missing_parts > 0), _within(audit.received, cut)
    if cut.namespaces:
        wanted = [text_ids[name] for name in cut.namespaces if name in text_ids]
        keep_logs &= np.isin(logs.namespace, [0, *wanted])
        is_own = (audit.resource == text_ids.get("namespaces", -1)) & np.isin(audit.name, wanted)
        keep_audit &= np.isin(audit.namespace, wanted) | is_own | ((audit.namespace == 0) & (audit.verb > Verb.GET))
        rows = replace(rows, watch=_kept(rows.watch, np.isin(rows.watch.namespace, [0, *wanted])))
    return rows.keeping(keep_logs | np.isin(logs.mark, LIFE_OF_PROCESS), keep_audit)


def _within(time: Array, cut: Cut) -> Array:
    inside = np.ones(len(time), bool)
    if cut.since is not None:
        inside &= time >= cut.since
    if cut.until is not None:
        inside &= time <= cut.until
    return inside
