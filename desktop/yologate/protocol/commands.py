"""What a front end can ask of the runtime. `Command[R]` is answered with an R, or fails with a YologateError.

`via` names the front end for the log: "window", "dialog", "tray", "hotkey", "terminal", "web" or a channel.
"""

from typing import Generic, Literal, TypeVar

from msgspec import Struct

from yologate.protocol.effects import Permission
from yologate.protocol.events import Ask, Event, Offer, Usage
from yologate.protocol.records import (
    Check,
    Conversation,
    LogPage,
    ModelChoices,
    RunningCommand,
    SavedModel,
    StandingPermission,
    Step,
)
from yologate.protocol.settings import Effort, ModelSettings, Settings

R = TypeVar("R")


class Command(Struct, Generic[R], frozen=True, tag_field="type", tag=str.lower):
    pass


class Open(Command[Conversation], frozen=True):
    """Finds a conversation, or makes one in safe mode. A workspace that is given replaces the stored one."""

    conversation: str | None = None
    workspace: str | None = None
    # For a new one, where no workspace is given; by default ~/Yologate.
    default_workspace: str | None = None
    # To work in as well.
    folders: list[str] = []


class AddFolder(Command[None], frozen=True):
    """The conversation works in this folder too, from its next step on. A Listed event follows."""

    conversation: str
    folder: str


class RemoveFolder(Command[None], frozen=True):
    """Takes back an AddFolder. The folder itself stays."""

    conversation: str
    folder: str


class Rename(Command[None], frozen=True):
    conversation: str
    title: str


class RemoveConversation(Command[None], frozen=True, tag="remove"):
    """Forgets a conversation. Its files and its lines in the log stay."""

    conversation: str


class ListConversations(Command[list[Conversation]], frozen=True):
    """The most recent first."""

    limit: int = 100
    offset: int = 0
    # Only those whose title or id holds this.
    containing: str = ""


class HistoryPage(Struct, frozen=True):
    # Kept events, oldest first.
    events: list[Event]
    more: bool
    # With the newest page: what is going on now, as Busy, Thinking, Delta, Waiting, Started and Ask.
    live: list[Event]
    # With the newest page: that of the model's latest reply.
    usage: Usage | None = None


class History(Command[HistoryPage], frozen=True):
    conversation: str
    # The page that ends before this `seq`; by default the newest.
    before: int | None = None
    limit: int = 50


class Overview(Struct, frozen=True):
    # Every conversation in yolo or busy, and the most recent others.
    conversations: list[Conversation]
    # Every pending request, each an Ask.
    pending: list[Event]
    # The default; None until one is set up, and where that is an agent.
    model: ModelSettings | None
    pid: int
    # The text of each Trouble that still holds, by its source.
    troubles: dict[str, str] = {}
    # A model or an agent is the default. A Configured event means that this may have changed.
    is_set_up: bool = False
    # Of every conversation, until a Changed("background").
    background: list[RunningCommand] = []
    # How many requests are parked, until a Changed("parked").
    parked: int = 0


class GetOverview(Command[Overview], frozen=True):
    """What a front end needs when it joins."""

    recent: int = 10


class Say(Command[None], frozen=True):
    """Anything the owner types: a task, an answer, `/yolo`, `/undo`, `!command`. Taken at any time."""

    conversation: str
    text: str
    via: str = ""
    # The paths of attached files.
    files: list[str] = []
    # What came with it that the owner did not type. It is data for the model, and never consent.
    quoted: str = ""
    # The requests that the owner had been shown before typing it; by default those of this conversation.
    shown: list[str] | None = None
    # It came late, or may not be the owner's: it grants and approves nothing.
    only_tightens: bool = False


class Attach(Command[str], frozen=True):
    """Saves a file in the conversation's workspace, and answers with its path, for a Say."""

    conversation: str
    name: str
    data: bytes


class Export(Command[str], frozen=True):
    """All that a conversation shows, as JSON."""

    conversation: str


class Answer(Command[bool], frozen=True):
    """False if the request is neither pending nor parked, in which case nothing happens."""

    id: str
    approve: bool
    # The calls left ticked; by default all.
    only: list[str] | None = None
    # For the model, with a denial.
    reason: str = ""
    # One of `Ask.offers`.
    also: Offer | Literal[""] = ""
    via: str = ""
    # Parks it. `approve` has to be false.
    later: bool = False


class ParkedRequest(Struct, frozen=True):
    # As it was shown. Its `expires` is the end of the seven days.
    ask: Ask
    parked: float
    # It cannot be replayed, so a yes asks the assistant to do that part again, and that asks afresh.
    needs_redoing: bool = False


class ReviewGroup(Struct, frozen=True):
    """One conversation's part of the review page."""

    conversation: str
    title: str
    workspace: str
    # What the turns that left these requests got done, as lines in Yologate's own words.
    done: list[str]
    # Oldest first, which is the order in which they would run.
    requests: list[ParkedRequest]


class Review(Command[list[ReviewGroup]], frozen=True):
    """The parked requests, until a Changed("parked"). An Answer with its id decides one."""


class AnswerParked(Command[list[str]], frozen=True):
    """Allows or refuses several parked requests, oldest first. Answers with the ids that were still parked."""

    ids: list[str]
    approve: bool
    via: str = ""


class ListPermissions(Command[list[StandingPermission]], frozen=True):
    """By project, until a Changed("permissions")."""


class RevokePermission(Command[None], frozen=True):
    project: str
    permission: Permission
    via: str = ""


class Untick(Command[None], frozen=True):
    """These calls of a pending request, in place of any named before, stay out however the rest is allowed."""

    id: str
    calls: list[str]


class SetMode(Command[None], frozen=True):
    conversation: str
    yolo: bool
    seconds: float | None = None
    for_task: bool = False
    via: str = ""


class AllSafe(Command[int], frozen=True):
    """Also cancels approved calls that have not started. Answers with how many conversations changed."""

    via: str = ""


class Stop(Command[None], frozen=True):
    """Ends a conversation's turn and the commands that it started, or with no turn running its background commands.

    By default it ends all of both, in every conversation.
    """

    conversation: str | None = None
    # The id of a RunningCommand of that conversation, to end it and nothing else.
    process: str = ""


class Executed(Struct, frozen=True):
    outcome: Literal["ran", "held", "refused"]
    kinds: list[str]
    exit_code: int | None
    output: str
    # Why it was held or refused.
    reason: str = ""
    # That what it left running was stopped.
    notice: str = ""


class Exec(Command[Executed], frozen=True):
    """One shell command through the approval pipeline, in a conversation that lasts as long as it does."""

    conversation: str
    command: str
    workspace: str
    yolo: bool
    environment: dict[str, str]
    # The caller can answer a request.
    attended: bool
    # To work in as well.
    folders: list[str] = []


class ReadLog(Command[LogPage], frozen=True):
    conversation: str | None = None
    # Entries older than this id.
    before: int | None = None
    limit: int = 100


class Timeline(Command[list[Step]], frozen=True):
    """A workspace's steps, newest first."""

    workspace: str
    limit: int = 200
    # Where the folder has none of its own, those of the workspace that changed it last.
    or_nearby: bool = False


class Undo(Command[list[Step]], frozen=True):
    """Takes back a step, by default the latest, or every step of its turn. Answers with those steps."""

    workspace: str
    step: int | None = None
    whole_turn: bool = False
    redo: bool = False
    via: str = ""
    # A step that changed this folder or its repository counts too, whichever workspace it was made in.
    or_nearby: bool = False


class GetSettings(Command[Settings], frozen=True):
    pass


class SaveSettings(Command[None], frozen=True):
    settings: Settings


class FindModels(Command[ModelChoices], frozen=True):
    pass


class ListModels(Command[list[str]], frozen=True):
    """The names that an endpoint offers. An empty key means the stored one."""

    model: ModelSettings
    key: str = ""


class UseModel(Command[None], frozen=True):
    """Tries a model and, if it works, saves it and its key. A local one is set up first, with Progress."""

    model: ModelSettings
    key: str = ""
    # The first to be saved is the default in any case.
    as_default: bool = True


class UseAgent(Command[None], frozen=True):
    """Makes "claude" or "codex", with the user's own sign-in, the default in place of a model."""

    agent: str


class ListSavedModels(Command[list[SavedModel]], frozen=True):
    """The default first. A Configured event means that they may have changed."""


class ChooseModel(Command[None], frozen=True):
    """For one conversation, from its next step on. What is None stays as it is."""

    conversation: str
    # Of a SavedModel; empty for the default.
    label: str | None = None
    effort: Effort | None = None


class SetDefaultModel(Command[None], frozen=True):
    label: str


class SetFallbackModel(Command[None], frozen=True):
    """The one that answers while a conversation's own is down. Empty for none."""

    label: str


class ForgetModel(Command[None], frozen=True):
    """Conversations that used it go back to the default."""

    label: str


class CancelSetUp(Command[None], frozen=True):
    """Makes a running UseModel fail. A download goes on from there next time."""


class StartDemo(Command[Conversation], frozen=True):
    """Makes the scripted tour's conversation and folder. Any Say in it plays the next part."""


class Diagnose(Command[list[Check]], frozen=True):
    """Keyring, model and containment."""

    # The containment is that of a conversation in this folder, if it can be a workspace.
    folder: str = ""


class Reside(Command[None], frozen=True):
    """The tray or `serve` runs: channels connect and schedules keep time."""


class Show(Command[bool], frozen=True):
    """Brings the window to the front. False if no window is attached."""

    conversation: str = ""


class Quit(Command[list[RunningCommand] | None], frozen=True):
    """Answers with the background commands that end with the app. One that was started before an upgrade gives None."""


class Prepare(Command[None], frozen=True):
    """The user is typing. What a first turn would have to load is loaded meanwhile, and nothing is connected to."""
