"""Plans a call to a server. What a contained one did to the files is then judged like a command's run."""

import dataclasses
import functools
from collections.abc import Awaitable, Callable, Collection

from yologate.approval.call import CallPlan, PendingCall
from yologate.approval.call_context import CallContext
from yologate.approval.held_changes import HeldChanges
from yologate.approval.pending_commit import PendingCommit
from yologate.platform.threads import to_the_end
from yologate.policy.changes.hints import ChangeHints
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Notice
from yologate.sandbox.backend import CommandJob, CommandRun, ServerCall, abandon
from yologate.text.error_messages import explained
from yologate.tools.tool import ServerAction, ToolOutcome
from yologate.workspace.changes import FileView


@dataclasses.dataclass
class ServerCalls:
    """Serves one call."""

    context: CallContext
    call: PendingCall
    own_ports: Collection[int]
    ask: Callable[[PendingCall, Effect], Awaitable[bool]]
    is_authored: Callable[[str], bool]

    def plan(self, action: ServerAction) -> CallPlan:
        return _PendingServerCall(self, action)

    def _hints(self, before: FileView) -> ChangeHints:
        made = functools.partial(self.context.journal.made_by_command, view=before)
        return ChangeHints(is_authored=self.is_authored, made_by_command=made, by_command=True)

    def _tell(self, output: bytes) -> None:
        text = self.context.redactor.redact(output.decode(errors="replace").strip())
        self.context.bus.keep(Notice(text, conversation=self.context.conversation))

    async def _ask_afterwards(self, effect: Effect) -> bool:
        return await self.ask(PendingCall(self.call.record, self.call.tool), effect)

    def _jobs(self) -> tuple[CommandJob, CommandJob]:
        """A call is never made twice, so what it attempts is asked about as it goes."""
        context, ask = self.context, functools.partial(self.ask, self.call)
        waiting = HeldChanges(context, self.call, self._hints, ask)
        job = CommandJob(
            self.call.record.summary,
            context.workspace,
            self._tell,
            environment=context.environment,
            may_fetch=context.fetches.is_plain,
            ask=ask,
            confirm=waiting.confirm,
            record_lasting=waiting.record_lasting,
            own_ports=self.own_ports,
        )
        # The yes to the call does not cover these.
        held = HeldChanges(context, PendingCall(self.call.record, self.call.tool), self._hints, self._ask_afterwards)
        return job, dataclasses.replace(
            job,
            ask=self._ask_afterwards,
            confirm=held.confirm,
            holds_every_change=bool(context.rules.rules or context.rules.mistake or context.caller.guards),
            background=True,
            record=held.record,
        )

    async def run(self, action: ServerAction) -> ToolOutcome | CallPlan:
        terms = ServerCall(*self._jobs(), (runs := list[CommandRun]()).append)
        try:
            try:
                result = await action.run(terms)
            except YologateError as error:
                if not runs:
                    raise
                result = ToolOutcome(explained(error), failed=True)
            if isinstance(result, ServerAction):
                return self.plan(result)
            return await to_the_end(functools.partial(self._commit, runs[0], result)) if runs else result
        except BaseException:
            for run in runs:
                await abandon(run, terms.job)
            raise

    def _commit(self, run: CommandRun, outcome: ToolOutcome) -> PendingCommit:
        blocked = "".join(f"\n[Blocked, {effect.kind}: {effect.target}]" for effect in run.blocked)
        outcome = dataclasses.replace(outcome, text=outcome.text + blocked)
        commit = PendingCommit(self.context, self.call, run, self._hints(run.changes.before), outcome, ())
        commit.is_final = True
        return commit


class _PendingServerCall(CallPlan):
    def __init__(self, calls: ServerCalls, action: ServerAction) -> None:
        self._calls, self._action = calls, action
        self.effects, self.is_exact = action.effects, not action.effects

    async def apply(self) -> ToolOutcome | CallPlan:
        return await self._calls.run(self._action)
