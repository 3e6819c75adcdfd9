"""Anthropic's messages API."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from yologate.models.arguments import as_object
from yologate.models.endpoint import Endpoint
from yologate.models.failures import Refusal, declined, dropped
from yologate.models.servers import Abilities
from yologate.protocol.model import Completion, Message, Prompt, ReplyListener, Tokens, ToolCall
from yologate.protocol.settings import ModelSettings

_USUAL_TOKENS = 200_000
_USUAL_OUTPUT_TOKENS = 8192
_MOST_OUTPUT_TOKENS = 32_000
_THOUGHTS = ("thinking", "redacted_thinking")
_CACHED = {"type": "ephemeral"}


class _Usage(Struct):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None


class _Delta(Struct):
    text: str = ""
    partial_json: str = ""
    thinking: str = ""
    signature: str = ""
    stop_reason: str | None = None


class _Event(Struct):
    """An event of a stream or, with the type "message", a whole answer."""

    type: str
    index: int = 0
    message: "_Event | None" = None
    content_block: dict[str, Any] = {}
    content: list[dict[str, Any]] = []
    delta: _Delta | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Event).decode


class _Reply:
    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.stop_reason = ""
        self._on_text = on_text
        self._blocks: dict[int, tuple[dict[str, Any], list[str]]] = {}
        self._usage: dict[str, int] = {}

    def add(self, data: bytes) -> None:
        event = _decode(data)
        if event.type == "error":
            raise Refusal(0, event.error)
        if usage := (event.message or event).usage:
            self._usage |= {name: count for name, count in msgspec.structs.asdict(usage).items() if count}
        self.stop_reason = (event.delta or event).stop_reason or self.stop_reason
        started = {event.index: event.content_block} if event.content_block else dict(enumerate(event.content))
        for index, block in started.items():
            self._blocks[index] = (block, [])
            self._extend(index, _Delta(text=block.get("text", ""), thinking=block.get("thinking", "")))
        if event.type == "content_block_delta" and event.delta and event.index in self._blocks:
            self._extend(event.index, event.delta)

    def _extend(self, index: int, delta: _Delta) -> None:
        block, pieces = self._blocks[index]
        pieces.append(delta.text or delta.partial_json or delta.thinking)
        if delta.signature:
            block["signature"] = delta.signature
        if delta.text:
            self._on_text(delta.text)

    def finish(self, source: str) -> Completion:
        if self.stop_reason == "refusal":
            raise declined()
        text, calls, thoughts = "", [], []
        for block, pieces in self._blocks.values():
            kind, written = block.get("type"), "".join(pieces)
            if kind == "text":
                text += written
            elif kind == "tool_use":
                arguments = written or msgspec.json.encode(block.get("input", {})).decode()
                calls.append(ToolCall(block.get("id", ""), block.get("name", ""), arguments))
            elif kind in _THOUGHTS:
                thoughts.append(block | {"thinking": written} if kind == "thinking" else block)
        message = Message("assistant", text, tuple(calls), echo={source: thoughts} if thoughts else {})
        cut_off = self.stop_reason in ("max_tokens", "model_context_window_exceeded")
        return Completion(message, Tokens(sum(self._usage.values())), cut_off)


def _plain(name: str) -> str:
    """An id or tool name that another model made may hold characters that Anthropic refuses."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name) or "_"


class MessagesModel:
    is_driven_by_schema = False

    def __init__(self, endpoint: Endpoint, settings: ModelSettings, abilities: Abilities) -> None:
        self._endpoint = endpoint
        self._name = settings.name
        self._source = f"anthropic {endpoint.address.host} {settings.name}"
        self._output_tokens = min(abilities.output_tokens or _USUAL_OUTPUT_TOKENS, _MOST_OUTPUT_TOKENS)
        self.context_tokens = settings.context_tokens or abilities.context_tokens or _USUAL_TOKENS

    async def complete(self, prompt: Prompt, listener: ReplyListener) -> Completion:
        system, messages, tools, on_text = prompt.system, prompt.messages, prompt.tools, listener.text
        body = {
            "model": self._name,
            "max_tokens": self._output_tokens,
            "stream": True,
            "messages": self._turns(messages),
        }
        if system:
            body["system"] = [{"type": "text", "text": system, "cache_control": _CACHED}]
        if tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters} for tool in tools
            ]
        reply = _Reply(on_text)
        with self._endpoint.explained(self._name):
            await self._endpoint.stream("/messages", body, reply.add)
        if not reply.stop_reason:
            raise dropped(self._endpoint.address.host)
        return reply.finish(self._source)

    def _turns(self, messages: Sequence[Message]) -> list[dict[str, Any]]:
        turns: list[dict[str, Any]] = []
        for message in messages:
            role = "assistant" if message.role == "assistant" else "user"
            if not (blocks := self._blocks(message)):
                continue
            if turns and turns[-1]["role"] == role:
                turns[-1]["content"] += blocks
            else:
                turns.append({"role": role, "content": blocks})
        if turns:
            # The next step then reads everything up to here from the provider's cache, at a fraction of the price.
            turns[-1]["content"][-1]["cache_control"] = _CACHED
        return turns

    def _blocks(self, message: Message) -> list[dict[str, Any]]:
        if message.role == "tool":
            result = {"type": "tool_result", "tool_use_id": _plain(message.call_id), "is_error": message.failed}
            text = message.text if message.text.strip() else "(no output)"
            images = [
                {"type": "image", "source": {"type": "base64", "media_type": it.media_type, "data": it.base64()}}
                for it in message.pictures
            ]
            return [result | {"content": [{"type": "text", "text": text}, *images] if images else text}]
        blocks: list[dict[str, Any]] = [{"type": "text", "text": message.text}] if message.text.strip() else []
        blocks += [
            {
                "type": "tool_use",
                "id": _plain(call.id),
                "name": _plain(call.name),
                "input": as_object(call.arguments) or {},
            }
            for call in message.calls
        ]
        return [*message.echo.get(self._source, ()), *blocks] if blocks else []

    async def close(self) -> None:
        await self._endpoint.close()
