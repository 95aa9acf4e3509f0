"""One step of following: take in what is new, analyse the window, and slide it.

A step takes in at most half a window, so every line is analysed, however much was written before or comes at once.
While a source is behind, the analysis ends where that source does, or the others would seem to go on without it.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from statistics import median_high
from typing import Final

from viewer.follow.history import Entry, History
from viewer.follow.status import Status
from viewer.follow.tails import Tails, TakePiece, weight_of
from viewer.follow.window import Window
from viewer.infer.lessons import Lessons
from viewer.ingest import read
from viewer.ingest.dialect_files import load_dialects
from viewer.model.inputs import Cut, Input, InputError, Options, Pasted, no_progress
from viewer.model.recording import DataLoss, Recording
from viewer.model.snapshot import End, Ending, Finding, Snapshot
from viewer.model.table import NONE
from viewer.model.units import SECOND
from viewer.pipeline import snapshots
from viewer.saved import is_saved

WINDOW_LINES: Final = 20_000  # a few tenths of a second of analysis
_PERIOD_SECONDS: Final = 0.4
_SHORTEST_REST_SECONDS: Final = 0.02
_SILENCE_THAT_ENDS: Final = 5 * SECOND  # log shippers send in batches of up to a few seconds
_LONGEST_BATCH: Final = 30 * SECOND  # lines that are further apart are a quiet log, and no batches
_PAUSES_THAT_END: Final = 4  # times a finding's own mean pause
_FEW_LATE_RECORDS: Final = 50  # a few always straddle the window's edge


class Follower:
    """`snapshot`, `status` and `news` are those of the last step. Raises InputError for a dialect that cannot be read.

    `chosen` gives the findings of an analysis that the history is to remember.
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        options: Options,
        take_piece: TakePiece,
        window_lines: int = WINDOW_LINES,
        clock: Callable[[], int] = time.monotonic_ns,
        chosen: Callable[[Snapshot], Sequence[Finding]] = lambda snapshot: snapshot.findings,
    ) -> None:
        self._tails, self._window = Tails(take_piece), Window(window_lines)
        self._window_lines, self._clock = window_lines, clock
        self._horizon: int | None = None  # the time up to which every source has been taken in
        self._grew_at = self._stepped_at = clock()
        self._gaps: deque[int] = deque(maxlen=5)  # between the last steps that brought lines
        self._too_late: dict[str, str] = {}
        self.snapshot: Snapshot | None = None
        self.status = Status()
        self.history, self._chosen = History(), chosen
        self.news: list[tuple[Entry, bool]] = []  # as `History.update` gives it
        self.change(inputs, options)

    def change(self, inputs: Sequence[Input], options: Options) -> None:
        """From the next step on. The window keeps the lines of the inputs that stay."""
        load_dialects(options.dialects)
        if saved := next(filter(is_saved, inputs), None):
            raise InputError(f"{saved.name} is a saved investigation, which does not grow. Open it without following.")
        self._inputs, self._options, self._is_stale = tuple(inputs), options, True
        self._lessons = Lessons()
        for tail in self._window.tails:
            if tail.given not in self._inputs:
                self._window.remove(tail)

    def step(self, *, last: bool = False) -> bool:
        """Whether there is a new snapshot. The `last` step also reads lines that lack their line end."""
        self._stepped_at, before = self._clock(), self.snapshot
        names = self._names()
        self._tails.scan(self._inputs)
        self._is_stale |= self._names() != names
        if self._take_in(last):
            if before and (gap := self._stepped_at - self._grew_at) < _LONGEST_BATCH:
                self._gaps.append(gap)
            self._grew_at, self._is_stale = self._stepped_at, True
        tails = self._tails.all
        behind = any(tail.behind for tail in tails)
        ended = not behind and all(isinstance(each, Pasted) for each in self._inputs) and all(t.ended for t in tails)
        # The step after a backlog's last lines may bring none, but lifts the horizon and the cap on severity.
        self._is_stale |= (self._horizon is not None or self.status.behind) and not behind
        self.status = replace(self.status, quiet=self._stepped_at - self._grew_at, behind=behind, ended=ended)
        if self._is_stale or not self.snapshot:
            self._analyse()
        if self.snapshot and not ended:
            now = self.snapshot.timeline.span.end + self.status.quiet
            least = max(_SILENCE_THAT_ENDS, 2 * median_high(self._gaps or [0]))
            findings = _as_of(now, least, self.snapshot.findings)
            if findings != self.snapshot.findings:
                self.snapshot = replace(self.snapshot, findings=findings)
        if snapshot := self.snapshot:
            self.news = self.history.update(snapshot.timeline, self._chosen(snapshot), self.status)
            findings, earlier = _revised(snapshot.findings, self._with_its_past), self.history.earlier
            if (findings, earlier) != (snapshot.findings, snapshot.earlier):
                self.snapshot = replace(snapshot, findings=findings, earlier=earlier)
        return self.snapshot is not before

    def rest(self) -> None:
        """Sleep until the next step is due."""
        if not self.status.behind:
            time.sleep(max(_PERIOD_SECONDS - (self._clock() - self._stepped_at) / SECOND, _SHORTEST_REST_SECONDS))

    def close(self) -> None:
        self._tails.close()

    def _with_its_past(self, finding: Finding) -> Finding:
        was_critical = self.history.was_critical(finding)
        return finding if was_critical == finding.was_critical else replace(finding, was_critical=was_critical)

    def _names(self) -> list[str]:
        """What an analysis says of the files, which rotation changes without a new line."""
        return [*(tail.name for tail in self._window.tails), *(each.sentence for each in self._tails.passed_over)]

    def _take_in(self, last: bool) -> bool:
        window, tails = self._window, [tail for tail in self._tails.all if tail.given in self._inputs]
        whole = room = self._window_lines // 2 if window.tails else self._window_lines
        if self._horizon is not None:
            far_ahead = room // (2 * max(len(tails), 1))
            tails = [tail for tail in tails if window.lines_after(tail, self._horizon) <= far_ahead]
        while tails and room > 0:
            share = max(room // len(tails), 1)
            for tail in tails:
                lines = tail.take(share)
                if last and not tail.behind:
                    tail.end()
                    lines += tail.take(share)
                if lines:
                    window.add(tail, lines)
                    room -= sum(map(weight_of, lines))
            tails = [tail for tail in tails if tail.behind]
        return room < whole

    def _analyse(self) -> None:
        window, wanted, inputs = self._window, self._options.cut, self._window.inputs()
        self.status = replace(self.status, since=window.since, left=window.left)
        if not self._is_stale or not inputs:
            self._wait(self.status.waiting if inputs else "")
            return
        self._is_stale = False
        whole = self._read(inputs, Cut(window.since))
        window.date(whole)
        latest = {tail: window.latest(tail) for tail in window.tails}
        horizon = min((time for tail, time in latest.items() if tail.behind and time != NONE), default=None)
        self._horizon = horizon if horizon is not None and horizon < max(latest.values()) else None
        cut = Cut(_bound(max, window.since, wanted.since), _bound(min, self._horizon, wanted.until), wanted.namespaces)
        recording = whole if not whole or cut == whole.cut else self._read(inputs, cut)
        if whole and recording:
            self._note_late_records(whole)
            *_, self.snapshot = snapshots(self._for_the_user(recording), self._options, exchange=self._exchange)
            self.status = replace(self.status, waiting="")
        window.slide(whole, wanted.since, self._horizon)

    def _exchange(self, own: Lessons) -> list[Lessons]:
        """A window with few lines of a program keeps the clock offset and the clients that earlier ones showed."""
        earlier, self._lessons = self._lessons, own.before(self._lessons)
        return [earlier] if self._window.left else []

    def _read(self, inputs: Sequence[Input], cut: Cut) -> Recording | None:
        try:
            return read(inputs, replace(self._options, cut=cut), no_progress)
        except InputError as error:
            self._wait(str(error))
            return None

    def _wait(self, reason: str) -> None:
        sentences = [*reason.splitlines(), *(each.sentence for each in self._tails.passed_over)]
        self.status = replace(self.status, waiting="\n".join(dict.fromkeys(sentences)))

    def _note_late_records(self, recording: Recording) -> None:
        for source in recording.sources:
            if source.cut > max(source.records, _FEW_LATE_RECORDS):
                self._too_late[source.name] = DataLoss(
                    f"Records of {source.name} came when their time had left the window, and were not analysed: "
                    "its clock is behind, it is an old file, or its newest lines come first."
                )

    def _for_the_user(self, recording: Recording) -> Recording:
        places = {tail: self._inputs.index(tail.given) for tail in self._window.tails}
        recording = self._window.as_in_files(recording, places)
        first, *others = recording.sources
        notes = [*filter(None, [self.status.loss]), *self._too_late.values()]
        return replace(
            recording,
            sources=(replace(first, warnings=(*notes, *first.warnings)), *others),
            passed_over=(*recording.passed_over, *self._tails.passed_over),
            continues=self.status.behind,
            is_followed=True,
            unread=recording.unread or str(next(iter(self._too_late.values()), "")),
        )


def _bound(choose: Callable[[list[int]], int], *times: int | None) -> int | None:
    known = [time for time in times if time is not None]
    return choose(known) if known else None


def _revised(findings: Sequence[Finding], revise: Callable[[Finding], Finding]) -> tuple[Finding, ...]:
    """Each finding revised, after those that are folded under it. One that does not change stays the same object."""

    @cache
    def revised(finding: Finding) -> Finding:
        repeats = tuple(map(revised, finding.repeats))
        symptoms = tuple(tuple(map(revised, alike)) for alike in finding.symptoms)
        if (repeats, symptoms) != (finding.repeats, finding.symptoms):
            finding = replace(finding, repeats=repeats, symptoms=symptoms)
        return revise(finding)

    return tuple(map(revised, findings))


def _as_of(now: int, least_silence: int, findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Each subject stops by its own silence, and a storm with the last of its subjects."""

    def revise(finding: Finding) -> Finding:
        if not finding.alone:
            return _after_silence(now, least_silence, finding)
        if (alone := _after_silence(now, least_silence, finding.alone)) is not finding.alone:
            finding = replace(finding, alone=alone)
        if finding.ongoing and not any(each.ongoing for each in (alone, *finding.members)):
            return replace(finding, ongoing=False, ending=Ending(End.STOPPED, now - finding.span.end))
        return finding

    return _revised(findings, revise)


def _after_silence(now: int, least_silence: int, finding: Finding) -> Finding:
    """A log cannot show its own silence, but our clock can. What sleeps or is stuck is silent anyway."""
    proof, silence = finding.proof, now - finding.span.end
    events = max(len(proof.reconciles), len(proof.requests), len(proof.changes), len(proof.lines), len(proof.waits), 2)
    long_enough = max(least_silence, _PAUSES_THAT_END * finding.span.length // (events - 1))
    if finding.ongoing and finding.ending.state is End.ONGOING and silence >= long_enough:
        return replace(finding, ongoing=False, ending=Ending(End.STOPPED, silence))
    return finding
