"""Asks a model for its next step, with a prompt that fits its context."""

import contextlib
import functools
from collections.abc import Callable, Sequence

import msgspec
from msgspec.structs import replace

from yologate.approval.event_bus import EventBus
from yologate.approval.seen_files import SeenFiles
from yologate.conversation.context import compaction, system_prompt
from yologate.conversation.context.messages import BYTES_PER_TOKEN, ModelContext, size
from yologate.conversation.context.situation import Situation, note, told_in
from yologate.conversation.model_fallback import ConversationModel
from yologate.protocol.events import Notice, Waiting
from yologate.protocol.model import Completion, ContextOverflowError, Message, Model, Prompt, ToolSpec
from yologate.store.store import Store
from yologate.text.translation import tr
from yologate.tools.catalogue import CORE, Catalogue, tool_specs
from yologate.tools.plan_and_subagents import Subagent, UpdatePlan
from yologate.tools.saved_output import save_output

MAX_OVERFLOWS = 3
MAX_REPLY_TOKENS = 16_000
BYTES_PER_WORD = 10
MAX_SUMMARY_WORDS = 1500


def _offered(catalogue: Catalogue, messages: Sequence[Message], is_small: bool, is_subagent: bool) -> list[ToolSpec]:
    """It depends only on the first message, so it stays the same for as long as that does."""
    usual = [tool for tool in CORE if not (is_subagent and tool in (UpdatePlan, Subagent))]
    return tool_specs(catalogue.for_small_models if is_small else [*usual, *catalogue.of_topics(told_in(messages[:1]))])


@functools.cache
def _fixed_bytes(catalogue: Catalogue, is_small: bool, is_subagent: bool) -> int:
    """Of the system prompt and the tools."""
    system = system_prompt.SMALL_SYSTEM if is_small else system_prompt.SYSTEM
    return len(system) + len(msgspec.json.encode(_offered(catalogue, (), is_small, is_subagent)))


class ModelRequester:
    """Serves one turn, or one subagent."""

    def __init__(
        self,
        store: Store,
        bus: EventBus,
        catalogue: Catalogue,
        make_situation: Callable[[str], Situation],
        conversation: str,
        model: ConversationModel,
        context: ModelContext,
        reader: str = "",
    ) -> None:
        """A subagent has a name as its `reader`."""
        self._store, self._bus, self._catalogue, self._make_situation = store, bus, catalogue, make_situation
        self._conversation, self._reader = conversation, reader
        self.model, self.context = model, context
        self._situation = make_situation(reader)
        # What a model has shown that it can take, where that is less than it claims.
        self._ceilings: dict[int, int] = {}
        self._gathered_for: tuple[int, bool] | None = None
        self._has_told_of_trimming = False
        # Of the model that answered last.
        self.context_tokens = 0

    def for_subagent(self, name: str) -> "ModelRequester":
        """With the same model, and an empty context."""
        shared = self._store, self._bus, self._catalogue, self._make_situation, self._conversation, self.model
        return ModelRequester(*shared, ModelContext(), name)

    def _prompt(self, model: Model, messages: Sequence[Message]) -> Prompt:
        is_small = model.is_driven_by_schema
        offered = _offered(self._catalogue, messages, is_small, bool(self._reader))
        if not is_small:
            return Prompt(system_prompt.SYSTEM, messages, offered)
        asked_for = self._catalogue.asked_for(call for message in messages for call in message.calls)
        further = tool_specs([*asked_for, *self._catalogue.of_topics(told_in(messages))])
        return Prompt(system_prompt.SMALL_SYSTEM, messages, offered, further_tools=further, read=self._situation.read)

    def _room(self, model: Model) -> int:
        """For messages, in bytes."""
        fixed = _fixed_bytes(self._catalogue, model.is_driven_by_schema, bool(self._reader))
        limit = model.context_tokens
        tokens = limit - min(MAX_REPLY_TOKENS, limit // 6)
        # Text such as a table of numbers has more tokens than its size suggests.
        sent, counted = self.context.counted
        density = min(BYTES_PER_TOKEN, max(1, (fixed + sent) / counted)) if counted else BYTES_PER_TOKEN
        room = max(int(tokens * density) - fixed, limit * BYTES_PER_TOKEN // 8)
        return min(room, self._ceilings.get(id(model), room))

    async def _gather(self, model: Model, task: str, told: dict[str, str]) -> None:
        self._gathered_for = model.context_tokens, model.is_driven_by_schema
        await self._situation.gather(self._room(model), model.is_driven_by_schema, task, told)

    async def complete(self, incoming: Sequence[Message], admit: Callable[[Sequence[Message]], None]) -> Completion:
        """`admit` adds the incoming messages to the context, where they follow what the application has to say."""
        try:
            model = await self.model.current()
            told = told_in(self.context.window().messages)
            said = "\n".join(it.text for it in incoming if it.is_users_own)
            if said or self._gathered_for != (model.context_tokens, model.is_driven_by_schema):
                await self._gather(model, said, told)
            self.context.add_all(note(self._situation.topics(), told))
        finally:
            admit(incoming)
        overflows = 0
        while True:
            window = self.context.window()
            if window.size > self._room(model) or compaction.has_too_many_pictures(window.messages):
                await self.compact()
            try:
                prompt = self._prompt(model, window.messages)
                prompt = replace(prompt, files=await self._situation.files()) if prompt.read else prompt
                completion = await self.model.complete(prompt, not self._reader)
            except ContextOverflowError:
                if (overflows := overflows + 1) > MAX_OVERFLOWS:
                    raise
                # A fallback may have taken over, with a context of its own.
                model = await self.model.current()
                if window.size <= self._room(model):
                    self._ceilings[id(model)] = window.size // 2
            else:
                self.context.counted = window.size, completion.tokens.input
                self.context_tokens = model.context_tokens
                return completion

    async def compact(self, whole: bool = False) -> None:
        model, window = await self.model.current(), self.context.window()
        said = next((it.text for it in reversed(window.messages) if it.is_users_own), "")
        SeenFiles(self._store.facts(self._conversation), self._reader).note_compaction()
        await self._gather(model, said, {})
        lead = note(self._situation.topics(), {})
        room = self._room(model)
        room = max(room - size(lead), room // 4)
        kept = await compaction.compact(window.messages, room, self._summarise, self._save, whole)
        self.context.replace(window, [*lead, *kept])
        if not self._reader:
            self.model.note_context(self._prompt(model, window.messages))
        if not (whole or self._reader or self._has_told_of_trimming):
            self._has_told_of_trimming = True
            text = tr("The conversation was trimmed to fit the model. All of it is still kept here.")
            self._bus.keep(Notice(text, conversation=self._conversation))

    def _save(self, text: str) -> str:
        try:
            return f"[All of it is saved in {save_output(self._conversation, text)} for read_file and search_files.]"
        except OSError:
            return ""

    async def _summarise(self, old: list[Message], room: int) -> str:
        """From as much as the model can take: at best from what it was last sent, which the provider has cached."""
        model = await self.model.current()
        words = min(MAX_SUMMARY_WORDS, room // BYTES_PER_WORD)
        request = Message("user", compaction.ASK_FOR_SUMMARY.format(words=words), origin="app")
        limit = self._room(model)
        self._bus.publish(Waiting(tr("Summarising the conversation to make room…"), conversation=self._conversation))
        try:
            for _ in range(MAX_OVERFLOWS):
                shown = compaction.to_summarise(self.context.window().messages, old, limit)
                with contextlib.suppress(ContextOverflowError):
                    prompt = replace(self._prompt(model, [*shown, request]), words_only=True)
                    completion = await self.model.complete(prompt, is_shown=False)
                    return "" if completion.message.calls else completion.message.text
                limit = size(shown) // 2
            return ""
        finally:
            self._bus.publish(Waiting("", conversation=self._conversation))
