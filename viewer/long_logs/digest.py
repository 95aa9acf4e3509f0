"""What is kept of an analysed stretch: words and numbers, which need no evidence. Table rows go to scratch files."""

import gc
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, Final, NamedTuple

from viewer.findings.budgets import Budget, tallies_for
from viewer.findings.detectors.throttling import ThrottledWaits
from viewer.findings.profiles import Profile, profile_of
from viewer.findings.subjects import name_processes
from viewer.findings.tallies import Tally
from viewer.ingest.stored import Blob
from viewer.ingest.stretches import Stretches
from viewer.ingest.workers import in_order
from viewer.long_logs.costs import Block, blocks_of, weight_in_core
from viewer.long_logs.ownership import own_rows
from viewer.memory import release_free_memory
from viewer.model.inputs import Progress
from viewer.model.items import Shown
from viewer.model.masking import mask
from viewer.model.recording import Source
from viewer.model.snapshot import End, Ending, Finding, Limit, Severity
from viewer.model.timeline import Span, Timeline
from viewer.pipeline import finished, stretch_snapshots
from viewer.processes import available_workers
from viewer.queries.filter import apply_filter
from viewer.report.documents import proof_text
from viewer.report.excerpt import Excerpt
from viewer.report.findings import cost_of, gate_refusals, headline_of
from viewer.report.findings.totals import lacks_requests, nothing_to_judge
from viewer.report.outline import Entry, Outline, Remarks, entries_of, outline_of, remarks_of
from viewer.report.summary import summary_of_run
from viewer.report.tables import FindingRow, finding_row, row_files
from viewer.scratch import ScratchFile

_NUMBER: Final = re.compile(r"\d[\d.,]*(?: (?:[mµ]?s|min|h)\b)? ?")
_MOST_WORKERS: Final = 2  # each holds a stretch, so more cores must not mean more memory


class Wanted(NamedTuple):
    filter_text: str = ""
    files: bool = False  # the rows of the CSV files, and the records that the HTML quotes
    budgets: tuple[Budget, ...] = ()
    comparison: bool = False  # the profile, and the words of every finding


class Key(NamedTuple):
    """One finding, in whichever stretch."""

    kind: str
    subject: str


@dataclass(frozen=True, slots=True)
class Occurrence:
    """A finding as one stretch saw it."""

    key: Key
    subject: str  # as this stretch calls it; joining may give it another key
    stretch: int
    head: Key  # the finding that it was folded under, or its own key
    is_repeat: bool  # of that one, rather than a symptom
    is_member: bool  # it counts towards that one's cost
    severity: Severity
    span: Span
    ongoing: bool  # when the whole log ended
    is_lead: bool
    blocks: tuple[Block, ...]  # of its cost, without that of its repeats and symptoms
    weight: float  # of those in the core
    entry: Entry | None  # of a head. Like the row, it tells of no repeats or effects: those of the whole log differ
    pattern: str  # of a head: what its repeats have in common
    row: FindingRow | None  # if files or a comparison are wanted
    told: Span  # that the figures in its words count over, which may reach into the margins
    effects: tuple[str, ...] = ()  # the kinds of its symptoms
    unknown: frozenset[str] = frozenset()  # the parts of its cost that this stretch cannot show
    throttled: str = ""  # the process whose waits it tells of, unless those are of its start-up
    lacks_requests: bool = False  # more requests waited than were found in the audit log
    is_outlasted: bool = False  # it is ongoing only through a repeat or a symptom


@dataclass(frozen=True)
class Digest:
    occurrences: list[Occurrence]
    outline: Outline  # without entries
    summary: dict[str, Any]
    sources: tuple[Source, ...]
    remarks: Remarks
    limits: tuple[Limit, ...]
    refusals: list[str]  # of a gate
    is_judged: bool
    is_empty: bool  # the filter leaves nothing of it
    tallies: dict[str, Tally]  # by the name of the budget
    profile: Profile | None
    tables: dict[str, Path] = field(default_factory=dict)  # by name; only the first stretch's have a header
    texts: dict[str, str] = field(default_factory=dict)  # of the records in the entries' proofs, by their place


def digests(stretches: Stretches, wanted: Wanted, progress: Progress) -> Iterator[Digest]:
    """Of each stretch in turn. Raises InputError and FilterError."""
    jobs = ((number, (stretches, number, wanted)) for number in range(len(stretches)))
    workers = min(available_workers(), _MOST_WORKERS) * stretches.is_worth_workers
    progress("Analysing, stretch by stretch", 0)
    stored = []
    with closing(in_order(_stored_digest, jobs, workers)) as results:
        for number, blob in results:
            progress("Analysing, stretch by stretch", (number + 1) / len(stretches))
            stored.append(blob)
    # Only now, when the workers have given up their memory.
    return (blob.load() for blob in stored)


def _stored_digest(stretches: Stretches, number: int, wanted: Wanted) -> Blob:
    with ScratchFile(stretches.folder) as file:
        return Blob.of(digest_of(stretches, number, wanted), file)


def excerpt_of(stretches: Stretches, number: int, filter_text: str) -> Excerpt:
    """The stretch's own rows, as far as the filter lets them through."""
    stretch = stretches.open(number)
    snapshot = finished(stretch_snapshots(stretches, stretch))
    shown = apply_filter(snapshot.timeline, filter_text) if filter_text.strip() else None
    return Excerpt(snapshot, shown, own=own_rows(snapshot.timeline, stretch))


def digest_of(stretches: Stretches, number: int, wanted: Wanted) -> Digest:
    gc.collect()  # what is left of the last stretch
    release_free_memory()
    excerpt = excerpt_of(stretches, number, wanted.filter_text)
    timeline, recording = excerpt.timeline, excerpt.timeline.recording
    occurrences = list(_occurrences(excerpt, stretches, number, wanted.files or wanted.comparison))
    digest = Digest(
        occurrences,
        outline_of(excerpt, most_entries=0),
        summary_of_run(excerpt),
        recording.sources,
        remarks_of(timeline),
        excerpt.snapshot.limits,
        gate_refusals(timeline, wanted.filter_text),
        is_judged=nothing_to_judge(timeline) is None,
        is_empty=not len(excerpt.rows.reconciles) and not len(excerpt.operations),
        tallies=tallies_for(timeline, wanted.budgets, excerpt.own),
        profile=profile_of(timeline, excerpt.own) if wanted.comparison else None,
    )
    if not wanted.files:
        return digest
    entries = [entry for each in occurrences if each.entry for entry in (each.entry, *each.entry.symptoms)]
    return replace(
        digest,
        tables={
            name: _written(stretches.folder, islice(blocks, 1 if number else 0, None))
            for name, blocks in row_files(excerpt).items()
        },
        texts={proof.place: proof_text(recording, proof) for entry in entries for proof in entry.proofs},
    )


def _written(folder: Path, blocks: Iterable[str]) -> Path:
    with ScratchFile(folder) as file:
        for block in blocks:
            file.write(block.encode())
    return file.path


def _occurrences(excerpt: Excerpt, stretches: Stretches, number: int, with_rows: bool) -> Iterator[Occurrence]:
    timeline, own = excerpt.timeline, excerpt.own
    assert own is not None
    is_last, core, period = not timeline.recording.continues, stretches.cores[number], stretches.activity.span
    findings = [each if is_last else _in_the_past(each) for each in excerpt.findings]
    heads = {each.id: each for each in findings if not each.parent_id}
    repeats = {repeat.id for head in heads.values() for repeat in head.repeats}
    members = repeats | {symptom.id for head in heads.values() for symptom in chain(*head.symptoms)}
    entries = dict(zip(heads, entries_of(timeline, list(map(_alone, findings)), period), strict=True))
    costed = [_with_own_waits(each.alone or each, own) for each in findings]
    for finding, alone, blocks in zip(findings, costed, blocks_of(timeline, costed, number, own, core), strict=True):
        head = heads[finding.parent_id or finding.id]
        yield Occurrence(
            Key(finding.kind, finding.subject),
            finding.subject,
            number,
            Key(head.kind, head.subject),
            finding.id in repeats,
            finding.id in members,
            finding.severity,
            finding.span,
            finding.ongoing and is_last,
            finding.lead,
            blocks,
            weight_in_core(blocks),
            entries.get(finding.id),
            "" if finding.parent_id else _pattern_of(timeline, finding),
            finding_row(timeline, _alone(finding)) if with_rows else None,
            finding.facts.span,
            tuple(alike[0].kind for alike in finding.symptoms),
            frozenset(name for name, amount in cost_of(timeline, alone)._asdict().items() if amount is None),
            _throttled_at_work(timeline, finding),
            lacks_requests(timeline, alone),
            finding.is_outlasted,
        )


def _with_own_waits(finding: Finding, own: Shown) -> Finding:
    """The request of a wait in a margin may lie beyond that."""
    waits = finding.proof.waits
    return replace(finding, proof=replace(finding.proof, waits=waits[own.waits[waits]]))


def _throttled_at_work(timeline: Timeline, finding: Finding) -> str:
    facts = finding.facts
    is_at_work = isinstance(facts, ThrottledWaits) and not facts.at_start_up
    return _pattern_of(timeline, finding) if is_at_work else ""


def _alone(finding: Finding) -> Finding:
    if finding.alone and finding.is_outlasted:
        finding = replace(finding, ongoing=False, ending=finding.alone.ending)
    return replace(finding, repeats=(), symptoms=(), unrelated=0)


def _in_the_past(finding: Finding) -> Finding:
    """That it went on at the end of a stretch in mid-log is no news. What was asleep or stuck stays so."""
    if finding.ending.state is End.ONGOING:
        finding = replace(finding, ongoing=False, ending=Ending(End.STOPPED))
    return replace(finding, symptoms=tuple(tuple(map(_in_the_past, alike)) for alike in finding.symptoms))


def _pattern_of(timeline: Timeline, finding: Finding) -> str:
    """Its headline without subject and numbers; or the throttled process, whichever client that seemed to be."""
    if isinstance(finding.facts, ThrottledWaits):
        return name_processes(timeline, [finding.facts.process])
    headline = headline_of(timeline, replace(finding, ongoing=False))
    name = mask(finding.subject).rpartition(" ")[2] if "/" in finding.subject else ""
    return without_numbers(headline.replace(name, ""))


def without_numbers(words: str) -> str:
    return _NUMBER.sub("", words)
