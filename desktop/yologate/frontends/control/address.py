"""Where the socket is, and who is at its other end.

It lies in the data folder, which only this user can enter. Windows has no such sockets, so there it is a
loopback port, and a file in that folder holds the port and a token that a client must send first.
"""

import contextlib
import os
import socket
import struct
import sys
from collections.abc import Iterator

from yologate.platform.folders import data_folder

HAS_UNIX_SOCKETS = sys.platform != "win32"
MAX_PATH_BYTES = 100
_LOCAL_PEERPID = 2


@contextlib.contextmanager
def _socket_path() -> Iterator[str]:
    path = data_folder() / "control.sock"
    if len(os.fsencode(path)) <= MAX_PATH_BYTES or sys.platform != "linux":
        yield str(path)
        return
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def listen() -> tuple[socket.socket, bytes]:
    """For the holder of the lock. Gives the line that a client must begin with, too."""
    withdraw()
    if not HAS_UNIX_SOCKETS:
        listener, token = socket.create_server(("127.0.0.1", 0)), os.urandom(32).hex()
        (data_folder() / "control.port").write_text(f"{listener.getsockname()[1]} {token}", encoding="ascii")
        return listener, f"{token}\n".encode()
    with _socket_path() as path:
        listener = socket.create_server(path, family=socket.AF_UNIX)
        os.chmod(path, 0o600)
    return listener, b""


def is_token(line: bytes, token: bytes) -> bool:
    import hmac

    return hmac.compare_digest(line, token)


def withdraw() -> None:
    for name in ("control.sock", "control.port"):
        (data_folder() / name).unlink(missing_ok=True)


def dial() -> socket.socket | None:
    """None if no process hosts the runtime."""
    connection = socket.socket(socket.AF_UNIX if HAS_UNIX_SOCKETS else socket.AF_INET)
    try:
        if HAS_UNIX_SOCKETS:
            with _socket_path() as path:
                connection.connect(path)
        else:
            port, token = (data_folder() / "control.port").read_text(encoding="ascii").split()
            connection.connect(("127.0.0.1", int(port)))
            connection.sendall(f"{token}\n".encode())
    except (OSError, ValueError):
        connection.close()
        return None
    return connection


def peer_process(connection: socket.socket) -> int:
    """0 where it cannot be told."""
    if not HAS_UNIX_SOCKETS:
        import psutil

        ends = connection.getpeername(), connection.getsockname()
        return next((it.pid or 0 for it in psutil.net_connections("tcp4") if (it.laddr, it.raddr) == ends), 0)
    if sys.platform == "linux":
        return int(struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])
    return connection.getsockopt(0, _LOCAL_PEERPID)
