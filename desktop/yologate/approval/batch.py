"""Runs the calls of one model turn, in order, once each, behind one question."""

import asyncio
import dataclasses
import random
import time
from collections import deque
from collections.abc import Sequence

from yologate.approval.call import CallPlan, KnownOutcome, PendingCall
from yologate.approval.call_context import CallContext
from yologate.approval.confirmation import Confirmations
from yologate.approval.planner import Planner, failure
from yologate.approval.result_formatting import CallResult, ResultFormatter
from yologate.policy.verdict import SENDING_KINDS
from yologate.protocol.effects import REFUSED_KINDS, Effect
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Notice, Started
from yologate.protocol.records import Status
from yologate.text.translation import tr
from yologate.tools.tool import Tool, ToolOutcome
from yologate.workspace.changes import ConflictError, FileInUseError, FileView

# How often a call is tried while others keep changing its files.
QUICK_SECONDS, QUICK_TRIES, SLOW_TRIES = 10, 16, 3
_UNREPEATABLE = (*SENDING_KINDS, "tool", "use", "control")


def _what_landed(call: PendingCall) -> str:
    if call.plan is None:
        return tr("Nothing landed.")
    if call.plan.has_lasting_changes:
        text = tr("Only some of it could be taken back.")
    elif call.plan.reached_out:
        text = tr("No file changes landed, but what had been allowed may have happened outside the workspace.")
    else:
        text = tr("Nothing landed.")
    return f"{text} {call.plan.what_stays()}".strip()


class Batch:
    def __init__(
        self, context: CallContext, planner: Planner, confirmations: Confirmations, formatter: ResultFormatter
    ) -> None:
        self._context, self._planner, self._confirmations, self._formatter = context, planner, confirmations, formatter
        self._waiting: deque[PendingCall] = deque()
        self._passed: list[CallResult] = []
        self._yolo_let_through = False
        # After a failure, only reads run.
        self._has_failed = False
        self._has_parked = False
        self._skipped = 0
        self._release = context.caller.release

    async def run(self, calls: Sequence[PendingCall]) -> list[CallResult]:
        self._waiting.extend(calls)
        try:
            while self._waiting:
                call = self._waiting[0]
                if self._has_failed and (call.parked or not await self._planner.only_reads(call)):
                    self._skip()
                    continue
                call.is_next = True
                status, outcome = await self._pass(call)
                if call.was_parked_running:
                    status, outcome = "denied", self._after_parking_midway(call, status, outcome)
                changed = call.plan.tops() if call.plan and outcome.step else []
                try:
                    await call.drop_plan()
                except (YologateError, OSError) as error:
                    status, outcome = "failed", failure(error)
                outcome = await self._formatter.prepare(call, outcome)
                self._report(status, outcome)
                if status == "ok":
                    await self._confirmations.excuse(self._waiting, changed)
                elif status == "denied" and not call.is_unticked and not call.parked:
                    while self._waiting:
                        self._skip()
                else:
                    self._has_failed |= not call.is_unticked
                    await self._drop_plans(self._waiting)
            if self._skipped:
                text = tr("Calls skipped because one before them did not go through: {count}.", count=self._skipped)
                self._context.bus.keep(Notice(text, conversation=self._context.conversation))
        except asyncio.CancelledError:
            await self._report_stop()
            raise
        finally:
            await self._drop_plans(calls)
        return self._passed

    def _after_parking_midway(self, call: PendingCall, status: Status, outcome: ToolOutcome) -> ToolOutcome:
        """Its attempt was refused, and it has ended. Only now is it known whether all of it could be taken back."""
        is_taken_back = status == "denied" and call.plan is not None and not call.plan.is_final
        self._confirmations.note_half_run(call, call.is_half_run or not is_taken_back)
        if status != "denied":
            return dataclasses.replace(outcome, text=f"{outcome.text.rstrip()}\n{call.denial}".lstrip())
        output, trimmed = call.capture.so_far() if call.capture else ("", False)
        return ToolOutcome(f"{output.rstrip()}\n{outcome.text}".lstrip(), trimmed=trimmed)

    async def _pass(self, call: PendingCall) -> tuple[Status, ToolOutcome]:
        self._show_started(call)
        conflicts, began = 0, time.monotonic()
        while True:
            try:
                if ended := await self._advance(call):
                    return ended
            except ConflictError as error:
                conflicts += 1
                is_slow = time.monotonic() - began > QUICK_SECONDS
                # Each further try would put the same question again.
                is_futile = isinstance(error, FileInUseError) and bool(call.approved)
                is_last = is_futile or conflicts >= (SLOW_TRIES if is_slow else QUICK_TRIES)
                if is_last or (call.plan and call.plan.is_final):
                    has_happened = call.plan and (call.plan.reached_out or call.plan.has_lasting_changes)
                    is_partial = call.plan and call.plan.has_lasting_changes
                    text = tr("Someone else changed its files meanwhile.") if is_partial else str(error)
                    text = f"{text} {_what_landed(call)}" if has_happened else text
                    return "failed", ToolOutcome(text, failed=True)
                call.approved.clear()
                call.has_started = False
                await self._drop_plans(self._waiting)
                await asyncio.sleep(random.uniform(0, 0.01 * conflicts))
            except Exception as error:
                return "failed", failure(error)

    async def _advance(self, call: PendingCall) -> tuple[Status, ToolOutcome] | None:
        """Takes the next call one move further."""
        if not call.has_started:
            await self._confirmations.check_files(self._waiting)
        if call.denial:
            if call.plan:
                await call.plan.withhold()
            return "denied", ToolOutcome(f"{call.denial} {_what_landed(call)}")
        if call.plan is None or not call.plan.is_kept:
            await self._drop_plans(self._waiting if call.plan is None else [call])
            call.plan = await self._planner.plan(call, FileView(), is_exact=True)
        plan = call.plan
        # A Stop from during the planning strikes here. Then nothing is awaited until the verdict is acted on.
        await asyncio.sleep(0)
        self._confirmations.check_hotkey(call)
        verdict = self._confirmations.verdict(call, plan.effects)
        if verdict == "refuse":
            await plan.withhold()
            call.by, call.via, call.effects = "gate", "", list(plan.effects)
            why = " ".join(f"{it.target}: {it.reason}" for it in plan.effects if it.kind in REFUSED_KINDS)
            return "refused", ToolOutcome(f"{tr('This is refused in every mode.')} {why} {_what_landed(call)}")
        if verdict == "ask" or call.denial:
            if not self._confirmations.deny_repeat(call, plan.effects):
                await self._ask(call, plan)
            return None
        if release := self._release:
            self._release = None
            call.set_running(self._context.store, False)
            await release()
            return None
        return await self._apply(call, plan)

    async def _apply(self, call: PendingCall, plan: CallPlan) -> tuple[Status, ToolOutcome] | None:
        if plan.effects and not call.approved:
            call.by, self._yolo_let_through = "yolo", True
        call.has_started = True
        call.set_running(self._context.store, True)
        result = await plan.apply()
        # What a run really did takes the place of what was predicted in the workspace.
        call.effects = [*(it for it in call.effects if not it.undoable and it not in plan.effects), *plan.effects]
        if isinstance(result, ToolOutcome):
            return ("failed" if result.failed else "ok"), result
        call.is_half_run |= plan.reached_out or any(it.kind in _UNREPEATABLE for it in plan.effects)
        call.plan = await self._planner.with_rules(call, result)
        call.plan.is_kept = True
        return None

    async def _ask(self, call: PendingCall, plan: CallPlan) -> None:
        await plan.withhold()
        # A run that was thrown away, or can be, leaves the call as good as not started.
        call.has_started &= plan.is_final
        call.is_half_run |= plan.is_final
        asked = [(call, plan.effects), *await self._look_ahead(plan)]
        for waiting in self._waiting:
            waiting.set_running(self._context.store, waiting is call and plan.has_lasting_changes)
        covered = await self._changes_through([it for it, _ in asked])
        # The mode may have changed while the later calls ran on an overlay.
        if self._confirmations.verdict(call, plan.effects) == "ask":
            planned = (effect for it in self._waiting if it.plan for effect in it.plan.effects)
            await self._confirmations.put(asked, covered, [it for it in planned if it.kind == "move" and it.source])

    async def _changes_through(self, asked: Sequence[PendingCall]) -> list[PendingCall]:
        """With the changes between them, on whose result the later ones were planned, so which are parked with them."""
        calls = list(self._waiting)[: self._waiting.index(asked[-1]) + 1]
        return [it for it in calls if it in asked or not (it.denial or await self._planner.only_reads(it))]

    async def _look_ahead(self, plan: CallPlan) -> list[tuple[PendingCall, Sequence[Effect]]]:
        """Plans each later call on the result of those before it, and gives those that need a yes."""
        asked: list[tuple[PendingCall, Sequence[Effect]]] = []
        view, is_exact, authored = FileView(), True, set[str]()
        has_failed = self._has_failed or plan.fails
        for call in list(self._waiting)[1:]:
            if call.denial or (has_failed and not await self._planner.only_reads(call)):
                continue
            view, is_exact, authored = plan.over(view), is_exact and plan.is_exact, authored | plan.authored
            if call.plan is None or not call.plan.is_kept:
                await call.drop_plan()
                self._show_started(call)
                try:
                    call.plan = await self._planner.plan(call, view, is_exact, authored)
                except ConflictError:
                    break
                call.plan.is_kept &= is_exact
            plan, effects = call.plan, call.plan.effects
            has_failed |= plan.fails and is_exact
            is_uncertain = isinstance(plan, KnownOutcome) and not is_exact
            if is_uncertain and isinstance(call.tool, Tool) and not call.tool.reads_only:
                # It may need a file that a command before it has yet to make.
                effects = [await self._planner.guess(call.tool, view)]
            verdict = self._confirmations.verdict(call, effects)
            if verdict == "refuse" or (verdict == "ask" and self._confirmations.deny_repeat(call, effects)):
                break
            if verdict == "ask":
                asked.append((call, effects))
        return asked

    @staticmethod
    async def _drop_plans(calls: Sequence[PendingCall]) -> None:
        for call in list(calls):
            await call.drop_plan()

    def _skip(self) -> None:
        call = self._waiting[0]
        if call.denial:
            self._report("denied", ToolOutcome(f"{call.denial} {_what_landed(call)}"))
        else:
            call.by, call.via = "gate", ""
            self._skipped += 1
            outcome = ToolOutcome(tr("Not run, since a call before it did not go through."))
            if self._has_parked:
                note = "This call is not parked. Make it again if it does not depend on the one that is."
                outcome = ToolOutcome(tr("Not run, since a call before it is parked."), note=note)
            self._report("skipped", outcome)

    async def _report_stop(self) -> None:
        while self._waiting:
            call = self._waiting[0]
            if call.is_running:
                output, trimmed = call.capture.so_far() if call.capture else ("", False)
                text = tr("Stopped while it ran, so it may have happened in part.")
                outcome = ToolOutcome(f"{output.rstrip()}\n{text}" if output.strip() else text, trimmed=trimmed)
                self._report("failed", await self._formatter.prepare(call, outcome))
            else:
                call.by = "gate"
                self._report("skipped", ToolOutcome(tr("Stopped before it ran.")))

    def _show_started(self, call: PendingCall) -> None:
        summary = self._context.redactor.redact(call.record.summary)
        self._context.bus.publish(Started(call.id, call.record.tool, summary, conversation=self._context.conversation))

    def _report(self, status: Status, outcome: ToolOutcome) -> None:
        if self._waiting[0].parked and status == "denied":
            status, self._has_parked = "skipped", True
        # Safe mode would have asked once for the batch.
        saved = len(self._waiting) == 1 and self._yolo_let_through and not self._confirmations.were_put
        passed, kept = self._formatter.record(self._waiting[0], status, outcome, saved)
        self._waiting.popleft()
        self._passed.append(passed)
        self._context.bus.publish(kept)
