"""Everything that happened, on one clock."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from viewer.model.arrays import distinct_rows, first_of_each, group_ids, lookup
from viewer.model.coverage import Coverage, Gaps, Shows
from viewer.model.items import Item, ItemKind, Rows
from viewer.model.objects import Changes, Clients, Incarnations, Objects, Ownerships, Requests, WriteReactions
from viewer.model.reconciles import (
    Conflicts,
    Controllers,
    Lines,
    Processes,
    Reconciles,
    Triggers,
    Waits,
    Watches,
    WatchRules,
)
from viewer.model.recording import GoTests, KubernetesEvents, Recording
from viewer.model.strings import Strings
from viewer.model.table import NONE, Array, Choice, RecordId, Row, Table, Text, Time


class Span(NamedTuple):
    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start

    @staticmethod
    def covering(spans: "Iterable[Span]") -> "Span":
        """From the earliest start to the latest end. There must be one at least."""
        starts, ends = zip(*spans, strict=True)
        return Span(min(starts), max(ends))


class Marker(IntEnum):
    STARTED = 0
    RESTARTED = 1
    STOPPED = 2
    LEADER_CHANGED = 3
    EDIT = 4  # by a person or a test
    TEST_STARTED = 5
    TEST_PASSED = 6
    TEST_FAILED = 7


class Markers(Table):
    """Moments worth a flag on the time axis, ordered by time."""

    time: Time
    kind: Choice
    label: Text
    process: Row
    change: Row
    record: RecordId


class ConflictMentions(Table):
    """Log lines that report a conflict, and the object that each means. Several may report one `Conflicts` row."""

    line: Row
    object: Row


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each step of the analysis returns a copy with more filled in."""

    recording: Recording
    coverage: Coverage = field(default_factory=Coverage.of)
    gaps: Gaps = field(default_factory=Gaps.of)
    objects: Objects = field(default_factory=Objects.of)
    incarnations: Incarnations = field(default_factory=Incarnations.of)
    ownerships: Ownerships = field(default_factory=Ownerships.of)
    clients: Clients = field(default_factory=Clients.of)
    requests: Requests = field(default_factory=Requests.of)
    changes: Changes = field(default_factory=Changes.of)
    events: KubernetesEvents = field(default_factory=KubernetesEvents.of)  # each once, ordered by time
    processes: Processes = field(default_factory=Processes.of)
    controllers: Controllers = field(default_factory=Controllers.of)
    watches: Watches = field(default_factory=Watches.of)
    lines: Lines = field(default_factory=Lines.of)
    reconciles: Reconciles = field(default_factory=Reconciles.of)
    triggers: Triggers = field(default_factory=Triggers.of)
    watch_rules: WatchRules = field(default_factory=WatchRules.of)
    reactions: WriteReactions = field(default_factory=WriteReactions.of)
    waits: Waits = field(default_factory=Waits.of)
    conflict_mentions: ConflictMentions = field(default_factory=ConflictMentions.of)
    conflicts: Conflicts = field(default_factory=Conflicts.of)
    markers: Markers = field(default_factory=Markers.of)

    @property
    def strings(self) -> Strings:
        return self.recording.strings

    @cached_property
    def span(self) -> Span:
        """From the earliest record to the latest."""
        recording, changes = self.recording, self.changes
        watched = self.coverage.take((self.coverage.shows & Shows.REQUESTS) == 0)
        unaudited = changes.earliest[changes.request == NONE]
        times = np.concatenate([self.lines.time, recording.audit.time, watched.start, watched.end, unaudited])
        # Events are kept for an hour or more, so they would stretch the axis of a short recording.
        times = times[times != NONE] if len(times) else np.concatenate([self.events.time, recording.watch.time])
        return Span(int(times.min()), int(times.max())) if len(times) else Span(0, 0)

    @cached_property
    def keys(self) -> Array:
        """For each reconcile, a number for its work-queue key: its controller and object."""
        return group_ids(self.reconciles.controller, self.reconciles.object)[0]

    @cached_property
    def tests(self) -> GoTests:
        """The recording's tests, each moved as far as the first line of its source was."""
        tests, logs = self.recording.tests, self.recording.logs
        first = first_of_each(logs.source, logs.time != NONE, len(self.recording.sources))
        moved = lookup(self.lines.time - logs.time, first[tests.source], 0)
        return tests.updated(start=tests.start + moved, end=tests.end + moved)

    def object_of(self, item: Item) -> int:
        """The object that the item is or concerns, or NONE."""
        columns = {
            ItemKind.RECONCILE: self.reconciles.object,
            ItemKind.REQUEST: self.requests.object,
            ItemKind.CHANGE: self.changes.object,
            ItemKind.CONFLICT: self.conflicts.object,
            ItemKind.WAIT: self.waits.object,
        }
        if item.kind is ItemKind.OBJECT:
            return item.row
        return int(columns[item.kind][item.row]) if item.kind in columns else NONE

    def item_of_request(self, row: int) -> Item:
        """The item that stands for a request: its change if it made one, so that one write is never two items."""
        change = int(self.requests.change[row])
        return Item(ItemKind.REQUEST, int(row)) if change == NONE else Item(ItemKind.CHANGE, change)

    def with_counterparts(self, rows: Rows) -> Rows:
        """The same rows, with the changes of their requests and the requests of their changes."""
        return replace(
            rows,
            requests=distinct_rows(np.append(rows.requests, self.changes.request[rows.changes])),
            changes=distinct_rows(np.append(rows.changes, self.requests.change[rows.requests])),
        )

    def object_path(self, row: int) -> str:
        """`namespace/name`, or the name alone."""
        namespace, name = self.strings[self.objects.namespace[row]], self.strings[self.objects.name[row]]
        return f"{namespace}/{name}" if namespace else name

    def object_label(self, row: int) -> str:
        """`Kind namespace/name`."""
        return f"{self.strings[self.objects.kind[row]]} {self.object_path(row)}".strip()

    def controller_label(self, row: int) -> str:
        return self.strings[self.controllers.name[row]]

    def client_label(self, row: int) -> str:
        return "an unknown writer" if row == NONE else self.strings[self.clients.label[row]]
