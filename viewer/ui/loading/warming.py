"""Fills the caches of a new snapshot that the UI thread would otherwise wait for."""

from viewer.model.snapshot import Snapshot
from viewer.queries.operations import operations_of
from viewer.queries.parties import parties_of, problems_of


def warmed(snapshot: Snapshot) -> Snapshot:
    timeline = snapshot.timeline
    _ = timeline.span, timeline.keys, timeline.tests, timeline.strings.find(""), operations_of(timeline)
    for finding in problems_of(snapshot.findings):
        parties_of(timeline, finding)
    return snapshot
