"""Answers the calls of a server and of what it starts: the first by the server's rights, the second as a command's."""

import contextlib
import errno
import os
import socket
import threading
from collections.abc import Callable
from pathlib import Path

from yologate.network.addresses import IpAddress, is_loopback
from yologate.platform.linux.libc import os_error
from yologate.sandbox.backend import ServerLaunch
from yologate.sandbox.in_place.file_calls import Name
from yologate.sandbox.in_place.process_tree import is_process_call
from yologate.sandbox.in_place.server_period import ServerPeriod
from yologate.sandbox.in_place.server_processes import STARTING_CALLS, ServerProcesses
from yologate.sandbox.in_place.server_state import ServerState, StateZones, UnkeptFiles
from yologate.sandbox.in_place.socket_syscalls import SOCKET_CALLS
from yologate.sandbox.linux import socket_addresses
from yologate.sandbox.linux.seccomp import Syscall
from yologate.sandbox.linux.write_syscalls import WRITING, named_paths, resolve
from yologate.sandbox.outside_attempts import is_desktop_socket, socket_effect


def _is_read(call: Syscall) -> bool:
    return call.name in ("open", "openat") and not call.arguments[1 + (call.name == "openat")] & WRITING


def _is_this_computer(address: IpAddress) -> bool:
    with socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6) as probe:
        with contextlib.suppress(OSError):
            probe.bind((str(address), 0))
            return True
        return is_loopback(str(address))


class ServerSupervisor:
    """`handle` runs on the watcher's thread."""

    def __init__(self, launch: ServerLaunch, first: ServerPeriod, state: ServerState, shared: UnkeptFiles) -> None:
        self._launch, self.period, self._state = launch, first, state
        self.processes = ServerProcesses(launch.own_programs, launch.secret_variables)
        # The inodes of the sockets that the server's own processes have connected or bound.
        self.sockets: set[int] = set()
        # What the server has made in the temporary folders since it was ready, for the programs that it starts.
        self._shared_files, self._shared = shared, shared.zones.temporary_names
        self._dispatching = threading.Lock()

    @property
    def zones(self) -> StateZones:
        return self._state.zones

    def begin(self, period: ServerPeriod) -> ServerPeriod:
        """Gives the period that has ended."""
        with self._dispatching:
            ended, self.period, self.zones.judged = self.period, period, period.files.zones
            ended.files.successor = period.files
        return ended

    def handle(self, call: Syscall) -> None:
        with self._dispatching:
            if call.name == "umask":
                self._state.note_umask()
                self._shared_files.note_umask()
                self.period.handle(call)
            elif self.processes.is_own(call.thread):
                self._for_server(call)
            else:
                self._for_other(call)

    def _changed_by(self, call: Syscall) -> list[Name]:
        is_other = call.name in SOCKET_CALLS or call.name == "fcntl" or is_process_call(call)
        return [] if is_other else self._state.changed_by(call)

    def _for_other(self, call: Syscall) -> None:
        self.processes.blank_secrets(call)
        if call.name in STARTING_CALLS:
            self.processes.starting(call, lambda path: self.period.files.zones.of(path) == "closed")
            call.proceed()
        elif _is_read(call):
            if "/proc" in call.text(call.name == "openat"):
                self._refuse_servers_memory(call)
            self.period.handle(call)
        elif self._shared and (names := self._changed_by(call)) and all(map(self._is_shared, names)):
            self._shared_files.handle(call)
        else:
            self.period.handle(call)

    def _is_shared(self, name: Name) -> bool:
        return self._shared_files.zones.of(name.path) == "opened"

    def _refuse_servers_memory(self, call: Syscall) -> None:
        for _, path in named_paths(call, self._state.root):
            parts = path.split("/")
            is_memory = len(parts) > 3 and parts[1] == "proc" and parts[-1] in ("environ", "mem", "cmdline")
            if is_memory and parts[2].isdigit() and self.processes.is_own(int(parts[2])):
                raise os_error(errno.EACCES)

    def _for_server(self, call: Syscall) -> None:
        if call.name in STARTING_CALLS:
            call.proceed()
        elif call.name in SOCKET_CALLS:
            self._socket(call)
        elif _is_read(call):
            self._state.handle(call)
        elif not (names := self._changed_by(call)) or not any(are_state := [self._is_state(it) for it in names]):
            self.period.handle(call)
        elif not all(are_state):
            # The program then copies, as it would between two disks.
            raise os_error(errno.EXDEV)
        else:
            self._change_state(call, names, lambda: self._state.handle(call))

    def _is_state(self, name: Name) -> bool:
        return self.zones.of(name.path) == "opened"

    def _change_state(self, call: Syscall, names: list[Name], change: Callable[[], None]) -> None:
        zones = self.zones
        temporary = [name.path for name in names if zones.is_temporary(name.path)]
        for top in filter(None, (zones.judged.temporary.top_of(Path(path)) for path in temporary)):
            if top not in zones.temporary_names and top.name != "unnamed":
                zones.temporary_names.add(top)
                self._shared.update([top] * self.processes.is_ready)
        if len(temporary) == len(names) or all("/__pycache__" in name.path for name in names):
            change()
        else:
            self._unseen(call, change)

    def _unseen(self, call: Syscall, act: Callable[[], None]) -> None:
        def ask(period: ServerPeriod) -> None:
            try:
                if not period.allows_unseen():
                    raise os_error(errno.EPERM)
                if call.is_waiting():
                    act()
            except Exception as error:
                call.fail(getattr(error, "errno", None))

        if self.period.unseen:
            threading.Thread(target=ask, args=(self.period,), name="held call", daemon=True).start()
        else:
            self.period.files.reached_out = True
            act()

    def _socket(self, call: Syscall) -> None:
        """These processes run no code of the assistant's, so none changes an address after we have read it."""
        if call.name.startswith("socket") or call.name in ("listen", "setsockopt"):
            return call.proceed()
        raw = socket_addresses.read_address(call)
        if socket_addresses.family_of(raw) in (socket.AF_NETLINK, socket.AF_UNSPEC):
            return call.proceed()
        self.sockets.add(os.stat(f"/proc/{call.thread}/fd/{call.integer(0)}").st_ino)
        named, workspace = socket_addresses.socket_path(raw), self.period.job.workspace
        path = Path(resolve(call, self._state.root, named, call.name != "bind")) if named else None
        if call.name == "bind":
            return self._bind(call, path) if path else call.proceed()
        meant = socket_addresses.internet_address(raw)
        if meant and meant[1] in self._launch.own_ports and _is_this_computer(meant[0]):
            raise os_error(errno.EACCES)
        if path and workspace.is_ours(path) and not path.is_relative_to(self._launch.private_folder):
            raise os_error(errno.EACCES)
        if path and not is_desktop_socket(path) and not socket_effect(workspace, path):
            return call.proceed()
        return self._unseen(call, call.proceed)

    def _bind(self, call: Syscall, path: Path) -> None:
        def bind() -> None:
            is_made = files.bind(str(path), lambda: self.period.sockets.bind_path(call, str(path)))
            (call.succeed if is_made else call.proceed)()

        name = Name(str(path), None)
        files = self._state if self._is_state(name) else self.period.files
        if files is self._state:
            self._change_state(call, [name], bind)
        else:
            bind()
