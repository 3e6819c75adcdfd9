"""The chat channels: one card for each, and whether a chat may allow what crosses the boundary."""

from msgspec.structs import replace
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from yologate.host.language import tr
from yologate.protocol import channels, commands, events
from yologate.protocol.channels import ChannelState
from yologate.protocol.settings import Settings
from yologate.ui.window.cards.channels_form import ChannelCard
from yologate.ui.window.parts import card, down, label, lay, named
from yologate.ui.window.session import Questions, Session


class ChannelsCard(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._questions = session, Questions(self, session.bridge)
        self.cards: dict[str, ChannelCard] = {}
        self._list = down(gap=14)
        words = tr("A yes from a chat can allow anything")
        self._approve = named(QCheckBox(words), words)
        self._approve.clicked.connect(self._save)
        about = tr("Off, a chat can allow only routine work. Deleting, publishing and the like wait for the desktop.")
        rule = card(label(tr("Answers from chat"), "title"), self._approve, label(about, "small", "muted"))
        lay(self, down(self._list, rule, gap=14))
        session.bridge.happened.connect(self._hear)

    def showEvent(self, event: QShowEvent) -> None:
        self._load()

    def _hear(self, event: events.Event) -> None:
        is_news = event == events.Changed(channels.TOPIC) or isinstance(event, events.Configured | events.Reset)
        if is_news and self.isVisible():
            self._load()

    def _load(self) -> None:
        self._questions.ask(channels.ListChannels(), self._draw)
        self._questions.ask(commands.GetSettings(), lambda settings: self._approve.setChecked(settings.approve_in_chat))

    def _draw(self, states: list[ChannelState]) -> None:
        for state in states:
            if state.name not in self.cards:
                self.cards[state.name] = made = ChannelCard(self._session, state)
                self._list.addWidget(made)
            self.cards[state.name].draw(state)

    def _save(self, is_on: bool) -> None:
        def failed(cause: str) -> None:
            self._approve.setChecked(not is_on)
            self._session.bridge.failed.emit(cause)

        def save(stored: Settings) -> None:
            self._questions.ask(commands.SaveSettings(replace(stored, approve_in_chat=is_on)), lambda _: None, failed)

        self._questions.ask(commands.GetSettings(), save, failed)
