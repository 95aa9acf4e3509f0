"""What is open: the inputs and options behind the view state, and the load that will replace them."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal

from viewer.model.arrays import lookup
from viewer.model.inputs import Input, Options
from viewer.model.items import Item, ItemKind
from viewer.model.overview import Activity, Overview
from viewer.model.recording import Source
from viewer.model.snapshot import Snapshot, Stage
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.scratch import Scratch
from viewer.ui.loading import Load, Previewed
from viewer.ui.loading.live import Feed, News
from viewer.ui.loading.orders import OpenStretch, StretchBegun
from viewer.ui.loading.worker import Failed, Working
from viewer.ui.state import ViewState
from viewer.ui.state.background import ui_caller
from viewer.ui.state.live import Live
from viewer.ui.state.long_log import LongLog


class StableKey(NamedTuple):
    """Names for items that hold from one snapshot to the next, where row numbers do not."""

    kind: ItemKind
    texts: tuple[str, ...]
    number: int = 0  # a time, of which the nearest wins, since clocks get aligned; or a line, or a count
    earlier: int = 0  # records that begin on the same line, as the items of a list may


def key_of(snapshot: Snapshot, item: Item) -> StableKey:
    timeline, row = snapshot.timeline, item.row
    if item.kind is ItemKind.FINDING:
        finding = snapshot.findings[row]
        return StableKey(item.kind, (finding.kind, finding.subject))
    if item.kind is ItemKind.RECORD:
        source, line = timeline.recording.unmasked.place(row)
        earlier = int(np.searchsorted(_records_at(timeline, source, line), row))
        return StableKey(item.kind, (timeline.recording.sources[source].name,), line, earlier)
    columns, times = _identity(timeline, item.kind)
    return StableKey(item.kind, tuple(timeline.strings[column[row]] for column in columns), int(times[row]))


def item_of(snapshot: Snapshot, key: StableKey) -> Item | None:
    row = _row_of(snapshot, key)
    if row == NONE:
        return None
    # Added evidence may show that a request made a change.
    return snapshot.timeline.item_of_request(row) if key.kind is ItemKind.REQUEST else Item(key.kind, row)


def _row_of(snapshot: Snapshot, key: StableKey) -> int:
    timeline = snapshot.timeline
    if key.kind is ItemKind.FINDING:
        names = [(finding.kind, finding.subject) for finding in snapshot.findings]
        return names.index(key.texts) if key.texts in names else NONE
    if key.kind is ItemKind.RECORD:
        sources = [source.name for source in timeline.recording.sources]
        records = _records_at(timeline, sources.index(key.texts[0]) if key.texts[0] in sources else NONE, key.number)
        return int(records[key.earlier]) if key.earlier < len(records) else NONE
    columns, times = _identity(timeline, key.kind)
    matches = [column == timeline.strings.find(text) for column, text in zip(columns, key.texts, strict=True)]
    rows = np.flatnonzero(np.all(matches, axis=0))
    if key.kind is ItemKind.OBJECT and not len(rows):
        # An added log may tell the group or the Kind of what was known only by its resource or controller.
        of_its_kind, namesakes = (np.flatnonzero(np.all(matches[first:], axis=0)) for first in (1, 2))
        rows = namesakes if len(namesakes) == 1 else of_its_kind
    return int(rows[np.abs(times[rows] - key.number).argmin()]) if len(rows) else NONE


def _identity(timeline: Timeline, kind: ItemKind) -> tuple[list[Array], Array]:
    """The text columns that name a row, and the time that tells equal names apart."""
    objects, reconciles = timeline.objects, timeline.reconciles
    match kind:
        case ItemKind.OBJECT:
            return [objects.group, objects.kind, objects.namespace, objects.name], np.zeros(len(objects), np.int64)
        case ItemKind.RECONCILE:
            return [reconciles.id], reconciles.start
        case ItemKind.REQUEST:
            return [timeline.requests.audit_id], timeline.requests.start
        case ItemKind.CHANGE:
            return [timeline.changes.id], timeline.changes.earliest
        case ItemKind.CONFLICT:
            return [lookup(objects.name, timeline.conflicts.object, 0)], timeline.conflicts.time
        case ItemKind.WAIT:
            return [lookup(reconciles.id, timeline.waits.reconcile, 0)], timeline.waits.start
        case ItemKind.CLIENT:
            return [timeline.clients.user, timeline.clients.agent], np.arange(len(timeline.clients))
        case ItemKind.CONTROLLER:
            programs = timeline.processes.label[timeline.controllers.process]
            return [timeline.controllers.name, programs], np.arange(len(programs))
        case ItemKind.EVENT:
            return [timeline.events.series], timeline.events.count.astype(np.int64)
        case _:
            return [timeline.markers.label], timeline.markers.time


def _records_at(timeline: Timeline, source: int, line: int) -> Array:
    """Record ids rise with the line within a source, so a bisection finds those of a line."""
    recording = timeline.recording
    watches = (recording.watch, recording.watch_notes, recording.events, recording.metrics)
    tables = (recording.logs, recording.audit, recording.skipped, *watches)
    records = np.unique(np.concatenate([table.record[table.source == source] for table in tables]))
    first, stop = (
        bisect_left(records, bound, key=lambda record: recording.unmasked.place(int(record))[1])
        for bound in (line, line + 1)
    )
    return records[first:stop]


class Session(QObject):
    """What was open stays open until a load has something to show, so a failure or a cancel loses nothing."""

    busy_changed = Signal()
    progressed = Signal(str, float)
    opened = Signal()  # `inputs` and `options` are now those of the snapshot
    failed = Signal(Failed)

    def __init__(self, parent: QObject | None = None, *, any_size: bool = False) -> None:
        """With `any_size`, a log that is too large to hold is shown one stretch at a time."""
        super().__init__(parent)
        self._any_size = any_size
        self.long_log = LongLog(self)
        self.long_log.failed.connect(self.failed)
        self._begun: StretchBegun | None = None  # by the load
        self._scratch: Scratch | None = None  # of the open logs
        self._scratch_of_notes: Scratch | None = None
        self.state = ViewState(self)
        self.long_log.changed.connect(self._name_part)
        self.live = Live(self.state, self)
        self.live.arrived.connect(self._take_news)
        self.live.failed.connect(self.failed)
        self.inputs: tuple[Input, ...] = ()
        self.options = Options()
        self._load: Load | None = None
        self._ending: list[Load] = []
        self._continues = False
        self._has_shown = False
        self._sought: StableKey | None = None  # the selection, while a stage lacks it
        self._call_on_ui = ui_caller()
        self.state.selection_changed.connect(self._forget_sought)

    @property
    def busy(self) -> bool:
        return self._load is not None

    @property
    def wanted(self) -> tuple[tuple[Input, ...], Options]:
        """What will be open once the load is over."""
        if self.live.feed:
            return self.live.feed.wanted
        return (self._load.inputs, self._load.options) if self._load else (self.inputs, self.options)

    @property
    def stretch_wanted(self) -> int:
        """Which stretch of a long log will be open once the load is over."""
        job = self._load.job if self._load else None
        return job.number if isinstance(job, OpenStretch) else self.long_log.number

    @property
    def sources(self) -> tuple[Source, ...]:
        """Those of the snapshot, and after them those of a long log that have no record in the open stretch."""
        shown = self.state.snapshot.timeline.recording.sources if self.state.snapshot else ()
        names, overview = {source.name for source in shown}, self.long_log.overview
        return (*shown, *(each for each in (overview.sources if overview else ()) if each.name not in names))

    @property
    def read_inputs(self) -> list[Input]:
        """The inputs that held records."""
        numbers = {source.input for source in self.sources}
        return [each for number, each in enumerate(self.inputs) if number in numbers]

    def open(self, inputs: Sequence[Input], options: Options | None = None) -> None:
        """Options set for other logs do not carry over, but those set while nothing was open do."""
        options = options or (Options() if self.inputs else self.options)
        self.follow((Load.of_any_size if self._any_size else Load)(inputs, options))

    def open_stretch(self, number: int) -> None:
        if (overview := self.long_log.overview) and 0 <= number < len(overview.stretches):
            self.follow(Load(self.inputs, self.options, OpenStretch(overview, number), self._scratch), continues=True)

    def add(self, inputs: Sequence[Input]) -> None:
        known, options = self.wanted
        self.read_again(list({_input_key(each): each for each in [*known, *inputs]}.values()), options)

    def reload(self) -> None:
        self.read_again(*self.wanted)

    def use_options(self, options: Options) -> None:
        if inputs := self.wanted[0]:
            self.read_again(inputs, options)
        else:
            self.options = options

    def read_again(self, inputs: Sequence[Input], options: Options) -> None:
        """Like `open`, but the user keeps their place."""
        if not inputs:
            self.close()
            return
        if self.live.feed:
            self.live.change(inputs, options)
            return
        replaces_other_logs = self.busy and not self._continues
        continues, overview = self.state.snapshot is not None and not replaces_other_logs, self.long_log.overview
        near = self.state.view.start if self.state.view else 0
        if overview and overview.stretches:
            near = sum(overview.stretches[self.long_log.number]) // 2
        if self._any_size:
            scratch = self._load.scratch if self._load else self._scratch
            load = Load.of_any_size(inputs, options, scratch, near if continues else None)
        else:
            load = Load(inputs, options)
        self.follow(load, continues=continues)

    def follow(self, load: Load, *, continues: bool = False) -> None:
        self._let_go()
        self.live.stop()
        self._load, self._continues, self._has_shown = load, continues, False
        self._begun = None
        self.busy_changed.emit()
        load.on_event(partial(self._call_on_ui, partial(self._take_events, load)))

    def keep_up_with(self, feed: Feed) -> None:
        self.close()
        self.live.start(feed)

    def copy_from(self, other: "Session") -> None:
        """Show what `other` has open, reading it again only if its analysis is unfinished or of a part."""
        snapshot = other.state.snapshot
        if other.busy or not snapshot or snapshot.stage < Stage.FINDINGS or other.long_log.overview:
            self.open(*other.wanted)
            return
        self.show(other.inputs, other.options, snapshot)

    def show(self, inputs: tuple[Input, ...], options: Options, snapshot: Snapshot) -> None:
        """An analysis that is at hand."""
        self.cancel()
        self.live.stop()
        self.inputs, self.options = inputs, options
        self.long_log.show(None)
        self.state.show_snapshot(snapshot)

    def cancel(self) -> None:
        if self._load:
            self._let_go()
            self.busy_changed.emit()

    def close(self) -> None:
        self.cancel()
        self.live.stop()
        self.inputs, self.options, self._sought = (), Options(), None
        self._hold(None)
        self.long_log.show(None)
        self.state.show_snapshot(None)

    def shut_down(self) -> None:
        """Leave no process behind."""
        self.live.shut_down()
        self.long_log.shut_down()
        self._let_go()
        for load in self._ending:
            load.wait()
        self._scratch = self._scratch_of_notes = None

    def _let_go(self) -> None:
        self._ending = [load for load in self._ending if not load.is_gone]
        if self._load:
            self._load.cancel()
            self._load.scratch = None  # it lingers until its process has gone
            self._ending.append(self._load)
        self._load = None

    def _take_news(self, news: News) -> None:
        self.inputs, self.options = news.inputs, news.options
        self.state.part = "the newest lines" if news.status.left else "the lines so far" * news.status.behind

    def _name_part(self) -> None:
        overview = self.long_log.overview
        self.state.is_preview = bool(overview and not overview.stretches)
        self.state.part = ("this stretch" if overview.stretches else "the lines so far") if overview else ""

    def _take_events(self, load: Load) -> None:
        if load is not self._load:
            return
        # Of each kind only the newest counts, which spares a small log its early stages.
        newest = {type(event): event for event in load.take_events()}
        working, snapshot, failure = newest.get(Working), newest.get(Snapshot), newest.get(Failed)
        scratch = load.scratch
        if isinstance(begun := newest.get(StretchBegun), StretchBegun):
            self._begun = begun
        if isinstance(preview := newest.get(Previewed), Previewed):
            self._show_preview(load, preview.snapshot)
        if isinstance(so_far := newest.get(Overview), Overview) and load.scratch is self._scratch:
            self.long_log.show(so_far)
        is_over = failure or (isinstance(snapshot, Snapshot) and snapshot.stage == Stage.FINDINGS)
        if is_over:
            self._let_go()
        if isinstance(snapshot, Snapshot):
            self._hold(scratch)
            self._show(load, snapshot)
        if is_over:
            if not failure:
                self.long_log.survey(load.inputs, load.options)
            self.busy_changed.emit()
        elif isinstance(working, Working):
            self.progressed.emit(working.activity, working.share)
        if failure:
            self.failed.emit(failure)

    def _hold(self, scratch: Scratch | None) -> None:
        """A stretch reads its raw lines from scratch files, and one with unsaved notes may be brought back."""
        if scratch is not self._scratch and self.state.notes and self.long_log.overview:
            self._scratch_of_notes = self._scratch
        self._scratch = scratch

    def _show_preview(self, load: Load, snapshot: Snapshot) -> None:
        self.inputs, self.options = load.inputs, load.options
        self._hold(load.scratch)
        self.long_log.show(Overview(Activity(snapshot.timeline.span, (), ())))
        self._sought, self._continues = None, True
        self.state.show_snapshot(snapshot)

    def _show(self, load: Load, snapshot: Snapshot) -> None:
        self.inputs, self.options = load.inputs, load.options
        is_first, is_other_stretch = not self._has_shown, isinstance(load.job, OpenStretch)
        if is_first:
            was_preview = self.long_log.overview and not self.long_log.overview.stretches
            if is_other_stretch or (was_preview and not self.state.selection):
                self.state.view = self.state.range = None
            begun = self._begun
            self.long_log.show(begun.overview if begun else None, begun.number if begun else 0)
        if self._continues:
            self._continue_with(snapshot)
        else:
            self._sought = None
            self.state.show_snapshot(snapshot)
        self._continues = self._has_shown = True
        if is_first and not is_other_stretch:
            self.opened.emit()

    def _continue_with(self, snapshot: Snapshot) -> None:
        state, old = self.state, self.state.snapshot
        key = key_of(old, state.selection) if old and state.selection else self._sought
        selection = item_of(snapshot, key) if key else None
        focus = state.focus if old and old.timeline is snapshot.timeline else None
        if selection and selection.kind is ItemKind.FINDING:
            focus = snapshot.findings[selection.row].proof
        state.continue_with(snapshot, selection, focus)
        self._sought = None if selection else key

    def _forget_sought(self) -> None:
        self._sought = None


def _input_key(each: Input) -> Path | bytes | str:
    return each.absolute() if isinstance(each, Path) else each.data or each.name
