"""Which events enqueued which reconcile, by loopy belief propagation, with rates and delays learned between rounds.

An event fires at most once, into one window of its key. A window needs at least one event, and all in one zone.

    r_e      the rate of event e: the probability that it fires
    m_zew    the probability that e, if it fires, arrives in zone z of window w
    x_e      the probability that it arrives where the log could not show its effect
    d_zw     the likelihood of w's start, if its causes lie in zone z
    u_zw     the expected number of events in that zone that no source shows

A window with the set of events S has the likelihood  sum_z d_zw (exp(u_zw) - [S is empty]) prod_{e in S} m_zew.
An event adds a factor 1 - r_e if it does not fire, r_e x_e if it fires out of sight, and r_e if it is in some S.
Events and windows pass each other two messages until these agree:

    odds_ew  = r_e / (1 - r_e + r_e (x_e + sum of ratio_ev over its other windows v))
    ratio_ew = sum_z d_zw m_zew A_z / sum_z d_zw (A_z - 1),   A_z = exp(u_zw) prod_{f != e} (1 + m_zfw odds_fw)

`ratio` is how much likelier w's start is with e than without. The result is exact where the graph has no loop.

For example, take one window with one zone, no unseen events, and two events that surely arrive in it, with rates 0.9
and 0.1. At least one fired, so the first did with 0.9 / (1 - 0.1 * 0.9) = 0.99, and the second with 0.11.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from viewer.compiled import Arguments, run
from viewer.infer import parameters as params
from viewer.infer.events import Events
from viewer.infer.evidence import Evidence
from viewer.infer.matching.windows import Windows
from viewer.infer.rates import FiringRates, predicate_groups
from viewer.infer.running import time_uncertainties
from viewer.model.arrays import first_that_holds, join, mask_of, paired
from viewer.model.reconciles import LIKELY, SURE, Cause
from viewer.model.table import NONE, Array
from viewer.model.units import MILLISECOND, SECOND

_EDGES = (np.array(params.DELIVERY_BINS_MS) * MILLISECOND).astype(np.int64)
EARLIEST = int(_EDGES[0])


class Beliefs(NamedTuple):
    event: Array  # with `window` and `probability`, one row per pair
    window: Array  # a place among the reconciles asked about
    probability: Array  # that this event enqueued this reconcile
    unexplained: Array  # per window: that something not among the events did
    observable: Array  # per event: had it fired, the log would probably show the reconcile


def match_events(evidence: Evidence, windows: Windows, rows: Array, events: Events) -> Beliefs:
    """`rows` are all the reconciles of some keys, in order of key and time, and `events` those of the same keys."""
    learner = _Learner(evidence, windows, rows, events)
    observable = learner.graph.excused < LIKELY
    for done in range(params.PROPAGATION_ROUNDS):
        learner.settle()
        learner.learn_rates()
        if done in params.RETIMING_ROUNDS:
            learner.learn_times()
    learner.settle()
    graph = learner.graph
    return Beliefs(learner.kept[graph.event], graph.window, learner.probability, learner.unexplained, observable)


class Marginals(NamedTuple):
    probability: Array  # by edge
    unexplained: Array  # by window: that it holds an unseen event
    support: Array  # by event: how much likelier the log is if it fired than if it did not


@dataclass(eq=False)
class FactorGraph:
    """Each edge joins an event and a window."""

    event: Array  # by edge
    window: Array  # by edge
    mass: Array  # m, by edge and zone
    density: Array  # d, by window and zone
    excused: Array  # x, by event

    def __post_init__(self) -> None:
        self._graph = Arguments(**vars(self), zones=self.density.shape[1], p_lost=params.P_LOST)
        self._ratio = run("first_ratios", self._graph)["ratio"]

    def propagate(self, rate: Array, unseen: Array) -> Marginals:
        """Passes each message twice, on from where the last call left them."""
        found = run("propagate", self._graph, ratio=self._ratio, rate=rate, unseen_odds=np.expm1(unseen), passes=2)
        self._ratio = found.pop("ratio")
        return Marginals(**found)


class Route(IntEnum):
    WATCH = 0  # after the response to the write, which the event can overtake
    TIMER = 1
    DATED = 2  # after the start of another key that the same event woke at once
    RECORDED = 3  # after a time worked out from another watch, which may well be the slower one
    INTERIM = 4  # the same as WATCH, for the first of two events that one write made


class DeliveryDelays:
    """How long after its time an event reaches the queue: a histogram by process and route, with a Cauchy prior."""

    def __init__(self, time_uncertainty: Array) -> None:
        """By process: how unsure the stamps and the clock offset leave any difference of times."""
        centre, width = np.array(params.DELIVERY_MS).T[:, :, None] * MILLISECOND
        widths = width + time_uncertainty[:, None, None] / 2
        self._prior = _normalised(np.diff(np.arctan((_EDGES - centre) / widths)).reshape(-1, len(_EDGES) - 1))
        self._shares = self._prior

    @staticmethod
    def histogram(process: Array, route: Array) -> Array:
        return process * len(Route) + route

    def learn(self, histogram: Array, least: Array, most: Array, weight: Array) -> None:
        """From events whose delay is known to lie in a range. Prompt starts alone would miss the early ones."""
        ranges = Arguments(histogram=histogram, least=least, most=most, weight=weight, bin_edges=_EDGES)
        for _ in range(params.PROPAGATION_ROUNDS):
            seen = run("count_delays", ranges, shares=self._shares)["seen"].reshape(self._prior.shape)
            self._shares = _normalised(seen + params.DELIVERY_PRIOR_COUNT * self._prior)

    def totals(self) -> Array:
        """By histogram and edge of a bin: the probability of a shorter delay."""
        return np.pad(np.cumsum(self._shares, axis=1), ((0, 0), (1, 0)))


def _normalised(rows: Array) -> Array:
    return rows / rows.sum(axis=1, keepdims=True)


class _Learner:
    """Builds the graph from times, and estimates rates, delays and unseen events anew from each answer."""

    def __init__(self, evidence: Evidence, windows: Windows, rows: Array, events: Events) -> None:
        timeline = evidence.timeline
        self.events, self.kept = events, np.arange(len(events))
        self.controller = timeline.reconciles.controller[rows]
        self.closes, self.prompt = windows.closes[rows], windows.prompt[rows]
        self.zones, self.density = (np.ascontiguousarray(each[:, rows].T) for each in (windows.zones, windows.density))
        keys, first_of_key = np.unique(evidence.key[rows], return_index=True)
        self.windows = Arguments(
            opens=windows.opens[rows],
            closes=self.closes,
            zones=self.zones,
            density=self.density,
            first_of_key=np.append(first_of_key, len(rows)),
            horizon=windows.horizon[keys],
        )
        open_seconds = np.bincount(self.controller, (self.closes - windows.opens[rows]) / SECOND)[self.controller] + 1
        self.zone_share = ((self.closes[:, None] - self.zones) / SECOND + 1e-6) / open_seconds[:, None]
        self.unseen = self.zone_share  # at first, one unseen event for each controller

        processes, process = np.unique(timeline.controllers.process[self.controller], return_inverse=True)
        # Of each event, numbered among these alone.
        self.key = np.searchsorted(keys, events.key)
        self.process = process[first_of_key[self.key]]
        self.delivery = DeliveryDelays(time_uncertainties(timeline)[processes])
        self.groups, self.muted = predicate_groups(events, evidence.keys)
        self.rates = FiringRates(events.prior, self.groups, self.muted)
        self.rate = events.prior * np.prod(1 - np.array(self.muted), axis=0)
        self.undated = _routes(events)
        self.time, self.route = events.time, self.undated
        self._connect()

    def settle(self) -> None:
        self.probability, self.unexplained, self.support = self.graph.propagate(self.rate, self.unseen)

    def learn_rates(self) -> None:
        # Half steps keep two groups that explain the same starts from trading places in every round.
        self.rate = (self.rate + self.rates.given(self.support)) / 2
        self.unseen = (np.bincount(self.controller, self.unexplained)[self.controller, None] + 0.5) * self.zone_share

    def learn_times(self) -> None:
        """Learn from starts with one clear cause."""
        window = self.graph.window
        causes = np.bincount(window, self.probability, len(self.closes)) + self.unexplained
        alone = self.probability > SURE * causes[window]
        self._learn_delivery(alone)
        self._date_changes(alone & self.prompt[window])
        self._drop_idle_kinds()
        self._connect()

    def _connect(self) -> None:
        edges = run(
            "connect_events",
            self.windows,
            key=self.key,
            sent=self.time,
            not_before=self.events.not_before,
            most_windows=np.where(self.events.perishes, 1, params.MAX_WINDOWS),
            histogram=self.delivery.histogram(self.process, self.route),
            totals=self.delivery.totals(),
            bin_edges=_EDGES,
            least_weight=params.MIN_EDGE_WEIGHT * np.einsum("wz,wz->w", self.density, self.unseen),
            p_lost=params.P_LOST,
        )
        self.graph = FactorGraph(density=self.density, **edges)

    def _learn_delivery(self, alone: Array) -> None:
        likely = np.flatnonzero(self.probability > params.P_PLAUSIBLE)
        event, window = self.graph.event[likely], self.graph.window[likely]
        since, nominal = self.zones[window, np.where(alone[likely], 0, 1)], self.events.time[event]
        histogram = self.delivery.histogram(self.process[event], self.undated[event])
        self.delivery.learn(histogram, since - nominal, self.closes[window] - nominal, self.probability[likely])

    def _date_changes(self, witnesses: Array) -> None:
        """A process shares its informers, so the first key that a write woke at once dates it for the others."""
        events = self.events
        edges = np.flatnonzero(witnesses)
        edges = edges[events.change[self.graph.event[edges]] != NONE]
        edges = edges[np.argsort(self.closes[self.graph.window[edges]], kind="stable")]
        delivery = paired(events.change, self.process)
        witnessed, first = np.unique(delivery[self.graph.event[edges]], return_index=True)
        event, place = join(delivery, witnessed)
        witness = edges[first[place]]
        others = self.graph.event[witness] != event
        self.time, self.route = events.time.copy(), self.undated.copy()
        self.time[event[others]] = self.closes[self.graph.window[witness[others]]]
        self.route[event[others]] = Route.DATED

    def _drop_idle_kinds(self) -> None:
        """Most events are writes to neighbours, of kinds that by now are seen to wake nothing."""
        kind = self.groups[0]
        kept = np.flatnonzero(mask_of(kind[self.graph.event[self.probability > params.P_IDLE]], len(kind))[kind])
        if len(kept) == len(kind):
            return
        self.events, self.rate, self.kept = self.events.take(kept), self.rate[kept], self.kept[kept]
        self.time, self.route, self.undated = self.time[kept], self.route[kept], self.undated[kept]
        self.key, self.process, self.muted = self.key[kept], self.process[kept], [level[kept] for level in self.muted]
        self.groups = [(np.cumsum(mask_of(group[kept], len(kind))) - 1)[group[kept]] for group in self.groups]
        self.rates = FiringRates(self.events.prior, self.groups, self.muted)


def _routes(events: Events) -> Array:
    of_change = first_that_holds([(events.rough, Route.RECORDED), (events.interim, Route.INTERIM)], Route.WATCH)
    return np.where(events.cause == Cause.WATCH, of_change, Route.TIMER)
