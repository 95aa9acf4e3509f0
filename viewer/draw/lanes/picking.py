"""What the pointer or a key picks on the lanes, and what the tooltip says about it, as plain text."""

from enum import Enum, auto
from typing import Final, NamedTuple

import numpy as np
from PySide6.QtCore import QPointF

from viewer.draw.lanes.axis import marker_words, shown_markers
from viewer.draw.lanes.chart import LaneKind
from viewer.draw.lanes.marks import EVENTS, OUTCOMES, POINTS, TROUBLE, Look, among
from viewer.draw.lanes.notes import note_hint
from viewer.draw.lanes.scene import Scene
from viewer.draw.lanes.selection import ArrowType
from viewer.draw.lanes.shapes import BAR, BURSTS, ESTIMATES, LOOKS, Seen
from viewer.draw.lanes.strips import counted_in, has_only_rate, rate_edges
from viewer.draw.lanes.ticks import time_on_clock
from viewer.model.items import Item, ItemKind
from viewer.model.legible import shortened
from viewer.model.masking import mask
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span, Timeline
from viewer.model.units import counted, format_duration, format_rate
from viewer.queries.operations import operations_of
from viewer.report import wording

_REACH: Final = 5  # pixels by which a pointer may miss
_GLYPH_RADIUS: Final = 4


class Part(Enum):
    NOTHING = auto()
    OVERVIEW = auto()
    CLOCK = auto()  # the corner that names the axis
    AXIS = auto()
    RATES = auto()
    MARKER = auto()
    NOTES = auto()
    HEADER = auto()
    LABEL = auto()
    PLOT = auto()
    LEGEND = auto()


class Hit(NamedTuple):
    part: Part = Part.NOTHING
    group: int = NONE
    lane: int = NONE
    mark: int = NONE
    marker: int = NONE
    gap: int = NONE

    def item(self, scene: Scene) -> Item | None:
        if self.mark != NONE:
            return scene.chart.item(self.mark)
        if self.marker != NONE:
            return Item(ItemKind.MARKER, self.marker)
        if self.gap != NONE:
            return Item(ItemKind.RECORD, int(scene.chart.timeline.gaps.record[self.gap]))
        if self.part is Part.LABEL:
            return scene.chart.item_of_lane(self.lane)
        return None


def hit_at(scene: Scene, point: QPointF) -> Hit:
    x, y = point.x(), point.y()
    if y >= scene.plot.bottom():
        return Hit(Part.LEGEND)
    if y >= scene.plot.top():
        return _in_body(scene, x, y)
    if y < scene.axis_area.top():
        return Hit(Part.OVERVIEW if x >= scene.left - _REACH else Part.NOTHING)
    if scene.rates_area.top() <= y < scene.rates_area.bottom() and x >= scene.left:
        return Hit(Part.RATES)
    if x < scene.left:
        return Hit(Part.CLOCK if y < scene.axis_area.bottom() else Part.NOTHING)
    if y >= scene.note_area.top():
        return Hit(Part.NOTES)
    if scene.marker_area.top() <= y < scene.marker_area.bottom() and len(markers := shown_markers(scene)):
        distance = np.abs(scene.x(scene.chart.timeline.markers.time[markers]) - x)
        if distance.min() <= _REACH + 1:
            return Hit(Part.MARKER, marker=int(markers[distance.argmin()]))
    return Hit(Part.AXIS)


def _in_body(scene: Scene, x: float, y: float) -> Hit:
    layout, height = scene.layout, scene.height_at(y)
    for group, top in scene.headers:
        if top <= y < top + scene.header_height and (x < scene.left or not scene.squeezed):
            return Hit(Part.HEADER, group)
    rows = layout.rows_between(height, height)
    if not len(rows):
        return Hit(Part.PLOT if x >= scene.left else Part.NOTHING)
    group, lane = int(layout.lanes.group[rows[0]]), int(layout.lanes.lane[rows[0]])
    if x < scene.left:
        return Hit(Part.LABEL, group, lane)
    mark = _nearest_mark(scene, x, y)
    if mark == NONE:
        return Hit(Part.PLOT, group, lane, gap=_gap_at(scene, rows[0], x))
    return Hit(Part.PLOT, group, int(scene.chart.mark_lane[mark]), mark)


def _gap_at(scene: Scene, row: int, x: float) -> int:
    gaps, own = scene.chart.timeline.gaps, scene.gaps[1][scene.gaps[0] == row]
    under = own[(scene.x(gaps.start[own]) - 1 <= x) & (x <= scene.x(gaps.end[own]) + 2)]
    return int(under[0]) if len(under) else NONE


def _nearest_mark(scene: Scene, x: float, y: float) -> int:
    """A glyph wins over the bar that it lies on, a bar over a wait, and of bars in one pixel the worst."""
    rows = scene.layout.rows_between(scene.height_at(y - 2), scene.height_at(y + 2))
    span = Span(scene.time(x - _REACH), scene.time(x + _REACH))
    found = scene.page.content.subset.within(scene.layout.tracks_in(rows), span)
    marks = scene.chart.marks
    look = marks.look[found]
    across = np.maximum(np.maximum(scene.x(marks.start[found]) - x, x - scene.x(marks.end[found])), 0)
    down, half = y - scene.mark_y(found), BAR * scene.stretch
    is_point, is_bar = among(look, POINTS), among(look, tuple(OUTCOMES.values()))
    # Throttling is drawn along the foot of its reconcile.
    beside = np.where(look == Look.THROTTLED, 2 * np.abs(down - half), np.maximum(np.abs(down) - half, 0))
    miss = np.where(is_point, np.hypot(across, down) - _GLYPH_RADIUS, np.hypot(np.floor(across), beside / 2))
    handicap = np.select([is_point | is_bar, look == Look.THROTTLED], [0, np.where(down >= half, -1.5, _REACH)], 3)
    near = np.flatnonzero(miss <= _REACH)
    return int(found[near[(miss + handicap - look / 100)[near].argmin()]]) if len(near) else NONE


_ARROWS: Final = [
    ("unsure arrows", "dashed; from 50% to 90% likely"),
    ("arrows not drawn", "under 50% likely, filtered out, or too far off screen"),
]
_LONGEST_ERROR: Final = 80  # characters


def hint_for(scene: Scene, seen: Seen, hit: Hit, x: float) -> str:
    if hit.mark != NONE:
        # It would hide the selection's arrows, and the inspector says more.
        return "" if hit.mark == scene.selection.mark else mark_hint(scene, hit.mark)
    if hit.gap != NONE:
        timeline = scene.chart.timeline
        return f"{wording.describe_gap(timeline, hit.gap)}\n{wording.describe_gap_loss(timeline, hit.gap)}"
    match hit.part:
        case Part.MARKER:
            return f"{marker_words(scene, hit.marker)}\n{_marker_time(scene, hit.marker)}"
        case Part.NOTES:
            return note_hint(scene, x)
        case Part.LABEL:
            return lane_hint(scene, hit.lane)
        case Part.HEADER:
            return f"{scene.layout.key(hit.group)[1]}\n{counted(int(scene.layout.groups.lanes[hit.group]), 'lane')}"
        case Part.PLOT if hit.lane != NONE and scene.chart.lane_kind[hit.lane] >= LaneKind.CONTROLLER:
            return _load_hint(scene, hit.lane, scene.time(x))
        case Part.AXIS | Part.RATES:
            return _when(scene, scene.time(x)) + _rates_hint(scene, scene.time(x)) * (hit.part is Part.RATES)
        case Part.CLOCK:
            return "Click for relative, UTC or local time"
        case Part.LEGEND:
            entries = [words for look, words in LOOKS.items() if look in seen.looks] + [ESTIMATES] * seen.estimates
            entries += [BURSTS] * seen.bursts + _ARROWS * bool(seen.note)
            return "\n".join(f"{name}: {meaning}" for name, meaning in entries)
    return ""


def _when(scene: Scene, time: int) -> str:
    return time_on_clock(time, scene.clock, scene.chart.timeline.span)


def _marker_time(scene: Scene, marker: int) -> str:
    timeline, operations = scene.chart.timeline, operations_of(scene.chart.timeline)
    edit = operations.of_change(timeline.markers.change[marker])
    if edit != NONE and operations.is_rough[edit]:
        return wording.describe_rough_time(timeline, edit)
    return _when(scene, timeline.markers.time[marker])


def lane_hint(scene: Scene, lane: int) -> str:
    content, (kind, row) = scene.page.content, scene.chart.subject(lane)
    title = scene.chart.timeline.object_label(row) if kind is LaneKind.OBJECT else scene.chart.key(lane)[-1]
    if kind >= LaneKind.CONTROLLER:
        figures = {counted_in(scene, lane): content.events[lane]}
        if kind is LaneKind.CLIENT and scene.chart.timeline.clients.manager_only[row]:
            title += f"\n{wording.MANAGER_NOTE}"
    else:
        figures = {
            "reconcile": content.reconciles[lane],
            "write": content.events[lane]
            - content.reconciles[lane]
            - content.conflicts[lane]
            + content.contended[lane],
            "error": content.errors[lane],
            "conflict": content.conflicts[lane],
            "Warning Event": content.warnings[lane],
            "Normal Event": content.normal_events[lane],
        }
    return f"{title}\n" + ", ".join(counted(int(count), noun) for noun, count in figures.items() if count)


def mark_hint(scene: Scene, mark: int) -> str:
    marks, timeline, item = scene.chart.marks, scene.chart.timeline, scene.chart.item(mark)
    describe = {
        ItemKind.RECONCILE: _reconcile,
        ItemKind.REQUEST: _write,
        ItemKind.CHANGE: _change,
        ItemKind.CONFLICT: _conflict,
        ItemKind.WAIT: _wait,
        ItemKind.OBJECT: _termination,
        ItemKind.EVENT: _event,
    }[item.kind]
    when, length = _when(scene, marks.start[mark]), marks.end[mark] - marks.start[mark]
    when += f", for {format_duration(length)}" * bool(length) + " (estimated)" * bool(marks.estimated[mark])
    if item.kind is ItemKind.EVENT:
        dated = wording.is_of_several_days(timeline.span)
        when = f"{wording.describe_moment(marks.start[mark], dated=dated, is_rough=True)} UTC"
    elif item.kind is ItemKind.CHANGE and marks.estimated[mark]:
        when = wording.describe_rough_time(timeline, operations_of(timeline).of_change(item.row))
    elif item.kind is ItemKind.OBJECT and marks.start[mark] == timeline.span.start:
        when = f"Already when the evidence begins, and for at least {format_duration(length)}"
    title, *details = describe(timeline, item.row)
    return "\n".join(filter(None, [title, when, *details]))


def _reconcile(timeline: Timeline, row: int) -> list[str]:
    triggers = timeline.triggers
    lines = [wording.describe_reconcile(timeline, row), f"Outcome: {wording.describe_outcome(timeline, row)}"]
    best = int(np.searchsorted(triggers.reconcile, np.int32(row)))
    if best < len(triggers) and triggers.reconcile[best] == row:
        sureness = wording.certainty(triggers.confidence[best], triggers.stated[best])
        lines.append(
            f"Woken by: {wording.describe_trigger(timeline, best)}" + f"; {sureness}" * bool(triggers.cause[best])
        )
    return [
        *lines,
        shortened(mask(timeline.strings[timeline.reconciles.error[row]]).partition("\n")[0], _LONGEST_ERROR),
    ]


def _change(timeline: Timeline, row: int) -> list[str]:
    return _write(timeline, operations_of(timeline).of_change(row))


def _write(timeline: Timeline, row: int) -> list[str]:
    operations = operations_of(timeline)
    code, sender = operations.code[row], operations.sender[row]
    lines = [
        wording.describe_request(timeline, row),
        f"{code} {wording.FAILURES[operations.failure[row]]}" * bool(code > 0),
        "Seen in a watch" * bool(operations.request[row] == NONE),
    ]
    if sender != NONE:
        sureness = wording.certainty(operations.sender_confidence[row])
        lines.append(f"Sent by: {wording.describe_reconcile(timeline, sender)}; {sureness}")
    return lines


def _conflict(timeline: Timeline, row: int) -> list[str]:
    conflicts = timeline.conflicts
    contended, loser, winner = conflicts.object[row], conflicts.reconcile[row], conflicts.winner_reconcile[row]
    lines = ["Conflict" if contended == NONE else f"Conflict on {timeline.object_label(contended)}"]
    if loser != NONE:
        lines.append(f"Lost by: {wording.describe_reconcile(timeline, loser)}")
    if winner != NONE:
        won = wording.describe_reconcile(timeline, winner)
    elif conflicts.winner_change[row] != NONE:
        won = wording.describe_change(timeline, conflicts.winner_change[row])
    else:
        return [*lines, "The winner is not known"]
    return [*lines, f"{'Won' if conflicts.winner_known[row] else 'Probably won'} by: {won}"]


def _wait(timeline: Timeline, row: int) -> list[str]:
    waits = timeline.waits
    title = wording.WAITS[waits.kind[row]].capitalize()
    if waits.due[row] != NONE:
        title += f" of {format_duration(waits.due[row] - waits.start[row])}"
    return [
        title,
        "" if waits.object[row] == NONE else timeline.object_label(waits.object[row]),
        "An event came before it was due" * bool(waits.overtaken[row]),
        "The log ends before it does" * bool(waits.pending[row]),
    ]


def _event(timeline: Timeline, row: int) -> list[str]:
    events = timeline.events
    about = "" if events.object[row] == NONE else f" on {timeline.object_label(events.object[row])}"
    message = mask(timeline.strings[events.message[row]]).partition("\n")[0]
    return [wording.describe_event(timeline, row) + about, shortened(message, 2 * _LONGEST_ERROR)]


def _termination(timeline: Timeline, row: int) -> list[str]:
    return [f"{timeline.object_label(row)} is being deleted"]


def _load_hint(scene: Scene, lane: int, time: int) -> str:
    load, title = scene.page.content.load(lane), scene.chart.key(lane)[-1]
    if not has_only_rate(scene, lane):
        busy, waiting = (int(density.touching(np.array([time, time + 1]))[0]) for density in load)
        figures = f"{counted(busy, 'busy worker')}, {counted(waiting, 'key')} waiting"
    else:
        edges = _slice_at(scene, time)
        figures = _rate_words(counted_in(scene, lane), int(load[0].ending(edges)[0]), edges)
    return f"{title}\n{_when(scene, time)}\n{figures}"


def _rates_hint(scene: Scene, time: int) -> str:
    edges, times = _slice_at(scene, time), scene.page.content.times
    known = (rate for rate, is_known in scene.chart.counted.items() if is_known)
    counts = {rate.value.removesuffix("s"): int(np.diff(np.searchsorted(times[rate], edges))[0]) for rate in known}
    return "".join(f"\n{_rate_words(noun, count, edges)}" for noun, count in counts.items())


def _slice_at(scene: Scene, time: int) -> Array:
    step = int(np.diff(rate_edges(scene))[0])
    return np.array([0, step]) + time // step * step


def _rate_words(noun: str, count: int, edges: Array) -> str:
    step = int(edges[1] - edges[0])
    return f"{counted(count, noun)} in {format_duration(step)}: {format_rate(count, step)}"


def along_lane(scene: Scene, direction: int) -> int:
    """From a reconcile to the next reconcile, and from a write to the next write."""
    lane = scene.selection.lane
    if lane == NONE and len(scene.rows):
        lane = int(scene.layout.lanes.lane[scene.rows[0]])
    return _next(scene, _events_in(scene, lane), direction)


def to_error(scene: Scene, direction: int) -> int:
    """Through failed reconciles, or where there are none through conflicts and refused writes. It wraps around."""
    chart = scene.chart
    for looks in ((Look.ERROR,), TROUBLE):
        found = np.flatnonzero(among(chart.marks.look, looks) & scene.page.content.subset.includes)
        found = found[~np.isnan(scene.layout.track_y[chart.index.track[found]])]
        if len(found):
            mark = _next(scene, found, direction)
            return _earliest(scene, found, direction) if mark == NONE else mark
    return NONE


def to_cause(scene: Scene) -> int:
    """Links are in the order of falling confidence. A conflict's cause is its winner."""
    sources = scene.selection.links.source[scene.selection.links.target == scene.selection.mark]
    return int(sources[0]) if len(sources) else NONE


def to_effect(scene: Scene) -> int:
    """The first thing that it set off. A reconcile's own timer comes last, for `.` leads there too."""
    links = scene.selection.links.take(scene.selection.links.source == scene.selection.mark)
    writes = links.target[links.arrow_type == ArrowType.SENT]
    return _earliest(scene, writes if len(writes) else links.target, 1)


def across_lanes(scene: Scene, direction: int) -> tuple[int, int]:
    """The lane above or below, and its event nearest in time to the selected one, if one is selected."""
    lanes = scene.layout.lanes
    rows = np.flatnonzero((lanes.height > 0) & (lanes.lane < len(scene.chart.timeline.objects)))
    here = np.flatnonzero(lanes.lane[rows] == scene.selection.lane)
    if len(here):
        place = here[-1] + 1 if direction > 0 else here[0] - 1
    else:
        place = min(np.searchsorted(lanes.top[rows], scene.top), len(rows) - 1)
    if not 0 <= place < len(rows):
        return NONE, NONE
    lane, start = int(lanes.lane[rows[place]]), scene.chart.marks.start
    if scene.selection.mark == NONE or not len(events := _events_in(scene, lane)):
        return lane, NONE
    return lane, int(events[np.abs(start[events] - start[scene.selection.mark]).argmin()])


def _events_in(scene: Scene, lane: int) -> Array:
    """Those of the selected event's sort, if the lane has any; reconciles when nothing is selected."""
    marks = scene.chart.marks
    found = scene.page.content.subset.within(scene.chart.tracks_of(lane), scene.chart.whole)
    found = found[among(marks.look[found], EVENTS)]
    from_point = scene.selection.mark != NONE and marks.look[scene.selection.mark] in POINTS
    alike: Array = found[among(marks.look[found], POINTS) == from_point]
    return alike if len(alike) else found


def _next(scene: Scene, candidates: Array, direction: int) -> int:
    """After the selection, or else from the edge of the view on. Marks at one time go by their number."""
    start, mark = scene.chart.marks.start, scene.selection.mark
    if mark == NONE:
        return _earliest(scene, candidates[(start[candidates] - scene.view[direction < 0]) * direction >= 0], direction)
    ahead = (start[candidates] - start[mark]) * direction
    return _earliest(scene, candidates[(ahead > 0) | ((ahead == 0) & ((candidates - mark) * direction > 0))], direction)


def _earliest(scene: Scene, candidates: Array, direction: int) -> int:
    if not len(candidates):
        return NONE
    times = scene.chart.marks.start[candidates] * direction
    return int((candidates[times == times.min()] * direction).min() * direction)
