"""A command's processes, known by their sessions. They may signal each other, and those of their neighbours."""

import asyncio
import contextlib
import ctypes
import errno
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait

from yologate.platform.linux.libc import checked, pidfd_open, quick
from yologate.platform.processes import process_tree
from yologate.platform.threads import finished
from yologate.protocol.effects import Effect
from yologate.sandbox.linux.filtered_process import FilteredProcess
from yologate.sandbox.linux.seccomp import ALLOW, NOTIFY, SeccompRule, Syscall, refuse
from yologate.sandbox.outside_attempts import signal_effect

_SET_OWNER, _SET_OWNER_EX, _SOCKET_OWNER_REQUESTS = 8, 15, (0x8901, 0x8902)
# Which arguments hold the target and the signal.
_SIGNALS = {"kill": (0, 1), "tkill": (0, 1), "tgkill": (1, 2), "rt_sigqueueinfo": (0, 1), "rt_tgsigqueueinfo": (1, 2)}
PROCESS_RULES = (
    *(SeccompRule(call, NOTIFY) for call in (*_SIGNALS, "setsid")),
    # A limit can kill, and so can being made the owner of a file's events.
    SeccompRule("prlimit64", ALLOW, 0, equals=0),
    SeccompRule("prlimit64", NOTIFY),
    SeccompRule("fcntl", NOTIFY, 1, equals=_SET_OWNER),
    SeccompRule("fcntl", refuse(errno.EINVAL), 1, equals=_SET_OWNER_EX),
    *(SeccompRule("ioctl", refuse(errno.EINVAL), 1, equals=request) for request in _SOCKET_OWNER_REQUESTS),
    SeccompRule("pidfd_send_signal", refuse(errno.ENOSYS)),
)
_CALLS = {rule.call for rule in PROCESS_RULES}
_SET_CHILD_SUBREAPER = 36
_REAPING_SECONDS = 0.02
_running = 0


def is_process_call(call: Syscall) -> bool:
    return call.name in _CALLS and (call.name != "fcntl" or call.integer(1) == _SET_OWNER)


@contextlib.contextmanager
def adopting_orphans() -> Iterator[None]:
    """The watcher may read only our descendants' memory, and a process whose parent has ended would cease to be one."""
    global _running
    _running += 1
    try:
        checked(quick.prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)))
        yield
    finally:
        _running -= 1
        quick.prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(_running > 0))


class ProcessTree:
    def __init__(self, neighbours: Callable[[], Iterable["ProcessTree"]], on_session: Callable[[int], None]) -> None:
        """`neighbours` are the other commands that are running in the same folders."""
        self._neighbours, self._on_session = neighbours, on_session
        self._shell = 0
        self._sessions: set[int] = set()
        self.blocked: list[Effect] = []
        # It has signalled a neighbour, which cannot be taken back.
        self.reached_out = False

    def add_shell(self, shell: int) -> None:
        self._shell = shell
        self._sessions.add(shell)

    def members(self) -> list[int]:
        found = []
        for process in process_tree(os.getpid())[1:]:
            with contextlib.suppress(ProcessLookupError):
                if os.getsid(process.pid) in self._sessions:
                    found.append(process.pid)
        return found

    def _reap(self, pid: int) -> None:
        """An orphan that has ended is ours to collect."""
        if pid != self._shell:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)

    def _open_members(self) -> list[int]:
        descriptors = []
        for pid in self.members():
            self._reap(pid)
            with contextlib.suppress(ProcessLookupError):
                descriptors.append(pidfd_open(pid))
        return descriptors

    async def reap_as_they_end(self) -> None:
        """For when the shell has ended. Before Linux 6.11, a filter is in use until its last process is collected."""
        loop = asyncio.get_running_loop()
        while descriptors := await finished(asyncio.to_thread(self._open_members)):
            ended = asyncio.Event()
            try:
                for descriptor in descriptors:
                    loop.add_reader(descriptor, ended.set)
                await ended.wait()
            finally:
                for descriptor in descriptors:
                    loop.remove_reader(descriptor)
                    os.close(descriptor)
            # One that has ended may be another's to collect.
            await asyncio.sleep(_REAPING_SECONDS)

    def signal_all(self, number: int = signal.SIGKILL) -> None:
        """Those that are there now."""
        for pid in self.members():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
            self._reap(pid)

    def kill(self, filtered: FilteredProcess) -> None:
        """Returns once no process is left. For a worker thread."""
        with contextlib.suppress(ProcessLookupError):
            if not filtered.exit_code.done():
                os.killpg(self._shell, signal.SIGKILL)
        while not filtered.finished.done():
            self.signal_all()
            wait([filtered.finished], _REAPING_SECONDS)
        self._collect()

    def _collect(self) -> None:
        """For when all have ended or are ending."""
        with contextlib.suppress(ChildProcessError):
            # Listing the processes takes far longer than seeing that no child of ours waits to be collected.
            if os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
                return
            while members := [pid for pid in self.members() if pid != self._shell]:
                for pid in members:
                    with contextlib.suppress(ChildProcessError):
                        os.waitpid(pid, 0)

    def _is_member(self, target: int) -> bool:
        """Of a process or, for a negative number, a group. Raises ProcessLookupError if there is none."""
        if target == -1:
            return False
        try:
            member = os.getsid(abs(target)) in self._sessions
        except ProcessLookupError:
            # A group can outlive its leader.
            if target < 0 and any(os.getpgid(pid) == -target for pid in self.members()):
                return True
            raise
        if member:
            self._reap(abs(target))
        return member

    def handle(self, call: Syscall) -> None:
        if call.name == "setsid":
            self._sessions.add(session := call.process())
            self._on_session(session)
            call.proceed()
            return
        where, which = _SIGNALS.get(call.name, (2 if call.name == "fcntl" else 0, None))
        target = call.integer(where)
        if target == 0 or self._is_member(target) or (call.name == "prlimit64" and not call.arguments[2]):
            call.proceed()
        elif call.name == "kill" and any(tree._is_member(target) for tree in self._neighbours()):
            # Landlock would stop it.
            os.kill(target, call.integer(1))
            self.reached_out |= call.integer(1) != 0
            call.succeed()
        elif which is not None and call.integer(which) == 0:
            call.succeed()
        else:
            if (effect := signal_effect(target)) not in self.blocked:
                self.blocked.append(effect)
            call.fail(errno.EPERM)
