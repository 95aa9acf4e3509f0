"""What a report says, in order: the verdict, each finding with its proof, what was read, and what limits the answer.

The terminal, Markdown and HTML only lay it out. All text here is masked.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Final, NamedTuple

import numpy as np

from viewer.findings.compare import Comparison, FindingChange
from viewer.findings.gates import absent_namespaces
from viewer.model.arrays import flags_at, lookup
from viewer.model.inputs import Cut
from viewer.model.legible import listed, shortened
from viewer.model.masking import mask
from viewer.model.reconciles import ClockBasis, Outcome, Wait
from viewer.model.recording import Recording, Source, Verb
from viewer.model.snapshot import EarlierFinding, Finding, Severity
from viewer.model.table import NONE, Array
from viewer.model.timeline import Span, Timeline
from viewer.model.units import counted, counted_reconciles, format_clock, format_duration, format_time
from viewer.queries.operations import operations_of
from viewer.report.excerpt import Excerpt
from viewer.report.findings import (
    advice_of,
    cost_parts,
    describe_limit,
    details_of,
    first_advice,
    headline_of,
    nothing_to_judge,
    totals_of,
    words_for,
)
from viewer.report.findings.recording import RecordingAdvice
from viewer.report.metrics import MetricTable, metric_tables
from viewer.report.notes import NoteLine, note_lines
from viewer.report.tables import earlier_row
from viewer.report.wording import (
    FAILURES,
    WAITS,
    describe_changes,
    describe_clock,
    describe_loss,
    describe_outcome,
    describe_reconcile,
    describe_request,
    describe_span,
    is_of_several_days,
    kind_title,
)
from viewer.timeline.held import held_in

STAND_INS: Final = "Namespaces, objects, users, hosts, addresses and images have made-up names."

MOST_ENTRIES: Final = 25  # findings.csv has them all
_MOST_RECORDS: Final = 6
_LONGEST_CAPTION: Final = 240
# A must-gather has thousands of files. summary.json and skipped.csv have all that these leave out.
_MOST_LISTED: Final = 20
_MOST_PLACES: Final = 3


# --- The few raw records that best show a finding


class ProofRecord(NamedTuple):
    time: int
    record: int
    caption: str  # masked


def proof_records(timeline: Timeline, finding: Finding) -> list[ProofRecord]:
    """What the finding cites, and then some of each sort of row in its proof; each part in the order of time."""
    cited = _choose_records(timeline, replace(finding, proof=finding.cited))
    taken = {proof.record for proof in cited}
    others = [proof for proof in _choose_records(timeline, finding) if proof.record not in taken]
    return [*sorted(cited), *sorted(others[: _MOST_RECORDS - len(cited)])]


def _choose_records(timeline: Timeline, finding: Finding) -> list[ProofRecord]:
    """The best first. One that says something new beats a repeat."""
    sorts = (source(timeline, finding) for source in (_operations, _conflicts, _reconciles, _waits, _lines, _events))
    by_record: dict[int, ProofRecord] = {}
    for proof in filter(None, chain.from_iterable(zip_longest(*sorts))):
        by_record.setdefault(proof.record, proof)
    proofs = list(by_record.values())
    captions = [proof.caption for proof in proofs]
    order = sorted(range(len(proofs)), key=lambda place: captions[:place].count(captions[place]))
    return [proofs[place] for place in order[:_MOST_RECORDS]]


def _best(rows: Array, records: Array, *merits: Array) -> list[int]:
    """The few rows with most merit, of those that have a record. The first merit counts most."""
    rows = rows[records[rows] != NONE]
    order = np.lexsort([rows, *(-merit[rows].astype(np.int64) for merit in reversed(merits))])
    return rows[order[:_MOST_RECORDS]].tolist()


def _is_subject(timeline: Timeline, finding: Finding, objects: Array) -> Array:
    name = timeline.strings.find(finding.subject.replace(" ", "/").rpartition("/")[2])
    return flags_at(timeline.objects.name == name, objects)


def _operations(timeline: Timeline, finding: Finding) -> Iterator[ProofRecord]:
    operations = operations_of(timeline)
    merits = operations.is_write, _is_subject(timeline, finding, operations.object), operations.failure > 0
    for row in _best(operations.among(finding.proof), operations.record, *merits):
        failure = FAILURES[operations.failure[row]]
        caption = describe_request(timeline, row) + (f": {failure}" if failure else describe_changes(timeline, row))
        if operations.verb[row] == Verb.DELETECOLLECTION and (held := next(held_in(timeline, row), None)):
            caption += mask(f", leaving {held.name} with finalizer {listed(held.finalizers)}")
        yield ProofRecord(int(operations.start[row]), int(operations.record[row]), caption)


def _conflicts(timeline: Timeline, finding: Finding) -> Iterator[ProofRecord]:
    conflicts = timeline.conflicts
    records = np.where(conflicts.record == NONE, lookup(timeline.requests.record, conflicts.request), conflicts.record)
    for row in _best(finding.proof.conflicts, records, conflicts.winner_known, conflicts.winner_change != NONE):
        yield ProofRecord(int(conflicts.time[row]), int(records[row]), describe_loss(timeline, row))


def _reconciles(timeline: Timeline, finding: Finding) -> Iterator[ProofRecord]:
    reconciles = timeline.reconciles
    merits = _is_subject(timeline, finding, reconciles.object), reconciles.outcome == Outcome.ERROR, reconciles.delay
    for row in _best(finding.proof.reconciles, reconciles.last_record, *merits):
        caption = f"{describe_reconcile(timeline, row)}: {describe_outcome(timeline, row)}"
        yield ProofRecord(int(reconciles.end[row]), int(reconciles.last_record[row]), caption)


def _waits(timeline: Timeline, finding: Finding) -> Iterator[ProofRecord]:
    waits = timeline.waits
    lengths = waits.end - waits.start
    for row in _best(finding.proof.waits, waits.record, lengths):
        caption = f"{WAITS[waits.kind[row]]} of {format_duration(lengths[row])}"
        caption += ", cut short by an event" if waits.overtaken[row] else ""
        # The line on throttling is written when the wait is over, and that on a timer when it begins.
        time = waits.end[row] if waits.kind[row] == Wait.THROTTLED else waits.start[row]
        yield ProofRecord(int(time), int(waits.record[row]), caption)


def _lines(timeline: Timeline, finding: Finding) -> Iterator[ProofRecord]:
    logs = timeline.recording.logs
    for row in _best(finding.proof.lines, logs.record):
        caption = mask(
            ": ".join(filter(None, (timeline.strings[column[row]] for column in (logs.message, logs.error))))
        )
        yield ProofRecord(int(timeline.lines.time[row]), int(logs.record[row]), caption)


def _events(timeline: Timeline, finding: Finding) -> Iterator[ProofRecord]:
    events, strings = timeline.events, timeline.strings
    for row in _best(finding.proof.events, events.record, events.is_warning, events.count):
        caption = mask(f"Event {strings[events.reason[row]]}: {strings[events.message[row]]}")
        yield ProofRecord(int(events.time[row]), int(events.record[row]), caption)


# --- What was read, what was not, and how the clocks were lined up


class SourceLine(NamedTuple):
    name: str
    formats: str
    counts: str


@dataclass(frozen=True)
class Reading:
    tally: str
    sources: list[SourceLine]
    notes: list[tuple[str, str]]  # a label, and a sentence


@dataclass(frozen=True)
class Remarks:
    """What there is to say on the reading, beyond what the sources hold."""

    cut: Cut
    skipped: dict[str, tuple[int, list[str]]]  # by reason: how many lines, and the places of the first
    absent: list[str]  # namespaces that were asked for; a misspelt one would otherwise read as a healthy one
    passed_over: list[str]
    clocks: list[str]
    unread: str
    has_stand_ins: bool


def remarks_of(timeline: Timeline) -> Remarks:
    return _remarks(timeline.recording, moved_clocks(timeline))


def _remarks(recording: Recording, clocks: list[str]) -> Remarks:
    passed_over = [passed.sentence for passed in recording.passed_over]
    absent, stand_ins = absent_namespaces(recording), recording.investigation.stand_ins
    return Remarks(recording.cut, _skipped(recording), absent, passed_over, clocks, recording.unread, stand_ins)


def reading_of(timeline: Timeline) -> Reading:
    return reading_from(timeline.recording.sources, remarks_of(timeline))


def reading_from(every_source: Sequence[Source], remarks: Remarks) -> Reading:
    sources = sorted(every_source, key=lambda source: -source.records)
    tally = f"{counted(sum(source.records for source in sources), 'record')} from {counted(len(sources), 'source')}"
    return Reading(
        tally + (f"; these are the {_MOST_LISTED} largest" if len(sources) > _MOST_LISTED else ""),
        [
            SourceLine(mask(source.name), ", ".join(source.formats), _counts(source))
            for source in sources[:_MOST_LISTED]
        ],
        [
            *_notes("Names", [STAND_INS] * remarks.has_stand_ins),
            *_notes("Cut", _cut(remarks.cut)),
            *losses_in(every_source, remarks),
            *_notes("Clock", remarks.clocks),
        ],
    )


def losses(recording: Recording) -> list[tuple[str, str]]:
    """The notes on what could not be read, or was guessed."""
    return losses_in(recording.sources, _remarks(recording, []))


def losses_in(sources: Sequence[Source], remarks: Remarks) -> list[tuple[str, str]]:
    skipped = [
        f"{counted(count, 'line')} ({reason.rstrip('.')}) at {listed(places, count)}."
        for reason, (count, places) in sorted(remarks.skipped.items(), key=lambda item: -item[1][0])
    ]
    absent = [f"Nothing that was read is in the namespace {name}." for name in remarks.absent]
    return [
        *_notes("Skipped", skipped),
        *_notes("Warning", [*absent, *warnings_of(sources)]),
        *_notes("Passed over", remarks.passed_over),
    ]


def _notes(label: str, sentences: list[str]) -> list[tuple[str, str]]:
    more = len(sentences) - _MOST_LISTED
    kept = [*sentences[:_MOST_LISTED], f"And {more:,} more."] if more > 1 else sentences
    return [(label, mask(sentence)) for sentence in kept]


def _counts(source: Source) -> str:
    others = {"skipped": source.skipped, "already read elsewhere": source.repeated, "outside the cut": source.cut}
    return ", ".join([counted(source.records, "record"), *(f"{n:,} {words}" for words, n in others.items() if n)])


def _cut(cut: Cut) -> list[str]:
    parts = [f"from {format_time(cut.since)}"] if cut.since is not None else []
    parts += [f"until {format_time(cut.until)}"] if cut.until is not None else []
    parts += [f"in {listed(sorted(cut.namespaces))}"] if cut.namespaces else []
    return [f"Only records {' '.join(parts)} were kept."] if parts else []


def _skipped(recording: Recording) -> dict[str, tuple[int, list[str]]]:
    skipped = recording.skipped
    records = {recording.strings[each]: skipped.record[skipped.reason == each] for each in np.unique(skipped.reason)}
    return {reason: (len(own), list(map(recording.place, own[:_MOST_PLACES]))) for reason, own in records.items()}


def warnings_of(sources: Sequence[Source]) -> list[str]:
    """Each once, however many sources it concerns."""
    alike: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for source in sources:
        for warning in source.warnings:
            sentence = warning if source.name in warning else f"{source.name}: {warning}"
            alike[sentence.replace(source.name, "")].append((source.name, sentence))
    return [
        first + (f" The same goes for {listed([name for name, _ in others])}." if others else "")
        for (_, first), *others in alike.values()
    ]


def moved_clocks(timeline: Timeline) -> list[str]:
    """Only those that were moved or are in doubt, and all that fared alike in one sentence."""
    processes, alike = timeline.processes, defaultdict(list)
    worth_telling = np.isin(processes.clock_basis, (ClockBasis.SET_BY_USER, ClockBasis.UNCLEAR))
    for process in np.flatnonzero(worth_telling | (processes.clock_offset != 0)).tolist():
        alike[describe_clock(timeline, process)].append(timeline.strings[processes.label[process]])
    return [f"{listed(names)}: {words}." for words, names in alike.items()]


# --- The findings of a comparison


class ChangeLine(NamedTuple):
    fate: str  # "new", "kept" or "gone"
    severity: str
    heading: str
    summary: str  # empty for what is gone
    repeats: str


def change_lines(comparison: Comparison) -> list[ChangeLine]:
    """One line for all findings of one kind that fared alike."""
    groups: dict[tuple[str, str, str], list[FindingChange]] = defaultdict(list)
    for change in comparison.findings:
        groups[change.fate.value, change.finding.kind, _severities(change)].append(change)
    return [
        ChangeLine(
            fate,
            first.finding.severity.name.lower(),
            mask(f"{kind_title(kind)}: {first.finding.subject} ({severities})"),
            words_for(comparison, first)[1] if first.after else "",
            listed([mask(change.finding.subject) for change in others]),
        )
        for (fate, kind, severities), (first, *others) in groups.items()
    ]


def _severities(change: FindingChange) -> str:
    """`warning`, or `critical, now info`."""
    names = (finding.severity.name.lower() for finding in (change.before, change.after) if finding)
    return ", now ".join(dict.fromkeys(names))


# --- The whole report


class Proof(NamedTuple):
    clock: str
    place: str
    caption: str
    record: int


@dataclass(frozen=True)
class Entry:
    """A finding. Its repeats are only named, and each other kind folded under it has an entry of its own."""

    id: str
    kind: str
    severity: str
    title: str
    subject: str
    headline: str
    details: str
    advice: str
    when: str
    cost: str
    repeats: str
    proofs: list[Proof]
    symptoms: "list[Entry]"


@dataclass(frozen=True)
class Outline:
    verdict: str
    severity: str  # of the worst finding, or "none"
    period: str
    totals: dict[str, int]  # by singular noun; only those that the evidence shows
    inferred: int  # of the reconciles, those that logged nothing
    scope: str  # what narrows the report, and why it may have missed something
    entries: list[Entry]
    omitted: str
    notes: list[NoteLine]
    has_stand_ins: bool
    metrics: list[MetricTable]
    reading: Reading
    first_advice: RecordingAdvice | None
    limits: list[tuple[str, str]]  # each with its remedy

    @property
    def tally(self) -> str:
        return ", ".join(
            counted_reconciles(count, self.inferred) if noun == "reconcile" else counted(count, noun)
            for noun, count in self.totals.items()
        )


def outline_of(excerpt: Excerpt, most_entries: int = MOST_ENTRIES) -> Outline:
    timeline, rows = excerpt.timeline, excerpt.rows
    groups = _groups(excerpt.findings)
    severities = excerpt.severities
    entries = [_group_entry(timeline, group, timeline.span) for group in groups[:most_entries]]
    entries += [_earlier_entry(each, number) for number, each in enumerate(excerpt.earlier, 1)]
    is_empty = excerpt.is_partial and not len(rows.reconciles) and not len(excerpt.operations)
    unjudged = None if any(severities) else nothing_to_judge(timeline)
    return Outline(
        verdict=unjudged.verdict if unjudged else verdict_for(severities, is_empty),
        severity=max(severities).name.lower() if severities else "none",
        period=describe_span(timeline.span, dated=True),
        totals={noun: count for noun, count in totals_of(timeline, rows).items() if count is not None},
        inferred=int(timeline.reconciles.silent[rows.reconciles].sum()),
        scope=f"{unjudged.reason if unjudged else mask(timeline.recording.unread)} {_scope(excerpt)}".strip(),
        entries=sorted(entries, key=lambda entry: -Severity[entry.severity.upper()]) if excerpt.earlier else entries,
        omitted=omitted_findings(len(groups) - most_entries),
        notes=note_lines(excerpt),
        has_stand_ins=timeline.recording.investigation.stand_ins,
        metrics=metric_tables(timeline),
        reading=reading_of(timeline),
        first_advice=first_advice(excerpt.snapshot),
        limits=list(map(describe_limit, excerpt.snapshot.limits)),
    )


def omitted_findings(count: int) -> str:
    return f"findings.csv has {counted(count, 'more finding')}." if count > 0 else ""


def entries_of(timeline: Timeline, findings: Sequence[Finding], period: Span) -> list[Entry]:
    """One for each top-level finding. `period` is that of the whole report."""
    return [_group_entry(timeline, group, period) for group in _groups(findings)]


def _groups(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Each top-level finding, followed by all that is folded under it."""
    groups: list[list[Finding]] = []
    for finding in findings:
        if not finding.parent_id:
            groups.append([])
        groups[-1].append(finding)
    return groups


def verdict_for(severities: list[Severity], is_empty: bool) -> str:
    """`is_empty`: a filter or a time range has left nothing."""
    critical, warning = severities.count(Severity.CRITICAL), severities.count(Severity.WARNING)
    if critical and warning:
        return f"{critical + warning:,} problems found, {critical:,} critical"
    if critical or warning:
        return counted(critical, "critical problem") + " found" if critical else counted(warning, "problem") + " found"
    return "Nothing matches" if is_empty else "No problem found"


def _scope(excerpt: Excerpt) -> str:
    parts = ["what the filter matches"] if excerpt.shown is not None else []
    parts += [describe_span(excerpt.span)] if excerpt.span else []
    whole = f"This covers only {excerpt.part}." * bool(excerpt.part)
    if not parts:
        return whole
    hidden = len(excerpt.snapshot.findings) - len(excerpt.findings)
    hidden += len(excerpt.snapshot.earlier) - len(excerpt.earlier)
    leaves_out = f", which leaves out {counted(hidden, 'finding')}" if hidden else ""
    return f"{whole} {'Of that, it' if whole else 'This'} covers only {' within '.join(parts)}{leaves_out}.".strip()


def _earlier_entry(finding: EarlierFinding, number: int) -> Entry:
    row = earlier_row(finding, number)
    return Entry(
        id=row.id,
        kind=finding.kind,
        severity=finding.severity.name.lower(),
        title=kind_title(finding.kind),
        subject=finding.subject,
        headline=row.headline,
        details=row.summary,
        advice="",
        when=describe_span(finding.span),
        cost="",
        repeats="",
        proofs=[],
        symptoms=[],
    )


def _group_entry(timeline: Timeline, group: list[Finding], period: Span) -> Entry:
    by_kind: dict[tuple[str, bool], list[Finding]] = defaultdict(list)
    # An effect may be of its cause's kind, and is no repeat for that.
    kindred = {each.id for alike in group[0].symptoms for each in alike if each.kind == group[0].kind}
    for finding in group:
        by_kind[finding.kind, finding.id in kindred].append(finding)
    head, *others = by_kind.values()
    named = {alike[0].id for alike in group[0].symptoms}  # as effects, in the details of the head
    others = [sorted(alike, key=lambda each: each.id not in named) for alike in others]
    return _entry(timeline, head, [_entry(timeline, alike, [], period) for alike in others], period)


def describe_when(span: Span, repeats: int, period: Span) -> str:
    """`span` covers the repeats too, as the cost does."""
    return describe_span(span, dated=is_of_several_days(period)) + ", repeats included" * bool(repeats)


def _entry(timeline: Timeline, alike: list[Finding], symptoms: list[Entry], period: Span) -> Entry:
    finding, repeats = alike[0], listed([mask(repeat.subject) for repeat in alike[1:]])
    details = details_of(timeline, finding)
    span = Span.covering(each.span for each in (finding, *finding.repeats))
    return Entry(
        id=finding.id,
        kind=finding.kind,
        severity=finding.severity.name.lower(),
        title=kind_title(finding.kind),
        subject=mask(finding.subject),
        headline=headline_of(timeline, finding),
        details=details,
        advice=advice_of(timeline, finding),
        when=describe_when(span, len(finding.repeats), period),
        cost=", ".join(cost_parts(timeline, finding)),
        repeats="" if f"{repeats}." in details else repeats,
        proofs=[
            Proof(
                format_clock(time), mask(timeline.recording.place(record)), shortened(words, _LONGEST_CAPTION), record
            )
            for time, record, words in proof_records(timeline, finding)
        ],
        symptoms=symptoms,
    )
