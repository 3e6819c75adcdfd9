"""The chat channels: one card for each, and whether a chat may allow what crosses the boundary."""

from yologate.frontends.channels import commands
from yologate.frontends.channels.commands import ChannelState
from yologate.frontends.channels.settings import ChatSettings
from yologate.frontends.channels.settings_form import ChannelCard
from yologate.frontends.qt.widgets.basic import card, down, label, lay
from yologate.frontends.qt.window.settings.live_card import LiveCard, SettingSwitch
from yologate.frontends.qt.window.state import WindowState
from yologate.protocol import events
from yologate.text.translation import tr


class ChannelsCard(LiveCard):
    def __init__(self, session: WindowState) -> None:
        super().__init__(session, commands.TOPIC)
        self.cards: dict[str, ChannelCard] = {}
        self._list = down(gap=14)
        approve = SettingSwitch(session, "approve_in_chat", tr("A yes from a chat can allow anything"), ChatSettings)
        about = tr("Off, a chat can allow only routine work. Deleting, publishing and the like wait for the desktop.")
        rule = card(label(tr("Answers from chat"), "title"), approve, label(about, "small", "muted"))
        lay(self, down(self._list, rule, gap=14))

    def _is_news(self, event: events.Event) -> bool:
        return super()._is_news(event) or isinstance(event, events.Configured)

    def _load(self) -> None:
        self._questions.ask(commands.ListChannels(), self._draw)

    def _draw(self, states: list[ChannelState]) -> None:
        for state in states:
            if state.name not in self.cards:
                self.cards[state.name] = made = ChannelCard(self._session, state)
                self._list.addWidget(made)
            self.cards[state.name].draw(state)
