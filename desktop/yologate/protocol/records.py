"""The things that commands return and events carry. Times are seconds since the epoch."""

from typing import Literal

from msgspec import Struct

from yologate.protocol.effects import Permission
from yologate.protocol.settings import Effort, ModelSettings

Status = Literal["ok", "failed", "denied", "refused", "skipped"]
# A read needs nobody, and the policy itself refuses.
Decider = Literal["read", "yolo", "user", "gate"]


class Conversation(Struct, frozen=True):
    id: str
    # Empty until the first message.
    title: str
    workspace: str
    yolo: bool = False
    # When yolo ends by itself: at this time, or with the turn.
    yolo_until: float | None = None
    yolo_for_task: bool = False
    busy: bool = False
    updated: float = 0.0
    # The label of the saved model that was chosen for it; empty for the default.
    model: str = ""
    # Empty for that model's own setting.
    effort: Effort = ""
    # The title of the agent that answers in that model's place, from /claude or /codex until /back.
    agent: str = ""
    # Those that the user added to `workspace`, which is where relative paths start.
    folders: tuple[str, ...] = ()


class RunningCommand(Struct, frozen=True):
    """A command that goes on in the background. Its text and output are redacted."""

    conversation: str
    # Within its conversation, as the model knows it.
    id: str
    # Output events of this call continue `output`.
    call: str
    command: str
    # Those that it listens on, where the backend can tell.
    ports: tuple[int, ...] = ()
    # The end of what it has printed.
    output: str = ""
    is_stopping: bool = False


class StandingPermission(Struct, frozen=True):
    # The folder that the conversation was opened in.
    project: str
    permission: Permission
    since: float


class PlanStep(Struct, frozen=True):
    text: str
    status: Literal["todo", "doing", "done"] = "todo"


class Check(Struct, frozen=True):
    """One line of `yologate doctor`."""

    name: str
    ok: bool
    detail: str
    # How to mend it, or to get a stronger promise.
    remedy: str = ""


class FoundServer(Struct, frozen=True):
    """A model server that is running on this computer."""

    name: str
    base_url: str
    models: list[str]


class LocalModel(Struct, frozen=True):
    """A model that Yologate can download and run itself."""

    name: str
    size: int
    licence: str
    installed: bool
    # The best that this computer's memory holds.
    recommended: bool


class SavedModel(Struct, frozen=True):
    """Something that a conversation can be given to: a model that was set up, or the user's own agent."""

    # Unique. It is what the header shows and `/model` takes.
    label: str
    # None for Claude Code or Codex.
    settings: ModelSettings | None
    is_default: bool = False
    is_fallback: bool = False
    # "claude" or "codex", where it has no settings.
    agent: str = ""


class ModelChoices(Struct, frozen=True):
    servers: list[FoundServer]
    local: list[LocalModel]
    # Why no key can be stored here, or empty.
    keyring_problem: str
    # The agents, "claude" or "codex", whose own sign-in could be used in place of a model.
    agents: list[str] = []


class Step(Struct, frozen=True):
    """One applied change to a workspace, which undo can take back."""

    id: int
    time: float
    conversation: str
    # Steps of one turn share this.
    turn: str
    summary: str
    # The first few paths that it changed, and how many there were.
    paths: list[str]
    count: int
    undone: bool = False
    # In the answer to an undo or redo: the paths that it left alone, as they hold later edits.
    kept: list[str] = []
    # In the answer to an undo: the first few paths whose content it took away, which redo brings back.
    displaced: list[str] = []
    # In the answer to an undo: the first few files that it restored, but not their hard links elsewhere.
    linked: list[str] = []


class LogEntry(Struct, frozen=True):
    id: int
    time: float
    conversation: str
    # A tool's name, or "mode", "permission", "undo" or "redo".
    tool: str
    summary: str
    status: Status
    # What it did, in Yologate's own words; empty for a read.
    headline: str
    kinds: list[str]
    by: Decider
    # The front end on which the user decided.
    via: str


class LogPage(Struct, frozen=True):
    # Newest first.
    entries: list[LogEntry]
    # Questions that safe mode would have asked and yolo did not.
    questions_saved: int
