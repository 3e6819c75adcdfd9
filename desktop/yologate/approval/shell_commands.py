"""Plans a shell command: runs it on an overlay first where possible, or else judges it before and after it runs."""

import asyncio
import copy
import dataclasses
import functools
import os
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from yologate.approval.background_commands import (
    BackgroundCommands,
    BackgroundProcess,
    ListedCommand,
    ends_early,
    withheld,
)
from yologate.approval.call import CallPlan, KnownOutcome, PendingCall
from yologate.approval.call_context import CallContext
from yologate.approval.command_access import REQUEST_KINDS, CommandAccess, with_hosts_of
from yologate.approval.command_notes import files_shown, text_from_before
from yologate.approval.command_plans import FinishedCommand, PendingCommand
from yologate.approval.external_calls import ExternalCommand
from yologate.approval.held_changes import HeldChanges
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.approval.output_capture import OutputCapture
from yologate.approval.predicted_effects import (
    access_of,
    can_run_first,
    deletions_not_reached,
    effects_before_running,
    named_paths,
    only_reads,
    reaches_outside,
    running,
    with_remembered,
)
from yologate.approval.shell_state import StateReport, may_change_state
from yologate.config.credential_variables import command_environment
from yologate.network.addresses import is_loopback
from yologate.platform.threads import to_the_end
from yologate.policy.changes.hints import ChangeHints
from yologate.policy.shell.analysis import analyse
from yologate.policy.shell.command_summary import summarise
from yologate.protocol.effects import REFUSED_KINDS, Access, Effect
from yologate.protocol.events import Output
from yologate.sandbox.backend import Backend, CommandJob, CommandRun, RunAgainError, UncontainableError, abandon
from yologate.sandbox.backend_choice import has_background
from yologate.text.translation import tr
from yologate.tools.path_suggestions import some
from yologate.tools.shell import StopProcess
from yologate.tools.tool import ShellCommand, ToolOutcome
from yologate.workspace.changes import FileView
from yologate.workspace.temporary_files import TemporaryFiles

# How many are read to tell whether an address in the output is from the user's own files.
MAX_NAMED_FILES = 20


def _blocked(run: CommandRun) -> str:
    return "".join(f"\n[Blocked, {effect.kind}: {effect.target}]" for effect in run.blocked)


def _has_failed(call: PendingCall, run: CommandRun) -> bool:
    """A background command that is stopped has done just what was asked."""
    return run.exit_code != 0 and not isinstance(call.tool, StopProcess)


async def _stop_with(proposal: ShellCommand, job: CommandJob) -> None:
    if isinstance(proposal, ExternalCommand):
        await proposal.stop.wait()
        job.stop.set()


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
        self._state = copy.deepcopy(proposal.state if isinstance(proposal, ExternalCommand) else background.shell_state)
        self._lost_folder = "" if os.path.isdir(self._state.folder) else self._state.folder
        self._text = self._state.prefix(self._command) + self._command
        self._environment = {**context.environment, "TMPDIR": str(TemporaryFiles(context.workspace).folder())}
        self._analysis = analyse(
            self._text,
            context.workspace,
            view,
            environment=self._environment,
            may_fetch=context.fetches.is_plain,
            is_authored=is_authored,
        )
        self._named = list(filter(context.workspace.contains, self._analysis.named))[:MAX_NAMED_FILES]
        self._predicted = [
            *self._analysis.effects,
            *context.rules.about_commands(self._analysis.commands),
            *context.rules.about_call(call.record.tool, (), (), context.workspace),
        ]
        self._access = CommandAccess(context, call, proposal)
        # Effects of its text that wait for a trial run to show what a yes to them has to open.
        self._deferred: list[Effect] = []
        self._fetched_from_loopback = self._timed_out = False
        self._report: StateReport | None = None
        self.only_reads = only_reads(self._predicted) and not proposal.background

    async def _backend(self, access: Access) -> Backend:
        """An overlay serves only a plain foreground command, and none beside a server, whose files it would miss."""
        if access.uncontained:
            return (await self._workspaces.containment("none")).backend
        backend = (await self._workspaces.containment()).backend
        if backend.copy_on_write and (self._proposal.background or access.write or has_background(self.workspace)):
            return (await self._workspaces.containment("snapshot")).backend
        return backend

    async def plan(self, view: FileView, is_exact: bool) -> CallPlan:
        backend = await self._backend(Access())
        if backend.holds_changes and has_background(self.workspace):
            # The run will show whose process it is.
            self._predicted = [effect for effect in self._predicted if effect not in self._analysis.signals]
            self._predicted += [running(self._command)] * bool(self._analysis.signals)
        predict = functools.partial(self._access.predicted, self._text, self._predicted, backend.is_sandboxed)
        self._predicted = await asyncio.to_thread(predict)
        if is_exact and self._analysis.lacks_access and self._can_try_first(backend):
            self._deferred = [it for it in self._predicted if it.kind in REQUEST_KINDS]
            self._predicted = [it for it in self._predicted if it not in self._deferred]
        if is_exact and can_run_first(self._predicted, backend):
            plan = await self.run(backend, view, ())
            # A server on this computer has not seen what the earlier calls will change.
            if self._fetched_from_loopback and not self._call.is_next:
                plan.is_kept = plan.is_exact = plan.fails = False
        else:
            plan = self._before_running(backend)
        plan.is_exact &= not may_change_state(self._command)
        return plan

    def _can_try_first(self, backend: Backend) -> bool:
        """Whether nothing else would ask before it runs."""
        others = [it for it in self._predicted if it.kind not in REQUEST_KINDS]
        if self._proposal.background or any(it.opens.uncontained for it in self._predicted):
            return False
        is_quiet = self._context.verdict([it for it in others if it.kind != "unknown"], ()) == "allow"
        return can_run_first(others, backend) or (
            backend.holds_changes and self._context.is_yolo() and is_quiet and self._call.is_next
        )

    async def _ask_about(self, call: PendingCall, effect: Effect) -> bool:
        return await self._ask(call, await asyncio.to_thread(self._access.vetted, effect))

    async def _ask_in_background(self, effect: Effect) -> bool:
        """A background command outlives its call, and a no to one of its attempts is not a no to the next."""
        return await self._ask_about(PendingCall(self._call.record, self._call.tool), effect)

    def _may_fetch(self, url: str) -> bool:
        self._fetched_from_loopback |= is_loopback(urlsplit(url).hostname or "")
        return self._context.fetches.is_plain(url)

    def _before_running(self, backend: Backend, more: Sequence[Effect] = ()) -> CallPlan:
        context, predicted = self._context, [*self._predicted, *more]
        is_allowed = functools.partial(context.facts.has, "command")
        effects = effects_before_running(self._command, predicted, backend, context.is_yolo(), is_allowed)
        return PendingCommand(
            self.workspace, functools.partial(self.run, backend, FileView()), effects, self._analysis.after
        )

    def _capture(self, access: Access) -> OutputCapture:
        context, id = self._context, self._call.id
        return OutputCapture(
            context.redactor.but(access.read),
            lambda text: context.bus.publish(Output(id, text, conversation=context.conversation)),
            context.caller.wants_all_output,
        )

    def _hints(self, before: FileView) -> ChangeHints:
        analysis, made = self._analysis, functools.partial(self._context.journal.made_by_command, view=before)
        return ChangeHints(analysis.builds, analysis.explicit, analysis.named, self._is_authored, made, by_command=True)

    def _in_background(self, job: CommandJob, capture: OutputCapture) -> tuple[CommandJob, HeldChanges, list[int]]:
        """With what records its changes, and the ports that it will listen on."""
        context, ports = self._context, list[int]()
        held = HeldChanges(context, self._call, self._hints, self._ask_in_background)
        job = dataclasses.replace(
            job,
            on_output=capture.add,
            ask=self._ask_in_background,
            confirm=held.confirm,
            holds_every_change=bool(context.rules.rules or context.rules.mistake or context.caller.guards),
            background=True,
            is_repeatable=False,
            record=held.record,
            on_ports=functools.partial(self._background.set_ports, ports),
        )
        return job, held, ports

    async def _job(self, view: FileView, allowed: Sequence[Effect], capture: OutputCapture) -> CommandJob:
        context, proposal, carried = self._context, self._proposal, dict[str, str]()
        is_followed = proposal.last_folder if isinstance(proposal, ExternalCommand) else may_change_state(self._command)
        self._report = StateReport(capture.add) if is_followed and not proposal.background else None
        prefix = self._state.prefix(self._command, carried) + (
            self._report.script(self._command) if self._report else ""
        )
        ask, access = functools.partial(self._ask_about, self._call), access_of(allowed)
        held = HeldChanges(context, self._call, self._hints, ask)
        parsed = await asyncio.to_thread(summarise, self._text, context.workspace.root, view)
        parsed.only_reads = self.only_reads
        opened = command_environment(context.caller.environment, access.load) if access.load else {}
        return CommandJob(
            prefix + self._command,
            context.workspace,
            self._report.take if self._report else capture.add,
            view,
            context.conversation,
            environment={**self._environment, **opened, "TMPDIR": self._environment["TMPDIR"], **carried},
            may_fetch=self._may_fetch,
            withheld=self._access.withheld,
            allowed=access,
            ask=ask,
            is_repeatable=not reaches_outside(access),
            is_permitted=self._access.is_permitted,
            secret_in=self._access.secret_finder(allowed),
            logins=self._access.logins,
            text=self._text,
            on_start=functools.partial(setattr, self._call, "can_take_back"),
            confirm=held.confirm,
            record_lasting=held.record_lasting,
            own_ports=self._own_ports,
            parsed=parsed,
        )

    async def run(self, backend: Backend, view: FileView, allowed: Sequence[Effect]) -> CallPlan:
        call, proposal, access = self._call, self._proposal, access_of(allowed := self._access.for_run(allowed))
        if access.uncontained or (backend.copy_on_write and self._call.is_next):
            backend = await self._backend(access)
        if call.capture and call.capture.recent:
            self._context.bus.publish(Output(call.id, "", restarts=True, conversation=self._context.conversation))
        capture = call.capture = self._capture(access)
        job, held = await self._job(view, allowed, capture), None
        if proposal.background:
            job, held, ports = self._in_background(job, capture)
        call.set_running(self._context.store, True)
        timer = asyncio.get_running_loop().call_later(proposal.seconds, job.stop.set)
        stopping = asyncio.create_task(_stop_with(proposal, job))
        run: CommandRun | None
        try:
            if held and not isinstance(proposal, ExternalCommand):
                task = asyncio.create_task(withheld(backend.run(job)))
                if not await ends_early(task):
                    id = self._keep(task, job, capture, held, ports, allowed)
                    return KnownOutcome(
                        ToolOutcome(f"{capture.take()[0]}\n[Running in the background as {id}.]".lstrip())
                    )
                run = task.result()
            elif held:
                with self._background.listing(call.id, ListedCommand(self._shown_command, job.stop, capture, ports)):
                    run = await backend.run(job)
            else:
                run = await backend.run(job)
        except RunAgainError:
            run = None
        except UncontainableError as error:
            return await self._fall_back(backend, str(error), allowed)
        finally:
            timer.cancel()
            stopping.cancel()
            self._end_output(capture, job, timer)
        if run is None:
            return await self.run(backend, view, allowed)
        return await self._after_running(call, backend, job, run, capture, allowed, held)

    def _end_output(self, capture: OutputCapture, job: CommandJob, timer: asyncio.TimerHandle) -> None:
        # Without this, the last words of a command that was ended could be half a secret.
        if was_stopped := job.stop.is_set() or bool((task := asyncio.current_task()) and task.cancelling()):
            capture.stop_showing(was_stopped)
        self._timed_out = job.stop.is_set() and asyncio.get_running_loop().time() >= timer.when() - 0.1
        if self._timed_out:
            capture.add(f"\n[Stopped at its time limit of {self._proposal.seconds:g} s.]\n".encode())
        if not self._background.has(capture):
            capture.stop_showing()

    async def _fall_back(self, backend: Backend, reason: str, allowed: Sequence[Effect]) -> CallPlan:
        opened = [effect for effect in allowed if effect.opens != Access() and effect not in self._predicted]
        if backend.copy_on_write:
            plan = self._before_running((await self._workspaces.containment("snapshot")).backend, opened)
            plan.is_kept = True
            return plan
        reason = tr("{cause} It would run with no walls, and undo may not take it back.", cause=reason)
        return self._before_running(backend, [Effect("unknown", self._command, reason, opens=Access(uncontained=True))])

    def _keep(
        self,
        task: "asyncio.Task[CommandRun]",
        job: CommandJob,
        capture: OutputCapture,
        held: HeldChanges,
        ports: list[int],
        allowed: Sequence[Effect],
    ) -> str:
        """Gives its id as a background command."""

        async def finish(call: PendingCall) -> CallPlan:
            return await self._after_running(call, None, job, await task, capture, allowed, held)

        capture.recent = (self._call.capture or capture).recent
        process = BackgroundProcess(self._shown_command, job.stop, capture, ports, task, finish)
        return self._background.add(self._call.record, process)

    @property
    def _shown_command(self) -> str:
        return self._context.redactor.redact(self._call.record.summary)

    def _after_landing(self, job: CommandJob, run: CommandRun, allowed: Sequence[Effect]) -> str:
        """Gives a note for the model."""
        notes, state = [], self._background.shell_state
        if self._lost_folder:
            notes.append(f"[{self._lost_folder} is gone, so this started in {self.workspace.root}.]")
            state.folder = ""
        if self._report and isinstance(self._proposal, ExternalCommand) and self._proposal.last_folder:
            self._proposal.last_folder.path = os.fsencode(self._report.folder)
        elif self._report:
            self._report.apply(state, self.workspace.root)
            if state.folder != self._state.folder:
                notes.append(f"[The next command starts in {state.folder or self.workspace.root}.]")
        if run.keep_running:
            job, held, ports = self._in_background(job, capture := self._capture(access_of(allowed)))
            id = self._keep(run.keep_running(job), job, capture, held, ports, allowed)
            notes.append(f"[What it left running goes on in the background as {id}.]")
        elif run.was_cut_short:
            notes.append("[What it left running was ended, and it cannot be run twice. Start that again.]")
        return "\n".join(notes)

    async def _after_running(
        self,
        call: PendingCall,
        backend: Backend | None,
        job: CommandJob,
        run: CommandRun,
        capture: OutputCapture,
        allowed: Sequence[Effect],
        held: HeldChanges | None,
    ) -> CallPlan:
        """`held` is given for a background command, which never runs again."""
        if held and run.is_final:
            text, trimmed = capture.so_far()
            notices = [*run.notices, *await to_the_end(lambda: self._access.stand_ins_note(job, run))]
            text = "\n".join([(text + _blocked(run)).rstrip("\n"), *notices]).lstrip("\n")
            outcome = ToolOutcome(text, _has_failed(call, run), run.exit_code, held.step, trimmed=trimmed)
            return KnownOutcome(dataclasses.replace(outcome, note="\n".join(held.notes)))
        try:
            run.blocked = await to_the_end(lambda: self._access.still_needed(job, run))
            blocked = [effect for effect in run.blocked if effect not in allowed]
            repeats = not held and bool(blocked) and not run.reached_out and not call.denial
            commit = await to_the_end(lambda: self._finished_command(call, run, capture.so_far(), allowed, repeats))
        except BaseException:
            await abandon(run, job)
            raise
        commit.is_final |= held is not None
        commit.after_landing = lambda: self._after_landing(job, run, allowed)
        if backend is None or held:
            return commit
        commit.run_again = lambda: self.run(backend, FileView(), allowed)
        if repeats:
            await commit.withhold()
        if not repeats or commit.is_final:
            commit.add_output(_blocked(run) * repeats, [it for it in blocked if repeats and it.kind in REFUSED_KINDS])
            return commit
        # Its changes are shown with the question, but only those of the next run can be applied.
        await commit.discard()
        deferred, self._deferred = with_hosts_of(self._deferred, blocked), []
        opened = [it for it in allowed if it.opens != Access()]
        effects = [*opened, *deferred, *blocked, *commit.effects, running(self._command)]
        effects = with_remembered(dict.fromkeys(effects), functools.partial(self._context.facts.has, "command"))
        again = PendingCommand(self.workspace, functools.partial(self.run, backend, FileView()), effects, None)
        again.is_kept, again.notice = True, commit.what_stays()
        return again

    def _finished_command(
        self, call: PendingCall, run: CommandRun, output: tuple[str, bool], allowed: Sequence[Effect], repeats: bool
    ) -> FinishedCommand:
        context, (text, trimmed) = self._context, output
        effects = [effect for effect in self._predicted if effect.kind == "rule"]
        if not allowed:
            effects += deletions_not_reached(self._predicted, run.changes, context.workspace)
        if not repeats and not run.reached_out:
            effects += self._deferred
        call.effects += (it for it in self._access.permitted if it not in call.effects)
        exported = "\n".join(filter(None, self._state.variables.values()))
        text, showing = self._access.checked_output(text, access_of(allowed), run, exported)
        effects += showing
        if not repeats:
            effects += [effect for effect in run.blocked if effect.kind in REFUSED_KINDS]
            text += _blocked(run)
        shown = list(files_shown(text, self._named, run.changes.after)) if call.model_id else []
        note = "[Give a larger timeout_seconds, or set background.]" if self._timed_out else ""
        if run.exit_code and run.reached_out and (names := some(list(self._access.withheld), 5)):
            note += f"[These variables held stand-ins: {names}. To ask for one, start the command with `: $NAME;`.]"
        began = context.store.conversations.created(context.conversation)
        users_text = functools.cache(lambda: text_from_before(self._named, began))
        outcome = ToolOutcome(
            text,
            _has_failed(call, run),
            run.exit_code,
            gives=lambda it: it in users_text(),
            trimmed=trimmed,
            shown=shown,
            note=note,
        )
        commit = FinishedCommand(context, call, run, self._hints(run.changes.before), outcome, effects)
        # A backup or a build that was given a secret may hold it.
        given = {context.workspace.show(Path(path)) for path in (*access_of(allowed).paths, *run.loaded)}
        commit.effects = [it for it in commit.effects if it.kind != "secret" or it.source not in given]
        commit.was_to_change = any(map(context.workspace.contains, named_paths(self._predicted, context.workspace)))
        return commit
