"""What can be counted in a run, object by object. Comparisons set measures side by side, and budgets limit them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Final, NamedTuple

import numpy as np

from viewer.findings import thresholds
from viewer.findings.evidence import Evidence
from viewer.model.arrays import flags_at, run_starts
from viewer.model.coverage import Shows
from viewer.model.items import Shown
from viewer.model.objects import Effect
from viewer.model.reconciles import Outcome, Wait
from viewer.model.recording import GUESSED_DIALECTS
from viewer.model.table import NONE, Array, Flag, Row, Table, Time
from viewer.model.timeline import Timeline
from viewer.queries.operations import operations_of


class Shares(NamedTuple):
    objects: Array  # with repeats, and NONE among them
    amounts: Array  # what each adds to the figure


@dataclass(frozen=True)
class Measure:
    name: str  # as budgets spell it
    needs: str  # the evidence without which it is unknown, for the refusal of a budget
    shares: Callable[[Timeline, Shown], Shares | None]  # of the rows that are to count
    is_exact: Callable[[Timeline], bool]  # False: the logs show only some of it, so that zero proves nothing
    is_duration: bool = False
    adds_up: bool = True  # False: a run is as bad as its worst object


def _once_each(objects: Array) -> Shares:
    return Shares(objects, np.ones(len(objects), np.int64))


def _reconciles(timeline: Timeline, own: Shown) -> Shares | None:
    return _once_each(timeline.reconciles.object[own.reconciles]) if len(timeline.lines) else None


def _errors(timeline: Timeline, own: Shown) -> Shares | None:
    failed = own.reconciles & (timeline.reconciles.outcome == Outcome.ERROR)
    return _once_each(timeline.reconciles.object[failed]) if len(timeline.lines) else None


def _writes(timeline: Timeline, own: Shown) -> Shares | None:
    """Failed writes count too, so a watch alone cannot tell."""
    operations = operations_of(timeline)
    chosen = flags_at(own.requests, operations.request) | flags_at(own.changes, operations.change)
    chosen &= operations.is_write & ~operations.background & (operations.effect != Effect.DRY_RUN)
    return _once_each(operations.object[chosen]) if timeline.coverage.includes(Shows.REQUESTS) else None


def _changes(timeline: Timeline, own: Shown) -> Shares | None:
    chosen = own.changes & ~timeline.changes.background
    return _once_each(timeline.changes.object[chosen]) if timeline.coverage.includes(Shows.CHANGES) else None


def _conflicts(timeline: Timeline, own: Shown) -> Shares | None:
    shown = len(timeline.lines) or timeline.coverage.includes(Shows.REQUESTS)
    return _once_each(timeline.conflicts.object[own.conflicts]) if shown else None


def _waiting(kind: Wait, timeline: Timeline, own: Shown) -> Shares | None:
    waits = timeline.waits
    chosen = own.waits & (waits.kind == kind) & (waits.start != NONE) & (waits.end != NONE)
    return Shares(waits.object[chosen], (waits.end - waits.start)[chosen]) if len(timeline.lines) else None


class Episodes(Table):
    """Unbroken work on a key, ordered by key and time. Retries and requeue delays carry it on."""

    reconcile: Row  # the first that counts
    settled: Time  # NONE for an endless poll
    continues: Flag  # it began before the rows that count


def find_episodes(timeline: Timeline, own: Shown) -> Episodes:
    reconciles, evidence = timeline.reconciles, Evidence(timeline)
    if not own.reconciles.any():
        return Episodes.of()
    previous, ends = evidence.previous, evidence.ends
    retried = reconciles.outcome[previous] >= Outcome.REQUEUE
    soon = reconciles.start - ends[previous] <= thresholds.SETTLED_AFTER
    opens = (previous == NONE) | ~(retried | soon | evidence.timed)
    polls = evidence.timed & (reconciles.outcome == Outcome.REQUEUE_AFTER)
    settled = np.where(polls, NONE, ends)
    failing = timeline.waits.pending & (timeline.waits.kind == Wait.BACKOFF)
    settled[timeline.waits.reconcile[failing]] = timeline.span.end
    order = np.lexsort((reconciles.session, timeline.keys))
    counts = own.reconciles[order]
    rows, first = order[counts], np.flatnonzero(run_starts(np.cumsum(opens[order])[counts]))
    return Episodes.of(
        len(first),
        reconcile=rows[first],
        settled=np.maximum.reduceat(settled[rows], first),
        continues=~opens[rows[first]],
    )


def _settling(timeline: Timeline, own: Shown) -> Shares | None:
    reconciles, episodes = timeline.reconciles, find_episodes(timeline, own)
    lengths = np.maximum(episodes.settled - reconciles.start[episodes.reconcile], 0)
    return Shares(reconciles.object[episodes.reconcile], lengths) if len(reconciles) else None


def _logs_every_reconcile(timeline: Timeline) -> bool:
    verbose = timeline.controllers.verbose
    return bool(verbose.any() and verbose[timeline.reconciles.controller].all())


def _shows_waits(timeline: Timeline) -> bool:
    """Waits for a worker and for the client's rate limit show only in the lines of a framework that is known."""
    guessed = [timeline.strings.find(name) for name in GUESSED_DIALECTS]
    work = timeline.recording.logs.dialect[timeline.lines.reconcile != NONE]
    return _logs_every_reconcile(timeline) and not np.isin(work, guessed).any()


def _shows_errors(timeline: Timeline) -> bool:
    """A failed reconcile is logged at any verbosity, if the log was understood."""
    return len(timeline.controllers) > 0


def _is_audited(timeline: Timeline) -> bool:
    return timeline.coverage.includes(Shows.REQUESTS)


def _shows_every_change(timeline: Timeline) -> bool:
    """Without bodies, a write that changed nothing looks like a change."""
    return timeline.coverage.includes(Shows.BODIES) and bool(timeline.gaps.caught_up.all())


_LOG: Final = "a controller log"
MEASURES: Final = (
    Measure("reconciles", _LOG, _reconciles, _logs_every_reconcile),
    Measure("errors", _LOG, _errors, _shows_errors),
    Measure("writes", "an audit log", _writes, _is_audited),
    Measure("changes", "a watch or an audit log", _changes, _shows_every_change),
    Measure("conflicts", "an audit log or a controller log", _conflicts, _is_audited),
    Measure("backoff", _LOG, partial(_waiting, Wait.BACKOFF), _logs_every_reconcile, is_duration=True),
    Measure("queued", _LOG, partial(_waiting, Wait.QUEUED), _shows_waits, is_duration=True),
    Measure("throttled", _LOG, partial(_waiting, Wait.THROTTLED), _shows_waits, is_duration=True),
    Measure("settle", _LOG, _settling, _logs_every_reconcile, is_duration=True, adds_up=False),
)
