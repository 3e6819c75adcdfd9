"""Puts a chat completion together from its chunks, in the dialects that real servers speak."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec import Struct

from yologate.models.arguments import as_object
from yologate.models.failures import Refusal, declined
from yologate.models.thinking import SpokenText
from yologate.protocol.model import Completion, Message, Tokens, ToolCall


class _Function(Struct):
    name: str | None = None
    arguments: Any = None


class _Fragment(Struct):
    index: int | None = None
    id: str | int | None = None
    function: _Function | None = None
    # Holds Gemini's thought signature.
    extra_content: Any = None


class _Part(Struct):
    type: str = "text"
    text: str = ""


class _Delta(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_Fragment] | None = None
    reasoning_content: Any = None
    reasoning: Any = None
    reasoning_details: Any = None
    extra_content: Any = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None


class _Details(Struct):
    cached_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens_details: _Details | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Chunk).decode


@dataclass
class _Draft:
    id: str
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extra_content: Any = None
    # It may be no call, only the one before named once more.
    repeats: bool = False

    def is_whole(self) -> bool:
        return (
            bool(self.pieces) and self.pieces[-1].rstrip()[-1:] == "}" and as_object("".join(self.pieces)) is not None
        )


class ChatReply:
    def __init__(self, on_text: Callable[[str], None], on_reasoning: Callable[[str], None]) -> None:
        self.finish_reason = ""
        self._text = SpokenText(on_text)
        self._drafts: list[_Draft] = []
        self._latest: dict[int | str | None, _Draft] = {}
        self._reasoning: dict[str, list[str]] = {}
        self._echo: dict[str, Any] = {}
        self._tokens = Tokens()
        self._on_reasoning = on_reasoning

    def add(self, data: bytes) -> None:
        chunk = _decode(data)
        if chunk.error:
            raise Refusal(0, chunk.error)
        if usage := chunk.usage:
            cached = (usage.prompt_tokens_details or _Details()).cached_tokens or 0
            self._tokens = Tokens(usage.prompt_tokens or 0, cached, 0, usage.completion_tokens or 0)
        for choice in (chunk.choices or ())[:1]:
            self.finish_reason = choice.finish_reason or self.finish_reason
            if choice.delta:
                self._add_delta(choice.delta)
            elif choice.message:
                for index, fragment in enumerate(choice.message.tool_calls or ()):
                    fragment.index = index
                self._add_delta(choice.message)
                self.finish_reason = self.finish_reason or "stop"

    def _add_delta(self, delta: _Delta) -> None:
        if isinstance(delta.content, list):
            delta.content = "".join(part.text for part in delta.content if part.type == "text")
        self._text.add(delta.content or delta.refusal or "")
        for name, piece in (("reasoning_content", delta.reasoning_content), ("reasoning", delta.reasoning)):
            if isinstance(piece, str):
                self._reasoning.setdefault(name, []).append(piece)
                self._on_reasoning(piece)
        if isinstance(delta.reasoning_details, list):
            self._echo.setdefault("reasoning_details", []).extend(delta.reasoning_details)
        if delta.extra_content:
            self._echo["extra_content"] = delta.extra_content
        for fragment in delta.tool_calls or ():
            self._add_fragment(fragment)

    def _add_fragment(self, fragment: _Fragment) -> None:
        function = fragment.function or _Function()
        call_id, name = str(fragment.id or ""), function.name or ""
        place = call_id if fragment.index is None and call_id in self._latest else fragment.index
        draft = self._latest.get(place)
        # Neither index nor id can be trusted to change, but a name after whole arguments starts another call.
        if draft is None or (name and draft.name and (call_id not in ("", draft.id) or draft.is_whole())):
            repeats = draft is not None and name == draft.name and call_id in ("", draft.id)
            draft = _Draft(call_id, repeats=repeats)
            self._drafts.append(draft)
        draft.id = draft.id or call_id
        self._latest[fragment.index] = self._latest[None] = draft
        if draft.id:
            self._latest[draft.id] = draft
        if name != draft.name:
            draft.name += name
        if function.arguments not in (None, ""):
            given = function.arguments
            draft.pieces.append(given if isinstance(given, str) else msgspec.json.encode(given).decode())
        draft.extra_content = fragment.extra_content or draft.extra_content

    def finish(self, source: str, taken_ids: set[str]) -> Completion:
        """`source` marks what is to be echoed, since any other model would refuse it."""
        if self.finish_reason == "content_filter":
            raise declined()
        if self.finish_reason in ("error", "insufficient_system_resource"):
            raise Refusal(0, "")
        calls = []
        for draft in self._drafts:
            if draft.pieces or (draft.name and not draft.repeats):
                call_id = draft.id if draft.id and draft.id not in taken_ids else new_call_id()
                taken_ids.add(call_id)
                echo = {source: {"extra_content": draft.extra_content}} if draft.extra_content else {}
                calls.append(ToolCall(call_id, draft.name, "".join(draft.pieces) or "{}", echo))
        fields = self._echo | {name: "".join(pieces) for name, pieces in self._reasoning.items()}
        message = Message("assistant", self._text.finish(), tuple(calls), echo={source: fields} if fields else {})
        return Completion(message, self._tokens, cut_off=self.finish_reason in ("length", "model_length"))


def new_call_id() -> str:
    # Mistral takes nine letters and digits, and nothing else.
    return secrets.token_hex(5)[:9]
