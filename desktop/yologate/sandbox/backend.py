"""The interface of a sandbox backend, with the job that it takes and the run that it gives back."""

import abc
import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from yologate.protocol.effects import Access, Effect
from yologate.protocol.errors import YologateError
from yologate.sandbox.parsed_command import ParsedCommand
from yologate.undo.files import remove_tree
from yologate.workspace.changes import ChangeSet, FileView
from yologate.workspace.workspace import Workspace


class UncontainableError(YologateError):
    """This backend cannot hold this workspace or command, for the reason given. Nothing of it has taken effect."""


class NeedsRealFilesError(UncontainableError):
    """A private view will not do for this command, as when it leaves a server running. It has to run in place."""


@dataclass(frozen=True)
class CommandJob:
    # Bash syntax, run in the workspace's root with no standard input.
    command: str
    workspace: Workspace
    environment: Mapping[str, str]
    # Standard output and error as they come, on the event loop.
    on_output: Callable[[bytes], None]
    # Whether a GET or HEAD of this URL is a plain fetch, which needs no yes.
    may_fetch: Callable[[str], bool]
    # With the earlier calls of the batch laid over it. Only an overlay is given any.
    view: FileView = field(default_factory=FileView)
    # Paths outside the workspace that the command names, to be mounted read-only.
    readable: Sequence[Path] = ()
    # What the user has said yes to.
    allowed: Access = field(default_factory=Access)
    # Puts an attempt to the user while the command waits. Without it, attempts are blocked and listed.
    ask: Callable[[Effect], Awaitable[bool]] | None = None
    # A server or watcher: programs on this computer can reach the loopback ports that it listens on.
    background: bool = False
    # Once set, the command is ended and, unlike on cancelling, its Run comes back with the changes so far.
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    # Ports that Yologate itself listens on, which no yes opens.
    own_ports: Collection[int] = ()
    # A backend never reads the command's text itself.
    parsed: ParsedCommand = field(default_factory=ParsedCommand)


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

    def withhold(self) -> None:
        """Leaves the workspace as it was before, and `changes` staged for `Journal.land`."""

    def close(self) -> None:
        if self.stage:
            remove_tree(self.stage)


class Backend(abc.ABC):
    """A way of running commands. Each has a folder here, and is listed in `backend_choice.sandboxes`."""

    # Its level of containment: one of `backend_choice.CHOICES`.
    name: str
    # Nothing touches the workspace before the verdict, so a command may run before anyone is asked.
    copy_on_write = False
    # The operating system keeps a command off the network and inside the workspace.
    is_sandboxed = False

    @abc.abstractmethod
    async def problem(self) -> str:
        """Why it does not work on this computer, and what would make it. Empty if it does."""

    @abc.abstractmethod
    async def run(self, job: CommandJob) -> CommandRun:
        """Cancelling ends the command and all it started at once, and leaves the workspace as it was."""
