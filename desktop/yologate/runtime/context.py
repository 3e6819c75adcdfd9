"""Fits a conversation into what the model can take."""

import itertools
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from yologate.protocol.model import Message
from yologate.runtime.door.results import clip
from yologate.store.history import History

# Low enough for code and for Chinese and Korean, whose characters are three bytes each.
BYTES_PER_TOKEN = 3
MESSAGE_OVERHEAD = 24
# A cut takes more than it must, so that the next steps begin the same and the provider's cache holds.
FILL_AFTER_CUT = 0.7
# Only the newest are sent, and each counts for about as much as providers charge.
MAX_PICTURES = 4
PICTURE_TOKENS = 1500
_PICTURE_BYTES = PICTURE_TOKENS * BYTES_PER_TOKEN

_TRIMMED = "[Earlier messages were trimmed to fit your context.]"
_LOST = "[The result was lost. The call may or may not have run: check before you repeat it.]"

Group = tuple[int, list[Message]]


@dataclass(eq=False)
class _Window:
    """What is sent of a conversation, newest first."""

    groups: list[Group]
    size: int


# Those of the latest conversations, whose next step need read only what is new. Nothing else keeps one alive.
_lately: deque[_Window] = deque(maxlen=4)


def size(messages: list[Message]) -> int:
    total = 0
    for message in messages:
        total += MESSAGE_OVERHEAD + len(message.text.encode()) + len(message.pictures) * _PICTURE_BYTES
        for call in message.calls:
            total += len(call.arguments.encode())
    return total


def _shrunk(messages: list[Message], budget: int) -> list[Message]:
    share = budget // (len(messages) + sum(len(message.calls) for message in messages))
    return [
        replace(
            message,
            text=clip(message.text, share * len(message.text) // max(1, len(message.text.encode()))),
            calls=tuple(
                replace(call, arguments='{"trimmed": true}') if len(call.arguments.encode()) > share else call
                for call in message.calls
            ),
        )
        for message in messages
    ]


def _one_for_each_call(reply: Message, results: list[Message]) -> list[Message]:
    """A full disk or a salvage can lose a half. Providers refuse the other alone, and a call left out is made again."""
    given = {result.call_id: result for result in results}
    if given.keys() == {call.id for call in reply.calls}:
        return results
    return [given.get(call.id) or Message("tool", _LOST, call_id=call.id, failed=True) for call in reply.calls]


def _with_few_pictures(results: list[Message], room: int) -> tuple[list[Message], int]:
    """The newest keep theirs. Also gives the room that is left."""
    kept = []
    for result in reversed(results):
        if len(result.pictures) > room:
            text = f"{result.text}\n[Pictures left out: {len(result.pictures) - room}]"
            result = replace(result, text=text, pictures=result.pictures[:room])
        room -= len(result.pictures)
        kept.append(result)
    return kept[::-1], room


class Context:
    def __init__(self, history: History, conversation: str) -> None:
        self._history, self._conversation = history, conversation
        # The id of the oldest message that is still sent.
        self._start = 0
        self._window: Callable[[], _Window | None] = lambda: None

    def _groups(self, since: int) -> Iterator[Group]:
        """Newest first. A reply and the results of its calls stay together."""
        results: list[Message] = []
        room = MAX_PICTURES
        for id, message in self._history.newest_messages(self._conversation, since):
            if message.role == "tool":
                results.append(message)
            elif not results and not message.calls:
                yield id, [message]
            else:
                sent, room = _with_few_pictures(_one_for_each_call(message, results[::-1]), room)
                yield id, [message, *sent]
                results = []

    def fit(self, tokens: int) -> tuple[list[Message], bool]:
        """The messages to send, and whether something was left out that was not before."""
        budget = tokens * BYTES_PER_TOKEN
        room = budget * 3 // 4 if self._start else budget
        window, is_cut = self._window(), False
        if not (window and self._extend(window, room)):
            window, is_cut = self._newest_within(room)
            if is_cut:
                window, _ = self._newest_within(int(budget * FILL_AFTER_CUT * 3 / 4))
            self._window = weakref.ref(window)
            _lately.append(window)
        groups = window.groups
        messages = [message for _, group in reversed(groups) for message in group]
        if is_shrunk := len(groups) == 1 and size(messages) > budget * 3 // 4:
            messages = _shrunk(messages, budget * 3 // 4)
        if is_cut and groups:
            self._start = groups[-1][0]
        if self._start:
            messages.insert(0, Message("user", self._lead(messages, budget // 4)))
        return messages, is_cut or is_shrunk

    def _extend(self, window: _Window, budget: int) -> bool:
        """By what has been added since, unless that displaces something."""
        if not window.groups:
            return False
        # The newest is read again, since it may have got a result.
        newest, before = window.groups[0]
        newer = list(self._groups(newest))
        messages = [message for _, group in newer for message in group]
        total = window.size - size(before) + size(messages)
        if total > budget or any(message.pictures for message in (*before, *messages)):
            return False
        window.groups[:1], window.size = newer, total
        return True

    def _newest_within(self, budget: int) -> tuple[_Window, bool]:
        window = _Window([], 0)
        for group in self._groups(self._start):
            total = window.size + size(group[1])
            if total > budget and window.groups:
                return window, True
            window.groups.append(group)
            window.size = total
        return window, False

    def _lead(self, messages: list[Message], budget: int) -> str:
        """A long turn must not lose the request that began it."""
        if not any(message.role == "user" for message in messages):
            earlier = (group[0] for _, group in self._groups(0) if group[0].role == "user")
            for request in itertools.islice(earlier, 1):
                return f"{_TRIMMED}\nThe user's latest request was:\n{_shrunk([request], budget)[0].text}"
        return _TRIMMED
