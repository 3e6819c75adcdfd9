"""What the runtime tells every front end. A front end draws these and holds no truth of its own."""

from typing import Literal

from msgspec import Struct

from yologate.protocol.effects import Effect
from yologate.protocol.records import Conversation, PlanStep, Status
from yologate.protocol.settings import Settings

Offer = Literal["task", "yolo", "remember", "folder", "project"]


class BaseEvent(Struct, frozen=True, kw_only=True, tag_field="type", tag=str.lower):
    # Empty where the event is about the whole app.
    conversation: str = ""
    # Its place in the conversation's history, or 0 for an event that is not kept.
    seq: int = 0


class Said(BaseEvent, frozen=True):
    """The user's own message. Kept."""

    text: str
    via: str = ""
    # The paths of what was attached.
    files: list[str] = []


class Delta(BaseEvent, frozen=True):
    """More of the model's reply. The next Reply holds the whole of it."""

    text: str


class Thinking(BaseEvent, frozen=True):
    """More of the model's reasoning. The next Reasoning holds the whole of it."""

    text: str


class Reasoning(BaseEvent, frozen=True):
    """What the model thought before a reply or a call, to be shown folded. Kept."""

    text: str


class Waiting(BaseEvent, frozen=True):
    """Why nothing is coming from the model. With no text, the wait is over, as it is at Idle."""

    text: str
    # The reply starts again, so the Delta and Thinking since the last Reply or Reasoning are void.
    restarts: bool = False


class Usage(BaseEvent, frozen=True):
    """After each reply of the model. The input includes what was cached."""

    input_tokens: int
    cached_tokens: int
    output_tokens: int
    model: str = ""
    # How much of the model's context the conversation fills.
    context_used: int = 0
    context_tokens: int = 0
    # In US dollars; None where no price is known.
    cost: float | None = None
    # Of the whole conversation so far.
    total_tokens: int = 0
    total_cost: float | None = None


class Planned(BaseEvent, frozen=True):
    """The model's plan for the task, in place of its earlier one. Kept."""

    steps: list[PlanStep]


class Recap(BaseEvent, frozen=True):
    """Ends each turn of the model's: the app's own line of what really changed. Kept."""

    text: str
    # False where the line says that nothing did.
    changed: bool = False


class Reply(BaseEvent, frozen=True):
    """A finished message to the user. Kept. Only the model's is Markdown."""

    text: str
    source: Literal["model", "app", "conversation"] = "model"
    # The conversation that sent it.
    sender: str = ""
    # A mode to offer as one click.
    offer: Literal["", "yolo", "safe"] = ""
    # The paths of copies of what was sent with it.
    files: list[str] = []


class Notice(BaseEvent, frozen=True):
    """A remark on the side: history was trimmed, a request expired, a turn was stopped. Kept."""

    text: str
    # What a group is told instead, where the text may name work that it has not seen.
    in_public: str = ""


class Error(BaseEvent, frozen=True):
    """Something went wrong; the conversation goes on. Kept."""

    message: str
    # As a Notice's.
    in_public: str = ""
    # It ended a turn, which saying "/retry" takes up again.
    retry: bool = False


class Started(BaseEvent, frozen=True):
    """A tool call is being worked on. It may come again for the same call; its Result ends it."""

    call: str
    tool: str
    summary: str


class Output(BaseEvent, frozen=True):
    """More of a running call's output, or of the background command that it started."""

    call: str
    text: str
    # The command runs again from its start, so this call's earlier output is void.
    restarts: bool = False


class Result(BaseEvent, frozen=True):
    """Once for every tool call. Kept."""

    call: str
    tool: str
    status: Status
    summary: str = ""
    # What the model was told.
    output: str = ""
    trimmed: bool = False
    exit_code: int | None = None
    headline: str = ""
    kinds: list[str] = []
    # The first few, with long diffs and lists shortened.
    effects: list[Effect] = []
    # The step that Undo takes, if anything landed.
    step: int | None = None
    # The folder that `step` belongs to; the conversation may have moved since.
    workspace: str = ""
    # Files that the step only saved again as they were.
    unchanged: list[str] = []
    # It was skipped since its request is parked. If that is allowed, it is made again with another id.
    parked: bool = False


class AskedCall(Struct, frozen=True):
    id: str
    tool: str
    # The command, path or address.
    summary: str
    headline: str
    effects: list[Effect]


class Ask(BaseEvent, frozen=True):
    """A confirmation is pending. One with no calls asks whether a long yolo turn may go on."""

    id: str
    # Boundary kinds; empty for routine work and for doubts.
    kinds: list[str]
    calls: list[AskedCall]
    # Yolo would have let all of it through. Anything else pops a dialog.
    routine: bool
    # Yologate's own words for the effect, "Delete 14 files in notes/", and for the button, "Delete 14 files".
    headline: str
    action: str
    # The conversation's title and workspace.
    title: str
    workspace: str
    expires: float
    # What a yes may also do, each an `Answer.also`. A boundary request offers at most "folder" and "project".
    offers: list[Offer] = []
    # "Later" is an answer to it.
    can_park: bool = False
    # When it is parked unless it has been answered. None where it expires instead.
    parks: float | None = None


class Answered(BaseEvent, frozen=True):
    """A request is no longer pending, on any front end. Kept if it was approved or denied."""

    id: str
    outcome: Literal["approved", "denied", "expired", "cancelled"]
    via: str = ""
    headline: str = ""


class Parked(BaseEvent, frozen=True):
    """A request has left the screen for the review page, and its task goes on. Kept. An Answered ends it."""

    id: str
    headline: str = ""
    # Empty where nobody answered.
    via: str = ""


class Mode(BaseEvent, frozen=True):
    yolo: bool
    until: float | None = None
    for_task: bool = False


class WentSafe(BaseEvent, frozen=True):
    """Every conversation was put in safe mode. A Mode came first for each that changed."""

    via: str
    changed: int


class Busy(BaseEvent, frozen=True):
    """A turn began."""


class Idle(BaseEvent, frozen=True):
    """Nothing is running or pending any more. At least one follows every Say."""


class Listed(BaseEvent, frozen=True):
    """A conversation is new, or its title, folders, model or time changed."""

    info: Conversation


class Removed(BaseEvent, frozen=True):
    """A conversation is gone."""


class Undone(BaseEvent, frozen=True):
    """Steps were taken back or redone."""

    workspace: str
    steps: list[int]
    redo: bool = False


class Configured(BaseEvent, frozen=True):
    settings: Settings


class Progress(BaseEvent, frozen=True):
    """The local model is being set up. A total of 0 means unknown."""

    stage: str
    done: int
    total: int


class Changed(BaseEvent, frozen=True):
    """Whoever shows this, such as "schedules" or the "background" commands, should ask for it again."""

    topic: str


class Trouble(BaseEvent, frozen=True):
    """Something, such as a channel, does not work. With no text, it works again."""

    source: str
    text: str


class Raise(BaseEvent, frozen=True):
    """A second launch, or the demo, wants the window in front, on this conversation if there is one."""


class Reset(BaseEvent, frozen=True):
    """Another process hosts the runtime now: ask for everything again."""


class Closing(BaseEvent, frozen=True):
    """The app was told to quit."""


Event = (
    Said
    | Delta
    | Thinking
    | Reasoning
    | Waiting
    | Usage
    | Planned
    | Recap
    | Reply
    | Notice
    | Error
    | Started
    | Output
    | Result
    | Ask
    | Answered
    | Parked
    | Mode
    | WentSafe
    | Busy
    | Idle
    | Listed
    | Removed
    | Undone
    | Configured
    | Progress
    | Changed
    | Trouble
    | Raise
    | Reset
    | Closing
)
