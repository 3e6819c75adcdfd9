"""The standing permission for a service on this computer, and what it never covers."""

import socket
import socketserver
import subprocess
import threading

import pytest

from tests.faults.commands import answered, free_port, python, quiet, wait_until
from tests.support.backends import on_backend, on_walled_backends
from tests.support.chat import shell, write
from yologate.network.destination import Destination
from yologate.network.local_services import port_permission, socket_permission
from yologate.protocol.commands import ListPermissions, RevokePermission
from yologate.protocol.events import Ask


class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.heard.append(line := self.rfile.readline())
        self.wfile.write(line)


@pytest.fixture(params=["port", "socket"])
def service(request, home):
    is_port = request.param == "port"
    kind = socketserver.ThreadingTCPServer if is_port else socketserver.ThreadingUnixStreamServer
    with kind(("127.0.0.1", 0) if is_port else str(home / "s"), Echo) as server:
        server.heard, family = [], "AF_INET" if is_port else "AF_UNIX"
        connect = f"import socket; s = socket.socket(socket.{family}); s.connect({server.server_address!r})"
        server.saying = lambda line: shell(python(f"{connect}; s.send(b'{line}\\n'); assert s.recv(99)"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def put(site, path):
    return shell(
        python(f"import urllib.request as u; u.urlopen(u.Request('http://127.0.0.1:{site.port}{path}', method='PUT'))")
    )


@on_walled_backends
def test_it_holds_in_yolo_until_it_is_taken_back(do, chat, service):
    quiet(answered(chat, do(service.saying("one")), also="project"))
    quiet(do(service.saying("two")))
    assert service.heard == [b"one\n", b"two\n"]
    chat.say("/safe")
    ask = do(service.saying("three"))
    assert "project" not in ask.offers
    chat.answer(ask, False)
    chat.say("/yolo")
    [standing] = chat.send(ListPermissions())
    chat.send(RevokePermission(standing.project, standing.permission))
    assert "project" in do(service.saying("four")).offers
    assert len(service.heard) == 2


@on_walled_backends
def test_it_covers_requests_but_no_form_and_no_deletion_in_the_text(do, chat, site):
    url = f"http://127.0.0.1:{site.port}/"
    answered(chat, do(put(site, "/a")), also="project")
    quiet(do(shell(f"curl -s -X PATCH {url}"), put(site, "/b")))
    for command in (
        f"curl -d a=b {url}",
        f"curl -X DELETE {url}",
        f"redis-cli -p {site.port} flushall",
        f"curl --data-binary 'DROP TABLE a' {url}",
    ):
        ask = do(shell(command))
        assert ask.offers == []
        chat.answer(ask, False)
    assert [path for _, path, _ in site.requests] == ["/a", "/b"]


@on_walled_backends
def test_a_later_call_of_a_batch_uses_it_only_in_its_turn(do, chat, site):
    write(chat.root, old="the user's words")
    answered(chat, do(put(site, "/a")), also="project")
    ask = do(shell("rm old"), put(site, "/b"))
    assert len(site.requests) == 1
    answered(chat, ask)
    assert [path for _, path, _ in site.requests] == ["/a", "/b"]


@on_walled_backends
def test_a_tunnel_is_never_covered(do, site):
    port = free_port()
    with subprocess.Popen(["socat", f"TCP-LISTEN:{port},bind=127.0.0.1,fork", f"TCP:127.0.0.1:{site.port}"]) as relay:
        try:
            with socket.socket() as probe:
                wait_until(lambda: probe.connect_ex(("127.0.0.1", port)) == 0)
            assert do(shell(f"curl -X PUT http://127.0.0.1:{port}/")).offers == []
        finally:
            relay.kill()


@on_walled_backends
@pytest.mark.parametrize("service", ["port"], indirect=True)
def test_nor_is_a_log_in_on_its_port(do, chat, service):
    answered(chat, do(service.saying("hello")), also="project")
    assert do(service.saying("SSH-2.0-client")).offers == []


def test_mail_engines_and_other_machines_have_no_permission():
    places = ["localhost:25", "localhost:22", "127.0.0.1:2375", "db.example.test:5432", "10.0.0.2:5432"]
    assert not any(port_permission(Destination.parse(place)) for place in places)
    assert not any(
        map(socket_permission, ["/run/docker.sock", "/run/user/1/podman/podman.sock", "/tmp/tmux-1/default"])
    )
    assert port_permission(Destination("localhost", 5432)) == port_permission(Destination("::1", 5432)) is not None


@on_backend("snapshot")
def test_a_background_command_loses_it_with_yolo(do, chat, site, monkeypatch):
    monkeypatch.setattr("yologate.approval.background_commands.EARLY_EXIT_SECONDS", 0.1)
    answered(chat, do(put(site, "/a")), also="project")
    quiet(
        do(shell(f"until [ -e go ]; do sleep 0.05; done; curl -X PUT http://127.0.0.1:{site.port}/b", background=True))
    )
    chat.say("/safe")
    (chat.root / "go").touch()
    assert (chat.until(Ask).kinds, len(site.requests)) == (["publish"], 1)
