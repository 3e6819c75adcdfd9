import socket

import pytest

from tests.undo.trees import write
from yologate.sandbox.overlay import lingering_processes

DIRECT = "curl -sS --noproxy '*'"
PROXIED = "curl -sS --noproxy ''"
OWN_SERVER = """
import socket
for family, address in ((socket.AF_INET, ("127.0.0.1", {port})), (socket.AF_UNIX, "own")):
    server, client = socket.socket(family), socket.socket(family)
    server.bind(address)
    server.listen()
    client.connect(address)
    client.send(b"hello")
    print(server.accept()[0].recv(5).decode())
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.parametrize("curl", [DIRECT, PROXIED])
async def test_a_fetch_passes_and_a_post_waits_for_a_yes(shell, server, curl):
    command = f"{curl} {server.url}/page; {curl} -T /dev/null {server.url}/upload"
    first = await shell(command)
    assert first.output.startswith("served /page")
    assert (first.blocked, first.run.reached_out) == ([("publish", f"{server.url}/upload")], False)
    assert [method for method, *_ in server.requests] == ["GET"]
    second = await shell(command, allowed=first.opens)
    assert (second.blocked, second.run.reached_out) == ([], True)
    assert [method for method, *_ in server.requests] == ["GET", "GET", "PUT"]


async def test_an_attempt_is_held_while_the_user_is_asked(shell, server):
    async def ask(effect):
        assert server.requests == []
        return True

    outcome = await shell(f"{DIRECT} -X DELETE {server.url}/row", ask=ask)
    assert (outcome.output, outcome.blocked) == ("served /row", [])


async def test_a_connection_that_ignores_the_proxy_is_named_by_its_host(shell):
    outcome = await shell("echo INSERT > /dev/tcp/db.test/5432")
    assert outcome.blocked == [("publish", "db.test:5432")]


async def test_an_ssh_connection_asks_for_the_keys_with_it(shell, home):
    write(home, {".ssh/id_rsa": "key"})
    outcome = await shell("echo SSH-2.0-test > /dev/tcp/git.test/22")
    assert outcome.blocked == [("publish", "git.test:22"), ("secret", f"{home}/.ssh/")]


async def test_its_own_servers_come_first(shell, server):
    outcome = await shell(f"python -c '{OWN_SERVER.format(port=server.port)}'")
    assert (outcome.output, outcome.blocked, outcome.changed, server.connections) == ("hello\nhello\n", [], [], 0)


async def test_a_closed_port_refuses_as_it_would_outside(shell):
    outcome = await shell(f"echo x > /dev/tcp/127.0.0.1/{free_port()}")
    assert ("refused" in outcome.output, outcome.blocked) == (True, [])


@pytest.mark.parametrize(
    "sending", ["s.sendto(b'x', to)", "s.sendmsg([b'x'], [], 0, to)", "s.connect(to); s.send(b'x')"]
)
@pytest.mark.parametrize("is_own", [False, True])
async def test_a_datagram_for_this_computer_is_named(shell, sending, is_own):
    with socket.socket(type=socket.SOCK_DGRAM) as service:
        service.bind(("127.0.0.1", 0))
        host, port = to = service.getsockname()
        binding = "s.bind(to); " if is_own else ""
        outcome = await shell(f'python -c "import socket; s, to = socket.socket(2, 2), {to}; {binding}{sending}"')
        assert (outcome.output, outcome.blocked) == ("", [] if is_own else [("publish", f"{host}:{port}")])
        with pytest.raises(BlockingIOError):
            service.recv(1, socket.MSG_DONTWAIT)


async def test_a_run_that_has_reached_outside_is_not_given_up(shell, server, monkeypatch):
    monkeypatch.setattr(lingering_processes, "SECONDS", 0)
    command = f"{DIRECT} -T /dev/null {server.url}/upload; touch made"
    outcome = await shell(f"{command}; sleep 600 &", allowed=(await shell(command)).opens)
    assert (outcome.run.reached_out, outcome.changed) == (True, ["Put made"])
    assert outcome.output.endswith(f"{lingering_processes.notice()}\n")
