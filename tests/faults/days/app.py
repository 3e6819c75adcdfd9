"""The real app as a process that can be quit, killed and started again."""

import contextlib
import importlib
import multiprocessing
import os
import queue
import sys

import psutil

from tests.faults.crowd import PATIENCE, connect
from tests.faults.days.plants import plant
from yologate.protocol.commands import Quit
from yologate.protocol.errors import YologateError

# Each start is a fork of a process that has done the imports, which would take most of a day's time.
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [
        "openai.resources.chat",
        "yologate.frontends.cli.main",
        "yologate.runtime.thread",
        "yologate.approval.shell_commands",
        "yologate.conversation.session",
        "yologate.sandbox.overlay.backend",
        "yologate.sandbox.in_place.backend",
        __name__,
    ]
)


def _serve(environment, log, fault):
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    os.dup2(2, 1)
    if fault:
        plant(fault)
    sys.argv = ["yologate", "serve"]
    importlib.import_module("yologate.__main__").main()


def _has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


class App:
    def __init__(self, log, fault):
        self._process = _forks.Process(target=_serve, args=(dict(os.environ), log, fault), daemon=True)
        self._process.start()
        self._link, self.events = connect(self._process, log), queue.SimpleQueue()
        self._link.watch(self.events.put)

    def send(self, command):
        return self._link.send(command).result(PATIENCE)

    def end(self, is_killed):
        """Its commands are gone afterwards too, so that the disk stands still."""
        started = []
        with contextlib.suppress(psutil.NoSuchProcess):
            started = psutil.Process(self._process.pid).children(recursive=True)
        if not is_killed:
            with contextlib.suppress(YologateError):
                self.send(Quit())
            self._process.join(PATIENCE)
        has_quit = not self._process.is_alive()
        self._process.kill()
        self._process.join()
        self._link.close()
        for process in started:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        while not all(map(_has_ended, started)):
            psutil.wait_procs(started, 0.01)
        assert is_killed or has_quit, "it did not quit"
