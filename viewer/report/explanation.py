"""A document about one snapshot, with the links and lists that all explanations share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Final

import numpy as np
import orjson

from viewer.findings.subjects import controller_subject
from viewer.model.arrays import lookup
from viewer.model.items import Item, ItemKind, Rows
from viewer.model.legible import listed, shortened
from viewer.model.masking import mask
from viewer.model.objects import Effect, Failure
from viewer.model.reconciles import LIKELY, SURE, Outcome, Reconciles, Wait, Waits, Winner
from viewer.model.snapshot import Severity, Snapshot
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span, Timeline
from viewer.model.units import counted, format_duration
from viewer.queries.diffs import diff_of, has_diff
from viewer.queries.operations import operations_of
from viewer.queries.tallies import tally_events
from viewer.queries.writers import writer_names
from viewer.report.document import (
    Document,
    Rich,
    Tone,
    as_it_is,
    badge,
    dotted,
    joined,
    muted,
    spelled,
    stacked,
    toned,
    unbroken,
)
from viewer.report.wording import (
    OUTCOMES,
    WAITS,
    WINNERS,
    brief_moment,
    by_whom,
    certainty,
    describe_event,
    describe_gap,
    describe_loss,
    describe_moment,
    describe_reconcile,
    describe_request,
    is_of_several_days,
    kind_title,
    name_action,
)

SEVERITY_TONES: Final[dict[Severity, Tone]] = {
    Severity.INFO: "muted",
    Severity.WARNING: "warning",
    Severity.CRITICAL: "error",
}
MOST_COMPARED: Final = 200  # writes; each costs parsing two bodies
_FEW: Final = 6
_MANY: Final = 100  # laying out more would stall the window; the tables hold all
_PRINTED: Final = 8
_UUID_LENGTH: Final = 36
_SHORT_ID_LENGTH: Final = 8
_LONGEST_INLINE: Final = 12
_LONGEST_VALUE: Final = 300
_LONGEST_MESSAGE: Final = 100
_LONGEST_LINE: Final = 600
_LONGEST_ERROR: Final = 1_500
_LONGEST_RECORD: Final = 12_000
_NO_BODIES: Final = "That takes the bodies of this write and the one before, which audit level RequestResponse records."
_NO_EARLIER_BODY: Final = "The watch does not show the object as it was before."


@dataclass(frozen=True)
class More:
    """A link that lengthens a list."""

    name: str


@dataclass(frozen=True)
class FieldOf:
    """A link to the history of one field."""

    object: int
    path: str


@dataclass(frozen=True)
class Highlight:
    """A link that highlights some rows on the lanes, and zooms to them."""

    rows: Rows
    span: Span


class Explanation(Document):
    """`lengthened` names the lists that the reader has asked to see more of. `reveals` leaves secrets unmasked.

    Requests and changes are rows of `Operations`.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        lengthened: frozenset[str] = frozenset(),
        *,
        reveals: bool = False,
        is_interactive: bool = True,
    ) -> None:
        super().__init__()
        self.snapshot, self.timeline, self.strings = snapshot, snapshot.timeline, snapshot.timeline.strings
        self.operations = operations_of(snapshot.timeline)
        self.reveals, self.is_interactive, self._lengthened = reveals, is_interactive, lengthened

    def room(self, few: int) -> int:
        """How many entries of a main list to show: more where the reader cannot ask for more."""
        return few if self.is_interactive else _PRINTED

    def how_many(self, name: str, count: int, few: int) -> int:
        return min(count, _MANY) if name in self._lengthened else few if count > few + 1 else count

    def more_link(self, name: str, words: str) -> Rich:
        return muted(words) if name in self._lengthened else self.link(words, More(name))

    @contextmanager
    def some(self, name: str, count: int, few: int = _FEW) -> Iterator[slice]:
        """Which entries of a list to show. Afterwards, says how many were left out."""
        shown = self.how_many(name, count, few)
        yield slice(shown)
        if count > shown:
            rest = f"{count - shown:,} more"
            self.line(spelled(self.more_link(name, f"{rest}…"), f"and {rest}"))

    def listing(
        self,
        name: str,
        rows: Array,
        cells: Callable[[int], Sequence[str]],
        columns: str,
        note: str = "",
        few: int = _FEW,
    ) -> None:
        """A section with a table, unless there is nothing to list."""
        if len(rows):
            self.section(name, note or (f"{len(rows):,}" if len(rows) > 1 else ""))
            with self.some(name, len(rows), few) as shown:
                self.table(map(cells, rows[shown].tolist()), columns)

    def object_title(self, what: str, target: int, otherwise: str, plain: str = "") -> None:
        name = otherwise if target == NONE else self.link_to(self.timeline.object_path(target), ItemKind.OBJECT, target)
        self.title(dotted(what, self.kind_of(target)), spelled(name, plain or name))

    def log_text(self, text: str) -> None:
        if text:
            self.block(as_it_is(shortened(text if self.reveals else mask(text), _LONGEST_ERROR)), "trouble")

    def link_to(self, text: str, kind: ItemKind, row: int) -> Rich:
        return self.link(text, Item(kind, int(row)))

    def name_of(self, object_row: int) -> str:
        """With its namespace, where another has an object of the same kind and name."""
        if object_row == NONE:
            return ""
        objects = self.timeline.objects
        is_shared = self.has_namesake(object_row, same=objects.kind)
        return self.timeline.object_path(object_row) if is_shared else self.strings[objects.name[object_row]]

    def has_namesake(self, object_row: int, *, same: Array) -> bool:
        """Whether another object has its name, and its value in the column `same`."""
        names = self.timeline.objects.name
        return bool(np.count_nonzero((names == names[object_row]) & (same == same[object_row])) > 1)

    def kind_of(self, object_row: int) -> str:
        return self.strings[self.timeline.objects.kind[object_row]] if object_row != NONE else ""

    def client_of(self, operation: int) -> str:
        hedge = "probably " * bool(self.operations.client_guessed[operation])
        return hedge + self.timeline.client_label(self.operations.client[operation])

    def clock_of(self, operation: int) -> Rich:
        return muted(self.moment(self.operations.start[operation], is_rough=self.operations.is_rough[operation]))

    def clock(self, time: int) -> Rich:
        return muted(self.moment(time))

    def moment(self, time: int, *, is_rough: bool = False) -> str:
        """With its date, unless it and all the logs are of one day. The window's narrow columns omit the year."""
        start, end = self.timeline.span
        dated = is_of_several_days(Span(min(start, time), max(end, time)))
        return (brief_moment if self.is_interactive else describe_moment)(time, dated=dated, is_rough=is_rough)

    def verb_of(self, operation: int) -> str:
        """`patch status`, or without a request `status change`."""
        words = [name_action(self.timeline, operation), self.strings[self.operations.subresource[operation]]]
        return " ".join(words[::-1] if self.operations.request[operation] == NONE else words).strip()

    def short_id(self, reconcile: int) -> str:
        """Enough of the id to ask about it in turn."""
        full = mask(self.strings[self.timeline.reconciles.id[reconcile]])
        return full[:_SHORT_ID_LENGTH] if len(full) == _UUID_LENGTH and full.count("-") == 4 else full

    def number_of(self, reconcile: int) -> int:
        """Its place among the reconciles of its key, from 1."""
        keys = self.timeline.keys
        return int(np.count_nonzero(keys[:reconcile] == keys[reconcile])) + 1

    def object_link(self, row: int) -> Rich:
        if row == NONE:
            return Rich()
        return joined(muted(self.kind_of(row)), self.link_to(self.timeline.object_path(row), ItemKind.OBJECT, row))

    def reconcile_link(self, row: int, *, with_kind: bool = False) -> Rich:
        if row == NONE:
            return Rich()
        target = self.timeline.reconciles.object[row]
        words = f"{self.name_of(target)}\N{NO-BREAK SPACE}#{self.number_of(row)}"
        link = joined(muted(self.kind_of(target) * with_kind), self.link_to(words, ItemKind.RECONCILE, row))
        return spelled(link, f"{describe_reconcile(self.timeline, row)} [{self.short_id(row)}]")

    def client_link(self, row: int, name: str = "") -> Rich:
        name = name or self.timeline.client_label(row)
        return joined(name) if row == NONE else self.link_to(name, ItemKind.CLIENT, row)

    def controller_link(self, row: int) -> Rich:
        """`the kiln controller`."""
        return joined("the", self.link_to(controller_subject(self.timeline, row), ItemKind.CONTROLLER, row))

    def writer_link(self, operation: int) -> Rich:
        """The program's name, which leads to its client."""
        name = self.strings[writer_names(self.timeline, np.array([operation]))[0]]
        return self.client_link(self.operations.client[operation], name)

    def by_writer(self, operation: int) -> Rich:
        """`by kubectl`, as `by_whom` words it, with a link."""
        words, link = by_whom(self.timeline, operation), self.writer_link(operation)
        return spelled(joined(muted(words.removesuffix(link).strip()), link), words)

    def request_link(self, row: int) -> Rich:
        if row == NONE:
            return Rich()
        operations, target = self.operations, self.operations.object[row]
        what = f"{self.kind_of(target)} {self.name_of(target)}".strip() or self.strings[operations.resource[row]]
        link = self.link(
            f"{self.verb_of(row)}{' of' * bool(operations.request[row] == NONE)} {what}", operations.item(row)
        )
        return spelled(link, describe_request(self.timeline, row, client=False))

    def record_link(self, record: int) -> Rich:
        return (
            Rich() if record == NONE else self.link_to(self.timeline.recording.place(record), ItemKind.RECORD, record)
        )

    def field_link(self, target: int, path: str) -> Rich:
        words = toned(path, "fixed")
        return words if target == NONE else self.link(words, FieldOf(int(target), path))

    def sender_words(self, operation: int) -> Rich:
        """`by kubectl`, or `by operator in` the reconcile that sent it."""
        sender, by_client = self.operations.sender[operation], self.by_writer(operation)
        if sender == NONE:
            return by_client
        hedge = "probably " * bool(self.operations.sender_confidence[operation] < SURE)
        words = joined(by_client, muted(f"{hedge}in"), self.reconcile_link(sender))
        return spelled(words, f"{by_client}, {hedge}in reconcile {self.short_id(sender)}")

    def code_badge(self, operation: int) -> Rich:
        code, failure = self.operations.code[operation], self.operations.failure[operation]
        if code == NONE:
            return Rich()
        if failure in (Failure.NOTHING, Failure.NOT_FOUND, Failure.ALREADY_EXISTS):
            return spelled(muted(str(code)), str(code) * bool(failure))
        return badge(str(code), "conflict" if failure == Failure.STALE_VERSION else "error")

    def changed_fields(self, operation: int) -> Rich:
        """What a write changed, on one line. A creation or a deletion speaks for itself."""
        if operation == NONE or self.operations.effect[operation] not in (Effect.UNKNOWN, Effect.CHANGED):
            return Rich()
        if not (fields := diff_of(self.timeline, self.operations.change[operation], reveal=self.reveals)):
            return Rich()
        path, _, after = fields[0]
        words = joined(
            muted("removed" if after is None else "set"),
            self.field_link(self.operations.object[operation], path),
            "" if after is None or len(after) > _LONGEST_INLINE else toned(as_it_is(f"= {after}"), "fixed"),
            muted(unbroken(f"and {counted(len(fields) - 1, 'other change')}")) if fields[1:] else "",
        )
        return spelled(words, f"changing {listed([field.path for field in fields])}")

    def add_diff(self, name: str, change: int) -> None:
        changes = self.timeline.changes
        if changes.effect[change] == Effect.DELETED:
            return
        fields = diff_of(self.timeline, change, reveal=self.reveals)
        self.section(name, counted(len(fields), "field") if fields else "")
        if not fields:
            lack = _NO_EARLIER_BODY if changes.request[change] == NONE else _NO_BODIES
            self.line(muted("No field." if has_diff(self.timeline, change) else lack))
        with self.some(name, len(fields), few=4) as shown:
            for field in fields[shown]:
                self.line(self.field_link(changes.object[change], field.path))
                self.diff(field_value(field.before), field_value(field.after))

    def length_of(self, reconcile: int) -> str:
        """With `≈` where a bound is estimated, and nothing where the stamps are too coarse to tell."""
        reconciles = self.timeline.reconciles
        is_logged = reconciles.start_logged[reconcile] and reconciles.end_logged[reconcile]
        length = reconciles.end[reconcile] - reconciles.start[reconcile]
        is_known = is_logged or outlasts_a_tick(self.timeline, np.array([reconcile]))[0]
        return "≈" * (not is_logged) + format_duration(length) if is_known else ""

    def reconcile_cells(self, row: int) -> tuple[str, ...]:
        """For the columns `<*>`."""
        reconciles = self.timeline.reconciles
        outcome = reconciles.outcome[row]
        trouble = toned(OUTCOMES[outcome], "error") if outcome == Outcome.ERROR else ""
        return (
            self.clock(reconciles.start[row]),
            joined(spelled(self.reconcile_link(row), self.short_id(row)), trouble),
            muted(self.length_of(row)),
        )

    def request_cells(self, row: int) -> tuple[str, ...]:
        """For the columns `*>`."""
        origin = joined(self.clock_of(row), self.sender_words(row))
        return stacked(self.request_link(row), origin), self.code_badge(row)

    def raw_lines(self, name: str, records: Array, captions: Sequence[str] = ()) -> None:
        """Without captions, a log line gets its message. Left out of print, where they would drown the rest."""
        records = records[records != NONE]
        if len(records) and self.is_interactive:
            self.section(name, f"{len(records):,}" if len(records) > 1 else "")
            with self.some(name, len(records), few=3) as shown:
                for number, record in enumerate(records[shown].tolist()):
                    self.line(
                        dotted(self.record_link(record), captions[number] if captions else self._message_of(record))
                    )
                    self.block(as_it_is(_gist(self._text_of(record))), "code")

    def whole_record(self, record: int) -> None:
        text = self._text_of(record).rstrip()
        with suppress(orjson.JSONDecodeError):
            # Parsing drops repeated keys, which controller logs have, so only a faithful round trip is indented.
            if orjson.dumps(parsed := orjson.loads(text)).decode() == text:
                text = orjson.dumps(parsed, option=orjson.OPT_INDENT_2).decode()
        self.block(as_it_is(text[:_LONGEST_RECORD]), "code")
        if len(text) > _LONGEST_RECORD:
            self.line(muted(f"and {len(text) - _LONGEST_RECORD:,} more characters"))

    def _message_of(self, record: int) -> str:
        logs = self.timeline.recording.logs
        messages = self.strings.texts(logs.message[logs.record == record])
        return shortened(mask("".join(messages)), _LONGEST_MESSAGE)

    def _text_of(self, record: int) -> str:
        recording = self.timeline.recording
        return recording.unmasked.text(int(record)) if self.reveals else recording.text(record)


def _gist(record: str) -> str:
    """Every audit event begins alike, so that part gives way first."""
    start = max(record.find('"requestURI"'), 0) if len(record) > _LONGEST_LINE else 0
    return f"…{shortened(record[start:], _LONGEST_LINE // 2)}" if start else shortened(record.rstrip(), _LONGEST_LINE)


def longest_first(rows: Array, table: Reconciles | Waits) -> Array:
    return rows[np.argsort(table.start[rows] - table.end[rows], kind="stable")]


def sureness(confidence: float, stated: bool = False) -> Rich:
    tone: Tone = "accent" if stated or confidence >= SURE else "warning" if confidence >= LIKELY else "muted"
    return badge(certainty(confidence, stated), tone)


def field_value(text: str | None) -> Rich | None:
    """An object gets a line for each of its keys."""
    if text is None:
        return None
    if text.startswith('{"'):
        entries = orjson.loads(text).items()
        text = "\n".join(
            f"{key}: {each if isinstance(each, str) else orjson.dumps(each).decode()}" for key, each in entries
        )
    return as_it_is(shortened(text, _LONGEST_VALUE))


def add_conflicts(page: Explanation, name: str, rows: Array, *, names_loser: bool = False) -> None:
    conflicts = page.timeline.conflicts

    def among_others(row: int) -> tuple[str, str]:
        request = conflicts.request[row]
        loser = page.reconcile_link(conflicts.reconcile[row]) or (page.client_of(request) if request != NONE else "")
        is_unsure = conflicts.reconcile[row] != NONE and _has_doubtful_sender(page, request)
        when = page.link_to(page.moment(conflicts.time[row]), ItemKind.CONFLICT, row)
        return when, joined(loser, lost_to(page, row, is_unsure=is_unsure))

    def its_own(row: int) -> tuple[str]:
        target = page.name_of(conflicts.object[row]) or page.strings[conflicts.resource[row]]
        place = joined(page.link_to(f"conflict on {target}", ItemKind.CONFLICT, row))
        plain = joined(describe_loss(page.timeline, row), page.reconcile_link(conflicts.winner_reconcile[row]), by=": ")
        return (spelled(stacked(lost_to(page, row), place), plain),)

    if names_loser:
        page.listing(name, rows, among_others, "<*", few=4)
    else:
        page.listing(name, rows, its_own, "*")


def _has_doubtful_sender(page: Explanation, operation: int) -> bool:
    return bool(operation != NONE and page.operations.sender_confidence[operation] < SURE)


def lost_to(page: Explanation, row: int, *, is_unsure: bool = False) -> Rich:
    conflicts = page.timeline.conflicts
    winner, kind = page.operations.of_change(conflicts.winner_change[row]), conflicts.winner_kind[row]
    is_guess = is_unsure or (kind != Winner.UNKNOWN and not conflicts.winner_known[row])
    who = page.reconcile_link(conflicts.winner_reconcile[row])
    if who:
        is_guess |= _has_doubtful_sender(page, winner)
        if kind == Winner.RIVAL and winner != NONE:
            who = joined(page.writer_link(winner), muted("in"), who)
    elif winner != NONE:
        who = page.link(page.client_of(winner), page.operations.item(winner))
    note = muted("(stale cache)") if who and kind == Winner.STALE_CACHE else ""
    return joined(muted("probably lost to" if is_guess else "lost to"), who or WINNERS[kind], note)


def wait_cells(page: Explanation, row: int, around: int = NONE) -> tuple[str, str, str]:
    """For the columns `<*>`. With `around`, placed against that reconcile and not against the clock."""
    waits = page.timeline.waits
    when = "during" if waits.kind[row] == Wait.THROTTLED else "before" if waits.next[row] == around else "after"
    note = "cut short" if waits.overtaken[row] else "ongoing" if waits.pending[row] else ""
    first = page.clock(waits.start[row]) if around == NONE else muted(when)
    link = page.link_to(WAITS[waits.kind[row]], ItemKind.WAIT, row)
    return first, joined(link, muted(note)), muted(wait_length(page, row))


def waiter_cells(page: Explanation, row: int) -> tuple[str, str]:
    """For the columns `*>`, in a list of the waits of many."""
    _, words, length = wait_cells(page, row)
    return joined(page.name_of(page.timeline.waits.object[row]) or waiting_process(page, row), words), length


def waiting_process(page: Explanation, row: int) -> str:
    process = page.timeline.waits.process[row]
    return page.strings[page.timeline.processes.label[process]] if process != NONE else ""


def wait_length(page: Explanation, row: int) -> str:
    waits = page.timeline.waits
    length = waits.end[row] - waits.start[row]
    return "≈" * (not waits.logged[row]) + format_duration(length) if length else ""


def outlasts_a_tick(timeline: Timeline, rows: Array) -> Array:
    """For each of these reconciles, whether it took as long as one step of its log's clock, and so has a length."""
    reconciles = timeline.reconciles
    tick = lookup(timeline.controllers.timestamp_resolution, reconciles.controller[rows])
    return reconciles.end[rows] - reconciles.start[rows] >= np.maximum(tick, 1)


def event_badge(page: Explanation, row: int) -> Rich:
    words = describe_event(page.timeline, row)
    return badge(words, "warning" if page.timeline.events.is_warning[row] else "muted")


def add_events(page: Explanation, name: str, rows: Array, *, names_object: bool = False) -> None:
    """One entry for each object and reason, with its latest message."""
    events, (latest, totals) = page.timeline.events, tally_events(page.timeline, rows)

    def cells(place: int) -> tuple[str, str]:
        row = latest[place]
        link = page.link_to(page.strings[events.reason[row]] or "Event", ItemKind.EVENT, row)
        warning = badge("Warning", "warning") if events.is_warning[row] else ""
        message = shortened(
            mask(page.strings[events.message[row]]), _LONGEST_MESSAGE if page.is_interactive else _LONGEST_LINE
        )
        about = page.object_link(events.object[row]) if names_object else ""
        head = joined(warning, link, muted(page.moment(events.time[row], is_rough=True)))
        return stacked(head, about, muted(message)), muted(counted(totals[place], "time"))

    page.listing(name, np.arange(len(latest)), cells, "*>", counted(int(totals.sum()), "time"), few=page.room(3))


def add_gaps(page: Explanation, rows: Array) -> None:
    gaps = page.timeline.gaps

    def cells(row: int) -> tuple[str, str]:
        return page.clock(gaps.start[row]), page.link_to(
            describe_gap(page.timeline, row), ItemKind.RECORD, gaps.record[row]
        )

    page.listing("Gaps in the recording", rows, cells, "<*", few=2)


def add_findings(page: Explanation, rows: list[int], name: str = "Findings") -> None:
    def cells(row: int) -> tuple[str, str]:
        finding = page.snapshot.findings[row]
        words = joined(
            page.link_to(kind_title(finding.kind), ItemKind.FINDING, row), muted(finding.subject.split("/")[-1])
        )
        return words, badge(finding.severity.name.lower(), SEVERITY_TONES[finding.severity])

    page.listing(name, np.array(rows), cells, "*>", few=2)
