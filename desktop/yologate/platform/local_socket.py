"""A socket in a folder that only this user can enter. An agent's hook imports this, so it imports little.

Windows has no such sockets. There it is a loopback port, and a file in the folder holds the port and a token that a
client must send first.
"""

import contextlib
import os
import select
import socket
import struct
import sys
from collections.abc import Iterator

HAS_UNIX_SOCKETS = sys.platform != "win32"
MAX_PATH_BYTES = 100
_LOCAL_PEERPID = 2
_SOCKET, _PORT_FILE = "control.sock", "control.port"

Folder = str | os.PathLike[str]


def usual_data_folder() -> str:
    """A guess that spares importing platformdirs, which would take a third of a hook's time."""
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return os.path.expanduser(os.environ.get("YOLOGATE_HOME") or f"{os.environ.get('XDG_DATA_HOME') or usual}/yologate")


@contextlib.contextmanager
def _socket_path(folder: Folder) -> Iterator[str]:
    path = os.path.join(folder, _SOCKET)
    if len(os.fsencode(path)) <= MAX_PATH_BYTES or sys.platform != "linux":
        yield path
        return
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/{_SOCKET}"
    finally:
        os.close(descriptor)


def listen(folder: Folder) -> tuple[socket.socket, bytes]:
    """The listener, and the line that a client must begin with."""
    remove(folder)
    if not HAS_UNIX_SOCKETS:
        listener, token = socket.create_server(("127.0.0.1", 0)), os.urandom(32).hex()
        with open(os.path.join(folder, _PORT_FILE), "w", encoding="ascii") as file:
            file.write(f"{listener.getsockname()[1]} {token}")
        return listener, f"{token}\n".encode()
    with _socket_path(folder) as path:
        listener = socket.create_server(path, family=socket.AF_UNIX)
        os.chmod(path, 0o600)
    return listener, b""


def remove(folder: Folder) -> None:
    for name in (_SOCKET, _PORT_FILE):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(os.path.join(folder, name))


def connect(folder: Folder) -> socket.socket | None:
    """None if nothing listens there."""
    connection = socket.socket(socket.AF_UNIX if HAS_UNIX_SOCKETS else socket.AF_INET)
    try:
        if HAS_UNIX_SOCKETS:
            with _socket_path(folder) as path:
                connection.connect(path)
        else:
            with open(os.path.join(folder, _PORT_FILE), encoding="ascii") as file:
                port, token = file.read().split()
            connection.connect(("127.0.0.1", int(port)))
            connection.sendall(f"{token}\n".encode())
    except (OSError, ValueError):
        connection.close()
        return None
    return connection


def receive(connection: socket.socket, seconds: float | None) -> bytes:
    """Raises TimeoutError if nothing comes in time, and on Linux also once nobody reads this process's output."""
    if sys.platform == "linux":
        poller = select.poll()
        poller.register(connection, select.POLLIN)
        poller.register(1, 0)
        if [ready for ready, _ in poller.poll(seconds and seconds * 1000)] != [connection.fileno()]:
            raise TimeoutError
    else:
        connection.settimeout(seconds)
    return connection.recv(1 << 18)


def peer_process(connection: socket.socket) -> int:
    """0 where it cannot be told."""
    if not HAS_UNIX_SOCKETS:
        import psutil

        ends = connection.getpeername(), connection.getsockname()
        return next((it.pid or 0 for it in psutil.net_connections("tcp4") if (it.laddr, it.raddr) == ends), 0)
    if sys.platform == "linux":
        return int(struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])
    return connection.getsockopt(0, _LOCAL_PEERPID)
