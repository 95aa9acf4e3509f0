"""All that a comparison needs of a run, but its findings. The profiles of a long log's stretches can be added up."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Final

import numpy as np

from viewer.findings.fingerprints import lasting_subject
from viewer.findings.measures import MEASURES
from viewer.findings.tallies import Tally, tally_of
from viewer.model.arrays import distinct_rows
from viewer.model.coverage import Shows
from viewer.model.items import Shown
from viewer.model.objects import Part
from viewer.model.table import NONE, Array
from viewer.model.timeline import Marker, Span, Timeline

_MOST_STAMPS: Final = 200_000  # kept of a long log
_SCRAMBLE: Final = np.uint64(0x9E3779B97F4A7C15)  # odd, so that no two stamps give one hash
_LARGEST_HASH: Final = 2**64 - 1


class Basis(Enum):
    """Evidence without which a figure can fall, and a finding go, although nothing changed."""

    AUDIT_LOG = auto()
    CHANGES = auto()
    BODIES = auto()
    CONTROLLER_LOG = auto()
    EVERY_RECONCILE = auto()


_HAS: Final[dict[Basis, Callable[[Timeline], bool]]] = {
    Basis.AUDIT_LOG: lambda timeline: timeline.coverage.includes(Shows.REQUESTS),
    Basis.CHANGES: lambda timeline: timeline.coverage.includes(Shows.CHANGES),
    Basis.BODIES: lambda timeline: timeline.coverage.includes(Shows.BODIES),
    Basis.CONTROLLER_LOG: lambda timeline: len(timeline.lines) > 0,
    Basis.EVERY_RECONCILE: lambda timeline: bool(timeline.controllers.verbose.any()),
}


@dataclass(eq=False)
class Profile:
    span: Span
    tallies: list[Tally] = field(default_factory=lambda: list(map(Tally, MEASURES)))
    bases: set[Basis] = field(default_factory=set)
    has_shut_down: bool = False
    # Objects, by their lasting names:
    reconciled: set[str] = field(default_factory=set)
    given_a_status: set[str] = field(default_factory=set)
    present: set[str] = field(default_factory=set)  # they changed, or a watch listed them
    present_of_the_system: set[str] = field(default_factory=set)  # only where no other is
    # A bottom-k sample of the records' stamps: every hash up to a limit, sorted.
    stamps: Array = field(default_factory=lambda: np.zeros(0, np.uint64))
    stamp_limit: int = _LARGEST_HASH

    def add(self, later: "Profile") -> None:
        """Takes in the next stretch. Begin with a profile that has only the span of the whole log."""
        for tally, other in zip(self.tallies, later.tallies, strict=True):
            tally.add(other)
        self.bases |= later.bases
        self.has_shut_down |= later.has_shut_down
        self.reconciled |= later.reconciled
        self.given_a_status |= later.given_a_status
        self.present |= later.present
        self.present_of_the_system |= later.present_of_the_system
        stamps = np.union1d(self.stamps, later.stamps[later.stamps <= self.stamp_limit])
        self.stamps = stamps[:_MOST_STAMPS]
        if len(stamps) > _MOST_STAMPS:
            self.stamp_limit = int(self.stamps[-1])

    def has_only_stamps_of(self, other: "Profile") -> bool:
        sampled = self.stamps[self.stamps <= other.stamp_limit]
        return len(sampled) > 0 and bool(np.isin(sampled, other.stamps).all())


def profile_of(timeline: Timeline, own: Shown | None = None) -> Profile:
    """In a stretch of a long log, only the `own` rows count."""
    recording, changes, incarnations = timeline.recording, timeline.changes, timeline.incarnations
    present = np.append(changes.object[~changes.background], incarnations.object[incarnations.listed != NONE])
    of_users = _of_users(timeline, present)
    stamps = np.concatenate([recording.logs.time, recording.audit.time, recording.watch.time])
    return Profile(
        timeline.span,
        [tally_of(timeline, measure, own) for measure in MEASURES],
        {basis for basis, has in _HAS.items() if has(timeline)},
        Marker.STOPPED in timeline.markers.kind,
        _names(timeline, timeline.reconciles.object),
        _names(timeline, _of_users(timeline, changes.object[(changes.parts & Part.STATUS) != 0])),
        _names(timeline, of_users),
        set() if len(of_users) else _names(timeline, present),
        np.unique(stamps.astype(np.uint64) * _SCRAMBLE),
    )


def _of_users(timeline: Timeline, objects: Array) -> Array:
    """Every fresh cluster has the same objects in kube-system, and at cluster scope."""
    objects = distinct_rows(objects)
    namespaces = timeline.objects.namespace[objects]
    return objects[timeline.strings.apply(namespaces, lambda name: name != "" and not name.startswith("kube-"))]


def _names(timeline: Timeline, objects: Array) -> set[str]:
    """Those that differ only in a generated part count once."""
    return {lasting_subject(timeline.object_label(row)) for row in distinct_rows(objects).tolist()}
