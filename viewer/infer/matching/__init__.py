"""The solver for logs that give the exact bounds of every reconcile.

The reconciles are known, so what is left is to match things to them:

1. `beam_search` matches each request to the reconcile that sent it, and `watched_senders` each change that has none.
2. `deliveries` works out when the events of each change were sent.
3. `windows` works out, for each reconcile, when its causes must have come, and which timers were set.
4. `belief_propagation` matches the candidate events to those windows.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.events import Events, find_candidates, startup_events
from viewer.infer.evidence import Evidence
from viewer.infer.matching.beam_search import find_senders
from viewer.infer.matching.belief_propagation import EARLIEST, match_events
from viewer.infer.matching.deliveries import delivered_events, find_deliveries
from viewer.infer.matching.watched_senders import find_watched_senders
from viewer.infer.matching.windows import Windows, find_timers, find_windows, queue_kinds, timer_events
from viewer.infer.rates import tally_watch_rules
from viewer.infer.solution import Enqueues, Located, QueueKinds, Senders, Solution
from viewer.model.arrays import TimeIndex, expand_ranges, group_ids, mask_of, run_starts, sorted_order, sum_before
from viewer.model.reconciles import LIKELY, Cause, RuleBasis
from viewer.model.recording import Mark
from viewer.model.table import NONE, Array


def solve(evidence: Evidence) -> Solution:
    exact = np.flatnonzero(evidence.is_exact[evidence.key])
    if not len(exact):
        return Solution()
    with ThreadPoolExecutor(1) as pool:
        replay = pool.submit(_replay_queues, evidence)
        timeline, watched = evidence.timeline, find_watched_senders(evidence)
        senders = Senders.concat([find_senders(evidence), watched])
        active, authors = timeline.reconciles.start[exact], evidence.key[senders.reconcile]
        candidates = find_candidates(evidence, evidence.key[exact], active, senders.operation, authors)
        deliveries = find_deliveries(evidence, senders, watched)
    windows, queue, others = replay.result()

    def solve_batch(rows: Array, own_candidates: Array, own_others: Array) -> Solution:
        writes = delivered_events(evidence, candidates.take(own_candidates), deliveries)
        rows = rows[TimeIndex(evidence.key[rows], windows.closes[rows]).order]
        return _match_events(evidence, windows, rows, Events.concat([writes, others.take(own_others)]))

    batch = _batches(evidence, exact)
    members = (_rows_by_batch(batch, key) for key in (evidence.key, candidates.key, others.key))
    with ThreadPoolExecutor(params.THREADS) as pool:
        solution = Solution.concat(list(pool.map(solve_batch, *members)))
    shown = np.flatnonzero(queue != timeline.controllers.queue)
    return replace(solution, senders=senders, queues=QueueKinds.of(len(shown), controller=shown, queue=queue[shown]))


def _replay_queues(evidence: Evidence) -> tuple[Windows, Array, Events]:
    """What needs no senders: the windows, each controller's `Queue`, and the events that are no known change."""
    windows = find_windows(evidence)
    timers = find_timers(evidence, windows)
    queue, startups = queue_kinds(evidence, windows, timers), startup_events(evidence, evidence.is_exact)
    # The first list fills the queue while the caches sync, well before the line that starts the workers.
    startups = startups.updated(time=np.maximum(startups.not_before, startups.time + EARLIEST))
    others = (
        timer_events(evidence, timers, queue),
        startups,
        _resync_events(evidence, windows),
        _unseen_writes(evidence),
    )
    return windows, queue, Events.concat(others)


def _batches(evidence: Evidence, rows: Array) -> Array:
    """For each key of these reconciles its batch, else NONE. Small processes share one, and a large one is cut evenly.

    The keys of one namespace stay together, in order of their first reconciles.
    """
    timeline, size = evidence.timeline, params.RECONCILES_PER_BATCH
    keys, first, counts = np.unique(evidence.key[rows], return_index=True, return_counts=True)
    keys, counts = keys[np.argsort(first)], counts[np.argsort(first)]
    process = timeline.controllers.process[evidence.keys.controller[keys]]
    namespace, earliest = group_ids(process, timeline.objects.namespace[evidence.keys.object[keys]])
    order = sorted_order(process, earliest[namespace])
    keys, counts, process = keys[order], counts[order], process[order]

    totals = np.bincount(process, counts).astype(np.int64)
    part = sum_before(counts, run_starts(process)) * -(-totals // size)[process] // totals[process]
    batch = np.full(len(evidence.keys), NONE)
    batch[keys] = group_ids((np.cumsum(totals) - totals)[process] // size, part)[0]
    return batch


def _rows_by_batch(batch: Array, key: Array) -> list[Array]:
    """`batch` is by key, and `key` a column of some table."""
    order = sorted_order(batch[key])
    return np.split(order, np.searchsorted(batch[key[order]], np.arange(batch.max() + 1)))[1:]


def _match_events(evidence: Evidence, windows: Windows, rows: Array, events: Events) -> Solution:
    reconciles, beliefs = evidence.timeline.reconciles, match_events(evidence, windows, rows, events)
    unseen = ((events.cause == Cause.WATCH) & (events.change == NONE))[beliefs.event]
    unexplained = beliefs.unexplained + np.bincount(beliefs.window, beliefs.probability * unseen, len(rows))
    # Every reconcile has a cause, though in a long chain of unseen writes the messages are slow to agree on which.
    left_over = 1 - np.bincount(beliefs.window, beliefs.probability * ~unseen, len(rows))
    unexplained = np.maximum(unexplained, left_over * mask_of(beliefs.window[unseen], len(rows)))
    located = Located.of(
        len(rows),
        reconcile=rows,
        key=evidence.key[rows],
        start=reconciles.start[rows],
        end=reconciles.end[rows],
        ready=windows.zones[1, rows],
        unexplained=np.minimum(unexplained, 1),
    )
    listed = np.flatnonzero(~unseen & (beliefs.probability >= params.P_NEGLIGIBLE))
    # The two events of one write are one cause.
    change = events.change[beliefs.event[listed]]
    cause, first = group_ids(beliefs.window[listed], change, np.where(change == NONE, beliefs.event[listed], 0))
    probability = -np.expm1(np.bincount(cause, np.log1p(-np.minimum(beliefs.probability[listed], 1 - 1e-12))))
    listed = listed[first]
    causes, reconcile = events.take(beliefs.event[listed]), rows[beliefs.window[listed]]
    causes = causes.updated(time=np.maximum(causes.time, windows.opens[reconcile]))
    fired = np.bincount(beliefs.event, beliefs.probability, len(events))
    seen = (beliefs.observable | (fired >= LIKELY)) & ~events.interim
    return Solution(
        located,
        enqueues=Enqueues.of_events(causes, reconcile, probability),
        rules=tally_watch_rules(evidence, events.take(seen), fired[seen], RuleBasis.EXACT_BOUNDS),
    )


def _unseen_writes(evidence: Evidence) -> Events:
    """Where no source shows a reconcile's writes, one event after its end stands for them."""
    rows = np.flatnonzero(evidence.is_uncovered)
    return Events.of(
        len(rows),
        key=evidence.key[rows],
        cause=Cause.WATCH,
        time=evidence.times.end[rows],
        not_before=evidence.times.start[rows],
        prior=params.P_UNSEEN_WRITE,
        change_group=evidence.timeline.reconciles.outcome[rows],
    )


def _resync_events(evidence: Evidence, windows: Windows) -> Events:
    """An informer that says it resyncs seldom says for which kind, so each key of its process has even odds."""
    timeline, times = evidence.timeline, evidence.times
    marks = np.flatnonzero(timeline.recording.logs.mark == Mark.RESYNC)
    index = TimeIndex(timeline.lines.process[marks], times.line[marks])
    process = timeline.controllers.process[timeline.reconciles.controller]
    stop = index.position(process, windows.closes)
    rows, place = expand_ranges(np.maximum(index.position(process, windows.opens), stop - params.MAX_RESYNCS), stop)
    line = marks[index.order[place]]
    return Events.of(
        len(rows),
        key=evidence.key[rows],
        cause=Cause.RESYNC,
        time=times.line[line],
        not_before=timeline.lines.time[line],
        prior=0.5,
        kind_group=line,
    )
