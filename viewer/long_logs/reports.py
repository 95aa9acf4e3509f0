"""The report of a long log, from the digests of its stretches."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Final

from viewer.findings.compare import LongRun, WordedFinding
from viewer.findings.profiles import Profile
from viewer.findings.tallies import Tally
from viewer.ingest.stretches import Stretches
from viewer.long_logs.digest import Digest, without_numbers
from viewer.long_logs.joining import Joined, Storm, join
from viewer.model.legible import listed
from viewer.model.masking import mask
from viewer.model.recording import Source
from viewer.model.snapshot import Gap, Limit, Severity
from viewer.model.timeline import Span
from viewer.model.units import format_time
from viewer.report import Excerpt, trace_json, write_files
from viewer.report.documents import html_of, markdown_of
from viewer.report.escaping import json_text
from viewer.report.findings import describe_limit, lasting_refusals
from viewer.report.findings.folded import describe_effects, describe_repeats, describe_unrelated
from viewer.report.findings.totals import parts_of
from viewer.report.folder import Content
from viewer.report.outline import (
    MOST_ENTRIES,
    Entry,
    Outline,
    Remarks,
    describe_when,
    omitted_findings,
    reading_from,
    verdict_for,
)
from viewer.report.summary import extent_of, finding_counts, source_summary
from viewer.report.tables import FindingRow, findings_csv
from viewer.report.wording import describe_span, describe_stretch, is_of_several_days

_TOTALS: Final = ("reconcile", "request", "change", "conflict")
_PIECE: Final = 1 << 20  # bytes


class LongReport:
    def __init__(self, stretches: Stretches, digests: Iterable[Digest], is_filtered: bool = False) -> None:
        self._stretches, self._is_filtered = stretches, is_filtered
        self._digests: list[Digest] = []
        self._period = stretches.activity.span
        self._profile = Profile(self._period)
        self.tallies: dict[str, Tally] = {}  # by the name of the budget
        for digest in digests:  # what names objects is added up as it comes, so that each is held once
            for name, tally in digest.tallies.items():
                self.tallies.setdefault(name, Tally(tally.measure)).add(tally)
            if digest.profile:
                self._profile.add(digest.profile)
            self._digests.append(replace(digest, tallies={}, profile=None))
        self.storms = join(occurrence for digest in self._digests for occurrence in digest.occurrences)

    @property
    def run(self) -> LongRun:
        """To compare with another. The digests must have been made for that."""
        names = [each.name for each in fields(WordedFinding)]
        findings = (WordedFinding(*(getattr(row, name) for name in names)) for row in self._finding_rows())
        return LongRun(self._profile, tuple(findings))

    @property
    def worst_stretch(self) -> int:
        """The one that tells of the worst finding. The pictures and the trace show it."""
        return self.storms[0].head.teller.stretch if self.storms else 0

    @property
    def refusals(self) -> list[str]:
        """Of a gate. A name that is absent from some stretches is no reason."""
        is_unread = all(digest.remarks.unread for digest in self._digests)
        unread = self._digests[0].remarks.unread * is_unread
        return lasting_refusals([digest.refusals for digest in self._digests], unread)

    @cached_property
    def sources(self) -> list[Source]:
        parts = defaultdict(list)
        for source in (source for digest in self._digests for source in digest.sources):
            parts[source.name].append(source)
        return [
            replace(
                whole,
                records=sum(each.records for each in parts[whole.name]),
                skipped=max(whole.skipped, sum(each.skipped for each in parts[whole.name])),
                repeated=sum(each.repeated for each in parts[whole.name]),
                cut=whole.cut + sum(each.cut for each in parts[whole.name]),
                warnings=tuple(dict.fromkeys(line for each in (whole, *parts[whole.name]) for line in each.warnings)),
            )
            for whole in self._stretches.sources
        ]

    @cached_property
    def remarks(self) -> Remarks:
        every = [digest.remarks for digest in self._digests]
        skipped: dict[str, tuple[int, list[str]]] = {}
        for reason, (count, places) in (item for remarks in every for item in remarks.skipped.items()):
            before, first_places = skipped.get(reason, (0, places))
            skipped[reason] = before + count, first_places
        clocks: dict[str, str] = {}  # each stretch has its own estimate, so the first of each wording stands for all
        for span, remarks in zip(self._stretches.spans, every, strict=True):
            for words in remarks.clocks:
                clocks.setdefault(without_numbers(words), f"From {format_time(span.start)}, {words}")
        return replace(
            every[0],
            cut=self._stretches.options.cut,
            skipped=skipped,
            absent=[name for name in every[0].absent if all(name in each.absent for each in every)],
            clocks=list(clocks.values()),
        )

    @cached_property
    def outline(self) -> Outline:
        stretches, digests = self._stretches, self._digests
        severities, told = [storm.head.severity for storm in self.storms], digests[self.worst_stretch].outline
        is_unjudged = not any(severities) and not any(digest.is_judged for digest in digests)
        is_empty = self._is_filtered and all(digest.is_empty for digest in digests)
        scope = [
            told.scope if is_unjudged else mask(stretches.unread),
            "This covers only what the filter matches." * (self._is_filtered and not is_unjudged),
            f"The logs are too large to hold, and were analysed in {len(stretches):,} stretches of time.",
        ]
        return replace(
            told,
            verdict=told.verdict if is_unjudged else verdict_for(severities, is_empty),
            severity=max(severities).name.lower() if severities else "none",
            period=describe_span(self._period, dated=True),
            totals={noun: count for noun in _TOTALS if (count := self._total(noun)) is not None},
            inferred=sum(digest.outline.inferred for digest in digests),
            scope=" ".join(filter(None, scope)),
            entries=[self._entry(storm, number) for number, storm in enumerate(self.storms[:MOST_ENTRIES], 1)],
            omitted=omitted_findings(len(self.storms) - MOST_ENTRIES),
            metrics=digests[-1].outline.metrics,  # scrapes have no time, and count as the last records
            reading=reading_from(self.sources, self.remarks),
            limits=list(self._limits()),
        )

    def write(self, folder: Path, pictures: Mapping[str, bytes], detail: Excerpt, inputs: Sequence[Path]) -> list[Path]:
        """As `write_reports`. `detail` and `pictures` are of the worst stretch."""
        shown = describe_span(self._stretches.spans[self.worst_stretch], dated=True)
        detail = replace(detail, part=describe_stretch(self._stretches.spans, self.worst_stretch))
        what = "The pictures and the trace show" if pictures else "The trace shows"
        outline = replace(self.outline, scope=f"{self.outline.scope} {what} the one from {shown}.")
        contents: dict[str, Content] = {
            "findings.csv": findings_csv(self._finding_rows()),
            **{name: _pieces([each.tables[name] for each in self._digests]) for name in self._digests[0].tables},
            "summary.json": json_text(self._summary(), indent=2) + "\n",
            "report.md": markdown_of(outline),
            "trace.json": trace_json(detail),
        }
        if pictures:
            texts = {place: text for digest in self._digests for place, text in digest.texts.items()}
            contents |= {**pictures, "report.html": html_of(outline, pictures, lambda proof: texts[proof.place])}
        return write_files(folder, contents, self.sources, inputs)

    def _total(self, noun: str) -> int | None:
        known = [digest.outline.totals[noun] for digest in self._digests if noun in digest.outline.totals]
        return sum(known) if known else None

    def _summary(self) -> dict[str, Any]:
        return self._digests[self.worst_stretch].summary | {
            **extent_of(self.sources, self._period),
            **{f"{noun}s": self._total(noun) for noun in _TOTALS},
            "findings": finding_counts([storm.head.severity for storm in self.storms]),
            "sources": list(map(source_summary, self.sources)),
            "limits": [what for what, _ in self.outline.limits],
            "metrics": self._digests[-1].summary["metrics"],
            "stretches": len(self._stretches),
        }

    def _limits(self) -> Iterator[tuple[str, str]]:
        alike: dict[tuple[Gap, str, str], list[Limit]] = defaultdict(list)
        stretches: Counter[tuple[Gap, str, str]] = Counter()
        for digest in self._digests:
            sorts = [(limit.gap, limit.program, limit.logger) for limit in digest.limits]
            stretches.update(set(sorts))
            for sort, limit in zip(sorts, digest.limits, strict=True):
                alike[sort].append(limit)
        for sort, limits in alike.items():
            names = tuple(dict.fromkeys(name for limit in limits for name in limit.names))
            worst = max(limits, key=lambda limit: (limit.count, limit.durations))
            what, remedy = describe_limit(worst if worst.count or worst.durations else replace(worst, names=names))
            if stretches[sort] < len(self._digests) or worst.count or worst.durations:
                example = ", as in this one" * bool(stretches[sort] > 1 and (worst.count or worst.durations))
                what = f"In {stretches[sort]:,} of {len(self._digests):,} stretches{example}: {what}"
            yield what, remedy

    def _entry(self, storm: Storm, number: int) -> Entry:
        head, told, symptoms = storm.head, storm.head.teller.entry, _symptoms(storm, number)
        assert told
        return replace(
            told,
            id=f"F{number}",
            severity=head.severity.name.lower(),
            details=_sentences(told.details, _extent(head, self._period, storm), _effects(storm, symptoms)),
            when=describe_when(head.span, len(storm.repeats), self._period),
            cost=", ".join(parts_of(head.stated_cost)),
            repeats=listed(_subjects(storm.repeats)),
            symptoms=symptoms,
        )

    def _finding_rows(self) -> Iterator[FindingRow]:
        for number, storm in enumerate(self.storms, 1):
            also = describe_repeats(_subjects(storm.repeats))
            effects = _effects(storm, _symptoms(storm, number))
            head = _row(storm.head, _extent(storm.head, self._period, storm), also, effects)
            yield head._replace(id=f"F{number}", parent_id="", instances=1 + len(storm.repeats))
            for place, each in enumerate([*storm.repeats, *storm.others], 1):
                row = _row(each, _extent(each, self._period))
                yield row._replace(id=f"F{number}.{place}", parent_id=f"F{number}", instances=1)

    def failing(self, severity: Severity) -> list[tuple[str, str]]:
        """The kind and subject of each top-level finding at or above it."""
        tellers = (storm.head.teller for storm in self.storms if storm.head.severity >= severity)
        return [(teller.key.kind, teller.subject) for teller in tellers]


def _row(finding: Joined, *sentences: str) -> FindingRow:
    row = finding.teller.row
    assert row
    return row._replace(
        severity=finding.severity,
        span=finding.span,
        ongoing=finding.ongoing,
        cost=finding.stated_cost,
        summary=_sentences(row.summary, *sentences),
    )


def _extent(finding: Joined, period: Span, storm: Storm | None = None) -> str:
    """What must be said beside the words of one stretch."""
    seen = len({each.stretch for each in storm.tellings}) if storm else finding.stretches
    sentences = []
    if seen > 1:
        when = describe_span(finding.teller.told, dated=is_of_several_days(period))
        sentences.append(f"These figures are from {when}, in one of {seen:,} stretches in which it was found.")
    is_told = finding.teller.ongoing and not finding.teller.is_outlasted
    if finding.ongoing and finding.severity > Severity.INFO and not is_told:
        sentences.append("It, or a repeat or an effect of it, had not stopped when the log ended.")
    return _sentences(*sentences, describe_unrelated(storm.unrelated if storm else 0))


def _symptoms(storm: Storm, number: int) -> list[Entry]:
    """One for each kind, in the words of the first stretch that tells of one which is still under this storm."""
    places = {
        (each.teller.key.kind, mask(subject)): place
        for place, each in enumerate(storm.others)
        for subject in each.subjects
    }
    told: dict[str, tuple[int, Entry]] = {}
    for telling in (storm.head.teller, *storm.tellings):
        for entry in telling.entry.symptoms if telling.entry else ():
            if (entry.kind, entry.subject) in places:
                told.setdefault(entry.kind, (places[entry.kind, entry.subject], entry))
    entries = []
    for place, entry in sorted(told.values(), key=lambda pair: pair[0]):
        finding = storm.others[place]
        alike = [each for each in storm.others if each.teller.key.kind == entry.kind and each is not finding]
        extent = f"These figures are from {entry.when}, in one of {finding.stretches:,} stretches."
        entries.append(
            replace(
                entry,
                id=f"F{number}.{1 + len(storm.repeats) + place}",
                details=_sentences(entry.details, extent * (finding.stretches > 1)),
                repeats=listed(_subjects(alike)),
            )
        )
    return entries


def _effects(storm: Storm, symptoms: Sequence[Entry]) -> str:
    """Names the subjects of these entries, and counts over the whole log."""
    kinds = {kind for each in storm.tellings for kind in each.effects}
    counts = Counter(each.teller.key.kind for each in storm.others)
    told = (each for each in symptoms if each.kind in kinds)
    return describe_effects([(f"{each.title.lower()} of {each.subject}", counts[each.kind]) for each in told])


def _subjects(findings: Iterable[Joined]) -> list[str]:
    return [mask(each.teller.subject) for each in findings]


def _sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _pieces(paths: Iterable[Path]) -> Iterator[bytes]:
    for path in paths:
        with path.open("rb") as file:
            yield from iter(partial(file.read, _PIECE), b"")
