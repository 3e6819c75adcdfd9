"""The model that answers in one conversation: the chosen one or the fallback, and the count of what it uses."""

import contextlib
import hashlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from yologate.approval.event_bus import EventBus
from yologate.config.key_masking import without_keys
from yologate.conversation.model_settings import Configuration
from yologate.conversation.reply_stream import ReplyStream
from yologate.models.prices import cost_of
from yologate.models.providers.registry import address_of
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Notice, Usage
from yologate.protocol.model import Completion, ContextOverflowError, Message, Model, ModelDownError, Prompt
from yologate.protocol.records import SavedModel
from yologate.store.store import Store
from yologate.text.translation import tr

T = TypeVar("T")

# Few texts have more, so an estimate by it is on the low side.
_BYTES_PER_TOKEN = 4


def _estimate(prompt: Prompt, *more: Message) -> int:
    """In tokens, pictures aside."""
    texts = [prompt.system]
    for message in [*prompt.messages, *more]:
        texts += [message.text, *(call.arguments for call in message.calls)]
    size = sum(len(text.encode(errors="replace")) for text in texts) + len(msgspec.json.encode(prompt.tools))
    return size // _BYTES_PER_TOKEN


def _is_here(model: SavedModel) -> bool:
    settings = model.settings
    return settings is None or settings.provider == "local" or address_of(settings).on_this_computer


class ConversationModel:
    """Serves one turn."""

    def __init__(
        self, store: Store, bus: EventBus, configuration: Configuration, conversation: str, given: Model | None = None
    ) -> None:
        """A model that is given takes the place of the chosen one."""
        self._store, self._bus, self._configuration = store, bus, configuration
        self._conversation, self._given = conversation, given
        # The text that the user has seen of the latest reply, which is to be kept if that breaks off.
        self.streamed: list[str] = []
        self._own: SavedModel | None = None
        # The labels of those that were found down in this turn.
        self._down: set[str] = set()
        self._running = 0
        self._outer_wait = ""

    async def current(self) -> Model:
        """The one that the next request would go to."""

        async def opened(saved: SavedModel, model: Model, stream: ReplyStream) -> Model:
            return model

        return await self._with_model(opened, None)

    async def complete(self, prompt: Prompt, is_shown: bool = True) -> Completion:
        """Of a subagent's reply or a summary, which is not shown, the user sees only the waits and the cost."""
        self.streamed = []
        # An id may name a chat or a person.
        cache_key = prompt.cache_key or hashlib.blake2b(self._conversation.encode(), digest_size=16).hexdigest()

        async def ask(saved: SavedModel, model: Model, stream: ReplyStream) -> tuple[SavedModel, int, Completion]:
            # It may have been fitted to another model, and some servers cut a long request in silence.
            if self._down and _estimate(prompt) > model.context_tokens:
                raise ContextOverflowError(tr("The conversation is too long for {model}.", model=saved.label))
            effort = prompt.effort or self._store.conversations.get(self._conversation).effort
            effort = effort or (saved.settings.effort if saved.settings else "")
            completion = await model.complete(replace(prompt, effort=effort, cache_key=cache_key), stream)
            return saved, model.context_tokens, completion

        saved, context_tokens, completion = await self._with_model(ask, self.streamed if is_shown else None)
        await self._count(saved, prompt, completion, context_tokens if is_shown else None)
        return completion

    def _next(self) -> SavedModel:
        if self._given:
            return SavedModel(tr("the demo"), None)
        chosen = self._configuration.chosen(self._store.conversations.get(self._conversation))
        # An agent cannot take over a turn, so it gets the next message.
        if not chosen.agent:
            self._own = chosen
        if self._own is None:
            raise YologateError(
                tr(
                    "{agent} answers in this conversation, and this needs a model. Choose one with /model.",
                    agent=chosen.label,
                )
            )
        return (self._own.label in self._down and self._configuration.fallback()) or self._own

    async def _with_model(
        self, use: Callable[[SavedModel, Model, ReplyStream], Awaitable[T]], shown: list[str] | None
    ) -> T:
        while True:
            saved = self._next()
            # Such as that for a summary. While another request runs, what is shown may be its own.
            if not self._running:
                self._outer_wait = self._bus.wait_in(self._conversation)
            stream = ReplyStream(self._bus, self._conversation, saved.label, _is_here(saved), shown, self._outer_wait)
            self._running += 1
            try:
                with stream:
                    async with self._opened(saved) as model:
                        stream.is_open = True
                        return await use(saved, model, stream)
            except ModelDownError as error:
                fallback = None if self._given else self._configuration.fallback()
                if fallback is None or fallback.label == saved.label:
                    raise
                stream.withdraw()
                self._fall_back(saved, fallback, error)
            finally:
                self._running -= 1

    def _opened(self, saved: SavedModel) -> contextlib.AbstractAsyncContextManager[Model]:
        if saved.settings:
            return self._configuration.open_models.use(saved.settings)
        assert self._given
        return contextlib.nullcontext(self._given)

    def _fall_back(self, down: SavedModel, fallback: SavedModel, error: ModelDownError) -> None:
        # Subagents find it down at the same time.
        if down.label not in self._down:
            self._down.add(down.label)
            text = tr(
                "{model} is down, so your fallback, {fallback}, answers for the rest of this turn.",
                model=down.label,
                fallback=fallback.label,
            )
            self._bus.keep(Notice(without_keys(f"{text} {error}"), text, conversation=self._conversation))

    async def _count(self, saved: SavedModel, prompt: Prompt, reply: Completion, context_tokens: int | None) -> None:
        """Without `context_tokens`, the request was not the conversation's own, and says nothing of its context."""
        tokens, stored = reply.tokens, self._store.usage
        cost = await cost_of(saved.settings, tokens) if saved.settings else None
        before = stored.latest(self._conversation) or Usage(0, 0, 0, saved.label, conversation=self._conversation)
        usage = replace(
            before,
            input_tokens=tokens.input,
            cached_tokens=tokens.cached,
            output_tokens=tokens.output,
            cost=cost,
            total_tokens=before.total_tokens + tokens.input + tokens.output,
            total_cost=before.total_cost if cost is None else (before.total_cost or 0) + cost,
        )
        if context_tokens is not None:
            used = tokens.input + tokens.output if tokens.input else _estimate(prompt, reply.message)
            usage = replace(usage, model=saved.label, context_used=used, context_tokens=context_tokens)
        self._tell(usage)

    def note_context(self, prompt: Prompt) -> None:
        """For a context that has shrunk with no reply to count it."""
        if usage := self._store.usage.latest(self._conversation):
            self._tell(replace(usage, context_used=_estimate(prompt)))

    def _tell(self, usage: Usage) -> None:
        # A full disk must not cost the reply.
        with contextlib.suppress(YologateError):
            self._store.usage.put(usage)
        self._bus.publish(usage)
