"""Keeps a command's sockets on loopback, and brings its connections to the gateway.

We make each of its Internet sockets, tied to the loopback device, and each `connect`, with our own copy of the address.
"""

import asyncio
import contextlib
import errno
import functools
import os
import select
import socket
import threading
from collections.abc import Callable, Coroutine
from pathlib import Path

from yologate.network.addresses import IpAddress, is_loopback
from yologate.network.gateway import Gateway
from yologate.network.proxy_server import ProxyServer
from yologate.platform.linux.libc import os_error, pinned, poll
from yologate.protocol.effects import Effect
from yologate.sandbox.backend import CommandJob
from yologate.sandbox.in_place.file_calls import name_at
from yologate.sandbox.in_place.file_syscalls import FileSupervisor
from yologate.sandbox.in_place.held_calls import MustWaitError
from yologate.sandbox.linux import socket_addresses
from yologate.sandbox.linux.key_agent import start_key_agent
from yologate.sandbox.linux.seccomp import ALLOW, NOTIFY, SeccompRule, Syscall, refuse
from yologate.sandbox.linux.write_syscalls import resolve
from yologate.sandbox.outside_attempts import socket_effect

_FAST_OPEN = 0x20000000
# IP_RECVERR and IPV6_RECVERR, which the C library's resolver sets on each of its sockets.
_RESOLVER_OPTIONS = (11, 25)
SOCKET_RULES = (
    *(SeccompRule("setsockopt", NOTIFY, 2, equals=option) for option in _RESOLVER_OPTIONS),
    *(SeccompRule(call, NOTIFY) for call in ("socket", "socketpair", "bind", "listen", "connect")),
    # A way to connect while sending.
    *(
        SeccompRule(call, refuse(errno.EOPNOTSUPP), flags, bits=_FAST_OPEN)
        for call, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3))
    ),
    SeccompRule("sendto", ALLOW, 5, equals=0),
    SeccompRule("sendto", NOTIFY),
)
SOCKET_CALLS = {rule.call for rule in SOCKET_RULES}

# The inodes of the sockets that listen on a port, or the path of a socket.
Endpoint = set[int] | str

_INTERNET = (socket.AF_INET, socket.AF_INET6)
_TYPE_BITS = 0xF
_MAX_SOCKET_PATH = 107
_MAX_QUERY_BYTES = 4096
# For the kernel to carry out a `listen` that we have let through.
_LISTEN_SECONDS = 0.05
# The watcher waits this long for a server of the command's own whose queue is full.
_CONNECT_SECONDS = 0.5


def _inode(call: Syscall) -> int:
    return os.stat(f"/proc/{call.thread}/fd/{call.integer(0)}").st_ino


def _connect(descriptor: int, raw: bytes) -> None:
    """As the caller's own `connect` would, but without holding the watcher up for long."""
    if not os.get_blocking(descriptor):
        socket_addresses.connect(descriptor, raw)
        return
    os.set_blocking(descriptor, False)
    try:
        socket_addresses.connect(descriptor, raw)
    except BlockingIOError as error:
        if error.errno != errno.EINPROGRESS or not poll(descriptor, event=select.POLLOUT, seconds=_CONNECT_SECONDS):
            raise os_error(errno.ETIMEDOUT) from None
        # The second call gives the outcome of the first.
        socket_addresses.connect(descriptor, raw)
    finally:
        os.set_blocking(descriptor, True)


async def _answer_names(gateway: Gateway, accepted: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=accepted)
    with contextlib.closing(writer), contextlib.suppress(EOFError, OSError):
        while True:
            answer = gateway.answer_dns(await reader.readexactly(int.from_bytes(await reader.readexactly(2))))
            writer.write(len(answer).to_bytes(2) + answer)
            await writer.drain()


async def _answer_datagrams(gateway: Gateway, ours: socket.socket) -> None:
    with ours, contextlib.suppress(OSError):
        ours.setblocking(False)
        while query := await asyncio.get_running_loop().sock_recv(ours, _MAX_QUERY_BYTES):
            ours.send(gateway.answer_dns(query))


def _answer_resolver(gateway: Gateway, accepted: socket.socket) -> Coroutine[None, None, None]:
    return (_answer_names if accepted.type == socket.SOCK_STREAM else _answer_datagrams)(gateway, accepted)


class SocketSupervisor:
    """`handle` runs on the watcher's thread, and the rest on the event loop.

    `reach_own_server` says whether what listens at an endpoint may be reached directly. It can raise MustWaitError.
    """

    def __init__(
        self, job: CommandJob, gateway: Gateway, files: FileSupervisor, reach_own_server: Callable[[Endpoint], bool]
    ) -> None:
        self._reach_own_server = reach_own_server
        self._job, self._gateway, self._files = job, gateway, files
        self._loop = asyncio.get_running_loop()
        # It only reserves a number. Nothing listens there, so no other program can use this command's gateway.
        self._proxy = socket.socket()
        self._proxy.bind(("127.0.0.1", 0))
        self.proxy_port: int = self._proxy.getsockname()[1]
        # The inodes of the command's TCP sockets, and of the dummies for its datagram sockets.
        self._streams: set[int] = set()
        self._datagrams: set[int] = set()
        self._resolvers: set[int] = set()
        # The paths and abstract addresses that it has bound.
        self._names: set[str | bytes] = set()
        self._opened = {os.path.realpath(path) for path in job.allowed.paths}
        # Sockets that a standing permission has let it connect to once.
        self._passes: set[str] = set()
        self._name_server = ProxyServer(lambda accepted, _: _answer_resolver(gateway, accepted))
        self.blocked: list[Effect] = []
        # Where it tried to receive datagrams. Programs try that incidentally, so it is named only if the command fails.
        self.refused_ports: list[Effect] = []
        self.reached_out = False
        self.ports: list[int] = []
        self.on_ports: Callable[[], None] = lambda: None

    async def close(self) -> None:
        self._proxy.close()
        await self._name_server.close()

    def handle(self, call: Syscall) -> None:
        if call.name.startswith("socket"):
            self._make(call)
        elif call.name == "sendto":
            self._send(call)
        elif call.name == "setsockopt":
            self._set_option(call)
        elif call.name == "listen":
            call.proceed()
            self._loop.call_soon_threadsafe(self._loop.call_later, _LISTEN_SECONDS, self._note_ports)
        elif call.name == "bind":
            self._bind(call, socket_addresses.read_address(call))
        else:
            self._try_connecting(call, socket_addresses.read_address(call))

    def _try_connecting(self, call: Syscall, raw: bytes) -> None:
        def go_on(work: Callable[[], None]) -> None:
            try:
                work()
                self._try_connecting(call, raw)
            except Exception as error:
                call.fail(getattr(error, "errno", None))

        try:
            self._connect(call, raw)
        except MustWaitError as waiting:
            threading.Thread(target=go_on, args=(waiting.work,), name="held call", daemon=True).start()
        else:
            call.succeed()

    def listens_at(self, endpoint: Endpoint) -> bool:
        return endpoint in self._names if isinstance(endpoint, str) else endpoint <= self._streams

    @property
    def has_outlet(self) -> bool:
        """Whether a yes has opened a socket to it."""
        return any(Path(path).is_socket() for path in self._opened.copy())

    def _block(self, effect: Effect | None) -> OSError:
        if effect and effect not in self.blocked:
            self.blocked.append(effect)
        return os_error(errno.EACCES)

    def _new_socket(self, family: int) -> socket.socket:
        made = socket.socket(family)
        if family in _INTERNET:
            made.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
            self._streams.add(os.fstat(made.fileno()).st_ino)
        return made

    def _make(self, call: Syscall) -> None:
        family, flags, protocol = call.integer(0), call.integer(1), call.integer(2)
        kind = flags & _TYPE_BITS
        connected = kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET)
        if (family == socket.AF_UNIX and connected) or (family, protocol) == (socket.AF_NETLINK, socket.NETLINK_ROUTE):
            call.proceed()
            return
        if call.name == "socketpair" or family not in (socket.AF_UNIX, *_INTERNET):
            raise os_error(errno.EAFNOSUPPORT)
        if kind == socket.SOCK_STREAM and protocol in (0, socket.IPPROTO_TCP):
            made = self._new_socket(family)
        elif kind == socket.SOCK_DGRAM:
            # Each datagram names its own address, in memory, where no filter can judge it. This one can send none.
            made = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            self._datagrams.add(os.fstat(made.fileno()).st_ino)
        else:
            raise os_error(errno.EPROTONOSUPPORT)
        made.setblocking(not flags & socket.SOCK_NONBLOCK)
        call.succeed_with_descriptor(made.detach(), bool(flags & socket.SOCK_CLOEXEC))

    def _is_datagram(self, call: Syscall) -> bool:
        return _inode(call) in self._datagrams

    def _set_option(self, call: Syscall) -> None:
        if call.integer(1) != socket.SOL_SOCKET and self._is_datagram(call):
            self._resolvers.add(_inode(call))
            call.succeed()
        else:
            call.proceed()

    def _send(self, call: Syscall) -> None:
        if self._is_datagram(call):
            raise self._block(socket_addresses.datagram_effect(socket_addresses.read_address(call)))
        call.proceed()

    def _bind(self, call: Syscall, raw: bytes) -> None:
        if self._is_datagram(call):
            # Resolvers take any address and any port, and then turn to TCP.
            if any(raw[2:]) and not self.refused_ports and (effect := socket_addresses.datagram_effect(raw)):
                self.refused_ports.append(effect)
            raise os_error(errno.EACCES)
        if named := socket_addresses.socket_path(raw):
            path = resolve(call, self._files.root, named, False)
            if os.path.lexists(path):
                raise os_error(errno.EADDRINUSE)
            self._names.add(path)
            if self._files.bind(path, lambda: self.bind_path(call, path)):
                call.succeed()
                return
        elif socket_addresses.family_of(raw) == socket.AF_UNIX and len(raw) > 2:
            # This fails if the name is someone else's.
            with socket.socket(socket.AF_UNIX) as probe:
                probe.bind(raw[2:])
            self._names.add(raw)
        call.proceed()

    def bind_path(self, call: Syscall, path: str) -> None:
        with self._theirs(call, socket.AF_UNIX) as theirs, pinned(os.path.dirname(path)) as folder:
            is_short = len(os.fsencode(path)) <= _MAX_SOCKET_PATH
            theirs.bind(path if is_short else f"{folder}/{os.path.basename(path)}")

    def _note_ports(self) -> None:
        if (ports := socket_addresses.listening_ports(set(self._streams))) != self.ports:
            self.ports = ports
            self.on_ports()

    def _theirs(self, call: Syscall, family: int) -> socket.socket:
        try:
            return socket.socket(fileno=call.borrow(0))
        except PermissionError:
            # Docker's default profile lets nobody borrow a socket. A new one takes its place, without its options.
            flags = int(call.proc_field(f"fdinfo/{call.integer(0)}", "flags"), 8)
            with self._new_socket(family) as made:
                os.set_blocking(made.fileno(), not flags & os.O_NONBLOCK)
                call.give_descriptor(made.fileno(), bool(flags & os.O_CLOEXEC), at=call.integer(0))
                return socket.socket(fileno=made.detach())

    def _connect(self, call: Syscall, raw: bytes) -> None:
        family = socket_addresses.family_of(raw)
        if self._is_datagram(call):
            self._connect_resolver(call, raw)
        elif meant := socket_addresses.internet_address(raw):
            self._connect_by_address(call, raw, *meant)
        elif path := socket_addresses.socket_path(raw):
            start_key_agent(self._job, path := resolve(call, self._files.root, path, True))
            with pinned(path) as found:
                self._check_socket(os.readlink(found))
                with self._theirs(call, family) as theirs:
                    _connect(theirs.fileno(), socket_addresses.path_address(found))
        elif raw in self._names:
            with self._theirs(call, family) as theirs:
                _connect(theirs.fileno(), raw)
        else:
            raise os_error(errno.ECONNREFUSED)

    def _connect_resolver(self, call: Syscall, raw: bytes) -> None:
        """For a program whose environment does not tell it to look names up over TCP."""
        meant = socket_addresses.internet_address(raw)
        if not meant or meant[1] != socket_addresses.DNS_PORT or _inode(call) not in self._resolvers:
            # The C library does this to sort addresses, and sends nothing.
            raise os_error(errno.ENETUNREACH)
        flags = int(call.proc_field(f"fdinfo/{call.integer(0)}", "flags"), 8)
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._loop.call_soon_threadsafe(self._name_server.serve, ours)
        with theirs:
            theirs.setblocking(not flags & os.O_NONBLOCK)
            call.give_descriptor(theirs.fileno(), bool(flags & os.O_CLOEXEC), at=call.integer(0))

    def _check_socket(self, path: str) -> None:
        if path in self._names or self._files.originals.is_own(name_at(path)):
            return
        workspace = self._job.workspace
        if self._reach_own_server(path):
            return
        effect = socket_effect(workspace, Path(path))
        if effect is None or effect.kind == "tamper":
            raise self._block(effect)
        if not any(map(Path(path).is_relative_to, self._opened)) and path not in self._passes:
            if self._files.zones.of(path) in ("temporary", "direct") and not socket_addresses.is_bound(path):
                raise os_error(errno.ECONNREFUSED)
            raise MustWaitError(functools.partial(self._ask_for_socket, effect, path))
        self._passes.discard(path)
        self.reached_out = True

    def _ask_for_socket(self, effect: Effect, path: str) -> None:
        if self._gateway.permissions.is_permitted(effect):
            self._passes.add(path)
        elif self._gateway.wait_for_permit(effect, self._loop):
            self._opened.add(path)
        else:
            raise os_error(errno.EACCES)

    def _connect_by_address(self, call: Syscall, raw: bytes, address: IpAddress, port: int) -> None:
        local = is_loopback(str(address))
        own = False
        if local and port not in (self.proxy_port, socket_addresses.DNS_PORT):
            if not (listeners := socket_addresses.listeners(address, port)):
                raise os_error(errno.ECONNREFUSED)
            own = self.listens_at(listeners) or self._reach_own_server(listeners)
        with self._theirs(call, socket_addresses.family_of(raw)) as theirs:
            if own:
                _connect(theirs.fileno(), raw)
            else:
                self._divert(theirs, None if local and port == self.proxy_port else (str(address), port))

    def _divert(self, theirs: socket.socket, destination: tuple[str, int] | None) -> None:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.settimeout(_CONNECT_SECONDS)
            raw = socket_addresses.loopback_address(theirs, listener.getsockname()[1])
            with contextlib.suppress(BlockingIOError):
                _connect(theirs.fileno(), raw)
            accepted, peer = listener.accept()
        if peer[1] != theirs.getsockname()[1]:
            accepted.close()
            raise os_error(errno.ECONNRESET)
        if destination and destination[1] == socket_addresses.DNS_PORT:
            self._loop.call_soon_threadsafe(self._name_server.serve, accepted)
        else:
            self._loop.call_soon_threadsafe(self._gateway.serve, accepted, destination)
