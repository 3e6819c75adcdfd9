"""One request to a model, as the user sees it: its reasoning, its text and its waits."""

from yologate.approval.event_bus import EventBus
from yologate.conversation.wait_notices import WaitNotice
from yologate.platform.threads import Courtesy
from yologate.protocol.events import Delta, Reasoning, Thinking, Waiting
from yologate.protocol.model import ReplyListener
from yologate.text.translation import tr


class ReplyStream(ReplyListener):
    """A context manager, entered before the model is opened."""

    def __init__(
        self, bus: EventBus, conversation: str, label: str, is_here: bool, shown: list[str] | None, outer: str
    ) -> None:
        """`shown` takes the text that the user has seen. Without it, only the waits are told."""
        self._bus, self._conversation, self._label = bus, conversation, label
        self._is_here, self._shown = is_here, shown
        self._wait = WaitNotice(bus, conversation, self._cause, outer)
        self._courtesy = Courtesy()
        self._thoughts: list[str] = []
        self.is_open = self._has_begun = False
        self._retry = ""

    def __enter__(self) -> "ReplyStream":
        self._wait.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._wait.__exit__()
        self._keep_reasoning()

    def _cause(self) -> str:
        if self._retry:
            return self._retry
        if self._has_begun:
            return tr("{model} has paused in the middle of its reply.", model=self._label)
        if not self.is_open and self._is_here:
            return tr("Starting {model} on this computer.", model=self._label)
        if not self.is_open:
            return tr("Connecting to {model}.", model=self._label)
        if self._is_here:
            return tr(
                "Waiting for {model}. On this computer, reading a conversation can take minutes.", model=self._label
            )
        return tr("Waiting for {model} to answer. It may be reasoning, or busy.", model=self._label)

    def working(self) -> None:
        self._has_begun, self._retry = True, ""
        self._wait.end()
        self._courtesy.give_way()

    def reasoning(self, piece: str) -> None:
        self.working()
        if piece and self._shown is not None:
            self._thoughts.append(piece)
            self._bus.publish(Thinking(piece, conversation=self._conversation))

    def text(self, piece: str) -> None:
        self.working()
        if piece and self._shown is not None:
            self._keep_reasoning()
            self._shown.append(piece)
            self._bus.publish(Delta(piece, conversation=self._conversation))

    def retrying(self, why: str) -> None:
        self._retry = why
        self._thoughts.clear()
        if self._shown:
            self._shown.clear()
        self._wait.tell(self._retry, restarts=self._shown is not None)

    def withdraw(self) -> None:
        """Takes back the text, since another model is to answer."""
        if self._shown:
            self._shown.clear()
            self._bus.publish(Waiting("", restarts=True, conversation=self._conversation))

    def _keep_reasoning(self) -> None:
        if self._thoughts:
            text, self._thoughts = "".join(self._thoughts).strip(), []
            if text:
                self._bus.tell(Reasoning(text, conversation=self._conversation))
