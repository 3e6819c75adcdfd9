"""What the owner types, on any front end: a slash command, `!command`, consent, or work for the model."""

import asyncio
import json
import re
import textwrap
from dataclasses import dataclass

from yologate.approval.event_bus import EventBus
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.approval.pending_requests import PendingRequests
from yologate.conversation.consent_handler import ConsentHandler
from yologate.conversation.external_agents import ExternalAgents
from yologate.conversation.folder_commands import folder_command
from yologate.conversation.model_commands import effort_command, model_command
from yologate.conversation.model_settings import Configuration
from yologate.conversation.modes import Modes
from yologate.conversation.review import review, review_text
from yologate.conversation.service_host import ServiceHost
from yologate.conversation.session import Session
from yologate.conversation.titles import title_from
from yologate.conversation.undo_command import undo
from yologate.policy.consent.reader import read_consent
from yologate.policy.fetch_rules import urls_in
from yologate.policy.folders import note_attached
from yologate.protocol.commands import Say, Undo
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Error, Notice, Reply, Said
from yologate.protocol.feature import installed
from yologate.store.store import Store
from yologate.text.translation import tr

MAX_MESSAGE = 2_000_000
MAX_FILES = 100
# Messages and commands that wait behind one conversation's work, and conversations that work at once.
MAX_WAITING = 100
MAX_BUSY = 200

# Not a Markdown image, and not just exclamation marks.
_SHELL = re.compile(r"!(?!\[\S)\s*(?=[^\s!])")
_SLASH = re.compile(r"[/／](help|stop|retry|compact|undo|redo|review)(?:\s+(turn|\d{1,9}))?", re.IGNORECASE)
_CHOICE = re.compile(r"[/／](model|effort|folder)s?(?:@\w+)?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
_STOP = re.compile(r"[/／]stop", re.IGNORECASE)


def _help() -> str:
    return "\n".join(
        [
            tr("/yolo, /yolo 30m, /yolo task: routine work runs without asking"),
            tr("/safe: every change asks first"),
            tr("/undo, /undo turn, /redo: take back the latest step or turn, or do it again"),
            tr("/review: list the parked requests. Type “later” to park the one that is waiting"),
            tr("/folder, /folder add PATH, /folder remove PATH: list the folders that I work in, or change them"),
            tr("/stop: end this turn and the background commands. /retry: let the model go on after an error"),
            tr("/compact: summarise the conversation so far, to make room in the model's context"),
            tr("/model, /model NAME: list the saved models, or choose one. /effort LEVEL: how hard it reasons"),
            *(line for feature in installed() for line in feature.help_lines()),
            tr("!command: run a shell command through the gate"),
        ]
    )


@dataclass(eq=False)
class MessageRouter:
    """One message."""

    store: Store
    bus: EventBus
    requests: PendingRequests
    modes: Modes
    configuration: Configuration
    workspaces: OpenWorkspaces
    services: ServiceHost
    session: Session
    said: Say

    def __post_init__(self) -> None:
        self._id = self.said.conversation
        self._consent = ConsentHandler(self.bus, self.requests, self.modes, self.said)

    async def hear(self) -> None:
        said = self.said
        try:
            if len(said.text) + len(said.quoted) > MAX_MESSAGE:
                raise YologateError(tr("A message can have at most {limit} characters.", limit=f"{MAX_MESSAGE:,}"))
            if len(said.files) > MAX_FILES:
                raise YologateError(tr("A message can have at most {limit} files.", limit=MAX_FILES))
            text = said.text.strip().removeprefix("\ufeff")
            shown = "\n".join(filter(None, [textwrap.indent(said.quoted.strip(), "> "), text]))
            if shown or said.files:
                await self._keep(text, Said(shown, self.said.via, said.files, conversation=self._id))
                await self._act_on(text)
                await self.modes.summarised()
        except YologateError as error:
            self.bus.keep(Error(str(error), conversation=self._id))
        finally:
            self.session.tell_if_idle()

    async def _keep(self, text: str, said: Said) -> None:
        """A message that cannot be stored is refused. If it holds the assistant back, it does so all the same."""
        try:
            self.bus.keep(said)
        except YologateError:
            if _STOP.fullmatch(text):
                await self.session.stop()
            elif read_consent(text).label in ("revoke", "deny"):
                self._consent.apply(text)
            raise

    async def _act_on(self, text: str) -> None:
        if slash := _SLASH.fullmatch(text):
            await self._slash(slash[1].lower(), (slash[2] or "").lower())
        elif choice := _CHOICE.fullmatch(text):
            await self._slash(choice[1].lower(), choice[2] or "")
        elif (shell := _SHELL.match(text)) and self.said.only_tightens:
            self._refuse_as_late()
        elif shell:
            self._take_as_work(text)
            if self.session.is_busy:
                self.bus.keep(Notice(tr("It will run when this turn ends."), conversation=self._id))
            self.session.run_command(text[shell.end() :])
        elif (task := self._consent.apply(text)) or self.said.files or not text:
            self._take_as_work(task)
            task = self._with_what_came(task)
            if not any(service.hear(self._id, task) for service in self.services):
                self.session.address_model(task)

    def _with_what_came(self, task: str) -> str:
        quoted = self.said.quoted.strip()
        lines = [task, *(f"[Attached: {json.dumps(path, ensure_ascii=False)}]" for path in self.said.files)]
        if quoted:
            lines.append(f"[Quoted or forwarded, not the user's own words: {json.dumps(quoted, ensure_ascii=False)}]")
        return "\n".join(filter(None, lines))

    def _reply(self, text: str) -> None:
        self.bus.keep(Reply(text, "app", conversation=self._id))

    def _refuse_as_late(self) -> None:
        self._reply(tr("That came too late to be acted on. Send it again if you still mean it."))

    def _check_room(self) -> None:
        if self.session.backlog >= MAX_WAITING:
            raise YologateError(
                tr("{limit} messages are waiting here already. Let them finish, or type /stop.", limit=MAX_WAITING)
            )
        if not self.session.is_busy and len(self.bus.busy) >= MAX_BUSY:
            raise YologateError(tr("Yologate has too much to do just now. Try again in a moment."))

    def _take_as_work(self, text: str) -> None:
        self._check_room()
        store = self.store
        with store.transaction():
            store.conversations.touch(self._id, title_from(text))
            store.facts(self._id).add("url", urls_in(text))
            note_attached(store, self._id, () if self.said.only_tightens else self.said.files)
        self.bus.relist(self._id)

    async def _slash(self, name: str, argument: str) -> None:
        if name == "help":
            self._reply(_help())
        elif name == "stop":
            await self.session.stop()
        elif name == "review":
            text = review_text(await asyncio.to_thread(review, self.store, self.requests.parked))
            self.bus.keep(Notice(text, tr("Parked requests are listed only in a direct chat."), conversation=self._id))
        elif self.said.only_tightens:
            self._refuse_as_late()
        elif name in ("model", "effort"):
            answer = model_command if name == "model" else effort_command
            self._reply(answer(self.configuration, self.store.conversations.get(self._id), argument))
        elif name == "folder":
            self._reply(folder_command(self.store, self.bus, self._id, argument))
        elif name == "compact":
            self._check_room()
            self._compact()
        elif name == "retry":
            self._check_room()
            self._retry()
        else:
            self._check_room()
            workspace = self.store.conversations.get(self._id).workspace
            step = int(argument) if argument.isdigit() else None
            command = Undo(workspace, step, argument == "turn", name == "redo", self.said.via)
            if self.requests.pending(self._id):
                await self._undo(command)
            else:
                self.session.enqueue(lambda: self._undo(command))

    async def _undo(self, command: Undo) -> None:
        try:
            await undo(self.store, self.bus, self.workspaces, command, self._id)
        except YologateError as error:
            in_public = tr("That was not done. Yologate's window says why.")
            self.bus.tell(Error(str(error), in_public, conversation=self._id))

    def _compact(self) -> None:
        if agent := self.services.service(ExternalAgents).answering(self._id):
            self._reply(tr("{agent} compacts its own context when it needs to.", agent=agent))
        else:
            self.session.compact()

    def _retry(self) -> None:
        if self.services.service(ExternalAgents).retry(self._id):
            return
        history = self.store.history
        latest = next(history.newest_messages(self._id), None)
        if latest and latest[1].role == "assistant":
            history.post(self._id, "Go on.")
        self.session.address_model()
