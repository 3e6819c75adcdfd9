"""One run of a command in the sandbox, from its first system call to what it turned out to do."""

import asyncio
import contextlib
import errno
import functools
import os
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from yologate.network.gateway import Gateway
from yologate.network.job import RunWatch
from yologate.platform.linux import inotify
from yologate.protocol.effects import Effect
from yologate.sandbox.backend import CommandRun, NeedsRealFilesError, UncontainableError
from yologate.sandbox.linux.seccomp import Syscall
from yologate.sandbox.outside_attempts import could_succeed, is_saved_again, write_effects
from yologate.sandbox.overlay.file_syscalls import OverlayFileSyscalls
from yologate.sandbox.overlay.mount_plan import MountPlan
from yologate.sandbox.overlay.moves import with_moves
from yologate.sandbox.overlay.process_syscalls import ProcessSyscalls
from yologate.sandbox.overlay.sandbox_files import SandboxFiles
from yologate.sandbox.overlay.socket_syscalls import SOCKET_CALLS, OverlaySocketSyscalls
from yologate.sandbox.overlay.upper_layer import UpperLayer
from yologate.sandbox.overlay.zones import KEPT, Zone
from yologate.sandbox.secrets.leaks import SecretLeaks, regular_files
from yologate.sandbox.secrets.loads import SecretLoads
from yologate.sandbox.secrets.reads import has_changed_work
from yologate.text.translation import tr
from yologate.workspace.changes import Change, ChangeSet, ConflictError, Put, Remove

_USES = inotify.OPEN | inotify.ACCESS


def cannot_set_up(cause: object) -> UncontainableError:
    return UncontainableError(tr("The sandbox could not be set up: {cause}", cause=cause))


class OverlayExecution(RunWatch):
    def __init__(self, plan: MountPlan, gateway: Gateway) -> None:
        self.plan, self._job, self._gateway, self._loop = plan, plan.job, gateway, asyncio.get_running_loop()
        self.sockets = OverlaySocketSyscalls(plan, gateway, self._loop)
        self.inside: SandboxFiles | None = None
        self.files: OverlayFileSyscalls | None = None
        # Set once the command has met what an overlay cannot do.
        self.given_up = asyncio.Event()
        self._reason = ""
        # Held while a call is handled.
        self._lock = threading.Lock()
        self._leaks = SecretLeaks(plan.masks.decoys, plan.masks.exposed)
        wait_for_permit = functools.partial(gateway.wait_for_permit, loop=self._loop)
        self._loads = SecretLoads(plan.job, plan.masks.decoys, self._leaks, gateway.permissions, wait_for_permit)
        for secret in plan.masks.decoys.contents:
            self._loads.watch_folder_of(secret)
        gateway.permissions.watch = self
        self._reads: inotify.Inotify | None = None
        self._watched_decoys: dict[int, Path] = {}
        self._processes = ProcessSyscalls()
        self._since = 0
        self._setup_errors = self._last_output = b""
        # To be told once it has ended.
        self.notices: list[str] = []

    def on_output(self, output: bytes) -> None:
        if self.files is None:
            self._setup_errors += output
        elif shown := self._leaks.screen(output):
            self._last_output = shown
            self._job.on_output(shown)

    def print_notices(self) -> None:
        """Adds lines of our own to the command's output."""
        for notice in self.notices:
            start = b"" if self._last_output[-1:] in (b"", b"\n") else b"\n"
            self._last_output = b""
            self._job.on_output(start + os.fsencode(f"{notice}\n"))

    @property
    def _reached_out(self) -> bool:
        return self.sockets.reached_out or self._gateway.reached_out

    def _give_up(self, reason: str) -> None:
        """Returns only if the command must not be run again, and so has to make do."""
        if not self._reached_out and not self._job.stop.is_set():
            self._reason = reason
            self._loop.call_soon_threadsafe(self.given_up.set)
            raise NeedsRealFilesError(reason)

    def _has_given_up(self, reason: str) -> bool:
        with contextlib.suppress(NeedsRealFilesError):
            if not self._reason:
                self._give_up(reason)
        return bool(self._reason)

    def on_left_running(self) -> bool:
        return self._has_given_up(tr("It leaves a program running."))

    def has_acted(self) -> bool:
        return self.sockets.reached_out

    def may_act(self) -> bool:
        """From then on it could not turn to the real files, whatever it met."""
        return not self._has_given_up(tr("It uses a service on this computer."))

    def has_decoy(self, data: bytes) -> bool:
        return self._leaks.has_decoy(data)

    def restored(self, data: bytes) -> bytes:
        return self.plan.masks.decoys.restore(data)

    def handle(self, call: Syscall) -> None:
        """Once the run is given up, each call waits for the kill, so that nothing more happens."""
        with self._lock:
            if self._reason:
                return
            if self.files and self.inside:
                if call.name in SOCKET_CALLS:
                    self.sockets.handle(call, self.inside)
                elif call.name in ("kill", "exit_group"):
                    self._processes.handle(call, self.inside)
                else:
                    try:
                        self.files.handle(call)
                    except NeedsRealFilesError:
                        return
            elif call.name != "connect":
                # Bubblewrap is still building the sandbox.
                call.proceed()
            else:
                self._open(call)

    def _open(self, call: Syscall) -> None:
        try:
            if self.sockets.adopt(call):
                self.inside = SandboxFiles(call.thread)
                self._watch_decoys(self.inside)
                self._since = time.time_ns()
                self.files = OverlayFileSyscalls(self.plan, self.inside, self._loads, self._give_up)
        except OSError as error:
            if self.inside or error.errno != errno.ENOENT:
                self._setup_errors += os.fsencode(f"{error}\n")
            raise
        call.succeed()

    def _watch_decoys(self, inside: SandboxFiles) -> None:
        if self.plan.masks.decoys.contents:
            self._reads = inotify.Inotify()
            for path in self.plan.masks.decoys.contents:
                with contextlib.suppress(FileNotFoundError, PermissionError), inside.opened(path) as decoy:
                    self._watched_decoys[self._reads.watch(f"/proc/self/fd/{decoy}", _USES)] = path

    def release(self) -> None:
        """Slow, and nothing needs to wait for it."""
        with self._lock:
            for held in (self._reads, self.inside):
                if held:
                    held.close()
            self._reads = self.inside = None

    def result(self, exit_code: int) -> CommandRun:
        """For when no process is left."""
        with self._lock:
            inside, files = self.inside, self.files
        if inside is None or files is None:
            raise cannot_set_up(self._setup_errors.decode(errors="replace").strip())
        if self._reason:
            if not self._reached_out:
                raise NeedsRealFilesError(self._reason)
            # A request was already on its way.
            self.notices.append(f"[{self._reason}]")
        job, (opened, read) = self._job, self._decoys_used()
        zones = self._read_uppers(files)
        blocked = [
            *self._write_effects(inside, files, zones[Zone.REFUSED], exit_code != 0),
            *self.sockets.blocked,
            *self._gateway.blocked,
        ]
        inner = self._leaks.remove_decoys(zones[Zone.WORKSPACE], job.view, bool(opened))
        ordinary, temporary = zones[Zone.ORDINARY], zones[Zone.TEMPORARY]
        if opened:
            ordinary, temporary = self._leaks.remove_copies(ordinary), self._leaks.remove_copies(temporary)
            self._leaks.search_names([*inner, *ordinary, *temporary])
            self._search_elsewhere(inside, files, blocked)
        # Temporary files are applied apart from the rest, so no Move leads to or from them.
        changes = [*with_moves([*inner, *ordinary], job.view), *temporary]
        self._leaks.suspect_packed(job, changes, opened)
        loads, failed = self._loads, exit_code != 0
        wanted = loads.wanted(read, failed, has_changed_work([*inner, *ordinary]), blocked)
        secrets = self._leaks.secrets(opened) | wanted | files.refused_secrets
        blocked += [*loads.effects(secrets, blocked), *self._processes.effects(failed)]
        self.notices += [*loads.notices(read - self._leaks.edited - secrets), *self.plan.private.notices()]
        run = CommandRun(exit_code, ChangeSet.of(changes, job.view), blocked, self._reached_out, stage=self.plan.stage)
        run.loaded, run.blanked = [*map(str, loads.given)], [*map(str, loads.blanked)]
        run.was_challenged = self._gateway.permissions.was_challenged
        run.take_back_state = self.plan.private.state_copies.take_back
        return run

    def _decoys_used(self) -> tuple[set[Path], set[Path]]:
        """Those that the command opened, and those that it read."""
        events = [(watch, event) for watch, event, _ in self._reads.drain()] if self._reads else []
        opened = {self._watched_decoys[watch] for watch, event in events if event & _USES}
        return opened, {self._watched_decoys[watch] for watch, event in events if event & inotify.ACCESS}

    def _read_uppers(self, files: OverlayFileSyscalls) -> dict[Zone, list[Change]]:
        self.plan.remove_mount_points()
        upper, zone_of = UpperLayer(self._job.view, self._since, files.arrivals), self.plan.zones.of
        for root, staged in self.plan.uppers.items():
            upper.read(staged, root)
        for path in upper.new_attributes:
            if zone_of(path) is not Zone.DROPPED:
                self._give_up(tr("{path} can be changed only on the real files.", path=path))
        if conflict := next((path for path in upper.conflicts if zone_of(path) in KEPT), None):
            path_shown = self._job.workspace.show(conflict)
            cause = tr("{path} was changed by someone else while the command ran.", path=path_shown)
            done = tr("What it was allowed to do outside the workspace has happened.")
            raise ConflictError(f"{cause} {done}" if self._reached_out else cause)
        zones: dict[Zone, list[Change]] = {zone: [] for zone in Zone}
        for change in upper.changes:
            zones[zone_of(change.path)].append(change)
        return zones

    def _write_effects(
        self, inside: SandboxFiles, files: OverlayFileSyscalls, refused: Sequence[Change], failed: bool
    ) -> list[Effect]:
        paths, removed = files.attempts()
        paths = [path for path in paths if failed or could_succeed(path)]
        for change in refused:
            if isinstance(change, Put):
                if not is_saved_again(change.staged, change.path):
                    paths += self.plan.zones.worth_asking(change.path, change.staged)
            else:
                paths.append(change.path)
            if isinstance(change, Remove):
                removed.update(path for path, _, _ in self._job.view.scan(change.path))
        private, gone = self.plan.private.attempts(lambda path: inside.lstat(path) is not None, bool(paths))
        return write_effects(self._job.workspace, paths + private, (removed | gone) - files.departures)

    def _search_elsewhere(self, inside: SandboxFiles, files: OverlayFileSyscalls, blocked: Sequence[Effect]) -> None:
        """Looks for decoys in what was sent or cached, and removes each cached file that holds one."""
        for effect in blocked:
            self._leaks.search_text(f"{effect.target} {effect.text} {effect.fields}")
        for text in self._gateway.permissions.with_decoys:
            self._leaks.search_text(text)
        for path in files.cache_files:
            with contextlib.suppress(OSError), inside.reach(Path(path)) as copy:
                for file in () if copy.is_dir() else regular_files(copy):
                    if self._leaks.holds_decoy(file):
                        file.unlink()
