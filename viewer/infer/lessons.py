"""Clock offsets and clients that one part of a log settles, for another part that has too little to settle them.

A part's own evidence always goes first, so a clock that drifts or is set anew is followed: other parts only choose
among the offsets that it allows. A process goes by the names of its controllers, which outlast its files and its pods.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Final, NamedTuple, TypeVar

import numpy as np

from viewer.infer import parameters as params
from viewer.infer.clients import with_clients
from viewer.infer.clocks import Aliases, shifted
from viewer.infer.evidence import Evidence
from viewer.infer.identities import Identities
from viewer.model.arrays import mask_of
from viewer.model.reconciles import ClockBasis
from viewer.model.timeline import Timeline

_T = TypeVar("_T")

_LENDERS: Final = 2  # parts that are asked for a missing clock or client; in many logs, no part has it


class Fit(NamedTuple):
    """An offset that fits a clock."""

    offset: int  # nanoseconds
    error: int
    share: float  # of the votes for the best


Clock = tuple[Fit, ...]
"""What one part allows: its estimate, and then the aliases of that."""


@dataclass(frozen=True)
class Lessons:
    """By the name of a controller."""

    clocks: dict[str, Clock] = field(default_factory=dict)
    clients: dict[str, frozenset[tuple[str, str]]] = field(default_factory=dict)  # users and agents

    def before(self, others: "Lessons") -> "Lessons":
        """Both, with these where they differ."""
        return Lessons(others.clocks | self.clocks, others.clients | self.clients)


Exchange = Callable[[Lessons], Iterable[Lessons]]
"""Takes the lessons of this part, and gives those of others, the nearest first. They are read only as far as needed."""


def lessons_of(evidence: Evidence, aliases: Aliases) -> Lessons:
    """Of evidence whose clocks and clients are worked out."""
    timeline, lessons = evidence.timeline, Lessons()
    clocks, names = _clocks_of(timeline, aliases), _client_names(timeline)
    for controller, process in _controllers(timeline):
        if process in clocks:
            lessons.clocks[controller] = clocks[process]
        if len(clients := np.flatnonzero(evidence.acts_as[process])):
            lessons.clients[controller] = frozenset(names[client] for client in clients.tolist())
    return lessons


def with_lessons(evidence: Evidence, identities: Identities, aliases: Aliases, exchange: Exchange) -> Evidence:
    """`evidence` has its own clocks and clients. What those leave open is taken from other parts of the log."""
    timeline, others = evidence.timeline, exchange(lessons_of(evidence, aliases))
    processes, reconciles = timeline.processes, timeline.reconciles
    running = mask_of(timeline.controllers.process[reconciles.controller], len(processes))
    running &= len(evidence.operations) > 0
    lacks_clock = running & np.isin(processes.clock_basis, (ClockBasis.ASSUMED, ClockBasis.UNCLEAR))
    in_doubt = lacks_clock | mask_of(aliases.process, len(processes))
    lacks_client = running & ~evidence.acts_as.any(axis=1)
    if not (in_doubt | lacks_client).any():
        return evidence

    clocks = {process: [own] for process, own in _clocks_of(timeline, aliases).items() if in_doubt[process]}
    named, names = np.zeros_like(identities.named), _client_names(timeline)
    for asked, lessons in enumerate(others, 1):
        for process, clock in _by_process(timeline, lessons.clocks).items():
            if in_doubt[process]:
                clocks.setdefault(process, []).append(clock)
                in_doubt[process] = sum(_share_in(clock, fit) > 0 for fit in clocks[process][0]) != 1
        for process, clients in _by_process(timeline, lessons.clients).items():
            if lacks_client[process]:
                named[process], lacks_client[process] = [name in clients for name in names], False
        if asked == _LENDERS:
            in_doubt &= np.isin(np.arange(len(processes)), list(clocks))
            lacks_client[:] = False
        if not (in_doubt | lacks_client).any():
            break
    named &= identities.possible & (timeline.clients.manager_only | ~evidence.acts_as.any(axis=0))

    offset, error, basis = processes.clock_offset.copy(), processes.clock_error.copy(), processes.clock_basis.copy()
    for process, parts in clocks.items():
        offset[process], error[process], _ = _best_in_all(parts)
        if lacks_clock[process]:
            basis[process] = ClockBasis.BORROWED
    moved = offset - processes.clock_offset
    if not (moved.any() or named.any() or (basis != processes.clock_basis).any()):
        return evidence
    processes = processes.updated(clock_offset=offset, clock_error=error, clock_basis=basis)
    evidence = replace(evidence, timeline=shifted(replace(timeline, processes=processes), moved))
    return with_clients(evidence, identities._replace(named=identities.named | named))


def _best_in_all(parts: Sequence[Clock]) -> Fit:
    """Of the offsets that the first part allows, the one with the greatest share of votes, summed over all parts."""
    return max(parts[0], key=lambda fit: fit.share + sum(_share_in(part, fit) for part in parts[1:]))


def _share_in(part: Clock, fit: Fit) -> float:
    """Of the votes there for about this offset; 0 if that part does not allow it."""
    alike = (each for each in part if abs(each.offset - fit.offset) <= each.error + fit.error + params.PEAK_WIDTH)
    return max((each.share for each in alike), default=0)


def _clocks_of(timeline: Timeline, aliases: Aliases) -> dict[int, Clock]:
    """By process, of those that are estimated."""
    processes = timeline.processes
    clocks: dict[int, Clock] = {
        process: (Fit(int(processes.clock_offset[process]), int(processes.clock_error[process]), 1),)
        for process in np.flatnonzero(processes.clock_basis == ClockBasis.ESTIMATED).tolist()
    }
    for row, process in enumerate(aliases.process.tolist()):
        clocks[process] += (Fit(int(aliases.offset[row]), int(aliases.error[row]), float(aliases.share[row])),)
    return clocks


def _by_process(timeline: Timeline, by_controller: Mapping[str, _T]) -> dict[int, _T]:
    """That of each process's first controller which has one."""
    return {process: by_controller[name] for name, process in _controllers(timeline)[::-1] if name in by_controller}


def _controllers(timeline: Timeline) -> list[tuple[str, int]]:
    """The name and the process of each whose name is no other process's too."""
    controllers = timeline.controllers
    pairs = np.unique(np.stack([controllers.name, controllers.process]), axis=1)
    pairs = pairs[:, np.bincount(pairs[0])[pairs[0]] == 1]
    return sorted(zip(timeline.strings.texts(pairs[0]), pairs[1].tolist(), strict=True))


def _client_names(timeline: Timeline) -> list[tuple[str, str]]:
    texts = timeline.strings.texts
    return list(zip(texts(timeline.clients.user), texts(timeline.clients.agent), strict=True))
