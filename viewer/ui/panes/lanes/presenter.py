"""Turns the shared view state and the pane's own choices into the scene to paint."""

from dataclasses import replace
from typing import Any, Final

import numpy as np
from PySide6.QtCore import QObject, QSize, Signal

from viewer.draw.lanes.chart import padded
from viewer.draw.lanes.labels import label_width
from viewer.draw.lanes.layout import Arrangement
from viewer.draw.lanes.page import Page, Pages
from viewer.draw.lanes.scene import Scene
from viewer.draw.lanes.selection import Selection, selection_of
from viewer.draw.lanes.ticks import Clock
from viewer.model.table import NONE
from viewer.model.timeline import Span, Timeline
from viewer.ui.state import ViewState
from viewer.ui.state.background import Latest

_AT_ONCE: Final = 25_000  # rows; a timeline with fewer is laid out within a frame or two, so no thread is worth it
_LABEL_SHARE: Final = 0.29


class Presenter(QObject):
    changed = Signal()
    page_changed = Signal()

    def __init__(self, state: ViewState, parent: QObject, *, overview: bool) -> None:
        super().__init__(parent)
        self.state = state
        self.arrangement = Arrangement(problems_first=overview)  # two runs side by side keep like lanes level
        self.clock = Clock.RELATIVE
        self.hops = 1
        self.fit_all = False
        self.scroll = 0.0
        self.size = QSize(1, 1)
        self.left: int | None = None  # the width of the labels, once the user has set it
        self.hovered_mark = NONE
        self.dragged: Span | None = None  # a range, until the button is let go
        self.page: Page | None = None
        self._overview = overview
        self._pages: Pages | None = None
        self._jobs = Latest(self)
        self._keeps_place = self._is_filtered = False
        self._selection = Selection()
        self._fitting_left = 0
        self._totals: tuple[Span | None, str] = (None, "")
        self._scene: Scene | None = None
        state.snapshot_changed.connect(self._take_snapshot)
        state.filter_changed.connect(self._lay_out)
        state.focus_changed.connect(self._lay_out)
        state.selection_changed.connect(self._take_selection)
        state.view_changed.connect(self._take_view)
        state.range_changed.connect(self.set)
        state.notes_changed.connect(self.set)
        state.found_changed.connect(self.set)
        state.theme_changed.connect(self.set)
        self._take_snapshot()

    @property
    def busy(self) -> bool:
        return self._jobs.busy

    @property
    def scene(self) -> Scene | None:
        """While a later stage is being laid out, that of the stage before."""
        if self._scene is None and self.page:
            self._scene = self._make_scene(self.page)
        return self._scene

    @property
    def current_scene(self) -> Scene | None:
        """Only if its rows are those of the state's snapshot, so that they may be selected."""
        return self.scene if self._is_current else None

    @property
    def _is_current(self) -> bool:
        return bool(self.page and self._pages and self.page.chart.timeline is self._pages.timeline)

    def set(self, **choices: Any) -> None:
        """Change any of the public attributes, and repaint."""
        for name, value in choices.items():
            setattr(self, name, value)
        if "hops" in choices:
            self._find_selection()
        self._scene = None
        self.changed.emit()

    def arrange(self, **choices: Any) -> None:
        self.arrangement = replace(self.arrangement, **choices)
        self._lay_out(keep_place=choices.keys() <= {"hidden", "opened", "closed", "background"})

    def _take_snapshot(self) -> None:
        snapshot, continued = self.state.snapshot, self.state.continued
        if snapshot is None:
            self._pages = None
        elif not self._pages or self._pages.timeline is not snapshot.timeline:
            self._pages = Pages(snapshot.timeline)
        if not continued:
            self.page = None
            none: frozenset[Any] = frozenset()
            self.arrangement = replace(self.arrangement, pinned=none, hidden=none, opened=none, closed=none)
        self._jobs.cancel()
        self.set(hovered_mark=NONE, dragged=None)
        # The filter is about to be applied again, and while following all lanes would flash up each time.
        was_filtered, self._is_filtered = self._is_filtered, False
        if not (was_filtered and continued and self.state.is_live):
            self._lay_out(keep_place=continued)

    def _lay_out(self, keep_place: bool = False) -> None:
        if (pages := self._pages) is None:
            self.page_changed.emit()
            return
        self._keeps_place = keep_place and (self._keeps_place or not self.busy)
        self._is_filtered = self.state.shown is not None
        findings = self.state.snapshot.findings if self.state.snapshot else ()
        choices = self.arrangement, self.state.shown, self.state.focus, findings
        if _size(pages.timeline) < _AT_ONCE and not self.state.is_preview:  # that comes while every core is busy
            self._show(pages.page(*choices))
        else:
            fit_all = self.fit_all
            self._jobs.run(lambda: pages.page(*choices).warmed(squeezed=fit_all), self._show)

    def _show(self, page: Page) -> None:
        before = self.scene
        self.page, self._totals = page, (None, "")
        # The column of names grows at need, but does not shrink and so shift the plot at every click.
        is_alike = before and before.layout.arrangement.group_by is page.layout.arrangement.group_by
        self._fitting_left = max(label_width(page.layout), self._fitting_left if is_alike else 0)
        self._find_selection()
        self.set(scroll=_same_place(before, page) if before and self._keeps_place else 0, hovered_mark=NONE)
        # A later stage may find action that an earlier one could not, so an untouched view opens anew.
        if self.state.view is None or (before and self.state.view == before.chart.opening and not self.state.is_live):
            self.state.set_view(page.chart.opening)
        self.page_changed.emit()

    def _take_view(self) -> None:
        self.set(hovered_mark=NONE)

    def _take_selection(self) -> None:
        self._find_selection()
        self.set()

    def _find_selection(self) -> None:
        if self.page and self._is_current:
            self._selection = selection_of(self.page.chart, self.state.selection, self.hops)

    def _make_scene(self, page: Page) -> Scene:
        state, width, span = self.state, self.size.width(), self.dragged or self.state.range
        if span and span != self._totals[0]:
            self._totals = (span, " · ".join(page.content.totals(span)))
        view = state.view or page.chart.opening
        return Scene(
            page,
            state.theme,
            view if view.length > 0 else padded(view),
            width,
            self.size.height(),
            left=int(min(self.left, width * 0.6) if self.left else min(self._fitting_left, width * _LABEL_SHARE)),
            scroll=self.scroll,
            fit_all=self.fit_all,
            # Relative time counts from the first line, which moves while following.
            clock=Clock.UTC if state.provisional and self.clock is Clock.RELATIVE else self.clock,
            provisional=state.provisional,
            overview=self._overview,
            selection=self._selection,
            hovered_mark=self.hovered_mark,
            range=span,
            range_words=self._totals[1],
            notes=state.notes,
            found=state.found,
        )


def _size(timeline: Timeline) -> int:
    return (
        len(timeline.reconciles)
        + len(timeline.requests)
        + len(timeline.changes)
        + len(timeline.waits)
        + len(timeline.objects)
    )


def _same_place(before: Scene, page: Page) -> float:
    """The scroll that keeps the top lane where it is, though a new snapshot may number and order lanes anew."""
    if page.chart is before.chart or not before.top or not len(before.rows):
        return before.top
    old, new, row = before.layout.lanes, page.layout.lanes, before.rows[0]
    same = np.flatnonzero(page.chart.named(frozenset({before.chart.key(old.lane[row])}))[new.lane])
    return before.top + float(new.top[same[0]] - old.top[row] if len(same) else 0)
