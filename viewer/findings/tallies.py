"""What a measure comes to in a run. A tally needs no timeline, so those of a long log's stretches can be added up."""

from collections import Counter
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np

from viewer.findings.measures import Measure, Shares, find_episodes
from viewer.findings.subjects import plural
from viewer.model.arrays import run_ends, run_starts
from viewer.model.items import Shown
from viewer.model.table import NONE
from viewer.model.timeline import Timeline


class Share(NamedTuple):
    amount: int
    label: str  # of its object


class _Episode(NamedTuple):
    """The first or the last of a key in a stretch, which may go on in the next."""

    controller: str
    object: str
    label: str
    start: int
    settled: int
    continues: bool


@dataclass(eq=False)
class Tally:
    measure: Measure
    total: int | None = None  # None: the logs cannot tell
    is_exact: bool = False
    objects: dict[str, Share] = field(default_factory=dict)  # if asked for; by `_name`, and only those above zero
    _episodes: list[_Episode] = field(default_factory=list)
    _is_idle: bool = False  # no stretch so far had a reconcile or a share, to judge `is_exact` by
    _began: dict[tuple[str, str], int] = field(default_factory=dict)  # by key, its latest episode

    def add(self, later: "Tally") -> None:
        """Takes in the next stretch. Begin with an empty tally."""
        if later.total is None:
            return
        combine = int.__add__ if self.measure.adds_up else max
        if self.total is None or (self._is_idle and not later._is_idle):
            self.is_exact, self._is_idle = later.is_exact, later._is_idle
        elif not later._is_idle:
            self.is_exact &= later.is_exact
        shares = list(later.objects.items())
        total = combine(self.total or 0, later.total)
        for each in later._episodes:
            key = each.controller, each.object
            start = self._began[key] = self._began.get(key, each.start) if each.continues else each.start
            if start < min(each.start, each.settled):
                total = max(total, each.settled - start)
                shares.append((each.object, Share(each.settled - start, each.label)))
        for name, share in shares:
            before = self.objects.get(name, Share(0, share.label))
            self.objects[name] = Share(combine(before.amount, share.amount), before.label)
        self.total = total


def tally_of(timeline: Timeline, measure: Measure, own: Shown | None = None, *, per_object: bool = False) -> Tally:
    """In a stretch of a long log, only the `own` rows count."""
    if (shares := measure.shares(timeline, own or _every_row(timeline))) is None:
        return Tally(measure)
    # A wait can outlast the margin, and its reconcile then lies in an earlier stretch.
    has_strays = bool(own and per_object and measure.is_duration and (shares.objects == NONE).any())
    return Tally(
        measure,
        int(shares.amounts.sum(dtype=float) if measure.adds_up else shares.amounts.max(initial=0)),
        measure.is_exact(timeline) and not has_strays,
        _per_object(timeline, measure, shares) if per_object else {},
        _outer_episodes(timeline, own) if own and not measure.adds_up else [],
        _is_idle=own is not None and not own.reconciles.any() and not len(shares.amounts),
    )


def _every_row(timeline: Timeline) -> Shown:
    return Shown(**{table.name: np.ones(len(getattr(timeline, table.name)), bool) for table in fields(Shown)})


def _name(timeline: Timeline, row: int) -> str:
    """The same in every stretch, although one may know the object's Kind or group and another not."""
    kind = timeline.strings[timeline.objects.kind[row]]
    return f"{plural(kind).lower() if kind[:1].isupper() else kind} {timeline.object_path(row)}"


def _per_object(timeline: Timeline, measure: Measure, shares: Shares) -> dict[str, Share]:
    amounts = np.zeros(len(timeline.objects) + 1, np.int64)  # the last takes NONE
    (np.add if measure.adds_up else np.maximum).at(amounts, shares.objects, shares.amounts)
    rows = np.flatnonzero(amounts[:-1])
    found, namesakes = {}, Counter[str]()
    for row in rows[np.argsort(-amounts[rows], kind="stable")].tolist():
        name = _name(timeline, row)
        # Two API groups can have one Kind, as with Service.
        found[name + "'" * namesakes[name]] = Share(int(amounts[row]), timeline.object_label(row))
        namesakes[name] += 1
    return found


def _outer_episodes(timeline: Timeline, own: Shown) -> list[_Episode]:
    episodes = find_episodes(timeline, own)
    key = timeline.keys[episodes.reconcile]
    episodes = episodes.take(run_starts(key) | run_ends(key))
    first = timeline.reconciles.take(episodes.reconcile)
    columns = first.controller, first.object, first.start, episodes.settled, episodes.continues
    return [
        _Episode(timeline.controller_label(controller), _name(timeline, row), timeline.object_label(row), *rest)
        for controller, row, *rest in zip(*(column.tolist() for column in columns), strict=True)
    ]
