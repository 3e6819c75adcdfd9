"""Text that can be selected, wraps anywhere, and is as tall as it needs."""

import math

from PySide6.QtCore import QByteArray, QPoint, QSize, Qt, QUrl
from PySide6.QtGui import QCursor, QDesktopServices, QFocusEvent, QKeyEvent, QResizeEvent, QTextOption, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QTextBrowser, QToolTip

from yologate.frontends.qt.theme import code_font, reading_font, styled
from yologate.frontends.qt.widgets.basic import tooltip_html
from yologate.frontends.qt.widgets.layout import COLUMN_WIDTH
from yologate.frontends.qt.widgets.markdown_html import style_sheet, to_html
from yologate.text.formatting import visible
from yologate.text.translation import tr

_SCROLL_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown, Qt.Key.Key_Home, Qt.Key.Key_End)


def _is_web_url(address: QUrl) -> bool:
    return address.scheme() in ("http", "https") and bool(address.host())


class TextView(QTextBrowser):
    def __init__(self, name: str, text: str = "", tone: str = "", code: bool = False) -> None:
        super().__init__()
        styled(self, kind="bare", tone=tone)
        self._heights: dict[int, int] = {}
        self._natural = 0
        self.setAccessibleName(name)
        self.setOpenLinks(False)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        # So that it can be measured at a width that it does not have yet.
        self.setLineWrapMode(QTextBrowser.LineWrapMode.FixedPixelWidth)
        self._wrap_at(COLUMN_WIDTH)
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.document().setDocumentMargin(0)
        self.setFont(code_font() if code else reading_font())
        if code:
            self.setTabStopDistance(4 * self.fontMetrics().horizontalAdvance(" "))
        self.anchorClicked.connect(self._open)
        self.highlighted.connect(self._show_address)
        self.show_plain(text)

    def show_plain(self, text: str) -> None:
        self.setPlainText(visible(text))
        self._changed()

    def show_markdown(self, text: str) -> None:
        self.document().setDefaultStyleSheet(style_sheet())
        self.document().setIndentWidth(24)
        self.setHtml(to_html(text))
        self._changed()

    def shrink_to_fit(self) -> None:
        """Asks for no more width than its longest line."""
        self.ensurePolished()
        self._wrap_at(COLUMN_WIDTH)
        self._natural = math.ceil(self.document().idealWidth()) + 2
        self.updateGeometry()

    def _changed(self) -> None:
        self._heights.clear()
        self.updateGeometry()

    def _wrap_at(self, width: int) -> None:
        if width != self.lineWrapColumnOrWidth():
            self.setLineWrapColumnOrWidth(width)

    def heightForWidth(self, width: int) -> int:
        if width not in self._heights:
            self._wrap_at(max(1, width))
            self._heights[width] = math.ceil(self.document().size().height())
            if self.isVisible():
                self._wrap_at(self.width())
        return self._heights[width]

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._wrap_at(self.width())
        super().resizeEvent(event)

    def sizeHint(self) -> QSize:
        return QSize(self._natural or 400, self.fontMetrics().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(1, 1)

    def loadResource(self, kind: int, name: QUrl | str) -> QByteArray:
        # Given nothing at all, Qt would go on to read the file itself.
        return QByteArray()

    def focusNextPrevChild(self, forwards: bool) -> bool:
        moved = super().focusNextPrevChild(forwards)
        cursor = self.textCursor()
        cursor.setPosition(cursor.selectionEnd())
        self._show_address(QUrl(cursor.charFormat().anchorHref() if self.hasFocus() else ""))
        return moved

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Reached by keyboard, it gets a caret to show that, and to select with."""
        flags = Qt.TextInteractionFlag.TextBrowserInteraction
        if event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            flags |= Qt.TextInteractionFlag.TextSelectableByKeyboard
        self.setTextInteractionFlags(flags)
        super().focusInEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _SCROLL_KEYS and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            event.ignore()
        else:
            super().keyPressEvent(event)

    def _open(self, address: QUrl) -> None:
        if _is_web_url(address):
            QDesktopServices.openUrl(address)

    def _show_address(self, address: QUrl) -> None:
        if address.isEmpty():
            QToolTip.hideText()
            return
        # Encoded, so that a look-alike host shows for what it is.
        shown = bytes(address.toEncoded().data()).decode()
        if not _is_web_url(address):
            shown = tr("{address} (only web addresses are opened)", address=shown)
        where = QCursor.pos() if self.underMouse() else self.mapToGlobal(self.cursorRect().bottomLeft() + QPoint(0, 4))
        QToolTip.showText(where, tooltip_html(shown), self)
