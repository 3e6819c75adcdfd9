"""One turn: ask the model, pass its calls through the approval pipeline, and repeat until it has no more."""

import hashlib
import secrets
from collections.abc import Awaitable, Callable

import msgspec

from yologate.approval.call import PendingCall
from yologate.approval.event_bus import EventBus
from yologate.approval.executor import MAX_OUTPUT, ToolExecutor
from yologate.approval.pending_requests import PendingRequests
from yologate.approval.result_formatting import CallResult
from yologate.conversation.context.system_prompt import SAID_MEANWHILE, SUBAGENT_TASK
from yologate.conversation.model_request import ModelRequester
from yologate.policy.wording import Wording
from yologate.protocol.events import Notice, Planned, Reply
from yologate.protocol.model import Completion, Message
from yologate.protocol.records import PlanStep
from yologate.store.parked import Deferral
from yologate.store.store import Store
from yologate.text.translation import tr
from yologate.tools.plan_and_subagents import RunningTurns

# Past any of these, the turn pauses and asks whether to go on.
MAX_STEPS = 100
MAX_TOKENS = 5_000_000
MAX_REPEATS = 5


class Turn:
    def __init__(
        self,
        store: Store,
        bus: EventBus,
        requests: PendingRequests,
        running: RunningTurns,
        requester: ModelRequester,
        executor: ToolExecutor,
        was_addressed: Callable[[], bool],
    ) -> None:
        """`was_addressed` tells whether the user has said more since it was last asked."""
        self._store, self._bus, self._requests, self._running = store, bus, requests, running.turns
        self._requester, self._executor, self._was_addressed = requester, executor, was_addressed
        self._conversation, self._model = executor.conversation, requester.model
        self._tokens = 0
        self._steps: list[str] = []
        self._is_ended_by_user = False

    async def run(self, between_steps: Callable[[], Awaitable[None]]) -> None:
        self._was_addressed()
        self._running[self._conversation] = self
        try:
            while True:
                completion = await self._complete()
                passed = await self._pass(self._executor, self._accept(completion))
                await between_steps()
                if not self._has_heard_more() and not (passed and await self._may_go_on(completion, passed)):
                    return
        finally:
            del self._running[self._conversation]

    def _has_heard_more(self) -> bool:
        if has_heard := self._was_addressed():
            self._executor.denials.clear()
            self._is_ended_by_user = False
        return has_heard

    def show_plan(self, steps: list[PlanStep]) -> None:
        self._bus.keep(Planned(steps, conversation=self._conversation))

    async def run_subagent(self, task: str) -> str:
        """It has a context of its own, and this turn's executor, mode and budget."""
        requester = self._requester.for_subagent(name := secrets.token_hex(4))
        executor, incoming = self._executor.for_reader(name), [Message("user", SUBAGENT_TASK + task)]
        del self._running[self._conversation]
        heard = 0
        try:
            while True:
                # They stay posted for the conversation's own model.
                said = [it for it in self._store.history.posted(self._conversation) if it.is_users_own]
                incoming += [Message("user", SAID_MEANWHILE + it.text) for it in said[heard:]]
                heard = len(said)
                completion = await requester.complete(incoming, requester.context.add_all)
                message, incoming = completion.message, []
                if not message.calls:
                    return message.text.strip() or "It ended without a word."
                executor.receive(calls := self._executor.parse(message.calls))
                passed = await self._pass(executor, calls)
                requester.context.add_all([message, *(it.message for it in passed)])
                if not await self._may_go_on(completion, passed):
                    return "The user stopped it before it had finished."
        finally:
            self._running[self._conversation] = self

    def _notice(self, text: str) -> None:
        self._bus.keep(Notice(text, conversation=self._conversation))

    async def _complete(self) -> Completion:
        history = self._store.history

        def admit(_: object) -> None:
            # With what was said since the step began, which then needs no step of its own.
            history.admit_posted(self._conversation)
            self._has_heard_more()

        try:
            return await self._requester.complete(history.posted(self._conversation), admit)
        except BaseException:
            if streamed := "".join(self._model.streamed):
                self._accept(Completion(Message("assistant", streamed)))
            raise
        finally:
            self._model.streamed = []

    async def _pass(self, executor: ToolExecutor, calls: list[PendingCall]) -> list[CallResult]:
        if not calls:
            return []
        return await executor.execute(calls, min(MAX_OUTPUT, self._requester.context_tokens // 2))

    def _accept(self, completion: Completion) -> list[PendingCall]:
        store, message = self._store, completion.message
        calls = self._executor.parse(message.calls)
        if not calls and not message.text.strip():
            self._notice(tr("The model ended its turn without a word."))
            return []
        with store.transaction():
            self._requester.context.add_all([message])
            self._executor.receive(calls)
            if message.text:
                self._bus.keep(Reply(message.text, conversation=self._conversation))
        if completion.cut_off:
            self._notice(tr("The model's reply was cut off at its length limit."))
        return calls

    async def _may_go_on(self, completion: Completion, passed: list[CallResult]) -> bool:
        if self._is_ended_by_user:
            return False
        # What the provider had cached costs about a tenth.
        self._tokens += completion.tokens.input - completion.tokens.cached * 9 // 10 + completion.tokens.output
        step = [(call.name, call.arguments) for call in completion.message.calls], [it.result.output for it in passed]
        self._steps.append(hashlib.blake2b(msgspec.json.encode(step)).hexdigest())
        # Twice as many steps are looked at, so that two that take turns are a loop too.
        if self._steps[-2 * MAX_REPEATS :].count(self._steps[-1]) >= MAX_REPEATS:
            headline = tr("The assistant is repeating itself. Go on?")
        elif len(self._steps) >= MAX_STEPS or self._tokens >= MAX_TOKENS:
            headline = tr(
                "This turn has taken {steps} steps and {tokens} tokens. Go on?",
                steps=len(self._steps),
                tokens=f"{self._tokens:,}",
            )
        else:
            return True
        self._tokens, self._steps = 0, []
        conversation = self._store.conversations.get(self._conversation)
        decision = await self._requests.ask(conversation, [], Deferral("model"), Wording(headline, tr("Go on")))
        self._is_ended_by_user = decision.outcome != "approved"
        if decision.outcome == "approved":
            self._requests.parked.supersede(self._conversation, Deferral("model"))
        elif decision.outcome != "parked":
            self._notice(tr("Stopped."))
        return not self._is_ended_by_user
