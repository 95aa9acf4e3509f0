"""The public tables, as CSV files and as the values of the API. Each is a function from some rows to named columns.

A column is formatted once per distinct value, not once per row, and a file is written a block at a time.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from enum import IntEnum
from functools import partial
from itertools import chain
from typing import Any, Final, NamedTuple

import numpy as np

from viewer.findings.fingerprints import fingerprint_for, fingerprint_of
from viewer.model.arrays import lookup
from viewer.model.masking import mask
from viewer.model.objects import Effect, Failure
from viewer.model.reconciles import Cause, Outcome, Relation, Wait, Winner
from viewer.model.recording import Verb
from viewer.model.snapshot import EarlierFinding, Finding, Severity
from viewer.model.strings import Strings
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span, Timeline
from viewer.model.units import MICROSECOND, SECOND, to_datetime
from viewer.queries.operations import operations_of
from viewer.report.escaping import csv_cell
from viewer.report.excerpt import Excerpt
from viewer.report.findings import advice_of, cost_of, headline_of, summary_of
from viewer.report.findings.totals import KnownCost
from viewer.report.wording import kind_title

Cells = list[str]


# Most distinct texts are ids, which have nothing to mask or to escape.
_is_id: Final = re.compile("[0-9a-f][0-9a-f-]*").fullmatch


def texts(strings: Strings, ids: Array, escape: Callable[[str], str] = csv_cell, quote: str = "") -> Cells:
    """`quote` is what `escape` would put around a harmless text."""
    distinct, inverse = np.unique(ids, return_inverse=True)
    fields = [quote + text + quote if _is_id(text) else escape(mask(text)) for text in strings.texts(distinct)]
    return np.array(fields, object)[inverse].tolist()


class Column(NamedTuple):
    """NONE in `raw` stands for unknown: an empty field, or None."""

    raw: Array
    value_of: Callable[[Any], object]
    cells_of: Callable[[Array], Cells] | None = None  # by default, each value as it prints

    def values(self, unknown: object = None) -> list[Any]:
        found = per_distinct(self.raw, lambda raw: None if raw == NONE else self.value_of(raw))
        return [unknown if value is None else value for value in found]

    def cells(self) -> Cells:
        if self.cells_of:
            return self.cells_of(self.raw)
        return per_distinct(self.raw, lambda raw: "" if raw == NONE else str(self.value_of(raw) or ""))


Columns = dict[str, Column]


def _texts(strings: Strings, ids: Array) -> Column:
    return Column(ids, lambda text: mask(strings[text]) or None, partial(texts, strings))


def _words(values: Iterable[object]) -> Column:
    words = [mask(str(value)) for value in values]
    return Column(np.arange(len(words)), words.__getitem__, lambda _: list(map(csv_cell, words)))


def _counts(values: Iterable[int | None]) -> Column:
    return Column(np.array([NONE if value is None else value for value in values], np.int64), str)


def _times(nanoseconds: Array) -> Column:
    def cells(raw: Array) -> Cells:
        stamps = np.datetime_as_string(raw.astype("datetime64[ns]"), unit="us", timezone="UTC")
        return np.where(raw == NONE, "", stamps).tolist()

    return Column(nanoseconds, to_datetime, cells)


def _seconds(nanoseconds: Array) -> Column:
    cells = partial(per_distinct, cell=lambda length: "" if length < 0 else _decimal(length / SECOND))
    return Column(nanoseconds, lambda length: timedelta(microseconds=length / MICROSECOND), cells)


def _probabilities(values: Array) -> Column:
    def cells(raw: Array) -> Cells:
        # Rounded down, so that no guess crosses a threshold on its way out. The 1e-4 undoes float32's own error.
        thousandths = np.floor(raw.astype(np.float64) * 1000 + 1e-4)
        return per_distinct(thousandths, lambda value: "" if value < 0 else _decimal(value / 1000))

    return Column(values, partial(round, ndigits=6), cells)


def _choices(enum: type[IntEnum], values: Array) -> Column:
    """Members by their lower-case name. NOTHING counts as unknown."""
    return Column(values, lambda value: enum(value).name.lower().replace("nothing", "") or None)


def _flags(values: Array, yes: str = "true", no: str = "false") -> Column:
    return Column(values, lambda value: yes if value else no)


def _only(is_known: Array, values: Array) -> Array:
    return np.where(is_known, values, np.int8(NONE))


def _decimal(value: float) -> str:
    return f"{value:.6f}".rstrip("0").rstrip(".")


def per_distinct(values: Array, cell: Callable[[Any], Any]) -> list[Any]:
    distinct, inverse = np.unique(values, return_inverse=True)
    return np.array([cell(value) for value in distinct.tolist()], object)[inverse].tolist()


_BLOCK_ROWS: Final = 20_000  # keeps the fields in memory to a few tens of megabytes


def csv_files(excerpt: Excerpt) -> dict[str, Iterator[str]]:
    """The text of each file by its name. Nothing is computed until it is iterated."""
    findings = (finding_row(excerpt.timeline, finding) for finding in excerpt.findings)
    earlier = (earlier_row(finding, number) for number, finding in enumerate(excerpt.earlier, 1))
    return {"findings.csv": findings_csv(chain(findings, earlier)), **row_files(excerpt)}


def row_files(excerpt: Excerpt) -> dict[str, Iterator[str]]:
    """All but the findings. The first block of each is its header."""
    timeline, rows = excerpt.timeline, excerpt.rows
    triggers = np.flatnonzero(np.isin(timeline.triggers.reconcile, rows.reconciles))
    return {
        "reconciles.csv": _blocks(partial(reconcile_columns, excerpt), rows.reconciles),
        "triggers.csv": _blocks(partial(trigger_columns, excerpt), triggers),
        "requests.csv": _blocks(partial(request_columns, excerpt), excerpt.operations),
        "conflicts.csv": _blocks(partial(conflict_columns, excerpt), rows.conflicts),
        "waits.csv": _blocks(partial(_waits, excerpt), rows.waits),
        "skipped.csv": _blocks(partial(_skipped, excerpt), np.arange(len(timeline.recording.skipped))),
    }


def _blocks(table: Callable[[Array], Columns], rows: Array) -> Iterator[str]:
    yield ",".join(table(rows[:0])) + "\n"
    for start in range(0, len(rows), _BLOCK_ROWS):
        columns = table(rows[start : start + _BLOCK_ROWS])
        yield "\n".join(map(",".join, zip(*map(Column.cells, columns.values()), strict=True))) + "\n"


class FindingRow(NamedTuple):
    id: str
    parent_id: str
    kind: str
    severity: Severity
    subject: str
    span: Span
    summary: str
    advice: str
    ongoing: bool | None
    instances: int | None
    cost: KnownCost
    fingerprint: str
    headline: str


_AS_IN_THE_FINDING: Final = ("id", "parent_id", "kind", "severity", "subject", "span", "ongoing", "instances")


def finding_row(timeline: Timeline, finding: Finding) -> FindingRow:
    return FindingRow(
        **{name: getattr(finding, name) for name in _AS_IN_THE_FINDING},
        summary=summary_of(timeline, finding),
        advice=advice_of(timeline, finding),
        cost=cost_of(timeline, finding),
        fingerprint=fingerprint_of(finding),
        headline=headline_of(timeline, finding),
    )


def earlier_row(finding: EarlierFinding, number: int) -> FindingRow:
    """Its cost left the window with its lines, and is unknown."""
    return FindingRow(
        id=f"E{number}",
        parent_id="",
        kind=finding.kind,
        severity=finding.severity,
        subject=finding.subject,
        span=finding.span,
        summary=f"{finding.summary} Its proof was in older lines, which following did not keep.".strip(),
        advice="",
        ongoing=None,
        instances=None,
        cost=KnownCost(None, None, None, None),
        fingerprint=fingerprint_for(finding.kind, finding.subject),
        headline=f"Found earlier: {kind_title(finding.kind)}, {finding.subject}, {finding.course}",
    )


def findings_csv(findings: Iterable[FindingRow]) -> Iterator[str]:
    every = list(findings)
    yield from _blocks(lambda rows: _findings([every[row] for row in rows]), np.arange(len(every)))


def _findings(findings: list[FindingRow]) -> Columns:
    costs = [finding.cost for finding in findings]
    return {
        "id": _words(finding.id for finding in findings),
        "parent_id": _words(finding.parent_id for finding in findings),
        "kind": _words(finding.kind for finding in findings),
        "severity": _words(finding.severity.name.lower() for finding in findings),
        "subject": _words(finding.subject for finding in findings),
        "start": _times(np.array([finding.span.start for finding in findings], np.int64)),
        "end": _times(np.array([finding.span.end for finding in findings], np.int64)),
        "summary": _words(finding.summary for finding in findings),
        "advice": _words(finding.advice for finding in findings),
        "ongoing": _words({True: "true", False: "false", None: ""}[finding.ongoing] for finding in findings),
        "instances": _counts(finding.instances for finding in findings),
        "reconciles": _counts(cost.reconciles for cost in costs),
        "requests": _counts(cost.requests for cost in costs),
        "time_lost_seconds": _seconds(_counts(cost.time_lost for cost in costs).raw),
        "changes": _counts(cost.changes for cost in costs),
        "fingerprint": _words(finding.fingerprint for finding in findings),
        "headline": _words(finding.headline for finding in findings),
    }


def reconcile_columns(excerpt: Excerpt, rows: Array) -> Columns:
    timeline = excerpt.timeline
    reconciles = timeline.reconciles.take(rows)
    return {
        "reconcile_id": _texts(timeline.strings, reconciles.id),
        "controller": _texts_of(timeline, timeline.controllers.name, reconciles.controller),
        "kind": _texts_of(timeline, timeline.objects.kind, reconciles.object),
        **_names(timeline, reconciles.object),
        "start": _times(reconciles.start),
        "end": _times(reconciles.end),
        "bounds": _flags(reconciles.start_logged & reconciles.end_logged, "logged", "estimated"),
        "outcome": _choices(Outcome, reconciles.outcome),
        "delay_seconds": _seconds(reconciles.delay),
        "error": _texts(timeline.strings, reconciles.error),
        "backoff_step": Column(reconciles.step, int),
        "silent": _flags(reconciles.silent),
    }


def trigger_columns(excerpt: Excerpt, rows: Array) -> Columns:
    timeline = excerpt.timeline
    triggers = timeline.triggers.take(rows)
    return {
        "reconcile_id": _texts_of(timeline, timeline.reconciles.id, triggers.reconcile),
        "cause": _choices(Cause, triggers.cause),
        "audit_id": _texts_of(timeline, timeline.changes.id, triggers.change),
        "relation": _choices(Relation, triggers.relation),
        "confidence": _probabilities(triggers.confidence),
        "time": _times(triggers.time),
        "origin_reconcile_id": _texts_of(timeline, timeline.reconciles.id, triggers.origin),
        "stated": _flags(triggers.stated),
    }


def request_columns(excerpt: Excerpt, rows: Array) -> Columns:
    timeline, strings, clients = excerpt.timeline, excerpt.timeline.strings, excerpt.timeline.clients
    operations = operations_of(timeline).take(rows)
    is_audited, client = operations.request != NONE, lookup(timeline.requests.client, operations.request)
    manager = lookup(timeline.changes.manager, operations.change, 0)
    writer_known = lookup(timeline.changes.writer_known, operations.change, False)
    return {
        "audit_id": _texts(strings, operations.id),
        "start": _times(operations.start),
        "end": _times(_only(is_audited, operations.end)),
        "user": _texts_of(timeline, clients.user, client),
        "verb": _choices(Verb, _only(is_audited, operations.verb)),
        "resource": _texts(strings, operations.resource),
        "subresource": _texts(strings, operations.subresource),
        "namespace": _texts(strings, operations.namespace),
        "name": _texts(strings, operations.name),
        "code": Column(_only(operations.code > 0, operations.code), int),
        "reconcile_id": _texts_of(timeline, timeline.reconciles.id, operations.sender),
        "reconcile_confidence": _probabilities(_only(operations.sender != NONE, operations.sender_confidence)),
        "user_agent": _texts_of(timeline, clients.agent, client),
        "failure": _choices(Failure, operations.failure),
        "effect": _choices(Effect, operations.effect),
        "effect_basis": _flags(operations.effect_known, "logged", "inferred"),
        "resource_version": Column(operations.version, str),
        "manager": _texts(strings, manager),
        "evidence": _flags(is_audited, "audit", "watch"),
        "manager_basis": _flags(_only(manager != 0, writer_known), "logged", "inferred"),
    }


def conflict_columns(excerpt: Excerpt, rows: Array) -> Columns:
    timeline = excerpt.timeline
    conflicts = timeline.conflicts.take(rows)
    winning_request = lookup(timeline.changes.request, conflicts.winner_change)
    return {
        "time": _times(conflicts.time),
        "resource": _texts(timeline.strings, conflicts.resource),
        **_names(timeline, conflicts.object),
        "audit_id": _texts_of(timeline, timeline.requests.audit_id, conflicts.request),
        "reconcile_id": _texts_of(timeline, timeline.reconciles.id, conflicts.reconcile),
        "winner_audit_id": _texts_of(timeline, timeline.changes.id, conflicts.winner_change),
        "winner_user": _texts_of(timeline, timeline.clients.user, lookup(timeline.requests.client, winning_request)),
        "winner_reconcile_id": _texts_of(timeline, timeline.reconciles.id, conflicts.winner_reconcile),
        "winner_kind": _choices(Winner, conflicts.winner_kind),
        "winner_basis": _flags(
            _only(conflicts.winner_kind != Winner.UNKNOWN, conflicts.winner_known), "logged", "inferred"
        ),
    }


def _waits(excerpt: Excerpt, rows: Array) -> Columns:
    timeline = excerpt.timeline
    waits = timeline.waits.take(rows)
    return {
        "wait": _choices(Wait, waits.kind),
        "controller": _texts_of(timeline, timeline.controllers.name, waits.controller),
        "kind": _texts_of(timeline, timeline.objects.kind, waits.object),
        **_names(timeline, waits.object),
        "start": _times(waits.start),
        "end": _times(waits.end),
        "due": _times(waits.due),
        "reconcile_id": _texts_of(timeline, timeline.reconciles.id, waits.reconcile),
        "next_reconcile_id": _texts_of(timeline, timeline.reconciles.id, waits.next),
        "overtaken": _flags(waits.overtaken),
        "pending": _flags(waits.pending),
        "basis": _flags(waits.logged, "logged", "inferred"),
    }


def _skipped(excerpt: Excerpt, rows: Array) -> Columns:
    recording = excerpt.timeline.recording
    skipped = recording.skipped.take(rows)
    return {
        "place": _words(map(recording.place, skipped.record)),
        "reason": _texts(recording.strings, skipped.reason),
    }


def _names(timeline: Timeline, objects: Array) -> Columns:
    return {
        "namespace": _texts_of(timeline, timeline.objects.namespace, objects),
        "name": _texts_of(timeline, timeline.objects.name, objects),
    }


def _texts_of(timeline: Timeline, column: Array, rows: Array) -> Column:
    """A text column of another table at these rows, and empty where the row is NONE."""
    return _texts(timeline.strings, lookup(column, rows, 0))
