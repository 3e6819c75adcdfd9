"""Handles file system calls. Landlock enforces; this records attempts, and tells the snapshot who wrote."""

import contextlib
import errno
import json
import os
import stat
from pathlib import Path

from yologate.platform.linux.libc import memfd_create
from yologate.protocol.effects import Effect
from yologate.sandbox.in_place import metadata_syscalls
from yologate.sandbox.in_place.file_access import FileAccess, is_among
from yologate.sandbox.in_place.other_writers import OtherWriters
from yologate.sandbox.in_place.temporary_names import TemporaryNames, answer_with, open_flags, opens
from yologate.sandbox.linux.seccomp import ALLOW, NOTIFY, SeccompRule, Syscall, refuse
from yologate.sandbox.linux.write_syscalls import EXCHANGE, READ_RULES, WRITE_RULES, WRITING, first_path, named_paths
from yologate.sandbox.outside_attempts import (
    STANDARD_FOLDERS,
    Action,
    is_database,
    is_noise,
    privilege_effect,
    secret_effect,
    would_change,
    write_effects,
)
from yologate.sandbox.snapshot.displaced_files import snapshot_folder
from yologate.sandbox.snapshot.snapshot import Snapshot
from yologate.sandbox.snapshot.touched_paths import MOVED, REMOVED, TOUCHED
from yologate.undo.files import DISK, remove_tree
from yologate.workspace.sensitive_paths import compile_patterns, is_secret
from yologate.workspace.workspace import RULES_FILE

FILE_RULES = (
    # Its flags are in memory, where they can change after we have read them. Programs do without it.
    SeccompRule("openat2", refuse(errno.ENOSYS)),
    # It would give paths another meaning than they have for us.
    SeccompRule("chroot", refuse(errno.EPERM)),
    *metadata_syscalls.METADATA_RULES,
    *WRITE_RULES,
    SeccompRule("openat", ALLOW, 2, bits=os.O_DIRECTORY | os.O_PATH),
    *READ_RULES,
    SeccompRule("mknod", NOTIFY),
    SeccompRule("mknodat", NOTIFY),
)
MAX_ATTEMPTS = 1000
TEMPORARY = "/tmp"

# Programs try these incidentally, so they are named only if the command then fails.
_OPTIONAL_SECRETS = compile_patterns(
    [".netrc", "_netrc", ".git-credentials", "git/credentials", "etc/*", ".Xauthority"]
)


def _is_incidental(call: Syscall, action: Action, path: str) -> bool:
    if action == "make_folder":
        return path.endswith(STANDARD_FOLDERS)
    may_only_read = opens(call) and not open_flags(call) & (os.O_TRUNC | os.O_WRONLY)
    return may_only_read and os.path.isfile(path) and is_database(path)


class LandlockFileSyscalls:
    """Used on the watcher's thread until the command has ended, and read after that."""

    def __init__(self, access: FileAccess, snapshot: Snapshot) -> None:
        self._access, self._snapshot, self._workspace = access, snapshot, access.workspace
        # Each path that it was stopped from writing or reading, and whether that matters even if it succeeds.
        self._writes: dict[str, bool] = {}
        self._reads: dict[str, bool] = {}
        self._unlinked: set[str] = set()
        # Files under a name of its own choosing, which an editor such as `sed -i` renames over the real one.
        self._drafts: set[str] = set()
        self._wants_root = False
        self._other_writers = OtherWriters()
        self.reached_out = False
        self._terminals = {f"/dev/pts/{name}" for name in os.listdir("/dev/pts") if name.isdigit()}
        self._made_file = snapshot_folder(self._workspace) / "temporary.json"
        # The names in /tmp that this workspace's commands made.
        self._made = self._read_made()
        self.root = os.open("/", os.O_PATH)
        self._stage = self._workspace.new_stage()
        self._spares: dict[str, TemporaryNames] = {}
        for folder in {Path(TEMPORARY), *access.shared_folders}:
            with contextlib.suppress(OSError):
                self._spares[str(folder)] = TemporaryNames(folder, self._stage, access.shared_folders.count(folder))

    def _read_made(self) -> set[str]:
        try:
            inodes = json.loads(self._made_file.read_bytes())
        except (FileNotFoundError, ValueError):
            return set()
        return {path for path, inode in inodes.items() if (status := DISK.lstat(Path(path))) and status.st_ino == inode}

    def writable(self) -> list[Path]:
        made = [Path(path) for path in self._made if not os.path.islink(path)]
        return [*self._access.writable, *made, *(path for spares in self._spares.values() for path in spares.paths)]

    def close(self) -> None:
        os.close(self.root)
        self._snapshot.note_shared(self._other_writers.close())
        for spares in self._spares.values():
            spares.close()
        remove_tree(self._stage)
        for path in self._drafts:
            if path not in self._writes and os.path.lexists(path):
                remove_tree(Path(path))
                self._writes[path] = True
        if self._made:
            inodes = {
                path: status.st_ino for path in self._made | self._read_made() if (status := DISK.lstat(Path(path)))
            }
            self._made_file.write_text(json.dumps(inodes))

    def effects(self, failed: bool) -> list[Effect]:
        writes, reads = (
            [Path(path) for path, matters in seen.items() if matters or failed] for seen in (self._writes, self._reads)
        )
        effects = write_effects(self._workspace, writes, self._unlinked)
        effects += [secret_effect(self._workspace, path) for path in reads]
        if self._wants_root:
            effects.append(privilege_effect("sudo"))
        return effects

    def handle(self, call: Syscall) -> None:
        if call.name in metadata_syscalls.METADATA_CALLS:
            with metadata_syscalls.target_of(call) as target:
                self._change_metadata(call, target)
            return
        if call.name.startswith("link") and is_among(source := first_path(call, self.root), self._access.inside):
            # The file that gains a name changes too.
            self._snapshot.touch(TOUCHED, source)
        if call.name.startswith("mknod"):
            self._write(call, [("make", first_path(call, self.root))])
        else:
            paths = named_paths(call, self.root)
            if writes := [(action, self._real(call, path)) for action, path in paths if action != "read"]:
                self._write(call, writes)
                return
            try:
                for _, path in paths:
                    self._read(path)
            except FileNotFoundError:
                # wget has seen that ~/.netrc is there, and complains unless it can be opened.
                if Path(f"/proc/{call.thread}/comm").read_bytes() != b"wget\n":
                    raise
                answer_with(call, os.open(os.devnull, os.O_RDONLY))
            else:
                call.proceed()

    @staticmethod
    def _real(call: Syscall, path: str) -> str:
        return os.path.realpath(metadata_syscalls.as_seen_by(call, path)) if path.startswith("/proc/") else path

    def is_own(self, path: str) -> bool:
        """Temporary files and caches."""
        return is_among(path, self._access.scratch) or "/".join(path.split("/", 3)[:3]) in self._made

    def _read(self, path: str) -> None:
        access = self._access
        if is_among(path, access.inside) or path.startswith("/proc/"):
            return
        self._wants_root |= path in ("/etc/sudo.conf", "/etc/doas.conf")
        hidden = is_among(path, access.ours) or path in self._terminals
        if not (hidden or is_secret(path)) or self.is_own(path) or is_among(path, access.shown):
            return
        if not hidden and not (os.path.isfile(path) and os.access(path, os.R_OK)):
            return
        optional = not hidden and _OPTIONAL_SECRETS.search(path)
        if not hidden and len(self._reads) < MAX_ATTEMPTS:
            self._reads[path] = not optional
        # Programs do without a missing file in silence, but complain of one that they may not read.
        raise OSError(errno.ENOENT if optional else errno.EACCES, path)

    def _is_opened(self, path: str) -> bool:
        return is_among(path, self._access.opened) and not self._workspace.tampers(Path(path))

    def may_change(self, path: str, letter: str = TOUCHED) -> bool:
        """For what the command has the right to already. Notes that it does so."""
        if is_among(path, self._access.inside):
            if path.lower().endswith(f"/{RULES_FILE}"):
                return False
            self._snapshot.touch(letter, path)
        elif self.is_own(path):
            self._snapshot.touch(letter, path, inside=False)
        elif self._is_opened(path):
            self.reached_out = True
        else:
            return path in self._drafts
        return True

    def claim_temporary(self, path: str) -> bool:
        """A name in /tmp that nobody has yet is the command's to take."""
        if os.path.dirname(path) != TEMPORARY or os.path.lexists(path) or self._workspace.tampers(Path(path)):
            return False
        self._made.add(path)
        return True

    def note_attempt(self, path: str, matters: bool = True) -> None:
        noise = is_noise(path) and not is_among(path, self._access.ours)
        # A program that cannot be pointed to another cache may fail without its own.
        if (not noise or "/.cache/" in path) and len(self._writes) < MAX_ATTEMPTS:
            self._writes[path] = (matters and not noise) or self._writes.get(path, False)

    def _change_metadata(self, call: Syscall, target: str) -> None:
        path, status = os.readlink(target), os.stat(target)
        if not path.startswith("/") or not status.st_nlink or self.may_change(path):
            metadata_syscalls.perform(call, target)
        elif stat.S_ISCHR(status.st_mode):
            call.succeed()
        else:
            self.note_attempt(path)
            call.fail(errno.EPERM)

    def _may_make(self, call: Syscall, action: Action, path: str) -> bool:
        """For a new name that is not among those that the command has the right to."""
        if (spares := self._spares.get(os.path.dirname(path))) and not spares.has_one_for(call):
            return False
        if action == "make_folder" and any(opened.startswith(f"{path}/") for opened in self._access.opened):
            return True
        if action not in ("change", "remove") and self.claim_temporary(path):
            return True
        beside = os.path.dirname(path) in (os.path.dirname(opened[:-1]) for opened in self._access.opened)
        if is_draft := beside and action == "make" and opens(call) and not os.path.lexists(path):
            self._drafts.add(path)
        return is_draft

    def _write(self, call: Syscall, paths: list[tuple[Action, str]]) -> None:
        action, path = paths[-1]
        letter = MOVED if len(paths) == 2 else REMOVED if action == "remove" else TOUCHED
        if opens(call) and open_flags(call) & WRITING & ~os.O_CREAT == os.O_TRUNC:
            # Emptying a file while opening it only to read, which Landlock stops only from Linux 6.2.
            raise PermissionError(errno.EACCES, path)
        self._snapshot.touches.removes |= letter != TOUCHED
        refused = [pair for pair in paths if not (self.may_change(pair[1], letter) or self._may_make(call, *pair))]
        if refused or (paths[0][1] in self._drafts and paths[0][1] in self._writes):
            self._refuse(call, paths[0][1], refused)
            return
        self._expect_events(call, [name for _, name in paths])
        spares = [self._spares.get(os.path.dirname(name)) for _, name in paths]
        if not any(spares) or (opens(call) and (action == "change" or os.path.lexists(path))):
            call.proceed()
        elif spares[0] is None or spares[-1] is not spares[0]:
            # As between two file systems, so that `mv` copies.
            call.fail(errno.EXDEV)
        elif action != "remove" and len(paths) == 1 and not spares[0].has_one_for(call):
            call.fail(errno.EDQUOT)
        else:
            spares[0].perform(call, path, paths[0][1])

    def _expect_events(self, call: Syscall, paths: list[str]) -> None:
        for folder in map(os.path.dirname, paths):
            if self._snapshot.copy.has_folder(folder):
                self._other_writers.watch(folder)
        if opens(call):
            self._other_writers.opening(paths[0])
        elif len(paths) == 2:
            self._other_writers.renaming(paths[0], paths[1], call.name == "renameat2" and call.integer(4) == EXCHANGE)

    def _passes_for_removed(self, path: str) -> bool:
        """Not once a yes has opened paths, as that run is not repeated."""
        if path not in self._unlinked or self._access.opened or is_among(path, self._access.ours):
            return False
        # A yes to removing a folder opens all of it, so it must have gone for all that is in it.
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        return not is_folder or all(f"{path}/{name}" in self._unlinked for name in os.listdir(path))

    def _refuse(self, call: Syscall, first: str, refused: list[tuple[Action, str]]) -> None:
        if first in self._drafts and first in self._writes:
            self._drafts.remove(first)
            self._writes[first] = False
            if call.name.startswith("rename"):
                del self._writes[first]
        real = [
            (action, path)
            for action, path in refused
            if would_change(action, path) and os.path.isdir(os.path.dirname(path))
        ]
        if refused and not any(path in self._terminals or not path.startswith(("/dev/", "/proc/")) for _, path in real):
            # It fails by itself, or is for a device, and Landlock knows which of those are harmless.
            call.proceed()
            return
        for action, path in real:
            # Looking into one of our own databases would drop this process's locks on it.
            self.note_attempt(path, is_among(path, self._access.ours) or not _is_incidental(call, action, path))
            if action == "remove" and not call.name.startswith("rename") and path in self._writes:
                self._unlinked.add(path)
        if opens(call) and real and real[0][0] == "make" and self._writes.get(first):
            # It may be a draft. Letting the command write it to nowhere shows which file it is meant to replace.
            self._drafts.add(first)
            answer_with(call, memfd_create("draft"))
        elif call.name.startswith(("unlink", "rmdir")) and self._passes_for_removed(first):
            # Then `rm -r` comes to the folder itself and the script to its end, so one question can name it all.
            call.succeed()
        else:
            call.fail(errno.EACCES)
