"""Starts the app. One process hosts the runtime, and every other is its client."""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future

import yologate.features.registry  # noqa: F401
from yologate.frontends.control.address import dial
from yologate.frontends.control.client import HostLeftError, SocketLink
from yologate.platform.file_lock import try_lock
from yologate.platform.processes import CHILD_MARK
from yologate.protocol.commands import AllSafe, Command, R, Reside, Show, StartDemo
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Closing, Event, Reset
from yologate.protocol.link import Link, Listener
from yologate.protocol.records import Check, Conversation
from yologate.protocol.settings import Settings
from yologate.store.conversations import all_safe_mark, mark_all_safe
from yologate.store.store import Store
from yologate.text.translation import tr

# For a host that holds the lock, and is still starting or already leaving.
WAIT_FOR_HOST_SECONDS = 30
# For the runtime to store that everything is safe, before it is stored without it.
WAIT_FOR_ALL_SAFE_SECONDS = 0.25


class Host:
    """The runtime and its control socket, in this process."""

    def __init__(self, unlock: Callable[[], None]) -> None:
        from yologate.frontends.control.server import ControlServer
        from yologate.runtime.thread import RuntimeThread

        with contextlib.ExitStack() as stack:
            stack.callback(unlock)
            self._runtime = stack.enter_context(contextlib.closing(RuntimeThread()))
            self._server = ControlServer(self._runtime)
            self._stack = stack.pop_all()
        self.send, self.watch = self._runtime.send, self._runtime.watch

    def close(self, linger: bool) -> list[str]:
        if self._runtime.is_stuck():
            # As after a crash, the next start recovers.
            os._exit(1)
        with self._stack:
            self._runtime.run(self._server.close(linger)).result()
            return self._runtime.close()


class Connection:
    """A Link to the runtime wherever it runs. When its host leaves, this process takes over or finds who did."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._watches: dict[object, tuple[Listener, str | None, Callable[[], None]]] = {}
        self._is_ending = self._resides = False
        with self._lock:
            self._link = self._elect()

    def _elect(self) -> Host | SocketLink:
        deadline = time.monotonic() + WAIT_FOR_HOST_SECONDS
        while time.monotonic() < deadline:
            if connection := dial():
                return SocketLink(connection, self._take_over)
            if CHILD_MARK in os.environ:
                raise YologateError(tr("A command that Yologate runs can only make it stricter."))
            if unlock := try_lock("host"):
                return Host(unlock)
            time.sleep(0.02)
        raise YologateError(tr("Another Yologate holds the data folder, but does not answer."))

    @property
    def is_host(self) -> bool:
        return isinstance(self._link, Host)

    def _take_over(self) -> None:
        with self._lock:
            if self._is_ending:
                return
            lost = self._link
            event: Event = Reset()
            try:
                self._link = self._elect()
            except YologateError:
                self._is_ending, event = True, Closing()
            if isinstance(lost, SocketLink):
                lost.close()
            for key, (listener, conversation, _) in list(self._watches.items()):
                self._watches[key] = listener, conversation, self._link.watch(listener, conversation)
                listener(event)
            if self._resides and not self._is_ending:
                self.reside()

    def reside(self) -> None:
        """Keeps channels and schedules going for as long as this process runs, whichever one hosts them."""
        self._resides = True
        self.send(Reside())

    def send(self, command: Command[R]) -> Future[R]:
        answer: Future[R] = Future()

        def finish(sent: Future[R]) -> None:
            error = YologateError(tr("Yologate has quit.")) if sent.cancelled() else sent.exception()
            if error is None:
                answer.set_result(sent.result())
            elif isinstance(error, HostLeftError) and not self._is_ending:
                self._link.send(command).add_done_callback(finish)
            else:
                answer.set_exception(error)

        self._link.send(command).add_done_callback(finish)
        return answer

    def watch(self, listener: Listener, conversation: str | None = None) -> Callable[[], None]:
        def notice(event: Event) -> None:
            self._is_ending |= isinstance(event, Closing)
            listener(event)

        def stop() -> None:
            with self._lock:
                if watch := self._watches.pop(key, None):
                    watch[2]()

        key = object()
        with self._lock:
            self._watches[key] = notice, conversation, self._link.watch(notice, conversation)
        return stop

    def close(self, linger: bool = False) -> list[str]:
        """With `linger`, a host stays until its clients' work is done. It gives what to say of commands it ended."""
        with self._lock:
            linger, self._is_ending = linger and not self._is_ending, True
        if isinstance(self._link, Host):
            return self._link.close(linger)
        self._link.close()
        return []


class App:
    """What the command line can start."""

    def connect(self) -> Connection:
        return Connection()

    def go_safe(self, via: str, link: Link | None = None) -> None:
        """Holds at once, whatever the runtime is doing: every call looks for the mark just before it lands."""
        mark_all_safe()
        is_marked = all_safe_mark().exists()
        with contextlib.ExitStack() as stack, contextlib.suppress(TimeoutError, YologateError):
            if link is None and (connection := dial()):
                link = stack.enter_context(contextlib.closing(SocketLink(connection)))
            if link:
                link.send(AllSafe(via)).result(WAIT_FOR_ALL_SAFE_SECONDS)
                if is_marked:
                    return
        self.store_all_safe()

    def store_all_safe(self) -> None:
        """Needs no runtime."""
        mark_all_safe()
        try:
            with contextlib.closing(Store()) as store:
                store.conversations.all_safe()
        except YologateError:
            if not all_safe_mark().exists():
                raise

    def stored_conversations(self) -> list[Conversation]:
        """Needs no runtime."""
        with contextlib.closing(Store()) as store:
            return store.conversations.recent()

    def run_tray(self, demo: bool = False, hidden: bool = False) -> int:
        with contextlib.ExitStack() as stack:
            unlock = try_lock("tray")
            if unlock:
                stack.callback(unlock)
            link = stack.enter_context(contextlib.closing(Connection()))
            conversation = link.send(StartDemo()).result().id if demo else ""
            if unlock is None:
                if not hidden:
                    link.send(Show(conversation)).result()
                return 0
            link.reside()
            from yologate.frontends.qt.main import run

            return run(link, lambda: self.go_safe("hotkey", link), hidden, conversation)

    def desktop_checks(self, settings: Settings, app_running: bool) -> list[Check]:
        from yologate.frontends.qt.doctor_checks import desktop_checks

        return desktop_checks(settings, app_running)
