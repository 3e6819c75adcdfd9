"""Messages from one conversation to another."""

from collections.abc import Mapping

from yologate.approval.event_bus import EventBus
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Reply
from yologate.protocol.records import Conversation
from yologate.store.store import Store
from yologate.text.translation import tr

MAX_SUGGESTED = 10


class ConversationMessenger:
    def __init__(self, store: Store, bus: EventBus) -> None:
        self._store = store
        self._bus = bus
        self.aside: set[str] = set()

    def recipient(self, address: str) -> Conversation:
        conversations = self._store.conversations
        if found := conversations.find(address):
            return found
        titled = [it for it in conversations.recent(containing=address) if it.title.casefold() == address.casefold()]
        if len(titled) == 1 and address:
            return titled[0]
        known = ", ".join(it.id for it in titled or conversations.recent(MAX_SUGGESTED))
        raise YologateError(
            tr("No one conversation is called {name}. These exist: {known}.", name=address, known=known)
        )

    def deliver(self, sender: str, recipient: str, text: str, files: Mapping[str, bytes]) -> None:
        """It is shown there, and starts no turn: only the owner gives work or consent."""
        from yologate.conversation.attachments import keep_sent

        kept = [keep_sent(recipient, name, data) for name, data in files.items()]
        self._store.conversations.touch(recipient)
        self._bus.relist(recipient)
        self._bus.keep(Reply(text, "conversation", sender, files=kept, conversation=recipient))
        if sender != recipient:
            told = f"[Sent by the assistant in conversation {sender}, not by the user]\n{text}"
            self._store.history.post(recipient, told)
