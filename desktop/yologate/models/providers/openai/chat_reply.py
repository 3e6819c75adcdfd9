"""Puts a chat completion together from its chunks."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec

from yologate.models.errors import Refusal, declined, overflowed
from yologate.models.providers.openai.think_tags import ThinkTagSplitter
from yologate.models.wire.tool_calls import as_object
from yologate.protocol.model import Completion, Message, ReplyListener, Tokens, ToolCall

if TYPE_CHECKING:
    from openai.types.chat import ChatCompletionChunk
    from openai.types.chat.chat_completion_chunk import ChoiceDelta, ChoiceDeltaToolCall

_PROSE = {"reasoning.text": "text", "reasoning.summary": "summary"}


def merged_details(fragments: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """OpenRouter streams a block of reasoning in pieces, with the signature last, and wants it back whole."""
    blocks: list[dict[str, Any]] = []
    for fragment in fragments:
        prose, last = _PROSE.get(fragment.get("type", "")), blocks[-1] if blocks else {}
        is_same = all(last.get(key) == fragment.get(key) for key in ("type", "index"))
        if prose and is_same and not last.get("signature"):
            joined = (last.get(prose) or "") + (fragment.get(prose) or "")
            last |= {key: value for key, value in fragment.items() if value} | {prose: joined}
        else:
            blocks.append(dict(fragment))
    return blocks


def _thought_in(parts: list[dict[str, Any]]) -> str:
    return "".join(it.get("text", "") for part in parts for it in part.get("thinking", ()))


def _merged_thinking(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """Mistral streams its thinking as parts of the content, and wants it back as one."""
    signature = next(({"signature": it["signature"]} for it in reversed(parts) if it.get("signature")), {})
    return {"type": "thinking", "thinking": [{"type": "text", "text": _thought_in(parts)}]} | signature


def _tokens(usage: dict[str, Any]) -> Tokens:
    counts = usage | {name: count for name, count in (usage.get("prompt_tokens_details") or {}).items() if count}

    def count(*names: str) -> int:
        return next((counts[name] for name in names if counts.get(name)), 0)

    read = count("prompt_tokens")
    # Gemini and xAI count reasoning only in the total.
    output = max(count("completion_tokens"), count("total_tokens") - read)
    cached = count("cached_tokens", "prompt_cache_hit_tokens")
    return Tokens(read, cached, count("cache_write_tokens", "cache_creation_input_tokens"), output)


@dataclass
class _Draft:
    id: str
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    # Holds Gemini's thought signature.
    extra_content: Any = None
    # It may be no call, only the one before named once more.
    repeats: bool = False

    def is_whole(self) -> bool:
        is_closed = bool(self.pieces) and self.pieces[-1].rstrip().endswith("}")
        return is_closed and as_object("".join(self.pieces)) is not None


class ChatReply:
    """The SDK's accumulator fails on Mistral's content and on calls with no index, and garbles reasoning_details."""

    def __init__(self, listener: ReplyListener) -> None:
        self._listener = listener
        self._finish_reason = ""
        self._text = ThinkTagSplitter(listener)
        self._drafts: list[_Draft] = []
        self._latest: dict[int | str | None, _Draft] = {}
        self._reasoning: dict[str, list[str]] = {}
        self._details: list[dict[str, Any]] = []
        self._thinking: list[dict[str, Any]] = []
        self._echo: dict[str, Any] = {}
        self._tokens = Tokens()

    def add(self, chunk: "ChatCompletionChunk") -> None:
        for choice in (chunk.choices or ())[:1]:
            self._finish_reason = choice.finish_reason or self._finish_reason
            if choice.delta:
                self._add_delta(choice.delta)
            # Kimi's place for it.
            if usage := getattr(choice, "usage", None):
                self._tokens = _tokens(usage)
        if chunk.usage:
            self._tokens = _tokens(chunk.usage.to_dict(warnings=False))

    def _add_delta(self, delta: "ChoiceDelta") -> None:
        extra = delta.model_extra or {}
        content: Any = delta.content
        thoughts = {
            name: extra[name] for name in ("reasoning_content", "reasoning") if isinstance(extra.get(name), str)
        }
        for name, piece in thoughts.items():
            self._reasoning.setdefault(name, []).append(piece)
        details = extra.get("reasoning_details") or []
        self._details += details
        # Some servers give the same words in several fields.
        shown = [*thoughts.values(), "".join(it.get("text") or it.get("summary") or "" for it in details)]
        if isinstance(content, list):
            self._thinking += [part for part in content if part.get("type") == "thinking"]
            shown.append(_thought_in(content))
            content = "".join(part.get("text", "") for part in content if part.get("type", "text") == "text")
        if thought := next(filter(None, shown), ""):
            self._listener.reasoning(thought)
        google = (extra.get("extra_content") or {}).get("google") or {}
        (self._text.add_thought if google.get("thought") else self._text.add)(content or delta.refusal or "")
        if "thought_signature" in google:
            self._echo["extra_content"] = extra["extra_content"]
        for fragment in delta.tool_calls or ():
            self._add_fragment(fragment)
            self._listener.working()

    def _add_fragment(self, fragment: "ChoiceDeltaToolCall") -> None:
        call_id, name = str(fragment.id or ""), (fragment.function and fragment.function.name) or ""
        index: int | None = fragment.index
        draft = self._latest.get(call_id if index is None and call_id in self._latest else index)
        # Neither index nor id can be trusted to change, but a name after whole arguments starts another call.
        if draft is None or (name and draft.name and (call_id not in ("", draft.id) or draft.is_whole())):
            repeats = draft is not None and name == draft.name and call_id in ("", draft.id)
            draft = _Draft(call_id, repeats=repeats)
            self._drafts.append(draft)
        draft.id = draft.id or call_id
        self._latest[index] = self._latest[None] = draft
        if draft.id:
            self._latest[draft.id] = draft
        if name != draft.name:
            draft.name += name
        if (given := fragment.function and fragment.function.arguments) not in (None, ""):
            draft.pieces.append(given if isinstance(given, str) else msgspec.json.encode(given).decode())
        draft.extra_content = getattr(fragment, "extra_content", None) or draft.extra_content

    def finish(self, source: str) -> Completion | None:
        if not (reason := self._finish_reason):
            return None
        if reason in ("content_filter", "sensitive"):
            raise declined()
        if reason in ("error", "network_error", "insufficient_system_resource"):
            raise Refusal(0, "")
        calls = tuple(
            ToolCall(
                draft.id,
                draft.name,
                "".join(draft.pieces) or "{}",
                {source: {"extra_content": draft.extra_content}} if draft.extra_content else {},
            )
            for draft in self._drafts
            if draft.pieces or (draft.name and not draft.repeats)
        )
        text = self._text.finish()
        if reason == "model_context_window_exceeded" and not text and not calls:
            raise overflowed()
        fields = self._echo | {name: "".join(pieces) for name, pieces in self._reasoning.items()}
        fields |= {"reasoning_details": merged_details(self._details)} if self._details else {}
        fields |= {"thinking": _merged_thinking(self._thinking)} if self._thinking else {}
        message = Message("assistant", text, calls, echo={source: fields} if fields else {})
        return Completion(message, self._tokens, reason in ("length", "model_length", "model_context_window_exceeded"))
