"""What comes before a change to a file in place: deciding whether it may be made, and keeping the original."""

import contextlib
import os
import threading
from collections.abc import Callable
from pathlib import Path

from yologate.sandbox.in_place.file_calls import (
    FileCall,
    LeftToKernelError,
    Name,
    Umasks,
    name_at,
)
from yologate.sandbox.in_place.held_calls import HeldCalls, MustWaitError
from yologate.sandbox.in_place.originals import Originals, file_id
from yologate.sandbox.in_place.refused_writes import RefusedWrites
from yologate.sandbox.in_place.secret_reads import SecretReads
from yologate.sandbox.in_place.shared_files import DatabaseLocks, database_of, is_open_elsewhere
from yologate.sandbox.in_place.zones import Zone, Zones, is_among
from yologate.sandbox.linux.seccomp import Syscall
from yologate.sandbox.outside_attempts import is_database

# A larger file is copied on another thread, so that the command's other calls go on.
QUICK_COPY_BYTES = 4 << 20
MAX_UPDATED = 2000

# Held from finding out what a name means until it is changed, so that no other command can put a link in its way.
changing = threading.Lock()


class FileGuard:
    def __init__(self, zones: Zones, secrets: SecretReads, held: HeldCalls, originals: Originals) -> None:
        self.zones, self.secrets, self.held, self.originals = zones, secrets, held, originals
        self.refused, self.locks, self._umasks = RefusedWrites(zones), DatabaseLocks(), Umasks()
        self.root = os.open("/", os.O_PATH)
        # SQLite databases that another program had open when the command opened them.
        self.live_databases: set[str] = set()
        # Something has changed that no log can take back.
        self.reached_out = False
        self._one_at_a_time = threading.Lock()
        self._paused: list[Syscall] | None = None
        # Whether a write that needs a yes waits for one, since the command will not be run again.
        self.can_ask: Callable[[], bool] = lambda: False
        # The files that it has opened as SQLite opens a database, and the commands that have sent it a request.
        self.updated: set[str] = set()
        self.clients: set[FileGuard] = set()

    def _zone(self, call: FileCall, name: Name) -> Zone:
        """Raises for a path that is left to Landlock."""
        zone = self.zones.of(name.path)
        if zone == "direct":
            self.reached_out |= is_among(name.path, self.zones.opened)
            if self.secrets.is_hidden(name.path) and not is_among(name.path, self.zones.direct):
                return "closed"
            raise LeftToKernelError
        if call.operation in ("rmdir", "rename") and self.zones.holds_a_root(name.path):
            return "closed"
        if zone == "closed" and (self.originals.is_own(name) or self._leads_to_opened(call, name)):
            return "closed" if self.zones.workspace.tampers(Path(name.path)) else "opened"
        if zone == "closed" and self.can_ask() and not self.secrets.is_withheld(name.path):
            return self._ask_to_open(call, name)
        return zone

    def _ask_to_open(self, call: FileCall, name: Name) -> Zone:
        if not (effect := self.refused.question(call, name)):
            return "closed"
        # What stays of a draft is judged, so the question can wait for the name that it is meant for.
        if self.held.is_background or not (call.operation == "open" and call.flags & os.O_EXCL):
            self.held.require(effect)
            self.zones.open(effect.opens.write)
        return "opened"

    def _leads_to_opened(self, call: FileCall, name: Name) -> bool:
        """A folder on the way to what a yes has opened, or a draft beside it. What stays of it is judged."""
        if name.status is None and call.operation == "mkdir":
            return any(opened.startswith(f"{name.path}/") for opened in self.zones.opened)
        folders = (os.path.dirname(opened[:-1]) for opened in self.zones.opened)
        is_draft = name.status is None and call.operation == "open" and bool(call.flags & os.O_EXCL)
        return is_draft and os.path.dirname(name.path) in folders

    def _permitted(self, call: FileCall, name: Name) -> Zone | None:
        """None once the call has been answered with a refusal."""
        if (zone := self._zone(call, name)) == "closed":
            self.refused.refuse(call, name, may_pretend=not self.zones.opened and not self.held.is_background)
            return None
        self.held.before_change(name, zone)
        return zone

    def _keep_content(
        self, name: Name, originals: Originals, may_lose: bool, is_raw: bool = False, is_served: bool = False
    ) -> None:
        """Before anything in the file can change. `is_raw` is for an open that is not SQLite's."""
        assert name.status
        if not originals.needs_copy(name) or database_of(name.path) in self.live_databases - {name.path}:
            return
        is_shared = name.is_file and not originals.is_own(name) and (is_served or is_open_elsewhere(name.path))
        is_live = is_shared and is_database(name.path)
        if is_shared and may_lose and (is_raw or not is_live):
            self.held.before_shared_change(name)
        if not self.held.may_copy(name):
            self.reached_out = True
            return

        def note(copy: str) -> None:
            originals.note_copy(name, copy, is_shared)
            self.live_databases |= {name.path} if is_live else set()

        def copy_meanwhile() -> None:
            if originals.needs_copy(name):
                copy = originals.copy(name, is_live)
                with changing:
                    if self._paused is None and file_id(os.lstat(name.path)) == identity:
                        note(copy)

        identity = file_id(name.status)
        if is_live or name.status.st_size > QUICK_COPY_BYTES:
            raise MustWaitError(copy_meanwhile)
        note(originals.copy(name))

    def keep_database(self, path: str) -> None:
        """Before a server, whose writes we would not see, acts for this command. Call it with `changing` held."""
        if (
            self._paused is None
            and path not in self.live_databases
            and (name := name_at(path)).is_file
            and is_database(path)
        ):
            self.locks.watch(path)
            self._keep_content(name, self.originals, may_lose=False, is_served=True)

    def _before_emptying(self, name: Name, zone: Zone) -> Originals:
        originals = self.held.before_loss(name, zone, self.originals, replaced_by=os.devnull)
        is_shared = originals.log.original_at(name.path) in originals.log.shared or (
            originals.needs_copy(name) and not originals.is_own(name) and is_open_elsewhere(name.path)
        )
        if is_shared:
            self.held.before_shared_change(name)
        return originals

    def _note_updating(self, name: Name, zone: Zone) -> None:
        if zone != "temporary" and len(self.updated) < MAX_UPDATED and "/.git/" not in name.path:
            self.updated.add(name.path)

    def _making(self, name: Name, zone: Zone, is_own: bool = True) -> contextlib.AbstractContextManager[None]:
        if database_of(name.path) in self.live_databases:
            return contextlib.nullcontext()
        if zone == "temporary":
            self.zones.temporary.note(Path(name.path))
        return self.originals.making(name.path, is_own)

    def _ends_clients_change(self, name: Name) -> bool:
        """SQLite commits by removing its journal. The command that sent the request answers for what that loses."""
        database = database_of(name.path)
        return database != name.path and any(database in client.live_databases for client in self.clients)
