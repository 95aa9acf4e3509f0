"""The sources, their clocks and tests, and what more evidence would add."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Final

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QApplication

from viewer.draw.lanes.chart import padded
from viewer.model.inputs import Cut
from viewer.model.recording import Recording, Source
from viewer.model.snapshot import Snapshot
from viewer.model.table import NONE
from viewer.model.timeline import Span, Timeline
from viewer.model.units import counted, format_duration, format_time
from viewer.report.document import Document, Tone, badge, dotted, joined, muted, toned, unbroken
from viewer.report.findings import describe_limit, first_advice
from viewer.report.metrics import METRICS_CAVEAT, METRICS_TITLE, UNKNOWN, metric_tables
from viewer.report.outline import moved_clocks, warnings_of
from viewer.ui.panes.evidence_dialogs import OptionsDialog, SkippedDialog
from viewer.ui.panes.page_view import PageView
from viewer.ui.state.session import Session
from viewer.ui.widgets.controls import Panel, icon_button

_MOST_LISTED: Final = 60
_BLANK: Final = "\N{NO-BREAK SPACE}"  # an empty cell would be joined to its neighbour
_RESULT_TONES: Final[dict[str, Tone]] = {"fail": "error", "pass": "accent"}


class EvidencePane(Panel):
    files_wanted = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__("Evidence")
        self._session, self._state = session, session.state
        self.view = PageView(self._state, "Evidence")
        self.view.followed.connect(_call)
        add = icon_button("add", "Add logs to this timeline", self.files_wanted.emit)
        self.set_body(self.view, add, icon_button("options", "Reading options", self.edit_options))
        self._state.snapshot_changed.connect(self._refresh)
        self._refresh()

    def edit_options(self) -> None:
        OptionsDialog(self._session, self).open()

    def _refresh(self) -> None:
        page, snapshot = Document(), self._state.snapshot
        if snapshot:
            recording = snapshot.timeline.recording
            self.note.setText(_headline(snapshot, len(self._session.sources)))
            self._add_sources(page, recording)
            # The bounds of a stretch are no cut of the user's, and the bar above the panes tells of them.
            self._add_cut(page, self._session.options.cut if self._session.long_log.overview else recording.cut)
            self._add_tests(page, snapshot.timeline)
            _add_limits(page, snapshot)
            _add_metrics(page, snapshot.timeline)
            self._add_clocks(page, snapshot.timeline)
        self.view.show_page(page, self.view.place if self._state.continued else 0)

    def _add_sources(self, page: Document, recording: Recording) -> None:
        sources = self._session.sources
        for row, source in enumerate(sources[:_MOST_LISTED]):
            self._add_source(page, row, source, is_elsewhere=row >= len(recording.sources))
        if rest := sources[_MOST_LISTED:]:
            skipped_lines = page.link("all skipped lines", partial(self._show_skipped, NONE))
            page.line(dotted(muted(f"and {counted(len(rest), 'more source')}"), skipped_lines))
        for warning in warnings_of(sources)[:_MOST_LISTED]:
            page.note(joined(toned("▲", "warning"), warning))
        for name in sorted(self._session.options.left_out):
            page.table([(muted(f"{name} is left out"), page.link("restore", partial(self._restore, name)))], "*>")
        if recording.passed_over:
            page.section("Not read", f"{len(recording.passed_over):,}")
            for passed_over in recording.passed_over[:_MOST_LISTED]:
                page.line(muted(passed_over.sentence))

    def _add_source(self, page: Document, row: int, source: Source, *, is_elsewhere: bool) -> None:
        counts = {"also in another file": source.repeated, "outside the part read": source.cut}
        figures = [counted(source.records, "record"), *(f"{n:,} {words}" for words, n in counts.items() if n)]
        skipped = page.link(f"{source.skipped:,} skipped", partial(self._show_skipped, row)) if source.skipped else ""
        if is_elsewhere:  # and so are its skipped lines
            figures.insert(1, "none in this stretch")
            skipped = f"{source.skipped:,} skipped" * bool(source.skipped)
        page.table([(source.name, page.link("remove", partial(self._remove, row)))], "*>", apart=row > 0)
        page.note(dotted(*map(unbroken, figures), skipped, ", ".join(source.formats)))

    def _add_cut(self, page: Document, cut: Cut) -> None:
        if cut != Cut():
            page.section("Only a part was read", page.link("change", self.edit_options))
            page.facts(
                ("Since", "" if cut.since is None else format_time(cut.since)),
                ("Until", "" if cut.until is None else format_time(cut.until)),
                ("Namespaces", ", ".join(sorted(cut.namespaces))),
            )

    def _add_tests(self, page: Document, timeline: Timeline) -> None:
        tests, strings = timeline.tests, timeline.strings
        if not len(tests):
            return
        has_failed = tests.result == strings.find("fail")
        page.section("Tests", f"{has_failed.sum():,} of {len(tests):,} failed")
        rows = []
        for test in np.argsort(~has_failed, kind="stable")[:_MOST_LISTED]:
            name, result = strings[tests.name[test]], strings[tests.result[test]]
            span = Span(int(tests.start[test]), int(tests.end[test]))
            is_timed = NONE not in span
            rows.append(
                (
                    badge(result or "open", _RESULT_TONES.get(result, "muted")),
                    page.link(name, partial(self._jump, span)) if is_timed else name,
                    muted(format_duration(span.length) if is_timed else ""),
                )
            )
        page.table(rows, "<*>")

    def _add_clocks(self, page: Document, timeline: Timeline) -> None:
        processes = timeline.processes
        if len(timeline.recording.sources) < 2 or not len(processes):
            return
        page.section("Clocks", page.link("set", self.edit_options))
        for sentence in moved_clocks(timeline)[:_MOST_LISTED] or ["No log's times were shifted."]:
            page.note(sentence)

    def _jump(self, span: Span) -> None:
        self._state.set_view(padded(span))
        self._state.set_range(span)

    def _show_skipped(self, source: int) -> None:
        assert self._state.snapshot
        SkippedDialog(self._state.snapshot.timeline.recording, source, self).show()

    def _remove(self, row: int) -> None:
        sources, session = self._session.sources, self._session
        origin = session.inputs[sources[row].input]
        is_whole_input = sum(source.input == sources[row].input for source in sources) == 1
        inputs, options = session.wanted
        if len(sources) == 1:
            session.close()
        elif is_whole_input and not (isinstance(origin, Path) and origin.is_dir()):
            session.read_again([each for each in inputs if each != origin], options)
        else:
            session.read_again(inputs, replace(options, left_out=options.left_out | {sources[row].name}))

    def _restore(self, name: str) -> None:
        inputs, options = self._session.wanted
        self._session.read_again(inputs, replace(options, left_out=options.left_out - {name}))


def _headline(snapshot: Snapshot, sources: int) -> str:
    """There is room for two things, and what is amiss comes first."""
    recording = snapshot.timeline.recording
    limits = counted(len(snapshot.limits), "caveat") if snapshot.limits else ""
    skipped = f"{counted(len(recording.skipped), 'line')} skipped" if len(recording.skipped) else ""
    return ", ".join([each for each in (counted(sources, "source"), limits, skipped) if each][-2:])


def _add_metrics(page: Document, timeline: Timeline) -> None:
    """The pane is narrow, so what the logs show stands under each count."""
    tables = metric_tables(timeline)
    if tables:
        page.section(METRICS_TITLE)
    for table in tables:
        page.table([(toned(table.program, "strong"),)], "*", apart=True)
        page.note(table.period)
        rows: list[Sequence[str]] = [("", *map(muted, ("Reconciles", "Errors", "Retries")))] if table.rows else []
        for row in table.rows:
            rows.append((row.controller, row.reconciles, row.errors, row.retries))
            if row.logged != UNKNOWN:
                rows.append([*map(muted, ("↳ logged", row.logged, row.logged_errors, _BLANK))])
                rows.append([*map(muted, ("↳ inferred", row.inferred, _BLANK, _BLANK))])
        page.table(rows, "*>>>")
        for note in table.notes:
            page.line(note)
    if tables:
        page.note(METRICS_CAVEAT)


def _add_limits(page: Document, snapshot: Snapshot) -> None:
    if snapshot.limits:
        page.section("What limits the answer")
    if advice := first_advice(snapshot):
        page.line(advice.lead, page.link("Copy", partial(QApplication.clipboard().setText, advice.command)))
        page.block(advice.command, "code")
    for what, remedy in map(describe_limit, snapshot.limits):
        page.line(what)
        page.block(remedy, "advice")


def _call(action: Callable[[], object]) -> None:
    action()
