"""Hands each event to the front ends that watch, and knows what is going on for one that joins late."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from yologate.config.key_masking import without_keys
from yologate.protocol import events
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Event
from yologate.protocol.feature import agent_titles
from yologate.protocol.link import Listener
from yologate.protocol.records import Conversation
from yologate.store.store import Store

# Of a running call's output, for a front end that joins late.
TAIL = 2000


@dataclass
class _LiveTurn:
    thoughts: list[str] = field(default_factory=list)
    streamed: list[str] = field(default_factory=list)
    wait: str = ""
    calls: dict[str, events.Started] = field(default_factory=dict)
    tails: dict[str, str] = field(default_factory=dict)

    def follow(self, event: Event) -> None:
        match event:
            case events.Delta():
                self.streamed.append(event.text)
            case events.Thinking():
                self.thoughts.append(event.text)
            case events.Reasoning():
                self.thoughts.clear()
            case events.Reply(source="model"):
                self.thoughts, self.streamed = [], []
            case events.Waiting():
                self.wait = event.text
                if event.restarts:
                    self.thoughts, self.streamed = [], []
            case events.Started():
                self.calls[event.call] = event
            case events.Output() if event.call in self.calls:
                earlier = "" if event.restarts else self.tails.get(event.call, "")
                self.tails[event.call] = (earlier + event.text[-TAIL:])[-TAIL:]
            case events.Result():
                self.tails.pop(event.call, None)
                self.calls.pop(event.call, None)


class EventBus:
    def __init__(self, store: Store) -> None:
        self._store = store
        # Front ends come and go on their own threads; each change to a dict is atomic.
        self._watchers: dict[object, tuple[Listener, str | None, bool]] = {}
        # Those who show requests to someone without watching here, such as a paired channel.
        self.attendants: set[str] = set()
        self.troubles: dict[str, str] = {}
        self._turns: dict[str, _LiveTurn] = {}

    def watch(self, listener: Listener, conversation: str | None = None, attends: bool = True) -> Callable[[], None]:
        """Without `attends`, it shows requests to nobody."""
        key = object()
        self._watchers[key] = listener, conversation, attends and conversation is None

        def stop() -> None:
            self._watchers.pop(key, None)

        return stop

    @property
    def is_attended(self) -> bool:
        """Whether some front end would show a request from any conversation."""
        return bool(self.attendants) or self.is_watched()

    def is_watched(self, conversation: str = "") -> bool:
        """Whether a front end is open on every conversation, or on this one."""
        return any(
            attends or (conversation and it == conversation) for _, it, attends in self._watchers.copy().values()
        )

    def trouble(self, source: str, text: str) -> None:
        if self.troubles.get(source, "") != (text := without_keys(text)):
            self.troubles = {name: said for name, said in (self.troubles | {source: text}).items() if said}
            self.publish(events.Trouble(source, text))

    def keep(self, event: Event) -> None:
        if isinstance(event, events.Error):
            event = replace(event, message=without_keys(event.message))
        kept = self._store.history.add_event(event)
        self._store.database.once_stored(lambda: self.publish(kept))

    def tell(self, event: Event) -> None:
        """Keeps it if the store lets it, and shows it in any case."""
        try:
            self.keep(event)
        except YologateError:
            self.publish(event)

    def publish(self, event: Event) -> None:
        self._follow(event)
        for listener, conversation, _ in self._watchers.copy().values():
            if conversation is None or event.conversation in (conversation, ""):
                try:
                    listener(event)
                except Exception:
                    logging.exception("A front end failed to take an event")

    def _follow(self, event: Event) -> None:
        if isinstance(event, events.Busy):
            self._turns[event.conversation] = _LiveTurn()
        elif isinstance(event, events.Idle):
            self._turns.pop(event.conversation, None)
        elif turn := self._turns.get(event.conversation):
            turn.follow(event)

    @property
    def busy(self) -> list[str]:
        return list(self._turns)

    def with_state(self, conversation: Conversation) -> Conversation:
        agent = agent_titles().get(self._store.routing.addressee(conversation.id), "")
        return replace(conversation, busy=conversation.id in self._turns, agent=agent)

    def relist(self, id: str) -> None:
        if conversation := self._store.conversations.find(id):
            self.publish(events.Listed(self.with_state(conversation), conversation=id))

    def wait_in(self, conversation: str) -> str:
        """The text of the Waiting that is shown there."""
        return turn.wait if (turn := self._turns.get(conversation)) else ""

    def live(self, conversation: str) -> list[Event]:
        turn = self._turns.get(conversation)
        if turn is None:
            return []
        reply: list[events.Thinking | events.Delta | events.Waiting] = [
            events.Thinking("".join(turn.thoughts), conversation=conversation),
            events.Delta("".join(turn.streamed), conversation=conversation),
            events.Waiting(turn.wait, conversation=conversation),
        ]
        tails = [events.Output(call, text, conversation=conversation) for call, text in turn.tails.items()]
        return [events.Busy(conversation=conversation), *(it for it in reply if it.text), *turn.calls.values(), *tails]
