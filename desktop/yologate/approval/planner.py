"""Turns a call into a plan."""

import threading
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass, field

from yologate.approval.background_commands import BackgroundCommands, ProcessPlan
from yologate.approval.call import ActionPlan, CallPlan, KnownOutcome, PendingCall
from yologate.approval.call_context import CallContext
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.approval.pending_commit import PendingCommit, StagedFiles
from yologate.approval.predicted_effects import running
from yologate.approval.server_calls import ServerCalls
from yologate.approval.shell_commands import CommandRunner
from yologate.platform.threads import to_the_end
from yologate.policy.changes.hints import ChangeHints
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.protocol.tool_services import AppState, Messenger
from yologate.text.error_messages import explained
from yologate.text.translation import tr
from yologate.tools.catalogue import Catalogue
from yologate.tools.move_and_delete import Delete
from yologate.tools.read_file import ReadFile
from yologate.tools.saved_output import saved_folder
from yologate.tools.shell import Shell
from yologate.tools.shown_ranges import ShowingError
from yologate.tools.tool import Action, FileChanges, ServerAction, ShellCommand, Tool, ToolContext, ToolOutcome
from yologate.workspace.changes import ConflictError, FileView


def failure(error: Exception) -> ToolOutcome:
    return ToolOutcome(explained(error), failed=True, shown=error.shown if isinstance(error, ShowingError) else ())


@dataclass(eq=False)
class Planner:
    context: CallContext
    workspaces: OpenWorkspaces
    background: BackgroundCommands
    messenger: Messenger
    app: AppState
    ask: Callable[[PendingCall, Effect], Awaitable[bool]]
    room: int
    _stopped: threading.Event = field(default_factory=threading.Event)

    async def plan(self, call: PendingCall, view: FileView, is_exact: bool, authored: Collection[str] = ()) -> CallPlan:
        """`view` and `authored` are what the earlier calls of the batch would leave."""
        if not isinstance(tool := call.tool, Tool):
            return KnownOutcome(failure(tool))
        try:
            plan = await to_the_end(
                lambda: self._propose(call, tool, view, lambda it: it in authored or self.context.is_authored(it)),
                self._stopped.set,
            )
            if isinstance(plan, CommandRunner):
                plan = await plan.plan(view, is_exact)
        except ConflictError:
            raise
        except Exception as error:
            return KnownOutcome(failure(error))
        return await self.with_rules(call, plan)

    async def only_reads(self, call: PendingCall) -> bool:
        """Whether that is known without running anything."""
        if not isinstance(tool := call.tool, Shell):
            # By its name, so also for a malformed call.
            kind = self.app.service(Catalogue).tools.get(call.record.tool)
            return kind is not None and kind.reads_only and not kind.ends_something
        try:
            runner = await to_the_end(lambda: self._propose(call, tool, FileView(), self.context.is_authored))
        except (YologateError, OSError):
            return False
        return isinstance(runner, CommandRunner) and runner.only_reads

    async def guess(self, tool: Tool, view: FileView) -> Effect:
        """What a call would do to a file that is not there yet."""
        if not isinstance(tool, Delete):
            return running(tool.summary())
        path = self.context.workspace.root / tool.path
        shown, reason = self.context.workspace.show(path), tr("It is removed, once a command before it has made it.")
        fingerprint = await to_the_end(lambda: view.fingerprint(path))
        return Effect("delete", shown, reason, files=(shown,), undoable=True, fingerprint=fingerprint)

    async def with_rules(self, call: PendingCall, plan: CallPlan) -> CallPlan:
        rules = self.context.rules
        if (guards := self.context.caller.guards) and plan.effects:
            after = plan.over(FileView())
            plan.effects = [*plan.effects, *await to_the_end(lambda: guards(plan.changed_paths(), after))]
        if (rules.rules or rules.mistake) and not isinstance(plan, KnownOutcome):
            workspace, effects = self.context.workspace, plan.effects
            like = call.tool.does_the_work_of() if isinstance(call.tool, Tool) else ()
            added = await to_the_end(
                lambda: rules.about_call(call.record.tool, effects, plan.changed_paths(), workspace, like)
            )
            plan.effects = list(dict.fromkeys([*effects, *added]))
        return plan

    def _propose(
        self, call: PendingCall, tool: Tool, view: FileView, is_authored: Callable[[str], bool]
    ) -> CallPlan | CommandRunner:
        context = self.context
        if not context.workspace.root.is_dir():
            raise YologateError(tr("The workspace {path} is not a folder.", path=context.workspace.root))
        began = context.store.conversations.created(context.conversation)
        tool_context = ToolContext(
            context.conversation,
            began,
            context.workspace,
            view,
            self.messenger,
            context.fetches,
            context.turn,
            self.app,
            self.room,
            self._stopped,
            context.redactor,
            not context.rules.names(ReadFile.name),
        )
        proposal = tool.propose(tool_context)
        match proposal:
            case Action():
                return ActionPlan(proposal)
            case ServerAction():
                return ServerCalls(context, call, self.app.own_ports, self.ask, is_authored).plan(proposal)
            case FileChanges():
                outcome = ToolOutcome(proposal.done, proposal.failed)
                hints = ChangeHints(explicit=True, is_authored=is_authored)
                staged = StagedFiles(proposal, view)
                try:
                    commit = PendingCommit(context, call, staged, hints, outcome, proposal.effects)
                    commit.check_seen()
                except BaseException:
                    staged.close()
                    raise
                return commit
            case ShellCommand():
                if str(saved_folder(context.conversation)) in proposal.command:
                    raise YologateError(tr("A command cannot reach saved output. Use read_file or search_files on it."))
                return CommandRunner(
                    context,
                    self.workspaces,
                    self.app.own_ports,
                    call,
                    proposal,
                    view,
                    self.background,
                    self.ask,
                    is_authored,
                )
            case _:
                return ProcessPlan(self.background, call, proposal)
