"""Joins what watches show to what an audit log shows: the log says who wrote, and the watch what changed.

A watch event and a request are the same write if they have the same uid and resourceVersion. An audit log without
bodies has neither. Its writes are matched by order and time instead: going back from an object's last event, each
takes the latest write that could have made it. An audited write that is left over within the watch's coverage
changed nothing.
"""

from dataclasses import replace
from typing import Final

import numpy as np

from viewer.model.arrays import (
    flags_at,
    group_ids,
    join,
    last_marked,
    lookup,
    mask_of,
    paired,
    previous_in_group,
    sorted_order,
)
from viewer.model.coverage import Coverage, Shows
from viewer.model.objects import Changes, Clients, Effect, Incarnations, Part, Role
from viewer.model.recording import ObjectStates, Verb
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.model.units import MILLISECOND, SECOND
from viewer.timeline.changes import compare_states
from viewer.timeline.coverage import watch_coverage
from viewer.timeline.owners import OwnerLists
from viewer.timeline.requests import manager_clients
from viewer.timeline.watched import Watched, watched_history

_LATEST_ARRIVAL: Final = 5 * SECOND  # after the response; the slowest that was measured is 1.2 s
_EARLIEST_ARRIVAL: Final = 50 * MILLISECOND  # before the request began: what may be left of an offset between clocks
_SAME_CLOCK: Final = 5 * MILLISECOND  # a smaller lag of the watch is delivery, and no offset
_AT_ONCE: Final = 100 * MILLISECOND
_QUICKEST: Final = 0.1  # about this share of events arrives before the response is logged
_WHAT_CHANGED: Final = (*ObjectStates.columns(), "effect", "effect_known", "parts", "body", "body_before")


def with_watched(timeline: Timeline, objects: Array, audited_owners: OwnerLists) -> tuple[Timeline, OwnerLists]:
    """Adds the watches' changes, incarnations and coverage. `objects` is the object of each watch event."""
    recording = timeline.recording
    if not len(recording.watch) and not len(recording.watch_notes):
        return timeline, audited_owners
    coverage, gaps = watch_coverage(recording.watch, timeline.objects.resource[objects], recording.watch_notes)
    watched = watched_history(timeline, objects, gaps)
    audited = _same_version(timeline.changes, watched.states)
    lag = _lag(timeline, watched, audited)
    watched = _earlier_by(watched, lag)
    coverage = coverage.updated(start=coverage.start - lag, end=coverage.end - lag)
    gaps = gaps.updated(start=gaps.start - lag, end=gaps.end - lag)
    audited = _same_moment(timeline, watched.states, audited)

    incarnations, of_audited, of_watched = _merged_incarnations(timeline, watched, audited)
    states = watched.states.updated(incarnation=of_watched[watched.states.incarnation])
    timeline = replace(
        timeline,
        incarnations=incarnations,
        requests=timeline.requests.updated(incarnation=lookup(of_audited, timeline.requests.incarnation)),
        changes=timeline.changes.updated(incarnation=lookup(of_audited, timeline.changes.incarnation)),
    )
    idle = _changed_nothing(timeline.changes, states.take(watched.has_arrival), audited, coverage)
    timeline, states = _with_writers(timeline, states, audited)
    timeline = _with_merged_changes(timeline, states, audited, idle)

    audited_owners = audited_owners.updated(incarnation=of_audited[audited_owners.incarnation])
    watched_owners = OwnerLists(**{name: getattr(states, name) for name in OwnerLists.columns()})
    watched_owners = watched_owners.take(~np.isin(watched_owners.incarnation, audited_owners.incarnation))
    timeline = replace(timeline, coverage=Coverage.concat([timeline.coverage, coverage]), gaps=gaps)
    return timeline, OwnerLists.concat([audited_owners, watched_owners])


def _same_version(changes: Changes, states: Changes) -> Array:
    """For each state, the audited change whose response has its uid and version, or NONE."""
    seen = np.flatnonzero((states.version != NONE) & (states.effect != Effect.NOTHING))
    answered = np.flatnonzero((changes.version != NONE) & changes.has_object)
    both = Changes.concat([states.take(seen), changes.take(answered)])
    key = group_ids(both.uid, both.version, both.effect == Effect.DELETED)[0]
    state, change = join(key[: len(seen)], key[len(seen) :])
    audited = np.full(len(states), NONE)
    audited[seen[state[::-1]]] = answered[change[::-1]]  # of two with one version, the first made it
    return audited


def _lag(timeline: Timeline, watched: Watched, audited: Array) -> int:
    """How far the watch's clock is ahead of the audit log's, in nanoseconds, by writes that surely are the same."""
    changes, states, requests = timeline.changes, watched.states, timeline.requests
    quoted = timeline.recording.audit.sent_version[requests.event[changes.request]]
    made_from = lookup(states.version, previous_in_group(states.incarnation))
    # An update is known by the version that it replaced, and a creation by its object and its time on the server.
    creates = states.effect == Effect.CREATED
    marks = np.where(creates, 0, made_from), np.where(changes.effect == Effect.CREATED, 0, quoted)
    key = group_ids(np.append(states.object, changes.object), np.append(*marks))[0]
    of_state, of_change = key[: len(states)], key[len(states) :]
    unmatched = np.flatnonzero((marks[0] != NONE) & (audited == NONE))
    lone = np.flatnonzero(np.bincount(of_change, None, len(key))[of_change] == 1)
    state, change = join(of_state[unmatched], of_change[lone])
    state, change = unmatched[state], lone[change]
    stamp = watched.created[state]
    same = ~creates[state] | ((changes.earliest[change] - SECOND < stamp) & (stamp <= changes.latest[change]))
    pair = audited.copy()
    pair[state[same]] = change[same]
    known = (pair != NONE) & watched.has_arrival
    delays = states.latest[known] - changes.latest[pair[known]]
    # Delivery only adds to the offset, so the quickest events show it best.
    lag = int(np.quantile(delays, _QUICKEST, method="higher")) if len(delays) else 0
    return lag if abs(lag) > _SAME_CLOCK else 0


def _earlier_by(watched: Watched, lag: int) -> Watched:
    states, incarnations = watched.states, watched.incarnations
    moved = {
        name: np.where((times := getattr(incarnations, name)) == NONE, NONE, times - lag)
        for name in ("created", "deleting", "gone")
    }
    states = states.updated(earliest=states.earliest - lag, latest=states.latest - lag)
    return watched._replace(states=states, incarnations=incarnations.updated(**moved))


def _same_moment(timeline: Timeline, states: Changes, audited: Array) -> Array:
    """`audited`, with the states that no version has matched given the write that fits them by order and time."""
    changes, audited = timeline.changes, audited.copy()
    # Without a body, the request that creates an object under a generated name tells only its resource and namespace.
    nameless = (changes.object == NONE) & (changes.effect == Effect.CREATED)
    scopes = paired(states.resource, states.namespace), paired(changes.resource, changes.namespace)
    # By name and not by object, as one Event can be written in one API group and watched in another.
    paths = group_ids(np.append(*scopes), np.append(states.name, changes.name))[0]
    # A delete with no grace period makes two events, and the second one takes the request.
    follows_at_once = np.roll((states.effect == Effect.DELETED) & (np.diff(states.latest, prepend=0) < _AT_ONCE), -1)
    first_of_two = follows_at_once & (states.deleting_since != NONE) & (states.parts == 0)
    for (of_state, of_change), wanted, offered in (
        (np.split(paths, [len(states)]), (states.effect != Effect.NOTHING) & ~first_of_two, changes.object != NONE),
        (scopes, states.effect == Effect.CREATED, nameless),
    ):
        offered = offered & ~mask_of(audited, len(changes))
        waiting: dict[int, list[int]] = {}
        for change in np.flatnonzero(offered)[sorted_order(changes.latest[offered])].tolist():
            waiting.setdefault(of_change[change], []).append(change)
        open_states = np.flatnonzero(wanted & (audited == NONE) & np.isin(of_state, of_change[offered]))
        for state in open_states[sorted_order(states.latest[open_states])[::-1]].tolist():
            audited[state] = _take_write(timeline, states, state, waiting[of_state[state]])
    return audited


def _take_write(timeline: Timeline, states: Changes, state: int, writes: list[int]) -> int:
    """Removes and returns the latest of `writes` that could have made this state; NONE if none could."""
    changes, arrival = timeline.changes, states.latest[state]
    while writes and changes.earliest[writes[-1]] > arrival + _EARLIEST_ARRIVAL:
        writes.pop()  # and no earlier state can come from it either
    fitting = []
    for place in range(len(writes) - 1, -1, -1):
        change = writes[place]
        if changes.latest[change] < states.earliest[state] - _LATEST_ARRIVAL:
            break
        if _could_make(timeline, change, states, state):
            fitting.append(place)
            # A write is stored late in its request. One that is not half done is the choice only if no other is left.
            if changes.earliest[change] + changes.latest[change] <= 2 * arrival:
                break
    return writes.pop(fitting[-1]) if fitting else NONE


def _could_make(timeline: Timeline, change: int, states: Changes, state: int) -> bool:
    changes, requests, effect = timeline.changes, timeline.requests, states.effect[state]
    request, subresource = changes.request[change], timeline.strings[changes.subresource[change]]
    deletes = requests.verb[request] == Verb.DELETE or subresource == "eviction"
    if effect == Effect.CREATED or changes.effect[change] == Effect.CREATED:
        return bool(effect == changes.effect[change])
    if effect == Effect.DELETED:
        return subresource != "status"
    if changes.body[change] != NONE or (effect == Effect.DELETING and not deletes):
        return False  # its version would have matched
    quoted = timeline.recording.audit.sent_version[requests.event[request]]
    if quoted != NONE and states.body_before[state] != NONE and NONE != states.version[state - 1] != quoted:
        return False
    parts = states.parts[state]
    if states.body_before[state] == NONE or effect == Effect.DELETING:
        return True
    return bool(parts & Part.STATUS and not parts & Part.SPEC) if subresource == "status" else parts != Part.STATUS


def _merged_incarnations(timeline: Timeline, watched: Watched, audited: Array) -> tuple[Incarnations, Array, Array]:
    """One table, and the row in it of each audited and of each watched incarnation."""
    in_audit, in_watch, states = timeline.incarnations, watched.incarnations, watched.states
    audited_row = np.full(len(in_watch), NONE)
    # Both began before their evidence did, or have one uid, or share a write. The later of these is the surer.
    old, older = (
        np.flatnonzero(in_watch.created == NONE),
        np.flatnonzero((in_audit.created == NONE) & (in_audit.uid == 0)),
    )
    watch_rows, audit_rows = join(in_watch.object[old], in_audit.object[older])
    audited_row[old[watch_rows]] = older[audit_rows]
    watch_rows, audit_rows = join(np.where(in_watch.uid == 0, NONE, in_watch.uid), in_audit.uid)
    audited_row[watch_rows] = audit_rows
    shared = lookup(timeline.changes.incarnation, audited)
    audited_row[states.incarnation[shared != NONE]] = shared[shared != NONE]
    audited_row[previous_in_group(audited_row) != NONE] = NONE

    columns = {name: getattr(in_audit, name).copy() for name in Incarnations.columns()}
    paired_up, row = in_watch.take(audited_row != NONE), audited_row[audited_row != NONE]
    for name in ("uid", "finalizers", "listed"):
        columns[name][row] = getattr(paired_up, name)
    for name in ("created", "deleting"):
        columns[name][row] = np.where(columns[name][row] == NONE, getattr(paired_up, name), columns[name][row])
    # Without bodies, an audit log only guesses when an object went.
    watched_until = states.latest.max(initial=NONE)
    went_later = (paired_up.gone == NONE) & (in_audit.gone[row] > watched_until)
    columns["gone"][row] = np.where(went_later, in_audit.gone[row], paired_up.gone)

    merged = Incarnations.concat([Incarnations(**columns), in_watch.take(audited_row == NONE)])
    order = sorted_order(merged.object, merged.created)
    place = np.argsort(order)
    merged_row = np.where(audited_row == NONE, len(in_audit) + np.cumsum(audited_row == NONE) - 1, audited_row)
    return merged.take(order), place[: len(in_audit)], place[merged_row]


def _changed_nothing(changes: Changes, timed: Changes, audited: Array, coverage: Coverage) -> Array:
    """The audited writes that may have changed nothing, and that made no event while their object was watched."""
    idle = (changes.effect == Effect.UNKNOWN) & ~mask_of(audited, len(changes))
    idle &= np.isin(changes.incarnation, timed.incarnation)
    for time in (changes.earliest, changes.latest + _LATEST_ARRIVAL):
        idle &= coverage.covers(Shows.CHANGES, changes.resource, changes.namespace, time)
    return idle


def _with_writers(timeline: Timeline, states: Changes, audited: Array) -> tuple[Timeline, Changes]:
    """A state's writer is the client of its request, or else a client that stands for its field manager."""
    named = (audited == NONE) & (states.manager != 0)
    managers, number = np.unique(states.manager[named], return_inverse=True)
    reports = mask_of(number[states.parts[named] == Part.STATUS], len(managers))
    clients = Clients.concat([timeline.clients, manager_clients(managers, reports, timeline.clients, timeline.strings)])
    writer = lookup(timeline.changes.writer, audited)
    writer[named] = len(timeline.clients) + number
    undoes = compare_states(states, previous_in_group(states.incarnation), states.incarnation, writer)[1]
    background = states.background | flags_at(clients.role == Role.API_SERVER, writer)
    return replace(timeline, clients=clients), states.updated(writer=writer, undoes=undoes, background=background)


def _with_merged_changes(timeline: Timeline, states: Changes, audited: Array, idle: Array) -> Timeline:
    changes, requests = timeline.changes, timeline.requests
    alone = (audited == NONE) & (states.effect != Effect.NOTHING)
    # Until the table is sorted, the states that no request made follow the audited changes.
    row_of_state = np.where(alone, len(changes) + np.cumsum(alone) - 1, audited)
    states = states.updated(previous=lookup(row_of_state, states.previous), undoes=lookup(row_of_state, states.undoes))
    real = np.where(idle, last_marked(~idle, changes.incarnation), np.arange(len(changes)))
    columns = {name: getattr(changes, name).copy() for name in Changes.columns()}
    columns["previous"] = lookup(real, changes.previous)
    tells_more = (states.body_before != NONE) | (lookup(changes.body, audited) == NONE)
    for names, chosen in (
        (("object", "name", "incarnation"), audited != NONE),
        (_WHAT_CHANGED, (audited != NONE) & tells_more),
        (("previous",), (audited != NONE) & (states.previous != NONE)),
        (("undoes",), (audited != NONE) & (states.undoes != NONE)),
    ):
        for name in names:
            columns[name][audited[chosen]] = getattr(states, name)[chosen]

    merged = Changes.concat([Changes.of(len(changes), **columns), states.take(alone)])
    kept = np.flatnonzero(np.append(~idle, np.ones(alone.sum(), bool)))
    order = kept[sorted_order(merged.earliest[kept])]
    place = np.full(len(merged), NONE)
    place[order] = np.arange(len(order))
    requests = requests.updated(
        **{
            name: np.where(requests.change == NONE, getattr(requests, name), lookup(columns[name], requests.change))
            for name in ("object", "name", "incarnation", "effect", "effect_known")
        }
    )
    requests = requests.updated(
        effect=np.where(flags_at(idle, requests.change), Effect.NO_OP, requests.effect),
        change=lookup(place, requests.change),
        last_change=lookup(place, lookup(real, requests.last_change)),
    )
    merged = merged.updated(previous=lookup(place, merged.previous), undoes=lookup(place, merged.undoes))
    return replace(timeline, requests=requests, changes=merged.take(order))
