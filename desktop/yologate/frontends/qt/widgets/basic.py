"""Small widgets: labels, buttons and banners. None of them reads its text as markup."""

import html
import re
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QEvent, QPoint, QSize, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import QApplication, QCheckBox, QFrame, QLabel, QMenu, QPushButton, QSizePolicy, QWidget

from yologate.frontends.qt.theme import colours, styled, theme
from yologate.frontends.qt.widgets.glyphs import glyph
from yologate.frontends.qt.widgets.layout import Stretched, across, lay
from yologate.text.formatting import one_line, visible
from yologate.text.translation import tr

ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)

W = TypeVar("W", bound=QWidget)
# A label wraps only between words, and would hide the end of a long path.
_LONG_WORD = re.compile(r"[^\s/]{32}(?=\S)")


def named(widget: W, name: str) -> W:
    widget.setAccessibleName(name)
    return widget


def tooltip_html(text: str) -> str:
    """A tool tip guesses whether it was given markup, so it always is."""
    return f'<p style="white-space: pre-wrap">{html.escape(visible(text[:1000]))}</p>'


def caption(text: str, width: int = 48) -> str:
    """Untrusted text for a button or a menu item, where & would mark a shortcut."""
    return one_line(text, width).replace("&", "&&")


def shortcut(owner: QWidget, keys: str, action: Callable[[], object]) -> None:
    """Works while the owner is visible."""
    QShortcut(QKeySequence(keys), owner).activated.connect(action)


def label(text: str = "", kind: str = "", tone: str = "", wrap: bool = True) -> QLabel:
    widget = styled(QLabel(textFormat=Qt.TextFormat.PlainText), kind=kind, tone=tone)
    widget.setText(text)
    if kind == "badge":
        widget.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    elif wrap:
        widget.setWordWrap(True)
        widget.setMinimumWidth(1)
    return widget


def wrapped_label(text: str, kind: str = "", tone: str = "") -> QLabel:
    """For untrusted text, none of which may be hidden."""
    widget = label(_LONG_WORD.sub("\\g<0>\u200b", one_line(text)), kind, tone)
    widget.setMinimumWidth(0)
    return widget


def tell(note: QLabel, text: str) -> None:
    """Sets a label's text, and hides the label while that is empty."""
    note.setText(visible(text))
    note.setVisible(bool(text))


class ElidedLabel(QLabel):
    """Untrusted text on one line, cut to the room that there is."""

    # For text that is still being written.
    keeps_end = False

    def __init__(self, text: str = "", kind: str = "", tone: str = "") -> None:
        super().__init__()
        styled(self, kind=kind, tone=tone)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setMinimumWidth(1)
        self.say(text)

    def say(self, text: str) -> None:
        self.setText(one_line(text[:300]))
        self.setToolTip(tooltip_html(text) if text else "")

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        cut = Qt.TextElideMode.ElideLeft if self.keeps_end else Qt.TextElideMode.ElideRight
        shown = self.fontMetrics().elidedText(self.text(), cut, room.width())
        with QPainter(self) as painter:
            painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, shown)


class GlyphLabel(QWidget):
    """An icon in one of the theme's colours, with the words that it stands for."""

    def __init__(self, name: str, tone: str, meaning: str = "", size: int = 16) -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.draw(name, tone, meaning)

    def draw(self, name: str, tone: str, meaning: str) -> None:
        self._name, self._tone = name, tone
        self.setAccessibleName(meaning)
        self.setToolTip(meaning)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            glyph(self._name, getattr(colours(), self._tone), self.width()).paint(painter, self.rect())


class Button(QPushButton):
    """With `icon_only`, the text is its tool tip and accessible name."""

    def __init__(
        self, text: str, action: Callable[[], object] | None, kind: str = "", icon: str = "", icon_only: bool = False
    ) -> None:
        super().__init__()
        styled(self, kind=kind)
        self._icon_only = icon_only
        # A click leaves the keyboard where it was, which is mostly in the message box.
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setIconSize(QSize(16, 16))
        self.say(text, icon, "on_accent" if kind in ("primary", "danger") else "muted")
        theme().changed.connect(self._recolour)
        if action:
            self.clicked.connect(lambda: action())

    def say(self, text: str, icon: str = "", tone: str = "muted") -> None:
        self._icon, self._tone = icon, tone
        self.setAccessibleName(text)
        if self._icon_only:
            self.setToolTip(tooltip_html(text))
        else:
            self.setText((" " if icon else "") + text.replace("&", "&&"))
        self._recolour()

    def _recolour(self) -> None:
        if self._icon:
            self.setIcon(glyph(self._icon, getattr(colours(), self._tone if self.isEnabled() else "muted")))

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.EnabledChange:
            self._recolour()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self.click()
        else:
            super().keyPressEvent(event)


class Indicator(Button):
    """A checkable button whose checked state follows the app's state, never a click."""

    def __init__(self, text: str, action: Callable[[], object], kind: str, icon: str, icon_only: bool = False) -> None:
        super().__init__(text, action, kind, icon, icon_only)
        self.setCheckable(True)

    def nextCheckState(self) -> None:
        pass


class MenuButton(Button):
    """Its menu is built each time it opens, so that it is up to date."""

    def __init__(self, opens_upwards: bool = False) -> None:
        super().__init__("", self._open, "flat")
        self._opens_upwards = opens_upwards

    def fill(self, menu: QMenu) -> None:
        raise NotImplementedError

    def _open(self) -> None:
        menu = QMenu(self.window())
        menu.setAccessibleName(self.accessibleName())
        menu.aboutToHide.connect(menu.deleteLater)
        self.fill(menu)
        size = menu.sizeHint()
        corner = self.mapToGlobal(
            QPoint(self.width() - size.width(), -size.height() if self._opens_upwards else self.height())
        )
        corner.setX(max(corner.x(), self.window().geometry().left()))
        menu.popup(corner)


class CheckBox(QCheckBox):
    def __init__(self, words: str) -> None:
        super().__init__(words)
        self.setAccessibleName(words)


class CopyButton(Button):
    def __init__(self, name: str, source: Callable[[], str]) -> None:
        super().__init__(name, self._copy, "flat", "copy", icon_only=True)
        self._name, self._source = name, source
        QApplication.clipboard().dataChanged.connect(self._reset)

    def _copy(self) -> None:
        QApplication.clipboard().setText(self._source())
        self.say(tr("Copied"), "tick", "safe")

    def _reset(self) -> None:
        if self._icon == "tick" and QApplication.clipboard().text() != self._source():
            self.say(self._name, "copy")


class Banner(QFrame):
    """A message that stays until it is dismissed or no longer holds."""

    def __init__(self, tone: str, shape: str = "") -> None:
        super().__init__()
        styled(self, kind="card", tone=tone, shape=shape)
        self.message = label(tone=tone)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        dismiss = Button(tr("Dismiss"), self.hide, "flat", "close", icon_only=True)
        lay(self, across(GlyphLabel("warning", tone), Stretched(self.message), dismiss), 10, 5)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.hide()

    def say(self, text: str) -> None:
        self.message.setText(visible(text[:2000]))
        self.setAccessibleName(self.message.text())
        self.setVisible(bool(text))
