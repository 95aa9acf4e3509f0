"""What changed between two runs: their figures, and their findings gone, new and kept."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Final

from viewer.findings import thresholds
from viewer.findings.fingerprints import fingerprint_for, lasting_subject
from viewer.findings.measures import Measure
from viewer.findings.profiles import Basis, Profile, profile_of
from viewer.findings.tallies import Tally
from viewer.model.snapshot import Finding, Severity, Snapshot

# Tests number their objects, and often make up a namespace.
_NAMESPACE_OR_NUMBER: Final = re.compile(r"(?<= )[^ /]+/|[0-9]+")


class Mismatch(Enum):
    """Why two runs did not do like work."""

    NO_COMMON_EVIDENCE = auto()  # one shows only reconciles and the other only changes, or one shows no work
    PART_OF_THE_OTHER = auto()
    OTHER_OBJECTS = auto()
    TOO_SHORT = auto()  # the run that looks no worse is much shorter, and was cut off while it ran


class Trend(Enum):
    BETTER = "better"
    WORSE = "worse"
    SAME = "same"
    UNKNOWN = "unknown"


class Fate(Enum):
    NEW = "new"
    KEPT = "kept"
    GONE = "gone"


@dataclass(frozen=True)
class Figure:
    """One measure in both runs. None is a figure that the logs cannot tell."""

    measure: Measure
    before: int | None
    after: int | None
    before_exact: bool
    after_exact: bool

    @property
    def trend(self) -> Trend:
        if self.before is None or self.after is None or self.before_exact != self.after_exact:
            return Trend.UNKNOWN
        if abs(self.after - self.before) <= thresholds.RUN_TO_RUN_NOISE * max(self.before, self.after):
            return Trend.SAME
        return Trend.BETTER if self.after < self.before else Trend.WORSE


@dataclass(frozen=True)
class WordedFinding:
    """One of a long log, whose proof is no longer held."""

    kind: str
    subject: str
    severity: Severity
    parent_id: str
    headline: str
    summary: str


@dataclass(frozen=True, eq=False)
class LongRun:
    """A log that was analysed stretch by stretch."""

    profile: Profile
    findings: tuple[WordedFinding, ...]


Run = Snapshot | LongRun
AnyFinding = Finding | WordedFinding


@dataclass(frozen=True)
class FindingChange:
    fate: Fate
    before: AnyFinding | None
    after: AnyFinding | None

    @property
    def finding(self) -> AnyFinding:
        """As it last stood."""
        latest = self.after or self.before
        assert latest is not None
        return latest


@dataclass(frozen=True, eq=False)
class Comparison:
    before: Run
    after: Run
    trend: Trend
    figures: tuple[Figure, ...]
    findings: tuple[FindingChange, ...]  # problems and then notes; in each new, kept and gone, worst first
    only_before: tuple[Basis, ...]
    only_after: tuple[Basis, ...]
    lengths: tuple[int, int]  # nanoseconds
    lengths_differ: bool
    mismatch: Mismatch | None


def compare(before: Run, after: Run) -> Comparison:
    was, now = (run.profile if isinstance(run, LongRun) else profile_of(run.timeline) for run in (before, after))
    figures = tuple(map(_figure, was.tallies, now.tallies))
    findings = _match(before.findings, after.findings)
    trend, only_before, only_after = _trend(findings, figures), _only_in(was, now), _only_in(now, was)
    # The run that looks no worse may do so for want of evidence that the other has.
    if (trend != Trend.WORSE and only_before) or (trend == Trend.WORSE and only_after):
        trend = Trend.UNKNOWN
    lengths = was.span.length, now.span.length
    differ = min(lengths) < thresholds.COMPARABLE_LENGTHS * max(lengths)
    mismatch = _mismatch(was, now) or (Mismatch.TOO_SHORT if differ and _is_cut_off(was, now, trend) else None)
    trend = Trend.UNKNOWN if mismatch else trend
    return Comparison(before, after, trend, figures, findings, only_before, only_after, lengths, differ, mismatch)


def _figure(was: Tally, now: Tally) -> Figure:
    before, after = (each.total if each.total or each.is_exact else None for each in (was, now))
    return Figure(was.measure, before, after, was.is_exact, now.is_exact)


def _mismatch(was: Profile, now: Profile) -> Mismatch | None:
    """Like work is work on mostly the same objects, by any evidence that both runs have."""
    if _is_part_of(was, now) or _is_part_of(now, was):
        return Mismatch.PART_OF_THE_OTHER
    work = zip(_work(was), _work(now), strict=True)
    if not (shown := [(ours, theirs) for ours, theirs in work if ours and theirs]):
        return Mismatch.NO_COMMON_EVIDENCE
    overlap = max((ours & theirs).total() / max(ours.total(), theirs.total()) for ours, theirs in shown)
    return None if overlap > thresholds.MOST else Mismatch.OTHER_OBJECTS


def _work(run: Profile) -> list[Counter[str]]:
    """For each sort of evidence, how many objects go by each loose name.

    Without a log, those given a status are the nearest to the reconciled. After a fix, objects may be merely present.
    """
    sorts = run.reconciled, run.given_a_status, run.present or run.present_of_the_system
    return [Counter(_NAMESPACE_OR_NUMBER.sub("", name) for name in names) for names in sorts]


def _is_part_of(part: Profile, whole: Profile) -> bool:
    """Whether it is a shorter stretch of the same logs. Leaving out a sort of evidence has a caveat of its own."""
    is_shorter = part.span.length < (1 - thresholds.RUN_TO_RUN_NOISE) * whole.span.length
    return is_shorter and part.bases == whole.bases and part.has_only_stamps_of(whole)


def _is_cut_off(was: Profile, now: Profile, trend: Trend) -> bool:
    """Whether the shorter run may look well only because it ended early. One that shut down had done its work."""
    after_is_shorter = now.span.length < was.span.length
    looks_worse = trend == (Trend.WORSE if after_is_shorter else Trend.BETTER)
    return not looks_worse and not (now if after_is_shorter else was).has_shut_down


def _only_in(run: Profile, other: Profile) -> tuple[Basis, ...]:
    return tuple(basis for basis in Basis if basis in run.bases - other.bases)


def _match(before: Sequence[AnyFinding], after: Sequence[AnyFinding]) -> tuple[FindingChange, ...]:
    """By fingerprint. Those left over may still match apart from their namespace and their numbers."""
    was, now = _by_fingerprint(before), _by_fingerprint(after)
    earlier = {key: was.pop(key) for key in now if key in was}
    left_over = defaultdict(list)
    for key, finding in was.items():
        left_over[_loosely(finding)].append(key)
    for key, finding in now.items():
        if key not in earlier and (alike := left_over[_loosely(finding)]):
            earlier[key] = was.pop(alike.pop(0))
    new = [FindingChange(Fate.NEW, None, finding) for key, finding in now.items() if key not in earlier]
    kept = [FindingChange(Fate.KEPT, earlier[key], finding) for key, finding in now.items() if key in earlier]
    gone = [FindingChange(Fate.GONE, finding, None) for finding in was.values()]
    # Notes come last, so that a harmless remnant does not stand before the storm that went.
    return tuple(sorted((*new, *kept, *gone), key=lambda change: change.finding.severity == Severity.INFO))


def _by_fingerprint(findings: Sequence[AnyFinding]) -> dict[str, AnyFinding]:
    worst: dict[str, AnyFinding] = {}
    for finding in sorted(findings, key=lambda finding: -finding.severity):
        worst.setdefault(fingerprint_for(finding.kind, finding.subject), finding)
    return worst


def _loosely(finding: AnyFinding) -> tuple[str, str]:
    return finding.kind, _NAMESPACE_OR_NUMBER.sub("", lasting_subject(finding.subject))


def _severity(finding: AnyFinding | None) -> Severity:
    return finding.severity if finding else Severity.INFO


def _trend(findings: tuple[FindingChange, ...], figures: tuple[Figure, ...]) -> Trend:
    """By the severity of findings. Where the same problems remain, by the figures, if those agree."""
    steps = [_severity(change.after) - _severity(change.before) for change in findings]
    if any(steps):
        return Trend.WORSE if max(steps) > 0 else Trend.BETTER
    moves = {figure.trend for figure in figures} & {Trend.BETTER, Trend.WORSE}
    troubled = any(_severity(change.after) > Severity.INFO for change in findings)
    return moves.pop() if troubled and len(moves) == 1 else Trend.SAME
