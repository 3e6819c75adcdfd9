"""Makes and removes conversations, and keeps the session of each that has had work."""

import asyncio
import re

from yologate.host.folders import default_workspace
from yologate.host.language import tr
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Removed
from yologate.protocol.model import Model
from yologate.protocol.records import Conversation
from yologate.runtime.attachments import forget_sent
from yologate.runtime.services import Services
from yologate.runtime.session import Session
from yologate.workspace.place import checked_folder

_ID = re.compile(r"\S(?:.{0,198}\S)?")


class Sessions:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._sessions: dict[str, Session] = {}
        services.requests.on_decided = self._tell_if_idle

    def get(self, id: str, model: Model | None = None) -> Session:
        self._services.conversation(id)
        if id not in self._sessions:
            self._sessions[id] = Session(self._services, id, model)
        return self._sessions[id]

    def add(self, id: str, folder: str | None, title: str = "", transient: bool = False) -> Conversation:
        """A new conversation, in safe mode."""
        if not _ID.fullmatch(id) or not id.isprintable():
            raise YologateError(tr("A conversation's id is 1 to 200 printable characters, with no space at its ends."))
        if folder is None:
            default_workspace().mkdir(exist_ok=True)
        workspace = str(checked_folder(folder or default_workspace()))
        self._services.store.conversations.add(id, workspace, title, transient)
        self._services.hub.relist(id)
        return self._services.conversation(id)

    def move(self, id: str, folder: str) -> None:
        if (workspace := str(checked_folder(folder))) != self._services.conversation(id).workspace:
            if self.get(id).is_busy:
                raise YologateError(tr("The folder cannot change in the middle of a turn. Stop it first."))
            self._services.store.conversations.move(id, workspace)
            self._services.hub.relist(id)

    async def remove(self, id: str) -> None:
        await self.get(id).close()
        self._sessions.pop(id, None)
        self._services.store.conversations.remove(id)
        forget_sent(id)
        self._services.hub.publish(Removed(conversation=id))

    async def stop(self, id: str | None) -> None:
        await asyncio.gather(*(session.stop() for session in self._sessions.values() if id in (None, session.id)))

    async def close(self) -> None:
        await asyncio.gather(*(session.close() for session in self._sessions.values()))

    def _tell_if_idle(self, id: str) -> None:
        if session := self._sessions.get(id):
            session.tell_if_idle()
