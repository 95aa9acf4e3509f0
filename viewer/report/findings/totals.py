"""What a run or a finding comes to. What the evidence cannot show is None, and never zero."""

from typing import Final, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from viewer.findings.draft import Kind
from viewer.infer.waits import throttling_lines
from viewer.model.arrays import lookup
from viewer.model.coverage import Shows
from viewer.model.items import Rows
from viewer.model.masking import mask
from viewer.model.reconciles import Wait
from viewer.model.snapshot import Finding
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.model.units import counted, format_duration

_UNMATCHED_WAITS: Final[WeakKeyDictionary[Timeline, Array]] = WeakKeyDictionary()


class KnownCost(NamedTuple):
    reconciles: int | None
    requests: int | None
    changes: int | None  # those that only a watch showed
    time_lost: int | None  # nanoseconds


class NothingToJudge(NamedTuple):
    verdict: str
    reason: str


def totals_of(timeline: Timeline, rows: Rows) -> dict[str, int | None]:
    """By singular noun. Changes are those that only a watch showed: the others count as requests."""
    has_log, has_audit_log = len(timeline.lines) > 0, timeline.coverage.includes(Shows.REQUESTS)
    return {
        "reconcile": len(rows.reconciles) if has_log else None,
        "request": len(rows.requests) if has_audit_log else None,
        "change": int((timeline.changes.request[rows.changes] == NONE).sum()) if _has_watch(timeline) else None,
        "conflict": len(rows.conflicts) if has_log or has_audit_log else None,
    }


def cost_of(timeline: Timeline, finding: Finding) -> KnownCost:
    cost, has_log = finding.cost, len(timeline.lines) > 0
    has_requests = timeline.coverage.includes(Shows.REQUESTS) or len(timeline.requests) > 0
    return KnownCost(
        cost.reconciles if cost.reconciles or has_log else None,
        cost.requests if has_requests and not lacks_requests(timeline, finding) else None,
        cost.changes if _has_watch(timeline) else None,
        cost.time_lost if cost.time_lost or has_log else None,
    )


def lacks_requests(timeline: Timeline, finding: Finding) -> bool:
    """Whether it is throttling, and held back some request that is not found in the audit log."""
    if finding.kind != Kind.THROTTLING:
        return False
    if timeline not in _UNMATCHED_WAITS:
        waits, matched = timeline.waits, lookup(timeline.recording.logs.record, throttling_lines(timeline))
        _UNMATCHED_WAITS[timeline] = (waits.kind == Wait.THROTTLED) & ~np.isin(waits.record, matched)
    return any(_UNMATCHED_WAITS[timeline][each.proof.waits].any() for each in (finding, *finding.repeats))


def cost_parts(timeline: Timeline, finding: Finding) -> list[str]:
    return parts_of(cost_of(timeline, finding))


def parts_of(cost: KnownCost) -> list[str]:
    """Only what is known and above zero."""
    *counts, time_lost = cost
    nouns = "reconcile", "request", "change"
    parts = [counted(count, noun) for count, noun in zip(counts, nouns, strict=True) if count]
    return [*parts, f"{format_duration(time_lost)} of waiting in all"] if time_lost else parts


def nothing_to_judge(timeline: Timeline) -> NothingToJudge | None:
    """Why the lack of a finding does not mean health, if it does not."""
    if unread := timeline.recording.unread:
        return NothingToJudge("Much was not understood: too little to judge", mask(unread))
    if len(timeline.reconciles) or len(timeline.requests) or timeline.coverage.includes(Shows.CHANGES):
        return None
    events, listed = timeline.events, len(timeline.recording.watch)
    if len(timeline.lines) or not (len(events) or listed):
        return NothingToJudge("No reconciles or API requests recognised", "These logs show no work to judge.")
    if listed:
        reason = "A list shows objects as they are, and not how they change. It can show only a stuck deletion."
        return NothingToJudge("Only a list of objects: too little to judge", reason)
    total, warnings = len(np.unique(events.series)), len(np.unique(events.series[events.is_warning]))
    return NothingToJudge(
        "Only Events: too little to judge",
        f"{counted(total, 'Event')}, with {counted(warnings, 'warning') if warnings else 'no warning'} among them. "
        "Most loops and fights leave no Event.",
    )


def _has_watch(timeline: Timeline) -> bool:
    shows = timeline.coverage.shows
    return bool(((shows & (Shows.CHANGES | Shows.REQUESTS)) == Shows.CHANGES).any())
