"""The history as plain turns, with a reminder after each result, and how far the task has got."""

import itertools
import re
from collections.abc import Sequence

from yologate.models.constrained.choices import REPLY, SHELL, all_choices, as_json
from yologate.models.wire.tool_calls import as_object
from yologate.protocol.model import Message, ToolCall

# The key of `Message.echo` for a step's answers and the questions between them, as the server has them in its cache.
EXCHANGE = "schema"
# After so many failed steps in a turn, it has to give up.
MAX_FAILURES = 3
MAX_TASK = 600
MAX_ERROR = 200

_AFTER_SUCCESS = "If a part of that is still undone, do it next. If not, reply."
_AFTER_LOOKING = "They cannot see that result. If it has the answer, reply with it."
_AFTER_FAILURE = "That failed. Find the cause in the message, and do something else."
_NOT_MENDED = "It is not done yet, since a step failed."
_GIVE_UP = "That failed. If nothing more can be done, reply."
# Left to itself, it answers in the language of its instructions.
_SCRIPTS = {"Korean": "[\uac00-\ud7af]", "Japanese": "[\u3040-\u30ff]", "Chinese": "[\u4e00-\u9fff]"}
_QUESTION = re.compile(
    r"(?i)(^|[.,] )(what|which|who|when|where|how (many|much|long|old)|(are|is) there|do i|did i|have i)\b"
    r"|뭐|얼마|몇 |어디|누가|누구|언제|多少|哪|什么|几[个张条次号]|是谁"
)
_REQUEST = re.compile(
    r"(?i)\b(fix|change|add|put|save|write|make|create|update|set|move|copy|rename|remove|delete|sort|replace)\b"
    r"|고쳐 ?(줘|주)|바꿔|저장|만들|추가|옮겨|지워|삭제|정리|적어|써 ?(줘|주)|修|改|存|写|加|删|移|建|整理|生成"
)
# Their failure may be the answer, as when there is nothing to delete.
_LOOKS = ("read_file", "use_tools", "fetch", "delete")


def _exchange(message: Message) -> list[str]:
    """A step of another model's is shown in the form for further tools."""
    if stored := message.echo.get(EXCHANGE):
        return list(stored)
    made = [as_json({"do": call.name, "arguments": as_object(call.arguments) or {}}) for call in message.calls]
    return ["\n".join(made) or as_json({"reply": message.text})]


class TaskProgress:
    """Of the user's latest message. The model calls a task done that has failed, so it is not left to judge that."""

    def __init__(self) -> None:
        self._calls: dict[str, ToolCall] = {}
        # The files of which it was shown only the start.
        self._glimpsed: set[str] = set()
        self._begin("")

    def _begin(self, task: str) -> None:
        self.task = task[:MAX_TASK]
        # The calls of each step, by name and arguments, with whether it failed.
        self.made: dict[tuple[tuple[str, str], ...], bool] = {}
        self._chosen: list[str] = []
        # The call that showed an error, for as long as it does.
        self.check: ToolCall | None = None
        self._failures, self._error = 0, ""
        self._has_just_failed = self._is_unmended = self._was_denied = False

    def take(self, message: Message) -> None:
        if message.is_users_own:
            self._begin(message.text)
        elif message.topics:
            self._glimpsed.update(re.findall(r"(?m)^\[Part of (.+):\]$", message.text))
        elif message.calls:
            self._calls, self._has_just_failed = {call.id: call for call in message.calls}, False
            self._chosen.append(name := str((as_object(_exchange(message)[0]) or {}).get("do")))
            choice = all_choices().get(name)
            self.check = message.calls[0] if choice and choice.checks else self.check
        elif call := self._calls.get(message.call_id):
            self._take_result(call, message)

    def _take_result(self, call: ToolCall, result: Message) -> None:
        self._failures += result.failed and not self._has_just_failed
        if result.failed and not self._has_just_failed:
            lines = [line for line in result.text.splitlines() if line.strip() and not line.startswith("[")]
            self._error = " ".join(lines[-2:] if self.check else lines[:2])[:MAX_ERROR]
        self._has_just_failed |= result.failed
        self._was_denied |= result.is_denied
        self.made[signature(list(self._calls.values()))] = self._has_just_failed
        if call.name not in _LOOKS:
            self._is_unmended = self._has_just_failed
        if self.check and not result.failed and signature([call]) == signature([self.check]):
            self.check = None

    @property
    def open_choices(self) -> set[str]:
        choices = all_choices()
        if self._was_denied or self._failures >= MAX_FAILURES:
            return {REPLY}
        if self._is_unmended:
            # Made to act when it would rather give up, it does anything at all.
            return {*self._chosen, *(name for it in self._chosen if it in choices for name in choices[it].then)}
        if self.is_question:
            choices = {name: it for name, it in choices.items() if not it.changes_files}
            if not self.made and any(name in self.task for name in self._glimpsed):
                # It would answer from the start of the file, or from memory.
                return {name for name, it in choices.items() if it.endings or name == SHELL}
        # Once it has done something, it would run tests that do not exist.
        return {REPLY, *(name for name, it in choices.items() if not (it.checks and {*self._chosen} - {"read", name}))}

    @property
    def is_question(self) -> bool:
        return bool(_QUESTION.search(self.task)) and not _REQUEST.search(self.task)

    @property
    def has_failed(self) -> bool:
        return self._has_just_failed or self._is_unmended

    @property
    def language(self) -> str:
        return next(
            (name for name, script in _SCRIPTS.items() if re.search(script, self.task)), "the language of their words"
        )

    def warning(self) -> str:
        """Asked the same again, it answers the same."""
        return f"\nThe last try failed, so do it differently. The error was: {self._error}" * self._is_unmended

    def reminder(self) -> str:
        if REPLY not in self.open_choices:
            advice = _AFTER_FAILURE if self._has_just_failed else _NOT_MENDED
        else:
            advice = _GIVE_UP if self._has_just_failed else _AFTER_LOOKING if self.is_question else _AFTER_SUCCESS
        return f"[The user asked: {self.task}]\n[{advice}]"


def signature(calls: Sequence[ToolCall]) -> tuple[tuple[str, str], ...]:
    return tuple((call.name, call.arguments) for call in calls)


def _result_text(message: Message) -> str:
    # So that a file's content cannot pass for the user's own words.
    text = message.text.strip("\n").replace("</result>", "</ result>")
    pictures = "\n[Its pictures cannot be shown to you.]" * bool(message.pictures)
    return f"<result{' failed' * message.failed}>\n{text}{pictures}\n</result>"


def alternating(texts: Sequence[str]) -> list[Message]:
    """The first is the model's."""
    return [Message("user" if at % 2 else "assistant", text) for at, text in enumerate(texts)]


def plain_turns(messages: Sequence[Message]) -> tuple[list[Message], TaskProgress]:
    """They alternate between user and assistant, which is all that such templates take."""
    progress, turns = TaskProgress(), list[Message]()
    for role, run in itertools.groupby(messages, lambda message: message.role):
        for message in run:
            progress.take(message)
            if role == "assistant":
                turns += alternating(_exchange(message))
            else:
                text = _result_text(message) if role == "tool" else "User: " * message.is_users_own + message.text
                turns.append(Message("user", text))
        turns += [Message("user", progress.reminder())] if role == "tool" else []
    runs = itertools.groupby(turns, lambda turn: turn.role)
    return [Message(role, "\n\n".join(turn.text for turn in run)) for role, run in runs], progress
