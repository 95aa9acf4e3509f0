"""A replay of the work queue from exact bounds: when each reconcile's causes must have come, and which timers fired.

Whatever enqueues a key between one start and the next is a cause of the next. That time is the reconcile's *window*.
The earliest cause must also explain the start, as a ready key starts at once when a worker is free, or now and then
after a delay. Each length of delay gives a *zone* before the start, inside which all the causes must then lie.

A delay is counted on a clock that stands still while all workers are busy, and while the controller is down. If the one
worker was busy from 2 s to 5 s and a key started at 5 s, even its narrowest zone reaches back to 2 s. The
clock also stands still while a worker goes from one job to the next, which takes as long as the log shows it to.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.events import Events, find_launches, timer_cause
from viewer.infer.evidence import Evidence, FineTimes, marked_lines
from viewer.model.arrays import (
    TimeIndex,
    last_of_each,
    lookup,
    next_in_group,
    paired,
    previous_in_group,
    rank_in_group,
    run_ends,
    run_starts,
)
from viewer.model.reconciles import Queue
from viewer.model.recording import Mark
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.model.units import MILLISECOND, MINUTE, SECOND
from viewer.model.workqueue import kept_by_classic_queue


@dataclass(frozen=True, eq=False)
class Windows:
    """Row for row with the reconciles, but for `horizon`."""

    opens: Array
    closes: Array
    zones: Array  # [delay, reconcile]: where each zone begins
    density: Array  # [delay, reconcile]: the likelihood of the start, for causes in that zone
    prompt: Array  # the key was idle and a worker free, so the start dates its cause
    first: Array  # it is its key's first since the workers started
    horizon: Array  # per key: the log cannot show what came of an event after this


class Timers(NamedTuple):
    reconcile: Array  # that set it
    due: Array
    kept: Array  # the classic queue would let it fire


def find_windows(evidence: Evidence) -> Windows:
    timeline, times, launches = evidence.timeline, evidence.times, find_launches(evidence)
    controller, previous = timeline.reconciles.controller, previous_in_group(evidence.key)
    previous_start = lookup(times.start, previous, timeline.span.start - SECOND)
    launched = times.line[launches.line]
    launch = TimeIndex(timeline.lines.controller[launches.line], launched).last_before(controller, times.start + 1)
    first = lookup(launched, launch) > previous_start
    opens = np.where(first, np.maximum(lookup(launches.watching, launch), previous_start), previous_start)

    clock, resolution = FreeWorkerClock(timeline, times), timeline.controllers.timestamp_resolution[controller]
    # A key waits for its own last reconcile as it does for a worker.
    previous_end, (freed, job) = lookup(times.end, previous), clock.last_freed(controller, times.start)
    job = np.where(previous_end > freed, previous_end - previous_start, job)
    gap, process = times.start - np.maximum(freed, previous_end) - resolution, timeline.controllers.process[controller]
    handovers = Handovers(len(timeline.processes), process, gap, job)
    clock.stop_during(handovers)

    delays = np.array(params.START_DELAYS)[:, None] + resolution // 2
    # A slow handover to this very reconcile is part of its delay, whereas earlier ones were part of others'.
    own = np.where(gap > params.HANDOVER, times.start - freed, 0)
    earlier = np.array([clock.before(controller, times.start - own, delay - own) for delay in delays])
    ready = np.where(own >= delays, times.start - delays, earlier)
    at_once = times.start - previous_end - resolution <= params.HANDOVER
    zones = np.where((ready <= previous_end) | at_once, opens, np.maximum(ready, opens))
    prompt = (zones[0] == times.start - delays[0]) & ~handovers.includes(process, gap, job)
    density = np.array(params.P_START_DELAY)[:, None] * MILLISECOND / delays
    return Windows(opens, times.start, zones, density, prompt, first, _horizons(evidence, clock))


class Handovers:
    """How long each process may take from the end of one job to the start of the next that was waiting for it.

    An event seldom comes by chance just as a job ends. So the gaps that are short beside the job before them are nearly
    all handovers, and show how promptly the process is scheduled.
    """

    def __init__(self, processes: int, process: Array, gap: Array, job: Array) -> None:
        """For each start: the time since the end of the job that it would have waited for, and that job's length."""
        short = np.flatnonzero(gap < params.HANDOVER_SHARE * job)
        short = short[np.argsort(gap[short], kind="stable")]
        process, gap = process[short], gap[short]
        usual = rank_in_group(process) < params.NEARLY_ALL_SHARE * np.bincount(process)[process]
        self._longest = np.zeros(processes, np.int64)
        np.maximum.at(self._longest, process[usual], gap[usual] * params.HANDOVER_TAIL)

    def includes(self, process: Array, gap: Array, job: Array) -> Array:
        """Whether each gap, after a job of that length, is taken for a handover."""
        return gap <= np.maximum(np.minimum(self._longest[process], params.HANDOVER_SHARE * job), params.HANDOVER)


class FreeWorkerClock:
    """For each controller, a clock that runs only while a worker is free."""

    def __init__(self, timeline: Timeline, times: FineTimes) -> None:
        controllers, running = timeline.controllers, timeline.reconciles.controller
        launches = marked_lines(timeline, Mark.WORKERS_STARTED)
        everyone = np.arange(len(controllers))
        # A minute is longer than any delay that is asked about.
        first = np.full(len(everyone), timeline.span.start - MINUTE)
        controller = np.concatenate([everyone, timeline.lines.controller[launches], running, running])
        time = np.concatenate([first, times.line[launches], times.start, times.end])
        sizes = [len(everyone), len(launches), len(running), len(running)]
        self._index = TimeIndex(controller, time)
        order = self._index.order
        controller, self._time = controller[order], time[order]

        busy = np.cumsum(np.repeat([0, 0, 1, -1], sizes)[order])
        workers = np.zeros(len(controllers), np.int64)
        np.maximum.at(workers, controller, busy)
        workers = np.where(controllers.workers > 0, controllers.workers, workers)

        # From here on, row i is the period that begins with event i.
        is_last = run_ends(controller)
        length = np.where(is_last, MINUTE, np.roll(self._time, -1) - self._time)
        before_launch = np.roll(np.repeat([False, True, False, False], sizes)[order], -1)
        free = (busy < workers[controller]) & ~before_launch
        idle = np.cumsum(run_starts(free)) - 1
        self._length = length
        self._idle = free * (np.bincount(idle, length)[idle] - controllers.timestamp_resolution[controller])
        self._first = np.searchsorted(controller, everyone)
        turns = run_starts(free, controller)
        opening = np.flatnonzero(turns)[np.cumsum(turns) - 1]
        jobs = np.concatenate([np.zeros(sum(sizes[:3]), np.int64), times.end - times.start])[order]
        self._freed, self._job = np.where(free, self._time[opening], np.iinfo(np.int64).max), jobs[opening]
        self._process = controllers.process[controller]

    def last_freed(self, controller: Array, time: Array) -> tuple[Array, Array]:
        """Since when a worker had been free at `time`, and the length of the job that it ended then."""
        period = np.maximum(self._index.position(controller, time) - 1, self._first[controller])
        return np.minimum(self._freed[period], time), self._job[period]

    def stop_during(self, handovers: Handovers) -> None:
        self._idle = np.where(handovers.includes(self._process, self._idle, self._job), 0, self._idle)

    def before(self, controller: Array, time: Array, wait: Array) -> Array:
        """The moment from which a worker was free for `wait` in all until `time`."""
        free = self._idle > wait.max() * params.HANDOVER_SHARE
        length = self._length * free
        elapsed, first = np.cumsum(length) - length, self._first[controller]
        period = np.maximum(self._index.position(controller, time) - 1, first)
        so_far = np.minimum(time - self._time[period], length[period])
        moment, far = time - wait, np.flatnonzero(so_far < wait)
        wanted = np.maximum(elapsed[period[far]] + so_far[far] - wait[far], elapsed[first[far]])
        found = np.maximum(np.searchsorted(elapsed, wanted, "left") - 1, first[far])
        moment[far] = self._time[found] + wanted - elapsed[found]
        return moment


def _horizons(evidence: Evidence, clock: FreeWorkerClock) -> Array:
    timeline, times = evidence.timeline, evidence.times
    lines, reconciles = timeline.lines, timeline.reconciles
    last = last_of_each(evidence.key, np.ones(len(reconciles), bool), len(evidence.keys))
    keys, last = last != NONE, last[last != NONE]
    controller = reconciles.controller[last]

    log_end = np.zeros(len(timeline.processes) + 1, np.int64)
    np.maximum.at(log_end, lines.process, times.line)
    end = log_end[timeline.controllers.process[controller]]
    stops = marked_lines(timeline, Mark.SHUTDOWN)
    stop = TimeIndex(lines.controller[stops], times.line[stops]).first_from(controller, times.start[last])
    end = np.where(stop == NONE, end, lookup(times.line[stops], stop))

    horizon = clock.before(controller, end, np.full(len(end), params.START_DELAYS[1]))
    still_running = ~reconciles.end_logged[last] | (times.end[last] >= horizon)
    horizons = np.full(len(keys), NONE)
    horizons[keys] = np.where(still_running, times.start[last], horizon)
    return horizons


def queue_kinds(evidence: Evidence, windows: Windows, timers: Timers) -> Array:
    """For each controller, its `Queue`. Where the log does not name it, see whether overtaken timers still fired."""
    timeline, times, controllers, lag = (
        evidence.timeline,
        evidence.times,
        evidence.timeline.controllers,
        params.EVENT_LAG,
    )
    rows, due = timers.reconcile[timers.kept], timers.due[timers.kept]
    key, index = evidence.key[rows], TimeIndex(evidence.key, times.start)
    before, after = index.last_before(key, due - lag), index.first_from(key, due - lag)
    tested = (before > rows) & (lookup(times.end, before) < due - lag)
    # The timer of the reconcile that overtook it may be due at much the same time, under either queue.
    tested &= abs(lookup(times.end + timeline.reconciles.delay, before) - due) > 3 * lag
    fired = (after != NONE) & (lookup(times.start, after) < due + lag)
    missed = lookup(windows.zones[2], after) > due + lag
    own = np.bincount(timeline.reconciles.controller[rows], tested * (fired.astype(int) - missed), len(controllers))
    # The controllers of one program nearly always share a library version.
    unnamed, clear = controllers.queue != Queue.PRIORITY, params.MIN_QUEUE_LEAD
    lead = np.where(abs(own) >= clear, own, np.bincount(controllers.process, own * unnamed)[controllers.process])
    # The classic queue is only ever supposed, from the lack of the other's lines, so behaviour overrules it.
    decides = (abs(lead) >= clear) & unnamed & controllers.has_exact_bounds
    return np.where(decides, np.where(lead > 0, Queue.CLASSIC, Queue.PRIORITY), controllers.queue)


def timer_events(evidence: Evidence, timers: Timers, queues: Array) -> Events:
    reconciles, start = evidence.timeline.reconciles, evidence.times.start
    rows, due, kept = timers
    queue, following = queues[reconciles.controller[rows]], lookup(start, next_in_group(evidence.key))[rows]
    overtaken = (following != NONE) & (following < due - params.EVENT_LAG)
    events = Events.of(
        len(rows),
        key=evidence.key[rows],
        cause=timer_cause(reconciles.outcome[rows]),
        origin=rows,
        time=due,
        not_before=start[rows] + 1,
        perishes=queue == Queue.PRIORITY,
        prior=np.where(overtaken & (queue == Queue.UNKNOWN), 0.5, params.P_TIMER_FIRES),
        kind_group=overtaken,
    )
    return events.take(
        np.select([queue == Queue.PRIORITY, queue == Queue.CLASSIC], [~overtaken, kept], kept | ~overtaken)
    )


def find_timers(evidence: Evidence, windows: Windows) -> Timers:
    delay, key, end = evidence.timeline.reconciles.delay, evidence.key, evidence.times.end
    rows, first = np.flatnonzero((delay != NONE) & evidence.is_exact[key]), np.flatnonzero(windows.first)
    # A restart empties the queue.
    session = TimeIndex(key[first], first).last_before(key[rows], rows + 1)
    due = end[rows] + delay[rows]
    return Timers(rows, due, kept_by_classic_queue(paired(key[rows], session), end[rows], due))
