"""Everything a tool call needs while it is planned: its caller, workspace, rules and journal."""

import functools
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from yologate.approval.event_bus import EventBus
from yologate.approval.seen_files import SeenFiles
from yologate.config.credential_variables import command_environment
from yologate.policy.fetch_rules import FetchRules
from yologate.policy.user_rules import UserRules
from yologate.policy.verdict import Verdict, judge
from yologate.protocol.effects import Effect, Permission, permissions_of
from yologate.store.conversation_facts import ConversationFacts
from yologate.store.parked import Origin
from yologate.store.store import Store
from yologate.undo.journal import Journal
from yologate.workspace.changes import FileView
from yologate.workspace.redaction import Redactor
from yologate.workspace.workspace import Workspace

Guards = Callable[[Iterable[Path], FileView | None], list[Effect]]


@dataclass(frozen=True)
class Caller:
    """Whoever the calls are made for: by default a chat."""

    environment: Mapping[str, str] = field(default_factory=lambda: os.environ)
    # They can answer a request themselves.
    is_attended: bool = True
    # They stand in for a shell, so live output must have no gaps.
    wants_all_output: bool = False
    # Of another agent, whose calls come one by one and are none of our model's business: its turn.
    agent_turn: str = ""
    # A model with a context of its own, such as a subagent: its name. The conversation's model is told nothing.
    reader: str = ""
    # Awaited once a call has its yes, before anything of it is carried out.
    release: Callable[[], Awaitable[None]] | None = None
    # What it means for them, beyond the usual, to change these paths so that they are as in this view.
    guards: Guards | None = None
    # By default the model, or the user for a call that no model made.
    origin: Origin | None = None
    # They can go on without an answer, and hear of it later.
    can_park: bool = True
    # The calls are those of a parked request.
    is_replay: bool = False


@dataclass(frozen=True)
class CallContext:
    store: Store
    bus: EventBus
    is_yolo: Callable[[], bool]
    caller: Caller
    conversation: str
    turn: str
    workspace: Workspace
    journal: Journal
    rules: UserRules
    facts: ConversationFacts
    fetches: FetchRules
    redactor: Redactor
    seen: SeenFiles

    @functools.cached_property
    def environment(self) -> Mapping[str, str]:
        """What a command gets."""
        return command_environment(self.caller.environment)

    def standing(self) -> frozenset[Permission]:
        """The project's standing permissions, if they hold now."""
        if not self.is_yolo():
            return frozenset()
        return self.store.permissions.of(self.store.conversations.get(self.conversation).workspace)

    def verdict(self, effects: Sequence[Effect], approved: Sequence[Effect]) -> Verdict:
        """By the mode and the permissions as they are now."""
        return judge(effects, self.is_yolo(), approved, self.standing() if permissions_of(effects) else ())

    def is_authored(self, digest: str) -> bool:
        return self.facts.has("authored", digest)
