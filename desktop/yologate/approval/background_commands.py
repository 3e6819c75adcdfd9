"""The commands that one conversation has running in the background."""

import asyncio
import contextlib
import itertools
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from yologate.approval.call import CallPlan, PendingCall
from yologate.approval.event_bus import TAIL, EventBus
from yologate.approval.output_capture import OutputCapture
from yologate.approval.shell_state import ShellState
from yologate.platform.threads import finished
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Changed
from yologate.protocol.records import RunningCommand
from yologate.sandbox.backend import CommandRun
from yologate.store.open_calls import OpenCall
from yologate.store.store import Store
from yologate.text.background_text import command_text
from yologate.text.formatting import one_line, readable
from yologate.text.translation import tr
from yologate.tools.tool import ProcessRequest, ToolOutcome

# How long a background command is watched for an early end.
EARLY_EXIT_SECONDS = 1.5


async def withheld(running: Awaitable[CommandRun]) -> CommandRun:
    """Changes that have yet to be judged may have to wait for a turn's end, and must not be in place meanwhile."""
    run = await running
    await finished(asyncio.to_thread(run.withhold))
    return run


async def ends_early(task: "asyncio.Task[CommandRun]") -> bool:
    try:
        await asyncio.wait([task], timeout=EARLY_EXIT_SECONDS)
    except asyncio.CancelledError:
        task.cancel()
        await asyncio.wait([task])
        raise
    return task.done()


@dataclass(frozen=True)
class ListedCommand:
    """What the user sees of one, and can stop."""

    # Redacted.
    command: str
    stop: asyncio.Event
    capture: OutputCapture
    # Those that it listens on.
    ports: list[int]


@dataclass(frozen=True)
class BackgroundProcess(ListedCommand):
    task: asyncio.Task[CommandRun]
    # Waits for its end, and plans the commit of its changes as part of this call.
    finish: Callable[[PendingCall], Awaitable[CallPlan]]


class BackgroundCommands:
    def __init__(self, store: Store, bus: EventBus, conversation: str, on_end: Callable[[str], None]) -> None:
        self._calls, self._history, self._bus = store.calls, store.history, bus
        self._conversation, self._on_end = conversation, on_end
        self._numbers = itertools.count(1)
        # Each stays until its end has been reported.
        self._processes: dict[str, BackgroundProcess] = {}
        # Those that are running, each with the call that started it.
        self._listed: dict[str, tuple[str, ListedCommand]] = {}
        self._stored: dict[str, str] = {}
        self.shell_state = ShellState()

    def __contains__(self, id: str) -> bool:
        return id in self._processes

    def running(self) -> list[RunningCommand]:
        return [
            RunningCommand(
                self._conversation,
                id,
                call,
                it.command[:TAIL],
                tuple(it.ports),
                readable(it.capture.recent),
                it.stop.is_set(),
            )
            for id, (call, it) in self._listed.items()
        ]

    def _tell_of_change(self) -> None:
        self._bus.publish(Changed("background", conversation=self._conversation))

    def _list(self, call: str, command: ListedCommand) -> str:
        self._listed[id := f"p{next(self._numbers)}"] = call, command
        self._tell_of_change()
        return id

    def _unlist(self, id: str) -> None:
        del self._listed[id]
        self._tell_of_change()

    @contextlib.contextmanager
    def listing(self, call: str, command: ListedCommand) -> Iterator[None]:
        """For one whose call lasts as long as it does, as a guarded agent's."""
        id = self._list(call, command)
        try:
            yield
        finally:
            self._unlist(id)

    def has(self, capture: OutputCapture) -> bool:
        return any(process.capture is capture for process in self._processes.values())

    def set_ports(self, ports: list[int], now: Sequence[int]) -> None:
        ports[:] = now
        self._tell_of_change()

    def add(self, started_by: OpenCall, process: BackgroundProcess) -> str:
        id = self._list(started_by.id, process)
        self._processes[id] = process
        process.task.add_done_callback(lambda _: self._ended(id))
        # Stored as a running call, so that if Yologate ends first, the next start says so and cleans up.
        self._calls.add(stored := started_by.in_background(id, process.command))
        self._calls.set_running(stored.id, True)
        self._stored[id] = stored.id
        return id

    def _ended(self, id: str) -> None:
        self._unlist(id)
        if id in self:
            self._on_end(id)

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

    def stop(self, id: str) -> None:
        """At the user's wish. Its end is reported only after the turn, so the model is told at once."""
        _, listed = self._listed.get(id, ("", None))
        if listed and not listed.stop.is_set():
            listed.stop.set()
            self._tell_of_change()
            if id in self:
                told = f"[The user stopped the background command {id}: {one_line(listed.command, 200)}]"
                with contextlib.suppress(YologateError):
                    self._history.post(self._conversation, told)
            else:
                listed.capture.stop_showing(was_stopped=True)
                listed.capture.add(f"\n{tr('[Stopped by the user.]')}\n".encode())

    def stop_all(self, but: Collection[str] = ()) -> None:
        for id, process in self._processes.items():
            if process.task.done():
                self._on_end(id)
            elif id not in but:
                self.stop(id)

    async def close(self) -> list[str]:
        """Ends them, and gives what to tell the user. What one has saved stays."""
        told = [
            tr("Stopped in the background: {command}. What it had saved stays.", command=name)
            for name in (command_text(it.command, it.ports) for it in self.running())
        ]
        tasks = [process.task for process in self._processes.values()]
        self._processes.clear()
        for task in tasks:
            task.cancel()
        for run in await asyncio.gather(*tasks, return_exceptions=True):
            if not isinstance(run, BaseException):
                if not run.is_final:
                    await asyncio.to_thread(run.throw_away)
                told += run.notices
        while self._stored:
            self._calls.remove(self._stored.popitem()[1])
        return told


class ProcessPlan(CallPlan):
    def __init__(self, background: BackgroundCommands, call: PendingCall, request: ProcessRequest) -> None:
        self._background, self._call, self._request = background, call, request
        self.is_exact = False

    async def apply(self) -> ToolOutcome | CallPlan:
        return await self._background.read_or_stop(self._call, self._request)
