"""Clock offsets and clients that one part of a log settles, for another part that has too little to settle them.

A part's own evidence always goes first, so a clock that is set anew is followed. A process goes by the names of its
controllers, which outlast its files and its pods.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from viewer.infer.clients import with_clients
from viewer.infer.clocks import shifted
from viewer.infer.evidence import Evidence
from viewer.infer.identities import Identities
from viewer.model.arrays import mask_of
from viewer.model.reconciles import ClockBasis
from viewer.model.timeline import Timeline


@dataclass(frozen=True)
class Lessons:
    """By the name of a controller."""

    clocks: dict[str, tuple[int, int]] = field(default_factory=dict)  # offset and error, in nanoseconds
    clients: dict[str, frozenset[tuple[str, str]]] = field(default_factory=dict)  # users and agents

    def before(self, others: "Lessons") -> "Lessons":
        """Both, with these where they differ."""
        return Lessons(others.clocks | self.clocks, others.clients | self.clients)


Exchange = Callable[[Lessons], Iterable[Lessons]]
"""Takes the lessons of this part, and gives those of others, the nearest first. They are read only as far as needed."""


def lessons_of(evidence: Evidence) -> Lessons:
    """Of evidence whose clocks and clients are worked out."""
    timeline, lessons = evidence.timeline, Lessons()
    processes, names = timeline.processes, _client_names(timeline)
    for controller, process in _controllers(timeline):
        if processes.clock_basis[process] == ClockBasis.ESTIMATED:
            lessons.clocks[controller] = int(processes.clock_offset[process]), int(processes.clock_error[process])
        if len(clients := np.flatnonzero(evidence.acts_as[process])):
            lessons.clients[controller] = frozenset(names[client] for client in clients.tolist())
    return lessons


def with_lessons(evidence: Evidence, identities: Identities, exchange: Exchange) -> Evidence:
    """`evidence` has its own clocks and clients. What those leave open is taken from other parts of the log."""
    timeline, others = evidence.timeline, exchange(lessons_of(evidence))
    processes, reconciles = timeline.processes, timeline.reconciles
    running = mask_of(timeline.controllers.process[reconciles.controller], len(processes))
    running &= len(evidence.operations) > 0
    lacks_clock = running & np.isin(processes.clock_basis, (ClockBasis.ASSUMED, ClockBasis.UNCLEAR))
    lacks_client = running & ~evidence.acts_as.any(axis=1)
    if not (lacks_clock | lacks_client).any():
        return evidence

    is_lent, named, names = np.zeros(len(processes), bool), np.zeros_like(identities.named), _client_names(timeline)
    offset, error = np.zeros(len(processes), np.int64), processes.clock_error.copy()
    for lessons in others:
        for controller, process in _controllers(timeline):
            if lacks_clock[process] and controller in lessons.clocks:
                offset[process], error[process] = lessons.clocks[controller]
                lacks_clock[process], is_lent[process] = False, True
            if lacks_client[process] and controller in lessons.clients:
                named[process] = [name in lessons.clients[controller] for name in names]
                lacks_client[process] = False
        if not (lacks_clock | lacks_client).any():
            break
    named &= identities.possible & (timeline.clients.manager_only | ~evidence.acts_as.any(axis=0))
    if not (is_lent.any() or named.any()):
        return evidence
    basis = np.where(is_lent, ClockBasis.BORROWED, processes.clock_basis)
    processes = processes.updated(clock_offset=processes.clock_offset + offset, clock_error=error, clock_basis=basis)
    evidence = replace(evidence, timeline=shifted(replace(timeline, processes=processes), offset))
    return with_clients(evidence, identities._replace(named=identities.named | named))


def _controllers(timeline: Timeline) -> list[tuple[str, int]]:
    """The name and the process of each whose name is no other process's too."""
    controllers = timeline.controllers
    pairs = np.unique(np.stack([controllers.name, controllers.process]), axis=1)
    pairs = pairs[:, np.bincount(pairs[0])[pairs[0]] == 1]
    return sorted(zip(timeline.strings.texts(pairs[0]), pairs[1].tolist(), strict=True))


def _client_names(timeline: Timeline) -> list[tuple[str, str]]:
    texts = timeline.strings.texts
    return list(zip(texts(timeline.clients.user), texts(timeline.clients.agent), strict=True))
