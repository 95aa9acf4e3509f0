"""From the alignment's transitions to a `Solution`: one history to show, with probabilities from all that might be.

Here a reconcile's *number* is its row among the logged ones. A silent one comes after all those, by its first slot.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.alignment.forward_backward import SPONTANEOUS, TIMER, QueueModel, StartCauses
from viewer.infer.alignment.logged import LoggedReconciles
from viewer.infer.alignment.profile import Transitions, silent_shares
from viewer.infer.alignment.request_keys import RequestKeys
from viewer.infer.events import Events, timer_cause
from viewer.infer.evidence import Evidence, Seconds, Weight, logs_every_reconcile, nanoseconds
from viewer.infer.rates import tally_watch_rules
from viewer.infer.solution import Enqueues, Located, Senders, Solution
from viewer.infer.waits import only_running
from viewer.model.arrays import (
    TimeIndex,
    group_ids,
    last_marked,
    lookup,
    mask_of,
    next_in_group,
    run_starts,
    sorted_order,
)
from viewer.model.reconciles import LIKELY, Cause, Link, RuleBasis
from viewer.model.table import NONE, Array, Flag, Number, Row, Table
from viewer.model.timeline import Timeline
from viewer.model.units import SECOND


class _Placements(Table):
    """Where the shown history starts a logged reconcile, or sends a request."""

    number: Number
    slot: Row
    opened: Row  # the slot at which the reconcile started
    start: Seconds
    dated: Flag  # by a request or an event, and not only by its stamp
    chance: Weight


class _Causes(Table):
    number: Number
    event: Row  # as in `StartCauses`
    chance: Weight


class History(NamedTuple):
    starts: _Placements
    requests: _Placements
    causes: _Causes


def joined(model: QueueModel, parts: Iterable[History]) -> History:
    starts, requests, causes = zip(*parts, strict=True)
    placed, sent = _Placements.concat(starts), _Placements.concat(requests)
    # Two segments can each place the same reconcile at their common edge. The less sure one keeps a silent one.
    placed = placed.take(sorted_order(placed.number, -placed.chance))
    first = run_starts(placed.number)
    displaced = mask_of(placed.slot[~first], len(model.slots))[sent.opened]
    sent = sent.updated(number=np.where(displaced, len(model.logged) + sent.opened, sent.number))
    return History(placed.take(first), sent, _summed(_Causes.concat(causes)))


def read_history(model: QueueModel, transitions: Transitions, found: StartCauses) -> History:
    logged, sends = transitions.logged != NONE, model.slots.operation[transitions.slot] != NONE
    number = np.where(logged, transitions.logged, len(model.logged) + transitions.opened)
    alike = group_ids(transitions.slot, number)[0]
    placements = _Placements.of(
        len(number),
        number=number,
        slot=transitions.slot,
        opened=transitions.opened,
        start=transitions.start,
        dated=sends | (transitions.prompt + transitions.lingered > LIKELY),
        chance=np.bincount(alike, transitions.chance)[alike],
    )
    causes = _Causes.of(len(found), number=number[found.transition], event=found.event, chance=found.chance)
    placed, sent = transitions.chosen & transitions.starts & logged, transitions.chosen & sends
    return History(placements.take(placed), placements.take(sent), _summed(causes))


def _summed(causes: _Causes) -> _Causes:
    alike, first = group_ids(causes.number, causes.event)
    return causes.take(first).updated(chance=np.bincount(alike, causes.chance))


def to_solution(
    evidence: Evidence, model: QueueModel, history: History, logged: LoggedReconciles, events: Events, keys: RequestKeys
) -> Solution:
    """A silent reconcile is shown only if it sent a request, or if a start-up must have made it."""
    timeline, slots, sent, count = evidence.timeline, model.slots, history.requests, len(logged)
    keys = keys.take(run_starts(keys.operation))
    sent = sent.take((sent.number < count) | ~logs_every_reconcile(timeline)[slots.controller[sent.slot]])
    # Two keys can each show the same request. The surer one keeps it.
    sent = sent.take(sorted_order(slots.operation[sent.slot], -sent.chance))
    sent = sent.take(run_starts(slots.operation[sent.slot]))
    while True:
        numbers, first = np.unique(np.append(np.arange(count), sent.number), return_index=True)
        key, silent = np.append(logged.key, slots.key[sent.slot])[first], len(numbers) - count
        operation, sender = slots.operation[sent.slot], np.searchsorted(numbers, sent.number)
        start, end = _bounds(timeline, logged, history.starts, silent)
        np.minimum.at(start, sender, evidence.operations.start[operation])
        np.maximum.at(end, sender, evidence.operations.end[operation])
        start, end = _one_at_a_time(timeline, logged, key, start, end)
        # A bound that the log gives finely can leave a request before its reconcile, which then did not send it.
        early = (evidence.operations.start[operation] < start[sender]) & (
            evidence.operations.request[operation] != NONE
        )
        if not early.any():
            break
        sent = sent.take(~early)

    causes = history.causes.take(np.isin(history.causes.number, numbers))
    place, is_event = np.searchsorted(numbers, causes.number), causes.event >= 0
    timed, spontaneous = (
        np.bincount(place, causes.chance * (causes.event == each), len(key)) for each in (TIMER, SPONTANEOUS)
    )
    unaligned = np.bincount(place, causes.chance, len(key)) < params.P_WORTH_LISTING
    plausible = events.take((events.cause == Cause.WATCH) & (events.prior >= params.P_PLAUSIBLE))
    last_event = lookup(plausible.time, TimeIndex(plausible.key, plausible.time).last_before(key, start))
    located = Located.of(
        len(key),
        reconcile=np.append(logged.reconcile, len(timeline.reconciles) + np.arange(silent)),
        key=key,
        start=start,
        end=end,
        ready=start,
        unexplained=np.where(unaligned, 1, spontaneous),
        unaligned=unaligned,
        after_event=start - last_event < params.RECENT_EVENT_S * SECOND,
        timer=np.pad(logged.timer * SECOND, (0, silent)),
        in_stamp=np.pad(logged.confusable, (0, silent)),
        silent_share=silent_shares(model.profile)[evidence.keys.controller[key]],
        keyless_share=_keyless_shares(evidence, keys)[key],
    )
    senders = Senders.of(len(sent), operation=operation, reconcile=located.reconcile[sender], probability=sent.chance)
    enqueues = Enqueues.of_events(
        events.take(causes.event[is_event]), located.reconcile[place[is_event]], causes.chance[is_event]
    )
    enqueues = _once_per_change(enqueues)

    unsure = (
        (keys.chance < LIKELY) & evidence.operations.creditable[keys.operation] & ~np.isin(keys.operation, operation)
    )

    # Reconciles that are not shown still count towards what the controller watches.
    by_event = history.causes.take(history.causes.event >= 0)
    fired, seen = (
        np.bincount(by_event.event, by_event.chance, len(events)),
        mask_of(slots.event[slots.covered], len(events)) & ~events.interim,
    )
    listed, by_list = _listed_silently(evidence, located, events.take(seen), len(timeline.reconciles) + silent)
    return Solution(
        Located.concat([located, listed]),
        Senders.concat([senders, _by_elimination(evidence, located, keys.take(unsure))]),
        Enqueues.concat([enqueues, _timer_enqueues(timeline, located, timed), by_list]),
        tally_watch_rules(evidence, events.take(seen), fired[seen], RuleBasis.ESTIMATED_BOUNDS),
    )


def _listed_silently(evidence: Evidence, located: Located, events: Events, first_row: int) -> tuple[Located, Enqueues]:
    """The reconciles of a first list that left no trace. A key that ran at another time has passed the predicates."""
    timeline = evidence.timeline
    events = events.take((events.cause == Cause.STARTUP) & ~events.doubtful & np.isin(events.key, located.key))
    controller, index = evidence.keys.controller[events.key], TimeIndex(located.key, located.start)
    since = events.not_before - timeline.controllers.timestamp_resolution[controller]
    ran = index.position(events.key, events.time + params.START_UP) > index.position(events.key, since)
    events = events.take(~ran & ~logs_every_reconcile(timeline)[controller])
    rows, time = first_row + np.arange(len(events)), events.time
    return (
        Located.of(
            len(rows), reconcile=rows, key=events.key, start=time, end=time, ready=time, timer=0, silent_share=1
        ),
        Enqueues.of_events(events, rows, events.prior),
    )


def _once_per_change(enqueues: Enqueues) -> Enqueues:
    """The two events of one write are one cause."""
    change = np.where(enqueues.change == NONE, np.arange(-len(enqueues), 0), enqueues.change)
    cause, first = group_ids(enqueues.reconcile, change)
    neither = np.exp(np.bincount(cause, np.log1p(-np.minimum(enqueues.probability, 1 - 1e-12))))
    return enqueues.take(first).updated(probability=1 - neither)


def _bounds(timeline: Timeline, logged: LoggedReconciles, starts: _Placements, silent: int) -> tuple[Array, Array]:
    """The bounds of the logged reconciles without their requests, and then empty ones for the silent reconciles."""
    reconciles = timeline.reconciles.take_lazily(logged.reconcile)
    start, time = reconciles.start.copy(), nanoseconds(timeline, starts.start)
    latest = start + np.maximum(timeline.controllers.timestamp_resolution[reconciles.controller] - 1, 0)
    # An event alone is too little to draw a long reconcile on. A request moves the start back all the same.
    dated = starts.dated & (start[starts.number] - time <= params.UNSEEN_PAUSE_S * SECOND)
    start[starts.number] = np.where(dated, time, np.maximum(time, start[starts.number]))
    start = np.minimum(start, latest)
    return np.append(start, np.full(silent, np.iinfo(np.int64).max)), np.append(reconciles.end, np.zeros(silent, int))


def _one_at_a_time(
    timeline: Timeline, logged: LoggedReconciles, key: Array, start: Array, end: Array
) -> tuple[Array, Array]:
    """A key's reconciles keep the log's order and do not overlap. A bound that the log gives finely stays as it is."""
    reconciles, count = timeline.reconciles.take_lazily(logged.reconcile), len(logged)
    fine = timeline.controllers.timestamp_resolution[reconciles.controller] <= params.FINE_STAMP
    start[:count] = np.where(fine & reconciles.start_logged, reconciles.start, start[:count])
    times, rank = np.unique(start[:count], return_inverse=True)
    floor = logged.key.astype(np.int64) * count
    start[:count] = times[np.maximum.accumulate(floor + rank) - floor]

    ends = np.flatnonzero(fine & reconciles.end_logged)
    before = TimeIndex(logged.key[ends], start[ends]).last_before(key, start + (np.arange(len(key)) >= count))
    start = np.maximum(start, lookup(reconciles.end[ends], before))

    order = sorted_order(start)
    end[order] = np.minimum(end[order], lookup(start[order], next_in_group(key[order]), np.iinfo(np.int64).max))
    end[:count] = np.where(fine & reconciles.end_logged, reconciles.end, end[:count])
    return start, np.maximum(start, end)


def _keyless_shares(evidence: Evidence, keys: RequestKeys) -> Array:
    """For each key, the share of its process's operations that no close link ties to one key."""
    process, count = evidence.timeline.controllers.process[evidence.keys.controller], len(evidence.timeline.processes)
    keyless = np.bincount(process[keys.key], (keys.chance < LIKELY) | (keys.link >= Link.TOUCHED), count)
    return (keyless / np.maximum(np.bincount(process[keys.key], minlength=count), 1))[process]


def _by_elimination(evidence: Evidence, located: Located, unsure: RequestKeys) -> Senders:
    """Operations of no clear key go to their likeliest key if it was running, or else to the only one that was."""
    if not len(unsure):
        return Senders.of()
    process = evidence.timeline.controllers.process[evidence.keys.controller]
    time = evidence.operations.start[unsure.operation]
    of_key = TimeIndex(located.key, located.start).last_before(unsure.key, time + 1)
    only = only_running(process[located.key], located.start, located.end, process[unsure.key], time + 1, time)
    client, controller = evidence.operations.client[unsure.operation], evidence.keys.controller[located.key]
    rows = np.flatnonzero(only != NONE)
    only[rows[~evidence.may_act_as(controller[only[rows]], client[rows])]] = NONE
    senders = Senders.of(
        len(unsure),
        operation=unsure.operation,
        reconcile=lookup(located.reconcile, np.where(lookup(located.end, of_key) >= time, of_key, only)),
        probability=np.where(only != NONE, params.P_ONLY_RUNNING, unsure.chance),
        by_elimination=True,
    )
    return senders.take(senders.reconcile != NONE)


def _timer_enqueues(timeline: Timeline, located: Located, chance: Array) -> Enqueues:
    order = sorted_order(located.key, located.start)
    located, chance = located.take_lazily(order), chance[order]
    origin = last_marked(located.timer > 0, located.key)
    rows = np.flatnonzero((chance > 0) & (origin != NONE))
    setters = located.take_lazily(origin[rows])
    return Enqueues.of(
        len(rows),
        reconcile=located.reconcile[rows],
        cause=timer_cause(timeline.reconciles.outcome[setters.reconcile]),
        origin=setters.reconcile,
        time=setters.end + setters.timer,
        probability=chance[rows],
    )
