"""Reads the model's choice as it streams, and the code blocks that it writes."""

import contextlib
import re
from typing import Any

import jiter

from yologate.models.wire.tool_calls import as_object
from yologate.protocol.model import ModelError, ReplyListener
from yologate.text.translation import tr

_OPENING_FENCE = re.compile(r"^(`{3,})[^`\n]*\n", re.MULTILINE)


class Unspoken(ReplyListener):
    """For an answer that is no reply to the user."""

    def __init__(self, listener: ReplyListener) -> None:
        self._listener = listener

    def text(self, piece: str) -> None:
        self._listener.working()

    def reasoning(self, piece: str) -> None:
        self._listener.reasoning(piece)

    def working(self) -> None:
        self._listener.working()

    def retrying(self, why: str) -> None:
        self._listener.retrying(why)


class ChoiceAnswer(Unspoken):
    """Passes on the thought in it as reasoning, and the reply as text."""

    def __init__(self, listener: ReplyListener) -> None:
        super().__init__(listener)
        self._start()

    def _start(self) -> None:
        self._written = b""
        self._passed = {"thought": "", "reply": ""}

    def text(self, piece: str) -> None:
        super().text(piece)
        self._written += piece.encode(errors="replace")
        with contextlib.suppress(ValueError):
            if isinstance(so_far := jiter.from_json(self._written, partial_mode="trailing-strings"), dict):
                self._pass_on(so_far)

    def _pass_on(self, answer: dict[str, Any]) -> None:
        for field, tell in (("thought", self._listener.reasoning), ("reply", self._listener.text)):
            if isinstance(text := answer.get(field), str) and (new := text[len(self._passed[field]) :]):
                self._passed[field] = text
                tell(new)

    def retrying(self, why: str) -> None:
        self._start()
        super().retrying(why)

    def finish(self, written: str) -> dict[str, Any]:
        # A server that ignores the schema lets the model write a code block, or plain words.
        unfenced = re.sub(r"\A```(?:json)?\s*(?=\{)", "", written.strip()).removesuffix("```")
        if (answer := as_object(unfenced)) is None:
            if unfenced.startswith("{") and not self._passed["reply"]:
                raise unreadable()
            answer = {"reply": self._passed["reply"] or written.strip()}
        self._pass_on(answer)
        return answer | {"reply": self._passed["reply"]}


def unreadable() -> ModelError:
    return ModelError(tr("The model wrote a tool call that cannot be read, so nothing was run. Try again."))


def code_blocks(written: str, may_nest: bool) -> list[str]:
    """The content of each, or all of an answer that has none. Markdown may hold blocks of its own."""
    if not (opening := _OPENING_FENCE.search(written)):
        return [written.strip("\n") if may_nest else written.strip().strip("`")]
    rest = "\n" + written[opening.end() :]
    if not (ends := list(re.finditer(rf"\n{opening[1]}[ \t]*(?=\n|\Z)", rest))):
        return [rest[1:]]
    end = ends[-1 if may_nest else 0]
    after = rest[end.end() :]
    return [rest[1 : end.start()], *(code_blocks(after, may_nest) if _OPENING_FENCE.search(after) else [])]
