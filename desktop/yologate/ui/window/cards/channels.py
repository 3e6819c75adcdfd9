"""The chat channels: one card for each, and whether a chat may allow what crosses the boundary."""

from yologate.host.language import tr
from yologate.protocol import channels, events
from yologate.protocol.channels import ChannelState
from yologate.ui.window.cards.channels_form import ChannelCard
from yologate.ui.window.cards.live import LiveCard, SettingSwitch
from yologate.ui.window.parts import card, down, label, lay
from yologate.ui.window.session import Session


class ChannelsCard(LiveCard):
    def __init__(self, session: Session) -> None:
        super().__init__(session, channels.TOPIC)
        self.cards: dict[str, ChannelCard] = {}
        self._list = down(gap=14)
        approve = SettingSwitch(session, "approve_in_chat", tr("A yes from a chat can allow anything"))
        about = tr("Off, a chat can allow only routine work. Deleting, publishing and the like wait for the desktop.")
        rule = card(label(tr("Answers from chat"), "title"), approve, label(about, "small", "muted"))
        lay(self, down(self._list, rule, gap=14))

    def _is_news(self, event: events.Event) -> bool:
        return super()._is_news(event) or isinstance(event, events.Configured)

    def _load(self) -> None:
        self._questions.ask(channels.ListChannels(), self._draw)

    def _draw(self, states: list[ChannelState]) -> None:
        for state in states:
            if state.name not in self.cards:
                self.cards[state.name] = made = ChannelCard(self._session, state)
                self._list.addWidget(made)
            self.cards[state.name].draw(state)
