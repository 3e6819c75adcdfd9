"""Which of a model's earlier reasoning can go back to it, and where in its message that stood."""

import hashlib
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from yologate.protocol.model import Message, Prompt, ToolCall

# A reply's parts in order: {"text": its length}, {"call": its index}, or a reasoning block, which has a "type".
Layout = list[dict[str, Any]]


def _content(message: Message) -> bytes:
    calls = [(call.id, call.name, call.arguments) for call in message.calls]
    pictures = [zlib.crc32(picture.data) for picture in message.pictures]
    return msgspec.msgpack.encode((message.role, message.text, calls, message.call_id, message.failed, pictures))


def _without_echo(message: Message) -> Message:
    return replace(message, echo={}, calls=tuple(replace(call, echo={}) for call in message.calls))


class ReasoningReplay:
    """Claude signs its reasoning over the system prompt, the tools and the earlier messages, their reasoning too.

    So each reply is stamped with a digest of those, and its reasoning goes back only while the digest holds.
    A server may still refuse reasoning, as after a change of account. All of it is then left out, and the next
    reply's stamp says so, which keeps it out of later requests.
    """

    def __init__(self, prompt: Prompt, source: str, is_bound: bool, starts_afresh: bool) -> None:
        self._source, self._key = source, f"stamp {source}"
        self._is_bound, self._starts_afresh = is_bound, starts_afresh
        self._digest = hashlib.sha256(msgspec.msgpack.encode((prompt.system, prompt.tools)) if is_bound else b"")
        stamps = [message.echo.get(self._key, {}) for message in prompt.messages]
        first = max((index for index, stamp in enumerate(stamps) if stamp.get("afresh")), default=0)
        messages = []
        for index, message in enumerate(prompt.messages):
            is_kept = index >= first and not starts_afresh
            if is_bound:
                self._digest.update(_content(message))
                if source in message.echo:
                    is_kept = is_kept and stamps[index].get("digest") == self._digest.hexdigest()
                    self._digest.update(b"kept" if is_kept else b"")
            messages.append(message if is_kept else _without_echo(message))
        self.prompt = replace(prompt, messages=messages)

    def stamped(self, reply: Message) -> Message:
        stamp: dict[str, Any] = {"afresh": True} if self._starts_afresh else {}
        if self._is_bound and self._source in reply.echo:
            self._digest.update(_content(reply))
            stamp["digest"] = self._digest.hexdigest()
        return replace(reply, echo=reply.echo | {self._key: stamp}) if stamp else reply


def in_order(
    message: Message, layout: Sequence[dict[str, Any]]
) -> Iterator[tuple[str | ToolCall | None, dict[str, Any]]]:
    """Each text or call with its entry in `layout`, and None with each reasoning block, as the model gave them."""
    own = [entry for entry in layout if "type" not in entry]
    length, calls = sum(it.get("text", 0) for it in own), sum("call" in it for it in own)
    if length != len(message.text) or calls != len(message.calls):
        layout = [{"text": len(message.text)}, *({"call": index} for index in range(len(message.calls)))]
    start = 0
    # Reasoning that led to nothing is refused, so it waits for what follows it.
    waiting: list[tuple[None, dict[str, Any]]] = []
    for entry in layout:
        if "type" in entry:
            waiting.append((None, entry))
            continue
        part = message.calls[entry["call"]] if "call" in entry else message.text[start : start + entry["text"]]
        start += entry.get("text", 0)
        if not isinstance(part, str) or part.strip():
            yield from waiting
            waiting.clear()
            yield part, entry
