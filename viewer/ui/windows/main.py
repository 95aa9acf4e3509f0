"""One set of logs in one window: the welcome page, the progress of a load, or the workbench."""

import gc
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Final

import pyqtgraph  # noqa: F401  (one piece, and too long a one, so it comes before the window)
from PySide6.QtCore import QMimeData, QObject, QTimer, Signal
from PySide6.QtGui import QAction, QCloseEvent
from PySide6.QtWidgets import QApplication, QMainWindow, QScrollBar, QStackedWidget

from viewer.model.inputs import Input, Options
from viewer.model.snapshot import Snapshot, Stage
from viewer.model.units import counted, counted_reconciles, format_duration, to_datetime
from viewer.queries.operations import operations_of
from viewer.ui.loading import Load
from viewer.ui.loading.live import Feed
from viewer.ui.loading.worker import Failed
from viewer.ui.state.background import Latest
from viewer.ui.state.session import Session
from viewer.ui.widgets.controls import column, frame
from viewer.ui.widgets.text import plain, plain_label
from viewer.ui.windows.desktop import Desktop, place, remember_place
from viewer.ui.windows.intake import DropTarget, Mode, choose_paths, inputs_in, title_of
from viewer.ui.windows.live import LiveBar
from viewer.ui.windows.overview import OverviewBar
from viewer.ui.windows.status import Notice, ProgressLine, loading_page, waiting_page
from viewer.ui.windows.welcome import Welcome

if TYPE_CHECKING:
    from viewer.record.recorder import Recorder
    from viewer.ui.windows.workbench import Panes, Workbench


_WITHOUT_QT: Final = ("viewer.report", "viewer.queries.filter", "viewer.queries.graph", "viewer.queries.diffs")
# PySide builds its classes on first use, which two threads must not do at once.
_WITH_QT: Final = (
    "viewer.ui.panes.graph",
    "viewer.draw.lanes.painting",
    "viewer.ui.panes.lanes",
    "viewer.ui.panes.tables",
    "viewer.ui.panes.inspector",
    "viewer.ui.windows.workbench",
)
_PAUSE_MS: Final = 1  # with none, Qt would run the next piece before it paints


def _preload(owner: QObject, *then: Callable[[], object]) -> None:
    """Imports the panes in pieces too short to stall the window. It stops if `owner` goes first."""
    steps: list[Callable[[], object]] = [*(partial(import_module, name) for name in _WITH_QT), _spare_modules, *then]

    def take_step(_: object = None) -> None:
        steps.pop(0)()
        if steps:
            QTimer.singleShot(_PAUSE_MS, owner, take_step)

    QTimer.singleShot(_PAUSE_MS, owner, lambda: Latest(owner).run(_import_without_qt, take_step))


def _import_without_qt() -> None:
    for name in _WITHOUT_QT:
        import_module(name)


def _spare_modules() -> None:
    """What has been imported stays, and walking it would make each full collection a stall."""
    if not gc.get_freeze_count():
        gc.freeze()


class MainWindow(QMainWindow):
    workbench_built = Signal()  # the workbench exists

    def __init__(self, desktop: Desktop, filter_text: str = "") -> None:
        super().__init__()
        self.desktop, self.session = desktop, Session(self, any_size=True)
        self._first_filter = filter_text
        self._workbench: Workbench | None = None
        self._asked: list[Sequence[Input]] = []  # each drop or choice that the user is yet to hear about
        desktop.keep_themed(self.session.state)
        self.notice, self.welcome, self._loading = Notice(), Welcome(), loading_page(self.session)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self._loading)
        self._waiting = waiting_page(self.session)
        self._pages.addWidget(self._waiting)
        self.live_bar = LiveBar(self.session, self.notice, self._pages, lambda folder: self.open([folder]))
        self.overview_bar = OverviewBar(self.session)
        self.setCentralWidget(frame("", column(self.live_bar, self.overview_bar, self.notice, self._pages)))
        self._totals, self.warning = plain_label(role="muted"), plain_label(role="warning")
        self._totals.setIndent(8)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().addWidget(self._totals)
        self.statusBar().addPermanentWidget(self.warning)
        self.statusBar().addPermanentWidget(ProgressLine(self.session))
        self._drops = DropTarget(self, self._drop_promise, self._take)
        self.tools: list[QAction] = []  # the menus add those of their commands that the toolbar shows too
        self._connect()
        place(self, desktop.settings, "window")
        self._turn_page()
        _preload(self, lambda: self._panes, lambda: self.workbench)

    @cached_property
    def _panes(self) -> "Panes":
        from viewer.ui.windows.workbench import Panes

        return Panes(self.session)

    @property
    def workbench(self) -> "Workbench":
        """Built soon after the window is up, or at once if it is needed earlier."""
        if self._workbench is None:
            from viewer.ui.windows.workbench import Workbench

            self._workbench = workbench = Workbench(self._panes, self.tools, self._pages)
            workbench.restore(self.desktop.settings)
            workbench.evidence.files_wanted.connect(self.ask_to_add)
            workbench.findings.copied.connect(self.say)
            workbench.inspector.copied.connect(self.say)
            workbench.filter_bar.set_text(self._first_filter)
            for bar in workbench.findChildren(QScrollBar):
                bar.actionTriggered.connect(self.session.state.explored)
            self._pages.addWidget(workbench)
            self._drops.claim_children()
            self.workbench_built.emit()
            QTimer.singleShot(1, self, self._turn_page)
        return self._workbench

    def follow(self, load: Load) -> None:
        """Show a load that began before the window."""
        self._asked = [load.inputs]
        self.session.follow(load)

    def keep_up_with(self, feed: Feed, recorder: "Recorder | None" = None) -> None:
        """Show logs as they grow. `recorder` is what writes them."""
        self.notice.hide()
        self.session.keep_up_with(feed)
        if recorder:
            self.live_bar.record_with(recorder)

    def follow_recorder(self, recorder: "Recorder") -> None:
        self.keep_up_with(Feed([recorder.plan.folder], Options()), recorder)

    def follow_open_logs(self) -> None:
        self.keep_up_with(Feed(*self.session.wanted))

    def open(self, inputs: Sequence[Input]) -> None:
        self._first_filter = ""
        if self._workbench:
            self._workbench.filter_bar.set_text("")
        self.notice.hide()
        self.session.open(inputs)
        self._asked = [inputs]

    def add(self, inputs: Sequence[Input]) -> None:
        if not self.session.wanted[0]:
            self.open(inputs)
            return
        self._asked = [*self._asked, inputs] if self.session.busy else [inputs]
        self.notice.hide()
        self.session.add(inputs)

    def ask_to_open(self, mode: Mode = Mode.ExistingFiles) -> None:
        choose_paths(self, self.desktop.settings, "Open logs", mode, self.open)

    def ask_to_add(self) -> None:
        choose_paths(self, self.desktop.settings, "Add logs to this timeline", Mode.ExistingFiles, self.add)

    def paste(self) -> None:
        self._take(QApplication.clipboard().mimeData() or QMimeData())

    def is_analysed(self, verb: str) -> bool:
        """Says so if not. Without its findings, a report or a saved file would read as a clean bill of health."""
        if self.session.state.snapshot and self.session.state.snapshot.stage == Stage.FINDINGS:
            return True
        was_busy = self.session.busy
        advice = "Try again in a moment." if was_busy else "Finish it with File › Read again."
        words = f"The analysis is not finished, so there is nothing to {verb} yet. {advice}"
        self.notice.warn(words, holds=lambda: self.session.busy == was_busy)
        return False

    def say(self, words: str) -> None:
        self.statusBar().showMessage(f"  {plain(words)}", 4_000)

    def closeEvent(self, event: QCloseEvent) -> None:
        remember_place(self, self.desktop.settings, "window")
        if self._workbench and self.session.state.snapshot:
            self._workbench.store(self.desktop.settings)
        self.hide()
        self.session.shut_down()
        super().closeEvent(event)

    def _connect(self) -> None:
        self.welcome.files_wanted.connect(self.ask_to_open)
        self.welcome.folder_wanted.connect(partial(self.ask_to_open, Mode.Directory))
        self.welcome.paths_chosen.connect(self.open)
        self.session.busy_changed.connect(self._turn_page)
        self.session.live.changed.connect(self._turn_page_if_empty)
        self.session.state.snapshot_changed.connect(self._turn_page)
        self.session.busy_changed.connect(self.notice.review)
        self.session.busy_changed.connect(self._report_if_unfinished)
        self.session.state.snapshot_changed.connect(self._review_notice_if_empty)
        self.session.opened.connect(self._report_opened)
        self.session.failed.connect(self._report_failure)

    def _turn_page_if_empty(self) -> None:
        if not self.session.state.snapshot:
            self._turn_page()

    def _review_notice_if_empty(self) -> None:
        if not self.session.state.snapshot:
            self.notice.review()

    def _turn_page(self) -> None:
        session, snapshot = self.session, self.session.state.snapshot
        self.setWindowTitle(plain(title_of(session.read_inputs)))
        self.statusBar().setVisible(bool(snapshot and self._workbench))
        if snapshot and self._workbench:
            self._totals.setText(_totals(snapshot))
            if self._pages.currentWidget() is not self.workbench:
                self._pages.setCurrentWidget(self.workbench)
                self.workbench.lanes.setFocus()
        elif snapshot or session.busy:
            self._pages.setCurrentWidget(self._loading)
        elif session.live.feed:
            self._pages.setCurrentWidget(self._waiting)
        else:
            self.welcome.show_recent(self.desktop.settings.recent())
            self._pages.setCurrentWidget(self.welcome)

    def _drop_promise(self) -> str:
        return (
            "Drop to add to this timeline" if self.session.wanted[0] else "Drop to open"
        ) + "\nLogs, kubectl watches, Events or audit logs"

    def _take(self, data: QMimeData) -> None:
        if inputs := inputs_in(data, self.session.wanted[0]):
            self.add(inputs)
        else:
            self.notice.warn("There is no text or file in that to read.")

    def _report_opened(self) -> None:
        session, asked, self._asked = self.session, self._asked, []
        assert session.state.snapshot
        read, passed_over = session.read_inputs, session.state.snapshot.timeline.recording.passed_over
        if paths := [each for each in read if isinstance(each, Path)]:
            self.desktop.settings.remember(paths)
        if passed_over and not set(read).issuperset(chain(*asked)):
            self.notice.warn("\n".join(each.sentence for each in passed_over))
        elif asked and len(read) > len(asked[-1]):
            self.notice.tell(
                f"Added {title_of(asked[-1])} to this timeline.", ("Open alone", partial(self.open, asked[-1]))
            )
        elif asked and passed_over:
            self.notice.tell(f"{counted(len(passed_over), 'file')} held nothing to read. Evidence says which.")

    def _report_failure(self, failure: Failed) -> None:
        """The next load speaks for itself."""
        self.notice.show_failure(failure, holds=lambda: not self.session.busy)

    def _report_if_unfinished(self) -> None:
        if self._has_stopped_early():
            offer = ("Read again", self.session.reload)
            self.notice.warn("The analysis stopped before the findings.", offer, self._has_stopped_early)

    def _has_stopped_early(self) -> bool:
        snapshot = self.session.state.snapshot
        return snapshot is not None and snapshot.stage < Stage.FINDINGS and not self.session.busy


def _totals(snapshot: Snapshot) -> str:
    timeline = snapshot.timeline
    silent = timeline.reconciles.silent
    reconciled = [counted_reconciles(len(silent), int(silent.sum()))] if len(silent) else []
    watched = len(operations_of(timeline)) - len(timeline.requests)
    counts = {
        "request": len(timeline.requests),
        "watched write": watched,
        "conflict": len(timeline.conflicts),
        "Event": len(timeline.events),
    }
    first = max(timeline.span.start, timeline.recording.cut.since or 0)  # start-up lines may lie long before a cut
    start = f"{format_duration(max(timeline.span.end - first, 0))} from {to_datetime(first):%Y-%m-%d %H:%M:%S} UTC"
    others = [counted(count, noun) for noun, count in counts.items() if count]
    return "  ·  ".join([*reconciled, *others, start])
