"""How likely a ready key is to find no worker free. Times are seconds into the timeline."""

from enum import IntEnum
from typing import NamedTuple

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


class _Spans(NamedTuple):
    """A controller's spans end in the order in which they begin."""

    controller: Array
    since: Array
    until: Array

    def hold(self, controller: Array, time: Array) -> Array:
        if not len(self.controller):
            return np.zeros(len(time), bool)
        latest = TimeIndex(self.controller, np.nextafter(self.since, -np.inf)).last_before(controller, time)
        return lookup(self.until, latest, -np.inf) > time


class Contention:
    def __init__(self, evidence: Evidence, logged: LoggedReconciles, sender: Array, sent: Array) -> None:
        """`sender` and `sent` are the keys and the times of the requests that are likely those keys' own."""
        owner, workers = evidence.keys.controller, np.maximum(evidence.timeline.controllers.workers, 1)
        key, active = np.append(sender, logged.key), np.append(sent, (logged.opens + logged.closes) / 2)

        def outnumbered(length: float) -> _Spans:
            """Each period in which more keys than there are workers showed activity, with the period after it."""
            period = np.floor_divide(active, length).astype(np.int64)
            distinct = group_ids(key, period)[1]
            own, period = owner[key[distinct]], period[distinct]
            cell, first = group_ids(own, period)
            full = first[np.bincount(cell) > workers[own[first]]]
            return _Spans(own[full], period[full] * length, (period[full] + 2) * length)

        self._now, self._lately = outnumbered(params.NOW_S), outnumbered(params.LATELY_S)
        self._loaded = _times_of_load(evidence, logged, workers)
        self._sometimes = np.bincount(owner[distinct_rows(key)], minlength=len(workers)) > workers

    def at(self, controller: Array, time: Array, starting: Array) -> Array:
        """The `WorkerContention` of each controller at each time."""
        now = self._now.hold(controller, time) | self._loaded.hold(controller, time)
        levels = [starting, now, self._lately.hold(controller, time), self._sometimes[controller]]
        return np.select(levels, np.arange(len(levels), dtype=np.uint8), np.uint8(WorkerContention.NEVER))


def _times_of_load(evidence: Evidence, logged: LoggedReconciles, workers: Array) -> _Spans:
    """The times at which most workers were busy lately.

    By Little's law, as many are as the rate of starts times their length. That changes only as a reconcile starts, or
    ceases to be recent.
    """
    reconciles, rows = evidence.timeline.reconciles, sorted_order(logged.reconcile)  # in order of time
    controller, first = np.tile(evidence.keys.controller[logged.key[rows]], 2), logged.first[rows]
    # One line tells nothing about a reconcile's length.
    timed = (reconciles.first_record != reconciles.last_record)[logged.reconcile[rows]]
    if not timed.any():
        return _Spans(no_rows(), no_rows(), no_rows())
    time = np.append(first, first + params.LATELY_S)
    order = sorted_order(controller, time)
    controller, time = controller[order], np.nextafter(time[order], np.inf)

    def lately(values: Array) -> Array:
        return np.cumsum(np.append(values, -values)[order])

    count, timed = lately(np.ones(len(logged))), lately(timed.astype(int))
    length = lately(np.maximum(logged.last[rows] - first, 0)) / np.maximum(timed, 1)
    own = workers[controller]
    busy = np.flatnonzero((count > own) & (count / params.LATELY_S * length >= params.BUSY_SHARE * own))
    return _Spans(controller[busy], time[busy], time[busy + 1])
