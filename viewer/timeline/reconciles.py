"""Log lines to reconciles: their bounds, outcomes and ids.

A reconcile id or a counter says which lines belong together. Without one, a key's lines are cut at starts and ends;
and where a log marks neither, at a repeated message or a long silence.
"""

import re
from dataclasses import replace

import numpy as np

from viewer.model.arrays import (
    distinct_rows,
    first_of_each,
    group_ids,
    last_marked,
    last_of_each,
    lookup,
    mask_of,
    next_marked,
    previous_in_group,
    rank_in_group,
    run_starts,
    sorted_order,
)
from viewer.model.reconciles import Controllers, Outcome, Queue, Reconciles
from viewer.model.recording import Level, Mark
from viewer.model.strings import Strings
from viewer.model.table import NONE, Array, Choice, Duration, Flag, Row, SmallNumber, Table, Text, Time
from viewer.model.timeline import Timeline
from viewer.model.units import MILLISECOND, SECOND
from viewer.timeline.controllers import are_uuids, is_end
from viewer.timeline.processes import Sessions, previous_of_key

_NUMBER = re.compile(r"\d+")
_TELLING_LENGTH = 160  # what follows in a message is data
_SAME_MOMENT = 2 * MILLISECOND  # two lines about one moment; the shortest backoff is longer
_LONG_SILENCE = 10 * SECOND


class ReconcileLines(Table):
    """The lines that name a key or a reconcile, in the order of their writing."""

    line: Row
    controller: Row
    session: SmallNumber
    object: Row
    time: Time
    mark: Choice
    message: Text
    elapsed: Duration
    reconcile_id: Text
    has_uuid: Flag


def find_reconcile_lines(timeline: Timeline, order: Array, subject: Array) -> tuple[ReconcileLines, Array]:
    """The lines of reconciles, without objects yet, and for each the line that best names its key."""
    logs, lines = timeline.recording.logs, timeline.lines
    rows = order[(subject[order] != NONE) & (logs.time[order] != NONE)]
    named, ids = subject[rows], logs.reconcile_id[subject[rows]]
    work = ReconcileLines.of(
        len(rows),
        line=rows,
        controller=lines.controller[rows],
        session=lines.session[rows],
        reconcile_id=ids,
        has_uuid=are_uuids(timeline.strings, ids),
        # The framework's own lines bound the reconcile that they enclose.
        mark=np.where(named == rows, logs.mark[rows], Mark.NOTHING),
        **{name: getattr(logs, name)[rows] for name in ("time", "message", "elapsed")},
    )
    naming = np.arange(len(work))
    nameless = logs.name[named] == 0
    if nameless.any():
        reconcile = group_ids(work.reconcile_id, np.where(work.has_uuid, NONE, work.session))[0]
        donor = first_of_each(reconcile, ~nameless, len(work))[reconcile]
        naming = np.where(nameless & (donor != NONE), donor, naming)
    return work, named[naming]


def _number_reconciles(strings: Strings, work: ReconcileLines) -> Array:
    """For each line a number that its reconcile shares, or NONE for a line between reconciles."""
    reconcile = np.where(work.has_uuid, work.reconcile_id, NONE).astype(np.int64)
    if work.has_uuid.all():
        return reconcile
    key = group_ids(work.session, work.object)[0]
    reconcile = _with_enclosed(key, reconcile)
    counted = np.flatnonzero((reconcile == NONE) & (work.reconcile_id != 0))
    reconcile[counted] = reconcile.max(initial=0) + 1 + group_ids(key[counted], work.reconcile_id[counted])[0]
    reconcile = _with_enclosed(key, reconcile)
    loose = np.flatnonzero(reconcile == NONE)
    loose = loose[sorted_order(key[loose])]
    cut = _cut_by_key(strings, work, loose, key[loose])
    reconcile[loose] = np.where(cut == NONE, NONE, reconcile.max(initial=0) + 1 + cut)
    return _with_closing_errors(work, key, reconcile)


def _with_enclosed(key: Array, reconcile: Array) -> Array:
    """A line joins the reconcile of its key whose own lines stand before and after it."""
    before, after = (lookup(reconcile, find(reconcile != NONE, key)) for find in (last_marked, next_marked))
    return np.where((reconcile == NONE) & (before == after), before, reconcile)


def _with_closing_errors(work: ReconcileLines, key: Array, reconcile: Array) -> Array:
    """The framework's error line has an id of its own, but ends the reconcile that the program was telling of."""
    earlier = last_marked(reconcile != NONE, key)
    closes = work.has_uuid & (work.mark == Mark.ERROR) & (earlier != NONE) & (reconcile != reconcile[earlier])
    closes &= ~work.has_uuid[earlier] & (work.time - work.time[earlier] <= _LONG_SILENCE)
    renumbered = np.append(np.arange(reconcile.max() + 1), NONE)
    renumbered[reconcile[earlier[closes]]] = reconcile[closes]
    return renumbered[reconcile]


def _cut_by_key(strings: Strings, work: ReconcileLines, rows: Array, key: Array) -> Array:
    lines, controllers = work.take(rows), int(work.controller.max()) + 1
    starts, ends = lines.mark == Mark.START, is_end(lines.mark)
    gap = np.diff(lines.time, prepend=0)
    marks_starts = mask_of(work.controller[work.mark == Mark.START], controllers)[lines.controller]
    good_ends = is_end(work.mark) & (work.mark != Mark.ERROR)
    marks_ends = mask_of(work.controller[good_ends], controllers)[lines.controller]

    # One start or end is often told twice, by the program and by its framework, in other words.
    reworded = (lines.message != np.roll(lines.message, 1)) & (gap <= np.maximum(lines.elapsed, _SAME_MOMENT))
    restates_end = ends & reworded & ((lines.elapsed == NONE) | (lines.elapsed > gap))
    restates_start = np.roll(starts, 1) & reworded
    opens = run_starts(key) | (starts & ~restates_start) | (np.roll(ends, 1) & ~restates_end)
    unmarked = ~marks_starts & ~marks_ends
    opens |= unmarked & (gap > _LONG_SILENCE)
    opens |= _repeats(strings, lines, opens, unmarked & ~((gap > 0) & (gap < _SAME_MOMENT) & ~reworded))

    cut = np.cumsum(opens) - 1
    bounded = mask_of(cut[starts | ends], len(cut))[cut]
    has_bounded = mask_of(key[starts | ends], len(work))[key] | np.isin(
        lines.object, work.object[work.reconcile_id != 0]
    )
    return np.where(marks_starts & ~bounded & has_bounded, NONE, cut)


def _repeats(strings: Strings, lines: ReconcileLines, opens: Array, eligible: Array) -> Array:
    """The lines whose message was already written since their reconcile began."""
    repeats = np.zeros(len(lines), bool)
    if not eligible.any():
        return repeats
    shapes: dict[str, int] = {}
    shape = strings.apply(lines.message, lambda text: shapes.setdefault(_shape(text), len(shapes)), np.int32)
    earlier, opening = previous_in_group(shape), last_marked(opens, np.zeros(len(lines), np.int8))
    # Lines in a row that differ only in their numbers are one reconcile going through its children.
    eligible = eligible & ((earlier != np.arange(len(lines)) - 1) | (lines.message == lines.message[earlier]))
    rows = np.flatnonzero(eligible & ~opens & (earlier >= opening))
    began = NONE
    for row, twin in zip(rows.tolist(), earlier[rows].tolist(), strict=True):
        if twin >= began:
            repeats[row], began = True, row
    return repeats


def _shape(message: str) -> str:
    return _NUMBER.sub("", message[:_TELLING_LENGTH])[: _TELLING_LENGTH // 2]


_OUTCOMES = {
    Mark.SUCCESS: Outcome.SUCCESS,
    Mark.REQUEUE_AFTER: Outcome.REQUEUE_AFTER,
    Mark.REQUEUE: Outcome.REQUEUE,
    Mark.ERROR: Outcome.ERROR,
}
_NEARLY_ALL = 0.9  # a log may lose a few lines and still count as complete
_QUEUE_DUMP_PERIOD = 10 * SECOND


def with_reconciles(timeline: Timeline, work: ReconcileLines) -> Timeline:
    reconcile = _number_reconciles(timeline.strings, work)
    work, reconcile = work.take(reconcile != NONE), reconcile[reconcile != NONE]
    first = distinct_rows(first_of_each(reconcile, reconcile != NONE, reconcile.max(initial=0) + 1))
    ranks = np.empty(reconcile.max(initial=0) + 1, np.int64)
    ranks[reconcile[first]] = np.arange(len(first))
    reconcile = ranks[reconcile]

    reconciles = _bounded(timeline, work, reconcile, first)
    uuids = lookup(work.reconcile_id, first_of_each(reconcile, work.has_uuid, len(first)), 0)
    previous = previous_of_key(reconciles)
    is_last = ~mask_of(previous, len(previous))
    reconciles = reconciles.updated(start=_after_previous(reconciles, previous, work.time[first]))
    controllers = _with_completeness(timeline.controllers, reconciles, previous == NONE, is_last)
    last_heard = Sessions(timeline).last_heard[reconciles.session]
    hanging = controllers.verbose[reconciles.controller] & ~reconciles.end_logged & is_last
    reconciles = reconciles.updated(
        id=_ids(timeline, reconciles, uuids, work.time[first]),
        end=np.where(hanging, np.maximum(last_heard, reconciles.end), reconciles.end),
    )

    order = sorted_order(reconciles.start)
    of_line = np.full(len(timeline.lines), NONE)
    of_line[work.line] = np.argsort(order)[reconcile]
    return replace(
        timeline,
        reconciles=reconciles.take(order),
        lines=timeline.lines.updated(reconcile=of_line),
        controllers=_with_kinds_and_queues(timeline, controllers, reconciles, uuids != 0, last_heard),
    )


def _bounded(timeline: Timeline, work: ReconcileLines, reconcile: Array, first: Array) -> Reconciles:
    logs, count = timeline.recording.logs, len(first)

    def last(mask: Array) -> Array:
        return last_of_each(reconcile, mask, count)

    ends = is_end(work.mark)
    last_line, end, timed = last(reconcile != NONE), last(ends), last(ends & (work.elapsed != NONE))
    opened = mask_of(reconcile[work.mark == Mark.START], count)
    from_duration = (timed != NONE) & ~opened
    told = np.array([_OUTCOMES.get(mark, Outcome.UNKNOWN) for mark in Mark], np.uint8)[work.mark]
    # A log that marks no ends at all has only its level to tell of a failure.
    unmarked = ~mask_of(work.controller[ends | work.has_uuid], len(timeline.controllers))[work.controller]
    told[unmarked & (logs.level[work.line] == Level.ERROR)] = Outcome.ERROR
    outcome = np.zeros(count, np.uint8)
    np.maximum.at(outcome, reconcile, told)

    failure = lookup(work.line, last(told == Outcome.ERROR))
    error = np.where(lookup(logs.error, failure, 0) != 0, lookup(logs.error, failure), lookup(logs.message, failure, 0))
    stated = lookup(logs.delay, lookup(work.line, last((logs.delay[work.line] != NONE) & (told == outcome[reconcile]))))
    return Reconciles.of(
        count,
        controller=work.controller[first],
        session=work.session[first],
        object=work.object[first],
        start=np.where(from_duration, lookup(work.time - work.elapsed, timed), work.time[first]),
        end=work.time[np.where(end != NONE, end, last_line)],
        start_logged=opened | from_duration,
        end_logged=end != NONE,
        outcome=outcome,
        delay=stated,
        delay_logged=stated != NONE,
        error=error,
        first_record=logs.record[work.line[first]],
        last_record=logs.record[work.line[last_line]],
    )


def _after_previous(reconciles: Reconciles, previous: Array, first_line: Array) -> Array:
    """A start worked out from a rounded duration must not reach into the reconcile before."""
    return np.maximum(reconciles.start, np.minimum(lookup(reconciles.end, previous), first_line))


def _with_completeness(
    controllers: Controllers, reconciles: Reconciles, is_first: Array, is_last: Array
) -> Controllers:
    def count(mask: Array) -> Array:
        return np.bincount(reconciles.controller[mask], minlength=len(controllers))

    whole = reconciles.start_logged & reconciles.end_logged
    # The edges of a log may cut a key's first and last reconcile, but no more of those than there are workers.
    cut_off = count((reconciles.end_logged & is_first | reconciles.start_logged & is_last) & ~whole)
    excused = np.minimum(cut_off, 2 * np.maximum(controllers.workers, 1))
    enough = count(whole) >= _NEARLY_ALL * (count(whole) + count(~whole) - excused)
    verbose = enough & (count(whole) > 0)
    return controllers.updated(
        verbose=verbose, has_exact_bounds=verbose & (controllers.timestamp_resolution <= MILLISECOND)
    )


def _with_kinds_and_queues(
    timeline: Timeline, controllers: Controllers, reconciles: Reconciles, has_uuid: Array, last_heard: Array
) -> Controllers:
    first = first_of_each(reconciles.controller, reconciles.object != NONE, len(controllers))
    kind = np.where(first != NONE, lookup(timeline.objects.kind, lookup(reconciles.object, first)), controllers.kind)
    # At the verbosity that shows every reconcile, the priority queue would have dumped its items by now.
    lasted = last_heard - reconciles.start > _QUEUE_DUMP_PERIOD + SECOND
    by_framework = has_uuid & (reconciles.outcome != Outcome.ERROR) & reconciles.end_logged
    classic = mask_of(reconciles.controller[lasted & by_framework], len(controllers)) & controllers.verbose
    queue = np.where(classic & (controllers.queue == Queue.UNKNOWN), Queue.CLASSIC, controllers.queue)
    return controllers.updated(kind=kind, queue=queue)


def _ids(timeline: Timeline, reconciles: Reconciles, uuids: Array, stamps: Array) -> Array:
    """The log's own UUID, or else one from the stamp of the first line."""
    rows = np.flatnonzero(uuids == 0)
    ids = uuids.copy()
    ids[rows] = ids_by_time(timeline, reconciles.controller[rows], reconciles.object[rows], stamps[rows])
    return ids


def ids_by_time(timeline: Timeline, controller: Array, objects: Array, times: Array, label: str = "") -> Array:
    """Such as `kiln/shop/k1#20260304T101501.250`, with `-2` for the second in that millisecond.

    No other reconcile has a say in an id, so it stays when the input is cut or grows.
    """
    if not len(times):
        return np.zeros(0, np.int32)
    names, milliseconds = timeline.controllers.name[controller], times // MILLISECOND
    key, first = group_ids(names, timeline.objects.namespace[objects], timeline.objects.name[objects])
    stems = [f"{timeline.strings[names[row]]}/{timeline.object_path(objects[row])}#{label}" for row in first]
    stamps = np.datetime_as_string(milliseconds.astype("datetime64[ms]")).tolist()
    repeats = rank_in_group(group_ids(key, milliseconds)[0]).tolist()
    return timeline.strings.intern_all(
        stems[each] + stamp.replace("-", "").replace(":", "") + (f"-{repeat + 1}" if repeat else "")
        for each, stamp, repeat in zip(key.tolist(), stamps, repeats, strict=True)
    )
