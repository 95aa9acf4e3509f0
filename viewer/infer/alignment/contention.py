"""How likely a ready key is to find no worker free. Times are seconds into the timeline."""

from enum import IntEnum

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.alignment.logged import LoggedReconciles
from viewer.infer.evidence import Evidence
from viewer.model.arrays import (
    TimeIndex,
    distinct_rows,
    group_ids,
    lookup,
    no_rows,
    sorted_order,
)
from viewer.model.table import Array


class WorkerContention(IntEnum):
    """When a controller had more keys active than workers."""

    AT_START_UP = 0
    THIS_MOMENT = 1
    LATELY = 2
    SOMETIMES = 3
    NEVER = 4


def contention_at(
    evidence: Evidence,
    logged: LoggedReconciles,
    sent: tuple[Array, Array],
    starting: Array,
    controller: Array,
    time: Array,
) -> Array:
    """The `WorkerContention` of each controller at each time. `sent` are the keys and times of likely requests."""
    controllers, owner = evidence.timeline.controllers, evidence.keys.controller
    key, active = np.append(sent[0], logged.key), np.append(sent[1], (logged.opens + logged.closes) / 2)
    workers = np.maximum(controllers.workers, 1)

    def outnumbered(length: float) -> Array:
        """Whether more keys than there are workers showed activity in this period or the last."""
        period = np.floor_divide(active, length).astype(np.int64)
        distinct = group_ids(key, period)[1]
        own, period = owner[key[distinct]], period[distinct]
        cell, first = group_ids(own, period)
        full = first[np.bincount(cell) > workers[own[first]]]
        since = period[full] * length
        return _within(own[full], since, since + 2 * length, controller, time)

    levels = [
        starting,
        outnumbered(params.NOW_S) | _within(*_times_of_load(evidence, logged, workers), controller, time),
        outnumbered(params.LATELY_S),
        (np.bincount(owner[distinct_rows(key)], minlength=len(controllers)) > workers)[controller],
    ]
    return np.select(levels, np.arange(len(levels), dtype=np.uint8), np.uint8(WorkerContention.NEVER))


def _times_of_load(evidence: Evidence, logged: LoggedReconciles, workers: Array) -> tuple[Array, Array, Array]:
    """The controllers, starts and ends of the times at which most workers were busy lately.

    By Little's law, as many are as the rate of starts times their length. That changes only as a reconcile starts, or
    ceases to be recent.
    """
    reconciles, rows = evidence.timeline.reconciles, sorted_order(logged.reconcile)  # in order of time
    controller, first = np.tile(evidence.keys.controller[logged.key[rows]], 2), logged.first[rows]
    # One line tells nothing about a reconcile's length.
    timed = (reconciles.first_record != reconciles.last_record)[logged.reconcile[rows]]
    if not timed.any():
        return no_rows(), np.zeros(0), np.zeros(0)
    time = np.append(first, first + params.LATELY_S)
    order = sorted_order(controller, time)
    controller, time = controller[order], np.nextafter(time[order], np.inf)

    def lately(values: Array) -> Array:
        return np.cumsum(np.append(values, -values)[order])

    count, timed = lately(np.ones(len(logged))), lately(timed.astype(int))
    length = lately(np.maximum(logged.last[rows] - first, 0)) / np.maximum(timed, 1)
    own = workers[controller]
    busy = np.flatnonzero((count > own) & (count / params.LATELY_S * length >= params.BUSY_SHARE * own))
    return controller[busy], time[busy], time[busy + 1]


def _within(owner: Array, since: Array, until: Array, controller: Array, time: Array) -> Array:
    """Whether each time lies in one of its controller's spans. Those end in the order in which they begin."""
    if not len(owner):
        return np.zeros(len(time), bool)
    return lookup(until, TimeIndex(owner, np.nextafter(since, -np.inf)).last_before(controller, time), -np.inf) > time
