"""Chrome trace JSON, as Perfetto opens it: reconciles, waits and operations as slices, and flows from cause to effect.

A trace knows processes and threads. Each controller becomes a process, and so does the API server; each object is a
thread in it. Viewers drop slices that overlap on one thread, so an object gets as many threads as that takes.
"""

import heapq
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Final, NamedTuple

import numpy as np

from viewer.model.arrays import group_ids, lookup
from viewer.model.masking import mask
from viewer.model.reconciles import LIKELY, Cause
from viewer.model.recording import Verb
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.model.units import MICROSECOND, format_time
from viewer.queries.operations import operations_of, reactions_of
from viewer.report.escaping import json_text
from viewer.report.excerpt import Excerpt
from viewer.report.tables import Cells, per_distinct, texts
from viewer.report.wording import FAILURES, OUTCOMES, WAITS, name_action

_Description = tuple[Cells, dict[str, Cells]]
"""The names of some slices and their arguments, as JSON values."""


_CLIENT_BASES: Final = ("logged", "unknown", "probably this field manager", "field manager")


@dataclass(frozen=True, eq=False)
class _Slices:
    category: str
    describe: Callable[[Array], _Description]
    rows: Array  # of its table, sorted
    pid: Array
    tid: Array
    start: Array  # microseconds
    length: Array

    def places_of(self, rows: Array) -> Array:
        """Where these rows of the table are among the slices, or NONE."""
        places = np.minimum(np.searchsorted(self.rows, rows), len(self.rows) - 1)
        return np.where(lookup(self.rows, places) == rows, places, NONE)


class _Tracks(NamedTuple):
    processes: list[tuple[int, str]]  # pid, and name as JSON
    threads: list[tuple[int, int, str]]  # pid, tid, name
    reconciles: _Slices
    waits: _Slices
    operations: _Slices


def _lay_out_tracks(excerpt: Excerpt) -> _Tracks:
    timeline, rows = excerpt.timeline, excerpt.rows
    # Open watches would cover everything, and leases and discovery are noise.
    operations = operations_of(timeline)
    asked = operations.among(rows)
    asked = asked[~operations.background[asked] & (operations.verb[asked] != Verb.WATCH)]
    reconciles, waits = timeline.reconciles.take(rows.reconciles), timeline.waits.take(rows.waits)
    requests = operations.take(asked)

    names = [*map(timeline.controller_label, range(len(timeline.controllers))), "Clients", "API server"]
    waiter = np.where(waits.controller == NONE, len(names) - 2, waits.controller)
    pid = 1 + np.concatenate([reconciles.controller, waiter, np.full(len(requests), len(names) - 1)])
    objects = np.concatenate([reconciles.object, waits.object, requests.object])
    start, end = (
        (np.concatenate(times) - timeline.span.start) // MICROSECOND
        for times in ([reconciles.start, waits.start, requests.start], [reconciles.end, waits.end, requests.end])
    )
    start = np.maximum(start, 0)
    length = np.maximum(end - start, 1)

    tid, firsts = group_ids(pid, objects, _levels(group_ids(pid, objects)[0], start, start + length))
    tid += len(names) + 1  # a thread with the number of a process would be taken for its main thread
    labels = per_distinct(
        objects[firsts], lambda row: _json("no one object" if row == NONE else timeline.object_label(row))
    )
    columns = [np.split(column, np.cumsum([len(reconciles), len(waits)])) for column in (pid, tid, start, length)]
    reconcile_places, wait_places, request_places = zip(*columns, strict=True)
    return _Tracks(
        [(number, _json(names[number - 1] or "controller")) for number in np.unique(pid).tolist()],
        list(zip(pid[firsts].tolist(), tid[firsts].tolist(), labels, strict=True)),
        _Slices("reconcile", partial(_reconciles, timeline), rows.reconciles, *reconcile_places),
        _Slices("wait", partial(_waits, timeline), rows.waits, *wait_places),
        _Slices("request", partial(_operations, timeline), asked, *request_places),
    )


def _levels(lane: Array, start: Array, end: Array) -> Array:
    """For each slice, the lowest level of its lane that is free."""
    order = np.lexsort((-end, start, lane))
    levels, current = [], NONE
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    for own_lane, since, until in zip(lane[order].tolist(), start[order].tolist(), end[order].tolist(), strict=True):
        if own_lane != current:
            current, busy, free = own_lane, [], []
        while busy and busy[0][0] <= since:
            heapq.heappush(free, heapq.heappop(busy)[1])
        levels.append(heapq.heappop(free) if free else len(busy))
        heapq.heappush(busy, (until, levels[-1]))
    result = np.empty(len(order), np.int64)
    result[order] = levels
    return result


def _reconciles(timeline: Timeline, rows: Array) -> _Description:
    reconciles = timeline.reconciles.take(rows)
    return per_distinct(reconciles.outcome, lambda outcome: _json(OUTCOMES[outcome])), {
        "reconcile_id": _texts(timeline, reconciles.id),
        "bounds": _basis(reconciles.start_logged & reconciles.end_logged, "estimated"),
        "error": _texts(timeline, reconciles.error),
    }


def _waits(timeline: Timeline, rows: Array) -> _Description:
    waits = timeline.waits.take(rows)
    return per_distinct(waits.kind, lambda kind: _json(f"wait: {WAITS[kind]}")), {
        "basis": _basis(waits.logged, "inferred"),
        "overtaken": per_distinct(waits.overtaken, json.dumps),
    }


def _operations(timeline: Timeline, rows: Array) -> _Description:
    operations = operations_of(timeline).take(rows)
    is_audited = operations.request != NONE
    basis = np.select([is_audited, operations.client == NONE, operations.client_guessed], [0, 1, 2], 3)
    alike, firsts = group_ids(is_audited, operations.verb, operations.failure, operations.effect)

    def name(group: int) -> str:
        words = name_action(timeline, rows[firsts[group]]), FAILURES[operations.failure[firsts[group]]]
        return _json(": ".join(filter(None, words)))

    return per_distinct(alike, name), {
        "audit_id": _texts(timeline, operations.id),
        "client": _texts(timeline, lookup(timeline.clients.label, operations.client, 0)),
        "client_basis": per_distinct(basis, lambda number: _json(_CLIENT_BASES[number])),
        "time": per_distinct(operations.is_rough, lambda is_rough: _json("rough" if is_rough else "logged")),
        "resource": _texts(timeline, operations.resource),
        "subresource": _texts(timeline, operations.subresource),
        "code": per_distinct(operations.code, lambda code: str(code) if code > 0 else "null"),
    }


def _basis(logged: Array, otherwise: str) -> Cells:
    return per_distinct(logged, lambda flag: _json("logged" if flag else otherwise))


def _texts(timeline: Timeline, ids: Array) -> Cells:
    return texts(timeline.strings, ids, json_text, '"')


def _json(text: str) -> str:
    return json_text(mask(text))


_BLOCK_ROWS: Final = 20_000


def trace_json(excerpt: Excerpt) -> Iterator[str]:
    """The text in parts. Times count from the first record, so that a double holds them exactly."""
    about = {"generator": "Stormscope", "start": format_time(excerpt.timeline.span.start)}
    about |= {"part": excerpt.part} if excerpt.part else {}
    yield f'{{"displayTimeUnit":"ms","otherData":{json.dumps(about)},"traceEvents":['
    for number, block in enumerate(_events(excerpt, _lay_out_tracks(excerpt))):
        yield (",\n" if number else "\n") + ",\n".join(block)
    yield "\n]}\n"


def _events(excerpt: Excerpt, tracks: _Tracks) -> Iterator[list[str]]:
    naming = '{"ph":"M","name":"%s_name","pid":%d,"tid":%d,"args":{"name":%s}}'
    if tracks.threads:
        yield [naming % ("process", pid, pid, name) for pid, name in tracks.processes]
        yield [naming % ("thread", pid, tid, name) for pid, tid, name in tracks.threads]
    for slices in (tracks.reconciles, tracks.waits, tracks.operations):
        yield from _slice_events(slices)
    # Flows come last: of two events at one time, a viewer must meet the slice first.
    flows = 0
    for name, source, source_rows, target, target_rows in _links(excerpt, tracks):
        for block in _flow_events(name, source, source_rows, target, target_rows, flows):
            flows += len(block)
            yield block


def _slice_events(slices: _Slices) -> Iterator[list[str]]:
    for start in range(0, len(slices.rows), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        names, args = slices.describe(slices.rows[block])
        fields = ",".join(f'"{key}":%s' for key in args)
        event = (
            f'{{"ph":"X","cat":"{slices.category}","name":%s,"pid":%d,"tid":%d,"ts":%d,"dur":%d,"args":{{{fields}}}}}'
        )
        places = (column[block].tolist() for column in (slices.pid, slices.tid, slices.start, slices.length))
        yield [event % values for values in zip(names, *places, *args.values(), strict=True)]


def _links(excerpt: Excerpt, tracks: _Tracks) -> Iterator[tuple[str, _Slices, Array, _Slices, Array]]:
    """Each sort of flow: its name, and the rows that it leads from and to."""
    timeline, operations = excerpt.timeline, operations_of(excerpt.timeline)
    likely = timeline.triggers.take(timeline.triggers.confidence >= LIKELY)
    for cause in map(Cause, np.unique(likely.cause).tolist()):
        triggers = likely.take(likely.cause == cause)
        writes = operations.of_changes(triggers.change)
        origins = np.where(writes == NONE, triggers.origin, NONE)
        yield cause.name.lower(), tracks.operations, writes, tracks.reconciles, triggers.reconcile
        yield cause.name.lower(), tracks.reconciles, origins, tracks.reconciles, triggers.reconcile
    sent = np.flatnonzero(operations.sender_confidence >= LIKELY)
    yield "sent", tracks.reconciles, operations.sender[sent], tracks.operations, sent
    leader, follower = (rows[timeline.reactions.confidence >= LIKELY] for rows in reactions_of(timeline))
    yield "follows", tracks.operations, leader, tracks.operations, follower


def _flow_events(
    name: str, source: _Slices, source_rows: Array, target: _Slices, target_rows: Array, first_id: int
) -> Iterator[list[str]]:
    tail, head = source.places_of(source_rows), target.places_of(target_rows)
    # A flow cannot run backwards, so where the clocks disagree it arrives later in the slice, or is left out.
    arrival = np.maximum(lookup(source.start, tail), lookup(target.start, head))
    kept = (tail != NONE) & (head != NONE) & (arrival < lookup(target.start + target.length, head))
    tail, head, ids = tail[kept], head[kept], first_id + 1 + np.arange(np.count_nonzero(kept))
    columns = (source.pid[tail], source.tid[tail], source.start[tail], ids)
    table = np.stack([*columns, target.pid[head], target.tid[head], arrival[kept], ids], axis=1)
    fields = f'"cat":"flow","name":"{name}","pid":%d,"tid":%d,"ts":%d,"id":%d'
    pair = f'{{"ph":"s",{fields}}},\n{{"ph":"f","bp":"e",{fields}}}'
    for start in range(0, len(table), _BLOCK_ROWS):
        yield [pair % tuple(values) for values in table[start : start + _BLOCK_ROWS].tolist()]
