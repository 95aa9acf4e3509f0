"""Triggers that a log states itself, whichever solver located its reconciles.

A log names the type of cause and at most the object. Which change it was is still an inference.
"""

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.causes import with_triggers
from viewer.infer.evidence import logs_every_reconcile
from viewer.model.arrays import (
    TimeIndex,
    first_of_each,
    group_ids,
    join,
    lookup,
    mask_of,
    previous_in_group,
    run_starts,
    sorted_order,
)
from viewer.model.reconciles import SURE, Cause, Relation, Triggers
from viewer.model.recording import StatedTrigger, Statements
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline

_CAUSES = {
    StatedTrigger.ENQUEUES: Cause.INTERNAL,
    StatedTrigger.WOKEN_BY_WATCH: Cause.WATCH,
    StatedTrigger.WOKEN_BY_TIMER: Cause.REQUEUE_AFTER,
    StatedTrigger.WOKEN_BY_RETRY: Cause.BACKOFF,
    StatedTrigger.WOKEN_BY_RESYNC: Cause.RESYNC,
    StatedTrigger.WOKEN_INTERNALLY: Cause.INTERNAL,
}


def with_stated(timeline: Timeline) -> Timeline:
    statements = timeline.recording.statements
    if not len(statements) or not len(timeline.reconciles):
        return timeline
    enqueues = statements.claim == StatedTrigger.ENQUEUES
    woken = _woken(timeline, statements.take(~enqueues))
    stated = Triggers.concat([woken, _enqueued(timeline, statements.take(enqueues))])
    stated = stated.take(group_ids(stated.reconcile, stated.cause, stated.change, stated.origin)[1])
    inferred = _still_standing(timeline, stated.updated(stated=True), woken)
    return with_triggers(timeline, inferred, stated.updated(stated=True))


def _still_standing(timeline: Timeline, stated: Triggers, woken: Triggers) -> Triggers:
    """The inferred triggers, less those that the log confirms and those that only stood in for a missing cause."""
    triggers, count = timeline.triggers, len(timeline.reconciles)
    both = Triggers.concat([triggers, stated])
    same = group_ids(both.reconcile, both.cause, both.change)[0]
    confirmed = np.isin(same[: len(triggers)], same[len(triggers) :])
    stand_in = (triggers.change == NONE) & (triggers.origin == NONE) & (triggers.cause != Cause.STARTUP)
    told = np.full(count, NONE)
    told[woken.reconcile] = woken.cause
    other = (told[triggers.reconcile] != NONE) & (told[triggers.reconcile] != triggers.cause)
    triggers = triggers.updated(confidence=triggers.confidence * np.where(other, params.UNSTATED_WEIGHT, 1))
    return triggers.take(~confirmed & ~(stand_in & mask_of(stated.reconcile, count)[triggers.reconcile]))


def _woken(timeline: Timeline, statements: Statements) -> Triggers:
    """A line outside any reconcile speaks of the next one of its key."""
    logs, reconcile = timeline.recording.logs, timeline.lines.reconcile[statements.log]
    loose = np.flatnonzero(reconcile == NONE)
    line = statements.log[loose]
    keys = Statements.of(
        len(line), log=line, kind=logs.kind[line], namespace=logs.namespace[line], name=logs.name[line]
    )
    reconcile[loose] = _next_reconciles(timeline, keys)
    statements, reconcile = statements.take(reconcile != NONE), reconcile[reconcile != NONE]
    distinct = group_ids(reconcile, statements.claim, statements.kind, statements.namespace, statements.name)[1]
    statements, reconcile = statements.take(distinct), reconcile[distinct]

    reconciles, previous = timeline.reconciles, previous_in_group(timeline.keys)[reconcile]
    cause = np.array([_CAUSES[claim] for claim in StatedTrigger])[statements.claim]
    origin = np.where(np.isin(cause, (Cause.BACKOFF, Cause.REQUEUE_AFTER)), previous, NONE)
    delay, start = lookup(reconciles.delay, origin), reconciles.start[reconcile]
    triggers = Triggers.of(
        len(cause),
        reconcile=reconcile,
        cause=cause,
        origin=origin,
        time=np.where(delay != NONE, np.minimum(lookup(reconciles.end, origin) + delay, start), start),
        confidence=1,
    )
    events = cause == Cause.WATCH
    return Triggers.concat(
        [triggers.take(~events), _with_changes(timeline, triggers.take(events), statements.take(events))]
    )


def _with_changes(timeline: Timeline, events: Triggers, statements: Statements) -> Triggers:
    """Name the change behind each stated event, where one stands out."""
    inferred, changes, objects = timeline.triggers, timeline.changes, timeline.objects
    event, row = join(events.reconcile, np.where(inferred.change != NONE, inferred.reconcile, NONE))
    written, about = changes.object[inferred.change[row]], statements.take(event)
    fits = (about.name == 0) | ((about.name == lookup(objects.name, written)) & _same_kind(timeline, about, written))
    event, row = event[fits], row[fits]
    # That the change fired, given that at least one of those that fit did.
    none = np.exp(
        np.bincount(event, np.log1p(-np.minimum(inferred.confidence[row], params.P_ONLY_CHANGE)), len(events))
    )
    best = lookup(row, first_of_each(event, np.ones(len(event), bool), len(events)))
    chance = np.minimum(lookup(inferred.confidence, best, 0) / np.maximum(1 - none, 1e-9), params.P_ONLY_CHANGE)
    change = np.where(chance >= SURE, lookup(inferred.change, best), NONE)
    relation = np.where(change != NONE, lookup(inferred.relation, best, 0), Relation.NOTHING)

    unfound = np.flatnonzero((best == NONE) & (statements.name != 0))
    change[unfound], chance[unfound] = _last_changes(timeline, events.take(unfound), statements.take(unfound)), SURE
    relation[unfound[change[unfound] != NONE]] = Relation.MAPPING
    return events.updated(
        change=change,
        relation=relation,
        time=np.minimum(lookup(changes.latest, change, np.iinfo(np.int64).max), events.time),
        confidence=np.where(change != NONE, chance, 1),
    )


def _last_changes(timeline: Timeline, events: Triggers, statements: Statements) -> Array:
    """The last change to each named object since the key's previous start, or NONE."""
    changes, reconciles = timeline.changes, timeline.reconciles
    which, named = _named(timeline, statements, np.arange(len(timeline.objects)))
    subject = lookup(named, first_of_each(which, _same_kind(timeline, statements.take(which), named), len(events)))
    writes = np.flatnonzero(changes.object != NONE)
    write = lookup(
        writes, TimeIndex(changes.object[writes], changes.earliest[writes]).last_before(subject, events.time)
    )
    since = lookup(reconciles.start, previous_in_group(timeline.keys)[events.reconcile])
    return np.where(lookup(changes.latest, write) >= since, write, NONE)


def _enqueued(timeline: Timeline, statements: Statements) -> Triggers:
    reconciles, lines = timeline.reconciles, timeline.lines
    target = _next_reconciles(timeline, statements)
    line, target = statements.log[target != NONE], target[target != NONE]
    origin = lines.reconcile[line]
    time = np.maximum(lines.time[line], lookup(reconciles.start, origin))
    return Triggers.of(
        len(line),
        reconcile=target,
        cause=Cause.INTERNAL,
        origin=origin,
        time=np.minimum(time, reconciles.start[target]),
        confidence=np.where(logs_every_reconcile(timeline)[reconciles.controller[target]], 1, params.P_NEXT_IS_LOGGED),
    )


def _next_reconciles(timeline: Timeline, statements: Statements) -> Array:
    """For each statement, the next reconcile of the named object in the same process, or NONE.

    Of several controllers for it, the one that wrote the line is meant.
    """
    reconciles, lines, controllers = timeline.reconciles, timeline.lines, timeline.controllers
    first = np.unique(timeline.keys, return_index=True)[1]
    which, key = _named(timeline, statements, reconciles.object[first])
    line, controller = statements.log[which], reconciles.controller[first[key]]
    fits = _same_kind(timeline, statements.take(which), reconciles.object[first[key]])
    fits &= controllers.process[controller] == lines.process[line]
    order = sorted_order(which, controller != lines.controller[line])
    order = order[fits[order]]
    chosen = order[run_starts(which[order])]
    which, key, line, controller = which[chosen], key[chosen], line[chosen], controller[chosen]

    # Lines are in order where their stamps tie. A silent reconcile has only its estimated start.
    place = np.argsort(sorted_order(lines.time))
    opening = lookup(place, first_of_each(lines.reconcile, lines.reconcile != NONE, len(reconciles)))
    logged = TimeIndex(timeline.keys, opening).first_from(key, place[line] + 1)
    time, rows = (
        np.maximum(lines.time[line], lookup(reconciles.start, lines.reconcile[line])),
        np.flatnonzero(reconciles.silent),
    )
    silent = lookup(rows, TimeIndex(timeline.keys[rows], reconciles.start[rows]).first_from(key, time))
    found = np.where((logged == NONE) | ((silent != NONE) & (silent < logged)), silent, logged)
    soon = logs_every_reconcile(timeline)[controller] | (lookup(reconciles.start, found) <= time + params.ENQUEUE_REACH)
    target = np.full(len(statements), NONE)
    target[which] = np.where(soon, found, NONE)
    return target


def _named(timeline: Timeline, statements: Statements, among: Array) -> tuple[Array, Array]:
    """Pairs of a statement and a place in `among` whose object it may name.

    A controller with one object per namespace calls it by the namespace alone.
    """
    size, namespace, name = len(timeline.strings), timeline.objects.namespace[among], timeline.objects.name[among]
    kind = group_ids(timeline.objects.kind[among], namespace)[0]
    alone = np.flatnonzero((np.bincount(kind)[kind] == 1) & (namespace != 0))
    paths = np.concatenate([namespace.astype(np.int64) * size + name, namespace[alone]])
    which, found = join(statements.namespace.astype(np.int64) * size + statements.name, paths)
    return which, np.concatenate([np.arange(len(among)), alone])[found]


def _same_kind(timeline: Timeline, statements: Statements, objects: Array) -> Array:
    """True too where the statement gives no kind. An object seen only in an audit log goes by its resource."""
    kind = lookup(timeline.objects.kind, objects, 0)
    pair, first = group_ids(statements.kind, kind)
    names = zip(timeline.strings.texts(statements.kind[first]), timeline.strings.texts(kind[first]), strict=True)
    return np.array([known.lower().startswith(said.lower()[:-1]) for said, known in names], bool)[pair]
