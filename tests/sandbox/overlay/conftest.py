import asyncio
import contextlib
import os
import socket
import sys
from dataclasses import dataclass

import pytest

from tests.support.web_server import WebServer
from yologate.platform.processes import child_environment
from yologate.policy.shell.command_summary import summarise
from yologate.sandbox.backend import CommandJob, CommandRun
from yologate.undo.files import remove_tree
from yologate.undo.journal import Journal, StepLabel
from yologate.workspace.changes import FileView

REQUIRED = "overlay" in os.environ.get("YOLOGATE_TEST_BACKENDS", "").split(",")
IDENTITY = {f"GIT_{who}_{what}": "t@example.test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*.py"]


@pytest.fixture(scope="session")
def problem(tmp_path_factory):
    from yologate.sandbox.overlay.backend import OverlayBackend

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("YOLOGATE_HOME", str(tmp_path_factory.mktemp("probe")))
        return asyncio.run(OverlayBackend().problem())


@dataclass
class Outcome:
    run: CommandRun
    output: str
    changed: list
    blocked: list

    @property
    def opens(self):
        return sum_of([effect.opens for effect in self.run.blocked])


def sum_of(accesses):
    return accesses[0] | sum_of(accesses[1:]) if accesses[1:] else accesses[0]


class Shell:
    def __init__(self, workspace, journal):
        self.workspace, self.journal, self.runs = workspace, journal, []

    def job(self, command, on_output, environment=(), **options):
        variables = child_environment(os.environ) | IDENTITY | dict(environment)
        options["parsed"] = summarise(command, self.workspace.root, options.get("view", FileView()))
        return CommandJob(
            command,
            self.workspace,
            on_output,
            environment=variables,
            may_fetch=lambda url: "//127.0.0.1" in url,
            **options,
        )

    async def run(self, job):
        from yologate.sandbox.overlay.backend import OverlayBackend

        self.runs.append(run := await OverlayBackend().run(job))
        return run

    async def __call__(self, command, **options):
        output, show = [], self.workspace.show
        run = await self.run(self.job(command, output.append, **options))
        changed = [f"{type(change).__name__} {show(change.path)}" for change in run.changes.changes]
        blocked = [(effect.kind, effect.target) for effect in run.blocked]
        return Outcome(run, b"".join(output).decode(errors="replace"), changed, blocked)

    async def start(self, command, **options):
        """Gives the task once the command has printed something."""
        heard = asyncio.Event()
        task = asyncio.create_task(self.run(self.job(command, lambda _: heard.set(), **options)))
        await asyncio.wait([task, waiting := asyncio.create_task(heard.wait())], return_when=asyncio.FIRST_COMPLETED)
        waiting.cancel()
        assert not task.done(), task.result()
        return task

    async def bare(self, command, folder=None):
        process = await asyncio.create_subprocess_exec(
            *("bash", "-c", command),
            cwd=folder or self.workspace.root,
            env=os.environ | IDENTITY,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        return (await process.communicate())[0].decode(errors="replace")

    def land(self, run):
        if run.changes.changes:
            self.journal.land(run.changes, StepLabel("chat", "turn", "a command", by_command=True))


@pytest.fixture
def shell(problem, workspace, tmp_path, monkeypatch):
    if problem:
        (pytest.fail if REQUIRED else pytest.skip)(problem)
    # Every name is this computer, so that no test can reach another.
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **named: look_up("127.0.0.1", *rest, **named))
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:/usr/local/bin:/usr/bin:/bin")
    with contextlib.closing(Journal(workspace, 10**9, 10**9)) as journal:
        yield (made := Shell(workspace, journal))
        for run in made.runs:
            run.close()
    # pytest cannot clear away the read-only folders that some commands leave.
    for name in ("work", "twin", "yologate"):
        remove_tree(tmp_path / name)


@pytest.fixture
def root(workspace):
    return workspace.root


@pytest.fixture
def server(tmp_path):
    with WebServer(repositories=tmp_path) as running:
        yield running
