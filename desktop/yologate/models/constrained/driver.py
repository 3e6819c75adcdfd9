"""One step of a model that is held to a schema: its choice first, and then its calls or its reply."""

import re
from collections.abc import Set
from typing import Any

from msgspec.structs import replace

from yologate.models.constrained.answer import ChoiceAnswer, unreadable
from yologate.models.constrained.calls import CallWriter
from yologate.models.constrained.choices import REPLY, TEXT, as_json, meant, object_of, offered, schema
from yologate.models.constrained.exchange import Ask, StepExchange
from yologate.models.constrained.turns import EXCHANGE, signature
from yologate.models.wire.tool_calls import new_call_id
from yologate.protocol.model import Completion, Message, Prompt, ReplyListener, ToolCall

TEMPERATURE, VARIED = 0.2, 0.8

_TEST_FILE = re.compile(r"(^|/)tests?[_/]|[._](test|spec)\.\w+$")
_ASK_FOR_REPLY = """\
The user said: {task}
If that is a question, give its answer, with the names and numbers. If not, say in one sentence what really happened. \
Write in {language}, like {{"reply": "..."}}."""
_ASK_FOR_ANSWER = """\
The user asked: {task}
They have seen none of the above. Give the full answer from it, with the names and numbers. \
Write in {language}, like {{"reply": "..."}}."""
_HAS_FAILED = " The last step failed, so say that, and why."
_ASK_FOR_WORDS = 'Now write that, like {"reply": "..."}.'


def _without_tests(prompt: Prompt) -> Prompt:
    """Shown a failing test, it goes to work on the test."""
    others = [name for name in prompt.files or () if not _TEST_FILE.search(name)]
    return replace(prompt, files=others) if others else prompt


async def _choose(
    exchange: StepExchange, prompt: Prompt, listener: ReplyListener, among: Set[str], only: str = ""
) -> dict[str, Any]:
    if among == {REPLY}:
        exchange.texts.append(as_json({"do": REPLY}))
        return {"do": REPLY}
    task, choosing = exchange.progress.task, ChoiceAnswer(listener)
    prompt = _without_tests(prompt) if exchange.progress.check else prompt
    answer = choosing.finish(
        await exchange.answer("", choosing, answer_schema=schema(prompt, task, {only} if only else among))
    )
    # Once a check has shown the error, running it again mends nothing.
    among = among - {
        answer.get("do"),
        only,
        *(it.name for it in offered(prompt) if it.checks and exchange.progress.made),
    }
    if (other := meant(prompt, task, answer)) in among:
        exchange.texts.clear()
        return await _choose(exchange, prompt, ReplyListener(), among, other)
    return answer


async def _step(exchange: StepExchange, prompt: Prompt, listener: ReplyListener, among: Set[str]) -> Completion:
    progress, answer = exchange.progress, await _choose(exchange, prompt, listener, among)
    calls: list[ToolCall] = []
    if answer.get("do") == REPLY:
        question = (_ASK_FOR_ANSWER if progress.is_question else _ASK_FOR_REPLY).format(
            language=progress.language, task=progress.task
        )
        question += _HAS_FAILED * progress.has_failed
        question, replying = _ASK_FOR_WORDS if prompt.words_only else question, ChoiceAnswer(listener)
        text = replying.finish(await exchange.answer(question, replying, answer_schema=object_of(reply=TEXT)))["reply"]
    else:
        try:
            made = await CallWriter(exchange, prompt, answer.get("thought", "")).calls(answer)
        except (LookupError, TypeError, AttributeError):
            raise unreadable() from None
        text = answer.get("reply", "")
        calls = [ToolCall(new_call_id(), name, as_json(arguments)) for name, arguments in made]
        if progress.check and answer.get("do") in ("edit", "create"):
            calls.append(replace(progress.check, id=new_call_id()))
    message = Message("assistant", text, tuple(calls), echo={EXCHANGE: exchange.texts})
    return Completion(message, exchange.tokens, exchange.cut_off)


async def complete_by_schema(ask: Ask, prompt: Prompt, listener: ReplyListener) -> Completion:
    """`ask` is given prompts with no tools, whose messages alternate between user and assistant."""
    if not prompt.tools:
        return await ask(prompt, listener)
    exchange = StepExchange(ask, prompt, listener, TEMPERATURE)
    progress = exchange.progress
    completion = await _step(exchange, prompt, listener, {REPLY} if prompt.words_only else progress.open_choices)
    if (has_failed := progress.made.get(signature(completion.message.calls))) is None:
        return completion
    # It can repeat itself for ever. If that succeeded it is done, and if it failed it is stuck.
    again = StepExchange(ask, prompt, listener, VARIED if has_failed else TEMPERATURE)
    return await _step(again, prompt, listener, progress.open_choices if has_failed else {REPLY})
