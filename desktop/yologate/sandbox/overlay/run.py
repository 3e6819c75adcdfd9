"""One run of a command in the sandbox, from its first system call to what it turned out to do."""

import asyncio
import contextlib
import errno
import os
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from yologate.network.gateway import Gateway
from yologate.platform.linux import inotify
from yologate.protocol.effects import Effect
from yologate.sandbox.backend import CommandRun, UncontainableError
from yologate.sandbox.linux.seccomp import Syscall
from yologate.sandbox.outside_attempts import secret_effect, write_effects
from yologate.sandbox.overlay.file_syscalls import OverlayFileSyscalls
from yologate.sandbox.overlay.live_sync import LiveSync
from yologate.sandbox.overlay.mount_plan import MountPlan, foreign_owner_error
from yologate.sandbox.overlay.notices import hidden_path_notices
from yologate.sandbox.overlay.outside_changes import copy_out
from yologate.sandbox.overlay.process_syscalls import ProcessSyscalls
from yologate.sandbox.overlay.sandbox_files import SandboxFiles
from yologate.sandbox.overlay.socket_syscalls import OverlaySocketSyscalls
from yologate.sandbox.overlay.upper_layer import UpperLayer
from yologate.sandbox.secrets.leaks import SecretLeaks, regular_files
from yologate.sandbox.secrets.reads import decoy_notices, ssh_keys_effect, wanted_secrets
from yologate.text.translation import tr
from yologate.workspace.changes import Change, ChangeSet, ConflictError

_USES = inotify.OPEN | inotify.ACCESS
_LAST_OUTPUT_BYTES = 8192


def cannot_set_up(cause: object) -> UncontainableError:
    return UncontainableError(tr("The sandbox could not be set up: {cause}", cause=cause))


class OverlayExecution:
    def __init__(self, plan: MountPlan, gateway: Gateway) -> None:
        self.plan, self._job, self._gateway, self._loop = plan, plan.job, gateway, asyncio.get_running_loop()
        self.sockets = OverlaySocketSyscalls(plan, gateway, self._loop)
        self.inside: SandboxFiles | None = None
        self.files: OverlayFileSyscalls | None = None
        # Set once the command has met what an overlay cannot do.
        self.stuck = asyncio.Event()
        # Held while a call is handled.
        self._lock = threading.Lock()
        self._leaks = SecretLeaks(plan.masks.decoys, plan.masks.exposed)
        self._reads: inotify.Inotify | None = None
        self._watched_decoys: dict[int, Path] = {}
        # The decoys that the command has opened, those that it has read, and those that its output has spoken of.
        self._opened: set[Path] = set()
        self._read: set[Path] = set()
        self._reported: set[Path] = set()
        self._processes = ProcessSyscalls()
        self._live_sync: LiveSync | None = None
        self._since = 0
        self._setup_errors = self._last_output = b""
        # To be told once it has ended.
        self.notices: list[str] = []

    def on_output(self, output: bytes) -> None:
        if self.files is None:
            self._setup_errors += output
        elif shown := self._leaks.screen(output):
            self._last_output = (self._last_output + shown)[-_LAST_OUTPUT_BYTES:]
            self._job.on_output(shown)

    def print_notices(self, notices: Sequence[str]) -> None:
        """Adds lines of our own to the command's output."""
        for notice in notices:
            start = b"" if self._last_output[-1:] in (b"", b"\n") else b"\n"
            self._last_output = b""
            self._job.on_output(start + os.fsencode(f"{notice}\n"))

    def handle(self, call: Syscall) -> None:
        with self._lock:
            if self.files and self.inside:
                if call.name in ("connect", "listen", "sendto"):
                    self.sockets.handle(call, self.inside)
                elif call.name in ("kill", "exit_group"):
                    self._processes.handle(call, self.inside)
                else:
                    self.files.handle(call)
                    if self.files.foreign:
                        self._loop.call_soon_threadsafe(self.stuck.set)
            elif call.name != "connect":
                # Bubblewrap is still building the sandbox.
                call.proceed()
            else:
                self._open(call)

    def _open(self, call: Syscall) -> None:
        try:
            if self.sockets.adopt(call):
                self.inside = SandboxFiles(call.thread)
                self._inject_files(self.inside)
                if self._job.background:
                    self._live_sync = LiveSync(self.plan, self.inside)
                self._since = time.time_ns()
                self.files = OverlayFileSyscalls(self.plan, self.inside)
        except OSError as error:
            if self.inside or error.errno != errno.ENOENT:
                self._setup_errors += os.fsencode(f"{error}\n")
            raise
        call.succeed()

    def _inject_files(self, inside: SandboxFiles) -> None:
        inside.make_folders(self.plan.home)
        for path, content in self.plan.injected.items():
            inside.write(path, content, path.stat() if path.exists() else None)
        if self.plan.masks.decoys.contents:
            self._reads = inotify.Inotify()
            for path in self.plan.masks.decoys.contents:
                with contextlib.suppress(FileNotFoundError, PermissionError), inside.opened(path) as decoy:
                    self._watched_decoys[self._reads.watch(f"/proc/self/fd/{decoy}", _USES)] = path
            if self._job.background:
                self._loop.call_soon_threadsafe(self._loop.add_reader, self._reads.descriptor, self._report_decoys)

    def _report_decoys(self) -> None:
        """A server may run for hours, so this cannot wait for its end."""
        self._note_decoys_used()
        self.print_notices(decoy_notices(self._job, self.plan.masks.decoys, self._read - self._reported))
        self._reported |= self._read

    async def stop_syncing(self) -> None:
        if self._reads:
            self._loop.remove_reader(self._reads.descriptor)
        if self._live_sync:
            await asyncio.to_thread(self._live_sync.stop)

    def release(self) -> None:
        """Slow, and nothing needs to wait for it."""
        with self._lock:
            for held in (self._live_sync, self._reads, self.inside):
                if held:
                    held.close()
            self._live_sync = self._reads = self.inside = None

    def result(self, exit_code: int) -> CommandRun:
        """For when no process is left."""
        with self._lock:
            inside, files = self.inside, self.files
        if inside is None or files is None:
            raise cannot_set_up(self._setup_errors.decode(errors="replace").strip())
        reached_out = files.reached_out or self.sockets.reached_out or self._gateway.reached_out
        if files.foreign and not reached_out and not self._job.background:
            raise foreign_owner_error(files.foreign)
        self._note_decoys_used()
        opened, read = self._opened, self._read
        changes = self._leaks.remove_decoys(
            self._changes(files, reached_out), self._job.view, bool(opened) or self._job.background
        )
        allowed, attempted = files.outside_changes()
        blocked = [
            *write_effects(self._job.workspace, attempted, files.unlinked),
            *self.sockets.blocked,
            *self._gateway.blocked,
        ]
        if opened:
            self._leaks.search_names(changes)
            allowed = self._search_copies(inside, files, allowed, blocked)
        wanted = wanted_secrets(self._job, self.plan.masks.decoys, read - self._leaks.edited, exit_code != 0, blocked)
        secrets = self._leaks.secrets(opened) | wanted | files.refused_secrets
        blocked += [secret_effect(self._job.workspace, path) for path in sorted(secrets)]
        blocked += [
            *ssh_keys_effect(self._job, self.plan.home, blocked),
            *self._processes.effects(failed=exit_code != 0),
        ]
        # Until something has happened outside, a run that was stopped can still be made again in full.
        if allowed and (reached_out or not blocked):
            self.notices = copy_out(inside, allowed, self._since)
            exit_code, reached_out = exit_code or int(bool(self.notices)), True
        self.notices += decoy_notices(
            self._job, self.plan.masks.decoys, read - self._reported - self._leaks.edited - secrets
        )
        if exit_code and not blocked:
            self.notices += hidden_path_notices(self.plan, self._last_output)
        return CommandRun(exit_code, ChangeSet.of(changes, self._job.view), blocked, reached_out, stage=self.plan.stage)

    def _note_decoys_used(self) -> None:
        for watch, event, _ in self._reads.drain() if self._reads else ():
            if event & _USES:
                self._opened.add(self._watched_decoys[watch])
            if event & inotify.ACCESS:
                self._read.add(self._watched_decoys[watch])

    def _changes(self, files: OverlayFileSyscalls, reached_out: bool) -> list[Change]:
        upper = UpperLayer(
            self._job.view, self._since, files.arrivals, self._live_sync.synced if self._live_sync else {}
        )
        for root, staged in self.plan.uppers.items():
            upper.read(staged, root)
        if upper.conflicts:
            path = self._job.workspace.show(upper.conflicts[0])
            cause = tr("{path} was changed by someone else while the command ran.", path=path)
            done = tr("What it was allowed to do outside the workspace has happened.")
            raise ConflictError(f"{cause} {done}" if reached_out else cause)
        return upper.changes

    def _search_copies(
        self, inside: SandboxFiles, files: OverlayFileSyscalls, allowed: Sequence[Path], blocked: Sequence[Effect]
    ) -> list[Path]:
        """Looks for decoys in what was sent or written outside, and removes each file that holds one."""
        for effect in blocked:
            self._leaks.search_text(f"{effect.target} {effect.text} {effect.fields}")
        tainted = set()
        for path in (*map(Path, files.scratch_files), *map(Path, files.outside)):
            if path in self.plan.masks.decoys.contents:
                continue
            with contextlib.suppress(OSError), inside.reach(path) as copy:
                for file in () if copy.is_dir() else regular_files(copy):
                    if self._leaks.holds_decoy(file):
                        file.unlink()
                        tainted.add(path)
        return [path for path in allowed if path not in tainted]
