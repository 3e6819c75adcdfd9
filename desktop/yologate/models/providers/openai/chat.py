"""OpenAI's chat completions, as each maker wants them."""

import itertools
import re
from typing import TYPE_CHECKING, Any

from yologate.models.providers.openai.chat_reply import ChatReply, merged_details
from yologate.models.wire import quirks
from yologate.models.wire.tool_calls import PICTURES_FOLLOW, arguments_text, data_url, result_text, short_id
from yologate.models.wire.tool_schemas import portable
from yologate.models.wire.wire_format import CACHED, Option, Target, WireFormat, cache_points
from yologate.protocol.model import Completion, Message, Prompt, ReplyListener
from yologate.protocol.settings import Effort

if TYPE_CHECKING:
    import httpx2
    import openai
    from openai.types.chat import ChatCompletionChunk

# What Google documents for a call that Gemini did not make.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_GEMINI_THOUGHTS = {"google": {"thinking_config": {"include_thoughts": True}}}
# A maker's own switches go by the bare name: with a prefix such as "qwen/", someone else is serving the model.
_THINKING_SWITCH = re.compile(r"deepseek|kimi(?!-k[3-9])|glm|mimo")
_TAKES_CACHE_KEY = re.compile(r"gpt-\d|o\d|kimi")
_LEVELS = ("none", "minimal", "low", "medium", "high")


def efforts(path: str, effort: Effort) -> Option:
    """A model that lacks a level gets the next one up. Left to themselves, some do their most and some nothing."""
    levels = _LEVELS[:3] if effort == "none" else _LEVELS[_LEVELS.index(effort) :] if effort else ()
    return [(path, level) for level in levels]


def function_tools(prompt: Prompt, target: Target) -> list[dict[str, Any]]:
    with_maps = quirks.TAKES_NO_MAPS not in target.quirks
    return [
        {"name": tool.name, "description": tool.description, "parameters": portable(tool.parameters, with_maps)}
        for tool in prompt.tools
    ]


def _parts(content: str | list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _alternating(turns: list[dict[str, Any]]) -> list[dict[str, Any]]:
    result: list[dict[str, Any]] = []
    for turn in turns:
        roles = (result[-1]["role"] if result else "", turn["role"])
        if roles in (("user", "user"), ("assistant", "assistant")):
            first, second = result.pop()["content"], turn["content"] or ""
            are_plain = isinstance(first, str) and isinstance(second, str)
            # Mistral refuses a second block of thinking in one message.
            added = [part for part in _parts(second) if part["type"] != "thinking" and part.get("text") != ""]
            turn = turn | {"content": f"{first}\n\n{second}" if are_plain else _parts(first) + added}
        elif roles == ("tool", "user"):
            result.append({"role": "assistant", "content": "I have the results."})
        result.append(turn)
    return result


class ChatCompletions(WireFormat):
    path = "/chat/completions"

    def __init__(self, target: Target, listener: ReplyListener) -> None:
        super().__init__(target, listener)
        self._is_claude = self.binds_reasoning = "claude" in target.name.lower()
        self._reply = ChatReply(listener)

    def body(self, prompt: Prompt) -> dict[str, Any]:
        turns: list[dict[str, Any]] = [{"role": "system", "content": prompt.system}] if prompt.system else []
        for is_result, run in itertools.groupby(prompt.messages, lambda message: message.role == "tool"):
            said = [message for message in run if is_result or message.text or message.calls]
            turns += map(self._on_wire, said)
            # A tool message can hold only text.
            if is_result and (pictures := [picture for message in said for picture in message.pictures]):
                images = [{"type": "image_url", "image_url": {"url": data_url(picture)}} for picture in pictures]
                turns.append({"role": "user", "content": _parts(PICTURES_FOLLOW) + images})
        if quirks.NEEDS_ALTERNATION in self.target.quirks:
            turns = _alternating(turns)
        # Claude caches only up to a mark. Every turn takes the form that can hold one, so that none changes later.
        if self._is_claude and quirks.TAKES_NO_CACHE_MARKS not in self.target.quirks:
            for turn in turns:
                if turn["role"] != "assistant":
                    turn["content"] = _parts(turn["content"])
            for turn in (*turns[: bool(prompt.system)], *cache_points(turns)):
                turn["content"][-1] |= CACHED
        body: dict[str, Any] = {"messages": turns}
        if prompt.tools:
            body["tools"] = [{"type": "function", "function": it} for it in function_tools(prompt, self.target)]
        if prompt.answer_schema:
            schema = {"name": "answer", "schema": prompt.answer_schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    def _on_wire(self, message: Message) -> dict[str, Any]:
        known = self.target.quirks
        named = short_id if quirks.NEEDS_SHORT_IDS in known else str
        if message.role == "tool":
            return {"role": "tool", "content": result_text(message), "tool_call_id": named(message.call_id)}
        wire: dict[str, Any] = {"role": message.role, "content": message.text or None}
        if message.role == "assistant" and quirks.TAKES_NO_REASONING not in known:
            wire |= message.echo.get(self.source, {})
            if thinking := wire.pop("thinking", None):
                wire["content"] = [thinking, *(_parts(message.text) if message.text else ())]
            # Version 0.2.0 stored them in pieces.
            if "reasoning_details" in wire:
                wire["reasoning_details"] = merged_details(wire["reasoning_details"])
            if quirks.NEEDS_REASONING in known and not wire.get("reasoning"):
                wire["reasoning_content"] = wire.get("reasoning_content") or " "
        if message.calls:
            wire["tool_calls"] = [
                {
                    "id": named(call.id),
                    "type": "function",
                    "function": {"name": call.name, "arguments": arguments_text(call)},
                    **call.echo.get(self.source, {}),
                }
                for call in message.calls
            ]
            if quirks.NEEDS_SIGNATURES in known and "reasoning_details" not in wire:
                wire["tool_calls"][0].setdefault("extra_content", _UNSIGNED)
        return wire

    def options(self, prompt: Prompt) -> list[Option]:
        name, software = self.target.name.lower(), self.target.abilities.software
        effort = "none" if quirks.CANNOT_REASON_WITH_TOOLS in self.target.quirks else prompt.effort
        # Mistral counts tokens unasked, and refuses any field that it does not know.
        options: list[Option] = [] if software == "mistral" else [[("stream_options", {"include_usage": True})]]
        # Before the effort, so that it is blamed first when Z.ai, which takes only "auto", names no field.
        if prompt.words_only and prompt.tools:
            options.append([("tool_choice", "none")])
        options += self._effort_options(effort)
        # Z.ai is otherwise silent while the model writes a long call, and the connection is dropped.
        if name.startswith("glm") and prompt.tools:
            options.append([("tool_stream", True)])
        if name.startswith("gemini") and not effort:
            options.append([("extra_body", _GEMINI_THOUGHTS)])
        if prompt.cache_key and (software in ("openrouter", "mistral") or _TAKES_CACHE_KEY.match(name)):
            options.append([("prompt_cache_key", prompt.cache_key)])
        if prompt.temperature is not None:
            options.append([("temperature", prompt.temperature)])
        if prompt.stop:
            options.append([("stop", [prompt.stop])])
        if prompt.max_tokens is not None:
            options.append([("max_tokens", prompt.max_tokens), ("max_completion_tokens", prompt.max_tokens)])
        return options

    def _effort_options(self, effort: Effort) -> list[Option]:
        name, software, thinks = self.target.name.lower(), self.target.abilities.software, effort != "none"
        if not effort:
            return []
        if software == "openrouter":
            return [efforts("reasoning.effort", effort)]
        levels = efforts("reasoning_effort", effort)
        switch: tuple[str, Any]
        if software in ("llama.cpp", "vllm"):
            switch = ("chat_template_kwargs.enable_thinking", thinks)
        elif software == "dashscope" or ("/" not in name and name.startswith("qwen")):
            switch = ("enable_thinking", thinks)
        elif "/" not in name and _THINKING_SWITCH.match(name):
            switch = ("thinking", {"type": "enabled" if thinks else "disabled"})
        else:
            return [levels]
        return [levels, [switch]] if thinks else [[switch, *levels]]

    async def send(self, client: "openai.AsyncOpenAI", body: dict[str, Any]) -> "tuple[httpx2.Response, Any]":
        # The other makers' fields, within messages too, are not among the SDK's parameters.
        stream = await client.chat.completions.create(model=self.target.name, messages=[], stream=True, extra_body=body)
        return stream.response, stream

    def add(self, event: "ChatCompletionChunk") -> None:
        self._reply.add(event)

    def add_whole(self, answer: dict[str, Any]) -> None:
        from openai.types.chat import ChatCompletionChunk

        choice = answer["choices"][0]
        calls = [call | {"index": index} for index, call in enumerate(choice["message"].get("tool_calls") or ())]
        delta = choice["message"] | {"tool_calls": calls}
        whole = {"delta": delta, "finish_reason": choice.get("finish_reason") or "stop"}
        self.add(ChatCompletionChunk.construct(choices=[whole], usage=answer.get("usage")))

    def finish(self) -> Completion | None:
        return self._reply.finish(self.source)
