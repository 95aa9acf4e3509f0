"""Each object's history as watches show it: its incarnations, and the change from each state to the next."""

from typing import Final, NamedTuple

import numpy as np

from viewer.model.arrays import (
    first_of_each,
    first_that_holds,
    flags_at,
    group_ids,
    last_of_each,
    lookup,
    previous_in_group,
    rank_in_group,
    run_starts,
    sorted_order,
)
from viewer.model.coverage import Gaps
from viewer.model.objects import Changes, Effect, Incarnations, Part
from viewer.model.recording import ObjectStates, Sighting, WatchEvents
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.model.units import MILLISECOND, SECOND
from viewer.timeline.changes import compare_states
from viewer.timeline.managers import State, Writer, writer_of
from viewer.timeline.requests import is_background

DELIVERY: Final = 50 * MILLISECOND  # from a write to its event's arrival: a median of 3 ms, and seldom more than this
_BACKLOG: Final = SECOND  # after a gap, the events that were held back have all arrived within this


class Watched(NamedTuple):
    """`states` has a row for every distinct state, by object and then in order. A listed one has the effect NOTHING."""

    states: Changes
    has_arrival: Array
    created: Array  # the creationTimestamp, on the server's clock
    incarnations: Incarnations


def watched_history(timeline: Timeline, objects: Array, gaps: Gaps) -> Watched:
    """`objects` is the object of each watch event. Writers are still names, and not yet clients."""
    rows = _distinct_states(timeline.recording.watch, objects)
    events, watched_objects, objects = timeline.recording.watch.take(rows), objects, objects[rows]
    opens = run_starts(objects, events.uid) | np.roll(events.type == Sighting.DELETED, 1)
    incarnation = np.cumsum(opens) - 1
    before = previous_in_group(incarnation)
    marked = (events.deleting_since != NONE) & flags_at(events.deleting_since == NONE, before)
    rules = [
        (events.type == Sighting.DELETED, Effect.DELETED),
        (opens & (events.type == Sighting.LISTED), Effect.NOTHING),
        (opens & (events.type == Sighting.ADDED), Effect.CREATED),
        (marked, Effect.DELETING),
    ]
    effect = first_that_holds(rules, Effect.CHANGED)
    parts = compare_states(events, before, incarnation, np.full(len(rows), NONE))[0]
    resource = timeline.objects.resource[objects]
    # A Secret is recorded without its data. If nothing that can be seen has changed, the data has.
    is_secret = resource == timeline.strings.find("secrets")
    parts[is_secret & (parts == 0) & (effect == Effect.CHANGED) & (before != NONE)] = Part.SPEC
    states = Changes.of(
        len(rows),
        id=_ids(timeline, events, resource),
        record=events.record,
        resource=resource,
        namespace=events.namespace,
        name=events.name,
        object=objects,
        incarnation=incarnation,
        effect=effect,
        effect_known=True,
        parts=parts,
        previous=np.where(flags_at(effect != Effect.NOTHING, before), before, NONE),
        body=events.record,
        body_before=lookup(events.record, before),
        background=is_background(events.group, resource, timeline.strings),
        **_bounds(events, resource, before, gaps),
        **_writers(timeline, events, effect, parts, before),
        **{name: getattr(events, name) for name in ObjectStates.columns()},
    )
    incarnations = _with_unseen_removals(timeline, _incarnations(states, rows, events), watched_objects, gaps)
    return Watched(states, events.has_arrival, events.created, incarnations)


def _distinct_states(watch: WatchEvents, objects: Array) -> Array:
    """Rows by object, incarnation and version. Of several sightings of one state, the best timed counts."""
    incarnation, first = group_ids(objects, watch.uid)
    deleted, listed = watch.type == Sighting.DELETED, watch.type == Sighting.LISTED
    rows = sorted_order(objects, first[incarnation], watch.version, deleted, listed, ~watch.has_arrival)
    return rows[run_starts(incarnation[rows], watch.version[rows], deleted[rows]) | (watch.version[rows] == NONE)]


def _ids(timeline: Timeline, events: WatchEvents, resource: Array) -> Array:
    """Such as `watch-pods-1234`. A version is unique within a resource, but a deletion may repeat the last one."""
    repeat = rank_in_group(group_ids(resource, events.version)[0])
    parts = zip(timeline.strings.texts(resource), np.maximum(events.version, 0).tolist(), repeat.tolist(), strict=True)
    return timeline.strings.intern_all(
        f"watch-{name}-{version}" + (f"-{number + 1}" if number else "") for name, version, number in parts
    )


def _bounds(events: WatchEvents, resource: Array, before: Array, gaps: Gaps) -> dict[str, Array]:
    """A change that arrives at the end of a gap, or is found by a new list, was made at any time within that gap."""
    gap = gaps.latest_over(events.group, resource, events.namespace, events.name, events.time)
    held_back = (gap != NONE) & (events.time <= lookup(gaps.end, gap) + _BACKLOG)
    relisted = (events.type == Sighting.LISTED) & (before != NONE)
    rules = [
        (~events.has_arrival, events.time),
        (held_back & ((events.type != Sighting.LISTED) | relisted), lookup(gaps.start, gap)),
        (relisted, lookup(events.time, before)),
        (events.type == Sighting.LISTED, events.time),
    ]
    earliest = np.select([rule for rule, _ in rules], [time for _, time in rules], events.time - DELIVERY)
    return {"earliest": earliest, "latest": np.where(events.has_arrival, events.time, events.time + SECOND)}


def _writers(timeline: Timeline, events: WatchEvents, effect: Array, parts: Array, before: Array) -> dict[str, Array]:
    strings, store = timeline.strings, timeline.recording.unmasked
    states = list(map(State, strings.texts(events.managers), events.record.tolist()))
    # A deletion leaves no entry in managedFields.
    edits = np.isin(effect, (Effect.CREATED, Effect.CHANGED))
    writers = [
        writer_of(None if earlier == NONE else states[earlier], state, changed, store) if edit else Writer()
        for state, earlier, changed, edit in zip(states, before.tolist(), parts.tolist(), edits.tolist(), strict=True)
    ]
    return {
        "manager": strings.intern_all(writer.manager for writer in writers),
        "subresource": strings.intern_all(writer.subresource for writer in writers),
        # A new list may show the sum of several writes.
        "writer_known": np.array([writer.known for writer in writers], bool) & (events.type != Sighting.LISTED),
    }


def _incarnations(states: Changes, rows: Array, events: WatchEvents) -> Incarnations:
    count = int(states.incarnation.max(initial=NONE)) + 1

    def first(mask: Array) -> Array:
        return first_of_each(states.incarnation, mask, count)

    everything = np.ones(len(states), bool)
    opening, last = first(everything), last_of_each(states.incarnation, everything, count)
    asked = lookup(states.latest, first(states.effect >= Effect.DELETING))
    # One that a new object of its name follows has gone, in a gap or in a stream that does not show deletions.
    successor = np.where(np.diff(states.object[opening], append=NONE) == 0, np.roll(opening, -1), NONE)
    removal = lookup(states.latest, first(states.effect == Effect.DELETED))
    return Incarnations.of(
        count,
        object=states.object[opening],
        uid=states.uid[opening],
        created=np.where(states.effect[opening] == Effect.CREATED, states.earliest[opening], NONE),
        deleting=np.where(events.deleting_since[opening] != NONE, events.deleting_since[opening], asked),
        gone=np.where(removal != NONE, removal, lookup(states.earliest, successor)),
        finalizers=np.where(removal != NONE, 0, states.finalizers[last]),
        listed=np.where(states.effect[opening] == Effect.NOTHING, rows[opening], NONE),
    )


def _with_unseen_removals(timeline: Timeline, incarnations: Incarnations, of_event: Array, gaps: Gaps) -> Incarnations:
    """An object that the list after a gap no longer has went within that gap."""
    gaps, objects = gaps.take(gaps.relisted), timeline.objects.take(incarnations.object)
    last_seen = np.full(len(timeline.objects), NONE)
    np.maximum.at(last_seen, of_event, timeline.recording.watch.time)
    ever = np.full(len(objects), np.iinfo(np.int64).max)
    gap = gaps.latest_over(objects.group, objects.resource, objects.namespace, objects.name, ever)
    missing = (incarnations.gone == NONE) & (gap != NONE) & (last_seen[incarnations.object] <= lookup(gaps.start, gap))
    return incarnations.updated(
        gone=np.where(missing, lookup(gaps.start, gap), incarnations.gone),
        finalizers=np.where(missing, 0, incarnations.finalizers),
    )
