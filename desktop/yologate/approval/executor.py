"""The only way in which a tool runs."""

import asyncio
import dataclasses
import secrets
from collections.abc import Callable, Sequence

from yologate.approval.background_commands import BackgroundCommands
from yologate.approval.batch import Batch
from yologate.approval.call import PendingCall
from yologate.approval.call_context import CallContext, Caller
from yologate.approval.confirmation import Confirmations, Denials
from yologate.approval.event_bus import EventBus
from yologate.approval.known_values import KnownValues
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.approval.pending_requests import PendingRequests
from yologate.approval.planner import Planner
from yologate.approval.result_formatting import CallResult, ResultFormatter
from yologate.approval.result_log import UNTOLD, record, result_of
from yologate.approval.seen_files import SeenFiles
from yologate.policy.fetch_rules import FetchRules, project_remotes
from yologate.policy.folders import workspace_of
from yologate.policy.user_rules import load_rules
from yologate.protocol.events import Notice
from yologate.protocol.model import ToolCall
from yologate.protocol.tool_services import AppState, Messenger
from yologate.store.store import Store
from yologate.text.translation import tr
from yologate.tools.catalogue import Catalogue
from yologate.undo.lookup import note_root
from yologate.workspace.redaction import Redactor

# Of one result, in characters.
MAX_OUTPUT = 24_000


@dataclasses.dataclass(frozen=True)
class ToolExecutor:
    """Serves one turn of one conversation."""

    store: Store
    bus: EventBus
    requests: PendingRequests
    workspaces: OpenWorkspaces
    catalogue: Catalogue
    messenger: Messenger
    app: AppState
    is_yolo: Callable[[str], bool]
    conversation: str
    background: BackgroundCommands
    caller: Caller
    turn: str = dataclasses.field(default_factory=lambda: secrets.token_hex(6))
    denials: Denials = dataclasses.field(default_factory=list)

    def for_reader(self, name: str) -> "ToolExecutor":
        """One for a subagent. Its calls are part of this turn, for undo and for what was denied."""
        return dataclasses.replace(self, caller=dataclasses.replace(self.caller, reader=name))

    def parse(self, calls: Sequence[ToolCall]) -> list[PendingCall]:
        return [PendingCall.from_model(self.conversation, call, self.catalogue) for call in calls]

    def receive(self, calls: Sequence[PendingCall]) -> None:
        """From here on each call gets a result, also after a crash."""
        for call in calls:
            call.record = call.record._replace(model_id=UNTOLD) if self.caller.reader else call.record
            self.store.calls.add(call.record)

    async def execute(self, calls: Sequence[PendingCall], output_limit: int = MAX_OUTPUT) -> list[CallResult]:
        """Takes calls that it has received."""
        try:
            context = await asyncio.to_thread(self._open_context, calls)
        except BaseException as error:
            for call in calls:
                result = result_of(call.record, "skipped", f"{tr('Not run.')} {error}".strip())
                self.bus.publish(record(self.store, call.record, result, "gate"))
            raise
        for text in self.workspaces.take_notices(context.workspace):
            self.bus.keep(Notice(text, conversation=self.conversation))
        confirmations = Confirmations(context, self.requests, self.denials, self.background.shell_state)
        ask = confirmations.put_attempt
        planner = Planner(context, self.workspaces, self.background, self.messenger, self.app, ask, output_limit)
        return await Batch(context, planner, confirmations, ResultFormatter(context, output_limit)).run(calls)

    def _open_context(self, calls: Sequence[PendingCall]) -> CallContext:
        environment = self.caller.environment
        workspace = workspace_of(self.store, self.conversation)
        rules = load_rules(workspace.root, self.catalogue.tools, workspace.further)
        note_root(workspace)
        facts = self.store.facts(self.conversation)
        # Taken once, before any tool has run, since a remote that the model adds could be any host.
        for root in workspace.roots:
            if not facts.has("remote", str(root)):
                facts.add("remote", [str(root), *project_remotes(root)])
        remotes = facts.all("remote")
        known = KnownValues(self.store, self.conversation)
        known.note(call.tool for call in calls)
        return CallContext(
            self.store,
            self.bus,
            lambda: self.is_yolo(self.conversation),
            self.caller,
            self.conversation,
            self.caller.agent_turn or self.turn,
            workspace,
            self.workspaces.journal(workspace),
            rules,
            facts,
            FetchRules(lambda url: facts.has("url", url), lambda host: facts.has("host", host), remotes, environment),
            Redactor.of(workspace, environment).knowing(known.has),
            SeenFiles(facts, self.caller.reader),
        )
