"""Moves the view and the selection, and collapses, pins and hides lanes, for the pointer, the keys and the menus."""

from typing import Final

import numpy as np
from PySide6.QtCore import QObject

from viewer.draw.lanes.chart import LaneKind, padded
from viewer.draw.lanes.layout import HEADER_HEIGHT, GroupKey
from viewer.draw.lanes.scene import Scene
from viewer.model.items import Item, ItemKind, Rows
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span
from viewer.model.units import MICROSECOND
from viewer.ui.panes.lanes.presenter import Presenter

_SHORTEST_VIEW: Final = 50 * MICROSECOND
_FIT_MARGIN: Final = 0.12
_REVEALED_WIDTH: Final = 6  # pixels; a narrower reconcile is zoomed to


class Navigator(QObject):
    """Moves the view and the selection, for the pointer, the keys and other panes alike."""

    def __init__(self, presenter: Presenter) -> None:
        super().__init__(presenter)
        self._presenter, self._state = presenter, presenter.state
        self.also_reaches: Span | None = None  # the time of a run that shares this one's axis
        self._reveal_waits = self._focus_waits = False
        self._state.reveal_requested.connect(self.reveal)
        self._state.focus_changed.connect(self._show_focus)
        self._state.selection_changed.connect(self._forget_reveal)
        presenter.page_changed.connect(self._catch_up)

    def show(self, start: float, length: float) -> None:
        """As near to this view as the logs allow."""
        if scene := self._presenter.scene:
            limits = self._limits(scene)
            length = round(max(min(length, limits.length), _SHORTEST_VIEW))
            start = max(min(round(start), limits.end - length), limits.start)
            self._state.set_view(Span(start, start + length))

    def zoom(self, factor: float, x: float | None = None) -> None:
        """Keep the time under `x` where it is; with no `x`, that of the selection, or else the middle."""
        if scene := self._presenter.scene:
            view, x = scene.view, _anchor(scene) if x is None else max(x, scene.left)
            length = max(view.length * factor, _SHORTEST_VIEW)
            self.show(scene.time(x) - round((x - scene.left) / scene.plot.width() * length), length)

    def pan(self, pixels: float) -> None:
        if scene := self._presenter.scene:
            self.show(scene.time(scene.left + pixels), scene.view.length)

    def scroll(self, pixels: float) -> None:
        self._state.explored.emit()
        if scene := self._presenter.scene:
            self._presenter.set(scroll=max(min(scene.top + pixels / scene.stretch, scene.layout.height), 0))

    def show_all(self) -> None:
        if scene := self._presenter.scene:
            self._state.set_view(self._limits(scene))

    def fit(self) -> None:
        """The range, or else the selection with its causes and effects, the focus, or the action."""
        if not (scene := self._presenter.current_scene):
            return
        selection, focus = scene.selection, scene.page.focus
        if self._state.range:
            span = padded(self._state.range)
        elif selection.mark != NONE:
            span = padded(_around_selection(scene), _FIT_MARGIN)
        elif selection.time != NONE:
            span = Span(selection.time - scene.view.length // 8, selection.time + scene.view.length // 8)
        elif len(rows := _marks_in(scene, selection.lane)):
            span = padded(scene.chart.extent(rows))
        else:
            span = (
                padded(scene.chart.extent(rows))
                if focus and len(rows := focus.highlighted.rows)
                else scene.chart.opening
            )
        self.show(span.start, span.length)
        self._scroll_to_selection()

    def step_to(self, mark: int, lane: int = NONE) -> None:
        """Select the mark, or else the lane, and bring it on screen at the same zoom."""
        if scene := self._presenter.current_scene:
            if mark != NONE:
                self._state.select(scene.chart.item(mark))
                self._pan_to(scene.chart.extent(np.array([mark])))
            elif lane != NONE:
                self._state.select(Item(ItemKind.OBJECT, lane))
            self._bring_lane()

    def gather(self) -> None:
        """Bring the lanes that the selection's arrows touch together, or let them go again."""
        if not (scene := self._presenter.current_scene):
            return
        selection, focus = scene.selection, scene.page.focus
        lanes = np.unique(np.append(scene.chart.mark_lane[selection.links.marks], selection.lane))
        lanes = lanes[(lanes != NONE) & (scene.chart.lane_kind[lanes] == LaneKind.OBJECT)]
        is_gathered = focus and np.array_equal(np.flatnonzero(focus.lanes), lanes)
        self._state.set_focus(Rows(objects=lanes) if len(lanes) and not is_gathered else None)
        self._bring_lane()

    def reveal(self) -> None:
        """Bring the selection on screen, and zoom only if it could not be made out."""
        scene = self._presenter.current_scene
        self._reveal_waits = scene is None or self._presenter.busy
        if scene is None or self._reveal_waits:
            return
        selection, item, snapshot = scene.selection, self._state.selection, self._state.snapshot
        if item and snapshot and item.kind is ItemKind.FINDING:
            self._state.set_view(padded(snapshot.findings[item.row].span))
        elif selection.mark != NONE:
            span = scene.chart.extent(np.array([selection.mark]))
            if span.length > scene.view.length or 0 < span.length < _REVEALED_WIDTH * scene.pixel:
                span = padded(span, 8 if span.length < scene.view.length else _FIT_MARGIN)
                self.show(span.start, span.length)
            else:
                self._pan_to(span)
        elif selection.time != NONE:
            self._pan_to(Span(selection.time, selection.time))
        elif selection.lane != NONE:
            self._show_some_of(_marks_in(scene, selection.lane))
        self._bring_lane()

    def _bring_lane(self) -> None:
        """Scroll to the selected lane, first undoing whatever of the user's own choices keeps it out of sight."""
        presenter = self._presenter
        if not (scene := presenter.current_scene) or (lane := scene.selection.lane) == NONE:
            return
        layout, arrangement, key = scene.layout, presenter.arrangement, scene.chart.key(lane)
        row = _selected_row(scene)
        if row != NONE and not layout.lanes.height[row]:
            _set_open(presenter, layout.key(layout.lanes.group[row]), True)
        elif row == NONE and key in arrangement.hidden:
            presenter.arrange(hidden=arrangement.hidden - {key})
        elif row == NONE and layout.background_count and len(_marks_in(scene, lane)):
            presenter.arrange(background=True)
        self._reveal_waits = presenter.busy
        self._scroll_to_selection()

    def _scroll_to_selection(self) -> None:
        if not (scene := self._presenter.current_scene) or (row := _selected_row(scene)) == NONE:
            return
        lanes = scene.layout.lanes
        top, foot = lanes.top[row] - HEADER_HEIGHT, lanes.top[row] + lanes.height[row]
        if foot < scene.top - HEADER_HEIGHT or top > scene.top + scene.reach:
            self._presenter.set(scroll=max((top + foot - scene.reach) / 2, 0))
        else:
            self._presenter.set(scroll=float(min(max(scene.top, foot - scene.reach), top)))

    def _show_focus(self) -> None:
        self._focus_waits = self._presenter.busy
        if not self._focus_waits and (scene := self._presenter.current_scene) and scene.page.focus:
            self._show_some_of(scene.page.focus.highlighted.rows)

    def _show_some_of(self, rows: Array) -> None:
        """Go to these marks, unless some are on screen already."""
        if scene := self._presenter.current_scene:
            marks, view = scene.chart.marks, scene.view
            if len(rows) and not np.any((marks.start[rows] <= view.end) & (marks.end[rows] >= view.start)):
                self._state.set_view(padded(scene.chart.extent(rows)))

    def _pan_to(self, span: Span) -> None:
        if scene := self._presenter.scene:
            view = scene.view
            if span.start < view.start or min(span.end, span.start + view.length // 2) > view.end:
                self.show(span.start - max(view.length - span.length, view.length // 5) // 2, view.length)

    def _catch_up(self) -> None:
        if self._focus_waits:
            self._show_focus()
        if self._reveal_waits:
            self.reveal()

    def _forget_reveal(self) -> None:
        self._reveal_waits = False

    def _limits(self, scene: Scene) -> Span:
        whole, other = scene.chart.whole, self.also_reaches or scene.provisional or scene.chart.whole
        return Span.covering((whole, other))


def _anchor(scene: Scene) -> float:
    mark = scene.selection.mark
    x = float(scene.x(scene.chart.marks.start[mark])) if mark != NONE else -1
    return x if scene.plot.left() <= x <= scene.plot.right() else scene.plot.center().x()


def _around_selection(scene: Scene) -> Span:
    """The selected mark, and both ends of each arrow."""
    marks, links = scene.chart.marks, scene.selection.links
    arrivals = marks.start[links.target]
    departures = np.clip(arrivals, marks.start[links.source], marks.end[links.source])
    times = np.concatenate([scene.chart.extent(np.array([scene.selection.mark])), arrivals, departures])
    return Span(int(times.min()), int(times.max()))


def _marks_in(scene: Scene, lane: int) -> Array:
    return scene.page.content.subset.within(scene.chart.tracks_of(lane), scene.chart.whole)


def _selected_row(scene: Scene) -> int:
    """Grouped by controller, a lane may have several rows: that of the selected mark counts."""
    layout, selection = scene.layout, scene.selection
    chosen = layout.lanes.lane == selection.lane
    if selection.mark != NONE:
        chosen &= layout.lanes.group == layout.track_group[scene.chart.index.track[selection.mark]]
    return int(chosen.argmax()) if chosen.any() else NONE


def toggle_group(presenter: Presenter, group: int) -> None:
    if (scene := presenter.scene) and group != NONE:
        # A header that had stuck to the top stays there, rather than scroll away with its lanes.
        presenter.set(scroll=min(scene.top, float(scene.layout.groups.top[group])))
        _set_open(presenter, scene.layout.key(group), bool(scene.layout.groups.collapsed[group]))


def _set_open(presenter: Presenter, key: GroupKey, is_open: bool) -> None:
    opened, closed = presenter.arrangement.opened - {key}, presenter.arrangement.closed - {key}
    presenter.arrange(opened=opened | {key} if is_open else opened, closed=closed if is_open else closed | {key})


def is_all_collapsed(presenter: Presenter) -> bool:
    return bool(presenter.page.layout.all_collapsed if presenter.page else presenter.arrangement.all_collapsed)


def collapse_all(presenter: Presenter, collapsed: bool) -> None:
    presenter.arrange(all_collapsed=collapsed, opened=frozenset(), closed=frozenset())


def toggle_pin(presenter: Presenter, lane: int) -> None:
    if (scene := presenter.scene) and lane != NONE:
        presenter.arrange(pinned=presenter.arrangement.pinned ^ {scene.chart.key(lane)})


def hide(presenter: Presenter, lane: int) -> None:
    if (scene := presenter.scene) and lane != NONE:
        arrangement, key = presenter.arrangement, scene.chart.key(lane)
        if key in arrangement.pinned:
            presenter.arrange(pinned=arrangement.pinned - {key})
        presenter.arrange(hidden=arrangement.hidden | {key})
