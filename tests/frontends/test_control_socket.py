import contextlib
import socket

import pytest

from yologate.app import Connection
from yologate.frontends.control import address
from yologate.frontends.control.server import MAX_WATCHES
from yologate.platform import local_socket
from yologate.platform.folders import data_folder
from yologate.protocol.commands import ListConversations, Open
from yologate.protocol.errors import YologateError


@pytest.mark.parametrize("unix", [True, False], ids=["socket", "port as on Windows"])
def test_a_client_gets_typed_answers_and_errors(unix, workspace, monkeypatch):
    monkeypatch.setattr(local_socket, "HAS_UNIX_SOCKETS", unix)
    with contextlib.closing(Connection()) as host, contextlib.closing(Connection()) as client:
        made = client.send(Open("a", str(workspace.root))).result()
        assert (host.is_host, client.is_host, host.send(ListConversations()).result()) == (True, False, [made])
        with pytest.raises(YologateError, match="too wide"):
            client.send(Open("b", "/")).result()


def test_the_port_answers_nothing_without_its_token(monkeypatch):
    monkeypatch.setattr(local_socket, "HAS_UNIX_SOCKETS", False)
    with contextlib.closing(Connection()):
        port = int((data_folder() / "control.port").read_text().split()[0])
        with socket.create_connection(("127.0.0.1", port)) as stranger:
            stranger.sendall(b'{"frame": "request", "id": 1, "command": {"type": "getoverview"}}\n')
            assert stranger.recv(100) == b""


WATCHES = b"".join(b'{"frame": "watch", "id": %d, "conversation": "a"}\n' % id for id in range(MAX_WATCHES + 1))


@pytest.mark.parametrize("data", [b"nonsense\n", b"[" * 100_000 + b"\n", b"\xff\n", WATCHES], ids=len)
def test_a_bad_line_ends_only_that_connection(data):
    with contextlib.closing(Connection()) as host, address.dial() as client:
        client.sendall(data)
        with client.makefile("rb") as lines:
            assert lines.read() == b'{"frame":"hello"}\n'
        assert host.send(ListConversations()).result() == []
