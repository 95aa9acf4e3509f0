"""Moments that explain a change of pace: starts and stops, a new leader, people's edits, and tests."""

from dataclasses import replace
from functools import partial

import numpy as np

from viewer.model.arrays import flags_at, group_ids, last_marked, lookup, previous_in_group, sorted_order
from viewer.model.objects import Effect, Role
from viewer.model.recording import Mark, Verb
from viewer.model.table import NONE, Array
from viewer.model.timeline import Marker, Markers, Timeline
from viewer.model.units import SECOND, counted

_ONE_LAUNCH = 5 * SECOND  # a program's controllers start, and stop, within this of each other
_ONE_EDIT = SECOND // 2  # `kubectl apply` of a folder is one edit


def with_markers(timeline: Timeline) -> Timeline:
    markers = Markers.concat([_launches(timeline), _new_leaders(timeline), _edits(timeline), _tests(timeline)])
    return replace(timeline, markers=markers.take(sorted_order(markers.time)))


def _launches(timeline: Timeline) -> Markers:
    logs, lines = timeline.recording.logs, timeline.lines
    rows = _marked(timeline, Mark.WORKERS_STARTED, Mark.SHUTDOWN, Mark.LEADER_LOST)
    starts = logs.mark[rows] == Mark.WORKERS_STARTED
    replica = group_ids(lines.process[rows], logs.pod[rows])[0]
    earlier = previous_in_group(replica)
    opens = (earlier == NONE) | (starts != starts[earlier])
    opens |= lines.time[rows] - lines.time[rows[earlier]] > _ONE_LAUNCH
    # In a crash loop the launches come close together, but the first controller of each starts again.
    started_before = last_marked(starts, lines.controller[rows])
    opening = np.where(opens, np.arange(len(rows)), last_marked(opens, replica))
    opens |= starts & (started_before >= opening) & (lines.controller[rows] == lines.controller[rows[opening]])

    # A controller that joins late has not restarted; one that was at work before has.
    first_work = np.full(len(timeline.controllers) + 1, np.iinfo(np.int64).max)
    np.minimum.at(first_work, timeline.reconciles.controller, timeline.reconciles.start)
    again = (started_before != NONE) | (
        first_work[lines.controller[rows]] < lines.time[rows] - logs.timestamp_resolution[rows]
    )
    kind = np.where(starts, np.where(again, Marker.RESTARTED, Marker.STARTED), Marker.STOPPED)[opens]
    return _of_lines(timeline, rows[opens], kind, [Marker(each).name.lower() for each in kind.tolist()])


def _new_leaders(timeline: Timeline) -> Markers:
    logs, lines, changes = timeline.recording.logs, timeline.lines, timeline.changes
    rows = _marked(timeline, Mark.LEADER_WON)
    earlier = previous_in_group(lines.process[rows])
    # The same pod winning again has restarted, which has a marker of its own.
    rows = rows[(earlier != NONE) & (logs.pod[rows] != logs.pod[rows[earlier]])]
    logged = _of_lines(timeline, rows, np.full(len(rows), Marker.LEADER_CHANGED), ["has a new leader"] * len(rows))

    leases = (changes.resource == timeline.strings.find("leases")) & (changes.object != NONE)
    renewals = np.flatnonzero(leases & (changes.effect < Effect.DELETING) & (changes.writer != NONE))
    before = lookup(renewals, previous_in_group(changes.object[renewals]))
    taken = renewals[(before != NONE) & (changes.writer[renewals] != changes.writer[before])]
    told = np.searchsorted(logged.time, changes.latest[taken] + np.array([[-_ONE_LAUNCH], [_ONE_LAUNCH]]))
    taken = taken[told[0] == told[1]]
    labels = (
        f"{timeline.client_label(changes.writer[row])} took {timeline.object_label(changes.object[row])}"
        for row in taken
    )
    return Markers.concat([logged, _of_changes(timeline, taken, Marker.LEADER_CHANGED, list(labels))])


def _edits(timeline: Timeline) -> Markers:
    changes = timeline.changes
    rows = np.flatnonzero(flags_at(timeline.clients.role == Role.PERSON, changes.writer) & ~changes.background)
    rows = rows[sorted_order(changes.writer[rows])]
    opens = np.diff(changes.earliest[rows], prepend=0) > _ONE_EDIT
    opens |= np.diff(changes.writer[rows], prepend=NONE) != 0
    sizes = np.diff(np.flatnonzero(opens), append=len(rows))
    edits, verb = changes.take(rows[opens]), lookup(timeline.requests.verb, changes.request[rows[opens]], 0)
    alike, first = group_ids(edits.writer, edits.object, edits.resource, edits.effect, verb, sizes)
    labels = list(map(partial(_edit_label, timeline), rows[opens][first].tolist(), sizes[first].tolist()))
    return _of_changes(timeline, rows[opens], Marker.EDIT, [labels[each] for each in alike.tolist()])


def _edit_label(timeline: Timeline, change: int, writes: int) -> str:
    changes = timeline.changes
    request = changes.request[change]
    deletes = request != NONE and timeline.requests.verb[request] >= Verb.DELETE
    verb = "deleted" if deletes else "created" if changes.effect[change] == Effect.CREATED else "edited"
    named = changes.object[change] != NONE
    target = timeline.object_label(changes.object[change]) if named else timeline.strings[changes.resource[change]]
    more = f", and made {counted(writes - 1, 'more write')}" if writes > 1 else ""
    return f"{timeline.client_label(changes.writer[change])} {verb} {target}{more}"


def _tests(timeline: Timeline) -> Markers:
    tests, strings = timeline.tests, timeline.strings
    parts = []
    for kind, time, rows, word in (
        (Marker.TEST_STARTED, tests.start, tests.start != NONE, "started"),
        (Marker.TEST_PASSED, tests.end, (tests.end != NONE) & (tests.result == strings.find("pass")), "passed"),
        (Marker.TEST_FAILED, tests.end, (tests.end != NONE) & (tests.result == strings.find("fail")), "failed"),
    ):
        labels = strings.intern_all(f"{name} {word}" for name in strings.texts(tests.name[rows]))
        parts.append(Markers.of(len(labels), time=time[rows], kind=kind, label=labels))
    return Markers.concat(parts)


def _marked(timeline: Timeline, *marks: Mark) -> Array:
    rows = np.flatnonzero(np.isin(timeline.recording.logs.mark, marks))
    return rows[sorted_order(timeline.lines.time[rows])]


def _of_lines(timeline: Timeline, rows: Array, kind: Array, words: list[str]) -> Markers:
    process, strings = timeline.lines.process[rows], timeline.strings
    names = strings.texts(timeline.processes.label[process])
    return Markers.of(
        len(rows),
        time=timeline.lines.time[rows],
        kind=kind,
        label=strings.intern_all(f"{name} {word}" for name, word in zip(names, words, strict=True)),
        process=process,
        record=timeline.recording.logs.record[rows],
    )


def _of_changes(timeline: Timeline, rows: Array, kind: Marker, labels: list[str]) -> Markers:
    changes = timeline.changes
    return Markers.of(
        len(rows),
        time=changes.earliest[rows],
        kind=kind,
        label=timeline.strings.intern_all(labels),
        change=rows,
        record=changes.record[rows],
    )
