"""`yologate hook` and `yologate exec --ticket`, which pass bytes between an agent and the app.

An agent waits for these at every call, so with the app running they import only what is built into Python.
"""

from __future__ import annotations

import _socket
import binascii
import os
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import AbstractContextManager

    # Keeps a runtime up, in this process if there is none elsewhere.
    Hosting = Callable[[], AbstractContextManager[object]]

# The status with which both agents block a call.
BLOCKED = 2
NOT_RUN = 77
MAX_PAYLOAD_BYTES = 10_000_000
HELLO_SECONDS = 20
# Above a request's ten minutes, and below the time-out that the agent is given.
ANSWER_SECONDS = 900
MAX_HOSTS = 50


class _Failure(Exception):
    pass


class _Left(_Failure):
    """The host has gone without starting on it, so it can be sent again."""


class _Line:
    def __init__(self, connection: _socket.socket) -> None:
        self._connection, self._unread = connection, bytearray()
        self._wait(HELLO_SECONDS)
        try:
            self._read(HELLO_SECONDS)
        except (_Failure, OSError):
            raise _Left from None

    def send(self, id: int, kind: str, **fields: str | bytes) -> None:
        """A `str` is a plain word."""
        pairs = b"".join(
            b',"%s":"%s"' % (name.encode(), it.encode() if isinstance(it, str) else binascii.b2a_base64(it)[:-1])
            for name, it in fields.items()
        )
        frame = b'{"frame":"request","id":%d,"command":{"type":"%s"%s}}\n' % (id, kind.encode(), pairs)
        try:
            self._connection.sendall(frame)
        except ConnectionError:
            # The host's last words tell whether it has started on anything.
            return

    def answer(self, seconds: float | None) -> tuple[int, bytes]:
        line = self._read(seconds)
        head, is_bytes, rest = line.partition(b',"result":"')
        if is_bytes:
            return int(head.rpartition(b":")[2]), binascii.a2b_base64(rest.partition(b'"')[0])
        if line == b'{"frame":"goodbye"}':
            raise _Left
        import json

        raise _Failure(json.loads(line).get("error") or "")

    def _read(self, seconds: float | None) -> bytes:
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            self._wait(seconds)
            if not (data := self._connection.recv(1 << 18)):
                raise _Failure
            self._unread += data
        line, self._unread = bytes(self._unread[:end]), self._unread[end + 1 :]
        return line

    def _wait(self, seconds: float | None) -> None:
        """An agent that gives up may end only the shell above this process, so its pipe is watched too."""
        if sys.platform != "linux":
            self._connection.settimeout(seconds)
            return
        poller = select.poll()
        poller.register(self._connection.fileno(), select.POLLIN)
        poller.register(1, 0)
        if [ready for ready, _ in poller.poll(seconds and seconds * 1000)] != [self._connection.fileno()]:
            raise _Failure


def _dial_quickly() -> _socket.socket | None:
    """Where the socket usually is. The control socket's own `dial` knows the other cases."""
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    folder = os.environ.get("YOLOGATE_HOME") or f"{os.environ.get('XDG_DATA_HOME') or usual}/yologate"
    if sys.platform == "win32":
        return None
    connection = _socket.socket(_socket.AF_UNIX)
    if connection.connect_ex(os.path.expanduser(f"{folder}/control.sock")[:100]):
        connection.close()
        return None
    return connection


def _talk(work: Callable[[_Line], int], hosting: Hosting) -> int:
    """With no app, an agent's parallel calls host one another, and each leaves as soon as it can."""
    for _ in range(MAX_HOSTS):
        try:
            connection = _dial_quickly()
            return work(_Line(connection)) if connection else _talk_slowly(work, hosting)
        except _Left:
            continue
    raise _Failure


def _talk_slowly(work: Callable[[_Line], int], hosting: Hosting) -> int:
    import contextlib
    import logging

    from yologate.frontends.control.address import dial

    # The agent would take the host's remarks for its command's.
    logging.disable(logging.WARNING)
    with contextlib.ExitStack() as parts:
        if not (connection := dial()):
            parts.enter_context(hosting())
            connection = dial()
        if not connection:
            raise _Left
        parts.callback(connection.close)
        return work(_Line(connection))


def _environment() -> bytes:
    return os.fsencode("\0".join(f"{name}={value}" for name, value in os.environ.items()))


def _print(data: bytes, is_error: bool = False) -> None:
    stream = (sys.stderr if is_error else sys.stdout).buffer
    stream.write(data)
    stream.flush()


def _hook(subject: str, options: dict[str, str], hosting: Hosting) -> int:
    # The app refuses one that is too long.
    payload = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1)

    def work(line: _Line) -> int:
        run = "".join(filter(str.isalnum, options.get("--run", "")))
        line.send(1, "hook", agent=subject, payload=payload, environment=_environment(), run=run)
        _print(line.answer(ANSWER_SECONDS)[1])
        return 0

    return _talk(work, hosting)


def _redeem(subject: str, options: dict[str, str], hosting: Hosting) -> int:
    ticket = os.fsencode(options["--ticket"])

    def work(line: _Line) -> int:
        line.send(1, "redeem", ticket=ticket, command=os.fsencode(subject), environment=_environment())
        line.send(2, "follow", ticket=ticket)
        while (answer := line.answer(None))[0] == 2:
            if answer[1]:
                _print(answer[1][1:], is_error=answer[1].startswith(b"2"))
                line.send(2, "follow", ticket=ticket)
        status, _, folder = answer[1].partition(b" ")
        if "--last-folder" in options:
            os.write(int(options["--last-folder"]), folder)
        return int(status)

    return _talk(work, hosting)


def _complain(error: BaseException) -> None:
    from yologate.text.translation import tr

    if isinstance(error, _Failure | OSError) and not (isinstance(error, _Failure) and str(error)):
        text = tr("Yologate could not be reached, or did not answer in time. Nothing more was done.")
    else:
        text = str(error) or repr(error)
    _print(f"yologate: {text}\n".encode(errors="replace"), is_error=True)


def run(arguments: list[str], hosting: Hosting) -> int | None:
    """The exit status, or None if these arguments are for the ordinary command line."""
    match arguments:
        case ["hook", "claude" | "codex" as subject, *words] if "--help" not in words:
            work, failed = _hook, BLOCKED
        case ["exec", "--ticket", _, *_, "--", subject]:
            work, failed, words = _redeem, NOT_RUN, arguments[1:-2]
        case _:
            return None
    options = dict(zip(words[::2], words[1::2], strict=False))
    if "--home" in options:
        os.environ["YOLOGATE_HOME"] = options["--home"]
    try:
        return work(subject, options, hosting)
    except (Exception, KeyboardInterrupt) as error:
        # Any other status, or a silent one, lets the agent's call run.
        _complain(error)
        return failed
