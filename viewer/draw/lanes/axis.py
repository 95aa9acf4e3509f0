"""The time axis, its grid, the flags on it, and the range that the user dragged over."""

from functools import lru_cache
from itertools import pairwise
from typing import Final

import numpy as np
from PySide6.QtCore import QRectF

from viewer.draw.lanes.painter import BatchPainter, Glyph, Type, pill_area, sprite, width_of
from viewer.draw.lanes.scene import Scene
from viewer.draw.lanes.ticks import Clock, axis_title, ticks
from viewer.draw.theme import Theme
from viewer.model.arrays import run_starts
from viewer.model.objects import Effect
from viewer.model.table import NONE, Array
from viewer.model.timeline import Marker, Span

_MARKERS: Final[dict[int, tuple[Glyph, str]]] = {
    Marker.EDIT: (Glyph.DIAMOND, "edit"),
    Marker.STARTED: (Glyph.UP, "started"),
    Marker.STOPPED: (Glyph.SQUARE, "stopped"),
    Marker.TEST_STARTED: (Glyph.RING, "test started"),
    Marker.TEST_PASSED: (Glyph.PLUS, "test passed"),
    Marker.LEADER_CHANGED: (Glyph.DOWN, "leader changed"),
    Marker.RESTARTED: (Glyph.UP, "restarted"),
    Marker.TEST_FAILED: (Glyph.BARRED_DISC, "test failed"),
}
"""From the least to the most telling."""
_WEIGHT: Final = np.argsort(list(_MARKERS))
_EDITS: Final[dict[int, str]] = {Effect.CREATED: "created", Effect.DELETING: "deleted", Effect.DELETED: "deleted"}
_MARKER_ROOM: Final = 7  # pixels; of the markers within them, the most telling shows
_LABEL_ROOM: Final = 24
_MOST_LINES: Final = 12
_PROVISIONAL: Final = "provisional"


def paint_grid(draw: BatchPainter, scene: Scene) -> None:
    x = scene.x(np.array([time for time, _ in _ticks(scene)], np.int64))
    draw.rects(scene.theme.grid, x, scene.plot.top(), x, _foot(scene))


def paint_axis(draw: BatchPainter, scene: Scene) -> None:
    area, theme = scene.axis_area, scene.theme
    y = area.center().y()
    title = axis_title(scene.view, scene.clock, scene.chart.action.start, scene.chart.timeline.span)
    draw.text(title, 8, y, theme.muted, Type.SMALL, scene.left - 12)
    pill = _range_pill(scene)
    for time, label in _ticks(scene):
        x = round(float(scene.x(time)))
        draw.fill(
            theme.border,
            QRectF(
                x,
                area.top() + 4,
                draw.hairline,
                (scene.rates_area.top() if scene.overview else scene.plot.top()) - area.top() - 4,
            ),
        )
        taken = QRectF(x, y, width_of(label, Type.SMALL) + 6, 1)
        if taken.right() < scene.width and not (pill and pill.intersects(taken)):
            draw.text(label, x + 4, y, theme.muted, Type.SMALL)
    draw.rule(theme.border, 0, scene.width, scene.plot.top() - draw.hairline)


def marker_words(scene: Scene, marker: int) -> str:
    timeline = scene.chart.timeline
    label, words = timeline.strings[timeline.markers.label[marker]], _MARKERS[timeline.markers.kind[marker]][1]
    if timeline.markers.kind[marker] == Marker.EDIT or words.split()[-1] in label:
        return label or words
    return f"{label} {words.removeprefix('test ')}" if label else words


def _briefer_words(scene: Scene, marker: int) -> list[str]:
    """For where the whole label has no room; a label cut in the middle would be no help."""
    timeline = scene.chart.timeline
    kind, change = timeline.markers.kind[marker], timeline.markers.change[marker]
    if kind != Marker.EDIT or change == NONE or (target := timeline.changes.object[change]) == NONE:
        return [_MARKERS[kind][1]]
    verb = _EDITS.get(timeline.changes.effect[change], "edited")
    _, object_kind, _, name = scene.chart.key(target)
    return [f"{verb} {object_kind} {name}", f"{verb} {name}", verb]


def shown_markers(scene: Scene) -> Array:
    markers = scene.chart.timeline.markers
    rows = np.arange(*np.searchsorted(markers.time, [scene.view.start, scene.view.end]))
    place = markers.time[rows] // max(round(_MARKER_ROOM * scene.pixel), 1)
    order = np.lexsort((-_WEIGHT[markers.kind[rows]], place))
    return rows[order[run_starts(place[order])]]


def paint_markers(draw: BatchPainter, scene: Scene) -> None:
    area, theme, markers = scene.marker_area, scene.theme, scene.chart.timeline.markers
    if not area.height():
        return
    rows, y = shown_markers(scene), area.center().y() - 1
    x, kinds = scene.x(markers.time[rows]), markers.kind[rows]
    _paint_marker_words(draw, scene, rows, x)
    for kind, (glyph, _) in _MARKERS.items():
        # Many edits are routine, and must not outshine a restart among them.
        strength = 0.55 if kind == Marker.EDIT and len(rows) > _MOST_LINES else 1
        flag = sprite(glyph, draw.tint(_colour(theme, kind), strength), theme.canvas, 3.6, draw.ratio)
        draw.stamps(flag, x[kinds == kind], np.full(np.count_nonzero(kinds == kind), y))


def _paint_marker_words(draw: BatchPainter, scene: Scene, rows: Array, x: Array) -> None:
    """Flags that stand close together share one label, that of the most telling."""
    area, kinds = scene.marker_area, scene.chart.timeline.markers.kind[rows]
    opens = np.flatnonzero(np.diff(x, prepend=-np.inf) > _LABEL_ROOM).tolist()
    free_from = float(scene.left)
    for first, stop in pairwise([*opens, len(rows)]):
        place = stop - 1 - int(_WEIGHT[kinds[first:stop]][::-1].argmax())
        wordings = (marker_words(scene, rows[place]), *_briefer_words(scene, rows[place]))
        left, until = x[stop - 1] + 7, (x[stop] - 9 if stop < len(rows) else scene.width - 4)
        words = _first_that_fits(wordings, until - left)
        if not words and kinds[place] != Marker.EDIT:
            words = _first_that_fits(wordings, x[first] - 7 - free_from)
            left = x[first] - 7 - width_of(words, Type.CAPTION)
        width = width_of(words, Type.CAPTION)
        free_from = max(left + width, x[stop - 1]) + 12
        if words:
            draw.fill(scene.theme.canvas, QRectF(left - 3, area.top(), width + 5, area.height() - 2))
            draw.text(words, left, area.center().y() - 1, _colour(scene.theme, kinds[place]), Type.CAPTION)


def _first_that_fits(wordings: tuple[str, ...], room: float) -> str:
    return next((words for words in wordings if width_of(words, Type.CAPTION) <= room), "")


def paint_marker_lines(draw: BatchPainter, scene: Scene) -> None:
    """Down through the lanes, while there are few enough to tell apart. Edits give way first."""
    markers, rows = scene.chart.timeline.markers, shown_markers(scene)
    if len(rows) > _MOST_LINES:
        rows = rows[markers.kind[rows] != Marker.EDIT]
    for row in rows.tolist() if len(rows) <= _MOST_LINES else ():
        x, colour = scene.x(markers.time[row]), draw.tint(_colour(scene.theme, markers.kind[row]), 0.25)
        draw.rects(colour, x, scene.plot.top(), x, _foot(scene))


def paint_provisional(draw: BatchPainter, scene: Scene) -> None:
    """The newest time is veiled, as later lines may yet change what it shows."""
    span, plot, theme = scene.provisional, scene.plot, scene.theme
    if not span or not span.length:
        return
    left, right = np.clip(scene.x(np.array(span)), plot.left(), plot.right()).tolist()
    if right > left:
        draw.fill(theme.panel, QRectF(left, plot.top(), right - left, plot.height()), 0.6)
        draw.rects(theme.unknown, left, plot.top(), left, plot.bottom())
        width = width_of(_PROVISIONAL, Type.SMALL) + 8
        label = QRectF(max(min(left + 1, right - width), plot.left()), plot.top() + 2, width, 15)
        draw.fill(theme.panel, label)
        draw.text(_PROVISIONAL, label.left() + 4, label.center().y(), theme.muted, Type.SMALL)


def paint_range(draw: BatchPainter, scene: Scene) -> None:
    theme, top = scene.theme, scene.axis_area.top()
    area = QRectF(scene.left, top, scene.plot.width(), scene.plot.bottom() - top)
    with draw.clipped(area):
        if scene.selection.time != NONE:
            x = scene.x(scene.selection.time)
            draw.rects(theme.accent, x, top, x + 1, area.bottom())
        if pill := _range_pill(scene):
            edges = scene.x(np.array(scene.range))
            draw.fill(theme.accent, QRectF(edges[0], top, edges[1] - edges[0], area.height()), 0.09)
            draw.rects(theme.accent, edges, scene.plot.top(), edges + 1, area.bottom())
            draw.pill(scene.range_words, pill)


def _range_pill(scene: Scene) -> QRectF | None:
    area, span = scene.axis_area, scene.range
    if span is None or span.end < scene.view.start or span.start > scene.view.end:
        return None
    middle = float(scene.x(np.array(span)).clip(area.left(), area.right()).mean())
    return pill_area(scene.range_words, middle, area.center().y(), area)


def _ticks(scene: Scene) -> list[tuple[int, str]]:
    return _fitting_ticks(scene.view, scene.pixel, scene.clock, scene.chart.action.start)


@lru_cache(2)  # the grid and the axis both ask
def _fitting_ticks(view: Span, pixel: float, clock: Clock, origin: int) -> list[tuple[int, str]]:
    spacing = 64 if clock is Clock.RELATIVE else 72
    while True:
        found = ticks(view, spacing * pixel, clock, origin)
        needed = max((width_of(label, Type.SMALL) + 12 for _, label in found), default=0)
        if needed <= spacing:
            return found
        spacing = round(needed) + 1


def _foot(scene: Scene) -> float:
    return min(scene.plot.bottom(), float(scene.y(scene.layout.height)))


def _colour(theme: Theme, kind: int) -> str:
    if kind == Marker.TEST_FAILED:
        return theme.error
    if kind in (Marker.RESTARTED, Marker.LEADER_CHANGED):
        return theme.warning
    return theme.accent if kind == Marker.EDIT else theme.muted
