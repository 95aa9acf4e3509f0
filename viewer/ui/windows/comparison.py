"""The verdict on a change, beside both timelines on one relative axis."""

from functools import partial
from typing import Final, NamedTuple

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QStackedWidget, QWidget

from viewer.findings.compare import Comparison, Fate, FindingChange, Trend, compare
from viewer.model.inputs import Options
from viewer.model.snapshot import Severity, Stage
from viewer.pipeline import memory_warning
from viewer.report import markdown_comparison
from viewer.report.document import Document, Tone, badge, joined, muted, stacked, toned
from viewer.report.findings import caveats_of, cells_of, known_figures, verdict_of
from viewer.report.wording import kind_title
from viewer.samples import bundled_samples
from viewer.saving import Copy, copies_with_stand_ins
from viewer.ui.panes.filter_bar import FilterBar
from viewer.ui.panes.finding_words import choose_finding, sentences
from viewer.ui.panes.inspector import Inspector
from viewer.ui.panes.lanes import LanesPane, share_axis
from viewer.ui.panes.page_view import PageView
from viewer.ui.state.background import Latest
from viewer.ui.state.session import Session
from viewer.ui.widgets.controls import STRETCH, Panel, add_command, button, column, frame, icon_button, row, splitter
from viewer.ui.widgets.text import menu_text, plain, plain_label
from viewer.ui.windows.copy_dialog import CopyDialog
from viewer.ui.windows.desktop import Desktop, add_themes, place, remember_place
from viewer.ui.windows.intake import DropTarget, Mode, choose_paths, distinct_titles, inputs_in
from viewer.ui.windows.status import Notice, ProgressLine, loading_page

# One run of a comparison: its name, the ways to choose it, and its lanes.


_FILTER_WIDTH: Final = 440


class Side(Panel):
    def __init__(self, desktop: Desktop, title: str) -> None:
        super().__init__(title)
        self._desktop, self._title = desktop, title
        self.session = Session(self)
        desktop.keep_themed(self.session.state)
        self.notice, self.lanes = Notice(), LanesPane(self.session.state, compact=True)
        self.menu = self._make_menu()
        self._empty, self._loading = self._invitation(), loading_page(self.session)
        self._pages = QStackedWidget()
        for page in (self._empty, self._loading, self.lanes):
            self._pages.addWidget(page)
        chooser = icon_button("open", f"Choose the run {title.lower()}", lambda: None)
        chooser.setMenu(self.menu)
        chooser.setPopupMode(chooser.ToolButtonPopupMode.InstantPopup)
        self.filter_bar = FilterBar(self.session.state)
        self.filter_bar.setMinimumWidth(_FILTER_WIDTH)
        self.set_body(frame("", column(self.notice, self._pages)), self.filter_bar, ProgressLine(self.session), chooser)
        DropTarget(self, lambda: f"Drop to open as the run {title.lower()}", self._take).claim_children()
        self.session.busy_changed.connect(self._turn_page)
        self.session.state.snapshot_changed.connect(self._turn_page)
        self.session.failed.connect(self.notice.show_failure)
        self.session.busy_changed.connect(self._warn_of_memory)
        self.session.opened.connect(self._report_opened)

    def _make_menu(self) -> QMenu:
        menu = QMenu(f"Run &{self._title}", self)
        add_command(menu, "Open &files…", partial(self._ask, Mode.ExistingFiles))
        add_command(menu, "Open f&older…", partial(self._ask, Mode.Directory))
        self._samples = menu.addMenu("Open &sample")
        for sample in bundled_samples():
            add_command(self._samples, menu_text(sample.title), partial(self.session.open, [sample.path]))
        return menu

    def _invitation(self) -> QWidget:
        words = plain_label(f"Drop the logs from {self._title.lower()} the change here", role="lead")
        words.setAlignment(Qt.AlignmentFlag.AlignCenter)
        sample = button("Open sample…", lambda: self._samples.popup(sample.mapToGlobal(sample.rect().bottomLeft())))
        files = button("Open files…", partial(self._ask, Mode.ExistingFiles), "primary")
        buttons = row(STRETCH, files, button("Open folder…", partial(self._ask, Mode.Directory)), sample, STRETCH)
        return frame("sheet", column(frame("dropzone", column(STRETCH, words, 14, buttons, STRETCH)), margins=(20, 20)))

    def _ask(self, mode: Mode) -> None:
        choose_paths(self, self._desktop.settings, f"Open the run {self._title.lower()}", mode, self.session.open)

    def _take(self, data: QMimeData) -> None:
        if inputs := inputs_in(data, ()):
            self.session.open(inputs)

    def _turn_page(self) -> None:
        session = self.session
        waiting = self._loading if session.busy else self._empty
        self.filter_bar.setEnabled(session.state.snapshot is not None)
        self._pages.setCurrentWidget(self.lanes if session.state.snapshot else waiting)

    def _warn_of_memory(self) -> None:
        if self.session.busy and (warning := memory_warning(*self.session.wanted, "This window shows all of a run")):
            self.notice.warn(f"{warning} The command 'stormscope compare' needs less.")

    def _report_opened(self) -> None:
        assert self.session.state.snapshot
        self.notice.hide()
        if passed_over := self.session.state.snapshot.timeline.recording.passed_over:
            self.notice.warn("\n".join(each.sentence for each in passed_over))


# What changed between two runs, as a page.


_TREND_TONES: Final[dict[Trend, Tone]] = {Trend.BETTER: "accent", Trend.WORSE: "error"}
_FATE_TONES: Final[dict[Fate, Tone]] = {Fate.NEW: "error", Fate.KEPT: "warning", Fate.GONE: "accent"}
_MOST_LISTED: Final = 100


class FindingOn(NamedTuple):
    side: int
    row: int


def summary_page(comparison: Comparison) -> Document:
    page = Document()
    verdict, *rest = sentences(verdict_of(comparison))
    page.title("", toned(verdict, _TREND_TONES.get(comparison.trend, "strong")))
    page.line(*rest)
    for caveat in caveats_of(comparison):
        page.line(muted(caveat))
    page.section("Figures")
    rows: list[tuple[str, ...]] = [("", muted("Before"), muted("After"), "")]
    for figure in known_figures(comparison):
        title, before, after, change = cells_of(figure)
        tone = None if comparison.mismatch else _TREND_TONES.get(figure.trend)
        rows.append((title, before, after, badge(change, tone) if tone and change else muted(change)))
    page.table(rows, "*>>>")
    if changes := comparison.findings:
        page.section("Findings", f"the first {_MOST_LISTED} of {len(changes):,}" * (len(changes) > _MOST_LISTED))
        page.table([_cells(page, comparison, change) for change in changes[:_MOST_LISTED]], "<*")
    return page


def _cells(page: Document, comparison: Comparison, change: FindingChange) -> tuple[str, str]:
    finding, side = change.finding, int(change.after is not None)
    row = (comparison.before, comparison.after)[side].findings.index(finding)
    severities = dict.fromkeys(each.severity.name.lower() for each in (change.before, change.after) if each)
    heading = joined(page.link(kind_title(finding.kind), FindingOn(side, row)), muted(" → ".join(severities)))
    tone: Tone = "muted" if finding.severity == Severity.INFO else _FATE_TONES[change.fate]
    return badge(change.fate.value, tone), stacked(heading, muted(finding.subject))


class ComparisonWindow(QMainWindow):
    def __init__(self, desktop: Desktop) -> None:
        super().__init__()
        self._desktop, self._latest = desktop, Latest(self)
        self.comparison: Comparison | None = None
        self.sides = Side(desktop, "Before"), Side(desktop, "After")
        share_axis(*(side.lanes for side in self.sides))
        self.summary = PageView(self.sides[0].session.state, "What changed")
        self.summary.followed.connect(self._choose)
        self._panel = Panel("What changed")
        self._panel.set_body(self.summary, icon_button("copy", "Copy as Markdown", self._copy_markdown))
        self.inspectors = QStackedWidget()
        self.inspectors.hide()
        for number, side in enumerate(self.sides):
            self.inspectors.addWidget(Inspector(side.session.state, f"Inspector: {side.accessibleName().lower()}"))
            side.session.state.selection_changed.connect(partial(self._inspect, number))
            side.session.state.snapshot_changed.connect(self._compare)
            side.filter_bar.box.textChanged.connect(partial(self._filter_alike, self.sides[1 - number]))
        lanes = splitter(Qt.Orientation.Vertical, *self.sides)
        lanes.setSizes([50_000, 50_000])
        self._columns = columns = splitter(Qt.Orientation.Horizontal, self._panel, lanes, self.inspectors)
        columns.setSizes([360, 1_000, 320])
        columns.setStretchFactor(1, 1)
        self.setCentralWidget(columns)
        self._fill_menus()
        place(self, desktop.settings, "comparison")
        self._compare()

    def closeEvent(self, event: QCloseEvent) -> None:
        remember_place(self, self._desktop.settings, "comparison")
        self.hide()
        for side in self.sides:
            side.session.shut_down()
        super().closeEvent(event)

    def _fill_menus(self) -> None:
        file, edit, view = (self.menuBar().addMenu(name) for name in ("&File", "&Edit", "&View"))
        for side in self.sides:
            file.addMenu(side.menu)
        file.addSeparator()
        add_command(file, "&Close", self.close, "Ctrl+W")
        add_command(file, "&Quit", QApplication.closeAllWindows, "Ctrl+Q")
        add_command(edit, "Copy as &Markdown", self._copy_markdown, "Ctrl+Shift+M")
        add_command(edit, "Copy as &picture", self._copy_picture, "Ctrl+Shift+L")
        edit.addSeparator()
        add_command(edit, "Use stand-in &names…", self._use_stand_ins)
        add_command(view, "&Filter the lanes", self.sides[0].filter_bar.setFocus, "/")
        add_command(view, "&Clear selection", self._clear_selection, "Esc")
        add_themes(view, self._desktop)

    def _name_runs(self) -> None:
        names = distinct_titles([side.session.inputs for side in self.sides])
        self.setWindowTitle(plain(" against ".join(name or "…" for name in names)))
        for side, name in zip(self.sides, names, strict=True):
            side.note.setText(plain(name))

    def _compare(self) -> None:
        self._name_runs()
        snapshots = [side.session.state.snapshot for side in self.sides]
        self.comparison = None
        self._latest.cancel()
        self._panel.note.clear()
        page = Document()
        page.line(muted("Once both runs are read, this shows their figures, and the findings gone, new and kept."))
        self.summary.show_page(page)
        finished = [snapshot for snapshot in snapshots if snapshot and snapshot.stage == Stage.FINDINGS]
        if len(finished) == len(snapshots):
            self._latest.run(partial(compare, *finished), self._show)

    def _show(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.summary.show_page(summary_page(comparison))

    def _choose(self, finding: FindingOn) -> None:
        choose_finding(self.sides[finding.side].session.state, finding.row)

    def _filter_alike(self, other: Side, text: str) -> None:
        """One filter holds for the lanes of both runs, and each counts its own matches."""
        if other.filter_bar.text() != text:
            other.filter_bar.box.setText(text)

    def _inspect(self, number: int) -> None:
        if self.sides[number].session.state.selection:
            self.sides[1 - number].session.state.select(None)
            self.inspectors.setCurrentIndex(number)
        self.inspectors.setVisible(any(side.session.state.selection for side in self.sides))

    def _clear_selection(self) -> None:
        for side in self.sides:
            side.session.state.set_range(None)
            side.session.state.select(None)
            side.session.state.set_focus(None)

    def _use_stand_ins(self) -> None:
        """In the window itself, and so in all that is copied from it."""

        def show(copies: list[Copy]) -> None:
            for side, copy in zip(self.sides, copies, strict=True):
                side.session.show((), Options(), copy.snapshot)

        if self.comparison:
            sessions = [side.session for side in self.sides]
            runs = [(snapshot, each.options) for each in sessions if (snapshot := each.state.snapshot)]
            dialog = CopyDialog(
                partial(copies_with_stand_ins, runs),
                "Use stand-in names",
                "Use them",
                self.sides[0].session.state,
                self,
            )
            dialog.approved.connect(show)
            dialog.failed.connect(self.sides[0].notice.show_failure)
            dialog.open()

    def _copy_markdown(self) -> None:
        if self.comparison:
            QApplication.clipboard().setText(markdown_comparison(self.comparison))
            self._panel.note.setText("copied as Markdown")

    def _copy_picture(self) -> None:
        self._panel.note.clear()
        QApplication.clipboard().setPixmap(self._columns.grab())
        self._panel.note.setText("copied as a picture")
