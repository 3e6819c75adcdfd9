"""Rows, columns and frames, each made from its children in one call."""

from typing import NamedTuple, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QFrame, QHBoxLayout, QLayout, QScrollArea, QVBoxLayout, QWidget

from yologate.frontends.qt.theme import styled

# The widest that a column of text gets.
COLUMN_WIDTH = 780
# In `across` and `down`: takes up the room that is left.
SPRING = None
L = TypeVar("L", bound=QBoxLayout)


class Stretched(NamedTuple):
    """In `across` and `down`: the child that gets the room that is left."""

    child: QWidget | QLayout


Child = QWidget | QLayout | Stretched | None


def _fill_layout(layout: L, children: tuple[Child, ...], gap: int) -> L:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(gap)
    for given in children:
        child, stretch = (given.child, 1) if isinstance(given, Stretched) else (given, 0)
        if child is None:
            layout.addStretch(1)
        elif isinstance(child, QLayout):
            layout.addLayout(child, stretch)
        else:
            layout.addWidget(child, stretch)
    return layout


def across(*children: Child, gap: int = 8) -> QHBoxLayout:
    return _fill_layout(QHBoxLayout(), children, gap)


def down(*children: Child, gap: int = 8) -> QVBoxLayout:
    return _fill_layout(QVBoxLayout(), children, gap)


def lay(widget: QWidget, layout: QLayout, x: int = 0, y: int = 0) -> None:
    layout.setContentsMargins(x, y, x, y)
    widget.setLayout(layout)


def frame(layout: QLayout, kind: str = "", tone: str = "", x: int = 0, y: int = 0) -> QFrame:
    widget = styled(QFrame(), kind=kind, tone=tone)
    lay(widget, layout, x, y)
    return widget


def card(*children: Child) -> QFrame:
    return frame(down(*children), "card", x=16, y=14)


def centred(widget: QWidget, width: int = COLUMN_WIDTH) -> QHBoxLayout:
    widget.setMaximumWidth(width)
    layout = across(SPRING, widget, SPRING, gap=0)
    layout.setStretch(1, 1000)
    return layout


def scrolling(layout: QLayout, width: int) -> QScrollArea:
    """A centred column that scrolls when the window is too short for it."""
    inside = QWidget()
    lay(inside, centred(frame(layout), width), 20, 20)
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(inside)
    return area


def empty(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
