"""The questions and answers of one step. Each request begins with the one before, which the server has cached."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec.structs import replace

from yologate.models.constrained import choices
from yologate.models.constrained.answer import Unspoken, code_blocks, unreadable
from yologate.models.constrained.choices import TEXT, object_of
from yologate.models.constrained.turns import alternating, plain_turns
from yologate.models.wire.tool_calls import as_object
from yologate.protocol.model import Completion, Prompt, ReplyListener, Tokens

Ask = Callable[[Prompt, ReplyListener], Awaitable[Completion]]

# It can repeat one line until its context is full.
MAX_TOKENS, MAX_COMMAND_TOKENS = 2048, 400

_ONE_BLOCK = "Answer with one {kind}, with no JSON and no explanation."
_AS_JSON = 'Give only the code, like {"code": "..."}.'


class StepExchange:
    def __init__(self, ask: Ask, prompt: Prompt, listener: ReplyListener, temperature: float) -> None:
        self._ask, self._listener = ask, listener
        self._turns, self.progress = plain_turns(prompt.messages)
        system = f"{prompt.system}\n\n{choices.instructions(choices.offered(prompt))}".strip()
        self._plain = Prompt(system, (), effort=prompt.effort, cache_key=prompt.cache_key, temperature=temperature)
        # The first is the model's.
        self.texts: list[str] = []
        self.tokens, self.cut_off = Tokens(), False

    async def answer(self, question: str, listener: ReplyListener, **limits: Any) -> str:
        """The first answer needs no question. `limits` are fields of the prompt."""
        self.texts += [question] if question else []
        messages = [*self._turns, *alternating(self.texts)]
        given = await self._ask(
            replace(self._plain, messages=messages, **{"max_tokens": MAX_TOKENS} | limits), listener
        )
        self.tokens = replace(given.tokens, output=self.tokens.output + given.tokens.output)
        self.cut_off = given.cut_off
        self.texts.append(given.message.text)
        return given.message.text

    async def _whole(self, question: str, **limits: Any) -> str:
        written = await self.answer(question + self.progress.warning(), Unspoken(self._listener), **limits)
        if self.cut_off:
            raise unreadable()
        return written

    async def _block(self, question: str, kind: str, may_nest: bool, **limits: Any) -> list[str]:
        written = await self._whole(f"{question}\n{_ONE_BLOCK.format(kind=kind)}", **limits)
        if not written.lstrip().startswith('{"thought"'):
            return code_blocks(written, may_nest)
        # It has kept to the form of its choice.
        return [str((await self.fields(_AS_JSON, object_of(code=TEXT))).get("code", "")).strip("\n")]

    async def command(self, question: str, language: str) -> str:
        limits = {"max_tokens": MAX_COMMAND_TOKENS, "stop": "\n```\n"}
        return (await self._block(question, f"```{language} code block", False, **limits))[0]

    async def content(self, question: str, is_markdown: bool, like: str = "") -> str:
        """Of several blocks, the one that has the most lines of `like`."""
        limit = min(MAX_TOKENS, MAX_COMMAND_TOKENS + len(like)) if like else MAX_TOKENS
        blocks = await self._block(question, "``` code block that holds the file's text", is_markdown, max_tokens=limit)
        return max(blocks, key=lambda block: len(set(block.splitlines()) & set(like.splitlines())))

    async def fields(self, question: str, *forms: dict[str, Any]) -> dict[str, Any]:
        if (given := as_object(await self._whole(question, answer_schema={"anyOf": forms}))) is None:
            raise unreadable()
        return given
