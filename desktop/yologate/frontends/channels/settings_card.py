"""The chat channels: one card for each, and whether a chat may allow what crosses the boundary."""

import time
from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QWidget

from yologate.frontends.channels import commands as channels
from yologate.frontends.channels.channel_type import ChannelGuide
from yologate.frontends.channels.commands import ChannelState, PairingCode
from yologate.frontends.channels.settings import ChannelSettings, ChatSettings, with_channel
from yologate.frontends.qt.theme import styled
from yologate.frontends.qt.widgets.basic import Button, CheckBox, CopyButton, label, named, tell
from yologate.frontends.qt.widgets.fields import ChoiceField, form
from yologate.frontends.qt.widgets.layout import SPRING, Stretched, across, card, down, frame, lay
from yologate.frontends.qt.widgets.timers import soon
from yologate.frontends.qt.window.settings.live_card import LiveCard, SettingSwitch
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.protocol import commands, events
from yologate.protocol.commands import Command, R
from yologate.protocol.settings import Settings
from yologate.text.formatting import one_line, visible
from yologate.text.translation import tr

_TONES = {"connected": "safe", "down": "danger"}


def _step(number: int, text: str) -> QWidget:
    words = label(text, "small")
    words.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return frame(across(down(label(f"{number}.", "small", "muted", wrap=False), SPRING), Stretched(words), gap=6))


class ChannelCard(QWidget):
    """One channel's state, the vendor's steps, its credentials, and pairing."""

    def __init__(self, window: WindowState, state: ChannelState) -> None:
        super().__init__()
        self._questions, self._state = OpenRequests(self, window.bridge), state
        self._unfold = Button(tr("Set up"), lambda: self._fold(self._set_up.isVisible()))
        self._status, self._outcome = label(tone="muted"), label(kind="small")
        self._set_up = self._build_set_up(state.guide)
        self._pairing = self._build_pairing()
        self.setAccessibleName(" / ".join(state.guide.services) or state.guide.label)
        heading = across(label(self.accessibleName(), "title", wrap=False), SPRING, self._unfold)
        lay(self, down(card(heading, self._status, self._set_up, self._outcome, self._pairing)))
        self._fold(True)
        self._tell("")

    def _build_set_up(self, guide: ChannelGuide) -> QWidget:
        self._service = ChoiceField(tr("Service"), guide.services)
        self._app_id = named(QLineEdit(), guide.app_id_name)
        self._secret = named(QLineEdit(echoMode=QLineEdit.EchoMode.Password), guide.secret_name)
        self._template = named(QLineEdit(placeholderText=tr("Optional")), guide.template_name)
        self._secret.returnPressed.connect(self._save)
        rows: list[QWidget] = [self._service] if guide.services else []
        rows += [field for field in (self._app_id, self._secret, self._template) if field.accessibleName()]
        remove = channels.RemoveChannel(self._state.name)
        self._remove = Button(tr("Remove"), lambda: self._send(remove, lambda _: self._fold(True)))
        buttons = across(
            self._remove, SPRING, Button(tr("Test"), self._test), Button(tr("Save"), self._save, "primary")
        )
        steps = down(*(_step(*step) for step in enumerate(guide.steps, 1)), gap=4)
        kept = label(tr("The secret is kept in the system keyring, never in a file."), "small", "muted")
        return frame(down(steps, form(*rows), kept, buttons, gap=10))

    def _build_pairing(self) -> QWidget:
        self._owner = label()
        self._pair = Button(tr("Get a pairing code"), self._get_code, "primary")
        self._unpair = Button(tr("Unpair"), lambda: self._send(channels.UnpairChannel(self._state.name)))
        self._code = label(kind="hero", wrap=False)
        self._how = label()
        self._code_box = frame(down(self._how, across(self._code, CopyButton(tr("Copy"), self._code.text), SPRING)))
        self._code_box.hide()
        self._expiry = soon(self, self._end_code)
        self._every_request = CheckBox(tr("Send me the requests of every conversation"))
        self._every_request.clicked.connect(self._save_every_request)
        row = across(Stretched(self._owner), self._pair, self._unpair)
        self._chats = label(kind="small", tone="muted")
        self._person = named(QLineEdit(placeholderText=tr("Someone to send messages to")), tr("Person's name"))
        self._person.returnPressed.connect(self._invite)
        guests = across(self._person, Button(tr("Invite"), self._invite))
        self._once_paired = frame(down(self._every_request, self._chats, guests))
        return frame(down(row, self._once_paired, self._code_box))

    def draw(self, state: ChannelState) -> None:
        self._state, is_set_up, is_paired = state, state.settings is not None, state.owner is not None
        styled(self._status, tone=_TONES.get(state.status, "muted")).setText(visible(state.detail))
        owner = tr("Paired with {name}.", name=one_line(state.owner)) if state.owner else tr("Paired.")
        self._owner.setText(owner if is_paired else tr("Nobody is obeyed until you pair."))
        self._secret.setPlaceholderText(tr("Empty keeps the stored secret") if is_set_up else "")
        self._every_request.setChecked(bool(state.settings and state.settings.every_request))
        self._pair.setVisible(not is_paired)
        self._chats.setText(tr("Conversations: {ids}", ids=one_line(", ".join(state.conversations))))
        for widget in (self._unpair, self._once_paired):
            widget.setVisible(is_paired)
        for part in (self._remove, self._pairing):
            part.setVisible(is_set_up)
        if not state.is_pairing:
            self._end_code()
        self._name_fold()

    def _fold(self, is_folded: bool) -> None:
        settings = self._state.settings or ChannelSettings()
        services = self._state.guide.services
        if services and settings.base_url not in services.values():
            self._service.offer(services | {settings.base_url: settings.base_url})
        self._service.choose(settings.base_url)
        self._app_id.setText(settings.app_id)
        self._template.setText(settings.card_template)
        self._secret.clear()
        self._set_up.setHidden(is_folded)
        self._name_fold()

    def _name_fold(self) -> None:
        opening = tr("Change") if self._state.settings else tr("Set up")
        self._unfold.say(opening if self._set_up.isHidden() else tr("Hide"))

    def _tell(self, text: str, tone: str = "muted") -> None:
        tell(styled(self._outcome, tone=tone), text)

    def _send(self, command: Command[R], then: Callable[[R], object] = lambda _: None) -> None:
        self._tell("")
        self._questions.forget()
        self._questions.ask(command, then, lambda cause: self._tell(cause, "danger"))

    def _entered(self) -> ChannelSettings:
        stored = self._state.settings or ChannelSettings()
        base_url = str(self._service.value()) if self._state.guide.services else stored.base_url
        return replace(stored, app_id=self._app_id.text(), base_url=base_url, card_template=self._template.text())

    def _test(self) -> None:
        self._send(channels.TryChannel(self._state.name, self._entered(), self._secret.text()), self._worked)
        self._tell(tr("Checking…"))

    def _save(self) -> None:
        self._send(channels.SetUpChannel(self._state.name, self._entered(), self._secret.text()), self._saved)
        self._tell(tr("Checking…"))

    def _worked(self, bot: str) -> None:
        self._tell(tr("It works. The bot is {name}.", name=one_line(bot, 100)), "safe")

    def _saved(self, bot: str) -> None:
        # It stays unfolded: some steps come after saving.
        self._secret.clear()
        self._worked(bot)

    def _get_code(self) -> None:
        self._how.setText(tr("Send this code to the bot, in a direct chat, within five minutes:"))
        self._send(channels.PairChannel(self._state.name), self._show_code)

    def _invite(self) -> None:
        self._how.setText(tr("Have them send this code to the bot, in a direct chat, within five minutes:"))
        self._send(channels.InviteToChannel(self._state.name, self._person.text()), self._show_code)

    def _show_code(self, pairing: PairingCode) -> None:
        self._code.setText(pairing.code)
        self._code_box.show()
        self._expiry.start(max(0, round((pairing.expires - time.time()) * 1000)))

    def _end_code(self) -> None:
        if not self._code_box.isHidden():
            self._expiry.stop()
            self._code.clear()
            self._code_box.hide()
            if self._state.was_code_taken:
                self._person.clear()
                self._fold(True)
            elif self._state.settings:
                self._tell(tr("The code has expired, or too many wrong ones were sent. Get a new one."), "danger")

    def _save_every_request(self, is_on: bool) -> None:
        def save(stored: Settings) -> None:
            if settings := stored.of(ChatSettings).channels.get(self._state.name):
                changed = with_channel(stored, self._state.name, replace(settings, every_request=is_on))
                self._send(commands.SaveSettings(changed))

        self._send(commands.GetSettings(), save)


class ChannelsCard(LiveCard):
    def __init__(self, window: WindowState) -> None:
        super().__init__(window, channels.TOPIC)
        self.cards: dict[str, ChannelCard] = {}
        self._list = down(gap=14)
        approve = SettingSwitch(window, "approve_in_chat", tr("A yes from a chat can allow anything"), ChatSettings)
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
