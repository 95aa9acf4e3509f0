"""What a solver returns, and how its reconciles enter the timeline.

A solver's probabilities assume that its model is complete. `calibration` turns them into confidences.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from viewer.infer.events import Events
from viewer.infer.evidence import Evidence, Weight
from viewer.model.arrays import TimeIndex, lookup, sorted_order
from viewer.model.reconciles import Reconciles, WatchRules
from viewer.model.table import NONE, Array, Choice, Duration, Flag, Row, SmallNumber, Table, Time
from viewer.model.timeline import Timeline
from viewer.timeline.reconciles import ids_by_time


class Located(Table):
    """Reconciles, logged or silent. Silent ones are numbered on from the timeline's last."""

    reconcile: Row
    key: Row
    start: Time
    end: Time
    ready: Time  # since when it may have been waiting for a worker
    unexplained: Weight  # the probability that something other than the candidate events enqueued it
    # The rest is left blank where bounds are exact.
    unaligned: Flag  # it found no place in its key's history, so no event was weighed
    after_event: Flag  # a plausible event came shortly before it
    timer: Duration  # the delay that it is believed to have set
    in_stamp: SmallNumber  # how many of its key's reconciles share its stamp, or lie within a watch's lag of it
    silent_share: Weight  # of its controller's reconciles
    keyless_share: Weight  # of its process's operations, those that belong to no clear key


class Senders(Table):
    operation: Row
    reconcile: Row
    probability: Weight
    by_elimination: Flag  # it fits no key, and goes to a reconcile only because that was running


class Enqueues(Events):
    """One row for each event that may have enqueued each reconcile."""

    reconcile: Row
    probability: Weight

    @classmethod
    def of_events(cls, events: Events, reconcile: Array, probability: Array) -> "Enqueues":
        return cls.of(len(events), reconcile=reconcile, probability=probability, **vars(events))


class QueueKinds(Table):
    """The controllers whose behaviour shows which work queue they have."""

    controller: Row
    queue: Choice


@dataclass(frozen=True, eq=False)
class Solution:
    located: Located = field(default_factory=Located.of)
    senders: Senders = field(default_factory=Senders.of)
    enqueues: Enqueues = field(default_factory=Enqueues.of)
    rules: WatchRules = field(default_factory=WatchRules.of)
    queues: QueueKinds = field(default_factory=QueueKinds.of)

    @classmethod
    def concat(cls, solutions: Sequence["Solution"]) -> "Solution":
        tables = vars(cls()).items()
        return cls(**{name: table.concat(getattr(each, name) for each in solutions) for name, table in tables})


def with_located(evidence: Evidence, solution: Solution) -> tuple[Evidence, Solution]:
    """The timeline with the solution's reconciles, and the solution with `located` row for row with those."""
    timeline, senders, enqueues = evidence.timeline, solution.senders, solution.enqueues
    located = solution.located.take(np.argsort(solution.located.reconcile))
    silent = _silent_reconciles(evidence, located.take(slice(len(timeline.reconciles), None)), senders)
    reconciles = Reconciles.concat([timeline.reconciles, silent]).updated(start=located.start, end=located.end)
    timeline, moved = with_reconciles_in_order(timeline, reconciles)
    queue = timeline.controllers.queue.copy()
    queue[solution.queues.controller] = solution.queues.queue
    timeline = replace(timeline, controllers=timeline.controllers.updated(queue=queue))
    return replace(evidence, timeline=timeline), replace(
        solution,
        located=located.updated(reconcile=moved).take(np.argsort(moved)),
        senders=senders.updated(reconcile=moved[senders.reconcile]),
        enqueues=enqueues.updated(reconcile=moved[enqueues.reconcile], origin=lookup(moved, enqueues.origin)),
    )


def with_reconciles_in_order(timeline: Timeline, reconciles: Reconciles) -> tuple[Timeline, Array]:
    """The timeline with these reconciles, which its lines refer to, ordered by start; and each one's new row."""
    order = sorted_order(reconciles.start)
    moved = np.argsort(order)
    lines = timeline.lines.updated(reconcile=lookup(moved, timeline.lines.reconcile))
    return replace(timeline, reconciles=reconciles.take(order), lines=lines), moved


def _silent_reconciles(evidence: Evidence, located: Located, senders: Senders) -> Reconciles:
    """Their ids hold the time of their first request, which unlike their start is no estimate."""
    timeline, keys, start = evidence.timeline, evidence.keys.take(located.key), located.start
    lines, never = timeline.lines, np.iinfo(np.int64).max
    first_sent = np.full(len(timeline.reconciles) + len(located), never)
    np.minimum.at(first_sent, senders.reconcile, evidence.operations.start[senders.operation])
    stamps = np.where(first_sent[located.reconcile] == never, start, first_sent[located.reconcile])
    index = TimeIndex(lines.controller, lines.time)
    line = index.last_before(keys.controller, start + 1)
    return Reconciles.of(
        len(keys),
        id=ids_by_time(timeline, keys.controller, keys.object, stamps, "silent-"),
        controller=keys.controller,
        session=lookup(lines.session, np.where(line == NONE, index.first_from(keys.controller, start), line)),
        object=keys.object,
        silent=True,
    )
