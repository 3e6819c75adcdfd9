"""What a chat is told of tool calls: how the approved ones ended, and what failed. Never progress."""

from collections import defaultdict

from yologate.approval.result_log import clip
from yologate.frontends.channels.outbox import Outbox
from yologate.policy.wording import result_word
from yologate.protocol.events import Ask, Result
from yologate.text.formatting import one_line, paragraphs, visible
from yologate.text.translation import tr

MAX_SUMMARY = 200
MAX_OUTPUT = 1500
# Of the calls that failed without having been asked about, between two messages.
MAX_FAILURES = 5


def _lines(result: Result, with_output: bool) -> str:
    line = f"{result_word(result)} · {one_line(f'{result.tool}: {result.summary}', MAX_SUMMARY)}"
    if result.exit_code:
        line += " · " + tr("exit code {code}", code=result.exit_code)
    # A yes to reading a secret is no yes to posting it.
    has_output = result.status not in ("denied", "skipped") and "secret" not in result.kinds
    output = clip(result.output.strip(), MAX_OUTPUT) if with_output and has_output else ""
    return "\n".join([line, *(f"│ {it}" for it in visible(output).splitlines())])


class CallResults:
    """Lines wait for the end of their batch, or for the chat's next message, so that they take few messages."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        # The chat that waits for each approved call, by conversation and call: its id, or a replay's tool and summary.
        self._awaited: dict[str, dict[str | tuple[str, str], str]] = defaultdict(dict)
        # The `!command` lines of each conversation whose output is due.
        self._typed: dict[str, list[str]] = defaultdict(list)
        self._waiting: dict[str, list[str]] = defaultdict(list)

    def expect(self, ask: Ask, chat: str) -> None:
        self._awaited[ask.conversation] |= {call.id: chat for call in ask.calls}

    def expect_replay(self, ask: Ask, chat: str) -> None:
        self._awaited[ask.conversation] |= {(call.tool, call.summary): chat for call in ask.calls}

    def expect_output(self, conversation: str, line: str) -> None:
        self._typed[conversation].append(line)

    def take(self, result: Result, own_chat: str | None) -> None:
        """`own_chat` is the chat that follows the result's conversation, if any."""
        awaited, typed = self._awaited.get(result.conversation, {}), self._typed.get(result.conversation, [])
        line = next((it for it in typed if result.tool == "shell" and it.endswith(result.summary)), None)
        chat = awaited.pop(result.call, None) or awaited.pop((result.tool, result.summary), None)
        if line and own_chat:
            typed.remove(line)
            self._waiting[own_chat].append(_lines(result, True))
            self.flush(own_chat)
        elif chat:
            self._waiting[chat].append(_lines(result, result.tool == "shell" or result.status == "failed"))
            if chat not in awaited.values():
                self.flush(chat)
        elif own_chat and result.status in ("failed", "refused") and len(self._waiting[own_chat]) < MAX_FAILURES:
            self._waiting[own_chat].append(_lines(result, result.status == "refused"))

    def end(self, conversation: str) -> None:
        self._typed.pop(conversation, None)
        for chat in set(self._awaited.pop(conversation, {}).values()):
            self.flush(chat)

    def flush(self, chat: str, text: str = "") -> None:
        """Sends what waits, with `text` after it."""
        self.hold(chat, text)
        self._outbox.release(chat)

    def hold(self, chat: str, text: str) -> None:
        """As `flush`, but the message stays open for what follows at once."""
        if message := paragraphs("\n".join(self._waiting.pop(chat, ())), text):
            self._outbox.hold(chat, message)
