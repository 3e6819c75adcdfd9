import asyncio
import contextlib
import os
import socket
import sys

import pytest

from tests.sandbox.overlay.conftest import Shell, root, server  # noqa: F401
from tests.undo.trees import LABEL
from yologate.sandbox.backend_choice import sandboxes
from yologate.sandbox.snapshot.backend import SnapshotBackend
from yologate.undo.journal import Journal

REQUIRED = "snapshot" in os.environ.get("YOLOGATE_TEST_BACKENDS", "").split(",")
SANDBOX = next((backend for backend in sandboxes() if backend.name == "snapshot"), None)


class InPlaceShell(Shell):
    def __init__(self, workspace, journal, walled):
        super().__init__(workspace, journal)
        self.is_sandboxed = walled
        self.backend = SANDBOX if walled else SnapshotBackend()
        self._signal = workspace.root.with_name("go")
        # Ends a command that goes on once the test has called `go`.
        self.wait = f"echo waiting; until [ -e {self._signal} ]; do sleep 0.01; done"

    def go(self):
        self._signal.touch()

    async def run(self, job):
        """Accepts what the last command changed, as the next one waits for a verdict."""
        while self.runs:
            self.runs.pop().close()
        self.runs.append(run := await self.backend.run(job))
        return run

    def adopt(self, run):
        if run.changes.changes:
            self.journal.adopt(run.changes, LABEL)
        run.close()


@pytest.fixture(scope="session")
def problem():
    return asyncio.run(SANDBOX.problem()) if SANDBOX else "This system has no sandbox."


@pytest.fixture
def make_shell(problem, workspace, monkeypatch):
    # Every name is this computer, so that no test can reach another.
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **named: look_up("127.0.0.1", *rest, **named))
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:/usr/local/bin:/usr/bin:/bin")
    shells = []

    def make(walled):
        if walled and problem:
            (pytest.fail if REQUIRED else pytest.skip)(problem)
        shells.append(InPlaceShell(workspace, journal, walled))
        return shells[-1]

    with contextlib.closing(Journal(workspace, 10**9, 10**9)) as journal:
        yield make
        for shell in shells:
            for run in shell.runs:
                run.close()


@pytest.fixture(params=["walled", "bare"])
def shell(request, make_shell):
    return make_shell(request.param == "walled")


@pytest.fixture
def walled(make_shell):
    """With Landlock and the watcher."""
    if sys.platform != "linux":
        pytest.skip("Only Linux has the watcher.")
    return make_shell(True)


@pytest.fixture
def bare(make_shell):
    """Beside a copy of the workspace."""
    return make_shell(False)
