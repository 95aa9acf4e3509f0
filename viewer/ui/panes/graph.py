"""The trigger graph in the window: it follows the time range, the filter and the focus, and selects on the lanes."""

from dataclasses import replace
from functools import cache, partial
from typing import Final, NamedTuple

from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QHelpEvent,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QApplication,
    QGraphicsScene,
    QGraphicsView,
    QHBoxLayout,
    QPushButton,
    QToolTip,
    QVBoxLayout,
    QWidget,
)

from viewer.draw.graph import left_out, paint_legend, picture_of_item, why_empty
from viewer.draw.graph.item import GraphItem, rect
from viewer.draw.graph.layout import SMALLEST_SCALE, Wishes, compose
from viewer.draw.graph.selection import (
    Choice,
    Highlighted,
    choice_of,
    describe,
    highlighted_by_part,
    highlighted_by_rows,
    name_of,
    parts_showing,
)
from viewer.draw.graph.shapes import Card, Drawing, Member, Part, Ruler, font
from viewer.draw.theme import LIGHT, Theme
from viewer.model.snapshot import Finding, Stage
from viewer.model.units import counted
from viewer.queries.graph import Graph
from viewer.queries.parties import finding_in_focus, problems_of
from viewer.queries.story import Graphs
from viewer.report.excerpt import Excerpt
from viewer.ui.state import ViewState
from viewer.ui.state.following import FollowingPane
from viewer.ui.widgets.controls import button
from viewer.ui.widgets.text import tooltip

_MARGIN: Final = 8
_LARGEST_FIT: Final = 1.25
_ZOOM_LIMITS: Final = (0.25, 4.0)
_ZOOM_STEP: Final = 1.2
_HANDLE: Final = 24  # the corner of a card that opens and closes it
_TOOLTIP_MARGIN: Final = 4  # in lines: the first, the padding, and the offset that Qt adds
_STEPS: Final = {Qt.Key.Key_Right: 1, Qt.Key.Key_Down: 1, Qt.Key.Key_Left: -1, Qt.Key.Key_Up: -1}
_ZOOMS: Final = {Qt.Key.Key_Plus: _ZOOM_STEP, Qt.Key.Key_Equal: _ZOOM_STEP, Qt.Key.Key_Minus: 1 / _ZOOM_STEP}


class GraphView(QGraphicsView):
    """The graph's canvas: it fits, pans and zooms a drawing, and reports what the user points at."""

    hovered = Signal(object)  # a part, or None
    chosen = Signal(object)  # likewise
    toggled = Signal(object)  # a card to open or close, or its last row for more
    stepped = Signal(int)
    resized = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.item: GraphItem | None = None
        self._theme = LIGHT
        self._notice = ""
        self._is_zoomed = False
        self._pressed_at: QPointF | None = None
        self._is_dragging = False
        self._hovered: Part | None = None
        self.setScene(QGraphicsScene(self))
        self.setFrameShape(QGraphicsView.Shape.NoFrame)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setAccessibleName("Trigger graph")
        self.setMinimumHeight(60)
        self.viewport().setMouseTracking(True)

    def room(self) -> tuple[float, float]:
        return max(self.width() - 3 * _MARGIN, 100), max(self.height() - 2 * _MARGIN, 60)

    def show_item(self, item: GraphItem | None, notice: str = "") -> None:
        if self.item:
            self.scene().removeItem(self.item)
            self.item.deleteLater()  # on this thread, and not in whichever next collects garbage
        self.item, self._notice, self._hovered = item, notice, None
        if item:
            self.scene().addItem(item)
        self.setSceneRect(item.boundingRect() if item else QRectF(0, 0, 1, 1))
        if not (item and self._is_zoomed):
            self.fit()
        self.viewport().update()

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        self.setBackgroundBrush(QColor(theme.canvas))

    def fit(self) -> None:
        self._is_zoomed = False
        if self.item and self.item.drawing.cards:
            (width, height), drawing = self.room(), self.item.drawing
            scale = min(max(min(width / drawing.width, height / drawing.height), SMALLEST_SCALE), _LARGEST_FIT)
            self.setTransform(QTransform.fromScale(scale, scale))

    def place_of(self, part: Part) -> QPointF:
        """Where to click for it."""
        box = part.box
        y = box.y + part.head / 4 if isinstance(part, Card) else box.middle
        return self.viewportTransform().map(QPointF(box.x + box.width / 2, y))

    def bring_into_view(self, part: Part) -> None:
        self.ensureVisible(rect(part.box), _MARGIN, _MARGIN)

    def drawForeground(self, painter: QPainter, _: QRectF | QRect) -> None:
        painter.resetTransform()
        painter.setPen(QColor(self._theme.muted))
        area = self.viewport().rect().adjusted(24, 0, -24, 0)
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self._notice)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if not self._is_zoomed:
            self.fit()
        self.resized.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed_at, self._is_dragging = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is None:
            self._hover(self._part_at(event.position()))
            return
        moved = event.position() - self._pressed_at
        self._is_dragging |= moved.manhattanLength() >= QApplication.startDragDistance()
        if self._is_dragging:
            self._scroll_by(-moved)
            self._pressed_at = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        was_click = self._pressed_at is not None and not self._is_dragging
        self._pressed_at = None
        if was_click:
            part = self._part_at(event.position())
            (self.toggled if self._is_handle(part, event.position()) else self.chosen).emit(part)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        part = self._part_at(event.position())
        if part is None:
            self.fit()
        elif isinstance(part, Card) and not self._is_handle(part, event.position()):
            self.toggled.emit(part)

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._zoom(_ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())
        elif self.verticalScrollBar().maximum() > self.verticalScrollBar().minimum():
            super().wheelEvent(event)
        else:
            self._scroll_by(QPointF(-event.angleDelta().x() - event.angleDelta().y(), 0) / 2)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _STEPS and not event.modifiers() & Qt.KeyboardModifier.AltModifier:
            self.stepped.emit(_STEPS[key])
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space) and self.item:
            for part in self.item.marked:
                self.toggled.emit(part)
        elif key in _ZOOMS:
            self._zoom(_ZOOMS[key], QRectF(self.viewport().rect()).center())
        elif key == Qt.Key.Key_Home:
            self.fit()
        else:
            event.ignore()

    def viewportEvent(self, event: QEvent) -> bool:
        if not (isinstance(event, QHelpEvent) and self.item):
            return super().viewportEvent(event)
        part = self._part_at(QPointF(event.pos()))
        words = describe(self.item.drawing.graph, part) if part else ""
        # Above the graph, so that it does not cover what the pointer has just highlighted.
        height = (words.count("\n") + _TOOLTIP_MARGIN) * QFontMetrics(QToolTip.font()).lineSpacing()
        QToolTip.showText(self.mapToGlobal(QPoint(event.x(), -height)), tooltip(words), self)
        return True

    def _on_scene(self, place: QPointF) -> QPointF:
        return self.viewportTransform().inverted()[0].map(place)

    def _part_at(self, place: QPointF) -> Part | None:
        return self.item.part_at(self._on_scene(place)) if self.item else None

    def _is_handle(self, part: Part | None, place: QPointF) -> bool:
        if isinstance(part, Card):
            point = self._on_scene(place)
            return part.can_open and point.x() > part.box.right - _HANDLE and point.y() < part.box.y + _HANDLE
        return isinstance(part, Member) and part.is_rest

    def _hover(self, part: Part | None) -> None:
        if part is not self._hovered:
            self._hovered = part
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if part else Qt.CursorShape.ArrowCursor)
            self.hovered.emit(part)

    def _zoom(self, factor: float, around: QPointF) -> None:
        held = self._on_scene(around)
        scale = min(max(self.transform().m11() * factor, _ZOOM_LIMITS[0]), _ZOOM_LIMITS[1])
        self._is_zoomed = True
        self.setTransform(QTransform.fromScale(scale, scale))
        self._scroll_by(self.viewportTransform().map(held) - around)

    def _scroll_by(self, distance: QPointF) -> None:
        for bar, step in ((self.horizontalScrollBar(), distance.x()), (self.verticalScrollBar(), distance.y())):
            bar.setValue(bar.value() + round(step))


_FOOT: Final = 20
FOLDED_HEIGHT: Final = _FOOT + 4
_FIRST_ROWS: Final = 12
_MOST_ROWS: Final = 200  # beyond that the lanes and the filter serve better


class _Drawn(NamedTuple):
    drawing: Drawing
    highlighted: Highlighted
    has_something: bool  # to tell, at any time of the log
    is_part: bool  # the story of some findings


class GraphPane(FollowingPane):
    folded_changed = Signal()

    def __init__(self, state: ViewState, parent: QWidget | None = None) -> None:
        super().__init__(state, parent)
        self._graphs = cache(Graphs)
        self._findings: tuple[Finding, ...] = ()  # whose story it tells
        self._wants_all = False
        self.is_folded = False  # it has nothing to tell, and needs only a line
        self._ruler: Ruler | None = None
        self._wishes = Wishes()
        self._chosen: object = None  # the name of the part that the user clicked
        self._choice: Choice | None = None  # what that click set
        self._opened: object = None  # the name of the card to scroll to once it is drawn
        self._highlighted: Highlighted = frozenset()
        self._room = (0.0, 0.0)

        self.view = GraphView(self)
        self.everything = QPushButton(self)
        self.everything.setCheckable(True)
        self.everything.setProperty("role", "link")
        self.everything.setToolTip("Links that do not fit are left out, the rarest first")
        self.scope = button("", self._toggle_scope, "link")
        self._legend = QWidget(self)
        self.setFocusProxy(self.view)
        self._lay_out()

        self.view.hovered.connect(self._light)
        self.view.chosen.connect(self._choose)
        self.view.toggled.connect(self._toggle)
        self.view.stepped.connect(self._step)
        self.view.resized.connect(self._follow_size)
        self.everything.toggled.connect(self._show_everything)
        state.focus_changed.connect(self._follow_focus)
        state.selection_changed.connect(self._follow_selection)
        state.theme_changed.connect(self._follow_theme)
        self._follow_theme()

    @property
    def drawing(self) -> Drawing | None:
        return self.view.item.drawing if self.view.item else None

    @property
    def notice(self) -> str:
        """Why it is folded."""
        where = "in this finding " * bool(self._findings and self.state.focus)
        return f"No graph: the logs show nothing {where}that sets off anything else."

    @property
    def has_picture(self) -> bool:
        return bool(self.view.item) and not (self.busy or self.is_folded)

    def picture(self, scale: float = 1.0) -> QImage:
        """As on screen, with a title and a legend."""
        assert self.state.snapshot, "see has_picture"
        assert self.view.item
        return picture_of_item(self.view.item, Excerpt(self.state.snapshot, self.state.shown, self.state.span), scale)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(self.state.theme.canvas))
            if self.is_folded:
                painter.setFont(font())
                painter.setPen(QColor(self.state.theme.muted))
                painter.drawText(self._legend.geometry(), Qt.AlignmentFlag.AlignVCenter, self.notice)
            elif self.drawing:
                paint_legend(painter, QRectF(self._legend.geometry()), self.drawing, self.state.theme)

    def _lay_out(self) -> None:
        foot = QHBoxLayout()
        foot.setContentsMargins(10, 0, 8, 2)
        foot.setSpacing(8)
        foot.addWidget(self._legend, 1)
        for link in (self.everything, self.scope):
            foot.addWidget(link)
            link.setFont(font())
            link.setFixedHeight(_FOOT)
            link.hide()
        self._legend.setFixedHeight(_FOOT)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.view, 1)
        layout.addLayout(foot)

    def _forget(self) -> None:
        self._graphs, self._findings = cache(Graphs), ()
        self._wants_all &= self.state.continued
        self._wishes, self._chosen, self._choice = replace(self._wishes, rows={}), None, None
        self.view.show_item(None)
        self.everything.hide()
        self.scope.hide()
        self.update()

    def _refresh(self, excerpt: Excerpt) -> None:
        if excerpt.snapshot.stage < Stage.CAUSES:
            waiting = "The causes come once the logs are read to the end."
            self.view.show_item(None, waiting if self.state.is_preview else why_empty(excerpt))
            return
        ruler = self._ruler = self._ruler or Ruler()
        room = self._room = self.view.room()
        graphs_of, wishes, wants_all = self._graphs, self._wishes, self._wants_all
        focus = None if self._choice else self.state.focus
        chosen = finding_in_focus(excerpt.snapshot.findings, self.state.focus)
        if not self._choice:  # a click in the graph leaves it as it is
            is_opening = focus is None and excerpt.shown is None
            self._findings = (chosen,) if chosen else tuple(problems_of(excerpt.snapshot.findings) * is_opening)
        findings = self._findings

        def work() -> _Drawn:
            graphs = graphs_of(excerpt.timeline)
            has_story = bool(findings) and graphs.is_telling(findings)
            if has_story and not wants_all:
                drawing = compose(graphs.of(findings, excerpt.rows), room, ruler, wishes)
                return _Drawn(drawing, frozenset(), True, True)
            drawing = compose(Graph(graphs.network, excerpt.rows, focus), room, ruler, wishes)
            highlighted = highlighted_by_rows(drawing, focus) if focus else frozenset()
            return _Drawn(drawing, highlighted, has_story or (not chosen and graphs.is_telling(())), has_story)

        self._latest.run(work, partial(self._show, excerpt))

    def _show(self, excerpt: Excerpt, drawn: _Drawn) -> None:
        drawing, self._highlighted = drawn.drawing, drawn.highlighted
        self._fold(not (drawn.has_something or self._wants_all))
        back = ("Only this finding" if self.state.focus else "Only the problems") if drawn.is_part else "Hide"
        self.scope.setText(back if self._wants_all else "Whole graph")
        self.scope.setVisible(drawn.is_part or not drawn.has_something)
        self.view.show_item(GraphItem(drawing, self.state.theme), "" if drawing.cards else why_empty(excerpt))
        more = f"Show {counted(drawing.edges_left_out, 'more link')}"
        fewer = ": ".join(filter(None, [left_out(drawing), "Show fewer"]))
        self.everything.setText(fewer if self._wishes.everything else more)
        self.everything.setVisible(bool(drawing.edges_left_out or self._wishes.everything) and not self.is_folded)
        self._mark()
        if opened := self._part_named(self._opened):
            self.view.bring_into_view(opened)
        self._opened = None
        self.update()

    def _fold(self, is_folded: bool) -> None:
        if is_folded != self.is_folded:
            self.is_folded = is_folded
            self.view.setVisible(not is_folded)
            self.setAccessibleDescription(self.notice * is_folded)
            self.folded_changed.emit()

    def _toggle_scope(self) -> None:
        self._wants_all = not self._wants_all
        self.refresh_now()

    def _part_named(self, name: object) -> Part | None:
        return next((part for part in self.drawing.parts() if name_of(part) == name), None) if self.drawing else None

    def _mark(self) -> None:
        if item := self.view.item:
            is_own = self._choice and self._choice.item == self.state.selection
            part = self._part_named(self._chosen) if is_own else None
            item.marked = frozenset([part]) if part else parts_showing(item.drawing, self.state.selection)
            self._light(None)

    def _light(self, hovered: Part | None) -> None:
        if item := self.view.item:
            part = hovered or self._part_named(self._chosen)
            item.highlighted = highlighted_by_part(item.drawing, part) if part else self._highlighted
            item.update()

    def _choose(self, part: Part | None) -> None:
        if not self.drawing:
            return
        choice = choice_of(self.drawing.graph, part) if part else None
        self.state.select(choice.item if choice else None)
        self._chosen, self._choice, self._highlighted = part and name_of(part), choice, frozenset()
        if choice or self.state.focus:
            self.state.set_focus(choice.rows if choice else None)
        self.view.setAccessibleDescription(describe(self.drawing.graph, part) if part else "")
        self._mark()

    def _step(self, step: int) -> None:
        if self.drawing and (parts := self.drawing.parts()):
            now = self._part_named(self._chosen)
            part = parts[(parts.index(now) + step) % len(parts) if now else 0]
            self._choose(part)
            self.view.bring_into_view(part)

    def _toggle(self, part: Part) -> None:
        card = (
            next((card for card in self.drawing.cards if part in (card, *card.members)), None) if self.drawing else None
        )
        if card and isinstance(part, Card):
            rows = 0 if card.members else _FIRST_ROWS
        elif card and isinstance(part, Member) and part.is_rest:
            rows = min(4 * len(card.members), _MOST_ROWS)
        else:
            return
        self._wishes = replace(self._wishes, rows={**self._wishes.rows, card.group.key: rows})
        self._opened = name_of(card)
        self.refresh_now()

    def _show_everything(self, wanted: bool) -> None:
        self._wishes = replace(self._wishes, everything=wanted)
        self.refresh_now()

    def _follow_size(self) -> None:
        if self.view.room() != self._room:
            self.refresh_at_a_pause()

    def _follow_focus(self) -> None:
        if not (self._choice and self._choice.rows is self.state.focus):
            self._chosen = self._choice = None
            self._wants_all = False
            self.refresh_now()

    def _follow_selection(self) -> None:
        if self.isVisible():
            self._mark()
        else:
            self.refresh_now()

    def _follow_theme(self) -> None:
        self.view.set_theme(self.state.theme)
        if self.view.item:
            self.view.item.theme = self.state.theme
        self.update()
