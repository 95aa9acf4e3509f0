"""Herd: a controller reconciles every object in one burst, after a start or a cache resync.

One burst that drains is a note, unless it is a tiny start-up.
It is a warning when restarts repeat it, or when real work waits behind it.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from viewer.findings import thresholds
from viewer.findings.draft import Draft, Kind, proof_of, span_of, warning_if
from viewer.findings.evidence import Evidence
from viewer.findings.grouping import bursts, groups, known, share, typical
from viewer.findings.subjects import controller_subject
from viewer.model.arrays import lookup, mask_of, paired
from viewer.model.reconciles import Cause
from viewer.model.recording import Mark, Verb
from viewer.model.snapshot import Case, Facts
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span
from viewer.queries.operations import Operations


class ReconcileBursts(Facts):
    """`span` and `objects` are of the widest burst."""

    controller: int
    cause: Cause  # STARTUP or RESYNC
    objects: Array
    bursts: int
    side_by_side: bool  # most were the first of another process, and no restart
    starts: Span  # from the first burst to the last
    delayed: int  # how many reconciles that a real change woke had to wait
    longest_delay: int


class WriteBursts(Facts):
    """Of a client whose log is not at hand. `span` and `objects` are of the widest burst."""

    client: int
    objects: Array
    bursts: int


def detect(evidence: Evidence) -> Iterator[Draft]:
    reconciles = evidence.timeline.reconciles
    by_cause = {Cause.STARTUP: _startup_bursts(evidence), Cause.RESYNC: []}
    for burst in _resync_bursts(evidence):
        by_cause[Cause.STARTUP if _opens_the_log(evidence, burst) else Cause.RESYNC].append(burst)
    for cause, found in by_cause.items():
        firsts = np.array([burst[0] for burst in found], np.int64)
        # By name, as several programs may each have a controller of that name.
        for own in groups(np.arange(len(found)), evidence.timeline.controllers.name[reconciles.controller[firsts]]):
            alike = sorted((found[index] for index in own), key=lambda burst: burst[0])
            draft = _from_reconciles(evidence, cause, alike)
            wide = max(map(len, alike)) >= thresholds.HERD_OBJECTS_WORTH_A_NOTE
            long = draft.facts.span.length >= thresholds.HERD_LENGTH_WORTH_A_NOTE
            if cause == Cause.RESYNC or draft.case != Case.HARMLESS or wide or long:
                yield draft
    waves = [wave for wave in evidence.write_waves if _follows_new_watches(evidence, wave)]
    waves = [wave for wave in waves if (wave.likely_sender == NONE).all()]
    clients = np.array([wave.client[0] for wave in waves], np.int64)
    for own in groups(np.arange(len(waves)), evidence.timeline.clients.user[clients]):
        yield _from_writes(evidence, [waves[index] for index in own])


def _startup_bursts(evidence: Evidence) -> list[Array]:
    """For each start of a controller, each key's first reconcile until the queue first ran dry."""
    reconciles, lines = evidence.timeline.reconciles, evidence.timeline.lines
    starts = np.flatnonzero((evidence.timeline.recording.logs.mark == Mark.WORKERS_STARTED) & (lines.session != NONE))
    started = dict(zip(lines.session[starts].tolist(), lines.time[starts].tolist(), strict=True))
    found = []
    for rows in groups(np.arange(len(reconciles)), reconciles.session, least=thresholds.HERD_OBJECTS):
        if (since := started.get(int(reconciles.session[rows[0]]))) is None:
            continue
        busy_until, slack = (
            np.maximum.accumulate(np.append(since, evidence.ends[rows]))[:-1],
            evidence.resolutions[rows],
        )
        dry = reconciles.start[rows] - busy_until > thresholds.RESYNC_BURST_GAP + slack
        # An object that was created since the start was not in the list.
        listed = (np.cumsum(dry) == 0) & (evidence.last_created[reconciles.object[rows]] < since + slack)
        first = listed & (evidence.previous[rows] == NONE)
        found.append(rows[first | (evidence.causes.cause[rows] == Cause.STARTUP)])
    return [burst for burst in found if len(burst) >= thresholds.HERD_OBJECTS]


def _resync_bursts(evidence: Evidence) -> list[Array]:
    reconciles = evidence.timeline.reconciles
    rows = np.flatnonzero(evidence.causes.cause == Cause.RESYNC)
    pause = thresholds.RESYNC_BURST_GAP + evidence.resolutions[rows]
    start, end = reconciles.start[rows], evidence.ends[rows]
    return bursts(rows, reconciles.controller[rows], start, end, pause=pause, least=thresholds.HERD_OBJECTS)


def _opens_the_log(evidence: Evidence, burst: Array) -> bool:
    """Not every controller announces its workers, but its first reconciles come within seconds of its first line."""
    timeline = evidence.timeline
    if (evidence.previous[burst] != NONE).any():
        return False
    process = timeline.controllers.process[timeline.reconciles.controller[burst[0]]]
    since = timeline.lines.time[evidence.lines_of_process[process]].min()
    return bool(timeline.reconciles.start[burst[0]] - since <= thresholds.CACHE_SYNC)


def _count_restarts(evidence: Evidence, found: list[Array]) -> int:
    """The bursts that come from the same log as the one before, or after that log has ended."""
    timeline, logs = evidence.timeline, evidence.timeline.recording.logs
    lines = [evidence.lines_of.all_of(burst)[:1] for burst in found]
    origin, restarts = paired(logs.source, logs.pod), 0
    for before, line in pairwise(np.concatenate(lines).tolist()):
        ended = timeline.lines.time[origin == origin[before]].max() <= timeline.lines.time[line]
        same_program = timeline.lines.process[before] == timeline.lines.process[line]
        restarts += bool(same_program and (origin[before] == origin[line] or ended))
    return restarts


def _from_reconciles(evidence: Evidence, cause: Cause, found: list[Array]) -> Draft:
    timeline = evidence.timeline
    reconciles, waits = timeline.reconciles, timeline.waits
    rows, widest = np.concatenate(found), max(found, key=len)
    starts, ends = reconciles.start[[burst[0] for burst in found]], evidence.ends[[burst[-1] for burst in found]]
    controller = int(reconciles.controller[rows[0]])
    # Real work waited where a watch event queued an object during a burst.
    late = evidence.long_queue_waits[np.isin(waits.controller[evidence.long_queue_waits], reconciles.controller[rows])]
    late = late[evidence.causes.cause[waits.next[late]] == Cause.WATCH]
    late = late[~mask_of(rows, len(reconciles))[waits.next[late]]]
    late = late[waits.start[late] <= lookup(ends, starts.searchsorted(waits.start[late], "right") - 1)]
    often = typical(np.diff(starts)) * (thresholds.HERD_RESTARTS - 1) <= thresholds.HERD_RESTARTS_WITHIN
    restarts = _count_restarts(evidence, found) if cause == Cause.STARTUP else 0
    side_by_side = cause == Cause.STARTUP and restarts < thresholds.MOST * (len(found) - 1)
    late = late if evidence.are_measured(rows) else late[:0]
    delays = waits.end[late] - waits.start[late]
    warn = (len(late) > 0 or (restarts + 1 >= thresholds.HERD_RESTARTS and often)) and not evidence.are_inferred(rows)
    took, objects = span_of(reconciles.start[widest], evidence.ends[widest]), known(reconciles.object[widest])
    sent, made = evidence.requests_by.all_of(rows), evidence.changes_by.all_of(rows)
    return Draft(
        kind=Kind.HERD,
        severity=warning_if(warn),
        subject=controller_subject(timeline, controller),
        span=span_of(reconciles.start[rows], evidence.ends[rows]),
        ongoing=evidence.goes_on(ends),
        facts=ReconcileBursts(
            took,
            controller,
            cause,
            objects,
            len(found),
            side_by_side,
            span_of(starts),
            len(late),
            int(delays.max(initial=0)),
        ),
        case=Case.USUAL if warn else Case.HARMLESS,
        proof=proof_of(objects=reconciles.object[rows], reconciles=rows, requests=sent, changes=made, waits=late),
        time_lost=int(delays.sum()),
        pattern=(cause, int(timeline.controllers.process[controller])),
    )


def _follows_new_watches(evidence: Evidence, wave: Operations) -> bool:
    """Whether the wave's client had just begun to watch, which it does when it starts, and its objects are older."""
    requests, since = evidence.timeline.requests, wave.start[0] - thresholds.CACHE_SYNC
    recent = slice(*requests.start.searchsorted((since, wave.start[0])))
    own, verbs = requests.client[recent] == wave.client[0], requests.verb[recent]
    if not (verbs[own] == Verb.LIST).any():
        return False
    # Watches are also renewed every few minutes, but then with no list before them.
    listed, watched = (requests.resource[recent][own & (verbs == verb)] for verb in (Verb.LIST, Verb.WATCH))
    older = share(evidence.last_created[wave.object] < since) >= thresholds.MOST
    return older and len(np.intersect1d(listed, watched)) > 0


def _from_writes(evidence: Evidence, waves: list[Operations]) -> Draft:
    writes, widest, warn = Operations.concat(waves), waves[0], len(waves) >= thresholds.HERD_RESTARTS
    client = int(writes.client[writes.start.argmin()])
    return Draft(
        kind=Kind.HERD,
        severity=warning_if(warn),
        subject=evidence.timeline.client_label(client),
        span=span_of(writes.start, writes.end),
        ongoing=evidence.goes_on(np.sort([wave.end[-1] for wave in waves])),
        facts=WriteBursts(span_of(widest.start, widest.end), client, known(widest.object), len(waves)),
        case=Case.USUAL if warn else Case.HARMLESS,
        proof=proof_of(objects=writes.object, requests=writes.request, changes=writes.change),
        pattern=(WriteBursts,),
    )
