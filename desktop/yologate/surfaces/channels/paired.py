"""A channel that has an owner: joins what comes in, what goes out and the open questions."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from yologate.protocol.settings import ChannelName
from yologate.store.channels import ChannelStore, Owner
from yologate.surfaces.channels.answers import Answers
from yologate.surfaces.channels.chats import Chats
from yologate.surfaces.channels.incoming import Incoming
from yologate.surfaces.channels.outbox import Outbox
from yologate.surfaces.channels.platform import Platform
from yologate.surfaces.channels.questions import Questions
from yologate.surfaces.channels.relay import Relay

if TYPE_CHECKING:
    from yologate.runtime.thread import RuntimeThread


class Paired:
    def __init__(
        self,
        runtime: "RuntimeThread",
        name: ChannelName,
        store: ChannelStore,
        platform: Platform,
        owner: Owner,
        on_trouble: Callable[[], None],
    ) -> None:
        self.owner, self._services = owner, runtime.services
        self.chats = Chats(self._services, store, name)
        self.outbox = Outbox(store, platform, on_trouble, lambda chat, text: self.relay.lost(chat, text))
        self._questions = Questions(store, platform, self.outbox)
        self.answers = Answers(runtime, self._questions, name)
        self.relay: Relay = Relay(
            self._services, name, owner.chat, self.chats, self.outbox, self._questions, platform.now
        )
        self.incoming = Incoming(runtime, name, store, platform, self.chats, self.outbox, self.answers, self.relay)
        self._unwatch: Callable[[], None] = lambda: None

    def start(self) -> None:
        self._questions.close_left_open()
        self.relay.catch_up()
        self._unwatch = self._services.parts.watch(self.relay.hear)
        self.outbox.resume()
        self.incoming.resume()

    async def close(self) -> None:
        await self.incoming.close()
        self._unwatch()
        await self.outbox.close()
        for chat in self.chats:
            self.chats.forget(chat)
