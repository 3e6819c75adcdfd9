"""Starts a process under a seccomp filter, with no program in between.

Filters and Landlock bind one thread and what it starts. So a thread of its own binds itself, starts the process and
lives as long as that does, while a second answers the calls that the filter holds, and a third waits for its end.
"""

import contextlib
import errno
import functools
import logging
import os
import queue
import select
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from yologate.platform.linux.libc import close_for_this_thread, closing
from yologate.platform.threads import collector_paused
from yologate.sandbox.linux.seccomp import Syscall, install_filter, receive

Process = subprocess.Popen[bytes]
# Takes the arguments of `subprocess.Popen`, but for PIPE. The calling thread has no descriptors afterwards.
Spawn = Callable[..., Process]

_LAST_DESCRIPTOR = 0xFFFFFFFF
# Or two children could each hold the other's listener.
_spawning = threading.Lock()


def _spawn_without(listener: int, *arguments: Any, **options: Any) -> Process:
    """The child must not inherit the listener, even until `exec`.

    If we were killed then, a call of its own would wait for ever on the listener that it keeps open, and no Yologate
    could have the lock or the socket again.
    """
    with _spawning:
        close_for_this_thread(listener, listener)
        try:
            return subprocess.Popen(*arguments, **options)
        finally:
            close_for_this_thread(3, _LAST_DESCRIPTOR)


def _expose_to_oom_killer(process: int) -> None:
    """When memory runs out, the kernel is to end it, or one that it starts, rather than Yologate."""
    if not os.path.exists(f"/proc/self/task/{process}"):
        with contextlib.suppress(OSError), open(f"/proc/{process}/oom_score_adj", "wb", buffering=0) as score:
            score.write(b"1000")


class FilteredProcess:
    """`start` runs on the bound thread, and may bind it further. `on_started` follows on a thread that is not bound.

    `handle` runs on the watcher's thread, and must not wait.
    """

    def __init__(
        self,
        program: bytes,
        start: Callable[[Spawn], Process],
        handle: Callable[[Syscall], None],
        on_started: Callable[[Process], None] = lambda _: None,
    ) -> None:
        self.process: Future[Process] = Future()
        # As a shell gives it: 128 and the signal's number for a process that was killed.
        self.exit_code: Future[int] = Future()
        # Set once no process under the filter is left, and `handle` will not be called again.
        self.finished: Future[None] = Future()
        for future in (self.process, self.exit_code, self.finished):
            future.set_running_or_notify_cancel()
        self._listener: Future[int] = Future()
        self._is_exposed = False
        self._bound = threading.Thread(target=self._bind, args=(program, start), name="bound", daemon=True)
        self._started: queue.SimpleQueue[Process | Exception] = queue.SimpleQueue()
        self._may_end: queue.SimpleQueue[None] = queue.SimpleQueue()
        threading.Thread(target=self._supervise, args=(on_started,), name="command", daemon=True).start()
        # Kept by the thread alone: a cycle through it would keep a whole run, and its journal open, until a collection.
        threading.Thread(target=self._watch, args=(handle,), name="watcher", daemon=True).start()

    def _bind(self, program: bytes, start: Callable[[Spawn], Process]) -> None:
        try:
            self._listener.set_result(listener := install_filter(program))
            self._started.put(start(functools.partial(_spawn_without, listener)))
        except Exception as error:
            self._started.put(error)
        self._may_end.get()

    def _supervise(self, on_started: Callable[[Process], None]) -> None:
        """The collector is paused while the bound thread is awake, since it runs finalizers on whichever thread it is.

        One there could make a held call while it has the interpreter's lock, which the watcher needs to answer. It
        would also close its descriptors for that thread alone.
        """
        try:
            with collector_paused():
                self._bound.start()
                started = self._started.get()
            if isinstance(started, Exception):
                raise started
            _expose_to_oom_killer(started.pid)
            self._is_exposed = True
            on_started(started)
        except Exception as error:
            self._end_bound()
            for future in (self._listener, self.process, self.exit_code):
                if not future.done():
                    future.set_exception(error)
            return
        self.process.set_result(started)
        code = started.wait()
        self._end_bound()
        self.exit_code.set_result(code if code >= 0 else 128 - code)

    def _end_bound(self) -> None:
        with collector_paused():
            self._may_end.put(None)
            if self._bound.is_alive():
                self._bound.join()

    def _watch(self, handle: Callable[[Syscall], None]) -> None:
        if self._listener.exception() is None:
            with closing(self._listener.result()) as listener:
                poller = select.poll()
                poller.register(listener, select.POLLIN)
                while not (events := poller.poll()[0][1]) & (select.POLLHUP | select.POLLNVAL):
                    if events & select.POLLIN and (call := receive(listener)):
                        self._answer(call, handle)
        self.finished.set_result(None)

    def _answer(self, call: Syscall, handle: Callable[[Syscall], None]) -> None:
        try:
            if call.thread == self._bound.native_id:
                call.proceed()
            else:
                if not self._is_exposed:
                    # It may start others before we have learnt its id, but not before its first held call.
                    _expose_to_oom_killer(call.thread)
                handle(call)
        except OSError as error:
            call.fail(error.errno)
        except Exception:
            logging.getLogger(__name__).exception("A %s call could not be judged", call.name)
            call.fail(errno.EPERM)
