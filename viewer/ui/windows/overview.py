"""The bar above a window that shows one stretch of a long log: the whole, its findings, and the way to the rest."""

from functools import partial
from typing import Final

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QKeySequence, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QFrame, QMenu, QSizePolicy, QWidget

from viewer.draw.theme import mixed
from viewer.model.legible import shortened
from viewer.model.overview import Headline, Overview
from viewer.model.snapshot import Severity, Stage
from viewer.model.timeline import Span
from viewer.model.units import counted, format_duration, to_datetime
from viewer.ui.state.session import Session
from viewer.ui.widgets.controls import STRETCH, add_command, button, column, row
from viewer.ui.widgets.text import menu_text, plain_label, tooltip

_BARS_HEIGHT: Final = 30
_MARKS_HEIGHT: Final = 4
_LONGEST_HEADLINE: Final = 110
_MOST_IN_TOOLTIP: Final = 4


class OverviewBar(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._log = session, session.long_log
        self._sought: Headline | None = None
        self.setProperty("role", "bar")
        self.setAccessibleName("The whole log")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._earlier, self._later = (
            button("← Earlier", partial(self._step, -1)),
            button("Later →", partial(self._step, 1)),
        )
        for each, keys in ((self._earlier, "Alt+PgUp"), (self._later, "Alt+PgDown")):
            each.setShortcut(QKeySequence(keys))
            each.setToolTip(f"Open the neighbouring stretch ({keys})")
        self.title, self.words = plain_label(role="heading"), plain_label(role="muted")
        self.words.setMinimumWidth(1)
        self._findings = button("", lambda: None, "link")
        self._findings.setAccessibleName("Findings in the whole log")
        self._findings.setMenu(menu := QMenu(self))
        menu.aboutToShow.connect(partial(self._fill, menu))
        self.strip = _Strip(session)
        self.strip.chosen.connect(self._open)
        controls = row(self._earlier, self._later, 4, self.title, self.words, STRETCH, self._findings)
        self.setLayout(column(controls, self.strip, margins=(8, 4), spacing=4))
        self._log.changed.connect(self._refresh)
        session.busy_changed.connect(self._refresh)
        session.busy_changed.connect(self._choose_sought)
        self._refresh()

    def _refresh(self) -> None:
        overview, number = self._log.overview, self._log.number
        self.setVisible(overview is not None)
        if not overview:
            return
        count, whole = len(overview.stretches), overview.activity.span
        self._earlier.setEnabled(count > 0 and self._session.stretch_wanted > 0)
        self._later.setEnabled(self._session.stretch_wanted < count - 1)
        self._findings.setVisible(count > 0)
        if count:
            self.title.setText(f"Stretch {number + 1:,} of {count:,}")
            self.words.setText(f"{_clocks(overview.stretches[number])}, of {format_duration(whole.length)} in all")
            self._findings.setText(_tally(overview, self._log.is_surveying or self._session.busy))
        else:
            self.title.setText("Reading" if self._session.busy else "Not read to the end")
            words = "The lanes show only the start of the largest files"
            if overview.unfinished and _unread(overview):
                words += f". The hatched time still lacks {overview.unfinished.name}"
            self.words.setText(words)
        self.strip.update()

    def _step(self, by: int) -> None:
        self._open(self._session.stretch_wanted + by)

    def _open(self, number: int) -> None:
        self._sought = None
        if number != self._session.stretch_wanted:
            self._session.open_stretch(number)

    def _fill(self, menu: QMenu) -> None:
        menu.clear()
        for headline in self._log.overview.headlines if self._log.overview else ():
            add_command(menu, menu_text(_line(headline)), partial(self._go_to, headline))
        if menu.isEmpty():
            menu.addAction("None").setEnabled(False)

    def _go_to(self, headline: Headline) -> None:
        self._open(headline.stretch)
        self._sought = headline
        self._choose_sought()

    def _choose_sought(self) -> None:
        state, sought = self._session.state, self._sought
        if not sought or self._session.busy:
            return
        from viewer.ui.panes.finding_words import choose_finding

        self._sought = None
        if state.snapshot and state.snapshot.stage == Stage.FINDINGS and self._log.number == sought.stretch:
            for place, finding in enumerate(state.snapshot.findings):
                if (finding.kind, finding.subject) == (sought.kind, sought.subject):
                    choose_finding(state, place)
                    return


class _Strip(QWidget):
    """Records over all of the time, with failures at their foot, and the problems' times beneath."""

    chosen = Signal(int)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._log = session, session.long_log
        self.setAccessibleName("Records over the whole log")
        self.setFixedHeight(_BARS_HEIGHT + _MARKS_HEIGHT + 2)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        session.state.theme_changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        overview, theme = self._log.overview, self._session.state.theme
        if not overview:
            return
        activity, painter = overview.activity, QPainter(self)
        painter.fillRect(QRectF(0, 0, self.width(), _BARS_HEIGHT), QColor(theme.canvas))
        if overview.stretches:
            painter.fillRect(self._box(overview.stretches[self._log.number]), QColor(theme.highlight))
        most, width = max(activity.records, default=0) or 1, self.width() / max(len(activity.records), 1)
        for counts, colour in (
            (activity.records, mixed(theme.success, theme.canvas, 0.75)),
            (activity.failures, theme.error),
        ):
            for place, count in enumerate(counts):
                if count:
                    height = max((_BARS_HEIGHT - 3) * min(count / most, 1), 1)
                    painter.fillRect(QRectF(place * width, _BARS_HEIGHT - height, width, height), QColor(colour))
        if unread := _unread(overview):
            painter.fillRect(self._box(unread), QBrush(QColor(theme.muted), Qt.BrushStyle.BDiagPattern))
        for span in overview.stretches[1:]:
            painter.fillRect(QRectF(self._box(span).left(), 0, 1, _BARS_HEIGHT), QColor(theme.panel))
        for headline in (each for each in reversed(overview.headlines) if each.severity > Severity.INFO):
            ink = QColor(theme.error if headline.severity == Severity.CRITICAL else theme.warning)
            for box in map(self._box, headline.spans):
                painter.fillRect(QRectF(box.left(), _BARS_HEIGHT + 2, box.width(), _MARKS_HEIGHT), ink)
        if overview.stretches:
            painter.setPen(QPen(QColor(theme.accent), 2))
            painter.drawRect(self._box(overview.stretches[self._session.stretch_wanted]).adjusted(1, 1, -1, -1))
        painter.end()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        number, overview, lines = self._stretch_at(event.position()), self._log.overview, []
        if overview and number is not None:
            span = overview.stretches[number]
            here = [
                _line(each)
                for each in overview.headlines
                if any(own.start <= span.end and own.end >= span.start for own in each.spans)
            ]
            unknown = ["Not yet searched for findings"] * (number >= overview.surveyed)
            lines = [f"Open stretch {number + 1:,}: {_clocks(span)}", *here[:_MOST_IN_TOOLTIP], *unknown]
        self.setToolTip(tooltip("\n".join(lines)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (number := self._stretch_at(event.position())) is not None:
            self.chosen.emit(number)

    def _stretch_at(self, point: QPointF) -> int | None:
        overview = self._log.overview
        if not overview or not overview.stretches:
            return None
        whole = overview.activity.span
        return overview.stretch_at(whole.start + round(whole.length * point.x() / self.width()))

    def _box(self, span: Span) -> QRectF:
        assert self._log.overview
        whole = self._log.overview.activity.span
        left, right = ((time - whole.start) / whole.length * self.width() for time in span)
        return QRectF(left, 0, max(right - left, 3), _BARS_HEIGHT)


def _unread(overview: Overview) -> Span | None:
    """The time that other sources cover, and that the one being read has not reached."""
    whole, unfinished = overview.activity.span, overview.unfinished
    if not unfinished or unfinished.read_until >= whole.end:
        return None
    return Span(max(unfinished.read_until, whole.start), whole.end)


def _clocks(span: Span) -> str:
    start, end = map(to_datetime, span)
    last_day = f"{end:%Y-%m-%d} " * (start.date() != end.date())
    return f"{start:%Y-%m-%d %H:%M:%S} to {last_day}{end:%H:%M:%S} UTC"


def _line(headline: Headline) -> str:
    return f"{headline.severity.name.capitalize()}: {shortened(headline.words, _LONGEST_HEADLINE)}"


def _tally(overview: Overview, goes_on: bool) -> str:
    problems = counted(sum(each.severity > Severity.INFO for each in overview.headlines), "problem")
    if overview.surveyed == len(overview.stretches):
        return f"{problems} in the whole log"
    if not overview.surveyed:
        return "Searching the whole log…" if goes_on else "The whole log was not searched"
    searched = f"{overview.surveyed:,} of {len(overview.stretches):,} stretches"
    return f"Searched {searched}: {problems} so far…" if goes_on else f"The search stopped after {searched}: {problems}"
