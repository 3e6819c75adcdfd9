"""A scrolling column of any length, in which only the visible rows have widgets."""

import bisect
import itertools
import time
from collections.abc import Callable, Iterable, Sequence

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QFrame, QWidget

from yologate.frontends.qt.theme import theme
from yologate.frontends.qt.widgets.basic import label
from yologate.frontends.qt.widgets.layout import COLUMN_WIDTH, down, frame
from yologate.frontends.qt.widgets.timers import SLICE_SECONDS, soon

_MARGIN = 16
# Rows this near the viewport have widgets too, so that Tab can reach them.
_OVERSCAN = 150
_LINE_HEIGHT = 18


class Row:
    # The room above it.
    gap = 10
    # Its widget holds the user's input, and so outlives being scrolled away.
    keeps_widget = False

    def __init__(self, height: int = 40) -> None:
        # A guess until it has been seen.
        self.height = height
        self.widget: QWidget | None = None

    def build(self) -> QWidget:
        raise NotImplementedError


class SimpleRow(Row):
    def __init__(self, make: Callable[[], QWidget], height: int = 40, gap: int = Row.gap) -> None:
        super().__init__(height)
        self._make, self.gap = make, gap

    def build(self) -> QWidget:
        return self._make()


def text_height(text: str) -> int:
    """A guess, for a row that has not been seen."""
    return _LINE_HEIGHT * (1 + max(text.count("\n"), len(text) // 100))


def heading_row(title: str, about: str) -> Row:
    return SimpleRow(lambda: frame(down(label(title, "title"), label(about, tone="muted"), gap=4), x=4), gap=20)


class RowList(QAbstractScrollArea):
    # The visible rows are in place.
    arranged = Signal()

    def __init__(self, name: str, follows: bool = False) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        # A bar that came and went would change the width, and so the heights that called for it.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.rows: list[Row] = []
        self._follows = self.following = follows
        self._built: set[Row] = set()
        # The view is held to a row, so that nothing jumps when rows above it come or get their true height.
        self._anchor: Row | None = None
        self._offset = self._position = 0
        self._timer = soon(self, self._arrange)
        self.bar = self.verticalScrollBar()
        self.bar.setSingleStep(28)
        self.bar.valueChanged.connect(self._scrolled)
        theme().changed.connect(self.rebuild)

    def insert(self, index: int, rows: Sequence[Row]) -> None:
        self.rows[index:index] = rows
        self.refresh()

    def remove(self, rows: Iterable[Row]) -> None:
        gone = set(rows)
        if not gone:
            return
        if self._anchor in gone:
            above = self.rows[: self.rows.index(self._anchor)]
            self._anchor = next((row for row in reversed(above) if row not in gone), None)
            self._offset = self._anchor.height + self._anchor.gap if self._anchor else 0
        self.rows = [row for row in self.rows if row not in gone]
        self._release(gone & self._built)
        self.refresh()

    def replace_all(self, rows: Sequence[Row]) -> None:
        """Keeps the scroll position."""
        self._release(self._built - set(rows))
        self.rows = list(rows)
        self._anchor, self._offset = None, self._position
        self.refresh()

    def clear(self) -> None:
        self._position, self.following = 0, self._follows
        self.replace_all([])

    def follow(self) -> None:
        self.following = True
        self.refresh()

    def hold(self) -> None:
        """Keeps what is visible where it is, though a row is about to grow."""
        self.following = False

    def refresh(self) -> None:
        self.start_if_shown(self._timer)

    def start_if_shown(self, timer: QTimer) -> None:
        if self.isVisible() and not timer.isActive():
            timer.start()

    def near_top(self) -> bool:
        return self.bar.value() < self.viewport().height()

    def near_bottom(self) -> bool:
        return self.bar.maximum() - self.bar.value() < self.viewport().height()

    def rebuild(self) -> None:
        self._release({row for row in self._built if not row.keeps_widget})
        self.refresh()

    def redraw(self, row: Row) -> None:
        self._release({row} & self._built)
        self.refresh()

    def _release(self, rows: set[Row]) -> None:
        for row in rows:
            if row.widget:
                if _has_focus(row.widget):
                    # Or Qt would hand it to the next widget, which may be a button that approves.
                    self.setFocus()
                row.widget.hide()
                row.widget.deleteLater()
                row.widget = None
        self._built -= rows

    def _scrolled(self, value: int) -> None:
        if value == self._position:
            return
        self._offset += value - self._position
        self._position = value
        if value == 0 and self.rows:
            self._anchor, self._offset = self.rows[0], 0
        self.following = self._follows and value == self.bar.maximum()
        self.refresh()

    def _compute_layout(self) -> tuple[list[int], int, range]:
        """Where each row starts, how far down the view is, and which rows are visible."""
        tops = list(itertools.accumulate([row.gap + row.height for row in self.rows], initial=0))
        room = self.viewport().height()
        end = max(0, tops[-1] + _MARGIN - room)
        held = self._offset + (tops[self.rows.index(self._anchor)] if self._anchor else 0)
        position = end if self.following else max(0, min(held, end))
        first = max(0, bisect.bisect_right(tops, position - _OVERSCAN) - 1)
        return tops, position, range(first, min(len(self.rows), bisect.bisect_left(tops, position + room + _OVERSCAN)))

    def _measure(self, row: Row, width: int) -> None:
        if not row.widget:
            row.widget = row.build()
            row.widget.setParent(self.viewport())
            row.widget.ensurePolished()
            self._built.add(row)
        widget = row.widget
        row.height = max(0, widget.heightForWidth(width) if widget.hasHeightForWidth() else widget.sizeHint().height())

    def _arrange(self) -> None:
        deadline = time.perf_counter() + SLICE_SECONDS
        width = min(COLUMN_WIDTH, self.viewport().width() - 2 * _MARGIN + self.bar.width())
        built_before = set(self._built)
        measured: set[Row] = set()
        while True:
            tops, position, visible = self._compute_layout()
            waiting = [self.rows[index] for index in visible if self.rows[index] not in measured]
            if not waiting:
                break
            if measured and time.perf_counter() > deadline and self._built != built_before:
                self._timer.start()
                break
            for row in reversed(waiting) if self.following else waiting:
                if row.widget or self._built == built_before or time.perf_counter() < deadline:
                    self._measure(row, width)
                    measured.add(row)
        self._place(tops, position, visible, width)
        if not self._timer.isActive():
            self._chain_focus(visible)
            self.arranged.emit()

    def _place(self, tops: list[int], position: int, visible: range, width: int) -> None:
        left = (self.width() - width) // 2
        for index in visible:
            row = self.rows[index]
            if row.widget:
                row.widget.setGeometry(left, tops[index] + row.gap - position, width, row.height)
                row.widget.show()
        hidden = self._built - {self.rows[index] for index in visible}
        self._release({row for row in hidden if not row.keeps_widget})
        for row in hidden:
            if row.widget:
                row.widget.move(left, self.height() + _OVERSCAN)
        held = next((index for index in visible if tops[index + 1] > position and self.rows[index].widget), None)
        self._anchor, self._offset = (None, position) if held is None else (self.rows[held], position - tops[held])
        self._position = position
        self.bar.blockSignals(True)
        self.bar.setRange(0, max(0, tops[-1] + _MARGIN - self.viewport().height()))
        self.bar.setPageStep(self.viewport().height())
        self.bar.setValue(position)
        self.bar.blockSignals(False)
        self.bar.setEnabled(self.bar.maximum() > 0)
        self.following = self._follows and position == self.bar.maximum()

    def _chain_focus(self, visible: range) -> None:
        last: QWidget = self
        for index in visible:
            if widget := self.rows[index].widget:
                for child in (widget, *widget.findChildren(QWidget)):
                    if child.focusPolicy() & Qt.FocusPolicy.TabFocus and not child.focusProxy():
                        QWidget.setTabOrder(last, child)
                        last = child

    def focusNextPrevChild(self, forwards: bool) -> bool:
        moved = super().focusNextPrevChild(forwards)
        focused = QApplication.focusWidget()
        if focused and self.viewport().isAncestorOf(focused):
            middle = focused.mapTo(self.viewport(), focused.rect().center()).y()
            if not 2 * _MARGIN < middle < self.viewport().height() - 2 * _MARGIN:
                self.bar.setValue(self.bar.value() + middle - self.viewport().height() // 2)
        return moved

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Home, Qt.Key.Key_End):
            self.bar.setValue(0 if event.key() == Qt.Key.Key_Home else self.bar.maximum())
        else:
            super().keyPressEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize, QEvent.Type.Show):
            self.refresh()
        return super().viewportEvent(event)


def _has_focus(widget: QWidget) -> bool:
    focused = widget.window().focusWidget()
    return focused is not None and (focused is widget or widget.isAncestorOf(focused))
