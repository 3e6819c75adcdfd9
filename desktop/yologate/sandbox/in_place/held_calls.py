"""The changes that wait for a yes before they are made, because they could not be taken back afterwards.

In the foreground these are few. A background command's changes are never taken back, so each of its losses is one.
"""

import errno
import os
import shutil
import stat
from collections.abc import Callable, Sequence
from pathlib import Path

from yologate.platform.linux.libc import os_error
from yologate.protocol.effects import Effect
from yologate.sandbox.in_place.file_calls import Name
from yologate.sandbox.in_place.originals import Originals
from yologate.sandbox.in_place.shared_files import database_of
from yologate.sandbox.in_place.zones import Zone
from yologate.sandbox.outside_attempts import is_database
from yologate.text.formatting import size_text
from yologate.text.translation import tr
from yologate.undo.files import remove_tree
from yologate.workspace.changes import Change, Move, Put, Remove
from yologate.workspace.git.discovery import is_internal
from yologate.workspace.sensitive_paths import is_secret, path_rule, runs_later
from yologate.workspace.workspace import Workspace

MAX_COPIED_BYTES = 2_000_000_000

Confirm = Callable[[Sequence[Change], Sequence[Effect]], bool]


class MustWaitError(Exception):
    """A call cannot be answered until `work`, which may take long, is done."""

    def __init__(self, work: Callable[[], None]) -> None:
        self.work = work


class HeldCalls:
    """Each method returns if the call may go on. `confirm` waits for the verdict on changes, or on effects."""

    def __init__(
        self,
        workspace: Workspace,
        confirm: Confirm,
        apart: Callable[[], Originals],
        before_reuse: Callable[[str], None],
    ) -> None:
        self._workspace, self._confirm, self._before_reuse = workspace, confirm, before_reuse
        # Logs a loss that was allowed, as a step of its own, so that it can be undone while the command runs on.
        self._apart = apart
        self.is_background = self.holds_every_change = False
        self._allowed: set[tuple[object, ...]] = set()

    def _require(self, key: tuple[object, ...], ask: Callable[[], bool]) -> None:
        def work() -> None:
            if key not in self._allowed and not ask():
                raise os_error(errno.EPERM)
            self._allowed.add(key)

        if key not in self._allowed:
            raise MustWaitError(work)

    def require(self, effect: Effect) -> None:
        self._require((effect,), lambda: self._confirm([], [effect]))

    def _require_changes(self, name: Name, changes: Callable[[Path], Sequence[Change]]) -> None:
        """`changes` is given an empty folder in which to stage them. The yes lapses if the file changes."""

        def ask() -> bool:
            stage = self._workspace.new_stage()
            try:
                return self._confirm(changes(stage), [])
            finally:
                remove_tree(stage)

        self._require((name.path, name.status and name.status.st_ino, name.status and name.status.st_size), ask)

    def _shown(self, path: str) -> str:
        return self._workspace.show(Path(path))

    def before_shared_change(self, name: Name) -> None:
        if name.status and name.status.st_size and not self.is_background:
            shown = self._shown(name.path)
            reason = tr("Another program has it open, so a change to it cannot be taken back.")
            self.require(Effect("overwrite", shown, reason, files=(shown,)))

    def may_copy(self, name: Name) -> bool:
        """False once the user has let it be changed with no copy kept."""
        assert name.status
        size = name.status.st_blocks * 512
        if size < 1_000_000 or size <= min(MAX_COPIED_BYTES, shutil.disk_usage(self._workspace.state).free // 2):
            return True
        key, shown = ("uncopied", name.path), self._shown(name.path)
        reason = tr("It is too large to keep a copy of ({size}), so a change to it is for good.", size=size_text(size))
        self._require(key, lambda: self._confirm([], [Effect("overwrite", shown, reason, files=(shown,), size=size)]))
        return False

    def before_change(self, name: Name, zone: Zone, gives_privileges: bool = False) -> None:
        """For what matters by its place alone."""
        if name.status is None:
            self._before_reuse(name.path)
        if not self.is_background or zone in ("temporary", "opened"):
            return
        if gives_privileges:
            raise os_error(errno.EPERM)
        if self.holds_every_change:
            self.require(Effect("edit", self._shown(name.path), undoable=True))
        if zone == "ordinary":
            folder = Path(name.path).parent
            if not any(("folder", it) in self._allowed for it in folder.parents):
                effect = Effect("system", self._workspace.show(folder, True), tr("It is outside the workspace."))
                self._require(("folder", folder), lambda: self._confirm([], [effect]))
        elif runs_later(name.path) or (name.status and name.path.endswith("/config") and is_internal(Path(name.path))):
            self.require(Effect("system", self._shown(name.path), tr(path_rule("runs_later").reason)))

    def before_link(self, name: Name, target: str) -> None:
        """A link to a folder gives what is in it new names, which may be those of files that run later."""

        def changes(stage: Path) -> list[Change]:
            (stage / "link").symlink_to(target)
            return [Put(Path(name.path), stage / "link")]

        if self.is_background and "/node_modules/" not in name.path and os.path.basename(name.path).startswith("."):
            self._require_changes(name, changes)

    def _is_the_users(self, name: Name, zone: Zone, originals: Originals) -> bool:
        if not self.is_background or zone == "temporary" or name.status is None:
            return False
        if not (stat.S_ISREG(name.status.st_mode) or stat.S_ISLNK(name.status.st_mode)):
            return False
        is_brought = name.is_file and originals.others.may_have_brought(name.path)
        if originals.is_own(name) and not is_brought and not originals.others.has_written(name.path):
            return False
        database = database_of(name.path)
        is_sqlites_own = database != name.path and originals.has_opened(database) and is_database(database)
        return not is_sqlites_own and not path_rule("cache").matches(originals.log.origin(name.path) or name.path)

    def before_loss(self, name: Name, zone: Zone, originals: Originals, replaced_by: str = "") -> Originals:
        """Gives the log that it belongs in. Until it is written, there is no telling how much a file will keep."""

        def changes(stage: Path) -> list[Change]:
            if not replaced_by:
                return [Remove(Path(name.path))]
            (stage / "empty").touch()
            is_known = replaced_by != os.devnull and is_internal(Path(name.path))
            return [Put(Path(name.path), Path(replaced_by) if is_known else stage / "empty")]

        if not self._is_the_users(name, zone, originals):
            return originals
        self._require_changes(name, changes)
        originals.others.forget(name.path)
        return self._apart()

    def before_move(
        self, source: Name, target: Name, zones: Sequence[Zone], originals: Originals, swaps: bool
    ) -> Originals:
        if not self.is_background:
            return originals
        self.before_change(source, zones[0])
        self.before_change(target._replace(status=None), zones[1])
        if swaps:
            self.before_change(target, zones[1])
        is_exposed = is_secret(source.path) and not is_secret(target.path)
        if zones[1] == "temporary" != zones[0] and not originals.is_all_own(source):
            self._require_changes(source, lambda _: [Remove(Path(source.path))])
        elif is_exposed or (source.is_folder and "/node_modules/" not in target.path and zones[1] != "temporary"):
            arrival = Put if zones[0] == "temporary" and not is_exposed else Move
            self._require_changes(source, lambda _: [arrival(Path(target.path), Path(source.path))])
        log = originals if swaps else self.before_loss(target, zones[1], originals, replaced_by=source.path)
        if log is not originals and originals.is_own(source):
            originals.log.note(("unmade", source.path))
            log.log.note(("made", source.path))
        return log
