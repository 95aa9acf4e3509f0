"""`stormscope compare --json`: a comparison, for scripts."""

from viewer.findings.compare import Comparison, Figure, FindingChange
from viewer.findings.fingerprints import fingerprint_for
from viewer.model.masking import mask
from viewer.model.units import SECOND
from viewer.report.escaping import json_text
from viewer.report.findings import caveats_of, verdict_of, words_for


def comparison_json(comparison: Comparison) -> str:
    document = {
        "verdict": comparison.trend.value,
        "summary": verdict_of(comparison),
        "caveats": caveats_of(comparison),
        "figures": {figure.measure.name: _figure(figure) for figure in comparison.figures},
        "findings": [_finding(comparison, change) for change in comparison.findings],
    }
    return json_text(document, indent=2) + "\n"


def _figure(figure: Figure) -> dict[str, object]:
    before, after = (
        value / SECOND if value is not None and figure.measure.is_duration else value
        for value in (figure.before, figure.after)
    )
    return {
        "before": before,
        "after": after,
        "before_exact": figure.before_exact,
        "after_exact": figure.after_exact,
        "trend": figure.trend.value,
    }


def _finding(comparison: Comparison, change: FindingChange) -> dict[str, object]:
    return {
        "fingerprint": fingerprint_for(change.finding.kind, change.finding.subject),
        "fate": change.fate.value,
        "kind": change.finding.kind,
        "subject": mask(change.finding.subject),
        "headline": words_for(comparison, change)[0],
        "severity_before": change.before and change.before.severity.name.lower(),
        "severity_after": change.after and change.after.severity.name.lower(),
    }
