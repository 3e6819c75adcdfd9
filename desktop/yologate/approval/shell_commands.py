"""Plans a shell command: runs it on an overlay first where possible, or else judges it before and after it runs."""

import asyncio
import contextlib
import dataclasses
import functools
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from yologate.approval.background_commands import BackgroundCommands, BackgroundProcess, throw_away
from yologate.approval.call import CallPlan, KnownOutcome, PendingCall
from yologate.approval.call_context import CallContext
from yologate.approval.command_notes import files_shown
from yologate.approval.external_calls import ExternalCommand
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.approval.output_capture import OutputCapture
from yologate.approval.pending_commit import PendingCommit
from yologate.approval.predicted_effects import (
    access_of,
    can_run_first,
    deletions_not_reached,
    effects_before_running,
    named_paths,
    only_reads,
    reaches_outside,
    running,
)
from yologate.network.addresses import is_loopback
from yologate.platform.threads import finished, to_the_end
from yologate.policy.changes.hints import ChangeHints
from yologate.policy.shell.analysis import analyse
from yologate.policy.shell.command_summary import summarise
from yologate.protocol.effects import REFUSED_KINDS, Access, Effect
from yologate.protocol.events import Output
from yologate.sandbox.backend import Backend, CommandJob, CommandRun, UncontainableError
from yologate.text.translation import tr
from yologate.tools.shell import StopProcess
from yologate.tools.tool import ShellCommand, ToolOutcome
from yologate.workspace.changes import FileView

# How long a background command is watched for an early end.
EARLY_EXIT_SECONDS = 1.5
# How much is read to tell whether an address in the output is from the user's own files.
MAX_NAMED_FILES = 20
MAX_NAMED_TEXT = 200_000


class CommandRunner:
    """Runs one call's command, as often as its questions make that necessary. Made on a worker thread."""

    def __init__(
        self,
        context: CallContext,
        workspaces: OpenWorkspaces,
        own_ports: set[int],
        call: PendingCall,
        proposal: ShellCommand,
        view: FileView,
        background: BackgroundCommands,
        ask: Callable[[PendingCall, Effect], Awaitable[bool]],
        is_authored: Callable[[str], bool],
    ) -> None:
        self._context, self._call, self._proposal = context, call, proposal
        self._workspaces, self._own_ports = workspaces, own_ports
        self._background, self._ask, self._is_authored = background, ask, is_authored
        self._command, self.workspace = proposal.command, context.workspace
        self._analysis = analyse(
            self._command,
            context.workspace,
            view,
            environment=context.environment,
            may_fetch=context.fetches.is_plain,
            is_authored=is_authored,
        )
        self._predicted = [
            *self._analysis.effects,
            *context.rules.about_commands(self._analysis.commands),
            *context.rules.about_call(call.record.tool, (), (), context.workspace),
        ]
        self._fetched_from_loopback = self._timed_out = False
        self.only_reads = only_reads(self._predicted) and not proposal.background

    async def plan(self, view: FileView, is_exact: bool) -> CallPlan:
        backend = (await self._workspaces.containment()).backend
        if is_exact and not self._proposal.background and can_run_first(self._predicted, backend):
            plan = await self.run(backend, view, ())
            # A server on this computer has not seen what the earlier calls will change.
            if self._fetched_from_loopback and not self._call.is_next:
                plan.is_kept = plan.is_exact = plan.fails = False
            return plan
        return self._before_running(backend)

    async def _ask_about_attempt(self, effect: Effect) -> bool:
        # A background command outlives its call, and a no to one of its attempts is not a no to the next.
        call = PendingCall(self._call.record, self._call.tool) if self._proposal.background else self._call
        return await self._ask(call, effect)

    def _may_fetch(self, url: str) -> bool:
        self._fetched_from_loopback |= is_loopback(urlsplit(url).hostname or "")
        return self._context.fetches.is_plain(url)

    def _before_running(self, backend: Backend, more: Sequence[Effect] = ()) -> CallPlan:
        context, predicted = self._context, [*self._predicted, *more]
        is_allowed = functools.partial(context.facts.has, "command")
        effects = effects_before_running(self._command, predicted, backend, context.is_yolo(), is_allowed)
        return PendingCommand(self, backend, effects, self._analysis.after)

    async def run(self, backend: Backend, view: FileView, allowed: Sequence[Effect]) -> CallPlan:
        context, call, proposal, access = self._context, self._call, self._proposal, access_of(allowed)
        if access.uncontained:
            backend = (await self._workspaces.containment("none")).backend
        parsed = await asyncio.to_thread(summarise, self._command, context.workspace.root, view)
        capture = call.capture = OutputCapture(
            context.redactor.but(access.read),
            lambda text: context.bus.publish(Output(call.id, text, conversation=context.conversation)),
            context.caller.wants_all_output,
        )
        # A first run is thrown away if it is blocked. One with outside access cannot be, so it asks as it goes.
        asks = proposal.background or reaches_outside(access)
        job = CommandJob(
            self._command,
            context.workspace,
            context.environment,
            capture.add,
            self._may_fetch,
            view,
            self._analysis.outside_paths,
            access,
            self._ask_about_attempt if asks else None,
            proposal.background,
            own_ports=self._own_ports,
            parsed=parsed,
        )
        if isinstance(proposal, ExternalCommand):
            job = dataclasses.replace(job, stop=proposal.stop)
            if proposal.last_folder:
                command, on_output = proposal.last_folder.wrap(job.command, job.on_output)
                job = dataclasses.replace(job, command=command, on_output=on_output)
        call.set_running(context.store, True)
        timer = asyncio.get_running_loop().call_later(proposal.seconds, job.stop.set)
        try:
            if proposal.background and not isinstance(proposal, ExternalCommand):
                return await self._start_in_background(backend, job, capture, allowed)
            run = await backend.run(job)
        except UncontainableError as error:
            return await self._fall_back(backend, str(error))
        finally:
            timer.cancel()
            # Without this, the last words of a command that was ended could be half a secret.
            if was_stopped := job.stop.is_set() or bool((task := asyncio.current_task()) and task.cancelling()):
                capture.stop_showing(was_stopped)
            self._timed_out = job.stop.is_set() and asyncio.get_running_loop().time() >= timer.when() - 0.1
            if self._timed_out:
                capture.add(f"\n[Stopped at its time limit of {proposal.seconds:g} s.]\n".encode())
            if not self._background.has(capture):
                capture.stop_showing()
        plan = await self._after_running(call, backend, run, capture, allowed, may_repeat=not proposal.background)
        plan.is_final |= proposal.background
        return plan

    async def _fall_back(self, backend: Backend, reason: str) -> CallPlan:
        if backend.copy_on_write:
            return self._before_running((await self._workspaces.containment("snapshot")).backend)
        reason = tr("{cause} It would run with no walls, and undo may not take it back.", cause=reason)
        return self._before_running(backend, [Effect("unknown", self._command, reason, opens=Access(uncontained=True))])

    async def _start_in_background(
        self, backend: Backend, job: CommandJob, capture: OutputCapture, allowed: Sequence[Effect]
    ) -> CallPlan:
        async def run() -> CommandRun:
            ended = await backend.run(job)
            # Its changes may have to wait for a turn's end to be judged, and must not be in place meanwhile.
            await finished(asyncio.to_thread(ended.withhold))
            return ended

        task = asyncio.create_task(run())

        async def finish(call: PendingCall) -> CallPlan:
            plan = await self._after_running(call, backend, await task, capture, allowed, may_repeat=False)
            plan.is_final = True
            return plan

        try:
            await asyncio.wait([task], timeout=EARLY_EXIT_SECONDS)
        except asyncio.CancelledError:
            task.cancel()
            await asyncio.wait([task])
            raise
        if task.done():
            return await finish(self._call)
        record = self._call.record
        id = self._background.add(record, BackgroundProcess(record.summary, task, job.stop, capture, finish))
        return KnownOutcome(ToolOutcome(f"{capture.take()[0]}\n[Running in the background as {id}.]".lstrip()))

    async def _after_running(
        self,
        call: PendingCall,
        backend: Backend,
        run: CommandRun,
        capture: OutputCapture,
        allowed: Sequence[Effect],
        may_repeat: bool,
    ) -> CallPlan:
        blocked = [effect for effect in run.blocked if effect not in allowed]
        repeats = may_repeat and bool(blocked) and not run.reached_out and not call.denial
        try:
            commit = await to_the_end(lambda: self._pending_commit(call, run, capture.so_far(), allowed, repeats))
        except BaseException:
            await to_the_end(lambda: throw_away(run))
            raise
        if not repeats:
            return commit
        # Its changes are shown with the question, but only those of the next run can be applied.
        await commit.discard()
        effects = [*(it for it in allowed if it.opens != Access()), *blocked, *commit.effects, running(self._command)]
        again = PendingCommand(self, backend, list(dict.fromkeys(effects)), None)
        again.is_kept = True
        return again

    def _pending_commit(
        self, call: PendingCall, run: CommandRun, output: tuple[str, bool], allowed: Sequence[Effect], repeats: bool
    ) -> PendingCommit:
        context, analysis, (text, trimmed) = self._context, self._analysis, output
        effects = [effect for effect in self._predicted if effect.kind == "rule"]
        if not allowed:
            effects += deletions_not_reached(self._predicted, run.changes, context.workspace)
        for path in context.redactor.but(access_of(allowed).read).found_in(text):
            reason = tr("The command's output holds a value from it.")
            effects.append(Effect("secret", context.workspace.show(path), reason, opens=Access(read=(str(path),))))
        if not repeats:
            effects += [effect for effect in run.blocked if effect.kind in REFUSED_KINDS]
            text += "".join(f"\n[Blocked, {effect.kind}: {effect.target}]" for effect in run.blocked)
        hints = ChangeHints(
            analysis.builds,
            analysis.explicit,
            analysis.named,
            self._is_authored,
            functools.partial(context.journal.made_by_command, view=run.changes.before),
            by_command=True,
        )
        # A background command that is stopped has done just what was asked.
        failed = run.exit_code != 0 and not isinstance(call.tool, StopProcess)
        shown = list(files_shown(text, analysis.named[:MAX_NAMED_FILES], run.changes.after)) if call.model_id else []
        note = "[Give a larger timeout_seconds, or set background.]" if self._timed_out else ""
        outcome = ToolOutcome(
            text,
            failed,
            run.exit_code,
            gives=lambda it: it in self._named_text,
            trimmed=trimmed,
            shown=shown,
            note=note,
        )
        commit = PendingCommit(context, call, run, hints, outcome, effects)
        commit.was_to_change = any(map(context.workspace.contains, named_paths(self._predicted, context.workspace)))
        return commit

    @functools.cached_property
    def _named_text(self) -> str:
        """Of the files that the command names and that are as they were before the conversation."""
        began = self._context.store.conversations.created(self._context.conversation)
        texts = []
        for path in self._analysis.named[:MAX_NAMED_FILES]:
            with contextlib.suppress(OSError):
                if path.is_file() and path.stat().st_ctime < began:
                    with path.open(errors="replace", encoding="utf-8") as file:
                        texts.append(file.read(MAX_NAMED_TEXT))
        return "\n".join(texts)


class PendingCommand(CallPlan):
    """A command that may not run before its verdict."""

    def __init__(
        self, runner: CommandRunner, backend: Backend, effects: Sequence[Effect], after: FileView | None
    ) -> None:
        self._runner, self._backend, self._after = runner, backend, after
        self.effects = effects
        self.is_exact = not effects

    def over(self, view: FileView) -> FileView:
        return self._after or view

    def changed_paths(self) -> Iterator[Path]:
        return named_paths(self.effects, self._runner.workspace)

    async def apply(self) -> CallPlan:
        self.reached_out = self.is_final = reaches_outside(access_of(self.effects))
        return await self._runner.run(self._backend, FileView(), self.effects)
