"""What the calls of one batch are planned with."""

import functools
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from yologate.approval.seen_files import SeenFiles
from yologate.platform.processes import child_environment
from yologate.policy.fetch_rules import FetchRules, project_remotes
from yologate.policy.user_rules import UserRules, load_rules
from yologate.protocol.effects import Effect
from yologate.runtime.services import Services
from yologate.store.conversation_facts import ConversationFacts
from yologate.tools.catalogue import TOOLS
from yologate.undo.journal import Journal
from yologate.workspace.changes import FileView
from yologate.workspace.redaction import Redactor
from yologate.workspace.workspace import Workspace, open_workspace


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
    guards: Callable[[Iterable[Path], FileView | None], list[Effect]] | None = None


@dataclass(frozen=True)
class CallContext:
    services: Services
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
        return child_environment(self.caller.environment)

    @property
    def is_yolo(self) -> bool:
        return self.services.modes.is_yolo(self.conversation)

    def is_authored(self, digest: str) -> bool:
        return self.facts.has("authored", digest)


def open_bench(services: Services, conversation: str, turn: str, caller: Caller) -> CallContext:
    """For a worker thread."""
    environment = caller.environment
    folder = services.conversation(conversation).workspace
    rules = load_rules(Path(folder), TOOLS)
    workspace = open_workspace(folder, rules.further)
    facts = services.store.facts(conversation)
    # Taken once, before any tool has run, since a remote that the model adds could be any host.
    if folder not in (remotes := facts.all("remote")):
        facts.add("remote", [folder, *project_remotes(workspace.root)])
        remotes = facts.all("remote")
    fetches = FetchRules(lambda url: facts.has("url", url), lambda host: facts.has("host", host), remotes, environment)
    return CallContext(
        services,
        caller,
        conversation,
        turn,
        workspace,
        services.workspaces.journal(workspace),
        rules,
        facts,
        fetches,
        Redactor.of(workspace, environment),
        SeenFiles(facts, caller.reader),
    )
