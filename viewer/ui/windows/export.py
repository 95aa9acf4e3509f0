"""Reports and pictures from the window, to files and to the clipboard. All of it is masked."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Final, Literal

from PySide6.QtCore import QObject, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QImage
from PySide6.QtWidgets import (
    QApplication,
    QButtonGroup,
    QCheckBox,
    QDialog,
    QDoubleSpinBox,
    QRadioButton,
    QVBoxLayout,
    QWidget,
)

from viewer.draw.graph import overall_drawing, picture_of
from viewer.draw.graph.shapes import Ruler
from viewer.draw.lanes.picture import overall_lanes, overall_picture
from viewer.draw.pictures import png_bytes
from viewer.draw.theme import Theme
from viewer.model.investigation import View
from viewer.model.units import counted, format_duration
from viewer.queries.filter import FilterError, apply_filter
from viewer.report import Excerpt, ReportError, markdown_report, spare, write_reports, write_whole
from viewer.report.notes import with_notes
from viewer.report.wording import describe_stretch
from viewer.saving import Copy, lone_copy
from viewer.ui.state import ViewState
from viewer.ui.state.background import Latest
from viewer.ui.widgets.controls import STRETCH, button, column, row
from viewer.ui.widgets.text import plain_label
from viewer.ui.windows.copy_dialog import CopyDialog
from viewer.ui.windows.intake import Mode, choose_paths
from viewer.ui.windows.main import MainWindow
from viewer.ui.windows.picture_note import with_note

Product = Literal["reports", "summary", "lanes", "graph"]

_PRODUCTS: Final[dict[Product, str]] = {
    "reports": "A folder of all &reports: HTML, Markdown, CSV, pictures and a trace",
    "summary": "The summary as &Markdown, for an issue",
    "lanes": "A picture of the &lanes",
    "graph": "A picture of the trigger &graph",
}


@dataclass(frozen=True)
class Order:
    product: Product
    everything: bool = False  # False: the current view and filter
    scale: float = 2.0
    stand_ins: bool = False
    copy: Copy | None = None  # with those, once the user has seen what is left in it


class ExportDialog(QDialog):
    """Asks what to export, how much of it, and at what scale."""

    copy_ordered = Signal(Order)
    save_ordered = Signal(Order)

    def __init__(self, state: ViewState, last: Order, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._products, self._extents = QButtonGroup(self), QButtonGroup(self)
        products = _choices("What", self._products, list(_PRODUCTS.values()), list(_PRODUCTS).index(last.product))
        everything = f"&Everything in {state.part}" if state.part else "&Everything"
        extents = _choices("How much", self._extents, [_view_words(state), everything], last.everything)
        self._scale = QDoubleSpinBox(minimum=0.5, maximum=8, singleStep=0.5, decimals=1, suffix=" ×", value=last.scale)
        self._scale.setAccessibleName("Picture scale")
        self._stand_ins = QCheckBox("Use stand-in &names for namespaces, objects, users, hosts and images")
        self._stand_ins.setChecked(last.stand_ins)
        self._copy = button("Copy", lambda: self._place(to_clipboard=True))
        save = button("Save…", lambda: self._place(to_clipboard=False), "primary")
        save.setDefault(True)
        scale = row(plain_label("Picture scale", role="heading"), self._scale, STRETCH, spacing=12)
        safety = plain_label("Secret values are masked in every export.", role="muted")
        closing = row(safety, 16, STRETCH, button("Cancel", self.reject), self._copy, save)
        self.setLayout(column(products, extents, scale, self._stand_ins, closing, margins=(20, 16), spacing=18))
        self._products.idToggled.connect(self._follow_product)
        self._follow_product()

    @property
    def _order(self) -> Order:
        product, everything = list(_PRODUCTS)[self._products.checkedId()], bool(self._extents.checkedId())
        return Order(product, everything, self._scale.value(), self._stand_ins.isChecked())

    def _follow_product(self) -> None:
        self._copy.setEnabled(self._order.product != "reports")
        self._scale.setEnabled(self._order.product != "summary")

    def _place(self, *, to_clipboard: bool) -> None:
        self.accept()
        (self.copy_ordered if to_clipboard else self.save_ordered).emit(self._order)


def _choices(heading: str, group: QButtonGroup, texts: list[str], chosen: int) -> QVBoxLayout:
    for number, text in enumerate(texts):
        choice = QRadioButton(text)
        choice.setChecked(number == chosen)
        group.addButton(choice, number)
    return column(plain_label(heading, role="heading"), *group.buttons(), spacing=6)


def _view_words(state: ViewState) -> str:
    length = format_duration(state.span.length) if state.span else "time"
    place = "selected" if state.range else "on screen"
    return f"The current &view: the {length} {place}" + (", as filtered" if state.shown else "")


_FILE_NAMES: Final = {"summary": "report.md", "lanes": "timeline.png", "graph": "graph.png"}
_PICTURES: Final[tuple[Product, ...]] = ("lanes", "graph")
_Pictures = dict[Product, QImage]
_Painters = dict[Product, Callable[[], QImage]]


class Exporter(QObject):
    """Carries out an export. Only the painting of pictures is on the UI thread, whose fonts it shares."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._state = window, window.session.state
        self._last = Order("reports")

    def ask(self) -> None:
        if self._window.is_analysed("export"):
            dialog = ExportDialog(self._state, self._last, self._window)
            dialog.copy_ordered.connect(partial(self._prepare, "Copy", self._copy))
            dialog.save_ordered.connect(partial(self._prepare, "Save…", self._ask_where))
            dialog.open()

    def copy_view(self, product: Product) -> None:
        if self._window.is_analysed("export"):
            self._prepare("Copy", self._copy, replace(self._last, product=product, everything=False))

    def _prepare(self, verb: str, then: Callable[[Order], None], order: Order) -> None:
        self._last, state, window = order, self._state, self._window
        if not order.stand_ins:
            then(order)
            return
        assert state.snapshot
        view = View(filter=window.workbench.filter_bar.text() if state.shown and not order.everything else "")
        try:
            apply_filter(state.snapshot.timeline, view.filter)
        except FilterError as mistake:
            window.notice.warn(f"Correct the filter first. {mistake.message}")
            return
        job = partial(lone_copy, state.snapshot, window.session.options, state.notes, view, True, False)
        dialog = CopyDialog(job, "Export with stand-in names", verb, state, window)
        dialog.approved.connect(lambda copies: then(replace(order, copy=copies[0])))
        dialog.failed.connect(window.notice.show_failure)
        dialog.open()

    def _copy(self, order: Order) -> None:
        if order.product == "summary":
            Latest(self).run(partial(markdown_report, self._excerpt(order)), self._copy_markdown)
        else:
            self._draw(order, self._copy_picture)

    def _copy_picture(self, pictures: _Pictures) -> None:
        [picture] = pictures.values()
        QApplication.clipboard().setImage(picture)
        self._window.say(f"Copied a picture of {picture.width():,} × {picture.height():,} pixels.")

    def _copy_markdown(self, text: str) -> None:
        QApplication.clipboard().setText(text)
        self._window.say("Copied the summary as Markdown.")

    def _ask_where(self, order: Order) -> None:
        name = _FILE_NAMES.get(order.product, "")
        mode, title = (Mode.AnyFile, "Save as") if name else (Mode.Directory, "Folder for the reports")
        choose_paths(
            self._window, self._window.desktop.settings, title, mode, lambda to: self._save(order, to[0]), name
        )

    def _save(self, order: Order, path: Path) -> None:
        excerpt, inputs = self._excerpt(order), [each for each in self._window.session.inputs if isinstance(each, Path)]

        def write(pictures: _Pictures) -> None:
            job = partial(_write, order.product, excerpt, pictures, path, inputs)
            Latest(self, must_finish=True).run(job, self._announce, self._fail)

        self._window.notice.tell(f"Writing to {path}…")
        self._draw(order, write)

    def _excerpt(self, order: Order) -> Excerpt:
        state = self._state
        assert state.snapshot
        if order.copy:
            snapshot = order.copy.snapshot
            text = snapshot.timeline.recording.investigation.view.filter
            shown = apply_filter(snapshot.timeline, text) if text else None
        else:
            snapshot, shown = with_notes(state.snapshot, state.notes), state.shown
        part = state.part
        if (overview := (log := self._window.session.long_log).overview) and overview.stretches:
            part = f"{describe_stretch(overview.stretches, log.number)}, with its margins"
        return Excerpt(snapshot, part=part) if order.everything else Excerpt(snapshot, shown, state.span, part=part)

    def _draw(self, order: Order, then: Callable[[_Pictures], None]) -> None:
        """As on screen, with the selection and its arrows; or else laid out anew, as a report has them."""
        workbench, excerpt, theme, ruler = self._window.workbench, self._excerpt(order), self._state.theme, Ruler()
        wanted = [each for each in _PICTURES if order.product in (each, "reports")]
        on_screen: _Painters = {}
        if not (order.everything or order.copy):
            on_screen["lanes"] = partial(workbench.lanes.picture, order.scale)
            if workbench.graph.has_picture:
                on_screen["graph"] = partial(workbench.graph.picture, order.scale)

        def lay_out() -> _Painters:
            return {each: on_screen.get(each) or _laid_out(each, excerpt, ruler, theme, order.scale) for each in wanted}

        def noted(picture: QImage) -> QImage:
            words = f"This covers only {excerpt.part}."
            return with_note(picture, words, theme, order.scale) if excerpt.part else picture

        def paint(painters: _Painters) -> None:
            try:
                pictures = {each: noted(painter()) for each, painter in painters.items()}
            except ReportError as error:
                self._fail(error)
            else:
                then(pictures)

        Latest(self).run(lay_out, paint, self._fail)

    def _announce(self, written: list[Path]) -> None:
        folder = written[0].parent
        words = f"Wrote {written[0]}." if len(written) == 1 else f"Wrote {counted(len(written), 'file')} to {folder}."
        self._window.notice.tell(words, ("Show folder", partial(QDesktopServices.openUrl, QUrl.fromLocalFile(folder))))

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, ReportError):
            raise error
        self._window.notice.warn(str(error))


def _laid_out(product: Product, excerpt: Excerpt, ruler: Ruler, theme: Theme, scale: float) -> Callable[[], QImage]:
    """Does the slow part, and gives what paints the result."""
    if product == "lanes":
        return partial(overall_picture, overall_lanes(excerpt.snapshot, excerpt.shown, excerpt.span), theme, scale)
    return partial(picture_of, overall_drawing(excerpt, ruler), excerpt, theme, scale)


def _write(product: Product, excerpt: Excerpt, pictures: _Pictures, path: Path, inputs: list[Path]) -> list[Path]:
    files = {_FILE_NAMES[each]: png_bytes(picture) for each, picture in pictures.items()}
    if product == "reports":
        folder = _unused_folder(path)
        return write_reports(excerpt.snapshot, folder, files, excerpt.shown, excerpt.span, part=excerpt.part)
    spare([path], inputs)
    return [write_whole(path, markdown_report(excerpt) if product == "summary" else files[_FILE_NAMES[product]])]


def _unused_folder(chosen: Path) -> Path:
    """The folder itself if it is empty, or else a new one in it, so that nothing is overwritten unasked."""
    with suppress(OSError):
        if not any(chosen.iterdir()):
            return chosen
    names = (f"stormscope-report{f'-{number}' * (number > 1)}" for number in count(1))
    return next(chosen / name for name in names if not os.path.lexists(chosen / name))
