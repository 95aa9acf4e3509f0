"""The delay that each failure set. No log states it, but it doubles with each failure in a row.

Where a log shows every reconcile since the count was last reset, the step is counted. Elsewhere it is read
off the gaps between tries. A controller is taken to have the stock backoff until its gaps show another.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from viewer.model.arrays import (
    TimeIndex,
    flags_at,
    group_ids,
    last_marked,
    lookup,
    mask_of,
    next_in_group,
    next_marked,
    previous_in_group,
    rank_in_group,
    sorted_order,
)
from viewer.model.reconciles import Outcome, Queue
from viewer.model.recording import Mark
from viewer.model.table import NONE, Array, Duration, Flag, Row, SmallNumber, Table
from viewer.model.timeline import Timeline
from viewer.model.units import MILLISECOND, SECOND
from viewer.model.workqueue import STOCK_BASE, STOCK_CAP, backoff_delay, bucket_delay, is_terminal_error

_LATENESS = 3 * MILLISECOND  # from a timer to the line that follows it, on a busy machine
_DRIFT = 0.05  # and as a share of the delay
_AGREEING_GAPS = 3  # gaps that must agree before a backoff other than the stock one is believed


class Failures(Table):
    """Reconciles that back off, ordered by streak and then time."""

    reconcile: Row
    controller: Row
    streak: Row
    position: SmallNumber  # failures before it in its streak
    counted: Flag  # nothing before the streak or within it is hidden
    gap: Duration  # to the key's next reconcile
    time_uncertainty: Duration  # how far off the gap may be, either way
    exact: Flag  # the gap ends at a logged start; otherwise it holds some of the next reconcile too


class Backoff(NamedTuple):
    base: int
    cap: int
    step: Array  # of each failure
    delay: Array
    support: int  # the gaps that fit it, less those far too long for it


def fit_backoff(failures: Failures) -> Backoff:
    """For the failures of one controller."""
    base, base_is_first = _learn_base(failures)
    found = _steps_from_gaps(failures, base)
    cap = _learn_cap(failures, found, base)
    delay = np.where(found != NONE, backoff_delay(found, base, cap), np.where(_fits(failures, cap), cap, NONE))
    step = np.where(failures.counted, failures.position + 1, found if base_is_first else NONE)
    fitting = _fits(failures, delay) & (delay > failures.time_uncertainty)
    return Backoff(base, cap, step, delay, int(fitting.sum() - _overlong(failures, delay).sum()))


def _fits(failures: Failures, delay: Array | int) -> Array:
    """Whether each gap is what a timer of this length would leave."""
    late = _LATENESS + np.where(failures.exact, _DRIFT, 3 * _DRIFT) * delay
    fits: Array = (failures.gap >= delay * 0.99 - failures.time_uncertainty) & (
        failures.gap <= delay + late + failures.time_uncertainty
    )
    return np.where(failures.gap != NONE, fits, False)


def _overlong(failures: Failures, delay: Array) -> Array:
    return np.where(delay != NONE, failures.gap > 2 * delay + SECOND + failures.time_uncertainty, False)


def _doublings(failures: Failures) -> Array:
    """The failures whose gap is long enough to measure, and half of the next in their streak."""
    gap, after = failures.gap, lookup(failures.gap, next_in_group(failures.streak))
    measurable = gap > 2 * failures.time_uncertainty + 4 * _LATENESS
    return measurable & (np.abs(after - 2 * gap) <= 2 * _DRIFT * after + failures.time_uncertainty)


def _learn_base(failures: Failures) -> tuple[int, bool]:
    """The shortest delay, and whether that is known to be the first step."""
    counted = failures.take(failures.counted & (failures.gap > 4 * _LATENESS) & (failures.position < 30))
    if len(counted) >= _AGREEING_GAPS:
        implied = np.sort(counted.gap / np.exp2(counted.position))
        agreeing = np.searchsorted(implied, implied * (1 + _DRIFT), "right") - np.arange(len(implied))
        base = _rounded(implied[agreeing.argmax()])
        fitting, stock = (_fits(counted, backoff_delay(counted.position + 1, b, STOCK_CAP)) for b in (base, STOCK_BASE))
        # Events cut gaps short and busy workers stretch them, but neither does so by the same factor at each step.
        doubles = len(np.unique(counted.position[fitting])) >= _AGREEING_GAPS
        usual = (fitting & counted.exact).sum() >= max(_AGREEING_GAPS, len(counted) / 2) and base > 10 * STOCK_BASE
        return (base if (doubles or usual) and fitting.sum() > 2 * stock.sum() else STOCK_BASE), True
    doubling = _doublings(failures)
    if doubling.sum() < _AGREEING_GAPS - 1 or (_nearest_steps(failures, STOCK_BASE)[doubling] != NONE).mean() > 0.5:
        return STOCK_BASE, True
    longest, shortest = failures.gap[doubling].max(), failures.gap[doubling].min()
    return _rounded(longest / np.exp2(np.round(np.log2(longest / shortest)))), False


def _rounded(delay: float) -> int:
    """People set delays in round numbers, and a gap is a little longer than its delay."""
    unit = 10 ** max(int(np.log10(max(delay, 1))) - 1, 0)
    return max(int(delay * 1.005 / unit) * unit, 1)


def _nearest_steps(failures: Failures, base: int) -> Array:
    found = np.round(np.log2(np.maximum(failures.gap, base) / base)).astype(np.int64) + 1
    delay = backoff_delay(found, base, STOCK_CAP)
    return np.where(_fits(failures, delay) & (delay > 2 * failures.time_uncertainty) & (delay < STOCK_CAP), found, NONE)


def _steps_from_gaps(failures: Failures, base: int) -> Array:
    """Each failure's step: counted, or carried over from two gaps in a row that double."""
    streak, position = failures.streak, failures.position
    found = _nearest_steps(failures, base)
    doubles = (found != NONE) & (lookup(found, next_in_group(streak)) == found + 1) & (failures.gap > 4 * _LATENESS)
    anchor = doubles | flags_at(doubles, previous_in_group(streak))
    before = np.where(anchor, np.arange(len(found)), last_marked(anchor, streak))
    nearest = np.where(before != NONE, before, next_marked(anchor, streak))
    carried = np.where(nearest != NONE, lookup(found - position, nearest) + position, 0)

    # A gap far longer than its delay hides a success, which resets the count.
    reset = _overlong(failures, backoff_delay(carried, base, STOCK_CAP))
    resets = np.cumsum(reset) - reset
    unbroken = (carried >= 1) & (resets == lookup(resets, nearest))
    return np.where(failures.counted, position + 1, np.where(unbroken, carried, NONE))


def _learn_cap(failures: Failures, found: Array, base: int) -> int:
    """The delay at which gaps that were doubling turn flat."""
    expected = backoff_delay(found, base, STOCK_CAP)
    doubled = (found != NONE) & _fits(failures, expected)
    earlier, later = previous_in_group(failures.streak), next_in_group(failures.streak)
    gap = failures.gap
    flat = np.abs(lookup(gap, later) - gap) <= _DRIFT * gap / 2 + failures.time_uncertainty
    levels = flags_at(doubled, earlier) & ~doubled & flat & (gap < expected) & (gap >= 0.49 * expected)
    levels &= gap >= SECOND + 4 * failures.time_uncertainty
    if not levels.any() or (doubled & (expected > gap[levels].max() * (1 + _DRIFT))).any():
        return STOCK_CAP
    return _rounded(float(np.median(gap[levels])))


def held_by_bucket(failures: Failures, delay: Array, time: Array) -> Array:
    """The delays with the controller-wide rate limit applied, if the gaps bear that limit out."""
    wait = bucket_delay(time)
    held = (wait > delay) & (delay != NONE)
    if (held & _fits(failures, wait)).sum() < (held & _fits(failures, delay)).sum():
        return delay
    return np.where(held, wait, delay)


def with_backoff(timeline: Timeline) -> Timeline:
    reconciles, controllers = timeline.reconciles, timeline.controllers
    failures, is_stock = _find_failures(timeline), _have_stock_backoff(timeline)
    base, cap = np.where(is_stock, STOCK_BASE, NONE), np.where(is_stock, STOCK_CAP, NONE)
    step, delay = np.full(len(reconciles), NONE), np.full(len(reconciles), NONE)
    for controller in np.unique(failures.controller).tolist():
        own = failures.take(failures.controller == controller)
        backoff = fit_backoff(own)
        step[own.reconcile] = backoff.step
        # With its workers logged, a controller's long gaps may be time in the queue.
        presumed = is_stock[controller] and (backoff.support >= 0 or controllers.workers[controller] != NONE)
        if not presumed and backoff.support <= 0:
            base[controller] = cap[controller] = NONE
            continue
        base[controller], cap[controller], delay[own.reconcile] = backoff.base, backoff.cap, backoff.delay
        may_have_bucket = backoff.base == STOCK_BASE and controllers.queue[controller] != Queue.PRIORITY
        if may_have_bucket and controllers.has_exact_bounds[controller]:
            delay[own.reconcile] = held_by_bucket(own, backoff.delay, reconciles.end[own.reconcile])
    return replace(
        timeline,
        controllers=controllers.updated(base_delay=base, max_delay=cap),
        reconciles=reconciles.updated(step=step, delay=np.where(reconciles.delay_logged, reconciles.delay, delay)),
    )


def is_terminal(timeline: Timeline) -> Array:
    """The reconciles whose error is not retried, and leaves the count of failures as it was."""
    return timeline.strings.apply(timeline.reconciles.error, is_terminal_error)


def _have_stock_backoff(timeline: Timeline) -> Array:
    """The controllers that write the lines of controller-runtime or of kube-controller-manager."""
    controllers, logs = timeline.controllers, timeline.recording.logs
    its_error = logs.message == timeline.strings.find("Reconciler error")
    telling = its_error | (logs.mark == Mark.REQUEUE) | (logs.mark == Mark.WORKERS_STARTED)
    ends = logs.mark == Mark.FINISHED
    telling[ends] = timeline.strings.apply(logs.message[ends], lambda message: message.startswith("Finished syncing"))
    return mask_of(timeline.lines.controller[telling], len(controllers))


def _find_failures(timeline: Timeline) -> Failures:
    reconciles, controllers = timeline.reconciles, timeline.controllers
    failed = reconciles.outcome >= Outcome.REQUEUE
    key = group_ids(reconciles.session, reconciles.object)[0]
    reset, following = last_marked(~failed, key), next_in_group(key)
    rows = np.flatnonzero(failed & ~is_terminal(timeline))
    streak = group_ids(key[rows], reset[rows])[0]
    order = sorted_order(streak)
    rows, streak = rows[order], streak[order]
    controller, following = reconciles.controller[rows], following[rows]
    from_the_top = (reset[rows] != NONE) | _seen_from_the_start(timeline, rows, streak)
    return Failures.of(
        len(rows),
        reconcile=rows,
        controller=controller,
        streak=streak,
        position=rank_in_group(streak),
        counted=_logs_successes(timeline, failed)[controller] & from_the_top,
        gap=np.where(following != NONE, np.maximum(reconciles.start[following] - reconciles.end[rows], 0), NONE),
        time_uncertainty=controllers.timestamp_resolution[controller],
        exact=flags_at(reconciles.start_logged, following),
    )


def _logs_successes(timeline: Timeline, failed: Array) -> Array:
    """A controller that writes a line of its own before each failure would have written one in a success too."""
    reconciles, count = timeline.reconciles, len(timeline.controllers)
    mute = failed & (reconciles.first_record == reconciles.last_record)
    mute &= reconciles.end > (timeline.recording.cut.since or 0)  # an older one has lost its lines to the cut
    talks: Array = mask_of(reconciles.controller[~failed], count) & ~mask_of(reconciles.controller[mute], count)
    return talks | timeline.controllers.verbose


def _seen_from_the_start(timeline: Timeline, rows: Array, streak: Array) -> Array:
    """Whether the log goes back to the controller's start, or to the creation of the object."""
    reconciles, lines, incarnations = timeline.reconciles, timeline.lines, timeline.incarnations
    started = lines.session[timeline.recording.logs.mark == Mark.WORKERS_STARTED]
    whole_session = np.isin(reconciles.session[rows], started)
    if (since := timeline.recording.cut.since) is not None:
        late = lines.session[(timeline.recording.logs.mark == Mark.WORKERS_STARTED) & (lines.time >= since)]
        whole_session = np.isin(reconciles.session[rows], late)
    began = np.full(len(timeline.processes), np.iinfo(np.int64).max)
    np.minimum.at(began, lines.process, lines.time)
    began = np.maximum(began, since or 0)[timeline.controllers.process[reconciles.controller[rows]]]
    opening = rows[np.searchsorted(streak, streak)]
    incarnation = TimeIndex(incarnations.object, incarnations.created).last_before(
        reconciles.object[rows], reconciles.end[opening]
    )
    return whole_session | (lookup(incarnations.created, incarnation) > began)
