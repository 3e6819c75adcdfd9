"""Ollama's own chat API: the only one of its APIs that can set the context, and refuse to cut a prompt in silence."""

from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from yologate.models.errors import Refusal
from yologate.models.providers.openai.chat import function_tools
from yologate.models.providers.openai.think_tags import ThinkTagSplitter
from yologate.models.wire.tool_calls import PICTURES_FOLLOW, as_object, result_text
from yologate.models.wire.wire_format import Option, Target, WireFormat
from yologate.protocol.model import Completion, Message, Prompt, ReplyListener, Tokens, ToolCall

if TYPE_CHECKING:
    import httpx2
    import openai


class _Function(Struct):
    name: str = ""
    arguments: dict[str, Any] | None = None


class _Call(Struct):
    function: _Function
    id: str = ""


class _Said(Struct, frozen=True):
    content: str = ""
    thinking: str = ""
    tool_calls: tuple[_Call, ...] = ()


class _Line(Struct):
    message: _Said = _Said()
    done: bool = False
    done_reason: str = ""
    prompt_eval_count: int = 0
    prompt_eval_cached_count: int = 0
    eval_count: int = 0
    error: Any = None


class OllamaChat(WireFormat):
    """Ollama's SDK has no `truncate` and no call ids, and drops `anyOf` from tools, so OpenAI's sends this."""

    path = "/api/chat"
    is_beside_the_api = True
    usual_context_tokens = 16_384
    sets_context = True

    def __init__(self, target: Target, listener: ReplyListener) -> None:
        super().__init__(target, listener)
        self._text = ThinkTagSplitter(listener)
        self._thinking: list[str] = []
        self._calls: list[ToolCall] = []
        self._last: _Line | None = None

    def body(self, prompt: Prompt) -> dict[str, Any]:
        turns: list[dict[str, Any]] = [{"role": "system", "content": prompt.system}] if prompt.system else []
        names = {call.id: call.name for message in prompt.messages for call in message.calls}
        images: list[str] = []
        for message, following in zip(prompt.messages, [*prompt.messages[1:], None], strict=False):
            if message.role == "tool":
                answers = {"tool_call_id": message.call_id, "tool_name": names.get(message.call_id, "")}
                turns.append({"role": "tool", "content": result_text(message), **answers})
                images += [picture.base64() for picture in message.pictures]
            elif message.text or message.calls:
                turns.append(self._on_wire(message))
            # Many templates show no picture in a result.
            if images and (following is None or following.role != "tool"):
                turns.append({"role": "user", "content": PICTURES_FOLLOW, "images": images})
                images = []
        sampling = {
            "temperature": prompt.temperature,
            "num_predict": prompt.max_tokens,
            "stop": [prompt.stop] if prompt.stop else None,
        }
        options = {"num_ctx": self.target.context_tokens} | {key: it for key, it in sampling.items() if it is not None}
        body = {"model": self.target.name, "stream": True, "truncate": False, "options": options, "messages": turns}
        if prompt.tools:
            body["tools"] = [{"type": "function", "function": it} for it in function_tools(prompt, self.target)]
        if prompt.answer_schema:
            body["format"] = prompt.answer_schema
        return body

    def _on_wire(self, message: Message) -> dict[str, Any]:
        wire: dict[str, Any] = {"role": message.role, "content": message.text}
        if thinking := message.echo.get(self.source, {}).get("reasoning"):
            wire["thinking"] = thinking
        if message.calls:
            wire["tool_calls"] = [
                {"id": call.id, "function": {"name": call.name, "arguments": as_object(call.arguments) or {}}}
                for call in message.calls
            ]
        return wire

    def options(self, prompt: Prompt) -> list[Option]:
        if prompt.effort == "none":
            return [[("think", False)]]
        return [[("think", prompt.effort), ("think", True)]] if prompt.effort else []

    async def send(self, client: "openai.AsyncOpenAI", body: dict[str, Any]) -> "tuple[httpx2.Response, Any]":
        import httpx2

        response = await client.post(self.path, cast_to=httpx2.Response, body=body, stream=True)
        return response, response.aiter_lines()

    def add(self, event: str) -> None:
        if event.strip():
            self._add_line(msgspec.json.decode(event, type=_Line))

    def add_whole(self, answer: dict[str, Any]) -> None:
        self._add_line(msgspec.convert(answer, _Line))

    def _add_line(self, line: _Line) -> None:
        if line.error:
            raise Refusal(0, line.error)
        if thinking := line.message.thinking:
            self._thinking.append(thinking)
            self.listener.reasoning(thinking)
        self._text.add(line.message.content)
        for call in line.message.tool_calls:
            arguments = msgspec.json.encode(call.function.arguments or {}).decode()
            self._calls.append(ToolCall(call.id, call.function.name, arguments))
            self.listener.working()
        if line.done:
            self._last = line

    def finish(self) -> Completion | None:
        if (last := self._last) is None:
            return None
        # Under the name that its chat completions use, so that a conversation can go on through either.
        echo = {self.source: {"reasoning": "".join(self._thinking)}} if self._thinking else {}
        message = Message("assistant", self._text.finish(), tuple(self._calls), echo=echo)
        tokens = Tokens(last.prompt_eval_count, last.prompt_eval_cached_count, output=last.eval_count)
        return Completion(message, tokens, cut_off=last.done_reason == "length")
