"""Stretches overlap in their margins. Each row of a timeline counts in only one of them."""

from dataclasses import replace

import numpy as np

from viewer.ingest.stretches import Stretch
from viewer.ingest.time_samples import AT_THE_END
from viewer.model.arrays import first_of_each, flags_at, group_ids, lookup
from viewer.model.items import Shown
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span, Timeline


def own_rows(timeline: Timeline, stretch: Stretch) -> Shown:
    """By a row's first record where it has one, since each stretch estimates times for itself."""

    def in_core(times: Array) -> Array:
        return (times >= stretch.core.start) & (times < stretch.core.end)

    def among_own(records: Array) -> Array:
        place = np.searchsorted(stretch.own, records, "right") - 1
        return (place != NONE) & (lookup(stretch.own, place) == records)

    def is_own(records: Array, times: Array) -> Array:
        return np.where(records == NONE, in_core(times), among_own(records))

    audit, changes, conflicts = timeline.recording.audit, timeline.changes, timeline.conflicts
    request, first = group_ids(audit.audit_id)
    by_time = np.argsort(audit.time, kind="stable")
    first_stage = by_time[first_of_each(request[by_time], np.ones(len(audit), bool), len(first))][request]
    event = timeline.requests.event
    requests = among_own(audit.record[np.where(audit.audit_id[event] == 0, event, first_stage[event])])

    def with_request(request: Array, otherwise: Array) -> Array:
        return np.where(request == NONE, otherwise, flags_at(requests, request))

    reconciles, waits = is_own(timeline.reconciles.first_record, timeline.reconciles.start), timeline.waits
    return Shown(
        objects=np.ones(len(timeline.objects), bool),
        reconciles=reconciles,
        requests=requests,
        changes=with_request(changes.request, is_own(changes.record, changes.earliest)),
        conflicts=with_request(conflicts.request, is_own(conflicts.record, conflicts.time)),
        # Only the stretch in which a wait ends knows how it did.
        waits=np.where(waits.next == NONE, in_core(waits.end), flags_at(reconciles, waits.next)),
        lines=among_own(timeline.recording.logs.record),
        events=among_own(timeline.events.record),
    )


def margin_rows(timeline: Timeline, own: Shown, core: Span) -> tuple[Shown, Shown]:
    """The reconciles, requests, changes and conflicts of the margin before the core, and of that after it."""
    times = {
        "reconciles": timeline.reconciles.start,
        "requests": timeline.requests.start,
        "changes": timeline.changes.earliest,
        "conflicts": timeline.conflicts.time,
    }
    middle = core.start + core.length // 2 if core.start else 0
    since = timeline.recording.cut.since or 0  # older rows are carried
    before, after = (
        {table: ~getattr(own, table) & (time >= start) & (time < end) for table, time in times.items()}
        for start, end in ((since, middle), (middle, AT_THE_END))
    )
    return replace(own, **before), replace(own, **after)
