"""Candidate events: the changes and start-ups that may have enqueued each key. Both solvers weigh these.

Pairing every key with every change would be quadratic. A change with few related keys is paired with them all.
Changes that concern many keys, such as all those in a namespace, are looked up from each moment at which a key was
active instead, and only the latest few before it are kept.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.evidence import Evidence, Operations, Weight, marked_lines, stored_at
from viewer.infer.relations import RelatedObjects, closest_links, relations_of
from viewer.model.arrays import (
    TimeIndex,
    distinct_rows,
    expand_ranges,
    group_ids,
    join,
    lookup,
    mask_of,
    paired,
    previous_in_group,
    rank_in_group,
    rows_by_group,
    sorted_order,
)
from viewer.model.objects import Effect, Part
from viewer.model.reconciles import Cause, Link, Outcome
from viewer.model.recording import Mark, Verb
from viewer.model.table import NONE, Array, Choice, Flag, Number, Row, Table, Time
from viewer.model.timeline import Timeline
from viewer.model.units import SECOND
from viewer.timeline.kinds import plurals


class Events(Table):
    key: Row
    cause: Choice
    change: Row
    origin: Row  # the reconcile that set the timer
    relation: Choice
    time: Time  # the best guess at when it was sent
    not_before: Time
    prior: Weight  # the probability that it enqueues the key, before the log has had its say
    perishes: Flag  # the key's next start uses it up
    rough: Flag  # `time` is worked out from its arrival at another watch
    interim: Flag  # the first of two events that one write made
    doubtful: Flag  # it is not known whether the change or the start-up came first
    # With the controller and cause, ever finer groups of events that may differ in how often they enqueue the key.
    kind_group: Number
    change_group: Number
    keeps_spec: Flag  # a change to the key's own object that leaves its generation as it was
    repeats: Flag  # its reconcile had just sent the same write, and no body shows that this one changed anything
    object: Row


class Candidates(Table):
    """Ordered by key and then change, once per pair."""

    key: Row
    change: Row
    link: Choice
    author: Row  # the key that is believed to have made the change
    prior: Weight


class Launches(NamedTuple):
    """Each time that a controller started its workers."""

    line: Array
    watching: Array  # since when it had been watching, and so filling its queue


def find_candidates(evidence: Evidence, key: Array, active: Array, sent: Array, sender: Array) -> Candidates:
    """For each `key` that was `active` at some time. `sent` are the operations credited to the keys in `sender`."""
    return _Search(evidence, key, active).candidates(evidence.operations.take(sent), sender)


def change_events(evidence: Evidence, candidates: Candidates) -> Events:
    timeline = evidence.timeline
    distinct, first, rows = np.unique(candidates.change, return_index=True, return_inverse=True)
    changes = timeline.changes.take_lazily(distinct)
    kind = lookup(timeline.objects.kind, changes.object).astype(np.int64)
    verb = lookup(timeline.requests.verb, changes.request)
    author = lookup(evidence.keys.controller, candidates.author[first])
    change_group = group_ids(changes.effect, changes.parts, verb, changes.subresource, changes.writer, author)[0]
    unverified = changes.effect == Effect.UNKNOWN
    # Without a body, a controller's write to its own object is as a rule to a finalizer or a label.
    keeps_spec = np.where(
        unverified,
        (changes.parts == Part.STATUS) | (author != NONE),
        (changes.effect == Effect.CHANGED) & (changes.parts != 0) & (changes.parts & Part.SPEC == 0),
    )
    return Events.of(
        len(candidates),
        key=candidates.key,
        cause=Cause.WATCH,
        change=candidates.change,
        relation=relations_of(candidates.link),
        time=stored_at(changes)[rows],
        not_before=changes.earliest[rows],
        prior=candidates.prior,
        kind_group=kind[rows] * len(Link) + candidates.link,
        change_group=change_group[rows],
        keeps_spec=keeps_spec[rows] & (candidates.link == Link.ITSELF),
        object=changes.object[rows],
    )


def makes_two_events(timeline: Timeline) -> Array:
    """A mask of the changes. A Pod is marked before it is removed, even with no grace period. No other kind has one."""
    changes = timeline.changes
    removed = (changes.effect == Effect.DELETED) & (changes.resource == timeline.strings.find("pods"))
    return removed & (lookup(timeline.requests.verb, changes.request) == Verb.DELETE)


def timer_cause(outcome: Array) -> Array:
    """The cause that the timer set by a reconcile with each outcome is."""
    return np.where(outcome >= Outcome.REQUEUE, Cause.BACKOFF, Cause.REQUEUE_AFTER)


def find_launches(evidence: Evidence) -> Launches:
    timeline, time, controller = evidence.timeline, evidence.times.line, evidence.timeline.lines.controller
    launches, watches = marked_lines(timeline, Mark.WORKERS_STARTED), marked_lines(timeline, Mark.WATCH_STARTED)
    launch = TimeIndex(controller[launches], time[launches]).first_from(controller[watches], time[watches])
    watching = time[launches]
    np.minimum.at(watching, launch[launch != NONE], time[watches[launch != NONE]])
    return Launches(launches, watching)


def startup_events(evidence: Evidence, wanted: Array) -> Events:
    """For the keys in the mask. The first list enqueues every object that exists."""
    timeline, keys, launches = evidence.timeline, evidence.keys, find_launches(evidence)
    lines, incarnations, starts = timeline.lines, timeline.incarnations, timeline.reconciles.start
    key, launch = join(np.where(wanted, keys.controller, NONE), lines.controller[launches.line])
    time, subject, exact = lines.time[launches.line[launch]], keys.object[key], evidence.is_exact[key]
    resolution = timeline.controllers.timestamp_resolution[keys.controller[key]]
    incarnation = TimeIndex(incarnations.object, incarnations.created).last_before(subject, time + resolution)
    created, gone = lookup(incarnations.created, incarnation), lookup(incarnations.gone, incarnation)
    existed = (incarnation != NONE) & ((gone == NONE) | (gone > time))

    # Where no source shows the object, only its reconciles before and soon after show that it was there.
    unseen, index = ~np.isin(subject, incarnations.object), TimeIndex(evidence.key, starts)
    before, after = index.last_before(key, time - resolution), index.first_from(key, time - resolution)
    # Exact bounds show whether a late first reconcile was waiting for a worker, so there the solver decides.
    follows = unseen & (after != NONE) & (exact | (lookup(starts, after) <= time + resolution + SECOND))
    surely = (existed & (created < time)) | (follows & (exact | (before != NONE)))
    events = Events.of(
        len(key),
        key=key,
        cause=Cause.STARTUP,
        time=np.maximum(time, created),
        not_before=launches.watching[launch],
        prior=np.select([surely, follows], [params.P_LISTED, params.P_LISTED_IF_LOGGED], params.P_LISTED_IF_NEW),
        doubtful=~surely & ~exact,
        kind_group=2 * surely + unseen,
        change_group=launch,
    )
    # A cut keeps the start-up lines before it, but not the reconciles that followed, which would all seem silent.
    cut_off = ~exact & (events.time + resolution < (timeline.recording.cut.since or 0) - params.CLOCK_SLACK)
    return events.take((existed | follows) & ~cut_off)


class _Feeds(Table):
    """A key, and a stream of changes that may concern it: those to one object, or to a kind."""

    key: Row
    stream: Row
    link: Choice


class _Streams(Table):
    """The changes from one source, such as a kind in a namespace, that some keys of one controller may be woken by."""

    audience: Row  # a group of keys, in order
    controller: Row
    source: Row


class _Search:
    def __init__(self, evidence: Evidence, key: Array, active: Array) -> None:
        self.timeline, self.related = evidence.timeline, evidence.related
        self.key_object, self.key_controller = evidence.keys.object, evidence.keys.controller
        order = np.argsort(active, kind="stable")
        self.keys, self.active_key, self.active = distinct_rows(key), key[order], active[order]
        self.writes = np.flatnonzero(self.timeline.changes.object != NONE)
        self.watched, self.unwatched = _watched_kinds(evidence)
        self.kind = group_ids(self.timeline.objects.kind)[0]

    def candidates(self, sent: Operations, sender: Array) -> Candidates:
        feeds = self._feeds(sent.object, sender)
        found = Candidates.concat([*self._of_related(feeds), *self._of_neighbours(feeds), self._of_collections()])
        found = self._as_linked_then(found, self.related)
        found = found.take(self._listed_then(found))
        found = found.take(np.argsort(found.link, kind="stable"))
        found = found.take(group_ids(found.key, found.change)[1])

        author, made = np.full(len(self.timeline.changes), NONE), sent.change != NONE
        author[sent.change[made]] = sender[made]
        return found.updated(author=author[found.change], prior=self._priors(found))

    def _priors(self, found: Candidates) -> Array:
        changes = self.timeline.changes
        written = changes.object[found.change]
        watched = self._is(self.watched, found.key, written)
        priors = np.array(
            [(params.LINK_PRIORS[link].wakes, params.LINK_PRIORS[link].wakes_if_watched) for link in Link]
        )
        # A controller watches its own kind to wake the object that changed, which says nothing about the others.
        sibling = (lookup(self.kind, written) == self.kind[self.key_object[found.key]]) & (found.link > Link.DEPENDENT)
        # Events and Leases are named after their subjects, but hardly anything watches them.
        bystander = changes.background[found.change] & ~watched & (found.link != Link.ITSELF)
        return priors[found.link, watched.astype(int)] * np.where(sibling | bystander, params.SELDOM_WATCHED_WEIGHT, 1)

    def _feeds(self, touched: Array, toucher: Array) -> _Feeds:
        key, row = join(self.key_object[self.keys], self.related.subject)
        linked = _Feeds.of(len(key), key=self.keys[key], stream=self.related.other[row], link=self.related.link[row])
        feeds = _Feeds.concat([linked, _Feeds.of(len(touched), key=toucher, stream=touched, link=Link.TOUCHED)])
        feeds = feeds.take(np.isin(feeds.stream, self.timeline.changes.object[self.writes]))
        feeds = feeds.take(group_ids(feeds.key, feeds.stream)[1])
        return feeds.take((feeds.link == Link.ITSELF) | ~self._is(self.unwatched, feeds.key, feeds.stream))

    def _of_related(self, feeds: _Feeds) -> list[Candidates]:
        written = self.timeline.changes.object[self.writes]
        owning = feeds.link <= Link.DEPENDENT
        if np.bincount(written, minlength=len(self.kind))[feeds.stream[owning]].sum() > params.MAX_OWNED_PAIRS:
            owning = feeds.link <= Link.CONTROLLED
        direct = owning | (np.bincount(feeds.stream)[feeds.stream] <= params.FEW_KEYS)
        few = feeds.take(direct)
        pair, write = join(few.stream, written)
        every = Candidates.of(len(pair), key=few.key[pair], change=self.writes[write], link=few.link[pair])
        return [every, self._before_activity(feeds.take(~direct), self.writes, written)]

    def _of_neighbours(self, feeds: _Feeds) -> Iterator[Candidates]:
        """Changes to objects that belong to none of a controller's keys, and so may be mapped to any."""
        objects, changes = self.timeline.objects, self.timeline.changes
        writes = self.writes[~changes.background[self.writes]]
        namespace, kind = objects.namespace[changes.object[writes]], self.kind[changes.object[writes]]
        close = feeds.take(feeds.link <= Link.NAMED_AFTER)
        linked = paired(self.key_controller[close.key], close.stream)
        controller, own_namespace = self.key_controller[self.keys], objects.namespace[self.key_object[self.keys]]

        (source, first), (audience, member) = group_ids(namespace, kind), group_ids(controller, own_namespace)
        near, which = join(own_namespace[member], namespace[first])
        streams = _Streams.of(len(near), audience=near, controller=controller[member[near]], source=which)
        streams = streams.take(~self.unwatched[streams.controller, kind[first[which]]])
        yield from self._of_unlinked(streams, audience, writes, source, linked, Link.NEIGHBOUR)
        # A mapping may cross namespaces too, but only a kind known to be watched is worth the pairs.
        watcher, watched = np.nonzero(self.watched & mask_of(controller, len(self.watched))[:, None])
        streams = _Streams.of(len(watcher), audience=watcher, controller=watcher, source=watched)
        yield from self._of_unlinked(streams, controller, writes, kind, linked, Link.STRANGER)

    def _of_unlinked(
        self, streams: _Streams, audience: Array, writes: Array, source: Array, linked: Array, link: Link
    ) -> Iterator[Candidates]:
        """`audience` is by key and `source` by write. `linked` has the pairs of a controller and an object to omit."""
        sizes = np.bincount(source, minlength=streams.source.max(initial=0) + 1)[streams.source]
        before = (np.cumsum(sizes) - sizes)[np.searchsorted(streams.audience, streams.audience)]
        for batch in map(streams.take, rows_by_group(group_ids(before // params.PAIRS_PER_BATCH)[0])):
            stream, write = join(batch.source, source)
            unlinked = ~np.isin(paired(batch.controller[stream], self.timeline.changes.object[writes[write]]), linked)
            stream, write = stream[unlinked], writes[write[unlinked]]
            live = distinct_rows(stream)
            key, fed = join(audience, batch.audience[live])
            feeds = _Feeds.of(len(key), key=self.keys[key], stream=live[fed], link=link)
            yield self._before_activity(feeds, write, stream)

    def _of_collections(self) -> Candidates:
        """A deletecollection names no object, but deletes every key of its resource in the namespace."""
        objects, changes = self.timeline.objects, self.timeline.changes
        deletes = np.flatnonzero(lookup(self.timeline.requests.verb, changes.request) == Verb.DELETECOLLECTION)
        own = self.key_object[self.keys]
        stream, first = group_ids(changes.namespace[deletes], changes.resource[deletes])
        key, emptied = join(
            paired(objects.namespace[own], objects.resource[own]),
            paired(changes.namespace[deletes], changes.resource[deletes])[first],
        )
        feeds = _Feeds.of(len(key), key=self.keys[key], stream=emptied, link=Link.ITSELF)
        return self._before_activity(feeds, deletes, stream)

    def _before_activity(self, feeds: _Feeds, writes: Array, stream: Array) -> Candidates:
        if not len(feeds):
            return Candidates.of()
        index = TimeIndex(stream, self.timeline.changes.latest[writes])
        earliest = writes[index.order[index.position(feeds.stream, np.zeros(len(feeds), np.int64))]]
        feeds = feeds.take(sorted_order(feeds.link, earliest))
        feeds = feeds.take(rank_in_group(feeds.key) < params.MAX_STREAMS)
        pair, moment = join(feeds.key, self.active_key)
        stop = index.position(feeds.stream[pair], self.active[moment] + params.LATE_RESPONSE)
        opens = index.position(feeds.stream, np.zeros(len(feeds), np.int64))
        closes = index.position(feeds.stream + 1, np.zeros(len(feeds), np.int64))
        start = np.maximum(
            np.maximum(lookup(stop, previous_in_group(pair)), opens[pair]), stop - params.MAX_CHANGES_BEFORE
        )
        # Changes after a key's last reconcile woke nothing, which counts against their link.
        last = opens.copy()
        np.maximum.at(last, pair, stop)
        window, place = expand_ranges(
            np.concatenate([start, last]), np.concatenate([stop, np.minimum(closes, last + params.MAX_CHANGES_AFTER)])
        )
        pair = np.concatenate([pair, np.arange(len(feeds))])[window]
        return Candidates.of(len(pair), key=feeds.key[pair], change=writes[index.order[place]], link=feeds.link[pair])

    def _as_linked_then(self, found: Candidates, related: RelatedObjects) -> Candidates:
        """A change from before an owner reference was set, or after it was removed, has only the looser links."""
        timeline, owned, changes = self.timeline, self.timeline.ownerships, self.timeline.changes
        rows = np.flatnonzero((found.link == Link.CONTROLLED) | (found.link == Link.DEPENDENT))
        subject, change = self.key_object[found.key[rows]], found.change[rows]
        pairs, pair = np.unique(paired(owned.owner, owned.dependent), return_inverse=True)
        wanted = np.searchsorted(pairs, paired(subject, changes.object[change]))
        reference = TimeIndex(pair, owned.since).last_before(wanted, changes.latest[change] + 1)
        until = lookup(owned.until, reference)
        fallen = (reference == NONE) | ((until != NONE) & (until < changes.earliest[change]))

        link, subject, change = found.link.copy(), subject[fallen], change[fallen]
        looser = related.take(related.link > Link.DEPENDENT)
        link[rows[fallen]] = closest_links(timeline, looser, subject, changes.object[change], changes.namespace[change])
        return found.updated(link=link)

    def _listed_then(self, found: Candidates) -> Array:
        """A mapping function that lists objects finds only those that exist."""
        incarnations, rows = self.timeline.incarnations, np.flatnonzero(found.link > Link.NAMED_AFTER)
        changes, owned, change = self.timeline.changes, self.timeline.ownerships, found.change[rows]
        subject, time = self.key_object[found.key[rows]], changes.latest[change]
        # A late event can find a newer object. But a dependent is made once the event of its owner has been handled.
        of_owner = np.isin(paired(subject, changes.object[change]), paired(owned.dependent, owned.owner))
        listed_at = time + np.where(of_owner, 0, params.LATE_RESPONSE)
        incarnation = TimeIndex(incarnations.object, incarnations.created).last_before(subject, listed_at)
        gone = lookup(incarnations.gone, incarnation)
        exists = (incarnation != NONE) & ((gone == NONE) | (gone + params.LATE_RESPONSE >= time))
        listed = np.ones(len(found), bool)
        listed[rows] = exists | ~np.isin(subject, incarnations.object)
        return listed

    def _is(self, table: Array, keys: Array, objects: Array) -> Array:
        return table[self.key_controller[keys], lookup(self.kind, objects, 0)]


def _watched_kinds(evidence: Evidence) -> tuple[Array, Array]:
    """By controller and kind: surely watched, and surely not."""
    timeline = evidence.timeline
    kinds, columns = timeline.strings.texts(np.unique(timeline.objects.kind)), defaultdict(list)
    for column, kind in enumerate(kinds):
        columns[kind.lower()].append(column)
    watched = np.zeros((len(timeline.controllers), len(kinds)), bool)
    # Only a controller seen to start has listed all of its watches.
    listed = np.isin(np.arange(len(watched)), timeline.watches.controller) & (timeline.controllers.workers != NONE)
    watches = list(zip(timeline.watches.controller, timeline.strings.texts(timeline.watches.kind), strict=True))
    for controller, fixed in evidence.built_in_watches.items():
        listed[controller] = True
        watches += [(controller, kind) for kind in fixed]
    for controller, kind in watches:
        listed[controller] &= bool(kind)
        for spelling in plurals(kind) if kind else ():
            watched[controller, columns[spelling]] = True
    return watched, listed[:, None] & ~watched
