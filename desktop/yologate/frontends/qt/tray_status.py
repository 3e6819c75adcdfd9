"""What the tray and the dialog draw: modes, work in progress and pending requests, as the runtime last told them."""

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.frontends.qt.widgets.timers import soon
from yologate.protocol.commands import GetOverview, Overview
from yologate.protocol.events import (
    Answered,
    Ask,
    Busy,
    Changed,
    Event,
    Idle,
    Listed,
    Mode,
    Parked,
    Removed,
    Reset,
    Trouble,
)
from yologate.protocol.records import Conversation, RunningCommand
from yologate.text.translation import tr

RECENT = 8
# A runtime that leaves GetOverview unanswered for this long is stuck.
PATIENCE_MS = 3000
# Requests that are parked or answered close together are counted once.
RECOUNT_MS = 50


def apply_event(conversations: dict[str, Conversation], pending: dict[str, Ask], event: Event) -> None:
    known = conversations.get(event.conversation)
    match event:
        case Ask():
            pending[event.id] = event
        case Answered() | Parked():
            pending.pop(event.id, None)
        case Listed():
            conversations[event.info.id] = event.info
        case Removed():
            conversations.pop(event.conversation, None)
        case Mode() if known:
            conversations[known.id] = replace(
                known, yolo=event.yolo, yolo_until=event.until, yolo_for_task=event.for_task
            )
        case Busy() | Idle() if known:
            conversations[known.id] = replace(known, busy=isinstance(event, Busy))


def is_in_yolo(conversations: dict[str, Conversation], id: str) -> bool:
    return id in conversations and conversations[id].yolo


class TrayStatus(QObject):
    changed = Signal()

    def __init__(self, bridge: RuntimeBridge) -> None:
        super().__init__()
        # Every one in yolo or busy, and the most recent others; the most recent first.
        self.conversations: dict[str, Conversation] = {}
        # The oldest first.
        self.pending: dict[str, Ask] = {}
        self.background: list[RunningCommand] = []
        self.parked = 0
        # Until then nothing is known, least of all that everything is safe.
        self.is_loaded = False
        # Why all this may be out of date, or empty.
        self.problem = ""
        # What does not work, such as a channel, by its source.
        self.troubles: dict[str, str] = {}
        self._bridge = bridge
        self._fetches = 0
        # What happened while an overview was on its way, and may be newer than it.
        self._events_during_fetch: list[Event] = []
        self._timeout = soon(self, self._timed_out)
        self._recount = soon(self, self._fetch, RECOUNT_MS)
        bridge.happened.connect(self._on_event)
        self._fetch()

    def in_yolo(self) -> list[Conversation]:
        return [conversation for conversation in self.conversations.values() if conversation.yolo]

    def is_working(self) -> bool:
        return bool(self.pending) or any(conversation.busy for conversation in self.conversations.values())

    def check(self) -> None:
        """Finds out whether the runtime still answers."""
        if not self._fetches:
            self._fetch()

    def _timed_out(self) -> None:
        self.problem = tr("Yologate is not answering. Going back to safe mode still works. Quit, and start it again.")
        self._publish()

    def _fetch(self) -> None:
        if not self._timeout.isActive():
            self._timeout.start(PATIENCE_MS)
        self._fetches += 1
        self._bridge.send(GetOverview(RECENT), self._on_overview, self._fetched)

    def _on_overview(self, overview: Overview) -> None:
        self.conversations = {conversation.id: conversation for conversation in overview.conversations}
        self.pending = {ask.id: ask for ask in overview.pending if isinstance(ask, Ask)}
        self.troubles, self.background = dict(overview.troubles), overview.background
        self.parked = overview.parked
        for event in self._events_during_fetch:
            self._apply(event)
        self._fetched("")

    def _fetched(self, problem: str) -> None:
        self._timeout.stop()
        self.problem = problem
        self._fetches -= 1
        if not self._fetches:
            self._events_during_fetch.clear()
        self._publish()

    def _on_event(self, event: Event) -> None:
        if event in (Reset(), Changed("conversations")):
            self._events_during_fetch.clear()
            self._fetch()
        elif isinstance(event, Changed) and event.topic == "background":
            self._fetch()
        elif event == Changed("parked") and not self._recount.isActive():
            self._recount.start()
        elif isinstance(event, Ask | Answered | Parked | Mode | Busy | Idle | Listed | Removed | Trouble):
            if self._fetches:
                self._events_during_fetch.append(event)
            is_unknown = isinstance(event, Mode | Busy) and event.conversation not in self.conversations
            self._apply(event)
            if is_unknown or isinstance(event, Removed) or self.problem:
                self._fetch()
            self._publish()

    def _apply(self, event: Event) -> None:
        apply_event(self.conversations, self.pending, event)
        if isinstance(event, Trouble):
            self.troubles = {name: text for name, text in (self.troubles | {event.source: event.text}).items() if text}

    def _publish(self) -> None:
        ordered = sorted(self.conversations.values(), key=lambda conversation: -conversation.updated)
        self.conversations = {it.id: it for rank, it in enumerate(ordered) if rank < RECENT or it.yolo or it.busy}
        self.is_loaded = True
        self.changed.emit()
