"""One tool call on its way through the approval pipeline, and the plan for carrying it out."""

import secrets
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from yologate.approval.output_capture import OutputCapture
from yologate.config.key_masking import MARK
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.protocol.model import ToolCall
from yologate.protocol.records import Decider
from yologate.store.open_calls import OpenCall
from yologate.store.store import Store
from yologate.tools.catalogue import Catalogue
from yologate.tools.edit_file import EditFile
from yologate.tools.hidden_values import mark_error
from yologate.tools.tool import Action, Tool, ToolOutcome
from yologate.tools.write_file import WriteFile
from yologate.workspace.changes import FileView


def refuse_mark(arguments: str) -> None:
    """Written to a file, it would take the place of the secret that it hides."""
    if MARK in arguments:
        raise mark_error()


class CallPlan:
    """What a call would do next."""

    effects: Sequence[Effect] = ()
    # `over` gives all that it changes, so that a later command can run on an overlay of the result.
    is_exact = True
    # It holds the work of a run or a staged file, so it is applied as it is rather than made again.
    is_kept = False
    # The calls after it will be skipped.
    fails = False
    # Something of it has happened outside the workspace.
    reached_out = False
    # It is from a run that is not to be had again.
    is_final = False
    # Some of its file changes stay, whatever the verdict.
    has_lasting_changes = False
    # Digests of the content that it makes the assistant's own.
    authored: Set[str] = frozenset()

    def tops(self) -> list[Path]:
        """The topmost paths that it changes."""
        return []

    def over(self, view: FileView) -> FileView:
        return view

    def changed_paths(self) -> Iterator[Path]:
        return iter(())

    async def apply(self) -> "ToolOutcome | CallPlan":
        """A further plan is what running has brought to light. It is judged in its turn."""
        raise NotImplementedError

    async def withhold(self) -> None:
        """Puts back what a run in place has changed, for as long as the user is asked."""

    def what_stays(self) -> str:
        """Once it is withheld: what could not be put back, and where anything that had to be displaced is kept."""
        return ""

    async def discard(self) -> None:
        """Frees what it holds. What has not landed never will."""


class KnownOutcome(CallPlan):
    """Nothing is left to do but to report it."""

    def __init__(self, outcome: ToolOutcome) -> None:
        self._outcome = outcome
        self.fails = outcome.failed

    async def apply(self) -> ToolOutcome:
        return self._outcome


class ActionPlan(CallPlan):
    def __init__(self, action: Action) -> None:
        self._action = action
        self.effects = action.effects
        self.is_exact = not action.effects and not action.makes_calls

    async def apply(self) -> "ToolOutcome | CallPlan":
        result = await self._action.run()
        return ActionPlan(result) if isinstance(result, Action) else result

    async def discard(self) -> None:
        self._action.discard()


@dataclass(eq=False)
class PendingCall:
    record: OpenCall
    # The error, for one that is malformed.
    tool: Tool | YologateError
    # The id that a model gave it, also where the record has none.
    model_id: str = ""
    plan: CallPlan | None = None
    # What its command has printed.
    capture: OutputCapture | None = None
    # The effects that the user said yes to, how often the hotkey had been pressed by then, and the
    # fingerprints of the files concerned.
    approved: list[Effect] = field(default_factory=list)
    presses: int = 0
    watched: dict[Path, str] = field(default_factory=dict)
    # Once denied, what the model is told.
    denial: str = ""
    # The id of the parked request that it waits in. For now it counts as denied.
    parked: str = ""
    # That request was made for it, as opposed to before it, and while its command ran.
    was_parked_running: bool = False
    # Its yes was to a parked request, so to what an earlier plan showed.
    is_replay: bool = False
    # Something of it has happened that a second try would repeat.
    is_half_run: bool = False
    # An earlier call of its batch has changed files since its yes.
    follows_changes: bool = False
    # Denied while others of its request were allowed, so the batch goes on without it.
    is_unticked: bool = False
    # Every call before it has ended.
    is_next: bool = False
    has_started: bool = False
    # It is running on an overlay or carried out, as opposed to waiting.
    is_running: bool = False
    # Whether all that its running command has done so far can be taken back.
    can_take_back: Callable[[], bool] = field(default=lambda: True)
    # What it did or would have done, and who decided, for the log.
    effects: list[Effect] = field(default_factory=list)
    by: Decider = "read"
    via: str = ""

    @property
    def id(self) -> str:
        return self.record.id

    @classmethod
    def of(cls, conversation: str, tool: Tool, model_id: str = "") -> "PendingCall":
        by: Decider = "user" if tool.was_allowed_before else "read"
        return cls(OpenCall(_new_id(), conversation, model_id, tool.name, tool.summary()), tool, model_id, by=by)

    @classmethod
    def from_model(cls, conversation: str, call: ToolCall, catalogue: Catalogue) -> "PendingCall":
        try:
            tool = catalogue.parse(call.name, call.arguments)
            # These two put the value back.
            if not tool.reads_only and not isinstance(tool, WriteFile | EditFile):
                refuse_mark(call.arguments)
            return cls.of(conversation, tool, call.id)
        except YologateError as error:
            return cls(OpenCall(_new_id(), conversation, call.id, call.name, call.arguments[:200]), error, call.id)

    def deny(self, why: str, effects: Sequence[Effect], by: Decider = "gate", via: str = "") -> None:
        self.denial, self.effects, self.by, self.via = why, list(effects), by, via

    def set_running(self, store: Store, is_running: bool) -> None:
        if is_running != self.is_running:
            self.is_running = is_running
            store.calls.set_running(self.id, is_running)

    async def drop_plan(self) -> None:
        plan, self.plan = self.plan, None
        if plan:
            await plan.discard()


def _new_id() -> str:
    return f"c{secrets.token_hex(6)}"
