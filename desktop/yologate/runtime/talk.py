"""What the owner types, on any surface: a slash command, `!command`, consent, or work for the model."""

import re

from yologate.gate.consent.reader import Consent, read_consent
from yologate.gate.fetches import urls_in
from yologate.host.display import one_line
from yologate.host.language import tr
from yologate.protocol.commands import Answer, Undo
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Error, Notice, Reply, Said
from yologate.runtime.services import Services
from yologate.runtime.session import Session
from yologate.runtime.undoing import undo

MAX_MESSAGE = 2_000_000
MAX_TITLE = 60

# Not a Markdown image, and not just exclamation marks.
_SHELL = re.compile(r"!(?!\[\S)\s*(?=[^\s!])")
_SLASH = re.compile(r"[/／](help|stop|retry|undo|redo)(?:\s+(turn|\d{1,9}))?", re.IGNORECASE)


def _help() -> str:
    return "\n".join(
        [
            tr("/yolo, /yolo 30m, /yolo task: routine work runs without asking"),
            tr("/safe: every change asks first"),
            tr("/undo, /undo turn, /redo: take back the latest step or turn, or do it again"),
            tr("/stop: end this turn. /retry: let the model go on after an error"),
            tr("!command: run a shell command through the gate"),
        ]
    )


class Talk:
    """One message."""

    def __init__(self, services: Services, session: Session, via: str) -> None:
        self._services, self._session, self._via = services, session, via
        self._id = session.id

    async def hear(self, text: str) -> None:
        try:
            if len(text) > MAX_MESSAGE:
                raise YologateError(tr("A message can have at most {limit} characters.", limit=f"{MAX_MESSAGE:,}"))
            if text := text.strip().removeprefix("\ufeff"):
                self._services.hub.keep(Said(text, self._via, conversation=self._id))
                await self._act_on(text)
                await self._services.modes.summarised()
        except YologateError as error:
            self._services.hub.keep(Error(str(error), conversation=self._id))
        finally:
            self._session.tell_if_idle()

    async def _act_on(self, text: str) -> None:
        if slash := _SLASH.fullmatch(text):
            await self._slash(slash[1].lower(), (slash[2] or "").lower())
        elif shell := _SHELL.match(text):
            self._take_as_work(text)
            if self._session.is_busy:
                self._services.hub.keep(Notice(tr("It will run when this turn ends."), conversation=self._id))
            self._session.run_command(text[shell.end() :])
        elif task := self._consent(text, read_consent(text)):
            self._take_as_work(task)
            self._session.address_model(task)

    def _reply(self, text: str, consent: Consent | None = None) -> None:
        self._services.hub.keep(Reply(text, "app", offer=consent.offer if consent else "", conversation=self._id))

    def _take_as_work(self, text: str) -> None:
        store = self._services.store
        with store.transaction():
            store.conversations.touch(self._id, one_line(text[: 2 * MAX_TITLE].splitlines()[0], MAX_TITLE))
            store.facts(self._id).add("url", urls_in(text))
        self._services.hub.relist(self._id)

    async def _slash(self, name: str, argument: str) -> None:
        services = self._services
        if name == "help":
            self._reply(_help())
        elif name == "stop":
            await self._session.stop()
        elif name == "retry":
            self._retry()
        else:
            workspace, step = services.conversation(self._id).workspace, int(argument) if argument.isdigit() else None
            command = Undo(workspace, step, argument == "turn", name == "redo", self._via)
            if services.requests.pending(self._id):
                await undo(services, command, self._id)
            else:
                self._session.enqueue(lambda: undo(services, command, self._id))

    def _retry(self) -> None:
        history = self._services.store.history
        latest = next(history.newest_messages(self._id), None)
        self._session.address_model("Go on." if latest and latest[1].role == "assistant" else "")

    def _consent(self, text: str, consent: Consent) -> str:
        """Acts on it, and returns what is left for the model."""
        modes, pending = self._services.modes, self._services.requests.pending(self._id)
        if consent.problem:
            raise YologateError(consent.problem)
        if consent.label == "grant":
            modes.grant(self._id, consent.seconds, consent.for_task, self._via, consent.words)
        elif consent.label == "revoke":
            modes.revoke(self._id, self._via, consent.words)
        elif consent.label == "deny" and pending:
            for ask in pending:
                self._services.requests.answer(Answer(ask.id, False, reason=consent.task, via=self._via))
            return ""
        elif consent.label == "approve" and len(pending) == 1:
            self._services.requests.answer(Answer(pending[0].id, True, via=self._via))
        elif consent.label == "approve" and pending:
            self._reply(tr("More than one request is waiting. Answer each with its own button."))
            return ""
        else:
            self._offer(consent, bool(pending))
            return text
        return consent.task

    def _offer(self, consent: Consent, is_pending: bool) -> None:
        yolo = self._services.modes.is_yolo(self._id)
        if consent.offer == "yolo" and not yolo:
            self._reply(tr("Still in safe mode. If you meant that I should stop asking, type /yolo."), consent)
        elif consent.offer == "safe" and yolo:
            self._reply(tr("Still in yolo. If you meant that I should ask first, type /safe."), consent)
        elif is_pending:
            self._services.hub.keep(
                Notice(tr("The request is still waiting for a yes or a no."), conversation=self._id)
            )
