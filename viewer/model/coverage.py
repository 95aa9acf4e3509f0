"""What each source could have shown, and so what its silence means."""

from enum import IntFlag
from itertools import product

import numpy as np

from viewer.model.arrays import TimeIndex, group_ids
from viewer.model.table import NONE, Array, Choice, Flag, RecordId, Row, Table, Text, Time


class Shows(IntFlag):
    REQUESTS = 1  # each call with its user and result: so reads, 409s, 429s, no-ops, and who deleted
    CHANGES = 2  # each stored write
    BODIES = 4  # the object as a write left it: so fields, owners and finalizers


class Coverage(Table):
    """One row per stretch of time in which a source shows something of a resource. Outside these, nothing is known."""

    source: Row
    shows: Choice
    resource: Text  # "": every resource
    namespace: Text  # "": every namespace, and cluster scope
    start: Time
    end: Time

    def includes(self, what: Shows) -> bool:
        """Whether any source shows `what`, of any resource and at any time."""
        return bool((self.shows & what).any())

    def covers(self, what: Shows, resource: Array, namespace: Array, time: Array) -> Array:
        """For each resource, namespace and time, whether some source shows `what` there and then."""
        rows = self.take((self.shows & what) != 0)
        covered = np.zeros(len(time), bool)
        for has_resource, has_namespace in product((False, True), repeat=2):
            own = rows.take(((rows.resource != 0) == has_resource) & ((rows.namespace != 0) == has_namespace))
            if len(own):
                covered |= own._holds(resource * has_resource, namespace * has_namespace, time)
        return covered

    def _holds(self, resource: Array, namespace: Array, time: Array) -> Array:
        scopes = group_ids(np.append(self.resource, resource), np.append(self.namespace, namespace))[0]
        own, asked = scopes[: len(self)], scopes[len(self) :]
        # Stretches may overlap, so count those that have begun against those that have ended.
        begun, ended = TimeIndex(own, self.start), TimeIndex(own, self.end)
        return (time != NONE) & (begun.position(asked, time + 1) > ended.position(asked, time))


class Gaps(Table):
    """Stretches in which a recording was not watching a resource. Ordered by start."""

    record: RecordId
    group: Text
    resource: Text
    namespace: Text  # "": every namespace
    name: Text  # "": every object
    start: Time
    end: Time
    reason: Text
    caught_up: Flag  # no change was lost, but those made meanwhile arrived late
    relisted: Flag  # it ended with a new list

    def latest_over(self, group: Array, resource: Array, namespace: Array, name: Array, time: Array) -> Array:
        """For each of these objects, the last gap in its watch that began before `time`, or NONE."""
        found, every = np.full(len(time), NONE), np.zeros(len(time), np.int32)
        for asked in ((every, every), (namespace, every), (every, name)):
            own = self.group, self.resource, self.namespace, self.name
            scopes = group_ids(*map(np.append, own, (group, resource, *asked)))[0]
            found = np.maximum(found, TimeIndex(scopes[: len(self)], self.start).last_before(scopes[len(self) :], time))
        return found
