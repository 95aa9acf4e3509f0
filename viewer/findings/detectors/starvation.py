"""Starvation: every worker of a controller is busy while other objects wait.

Queue waits show who suffered. Where the log cannot date an enqueue, workers that stay busy without a break still
show. The backlog of a start or a resync is the herd's, unless real work waits behind it.
"""

from collections.abc import Iterator

import numpy as np

from viewer.findings import thresholds
from viewer.findings.draft import Draft, Kind, proof_of, span_of, warning_if
from viewer.findings.evidence import Evidence
from viewer.findings.grouping import groups, known, share, typical
from viewer.findings.subjects import controller_subject
from viewer.model.arrays import sorted_order
from viewer.model.reconciles import Cause
from viewer.model.recording import Mark
from viewer.model.snapshot import Case, Facts
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span


class Starvation(Facts):
    controller: int
    holders: Array  # the reconciles that kept the workers busy, longest first
    longest: int
    usual: int  # their median length, if they are about equally long; or else NONE
    longest_wait: int  # a row of the waits; NONE where the logs do not show who waited
    victims: int  # how many objects waited
    measured: bool  # False: the lengths of the reconciles, and so the waits, are only inferred


def detect(evidence: Evidence) -> Iterator[Draft]:
    timeline = evidence.timeline
    reconciles, waits = timeline.reconciles, timeline.waits
    queued = evidence.long_queue_waits
    queued = queued[~np.isin(evidence.causes.cause[waits.next[queued]], (Cause.STARTUP, Cause.RESYNC))]
    for rows in groups(np.arange(len(reconciles)), reconciles.controller):
        controller = int(reconciles.controller[rows[0]])
        if len(own := queued[waits.controller[queued] == controller]):
            yield _judge_waits(evidence, controller, rows, own)
        elif timeline.controllers.has_exact_bounds[controller] and timeline.controllers.workers[controller] > 0:
            yield from _judge_saturation(evidence, controller, rows)


def _holders(evidence: Evidence, rows: Array, span: Span) -> Array:
    """Of these reconciles, those that were at work in the span, longest first."""
    start, end = evidence.timeline.reconciles.start[rows], evidence.ends[rows]
    busy = np.flatnonzero((start < span.end) & (end > span.start))
    return rows[busy[sorted_order(start[busy] - end[busy])]]


def _judge_waits(evidence: Evidence, controller: int, rows: Array, queued: Array) -> Draft:
    waits = evidence.timeline.waits
    worst = int(queued[(waits.end[queued] - waits.start[queued]).argmax()])
    holders = _holders(evidence, rows, Span(int(waits.start[worst]), int(waits.end[worst])))
    # One wave of quick reconciles that only hold each other up is the work that an edit asked for, until it takes long.
    wakers, crowd = evidence.causes.change[waits.next[queued]], np.union1d(holders, waits.next[queued])
    one_wave = len(known(wakers)) == 1 and share(wakers != NONE) >= thresholds.NEARLY_ALL
    one_wave = one_wave and share(evidence.causes.change[crowd] == wakers.max()) >= thresholds.MOST
    drains = one_wave and 0 < evidence.backlog_of(crowd) < thresholds.SATURATED_LENGTH
    span = span_of(waits.start[queued], waits.end[queued])
    return _draft(evidence, controller, holders, span, queued, worst, warn=not drains)


def _judge_saturation(evidence: Evidence, controller: int, rows: Array) -> Iterator[Draft]:
    objects, workers = evidence.timeline.reconciles.object, evidence.timeline.controllers.workers[controller]
    span = _longest_saturation(evidence, controller, rows)
    if span.length < thresholds.STARVED_WAIT:
        return
    holders, long = _holders(evidence, rows, span), span.length >= thresholds.SATURATED_LENGTH
    resyncing = np.isin(evidence.causes.cause[holders], (Cause.STARTUP, Cause.RESYNC)).any()
    # Keys that keep their workers to themselves are loops or slow reconciles, and nobody is known to wait.
    others_queued, others_exist = len(known(objects[holders])) > workers, len(known(objects[rows])) > workers
    if not resyncing and (others_queued or (others_exist and long)):
        yield _draft(evidence, controller, holders, span, holders[:0], NONE, warn=long)


def _longest_saturation(evidence: Evidence, controller: int, rows: Array) -> Span:
    timeline = evidence.timeline
    times = np.concatenate([timeline.reconciles.start[rows], evidence.ends[rows] + thresholds.HANDOVER])
    order = sorted_order(times)
    full = np.cumsum(np.repeat([1, -1], len(rows))[order]) >= timeline.controllers.workers[controller]
    edges = times[order][np.flatnonzero(np.diff(full, prepend=False))].reshape(-1, 2)
    if not len(edges):
        return Span(0, 0)
    start, end = edges[np.diff(edges).argmax()].tolist()
    # A reconcile that never ends may only have been cut off with its log, unless the process goes on writing.
    lines, own = timeline.lines, evidence.lines_of_process[timeline.controllers.process[controller]]
    running = own[timeline.recording.logs.mark[own] < Mark.WATCH_STARTED]
    return Span(start, min(end - thresholds.HANDOVER, int(lines.time[running].max(initial=start))))


def _draft(
    evidence: Evidence, controller: int, holders: Array, span: Span, queued: Array, worst: int, *, warn: bool
) -> Draft:
    reconciles, waits = evidence.timeline.reconciles, evidence.timeline.waits
    lengths = evidence.ends[holders] - reconciles.start[holders]
    longest, usual = int(lengths.max(initial=0)), typical(lengths)
    even = len(holders) > 1 and usual >= thresholds.MOST * longest
    victims, measured = known(waits.object[queued]), evidence.are_measured(holders)
    return Draft(
        kind=Kind.STARVATION,
        severity=warning_if(warn and measured),
        subject=controller_subject(evidence.timeline, controller),
        span=span,
        ongoing=evidence.goes_on(np.array([span.end])),
        facts=Starvation(span, controller, holders, longest, usual if even else NONE, worst, len(victims), measured),
        case=Case.BACKLOG if len(holders) and longest < thresholds.QUICK_RECONCILE else Case.USUAL,
        proof=proof_of(
            objects=np.append(reconciles.object[holders], victims),
            reconciles=np.append(holders, waits.next[queued]),
            waits=queued,
        ),
        time_lost=int((waits.end[queued] - waits.start[queued]).sum()) * measured,
        pattern=(controller,),
        blamed=reconciles.object[holders],
    )
