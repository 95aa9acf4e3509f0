"""summary.json: the totals of a run, for scripts."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from viewer.model.masking import mask
from viewer.model.recording import Source
from viewer.model.snapshot import EarlierFinding, Severity
from viewer.model.timeline import Span
from viewer.model.units import SECOND, format_time
from viewer.queries.metrics import MetricCounts, metric_counts
from viewer.report.escaping import json_text
from viewer.report.excerpt import Excerpt
from viewer.report.findings import describe_limit, first_advice, totals_of
from viewer.report.notes import note_lines


def summary_json(excerpt: Excerpt) -> str:
    return json_text(summary_of_run(excerpt), indent=2) + "\n"


def extent_of(sources: Sequence[Source], span: Span) -> dict[str, Any]:
    return {
        "records": sum(source.records for source in sources),
        "skipped_lines": sum(source.skipped for source in sources),
        "span_seconds": span.length / SECOND,
        "start": format_time(span.start),
        "end": format_time(span.end),
    }


def finding_counts(severities: Sequence[Severity]) -> dict[str, int]:
    return {severity.name.lower(): severities.count(severity) for severity in reversed(Severity)}


def summary_of_run(excerpt: Excerpt) -> dict[str, Any]:
    timeline, rows = excerpt.timeline, excerpt.rows
    sources = timeline.recording.sources
    advice = first_advice(excerpt.snapshot)
    return {
        **extent_of(sources, timeline.span),
        "stretches": 1,
        "partial": excerpt.is_partial or bool(excerpt.part),
        "part": excerpt.part or None,
        **{f"{noun}s": count for noun, count in totals_of(timeline, rows).items()},
        "findings": finding_counts(excerpt.severities),
        "found_earlier": list(map(_earlier, excerpt.earlier)),
        "sources": list(map(source_summary, sources)),
        "passed_over": [mask(passed.sentence) for passed in timeline.recording.passed_over],
        "limits": [describe_limit(limit)[0] for limit in excerpt.snapshot.limits],
        "record_command": advice and advice.command,
        "metrics": [_metrics(counts) for counts in metric_counts(timeline)],
        "notes": [
            {"start": format_time(start), "end": format_time(end), "about": about, "text": text}
            for _, about, text, (start, end) in note_lines(excerpt)
        ],
        "stand_ins": timeline.recording.investigation.stand_ins,
    }


def _earlier(finding: EarlierFinding) -> dict[str, str]:
    return {
        "kind": finding.kind,
        "severity": finding.severity.name.lower(),
        "subject": finding.subject,
        "start": format_time(finding.span.start),
        "end": format_time(finding.span.end),
        "summary": finding.summary,
    }


def _metrics(counts: MetricCounts) -> dict[str, object]:
    return {
        "program": mask(counts.program) or None,
        "scrapes": [mask(place) for place in counts.scrapes],
        "since_start": len(counts.scrapes) == 1,
        "restarted": counts.restarted,
        "controllers": [asdict(controller) | {"name": mask(controller.name)} for controller in counts.controllers],
        "responses": [response._asdict() for response in counts.responses],
    }


def source_summary(source: Source) -> dict[str, object]:
    return {
        "name": mask(source.name),
        "formats": source.formats,
        "records": source.records,
        "skipped_lines": source.skipped,
        "warnings": [mask(warning) for warning in source.warnings],
    }
