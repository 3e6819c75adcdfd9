"""An agent's words, shown in the conversation as they come."""

from yologate.approval.event_bus import EventBus
from yologate.protocol.events import Delta, Reasoning, Reply, Thinking

# In characters. A longer message goes on in a new one.
MAX_MESSAGE = 100_000


class AgentReplies:
    def __init__(self, bus: EventBus, conversation: str, speaker: str) -> None:
        self._bus, self._conversation, self._speaker = bus, conversation, speaker
        self._pieces: list[str] = []
        self._thoughts: list[str] = []
        self._length = 0
        self._message: str | None = None
        self.last = ""

    def think(self, text: str) -> None:
        if self._pieces or self._length > MAX_MESSAGE:
            self.finish()
        self._length += len(text)
        self._thoughts.append(text)
        self._bus.publish(Thinking(text, conversation=self._conversation))

    def add(self, text: str, message: str | None) -> None:
        if self._thoughts or message != self._message or self._length > MAX_MESSAGE:
            self.finish()
        self._message, self._length = message, self._length + len(text)
        self._pieces.append(text)
        self._bus.publish(Delta(text, conversation=self._conversation))

    def finish(self) -> None:
        thought, self._thoughts = "".join(self._thoughts).strip(), []
        if thought:
            self._bus.keep(Reasoning(thought, conversation=self._conversation))
        text, self._pieces, self._length = "".join(self._pieces), [], 0
        if text.strip():
            self.last = text
            self._bus.keep(Reply(text, sender=self._speaker, conversation=self._conversation))
