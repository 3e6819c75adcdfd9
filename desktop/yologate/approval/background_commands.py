"""The commands that one conversation has running in the background."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from yologate.approval.call import CallPlan, PendingCall
from yologate.approval.output_capture import OutputCapture
from yologate.approval.shell_state import ShellState
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import CommandRun
from yologate.store.open_calls import OpenCall, OpenCalls
from yologate.text.formatting import one_line
from yologate.text.translation import tr
from yologate.tools.tool import ProcessRequest, ToolOutcome


@dataclass(frozen=True)
class BackgroundProcess:
    command: str
    task: asyncio.Task[CommandRun]
    stop: asyncio.Event
    capture: OutputCapture
    # Waits for its end, and plans the commit of its changes as part of this call.
    finish: Callable[[PendingCall], Awaitable[CallPlan]]
    # Those that it listens on.
    ports: list[int]


class BackgroundCommands:
    def __init__(self, calls: OpenCalls, on_end: Callable[[str], None]) -> None:
        self._calls, self._on_end = calls, on_end
        self._numbers = itertools.count(1)
        self._processes: dict[str, BackgroundProcess] = {}
        self._stored: dict[str, str] = {}
        self.shell_state = ShellState()

    def __contains__(self, id: str) -> bool:
        return id in self._processes

    def has(self, capture: OutputCapture) -> bool:
        return any(process.capture is capture for process in self._processes.values())

    def set_ports(self, ports: list[int], now: Sequence[int]) -> None:
        ports[:] = now

    def add(self, started_by: OpenCall, process: BackgroundProcess) -> str:
        id = f"p{next(self._numbers)}"
        # Stored as a running call, so that if Yologate ends first, the next start says so and cleans up.
        self._stored[id] = stored = f"{started_by.id}-{id}"
        self._calls.add(started_by._replace(id=stored, model_id=""))
        self._calls.set_running(stored, True)
        self._processes[id] = process
        process.task.add_done_callback(lambda _: self._on_end(id) if id in self else None)
        return id

    async def read_or_stop(self, call: PendingCall, request: ProcessRequest) -> ToolOutcome | CallPlan:
        process = self._processes.get(request.id)
        if process is None:
            running = ", ".join(f"{id} ({one_line(it.command, 60)})" for id, it in self._processes.items())
            advice = f"These are: {running}" if running else "None is. To run a command, use shell."
            raise YologateError(f"{tr('No command is running in the background as {id}.', id=request.id)} {advice}")
        if not request.stop and not process.task.done():
            text, trimmed = process.capture.take()
            return ToolOutcome(f"{text}\n[Still running.]".lstrip(), trimmed=trimmed)
        was_stopped = process.stop.is_set() or not process.task.done()
        process.stop.set()
        await asyncio.wait([process.task])
        del self._processes[request.id]
        self._calls.remove(self._stored.pop(request.id))
        call.capture = process.capture
        process.capture.stop_showing(was_stopped)
        return await process.finish(call)

    def stop_all(self) -> None:
        for id, process in self._processes.items():
            process.stop.set()
            if process.task.done():
                self._on_end(id)

    async def close(self) -> None:
        """Ends them. What one has saved in place stays, as a step; anywhere else its changes are not applied."""
        tasks = [process.task for process in self._processes.values()]
        self._processes.clear()
        for task in tasks:
            task.cancel()
        for run in await asyncio.gather(*tasks, return_exceptions=True):
            if not isinstance(run, BaseException) and not run.is_final:
                await asyncio.to_thread(run.throw_away)
        while self._stored:
            self._calls.remove(self._stored.popitem()[1])


class ProcessPlan(CallPlan):
    def __init__(self, background: BackgroundCommands, call: PendingCall, request: ProcessRequest) -> None:
        self._background, self._call, self._request = background, call, request
        self.is_exact = False

    async def apply(self) -> ToolOutcome | CallPlan:
        return await self._background.read_or_stop(self._call, self._request)
