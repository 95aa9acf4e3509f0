"""What every stage of the inference works from: operations, work-queue keys, related objects and fine times."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.relations import RelatedObjects, find_related
from viewer.model.arrays import (
    TimeIndex,
    distinct_rows,
    flags_at,
    group_ids,
    join,
    lookup,
    mask_of,
    no_rows,
    paired,
    run_starts,
    sorted_order,
)
from viewer.model.coverage import Shows
from viewer.model.objects import Changes, Effect
from viewer.model.reconciles import Link, Reconciles
from viewer.model.recording import Mark, Verb
from viewer.model.table import NONE, Array, Choice, Column, Duration, Flag, Row, Table, Text, Time
from viewer.model.timeline import Timeline
from viewer.model.units import SECOND
from viewer.timeline.watched import DELIVERY

Seconds = Annotated[Array, Column(np.float64, 0)]  # a length, or a time since the timeline began
Weight = Annotated[Array, Column(np.float64, 0)]


class Operations(Table):
    """All that clients did: each request, and each change that no request shows. Ordered by start.

    A watch shows only about when a change was stored, so such a row is an instant with an uncertainty.
    """

    request: Row
    change: Row
    start: Time
    end: Time
    time_uncertainty: Duration  # either way
    client: Row  # NONE where nothing names the writer
    verb: Choice
    resource: Text
    subresource: Text
    namespace: Text
    name: Text
    object: Row
    failure: Choice
    effect: Choice
    background: Flag

    @property
    def creditable(self) -> Array:
        """Whether a reconcile may have sent it, and a client shows whose."""
        return ~self.background & (self.verb != Verb.WATCH) & (self.client != NONE)


class Keys(Table):
    """Work-queue keys, ordered by controller and object."""

    controller: Row
    object: Row


class FineTimes(NamedTuple):
    """Times finer than a log's stamps, from the order of its lines."""

    line: Array
    start: Array  # of each reconcile
    end: Array


class Namesakes(NamedTuple):
    """A controller and a client that is named after it have the same number. All others have NONE."""

    of_controller: Array
    of_client: Array

    def pairs(self) -> tuple[Array, Array]:
        """The controllers and the clients."""
        named = np.flatnonzero(self.of_controller != NONE)
        row, client = join(self.of_controller[named], self.of_client)
        return named[row], client


@dataclass(frozen=True, eq=False)
class Evidence:
    timeline: Timeline
    operations: Operations
    keys: Keys
    related: RelatedObjects  # to the objects of the keys
    # By [process, client], once known: the share of the client's operations that lie inside the process's exact bounds.
    client_shares: Array = field(default_factory=no_rows)
    # By [process, client], once known. Unlike `Clients.process`, it shows each process that shares a field manager.
    acts_as: Array = field(default_factory=no_rows)
    namesakes: Namesakes = field(default_factory=lambda: Namesakes(no_rows(), no_rows()))  # once known
    built_in_watches: dict[int, tuple[str, ...]] = field(default_factory=dict)  # kinds by controller, once known

    @cached_property
    def key(self) -> Array:
        """For each reconcile, its row in `keys`."""
        keys, reconciles = self.keys, self.timeline.reconciles
        key, first = group_ids(reconciles.controller, reconciles.object)
        wanted = paired(reconciles.controller[first], reconciles.object[first])
        return np.searchsorted(paired(keys.controller, keys.object), wanted)[key]

    @cached_property
    def is_exact(self) -> Array:
        """For each key, whether its controller logs the exact bounds of every reconcile."""
        return self.timeline.controllers.has_exact_bounds[self.keys.controller]

    @cached_property
    def times(self) -> FineTimes:
        return _fine_times(self.timeline)

    def may_act_as(self, controller: Array, client: Array) -> Array:
        """For these pairs, whether names leave it open that the controller sent an operation of the client."""
        is_user = flags_at(~self.timeline.clients.manager_only, client)
        return ~is_user | (self.namesakes.of_controller[controller] == lookup(self.namesakes.of_client, client))

    def close_links(self, farthest: Link = Link.NAMED_AFTER) -> tuple[Array, Array]:
        """Pairs of a key without exact bounds and an object linked to it, but for objects that many keys share."""
        related, keys = self.related.take(self.related.link <= farthest), np.flatnonzero(~self.is_exact)
        key, row = join(self.keys.object[keys], related.subject)
        linked = related.other[row]
        few = (np.bincount(linked)[linked] <= params.MAX_KEYS_OF_OBJECT) | (related.link[row] <= Link.CONTROLLED)
        return keys[key[few]], linked[few]

    def nearness_to_lines(self, key: Array, time: Array) -> Array:
        """From 0 to 1: how near each time is to a logged reconcile of its key. A coarse stamp says less."""
        reconciles, slack, scale = self.timeline.reconciles, round(params.STAMP_SLACK_S * SECOND), params.ACTIVE_S
        resolution = np.maximum(self.timeline.controllers.timestamp_resolution[self.keys.controller[key]], 0)
        index = TimeIndex(self.key, reconciles.start - slack)
        before, after = index.last_before(key, time), index.first_from(key, time)
        since = np.where(before == NONE, np.inf, time - lookup(reconciles.end, before) - resolution + slack)
        until = np.where(after == NONE, np.inf, lookup(reconciles.start, after) - slack - time)
        distance = np.maximum(np.minimum(since, until), 0) / SECOND
        return scale / (scale + distance) * np.sqrt(scale / (scale + resolution / SECOND))

    @cached_property
    def is_uncovered(self) -> Array:
        """For each reconcile, whether the changes that could wake it are out of every source's sight."""
        timeline, operations, reconciles = self.timeline, self.operations, self.timeline.reconciles
        resource, namespace = (
            timeline.objects.resource[reconciles.object],
            timeline.objects.namespace[reconciles.object],
        )
        # An audit log may be that of another cluster, or have a policy that leaves the controller's objects out.
        seen = mask_of(operations.object, len(timeline.objects))[reconciles.object]
        seen |= mask_of(operations.namespace, len(timeline.strings))[namespace] & (namespace != 0)
        covered = mask_of(reconciles.controller[seen], len(timeline.controllers))[reconciles.controller]
        rows = np.flatnonzero(covered & (len(timeline.changes) > 0))
        # The last change that a source shows can still wake a reconcile after the source ends.
        coverage = timeline.coverage.updated(end=timeline.coverage.end + SECOND)
        during = coverage.covers(Shows.CHANGES, resource[rows], namespace[rows], reconciles.start[rows])
        return ~mask_of(rows[during], len(reconciles))


def gather_evidence(timeline: Timeline) -> Evidence:
    operations = find_operations(timeline)
    keys = _find_keys(timeline, operations)
    return Evidence(timeline, operations, keys, find_related(timeline, keys.object))


def find_operations(timeline: Timeline) -> Operations:
    requests, changes = timeline.requests, timeline.changes
    shared = ("resource", "subresource", "namespace", "name", "object", "effect", "background")
    audited = Operations.of(
        len(requests),
        request=np.arange(len(requests)),
        time_uncertainty=0,
        **{name: getattr(requests, name) for name in (*shared, "change", "start", "end", "client", "verb", "failure")},
    )
    rows = np.flatnonzero(changes.request == NONE)
    if not len(rows):
        return audited
    changes = changes.take(rows)
    stored, effect = stored_at(changes), changes.effect
    watched = Operations.of(
        len(rows),
        change=rows,
        start=stored,
        end=stored,
        time_uncertainty=np.maximum(
            changes.latest - stored, np.minimum(stored - changes.earliest, params.WATCH_JITTER)
        ),
        client=changes.writer,
        verb=np.select([effect == Effect.CREATED, effect >= Effect.DELETING], [Verb.CREATE, Verb.DELETE], Verb.UPDATE),
        **{name: getattr(changes, name) for name in shared},
    )
    both = Operations.concat([audited, watched])
    return both.take(sorted_order(both.start))


def stored_at(changes: Changes) -> Array:
    """The best single guess at when each change was stored, and its event sent."""
    length = changes.latest - changes.earliest
    share = np.where(changes.request == NONE, 0.5, params.STORED_AT_SHARE)
    within = changes.earliest + (share * length).astype(np.int64)
    return np.where(is_dated_by_arrival(changes), changes.latest - params.WATCH_LAG, within)


def is_dated_by_arrival(changes: Changes) -> Array:
    """The changes that only a watch shows, and whose event arrived on time: not after a gap, nor without a stamp."""
    return (changes.request == NONE) & (changes.latest - changes.earliest <= DELIVERY)


def seconds(timeline: Timeline, time: Array) -> Array:
    return (time - timeline.span.start) / SECOND


def nanoseconds(timeline: Timeline, time: Array) -> Array:
    return np.rint(time * SECOND).astype(np.int64) + timeline.span.start


def logs_every_reconcile(timeline: Timeline) -> Array:
    """For each controller, whether it announces its reconciles, and so has no silent ones."""
    reconciles, count = timeline.reconciles, len(timeline.controllers)
    announced, logged = (
        np.bincount(reconciles.controller, flags, count) for flags in (reconciles.start_logged, ~reconciles.silent)
    )
    return timeline.controllers.verbose | (announced > params.NEARLY_ALL_SHARE * logged)


def has_channel(timeline: Timeline) -> Array:
    """For each controller, whether its own process can enqueue keys."""
    watches = timeline.watches
    return mask_of(watches.controller[watches.kind == timeline.strings.find("channel")], len(timeline.controllers))


def logs_only_end(reconciles: Reconciles) -> Array:
    """The reconciles whose one line is their end, so that nothing tells when they began."""
    return reconciles.end_logged & ~reconciles.start_logged & (reconciles.first_record == reconciles.last_record)


def marked_lines(timeline: Timeline, mark: Mark) -> Array:
    """The lines with this mark that name their controller."""
    return np.flatnonzero((timeline.recording.logs.mark == mark) & (timeline.lines.controller != NONE))


def _find_keys(timeline: Timeline, operations: Operations) -> Keys:
    """Where reconciles can be silent, every object of the controller's kind is a key, whether it logged or not."""
    controllers, reconciles = timeline.controllers, timeline.reconciles
    # A program logs at one verbosity, so an idle controller beside a verbose one hides nothing.
    verbose = np.isin(controllers.process, controllers.process[logs_every_reconcile(timeline)])
    sparse, objects = np.flatnonzero(~verbose & (controllers.kind != 0)), distinct_rows(operations.object)
    which, found = join(controllers.kind[sparse], timeline.objects.kind[objects])
    controller, subject = np.append(reconciles.controller, sparse[which]), np.append(reconciles.object, objects[found])
    first = group_ids(controller, subject)[1]
    return Keys.of(len(first), controller=controller[first], object=subject[first])


def _fine_times(timeline: Timeline) -> FineTimes:
    """Millisecond stamps can give a key's end and its next start one time, which leaves no room for the event between.

    So lines that share a stamp are spread evenly over its length.
    """
    logs, lines, reconciles = timeline.recording.logs, timeline.lines, timeline.reconciles
    opens = run_starts(logs.source, lines.time)
    tie = np.cumsum(opens) - 1
    place = np.arange(len(lines)) - np.flatnonzero(opens)[tie]
    into_stamp = np.maximum(logs.timestamp_resolution, 0) * (place + 0.5) / np.bincount(tie)[tie]
    line = lines.time + into_stamp.astype(np.int64)

    own = np.flatnonzero(lines.reconcile != NONE)
    first, last = np.full(len(reconciles), NONE), np.full(len(reconciles), NONE)
    first[lines.reconcile[own[::-1]]] = own[::-1]
    last[lines.reconcile[own]] = own
    start = np.where(lookup(lines.time, first) == reconciles.start, lookup(line, first), reconciles.start)
    end = np.where(lookup(lines.time, last) == reconciles.end, lookup(line, last), reconciles.end)
    return FineTimes(line, start, np.maximum(start, end))
