"""A line beneath an exported picture, which travels without the window that says what it shows."""

from typing import Final

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter

from viewer.draw.theme import Theme

_TEXT_HEIGHT: Final = 12  # points, as are the next
_MARGIN: Final = 8
_WRAPPED: Final = Qt.TextFlag.TextWordWrap


def with_note(picture: QImage, words: str, theme: Theme, scale: float) -> QImage:
    """`scale` is the picture's pixels per point."""
    font, margin = QFont(), _MARGIN * scale
    font.setPixelSize(round(_TEXT_HEIGHT * scale))
    box = QRectF(margin, picture.height() + margin, picture.width() - 2 * margin, 0)
    box.setHeight(QFontMetricsF(font).boundingRect(box, _WRAPPED, words).height())
    noted = picture.copy(0, 0, picture.width(), round(box.bottom() + margin))
    noted.setDevicePixelRatio(1)
    with QPainter(noted) as painter:
        painter.fillRect(noted.rect().adjusted(0, picture.height(), 0, 0), QColor(theme.panel))
        painter.setFont(font)
        painter.setPen(QColor(theme.text))
        painter.drawText(box, _WRAPPED, words)
    noted.setDevicePixelRatio(picture.devicePixelRatio())
    return noted
