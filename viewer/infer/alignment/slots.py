"""Each key's time, cut into *slots*: the places where a reconcile can start.

A reconcile that sends requests is placed at the first of them, so each request is a slot. One that sends none is placed
in a *gap*: the time from one event, response or edge of a stamp to the next. With a line stamped 5 s, an event at 5.401
and a request from 5.404 to 5.406, the slots are

    gap from 5.000 | gap from 5.401, opened by the event | request at 5.404 | gap from 5.406 | gap from 6.000

Long histories are cut into *segments* that can be aligned side by side. Times are seconds into the timeline.
"""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.alignment.request_keys import RequestKeys
from viewer.infer.events import Events, change_events, find_candidates, find_launches, makes_two_events, startup_events
from viewer.infer.evidence import Evidence, Keys, Seconds, Weight, logs_only_end, nanoseconds, seconds
from viewer.infer.polls import round_rest_density
from viewer.model.arrays import (
    TimeIndex,
    first_of_each,
    flags_at,
    group_ids,
    lookup,
    rank_in_group,
    rows_by_group,
    run_starts,
    sum_before,
)
from viewer.model.objects import Effect, Failure, Part
from viewer.model.reconciles import LIKELY, Cause, Link, Outcome
from viewer.model.recording import Mark
from viewer.model.table import NONE, Array, Choice, Flag, Row, Table, Text
from viewer.model.timeline import Timeline
from viewer.model.units import SECOND
from viewer.model.workqueue import STOCK_BASE, STOCK_CAP, backoff_delay, is_terminal_error

INSTANT = 1e-4  # the length given to a request's slot; every history pays it once, so its size does not matter

# What the log shows of each key, and what may have enqueued it.


class LoggedReconciles(Table):
    """Ordered by key, and then as they ran."""

    reconcile: Row
    key: Row
    opens: Seconds  # its first line allows a start from here
    closes: Seconds  # to here
    first: Seconds  # the stamp of its first line
    last: Seconds  # it was still running at this time
    over: Seconds  # and no longer at this, where its end is logged
    resolution: Seconds
    lag: Seconds  # the scale of the time by which its events and writes are seen late, or 0
    failed: Flag
    only_end: Flag  # its first line is its end, so nothing tells when it began
    timer: Seconds  # the delay that it is believed to have set, or 0
    sharing: Row  # how many of the key's reconciles have this stamp
    round_rest: Weight  # per second: the density of a timer's start here, whole seconds after the key's last
    opening: Text  # its first message
    signature: Row  # the same for reconciles that logged the same messages
    line_count: Row


def find_logged(evidence: Evidence) -> LoggedReconciles:
    timeline, rows = evidence.timeline, np.flatnonzero(~evidence.is_exact[evidence.key])
    rows = rows[np.argsort(evidence.key[rows], kind="stable")]
    reconciles, key = timeline.reconciles.take(rows), evidence.key[rows]
    controllers = timeline.controllers.take(reconciles.controller)
    resolution = np.maximum(controllers.timestamp_resolution, 0) / SECOND
    slack = params.STAMP_SLACK_S
    first, last = seconds(timeline, reconciles.start), seconds(timeline, reconciles.end)
    first_line = first_of_each(timeline.lines.reconcile, timeline.lines.reconcile != NONE, len(timeline.reconciles))
    stamp = group_ids(key, reconciles.start)[0]
    return LoggedReconciles.of(
        len(rows),
        reconcile=rows,
        key=key,
        opens=first - slack,
        closes=first + resolution + slack,
        first=first,
        last=last - slack,
        over=np.where(reconciles.end_logged, last + resolution + slack, np.inf),
        resolution=resolution,
        lag=params.LAG_SCALE_S * _only_watched(timeline, reconciles.start),
        failed=reconciles.outcome == Outcome.ERROR,
        only_end=logs_only_end(reconciles),
        timer=_timers(timeline, rows, key) / SECOND,
        sharing=np.bincount(stamp)[stamp],
        round_rest=round_rest_density(timeline, evidence.key)[rows],
        opening=lookup(timeline.recording.logs.message, first_line[rows], 0),
        line_count=np.bincount(timeline.lines.reconcile + 1, minlength=len(timeline.reconciles) + 1)[rows + 1],
        signature=_signatures(timeline)[rows],
    )


def confusable(logged: LoggedReconciles) -> Array:
    """For each logged reconcile, how many of its key's share its stamp, or lie within a watch's lag of it."""
    index, reach = TimeIndex(logged.key, logged.first), params.MAX_LAG_S * (logged.lag > 0)
    near = index.position(logged.key, logged.first + reach) - index.position(logged.key, logged.first - reach)
    return np.maximum(logged.sharing, near)


def _only_watched(timeline: Timeline, time: Array) -> Array:
    """Whether the change nearest before or after each time is dated by its arrival at a watch."""
    changes = timeline.changes
    order = np.argsort(changes.latest, kind="stable")
    following = np.minimum(np.searchsorted(changes.latest[order], time), len(order) - 1)
    return flags_at(changes.request[order] == NONE, following)


def _arrivals(timeline: Timeline) -> Array:
    """For each change that came promptly through a watch, its arrival, put in the order of the versions; else NONE.

    Each kind has a watch of its own, so an effect can arrive before its cause. Versions count the writes to all kinds.
    """
    changes, reach = timeline.changes, round(params.MAX_LAG_S * SECOND)
    rows = np.flatnonzero((changes.request == NONE) & (changes.latest - changes.earliest <= reach))
    rows = rows[np.lexsort((changes.latest[rows], changes.version[rows], changes.object[rows]))]
    latest = _spread_bunches(changes.object[rows], changes.latest[rows])
    order = np.lexsort((latest, changes.version[rows]))
    rows, latest, apart = rows[order], latest[order], round(params.SHORTEST_S * SECOND) * np.arange(len(rows))
    ordered = np.minimum.accumulate((latest - apart)[::-1])[::-1] + apart
    arrival = np.full(len(changes), NONE)
    # A kind that is kept in another store counts its versions apart.
    arrival[rows] = np.where(latest - ordered <= reach, ordered, latest)
    return arrival


def _spread_bunches(subject: Array, arrival: Array) -> Array:
    """Changes to one object that arrive together were held back, as writes take time. They fill the pause before."""
    pause = np.where(run_starts(subject), SECOND, np.diff(arrival, prepend=0))
    opens = pause > params.BUNCHED_S * SECOND
    bunch = np.cumsum(opens) - 1
    size = np.bincount(bunch)
    step = pause[opens] // np.maximum(size, 1)
    # A long pause was rest, and then only the usual time of a write lies between them.
    step = np.where(step <= params.MAX_SPREAD_S * SECOND, step, round(params.STEP_SCALE_S * SECOND))
    return arrival - (size[bunch] - 1 - rank_in_group(bunch)) * step[bunch]


def _timers(timeline: Timeline, rows: Array, key: Array) -> Array:
    """Where a failure's step is hidden, the failures logged in a row are the best guess at it."""
    reconciles = timeline.reconciles.take(rows)
    controllers = timeline.controllers.take(reconciles.controller)
    failed = np.isin(reconciles.outcome, (Outcome.ERROR, Outcome.REQUEUE))
    place = np.arange(len(rows))
    earlier = place - np.maximum.accumulate(np.where(run_starts(key, failed), place, 0))
    base = np.where(controllers.base_delay > 0, controllers.base_delay, STOCK_BASE)
    cap = np.where(controllers.max_delay > 0, controllers.max_delay, STOCK_CAP)
    retried = failed & ~timeline.strings.apply(reconciles.error, is_terminal_error)
    guess = np.where(retried, backoff_delay(earlier + 1, base, cap), 0)
    return np.where(reconciles.delay > 0, reconciles.delay, guess)


def _signatures(timeline: Timeline) -> Array:
    lines = np.flatnonzero(timeline.lines.reconcile != NONE)
    reconcile, message = timeline.lines.reconcile[lines], timeline.recording.logs.message[lines]
    distinct = group_ids(reconcile, message)[1]
    # Sums of random codes are equal only for equal sets.
    codes = np.random.default_rng(0).integers(1 << 40, size=message.max(initial=0) + 1)
    sums = np.bincount(reconcile[distinct], lookup(codes, message[distinct]), len(timeline.reconciles))
    return group_ids(sums)[0]


def find_events(evidence: Evidence, logged: LoggedReconciles, own: RequestKeys) -> Events:
    """The candidate events, as they bear on the alignment."""
    timeline, keys, changes = evidence.timeline, evidence.keys, evidence.timeline.changes
    key = np.append(own.key, logged.key)
    active = np.append(evidence.operations.start[own.operation], nanoseconds(timeline, logged.closes))
    own = own.take(np.argsort(own.chance, kind="stable"))  # the last key given for a change counts as its author
    candidates = find_candidates(evidence, key, active, own.operation, own.key)
    events = change_events(evidence, candidates)
    earliest, latest = changes.earliest[events.change], changes.latest[events.change]
    # What a key does while a write to its own object is still under way may be the answer to that write.
    soonest = earliest + (params.EARLIEST_STORED_SHARE * (latest - earliest)).astype(np.int64)
    answer = np.where(candidates.link == Link.ITSELF, TimeIndex(key, active).first_from(events.key, soonest), NONE)
    time = np.minimum(events.time, lookup(active - round(params.STAMP_SLACK_S * SECOND), answer, latest.max(initial=0)))
    # A key's own write can wake only a reconcile after the one that waited for the response.
    time = np.where((candidates.author == events.key) & (changes.request[events.change] != NONE), latest, time)
    arrival = _arrivals(timeline)[events.change]
    time = np.where(arrival == NONE, time, arrival)
    up = _p_running(timeline, keys.controller[events.key], seconds(timeline, time), find_launches(evidence).line)
    # One predicate, on the generation, drops all changes but those of the spec, so they share a group.
    parts, edited = (
        changes.parts[events.change],
        np.isin(changes.effect[events.change], (Effect.CHANGED, Effect.UNKNOWN)),
    )
    by_itself = (candidates.author == events.key) & (candidates.link == Link.ITSELF)
    status = np.where(
        candidates.link == Link.ITSELF, edited & ((parts & Part.SPEC) == 0) & ((parts > 0) | by_itself), False
    )
    status |= parts == Part.STATUS
    prior = events.prior * up
    group = 4 * events.kind_group + 2 * status + (up < 1)
    events = events.updated(time=time, prior=prior, kind_group=group, doubtful=up < 1)
    events = events.take(up > 0)
    # Of a write's two events, the first comes about half way to the time of the second.
    marks = events.take(makes_two_events(timeline)[events.change])
    marks = marks.updated(time=(marks.not_before + marks.time) // 2, interim=True, change_group=-1 - marks.change_group)
    return Events.concat([events, marks, startup_events(evidence, ~evidence.is_exact)])


def _p_running(timeline: Timeline, controller: Array, time: Array, launches: Array) -> Array:
    """The probability that the controller was up at each time. A write while it was down alters only its list."""
    lines, marks = timeline.lines, timeline.recording.logs.mark
    signs = np.flatnonzero((lines.reconcile != NONE) | (marks == Mark.SHUTDOWN))
    index = TimeIndex(lines.controller[signs], lines.time[signs])
    sign = lookup(signs, index.last_before(lines.controller[launches], lines.time[launches]))
    stopped = np.where(lookup(marks, sign) == Mark.SHUTDOWN, seconds(timeline, lookup(lines.time, sign)), np.inf)
    down_since, launched = np.where(sign == NONE, -np.inf, stopped), seconds(timeline, lines.time[launches])
    resolution = timeline.controllers.timestamp_resolution[controller] / SECOND
    launch = TimeIndex(lines.controller[launches], launched).first_from(controller, time - resolution)
    was_down = time > lookup(down_since, launch, np.inf) + resolution
    return np.where(was_down, np.where(time < lookup(launched, launch), 0, params.P_HEARD_AT_START_UP), 1)


# Slots.


class WorkerContention(IntEnum):
    """When a controller had more keys active than workers."""

    AT_START_UP = 0
    THIS_MOMENT = 1
    LATELY = 2
    SOMETIMES = 3
    NEVER = 4


class Slots(Table):
    """Ordered by key and time."""

    key: Row
    controller: Row
    opens: Seconds
    closes: Seconds
    event: Row  # that opens the gap
    repeat: Weight  # from 1, where it is the same gap again, for one more reconcile
    operation: Row  # NONE for a gap
    request_type: Row  # its type, from 1; 0 for a gap
    target: Row  # the same for requests that do the same to the same object
    answered: Seconds
    refused: Flag
    affinity: Weight  # with `chance`, as in `RequestKeys`
    chance: Weight
    last_event: Row  # the key's latest slot up to this that an event opens
    due: Row  # the key's first logged reconcile that can still start, or the end of its rows
    due_next: Row  # the same after this slot
    pending: Row  # as `due`, but with those whose events may yet arrive through a watch
    pending_next: Row
    spent: Row  # the end of the key's logged reconciles
    stamped: Flag  # within the time that the stamp of `due` allows
    expected: Weight  # a rough guess at the first logged reconcile that has not started after it
    leeway: Weight  # and how far off that may be
    contention: Choice
    covered: Flag  # the controller's log spans this time


def cut_slots(evidence: Evidence, logged: LoggedReconciles, own: RequestKeys, events: Events) -> Slots:
    timeline, keys = evidence.timeline, evidence.keys
    requests = _requests(evidence, own)
    slots = _in_order(requests, _gaps(evidence, logged, requests, events))
    slots = slots.updated(
        controller=keys.controller[slots.key],
        due=TimeIndex(logged.key, logged.closes).position(slots.key, slots.opens + INSTANT / 100),
        pending=TimeIndex(logged.key, logged.closes + params.MAX_LAG_S * (logged.lag > 0)).position(
            slots.key, slots.opens + INSTANT / 100
        ),
        spent=np.searchsorted(logged.key, slots.key, "right"),
    )
    next_opens = np.append(logged.opens, np.inf)[slots.due]
    slots = slots.updated(stamped=(slots.due < slots.spent) & (next_opens <= slots.opens))
    slots = slots.updated(
        contention=_contention(timeline, keys, logged, slots, events), covered=_covered(timeline, slots)
    )
    slots = _with_progress(_with_repeats(slots, logged, events), logged, events)
    return slots.updated(
        due_next=np.where(np.roll(run_starts(slots.key), -1), slots.spent, np.roll(slots.due, -1)),
        pending_next=np.where(np.roll(run_starts(slots.key), -1), slots.spent, np.roll(slots.pending, -1)),
        last_event=_latest(slots.key, slots.event != NONE),
    )


def common_types(controller: Array, label: Array) -> Array:
    """Number each controller's types from 1, commonest first. The rare ones share the last number."""
    group, first = group_ids(controller, label)
    counts = np.bincount(group)
    order = np.lexsort((first, -counts))
    rank = np.empty(len(first), np.int64)
    rank[order] = rank_in_group(controller[first][order]) + 1
    return np.where(counts > 1, np.minimum(rank, params.TYPES - 1), params.TYPES - 1)[group]


def _requests(evidence: Evidence, own: RequestKeys) -> Slots:
    timeline, keys, operations = evidence.timeline, evidence.keys, evidence.operations.take(own.operation)
    request_type = group_ids(
        operations.verb, operations.resource, operations.subresource, operations.effect == Effect.CREATED
    )[0]
    arrival = lookup(_arrivals(timeline), operations.change)
    return Slots.of(
        len(own),
        key=own.key,
        opens=seconds(timeline, np.where(arrival == NONE, operations.start, arrival)),
        operation=own.operation,
        request_type=common_types(keys.controller[own.key], request_type),
        target=group_ids(request_type, operations.object)[0],
        answered=seconds(timeline, np.where(arrival == NONE, operations.end, arrival)),
        affinity=own.affinity,
        chance=own.chance,
        refused=~np.isin(operations.failure, (Failure.NOTHING, Failure.NOT_FOUND)),
    )


def _gaps(evidence: Evidence, logged: LoggedReconciles, requests: Slots, events: Events) -> Slots:
    timeline = evidence.timeline
    # A reconcile that nothing prompted is most likely to have started just before its first line.
    fine = logged.take(logged.resolution < params.ACTIVE_S)
    key = np.concatenate([requests.key, logged.key, logged.key, fine.key])
    time = np.concatenate([requests.answered, logged.opens, logged.closes, fine.opens - params.ACTIVE_S])
    return Slots.concat(
        [
            Slots.of(len(key), key=key, opens=time, request_type=0),
            Slots.of(
                len(events),
                key=events.key,
                opens=seconds(timeline, events.time),
                event=np.arange(len(events)),
                request_type=0,
            ),
        ]
    )


def _in_order(operations: Slots, gaps: Slots) -> Slots:
    slots = Slots.concat([operations, gaps])
    slots = slots.take(np.lexsort((slots.opens, slots.key)))
    last = np.roll(run_starts(slots.key), -1)
    following = np.where(last, slots.opens + params.TAIL_S, np.roll(slots.opens, -1))
    slots = slots.updated(closes=np.where(slots.operation == NONE, following, slots.opens + INSTANT))
    return slots.take((slots.closes > slots.opens) | (slots.event != NONE))


def _contention(timeline: Timeline, keys: Keys, logged: LoggedReconciles, slots: Slots, events: Events) -> Array:
    sent = slots.chance >= LIKELY
    key = np.concatenate([slots.key[sent], logged.key])
    time = np.concatenate([slots.opens[sent], (logged.opens + logged.closes) / 2])
    workers = np.maximum(timeline.controllers.workers, 1)[slots.controller]

    def outnumbered(period: float) -> Array:
        """Whether more keys than there are workers showed activity in this period or the last."""
        periods = np.floor_divide(time, period).astype(np.int64)
        distinct = group_ids(key, periods)[1]
        index, now = TimeIndex(keys.controller[key[distinct]], periods[distinct]), slots.opens // period
        earlier, middle, later = (index.position(slots.controller, now + shift) for shift in (-1, 0, 1))
        return np.maximum(middle - earlier, later - middle) > workers

    in_all = np.bincount(keys.controller[np.unique(key)], minlength=len(timeline.controllers))[slots.controller]
    # The line that announces start-up may be a whole stamp ahead of the first reconcile.
    launches = events.take(events.cause == Cause.STARTUP)
    launched = seconds(timeline, launches.time)
    launch = TimeIndex(launches.key, launched).last_before(slots.key, slots.opens + INSTANT)
    starting = slots.opens - lookup(launched, launch, -np.inf) < 2 * params.NOW_S
    levels = [
        starting,
        outnumbered(params.NOW_S) | _is_loaded(timeline, keys, logged, slots),
        outnumbered(params.LATELY_S),
        in_all > workers,
    ]
    return np.select(levels, list(WorkerContention)[: len(levels)], WorkerContention.NEVER)


def _is_loaded(timeline: Timeline, keys: Keys, logged: LoggedReconciles, slots: Slots) -> Array:
    """Whether most workers were busy lately. By Little's law, as many are as the rate of starts times their length."""
    workers, reconciles = np.maximum(timeline.controllers.workers, 1)[slots.controller], timeline.reconciles
    index = TimeIndex(keys.controller[logged.key], logged.first)
    since, until = (index.position(slots.controller, slots.opens - ago) for ago in (params.LATELY_S, 0))

    def lately(values: Array) -> Array:
        sums = np.append(0, np.cumsum(values[index.order]))
        return sums[until] - sums[since]

    # One line tells nothing about a reconcile's length.
    timed = lately((reconciles.first_record != reconciles.last_record)[logged.reconcile])
    length = lately(np.maximum(logged.last - logged.first, 0)) / np.maximum(timed, 1)
    return (until - since > workers) & ((until - since) / params.LATELY_S * length >= params.BUSY_SHARE * workers)


def _covered(timeline: Timeline, slots: Slots) -> Array:
    lines, count = timeline.lines, len(timeline.processes) + 1
    timed = lines.time != NONE
    first, last = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(first, lines.process[timed], seconds(timeline, lines.time[timed]))
    np.maximum.at(last, lines.process[timed], seconds(timeline, lines.time[timed]))
    process = timeline.controllers.process[slots.controller]
    return (slots.closes >= first[process]) & (slots.opens <= last[process] + 1)


def _stamps(slots: Slots, logged: LoggedReconciles) -> tuple[Array, Array, Array]:
    """The slots that lie within a stamp, a number for that stamp, and how many reconciles share it."""
    stamp = group_ids(logged.key, logged.opens)[0]
    rows = np.flatnonzero(slots.stamped)
    return rows, stamp[slots.due[rows]], logged.sharing[slots.due[rows]]


def _occasions(slots: Slots, events: Events) -> Array:
    """About how many reconciles each slot stands for."""
    return lookup(events.prior, slots.event, 0) + slots.chance


def _with_repeats(slots: Slots, logged: LoggedReconciles, events: Events) -> Slots:
    """Repeat the roomy gaps of a stamp for the logged reconciles that its events and requests cannot account for."""
    rows, stamp, count = _stamps(slots, logged)
    surplus = count - np.floor(params.OWN_RECONCILE_SHARE * np.bincount(stamp, _occasions(slots, events)[rows])[stamp])
    length = slots.closes[rows] - slots.opens[rows]
    extra = np.minimum(
        np.minimum(np.minimum(count - 1, params.MAX_REPEATS), np.maximum(surplus, length >= params.LONG_GAP_S)),
        length // params.SHORTEST_S,
    )
    counts = np.ones(len(slots), np.int64)
    counts[rows] += np.where(length >= params.ROOMY_GAP_S, extra, 0).astype(np.int64)
    original = np.repeat(np.arange(len(slots)), counts)
    slots, repeat = slots.take(original), rank_in_group(original)
    return slots.updated(repeat=repeat, event=np.where(repeat > 0, NONE, slots.event))


def _with_progress(slots: Slots, logged: LoggedReconciles, events: Events) -> Slots:
    """How many of a stamp's reconciles have started by each slot, if they are spread like its activity."""
    rows, stamp, count = _stamps(slots, logged)
    occasions = np.where(slots.repeat > 0, 0.1, _occasions(slots, events) + 0.01)[rows]
    done = count * (sum_before(occasions, run_starts(stamp)) + occasions) / np.bincount(stamp, occasions)[stamp]
    expected, leeway = np.zeros(len(slots)), np.full(len(slots), np.inf)
    expected[rows] = slots.due[rows] + done
    leeway[rows] = params.COUNT_LEEWAY + np.sqrt(np.maximum(np.minimum(done, count - done), 0)) / 2
    return slots.updated(expected=expected, leeway=leeway + slots.due - slots.pending)


def _latest(key: Array, flags: Array) -> Array:
    """For each row, the last flagged row of its key up to it, or NONE."""
    latest = np.maximum.accumulate(np.where(flags, np.arange(len(key)), NONE))
    return np.where(key[latest] == key, latest, NONE)


# Segments.


class Segments(Table):
    """Ranges of slots. A segment answers for its core only; its margins let it see whole reconciles."""

    begin: Row
    core: Row
    core_end: Row
    end: Row
    last_request: Row  # the key's last slot before `begin` with a request that is likely its own


def cut_segments(slots: Slots) -> Segments:
    """Cuts lie where a stamp ends, as the log then tells how many reconciles have started."""
    place = np.arange(len(slots))
    first, last = np.searchsorted(slots.key, slots.key, "left"), np.searchsorted(slots.key, slots.key, "right")
    able = np.flatnonzero((run_starts(slots.key, slots.due) | ~slots.stamped) & (slots.repeat == 0))
    core = able[run_starts(slots.key[able], ((place - first) // params.SLOTS_PER_SEGMENT)[able])]
    core_end = np.append(core[1:], len(slots))[: len(core)]
    begin, end = (
        np.maximum(core - params.SLOT_MARGIN, first[core]),
        np.minimum(core_end + params.SLOT_MARGIN, last[core]),
    )
    requests = np.flatnonzero(slots.chance >= LIKELY)
    last_request = lookup(requests, np.searchsorted(requests, begin) - 1)
    last_request = np.where(last_request >= first[core], last_request, NONE)
    return Segments.of(len(core), begin=begin, core=core, core_end=core_end, end=end, last_request=last_request)


def is_crowded(segments: Segments, slots: Slots, logged: LoggedReconciles) -> Array:
    """For each segment, whether it has logged reconciles that their stamps do not tell apart."""
    crowded = np.append(0, np.cumsum(confusable(logged) > params.FEW_IN_STAMP))
    return crowded[slots.due_next[segments.core_end - 1]] > crowded[slots.pending[segments.core]]


def batches(segments: Segments) -> Iterator[Segments]:
    batch = np.cumsum(segments.end - segments.begin) // params.SLOTS_PER_BATCH
    for rows in rows_by_group(np.cumsum(run_starts(batch)) - 1):
        yield segments.take(rows)


def sample_of(segments: Segments, slots: Slots) -> Segments:
    """Segments spread evenly over each controller's time."""
    controller = group_ids(slots.controller[segments.core])[0]
    order = np.lexsort((segments.end - segments.begin, slots.opens[segments.core]))
    sizes = np.bincount(controller, segments.end - segments.begin)
    stride = np.ceil(sizes * min(len(sizes), 2) / params.SLOTS_LEARNED_FROM).astype(np.int64)[controller[order]]
    return segments.take(np.sort(order[rank_in_group(controller[order]) % stride == 0]))
