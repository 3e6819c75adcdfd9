"""Tells a server's own processes from those that it starts later, which may run code that the assistant wrote."""

import contextlib
import errno
import os
import stat
import threading
from collections.abc import Callable, Collection, Iterable, Iterator

from yologate.platform.linux.libc import closing
from yologate.sandbox.linux.seccomp import NOTIFY, SeccompRule, Syscall, refuse

STARTING_CALLS = ("execve", "execveat")
_SET_MEMORY_MAP = 35
SERVER_RULES = (
    # Where its environment lies tells whether a process has run a program of its own.
    SeccompRule("prctl", refuse(errno.EPERM), 0, equals=_SET_MEMORY_MAP),
    *(SeccompRule(call, NOTIFY) for call in STARTING_CALLS),
    # Landlock sees no difference between the two kinds of process, so one could take the other over.
    *(
        SeccompRule(call, refuse(errno.EPERM))
        for call in ("ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd")
    ),
)
# Fields of /proc/PID/stat, counted from the one after the program's name.
_PARENT, _ENVIRONMENT_START = 1, 47


def _status(thread: int, field: int) -> int:
    with open(f"/proc/{thread}/stat", "rb") as file:
        return int(file.read().rpartition(b")")[2].split()[field])


def open_files(processes: Iterable[int]) -> Iterator[tuple[str, os.stat_result]]:
    """Their sockets, and the files that they may write to anywhere but at the end."""
    for process in processes:
        with contextlib.suppress(OSError):
            for number in os.listdir(f"/proc/{process}/fd"):
                with contextlib.suppress(OSError):
                    status = os.stat(link := f"/proc/{process}/fd/{number}")
                    if stat.S_ISSOCK(status.st_mode) or (_is_named_file(status) and _may_rewrite(process, number)):
                        yield os.readlink(link), status


def _is_named_file(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) and status.st_nlink > 0


def _may_rewrite(process: int, number: str) -> bool:
    with open(f"/proc/{process}/fdinfo/{number}") as lines:
        flags = next(int(line.split()[1], 8) for line in lines if line.startswith("flags:"))
    return flags & os.O_ACCMODE != os.O_RDONLY and not flags & os.O_APPEND


class ServerProcesses:
    """Until `mark_ready`, every process is the server's own."""

    def __init__(self, own_programs: Collection[str], secret_variables: Collection[str]) -> None:
        self._own_programs, self._secret_variables = own_programs, set(map(os.fsencode, secret_variables))
        # Each one's folder of threads in /proc, which never comes to mean another process with the same id.
        self._own: dict[int, int] = {}
        self._lock = threading.Lock()
        self.is_ready = self.has_started_others = False
        # Where each process that is starting a program had its environment before.
        self._starting: dict[int, int] = {}

    def _add(self, process: int) -> None:
        with self._lock, contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for ended in [it for it, threads in self._own.items() if not os.access(str(it), os.F_OK, dir_fd=threads)]:
                os.close(self._own.pop(ended))
            if process not in self._own:
                self._own[process] = os.open(f"/proc/{process}/task", os.O_PATH)

    def mark_ready(self, processes: Iterable[int]) -> None:
        for process in processes:
            self._add(process)
        self.is_ready = True

    @property
    def own(self) -> list[int]:
        return list(self._own)

    def is_own(self, thread: int) -> bool:
        with self._lock:
            return not self.is_ready or any(os.access(str(thread), os.F_OK, dir_fd=it) for it in self._own.values())

    def starting(self, call: Syscall, is_installed: Callable[[str], bool]) -> None:
        """For another process, which is about to run a program."""
        self.has_started_others = True
        process = call.process()
        if call.name == "execve" and self._is_own_program(process, call.text(0), is_installed):
            self._add(process)
        elif self._secret_variables:
            self._starting.setdefault(process, _status(process, _ENVIRONMENT_START))

    def _is_own_program(self, process: int, path: str, is_installed: Callable[[str], bool]) -> bool:
        """Only if the server starts it directly: through a shell, the assistant could choose its environment."""
        if os.path.basename(path) not in self._own_programs or not os.path.isabs(path) or not os.path.isfile(path):
            return False
        parent = _status(process, _PARENT)
        is_direct = _status(process, _ENVIRONMENT_START) == _status(parent, _ENVIRONMENT_START)
        return is_direct and self.is_own(parent) and is_installed(path) and is_installed(os.path.realpath(path))

    def blank_secrets(self, call: Syscall) -> None:
        """At a program's first held call, which its loader makes. Before it has started, the memory is its parent's."""
        before = self._starting.get(call.thread)
        if before is None or (start := _status(call.thread, _ENVIRONMENT_START)) == before:
            return
        with open(f"/proc/{call.thread}/environ", "rb") as file:
            variables = file.read().split(b"\0")
        with closing(os.open(f"/proc/{call.thread}/mem", os.O_WRONLY)) as memory:
            for variable in variables:
                name, _, value = variable.partition(b"=")
                if name in self._secret_variables:
                    os.pwrite(memory, bytes(len(value)), start + len(name) + 1)
                start += len(variable) + 1
        del self._starting[call.thread]

    def close(self) -> None:
        with self._lock:
            while self._own:
                os.close(self._own.popitem()[1])
