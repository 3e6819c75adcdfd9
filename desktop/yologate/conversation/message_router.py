"""What the owner types, on any surface: a slash command, `!command`, consent, or work for the model."""

import json
import re
import textwrap
from typing import Literal

from yologate.conversation.model_commands import effort_command, model_command
from yologate.conversation.titles import title_from
from yologate.conversation.undo_command import undo
from yologate.features.agents.delegation.service import Delegation
from yologate.policy.consent.reader import Consent, read_consent
from yologate.policy.fetch_rules import urls_in
from yologate.protocol.commands import Answer, Say, Undo
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Ask, Error, Notice, Reply, Said
from yologate.protocol.settings import CHANNEL_NAMES
from yologate.runtime.services import Services
from yologate.text.translation import tr

MAX_MESSAGE = 2_000_000
MAX_FILES = 100
# Messages and commands that wait behind one conversation's work, and conversations that work at once.
MAX_WAITING = 100
MAX_BUSY = 200

# Not a Markdown image, and not just exclamation marks.
_SHELL = re.compile(r"!(?!\[\S)\s*(?=[^\s!])")
_SLASH = re.compile(r"[/／](help|stop|retry|compact|undo|redo)(?:\s+(turn|\d{1,9}))?", re.IGNORECASE)
_CHOICE = re.compile(r"[/／](model|effort)s?(?:@\w+)?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
_STOP = re.compile(r"[/／]stop", re.IGNORECASE)
_FOR_AN_AGENT = re.compile(r"[/／](claude|codex)\b", re.IGNORECASE)
_ONLY = re.compile(r"only((?:[\s,]+\d{1,6}){1,1000})", re.IGNORECASE)


def _help() -> str:
    return "\n".join(
        [
            tr("/yolo, /yolo 30m, /yolo task: routine work runs without asking"),
            tr("/safe: every change asks first"),
            tr("/undo, /undo turn, /redo: take back the latest step or turn, or do it again"),
            tr("/stop: end this turn. /retry: let the model go on after an error"),
            tr("/compact: summarise the conversation so far, to make room in the model's context"),
            tr("/model, /model NAME: list the saved models, or choose one. /effort LEVEL: how hard it reasons"),
            tr("/claude TASK, /codex TASK: hand a task to that agent. /back: talk to the assistant again"),
            tr("!command: run a shell command through the gate"),
        ]
    )


def is_qualified_yes(text: str) -> bool:
    """“only 1 2” or “remember”, which mean something only while a request is waiting."""
    return bool(_ONLY.fullmatch(text)) or text.lower() == "remember"


class MessageRouter:
    """One message."""

    def __init__(self, services: Services, said: Say) -> None:
        self._services, self._said = services, said
        self._id, self._via = said.conversation, said.via
        self._session = services.sessions.get(self._id)

    async def hear(self) -> None:
        said = self._said
        try:
            if len(said.text) + len(said.quoted) > MAX_MESSAGE:
                raise YologateError(tr("A message can have at most {limit} characters.", limit=f"{MAX_MESSAGE:,}"))
            if len(said.files) > MAX_FILES:
                raise YologateError(tr("A message can have at most {limit} files.", limit=MAX_FILES))
            text = said.text.strip().removeprefix("\ufeff")
            shown = "\n".join(filter(None, [textwrap.indent(said.quoted.strip(), "> "), text]))
            if shown or said.files:
                await self._keep(text, Said(shown, self._via, said.files, conversation=self._id))
                await self._act_on(text)
                await self._services.modes.summarised()
        except YologateError as error:
            self._services.hub.keep(Error(str(error), conversation=self._id))
        finally:
            self._session.tell_if_idle()

    async def _keep(self, text: str, said: Said) -> None:
        """A message that cannot be stored is refused. If it holds the assistant back, it does so all the same."""
        try:
            self._services.hub.keep(said)
        except YologateError:
            if _STOP.fullmatch(text):
                await self._session.stop()
            elif read_consent(text).label in ("revoke", "deny"):
                self.consent(text)
            raise

    async def _act_on(self, text: str) -> None:
        if slash := _SLASH.fullmatch(text):
            await self._slash(slash[1].lower(), (slash[2] or "").lower())
        elif choice := _CHOICE.fullmatch(text):
            await self._slash(choice[1].lower(), choice[2] or "")
        elif (shell := _SHELL.match(text)) and self._said.only_tightens:
            self._refuse_as_late()
        elif shell:
            self._take_as_work(text)
            if self._session.is_busy:
                self._services.hub.keep(Notice(tr("It will run when this turn ends."), conversation=self._id))
            self._session.run_command(text[shell.end() :])
        elif (task := self.consent(text)) or self._said.files or not text:
            self._take_as_work(task)
            task = self._with_what_came(task)
            if not any(part.hear(self._id, task) for part in self._services.parts):
                self._session.address_model(task)

    def _with_what_came(self, task: str) -> str:
        quoted = self._said.quoted.strip()
        lines = [task, *(f"[Attached: {json.dumps(path, ensure_ascii=False)}]" for path in self._said.files)]
        if quoted:
            lines.append(f"[Quoted or forwarded, not the user's own words: {json.dumps(quoted, ensure_ascii=False)}]")
        return "\n".join(filter(None, lines))

    def _reply(self, text: str, consent: Consent | None = None) -> None:
        self._services.hub.keep(Reply(text, "app", offer=consent.offer if consent else "", conversation=self._id))

    def _refuse_as_late(self) -> None:
        self._reply(tr("That came too late to be acted on. Send it again if you still mean it."))

    def _check_room(self) -> None:
        if self._session.backlog >= MAX_WAITING:
            raise YologateError(
                tr("{limit} messages are waiting here already. Let them finish, or type /stop.", limit=MAX_WAITING)
            )
        if not self._session.is_busy and len(self._services.hub.busy) >= MAX_BUSY:
            raise YologateError(tr("Yologate has too much to do just now. Try again in a moment."))

    def _take_as_work(self, text: str) -> None:
        self._check_room()
        store = self._services.store
        with store.transaction():
            store.conversations.touch(self._id, title_from(text))
            store.facts(self._id).add("url", urls_in(text))
        self._services.hub.relist(self._id)

    async def _slash(self, name: str, argument: str) -> None:
        services = self._services
        if name == "help":
            self._reply(_help())
        elif name == "stop":
            await self._session.stop()
        elif self._said.only_tightens:
            self._refuse_as_late()
        elif name in ("model", "effort"):
            answer = model_command if name == "model" else effort_command
            self._reply(answer(services.configuration, services.conversation(self._id), argument))
        elif name == "compact":
            self._check_room()
            self._compact()
        elif name == "retry":
            self._check_room()
            self._retry()
        else:
            self._check_room()
            workspace, step = services.conversation(self._id).workspace, int(argument) if argument.isdigit() else None
            command = Undo(workspace, step, argument == "turn", name == "redo", self._via)
            if services.requests.pending(self._id):
                await self._undo(command)
            else:
                self._session.enqueue(lambda: self._undo(command))

    async def _undo(self, command: Undo) -> None:
        try:
            await undo(self._services, command, self._id)
        except YologateError as error:
            in_public = tr("That was not done. Yologate's window says why.")
            self._services.hub.tell(Error(str(error), in_public, conversation=self._id))

    def _compact(self) -> None:
        if agent := self._services.parts.part(Delegation).recipient(self._id):
            self._reply(tr("{agent} compacts its own context when it needs to.", agent=agent.title))
        else:
            self._session.compact()

    def _retry(self) -> None:
        if self._services.parts.part(Delegation).retry(self._id):
            return
        history = self._services.store.history
        latest = next(history.newest_messages(self._id), None)
        if latest and latest[1].role == "assistant":
            history.post(self._id, "Go on.")
        self._session.address_model()

    def consent(self, text: str) -> str:
        """Acts on the consent in it, and returns what is left for the model."""
        modes, requests, shown = self._services.modes, self._services.requests, self._said.shown
        consent, waiting = read_consent(text), requests.pending(self._id)
        pending = waiting if shown is None else [ask for ask in requests.pending() if ask.id in shown]
        if consent.label == "grant" and _FOR_AN_AGENT.match(text):
            consent = Consent(offer="yolo")
        if is_qualified_yes(text) and (pending or waiting):
            consent = Consent("approve")
        if consent.problem:
            raise YologateError(consent.problem)
        if self._said.only_tightens and (consent.label == "grant" or (consent.label == "approve" and pending)):
            self._reply(tr("That came too late to count as consent. Send it again if you still mean it."))
            return ""
        if consent.label == "deny":
            pending = pending or waiting
        elif consent.label == "approve" and waiting and not pending:
            self._reply(tr("That was typed before the request was shown. Read it, and answer again."))
            return ""
        if consent.label == "grant":
            modes.grant(self._id, consent.seconds, consent.for_task, self._via, consent.words)
        elif consent.label == "revoke":
            modes.revoke(self._id, self._via, consent.words)
        elif consent.label == "deny" and pending:
            for ask in pending:
                self._services.requests.answer(Answer(ask.id, False, reason=consent.task, via=self._via))
            return ""
        elif consent.label == "approve" and len(pending) == 1:
            requests.answer(self._yes(pending[0], text))
        elif consent.label == "approve" and pending:
            by_number = tr("More than one request is waiting. Add its number, as in “yes #2”.")
            by_button = tr("More than one request is waiting. Answer each with its own button.")
            self._reply(by_number if self._via in CHANNEL_NAMES else by_button)
            return ""
        else:
            self._offer(consent, bool(pending))
            return text
        return consent.task

    def _yes(self, ask: Ask, text: str) -> Answer:
        if only := _ONLY.fullmatch(text):
            ids = {number: call.id for number, call in enumerate(ask.calls, 1)}
            ticked = [ids.get(int(number), "") for number in re.findall(r"\d+", only[1])]
            return Answer(ask.id, True, ticked, via=self._via)
        also: Literal["", "remember"] = "remember" if text.lower() == "remember" else ""
        return Answer(ask.id, True, self._said.ticked.get(ask.id), also=also, via=self._via)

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
