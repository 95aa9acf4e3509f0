"""How a load is going: its progress, its news, and bad input."""

from collections.abc import Callable
from typing import Final

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QSizePolicy, QWidget

from viewer.model.legible import shortened
from viewer.ui.loading.worker import Failed
from viewer.ui.state.session import Session
from viewer.ui.widgets.controls import STRETCH, button, column, frame, icon_button, row
from viewer.ui.widgets.text import menu_text, plain, plain_label
from viewer.ui.windows.crash import CrashDialog
from viewer.ui.windows.intake import title_of

_STEPS: Final = 1_000
_LONGEST_TEXT: Final = 56


class ProgressLine(QWidget):
    """How far a load has come, and the button that stops it. Visible only while there is one."""

    def __init__(self, session: Session, *, stacked: bool = False) -> None:
        super().__init__()
        self._session = session
        self._activity = plain_label(role="muted")
        self._bar = QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Progress")
        self._bar.setFixedWidth(420 if stacked else 140)
        cancel = button("Cancel", session.cancel, "link")
        if stacked:
            self.setLayout(column(self._bar, row(self._activity, STRETCH, cancel), spacing=8))
        else:
            self.setLayout(row(self._activity, self._bar, cancel))
        session.busy_changed.connect(self._reset)
        session.progressed.connect(self._advance)
        self.hide()

    def _reset(self) -> None:
        self._advance("Starting", 0)
        self.setVisible(self._session.busy)

    def _advance(self, activity: str, share: float) -> None:
        self._activity.setText(shortened(plain(activity), _LONGEST_TEXT) + (f"  {share:.0%}" if share else "…"))
        self._bar.setMaximum(_STEPS if share else 0)
        self._bar.setValue(round(share * _STEPS))


def loading_page(session: Session) -> QFrame:
    """Stands in for the panes until there is something to show."""
    title = plain_label(role="lead")
    session.busy_changed.connect(
        lambda: title.setText(shortened(plain(f"Opening {title_of(session.wanted[0])}"), _LONGEST_TEXT))
    )
    middle = column(STRETCH, title, ProgressLine(session, stacked=True), STRETCH, spacing=14)
    return frame("sheet", row(STRETCH, middle, STRETCH))


def waiting_page(session: Session) -> QFrame:
    """Stands in for the panes until a log that is followed has its first record."""
    title, reason = plain_label(role="lead"), plain_label(role="muted", wrap=True)

    def refresh() -> None:
        if session.live.feed and not session.state.snapshot:
            title.setText(shortened(plain(f"Waiting for records in {title_of(session.wanted[0])}"), _LONGEST_TEXT))
            lines = plain(session.live.news.status.waiting).splitlines() if session.live.news else []
            reason.setText("\n".join(shortened(line, _LONGEST_LINE) for line in lines[:_MOST_LINES]))

    session.live.changed.connect(refresh)
    return frame("sheet", row(STRETCH, column(STRETCH, title, reason, STRETCH, spacing=14), STRETCH))


_NEWS_MS: Final = 10_000
_MOST_LINES: Final = 4
_LONGEST_LINE: Final = 400

Offer = tuple[str, Callable[[], object]]


class Notice(QFrame):
    """A line across the window for news and bad input. Unlike a message box, it stands in nobody's way."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Notice")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.label = plain_label(wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.label.setMinimumWidth(1)
        self._offer: Offer | None = None
        self._holds: Callable[[], bool] | None = None
        self._offer_button = button("", self._take_offer, "link")
        self._expiry = QTimer(self, singleShot=True, interval=_NEWS_MS)
        self._expiry.timeout.connect(self.hide)
        layout = row(self.label, self._offer_button, icon_button("close", "Dismiss", self.hide), margins=(12, 5))
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.hide()

    def tell(self, text: str, offer: Offer | None = None) -> None:
        self._show(text, offer, "notice")
        self._expiry.start()

    def keep(self, text: str, offer: Offer | None = None) -> None:
        """News that stays until it is dismissed."""
        self._show(text, offer, "notice")
        self._expiry.stop()

    def warn(self, text: str, offer: Offer | None = None, holds: Callable[[], bool] | None = None) -> None:
        """Stays until it is dismissed, or until `review` finds that it no longer `holds`."""
        self._show(text, offer, "trouble")
        self._holds = holds
        self._expiry.stop()

    def review(self) -> None:
        if self._holds and not self._holds():
            self.hide()

    def show_failure(self, failure: Failed, holds: Callable[[], bool] | None = None) -> None:
        offer = ("Show report", lambda: CrashDialog(failure.trace, self.window()).show())
        self.warn(failure.sentence, offer if failure.trace else None, holds)

    def _show(self, text: str, offer: Offer | None, role: str) -> None:
        lines = [shortened(line, _LONGEST_LINE) for line in plain(text).splitlines()]
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES - 1 :] = [f"… and {len(lines) - _MOST_LINES + 1:,} more."]
        self.label.setText("\n".join(lines))
        self.setAccessibleDescription(self.label.text())
        self._offer, self._holds = offer, None
        self._offer_button.setText(menu_text(offer[0]) if offer else "")
        self._offer_button.setVisible(offer is not None)
        self.setProperty("role", role)
        self.style().polish(self)
        self.show()

    def _take_offer(self) -> None:
        self.hide()
        if self._offer:
            self._offer[1]()
