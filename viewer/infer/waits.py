"""The time that keys spent waiting.

- On a timer: a backoff or requeue delay, until it fired, an event overtook it, or the log ended.
- In the queue: ready, while every worker was busy.
- For their own client's rate limit. The line is written after the wait, and names a URL but seldom a reconcile.
"""

import re
from dataclasses import replace

import numpy as np

from viewer.infer import parameters as params
from viewer.model.arrays import TimeIndex, expand_ranges, flags_at, group_ids, lookup, previous_in_group, sorted_order
from viewer.model.reconciles import LIKELY, Outcome, Reconciles, Wait, Waits
from viewer.model.recording import Mark, Verb
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.timeline.backoff import is_terminal
from viewer.timeline.processes import Sessions, next_of_key, previous_of_key

_URL = re.compile(r"/(?:api|apis/[^/]+)/[^/]+(?>/namespaces/([^/?]+)(?=/)|)/[^/?]+/([^/?]+)")
_METHODS = {Verb.CREATE: "POST", Verb.UPDATE: "PUT", Verb.PATCH: "PATCH", Verb.DELETE: "DELETE"}
_METHODS[Verb.DELETECOLLECTION] = "DELETE"


def with_waits(timeline: Timeline) -> Timeline:
    queued = _queued_waits(timeline, _ready_times(timeline))
    waits = Waits.concat([_timer_waits(timeline, queued), queued, _throttled_waits(timeline)])
    return replace(timeline, waits=waits.take(sorted_order(waits.start)))


def _timer_waits(timeline: Timeline, queued: Waits) -> Waits:
    reconciles, controllers, sessions = timeline.reconciles, timeline.controllers, Sessions(timeline)
    following = next_of_key(reconciles)
    # A failure whose step is hidden waits too, but only a verbose log shows for how long.
    backs_off = controllers.verbose & (controllers.base_delay != NONE)
    uncounted = (reconciles.outcome >= Outcome.REQUEUE) & backs_off[reconciles.controller]
    rows = np.flatnonzero((reconciles.delay != NONE) | (uncounted & ~is_terminal(timeline)))
    setters, following = reconciles.take_lazily(rows), following[rows]

    ready = reconciles.start.copy()
    ready[queued.next] = queued.start
    due = np.where(setters.delay != NONE, setters.end + setters.delay, NONE)
    cut_short = np.where(following != NONE, ready[following], sessions.end[setters.session])
    outlasts = (due == NONE) | (due > cut_short)
    # A verbose log would have shown the timer fire, had it gone on.
    unheard = controllers.verbose[setters.controller] & (due > sessions.last_heard[setters.session])
    # A timer is set a moment before the line that tells of it.
    earliest = due - params.FINE_STAMP - controllers.timestamp_resolution[setters.controller]
    return Waits.of(
        len(rows),
        kind=np.where(setters.outcome >= Outcome.REQUEUE, Wait.BACKOFF, Wait.REQUEUE_AFTER),
        process=controllers.process[setters.controller],
        controller=setters.controller,
        object=setters.object,
        reconcile=rows,
        next=following,
        start=setters.end,
        end=np.maximum(np.where(outlasts, cut_short, due), setters.end),
        due=due,
        overtaken=(following != NONE) & (cut_short < earliest),
        pending=(following == NONE) & (outlasts | unheard) & ~sessions.stopped[setters.session],
        logged=setters.delay_logged,
        record=setters.last_record,
    )


def _ready_times(timeline: Timeline) -> Array:
    """When each reconcile could have started: at its earliest likely cause, once its key's last reconcile had ended."""
    reconciles, triggers = timeline.reconciles, timeline.triggers
    ready = reconciles.start.copy()
    likely = (triggers.confidence >= LIKELY) & (triggers.time != NONE)
    np.minimum.at(ready, triggers.reconcile[likely], triggers.time[likely])
    previous = previous_of_key(reconciles)
    freed = lookup(reconciles.end, previous)
    timed = flags_at(reconciles.delay != NONE, previous) & timeline.controllers.has_exact_bounds[reconciles.controller]
    ready = np.where(timed, np.minimum(ready, freed + lookup(reconciles.delay, previous)), ready)
    return np.maximum(ready, freed)


def _queued_waits(timeline: Timeline, ready: Array) -> Waits:
    reconciles, controllers = timeline.reconciles, timeline.controllers
    time_uncertainty = np.where(reconciles.start_logged, controllers.timestamp_resolution[reconciles.controller], 0)
    late = reconciles.start - ready > params.LINE_JITTER + time_uncertainty
    behind = np.zeros(len(reconciles), bool)
    by_session = sorted_order(reconciles.session)
    edges = np.searchsorted(reconciles.session[by_session], np.unique(reconciles.session[late]) + np.array([[0], [1]]))
    for start, stop in edges.T.tolist():
        own = by_session[start:stop]
        rows = own[late[own]]
        workers = int(controllers.workers[reconciles.controller[own[0]]])
        busy = _time_all_busy(reconciles.take_lazily(own), workers, ready[rows], reconciles.start[rows])
        behind[rows] = busy >= params.ALL_BUSY_SHARE * (reconciles.start[rows] - ready[rows])
    rows = np.flatnonzero(behind)
    return Waits.of(
        len(rows),
        kind=Wait.QUEUED,
        process=controllers.process[reconciles.controller[rows]],
        controller=reconciles.controller[rows],
        object=reconciles.object[rows],
        next=rows,
        start=ready[rows],
        end=reconciles.start[rows],
        record=reconciles.first_record[rows],
    )


def _time_all_busy(reconciles: Reconciles, workers: int, since: Array, until: Array) -> Array:
    """Where the number of workers is not logged, it is the most that were ever seen at work."""
    time = np.concatenate([reconciles.end, reconciles.start])
    order = sorted_order(time)
    time, at_work = time[order], np.cumsum(np.repeat([-1, 1], len(reconciles))[order])
    all_busy = at_work[:-1] >= (workers if workers != NONE else max(at_work.max(), 1))
    total = np.append(0, np.cumsum(np.diff(time) * all_busy))
    return np.interp(until - time[0], time - time[0], total) - np.interp(since - time[0], time - time[0], total)


def _throttled_waits(timeline: Timeline) -> Waits:
    logs, lines, reconciles = timeline.recording.logs, timeline.lines, timeline.reconciles
    rows = np.flatnonzero((logs.mark == Mark.THROTTLED) & (logs.elapsed != NONE))
    reconcile = lines.reconcile[rows]
    if (reconcile == NONE).any() and len(reconciles):
        for guess in (_sender(timeline)[rows], _named(timeline, rows), _alone_at_work(timeline, rows)):
            reconcile = np.where((reconcile == NONE) & _holds(timeline, guess, rows), guess, reconcile)

    # A verbose log may tell of one long wait twice.
    same_wait = previous_in_group(group_ids(lines.process[rows], logs.detail[rows], logs.elapsed[rows])[0])
    again = (same_wait != NONE) & (abs(lines.time[rows] - lines.time[rows[same_wait]]) <= params.LINE_JITTER)
    np.maximum.at(reconcile, same_wait[again], reconcile[again])
    rows, reconcile = rows[~again], reconcile[~again]
    return Waits.of(
        len(rows),
        kind=Wait.THROTTLED,
        process=lines.process[rows],
        controller=lookup(reconciles.controller, reconcile),
        object=lookup(reconciles.object, reconcile),
        reconcile=reconcile,
        start=lines.time[rows] - logs.elapsed[rows],
        end=lines.time[rows],
        logged=True,
        record=logs.record[rows],
    )


def throttling_lines(timeline: Timeline) -> Array:
    """For each request, the line that says how long it was held, or NONE. Needs `Clients.process`."""
    logs, requests = timeline.recording.logs, timeline.requests
    lines = np.flatnonzero((logs.mark == Mark.THROTTLED) & (logs.elapsed != NONE))
    time, process = timeline.lines.time[lines], timeline.lines.process[lines]
    index = TimeIndex(timeline.clients.process[requests.client], requests.start)
    first, last = (index.position(process, time + lag) for lag in params.THROTTLED_SENT)
    tried, place = expand_ranges(first, np.minimum(last, first + params.MAX_THROTTLED_TRIED))
    line, request = lines[tried], index.order[place]

    columns = logs.detail[line], requests.verb[request], requests.resource[request], requests.name[request]
    pair, distinct = group_ids(*columns)
    details, resources, names = (timeline.strings.texts(columns[which][distinct]) for which in (0, 2, 3))
    fits = np.array(list(map(_is_same_call, details, columns[1][distinct].tolist(), resources, names)), bool)[pair]

    line, request = line[fits], request[fits]
    nearest = sorted_order(abs(requests.start[request] - timeline.lines.time[line]))
    nearest = nearest[np.sort(np.unique(line[nearest], return_index=True)[1])]
    found = np.full(len(requests), NONE)
    found[request[nearest[::-1]]] = line[nearest[::-1]]
    return found


def _is_same_call(detail: str, verb: int, resource: str, name: str) -> bool:
    method, _, url = detail.partition(" ")
    path = url.partition("?")[0].split("/")
    return method == _METHODS.get(Verb(verb), "GET") and resource in path and (verb == Verb.CREATE or name in path)


def _sender(timeline: Timeline) -> Array:
    """For each line, the reconcile that sent the request that it held back."""
    requests, line = timeline.requests, throttling_lines(timeline)
    held = line != NONE
    sender = np.full(len(timeline.lines), NONE)
    sender[line[held]] = requests.likely_sender[held]
    return sender


def _named(timeline: Timeline, rows: Array) -> Array:
    """The latest reconcile of an object of the name that the URL has."""
    reconciles, objects, strings = timeline.reconciles, timeline.objects, timeline.strings

    def path_in(url: str) -> list[int]:
        found = _URL.search(url)
        return [strings.find(part) for part in found.groups("")] if found else [NONE, NONE]

    namespace, name = strings.apply(timeline.recording.logs.detail[rows], path_in, np.int32).T
    own = np.flatnonzero(np.isin(objects.name[reconciles.object], name))
    key = group_ids(
        np.concatenate([timeline.controllers.process[reconciles.controller[own]], timeline.lines.process[rows]]),
        np.concatenate([objects.namespace[reconciles.object[own]], namespace]),
        np.concatenate([objects.name[reconciles.object[own]], name]),
    )[0]
    index = TimeIndex(key[: len(own)], reconciles.start[own])
    return lookup(own, index.last_before(key[len(own) :], timeline.lines.time[rows]))


def only_running(process: Array, start: Array, end: Array, asked: Array, since: Array, until: Array) -> Array:
    """For each `asked` process, its one row that started before `since` and had not ended before `until`, or NONE."""
    starts, ends = TimeIndex(process, start), TimeIndex(process, end)
    started, ended = starts.position(asked, since), ends.position(asked, until)
    # Where just one is running, the sum of the rows that started less that of those that ended is its row.
    row = np.append(0, np.cumsum(starts.order))[started] - np.append(0, np.cumsum(ends.order))[ended]
    return np.where((started - ended == 1) & (row >= 0) & (row < len(process)), row, NONE)


def _alone_at_work(timeline: Timeline, rows: Array) -> Array:
    """The reconcile that was its process's only one when the wait ended."""
    reconciles, controllers, time = timeline.reconciles, timeline.controllers, timeline.lines.time[rows]
    process = controllers.process[reconciles.controller]
    guess = only_running(process, reconciles.start, reconciles.end, timeline.lines.process[rows], time, time)
    return np.where(flags_at(controllers.has_exact_bounds[reconciles.controller], guess), guess, NONE)


def _holds(timeline: Timeline, reconcile: Array, rows: Array) -> Array:
    reconciles, lines = timeline.reconciles, timeline.lines
    controller = lookup(reconciles.controller, reconcile)
    slack = params.LINE_JITTER + lookup(timeline.controllers.timestamp_resolution, controller)
    began = lines.time[rows] - timeline.recording.logs.elapsed[rows]
    after_start = (lookup(reconciles.start, reconcile) <= began + slack) | ~flags_at(reconciles.start_logged, reconcile)
    before_end = lookup(reconciles.end, reconcile) >= lines.time[rows] - slack
    return after_start & before_end & (lookup(timeline.controllers.process, controller) == lines.process[rows])
