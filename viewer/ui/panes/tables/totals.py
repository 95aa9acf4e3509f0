"""The tables that sum a run up: conflicts, errors by message, and top talkers."""

from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Final

import numpy as np

from viewer.model.arrays import distinct_rows, lookup, no_rows
from viewer.model.coverage import Shows
from viewer.model.items import Item, ItemKind, Rows
from viewer.model.reconciles import SURE, Winner
from viewer.model.table import NONE, Array
from viewer.model.timeline import Timeline
from viewer.model.units import counted
from viewer.queries.operations import operations_of
from viewer.queries.tallies import Errors, ErrorTally, Origin, Talkers, TalkerTally
from viewer.queries.writers import writer_names
from viewer.report.excerpt import Excerpt
from viewer.report.wording import (
    MANAGER_NOTE,
    describe_loss,
    describe_reconcile,
    describe_request,
    name_client,
    name_logs,
)
from viewer.ui.panes.tables.sheet import (
    Column,
    Sheet,
    Sheets,
    Style,
    alphabetical,
    count_column,
    duration_column,
    kind_column,
    nothing_here,
    object_column,
    text_column,
    time_column,
)

_WINNERS: Final[dict[int, str]] = {
    Winner.UNKNOWN: "unknown",
    Winner.RIVAL: "rival",
    Winner.SIBLING: "sibling",
    Winner.STALE_CACHE: "stale cache",
}


class ConflictSheets(Sheets):
    """Each write that was lost to a stale resourceVersion, and who won."""

    title = "Conflicts"

    def sheet(self, excerpt: Excerpt, variant: int) -> Sheet:
        rows, total = excerpt.rows.conflicts, len(self.timeline.conflicts)
        unseen = _unseen(self.timeline, "conflicts")
        return Sheet(
            self._columns,
            rows,
            f"{len(rows):,} of {counted(total, 'conflict')}" if total or not unseen else "",
            nothing_here(excerpt, "conflicts")
            if total
            else unseen or f"No write lost a conflict in {name_logs(self.timeline)}",
            lambda row: Item(ItemKind.CONFLICT, row),
            self._related,
        )

    @cached_property
    def _columns(self) -> list[Column]:
        timeline, conflicts = self.timeline, self.timeline.conflicts
        winner = operations_of(timeline).of_changes(conflicts.winner_change)
        return [
            time_column("Time (UTC)", conflicts.time, timeline.span),
            object_column(timeline, conflicts.object),
            kind_column(timeline, conflicts.object, conflicts.resource),
            self._party("Loser", conflicts.reconcile, conflicts.request, is_known=True),
            self._party("Winner", conflicts.winner_reconcile, winner, is_known=conflicts.winner_known),
            Column("Lost to", self._winner, lambda: conflicts.winner_kind, 11, tip=partial(describe_loss, timeline)),
        ]

    @cached_property
    def _are_apart(self) -> Array:
        """For each conflict, whether the two sides have different names."""
        timeline, conflicts = self.timeline, self.timeline.conflicts
        winner = operations_of(timeline).of_changes(conflicts.winner_change)
        return np.not_equal(writer_names(timeline, conflicts.request), writer_names(timeline, winner))

    def _party(self, title: str, reconciles: Array, writes: Array, *, is_known: Array | bool) -> Column:
        """The program. Where one controller is on both sides, the object whose reconcile wrote."""
        timeline, operations = self.timeline, operations_of(self.timeline)
        client = writer_names(timeline, writes)
        key = lookup(timeline.objects.name, lookup(timeline.reconciles.object, reconciles), 0)
        key = np.where((timeline.conflicts.winner_kind == Winner.RIVAL) & (client != 0) & self._are_apart, 0, key)
        names = np.where(key == 0, client, key)
        is_unsure = (key != 0) & (lookup(operations.sender_confidence, writes, 1) < SURE)
        is_unsure |= (key == 0) & lookup(operations.client_guessed, writes, False)
        is_unsure |= (names != 0) & np.logical_not(is_known)

        def tip(row: int) -> str:
            ran = "" if reconciles[row] == NONE else describe_reconcile(timeline, reconciles[row])
            sent = "" if writes[row] == NONE else describe_request(timeline, writes[row])
            return f"{ran}\n{sent}".strip()

        def name(row: int) -> str:
            return timeline.strings[names[row]] + "?" * bool(is_unsure[row])

        return Column(title, name, lambda: alphabetical(timeline.strings, names), 13, Style.NAME, tip)

    def _winner(self, row: int) -> str:
        kind, is_known = self.timeline.conflicts.winner_kind[row], self.timeline.conflicts.winner_known[row]
        return _WINNERS[kind] + ("" if is_known or kind == Winner.UNKNOWN else "?")

    def _related(self, item: Item) -> Array:
        conflicts = self.timeline.conflicts
        matched = {
            ItemKind.CONFLICT: [np.arange(len(conflicts))],
            ItemKind.RECONCILE: [conflicts.reconcile],
            ItemKind.REQUEST: [conflicts.request],
            ItemKind.CHANGE: [conflicts.winner_change],
            ItemKind.OBJECT: [conflicts.object, lookup(self.timeline.reconciles.object, conflicts.reconcile)],
            ItemKind.RECORD: [conflicts.record],
        }.get(item.kind)
        return np.flatnonzero(np.any([column == item.row for column in matched], axis=0)) if matched else no_rows()


_ORIGINS: Final[dict[int, str]] = {Origin.RECONCILE: "reconciles", Origin.LOG: "log lines", Origin.API: "requests"}


class ErrorSheets(Sheets):
    title = "Errors"

    def sheet(self, excerpt: Excerpt, variant: int) -> Sheet:
        errors = self._tally.within(replace(excerpt.rows, lines=self._lines(excerpt)))
        groups, strings = errors.groups, self.timeline.strings
        firsts = errors.occurrences.take(groups.begin)

        def origin(row: int) -> str:
            return " of ".join(filter(None, [_ORIGINS[groups.origin[row]], strings[firsts.who[row]]]))

        columns = [
            count_column("Count", groups.count, "error"),
            Column("Message", cache(errors.message), lambda: alphabetical(strings, firsts.text), 0, Style.WRAPPED),
            Column(
                "From", origin, lambda: alphabetical(strings, firsts.who), 17, Style.WRAPPED, tone=lambda _: "muted"
            ),
            time_column("First (UTC)", groups.first, self.timeline.span),
            time_column("Last (UTC)", groups.last, self.timeline.span),
        ]
        unseen = _unseen(self.timeline, "errors") * (not len(groups))
        return Sheet(
            columns,
            np.argsort(-groups.count, kind="stable"),
            "" if unseen else f"{counted(len(errors.occurrences), 'error')} in {counted(len(groups), 'group')}",
            unseen or nothing_here(excerpt, "errors"),
            errors.first_item,
            partial(self._related, errors),
            errors.rows,
        )

    @cached_property
    def _tally(self) -> ErrorTally:
        return ErrorTally(self.timeline)

    def _lines(self, excerpt: Excerpt) -> Array:
        times, span = self.timeline.lines.time, excerpt.span
        kept = np.ones(len(times), bool) if excerpt.shown is None else excerpt.shown.lines
        return np.flatnonzero(kept & (times >= span.start) & (times <= span.end) if span else kept)

    def _related(self, errors: Errors, item: Item) -> Array:
        match item.kind:
            case ItemKind.RECONCILE:
                return errors.groups_with(Origin.RECONCILE, item.row)
            case ItemKind.REQUEST:
                return errors.groups_with(Origin.API, item.row)
            case ItemKind.CONFLICT:
                return errors.groups_with(Origin.API, self.timeline.conflicts.request[item.row])
            case ItemKind.RECORD if len(lines := np.flatnonzero(self.timeline.recording.logs.record == item.row)):
                return errors.groups_with(Origin.LOG, lines[0])
        return no_rows()


class TalkerSheets(Sheets):
    title = "Top talkers"
    variants = ("Users", "Objects", "Controllers")

    def first_variant(self) -> int:
        return 0 if self.timeline.coverage.includes(Shows.REQUESTS | Shows.CHANGES) else 1

    def sheet(self, excerpt: Excerpt, variant: int) -> Sheet:
        return (self._users, self._objects, self._controllers)[variant](excerpt)

    @cached_property
    def _tally(self) -> TalkerTally:
        return TalkerTally(self.timeline)

    def _users(self, excerpt: Excerpt) -> Sheet:
        timeline, strings, sent = self.timeline, self.timeline.strings, excerpt.operations
        talkers, operations = self._tally.by_client(excerpt.rows), operations_of(timeline)
        clients = timeline.clients.take(talkers.subject)

        def focus(row: int) -> Rows:
            rows = sent[operations.client[sent] == talkers.subject[row]]
            return Rows(distinct_rows(operations.object[rows]), **operations.split(rows))

        def client_of(item: Item) -> int:
            operation = np.array([operations.of_item(item)])
            return item.row if item.kind is ItemKind.CLIENT else int(lookup(operations.client, operation)[0])

        def identity(row: int) -> str:
            if clients.manager_only[row]:
                return f"{strings[clients.label[row]]}\n{MANAGER_NOTE}"
            return "\n".join(
                filter(None, (strings[column[row]] for column in (clients.user, clients.agent, clients.pod)))
            )

        is_audited = timeline.coverage.includes(Shows.REQUESTS)
        nameless = np.count_nonzero((operations.client[sent] == NONE) & (operations.request[sent] == NONE))
        summary = [
            f"{counted(len(talkers), 'user')}, with the durations of their requests"
            if is_audited or not len(timeline.changes)
            else f"{counted(len(talkers), 'field manager')} (programs may share one)",
            f"{counted(int(nameless), 'write')} unnamed" * bool(nameless),
        ]
        who = text_column("User" if is_audited else "Field manager", strings, clients.label)
        if is_audited:
            who = replace(who, text=lambda row: name_client(timeline, talkers.subject[row]))
        columns = [
            replace(who, tip=identity),
            count_column("Requests", _unless(clients.manager_only, talkers.requests)),
            count_column("Writes", talkers.writes),
            count_column("Failed", _unless(clients.manager_only, talkers.failed), "error"),
            *_last_columns(talkers.updated(conflicts=_unless(clients.manager_only, talkers.conflicts))),
        ]
        return Sheet(
            columns,
            np.argsort(-np.maximum(talkers.requests, talkers.writes), kind="stable"),
            " · ".join(filter(None, summary)),
            nothing_here(excerpt, "requests" if is_audited else "writes")
            if is_audited or len(timeline.clients)
            else "Add an audit log, or a watch with --show-managed-fields, to see who writes",
            lambda row: Item(ItemKind.CLIENT, int(talkers.subject[row])),
            lambda item: _rows_of(talkers, client_of(item)),
            focus,
        )

    def _objects(self, excerpt: Excerpt) -> Sheet:
        timeline, talkers = self.timeline, self._tally.by_object(excerpt.rows)
        coverage, has_no_log = timeline.coverage, not len(timeline.reconciles)
        # Without an audit log, a conflict shows only where a reconcile logs it.
        hides_conflicts = (talkers.conflicts + talkers.reconciles == 0) & (not coverage.includes(Shows.REQUESTS))
        counts = talkers.updated(conflicts=_unless(hides_conflicts, talkers.conflicts))
        columns = [
            object_column(timeline, talkers.subject),
            kind_column(timeline, talkers.subject),
            count_column("Reconciles", _unless(has_no_log, talkers.reconciles)),
            count_column("Errors", _unless(has_no_log, talkers.errors), "error"),
            count_column("Writes", _unless(not coverage.includes(Shows.CHANGES), talkers.writes)),
            *(column for column in _last_columns(counts) if column.title not in ("p99", "Max")),
        ]
        return Sheet(
            columns,
            np.argsort(-(talkers.reconciles + talkers.writes), kind="stable"),
            f"{counted(len(talkers), 'object')}, with the durations of their reconciles",
            nothing_here(excerpt, "objects"),
            lambda row: Item(ItemKind.OBJECT, int(talkers.subject[row])),
            lambda item: _rows_of(talkers, timeline.object_of(item)),
        )

    def _controllers(self, excerpt: Excerpt) -> Sheet:
        timeline, ran = self.timeline, excerpt.rows.reconciles
        talkers, reconciles = self._tally.by_controller(excerpt.rows), timeline.reconciles

        def focus(row: int) -> Rows:
            rows = ran[reconciles.controller[ran] == talkers.subject[row]]
            return Rows(distinct_rows(reconciles.object[rows]), rows)

        def controller_of(item: Item) -> int:
            if item.kind is ItemKind.RECONCILE:
                return int(reconciles.controller[item.row])
            return item.row if item.kind is ItemKind.CONTROLLER else NONE

        columns = [
            text_column("Controller", timeline.strings, timeline.controllers.name[talkers.subject]),
            count_column("Reconciles", talkers.reconciles),
            count_column("Errors", talkers.errors, "error"),
            count_column("Requests", _unless(not timeline.coverage.includes(Shows.REQUESTS), talkers.requests)),
            *_last_columns(talkers),
        ]
        return Sheet(
            columns,
            np.argsort(-talkers.reconciles, kind="stable"),
            f"{counted(len(talkers), 'controller')}, with the durations of their reconciles",
            nothing_here(excerpt, "reconciles") if len(reconciles) else "Add a controller's log to see its reconciles",
            lambda row: Item(ItemKind.CONTROLLER, int(talkers.subject[row])),
            lambda item: _rows_of(talkers, controller_of(item)),
            focus,
        )


def _last_columns(talkers: Talkers) -> list[Column]:
    durations = {"p50": talkers.p50, "p95": talkers.p95, "p99": talkers.p99, "Max": talkers.longest}
    has_lengths = talkers.requests.any() or talkers.reconciles.any() or not len(talkers)
    return [
        count_column("Conflicts", talkers.conflicts, "conflict"),
        *(duration_column(title, column) for title, column in durations.items() if has_lengths),
    ]


def _unseen(timeline: Timeline, plural: str) -> str:
    """Why the evidence could not show any of these, or "" if it could."""
    if len(timeline.lines) or timeline.coverage.includes(Shows.REQUESTS):
        return ""
    return f"Unknown: watches and Events do not show {plural}.\nAdd the controller's log or an audit log."


def _unless(is_unknown: Array | bool, counts: Array) -> Array:
    return np.where(is_unknown, NONE, counts)


def _rows_of(talkers: Talkers, subject: int) -> Array:
    return np.flatnonzero(talkers.subject == subject)
