"""`yologate hook` and `yologate exec --ticket`, which pass bytes between an agent and the app.

An agent waits for these at every call, so with the app running they import only a few standard modules.
"""

import binascii
import contextlib
import json
import os
import socket
import sys
from collections.abc import Callable, Iterator

from yologate.platform import local_socket

# Keeps a runtime up, in this process if there is none elsewhere.
StartRuntime = Callable[[], contextlib.AbstractContextManager[object]]

# The status with which an agent's call is blocked.
BLOCKED = 2
NOT_RUN = 77
INTERRUPTED = 130
MAX_PAYLOAD_BYTES = 10_000_000
HELLO_SECONDS = 20
# Above a request's ten minutes, and below the time-out that the agent is given.
ANSWER_SECONDS = 900
MAX_HOSTS = 50


class _HostLeftError(ConnectionError):
    """The host has gone without starting on the command, so it can be sent again."""


class _Client:
    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._unread = connection, bytearray()
        try:
            self._read_line(HELLO_SECONDS)
        except ConnectionError:
            raise _HostLeftError from None

    def send(self, id: int, **command: str) -> None:
        # The host's last frame tells whether it has started on anything.
        with contextlib.suppress(ConnectionError):
            self._connection.sendall(json.dumps({"frame": "request", "id": id, "command": command}).encode() + b"\n")

    def receive(self, seconds: float | None) -> tuple[int, bytes]:
        """A request's id, and its result."""
        frame = json.loads(self._read_line(seconds))
        if frame["frame"] == "goodbye":
            raise _HostLeftError
        if frame["error"] is not None:
            raise RuntimeError(frame["error"])
        return frame["id"], binascii.a2b_base64(frame["result"])

    def _read_line(self, seconds: float | None) -> bytearray:
        while b"\n" not in self._unread:
            if not (data := local_socket.receive(self._connection, seconds)):
                raise ConnectionError
            self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        return line


@contextlib.contextmanager
def _connected(start_runtime: StartRuntime) -> Iterator[_Client]:
    with contextlib.ExitStack() as stack:
        if not (connection := local_socket.connect(local_socket.usual_data_folder())):
            import logging

            from yologate.frontends.control.address import dial

            # The agent would take the host's warnings for its command's.
            logging.disable(logging.WARNING)
            if not (connection := dial()):
                stack.enter_context(start_runtime())
                connection = dial()
        if not connection:
            raise _HostLeftError
        yield _Client(stack.enter_context(connection))


def _base64(data: str | bytes) -> str:
    return binascii.b2a_base64(os.fsencode(data), newline=False).decode()


def _environment() -> str:
    return _base64("\0".join(f"{name}={value}" for name, value in os.environ.items()))


def _print(data: bytes, is_error: bool = False) -> None:
    stream = (sys.stderr if is_error else sys.stdout).buffer
    stream.write(data)
    stream.flush()


def _hook(client: _Client, agent: str, payload: bytes, options: dict[str, str]) -> int:
    run = options.get("--run", "")
    client.send(1, type="hook", agent=agent, payload=_base64(payload), environment=_environment(), run=run)
    _print(client.receive(ANSWER_SECONDS)[1])
    return 0


def _redeem(client: _Client, command: str, options: dict[str, str]) -> int:
    ticket = _base64(options["--ticket"])
    client.send(1, type="redeem", ticket=ticket, command=_base64(command), environment=_environment())
    client.send(2, type="follow", ticket=ticket)
    while (answer := client.receive(None))[0] == 2:
        if output := answer[1]:
            _print(output[1:], is_error=output.startswith(b"2"))
            client.send(2, type="follow", ticket=ticket)
    status, _, folder = answer[1].partition(b" ")
    if "--last-folder" in options:
        os.write(int(options["--last-folder"]), folder)
    return int(status)


def _report(error: BaseException) -> None:
    from yologate.text.translation import tr

    unreachable = tr("Yologate could not be reached, or did not answer in time. Nothing more was done.")
    text = unreachable if isinstance(error, OSError) else str(error) or repr(error)
    _print(f"yologate: {text}\n".encode(errors="replace"), is_error=True)


def run(arguments: list[str], start_runtime: StartRuntime) -> int | None:
    """The exit status, or None if these arguments are for the ordinary command line."""
    match arguments:
        case ["hook", subject, *words] if subject.isalnum() and "--help" not in words:
            is_hook = True
        case ["exec", "--ticket", _, *_, "--", subject]:
            is_hook, words = False, arguments[1:-2]
        case _:
            return None
    options = dict(zip(words[::2], words[1::2], strict=False))
    if "--home" in options:
        os.environ["YOLOGATE_HOME"] = options["--home"]
    try:
        # The app refuses one that is too long.
        payload = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES + 1) if is_hook else b""
        # With no app, an agent's parallel calls host one another, and each leaves as soon as it can.
        for _ in range(MAX_HOSTS):
            with contextlib.suppress(_HostLeftError), _connected(start_runtime) as client:
                return _hook(client, subject, payload, options) if is_hook else _redeem(client, subject, options)
        raise ConnectionError
    except (Exception, KeyboardInterrupt) as error:
        if isinstance(error, KeyboardInterrupt) and not is_hook:
            return INTERRUPTED
        # Any other status, or a silent one, lets the agent's call run.
        _report(error)
        return BLOCKED if is_hook else NOT_RUN
