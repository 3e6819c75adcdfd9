"""Handles file system calls on an overlay: withholds secrets, records what mounts refuse, and works round overlayfs."""

import contextlib
import errno
import os
import re
import stat
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from yologate.sandbox.linux.java_roots import serve_java_roots
from yologate.sandbox.linux.seccomp import ALLOW, SeccompRule, Syscall
from yologate.sandbox.linux.write_syscalls import (
    EXCHANGE,
    NO_REPLACE,
    READ_RULES,
    WRITE_RULES,
    WRITING,
    first_path,
    named_paths,
    resolve,
)
from yologate.sandbox.outside_attempts import STANDARD_FOLDERS, Action, is_database, would_change
from yologate.sandbox.overlay.copy_up import MAX_COPIED_BYTES, CopyUp, rename_reason
from yologate.sandbox.overlay.mount_plan import MountPlan
from yologate.sandbox.overlay.mount_table import STAGED, MountKind
from yologate.sandbox.overlay.sandbox_files import SandboxFiles
from yologate.sandbox.overlay.zones import KEPT, Zone
from yologate.sandbox.secrets.loads import SecretLoads
from yologate.text.translation import tr
from yologate.workspace.sensitive_paths import is_secret
from yologate.workspace.trees import is_within, path_and_parents

# The first are opens that can neither read nor write a file.
FILE_RULES = (SeccompRule("openat", ALLOW, 2, bits=os.O_PATH | os.O_DIRECTORY), *READ_RULES, *WRITE_RULES)
MAX_ATTEMPTS = 200_000

# Most of what programs open is here, where there is no secret and a command can make no link to one.
_SYSTEM = ("/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/", "/sys/", "/nix/store/", "/gnu/store/", "/etc/ld.so.")
_OWN_LINK = re.compile(r"/proc/(?:self|thread-self)/(?=.*(?:fd|root|cwd|\.\.))")
_GIT_OBJECT = re.compile(r"\.git/(.+/)?objects/")


def _device(path: str) -> int:
    return next(os.stat(folder).st_dev for folder in path_and_parents(os.path.dirname(path)) if os.path.exists(folder))


class OverlayFileSyscalls:
    """Used on the watcher's thread until the command has ended, and read after that."""

    def __init__(
        self, plan: MountPlan, inside: SandboxFiles, loads: SecretLoads, give_up: Callable[[str], None]
    ) -> None:
        self._loads = loads
        self._plan, self._table, self._inside, self._give_up = plan, plan.table, inside, give_up
        self._copy_up = CopyUp(plan, inside, give_up)
        self._system = tuple(it for it in _SYSTEM if not any(str(root).startswith(it) for root in plan.uppers))
        # What it tried at each path where no change is staged.
        self._attempts: dict[str, set[Action]] = {}
        # The names that it moved something from, and those that it moved or linked something to.
        self.departures: set[str] = set()
        self.arrivals: set[str] = set()
        self.cache_files: set[str] = set()
        self.refused_secrets: set[Path] = set()
        self._decoys = {str(path): path for path in plan.masks.decoys.contents}
        self._blanked = {str(path): path for path in plan.masks.blanked}

    def handle(self, call: Syscall) -> None:
        try:
            read = call.text(1) if call.name == "openat" and not call.arguments[2] & WRITING else ""
            if serve_java_roots(call, read, self._loads.permissions):
                return
            paths = [] if read.startswith(self._system) and "/../" not in read else named_paths(call, self._inside.root)
        except OSError:
            # The kernel will give the right error.
            paths = []
        for action, path in paths:
            if call.name.startswith(("open", "creat")):
                self._before_open(action, self._through_own_links(call, path))
            elif action != "read":
                # A rename's source is looked at as a whole, below.
                self._before_write(action, path, copies=not call.name.startswith(("unlink", "rename")))
        if paths and paths[0][0] == "read" and (secret := self._decoys.get(paths[0][1])):
            self._open_secret(call, secret)
        elif paths and self._has_made(call, [path for _, path in paths]):
            call.succeed()
        else:
            call.proceed()

    def _has_made(self, call: Syscall, paths: list[str]) -> bool:
        """Prepares a link or a rename. True if it has been done."""
        if call.name.startswith("link"):
            return self._link(call, paths[0])
        return call.name.startswith("rename") and self._rename(call, *paths)

    def _open_secret(self, call: Syscall, secret: Path) -> None:
        def ask() -> None:
            try:
                self._loads.ask(secret)
                self._open_secret(call, secret)
            except OSError as error:
                call.fail(error.errno)

        is_changed = self._table.mount_of(secret).kind in STAGED and os.path.lexists(self._plan.upper_of(secret))
        choice = self._loads.choose(call.thread, secret)
        if choice == "ask":
            threading.Thread(target=ask, name="held call", daemon=True).start()
        elif choice == "real":
            if is_changed:
                # Its changes are around the decoy's values.
                self._give_up(tr("{path} can be changed only on the real files.", path=secret))
            call.succeed_with_descriptor(os.open(self._plan.job.view.real(secret), os.O_RDONLY), close_on_exec=True)
        else:
            call.proceed()

    def _through_own_links(self, call: Syscall, path: str) -> str:
        """The file behind a name such as /proc/self/fd/3."""
        for _ in range(8):
            if not (link := _OWN_LINK.match(path)):
                return path
            inner_id = re.findall(r"(?m)^NSpid:.*?(\d+)$", Path(f"/proc/{call.thread}/status").read_text("latin-1"))[0]
            path = resolve(call, self._inside.root, f"/proc/{inner_id}/{path[link.end() :]}", True)
        raise OSError(errno.ELOOP, path)

    def _before_open(self, action: Action | Literal["read"], path: str) -> None:
        mount = self._table.mount_of(path)
        self._loads.note_open(path)
        if mount.kind is not MountKind.KERNEL:
            self._guard_secret(path)
        if path in self._blanked:
            self._loads.blanked.add(self._blanked[path])
        elif mount.kind in (*STAGED, MountKind.READ_ONLY):
            self._copy_up.before_open(path)
        if action != "read":
            self._before_write(action, path, copies=True)
        # A read-only mount does not keep a command from another program's pipe, though an overlay does.
        if mount.kind is MountKind.READ_ONLY and (status := self._inside.lstat(path)) and stat.S_ISFIFO(status.st_mode):
            raise PermissionError(errno.EACCES, path)

    def _is_unmasked_secret(self, path: str) -> bool:
        kind = self._table.mount_of(path).kind
        if kind is MountKind.WORKSPACE or (kind is MountKind.CACHE and not self._plan.private.is_state(path)):
            return False
        if not is_secret(path):
            return False
        masks, file = self._plan.masks, Path(path)
        if path.startswith(self._system) or "/.git/" in path or file in masks.decoys.contents or masks.is_allowed(file):
            return False
        is_users = not self._plan.job.workspace.is_ours(file) and not self._plan.zones.temporary.holds(file)
        return is_users and os.path.isfile(path) and os.access(path, os.R_OK)

    def _guard_secret(self, path: str) -> None:
        if self._is_unmasked_secret(path):
            self.refused_secrets.add(Path(path))
            raise PermissionError(errno.EACCES, path)

    def _before_write(self, action: Action, path: str, copies: bool) -> None:
        mount = self._table.mount_of(path)
        if mount.kind in STAGED:
            if action in ("write", "change", "remove"):
                self._copy_up.before_change(path, copies)
            elif not would_change(action, path):
                return
            self._copy_up.check_folders(path, mount)
        elif mount.kind is MountKind.CACHE:
            if (self._inside.lstat(path) is None) == action.startswith("make") or action == "write":
                self._plan.private.before_change(path, removes=action == "remove")
            if action in ("make", "write") and len(self.cache_files) < MAX_ATTEMPTS:
                self.cache_files.add(path)
        elif mount.kind is not MountKind.KERNEL:
            self._note_attempt(action, path)
            if mount.kind is MountKind.STAND_IN and action != "remove" and os.path.isdir(os.path.dirname(path)):
                with contextlib.suppress(OSError):
                    self._inside.make_folders(Path(path).parent)

    def _note_attempt(self, action: Action, path: str) -> None:
        if path in self._attempts or would_change(action, path):
            zone, caches = self._plan.zones.of(Path(path)), self._plan.missing_caches
            if zone in KEPT or any(is_within(path, cache) or is_within(cache, path) for cache in caches):
                self._give_up(tr("{path} can be changed only on the real files.", path=path))
            if zone is not Zone.DROPPED and len(self._attempts) < MAX_ATTEMPTS:
                self._attempts.setdefault(path, set()).add(action)

    def _link(self, call: Syscall, path: str) -> bool:
        self.arrivals.add(path)
        source = first_path(call, self._inside.root)
        self._guard_secret(self._through_own_links(call, resolve(call, self._inside.root, source, True)))
        if (mount := self._table.mount_of(source)).kind in STAGED and mount is self._table.mount_of(path):
            if _GIT_OBJECT.search(source) and self._plan.job.view.exists(Path(source)):
                # The copy up gives it another inode, which a local clone takes for foul play. Now git copies it.
                raise OSError(errno.EXDEV, source)
            self._copy_up.before_change(source, copies=True)
        # A tool that cannot link to its store takes that for another disk, and starts a store of its own.
        target = self._table.mount_of(path)
        is_to_store = target.kind is MountKind.CACHE and mount.kind in STAGED and _device(source) == _device(path)
        return is_to_store and not self._inside.lstat(path) and self._inside.copy_across(Path(source), Path(path))

    def _rename(self, call: Syscall, source: str, target: str) -> bool:
        """Prepares it. True if it has been done."""
        flags = call.arguments[4] if call.name == "renameat2" else 0
        self.departures.add(source)
        self.arrivals.add(target)
        if (status := self._inside.lstat(source)) is None:
            raise FileNotFoundError(errno.ENOENT, source)
        if flags & NO_REPLACE and self._inside.lstat(target):
            raise FileExistsError(errno.EEXIST, target)
        if self._table.has_mount_below(source) or target in self._table.mounts:
            self._note_attempt("remove", source if self._table.has_mount_below(source) else target)
            raise OSError(errno.EBUSY, source)
        mounts = [self._table.mount_of(path) for path in (source, target)]
        if not all(mount.kind in (*STAGED, MountKind.CACHE) for mount in mounts):
            return False
        crosses = mounts[0] is not mounts[1]
        if crosses and _device(source) != _device(target):
            return False
        for path in (source, target) if flags & EXCHANGE else (source,):
            self._before_moving(path, rebuilds=not crosses)
        if not crosses:
            return False
        is_plain = not flags & ~NO_REPLACE and status.st_size <= MAX_COPIED_BYTES and status.st_nlink == 1
        if is_plain and self._inside.copy_across(Path(source), Path(target), moves=True):
            return True
        self._give_up(rename_reason(source))
        return False

    def _before_moving(self, path: str, rebuilds: bool) -> None:
        for file in self._copy_up.before_rename(path) if self._table.mount_of(path).kind in STAGED else ():
            # Under its new name it would not be known for one of the user's.
            if self._is_unmasked_secret(file):
                self._give_up(rename_reason(path))
                self._guard_secret(file)
        status = self._inside.lstat(path)
        if rebuilds and status and stat.S_ISDIR(status.st_mode) and self._plan.job.view.is_folder(Path(path)):
            with contextlib.suppress(OSError):
                self._inside.make_movable(path)

    def _has_effect(self, path: str, actions: set[Action]) -> bool:
        """Not for what the command made and removed again, nor for a file that it only opened."""
        is_read_only, inside = self._table.mount_of(path).kind is MountKind.READ_ONLY, self._inside.lstat(path)
        try:
            real = os.lstat(path)
        except OSError:
            unseen = is_read_only or self._plan.job.workspace.is_ours(Path(path))
            is_made = inside is not None or (unseen and os.path.isdir(os.path.dirname(path)))
            return is_made and not path.endswith(STANDARD_FOLDERS)
        if "remove" in actions or inside is None:
            return True
        if is_read_only:
            return not stat.S_ISREG(real.st_mode) or not is_database(path)
        return (inside.st_mode, inside.st_mtime_ns) != (real.st_mode, real.st_mtime_ns)

    def attempts(self) -> tuple[list[Path], set[str]]:
        """The paths that it tried to change where nothing is staged, and those of them that it tried to remove."""
        paths = [path for path, actions in self._attempts.items() if self._has_effect(path, actions)]
        return list(map(Path, paths)), {path for path in paths if "remove" in self._attempts[path]} - self.arrivals
