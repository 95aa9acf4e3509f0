"""A timeline as detectors read it: the columns, indexes and patterns that several of them need, each computed once.

`Changes` tell what happened to objects, from an audit log or from a watch. `Requests` add what only an audit log
shows: reads, failures and no-ops. Either table may be empty, and `shows` tells whether that means anything.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np

from viewer.findings import thresholds
from viewer.findings.grouping import RowsOf, bursts, by_frequency, commonest, groups, known, sample
from viewer.model.arrays import (
    first_that_holds,
    flags_at,
    last_of_each,
    lookup,
    previous_in_group,
    run_starts,
    sorted_order,
)
from viewer.model.coverage import Shows
from viewer.model.objects import Effect, Part, Role
from viewer.model.reconciles import LIKELY, Cause, Outcome, Triggers, Wait
from viewer.model.recording import Verb
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span, Timeline
from viewer.model.units import SECOND
from viewer.queries.diffs import FieldChange, diff_of, paths_of
from viewer.queries.operations import Operations, operations_of
from viewer.timeline.processes import next_of_key, previous_of_key

ROLLOUT_CONTROLLERS: Final = re.compile(r"(replicaset|daemon-?set|statefulset|replication|deployment)-controller")
_WORKLOADS: Final = re.compile(r"(deployment|replicaset|statefulset|daemonset|job|endpoint|endpointslice)s?")
_TRANSIENT: Final = re.compile(r"jobs?|events?|leases?|.*(request|review|run|challenge|order)s?", re.IGNORECASE)
_PAUSES_REMEMBERED: Final = 4
_GENERATIONS: Final = 4  # as from a custom resource through a Deployment and a ReplicaSet to a Pod
# What a reader wants named first. A copy of the whole manifest changes with any field, and so says nothing.
_FIELD_ORDER: Final = ("spec.", "data.", "status.", "metadata.labels", "metadata.owner", "metadata.")
_MANIFEST_COPY: Final = "last-applied-configuration"


class CallType(NamedTuple):
    verb: Verb
    subresource: str


class ChangedFields(NamedTuple):
    """What most of some changes altered. Both are empty where nothing shows it."""

    paths: tuple[str, ...]  # from diffs
    parts: Part  # less exactly, from digests and subresources


def span_of_stamps(times: Array) -> Span | None:
    times = times[times != NONE]
    return Span(int(times.min()), int(times.max())) if len(times) else None


def covered_spans(timeline: Timeline) -> list[Span]:
    """The spans of the audit log, the watches and each process's log, in order, joined where they overlap.

    Logs of different days do not tell whether each other's faults stopped.
    """
    lines, coverage = timeline.lines, timeline.coverage
    watches = coverage.take((coverage.shows & (Shows.CHANGES | Shows.REQUESTS)) == Shows.CHANGES)
    stamps = [timeline.recording.audit.time, np.append(watches.start, watches.end)]
    stamps += [lines.time[rows] for rows in groups(np.arange(len(lines)), lines.process)]
    joined: list[Span] = []
    for span in sorted(filter(None, map(span_of_stamps, stamps))):
        if joined and span.start <= joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined or [timeline.span]


def end_after(covered: list[Span], time: int) -> int:
    """When the logs that hold this moment end."""
    return next((span.end for span in covered if span.end >= time), time)


def _place_of(path: str) -> int:
    place = next((place for place, start in enumerate(_FIELD_ORDER) if path.startswith(start)), 0)
    return len(_FIELD_ORDER) if path.endswith(_MANIFEST_COPY) else place


class Evidence:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.covered = covered_spans(timeline)

    # --- What the sources cover

    @cached_property
    def lines_of_process(self) -> RowsOf:
        return RowsOf(self.timeline.lines.process)

    def shows(self, what: Shows) -> bool:
        return self.timeline.coverage.includes(what)

    def log_end(self, time: int) -> int:
        return end_after(self.covered, time)

    @cached_property
    def changes_end(self) -> int:
        """Until when an object's removal would have shown. A controller's log may go on for longer."""
        coverage = self.timeline.coverage
        ends = coverage.end[(coverage.shows & Shows.CHANGES) != 0]
        return int(ends.max()) if len(ends) else self.covered[-1].end

    def goes_on(self, times: Array) -> bool:
        """Whether the log ends too soon after the last of these sorted moments to show that they had stopped."""
        pause = int(np.diff(times[-_PAUSES_REMEMBERED - 1 :]).max(initial=0))
        silence = self.log_end(int(times[-1])) - int(times[-1])
        return silence <= max(pause * thresholds.PAUSES_UNTIL_OVER, thresholds.LEAST_SILENCE)

    def fills_the_log(self, span: Span) -> bool:
        return span.length >= thresholds.FILLS_THE_LOG * self.timeline.span.length > 0

    # --- Reconciles and their waits

    @cached_property
    def previous(self) -> Array:
        """For each reconcile, the one before it of the same key."""
        return previous_of_key(self.timeline.reconciles)

    @cached_property
    def next(self) -> Array:
        return next_of_key(self.timeline.reconciles)

    @cached_property
    def ends(self) -> Array:
        """For each reconcile its end, or its start where it has none."""
        return np.maximum(self.timeline.reconciles.start, self.timeline.reconciles.end)

    @cached_property
    def resolutions(self) -> Array:
        """For each reconcile, the resolution of its timestamps."""
        resolution = lookup(self.timeline.controllers.timestamp_resolution, self.timeline.reconciles.controller)
        return np.maximum(resolution, 0).astype(np.int64)

    @cached_property
    def likely_triggers(self) -> Triggers:
        triggers = self.timeline.triggers
        return triggers.take((triggers.confidence >= LIKELY) & (triggers.cause != Cause.UNKNOWN))

    @cached_property
    def causes(self) -> Triggers:
        """Row for row with the reconciles: the likeliest trigger, or a blank one where none is likely."""
        likely = self.likely_triggers
        first = np.flatnonzero(run_starts(likely.reconcile))
        rows = np.full(len(self.timeline.reconciles), len(likely))
        rows[likely.reconcile[first]] = first
        return Triggers.concat([likely, Triggers.of(1)]).take(rows)

    @cached_property
    def timed(self) -> Array:
        """For each reconcile, whether a timer started it: a resync, or the requeue delay of the one before it."""
        reconciles, previous = self.timeline.reconciles, self.previous
        delay = lookup(reconciles.delay, previous)
        asked = (lookup(reconciles.outcome, previous) == Outcome.REQUEUE_AFTER) & (delay > 0)
        waited = reconciles.start - self.ends[previous] + self.resolutions >= delay * thresholds.SLEPT_THROUGH
        # An even period is all that suggests an unlogged poll, and a loop has one too. Only its pace tells them apart.
        period = reconciles.start - lookup(reconciles.start, previous) + self.resolutions
        too_fast = (period * thresholds.LOOP_RECONCILES_PER_SECOND <= SECOND) & ~asked & ~self.causes.stated
        polled = (self.causes.cause == Cause.REQUEUE_AFTER) & ~too_fast
        return (asked & waited) | polled | (self.causes.cause == Cause.RESYNC)

    @cached_property
    def reconciles_of(self) -> RowsOf:
        """By object."""
        return RowsOf(self.timeline.reconciles.object)

    @cached_property
    def lines_of(self) -> RowsOf:
        """By reconcile."""
        return RowsOf(self.timeline.lines.reconcile)

    def are_measured(self, reconciles: Array) -> bool:
        """Whether the log has both ends of most of these, so that their lengths are no estimate."""
        table = self.timeline.reconciles
        logged = np.count_nonzero(table.start_logged[reconciles] & table.end_logged[reconciles])
        return bool(logged >= thresholds.MOST * len(reconciles))

    def are_inferred(self, reconciles: Array) -> bool:
        """Whether most of these logged nothing. Nothing above a note may rest on such alone."""
        return bool(np.count_nonzero(self.timeline.reconciles.silent[reconciles]) > thresholds.MOST * len(reconciles))

    def objects_at_work(self, process: int, span: Span) -> Array:
        """The object of each reconcile that the process started in the span."""
        reconciles = self.timeline.reconciles
        started = slice(*reconciles.start.searchsorted((span.start, span.end + 1)))
        return reconciles.object[started][self.timeline.controllers.process[reconciles.controller[started]] == process]

    @cached_property
    def backoffs_after(self) -> RowsOf:
        """Waits, by the reconcile that failed."""
        waits = self.timeline.waits
        return RowsOf(np.where(waits.kind == Wait.BACKOFF, waits.reconcile, NONE))

    @cached_property
    def long_queue_waits(self) -> Array:
        """Waits for a worker that are long even if the stamps at both ends are rounded the wrong way."""
        waits = self.timeline.waits
        rows = np.flatnonzero(waits.kind == Wait.QUEUED)
        return rows[(waits.end - waits.start)[rows] >= thresholds.STARVED_WAIT + 2 * self.resolutions[waits.next[rows]]]

    def backlog_of(self, reconciles: Array) -> int:
        """The longest wait of these reconciles, if they are quick and queued mostly behind each other; or else 0."""
        waits, queued = self.timeline.waits, self.long_queue_waits[self._long_waits_by_next.all_of(reconciles)]
        lengths = self.ends[reconciles] - self.timeline.reconciles.start[reconciles]
        longest = int((waits.end[queued] - waits.start[queued]).max(initial=0))
        own_doing = lengths.sum() >= thresholds.MOST * longest and lengths.max(initial=0) < thresholds.QUICK_RECONCILE
        return longest if own_doing else 0

    @cached_property
    def _long_waits_by_next(self) -> RowsOf:
        return RowsOf(self.timeline.waits.next[self.long_queue_waits])

    # --- Changes

    @cached_property
    def named_changes(self) -> Array:
        """The foreground changes to an object whose name is known."""
        return np.flatnonzero(~self.timeline.changes.background & (self.timeline.changes.object != NONE))

    @cached_property
    def verbs(self) -> Array:
        """For each change, the verb of its request. A watch tells only a create, an update and a delete apart."""
        changes = self.timeline.changes
        effects = [(changes.effect == Effect.CREATED, Verb.CREATE), (changes.effect >= Effect.DELETING, Verb.DELETE)]
        verbs = lookup(self.timeline.requests.verb.astype(int), changes.request)
        verbs = np.where(self.is_eviction, Verb.DELETE, verbs)
        return first_that_holds([(changes.request != NONE, verbs), *effects], Verb.UPDATE)

    @cached_property
    def is_eviction(self) -> Array:
        return self.timeline.changes.subresource == self.timeline.strings.find("eviction")

    @cached_property
    def writers(self) -> Array:
        """For each change its writer, or NONE where that is only a guess."""
        return np.where(self.timeline.changes.writer_known, self.timeline.changes.writer, NONE)

    def writers_of(self, changes: Array) -> tuple[int, ...]:
        """The clients that are known to have made these changes, busiest first."""
        return by_frequency(lookup(self.writers, changes))

    @cached_property
    def senders(self) -> Array:
        """For each change the reconcile that likely sent it, as the lanes and the graph have it, or NONE."""
        return self.timeline.changes.likely_sender

    @cached_property
    def is_rewrite(self) -> Array:
        """For each change, whether it updated or patched an object that was there."""
        return np.isin(self.verbs, (Verb.UPDATE, Verb.PATCH)) & (self.timeline.changes.effect != Effect.CREATED)

    @cached_property
    def on_status(self) -> Array:
        """For each change, whether it went to the status subresource."""
        return self.timeline.changes.subresource == self.timeline.strings.find("status")

    @cached_property
    def changes_to(self) -> RowsOf:
        """By object."""
        return RowsOf(self.timeline.changes.object)

    @cached_property
    def changes_by(self) -> RowsOf:
        """By the reconcile that is credited with them."""
        return RowsOf(self.senders)

    def change_type(self, changes: Array) -> CallType:
        """What most of these changes are."""
        subresource = self.timeline.strings[commonest(self.timeline.changes.subresource[changes])]
        return CallType(Verb(commonest(self.verbs[changes])), subresource)

    def usual_diffs(self, changes: Array) -> dict[str, FieldChange]:
        """By path, an example of each difference that most of these changes make, the most telling first."""
        usual = self._usual_paths(changes)
        diffs = {row: {each.path: each for each in diff_of(self.timeline, row)} for row in set(usual.values())}
        return {path: diffs[row][path] for path, row in usual.items()}

    def _usual_paths(self, changes: Array) -> dict[str, int]:
        """Each with the last change of the sample that touches it."""
        sampled = sample(changes[self.timeline.changes.has_object[changes]], thresholds.DIFFS_PER_FINDING)
        diffs = [(row, paths) for row in sampled.tolist() if (paths := paths_of(self.timeline, row))]
        counts = Counter(path for _, paths in diffs for path in dict.fromkeys(paths))
        examples = {path: row for row, paths in diffs for path in paths}
        usual = [path for path, count in counts.most_common() if count >= thresholds.MOST * len(diffs)]
        return {path: examples[path] for path in sorted(usual, key=_place_of)}

    def changed_fields(self, changes: Array, *, with_diffs: bool) -> ChangedFields:
        parts, least = self.timeline.changes.parts[changes], max(1, thresholds.MOST * len(changes))
        usual = Part(sum(part for part in Part if np.count_nonzero(parts & part.value) >= least))
        return ChangedFields(tuple(self._usual_paths(changes)) if with_diffs else (), usual)

    # --- Requests

    @cached_property
    def request_senders(self) -> Array:
        return self.timeline.requests.likely_sender

    @cached_property
    def requests_for(self) -> RowsOf:
        """By object."""
        return RowsOf(self.timeline.requests.object)

    @cached_property
    def requests_by(self) -> RowsOf:
        """By the reconcile that is credited with them."""
        return RowsOf(self.request_senders)

    def request_type(self, requests: Array) -> CallType:
        """What most of these requests are."""
        table = self.timeline.requests
        subresource = self.timeline.strings[commonest(table.subresource[requests])]
        return CallType(Verb(commonest(table.verb[requests].astype(int))), subresource)

    def message_of(self, request: int) -> str:
        return self.timeline.strings[self.timeline.recording.audit.message[self.timeline.requests.event[request]]]

    def targets(self, requests: Array) -> Array:
        """Each request's object; for a request on a collection, its Namespace."""
        table = self.timeline.requests
        objects = table.object[requests]
        return np.where(objects != NONE, objects, self.namespaces[table.namespace[requests]])

    # --- Writes, with or without effect, and who sends them

    @cached_property
    def accepted(self) -> Operations:
        """Every change, and every write that succeeded but changed nothing, in time order."""
        operations = operations_of(self.timeline)
        return operations.take(operations.in_time_order(np.flatnonzero(operations.effect >= Effect.NO_OP)))

    @cached_property
    def accepted_for(self) -> RowsOf:
        """By object."""
        return RowsOf(self.accepted.object)

    @cached_property
    def write_waves(self) -> list[Operations]:
        """Runs of one controller's writes to many resting objects, largest first. Removals cascade by design."""
        writes = self.accepted.take(~self.accepted.background & (self.accepted.object != NONE))
        before = previous_in_group(writes.object)
        rested = (before == NONE) | (writes.start - writes.start[before] >= thresholds.WAVE_REST)
        deletes = (writes.verb >= Verb.DELETE) | flags_at(self.verbs >= Verb.DELETE, writes.change)
        rows = np.flatnonzero(rested & ~deletes & self.has_role(writes.client, Role.CONTROLLER))
        gap, least = thresholds.WAVE_GAP, thresholds.WAVE_OBJECTS
        found = bursts(rows, writes.client[rows], writes.start[rows], writes.end[rows], pause=gap, least=least)
        return [writes.take_lazily(wave) for wave in found if len(known(writes.object[wave])) >= least]

    def has_role(self, clients: Array, role: Role) -> Array:
        return flags_at(self.timeline.clients.role == role, clients)

    def is_named(self, clients: Array, pattern: re.Pattern[str]) -> Array:
        """For each of these clients, whether its user, agent or field manager has the pattern."""
        table, strings = self.timeline.clients, self.timeline.strings
        names = (table.user, table.agent, np.where(table.manager_only, table.label, 0))
        return flags_at(
            np.any([strings.apply(ids, lambda name: bool(pattern.search(name))) for ids in names], 0), clients
        )

    # --- Objects

    @cached_property
    def finalizers(self) -> Array:
        """For each incarnation its finalizers; once it has gone, the last that it had."""
        incarnations, changes = self.timeline.incarnations, self.timeline.changes
        last = last_of_each(changes.incarnation, changes.finalizers != 0, len(incarnations))
        return np.where(incarnations.gone != NONE, lookup(changes.finalizers, last, 0), incarnations.finalizers)

    @cached_property
    def last_bodies(self) -> Array:
        """For each incarnation, the record that holds its last known state, or NONE."""
        incarnations, changes = self.timeline.incarnations, self.timeline.changes
        last = last_of_each(changes.incarnation, changes.body != NONE, len(incarnations))
        listed = lookup(self.timeline.recording.watch.record, incarnations.listed)
        return np.where(last != NONE, lookup(changes.body, last), listed)

    @cached_property
    def terminating_namespaces(self) -> Array:
        """The incarnations of Namespaces whose deletion was asked for."""
        incarnations = self.timeline.incarnations
        return np.flatnonzero(np.isin(incarnations.object, self.namespaces) & (incarnations.deleting != NONE))

    def is_transient(self, kinds: Array) -> Array:
        """For the ids of Kinds or resources, whether such objects come and go by design."""
        return self.timeline.strings.apply(kinds, lambda kind: bool(_TRANSIENT.fullmatch(kind)))

    @cached_property
    def last_created(self) -> Array:
        """For each object, when it was last created, or NONE."""
        created = np.full(len(self.timeline.objects), NONE)
        np.maximum.at(created, self.timeline.incarnations.object, self.timeline.incarnations.created)
        return created

    @cached_property
    def is_workload(self) -> Array:
        """For each object, whether it is of a built-in kind that a rollout keeps busy."""
        timeline = self.timeline
        return timeline.strings.apply(timeline.objects.kind, lambda kind: bool(_WORKLOADS.fullmatch(kind.lower())))

    @cached_property
    def namespaces(self) -> Array:
        """By the id of a name, the Namespace object that has it, or NONE."""
        objects, strings = self.timeline.objects, self.timeline.strings
        rows = np.flatnonzero(np.isin(objects.kind, (strings.find("Namespace"), strings.find("namespaces"))))
        by_name = np.full(len(strings), NONE)
        by_name[objects.name[rows]] = rows
        return by_name

    def owners_of(self, objects: Array) -> Array:
        return self.timeline.ownerships.owner[self._ownerships_by_dependent.all_of(objects)]

    def children_of(self, parent: int) -> Array:
        """Its dependents, and the objects in its namespace whose names continue its own."""
        (paths, rows), stem = self._by_path, self.timeline.object_path(parent)
        # "." follows "-" in the order of characters.
        named = rows[bisect_left(paths, f"{stem}-") : bisect_left(paths, f"{stem}.")]
        return np.union1d(named, self.timeline.ownerships.dependent[self._ownerships_by_owner[parent]])

    def descendants_of(self, objects: Array) -> Array:
        found = known(np.concatenate([objects[:0], *map(self.children_of, objects.tolist())]))
        for _ in range(_GENERATIONS):
            found = np.union1d(found, self.timeline.ownerships.dependent[self._ownerships_by_owner.all_of(found)])
        return found

    def ancestors_of(self, child: int) -> Array:
        """Its owners and theirs, and the objects in its namespace whose names its own continues."""
        (paths, rows), parts = self._by_path, self.timeline.object_path(child).split("-")
        stems = ("-".join(parts[:length]) for length in range(1, len(parts) + 1))
        named = [rows[bisect_left(paths, stem) : bisect_right(paths, stem)] for stem in stems]
        found = np.concatenate(named)
        found = found[self.timeline.objects.namespace[found] == self.timeline.objects.namespace[child]]
        for _ in range(_GENERATIONS):
            found = np.union1d(found, self.owners_of(found))
        return found

    @cached_property
    def _ownerships_by_dependent(self) -> RowsOf:
        return RowsOf(self.timeline.ownerships.dependent)

    @cached_property
    def _ownerships_by_owner(self) -> RowsOf:
        return RowsOf(self.timeline.ownerships.owner)

    @cached_property
    def _by_path(self) -> tuple[list[str], Array]:
        objects, strings = self.timeline.objects, self.timeline.strings
        names = zip(strings.texts(objects.namespace), strings.texts(objects.name), strict=True)
        paths = [f"{namespace}/{name}" if namespace else name for namespace, name in names]
        rows = sorted(range(len(paths)), key=paths.__getitem__)
        return [paths[row] for row in rows], np.array(rows, np.int64)

    # --- Log lines

    @cached_property
    def problem_texts(self) -> Array:
        """For each log line, its error, or else its message."""
        logs = self.timeline.recording.logs
        return np.where(logs.error != 0, logs.error, logs.message)

    def lines_saying(self, *phrases: str) -> Array:
        """The log lines, in time order, whose error or message holds one of these lower-case phrases."""
        logs, times = self.timeline.recording.logs, self.timeline.lines.time
        ids, ends, texts = self._log_texts
        places = [found.start() for phrase in phrases for found in re.finditer(re.escape(phrase), texts)]
        matching = ids[ends.searchsorted(places, "right")]
        found = np.flatnonzero((np.isin(logs.error, matching) | np.isin(logs.message, matching)) & (times != NONE))
        return found[sorted_order(times[found])]

    @cached_property
    def _log_texts(self) -> tuple[Array, Array, str]:
        """The distinct messages and errors as one text, which is far quicker to search; each one's id and end."""
        logs = self.timeline.recording.logs
        ids = np.union1d(logs.message, logs.error)
        texts = [f"{text.lower()}\n" for text in self.timeline.strings.texts(ids)]
        return ids, np.cumsum([len(text) for text in texts]), "".join(texts)
