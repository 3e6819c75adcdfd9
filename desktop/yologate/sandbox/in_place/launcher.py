"""Starts a process behind Landlock, with no program in between."""

import ctypes
import errno
import os
import struct
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

from yologate.platform.linux.libc import checked, os_error, quick
from yologate.sandbox.in_place.ruleset import restrict_thread
from yologate.sandbox.linux.filtered_process import Process, Spawn
from yologate.sandbox.linux.seccomp import Syscall

# CHOWN, DAC_OVERRIDE, FOWNER, FSETID and NET_BIND_SERVICE: what root needs for a workspace that is another user's.
_KEPT_CAPABILITIES = 0b100_0001_1011
_CAPABILITIES_VERSION = 0x20080522
_LAUNCH_SECONDS = 10
# An older Python keeps its lock during vfork, so the watcher could not answer the child. Naming a group makes it fork.
FORKING_GROUP = os.getegid() if sys.version_info < (3, 11, 7) else None


def _drop_capabilities() -> None:
    header, sets = struct.pack("Ii", _CAPABILITIES_VERSION, 0), ctypes.create_string_buffer(24)
    checked(quick.capget(header, sets))
    kept = struct.unpack_from("3I", sets)[1] & _KEPT_CAPABILITIES
    checked(quick.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)))


class LandlockLauncher:
    """Starts a process from a thread that Landlock binds, and that ends before the process may do anything.

    While that thread lives it is inside the sandbox, and through it the process could read all our memory.
    """

    def __init__(self, writable: Sequence[Path], readable: Sequence[Path | str]) -> None:
        self.process: Future[Process] = Future()
        self._writable, self._readable = writable, readable
        self._is_over = False

    def _launch(self, begin: Callable[[Spawn], Process], spawn: Spawn) -> None:
        try:
            restrict_thread(self._writable, self._readable)
            _drop_capabilities()
            self.process.set_result(begin(spawn))
        except Exception as error:
            self.process.set_exception(error)

    def start(self, begin: Callable[[Spawn], Process], spawn: Spawn) -> Process:
        self._thread = threading.Thread(target=self._launch, args=(begin, spawn), daemon=True)
        self._thread.start()
        self._thread.join()
        return self.process.result()

    def is_our_own(self, call: Syscall) -> bool:
        """For a call of that thread, or of its child before `exec`. The first other call waits for the thread's end."""
        if not self._is_over:
            if call.thread == self._thread.native_id:
                return True
            if not self.process.done() and os.path.samefile(f"/proc/{call.thread}/exe", "/proc/self/exe"):
                return True
            self._thread.join(_LAUNCH_SECONDS)
            if self._thread.is_alive():
                raise os_error(errno.ETIMEDOUT)
            self._is_over = True
        return False
