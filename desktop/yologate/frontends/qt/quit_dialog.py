"""Asks before quitting stops the commands that run in the background."""

from collections.abc import Sequence

from PySide6.QtWidgets import QDialog

from yologate.frontends.qt.theme import code_font
from yologate.frontends.qt.widgets.basic import Button, label, wrapped_label
from yologate.frontends.qt.widgets.layout import SPRING, across, down, frame, lay
from yologate.protocol.records import RunningCommand
from yologate.text.background_text import command_text
from yologate.text.translation import tr

_WIDTH = 480
_MAX_NAMED = 8


class QuitDialog(QDialog):
    def __init__(self, running: Sequence[RunningCommand]) -> None:
        super().__init__()
        self.setWindowTitle(tr("Quit Yologate?"))
        names = [command_text(it.command, it.ports) for it in running]
        lines = [wrapped_label(name) for name in names[:_MAX_NAMED]]
        for line in lines:
            line.setFont(code_font())
        if len(names) > _MAX_NAMED:
            lines.append(label(f"+{len(names) - _MAX_NAMED}", tone="muted"))
        self.keep = Button(tr("Keep running"), self.reject)
        self.quit = Button(tr("Stop and quit"), self.accept, "danger")
        text = tr("Quitting stops what is running in the background. What it has saved stays.")
        listed = frame(down(*lines), "code", x=10, y=8)
        lay(self, down(label(text), listed, across(SPRING, self.keep, self.quit), gap=12), 18, 16)
        self.setAccessibleDescription(" ".join([text, *names]))
        self.resize(_WIDTH, self.heightForWidth(_WIDTH))
        self.keep.setFocus()
