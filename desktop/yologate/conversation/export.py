"""A conversation as one JSON document."""

import functools
import os

import msgspec

from yologate.config.key_masking import without_keys
from yologate.policy.folders import workspace_of
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Conversation
from yologate.store.store import Store
from yologate.text.plain_data import changed_texts
from yologate.workspace.redaction import Redactor

FORMAT = 1


def export(store: Store, conversation: Conversation) -> str:
    """For a worker thread. It may be passed on, so it also hides the secrets that the user let the model read."""
    try:
        redactor = Redactor.of(workspace_of(store, conversation.id), os.environ)
    except YologateError:
        # The workspace is gone.
        redactor = Redactor({})
    events = store.history.events(conversation.id, None, -1)
    document = msgspec.to_builtins({"format": FORMAT, "conversation": conversation, "events": events})
    masked = changed_texts(document, functools.cache(lambda text: without_keys(redactor.redact(text))))
    return msgspec.json.format(msgspec.json.encode(masked), indent=1).decode()
