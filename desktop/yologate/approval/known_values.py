"""What looks like a credential but came from the conversation itself. To hide it would only leave the model stuck."""

import functools
import hashlib
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import astuple

from yologate.config.credential_search import find_credentials
from yologate.store.store import Store


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Struct | dict | list | tuple):
        parts = astuple(value) if isinstance(value, Struct) else value.values() if isinstance(value, dict) else value
        yield from (text for part in parts for text in _texts(part))


def _digest(value: str) -> str:
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()


class KnownValues:
    """Serves one batch."""

    def __init__(self, store: Store, conversation: str) -> None:
        self._history, self._facts, self._conversation = store.history, store.facts(conversation), conversation

    def note(self, tools: Iterable[object]) -> None:
        """The calls of a subagent or a guarded agent are in no message."""
        values = (text[start:end] for text in _texts(list(tools)) for start, end in find_credentials(text))
        self._facts.add("given", map(_digest, values))

    @functools.cached_property
    def _said(self) -> str:
        """Read only once a result has something to hide."""
        messages = (it for _, it in self._history.newest_messages(self._conversation))
        own = (it for it in messages if it.is_users_own or it.role == "assistant")
        return "\n".join(text for it in own for text in (it.text, *(call.arguments for call in it.calls)))

    def has(self, value: str) -> bool:
        return self._facts.has("given", _digest(value)) or value in self._said
