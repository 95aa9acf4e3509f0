"""What all windows share: the application, its settings, its theme, and their sizes from one run to the next."""

import gc
import signal
import sys
from functools import partial
from typing import Final, Self

from PySide6.QtCore import QByteArray, QObject, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from viewer.draw.theme import DARK, LIGHT
from viewer.ui.settings import Settings, default_path
from viewer.ui.state import ViewState
from viewer.ui.widgets.controls import add_command
from viewer.ui.widgets.icons import application_icon
from viewer.ui.widgets.style import dress
from viewer.ui.windows.crash import CrashReporter

_INTERVAL_MS: Final = 250


def collect_on_ui_thread(owner: QObject) -> None:
    """Python would collect cycles in whichever thread is running, and Qt crashes when a widget dies in another."""
    gc.disable()
    timer = QTimer(owner)
    timer.timeout.connect(_collect_what_is_due)
    timer.start(_INTERVAL_MS)


def _collect_what_is_due() -> None:
    due = [count > threshold for count, threshold in zip(gc.get_count(), gc.get_threshold(), strict=True)]
    if due[0]:
        gc.collect(2 if due[2] else 1 if due[1] else 0)


_FIRST_SIZE: Final = QSize(1600, 960)


def place(window: QWidget, settings: Settings, name: str) -> None:
    stored = QByteArray.fromBase64(settings.get(name, "").encode(errors="replace"))
    if not window.restoreGeometry(stored):
        size = _FIRST_SIZE.boundedTo(window.screen().availableSize())
        window.resize(size)
        if size != _FIRST_SIZE:
            window.setWindowState(Qt.WindowState.WindowMaximized)


def remember_place(window: QWidget, settings: Settings, name: str) -> None:
    settings.set(**{name: bytes(window.saveGeometry().toBase64().data()).decode()})


_SCHEMES: Final = {"system": Qt.ColorScheme.Unknown, "light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}
# Many calls into Qt give up the interpreter lock, and wait this long to get it back from a busy thread.
_SWITCH_SECONDS: Final = 0.0005


class Desktop(QObject):
    theme_changed = Signal()

    def __init__(self, application: QApplication, settings: Settings) -> None:
        super().__init__()
        self._application, self.settings = application, settings
        self._windows: list[QWidget] = []
        stored = settings.get("theme", "")
        self.scheme = stored if stored in _SCHEMES else "system"
        application.styleHints().setColorScheme(_SCHEMES[self.scheme])
        self.theme = DARK if self._wants_dark() else LIGHT
        dress(application, self.theme)
        application.styleHints().colorSchemeChanged.connect(self._follow_scheme)

    @classmethod
    def start(cls) -> Self:
        sys.setswitchinterval(_SWITCH_SECONDS)
        application = QApplication(["stormscope"])
        application.setApplicationDisplayName("Stormscope")
        application.setDesktopFileName("stormscope")
        application.setWindowIcon(application_icon())
        application.setStyle("Fusion")
        sys.excepthook = CrashReporter().report
        return cls(application, Settings(default_path()))

    def run(self, window: QWidget) -> int:
        ending = [signal.SIGINT, signal.SIGTERM]
        if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # not so under nohup
            ending.append(signal.SIGHUP)
        for number in ending:
            signal.signal(number, lambda *_: QTimer.singleShot(0, self._application.quit))
        collect_on_ui_thread(self)  # its timer also gives Python the chance to handle a signal in an idle window
        self.show(window)
        status = self._application.exec()
        # Qt is about to be torn down, and an export that is under way must finish.
        for number in ending:
            signal.signal(number, signal.SIG_IGN)
        return status

    def show(self, window: QWidget) -> None:
        """Keep a window alive until it is closed."""
        self._windows.append(window)
        window.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        window.destroyed.connect(partial(self._forget, window))
        window.show()

    def choose_scheme(self, scheme: str) -> None:
        self.scheme = scheme
        self.settings.set(theme=scheme)
        self._application.styleHints().setColorScheme(_SCHEMES[scheme])
        self._follow_scheme()

    def keep_themed(self, state: ViewState) -> None:
        state.set_theme(self.theme)
        link = self.theme_changed.connect(lambda: state.set_theme(self.theme))
        state.destroyed.connect(lambda: QObject.disconnect(link))

    def _forget(self, window: QWidget, *_: object) -> None:
        self._windows = [each for each in self._windows if each is not window]

    def _wants_dark(self) -> bool:
        # Not every platform lets a program choose its scheme, so the choice is not read back from Qt.
        if self.scheme == "system":
            return self._application.styleHints().colorScheme() == Qt.ColorScheme.Dark
        return self.scheme == "dark"

    def _follow_scheme(self) -> None:
        theme = DARK if self._wants_dark() else LIGHT
        if theme is not self.theme:
            self.theme = theme
            dress(self._application, theme)
            self.theme_changed.emit()


def add_themes(menu: QMenu, desktop: Desktop) -> None:
    themes = menu.addMenu("&Theme")
    group = QActionGroup(themes)
    for scheme in _SCHEMES:
        group.addAction(add_command(themes, f"&{scheme.capitalize()}", partial(desktop.choose_scheme, scheme)))
        group.actions()[-1].setCheckable(True)
    themes.aboutToShow.connect(lambda: group.actions()[list(_SCHEMES).index(desktop.scheme)].setChecked(True))
