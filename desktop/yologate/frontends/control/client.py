"""A Link to a runtime in another process."""

import contextlib
import itertools
import queue
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import msgspec

from yologate.frontends.control import frames
from yologate.protocol.commands import Command, R
from yologate.protocol.errors import YologateError
from yologate.protocol.link import Listener
from yologate.text.translation import tr


class HostLeftError(YologateError):
    """The command was never started, so it can be sent again."""


class SocketLink:
    def __init__(self, connection: socket.socket, on_lost: Callable[[], None] = lambda: None) -> None:
        self._connection, self._on_lost = connection, on_lost
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        self._waiting: dict[int, tuple[Command[Any], Future[Any]]] = {}
        self._listeners: dict[int, Listener] = {}
        self._is_open = True
        # Its own thread writes, so that a host that has stalled never blocks the caller.
        self._outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._read, self._write)]
        for thread in self._threads:
            thread.start()

    def send(self, command: Command[R]) -> Future[R]:
        answer: Future[R] = Future()
        id = next(self._ids)
        data = frames.line(frames.Request(id, frames.raw(command)))
        with self._lock:
            if self._is_open and len(data) <= frames.MAX_LINE_BYTES:
                self._waiting[id] = command, answer
                self._outgoing.put(data)
                return answer
        too_long = YologateError(tr("That is too long to send."))
        answer.set_exception(too_long if self._is_open else HostLeftError(tr("Yologate has quit.")))
        return answer

    def watch(self, listener: Listener, conversation: str | None = None) -> Callable[[], None]:
        id = next(self._ids)
        self._listeners[id] = listener
        self._outgoing.put(frames.line(frames.Watch(id, conversation)))

        def stop() -> None:
            self._listeners.pop(id, None)
            self._outgoing.put(frames.line(frames.Unwatch(id)))

        return stop

    def _write(self) -> None:
        with contextlib.suppress(OSError):
            while data := self._outgoing.get():
                self._connection.sendall(data)

    def _read(self) -> None:
        # Nothing is under way before the hello, or after the goodbye.
        is_clean = True
        decoder = msgspec.json.Decoder(frames.ServerFrame)
        with contextlib.suppress(OSError, msgspec.DecodeError), self._connection.makefile("rb") as lines:
            for data in lines:
                frame = decoder.decode(data)
                is_clean = isinstance(frame, frames.Goodbye)
                self._take(frame)
        with self._lock:
            started = set() if is_clean else set(self._waiting)
        self._outgoing.put(None)
        # What is sent meanwhile waits, and fails only when there is a new host to send it to.
        self._on_lost()
        with self._lock:
            self._is_open = False
        for id, (_, answer) in self._waiting.items():
            error = YologateError if id in started else HostLeftError
            answer.set_exception(error(tr("Yologate ended before it had answered.")))

    def _take(self, frame: frames.ServerFrame) -> None:
        if isinstance(frame, frames.EventFrame) and (listener := self._listeners.get(frame.watch)):
            listener(frame.event)
        elif isinstance(frame, frames.Response):
            command, answer = self._waiting.pop(frame.id)
            if frame.error is None:
                answer.set_result(frames.read_result(command, frame.result))
            else:
                answer.set_exception(YologateError(frame.error))

    def close(self) -> None:
        self._on_lost = lambda: None
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join()
        self._connection.close()
