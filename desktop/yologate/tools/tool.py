"""The base class of tools, what a call is given, and what it can propose. Only the executor carries that out."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeVar

from msgspec import Struct
from msgspec.structs import astuple

from yologate.platform.threads import finished
from yologate.protocol.effects import Access, Effect
from yologate.protocol.errors import YologateError
from yologate.protocol.model import Picture
from yologate.protocol.tool_services import AppState, FetchPolicy, Messenger
from yologate.text.translation import tr
from yologate.tools.shown_ranges import Shown, Written
from yologate.workspace.changes import Change, FileView
from yologate.workspace.redaction import Redactor
from yologate.workspace.sensitive_paths import is_secret, path_rule
from yologate.workspace.workspace import Workspace

if TYPE_CHECKING:
    from yologate.sandbox.backend import ServerCall

T = TypeVar("T")


@dataclass(frozen=True)
class ToolOutcome:
    """The result of a call."""

    text: str
    failed: bool = False
    exit_code: int | None = None
    # The journal's step, if any file changed.
    step: int | None = None
    # Whether an address in the text is one that the assistant had no hand in, so cannot have made to carry data out.
    gives: Callable[[str], bool] | None = None
    # Some of it was left out already.
    trimmed: bool = False
    pictures: Sequence[Picture] = ()
    # The files whose content is in the text.
    shown: Sequence[Shown] = ()
    # For the model alone, after the text.
    note: str = ""
    # Files that it only saved again as they were.
    unchanged: Sequence[str] = ()
    # For the model alone, in place of the middle of a text that is too long to send.
    where_saved: str = ""


@dataclass(frozen=True)
class Action:
    """Something with these effects that changes no file. It may turn out to need a further one."""

    run: Callable[[], Awaitable["ToolOutcome | Action"]]
    effects: Sequence[Effect] = ()
    # Called when the call ends with this as its plan, whether or not it ran: time to abort what it holds.
    discard: Callable[[], None] = lambda: None
    # It makes calls of its own, so what the files are like after it cannot be predicted.
    makes_calls: bool = False

    @classmethod
    def refused(cls, effect: Effect) -> "Action":
        """For an effect that no yes lets through."""

        async def never() -> ToolOutcome:
            raise AssertionError("The executor runs nothing that is refused.")

        return cls(never, [effect])


@dataclass(frozen=True)
class ServerAction:
    """A call to a server, whose changes to files are judged once it has run. It may turn out to need a further one."""

    run: Callable[["ServerCall"], Awaitable["ToolOutcome | ServerAction"]]
    # Those that are known beforehand.
    effects: Sequence[Effect] = ()


@dataclass(frozen=True)
class FileChanges:
    """Changes that are staged, and not yet applied."""

    changes: Sequence[Change]
    # What the model is told once they are applied.
    done: str
    # The folder that holds what is staged.
    stage: Path | None = None
    # Those that the changes themselves do not show.
    effects: Sequence[Effect] = ()
    failed: bool = False
    written: Written | None = None


@dataclass(frozen=True)
class ShellCommand:
    command: str
    seconds: float
    background: bool


@dataclass(frozen=True)
class ProcessRequest:
    """About a command that runs in the background."""

    id: str
    stop: bool


Proposal = Action | ServerAction | FileChanges | ShellCommand | ProcessRequest


@dataclass(frozen=True)
class ToolContext:
    """Everything a tool call needs while it is planned: the workspace, its files, and the app's services."""

    conversation: str
    # When the conversation was made.
    began: float
    workspace: Workspace
    # The files as the earlier calls of the batch would leave them.
    view: FileView
    messenger: Messenger
    fetches: FetchPolicy
    # The same for every call of one turn.
    turn: str
    app: AppState
    # How many characters of a result reach the model whole.
    room: int = 24_000
    # Set if the user presses Stop during the planning.
    stopped: threading.Event = field(default_factory=threading.Event)
    # Every result is redacted. A tool needs this only for text that it cuts or searches.
    redactor: Redactor = field(default_factory=lambda: Redactor({}))
    # False under a rule of the user's on reading: a tool that changes a file then quotes none of it unasked.
    may_quote: bool = True

    def named(self, path: str) -> Path:
        """Absolute, with its links and `..` still in it."""
        if not path or "\0" in path:
            raise YologateError(tr("A path cannot be empty or hold a NUL character."))
        return self.workspace.root / (Path(path).expanduser() if path.startswith("~/") or path == "~" else path)

    def resolve(self, path: str, follow: bool = True) -> Path:
        return self.view.resolve(self.named(path), follow)

    def reading(self, path: Path) -> list[Effect]:
        """The effects of bringing this file's content into the conversation."""
        shown = self.workspace.show(path)
        if self.workspace.is_ours(path):
            return [Effect("tamper", shown, tr("It is Yologate's own data."))]
        if is_secret(path):
            return [Effect("secret", shown, tr(path_rule("secret").reason), opens=Access(read=(str(path),)))]
        return []


async def stoppable(work: Callable[[threading.Event], T]) -> T:
    """Runs it on a worker thread, and sets its event if the task is cancelled."""
    stopped = threading.Event()
    return await finished(asyncio.to_thread(work, stopped), stopped.set)


class Tool(Struct, frozen=True):
    """The fields are the parameters, and the docstring is what the model is told."""

    name: ClassVar[str]
    reads_only: ClassVar[bool] = False
    # It needs no question, but ends something, so it does not run after a call that failed.
    ends_something: ClassVar[bool] = False
    # It has no effects to judge only because the user has allowed what it acts on.
    was_allowed_before: ClassVar[bool] = False

    def summary(self) -> str:
        """The call in one line, for the user. By default, its first parameter."""
        return str(next(iter(astuple(self)), ""))

    def does_the_work_of(self) -> tuple[str, ...]:
        """The other tools whose rules hold for this call too."""
        return ()

    def for_later(self) -> "Tool | None":
        """The call that does the same days later, from its fields alone. None for one that acts on something live."""
        return self

    def propose(self, context: ToolContext) -> Proposal:
        """Runs on a worker thread, and changes nothing outside a stage."""
        raise NotImplementedError


class LiveTool(Tool, frozen=True):
    """Acts on what may not be the same later, such as an open page, a window or a process."""

    def for_later(self) -> None:
        return None
