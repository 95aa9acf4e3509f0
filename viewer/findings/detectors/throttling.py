"""Throttling: a client's own rate limiter holds its requests back.

client-go logs such waits. Without its log, a long run of requests spaced exactly at a stock limit hints at them.
"""

import re
from collections.abc import Iterator
from typing import Final

import numpy as np

from viewer.findings import thresholds
from viewer.findings.draft import Draft, Kind, proof_of, span_of, warning_if
from viewer.findings.evidence import Evidence
from viewer.findings.grouping import RowsOf, bursts, by_frequency, share, split, typical
from viewer.findings.subjects import name_clients, name_processes
from viewer.infer.waits import throttling_lines
from viewer.model.arrays import lookup, run_starts, sorted_order
from viewer.model.objects import Role
from viewer.model.reconciles import Wait
from viewer.model.recording import Mark, Verb
from viewer.model.snapshot import Facts, Severity
from viewer.model.table import NONE, Array
from viewer.model.units import SECOND

_START_UP_URL: Final = re.compile(
    r"GET\W+\S*?/(api(/v\w+)?|apis(/[^/?]+){0,2}|openapi\S*)/?(\?|$)|.*resourceVersion=0\b"
)


class ThrottledWaits(Facts):
    process: int
    clients: tuple[int, ...]  # busiest first; empty where too few waits were matched to requests
    waits: int
    total: int
    longest: int
    pace: float  # requests a second, where the waits end evenly; or else 0
    undercounted: bool  # the log shows only some of the waits
    at_start_up: bool
    amid_conflicts: bool


class RateAtLimit(Facts):
    client: int
    requests: int
    limit: int  # requests a second


class GivenUp(Facts):
    process: int
    lines: int


def detect(evidence: Evidence) -> Iterator[Draft]:
    timeline = evidence.timeline
    waits, logs = timeline.waits, timeline.recording.logs
    rows = np.flatnonzero(waits.kind == Wait.THROTTLED)
    lines = np.flatnonzero(logs.mark == Mark.THROTTLED)
    lines = lines[np.argsort(logs.record[lines])]
    line_of = np.full(len(waits), NONE)
    line_of[rows] = lines[logs.record[lines].searchsorted(waits.record[rows])]
    pause = thresholds.THROTTLED_PAUSE
    starting = np.zeros(len(waits), bool)
    starting[rows] = timeline.strings.apply(logs.detail[line_of[rows]], lambda url: bool(_START_UP_URL.match(url)))
    group = waits.process[rows] * 2 + starting[rows]
    requests_by_line = RowsOf(throttling_lines(timeline) if len(rows) else rows)
    for episode in bursts(rows, group, waits.end[rows], waits.end[rows], pause=pause):
        if (waits.end[episode] - waits.start[episode]).sum() >= thresholds.THROTTLED_WORTH_A_NOTE:
            held = requests_by_line.all_of(line_of[episode])
            yield _from_waits(evidence, episode, line_of[episode], held, starting=bool(starting[episode[0]]))
    yield from _find_given_up(evidence)
    for run, limit in _runs_at_a_limit(evidence):
        if timeline.clients.process[timeline.requests.client[run[0]]] not in waits.process[rows]:
            yield _from_rate(evidence, run, limit)


def _from_waits(evidence: Evidence, episode: Array, lines: Array, held: Array, *, starting: bool) -> Draft:
    timeline = evidence.timeline
    waits, process = timeline.waits, int(timeline.waits.process[episode[0]])
    lengths, span = waits.end[episode] - waits.start[episode], span_of(waits.start[episode], waits.end[episode])
    lasting = lengths.sum() >= thresholds.THROTTLED_IN_ALL and span.length >= thresholds.THROTTLED_LENGTH
    warn = len(episode) >= thresholds.THROTTLED_WAITS and (lengths.max() >= thresholds.THROTTLED_WAIT or lasting)
    at_work = evidence.objects_at_work(process, span)
    lost = timeline.conflicts.reconcile[slice(*timeline.conflicts.time.searchsorted(span))]
    losing = share(np.isin(at_work, lookup(timeline.reconciles.object, lost)))
    crowded = losing >= thresholds.MOST and len(lost) >= thresholds.STORM_CONFLICTS
    clients = by_frequency(timeline.requests.client[held]) if len(held) >= thresholds.MOST * len(episode) else ()
    total, longest, pace = int(lengths.sum()), int(lengths.max()), _pace(waits.end[episode])
    sampled = bool(lengths.min() >= thresholds.THROTTLED_WAIT) and not pace
    blamed = waits.object[episode] if share(waits.object[episode] != NONE) >= thresholds.NEARLY_ALL else at_work
    return Draft(
        kind=Kind.THROTTLING,
        severity=warning_if(warn and not starting),
        subject=name_clients(timeline, clients) if clients else name_processes(timeline, [process]),
        span=span,
        ongoing=evidence.goes_on(waits.end[episode]),
        facts=ThrottledWaits(span, process, clients, len(episode), total, longest, pace, sampled, starting, crowded),
        proof=proof_of(objects=waits.object[episode], requests=held, waits=episode, lines=lines),
        time_lost=total,
        pattern=(process,),
        # No storm is the cause of discovery and first lists.
        clients=() if starting else clients[:1],
        blamed=blamed[:0] if starting else blamed,
    )


def _find_given_up(evidence: Evidence) -> Iterator[Draft]:
    """Requests whose deadline passed in the limiter. One that was cancelled only met a shutdown."""
    timeline, lines = evidence.timeline, evidence.lines_saying("rate limiter wait returned an error")
    lines = lines[timeline.strings.apply(evidence.problem_texts[lines], lambda text: "deadline" in text)]
    time, least = timeline.lines.time[lines], thresholds.THROTTLED_WAITS
    for own in bursts(lines, timeline.lines.process[lines], time, time, pause=thresholds.THROTTLED_PAUSE, least=least):
        process, span = int(timeline.lines.process[own[0]]), span_of(timeline.lines.time[own])
        reconciles = timeline.lines.reconcile[own]
        yield Draft(
            kind=Kind.THROTTLING,
            severity=Severity.WARNING,
            subject=name_processes(timeline, [process]),
            span=span,
            ongoing=evidence.goes_on(timeline.lines.time[own]),
            facts=GivenUp(span, process, len(own)),
            proof=proof_of(objects=lookup(timeline.reconciles.object, reconciles), reconciles=reconciles, lines=own),
            pattern=(process,),
            blamed=evidence.objects_at_work(process, span),
        )


def _pace(ends: Array) -> float:
    """Requests a second, where waits end evenly and too often for that to be the log's own sampling; or else 0."""
    gaps = np.diff(ends)
    usual = typical(gaps)
    even = share(abs(gaps - usual) <= thresholds.LIMIT_TOLERANCE * usual) >= thresholds.MOST
    steady = even and 0 < usual < SECOND * (1 - thresholds.LIMIT_TOLERANCE) and len(gaps) >= thresholds.THROTTLED_WAITS
    return SECOND / usual if steady else 0


def _runs_at_a_limit(evidence: Evidence) -> Iterator[tuple[Array, int]]:
    requests = evidence.timeline.requests
    by_controller = evidence.has_role(requests.client, Role.CONTROLLER)
    rows = np.flatnonzero(by_controller & ~requests.background & (requests.verb != Verb.WATCH))
    rows = rows[sorted_order(requests.client[rows])]
    gaps, opens = np.diff(requests.start[rows], prepend=0), run_starts(requests.client[rows])
    for limit in thresholds.STOCK_LIMITS:
        uneven = abs(gaps * float(limit) / SECOND - 1) > thresholds.LIMIT_TOLERANCE
        for run in split(rows, opens | uneven, thresholds.REQUESTS_AT_THE_LIMIT):
            held = (len(run) - 1) * SECOND / (requests.start[run[-1]] - requests.start[run[0]])
            if abs(held / limit - 1) <= thresholds.LIMIT_DRIFT:
                yield run, limit


def _from_rate(evidence: Evidence, run: Array, limit: int) -> Draft:
    timeline, requests = evidence.timeline, evidence.timeline.requests
    client, span = int(requests.client[run[0]]), span_of(requests.start[run], requests.end[run])
    senders = evidence.request_senders[run]
    workers = timeline.reconciles.object[senders[senders != NONE]]
    return Draft(
        kind=Kind.THROTTLING,
        severity=Severity.INFO,
        subject=timeline.client_label(client),
        span=span,
        ongoing=evidence.goes_on(requests.end[run]),
        facts=RateAtLimit(span, client, len(run), limit),
        proof=proof_of(objects=requests.object[run], requests=run),
        pattern=(RateAtLimit,),
        clients=(client,),
        blamed=workers if len(workers) else requests.object[run],
    )
