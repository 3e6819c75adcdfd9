"""The messages that a model is sent. They only grow, so that the provider's cache holds, until they are compacted."""

import weakref
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import msgspec

from yologate.protocol.model import Message
from yologate.store.history import HistoryStore

# Low enough for code and for Chinese and Korean, whose characters are three bytes each.
BYTES_PER_TOKEN = 3
MESSAGE_OVERHEAD = 40
# About as much as providers charge.
PICTURE_BYTES = 1500 * BYTES_PER_TOKEN

_LOST = "[The result was lost. The call may or may not have run: check before you repeat it.]"


def size(messages: Iterable[Message]) -> int:
    """In bytes, or what counts as such."""
    total = 0
    for message in messages:
        total += MESSAGE_OVERHEAD + len(message.pictures) * PICTURE_BYTES
        own = len(message.text.encode()) + sum(MESSAGE_OVERHEAD + len(it.arguments.encode()) for it in message.calls)
        # What is echoed may hold the text and the calls once more.
        total += max(own, len(msgspec.json.encode(message.echo))) if message.echo else own
    return total


def _paired(messages: Iterable[Message]) -> list[Message]:
    """A full disk or a salvage can lose a call or its result. Providers refuse the other half alone."""
    steps: list[tuple[Message, dict[str, Message]]] = []
    for message in messages:
        if message.role != "tool":
            steps.append((message, {}))
        elif steps:
            steps[-1][1][message.call_id] = message
    paired = []
    for message, results in steps:
        paired.append(message)
        paired += (results.get(it.id) or Message("tool", _LOST, call_id=it.id, failed=True) for it in message.calls)
    return paired


@dataclass(eq=False)
class ContextWindow:
    messages: list[Message] = field(default_factory=list)
    size: int = 0
    # The id of the newest stored message that it covers.
    last: int = 0

    def extend(self, messages: Sequence[Message]) -> None:
        self.messages = [*self.messages, *messages]
        self.size += size(messages)


class ModelContext:
    """A model's messages, kept only in memory, as a subagent's are."""

    def __init__(self) -> None:
        self._window = ContextWindow()
        # The size of the latest request's messages, and the tokens that the provider counted for that request.
        self.counted = 0, 0

    def window(self) -> ContextWindow:
        """Call it only between steps, when each call has its result."""
        return self._window

    def add_all(self, messages: Sequence[Message]) -> None:
        self._window.extend(messages)

    def replace(self, window: ContextWindow, messages: Sequence[Message]) -> None:
        """Puts these in place of what `window` holds."""
        window.messages, window.size = list(messages), size(messages)
        self.counted = 0, 0


# Those of the latest conversations, whose next step need read only what is new. Nothing else keeps one alive.
_recent_windows: deque[ContextWindow] = deque(maxlen=4)


class StoredContext(ModelContext):
    def __init__(self, history: HistoryStore, conversation: str) -> None:
        super().__init__()
        self._history, self._conversation = history, conversation
        self._cached: Callable[[], ContextWindow | None] = lambda: None

    def window(self) -> ContextWindow:
        if (window := self._cached()) is None:
            last, messages = self._history.compacted(self._conversation)
            _recent_windows.append(window := ContextWindow(messages, size(messages), last))
            self._cached = weakref.ref(window)
        if newer := list(self._history.newest_messages(self._conversation, window.last + 1)):
            window.extend(_paired(message for _, message in reversed(newer)))
            window.last = newer[0][0]
        return window

    def add_all(self, messages: Sequence[Message]) -> None:
        for message in messages:
            self._history.add_message(self._conversation, message)

    def replace(self, window: ContextWindow, messages: Sequence[Message]) -> None:
        self._history.keep_compacted(self._conversation, window.last, messages)
        super().replace(window, messages)
