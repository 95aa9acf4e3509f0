"""What may have enqueued each key that is aligned, and when."""

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.alignment.logged import LoggedReconciles
from viewer.infer.alignment.request_keys import RequestKeys
from viewer.infer.events import Events, change_events, find_candidates, find_launches, makes_two_events, startup_events
from viewer.infer.evidence import Evidence, nanoseconds, seconds
from viewer.model.arrays import (
    TimeIndex,
    lookup,
    rank_in_group,
    run_starts,
    sorted_order,
)
from viewer.model.objects import Effect, Part
from viewer.model.reconciles import Link
from viewer.model.recording import Mark
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.model.units import SECOND


def find_events(evidence: Evidence, logged: LoggedReconciles, own: RequestKeys) -> Events:
    """The candidate events, as they bear on the alignment."""
    timeline, keys, changes = evidence.timeline, evidence.keys, evidence.timeline.changes
    key = np.append(own.key, logged.key)
    active = np.append(evidence.operations.start[own.operation], nanoseconds(timeline, logged.closes))
    own = own.take(sorted_order(own.chance))  # the last key given for a change counts as its author
    candidates = find_candidates(evidence, key, active, own.operation, own.key)
    events = change_events(evidence, candidates)
    earliest, latest = changes.earliest[events.change], changes.latest[events.change]
    # What a key does while a write to its own object is still under way may be the answer to that write.
    soonest = earliest + (params.EARLIEST_STORED_SHARE * (latest - earliest)).astype(np.int64)
    answer = np.where(candidates.link == Link.ITSELF, TimeIndex(key, active).first_from(events.key, soonest), NONE)
    time = np.minimum(events.time, lookup(active - round(params.STAMP_SLACK_S * SECOND), answer, latest.max(initial=0)))
    # A key's own write can wake only a reconcile after the one that waited for the response.
    time = np.where((candidates.author == events.key) & (changes.request[events.change] != NONE), latest, time)
    arrival = arrivals(timeline)[events.change]
    time = np.where(arrival == NONE, time, arrival)
    up = _p_running(timeline, keys.controller[events.key], seconds(timeline, time), find_launches(evidence).line)
    # One predicate, on the generation, drops all changes but those of the spec, so they share a group.
    parts, edited = (
        changes.parts[events.change],
        np.isin(changes.effect[events.change], (Effect.CHANGED, Effect.UNKNOWN)),
    )
    by_itself = (candidates.author == events.key) & (candidates.link == Link.ITSELF)
    status = np.where(
        candidates.link == Link.ITSELF, edited & ((parts & Part.SPEC) == 0) & ((parts > 0) | by_itself), False
    )
    status |= parts == Part.STATUS
    prior = events.prior * up
    group = 4 * events.kind_group + 2 * status + (up < 1)
    events = events.updated(time=time, prior=prior, kind_group=group, doubtful=up < 1)
    events = events.take(up > 0)
    # Of a write's two events, the first comes about half way to the time of the second.
    marks = events.take(makes_two_events(timeline)[events.change])
    marks = marks.updated(time=(marks.not_before + marks.time) // 2, interim=True, change_group=-1 - marks.change_group)
    return Events.concat([events, marks, startup_events(evidence, ~evidence.is_exact)])


def _p_running(timeline: Timeline, controller: Array, time: Array, launches: Array) -> Array:
    """The probability that the controller was up at each time. A write while it was down alters only its list."""
    lines, marks = timeline.lines, timeline.recording.logs.mark
    signs = np.flatnonzero((lines.reconcile != NONE) | (marks == Mark.SHUTDOWN))
    index = TimeIndex(lines.controller[signs], lines.time[signs])
    sign = lookup(signs, index.last_before(lines.controller[launches], lines.time[launches]))
    stopped = np.where(lookup(marks, sign) == Mark.SHUTDOWN, seconds(timeline, lookup(lines.time, sign)), np.inf)
    down_since, launched = np.where(sign == NONE, -np.inf, stopped), seconds(timeline, lines.time[launches])
    resolution = timeline.controllers.timestamp_resolution[controller] / SECOND
    launch = TimeIndex(lines.controller[launches], launched).first_from(controller, time - resolution)
    was_down = time > lookup(down_since, launch, np.inf) + resolution
    return np.where(was_down, np.where(time < lookup(launched, launch), 0, params.P_HEARD_AT_START_UP), 1)


def arrivals(timeline: Timeline) -> Array:
    """For each change that came promptly through a watch, its arrival, put in the order of the versions; else NONE.

    Each kind has a watch of its own, so an effect can arrive before its cause. Versions count the writes to all kinds.
    """
    changes, reach = timeline.changes, round(params.MAX_LAG_S * SECOND)
    rows = np.flatnonzero((changes.request == NONE) & (changes.latest - changes.earliest <= reach))
    rows = rows[sorted_order(changes.object[rows], changes.version[rows], changes.latest[rows])]
    latest = _spread_bunches(changes.object[rows], changes.latest[rows])
    order = sorted_order(changes.version[rows], latest)
    rows, latest, apart = rows[order], latest[order], round(params.SHORTEST_S * SECOND) * np.arange(len(rows))
    ordered = np.minimum.accumulate((latest - apart)[::-1])[::-1] + apart
    arrival = np.full(len(changes), NONE)
    # A kind that is kept in another store counts its versions apart.
    arrival[rows] = np.where(latest - ordered <= reach, ordered, latest)
    return arrival


def _spread_bunches(subject: Array, arrival: Array) -> Array:
    """Changes to one object that arrive together were held back, as writes take time. They fill the pause before."""
    pause = np.where(run_starts(subject), SECOND, np.diff(arrival, prepend=0))
    opens = pause > params.BUNCHED_S * SECOND
    bunch = np.cumsum(opens) - 1
    size = np.bincount(bunch)
    step = pause[opens] // np.maximum(size, 1)
    # A long pause was rest, and then only the usual time of a write lies between them.
    step = np.where(step <= params.MAX_SPREAD_S * SECOND, step, round(params.STEP_SCALE_S * SECOND))
    return arrival - (size[bunch] - 1 - rank_in_group(bunch)) * step[bunch]
