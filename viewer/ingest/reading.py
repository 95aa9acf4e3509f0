"""From inputs to a recording: gather, date, order, cut, drop copies, and join."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import numpy as np

from viewer.ingest.adjacent_lines import with_adjacent_subjects, with_replication_controllers
from viewer.ingest.chosen_fields import with_absent_fields
from viewer.ingest.complete_timestamps import Undated, complete_times
from viewer.ingest.copies import without_copies
from viewer.ingest.dialect_files import load_dialects
from viewer.ingest.dialects.interpretation import unpack_statements
from viewer.ingest.go_tests import marks_in, spans_of
from viewer.ingest.intake import Intake, SourceRows
from viewer.ingest.learning.sampling import read_and_learn
from viewer.ingest.limits import FARTHEST_FROM_THE_REST
from viewer.ingest.request_lines import with_request_lines
from viewer.ingest.rows import NO_TIME, DraftLogs, Form, Interner, Rows, apply_cut
from viewer.ingest.sources.kubectl_text import PLAIN_TABLE
from viewer.ingest.store import PagedStore
from viewer.ingest.timestamps import runs_backwards
from viewer.ingest.unread import with_unread
from viewer.ingest.watch_tables import timed, watch_tables, within
from viewer.model.inputs import DialectChoice, Input, InputError, Options, Progress, no_progress
from viewer.model.recording import GoTests, LogRecords, PassedOver, Recording, Source, Statements
from viewer.model.strings import Strings
from viewer.model.table import NONE, Array
from viewer.model.units import counted

_ROTATION_MARKS: Final = re.compile(r"[\d._T-]+|gz$|zst$|previous|current")
_NO_RECORDS: Final = "holds no controller log records or audit events"
_WHAT_A_RECORD_NEEDS: Final = (
    "A line of text needs a time such as 2026-03-04T10:15:00Z, which kubectl logs --timestamps adds. JSON needs its "
    "message under msg or message, and its time under ts, time or timestamp."
)
_MOST_SENTENCES: Final = 10
_FILES_OF_A_START: Final = 4
_BLOCKS_OF_A_START: Final = 1


def read(inputs: Sequence[Input], options: Options, progress: Progress) -> Recording:
    """Raises InputError if no input holds a record. What `progress` raises ends the work."""
    intake, learned = read_and_learn(inputs, options, dialect_choice(options), progress)
    progress("Reading", 1)
    return assemble(intake.sources, intake.passed_over, intake.interner, learned, options, options.cut.since)


def read_start(inputs: Sequence[Input], options: Options) -> Recording:
    """The first blocks of the largest few files, to look at while all is read. Raises InputError."""
    intake, choice = Intake(inputs, options, no_progress), dialect_choice(options)
    intake.files = sorted(intake.files, key=lambda file: -file.size)[:_FILES_OF_A_START]
    intake.most_blocks, intake.dialects_of = _BLOCKS_OF_A_START, lambda _: choice
    intake.run()
    return assemble(intake.sources, (), intake.interner, {}, options, options.cut.since)


def dialect_choice(options: Options) -> DialectChoice:
    dialects = (*load_dialects(options.dialects), *options.saved_dialects)
    return DialectChoice(dialects, (), options.object_field, options.controller_field)


def assemble(
    everything: Sequence[SourceRows],
    passed_over: Sequence[PassedOver],
    interner: Interner,
    learned: dict[str, str],
    options: Options,
    since: int | None,
) -> Recording:
    """Uses up the sources' parts. Of what watches showed before `since`, only the last states stay."""
    gathered = [source for source in everything if source.has_records]
    passed_over = [*passed_over, *without_records(everything)]
    if not gathered:
        raise InputError(_nothing_to_read(passed_over))
    dated = with_request_lines(gathered, _dated(gathered, options), interner)
    order = sorted(range(len(gathered)), key=lambda index: _place_of(gathered[index], dated[index]))
    gathered, dated = [gathered[index] for index in order], [dated[index] for index in order]
    whole = _with_watch_times(gathered, [_oldest_first(_without_outliers(rows, interner)) for rows in dated], interner)
    within_cut = [apply_cut(rows, options.cut, interner) for rows in whole]
    watch_cut = replace(options.cut, since=since)
    within_cut = [
        replace(rows, watch=within(rows.watch, watch_cut)) if len(rows.watch) else rows for rows in within_cut
    ]
    unique = without_copies(within_cut, interner)
    if not any(rows.count() for rows in unique):
        raise InputError("No record lies within the time and the namespaces that were asked for.")
    sources = tuple(map(_describe, gathered, whole, within_cut, unique))
    sources = _with_dialects(sources, unique, learned, interner)
    tests = GoTests.concat(
        _tests(source, unique[index].logs, interner).updated(source=index)
        for index, source in enumerate(gathered)
        if source.test_marks or source.runner_lines
    )
    rows = _joined(gathered, unique)
    statements = _statements(rows.logs, interner)
    store = PagedStore(
        [page for source in gathered for page in source.pages],
        [index for index, source in enumerate(gathered) for _ in source.pages],
    )
    logs = LogRecords(**{name: getattr(rows.logs, name) for name in LogRecords.columns()})
    logs = logs.updated(kind=_kinds(rows, len(interner)))
    logs = with_replication_controllers(with_adjacent_subjects(logs), rows, interner)
    skipped = rows.skipped.take(np.argsort(rows.skipped.record))
    if rows.count() == np.count_nonzero(rows.watch.form == Form.SCRAPE):
        raise InputError("Metrics have no times and name no objects. Open them together with a log or a recording.")
    watched = watch_tables(rows.watch, interner, since)
    tables = logs, statements, rows.audit, skipped, tests
    recording = Recording(
        Strings.numbered(interner), sources, tuple(passed_over), *tables, store, options.cut, *watched
    )
    return with_unread(with_absent_fields(recording, options), everything)


def _with_watch_times(gathered: list[SourceRows], tables: list[Rows], interner: Interner) -> list[Rows]:
    """What has no time of its own was saved at the end of the other evidence, or else when its file was written."""
    if not any(len(rows.watch) for rows in tables):
        return tables
    end = max(int(table.time.max(initial=NONE)) for rows in tables for table in (rows.logs, rows.audit, rows.watch))
    texts = list(interner)
    return [
        replace(
            rows, watch=timed(rows.watch, each.name, each.file.modified if end == NONE else end, texts, each.warnings)
        )
        for each, rows in zip(gathered, tables, strict=True)
    ]


def _dated(gathered: list[SourceRows], options: Options) -> list[Rows]:
    undated = []
    for source in gathered:
        rows = source.parts[0] if len(source.parts) == 1 else Rows.concat(source.parts)
        undated.append(Undated(source.name, rows, source.begun, source.file.modified, source.warnings))
        source.parts.clear()
    complete_times(undated, options)
    return [source.rows for source in undated]


def _place_of(source: SourceRows, rows: Rows) -> tuple[str, int]:
    """By name, but the files of a rotated set by time."""
    return _ROTATION_MARKS.sub("", source.name), int(np.append(rows.logs.time, rows.audit.time).min(initial=2**62))


def _without_outliers(rows: Rows, interner: Interner) -> Rows:
    times = np.append(rows.logs.time, rows.audit.time)
    if len(times) < 3 or np.ptp(times) < FARTHEST_FROM_THE_REST:
        return rows
    far = np.abs(times - np.sort(times)[len(times) // 2]) > FARTHEST_FROM_THE_REST
    if far.sum() > max(1, len(times) // 10):
        return rows
    reason = interner["A time stamp more than a year from the others"]
    return rows.skipping(far[: len(rows.logs)], far[len(rows.logs) :], reason)


def _oldest_first(rows: Rows) -> Rows:
    backwards = slice(None, None, -1)
    logs = rows.logs.take(backwards) if runs_backwards(rows.logs.time) else rows.logs
    return replace(rows, logs=logs, audit=rows.audit.take(backwards) if runs_backwards(rows.audit.time) else rows.audit)


def _describe(source: SourceRows, whole: Rows, within_cut: Rows, unique: Rows) -> Source:
    count = source.own_count
    return Source(
        source.name,
        source.file.input,
        tuple(source.formats),
        records=count(unique),
        skipped=len(unique.skipped),
        repeated=count(within_cut) - count(unique),
        cut=source.cut + count(whole) - count(within_cut),
        warnings=tuple(source.warnings),
        modified=source.file.modified,
    )


def _with_dialects(
    sources: tuple[Source, ...], tables: list[Rows], learned: dict[str, str], interner: Interner
) -> tuple[Source, ...]:
    texts, described = list(interner), []
    for source, rows in zip(sources, tables, strict=True):
        ids, counts = np.unique(rows.logs.dialect[rows.logs.dialect != 0], return_counts=True)
        names = tuple(texts[each] for each in ids[np.argsort(-counts, kind="stable")])
        described.append(replace(source, dialects=names, learned=learned.get(source.name, "")))
    return tuple(described)


def _joined(gathered: list[SourceRows], tables: list[Rows]) -> Rows:
    firsts, joined = np.cumsum([0, *(source.numbered for source in gathered)]), Rows.concat(tables)
    lengths = iter(np.transpose([list(map(len, rows.tables())) for rows in tables]))
    for table in joined.tables():
        table.source[:] = np.repeat(np.arange(len(tables)), next(lengths))
        table.record[:] += firsts[table.source]
    return joined


def _kinds(rows: Rows, text_count: int) -> Array:
    """Of each log record's object. Where the record gives only a uid, an audit log or a watch may know that."""
    by_uid = np.zeros(text_count, np.int32)
    for states in (rows.audit, rows.watch):
        known = states.has_object & (states.uid != 0)
        by_uid[states.uid[known]] = states.kind[known]
    return np.where(rows.logs.kind == 0, by_uid[rows.logs.uid], rows.logs.kind)


def _statements(logs: DraftLogs, interner: Interner) -> Statements:
    rows = np.flatnonzero(logs.statements)
    if not len(rows):
        return Statements.of()
    texts = list(interner)
    stated = [(row, *one) for row in rows.tolist() for one in unpack_statements(texts[logs.statements[row]])]
    log, claim, *about = zip(*stated, strict=True)
    columns = dict(zip(("kind", "namespace", "name", "reason"), map(interner.ids, about), strict=True))
    return Statements.of(len(log), log=log, claim=claim, **columns)


def _tests(source: SourceRows, logs: DraftLogs, interner: Interner) -> GoTests:
    marks = source.test_marks or marks_in(sorted(source.runner_lines, key=lambda line: line[1]))
    if not marks:
        return GoTests.of()
    spans = spans_of(marks, np.concatenate([page.lines for page in source.pages])[logs.record], logs.time)
    return GoTests.of(
        len(spans),
        name=interner.ids(span.name for span in spans),
        start=[span.start for span in spans],
        end=[span.end for span in spans],
        result=interner.ids(span.result for span in spans),
    )


def without_records(sources: Sequence[SourceRows]) -> list[PassedOver]:
    return [PassedOver(source.name, _why_no_records(source)) for source in sources if not source.has_records]


def _why_no_records(source: SourceRows) -> str:
    if source.warnings:
        return source.warnings[0]
    if not source.reasons:
        return f"{source.name} is empty."
    if tables := [reason for reason in source.reasons if reason.startswith(PLAIN_TABLE)]:
        return f"{source.name} is a{tables[0][1:]}"
    reason, count = source.reasons.most_common(1)[0]
    if reason == NO_TIME:
        return (
            f"{source.name} has {counted(count, 'record')} but no usable time stamp, and a timeline needs them; "
            "kubectl logs --timestamps adds one to each line."
        )
    said = reason if reason.startswith("JSON") else reason[0].lower() + reason[1:]
    return f"{source.name} {_NO_RECORDS} ({counted(count, 'line')}: {said})."


def _nothing_to_read(passed_over: list[PassedOver]) -> str:
    sentences = [item.sentence for item in passed_over] or ["There is nothing to read."]
    more = len(sentences) - _MOST_SENTENCES
    others = [f"Nor does any of {more:,} more files hold a record."] * (more > 0)
    hint = [_WHAT_A_RECORD_NEEDS] * any(_NO_RECORDS in sentence for sentence in sentences)
    return "\n".join(sentences[:_MOST_SENTENCES] + others + hint)
