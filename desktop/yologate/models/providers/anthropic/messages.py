"""Anthropic's Messages API."""

import re
from typing import TYPE_CHECKING, Any

import msgspec

from yologate.models.errors import declined, overflowed
from yologate.models.wire import quirks
from yologate.models.wire.reasoning_replay import Layout, in_order
from yologate.models.wire.tool_calls import as_object, result_text
from yologate.models.wire.tool_schemas import portable
from yologate.models.wire.wire_format import CACHED, Option, Target, WireFormat, cache_points
from yologate.protocol.model import Completion, Message, Prompt, ReplyListener, Tokens, ToolCall

if TYPE_CHECKING:
    import anthropic
    import httpx2
    from anthropic.types import ContentBlock, MessageDeltaUsage, RawContentBlockDelta, RawMessageStreamEvent, Usage

_MOST_OUTPUT_TOKENS = 32_000
_USUAL_OUTPUT_TOKENS = 8192
_LEAST_OUTPUT_TOKENS = 4096
_BUDGETS = {"low": 2048, "medium": 6144, "high": 16_384}
_ADAPTIVE = ("thinking", {"type": "adaptive", "display": "summarized"})
_BEFORE_ADAPTIVE = re.compile(r"claude-(3|[a-z]+-4([-.][015])?(?![-.]\d\b))")
_THINKS_UNASKED = re.compile(r"claude-([a-z]+-([5-9]|\d\d)\b|mythos)")


def _plain(name: str) -> str:
    """An id or tool name that another model made may hold characters that Anthropic refuses."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name) or "_"


class AnthropicMessages(WireFormat):
    path = "/messages"
    echo_prefix = "anthropic "
    usual_context_tokens = 200_000
    takes_schema = False

    def __init__(self, target: Target, listener: ReplyListener) -> None:
        super().__init__(target, listener)
        self._blocks: dict[int, tuple[ContentBlock, list[str]]] = {}
        self._usage: dict[str, int] = {}
        self._stop_reason = ""
        self.binds_reasoning = quirks.NEEDS_REASONING not in target.quirks

    def body(self, prompt: Prompt) -> dict[str, Any]:
        mark = {} if quirks.TAKES_NO_CACHE_MARKS in self.target.quirks else CACHED
        turns: list[dict[str, Any]] = []
        for message in prompt.messages:
            role = "assistant" if message.role == "assistant" else "user"
            if not (blocks := self._on_wire(message)):
                continue
            if turns and turns[-1]["role"] == role:
                turns[-1]["content"] += blocks
            else:
                turns.append({"role": role, "content": blocks})
        for turn in cache_points(turns):
            turn["content"][-1] |= mark
        body = {"model": self.target.name, "max_tokens": _LEAST_OUTPUT_TOKENS, "messages": turns}
        if prompt.system:
            body["system"] = [{"type": "text", "text": prompt.system} | mark]
        if prompt.tools:
            with_maps = quirks.TAKES_NO_MAPS not in self.target.quirks
            body["tools"] = [
                {"name": it.name, "description": it.description, "input_schema": portable(it.parameters, with_maps)}
                for it in prompt.tools
            ]
        return body

    def _on_wire(self, message: Message) -> list[dict[str, Any]]:
        if message.role == "tool":
            result = {"type": "tool_result", "tool_use_id": _plain(message.call_id), "is_error": message.failed}
            text = result_text(message)
            images = [
                {"type": "image", "source": {"type": "base64", "media_type": it.media_type, "data": it.base64()}}
                for it in message.pictures
            ]
            return [result | {"content": [{"type": "text", "text": text}, *images] if images else text}]
        blocks = []
        for part, entry in in_order(message, message.echo.get(self.source, ())):
            if isinstance(part, ToolCall):
                given = as_object(part.arguments) or {}
                blocks.append({"type": "tool_use", "id": _plain(part.id), "name": _plain(part.name), "input": given})
            else:
                blocks.append(entry if part is None else {"type": "text", "text": part})
        return blocks

    def options(self, prompt: Prompt) -> list[Option]:
        name, effort = self.target.name.lower(), prompt.effort
        usual = _MOST_OUTPUT_TOKENS if "claude" in name and "claude-3" not in name else _USUAL_OUTPUT_TOKENS
        most = min(self.target.abilities.output_tokens or usual, _MOST_OUTPUT_TOKENS)
        options: list[Option] = [[("max_tokens", most), ("max_tokens", min(most, _USUAL_OUTPUT_TOKENS))]]
        if prompt.words_only and prompt.tools:
            options.append([("tool_choice", {"type": "none"})])
        adapts = not _BEFORE_ADAPTIVE.search(name)
        # These models hide their reasoning unless a summary is asked for.
        unasked = [_ADAPTIVE] if _THINKS_UNASKED.search(name) else []
        if effort == "none" or quirks.LACKS_THINKING in self.target.quirks:
            options.append([("thinking", {"type": "disabled"}), *unasked])
        elif effort:
            budget = ("thinking", {"type": "enabled", "budget_tokens": min(_BUDGETS[effort], most // 2)})
            options.append([_ADAPTIVE, budget] if adapts else [budget])
        else:
            options.append([*unasked])
        if effort and adapts:
            options.append([("output_config.effort", "low" if effort == "none" else effort)])
        return options

    async def send(self, client: "anthropic.AsyncAnthropic", body: dict[str, Any]) -> "tuple[httpx2.Response, Any]":
        stream = await client.messages.create(**body, stream=True)
        return stream.response, aiter(stream)

    def add(self, event: "RawMessageStreamEvent") -> None:
        if event.type == "message_start":
            self._count(event.message.usage)
        elif event.type == "content_block_start":
            self._start(event.index, event.content_block)
        elif event.type == "content_block_delta":
            self._extend(event.index, event.delta)
        elif event.type == "message_delta":
            self._stop_reason = event.delta.stop_reason or self._stop_reason
            self._count(event.usage)

    def add_whole(self, answer: dict[str, Any]) -> None:
        import anthropic

        message = anthropic.types.Message.construct(**answer)
        for index, block in enumerate(message.content):
            self._start(index, block)
        self._stop_reason = message.stop_reason or "end_turn"
        self._count(message.usage)

    def _count(self, usage: "Usage | MessageDeltaUsage | None") -> None:
        self._usage |= {name: count for name, count in usage or () if count}

    def _start(self, index: int, block: "ContentBlock") -> None:
        self._blocks[index] = block, []
        if block.type == "text" and block.text:
            self._hear(index, block.text)
        elif block.type == "thinking" and block.thinking:
            self._hear(index, block.thinking)
        else:
            self.listener.working()

    def _extend(self, index: int, delta: "RawContentBlockDelta") -> None:
        block = self._blocks[index][0]
        if delta.type == "text_delta":
            self._hear(index, delta.text)
        elif delta.type == "thinking_delta":
            self._hear(index, delta.thinking)
        elif delta.type == "input_json_delta":
            self._hear(index, delta.partial_json)
        elif delta.type == "signature_delta" and block.type == "thinking":
            block.signature = delta.signature

    def _hear(self, index: int, piece: str) -> None:
        block, pieces = self._blocks[index]
        pieces.append(piece)
        if piece and block.type == "text":
            self.listener.text(piece)
        elif piece and block.type == "thinking":
            self.listener.reasoning(piece)
        else:
            self.listener.working()

    def finish(self) -> Completion | None:
        if not self._stop_reason:
            return None
        if self._stop_reason == "refusal":
            raise declined()
        text, calls = "", list[ToolCall]()
        layout: Layout = []
        # The SDK's own accumulator would mend or refuse malformed arguments, which the model has to be told of.
        for block, pieces in self._blocks.values():
            written = "".join(pieces)
            if block.type == "text":
                text += written
                layout.append({"text": len(written)})
            elif block.type == "tool_use":
                layout.append({"call": len(calls)})
                arguments = written or msgspec.json.encode(block.input or {}).decode()
                calls.append(ToolCall(block.id or "", block.name or "", arguments))
            elif block.type == "thinking":
                layout.append(block.to_dict() | {"thinking": written})
            elif block.type == "redacted_thinking":
                layout.append(block.to_dict())
        is_full = self._stop_reason == "model_context_window_exceeded"
        if is_full and not text and not calls:
            raise overflowed()
        echo = {self.source: layout} if any("type" in entry for entry in layout) else {}
        fresh, cached, written_to_cache, output = (
            self._usage.get(f"{kind}_tokens", 0)
            for kind in ("input", "cache_read_input", "cache_creation_input", "output")
        )
        tokens = Tokens(fresh + cached + written_to_cache, cached, written_to_cache, output)
        message = Message("assistant", text, tuple(calls), echo=echo)
        return Completion(message, tokens, is_full or self._stop_reason == "max_tokens")
