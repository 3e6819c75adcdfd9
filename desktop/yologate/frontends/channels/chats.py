"""Maps each chat of a channel to its conversation."""

import itertools
import re
import unicodedata
from collections.abc import Iterator

from yologate.conversation.titles import MAX_TITLE
from yologate.frontends.channels.registry import CHANNELS
from yologate.frontends.channels.settings import ChannelName
from yologate.frontends.channels.store import ChannelStore, StoredChat
from yologate.protocol.link import LocalLink
from yologate.protocol.local_commands import AddConversation, FindConversation, SetAside
from yologate.text.formatting import one_line
from yologate.text.translation import tr

MAX_SLUG = 32


class Chats:
    def __init__(self, link: LocalLink, store: ChannelStore, name: ChannelName) -> None:
        self._link, self._store, self._name = link, store, name
        self._chats: dict[str, StoredChat] = {}
        for chat in store.chats():
            self._hold(chat)

    def __iter__(self) -> Iterator[StoredChat]:
        return iter(list(self._chats.values()))

    def of_conversation(self, conversation: str) -> StoredChat | None:
        return self._chats.get(conversation)

    def find(self, id: str) -> StoredChat | None:
        return next((chat for chat in self._chats.values() if chat.id == id), None)

    def add(self, id: str, is_group: bool, title: str = "", is_guest: bool = False) -> StoredChat:
        """Always a new conversation: one that exists may hold what the chat is not meant to hear of."""
        label = CHANNELS[self._name].guide().label
        stem: str = self._name
        if is_group:
            slug = "-".join(re.findall(r"\w+", unicodedata.normalize("NFKC", title).lower()))[:MAX_SLUG].rstrip("-")
            stem = f"{stem}-{slug or ('person' if is_guest else 'group')}"
            label = one_line(title.strip(), MAX_TITLE) or tr("{channel} group", channel=label)
        ids = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        conversation = next(it for it in ids if not self._link.call(FindConversation(it)))
        self._link.call(AddConversation(conversation, label))
        self.save(chat := StoredChat(conversation, id, is_group, is_aside=is_guest, is_guest=is_guest))
        return chat

    def save(self, chat: StoredChat) -> None:
        self._store.save_chat(chat)
        self._hold(chat)

    def _hold(self, chat: StoredChat) -> None:
        self._chats[chat.conversation] = chat
        self._link.call(SetAside(chat.conversation, bool(chat.is_group and chat.is_aside)))

    def forget(self, chat: StoredChat) -> None:
        del self._chats[chat.conversation]
        self._link.call(SetAside(chat.conversation, False))
