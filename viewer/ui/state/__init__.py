"""The one selection, time range and filter that drive every pane.

Panes never talk to each other: they change this state, and redraw on its signals.
"""

from collections.abc import Iterable

from PySide6.QtCore import QObject, Signal

from viewer.draw.theme import LIGHT, Theme
from viewer.model.investigation import Note
from viewer.model.items import Found, Item, Rows, Shown
from viewer.model.snapshot import Snapshot
from viewer.model.timeline import Span


class ViewState(QObject):
    snapshot_changed = Signal()  # all else may have changed with it, with no signal of its own
    selection_changed = Signal()
    focus_changed = Signal()
    view_changed = Signal()  # on every frame of a pan, so slow panes wait for a pause
    range_changed = Signal()
    filter_changed = Signal()
    theme_changed = Signal()
    found_changed = Signal()
    notes_changed = Signal()
    note_requested = Signal()  # the user wants to write one on the range or the selection
    explored = Signal()  # the user scrolled or pressed in a pane, which changes nothing that the others show
    reveal_requested = Signal()  # the lanes should scroll and zoom to the selection

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.snapshot: Snapshot | None = None
        self.selection: Item | None = None
        self.focus: Rows | None = None  # highlighted, their lanes together: a proof, or part of the graph
        self.view: Span | None = None  # the time on screen
        self.range: Span | None = None  # the time that the user dragged over
        self.shown: Shown | None = None  # None: no filter
        self.found: Found | None = None  # what a search of the raw text found
        self.notes: tuple[Note, ...] = ()
        self.theme: Theme = LIGHT
        self.continued = False  # the snapshot is a later stage, or a new reading, of the logs before it
        self.is_preview = False  # the snapshot is the start of logs that are not yet read, and has no later stage
        self.part = ""  # "this stretch" or "the newest lines", where the snapshot is not of all that was read
        self.is_live = False  # snapshots and the view move on by themselves
        self.provisional: Span | None = None  # while following: the newest time, which later lines may change

    @property
    def span(self) -> Span | None:
        """The time that the graph and the tables cover."""
        return self.range or self.view

    def show_snapshot(self, snapshot: Snapshot | None) -> None:
        self.snapshot, self.notes = snapshot, _notes_in(snapshot)
        self.selection = self.focus = self.view = self.range = self.shown = None
        self.continued = False
        self.snapshot_changed.emit()

    def continue_with(self, snapshot: Snapshot, selection: Item | None, focus: Rows | None) -> None:
        """Stay at the same time, if the new snapshot still covers it. Rows are those of the new snapshot."""
        known = {*self.notes, *_notes_in(self.snapshot)}
        self.notes += tuple(note for note in _notes_in(snapshot) if note not in known)
        self.snapshot, self.selection, self.focus, self.shown = snapshot, selection, focus, None
        span = snapshot.timeline.span
        if self.view and (self.view.end < span.start or self.view.start > span.end):
            self.view = self.range = None
        self.continued = True
        self.snapshot_changed.emit()

    def move_on(self, snapshot: Snapshot, view: Span, provisional: Span, *, continued: bool) -> None:
        """To the newest moment of logs that are followed."""
        self.snapshot, self.view, self.provisional, self.is_live = snapshot, view, provisional, True
        self.selection = self.focus = self.range = self.shown = None
        self.continued = continued
        self.snapshot_changed.emit()

    def select(self, item: Item | None, *, reveal: bool = False) -> None:
        if item != self.selection:
            self.selection = item
            self.selection_changed.emit()
        if reveal and item:
            self.reveal_requested.emit()

    def set_focus(self, rows: Rows | None) -> None:
        self.focus = rows
        self.focus_changed.emit()

    def set_view(self, view: Span) -> None:
        if view != self.view:
            self.view = view
            self.view_changed.emit()

    def set_range(self, span: Span | None) -> None:
        if span != self.range:
            self.range = span
            self.range_changed.emit()

    def set_shown(self, shown: Shown | None) -> None:
        self.shown = shown
        self.filter_changed.emit()

    def set_found(self, found: Found | None) -> None:
        self.found = found
        self.found_changed.emit()

    def set_notes(self, notes: Iterable[Note]) -> None:
        self.notes = tuple(notes)
        self.notes_changed.emit()

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        self.theme_changed.emit()


def _notes_in(snapshot: Snapshot | None) -> tuple[Note, ...]:
    return snapshot.timeline.recording.investigation.notes if snapshot else ()
