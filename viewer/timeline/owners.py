"""The owner tree over time, from the owner references in the bodies of objects."""

import numpy as np

from viewer.model.arrays import group_ids, join, lookup, mask_of, next_in_group, paired, run_starts, sorted_order
from viewer.model.objects import Ownerships
from viewer.model.recording import unpack_owners
from viewer.model.table import NONE, Array, Flag, Row, Table, Text, Time
from viewer.model.timeline import Timeline
from viewer.timeline.changes import History


class OwnerReferences(Table):
    """One row per reference in each distinct list of owners, in each namespace that has that list."""

    owners: Text  # the list
    namespace: Text
    group: Text
    kind: Text
    name: Text
    controlling: Flag


class OwnerLists(Table):
    """The owners that an object had from some moment on. Each incarnation's rows stand together and in order."""

    object: Row
    incarnation: Row
    namespace: Text
    owners: Text
    earliest: Time
    latest: Time


def owner_references(timeline: Timeline) -> OwnerReferences:
    audit, watch, strings = timeline.recording.audit, timeline.recording.watch, timeline.strings
    lists, namespace = np.append(audit.owners, watch.owners), np.append(audit.namespace, watch.namespace)
    owned = np.flatnonzero(lists != 0)
    owned = owned[group_ids(lists[owned], namespace[owned])[1]]
    cells = [
        (owners, strings.intern(owner.group), strings.intern(owner.kind), strings.intern(owner.name), owner.controlling)
        for owners in np.unique(lists[owned]).tolist()
        for owner in unpack_owners(strings[owners])
    ]
    owners, group, kind, name, controlling = np.array(cells, np.int32).reshape(-1, 5).T
    event, row = join(lists[owned], owners)
    return OwnerReferences.of(
        len(row),
        owners=owners[row],
        namespace=namespace[owned[event]],
        group=group[row],
        kind=kind[row],
        name=name[row],
        controlling=controlling[row],
    )


def audited_owner_lists(timeline: Timeline, history: History) -> OwnerLists:
    incarnation, events, requests = timeline.requests.incarnation[history.rows], history.events, history.requests
    # A read may be stale, so it counts only for an object whose writes show nothing.
    written = mask_of(incarnation[history.has_body & history.writes], len(timeline.incarnations))
    rows = np.flatnonzero(history.has_body & (incarnation != NONE))
    rows = rows[history.writes[rows] | ~written[incarnation[rows]]]
    return OwnerLists.of(
        len(rows),
        object=requests.object[rows],
        incarnation=incarnation[rows],
        namespace=events.namespace[rows],
        owners=events.owners[rows],
        earliest=requests.start[rows],
        latest=requests.end[rows],
    )


def find_ownerships(timeline: Timeline, lists: OwnerLists, references: OwnerReferences, owner: Array) -> Ownerships:
    """`owner` is the object that each reference means."""
    lists = lists.take(run_starts(lists.incarnation, lists.owners))
    following = next_in_group(lists.incarnation)
    until = np.where(following != NONE, lookup(lists.latest, following), timeline.incarnations.gone[lists.incarnation])

    state, reference = join(paired(lists.owners, lists.namespace), paired(references.owners, references.namespace))
    order = sorted_order(owner[reference], references.controlling[reference], state)
    state, reference = state[order], reference[order]
    # A reference that stands in one list after another is one ownership.
    opens = run_starts(owner[reference], references.controlling[reference], lists.incarnation[state])
    opens[1:] |= np.diff(state) > 1
    return Ownerships.of(
        int(opens.sum()),
        dependent=lists.object[state[opens]],
        owner=owner[reference[opens]],
        controlling=references.controlling[reference[opens]],
        since=lists.earliest[state[opens]],
        until=until[state[np.roll(opens, -1)]],
    )
