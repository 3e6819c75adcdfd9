"""Tells a model the date, folder, tool groups and instructions, by topic. A topic is sent again only if it changes."""

import contextlib
import hashlib
import os
import threading
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.approval.seen_files import SeenFiles
from yologate.conversation.context.file_previews import excerpt, previews
from yologate.conversation.context.folder_listing import list_folder
from yologate.conversation.context.git_state import git_state
from yologate.conversation.context.instructions import Instructions, gather
from yologate.conversation.service_host import ServiceHost
from yologate.platform.conventions import system_name
from yologate.platform.threads import to_the_end
from yologate.policy.folders import workspace_of
from yologate.policy.user_rules import load_rules
from yologate.protocol.errors import YologateError
from yologate.protocol.model import Excerpt, Message
from yologate.protocol.records import Conversation
from yologate.sandbox.backend import Backend
from yologate.store.store import Store
from yologate.tools.catalogue import Catalogue
from yologate.tools.document_formats import DocumentFormats
from yologate.tools.read_file import ListFiles, ReadFile
from yologate.tools.shown_ranges import GLIMPSE, WHOLE, Shown
from yologate.tools.tool import Tool
from yologate.workspace.redaction import Redactor
from yologate.workspace.workspace import Workspace

# Before a topic that is true when it is told, and is not taken back later.
_SNAPSHOT = "snapshot "

MAX_LISTED, MAX_LISTED_WHEN_SMALL = 120, 50
# A listing may take about a tenth of the room.
ROOM_PER_LISTED = 300

_SHELL = (
    "Shell commands get no input. The first starts in that folder; the current folder, exported variables and an "
    "activated environment carry over to the next. What a command leaves running lives on as a background command, "
    "whose files are real at once. Commands and the file tools see every real folder, and the same /tmp. "
)
_SANDBOX = (
    "Commands run in a sandbox. They can fetch from package registries and plain URLs. Other network traffic, changes "
    "outside your folders, secrets and sudo make the application ask the user."
)


def told_in(messages: Sequence[Message]) -> dict[str, str]:
    """The digest of what was last said on each topic."""
    return {topic: digest for message in messages if message.topics for topic, digest in message.topics.items()}


def note(topics: Mapping[str, str], told: Mapping[str, str]) -> list[Message]:
    """A message with all that is new or has changed, if there is any."""
    lapsed = (topic for topic in told if not topic.startswith(_SNAPSHOT))
    texts = dict.fromkeys(lapsed, "") | dict(topics)
    digests = {topic: text and hashlib.sha256(text.encode()).hexdigest()[:16] for topic, text in texts.items()}
    new = {topic: digest for topic, digest in digests.items() if told.get(topic, "") != digest}
    parts = [texts[topic] or f"[What you were told of {topic} no longer holds.]" for topic in new]
    return [Message("user", "\n\n".join(parts), origin="app", topics=new)] if new else []


def _sandbox(backend: Backend | None) -> str:
    return _SHELL + (_SANDBOX if backend and backend.is_sandboxed else "")


class Situation:
    """Serves one turn. Files are read at its start and at a compaction, so that other steps cost nothing."""

    def __init__(
        self,
        store: Store,
        workspaces: OpenWorkspaces,
        services: ServiceHost,
        catalogue: Catalogue,
        conversation: str,
        reader: str,
    ) -> None:
        self._store, self._workspaces, self._services, self._catalogue = store, workspaces, services, catalogue
        self._conversation, self._reader = conversation, reader
        self._gathered: dict[str, str] = {}
        self._stopped = threading.Event()

    def _may_do_unasked(self, tool: type[Tool], workspace: Workspace) -> bool:
        return not load_rules(workspace.root, self._catalogue.tools, workspace.further).names(tool.name)

    def topics(self) -> dict[str, str]:
        conversation = self._store.conversations.get(self._conversation)
        briefings = {type(it).__name__: it.briefing(conversation) for it in self._services}
        if conversation.folders:
            briefings["further folders"] = f"You also work in these folders: {', '.join(conversation.folders)}"
        today = {"the date": f"[Today is {time.strftime('%A %Y-%m-%d')}.]"}
        return today | {name: f"[{text}]" for name, text in briefings.items() if text} | self._gathered

    async def gather(self, room: int, is_small: bool, task: str, told: Collection[str]) -> None:
        """`room` is what the model has for all messages, in bytes."""
        backend = None
        conversation = self._store.conversations.get(self._conversation)
        # The first call says what is wrong with the backend or the folder.
        with contextlib.suppress(YologateError):
            backend = (await self._workspaces.containment()).backend
        system = system_name()
        place = f"You work in the folder {conversation.workspace}, on {system}. {_sandbox(backend).strip()}"
        # A small model mangles long paths.
        place = (
            f"You work on {system}. Use relative paths."
            if is_small
            else f"{place} This conversation's id is {conversation.id}."
        )
        self._gathered = {"the folder": f"[{place}]"}
        with contextlib.suppress(YologateError):
            topics, problems = await to_the_end(
                lambda: self._read(conversation, room, is_small, task, told), self._stopped.set
            )
            self._gathered |= topics
            self._services.service(Instructions).tell_once(conversation.id, problems)

    def _read(
        self, conversation: Conversation, room: int, is_small: bool, task: str, told: Collection[str]
    ) -> tuple[dict[str, str], list[str]]:
        workspace = workspace_of(self._store, conversation.id)
        redactor = Redactor.of(workspace, os.environ)
        usable = self._catalogue.usable_groups(self._services)
        groups = "; ".join(f"{it.name}: {it.about}" for it in usable if not (is_small and it.for_small_models))
        guidance = gather(self._services, workspace, room, redactor.redact)
        topics = {"tools": f"[Groups for use_tools. {groups}.]", **guidance.topics}
        # Others keep track of their own changes, and a large repository is slow to look at.
        topic = f"{_SNAPSHOT}{workspace.root}"
        if (topic not in told or is_small) and self._may_do_unasked(ListFiles, workspace):
            limit = min(MAX_LISTED_WHEN_SMALL if is_small else MAX_LISTED, room // ROOM_PER_LISTED)
            listing = list_folder(workspace, limit)
            lines = ["[The folder now holds:]", listing.text, git_state(workspace, redactor.redact)]
            topics[topic] = redactor.redact("\n".join(filter(None, lines)))
            if is_small and self._may_do_unasked(ReadFile, workspace):
                topics |= self._for_a_small_model(workspace, listing.files, task, redactor)
        return topics, guidance.problems

    def _for_a_small_model(
        self, workspace: Workspace, files: Sequence[Path], task: str, redactor: Redactor
    ) -> dict[str, str]:
        """It is shown at once what a larger one would ask for."""
        topics, seen = {}, SeenFiles(self._store.facts(self._conversation), self._reader)
        for it in previews(files, task, redactor, self._services.service(DocumentFormats), self._stopped):
            seen.note_shown(Shown(it.path, it.digest, WHOLE if it.is_whole else GLIMPSE))
            heading = f"[{'All' if it.is_whole else 'Part'} of {(name := workspace.show(it.path))}:]"
            topics[f"{_SNAPSHOT}{workspace.root / name}"] = f"{heading}\n```\n{it.text.rstrip()}\n```"
        return topics

    async def files(self) -> list[str] | None:
        """As they are now. None if there are too many to name."""

        def work() -> list[str] | None:
            workspace = workspace_of(self._store, self._conversation)
            listing = list_folder(workspace, MAX_LISTED)
            is_known = listing.is_complete and self._may_do_unasked(ListFiles, workspace)
            return list(map(workspace.show, listing.files)) if is_known else None

        with contextlib.suppress(YologateError):
            return await to_the_end(work)
        return None

    async def read(self, name: str, task: str) -> Excerpt | None:
        """None for a file that only a call can show: one that is missing, secret, outside or under a rule."""

        def work() -> Excerpt | None:
            workspace = workspace_of(self._store, self._conversation)
            path = Path(os.path.realpath(workspace.root / name))
            if not (workspace.contains(path) and self._may_do_unasked(ReadFile, workspace)):
                return None
            formats = self._services.service(DocumentFormats)
            return excerpt(path, task, Redactor.of(workspace, os.environ), formats, self._stopped)

        with contextlib.suppress(YologateError, ValueError):
            return await to_the_end(work, self._stopped.set)
        return None
