"""What the evidence shows directly: objects, requests, changes and logged reconciles."""

from dataclasses import replace

import numpy as np

from viewer.model.arrays import group_ids, group_ids_as_met, sorted_order
from viewer.model.recording import KubernetesEvents, Recording
from viewer.model.timeline import ConflictMentions, Timeline
from viewer.timeline.backoff import with_backoff
from viewer.timeline.changes import History, with_effects
from viewer.timeline.conflicts import find_mentions, own_conflicts
from viewer.timeline.controllers import find_subject_lines
from viewer.timeline.coverage import audit_coverage
from viewer.timeline.held import find_held
from viewer.timeline.kinds import Keys, resolve_keys
from viewer.timeline.merging import with_watched
from viewer.timeline.objects import Directory
from viewer.timeline.owners import audited_owner_lists, find_ownerships, owner_references
from viewer.timeline.processes import with_processes
from viewer.timeline.reconciles import find_reconcile_lines, with_reconciles
from viewer.timeline.requests import with_requests


def build_timeline(recording: Recording) -> Timeline:
    logs = recording.logs
    subject = find_subject_lines(logs, recording.strings)
    timeline, order = with_processes(with_requests(Timeline(recording, audit_coverage(recording.audit))), subject)
    work, naming = find_reconcile_lines(timeline, order, subject)
    key, first = group_ids_as_met(work.controller, logs.kind[naming], logs.namespace[naming], logs.name[naming])
    keys = Keys.of(len(first), **{column: getattr(logs, column)[naming[first]] for column in Keys.columns()})
    keys = resolve_keys(keys, work.controller[first])
    namespace = logs.namespace.copy()
    namespace[work.line] = keys.namespace[key]
    references, mentions = owner_references(timeline), find_mentions(timeline)

    events = _each_once(recording.events)
    directory = Directory(timeline)
    objects, (requested, watched, reconciled, owners, contended, involved, _) = directory.number(
        directory.requested,
        directory.watched,
        directory.of_keys(timeline.controllers.name[work.controller[first]], keys),
        directory.of_references(references),
        directory.of_resources(mentions.resource, namespace[mentions.line], mentions.name),
        directory.of_references(events),
        directory.of_held(find_held(timeline)),
    )
    work = work.updated(object=reconciled[key])
    conflicts = ConflictMentions.of(len(mentions), line=mentions.line, object=contended)
    conflicts = ConflictMentions.concat([conflicts, own_conflicts(timeline, work, mentions)])
    timeline = replace(
        timeline,
        objects=objects,
        requests=timeline.requests.updated(object=requested),
        events=events.updated(object=involved),
        conflict_mentions=conflicts.take(sorted_order(conflicts.line)),
    )

    history = History(timeline)
    timeline = with_effects(timeline, history)
    timeline, owner_lists = with_watched(timeline, watched, audited_owner_lists(timeline, history))
    timeline = replace(timeline, ownerships=find_ownerships(timeline, owner_lists, references, owners))
    return with_backoff(with_reconciles(timeline, work))


def _each_once(events: KubernetesEvents) -> KubernetesEvents:
    """Ordered by time. A list and a watch may both hold an Event with the same count."""
    events = events.take(np.sort(group_ids(events.series, events.count)[1]))
    return events.take(sorted_order(events.time))
