"""A run's figures in words: over a budget, or beside those of another run."""

from typing import Final

from viewer.findings.budgets import Breach
from viewer.findings.compare import Comparison, Figure, FindingChange, Mismatch, Run, Trend, WordedFinding
from viewer.findings.measures import Measure
from viewer.findings.profiles import Basis
from viewer.model.masking import mask
from viewer.model.snapshot import Severity, Snapshot
from viewer.model.units import counted, format_duration
from viewer.report.findings.stories import headline_of, summary_of

_TITLES: Final = {
    "reconciles": "Reconciles",
    "errors": "Failed reconciles",
    "writes": "Writes",
    "changes": "Stored changes",
    "conflicts": "Conflicts",
    "backoff": "Time in backoff",
    "queued": "Time queued",
    "throttled": "Time throttled",
    "settle": "Time to settle",
}
_BASES: Final = {
    Basis.AUDIT_LOG: "an audit log",
    Basis.CHANGES: "a record of changes",
    Basis.BODIES: "object bodies",
    Basis.CONTROLLER_LOG: "a controller log",
    Basis.EVERY_RECONCILE: "a log of every reconcile",
}
_MISMATCHES: Final = {
    Mismatch.NO_COMMON_EVIDENCE: "They do not both show reconciles, or both changes, so their work cannot be compared.",
    Mismatch.PART_OF_THE_OTHER: "One is only a part of the other's logs.",
    Mismatch.OTHER_OBJECTS: "They did not do like work: half or more of the objects are in only one of them.",
    Mismatch.TOO_SHORT: "The shorter run may have been cut off before the trouble could show.",
}


def describe_breach(breach: Breach) -> str:
    measure, others = breach.budget.measure, breach.objects_over - 1
    who = breach.object or "the run"
    limit, value = _amount(measure, breach.budget.limit), _amount(measure, breach.value)
    also = f" So {'does' if others == 1 else 'do'} {counted(others, 'other object')}." if others > 0 else ""
    return mask(f"{_TITLES[measure.name]}: {who} exceeds the budget of {limit} with {value}.{also}")


def cells_of(figure: Figure) -> tuple[str, str, str, str]:
    """Title, before, after and change."""
    measure = figure.measure
    before, after = (
        "≈" * (value is not None and not is_exact) + _amount(measure, value)
        for value, is_exact in ((figure.before, figure.before_exact), (figure.after, figure.after_exact))
    )
    return _TITLES[measure.name], before, after, _change(figure)


def known_figures(comparison: Comparison) -> list[Figure]:
    """Without those that neither run can tell."""
    return [figure for figure in comparison.figures if figure.before is not None or figure.after is not None]


def words_for(comparison: Comparison, change: FindingChange) -> tuple[str, str]:
    """The headline and the summary of the finding as it last stood."""
    finding, run = change.finding, comparison.after if change.after else comparison.before
    if isinstance(finding, WordedFinding):
        return finding.headline, finding.summary
    assert isinstance(run, Snapshot)
    return headline_of(run.timeline, finding), summary_of(run.timeline, finding)


def _problems_in(run: Run) -> int:
    return sum(not each.parent_id and each.severity >= Severity.WARNING for each in run.findings)


def verdict_of(comparison: Comparison) -> str:
    was, now = _problems_in(comparison.before), _problems_in(comparison.after)
    trend = "Cannot tell" if comparison.trend == Trend.UNKNOWN else comparison.trend.value.capitalize()
    settling = next(figure for figure in comparison.figures if not figure.measure.adds_up)
    title, took, takes, _ = cells_of(settling)
    moved = f" {title} went from {took} to {takes}." if settling.trend in (Trend.BETTER, Trend.WORSE) else ""
    if comparison.mismatch:
        moved = f" {_MISMATCHES[comparison.mismatch]}"
    return f"{trend}: {counted(was, 'problem') if was else 'no problem'} before, {now or 'none'} after.{moved}"


def caveats_of(comparison: Comparison) -> list[str]:
    """How the evidence of the two runs differs."""
    fuller = dict.fromkeys(comparison.only_before, "before") | dict.fromkeys(comparison.only_after, "after")
    caveats = [
        f"Only the run {fuller[basis]} has {words}, so the other may hide some of what it shows."
        for basis, words in _BASES.items()
        if basis in fuller
    ]
    if comparison.lengths_differ:
        was, now = map(format_duration, comparison.lengths)
        caveats.append(f"The runs differ in length, {was} before and {now} after, and so do their counts.")
    if any(cell.startswith("≈") for figure in comparison.figures for cell in cells_of(figure)):
        caveats.append("A figure with ≈ is rough, and often too low: the logs show only a part of what it counts.")
    return caveats


def _amount(measure: Measure, value: int | None) -> str:
    if value is None:
        return "unknown"
    return format_duration(value) if measure.is_duration else f"{value:,}"


def _change(figure: Figure) -> str:
    """`−71%`, `×12`, `new`, or nothing."""
    if figure.before is None or figure.after is None or figure.trend == Trend.UNKNOWN or figure.before == figure.after:
        return ""
    if not figure.before:
        return "new"
    if (ratio := figure.after / figure.before) >= 3:
        return f"×{ratio:,.0f}"
    return f"+{ratio - 1:.0%}" if ratio > 1 else f"−{min(1 - ratio, 0.99 if figure.after else 1):.0%}"
