"""What the log shows of each reconcile whose bounds are not exact. Times are seconds into the timeline."""

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.evidence import Evidence, Seconds, Weight, logs_only_end, seconds
from viewer.infer.polls import round_rest_density
from viewer.model.arrays import (
    TimeIndex,
    first_of_each,
    flags_at,
    group_ids,
    lookup,
    run_starts,
    sorted_order,
)
from viewer.model.reconciles import Outcome, Reconciles
from viewer.model.table import NONE, Array, Flag, Row, Table, Text
from viewer.model.timeline import Timeline
from viewer.model.units import SECOND
from viewer.model.workqueue import STOCK_BASE, STOCK_CAP, backoff_delay, is_terminal_error


class LoggedReconciles(Table):
    """Ordered by key, and then as they ran."""

    reconcile: Row
    key: Row
    opens: Seconds  # its first line allows a start from here
    closes: Seconds  # to here
    first: Seconds  # the stamp of its first line
    last: Seconds  # it was still running at this time
    over: Seconds  # and no longer at this, where its end is logged
    resolution: Seconds
    lag: Seconds  # the scale of the time by which its events and writes are seen late, or 0
    failed: Flag
    only_end: Flag  # its first line is its end, so nothing tells when it began
    timer: Seconds  # the delay that it is believed to have set, or 0
    sharing: Row  # how many of the key's reconciles have this stamp
    confusable: Row  # the same, with those within a watch's lag of it
    round_rest: Weight  # per second: the density of a timer's start here, whole seconds after the key's last
    opening: Text  # its first message
    signature: Row  # the same for reconciles that logged the same messages
    line_count: Row


def find_logged(evidence: Evidence) -> LoggedReconciles:
    timeline, rows = evidence.timeline, np.flatnonzero(~evidence.is_exact[evidence.key])
    rows = rows[sorted_order(evidence.key[rows])]
    reconciles, key = timeline.reconciles.take_lazily(rows), evidence.key[rows]
    controllers = timeline.controllers.take_lazily(reconciles.controller)
    resolution = np.maximum(controllers.timestamp_resolution, 0) / SECOND
    slack = params.STAMP_SLACK_S
    first, last = seconds(timeline, reconciles.start), seconds(timeline, reconciles.end)
    first_line = first_of_each(timeline.lines.reconcile, timeline.lines.reconcile != NONE, len(timeline.reconciles))
    stamp = group_ids(key, reconciles.start)[0]
    logged = LoggedReconciles.of(
        len(rows),
        reconcile=rows,
        key=key,
        opens=first - slack,
        closes=first + resolution + slack,
        first=first,
        last=last - slack,
        over=np.where(reconciles.end_logged, last + resolution + slack, np.inf),
        resolution=resolution,
        lag=params.LAG_SCALE_S * _only_watched(timeline, reconciles.start),
        failed=reconciles.outcome == Outcome.ERROR,
        only_end=logs_only_end(reconciles),
        timer=_timers(timeline, reconciles, key) / SECOND,
        sharing=np.bincount(stamp)[stamp],
        round_rest=round_rest_density(timeline, evidence.key)[rows],
        opening=lookup(timeline.recording.logs.message, first_line[rows], 0),
        line_count=np.bincount(timeline.lines.reconcile + 1, minlength=len(timeline.reconciles) + 1)[rows + 1],
        signature=_signatures(timeline)[rows],
    )
    return logged.updated(confusable=_confusable(logged))


def _confusable(logged: LoggedReconciles) -> Array:
    if not logged.lag.any():
        return logged.sharing
    index, reach = TimeIndex(logged.key, logged.first), params.MAX_LAG_S * (logged.lag > 0)
    near = index.position(logged.key, logged.first + reach) - index.position(logged.key, logged.first - reach)
    return np.maximum(logged.sharing, near)


def _only_watched(timeline: Timeline, time: Array) -> Array:
    """Whether the change nearest before or after each time is dated by its arrival at a watch."""
    changes = timeline.changes
    if (changes.request != NONE).all():
        return np.zeros(len(time), bool)
    order = sorted_order(changes.latest)
    following = np.minimum(np.searchsorted(changes.latest[order], time), len(order) - 1)
    return flags_at(changes.request[order] == NONE, following)


def _timers(timeline: Timeline, reconciles: Reconciles, key: Array) -> Array:
    """Where a failure's step is hidden, the failures logged in a row are the best guess at it."""
    controllers = timeline.controllers.take_lazily(reconciles.controller)
    failed = np.isin(reconciles.outcome, (Outcome.ERROR, Outcome.REQUEUE))
    place = np.arange(len(key))
    earlier = place - np.maximum.accumulate(np.where(run_starts(key, failed), place, 0))
    base = np.where(controllers.base_delay > 0, controllers.base_delay, STOCK_BASE)
    cap = np.where(controllers.max_delay > 0, controllers.max_delay, STOCK_CAP)
    retried = failed & ~timeline.strings.apply(reconciles.error, is_terminal_error)
    guess = np.where(retried, backoff_delay(earlier + 1, base, cap), 0)
    return np.where(reconciles.delay > 0, reconciles.delay, guess)


def _signatures(timeline: Timeline) -> Array:
    lines = np.flatnonzero(timeline.lines.reconcile != NONE)
    reconcile, message = timeline.lines.reconcile[lines], timeline.recording.logs.message[lines]
    distinct = group_ids(reconcile, message)[1]
    # Sums of random codes are equal only for equal sets.
    sort, first = group_ids(message[distinct])
    codes = np.random.default_rng(0).integers(1 << 40, size=len(first))
    sums = np.bincount(reconcile[distinct], codes[sort], len(timeline.reconciles))
    return group_ids(sums.astype(np.int64))[0]
