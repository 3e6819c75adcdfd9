"""The first run: choose a model, watch the demo, or go on with neither."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from yologate.frontends.qt.widgets.basic import Button, GlyphLabel, label
from yologate.frontends.qt.widgets.layout import SPRING, card, down, lay, scrolling
from yologate.frontends.qt.window.settings.model_picker import ModelPicker
from yologate.frontends.qt.window.state import WindowState
from yologate.text.translation import tr


class SetUpPage(QWidget):
    wants_demo = Signal()
    skipped = Signal()

    def __init__(self, state: WindowState) -> None:
        super().__init__()
        about = tr(
            "An assistant that you can let run. Deleting, overwriting and sending always wait for your yes,"
            " and what it changes in your folder can be undone."
        )
        column = down(
            SPRING,
            GlyphLabel("shield", "accent", size=40),
            label(tr("Welcome to Yologate"), "hero"),
            label(about, tone="muted"),
            card(label(tr("Choose a model"), "title"), ModelPicker(state)),
            Button(tr("Watch the scripted demo, which needs no model"), self.wants_demo.emit, "choice", "play"),
            Button(tr("Go on without a model, and run !commands"), self.skipped.emit, "choice", "right"),
            SPRING,
            gap=10,
        )
        column.insertSpacing(4, 6)
        column.setStretch(column.count() - 1, 2)
        lay(self, down(scrolling(column, 520)))
