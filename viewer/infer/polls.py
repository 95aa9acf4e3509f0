"""Timers that a log does not announce, told by their length.

Programmers choose round delays, and events do not keep to those. So a reconcile that comes whole seconds after its
key's last was probably started by a timer. Only fine stamps can show it.
"""

import numpy as np

from viewer.infer import parameters as params
from viewer.model.arrays import group_ids, mask_of, previous_in_group
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.model.units import SECOND


def keeps_round_time(timeline: Timeline, previous: Array, among: Array) -> Array:
    """Whether each reconcile came whole seconds after `previous`, as did others of its controller at other times."""
    reconciles = timeline.reconciles
    fine = timeline.controllers.timestamp_resolution[reconciles.controller] <= params.FINE_STAMP
    rows = np.flatnonzero(among & fine & (previous != NONE))
    rests = reconciles.start[rows] - np.array([reconciles.start[previous[rows]], reconciles.end[previous[rows]]])
    whole = np.rint(rests / SECOND).astype(np.int64)
    fits = (whole > 0) & (abs(rests - whole * SECOND) <= params.RESYNC_JITTER)
    rows, whole = rows[fits.any(axis=0)], np.where(fits[0], *whole)[fits.any(axis=0)]
    delay = group_ids(reconciles.controller[rows], whole)[0]
    occasions = np.bincount(delay[group_ids(delay, reconciles.start[rows] // SECOND)[1]])
    return mask_of(rows[occasions[delay] > params.STEADY_RESTS], len(reconciles))


def round_rest_density(timeline: Timeline, key: Array) -> Array:
    """For each reconcile, the density per second with which an unannounced timer starts it just then, or 0.

    It is the share of its controller's rests that are round, less what chance gives, spread over a timer's jitter.
    """
    reconciles, previous = timeline.reconciles, previous_in_group(key)
    rested = (previous != NONE) & (reconciles.start - reconciles.start[previous] >= SECOND - params.RESYNC_JITTER)
    is_round, width = keeps_round_time(timeline, previous, rested), 2 * params.RESYNC_JITTER / SECOND
    rounds, rests = (np.bincount(reconciles.controller, flags)[reconciles.controller] for flags in (is_round, rested))
    return is_round * np.maximum(rounds / (rests + 1) - 2 * width, 0) / width
