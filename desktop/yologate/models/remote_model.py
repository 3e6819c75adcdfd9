"""A model that some server offers: which format it is asked in, and what is done when the server refuses."""

import asyncio
import re

from msgspec.structs import replace

from yologate.models.attempt import RETRIES, retry_reason
from yologate.models.constrained.driver import complete_by_schema
from yologate.models.endpoint import Endpoint
from yologate.models.errors import Refusal, dropped
from yologate.models.providers.registry import address_of, provider_of
from yologate.models.server_info import FIRST_PROBE_SECONDS, PROBE_SECONDS, software_by_host
from yologate.models.wire import quirks
from yologate.models.wire.reasoning_replay import ReasoningReplay
from yologate.models.wire.tool_calls import new_call_id
from yologate.models.wire.wire_format import Abilities, Target, WireFormat
from yologate.protocol.model import Completion, Message, Model, ModelDownError, Prompt, ReplyListener
from yologate.protocol.settings import ModelSettings
from yologate.text.translation import tr

FIRST_WAIT_SECONDS = 0.5
_HOSTED_TOKENS = 128_000
_SELF_RUN_TOKENS = 32_768
# As Ollama, llama.cpp, vLLM and OpenRouter put it.
_NO_TOOLS = re.compile(
    r"does not support tools|tools param requires --jinja|enable-auto-tool-choice|support tool use", re.IGNORECASE
)
_NOT_SHOWN = "\n[This result held pictures, which this model cannot see.]"


def _encodable(text: str) -> str:
    """A file name that is not UTF-8 holds lone surrogates, which servers refuse."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _sendable(message: Message, sees: bool = True) -> Message:
    if message.pictures and not sees:
        message = replace(message, text=message.text + _NOT_SHOWN, pictures=())
    if message.text.isascii() and all(call.arguments.isascii() for call in message.calls):
        return message
    calls = tuple(replace(call, arguments=_encodable(call.arguments)) for call in message.calls)
    return replace(message, text=_encodable(message.text), calls=calls)


def _checked(reply: Message, prompt: Prompt) -> Message:
    """Some servers give no ids, or the same again, and some cannot be told to make no call."""
    taken = {"", *(call.id for message in prompt.messages for call in message.calls)}
    calls = []
    for call in () if prompt.words_only else reply.calls:
        calls.append(replace(call, id=new_call_id()) if call.id in taken else call)
        taken.add(call.id)
    return _sendable(replace(reply, calls=tuple(calls)))


async def _abilities_of(endpoint: Endpoint, settings: ModelSettings, seconds: float) -> Abilities:
    try:
        async with asyncio.timeout(seconds):
            return await provider_of(settings).abilities(endpoint, settings.name)
    except (ModelDownError, TimeoutError):
        return Abilities(software=software_by_host(endpoint), is_guess=True)


class RemoteModel:
    def __init__(self, endpoint: Endpoint, settings: ModelSettings, abilities: Abilities) -> None:
        self._endpoint = endpoint
        self._settings = settings
        self._quirks = quirks.quirks_of(settings.name)
        # Those that the server turned out not to have.
        self._missing: set[type[WireFormat]] = set()
        self._has_answered = False
        self._go_by(abilities)

    def _go_by(self, abilities: Abilities) -> None:
        endpoint, settings = self._endpoint, self._settings
        self._abilities = abilities
        self._format = provider_of(settings).wire_format(endpoint.address.host, settings.name, abilities)
        wants_schema = not abilities.native_calls if settings.tool_calls == "auto" else settings.tool_calls == "schema"
        self.is_driven_by_schema = wants_schema and self._format.takes_schema

    @property
    def context_tokens(self) -> int:
        told = self._abilities.context_tokens
        if self._format.sets_context:
            # It gives what is asked for, up to what the model was trained for, which shows once it has answered.
            asked = self._settings.context_tokens or max(told, self._format.usual_context_tokens)
            return min(asked, told) if self._has_answered and not self._abilities.provisional else asked
        is_hosted = self._endpoint.address.origin.startswith("https:")
        usual = self._format.usual_context_tokens or (_HOSTED_TOKENS if is_hosted else _SELF_RUN_TOKENS)
        return self._settings.context_tokens or told or usual

    async def complete(self, prompt: Prompt, listener: ReplyListener) -> Completion:
        prompt = replace(prompt, effort=prompt.effort or self._settings.effort)
        if self._abilities.is_guess and not (told := await self._probe()).is_guess:
            self._go_by(told)
        with self._endpoint.explained(self._settings.name):
            if self._format.sets_context and self._abilities.provisional and not self._settings.context_tokens:
                # Only a loaded model shows whether the user has given it more than would be asked for.
                await self._endpoint.post_beside("/api/generate", {"model": self._settings.name})
                await self._read_abilities()
            completion = await self._by_calls_or_schema(prompt, listener)
        if self._abilities.provisional or (self._format.sets_context and not self._has_answered):
            await self._read_abilities()
        self._has_answered = True
        return completion

    async def _probe(self) -> Abilities:
        return await _abilities_of(self._endpoint, self._settings, PROBE_SECONDS)

    async def _read_abilities(self) -> None:
        told = await self._probe()
        if told.context_tokens:
            self._abilities = told

    async def _by_calls_or_schema(self, prompt: Prompt, listener: ReplyListener) -> Completion:
        if not self.is_driven_by_schema:
            try:
                return await self._ask(prompt, listener)
            except Refusal as refusal:
                may_switch = self._settings.tool_calls == "auto" and self._format.takes_schema
                if not (may_switch and _NO_TOOLS.search(refusal.text)):
                    raise
                self.is_driven_by_schema = True
        return await complete_by_schema(self._ask, prompt, listener)

    async def _ask(self, prompt: Prompt, listener: ReplyListener) -> Completion:
        """What a refusal teaches is kept only once it has led to an answer."""
        known, host, faults = set(self._quirks), self._endpoint.address.host, 0
        while True:
            target = Target(self._settings.name, host, self._abilities, self.context_tokens, known)
            wire = self._format(target, listener)
            sees = known.isdisjoint((quirks.BLIND, quirks.BAD_PICTURE))
            messages = [_sendable(message, sees) for message in prompt.messages]
            sendable = replace(prompt, system=_encodable(prompt.system), messages=messages)
            replay = ReasoningReplay(sendable, wire.source, wire.binds_reasoning, quirks.STALE_REASONING in known)
            chosen = quirks.choose(wire.options(prompt), known)
            try:
                await self._endpoint.stream(wire, quirks.with_options(wire.body(replay.prompt), chosen))
                if (completion := wire.finish()) is None:
                    raise dropped(host)
            except Refusal as refusal:
                if _NO_TOOLS.search(refusal.text):
                    raise
                if self._changes_format(type(wire), refusal):
                    continue
                if lesson := quirks.lesson(refusal, known, chosen, any(message.pictures for message in messages)):
                    known.add(lesson)
                    if lesson == quirks.STALE_REASONING:
                        listener.retrying(tr("{host} refused its earlier reasoning. Going on without it.", host=host))
                    elif refusal.is_in_stream:
                        listener.retrying(retry_reason(host, refusal.status))
                # The SDKs try again only until a stream has begun.
                elif refusal.is_in_stream and refusal.may_pass and faults < RETRIES:
                    listener.retrying(retry_reason(host, refusal.status))
                    await asyncio.sleep(FIRST_WAIT_SECONDS * 4**faults)
                    faults += 1
                else:
                    raise
            else:
                self._quirks |= known - quirks.PASSING
                return replace(completion, message=replay.stamped(_checked(completion.message, prompt)))

    def _changes_format(self, used: type[WireFormat], refusal: Refusal) -> bool:
        other = provider_of(self._settings).instead_of(used, refusal)
        if other is None or other in self._missing:
            return False
        if refusal.is_unknown_path:
            self._missing.add(used)
        self._format = other
        return True

    async def close(self) -> None:
        await self._endpoint.close()


async def open_remote(settings: ModelSettings, key: str) -> Model:
    endpoint = await Endpoint.open(provider_of(settings), address_of(settings), key)
    try:
        await endpoint.load_sdk()
        return RemoteModel(endpoint, settings, await _abilities_of(endpoint, settings, FIRST_PROBE_SECONDS))
    except BaseException:
        await asyncio.shield(endpoint.close())
        raise
