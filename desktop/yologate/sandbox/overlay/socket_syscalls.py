"""Brings a command's connections to the gateway, from a network that has nothing but loopback.

We make each `connect` ourselves, on the command's socket and with our own copy of the address.
"""

import asyncio
import contextlib
import errno
import os
import socket
import threading
from collections.abc import Callable
from pathlib import Path

from yologate.network.addresses import is_loopback
from yologate.network.gateway import Gateway
from yologate.network.permissions import MAX_BLOCKED
from yologate.platform.linux.libc import closing, os_error, pinned
from yologate.protocol.effects import Effect
from yologate.sandbox.linux import socket_addresses
from yologate.sandbox.linux.key_agent import start_key_agent
from yologate.sandbox.linux.seccomp import ALLOW, NOTIFY, SeccompRule, Syscall
from yologate.sandbox.linux.write_syscalls import resolve
from yologate.sandbox.outside_attempts import is_desktop_socket, socket_effect
from yologate.sandbox.overlay.mount_plan import MountPlan
from yologate.sandbox.overlay.sandbox_files import SandboxFiles

SOCKET_RULES = (
    SeccompRule("connect", NOTIFY),
    SeccompRule("listen", NOTIFY),
    SeccompRule("sendto", ALLOW, 5, equals=0),
    *(SeccompRule(call, NOTIFY) for call in ("sendto", "sendmsg", "sendmmsg")),
)
SOCKET_CALLS = frozenset(rule.call for rule in SOCKET_RULES)
# Above the ports that Linux hands out by itself.
PROXY_PORT = 61999
# Only a process inside can make a socket on that network. Bash does, and we keep them: see `adopt`.
OPENING_SOCKETS = ": <>/dev/tcp/127.0.0.1/1 <>/dev/tcp/127.0.0.1/1 <>/dev/udp/127.0.0.1/1"
_BACKLOG = 1024


class OverlaySocketSyscalls:
    """`adopt` and `handle` run on the watcher's thread, and the rest on the event loop."""

    def __init__(self, plan: MountPlan, gateway: Gateway, loop: asyncio.AbstractEventLoop) -> None:
        self._plan, self._gateway, self._loop = plan, gateway, loop
        # For the proxy, for connections that ignore it, and for names.
        self._ours: list[socket.socket] = []
        self._own_ports = {PROXY_PORT}
        # Where each diverted connection was meant to go, by its source port.
        self._destinations: dict[int, tuple[str, int]] = {}
        self._opened = {Path(os.path.realpath(path)) for path in plan.job.allowed.paths}
        self._closed = False
        self.blocked: list[Effect] = []
        self.reached_out = False

    def adopt(self, call: Syscall) -> bool:
        """Takes one of the opening sockets. True for the last."""
        if socket_addresses.family_of(socket_addresses.read_address(call)) != socket.AF_INET:
            # The C library, looking for a name service.
            raise os_error(errno.ENOENT)
        self._ours.append(taken := socket.socket(fileno=call.borrow(0)))
        taken.setblocking(False)
        taken.bind(("127.0.0.1", 0 if len(self._ours) > 1 else PROXY_PORT))
        if taken.type == socket.SOCK_STREAM:
            taken.listen(_BACKLOG)
            return False
        self._loop.call_soon_threadsafe(self._serve)
        return True

    def _serve(self) -> None:
        if not self._closed:
            proxy, direct, names = self._ours
            self._gateway.listen(proxy)
            self._loop.add_reader(direct, self._accept)
            self._loop.add_reader(names, self._answer_name)

    def _accept(self) -> None:
        with contextlib.suppress(BlockingIOError, ConnectionAbortedError):
            while True:
                accepted, (_, port) = self._ours[1].accept()
                if destination := self._destinations.pop(port, None):
                    self._gateway.serve(accepted, destination)
                else:
                    accepted.close()

    def _answer_name(self) -> None:
        with contextlib.suppress(OSError):
            query, asker = self._ours[2].recvfrom(4096)
            self._ours[2].sendto(self._gateway.answer_dns(query), asker)

    async def close(self) -> None:
        self._closed = True
        if len(self._ours) == 3:
            self._accept()
        for ours in self._ours[1:]:
            self._loop.remove_reader(ours)
        try:
            await self._gateway.close()
        finally:
            for ours in self._ours:
                ours.close()

    def _note_datagram(self, call: Syscall, raw: bytes, sends: bool) -> None:
        """For one that would have arrived somewhere. Connecting is also how a program finds its own address."""
        meant, effect = socket_addresses.internet_address(raw), socket_addresses.datagram_effect(raw)
        if meant is None or effect is None:
            return
        is_lost = sends
        if is_loopback(str(meant[0])):
            is_own = any(socket_addresses.listeners(*meant, "udp", call.thread))
            is_lost = not is_own and any(socket_addresses.listeners(*meant, "udp"))
        if is_lost and effect not in self.blocked and len(self.blocked) < MAX_BLOCKED:
            self.blocked.append(effect)

    def handle(self, call: Syscall, inside: SandboxFiles) -> None:
        if call.name.startswith("send"):
            for raw in socket_addresses.destinations(call):
                self._note_datagram(call, raw, sends=True)
                if path := socket_addresses.socket_path(raw):
                    with inside.opened(resolve(call, inside.root, path, True)) as found:
                        _refuse_host_socket(found)
            call.proceed()
            return
        descriptor = call.borrow(0)
        try:
            theirs = socket.socket(fileno=descriptor)
        except OSError:
            os.close(descriptor)
            raise
        with theirs:
            if call.name == "listen":
                self._listen(call, theirs)
                return
            raw = socket_addresses.read_address(call)
            if theirs.type == socket.SOCK_DGRAM:
                self._note_datagram(call, raw, sends=False)
            if path := socket_addresses.socket_path(raw):
                self._connect_by_path(call, theirs, inside, resolve(call, inside.root, path, True))
            else:
                raw = self._divert(theirs, raw)
                _finish(call, theirs, lambda copy: socket_addresses.connect(copy, raw))

    def _listen(self, call: Syscall, theirs: socket.socket) -> None:
        if theirs.family not in (socket.AF_INET, socket.AF_INET6):
            call.proceed()
            return
        theirs.listen(call.integer(1))
        self._own_ports.add(theirs.getsockname()[1])
        call.succeed()

    def _divert(self, theirs: socket.socket, raw: bytes) -> bytes:
        """The address that this connection really goes to."""
        meant = socket_addresses.internet_address(raw)
        if meant is None or theirs.family != socket_addresses.family_of(raw):
            return raw
        address, port = meant
        if theirs.type != socket.SOCK_STREAM:
            is_lookup = port == socket_addresses.DNS_PORT
            return socket_addresses.loopback_address(theirs, self._ours[2].getsockname()[1]) if is_lookup else raw
        if is_loopback(str(address)) and (port in self._own_ports or not socket_addresses.listeners(address, port)):
            return raw
        diverted = socket_addresses.loopback_address(theirs, self._ours[1].getsockname()[1])
        if not theirs.getsockname()[1]:
            theirs.bind(("", 0))
        self._destinations[theirs.getsockname()[1]] = (str(address), port)
        return diverted

    def _connect_by_path(self, call: Syscall, theirs: socket.socket, inside: SandboxFiles, path: str) -> None:
        start_key_agent(self._plan.job, path)
        real = Path(os.path.realpath(path))
        effect = socket_effect(self._plan.job.workspace, real)

        def to_own_socket(descriptor: int) -> None:
            with inside.opened(path) as found:
                _refuse_host_socket(found)
                socket_addresses.connect(descriptor, socket_addresses.path_address(f"/proc/self/fd/{found}"))

        def to_any_socket(descriptor: int) -> None:
            try:
                to_own_socket(descriptor)
            except (FileNotFoundError, PermissionError, ConnectionRefusedError):
                if effect is None or is_desktop_socket(real) or not self._is_permitted(effect, real):
                    raise
                self.reached_out = True
                with pinned(str(real)) as found:
                    socket_addresses.connect(descriptor, socket_addresses.path_address(found))

        _finish(call, theirs, to_any_socket, may_wait=effect is not None)

    def _is_permitted(self, effect: Effect, path: Path) -> bool:
        """Waits for the user, where there is one to ask."""
        if effect.kind == "tamper":
            self._gateway.permissions.block(effect)
            return False
        if path not in self._opened and self._gateway.wait_for_permit(effect, self._loop):
            self._opened.add(path)
        return path in self._opened


def _refuse_host_socket(found: int) -> None:
    """A read-only mount does not keep a command from a socket, though an overlay does."""
    if os.fstatvfs(found).f_flag & os.ST_RDONLY:
        raise os_error(errno.EACCES)


def _finish(call: Syscall, theirs: socket.socket, connect: Callable[[int], None], may_wait: bool = False) -> None:
    """Answers the call with the outcome of `connect`, from another thread if that could hold the watcher up."""

    def attempt(descriptor: int) -> None:
        try:
            with closing(descriptor):
                connect(descriptor)
        except OSError as error:
            call.fail(error.errno)
        else:
            call.succeed()

    if may_wait or os.get_blocking(theirs.fileno()):
        threading.Thread(target=attempt, args=(theirs.detach(),), name="connect", daemon=True).start()
    else:
        attempt(theirs.detach())
