"""Files in the window: those waiting to be sent, those that came with a message, and choosing where one goes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, Signal
from PySide6.QtWidgets import QFileDialog, QFrame, QWidget

from yologate.frontends.qt.widgets.basic import Button, ElidedLabel, GlyphLabel, label
from yologate.frontends.qt.widgets.layout import SPRING, across, down, empty, frame, lay
from yologate.text.formatting import one_line
from yologate.text.translation import tr

_LISTED = 4


def local_files(data: QMimeData) -> list[str]:
    return [url.toLocalFile() for url in data.urls() if url.isLocalFile()]


def file_dialog(parent: QWidget, title: str, folder: str = "") -> QFileDialog:
    """To be shown with `show`, not modally: a request's dialog has to stay answerable meanwhile."""
    picker = QFileDialog(parent, title, folder)
    # Qt has no translation of these two, nor of the details' word for a folder.
    picker.setLabelText(QFileDialog.DialogLabel.LookIn, tr("Look in:"))
    picker.setLabelText(QFileDialog.DialogLabel.FileType, tr("Type:"))
    picker.setViewMode(QFileDialog.ViewMode.List)
    picker.finished.connect(picker.deleteLater)
    return picker


def pick_workspace(parent: QWidget, folder: str, picked: Callable[[str], object], title: str = "") -> None:
    picker = file_dialog(parent, title or tr("Choose the folder to work in"), folder)
    picker.setFileMode(QFileDialog.FileMode.Directory)
    picker.setOption(QFileDialog.Option.ShowDirsOnly)
    picker.fileSelected.connect(picked)
    picker.show()


def save_as(parent: QWidget, name: str, write: Callable[[Path], object], failed: Callable[[str], object]) -> None:
    def save(path: str) -> None:
        try:
            write(Path(path))
        except OSError as error:
            failed(tr("{path} cannot be used: {cause}", path=path, cause=error))

    picker = file_dialog(parent.window(), tr("Save as"), str(Path.home()))
    picker.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    picker.selectFile(name)
    picker.fileSelected.connect(save)
    picker.show()


def file_lines(paths: Sequence[str], button: Callable[[str], QWidget] | None = None) -> QFrame:
    lines = down(gap=2)
    for path in paths:
        line = across(GlyphLabel("file", "muted"), ElidedLabel(Path(path).name), gap=6)
        if button:
            line.addWidget(button(path))
        lines.addLayout(line)
    return frame(lines)


class AttachedFiles(QWidget):
    """What the next message of each conversation will carry."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._waiting: dict[str, list[str]] = {}
        self._conversation = ""
        self._lines = down(gap=0)
        lay(self, self._lines, 12)
        self.hide()

    @property
    def paths(self) -> list[str]:
        return self._waiting.get(self._conversation, [])

    def open(self, conversation: str) -> None:
        self._conversation = conversation
        self._draw()

    def add(self, paths: Sequence[str], conversation: str = "") -> None:
        to = conversation or self._conversation
        self._waiting[to] = list(dict.fromkeys([*self._waiting.get(to, []), *paths]))
        self._draw()

    def take(self) -> list[str]:
        taken = self._waiting.pop(self._conversation, [])
        self._draw()
        return taken

    def _remove(self, path: str) -> None:
        self.paths.remove(path)
        self._draw()

    def _remover(self, path: str) -> Button:
        name = tr("Remove {name}", name=one_line(Path(path).name, 60))
        return Button(name, partial(self._remove, path), "flat", "close", icon_only=True)

    def _draw(self) -> None:
        empty(self._lines)
        self._lines.addWidget(file_lines(self.paths[:_LISTED], self._remover))
        if len(self.paths) > _LISTED:
            more = label(tr("{count} files in all", count=len(self.paths)), "small", "muted", wrap=False)
            self._lines.addWidget(frame(across(more, SPRING, Button(tr("Remove all"), self.take, "flat"))))
        self.setVisible(bool(self.paths))
        self.changed.emit()
