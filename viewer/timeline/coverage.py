"""What each source shows, of which resources, and from when to when."""

import numpy as np

from viewer.model.arrays import flags_at, group_ids, lookup, next_in_group, sorted_order
from viewer.model.coverage import Coverage, Gaps, Shows
from viewer.model.recording import AuditEvents, Sighting, WatchEvents, WatchNote, WatchNotes
from viewer.model.table import NONE, Array


def audit_coverage(audit: AuditEvents) -> Coverage:
    """An audit log does not state its policy, so it is taken to hold every request, and bodies where it has any."""
    logs = _spans(audit.source, audit.received, audit.time).updated(shows=Shows.REQUESTS | Shows.CHANGES)
    with_bodies = audit.has_object.nonzero()[0]
    first = with_bodies[group_ids(audit.source[with_bodies], audit.resource[with_bodies])[1]]
    bodies = logs.take(np.searchsorted(logs.source, audit.source[first]))
    return Coverage.concat([logs, bodies.updated(shows=Shows.BODIES, resource=audit.resource[first])])


def watch_coverage(watch: WatchEvents, resource: Array, notes: WatchNotes) -> tuple[Coverage, Gaps]:
    """`resource` is that of each event. The recorder states what it covered; other watches only show it."""
    spans = _spans(*(np.append(getattr(watch, name), getattr(notes, name)) for name in ("source", "time", "time")))
    notes = notes.take(np.isin(notes.note, (WatchNote.STARTED, WatchNote.RESUMED, WatchNote.GAP)))
    following = next_in_group(group_ids(notes.source, notes.group, notes.resource, notes.namespace, notes.name)[0])
    last = spans.end[np.searchsorted(spans.source, notes.source)]
    until = np.maximum(np.where(following == NONE, last, lookup(notes.time, following)), notes.time)
    scope = {"resource": notes.resource, "namespace": notes.namespace, "start": notes.time, "end": until}
    shows = np.where(notes.has_bodies, Shows.CHANGES | Shows.BODIES, Shows.CHANGES)
    stated = Coverage.of(len(notes), source=notes.source, shows=shows, **scope)
    gaps = Gaps.of(
        len(notes),
        caught_up=flags_at(notes.note == WatchNote.RESUMED, following),
        relisted=flags_at(notes.note == WatchNote.STARTED, following),
        **{name: getattr(notes, name) for name in ("record", "reason", "group", "name")},
        **scope,
    )
    is_gap = notes.note == WatchNote.GAP
    gaps = gaps.take(is_gap)
    shown = _shown(watch, resource, spans)
    shown = shown.take(~np.isin(shown.source, notes.source))
    return Coverage.concat([stated.take(~is_gap), shown]), gaps.take(sorted_order(gaps.start))


def _shown(watch: WatchEvents, resource: Array, spans: Coverage) -> Coverage:
    """Each resource and namespace that a source has, for all of its time. A mere list covers no time."""
    streams = watch.source[(watch.type != Sighting.LISTED) | watch.has_arrival]
    first = group_ids(watch.source, resource, watch.namespace)[1]
    first = first[np.isin(watch.source[first], streams)]
    return spans.take(np.searchsorted(spans.source, watch.source[first])).updated(
        shows=Shows.CHANGES | Shows.BODIES, resource=resource[first], namespace=watch.namespace[first]
    )


def _spans(source: Array, since: Array, until: Array) -> Coverage:
    """One row per source, in order, from its first record to its last."""
    sources, row = np.unique(source, return_inverse=True)
    start, end = np.full(len(sources), np.iinfo(np.int64).max), np.zeros(len(sources), np.int64)
    np.minimum.at(start, row, since)
    np.maximum.at(end, row, until)
    return Coverage.of(len(sources), source=sources, start=start, end=end)
