"""The switch for desktop control, and what switching it on means."""

from msgspec.structs import replace
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from yologate.host.language import tr
from yologate.protocol import commands, events
from yologate.protocol.settings import Settings
from yologate.ui.window.parts import card, down, label, lay, named
from yologate.ui.window.session import Questions, Session


class DesktopCard(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._bridge, self._questions = session.bridge, Questions(self, session.bridge)
        words = tr("Let the assistant operate other applications")
        self._switch = named(QCheckBox(words), words)
        self._switch.clicked.connect(self._save)
        meaning = (
            tr("Undo cannot take back what it does there, so you allow each application for each task."),
            tr("It can then see that application and type into its fields. What it sees goes to the model."),
            tr("Anything that may send, submit, delete or buy asks first, with a picture, in yolo too."),
            tr("It never reads password fields or operates Yologate. The hotkey stops it at once."),
            tr("On Linux it needs X11, and switches on the desktop's accessibility support."),
        )
        lines = down(*(label(line, "small", "muted") for line in meaning), gap=4)
        lay(self, down(card(label(tr("Desktop control"), "title"), self._switch, lines)))
        session.bridge.happened.connect(self._hear)

    def showEvent(self, event: QShowEvent) -> None:
        self._load()

    def _load(self) -> None:
        self._questions.ask(commands.GetSettings(), self._draw)

    def _hear(self, event: events.Event) -> None:
        if isinstance(event, events.Configured):
            self._draw(event.settings)

    def _draw(self, settings: Settings) -> None:
        self._switch.setChecked(settings.desktop_control)

    def _save(self, is_on: bool) -> None:
        def failed(cause: str) -> None:
            self._switch.setChecked(not is_on)
            self._bridge.failed.emit(cause)

        def save(stored: Settings) -> None:
            self._questions.ask(commands.SaveSettings(replace(stored, desktop_control=is_on)), lambda _: None, failed)

        self._questions.ask(commands.GetSettings(), save, failed)
