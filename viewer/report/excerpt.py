"""The part of a snapshot that a report covers: all of it, or what a filter and a time range leave."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from viewer.model.items import Rows, Shown
from viewer.model.snapshot import EarlierFinding, Finding, Severity, Snapshot
from viewer.model.table import Array
from viewer.model.timeline import Span, Timeline
from viewer.queries.operations import operations_of


@dataclass(frozen=True, eq=False)
class Excerpt:
    snapshot: Snapshot
    shown: Shown | None = None
    span: Span | None = None
    own: Shown | None = None  # in a stretch of a long log, the rows that are not from its margins
    part: str = ""  # where the snapshot is not of all the logs, what it is of: "stretch 2 of 9, 10:00 to 10:05"

    @property
    def timeline(self) -> Timeline:
        return self.snapshot.timeline

    @property
    def is_partial(self) -> bool:
        """Whether it leaves out some of the snapshot."""
        return self.shown is not None or self.span is not None

    @cached_property
    def rows(self) -> Rows:
        """The reconciles, requests, changes, conflicts, waits and Events that match and that touch the time range."""
        timeline = self.timeline
        operations = operations_of(timeline)
        changes = operations.of_changes(np.arange(len(timeline.changes)))
        bounds = {
            "reconciles": (timeline.reconciles.start, timeline.reconciles.end),
            "requests": (timeline.requests.start, timeline.requests.end),
            "changes": (operations.start[changes], operations.end[changes]),
            "conflicts": (timeline.conflicts.time, timeline.conflicts.time),
            "waits": (timeline.waits.start, timeline.waits.end),
            "events": (timeline.events.time, timeline.events.time),
        }
        return Rows(**{table: self._kept(table, start, end) for table, (start, end) in bounds.items()})

    @cached_property
    def operations(self) -> Array:
        """Those of `rows`, in time order."""
        operations = operations_of(self.timeline)
        return operations.in_time_order(operations.among(self.rows))

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Those with some of their proof in the excerpt, and those that they are folded under."""
        wanted = {finding.id for finding in self.snapshot.findings if self._concerns(finding)}
        for finding in reversed(self.snapshot.findings):
            if finding.id in wanted:
                wanted.add(finding.parent_id)
        return tuple(finding for finding in self.snapshot.findings if finding.id in wanted)

    @property
    def earlier(self) -> tuple[EarlierFinding, ...]:
        """Those that touch the time range. They have no proof left that a filter could rule out."""
        return tuple(each for each in self.snapshot.earlier if self._touches(each.span))

    @property
    def severities(self) -> list[Severity]:
        """Of all that the verdict counts: the top-level findings, and the earlier ones."""
        return [each.severity for each in self.findings if not each.parent_id] + [
            each.severity for each in self.earlier
        ]

    def _touches(self, span: Span) -> bool:
        return self.span is None or (span.end >= self.span.start and span.start <= self.span.end)

    def _kept(self, table: str, start: Array, end: Array) -> Array:
        kept = np.ones(len(start), bool) if self.shown is None else getattr(self.shown, table)
        if self.own is not None:
            kept = kept & getattr(self.own, table)
        if self.span is not None:
            kept = kept & (start <= self.span.end) & (np.maximum(start, end) >= self.span.start)
        return np.flatnonzero(kept)

    def _concerns(self, finding: Finding) -> bool:
        if not self._touches(finding.span):
            return False
        tables = (table.name for table in fields(Shown))
        return self.shown is None or any(getattr(self.shown, t)[getattr(finding.proof, t)].any() for t in tables)
