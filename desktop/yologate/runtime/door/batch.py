"""The door itself: the calls of one model turn, in order, once each, behind one question."""

import asyncio
import dataclasses
import random
import time
from collections import deque
from collections.abc import Sequence

from msgspec.structs import replace

from yologate.gate.fetches import urls_in
from yologate.gate.verdict import judge
from yologate.host.language import tr
from yologate.host.threads import to_the_end
from yologate.protocol.effects import REFUSED_KINDS, Effect
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Notice, Result, Started
from yologate.protocol.records import Status
from yologate.runtime.door.background import Background
from yologate.runtime.door.bench import Bench
from yologate.runtime.door.call import Call, Known, Plan
from yologate.runtime.door.foresight import access_of
from yologate.runtime.door.planner import Planner, failure
from yologate.runtime.door.questions import Denials, Questions, redacted
from yologate.runtime.door.results import clip, record, result_of
from yologate.tools.tool import Outcome, Tool
from yologate.workspace.backend import ConflictError
from yologate.workspace.changes import View

# How often a call is tried while others keep changing its files.
QUICK_SECONDS, QUICK_TRIES, SLOW_TRIES = 10, 16, 3

# Less text than this is not worth a thread.
SMALL_OUTPUT = 4096


def _what_landed(call: Call) -> str:
    if call.plan and call.plan.reached_out:
        return tr("No file changes landed, but what had been allowed may have happened outside the workspace.")
    return tr("Nothing landed.")


@dataclasses.dataclass(frozen=True)
class Passed:
    result: Result
    # Redacted, but not trimmed to fit the model.
    output: str


class Batch:
    def __init__(self, bench: Bench, background: Background, denials: Denials, output_limit: int) -> None:
        self._bench, self._services, self._output_limit = bench, bench.services, output_limit
        self._questions = Questions(bench, denials)
        self._planner = Planner(bench, background, self._questions.put_attempt, output_limit)
        self._waiting: deque[Call] = deque()
        self._passed: list[Passed] = []
        self._yolo_let_through = False
        self._release = bench.caller.release

    async def run(self, calls: Sequence[Call]) -> list[Passed]:
        self._waiting.extend(calls)
        try:
            while self._waiting:
                call = self._waiting[0]
                call.is_next = True
                status, outcome = await self._pass(call)
                changed = call.plan.tops() if call.plan and outcome.step else []
                try:
                    await call.drop_plan()
                except (YologateError, OSError) as error:
                    status, outcome = "failed", failure(error)
                outcome = await self._without_secrets(call, outcome)
                self._report(status, outcome)
                if status == "ok":
                    await self._questions.excuse(self._waiting, changed)
                elif call.is_unticked:
                    await self._drop_plans(self._waiting)
                else:
                    self._skip_the_rest()
        except asyncio.CancelledError:
            self._report_stop()
            raise
        finally:
            await self._drop_plans(calls)
        return self._passed

    async def _pass(self, call: Call) -> tuple[Status, Outcome]:
        self._show_started(call)
        conflicts, began = 0, time.monotonic()
        while True:
            try:
                if ended := await self._advance(call):
                    return ended
            except ConflictError as error:
                conflicts += 1
                is_slow = time.monotonic() - began > QUICK_SECONDS
                if conflicts >= (SLOW_TRIES if is_slow else QUICK_TRIES) or (call.plan and call.plan.is_final):
                    reached_out = call.plan and call.plan.reached_out
                    return "failed", Outcome(
                        f"{error} {_what_landed(call)}" if reached_out else str(error), failed=True
                    )
                call.approved.clear()
                call.has_started = False
                await self._drop_plans(self._waiting)
                await asyncio.sleep(random.uniform(0, 0.01 * conflicts))
            except Exception as error:
                return "failed", failure(error)

    async def _advance(self, call: Call) -> tuple[Status, Outcome] | None:
        """Takes the next call one move further."""
        if not call.has_started:
            await self._questions.check_files(self._waiting)
        if call.denial:
            return "denied", Outcome(f"{call.denial} {_what_landed(call)}")
        if call.plan is None or not call.plan.is_kept:
            await self._drop_plans(self._waiting if call.plan is None else [call])
            call.plan = await self._planner.plan(call, View(), is_exact=True)
        plan = call.plan
        # A Stop from during the planning strikes here. Then nothing is awaited until the verdict is acted on.
        await asyncio.sleep(0)
        self._questions.check_hotkey(call)
        verdict = judge(plan.effects, self._bench.is_yolo, call.approved)
        if verdict == "refuse":
            call.by, call.via, call.effects = "gate", "", list(plan.effects)
            why = " ".join(f"{it.target}: {it.reason}" for it in plan.effects if it.kind in REFUSED_KINDS)
            return "refused", Outcome(f"{tr('This is refused in every mode.')} {why} {_what_landed(call)}")
        if verdict == "ask" or call.denial:
            if not self._questions.deny_repeat(call, plan.effects):
                await self._ask(call, plan)
            return None
        if release := self._release:
            self._release = None
            call.set_running(self._services.store, False)
            await release()
            return None
        return await self._apply(call, plan)

    async def _apply(self, call: Call, plan: Plan) -> tuple[Status, Outcome] | None:
        if plan.effects and not call.approved:
            call.by, self._yolo_let_through = "yolo", True
        call.has_started = True
        call.set_running(self._services.store, True)
        result = await plan.apply()
        # What a run really did takes the place of what was foreseen in the workspace.
        call.effects = [*(it for it in call.effects if not it.undoable and it not in plan.effects), *plan.effects]
        if isinstance(result, Outcome):
            return ("failed" if result.failed else "ok"), result
        call.plan = await self._planner.with_rules(call, result)
        call.plan.is_kept = True
        return None

    async def _ask(self, call: Call, plan: Plan) -> None:
        await plan.withhold()
        # A run that was thrown away, or can be, leaves the call as good as not started.
        call.has_started &= plan.is_final
        asked = [(call, plan.effects), *await self._look_ahead(plan)]
        for waiting in self._waiting:
            waiting.set_running(self._services.store, False)
        # The mode may have changed while the later calls were rehearsed.
        if judge(plan.effects, self._bench.is_yolo, call.approved) == "ask":
            await self._questions.put(asked)

    async def _look_ahead(self, plan: Plan) -> list[tuple[Call, Sequence[Effect]]]:
        """Plans each later call on the result of those before it, and gives those that need a yes."""
        asked: list[tuple[Call, Sequence[Effect]]] = []
        view, is_exact, authored = View(), True, set[str]()
        for call in list(self._waiting)[1:]:
            if plan.fails and is_exact:
                break
            if call.denial:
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
            if isinstance(plan, Known) and not is_exact and isinstance(call.tool, Tool) and not call.tool.reads_only:
                # It may need a file that a command before it has yet to make.
                effects = [await self._planner.guess(call.tool, view)]
            verdict = judge(effects, self._bench.is_yolo, call.approved)
            if verdict == "refuse" or (verdict == "ask" and self._questions.deny_repeat(call, effects)):
                break
            if verdict == "ask":
                asked.append((call, effects))
        return asked

    @staticmethod
    async def _drop_plans(calls: Sequence[Call]) -> None:
        for call in list(calls):
            await call.drop_plan()

    def _skip_the_rest(self) -> None:
        skipped = sum(not call.denial for call in self._waiting)
        while self._waiting:
            call = self._waiting[0]
            if call.denial:
                self._report("denied", Outcome(f"{call.denial} {_what_landed(call)}"))
            else:
                call.by, call.via = "gate", ""
                self._report("skipped", Outcome(tr("Not run, since a call before it did not go through.")))
        if skipped:
            text = tr("Calls skipped because one before them did not go through: {count}.", count=skipped)
            self._services.hub.keep(Notice(text, conversation=self._bench.conversation))

    def _report_stop(self) -> None:
        while self._waiting:
            if self._waiting[0].is_running:
                self._report("failed", Outcome(tr("Stopped while it ran, so it may have happened in part.")))
            else:
                self._waiting[0].by = "gate"
                self._report("skipped", Outcome(tr("Stopped before it ran.")))

    def _show_started(self, call: Call) -> None:
        summary = self._bench.redactor.redact(call.record.summary)
        self._services.hub.publish(Started(call.id, call.record.tool, summary, conversation=self._bench.conversation))

    async def _without_secrets(self, call: Call, outcome: Outcome) -> Outcome:
        """Also notes the addresses that it gives."""
        bench, gives = self._bench, outcome.gives

        def work() -> Outcome:
            text = bench.redactor.but(access_of(call.approved).read).redact(outcome.text)
            if gives and (given := [url for url in urls_in(text) if gives(url)]):
                bench.facts.add("url", given)
            return dataclasses.replace(outcome, text=text)

        return work() if len(outcome.text) < SMALL_OUTPUT else await to_the_end(work)

    def _report(self, status: Status, outcome: Outcome) -> None:
        bench, call, output = self._bench, self._waiting[0], outcome.text
        result = replace(
            result_of(
                call.record._replace(summary=bench.redactor.redact(call.record.summary)),
                status,
                clip(output, self._output_limit),
                [redacted(effect, bench.redactor) for effect in call.effects],
            ),
            trimmed=outcome.trimmed or len(output) > self._output_limit,
            exit_code=outcome.exit_code,
            step=outcome.step,
            workspace=str(bench.workspace.root),
        )
        # Safe mode would have asked once for the batch.
        saved = len(self._waiting) == 1 and self._yolo_let_through and not self._questions.were_put
        is_ours = not bench.caller.agent_turn
        kept = record(self._services.store, call.record, result, call.by, call.via, saved, outcome.pictures, is_ours)
        self._waiting.popleft()
        self._passed.append(Passed(result, output))
        self._services.hub.publish(kept)
