"""The findings of one analysis after another, joined by fingerprint. They are kept as words, which need no evidence."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Final

from viewer.findings.fingerprints import fingerprint_of
from viewer.follow.status import PROVISIONAL, Status
from viewer.model.masking import mask
from viewer.model.snapshot import EarlierFinding, Finding, Severity
from viewer.model.timeline import Span, Timeline
from viewer.model.units import format_duration, to_datetime
from viewer.report.findings import summary_of
from viewer.report.wording import kind_title

_MOST_KEPT: Final = 1_000


class Phase(Enum):
    ONGOING = auto()
    STOPPED = auto()
    OUT_OF_SIGHT = auto()  # its lines left the window before it was seen to stop
    WITHDRAWN = auto()  # its lines are all there, and with the later ones they are no finding


@dataclass(frozen=True)
class Entry:
    fingerprint: str
    kind: str
    title: str
    subject: str
    severity: Severity  # the worst that it has had
    span: Span
    phase: Phase
    summary: str = ""  # only of one that was announced: a problem that was folded under no other, or outlasted it
    in_window: bool = True
    has_faded: bool = False  # what is left of it in the window is only a note

    @property
    def course(self) -> str:
        """`since 10:15:02 UTC`, or `stopped at 10:15:40 UTC, after 38 s`."""
        start, end = (f"{to_datetime(time):%H:%M:%S} UTC" for time in self.span)
        return {
            Phase.ONGOING: f"since {start}",
            Phase.STOPPED: f"stopped at {end}, after {format_duration(self.span.length)}",
            Phase.OUT_OF_SIGHT: f"last seen at {end}; its lines left the window, so whether it stopped is unknown",
            Phase.WITHDRAWN: "withdrawn in the light of later lines",
        }[self.phase]


class History:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}  # in the order of their appearance

    @property
    def announced(self) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.entries.values() if entry.summary)

    @property
    def earlier(self) -> tuple[EarlierFinding, ...]:
        """The problems that were announced, and that the window no longer shows as such."""
        return tuple(
            EarlierFinding(each.kind, each.subject, each.severity, each.span, each.course, each.summary)
            for each in self.announced
            if each.phase is not Phase.WITHDRAWN and (each.has_faded or not each.in_window)
        )

    def was_critical(self, finding: Finding) -> bool:
        """Whether it was announced as critical, and is milder now."""
        entry = self.entries.get(fingerprint_of(finding))
        return bool(entry and entry.summary and finding.severity < entry.severity == Severity.CRITICAL)

    def failing(self, severity: Severity) -> list[Entry]:
        """At or above it. A problem counts only as it was announced, which most repeats and symptoms are not."""
        return [
            each
            for each in self.entries.values()
            if each.phase is not Phase.WITHDRAWN and severity <= (each.severity if each.summary else Severity.INFO)
        ]

    def update(self, timeline: Timeline, findings: Sequence[Finding], status: Status) -> list[tuple[Entry, bool]]:
        """The news: each announced entry that is new, graver or in another phase, and whether it is new or graver."""
        alike: dict[str, list[Finding]] = defaultdict(list)
        for finding in findings:
            alike[fingerprint_of(finding)].append(finding)
        before = dict(self.entries)
        for fingerprint, entry in before.items():
            if fingerprint not in alike and entry.in_window:
                self.entries[fingerprint] = _vanished(entry, status.since)
        for fingerprint, own in alike.items():
            self.entries[fingerprint] = _seen(fingerprint, own, timeline, status, before.get(fingerprint))
        for worst, *_ in alike.values():
            if _is_problem(worst):
                self._announce(worst, timeline)
        news = [
            (entry, is_new)
            for entry in self.announced
            if (is_new := not ((old := before.get(entry.fingerprint)) and old.summary) or entry.severity > old.severity)
            or (old and old.phase is not entry.phase)
        ]
        excess = max(len(self.entries) - _MOST_KEPT, 0)
        by_worth = sorted(self.entries.values(), key=lambda each: (each.in_window, bool(each.summary), each.severity))
        for entry in by_worth[:excess]:
            del self.entries[entry.fingerprint]
        return news

    def _announce(self, head: Finding, timeline: Timeline) -> None:
        """A storm is announced by its head and, once all that was announced of it has stopped, by what goes on."""
        own = self._entry_of(head)
        # Which of several like faults is the worst changes from one analysis to the next, and is no news.
        told = [each for each in self._told(head.repeats) if each.severity >= own.severity]
        if not own.summary and not _speak_for(told, own):
            self.entries[own.fingerprint] = replace(own, summary=summary_of(timeline, head))
        if not head.is_outlasted:
            return
        going = [each for each in head.members if each.ongoing and fingerprint_of(each) in self.entries]
        going = [each for each in going if each.kind == head.kind] or going
        if not going:
            return
        heir = max(going, key=lambda each: (bool(self._entry_of(each).summary), each.span.end))
        entry = self._entry_of(heir)
        if entry.summary or not _speak_for(self._told((head, *head.members)), entry):
            severity = max(entry.severity, head.severity)
            self.entries[entry.fingerprint] = replace(entry, severity=severity, summary=summary_of(timeline, heir))

    def _entry_of(self, finding: Finding) -> Entry:
        return self.entries[fingerprint_of(finding)]

    def _told(self, findings: Sequence[Finding]) -> list[Entry]:
        entries = (self.entries.get(fingerprint_of(each)) for each in findings)
        return [each for each in entries if each and each.summary and each.in_window]


def _speak_for(told: Sequence[Entry], entry: Entry) -> bool:
    """Whether one of them goes on, or stopped about when this did or later."""
    return any(each.phase is Phase.ONGOING or entry.span.end <= each.span.end + PROVISIONAL for each in told)


def _seen(fingerprint: str, own: list[Finding], timeline: Timeline, status: Status, old: Entry | None) -> Entry:
    """The course of one subject, whatever its repeats do."""
    worst, courses = own[0], [each.alone or each for each in own]
    span = Span(min(each.span.start for each in own), max(each.span.end for each in courses))
    is_recent = not status.ended and timeline.span.end + status.quiet - span.end < PROVISIONAL
    goes_on = any(each.ongoing for each in courses) or (is_recent and (not old or old.phase is Phase.ONGOING))
    phase = Phase.ONGOING if goes_on else Phase.STOPPED
    severity = max((each.alone if each.alone and each.is_outlasted else each).severity for each in own)
    is_note = severity == Severity.INFO
    if old and old.phase is not Phase.WITHDRAWN:
        severity = max(severity, old.severity)
        if old.phase is Phase.ONGOING or span.start <= old.span.end:
            span = Span(min(span.start, old.span.start), span.end)
    summary = old.summary if old else ""
    # What is left of it in a sliding window would tell less than what was said when it stopped.
    is_settled = old and old.phase is phase is Phase.STOPPED and span.end <= old.span.end
    if summary and worst.severity > Severity.INFO and not is_settled:
        summary = summary_of(timeline, worst)
    has_faded = is_note and severity > Severity.INFO and span.start < (status.since or 0)
    title, subject = kind_title(worst.kind), mask(worst.subject)
    return Entry(fingerprint, worst.kind, title, subject, severity, span, phase, summary, has_faded=has_faded)


def _is_problem(finding: Finding) -> bool:
    return finding.severity > Severity.INFO and not finding.parent_id


def _vanished(entry: Entry, since: int | None) -> Entry:
    if since is None or entry.span.start >= since:
        return replace(entry, phase=Phase.WITHDRAWN, in_window=False)
    return replace(entry, phase=Phase.OUT_OF_SIGHT if entry.phase is Phase.ONGOING else entry.phase, in_window=False)
