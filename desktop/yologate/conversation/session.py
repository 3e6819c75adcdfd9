"""One conversation's work, done one piece at a time."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from typing import TypeVar

from yologate.approval.background_commands import BackgroundCommands
from yologate.approval.call import PendingCall
from yologate.approval.call_context import Caller
from yologate.approval.event_bus import EventBus
from yologate.approval.executor import ToolExecutor
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.approval.pending_requests import PendingRequests
from yologate.approval.result_formatting import CallResult
from yologate.conversation.context.messages import ModelContext, StoredContext
from yologate.conversation.model_request import ModelRequester
from yologate.conversation.modes import Modes
from yologate.conversation.recap import recapped
from yologate.conversation.service_host import ServiceHost
from yologate.conversation.turn import Turn
from yologate.protocol.events import Busy, Error, Idle, Notice
from yologate.store.store import Store
from yologate.text.error_messages import explained, unless_stopped
from yologate.text.translation import tr
from yologate.tools.plan_and_subagents import RunningTurns
from yologate.tools.shell import Shell, StopProcess
from yologate.tools.tool import Tool

T = TypeVar("T")
Work = Callable[[], Awaitable[object]]


class Session:
    def __init__(
        self,
        store: Store,
        bus: EventBus,
        requests: PendingRequests,
        modes: Modes,
        workspaces: OpenWorkspaces,
        services: ServiceHost,
        make_executor: Callable[[BackgroundCommands, Caller], ToolExecutor],
        make_requester: Callable[[ModelContext], ModelRequester],
        id: str,
    ) -> None:
        self._store, self._bus, self._requests, self._modes = store, bus, requests, modes
        self._workspaces, self._services = workspaces, services
        self._make_executor, self._make_requester, self.id = make_executor, make_requester, id
        self._context = StoredContext(store.history, id)
        self.background = BackgroundCommands(store, bus, id, self._collect)
        # The background commands from before the current piece of work.
        self._earlier: list[str] = []
        self._queue: deque[Work] = deque()
        self._interjected: deque[Work] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._current: asyncio.Future[object] | None = None
        self._is_addressed = False

    @property
    def is_busy(self) -> bool:
        return self._worker is not None

    @property
    def backlog(self) -> int:
        return len(self._queue)

    def enqueue(self, work: Work) -> None:
        self._queue.append(work)
        if self._worker is None:
            self._bus.publish(Busy(conversation=self.id))
            self._worker = asyncio.create_task(self._work())

    async def perform(self, work: Callable[[], Coroutine[None, None, T]]) -> T:
        """Does it as this idle conversation's work, and hands on its result."""
        task = asyncio.create_task(work())
        self.enqueue(lambda: task)
        await asyncio.wait([task])
        return unless_stopped(task)

    def address_model(self, text: str = "") -> None:
        """A running turn takes it at its next step."""
        if text:
            self._store.history.post(self.id, text, is_users_own=True)
        self._is_addressed = True
        self.enqueue(self._turn)

    def interject(self, work: Work) -> None:
        """Like `enqueue`, but a running turn of the model's does it between two of its steps."""
        self._interjected.append(work)
        self.enqueue(self._turn)

    async def _do_interjected(self) -> None:
        while self._interjected:
            await self._interjected.popleft()()

    async def use(self, tool: Tool, caller: Caller | None = None) -> CallResult:
        """A call that the model did not make."""
        return await self.pass_call(PendingCall.of(self.id, tool), caller or Caller())

    def executor(self, caller: Caller) -> ToolExecutor:
        return self._make_executor(self.background, caller)

    async def pass_call(self, call: PendingCall, caller: Caller) -> CallResult:
        executor = self.executor(caller)
        executor.receive([call])
        return (await executor.execute([call]))[0]

    async def stop(self, only_this_turn: bool = False) -> None:
        """With `only_this_turn`, and a turn running, a server from before it goes on."""
        current = self._cancel_work()
        self.background.stop_all(but=self._earlier if only_this_turn and current else ())
        if current:
            await asyncio.wait([current])
        await self._services.notify(lambda service: service.stop(self.id))

    def _cancel_work(self) -> "asyncio.Future[object] | None":
        self._queue.clear()
        self._interjected.clear()
        self._is_addressed = False
        if self._current:
            self._current.cancel()
        return self._current

    async def close(self) -> list[str]:
        """Gives what to tell the user of its background commands."""
        # A server may take seconds to save its data, in which the turn must not start another.
        if current := self._cancel_work():
            await asyncio.wait([current])
        told = await self.background.close()
        await self.stop()
        if self._worker:
            await asyncio.wait([self._worker])
        return told

    @contextlib.asynccontextmanager
    async def task(self) -> AsyncIterator[None]:
        """What "for this task" lasts for."""
        try:
            yield
        finally:
            self._modes.end_task(self.id)
            await self._services.notify(lambda service: service.end_task(self.id))

    def recapped(self) -> contextlib.AbstractAsyncContextManager[None]:
        return recapped(self._store, self._bus, self._workspaces, self.id)

    def _collect(self, process: str) -> None:
        """However a background command ends, its changes are judged."""

        async def collect() -> None:
            if process in self.background:
                async with self.task():
                    await self.use(StopProcess(process))

        self.enqueue(collect)

    def _was_addressed(self) -> bool:
        addressed, self._is_addressed = self._is_addressed, False
        return addressed

    async def _turn(self) -> None:
        if not self._is_addressed and not self._interjected:
            return
        async with self.task(), self.recapped():
            await self._do_interjected()
            if self._is_addressed:
                running, requester = self._services.service(RunningTurns), self._make_requester(self._context)
                executor = self.executor(Caller())
                turn = Turn(self._store, self._bus, self._requests, running, requester, executor, self._was_addressed)
                await turn.run(between_steps=self._do_interjected)

    def compact(self) -> None:
        """Once the work before it has ended."""

        async def run() -> None:
            if self._context.window().messages:
                await self._make_requester(self._context).compact(whole=True)
                text = tr("Compacted: the model now has your messages and a summary. All of it is still kept here.")
            else:
                text = tr("There is nothing to compact yet.")
            self._bus.keep(Notice(text, conversation=self.id))

        self.enqueue(run)

    def run_command(self, command: str) -> None:
        async def run() -> None:
            async with self.task():
                await self.use(Shell(command))

        self.enqueue(run)

    async def _work(self) -> None:
        try:
            while self._queue:
                work = self._queue.popleft()
                self._earlier = [it.id for it in self.background.running()]
                self._current = current = asyncio.ensure_future(work())
                await asyncio.wait([current])
                self._current = None
                self._tell_how_it_ended(current, is_turn=work == self._turn)
                await self._modes.summarised()
        finally:
            self._worker = None
            self.tell_if_idle()

    def tell_if_idle(self) -> None:
        # A background command can have a request pending with no turn running.
        if not self.is_busy and not self._requests.pending(self.id):
            self._bus.publish(Idle(conversation=self.id))

    def _tell_how_it_ended(self, work: asyncio.Future[object], is_turn: bool) -> None:
        if work.cancelled():
            event: Notice | Error = Notice(tr("Stopped."), conversation=self.id)
        elif error := work.exception():
            event = Error(explained(error), retry=is_turn, conversation=self.id)
        else:
            return
        self._bus.tell(event)
