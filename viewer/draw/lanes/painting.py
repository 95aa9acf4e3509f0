"""One frame of the lanes, from the back to the front, and the one graphics item that paints it."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise, product
from typing import Final

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen

from viewer.draw.lanes.axis import (
    paint_axis,
    paint_grid,
    paint_marker_lines,
    paint_markers,
    paint_provisional,
    paint_range,
)
from viewer.draw.lanes.heat import heat_of, paint_heat, paint_peaks
from viewer.draw.lanes.hits import paint_hits_above, paint_hits_on_lanes
from viewer.draw.lanes.labels import paint_headers, paint_labels, paint_rows
from viewer.draw.lanes.marks import CHANGES, POINTS, Look, MarkSubset, among, step_height
from viewer.draw.lanes.notes import paint_notes
from viewer.draw.lanes.page import SHADES, hatched, shade_of
from viewer.draw.lanes.painter import BatchPainter, Glyph, Layers, Type, pill_area, sprite, width_of
from viewer.draw.lanes.scene import LEGEND_ROW, Scene
from viewer.draw.lanes.selection import ArrowType, Links
from viewer.draw.lanes.shapes import BAR, THINNEST, Placed, Seen, Shapes, colour_of, gap_fill, paint_legend
from viewer.draw.lanes.strips import paint_key, paint_loads, paint_overview, paint_rates
from viewer.draw.theme import Theme, mixed
from viewer.model.arrays import mask_of, run_starts
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span
from viewer.model.units import counted, format_duration

_LINES: Final = (Look.TIMER, Look.QUEUED)  # a caption cuts a gap in these, so they need more room
_DELAYS: Final = (Look.BACKOFF, *_LINES)
_BARS: Final = (Look.SUCCESS, Look.REQUEUE, Look.REQUEUE_AFTER, Look.ERROR)
_NARROWEST: Final = 40  # pixels
_MOST: Final = 50  # the widest; more would be noise, and slow
_NEARLY: Final = 0.95  # of a delay; from there on it counts as waited out
_TEXT_HEIGHT: Final = 10


def _paint_captions(draw: BatchPainter, scene: Scene, rows: Array) -> None:
    marks, plot = scene.chart.marks, scene.plot
    crosses = rows[marks.look[rows] == Look.CONFLICT]
    cross_x, cross_y = scene.x(marks.start[crosses]), scene.mark_y(crosses)
    rows = rows[marks.end[rows] - marks.start[rows] >= _NARROWEST * scene.pixel]
    roomy_bars = among(marks.look[rows], _BARS) & ~marks.estimated[rows] & (2 * BAR * scene.stretch >= _TEXT_HEIGHT)
    rows = rows[roomy_bars | among(marks.look[rows], _DELAYS)]
    left, right = (
        np.maximum(scene.x(marks.start[rows]), plot.left()),
        np.minimum(scene.x(marks.end[rows]), plot.right()),
    )
    widest = np.argsort(left - right)[:_MOST]
    rows, left, right = rows[widest], left[widest], right[widest]
    for mark, start, end, y in zip(*(a.tolist() for a in (rows, left, right, scene.mark_y(rows))), strict=True):
        is_delay = marks.look[mark] in _DELAYS
        words = _delay(scene, mark) if is_delay else format_duration(marks.end[mark] - marks.start[mark])
        width = width_of(words, Type.CAPTION)
        middle = (start + end) / 2
        if width + (28 if marks.look[mark] in _LINES else 12) > end - start or np.any(
            np.abs(cross_x[cross_y == y] - middle) < width / 2 + 5
        ):
            continue
        if is_delay:
            _caption_delay(draw, scene, mark, words, QRectF(middle - width / 2, y - 5, width, _TEXT_HEIGHT))
        else:
            pale = marks.look[mark] == Look.REQUEUE_AFTER or marks.look[mark] == Look.REQUEUE
            colour = scene.theme.canvas if pale and scene.theme.dark else scene.theme.text
            draw.text(words, middle - width / 2, y, colour, Type.CAPTION)


def _paint_counts(draw: BatchPainter, scene: Scene, rows: Array) -> None:
    """Beside each Warning Event that recurred, unless another glyph is in the way."""
    marks, events = scene.chart.marks, scene.chart.timeline.events
    warnings = rows[marks.look[rows] == Look.WARNING_EVENT]
    if not len(warnings := warnings[events.count[marks.row[warnings]] > 1]):
        return
    glyphs = rows[among(marks.look[rows], POINTS)]
    places = np.sort(scene.mark_y(glyphs) * _ROW_LENGTH + scene.x(marks.start[glyphs]))
    x, y = scene.x(marks.start[warnings]), scene.mark_y(warnings)
    own = y * _ROW_LENGTH + x
    free = np.append(places, np.inf)[np.searchsorted(places, own, "right")] - own
    is_last = np.append(own[1:] != own[:-1], True)
    for place in np.flatnonzero(is_last & (free > _NARROWEST))[:_MOST].tolist():
        words = f"×{events.count[marks.row[warnings[place]]]:,}"
        width = width_of(words, Type.CAPTION)
        left = x[place] + 8 if x[place] + 8 + width < scene.plot.right() else x[place] - 8 - width
        draw.text(words, left, y[place], scene.theme.warning, Type.CAPTION)


def _paint_gaps(draw: BatchPainter, scene: Scene) -> set[Look]:
    """Each gap's reason is written once, on its quietest lane."""
    (rows, gap), lanes, timeline = scene.gaps, scene.layout.lanes, scene.chart.timeline
    if not len(rows):
        return set()
    left = np.maximum(scene.x(timeline.gaps.start[gap]), scene.plot.left())
    right = np.clip(scene.x(timeline.gaps.end[gap]), left + THINNEST, scene.plot.right())
    top, foot = scene.y(lanes.top[rows]), scene.y(lanes.top[rows] + lanes.height[rows])
    draw.rects(gap_fill(draw), left, top, right, foot)
    legible = np.flatnonzero((right - left > 2 * _NARROWEST) & (top >= scene.plot.top()) & (not scene.squeezed))
    content, lane = scene.page.content, lanes.lane[rows[legible]]
    legible = legible[
        np.argsort(content.events[lane] + content.warnings[lane] + content.normal_events[lane], kind="stable")
    ]
    for place in legible[np.unique(gap[legible], return_index=True)[1]][:_MOST].tolist():
        reason, room = (
            timeline.strings[timeline.gaps.reason[gap[place]]] or "not watched",
            right[place] - left[place] - 8,
        )
        width = min(width_of(reason, Type.CAPTION) + 1, room)
        draw.fill(scene.theme.canvas, QRectF(left[place] + 2, top[place] + 3, width + 4, 12))
        draw.text(reason, left[place] + 4, top[place] + 9, scene.theme.muted, Type.CAPTION, room)
    return {Look.GAP}


def _delay(scene: Scene, mark: int) -> str:
    """A delay that was cut short says so, or its length would seem to be wrong."""
    waits, row = scene.chart.timeline.waits, scene.chart.marks.row[mark]
    waited, planned = waits.end[row] - waits.start[row], waits.due[row] - waits.start[row]
    if waits.due[row] == NONE:
        return format_duration(waited)
    return f"{format_duration(waited)} of " * bool(waited < _NEARLY * planned) + format_duration(planned)


def _caption_delay(draw: BatchPainter, scene: Scene, mark: int, words: str, area: QRectF) -> None:
    marks = scene.chart.marks
    if marks.look[mark] == Look.BACKOFF:
        # Inside a step that is high enough, or else on top of it.
        height, foot = (
            float(step_height(marks.backoff_step[mark])) * scene.stretch,
            area.center().y() + BAR * scene.stretch,
        )
        area.moveTop(foot - (height + _TEXT_HEIGHT) / 2 + 1 if height > _TEXT_HEIGHT else foot - height - _TEXT_HEIGHT)
    else:
        is_selected = scene.chart.mark_lane[mark] == scene.selection.lane
        draw.fill(scene.theme.highlight if is_selected else scene.theme.canvas, area.adjusted(-3, 0, 3, 0))
    draw.text(words, area.left(), area.center().y(), scene.theme.muted, Type.CAPTION)


_MOST_ARROWS: Final = 150
_MOST_LEAVING: Final = 12  # arrows with an end off screen, which all look alike
_SWING: Final = 16  # pixels that an arrow runs level before its head
_HEAD: Final = 5


def _paint_outlines(draw: BatchPainter, scene: Scene) -> None:
    marks, theme = scene.chart.marks, scene.theme
    for mark, colour, width in ((scene.hovered_mark, theme.muted, 1.0), (scene.selection.mark, theme.accent, 2.0)):
        if mark == NONE or np.isnan(y := scene.mark_y(mark)):
            continue
        left, right, half = scene.x(marks.start[mark]), scene.x(marks.end[mark]), BAR * scene.stretch + 2
        with draw.smooth():
            draw.painter.setPen(QPen(QColor(colour), width))
            draw.painter.setBrush(Qt.BrushStyle.NoBrush)
            if marks.look[mark] in POINTS:
                draw.painter.drawEllipse(QPointF(left, y), 6.5, 6.5)
            else:
                length = max(right - left - 1, THINNEST)
                draw.painter.drawRoundedRect(QRectF(left - 2, y - half, length + 4, 2 * half), 2, 2)


def _paint_arrows(draw: BatchPainter, scene: Scene) -> str:
    """Gives a note on how many there are, and on those that it could not draw."""
    links = scene.selection.links
    counts = links.arrow_type != ArrowType.SENT
    if not len(links) and not scene.selection.unlikely:
        return ""
    source_y, target_y = scene.mark_y(links.source), scene.mark_y(links.target)
    includes = scene.page.content.subset.includes
    placed = ~np.isnan(source_y + target_y) & includes[links.source] & includes[links.target]
    inside = _is_inside(scene, source_y) & _is_inside(scene, target_y)
    beside = (np.maximum(source_y, target_y) < scene.plot.top()) | (
        np.minimum(source_y, target_y) > scene.plot.bottom()
    )
    leaving = np.flatnonzero(placed & ~inside & ~beside)[:_MOST_LEAVING]
    drawn = np.append(np.flatnonzero(placed & inside), leaving)[:_MOST_ARROWS]
    _draw_arrows(draw, scene, links.take(drawn))
    _name_lanes_outside(draw, scene, links.take(placed))
    shown = int(np.count_nonzero(counts[drawn]))
    missing = int(np.count_nonzero(counts)) - shown + scene.selection.unlikely
    unsure = int(np.count_nonzero(counts[drawn] & ~links.sure[drawn]))
    return counted(shown, "arrow") + f", {missing:,} not drawn" * bool(missing) + f" · {unsure} unsure" * bool(unsure)


def _is_inside(scene: Scene, y: Array) -> Array:
    return (y >= scene.plot.top()) & (y <= scene.plot.bottom())


def _draw_arrows(draw: BatchPainter, scene: Scene, links: Links) -> None:
    marks, theme = scene.chart.marks, scene.theme
    arrival = marks.start[links.target]
    departure = np.clip(arrival, marks.start[links.source], marks.end[links.source])
    # A glyph is centred on its time, so a head must stop short of it.
    short = np.where(among(marks.look[links.target], POINTS), 5, 1) * (links.arrow_type != ArrowType.SENT)
    y = [scene.mark_y(end).clip(-scene.height, 2 * scene.height) for end in (links.source, links.target)]
    ends = np.stack([scene.x(departure), y[0], scene.x(arrival) - short, y[1]], axis=1)
    for arrow_type, colour in (
        (ArrowType.SENT, theme.muted),
        (ArrowType.WOKE, theme.accent),
        (ArrowType.BEAT, theme.conflict),
    ):
        chosen = links.arrow_type == arrow_type
        with draw.smooth():
            for points, sure in zip(ends[chosen].tolist(), links.sure[chosen].tolist(), strict=True):
                # Thin pens take a far quicker path through Qt.
                pen = QPen(QColor(colour), 1 if arrow_type is ArrowType.SENT or len(links) > _MOST_LEAVING else 1.4)
                if not sure:
                    pen.setDashPattern([3, 2.5])
                draw.painter.strokePath(_path(*points, straight=arrow_type is ArrowType.SENT), pen)
        draw.stamps(sprite(Glyph.DOT, colour, "", 2.2, draw.ratio), *ends[chosen, :2].T)
        if arrow_type is not ArrowType.SENT:
            draw.stamps(sprite(Glyph.HEAD, colour, "", _HEAD + 1, draw.ratio), *ends[chosen, 2:].T)


def _path(x: float, y: float, to_x: float, to_y: float, *, straight: bool) -> QPainterPath:
    path = QPainterPath(QPointF(x, y))
    if straight:
        path.lineTo(to_x, to_y)
    elif abs(to_y - y) < 2:
        path.cubicTo(x, y - 14, to_x - _HEAD - min(_SWING, abs(to_x - x) + 6), y - 12, to_x - _HEAD, to_y)
    else:
        swing = to_x - _HEAD - _SWING
        path.cubicTo(
            min(x, swing + _SWING / 2), y + (to_y - y) * 0.4, min(swing, (x + swing) / 2), to_y, to_x - _HEAD, to_y
        )
    return path


def _name_lanes_outside(draw: BatchPainter, scene: Scene, links: Links) -> None:
    chart, plot = scene.chart, scene.plot
    ends = np.append(links.source, links.target)
    y = scene.mark_y(ends)
    for outside, sign, edge in ((y < plot.top(), "↑", plot.top() + 10), (y > plot.bottom(), "↓", plot.bottom() - 10)):
        if outside.any():
            first = ends[outside][0]
            _, kind, _, name = chart.key(chart.mark_lane[first])
            others = np.count_nonzero(np.bincount(chart.mark_lane[ends[outside]])) - 1
            words = f"{sign} {kind} {name}" + f" and {others:,} more" * bool(others)
            words += " · press G to bring the lanes together" * scene.live
            draw.pill(words, pill_area(words, float(scene.x(chart.marks.start[first])), edge, plot))


_OUT_OF_FOCUS: Final = 0.45
_BEHIND_ARROWS: Final = 0.55
_BETWEEN_STRIPES: Final = 0.15
_ARROWS_TO_DIM_THE_REST: Final = 5  # fewer are easy to follow as it is
_OVERHANG: Final = 6  # pixels by which a glyph may reach in from outside the view
_GLYPH_WIDTH: Final = 6
_ROW_LENGTH: Final = 1e6  # more pixels than any row has
_SQUEEZED_STRENGTH: Final = {Look.BACKOFF: 0.3, Look.TERMINATING: 0.4, Look.QUEUED: 0.5, Look.NO_OP: 0.5}


def paint_scene(painter: QPainter, scene: Scene, layers: Layers | None = None) -> Seen:
    """Hand in the same `layers` for frame after frame."""
    draw, layers = BatchPainter(painter, scene.theme), layers or Layers()
    layers.keep_while(scene.page, scene.theme, scene.width, scene.left, scene.stretch, draw.ratio)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    draw.fill(scene.theme.canvas, QRectF(0, 0, scene.width, scene.height))
    with draw.clipped(scene.body):
        paint_rows(draw, scene)
        with draw.clipped(scene.plot):
            gaps = _paint_gaps(draw, scene)
            paint_grid(draw, scene)
            if heat := heat_of(scene):
                paint_heat(draw, scene, heat)
            paint_marker_lines(draw, scene)
            paint_hits_on_lanes(draw, scene, behind=True)
            looks, estimates = _paint_squeezed(draw, scene) if scene.squeezed else _paint_marks(draw, scene)
            paint_hits_on_lanes(draw, scene, behind=False)
            keys = paint_loads(draw, scene)
        paint_labels(draw, scene, layers)
        looks |= gaps | paint_headers(draw, scene)
        with draw.clipped(scene.plot):
            paint_provisional(draw, scene)
            with draw.clipped(_below_top_header(scene)):  # words lie above the shade
                if heat and not scene.squeezed:
                    paint_peaks(draw, scene, heat)
                for key in keys:
                    paint_key(draw, key)
            _paint_outlines(draw, scene)
            note = _paint_arrows(draw, scene)
        if not looks and not keys:
            _paint_hint(draw, scene)
    paint_axis(draw, scene)
    if scene.overview:
        paint_rates(draw, scene, layers)
    paint_markers(draw, scene)
    paint_notes(draw, scene)
    paint_range(draw, scene)
    if scene.overview:
        paint_overview(draw, scene, layers)
    paint_hits_above(draw, scene)
    seen = Seen(frozenset(looks), estimates, note, heat is not None)
    footer = QRectF(0, scene.plot.bottom(), scene.width, scene.legend_rows * LEGEND_ROW)
    layers.paint(draw, seen, footer, lambda draw: paint_legend(draw, scene, seen))
    return seen


def _below_top_header(scene: Scene) -> QRectF:
    """The plot but for the header under which lanes scroll away."""
    plot = scene.plot
    feet = [top + scene.header_height for _, top in scene.headers if top <= plot.top() and not scene.squeezed]
    return plot.adjusted(0, max([plot.top(), *feet]) - plot.top(), 0, 0)


def _paint_marks(draw: BatchPainter, scene: Scene) -> tuple[set[Look], bool]:
    focus, chart, subset = scene.page.focus, scene.chart, scene.page.content.subset
    marks, everything = chart.marks, _culled(scene, subset)
    links = scene.selection.links
    if np.count_nonzero(links.arrow_type != ArrowType.SENT) >= _ARROWS_TO_DIM_THE_REST:
        ends = links.marks
        highlighted = ends[np.isin(chart.index.track[ends], scene.layout.tracks_in(scene.rows)) & subset.includes[ends]]
        _paint(Shapes(draw, scene.stretch, _BEHIND_ARROWS), scene, everything)
    elif focus:
        highlighted = _culled(scene, focus.highlighted)
        _paint(Shapes(draw, scene.stretch, _OUT_OF_FOCUS), scene, everything[~focus.highlighted.includes[everything]])
    else:
        highlighted = everything
    _paint(Shapes(draw, scene.stretch), scene, highlighted)
    _paint_captions(draw, scene, highlighted)
    _paint_counts(draw, scene, everything)
    looks = {Look(look) for look in np.flatnonzero(np.bincount(marks.look[everything])).tolist()}
    is_rough = among(marks.look[everything[marks.estimated[everything]]], CHANGES)
    return looks | ({Look.ROUGH} if is_rough.any() else set()), not is_rough.all()


def _culled(scene: Scene, subset: MarkSubset) -> Array:
    overhang = round(_OVERHANG * scene.pixel)
    span = Span(scene.view.start - overhang, scene.view.end + overhang)
    rows, marks = subset.within(scene.layout.tracks_in(scene.rows), span, scene.pixel), scene.chart.marks
    # A wait that is narrower than a pixel would only smudge the reconciles around it.
    return rows[(marks.look[rows] > Look.BACKOFF) | (marks.end[rows] - marks.start[rows] >= scene.pixel)]


def _paint(shapes: Shapes, scene: Scene, rows: Array) -> None:
    marks = scene.chart.marks
    style = marks.look[rows] * 2 + marks.estimated[rows]
    order = np.argsort(style, kind="stable")
    rows, style = rows[order], style[order]
    left, y = scene.x(marks.start[rows]), scene.mark_y(rows)
    columns = left, scene.x(marks.end[rows]), y, marks.backoff_step[rows], _hemmed(marks.look[rows], left, y)
    bounds = [*np.flatnonzero(run_starts(style)).tolist(), len(rows)]
    shapes.draw(
        [
            (Look(style[first] // 2), bool(style[first] % 2), Placed(*(column[first:stop] for column in columns)))
            for first, stop in pairwise(bounds)
        ]
    )


def _hemmed(look: Array, x: Array, y: Array) -> Array:
    """Which glyphs have a louder one for their near neighbour."""
    points = np.flatnonzero(among(look, POINTS))
    place = y[points] * _ROW_LENGTH + x[points]
    order = np.argsort(place, kind="stable")
    points, near = points[order], np.diff(place[order]) < _GLYPH_WIDTH
    rise = np.diff(look[points].astype(np.int8))
    return mask_of(np.append(points[:-1][near & (rise > 0)], points[1:][near & (rise < 0)]), len(look))


def _paint_squeezed(draw: BatchPainter, scene: Scene) -> tuple[set[Look], bool]:
    width, height = max(round(scene.plot.width()), 1), max(round(scene.plot.height()), 1)
    thickness = max(round(2 * BAR * scene.stretch), 1)
    pixels = hatched(scene.page.raster.pixels(scene.view, width, height, scene.stretch, thickness))
    image = QImage(pixels.data, width, height, width, QImage.Format.Format_Indexed8)
    image.setColorTable(_shade_colours(scene.theme))
    draw.painter.drawImage(scene.plot, image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied))
    return set(scene.page.raster.looks), scene.page.raster.has_estimates


@cache
def _shade_colours(theme: Theme) -> list[int]:
    colours = [0] * SHADES
    for look, highlighted, logged in product(Look, (False, True), (False, True)):
        strength = (
            _SQUEEZED_STRENGTH.get(look, 1)
            * (1 if highlighted else _OUT_OF_FOCUS)
            * (1 if logged else _BETWEEN_STRIPES)
        )
        colours[shade_of(look, highlighted, logged)] = QColor(
            mixed(colour_of(theme, look), theme.canvas, strength)
        ).rgba()
    return colours


def _paint_hint(draw: BatchPainter, scene: Scene) -> None:
    layout = scene.layout
    if len(layout.lanes):
        hint = "Nothing in these lanes at this time." + " Press 0 to see all." * scene.live
    elif layout.hidden_count:
        hint = "Every lane is hidden."
    elif scene.page.content.filtered:
        hint = "Nothing matches the filter."
    elif len(scene.chart.timeline.recording.watch):
        hint = "Objects were listed, but none was seen to change." + " The Log tab has them." * scene.live
    else:
        hint = "These logs hold no reconciles and no writes."
    area = scene.plot if len(layout.lanes) else scene.body
    x = max(area.center().x() - width_of(hint, Type.SUBTITLE) / 2, area.left())
    draw.text(hint, x, area.center().y(), scene.theme.muted, Type.SUBTITLE, area.width())


class LanesItem(pg.GraphicsObject):  # type: ignore[misc]
    """It works in pixels and culls for itself: nanoseconds since 1970 are too large for a view's transform."""

    def __init__(self, current_scene: Callable[[], Scene | None]) -> None:
        super().__init__()
        self._current_scene = current_scene
        self._bounds = QRectF()
        self._layers = Layers()
        self.seen = Seen()

    def resize(self, width: int, height: int) -> None:
        self.prepareGeometryChange()
        self._bounds = QRectF(0, 0, width, height)

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: object) -> None:
        if scene := self._current_scene():
            self.seen = paint_scene(painter, scene, self._layers)
