"""What the lanes know of one timeline, whatever the filter and the arrangement. Safe to build in a thread.

Lanes are numbered: the objects, one lane for marks that name no object, the controllers, the clients.
A track is one row of a lane: the writes to an object, or one controller's reconciles and waits.
"""

from enum import IntEnum
from functools import cached_property
from typing import Final

import numpy as np

from viewer.draw.lanes.bursts import BurstIndex
from viewer.draw.lanes.marks import Look, MarkIndex, marks_of, numbered
from viewer.draw.lanes.rates import shown_by
from viewer.model.arrays import lookup
from viewer.model.coverage import Shows
from viewer.model.items import Item, ItemKind
from viewer.model.objects import Role
from viewer.model.reconciles import Outcome
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span, Timeline
from viewer.model.units import MILLISECOND
from viewer.queries.operations import operations_of
from viewer.queries.tallies import new_occurrences

_FRINGE: Final = 0.1  # at most this share of the events is left out at either end
_IDLE: Final = 0.3  # and only beyond a silence of this share of the whole
_MARGIN: Final = 0.025
_SHORTEST: Final = 10 * MILLISECOND


def action_of(timeline: Timeline) -> Span:
    """Where the view opens: from the first reconcile to the last, or else over the controllers' writes.

    Bootstrap traffic and an idle tail are left out, unless something went wrong there.
    """
    starts, ends, troubled = _events(timeline)
    if not len(starts):
        return timeline.span
    order = np.argsort(starts, kind="stable")
    starts, reach, troubled = starts[order], np.maximum.accumulate(np.maximum(starts, ends)[order]), troubled[order]
    breaks = np.flatnonzero(starts[1:] - reach[:-1] > _IDLE * (reach[-1] - starts[0])) + 1
    fringe = _FRINGE * len(starts)
    first = max((at for at in breaks if at <= fringe and not troubled[:at].any()), default=0)
    stop = min((at for at in breaks if len(starts) - at <= fringe and not troubled[at:].any()), default=len(starts))
    return Span(int(starts[first]), int(reach[stop - 1]))


def padded(span: Span, share: float = _MARGIN) -> Span:
    """The span with some air at both ends, and never too short to draw."""
    margin = max(round(span.length * share), (_SHORTEST - span.length) // 2)
    return Span(span.start - margin, span.end + margin)


def _events(timeline: Timeline) -> tuple[Array, Array, Array]:
    """Starts, ends, and whether each went wrong."""
    reconciles, operations = timeline.reconciles, operations_of(timeline)
    timed = reconciles.start != NONE
    if timed.any():
        conflicts = timeline.conflicts
        lost = conflicts.time[(conflicts.request == NONE) & (conflicts.time != NONE)]  # so in a controller's own log
        failed = np.append(reconciles.outcome[timed] == Outcome.ERROR, np.ones(len(lost), bool))
        return np.append(reconciles.start[timed], lost), np.append(reconciles.end[timed], lost), failed
    writes = operations.is_write & ~operations.background & (operations.start != NONE)
    if not timeline.coverage.includes(Shows.REQUESTS):
        # A watch has no bootstrap traffic to leave out, and its gaps and Warnings must be seen.
        events, gaps, times = timeline.events, timeline.gaps, operations.start[writes]
        warned = events.time[
            events.is_warning & (events.time >= timeline.span.start) & (events.time <= timeline.span.end)
        ]
        if len(times):
            starts, ends = (np.concatenate([times, warned, bounds]) for bounds in (gaps.start, gaps.end))
            return starts, ends, np.arange(len(starts)) >= len(times)
    by_controllers = writes & np.isin(operations.client, np.flatnonzero(timeline.clients.role == Role.CONTROLLER))
    chosen = by_controllers if by_controllers.any() else writes
    return operations.start[chosen], operations.end[chosen], operations.failure[chosen] > 0


TABLES: Final = {
    ItemKind.OBJECT: "objects",
    ItemKind.RECONCILE: "reconciles",
    ItemKind.REQUEST: "requests",
    ItemKind.CHANGE: "changes",
    ItemKind.CONFLICT: "conflicts",
    ItemKind.WAIT: "waits",
    ItemKind.EVENT: "events",
}
"""The kinds of item that have marks, and their names in a timeline, in `Rows` and in `Shown`."""
_UNNAMED: Final = "writes and waits that name none"


class LaneKind(IntEnum):
    OBJECT = 0
    UNNAMED = 1
    CONTROLLER = 2
    CLIENT = 3


LANES_OF_ITEMS: Final = {
    ItemKind.OBJECT: LaneKind.OBJECT,
    ItemKind.CONTROLLER: LaneKind.CONTROLLER,
    ItemKind.CLIENT: LaneKind.CLIENT,
}

LaneKey = tuple[LaneKind, str, str, str]
"""Names a lane in any snapshot: kind of lane, Kind, namespace and name."""


class Chart:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        counts = (len(timeline.objects), 1, len(timeline.controllers), len(timeline.clients))
        self.first_lane = dict(zip(LaneKind, np.cumsum((0, *counts)).tolist(), strict=False))
        self.lane_kind: Array = np.repeat(np.array(list(LaneKind), np.uint8), counts)

        marks = marks_of(timeline)
        lane = np.where(marks.object == NONE, self.first_lane[LaneKind.UNNAMED], marks.object).astype(np.int64)
        loads = np.flatnonzero(self.lane_kind >= LaneKind.CONTROLLER)
        stride = len(timeline.controllers) + 1
        tracks, track = numbered(np.append(lane * stride + marks.controller + 1, loads * stride))
        self.track_lane: Array = tracks // stride
        self.track_controller: Array = tracks % stride - 1
        self.index = MarkIndex(marks, track[: len(marks)])
        self.marks = self.index.marks
        self.mark_lane: Array = self.track_lane[self.index.track]
        self.track_backoff_step = np.zeros(len(tracks), np.uint8)
        np.maximum.at(self.track_backoff_step, self.index.track, self.marks.backoff_step)
        self._marks_of_kind = {kind: np.flatnonzero(self.marks.kind == kind.value) for kind in TABLES}
        self._rows_of_kind = {kind: self.marks.row[marks] for kind, marks in self._marks_of_kind.items()}
        self._mark_of_row = self._map_rows()

        self.counted = shown_by(timeline)
        self.resolution = int(timeline.controllers.timestamp_resolution.max(initial=1))  # of the coarsest log
        self.action = action_of(timeline)
        whole = self._whole()
        # Start-up lines may lie long before a cut.
        since = min(timeline.recording.cut.since or 0, self.action.start)
        self.whole = padded(Span(max(whole.start, since), whole.end), 0.01)

    @property
    def opening(self) -> Span:
        return padded(self.action)

    def stands_for(self, kind: ItemKind) -> tuple[Array, Array]:
        """The marks of one table's rows, and the row of each."""
        return self._marks_of_kind[kind], self._rows_of_kind[kind]

    def item(self, mark: int) -> Item:
        return Item(ItemKind(self.marks.kind[mark]), int(self.marks.row[mark]))

    def marks_for(self, kind: ItemKind, rows: Array) -> Array:
        """A mark for each row, or NONE. A request that lost a conflict has the conflict's mark."""
        return lookup(self._mark_of_row[kind], rows)

    def marks_for_operations(self, rows: Array) -> Array:
        operations = operations_of(self.timeline)
        as_change = self.marks_for(ItemKind.CHANGE, lookup(operations.change, rows))
        return np.maximum(as_change, self.marks_for(ItemKind.REQUEST, lookup(operations.request, rows)))

    def mark_for(self, item: Item) -> int:
        return int(self._mark_of_row[item.kind][item.row])

    def extent(self, marks: Array) -> Span:
        return Span(int(self.marks.start[marks].min()), int(self.marks.end[marks].max()))

    def tracks_of(self, lane: int) -> Array:
        return np.arange(*np.searchsorted(self.track_lane, [lane, lane + 1]))

    def item_of_lane(self, lane: int) -> Item | None:
        kind, row = self.subject(lane)
        return next((Item(item, row) for item, shown_as in LANES_OF_ITEMS.items() if shown_as is kind), None)

    def subject(self, lane: int) -> tuple[LaneKind, int]:
        """What a lane shows, and its row in that table."""
        kind = LaneKind(self.lane_kind[lane])
        return kind, int(lane) - self.first_lane[kind]

    def key(self, lane: int) -> LaneKey:
        kind, row = self.subject(lane)
        timeline, objects = self.timeline, self.timeline.objects
        if kind is LaneKind.OBJECT:
            strings = timeline.strings
            return kind, strings[objects.kind[row]], strings[objects.namespace[row]], strings[objects.name[row]]
        if kind is LaneKind.UNNAMED:
            return kind, "", "", _UNNAMED
        return kind, "", "", (timeline.controller_label if kind is LaneKind.CONTROLLER else timeline.client_label)(row)

    def named(self, keys: frozenset[LaneKey]) -> Array:
        """For each lane, whether it is one of these."""
        chosen = np.zeros(len(self.lane_kind), bool)
        if keys:
            names = [self.timeline.strings.find(name) for *_, name in keys]
            candidates = np.flatnonzero(np.isin(self.lane_name, names) | (self.lane_kind == LaneKind.UNNAMED))
            chosen[[lane for lane in candidates.tolist() if self.key(lane) in keys]] = True
        return chosen

    @cached_property
    def occurrences(self) -> Array:
        """For each of the Events' marks, in the order of `stands_for`, how many occurrences it adds."""
        return new_occurrences(self.timeline)[self._rows_of_kind[ItemKind.EVENT]]

    @cached_property
    def burst_index(self) -> BurstIndex:
        is_echo = (self.marks.look == Look.CONFLICT) & (self.marks.controller != NONE)  # on the reconcile that lost
        return BurstIndex(self.marks, self.mark_lane, ~is_echo)

    @cached_property
    def lane_name(self) -> Array:
        timeline = self.timeline
        return np.concatenate([timeline.objects.name, [0], timeline.controllers.name, timeline.clients.label])

    def _map_rows(self) -> dict[ItemKind, Array]:
        maps = {kind: np.full(len(getattr(self.timeline, table)), NONE, np.int32) for kind, table in TABLES.items()}
        for kind, found in maps.items():
            marks, rows = self.stands_for(kind)
            found[rows] = marks
        # Of a conflict's two marks, the one on the reconcile that lost stands for it.
        marks, rows = self.stands_for(ItemKind.CONFLICT)
        on_loser = self.marks.controller[marks] != NONE
        maps[ItemKind.CONFLICT][rows[on_loser]] = marks[on_loser]
        lost = self.timeline.conflicts.request
        maps[ItemKind.REQUEST][lost[lost != NONE]] = maps[ItemKind.CONFLICT][lost != NONE]
        made = self.timeline.requests.change
        maps[ItemKind.REQUEST][made != NONE] = maps[ItemKind.CHANGE][made[made != NONE]]
        return maps

    def _whole(self) -> Span:
        logged = self.timeline.span
        if not len(self.marks):
            return logged
        drawn = Span(int(self.marks.start.min()), int(self.marks.end.max()))
        return Span.covering((logged, drawn)) if logged.end else drawn
