"""The interface of a sandbox backend, with the job that it takes and the run that it gives back."""

import abc
import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from yologate.network.job import NetworkJob
from yologate.platform.folders import home_folder
from yologate.platform.threads import finished
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.sandbox.parsed_command import ParsedCommand
from yologate.undo.files import remove_tree
from yologate.workspace.changes import Change, ChangeSet, FileView
from yologate.workspace.temporary_files import TemporaryFiles
from yologate.workspace.workspace import Workspace


class UncontainableError(YologateError):
    """This backend cannot hold this workspace or command, for the reason given. Nothing of it has taken effect."""


class RunAgainError(UncontainableError):
    """The same backend has learnt what this command needs, and serves it from the start."""


class NeedsRealFilesError(UncontainableError):
    """A private view will not do for this command, as when it leaves a server running. It has to run in place."""


@dataclass(frozen=True)
class CommandJob(NetworkJob):
    # Bash syntax, run in the workspace's root with no standard input.
    command: str
    workspace: Workspace
    # Standard output and error as they come, on the event loop.
    on_output: Callable[[bytes], None]
    # With the earlier calls of the batch laid over it. Only an overlay is given any.
    view: FileView = field(default_factory=FileView)
    # Its servers are this conversation's own.
    conversation: str = ""
    # Gives the verdict on changes, or on effects, that could not be taken back, while the command waits.
    confirm: Callable[[Sequence[Change], Sequence[Effect]], Awaitable[bool]] | None = None
    # The user's rules may name any path, so a background command's first change to each has to be confirmed.
    holds_every_change: bool = False
    # A server or watcher. On a backend that `holds_changes`, what it saves is real at once and never taken back.
    background: bool = False
    # Makes a step of such a command's changes so far, and closes the run. On a worker thread.
    record: Callable[["CommandRun"], object] = field(default=lambda run: run.close())
    # Makes a step of what could not be taken back of a command that was stopped. On a worker thread.
    record_lasting: Callable[[ChangeSet], object] = field(default=lambda changes: None)
    # The ports that it listens on, whenever it has opened one. On the event loop.
    on_ports: Callable[[Sequence[int]], None] = field(default=lambda ports: None)
    # Is given a way to tell, while it runs in place, whether all that it has done so far can be taken back.
    on_start: Callable[[Callable[[], bool]], None] = field(default=lambda can_take_back: None)
    # Once set, the command is ended and, unlike on cancelling, its Run comes back with the changes so far.
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    # A backend never reads the command's text itself.
    parsed: ParsedCommand = field(default_factory=ParsedCommand)

    @property
    def home(self) -> Path:
        return Path(os.path.realpath(self.environment.get("HOME") or home_folder()))


@dataclass(eq=False)
class CommandRun:
    """A command that has ended. The caller has to `close` it, whether or not its changes were applied."""

    exit_code: int
    changes: ChangeSet
    # Attempts that the sandbox stopped, each with the access that would let it through.
    blocked: Sequence[Effect] = ()
    # Something that was allowed has happened outside the workspace, so it must never run again.
    reached_out: bool = False
    # The changes are in the workspace already: `Journal.adopt` them, or `withhold` them.
    in_place: bool = False
    # The folder that holds its staged changes, if that has to go on `close`.
    stage: Path | None = None
    # As the run knew them, if it has changed any in place.
    temporary: TemporaryFiles | None = None
    # It ran in the background, where each loss had its yes beforehand. Nothing of it is taken back.
    is_final: bool = False
    # The changes that `withhold` had to leave in place, since another program has a part in those files.
    lasting: ChangeSet | None = None
    # What stays, and where anything that was displaced is kept.
    notices: list[str] = field(default_factory=list)
    # Its shell left processes running, which wait. Once its changes have landed, this lets them go on as that job.
    keep_running: Callable[[CommandJob], "asyncio.Task[CommandRun]"] | None = None
    # `withhold` had to end such processes.
    was_cut_short: bool = False
    # The secret files whose real values its programs got without a run of their own.
    loaded: Collection[str] = ()
    # The settings files that it saw without their credentials.
    blanked: Collection[str] = ()
    # It tried to sign in to a server with no real credential.
    was_challenged: bool = False
    # Takes back what it wrote to the private copy of tools' state, for a run that does not land.
    take_back_state: Callable[[], None] = field(default=lambda: None)

    def is_shared(self, path: str) -> bool:
        """Whether someone else has a part in this file of `changes`."""
        return False

    def withhold(self) -> None:
        """Leaves the workspace as it was before, and `changes` staged for `Journal.land`."""

    def complete(self) -> None:
        """Once withheld changes have landed, makes those again that the journal cannot: rows of an open database."""

    def keep_originals(self) -> Path | None:
        """For changes that cannot become a step. Gives the folder in which their originals stay."""
        return None

    def throw_away(self) -> None:
        try:
            self.withhold()
        finally:
            self.close()

    def close(self) -> None:
        if self.stage:
            remove_tree(self.stage)


async def abandon(run: CommandRun, job: CommandJob) -> None:
    """For a run that will get no verdict. What stays of it becomes a step, and its output says what is kept where."""

    def work() -> None:
        with contextlib.closing(run):
            run.withhold()
            if run.lasting:
                job.record_lasting(run.lasting)

    try:
        await finished(asyncio.to_thread(work))
    finally:
        for notice in run.notices:
            job.on_output(f"\n{notice}\n".encode())


@dataclass(frozen=True)
class ServerLaunch:
    """A program of the user's that takes calls on its standard input."""

    # It begins with a whole path.
    command: Sequence[str]
    environment: Mapping[str, str]
    # Where it starts, and the folder of ours that is its own.
    folder: Path
    private_folder: Path
    # Variables that are blanked in what it starts.
    secret_variables: Collection[str] = ()
    # By name, the installed programs that it may start with its own rights.
    own_programs: Collection[str] = ()
    own_ports: Collection[int] = ()


@dataclass(frozen=True)
class ServerCall:
    """What one call to such a server is held to."""

    job: CommandJob
    # For what the server does from the call's end until the next call.
    afterwards: CommandJob
    # Takes its changes, also those of a call that fails or is cancelled.
    on_run: Callable[[CommandRun], None]
    # To be confirmed before the server does anything that the changes would not show.
    unseen: Effect | None = None


class ContainedServer(abc.ABC):
    """Its changes to the user's files are kept first, and what it starts once it is ready gets a command's walls."""

    @abc.abstractmethod
    async def start(self, protocol: asyncio.SubprocessProtocol) -> None:
        """As `loop.subprocess_exec` would."""

    @abc.abstractmethod
    async def mark_ready(self) -> None:
        """The processes that are there now are the server's own."""

    @abc.abstractmethod
    def has_unseen_outlet(self) -> bool:
        """Whether it holds a connection or a file open, through which a call could act unseen. For any thread."""

    @abc.abstractmethod
    def calling(self, call: ServerCall) -> contextlib.AbstractAsyncContextManager[None]:
        """Make the call inside this. Calls take turns, since a change cannot be told to be one's or another's."""

    @abc.abstractmethod
    async def close(self) -> None:
        """Ends what is left of it. What it has saved stays."""


class Backend(abc.ABC):
    """A way of running commands. Each has a folder here, and is listed in `backend_choice.sandboxes`."""

    # Its level of containment: one of `backend_choice.CHOICES`.
    name: str
    # Nothing touches the workspace before the verdict, so a command may run before anyone is asked.
    copy_on_write = False
    # The operating system keeps a command off the network and inside the workspace.
    is_sandboxed = False
    # It sees each change before it is made, and can make it wait for a yes.
    holds_changes = False

    def workspace_problem(self, workspace: Workspace) -> str:
        """Why it cannot hold this workspace, whose commands then go to the next backend. Empty if it can."""
        return ""

    def recover(self, workspace: Workspace) -> list[str]:
        """Takes back what commands were doing when Yologate last ended. Gives what to tell the user."""
        return []

    def has_background(self, workspace: Workspace) -> bool:
        """Whether a command that keeps running is at work on the real files there."""
        return False

    def is_own_server(self, workspace: Workspace, conversation: str, endpoint: int | str) -> bool | None:
        """Whether a request to this port or socket is routine for that conversation. None if nothing listens there."""
        return False

    def server(self, launch: ServerLaunch) -> ContainedServer:
        """Not yet started. Only for a backend that `holds_changes`."""
        raise NotImplementedError

    @abc.abstractmethod
    async def problem(self) -> str:
        """Why it does not work on this computer, and what would make it. Empty if it does."""

    @abc.abstractmethod
    async def run(self, job: CommandJob) -> CommandRun:
        """Cancelling ends the command and all it started at once, and leaves the workspace as it was."""
