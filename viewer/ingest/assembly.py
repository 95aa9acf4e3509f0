"""Assembles the lines of one block into records, and the records into columns."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any, Final, NamedTuple

import numpy as np

from viewer.ingest.audit import Event, EventColumns, columns_of, event_table
from viewer.ingest.coded import Coded
from viewer.ingest.dialects.interpretation import InterpretedRecord, Interpreter, MessageFields
from viewer.ingest.encodings.entry import Entry
from viewer.ingest.encodings.json_text import multi_line_documents, parse_json
from viewer.ingest.encodings.multiline import continues, error_in, lines_of_fields, lines_of_message, wrapped_documents
from viewer.ingest.encodings.text import decode_klog, decode_text
from viewer.ingest.envelopes import BARE, Wrapping
from viewer.ingest.go_tests import TestMark, is_test_line
from viewer.ingest.limits import LONGEST_COLUMN_TEXT
from viewer.ingest.rows import NO_ROWS, NO_TIME, DraftLogs, Interner, Rows
from viewer.ingest.sources.kubectl_text import instead_of_table
from viewer.ingest.timestamps import Stamp, parse_stamp, runs_backwards
from viewer.ingest.watch import DecodedWatch, watch_table
from viewer.model.recording import Level, SkippedLines
from viewer.model.table import NONE, Array
from viewer.model.units import MILLISECOND, SECOND

PlainLine = tuple[str, Stamp, InterpretedRecord]  # with its encoding


class LogColumns(NamedTuple):
    """Log records by column. The values of each are in the order of their first rows."""

    record: Array
    stamps: Array  # a row for each part of a `Stamp`
    message_fields: Coded[MessageFields]
    kind: Coded[str]
    namespace: Coded[str]
    name: Coded[str]
    reconcile_id: Coded[str]


@dataclass
class Draft:
    """Records are numbered from 0 within the block."""

    log_records: list[int] = field(default_factory=list)
    stamps: list[Stamp] = field(default_factory=list)
    interpreted: list[InterpretedRecord] = field(default_factory=list)
    columns: LogColumns | None = None  # in place of the three above
    wrappings: list[Wrapping] = field(default_factory=list)  # may be left empty if no record has any
    captured: Array | None = None  # in place of `wrappings`, where those hold nothing but a container runtime's time
    event_records: list[int] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    event_columns: EventColumns | None = None  # in place of `events`
    watch_records: list[int] = field(default_factory=list)
    watched: list[DecodedWatch] = field(default_factory=list)
    skipped: dict[int, str] = field(default_factory=dict)  # the reason, by record
    formats: dict[tuple[tuple[str, ...], str], None] = field(default_factory=dict)  # envelopes and encoding
    test_marks: list[TestMark] = field(default_factory=list)
    begun: int = NONE  # when the file says that it was begun

    def runs_backwards(self) -> bool:
        return runs_backwards(np.array([stamp[0] for stamp in self.stamps]))

    def reverse(self) -> None:
        for column in (
            self.log_records,
            self.stamps,
            self.interpreted,
            self.wrappings,
            self.event_records,
            self.events,
        ):
            column.reverse()

    def part(self, start: int, end: int) -> "Draft":
        """These records, of a draft that holds only `columns`."""
        assert self.columns
        rows = slice(start, end)
        coded: tuple[Coded[Any], ...] = self.columns[2:]
        columns = LogColumns(np.arange(end - start), self.columns.stamps[:, rows], *(each.take(rows) for each in coded))
        return Draft(
            columns=columns, captured=None if self.captured is None else self.captured[rows], formats=self.formats
        )

    def rows(self, interner: Interner) -> Rows:
        skipped, audit, watch = NO_ROWS.skipped, NO_ROWS.audit, NO_ROWS.watch
        if self.skipped:
            reasons = interner.ids(self.skipped.values())
            skipped = SkippedLines.of(len(reasons), record=list(self.skipped), reason=reasons)
        if self.event_records:
            audit = event_table(self.event_columns or columns_of(self.events), np.array(self.event_records), interner)
        if self.watched:
            watch = watch_table(self.watched, np.array(self.watch_records), interner)
        rows = Rows(self._logs(interner), audit, watch, skipped)
        return rows.skipping(np.zeros(len(rows.logs), bool), rows.audit.time == NONE, interner[NO_TIME])

    def _by_column(self) -> LogColumns:
        message_fields, *subjects = zip(*self.interpreted, strict=True)
        distinct: dict[MessageFields, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(distinct.__getitem__, message_fields), np.int64)
        stamps = np.fromiter(chain.from_iterable(self.stamps), np.int64).reshape(-1, 3).T.copy()
        return LogColumns(np.array(self.log_records), stamps, Coded(list(distinct), codes), *map(Coded.of, subjects))

    def _logs(self, interner: Interner) -> DraftLogs:
        if not (self.columns or self.interpreted):
            return NO_ROWS.logs
        given = self.columns or self._by_column()
        columns = _message_columns(given.message_fields, interner)
        columns |= {name: getattr(given, name).ids(interner) for name in ("kind", "namespace", "name", "reconcile_id")}
        time, timestamp_resolution, missing_parts = given.stamps
        due = columns.pop("due")
        until_due = (due - time + MILLISECOND // 2) // MILLISECOND * MILLISECOND
        columns["delay"] = np.where((due >= time) & (missing_parts == 0), until_due, columns["delay"])
        logs = DraftLogs.of(
            len(time),
            record=given.record,
            time=time,
            timestamp_resolution=timestamp_resolution,
            missing_parts=missing_parts,
            **columns,
        )
        if self.captured is not None:
            return _with_outer_times(logs, self.captured, prompt=True)
        if all(wrapping is BARE for wrapping in self.wrappings):
            return logs
        outer = np.array([w.stamp[0] if w.stamp and not w.stamp[2] else NONE for w in self.wrappings])
        logs = logs.updated(pod=interner.ids(wrapping.pod for wrapping in self.wrappings))
        return _with_outer_times(logs, outer, np.array([wrapping.prompt for wrapping in self.wrappings]))


def _with_outer_times(logs: DraftLogs, outer: Array, prompt: Array | bool) -> DraftLogs:
    finer = prompt & (logs.missing_parts == 0) & (logs.timestamp_resolution == SECOND)
    # A line is captured a moment after it is written, which can be in the next second.
    finer &= (outer >= logs.time) & (outer < logs.time + SECOND * 11 // 10)
    return logs.updated(
        outer_time=outer,
        time=np.where(finer, np.minimum(outer, logs.time + SECOND - 1), logs.time),
        timestamp_resolution=np.where(finer, MILLISECOND, logs.timestamp_resolution),
    )


def _message_columns(message_fields: Coded[MessageFields], interner: Interner) -> dict[str, Array]:
    return {
        name: (interner.ids(cells) if isinstance(cells[0], str) else np.array(cells, np.int64))[message_fields.codes]
        for name, cells in zip(MessageFields._fields, zip(*message_fields.values, strict=True), strict=True)
    }


TEST_OUTPUT: Final = "Output of the test runner"

_PUNCTUATION: Final = re.compile(r"\s*+[\[\],|│` ]{0,8}\s*+$(?<!```)")  # around JSON in an array, a table or a frame
_FILE_HEADER: Final = "Log file created at: "
_REASONS: Final = (
    (re.compile(r"\s*(?:```|~~~)"), "A Markdown fence"),
    (re.compile(r"(?:[$%#>❯➜]|PS [^>]*>|\[?\S+@\S+.{0,80}?[$#%]) "), "A shell prompt or a comment"),  # noqa: RUF001
    (re.compile(r'.*"[:,] ?"'), "A piece of a JSON record"),
    (re.compile(""), "Not a log record"),
)
_MOST_BROKEN_LEVELS: Final = 4


class UnparsedLine(NamedTuple):
    """A line that is no record on its own."""

    number: int
    text: str
    wrapping: Wrapping


@dataclass(slots=True)
class _Stream:
    row: int = -1  # the log record that further lines may continue
    indent: str = ""  # of that record, and so of its further lines
    unparsed: list[UnparsedLine] = field(default_factory=list)


class RecordAssembler:
    """Accounts for every line of a block: as a record, as a part of one, or as skipped for a reason."""

    def __init__(self, read_document: Callable[[int, str, Wrapping], bool], interpreter: Interpreter) -> None:
        """`read_document` is offered JSON that spans lines, and says whether it held records."""
        self.draft = Draft()
        self.texts: list[str] = []
        self.numbers: list[int] = []
        self.interpret = interpreter.interpret
        self._read_document = read_document
        self._streams: dict[tuple[str, str], _Stream] = {}

    def add_log(self, number: int, text: str, wrapping: Wrapping, entry: Entry, stamp: Stamp) -> None:
        self.add_interpreted(number, text, wrapping, (entry.encoding, stamp, self.interpret(entry)))

    def add_interpreted(self, number: int, text: str, wrapping: Wrapping, line: PlainLine) -> None:
        encoding, stamp, interpreted = line
        stream, draft = self._resolved(wrapping), self.draft
        bare = text.lstrip()
        stream.row, stream.indent = len(draft.interpreted), text[: len(text) - len(bare)]
        draft.log_records.append(self._record(number, bare))
        draft.stamps.append(stamp)
        draft.interpreted.append(interpreted)
        draft.wrappings.append(wrapping)
        draft.formats[wrapping.names, encoding] = None

    def add_event(self, number: int, text: str, wrapping: Wrapping, event: Event, form: str) -> None:
        self._resolved(wrapping)
        self.draft.event_records.append(self._record(number, text))
        self.draft.events.append(event)
        self.draft.formats[wrapping.names, form] = None

    def add_watched(self, number: int, text: str, wrapping: Wrapping, watched: DecodedWatch, form: str) -> None:
        self._resolved(wrapping)
        self.draft.watch_records.append(self._record(number, text))
        self.draft.watched.append(watched)
        self.draft.formats[wrapping.names, form] = None

    def add_unparsed(self, number: int, text: str, wrapping: Wrapping) -> None:
        self._stream(wrapping).unparsed.append(UnparsedLine(number, text, wrapping))

    def skip(self, number: int, text: str, reason: str) -> None:
        self.draft.skipped[self._record(number, text)] = reason

    def inside_value(self, wrapping: Wrapping) -> bool:
        """Whether the stream is in the middle of one of klog's multi-line values."""
        stream = self._stream(wrapping)
        if stream.row < 0 or not self.texts[self.draft.log_records[stream.row]].endswith("=<"):
            return False
        last = stream.unparsed[-1].text if stream.unparsed else "\t"
        return last.startswith("\t") or last.endswith("=<")

    def plausibility(self) -> int:
        """Higher for a reading in which stack traces follow errors and few lines are left over."""
        records = zip(self.draft.log_records, self.draft.interpreted, strict=True)
        traces = sum(
            "\n" in self.texts[record] and message_fields.level >= Level.WARNING
            for record, (message_fields, *_) in records
        )
        return traces - len(self.draft.skipped)

    def close(self) -> None:
        for stream in list(self._streams.values()):
            if stream.unparsed:
                self._resolve(stream)

    def _record(self, number: int, text: str) -> int:
        self.texts.append(text)
        self.numbers.append(number)
        return len(self.texts) - 1

    def _stream(self, wrapping: Wrapping) -> _Stream:
        key = wrapping.pod, wrapping.stream
        return self._streams.get(key) or self._streams.setdefault(key, _Stream())

    def _resolved(self, wrapping: Wrapping) -> _Stream:
        stream = self._stream(wrapping)
        if stream.unparsed:
            self._resolve(stream)
        stream.row = -1
        return stream

    def _resolve(self, stream: _Stream) -> None:
        """Only now, with the next record in sight, is it clear what the lines since the last one are."""
        row, unparsed, stream.unparsed = stream.row, stream.unparsed, []
        lines = [pending.text.removeprefix(stream.indent) for pending in unparsed]
        taken = self._read_documents(unparsed, lines)
        joined = self._continue(row, lines[: min(taken, default=len(lines))]) if row >= 0 else 0
        for index, pending in enumerate(unparsed[joined:], joined):
            if index not in taken and not _PUNCTUATION.match(pending.text):
                if pending.text.startswith(_FILE_HEADER) and (begun := parse_stamp(pending.text[len(_FILE_HEADER) :])):
                    self.draft.begun = begun[0]
                self.skip(pending.number, pending.text, _reason(pending.text))

    def _read_documents(self, unparsed: list[UnparsedLine], lines: list[str]) -> set[int]:
        """Read the JSON documents among these lines. Returns the lines that they took."""
        taken: set[int] = set()
        for first, last in wrapped_documents(lines):
            if self._read_document(unparsed[first].number, "".join(lines[first : last + 1]), unparsed[first].wrapping):
                taken.update(range(first, last + 1))
        failed: list[int] = []  # the last lines of the documents around this one that held no record
        for first, last in sorted(multi_line_documents(lines).items()):
            failed = [end for end in failed if end >= first]
            if first not in taken and len(failed) < _MOST_BROKEN_LEVELS:
                text = "\n".join(lines[first : last + 1]).strip()
                if self._read_document(unparsed[first].number, text, unparsed[first].wrapping):
                    taken.update(range(first, last + 1))
                else:
                    failed.append(last)
        return taken

    def _continue(self, row: int, lines: list[str]) -> int:
        """Add to a record those of the following lines that belong to it. Returns how many."""
        record = self.draft.log_records[row]
        first = self.texts[record]
        if first.startswith("{") and "".join(lines[:1])[:1].isspace():
            return 0  # JSON holds its own stack trace; only a panic may follow it
        own = lines_of_fields(first, lines)
        joined = own or lines_of_message(first, lines)
        while (
            joined < len(lines) and (not lines[joined] or continues(lines[joined])) and not is_test_line(lines[joined])
        ):
            joined += 1
        self.texts[record] = "\n".join([first, *lines[:joined]]).rstrip()
        if own and (entry := decode_klog(whole := "\n".join([first, *lines[:own]])) or decode_text(whole)):
            self.draft.interpreted[row] = self.interpret(entry)
        message_fields, *subject = self.draft.interpreted[row]
        if (
            message_fields.level >= Level.WARNING
            and message_fields.error in ("", message_fields.message)
            and (error := error_in(lines[:joined]))
        ):
            self.draft.interpreted[row] = (message_fields._replace(error=error[:LONGEST_COLUMN_TEXT]), *subject)  # type: ignore[assignment]
        return joined


def _reason(text: str) -> str:
    if text.lstrip().startswith(("{", "[{")):
        whole = parse_json(text.strip().rstrip(",")) is not None
        return "JSON that is neither a log record nor an audit event" if whole else "JSON that is broken or cut off"
    if is_test_line(text):
        return TEST_OUTPUT
    return instead_of_table(text[:500]) or next(reason for pattern, reason in _REASONS if pattern.match(text[:500]))
