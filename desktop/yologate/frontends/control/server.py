"""Serves the runtime's commands and events to other processes, on the runtime's own loop."""

import asyncio
import hmac
import logging
from collections.abc import Callable
from typing import Any

import msgspec

from yologate.frontends.control import frames
from yologate.frontends.control.peers import GuardedProcesses, Peer
from yologate.platform import local_socket
from yologate.platform.folders import data_folder
from yologate.protocol import commands
from yologate.protocol.agent_commands import HookCommand, TicketCommand
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Event, Idle
from yologate.runtime.thread import RuntimeThread
from yologate.text.translation import tr

# A client that lets this much pile up has stopped reading.
MAX_BACKLOG_BYTES = 256_000_000
MAX_WATCHES = 1000


def _only_tightens(command: commands.Command[Any]) -> bool:
    match command:
        case commands.AllSafe() | commands.Stop() | commands.SetMode(yolo=False):
            return True
        case commands.Answer(approve=False, later=False):
            return True
    return isinstance(command, TicketCommand)


class _Client:
    def __init__(
        self,
        runtime: RuntimeThread,
        writer: asyncio.StreamWriter,
        on_change: Callable[[], None],
        guarded: GuardedProcesses,
    ) -> None:
        self._runtime, self.writer, self._on_change = runtime, writer, on_change
        self._peer = Peer(local_socket.peer_process(writer.get_extra_info("socket")), guarded)
        self._watches: dict[int, Callable[[], None]] = {}
        self.running: dict[asyncio.Task[None], commands.Command[Any]] = {}

    def write(self, frame: frames.ControlFrame) -> None:
        if self.writer.transport.get_write_buffer_size() > MAX_BACKLOG_BYTES:
            self.writer.transport.abort()
        if not self.writer.is_closing():
            self.writer.write(frames.line(frame))

    def take(self, frame: frames.ClientFrame) -> None:
        match frame:
            case frames.Request():
                self._start(frame)
            case frames.Watch() if len(self._watches) >= MAX_WATCHES:
                raise ValueError("Too many watches")
            case frames.Watch() if not self._peer.only_tightens and frame.id not in self._watches:
                self._watches[frame.id] = self._runtime.watch(lambda it: self._relay(frame.id, it), frame.conversation)
            case frames.Unwatch() if frame.id in self._watches:
                self._watches.pop(frame.id)()

    def _relay(self, watch: int, event: Event) -> None:
        self.write(frames.EventFrame(watch, event))
        if isinstance(event, Idle):
            self._on_change()

    def _start(self, request: frames.Request) -> None:
        try:
            command = frames.read_command(request.command)
        except msgspec.MsgspecError as error:
            self.write(frames.Response(request.id, error=str(error)))
            return
        if isinstance(command, HookCommand):
            command = command.with_origin(self._peer.is_nested_hook())
        elif self._peer.only_tightens and not _only_tightens(command):
            refusal = tr("This was started by Yologate or by an agent that it guards, so it can only make it stricter.")
            self.write(frames.Response(request.id, error=refusal))
            return
        task = asyncio.create_task(self._answer(request.id, command))
        self.running[task] = command
        task.add_done_callback(self._forget)

    def _forget(self, task: asyncio.Task[None]) -> None:
        del self.running[task]
        self._on_change()

    async def _answer(self, id: int, command: commands.Command[Any]) -> None:
        try:
            result = await self._runtime.handle(command)
            if isinstance(command, HookCommand) and command.rewrites_call(result):
                await self._peer.wait_for_other_hooks()
            self.write(frames.Response(id, frames.raw(result)))
        except YologateError as error:
            self.write(frames.Response(id, error=str(error)))

    def leave(self) -> None:
        for stop in self._watches.values():
            stop()
        for task, command in self.running.items():
            if isinstance(command, commands.Exec | HookCommand | TicketCommand):
                task.cancel()
        self.writer.close()


class ControlServer:
    def __init__(self, runtime: RuntimeThread) -> None:
        self._runtime = runtime
        self._clients: set[_Client] = set()
        self._serving: set[asyncio.Task[Any]] = set()
        self._changed = asyncio.Event()
        self._is_closed = False
        self._guarded: GuardedProcesses = set()
        listener, self._token = local_socket.listen(data_folder())
        self._server = runtime.run(
            asyncio.start_server(self._serve, sock=listener, limit=frames.MAX_LINE_BYTES)
        ).result()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = _Client(self._runtime, writer, self._changed.set, self._guarded)
        if task := asyncio.current_task():
            self._serving.add(task)
            task.add_done_callback(self._serving.discard)
        try:
            if self._is_closed or (self._token and not hmac.compare_digest(await reader.readline(), self._token)):
                return
            self._clients.add(client)
            client.write(frames.Hello())
            while (data := await reader.readline()) and not self._is_closed:
                client.take(msgspec.json.decode(data, type=frames.ClientFrame))
                # A flood of lines must not keep the loop from the other front ends.
                await asyncio.sleep(0)
        except (OSError, ValueError, RecursionError, msgspec.MsgspecError):
            pass
        finally:
            self._clients.discard(client)
            client.leave()
            self._changed.set()

    def _is_needed(self) -> bool:
        return bool(self._clients) and (self._runtime.is_busy or any(client.running for client in self._clients))

    async def close(self, linger: bool) -> None:
        """With `linger`, only once the clients have nothing going on; one of them then takes over."""
        if linger and self._is_needed():
            logging.warning(tr("This process hosts Yologate, and stays until its other conversations are idle."))
        while linger and self._is_needed():
            self._changed.clear()
            await self._changed.wait()
        self._is_closed = True
        local_socket.remove(data_folder())
        self._server.close()
        for client in self._clients:
            if not client.running:
                client.write(frames.Goodbye())
            client.writer.close()
        if self._serving:
            await asyncio.wait(self._serving, timeout=1)
