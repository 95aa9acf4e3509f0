"""Histograms over time: the overview, collapsed groups, and the load of controllers and clients."""

from typing import Final, NamedTuple

import numpy as np
from PySide6.QtCore import QRectF

from viewer.draw.lanes.chart import LaneKind
from viewer.draw.lanes.content import Activity
from viewer.draw.lanes.marks import TROUBLE, Look
from viewer.draw.lanes.painter import BatchPainter, Fill, Layers, Type, hatching, width_of
from viewer.draw.lanes.rates import Counted
from viewer.draw.lanes.scene import RATE_ROW, Scene
from viewer.draw.lanes.shapes import colour_of, gap_fill
from viewer.draw.lanes.ticks import round_step, slice_edges
from viewer.model.legible import listed
from viewer.model.table import Array
from viewer.model.timeline import Span
from viewer.model.units import SECOND, counted, format_duration, format_rate

_BAR: Final = 3  # pixels, at least
_LOAD_BAR: Final = 2
_RATE_BAR: Final = 4
_FOR_A_RATE: Final = 5  # requests in a slice; fewer would make a single one look like a burst
_KEY_HEIGHT: Final = 12
_FULL_HEIGHT: Final = 16  # marks in a slice; a group with fewer is calm, and must look it
_RATE_TONES: Final = {
    Counted.RECONCILES: "success",
    Counted.WRITES: "write",
    Counted.READS: "unknown",
    Counted.ERRORS: "error",
    Counted.WARNINGS: "warning",
}


class Key(NamedTuple):
    """The legend of one lane."""

    area: QRectF  # of the load below it
    entries: list[tuple[str, str]]  # colours and words


def rate_edges(scene: Scene) -> Array:
    """The slices in which rates are counted. Under a tenth of a second, or a clock's tick, a count says little."""
    shortest = max(min(SECOND / 10, scene.view.length / 10), scene.chart.resolution)
    return slice_edges(scene.view, round_step(max(_RATE_BAR * scene.pixel, shortest)))


def counted_in(scene: Scene, lane: int) -> str:
    """What the lane of a controller or a client counts. Of a field manager only the stored writes are known."""
    if scene.chart.lane_kind[lane] == LaneKind.CONTROLLER:
        return "reconcile"
    return "write" if scene.chart.timeline.clients.manager_only[scene.chart.subject(lane)[1]] else "request"


def has_only_rate(scene: Scene, lane: int) -> bool:
    """A log in whole seconds does not show how long a controller's workers were busy."""
    kind, row = scene.chart.subject(lane)
    if kind is LaneKind.CLIENT:
        return True
    is_coarse = scene.chart.timeline.controllers.timestamp_resolution[row] >= SECOND
    return bool(is_coarse and not len(scene.page.content.load(lane)[1]))


def paint_activity(draw: BatchPainter, activity: Activity, span: Span, area: QRectF, strength: float = 1) -> set[Look]:
    """Stacked by outcome, on a square-root scale so that a burst does not flatten all else. Gives the looks drawn."""
    edges = slice_edges(span, max(round(span.length / area.width() * _BAR), 1))
    x = np.clip(area.left() + (edges - span.start) / span.length * area.width(), area.left(), area.right())
    counts = {look: count for look, density in activity.items() if (count := density.touching(edges)).any()}
    if not counts:
        return set()
    total = np.maximum(sum(counts.values()), 1)
    least = {look: (count > 0) * (2.0 if look in TROUBLE else 1.0) for look, count in counts.items()}
    spare = (area.height() - sum(least.values())) * np.sqrt(
        total / total.max(initial=_FULL_HEIGHT if strength < 1 else 1)
    )
    foot = np.full(len(total), area.bottom())
    for look, count in counts.items():
        top, some = np.rint(foot - least[look] - spare * count / total), count > 0
        colour = draw.tint(
            colour_of(draw.theme, look), min(strength, 0.35 if look in (Look.WRITE, Look.NORMAL_EVENT) else 1)
        )
        draw.rects(colour, x[:-1][some], top[some], x[1:][some], foot[some])
        foot = top
    return set(counts)


def paint_overview(draw: BatchPainter, scene: Scene, layers: Layers) -> None:
    theme, area = scene.theme, scene.overview_area
    left, right = (round(float(scene.overview_x(time))) for time in scene.view)
    window = QRectF(min(left, area.right() - 2), area.top(), max(right - left, 2), area.height())
    draw.fill(theme.panel, QRectF(0, 0, scene.width, area.height()))
    draw.fill(theme.canvas, window)
    if not scene.live:
        cut = scene.chart.timeline.recording.cut
        what = "Whole log" if cut.since is None and cut.until is None else "This part"
        draw.text(
            f"{what}, {format_duration(scene.chart.timeline.span.length)}",
            8,
            area.center().y(),
            theme.muted,
            Type.SMALL,
        )
    if len(gaps := scene.chart.timeline.gaps):
        draw.rects(gap_fill(draw), scene.overview_x(gaps.start), 0, scene.overview_x(gaps.end), area.bottom())
    activity, bars = scene.page.content.overview, area.adjusted(0, 3, 0, -1)
    layers.paint(draw, "overview", area, lambda draw: paint_activity(draw, activity, scene.chart.whole, bars))
    draw.fill(theme.panel, QRectF(area.left(), 0, window.left() - area.left(), area.height()), 0.45)
    draw.fill(theme.panel, QRectF(window.right(), 0, area.right() - window.right(), area.height()), 0.45)
    draw.rule(theme.border, 0, scene.width, area.bottom() - draw.hairline)
    if scene.range:
        start, end = (float(scene.overview_x(time)) for time in scene.range)
        draw.fill(theme.accent, QRectF(start, 0, max(end - start, 1), area.height()), 0.15)
    edges = np.array([window.left(), window.right()])
    draw.rects(theme.accent, edges, 0, edges + 1, area.bottom())
    draw.rects(theme.accent, edges - 1, area.center().y() - 5, edges + 2, area.center().y() + 5)


def paint_loads(draw: BatchPainter, scene: Scene) -> list[Key]:
    """Gives the key of each, for `paint_key`."""
    lanes = scene.layout.lanes
    rows = scene.rows[scene.chart.lane_kind[lanes.lane[scene.rows]] >= LaneKind.CONTROLLER]
    rows = rows[lanes.height[rows] * scene.stretch >= 1.7 * _KEY_HEIGHT]
    keys = []
    for row in rows.tolist():
        top, foot = scene.y(lanes.top[row]) + _KEY_HEIGHT, scene.y(lanes.top[row] + lanes.height[row]) - 1
        area, lane = QRectF(scene.left, top, scene.plot.width(), foot - top), int(lanes.lane[row])
        paint = _paint_rate if has_only_rate(scene, lane) else _paint_workers
        keys.append(Key(area, paint(draw, scene, lane, area)))
    return keys


def _paint_workers(draw: BatchPainter, scene: Scene, lane: int, area: QRectF) -> list[tuple[str, str]]:
    """Waiting keys lie on top of the busy workers, each on a scale of its own."""
    theme, controllers = scene.theme, scene.chart.timeline.controllers
    controller = scene.chart.subject(lane)[1]
    edges = slice_edges(scene.view, max(round(_LOAD_BAR * scene.pixel), 1))
    load, workers = scene.page.content.load(lane), int(controllers.workers[controller])
    busy, waiting = (density.running(edges) for density in load)
    most_busy, most_waiting = (density.peak(scene.view) for density in load)
    height = area.height() / (2 if most_waiting else 1)
    # Only a full pool fills the track; one that is mostly idle is still given half of it.
    share = np.minimum(busy / max(min(workers, 2 * most_busy), most_busy, 1), 1)
    x, ceiling = scene.x(edges), area.bottom() - height
    is_logged = controllers.has_exact_bounds[controller]
    fill = theme.success if is_logged else hatching(theme.success, theme.canvas, draw.ratio)
    ran = load[0].touching(edges) > 0
    _paint_columns(draw, fill, x, area.bottom(), np.maximum(share * height, 2 * ran))
    peak = f"up to {most_busy:,} busy" if is_logged else f"up to {most_busy:,} busy (estimated)"
    words = [(theme.success, peak if most_busy else "no length in the log")] if ran.any() else []
    if most_waiting:
        _paint_columns(draw, theme.queued, x, ceiling - 1, np.minimum(waiting / most_waiting, 1) * (height - 1))
        words.append((theme.queued, f"up to {counted(most_waiting, 'key')} waiting"))
    return words


def _paint_rate(draw: BatchPainter, scene: Scene, lane: int, area: QRectF) -> list[tuple[str, str]]:
    edges, focus = rate_edges(scene), scene.page.focus
    counts = scene.page.content.load(lane)[0].ending(edges)
    if not counts.any():
        return []
    colour = scene.theme.write if scene.chart.lane_kind[lane] == LaneKind.CLIENT else scene.theme.success
    share = _counts(focus.sent[lane], edges) if focus and lane in focus.sent else None
    _paint_bars(draw, colour, scene.x(edges), area, counts, share, 1)
    return [(colour, f"{counted_in(scene, lane)}s, {_peak_words(counts, edges)}")]


def paint_rates(draw: BatchPainter, scene: Scene, layers: Layers) -> None:
    """Each on a scale of its own, which its peak gives."""
    theme, area, focus, edges = scene.theme, scene.rates_area, scene.page.focus, rate_edges(scene)
    known, x = [rate for rate, is_known in scene.chart.counted.items() if is_known], scene.x(edges)
    with draw.clipped(area):
        peaks = []
        for place, rate in enumerate(known):
            counts = _counts(scene.page.content.times[rate], edges)
            row = QRectF(area.left(), area.top() + 2 + place * RATE_ROW, area.width(), RATE_ROW - 2)
            share = _counts(focus.times[rate], edges) if focus else None
            _paint_bars(draw, getattr(theme, _RATE_TONES[rate]), x, row, counts, share, _FOR_A_RATE)
            draw.rule(theme.grid, row.left(), row.right(), row.bottom())
            peaks.append((rate, _peak_words(counts, edges)))
    names = QRectF(0, area.top(), scene.left, area.height())
    layers.paint(draw, tuple(peaks), names, lambda draw: _paint_rate_names(draw, names, peaks))
    if unknown := [rate.value for rate in scene.chart.counted if rate not in known]:
        words = f"These logs do not show {listed(unknown).replace(' and ', ' or ')}."
        draw.text(words, 8, area.top() + 1 + (len(known) + 0.5) * RATE_ROW, theme.muted, Type.SMALL, scene.width - 16)
    draw.rule(theme.border, 0, scene.width, area.top())


def _paint_rate_names(draw: BatchPainter, area: QRectF, peaks: list[tuple[Counted, str]]) -> None:
    for place, (rate, words) in enumerate(peaks):
        y, right = area.top() + 1 + (place + 0.5) * RATE_ROW, area.right() - 7 - width_of(words, Type.SMALL)
        draw.text(rate.value, 8, y, draw.theme.text, Type.SMALL, right - 12)
        draw.text(words, right, y, draw.theme.muted, Type.SMALL)


def _counts(times: Array, edges: Array) -> Array:
    return np.diff(np.searchsorted(times, edges))


def _paint_bars(
    draw: BatchPainter, colour: str, x: Array, area: QRectF, counts: Array, share: Array | None, least: int
) -> None:
    """A `share` of the counts stands out from the rest. The scale reaches `least` or more."""
    unit = area.height() / counts.max(initial=least)
    _paint_columns(draw, draw.tint(colour, 0.7 if share is None else 0.22), x, area.bottom(), counts * unit, gap=1)
    if share is not None:
        _paint_columns(draw, colour, x, area.bottom(), share * unit, gap=1)


def _peak_words(counts: Array, edges: Array) -> str:
    most, step = int(counts.max()), int(edges[1] - edges[0])
    if most >= _FOR_A_RATE or (most and step >= SECOND):
        return f"peak {format_rate(most, step)}"
    return f"{counts.sum():,} in view" if most else "none"


def _paint_columns(draw: BatchPainter, fill: Fill, x: Array, foot: float, heights: Array, gap: int = 0) -> None:
    some = heights > 0
    draw.rects(fill, x[:-1][some], foot - np.ceil(heights[some]), x[1:][some] - gap, foot)


def paint_key(draw: BatchPainter, key: Key) -> None:
    x, y = key.area.right(), key.area.top() - _KEY_HEIGHT / 2
    for colour, text in reversed(key.entries):
        width = width_of(text, Type.CAPTION) + 17
        x -= width
        draw.fill(draw.theme.canvas, QRectF(x, y - 5, width + 1, 11))
        draw.fill(colour, QRectF(round(x) + 4, y - 3, 6, 6))
        draw.text(text, x + 13, y, draw.theme.muted, Type.CAPTION)
