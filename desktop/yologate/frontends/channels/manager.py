"""Keeps a channel running for each one in the settings, and takes the commands about them."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping

from msgspec.structs import replace

from yologate.config.settings_file import load_settings
from yologate.frontends.channels import accounts, commands
from yologate.frontends.channels.channel import Channel, unpair
from yologate.frontends.channels.commands import ChannelState, ChannelStatus, PairingCode
from yologate.frontends.channels.registry import CHANNELS
from yologate.frontends.channels.settings import ChannelName, ChannelSettings, ChatSettings, with_channel
from yologate.frontends.channels.store import ChannelStore, StoredChat
from yologate.protocol.commands import SaveSettings
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Changed, Configured, Event
from yologate.protocol.link import LocalLink
from yologate.protocol.local_commands import Report
from yologate.protocol.records import Check, Conversation
from yologate.protocol.service import Handlers, Service
from yologate.text.translation import tr


def _configured() -> dict[ChannelName, ChannelSettings]:
    return load_settings().of(ChatSettings).channels


def _tidied(settings: ChannelSettings) -> ChannelSettings:
    return replace(
        settings,
        app_id=settings.app_id.strip(),
        base_url=settings.base_url.strip().rstrip("/"),
        card_template=settings.card_template.strip(),
    )


class ChannelManager(Service):
    def __init__(self, link: LocalLink, stores: Mapping[ChannelName, ChannelStore]) -> None:
        self._link, self._stores = link, stores
        self._running: dict[ChannelName, Channel] = {}
        self._changing = asyncio.Lock()
        self._following: set[asyncio.Task[None]] = set()
        self._is_resident = self._is_closed = False

    def handlers(self) -> Handlers:
        return {
            commands.SetUpChannel: lambda it: self._set_up(it.name, _tidied(it.settings), it.secret.strip()),
            commands.TryChannel: lambda it: self._test(it.name, _tidied(it.settings), it.secret.strip()),
            commands.UnpairChannel: lambda it: self._unpair(it.name),
            commands.RemoveChannel: lambda it: self._remove(it.name),
            commands.PairChannel: lambda it: self._pair(it.name),
            commands.InviteToChannel: lambda it: self._pair(it.name, it.person.strip()),
            commands.ListChannels: lambda _: self._list(),
        }

    async def reside(self) -> None:
        self._is_resident = True
        self._link.watch(self._notice, attends=False)
        await self._follow_settings()

    def _notice(self, event: Event) -> None:
        if isinstance(event, Configured):
            self._following.add(task := asyncio.create_task(self._follow_settings()))
            task.add_done_callback(self._following.discard)

    async def _follow_settings(self) -> None:
        async with self._changing:
            await self._follow()

    async def _follow(self) -> None:
        wanted = _configured() if self._is_resident and not self._is_closed else {}
        for name in CHANNELS:
            channel, settings = self._running.get(name), wanted.get(name)
            if settings == (channel and channel.settings):
                continue
            if channel and settings and replace(channel.settings, every_request=settings.every_request) == settings:
                channel.configure(settings)
            else:
                await self._stop(name)
                if settings:
                    self._running[name] = Channel(self._link, self._stores[name], name, settings)
            self._link.call(Report(Changed(commands.TOPIC)))

    async def _stop(self, name: ChannelName) -> None:
        if channel := self._running.pop(name, None):
            await channel.close()

    @contextlib.asynccontextmanager
    async def _stopped(self, name: ChannelName) -> AsyncIterator[None]:
        """Afterwards it starts afresh, if the settings still have it."""
        async with self._changing:
            await self._stop(name)
            try:
                yield
            finally:
                await self._follow()
                self._link.call(Report(Changed(commands.TOPIC)))

    async def close(self) -> None:
        self._is_closed = True
        await asyncio.gather(*self._following, return_exceptions=True)
        async with self._changing:
            await asyncio.gather(*map(self._stop, list(self._running)))

    async def _try(self, name: ChannelName, settings: ChannelSettings, secret: str) -> str:
        adapter = await accounts.open_adapter(name, settings, secret)
        try:
            return await adapter.check()
        finally:
            await adapter.close()

    async def _test(self, name: ChannelName, settings: ChannelSettings, secret: str) -> str:
        """It is also the way to have a channel try again, once its keyring is unlocked or its console put right."""
        bot = await self._try(name, settings, secret)
        if (channel := self._running.get(name)) and channel.has_given_up:
            async with self._changing:
                await self._stop(name)
                await self._follow()
        return bot

    async def _set_up(self, name: ChannelName, settings: ChannelSettings, secret: str) -> str:
        before = _configured().get(name)
        bot = await self._try(name, settings, secret)
        if secret:
            await accounts.store_secret(name, settings, secret)
        async with self._stopped(name):
            self._link.apply(SaveSettings(with_channel(load_settings(), name, settings)))
        if before and not accounts.shares_secret(before, settings):
            await accounts.forget_secret(name, before)
        return bot

    async def _remove(self, name: ChannelName) -> None:
        if settings := _configured().get(name):
            await accounts.forget_secret(name, settings)
        async with self._stopped(name):
            unpair(self._link, self._stores[name])
            self._link.apply(SaveSettings(with_channel(load_settings(), name, None)))

    async def _unpair(self, name: ChannelName) -> None:
        async with self._stopped(name):
            unpair(self._link, self._stores[name])

    async def _list(self) -> list[ChannelState]:
        await self._follow_settings()
        return self._states()

    async def _pair(self, name: ChannelName, person: str | None = None) -> PairingCode:
        """For the owner, or for that guest."""
        await self._follow_settings()
        state, channel = self._state(name, _configured().get(name)), self._running.get(name)
        if channel is None or channel.has_given_up:
            raise YologateError(f"{state.guide.label}: {state.detail}")
        if person is None and state.owner is not None:
            raise YologateError(tr("{channel} has an owner already. Unpair it first.", channel=state.guide.label))
        if person is not None and channel.paired is None:
            raise YologateError(f"{state.guide.label}: {tr('Not paired.')}")
        if person == "":
            raise YologateError(tr("Enter the person's name first."))
        code = channel.pairing.open(person or "")
        self._link.call(Report(Changed(commands.TOPIC)))
        return code

    def _states(self) -> list[ChannelState]:
        settings = _configured()
        return [self._state(name, settings.get(name)) for name in CHANNELS]

    def _state(self, name: ChannelName, settings: ChannelSettings | None) -> ChannelState:
        store, channel = self._stores[name], self._running.get(name)
        owner, chats = store.owner(), [chat.conversation for chat in store.chats()]
        code = (channel.pairing.is_open, channel.pairing.was_taken) if channel else (False, False)
        return ChannelState(
            name, CHANNELS[name].guide(), settings, *_status(settings, channel), owner and owner.name, chats, *code
        )

    async def checks(self) -> list[Check]:
        return await asyncio.gather(*(self._check(it, it.settings) for it in self._states() if it.settings))

    async def _check(self, state: ChannelState, settings: ChannelSettings) -> Check:
        label = state.guide.label
        try:
            bot = await self._try(state.name, settings, "")
        except YologateError as error:
            return Check(label, False, str(error))
        if state.owner is None:
            return Check(
                label, False, tr("Not paired."), tr("Run: {command}", command=f"yologate channel pair {state.name}")
            )
        return Check(label, state.status != "down", f"{bot} · {state.detail}")

    def briefing(self, conversation: Conversation) -> str:
        """Only ids: any member of a group may have written its name."""
        chats = [(name, chat) for name, it in self._running.items() if it.paired for chat in it.paired.chats]
        others = [
            f"{chat.conversation} ({_readers(chat)})" for _, chat in chats if chat.conversation != conversation.id
        ]
        lines = [f"Chats that send_message can reach: {', '.join(others)}."] if others else []
        for name, chat in chats:
            if chat.conversation == conversation.id and not chat.is_aside:
                lines.append(f"The user reads your replies in {name}, as plain text: be brief and use no Markdown.")
                if chat.is_group:
                    lines.append("It is a group that others read. Repeat nothing private from earlier messages.")
            elif chat.conversation == conversation.id:
                lines.append(f"Your replies do not go to this conversation's {name} chat now. send_message does.")
        return "\n".join(lines)


def _readers(chat: StoredChat) -> str:
    return "another person" if chat.is_guest else "a group" if chat.is_group else "the user alone"


def _status(settings: ChannelSettings | None, channel: Channel | None) -> tuple[ChannelStatus, str]:
    if settings is None:
        return "unset", tr("Not set up.")
    if channel is None:
        return "asleep", tr("It connects while the tray app or yologate serve is running.")
    if channel.problem:
        return "down", channel.problem
    return ("connected", tr("Connected.")) if channel.is_connected else ("connecting", tr("Connecting…"))
