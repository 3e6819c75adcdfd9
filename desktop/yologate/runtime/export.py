"""A conversation as one JSON document."""

import msgspec

from yologate.protocol.records import Conversation
from yologate.store.store import Store

FORMAT = 1


def export(store: Store, conversation: Conversation) -> str:
    """For a worker thread."""
    document = {
        "format": FORMAT,
        "conversation": conversation,
        "events": store.history.events(conversation.id, None, -1),
    }
    return msgspec.json.format(msgspec.json.encode(document), indent=1).decode()
