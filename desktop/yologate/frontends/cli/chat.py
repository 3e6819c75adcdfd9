"""A conversation on standard input and output, for a person or for a program."""

import contextlib
import functools
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Protocol

from msgspec.structs import replace

from yologate.frontends.cli.options import VIA
from yologate.frontends.cli.stdin import MAX_LINE_BYTES, read_messages
from yologate.protocol.commands import Answer, Command, GetOverview, History, Open, Say, Stop
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Answered, Ask, Busy, Closing, Error, Event, Idle, Mode, Parked, Reset
from yologate.protocol.link import Link
from yologate.protocol.records import Conversation, RunningCommand
from yologate.text.translation import tr

# How long a chat that ends waits for an app that does not answer.
LEAVING_SECONDS = 2


class ChatFormat(Protocol):
    """How one kind of terminal reads lines and draws events."""

    # A file of lines is read one at a time, as a person would type them.
    takes_turns: bool
    joins_pastes: bool

    def begin(self, conversation: Conversation) -> None: ...

    def read(self, line: bytes, conversation: str) -> Command[Any] | None: ...

    def draw(self, event: Event) -> None: ...


class TerminalChat:
    """Everything happens on the calling thread, in the order in which it arrives."""

    def __init__(self, link: Link, chat_format: ChatFormat, opening: Open, script: Sequence[str] = ()) -> None:
        """`script` is said line by line: on each Enter, and by itself once the input has ended."""
        self._script = list(script)
        self._link, self._format, self._opening = link, chat_format, opening
        self._id = opening.conversation or ""
        self._work: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._pending: dict[str, Ask] = {}
        self._may_read = threading.Semaphore(0)
        self._unanswered = 0
        self._is_busy = self._is_reading = self._has_ended = self._is_closing = False

    def run(self) -> None:
        stop = self._link.watch(lambda event: self._work.put(lambda: self._take(event)), self._id)
        try:
            self._format.begin(self._join(self._opening))
            threading.Thread(target=self._read_lines, daemon=True).start()
            while not self._is_closing:
                if not (self._has_ended and self._is_settled and not self._is_busy):
                    self._step()
                elif self._script:
                    self._take_line(b"")
                else:
                    break
        finally:
            stop()

    def left_running(self) -> list[RunningCommand]:
        """Once it has ended: its background commands, unless the app has quit too."""
        with contextlib.suppress(YologateError, TimeoutError):
            if not self._is_closing:
                running = self._link.send(GetOverview(recent=0)).result(LEAVING_SECONDS).background
                return [it for it in running if it.conversation == self._id]
        return []

    def _step(self) -> None:
        try:
            if not self._is_reading and (self._is_settled or not self._format.takes_turns):
                self._is_reading = True
                self._may_read.release()
            self._work.get()()
        except KeyboardInterrupt:
            if not self._is_busy:
                raise
            self._send(Stop(self._id))

    @property
    def _is_settled(self) -> bool:
        return not self._unanswered and self._work.empty() and (bool(self._pending) or not self._is_busy)

    def _join(self, opening: Open) -> Conversation:
        conversation = self._link.send(opening).result()
        self._is_busy = False
        self._pending.clear()
        mode = Mode(conversation.yolo, conversation.yolo_until, conversation.yolo_for_task, conversation=self._id)
        self._format.draw(mode)

        def catch_up(page: Future[Any]) -> None:
            for event in [] if page.exception() else page.result().live:
                self._work.put(functools.partial(self._take, event))

        self._send(History(self._id, limit=0), catch_up)
        return conversation

    def _read_lines(self) -> None:
        try:
            messages = read_messages(join_pastes=self._format.joins_pastes)
            while self._may_read.acquire() and (message := next(messages, None)) is not None:
                self._work.put(functools.partial(self._take_line, *message))
        finally:
            self._work.put(self._end)

    def _take_line(self, line: bytes, is_early: bool = False) -> None:
        self._is_reading = False
        try:
            if len(line) >= MAX_LINE_BYTES:
                raise YologateError(tr("That is too long to send."))
            if self._script and not line.strip() and not self._pending:
                line = self._script.pop(0).encode()
            if command := self._format.read(line, self._id):
                self._send(replace(command, shown=[]) if is_early and isinstance(command, Say) else command)
        except YologateError as error:
            self._show_error(str(error))

    def _show_error(self, message: str) -> None:
        self._format.draw(Error(message, conversation=self._id))
        if not self._is_busy:
            self._format.draw(Idle(conversation=self._id))

    def _send(self, command: Command[Any], then: Callable[[Future[Any]], None] = lambda _: None) -> None:
        def finish(answer: Future[Any]) -> None:
            self._unanswered -= 1
            if error := answer.exception():
                self._show_error(str(error))
            elif isinstance(command, Answer) and not answer.result() and not self._has_ended:
                self._show_error(tr("The request {id} is no longer pending.", id=command.id))

        def arrive(answer: Future[Any]) -> None:
            then(answer)
            self._work.put(lambda: finish(answer))

        self._unanswered += 1
        self._link.send(command).add_done_callback(arrive)

    def _end(self) -> None:
        self._has_ended = True
        for id in self._pending:
            self._send(Answer(id, False, via=VIA))

    def _take(self, event: Event) -> None:
        match event:
            case Ask() if event.id in self._pending:
                return
            case Ask():
                self._pending[event.id] = event
                if self._has_ended:
                    self._send(Answer(event.id, False, via=VIA))
            case Answered() | Parked():
                self._pending.pop(event.id, None)
            case Busy() | Idle():
                self._is_busy = isinstance(event, Busy)
            case Closing():
                self._is_closing = True
            case Reset():
                was_busy = self._is_busy
                self._join(Open(self._id))
                if was_busy:
                    self._work.put(lambda: self._show_error(tr("The Yologate that ran this turn has ended.")))
        self._format.draw(event)
