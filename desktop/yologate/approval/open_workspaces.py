"""Keeps each workspace's undo journal open, and remembers which sandbox backends work.

The tray starts with this module, so the journal and the sandbox are imported on first use.
"""

import asyncio
import contextlib
import dataclasses
import threading
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from yologate.config.settings_file import load_settings
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Check, Step
from yologate.store.store import Store
from yologate.workspace.temporary_files import TemporaryFiles
from yologate.workspace.workspace import Workspace, open_workspace

if TYPE_CHECKING:
    from yologate.sandbox.backend_choice import BackendChoice
    from yologate.undo.journal import Journal
    from yologate.undo.summary import StepsSummary

# Journals that nobody is using.
KEPT_OPEN = 8


class OpenWorkspaces:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        # The most recently used last.
        self._journals: dict[Path, Journal] = {}
        self._users: WeakValueDictionary[int, Workspace] = WeakValueDictionary()
        self._notices: dict[Path, list[str]] = {}
        self._probes: dict[str, asyncio.Task[BackendChoice]] = {}

    async def containment(self, best: str = "overlay") -> "BackendChoice":
        from yologate.sandbox.backend_choice import choose_backend

        if best not in self._probes:
            self._probes[best] = asyncio.create_task(choose_backend(best))
        return await asyncio.shield(self._probes[best])

    async def check(self, folder: Path | str) -> Check:
        choice = await self.containment()
        with contextlib.suppress(YologateError):
            if problem := await asyncio.to_thread(lambda: choice.backend.workspace_problem(open_workspace(folder))):
                choice = dataclasses.replace(await self.containment("snapshot"), problem=problem)
        return choice.check()

    def journal(self, workspace: Workspace) -> "Journal":
        """For a worker thread: the first use in a workspace recovers it. It stays open while `workspace` is held."""
        from yologate.sandbox.backend_choice import recover
        from yologate.undo.journal import Journal

        try:
            settings = load_settings()
            limits = settings.undo_megabytes * 1_000_000, settings.undo_days * 86_400
        except YologateError:
            # With the limits unreadable, nothing is dropped.
            limits = 2**62, 2**40
        with self._lock:
            self._users[id(workspace)] = workspace
            journal = self._journals.pop(workspace.root, None)
            if journal and journal.workspace.state != workspace.state:
                # Another folder has taken its name.
                journal.close()
                journal = None
            if journal is None:
                self._close_unused()
                journal = Journal(dataclasses.replace(workspace), *limits)
                journal.protected = self._protected
                if notices := recover(workspace):
                    self._notices[workspace.root] = notices
            self._journals[workspace.root] = journal
        journal.max_bytes, journal.max_age_seconds = limits
        return journal

    def _close_unused(self) -> None:
        """Opening a journal clears its stages, so one that anybody may be staging for stays open."""
        used = {workspace.root for workspace in list(self._users.values())}
        for root in [root for root in self._journals if root not in used][:-KEPT_OPEN]:
            self._journals.pop(root).close()

    def take_notices(self, workspace: Workspace) -> list[str]:
        """What recovery did there, told once."""
        return self._notices.pop(workspace.root, [])

    def _protected(self) -> dict[str, float]:
        """When each current stretch of yolo began."""
        return {found.id: since for found, since in self._store.conversations.yolo_periods()}

    async def steps(self, folder: str, limit: int) -> list[Step]:
        return await asyncio.to_thread(lambda: self.journal(open_workspace(folder)).steps(limit))

    async def undo(self, folder: str, step: int | None, whole_turn: bool, redo: bool) -> list[Step]:
        def work() -> list[Step]:
            from yologate.sandbox.snapshot.backend import note_other_writes

            journal = self.journal(workspace := open_workspace(folder))
            steps = (journal.redo if redo else journal.undo)(step, whole_turn)
            note_other_writes(workspace, [workspace.root / path for done in steps for path in done.paths])
            return steps

        return await asyncio.to_thread(work)

    async def summary(self, folder: str, conversation: str, since: float) -> "StepsSummary":
        return await asyncio.to_thread(lambda: self.journal(open_workspace(folder)).summary(conversation, since))

    async def close(self) -> None:
        await asyncio.gather(*self._probes.values(), return_exceptions=True)
        await asyncio.to_thread(self._close_journals)

    def _close_journals(self) -> None:
        with self._lock:
            for journal in self._journals.values():
                journal.close()
                TemporaryFiles(journal.workspace).remove_folder_if_empty()
