"""What each write did to its object.

A response body shows it. Without one, later requests tell some of it: an object that is still written after
its deletion was only marked, and two updates that quote one resourceVersion had no change between them.
"""

from dataclasses import replace

import numpy as np

from viewer.model.arrays import (
    TimeIndex,
    first_of_each,
    flags_at,
    group_ids,
    join,
    last_marked,
    last_of_each,
    lookup,
    mask_of,
    next_in_group,
    next_marked,
    previous_in_group,
    sorted_order,
)
from viewer.model.objects import Changes, Effect, Failure, Incarnations, Part, Requests
from viewer.model.recording import AuditEvents, ObjectStates, Verb
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.model.units import SECOND
from viewer.timeline.requests import succeeded
from viewer.timeline.responses import comparable_states, shapes_of

# These store a change to the object. Others, such as `token` and `exec`, leave it as it is.
_WHOLE_OBJECT = ("", "status", "finalize", "approval", "ephemeralcontainers", "resize")
_OWN_BODY = ("scale", "binding", "eviction")


class History:
    """Columns over the requests that name an object, ordered by object and then by commit."""

    def __init__(self, timeline: Timeline) -> None:
        strings = timeline.strings
        self.rows = _in_commit_order(timeline)
        self.requests = requests = timeline.requests.take_lazily(self.rows)
        self.events = events = timeline.recording.audit.take_lazily(requests.event)
        whole = np.isin(requests.subresource, [strings.find(name) for name in _WHOLE_OBJECT])
        storing = whole | np.isin(requests.subresource, [strings.find(name) for name in _OWN_BODY])
        success, main = succeeded(requests), requests.subresource == 0

        self.accepted = success & (requests.verb >= Verb.CREATE) & storing
        self.writes = self.accepted & ~events.dry_run
        # Server-side apply creates with the verb `patch`.
        self.creates = self.writes & main & ((requests.verb == Verb.CREATE) | (requests.code == 201))
        evicts = requests.subresource == strings.find("eviction")
        self.deletes = self.writes & ((requests.verb == Verb.DELETE) | evicts)
        self.has_body = success & events.has_object & whole & ~events.dry_run
        self.on_scale = requests.subresource == strings.find("scale")
        # A Scale has the uid and the resourceVersion of its object.
        self.has_version = self.has_body | (self.writes & self.on_scale & events.has_object)
        self.on_status = requests.subresource == strings.find("status")
        refused = np.isin(requests.failure, (Failure.STALE_VERSION, Failure.ALREADY_EXISTS, Failure.APPLY_CONFLICT))
        denied = (requests.failure == Failure.WEBHOOK_DENIED) & (requests.verb > Verb.CREATE)
        self.shows_presence = self.writes | (success & (requests.verb == Verb.GET)) | refused | denied
        self.shows_absence = (requests.failure == Failure.NOT_FOUND) & main & (requests.verb != Verb.CREATE)


def _in_commit_order(timeline: Timeline) -> Array:
    requests, audit = timeline.requests, timeline.recording.audit
    rows = np.flatnonzero(requests.object != NONE)
    # A write is stored just before its response, but an answer to a creation or a deletion may overtake that.
    bounding = np.isin(requests.verb, (Verb.CREATE, Verb.DELETE)) | (requests.code == 201)
    moment = np.where(bounding, requests.start + (requests.end - requests.start) // 2, requests.end)
    rows = rows[sorted_order(requests.object[rows], moment[rows])]

    # Writes whose responses show a resourceVersion trade places until those rise.
    event = requests.event[rows]
    versioned = (audit.version[event] != NONE) & (audit.verb[event] >= Verb.CREATE) & ~audit.dry_run[event]
    places = np.flatnonzero(versioned & (audit.verb[event] != Verb.DELETE))
    event = event[places]
    incarnation, first = group_ids(requests.object[rows[places]], audit.uid[event])
    unchanged = audit.sent_version[event] == audit.version[event]
    rows[places] = rows[places[sorted_order(first[incarnation], audit.version[event], unchanged)]]
    return rows


# When each object came and went. One that is deleted and created again is a new one.


def number_incarnations(history: History) -> Array:
    """The incarnation that each request of the history met or last followed; NONE before the object is first seen."""
    objects = history.requests.object
    uid = np.where(history.has_body & history.writes, history.events.uid, 0)
    known = last_marked((uid != 0) | history.creates, objects)
    other_uid = (uid != 0) & (lookup(uid, known, 0) != 0) & (uid != lookup(uid, known))
    # A create that is refused can end before the one that beat it.
    witnesses = history.shows_presence & (history.writes | (history.requests.verb != Verb.CREATE))
    opens = history.creates | other_uid | (witnesses & (last_marked(witnesses, objects) == NONE))
    return np.where(opens | (last_marked(opens, objects) != NONE), np.cumsum(opens) - 1, NONE)


def find_incarnations(
    timeline: Timeline, history: History, incarnation: Array, effect: Array
) -> tuple[Incarnations, Array]:
    """The incarnations, and the deletecollection requests that ended one."""
    requests, events, count = history.requests, history.events, int(incarnation.max(initial=NONE)) + 1

    def first(mask: Array) -> Array:
        return first_of_each(incarnation, mask, count)

    def last(mask: Array) -> Array:
        return last_of_each(incarnation, mask, count)

    opening, seen_last, state = first(incarnation != NONE), last(history.shows_presence), last(history.has_body)
    asked = lookup(requests.end, first(history.deletes))
    stamped = lookup(events.deleting_since, first(history.has_body & (events.deleting_since != NONE)))
    missed = first(history.shows_absence & (requests.start > lookup(requests.end, lookup(seen_last, incarnation))))
    incarnations = Incarnations.of(
        count,
        object=requests.object[opening],
        uid=lookup(events.uid, state, 0),
        created=np.where(history.creates[opening], requests.start[opening], NONE),
        deleting=np.where(asked != NONE, asked, stamped),
        gone=lookup(requests.end, first(effect == Effect.DELETED)),
        finalizers=lookup(events.finalizers, state, 0),
    )
    seen_first = requests.start[opening]
    incarnations, collection_deletes = _with_collection_deletes(
        timeline, incarnations, seen_first, requests.end[seen_last], asked != NONE
    )

    # Failing all else, it was gone when it was first missed, or when its successor came.
    latest = np.where(
        missed != NONE, lookup(requests.end, missed), lookup(seen_first, next_in_group(incarnations.object))
    )
    created = np.where(previous_in_group(incarnations.object) != NONE, seen_first, incarnations.created)
    return incarnations.updated(
        created=created, gone=np.where(incarnations.gone != NONE, incarnations.gone, latest)
    ), collection_deletes


def _with_collection_deletes(
    timeline: Timeline, incarnations: Incarnations, seen_first: Array, seen_last: Array, asked: Array
) -> tuple[Incarnations, Array]:
    """A deletecollection names no object. It took those of its resource and namespace that are not seen again."""
    requests, objects = timeline.requests, timeline.objects
    dry_run = timeline.recording.audit.dry_run[requests.event]
    collection_deletes = np.flatnonzero((requests.verb == Verb.DELETECOLLECTION) & succeeded(requests) & ~dry_run)
    if not len(collection_deletes):
        return incarnations, collection_deletes
    namespace = objects.namespace[incarnations.object]
    scopes = group_ids(
        np.concatenate([requests.resource[collection_deletes], objects.resource[incarnations.object]]),
        np.concatenate([requests.namespace[collection_deletes], namespace]),
    )[0]
    index, scope = (
        TimeIndex(scopes[: len(collection_deletes)], requests.end[collection_deletes]),
        scopes[len(collection_deletes) :],
    )

    # It may have had a selector, but not one that empties a terminating namespace.
    doomed = (objects.resource[incarnations.object] == timeline.strings.find("namespaces")) & (
        incarnations.deleting != NONE
    )
    terminating = np.full(len(timeline.strings), NONE)
    terminating[objects.name[incarnations.object[doomed]]] = incarnations.deleting[doomed]
    sure = (terminating[namespace] != NONE) | (incarnations.deleting != NONE)
    since = np.where(incarnations.deleting != NONE, incarnations.deleting, terminating[namespace])
    ended_by = lookup(
        collection_deletes, index.first_from(scope, np.where(sure, np.maximum(since, seen_first), seen_last))
    )
    time = lookup(requests.end, ended_by)
    successor = lookup(seen_first, next_in_group(incarnations.object))
    in_incarnation = np.where(
        incarnations.gone != NONE, time <= incarnations.gone, (successor <= seen_first) | (time <= successor)
    )
    hit = (ended_by != NONE) & ~asked & in_incarnation
    taken = hit & (time >= seen_last) & (incarnations.finalizers == 0) & (incarnations.gone == NONE)
    incarnations = incarnations.updated(
        deleting=np.where(hit, time, incarnations.deleting), gone=np.where(taken, time, incarnations.gone)
    )
    return incarnations, ended_by[hit]


_PART_COLUMNS = {
    Part.STATUS: "status_hash",
    Part.FINALIZERS: "finalizers",
    Part.OWNERS: "owners",
    Part.LABELS: "labels_hash",
    Part.SPEC: "spec_hash",
}


def with_effects(timeline: Timeline, history: History) -> Timeline:
    """Fills in changes and incarnations, and what each request did."""
    incarnation = number_incarnations(history)
    before = last_marked(history.writes, incarnation)
    effect, known = _effects(timeline, history, incarnation, before)
    states, parts, undone = _changed_parts(timeline, history, effect, incarnation, before)
    incarnations, collection_deletes = find_incarnations(timeline, history, incarnation, effect)
    requests = timeline.requests

    def spread(values: Array, blank: int) -> Array:
        column = np.full(len(requests), blank)
        column[history.rows] = values
        return column

    effects = spread(effect, Effect.NOTHING)
    # A collection, or an object whose generated name only the body would show.
    nameless = (requests.object == NONE) & (requests.resource != 0) & succeeded(requests)
    creates = nameless & (requests.verb == Verb.CREATE)
    effects[nameless & (requests.verb >= Verb.CREATE)] = Effect.UNKNOWN
    effects[creates] = Effect.CREATED
    effects[creates & timeline.strings.apply(requests.resource, lambda name: name.endswith("reviews"))] = Effect.NOTHING
    effects[collection_deletes] = Effect.DELETED
    dry_runs = (effects != Effect.NOTHING) & timeline.recording.audit.dry_run[requests.event]
    effects[dry_runs] = Effect.DRY_RUN
    stored = effects >= Effect.UNKNOWN
    change = np.where(stored, np.cumsum(stored) - 1, NONE)
    change_in_history = change[history.rows]
    requests = requests.updated(
        incarnation=spread(incarnation, NONE),
        effect=effects,
        effect_known=spread(known, False) | creates | dry_runs | (effects == Effect.NOTHING),
        change=change,
        last_change=spread(lookup(change_in_history, last_marked(effect >= Effect.UNKNOWN, incarnation)), NONE),
    )
    changes = _changes_of(timeline, requests, stored, states).updated(
        request=np.flatnonzero(stored),
        parts=spread(parts, 0)[stored],
        undoes=spread(lookup(change_in_history, undone), NONE)[stored],
    )
    return replace(timeline, requests=requests, changes=changes, incarnations=incarnations)


def _changes_of(timeline: Timeline, requests: Requests, stored: Array, states: AuditEvents) -> Changes:
    """`states` take the place of the audit events that have their records."""
    writes = requests.take_lazily(stored)
    events = timeline.recording.audit.take_lazily(writes.event)
    shape = shapes_of(events, timeline.strings)
    body = np.where(shape >= 0, writes.record, NONE)
    same_shape = (shape == lookup(shape, writes.last_change)) & (writes.effect != Effect.CREATED)
    own, other = join(events.record, states.record)
    for name in ObjectStates.columns():
        getattr(events, name)[own] = getattr(states, name)[other]
    shared = ("record", "resource", "subresource", "namespace", "name", "object", "incarnation", "background")
    return Changes.of(
        len(writes),
        id=writes.audit_id,
        earliest=writes.start,
        latest=writes.end,
        effect=writes.effect,
        effect_known=writes.effect_known,
        previous=writes.last_change,
        body=body,
        body_before=np.where(same_shape, lookup(body, writes.last_change), NONE),
        writer=writes.client,
        writer_known=True,
        manager=events.manager,
        **{name: getattr(writes, name) for name in shared},
        **{name: getattr(events, name) for name in ObjectStates.columns()},
    )


def _effects(timeline: Timeline, history: History, incarnation: Array, before: Array) -> tuple[Array, Array]:
    events, writes = history.events, history.writes
    version = np.where(history.has_version, events.version, NONE)
    held = np.where(events.sent_version != NONE, events.sent_version, lookup(version, before))
    compared = (version != NONE) & (held != NONE)
    removes, removal_known = _removals(timeline, history, incarnation, before)
    marks = history.deletes & ~removes
    marked_before = last_marked(marks, incarnation) != NONE
    idle, moved = _deduced_from_quotes(history, incarnation)
    rules = [
        (history.accepted & ~writes, Effect.DRY_RUN, True),
        (~writes, Effect.NOTHING, True),
        (history.creates, Effect.CREATED, True),
        (removes, Effect.DELETED, removal_known),
        (compared & (version == held), Effect.NO_OP, True),
        (marks & marked_before & ~compared, Effect.UNKNOWN, False),
        (marks, Effect.DELETING, history.has_body),
        (compared, Effect.CHANGED, True),
        (idle, Effect.NO_OP, False),
        (moved, Effect.CHANGED, False),
    ]
    conditions, effects, known = zip(*rules, strict=True)
    return np.select(conditions, effects, Effect.UNKNOWN), np.select(conditions, known, False)


def _removals(timeline: Timeline, history: History, incarnation: Array, before: Array) -> tuple[Array, Array]:
    """The writes after which the object was gone, and whether that is shown or only likely."""
    events, requests, strings = history.events, history.requests, timeline.strings
    witness = next_marked(history.shows_presence, incarnation)
    # A request that was already under way does not show that the object outlived this one.
    outlived = flags_at(history.writes, witness) | (lookup(requests.start, witness) > requests.end)
    last = history.writes & ~history.creates & ~history.on_status & ~outlived
    is_namespace = requests.resource == strings.find("namespaces")
    last &= ~is_namespace | (requests.subresource == strings.find("finalize"))

    # The response to the write that takes the last finalizer may keep its resourceVersion, and even that finalizer.
    marked = events.deleting_since != NONE
    in_grace = events.deleting_since > requests.end + SECOND
    unchanged = (events.version == lookup(events.version, before)) & (events.version != NONE)
    released = marked & ((events.finalizers == 0) | (unchanged & ~history.deletes & _then_absent(history)))
    shown = np.where(history.deletes & ~marked, True, released & ~in_grace)
    likely = history.deletes | (last_marked(history.deletes, incarnation) != NONE)
    # Only an object that is gone at once is answered with a Status, which gives a uid and no object.
    answered_gone = history.deletes & ~events.has_object & (events.uid != 0)
    return last & np.where(history.has_body, shown, likely), history.has_body | answered_gone


def _then_absent(history: History) -> Array:
    following = next_marked(history.shows_presence | history.shows_absence, history.requests.object)
    return flags_at(history.shows_absence | history.creates, following)


def _deduced_from_quotes(history: History, incarnation: Array) -> tuple[Array, Array]:
    """The writes that must have changed nothing, and those that must have changed something."""
    sent = history.events.sent_version
    quoting = history.writes & (sent != NONE) & ~history.creates
    opening = np.where(quoting, np.arange(len(incarnation)), last_marked(quoting, incarnation))
    closing = next_marked(quoting, incarnation)
    enclosed = (opening != NONE) & (closing != NONE)
    same = lookup(sent, opening) == lookup(sent, closing)
    alone = quoting & (next_marked(history.writes, incarnation) == closing)
    return enclosed & same, enclosed & ~same & alone


def _changed_parts(
    timeline: Timeline, history: History, effect: Array, incarnation: Array, before: Array
) -> tuple[AuditEvents, Array, Array]:
    """The states that the answered writes left; each write's changed parts; and the other client's write it undid."""
    client, answered = history.requests.client, history.writes & history.has_version
    rows = np.flatnonzero(answered)
    follows = flags_at(answered, before[rows])
    states = comparable_states(history.events.take_lazily(rows), np.cumsum(~follows), timeline.strings)
    comparable = follows & (effect[rows] > Effect.CREATED)
    earlier = np.where(comparable, np.arange(len(rows)) - 1, NONE)
    differing, reverted = compare_states(states.digests, earlier, incarnation[rows], client[rows])
    parts, undone = np.zeros(len(effect), np.uint8), np.full(len(effect), NONE)
    parts[rows], undone[rows] = (differing & ~states.unsure | states.changed) * comparable, lookup(rows, reverted)
    told_by_subresource = (effect >= Effect.UNKNOWN) & ~mask_of(rows[comparable], len(effect))
    parts[history.on_status & told_by_subresource] = Part.STATUS
    parts[history.on_scale & told_by_subresource] = Part.SPEC
    removal = last_marked(history.writes, history.requests.object)
    revives = history.creates & flags_at(history.deletes, removal) & (client != lookup(client, removal))
    return states.digests, parts, np.where(revives, removal, undone)


def compare_states(states: ObjectStates, before: Array, incarnation: Array, writer: Array) -> tuple[Array, Array]:
    """For each state, the parts that differ from the state `before` it, and another writer's change that it reverts."""
    parts, undone = np.zeros(len(states), np.uint8), np.full(len(states), NONE)
    for part, column in _PART_COLUMNS.items():
        value = getattr(states, column).astype(np.int64)
        was = lookup(value, before)
        changed = (before != NONE) & (value != was)
        parts[changed] |= np.uint8(part)
        other = last_marked(changed, incarnation)
        rivals = (writer != lookup(writer, other)) & (writer != NONE) & (lookup(writer, other) != NONE)
        reverts = changed & rivals & (value == lookup(was, other))
        undone = np.where(reverts & (states.deleting_since == NONE), other, undone)
    return parts, undone
