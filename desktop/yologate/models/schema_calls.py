"""Tool calls for a model whose chat template has none: the server holds its answer to a JSON schema."""

import itertools
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from yologate.host.language import tr
from yologate.models.arguments import as_object
from yologate.models.openai_reply import new_call_id
from yologate.protocol.model import Completion, Message, ModelError, Prompt, ReplyListener, ToolCall, ToolSpec

_INSTRUCTIONS = """\
You act by calling these tools:
{tools}

Answer with one JSON object. To do something, call a tool:
{{"calls": [{{"tool": "NAME", "arguments": {{...}}}}]}}
You then get the result. When the work is done, or no tool is needed, talk to the user:
{{"reply": "TEXT"}}"""
# A small model can repeat itself for ever.
_AFTER_A_RESULT = 'That call is done. If nothing is left to do, answer the user with {"reply": "TEXT"}.'
_MOST_CALLS = 8
_REPLY_START = re.compile(r'\s*\{\s*"reply"\s*:\s*"')
_LONGEST_START = 64
# As much of a JSON string as can be decoded: no half of an escape or of a surrogate pair.
_DECODABLE = re.compile(r'(?>(?:[^"\\]+|\\["\\/bfnrt]|\\u(?:d[89ab]\w\w\\ud[c-f]\w\w|(?!d[89a-f])[0-9a-f]{4}))*)', re.I)


class _Call(Struct):
    tool: str
    arguments: Any = {}


class _Answer(Struct):
    reply: str = ""
    calls: list[_Call] = []


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _is_stuck(messages: Sequence[Message]) -> bool:
    """Whether its last two steps since the user spoke made the same calls."""
    turn = itertools.takewhile(lambda message: message.role != "user", reversed(messages))
    steps = [[(call.name, call.arguments) for call in message.calls] for message in turn if message.calls]
    return len(steps) > 1 and steps[0] == steps[1]


def response_format(messages: Sequence[Message], tools: Sequence[ToolSpec]) -> dict[str, Any]:
    call = {"anyOf": [_object(tool={"const": tool.name}, arguments=tool.parameters) for tool in tools]}
    calls = {"type": "array", "items": call, "minItems": 1, "maxItems": _MOST_CALLS}
    reply = _object(reply={"type": "string"})
    return reply if _is_stuck(messages) else {"anyOf": [_object(calls=calls), reply]}


def plain_messages(system: str, messages: Sequence[Message], tools: Sequence[ToolSpec]) -> list[dict[str, Any]]:
    """The history as turns that alternate between user and assistant, which is all that such templates take."""
    if tools:
        system = f"{system}\n\n{_INSTRUCTIONS.format(tools=chr(10).join(map(ToolSpec.signature, tools)))}".strip()
    turns: list[tuple[str, list[str]]] = [("system", [system])] if system else []
    names = {call.id: call.name for message in messages for call in message.calls}
    for message in messages:
        role, text = message.role, message.text
        if role == "tool":
            # Quoted as JSON, so that a file's content cannot pass for the user's own words.
            outcome = {"tool": names.get(message.call_id, ""), "error" if message.failed else "result": text}
            outcome |= {"note": "Its pictures cannot be shown to you."} if message.pictures else {}
            role, text = "user", f"{_json(outcome)}\n{_AFTER_A_RESULT}"
        elif message.calls:
            calls = [{"tool": call.name, "arguments": as_object(call.arguments) or {}} for call in message.calls]
            text = _json({"calls": calls})
        elif role == "assistant" and tools:
            text = _json({"reply": text})
        if turns and turns[-1][0] == role:
            turns[-1][1].append(text)
        else:
            turns.append((role, [text]))
    return [{"role": role, "content": "\n\n".join(texts)} for role, texts in turns]


class SchemaAnswer(ReplyListener):
    """Takes the JSON as it streams, and passes on the reply inside it as text."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self._on_text = on_text
        self._spoken: list[str] = []
        self._held = ""
        self._in_reply = False
        self._listening = True

    def text(self, piece: str) -> None:
        if not self._listening:
            return
        self._held += piece
        if not self._in_reply:
            if (start := _REPLY_START.match(self._held)) is None:
                self._listening = len(self._held) < _LONGEST_START
                return
            self._in_reply, self._held = True, self._held[start.end() :]
        if (found := _DECODABLE.match(self._held)) and found[0]:
            self._speak(json.loads(f'"{found[0]}"', strict=False))
            self._held = self._held[found.end() :]
        self._listening = not self._held.startswith('"')

    def _speak(self, text: str) -> None:
        self._spoken.append(text)
        self._on_text(text)

    def finish(self, raw: Completion) -> Completion:
        text = raw.message.text.strip()
        # A server that ignores the schema lets the model write a code block, or plain words.
        unfenced = re.sub(r"\A```(?:json)?\s*(?=\{)", "", text).removesuffix("```")
        try:
            answer = msgspec.json.decode(unfenced, type=_Answer)
        except ValueError:
            if unfenced.startswith("{") and not self._in_reply:
                raise ModelError(
                    tr("The model wrote a tool call that cannot be read, so nothing was run. Try again.")
                ) from None
            answer = _Answer()
        if not self._in_reply and (reply := answer.reply or ("" if answer.calls else text)):
            self._speak(reply)
        calls = tuple(ToolCall(new_call_id(), call.tool, _json(call.arguments)) for call in answer.calls)
        return msgspec.structs.replace(raw, message=Message("assistant", "".join(self._spoken), calls))


async def complete_by_schema(
    ask: Callable[[Prompt, ReplyListener], Awaitable[Completion]], prompt: Prompt, listener: ReplyListener
) -> Completion:
    """`ask` is given prompts with no tools, whose messages alternate between user and assistant."""
    turns = plain_messages(prompt.system, prompt.messages, prompt.tools)
    system = turns.pop(0)["content"] if turns and turns[0]["role"] == "system" else ""
    messages = [Message(turn["role"], turn["content"]) for turn in turns]
    plain = msgspec.structs.replace(prompt, system=system, messages=messages, tools=())
    if not prompt.tools or prompt.words_only:
        return await ask(plain, listener)
    answer = SchemaAnswer(listener.text)
    schema = response_format(prompt.messages, [*prompt.tools, *prompt.further_tools])
    return answer.finish(await ask(msgspec.structs.replace(plain, answer_schema=schema), answer))
