"""Each key's time, cut into *slots*: the places where a reconcile can start.

A reconcile that sends requests is placed at the first of them, so each request is a slot. One that sends none is placed
in a *gap*: the time from one event, response or edge of a stamp to the next. With a line stamped 5 s, an event at 5.401
and a request from 5.404 to 5.406, the slots are

    gap from 5.000 | gap from 5.401, opened by the event | request at 5.404 | gap from 5.406 | gap from 6.000

Times are seconds into the timeline.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.alignment.contention import Contention
from viewer.infer.alignment.enqueues import arrivals
from viewer.infer.alignment.logged import LoggedReconciles
from viewer.infer.alignment.request_keys import RequestKeys
from viewer.infer.events import Events
from viewer.infer.evidence import Evidence, Seconds, Weight, seconds
from viewer.model.arrays import (
    TimeIndex,
    group_ids,
    lookup,
    rank_in_group,
    run_ends,
    run_starts,
    sorted_order,
    sum_before,
)
from viewer.model.objects import Effect, Failure
from viewer.model.reconciles import LIKELY, Cause
from viewer.model.table import NONE, Array, Choice, Flag, Row, Table
from viewer.model.timeline import Timeline

INSTANT = 1e-4  # the length given to a request's slot; every history pays it once, so its size does not matter
_OF_A_REQUEST = ("operation", "request_type", "target", "answered", "refused", "affinity", "chance")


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


class _Places(Table):
    """Slots as far as they are known before they are put in order."""

    key: Row
    opens: Seconds
    closes: Seconds
    event: Row
    request: Row  # in the key's requests, or NONE for a gap


class _Stamps(NamedTuple):
    """For each place that lies within a stamp: its row, a number for that stamp, and how many reconciles share it."""

    row: Array
    stamp: Array
    sharing: Array


def cut_slots(evidence: Evidence, logged: LoggedReconciles, own: RequestKeys, events: Events) -> Slots:
    requests = _requests(evidence, own)
    likely = requests.take(requests.chance >= LIKELY)
    with ThreadPoolExecutor(1) as thread:
        contention = thread.submit(Contention, evidence, logged, likely.key, likely.opens)
        slots = _cut(evidence, logged, requests, events)
    starting = _at_start_up(evidence.timeline, slots, events)
    return slots.updated(contention=contention.result().at(slots.controller, slots.opens, starting))


def _cut(evidence: Evidence, logged: LoggedReconciles, requests: Slots, events: Events) -> Slots:
    places = _in_order(evidence, logged, requests, events)
    due = TimeIndex(logged.key, logged.closes).position(places.key, places.opens + INSTANT / 100)
    spent = np.searchsorted(logged.key, np.arange(len(evidence.keys)), "right")[places.key]
    stamped = (due < spent) & (np.append(logged.opens, np.inf)[due] <= places.opens)
    stamp = np.cumsum(run_starts(logged.key, logged.opens)) - 1
    occasions = lookup(events.prior, places.event, 0) + lookup(requests.chance, places.request, 0)

    def stamps_of(stamped: Array, due: Array) -> _Stamps:
        rows = np.flatnonzero(stamped)
        return _Stamps(rows, stamp[due[rows]], logged.sharing[due[rows]])

    original = np.repeat(np.arange(len(places)), 1 + _repeats(places, stamps_of(stamped, due), occasions))
    places, due, spent, stamped = places.take(original), due[original], spent[original], stamped[original]
    key, repeat, last = places.key, rank_in_group(original), run_ends(places.key)
    event, controller, pending = np.where(repeat > 0, NONE, places.event), evidence.keys.controller[key], due
    if logged.lag.any():
        closes = logged.closes + params.MAX_LAG_S * (logged.lag > 0)
        pending = TimeIndex(logged.key, closes).position(key, places.opens + INSTANT / 100)
    expected, leeway = _progress(due, stamps_of(stamped, due), np.where(repeat > 0, 0.1, occasions[original] + 0.01))
    request = Slots.concat([requests, Slots.of(1, request_type=0)])  # NONE selects the last row
    return Slots.of(
        len(places),
        key=key,
        controller=controller,
        opens=places.opens,
        closes=places.closes,
        event=event,
        repeat=repeat,
        **{name: getattr(request, name).take(places.request) for name in _OF_A_REQUEST},
        last_event=_latest(key, event != NONE),
        due=due,
        due_next=np.where(last, spent, np.roll(due, -1)),
        pending=pending,
        pending_next=np.where(last, spent, np.roll(pending, -1)),
        spent=spent,
        stamped=stamped,
        expected=expected,
        leeway=leeway + due - pending,
        covered=_covered(evidence.timeline, controller, places),
    )


def common_types(controller: Array, label: Array) -> Array:
    """Number each controller's types from 1, commonest first. The rare ones share the last number."""
    group, first = group_ids(controller, label)
    counts = np.bincount(group)
    order = sorted_order(-counts, first)
    rank = np.empty(len(first), np.int64)
    rank[order] = rank_in_group(controller[first][order]) + 1
    return np.where(counts > 1, np.minimum(rank, params.TYPES - 1), params.TYPES - 1)[group]


def _requests(evidence: Evidence, own: RequestKeys) -> Slots:
    timeline, keys, operations = evidence.timeline, evidence.keys, evidence.operations.take_lazily(own.operation)
    request_type = group_ids(
        operations.verb, operations.resource, operations.subresource, operations.effect == Effect.CREATED
    )[0]
    arrival = lookup(arrivals(timeline), operations.change)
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


def _in_order(evidence: Evidence, logged: LoggedReconciles, requests: Slots, events: Events) -> _Places:
    # A reconcile that nothing prompted is most likely to have started just before its first line.
    fine = logged.resolution < params.ACTIVE_S
    key = np.concatenate([requests.key, logged.key, logged.key, logged.key[fine]])
    time = np.concatenate([requests.answered, logged.opens, logged.closes, logged.opens[fine] - params.ACTIVE_S])
    fired = seconds(evidence.timeline, events.time)
    places = _Places.concat(
        [
            _Places.of(len(requests), key=requests.key, opens=requests.opens, request=np.arange(len(requests))),
            _Places.of(len(key), key=key, opens=time),
            _Places.of(len(events), key=events.key, opens=fired, event=np.arange(len(events))),
        ]
    )
    places = places.take(sorted_order(places.key, places.opens))
    following = np.where(run_ends(places.key), places.opens + params.TAIL_S, np.roll(places.opens, -1))
    places = places.updated(closes=np.where(places.request == NONE, following, places.opens + INSTANT))
    return places.take((places.closes > places.opens) | (places.event != NONE))


def _at_start_up(timeline: Timeline, slots: Slots, events: Events) -> Array:
    """The line that announces start-up may be a whole stamp ahead of the first reconcile."""
    launches = events.take(events.cause == Cause.STARTUP)
    launched = seconds(timeline, launches.time)
    launch = TimeIndex(launches.key, launched).last_before(slots.key, slots.opens + INSTANT)
    return slots.opens - lookup(launched, launch, -np.inf) < 2 * params.NOW_S


def _covered(timeline: Timeline, controller: Array, places: _Places) -> Array:
    lines, count = timeline.lines, len(timeline.processes) + 1
    timed = lines.time != NONE
    first, last = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(first, lines.process[timed], seconds(timeline, lines.time[timed]))
    np.maximum.at(last, lines.process[timed], seconds(timeline, lines.time[timed]))
    process = timeline.controllers.process[controller]
    return (places.closes >= first[process]) & (places.opens <= last[process] + 1)


def _repeats(places: _Places, stamps: _Stamps, occasions: Array) -> Array:
    """How often each gap is repeated, for the reconciles of its stamp that no event or request accounts for.

    `occasions` is about how many reconciles each place stands for.
    """
    rows, stamp, count = stamps
    surplus = count - np.floor(params.OWN_RECONCILE_SHARE * np.bincount(stamp, occasions[rows])[stamp])
    length = places.closes[rows] - places.opens[rows]
    extra = np.minimum(
        np.minimum(np.minimum(count - 1, params.MAX_REPEATS), np.maximum(surplus, length >= params.LONG_GAP_S)),
        np.floor(length / params.SHORTEST_S),
    )
    repeats = np.zeros(len(places), np.int64)
    repeats[rows] = np.where(length >= params.ROOMY_GAP_S, extra, 0)
    return repeats


def _progress(due: Array, stamps: _Stamps, occasions: Array) -> tuple[Array, Array]:
    """`Slots.expected` and its leeway, if a stamp's reconciles are spread like its activity."""
    (rows, stamp, count), occasions = stamps, occasions[stamps.row]
    done = count * (sum_before(occasions, run_starts(stamp)) + occasions) / np.bincount(stamp, occasions)[stamp]
    expected, leeway = np.zeros(len(due)), np.full(len(due), np.inf)
    expected[rows] = due[rows] + done
    leeway[rows] = params.COUNT_LEEWAY + np.sqrt(np.maximum(np.minimum(done, count - done), 0)) / 2
    return expected, leeway


def _latest(key: Array, flags: Array) -> Array:
    """For each row, the last flagged row of its key up to it, or NONE."""
    latest = np.maximum.accumulate(np.where(flags, np.arange(len(key)), NONE))
    return np.where(key[latest] == key, latest, NONE)
