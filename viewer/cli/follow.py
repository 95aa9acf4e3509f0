"""`--follow`: the inputs that may grow, and each finding on the terminal as it begins and stops."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Final

import click

from viewer.cli.console import complain, new_page, show
from viewer.cli.reading import shown_by
from viewer.follow.pipes import Piped, Pipes
from viewer.model.inputs import Input, InputError, Options
from viewer.model.legible import listed

if TYPE_CHECKING:
    from viewer.findings.budgets import Budget
    from viewer.follow.history import Entry
    from viewer.follow.status import Status
    from viewer.model.snapshot import Finding, Snapshot

follow_flag = click.option(
    "-f", "--follow", is_flag=True, help="Keep reading files, folders and standard input as they grow."
)

_MOST_LAST_STEPS: Final = 3  # after Ctrl-C, for what was written just before it


def growing_inputs(paths: Sequence[str]) -> list[Input]:
    if paths.count("-") > 1 or "" in paths:
        raise click.UsageError("Name each log to follow once, and none with an empty path.")
    try:
        return [
            Piped("stdin") if path == "-" else Piped(path, path=Path(path)) if Path(path).is_fifo() else Path(path)
            for path in paths
        ]
    except OSError as error:
        raise click.ClickException(f"Cannot read {error.filename}: {error.strerror or error}.") from error


@contextmanager
def catching_signals() -> Iterator[list[int]]:
    """The list grows with each signal. A handler that did more could meet a lock that its own thread holds."""
    caught: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, lambda number, _: caught.append(number)) for number in numbers]
    try:
        yield caught
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


class Following:
    """Follows until Ctrl-C, the end of all pipes, or `is_over`, and remembers what the gates need."""

    def __init__(self, is_over: Callable[[], bool] = lambda: False) -> None:
        from viewer.follow.history import History
        from viewer.follow.status import Status

        self._is_over = is_over
        self._history, self._status = History(), Status()
        self._breaches: dict[Budget, tuple[int, str]] = {}  # the worst of each, and its sentence
        self._refused: list[str] | None = None  # by every analysis so far

    def run(self, paths: Sequence[str], options: Options, filter_text: str, budgets: "Sequence[Budget]") -> "Snapshot":
        """The last analysis. Raises InputError if no record ever came."""
        from viewer.follow.follower import Follower
        from viewer.report import Excerpt

        def chosen(snapshot: "Snapshot") -> "Sequence[Finding]":
            return Excerpt(snapshot, shown_by(filter_text, snapshot.timeline)).findings

        if "-" in paths and sys.stdin is None:
            raise InputError("Standard input is closed.")
        follower = Follower(growing_inputs(paths), options, Pipes().take, chosen=chosen)
        self._history = follower.history
        with closing(follower), catching_signals() as caught:
            names = listed(["standard input" if path == "-" else path for path in paths])
            complain(f"Following {names}. Ctrl-C ends it.")
            last_steps = 0
            while last_steps < _MOST_LAST_STEPS:
                last_steps += bool(caught or last_steps or self._is_over())
                is_new = follower.step(last=bool(last_steps))
                self._tell(follower.status, is_last=bool(last_steps))
                _print_news(follower.news)
                if follower.snapshot and is_new:
                    self._judge(follower.snapshot, filter_text, budgets)
                if self._status.ended or (last_steps and not self._status.behind):
                    break
                follower.rest()
        if not follower.snapshot:
            raise InputError(follower.status.waiting or "No record came.")
        return follower.snapshot

    def conclude(self, snapshot: "Snapshot") -> "Snapshot":
        """The last analysis, with a warning if it does not reach the end of the logs."""
        if not self._status.behind:
            return snapshot
        recording = snapshot.timeline.recording
        first, *others = recording.sources
        sources = (replace(first, warnings=(*first.warnings, "It was stopped before all lines were read.")), *others)
        return replace(snapshot, timeline=replace(snapshot.timeline, recording=replace(recording, sources=sources)))

    def trips(self, fail_on: str | None) -> list[str]:
        """A sentence for each gate that was tripped by what the last analysis may no longer show."""
        from viewer.model.snapshot import Severity

        breaches = self._breaches.values() if self._status.left else ()
        trips = [f"Over budget while following. {sentence}" for _, sentence in breaches]
        if fail_on and (failing := self._history.failing(Severity[fail_on.upper()])):
            names = listed([f"{entry.kind} ({entry.subject})" for entry in failing])
            trips.insert(0, f"--fail-on {fail_on} tripped while following, by {names}.")
        return trips

    def lasting(self, refusals: list[str], snapshot: "Snapshot") -> list[str]:
        """Of the last analysis's refusals, those that hold for the whole run. A name need occur only once."""
        from viewer.report.findings import lasting_refusals

        return lasting_refusals([refusals, self._refused or []], snapshot.timeline.recording.unread)

    def refusals(self, *, has_budgets: bool) -> list[str]:
        """Why gates that did not trip cannot be said to pass."""
        if self._status.behind:
            return ["It was stopped before all lines were read, and a gate must not pass for want of a log."]
        if has_budgets and self._status.left:
            return ["--budget counts over a whole run, but older lines left the window. Judge it without --follow."]
        return []

    def _tell(self, status: "Status", *, is_last: bool) -> None:
        before, self._status = self._status, status
        if status.waiting and not before.waiting and not (status.ended or is_last):
            complain(*status.waiting.splitlines(), "Waiting for records.")
        if status.loss and not before.loss:
            complain("From here on, older lines leave the window. The findings that they showed are remembered.")

    def _judge(self, snapshot: "Snapshot", filter_text: str, budgets: "Sequence[Budget]") -> None:
        from viewer.findings.budgets import BudgetError, find_breaches, tallies_for
        from viewer.report.findings import describe_breach, gate_refusals, lasting_refusals

        timeline = snapshot.timeline
        if self._refused is None:
            self._refused = gate_refusals(timeline, filter_text)
        elif self._refused:
            self._refused = lasting_refusals([self._refused, gate_refusals(timeline, filter_text)], "")
        for budget in budgets:
            with suppress(BudgetError):  # the evidence for it may be yet to come
                for breach in find_breaches(tallies_for(timeline, [budget]), [budget]):
                    found = breach.value, describe_breach(breach)
                    self._breaches[budget] = max(self._breaches.get(budget, found), found)


def follow_in_window(paths: Sequence[str], options: Options, filter_text: str) -> int:
    """Prints the report so far when the window closes, since what came through a pipe cannot be read again."""
    from viewer.ui.app import run_live
    from viewer.ui.loading.live import Feed

    feed = Feed(growing_inputs(paths), options)
    status = run_live(feed, filter_text)
    if feed.news and (snapshot := feed.news.snapshot):
        from viewer.report import Excerpt
        from viewer.report.terminal import print_report

        print_report(page := new_page(), Excerpt(snapshot, shown_by(filter_text, snapshot.timeline)))
        show(page)
    return status


def _print_news(news: "Sequence[tuple[Entry, bool]]") -> None:
    page = new_page()
    for entry, is_new in news:
        page.say(f"{entry.title}: {entry.subject}, {entry.course}", "heading", label=_label(entry, is_new))
        page.say(entry.summary if is_new else "", indent=2)
        page.gap()
    show(page)


def _label(entry: "Entry", is_new: bool) -> tuple[str, str]:
    from viewer.follow.history import Phase

    if is_new:
        return entry.severity.name, entry.severity.name.lower()
    return {
        Phase.ONGOING: ("AGAIN", entry.severity.name.lower()),
        Phase.STOPPED: ("STOPPED", "good"),
        Phase.OUT_OF_SIGHT: ("UNKNOWN", "muted"),
        Phase.WITHDRAWN: ("WITHDRAWN", "muted"),
    }[entry.phase]
