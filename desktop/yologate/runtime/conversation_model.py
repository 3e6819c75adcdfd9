"""The model that answers in one conversation, and what the user sees while it does."""

from yologate.host.threads import Courtesy
from yologate.protocol.events import Delta
from yologate.protocol.model import Completion, Model, Prompt, ReplyListener
from yologate.runtime.services import Services


class _Shown(ReplyListener):
    def __init__(self, services: Services, conversation: str, streamed: list[str]) -> None:
        self._services, self._conversation, self._streamed = services, conversation, streamed
        self._courtesy = Courtesy()

    def text(self, piece: str) -> None:
        self._courtesy.give_way()
        self._streamed.append(piece)
        self._services.hub.publish(Delta(piece, conversation=self._conversation))


class ConversationModel:
    """Serves one turn."""

    def __init__(self, services: Services, conversation: str, given: Model | None = None) -> None:
        """A model that is given takes the place of the chosen one."""
        self._services, self._conversation, self._given = services, conversation, given
        # The text that the user has seen of the latest reply, which is to be kept if that breaks off.
        self.streamed: list[str] = []

    async def current(self) -> Model:
        """The one that the next request would go to."""
        return self._given or await self._services.configuration.model()

    async def complete(self, prompt: Prompt, is_shown: bool = True) -> Completion:
        """Of a subagent's reply or a summary, which is not shown, the user sees only the waits and the cost."""
        self.streamed = []
        listener = _Shown(self._services, self._conversation, self.streamed) if is_shown else ReplyListener()
        return await (await self.current()).complete(prompt, listener)
