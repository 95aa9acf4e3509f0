"""Every log line, audit event, watch event, Kubernetes Event, recorder's note and scrape, merged on one clock."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Final

import numpy as np

from viewer.model.arrays import flags_at, lookup, no_rows
from viewer.model.items import Item, ItemKind
from viewer.model.masking import mask
from viewer.model.recording import Level, Sighting, Verb, WatchNote
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.model.units import counted
from viewer.queries.entries import Entries, entries_of
from viewer.queries.operations import operations_of
from viewer.report.excerpt import Excerpt
from viewer.report.wording import describe_event, describe_request
from viewer.ui.panes.tables.sheet import (
    Column,
    Sheet,
    Sheets,
    Style,
    alphabetical,
    nothing_here,
    object_column,
    time_column,
)

_FIRST_STATUS: Final = 100
_FIRST_FAILURE: Final = 400
_LEVELS: Final[dict[int, tuple[str, str]]] = {
    Level.DEBUG: ("debug", "muted"),
    Level.INFO: ("info", "muted"),
    Level.WARNING: ("warn", "warning"),
    Level.ERROR: ("error", "error"),
}
_NOTES: Final[dict[int, str]] = {
    WatchNote.OTHER: "recorder",
    WatchNote.STARTED: "began to watch",
    WatchNote.RESUMED: "resumed watching",
    WatchNote.GAP: "gap in the watch of",
    WatchNote.SKIPPED: "did not watch",
}


class LogSheets(Sheets):
    title = "Log"
    variants = ("Messages", "Raw lines")

    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline)
        self._raw = lru_cache(maxsize=128)(timeline.recording.text)

    def sheet(self, excerpt: Excerpt, variant: int) -> Sheet:
        entries, rows = self._entries, self._rows(excerpt)
        return Sheet(
            self._columns(raw=bool(variant)),
            rows,
            f"{len(rows):,} of {counted(len(entries), 'record')}",
            nothing_here(excerpt, "records"),
            lambda row: Item(ItemKind.RECORD, int(entries.record[row])),
            self._related,
        )

    @cached_property
    def _entries(self) -> Entries:
        return entries_of(self.timeline)

    def _rows(self, excerpt: Excerpt) -> Array:
        entries, span, shown = self._entries, excerpt.span, excerpt.shown
        begin, end = np.searchsorted(entries.time, [span.start, span.end + 1]) if span else (0, len(entries))
        rows = np.arange(begin, end)
        if shown is None:
            return rows
        operations = operations_of(self.timeline)
        passes = flags_at(shown.requests, operations.request) | flags_at(shown.changes, operations.change)
        kept = flags_at(shown.lines, entries.line[begin:end]) | flags_at(passes, entries.operation[begin:end])
        if len(self.timeline.events) or len(self.timeline.recording.watch):
            is_state = (entries.watch[begin:end] != NONE) & (entries.operation[begin:end] == NONE)
            event = entries.kubernetes_event[begin:end]
            kept = np.where(event == NONE, kept, flags_at(shown.events, event))
            kept |= is_state & flags_at(shown.objects, entries.object[begin:end])
        return rows[kept]

    def _columns(self, *, raw: bool) -> list[Column]:
        entries, recording = self._entries, self.timeline.recording

        def raw_text(row: int) -> str:
            return self._raw(int(entries.record[row]))

        def by_place() -> Array:
            return np.argsort(np.lexsort((entries.record, entries.source)))

        first = [
            time_column("Time (UTC)", entries.time, self.timeline.span, entries.is_rough),
            Column(
                "File",
                lambda row: recording.place(entries.record[row]),
                by_place,
                15,
                Style.NAME,
                tone=lambda _: "muted",
            ),
        ]
        if raw:
            return [*first, Column("Line", raw_text, None, 400, Style.CODE)]
        return [
            *first,
            Column(
                "Level",
                lambda row: self._status(row)[0],
                lambda: entries.status,
                5,
                tone=lambda row: self._status(row)[1],
            ),
            replace(object_column(self.timeline, entries.object, 15), text=self._name, key=self._by_name),
            Column("Message", self._message, lambda: alphabetical(recording.strings, entries.message), tip=raw_text),
        ]

    def _by_name(self) -> Array:
        return lookup(alphabetical(self.timeline.strings, self.timeline.objects.name), self._entries.object)

    def _name(self, row: int) -> str:
        subject = self._entries.object[row]
        return "" if subject == NONE else self.timeline.strings[self.timeline.objects.name[subject]]

    def _status(self, row: int) -> tuple[str, str]:
        status = int(self._entries.status[row])
        if status in _LEVELS and self._entries.event[row] == NONE:
            return _LEVELS[status]
        return str(status) if status >= _FIRST_STATUS else "", "error" if status >= _FIRST_FAILURE else "muted"

    def _message(self, row: int) -> str:
        entries, timeline, strings = self._entries, self.timeline, self.timeline.strings
        logs, audit = timeline.recording.logs, timeline.recording.audit
        if (line := entries.line[row]) != NONE:
            said = dict.fromkeys(strings[column[line]] for column in (logs.message, logs.detail, logs.error))
            return mask(": ".join(filter(None, said))) or self._raw(int(entries.record[row]))
        event, request = entries.event[row], entries.operation[row]
        if event == NONE:
            return mask(self._watch_message(row))
        verb = "request" if audit.verb[event] == Verb.OTHER else Verb(audit.verb[event]).name.lower()
        resource = "/".join(filter(None, [strings[audit.resource[event]], strings[audit.subresource[event]]]))
        client = NONE if request == NONE else timeline.requests.client[request]
        who = strings[audit.user[event]] if client == NONE else timeline.client_label(client)
        words = " ".join(
            filter(None, [verb, resource, who and f"by {who}", "" if audit.complete[event] else "(begun)"])
        )
        return mask(": ".join(filter(None, [words, strings[audit.message[event]]])))

    def _watch_message(self, row: int) -> str:
        entries, timeline, strings = self._entries, self.timeline, self.timeline.strings
        watch, notes = timeline.recording.watch, timeline.recording.watch_notes
        if (event := entries.kubernetes_event[row]) != NONE:
            return f"Event {describe_event(timeline, event)}: {strings[timeline.events.message[event]]}"
        if (operation := entries.operation[row]) != NONE:
            return "watch event of " * bool(entries.watch[row] != NONE) + describe_request(timeline, operation)
        if (seen := entries.watch[row]) != NONE:
            how = "listed" if watch.type[seen] == Sighting.LISTED else "watch event of"
            path = "/".join(filter(None, [strings[watch.namespace[seen]], strings[watch.name[seen]]]))
            return f"{how} {strings[watch.kind[seen]]} {path}"
        if (note := entries.note[row]) == NONE:
            return "a scrape of /metrics"
        scope = " in ".join(filter(None, [strings[notes.resource[note]], strings[notes.namespace[note]]]))
        return ": ".join(filter(None, [f"{_NOTES[notes.note[note]]} {scope}".strip(), strings[notes.reason[note]]]))

    def _related(self, item: Item) -> Array:
        entries, timeline = self._entries, self.timeline
        matched = {
            ItemKind.RECORD: entries.record,
            ItemKind.RECONCILE: entries.reconcile,
            ItemKind.OBJECT: entries.object,
            ItemKind.EVENT: entries.kubernetes_event,
        }
        if (operation := operations_of(timeline).of_item(item)) != NONE:
            return np.flatnonzero(entries.operation == operation)
        if item.kind in matched:
            return np.flatnonzero(matched[item.kind] == item.row)
        records = {
            ItemKind.CONFLICT: timeline.conflicts.record,
            ItemKind.WAIT: timeline.waits.record,
            ItemKind.MARKER: timeline.markers.record,
        }
        return np.flatnonzero(entries.record == records[item.kind][item.row]) if item.kind in records else no_rows()
