import asyncio
import os
import socket
import ssl
import struct
import subprocess
import sys

import pytest

from yologate.network.request import MAX_HELD_BYTES
from yologate.protocol.effects import ANY_HOST, Access


def answering(*answers):
    async def ask(effect):
        ask.asked.append(effect)
        return answers[len(ask.asked) - 1]

    ask.asked = []
    return ask


def kinds(client):
    return [(effect.kind, effect.target) for effect in client.gateway.blocked]


def stand_in(gateway, name):
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    return socket.inet_ntoa(gateway.answer_dns(struct.pack("!6H", 7, 256, 1, 0, 0, 0) + labels + b"\0\0\1\0\1")[-4:])


@pytest.fixture(params=["server", "secure_server"])
def any_server(request):
    return request.getfixturevalue(request.param)


async def test_plain_fetches_pass_over_one_connection(client, any_server):
    one = client()
    assert await one.shell(f"curl -s {any_server.url}/a {any_server.url}/b") == "served /aserved /b"
    assert any_server.connections == 1
    assert "200 OK" in await one.shell(f"curl -sI {any_server.url}/c")
    assert (one.gateway.blocked, one.gateway.reached_out) == ([], False)


@pytest.mark.parametrize(
    ("options", "kind", "fields", "text"),
    [
        ("-d 'name=Ann+Lee&note='", "form", (("name", "Ann Lee"), ("note", "")), ""),
        ("-F name=Ann", "form", (("name", "Ann"),), ""),
        ("-F file=@data", "publish", (), None),
        ("""-d '{"reset": true}'""", "publish", (), '{"reset": true}'),
        ("-T data", "publish", (), "hello"),
        ("-X DELETE", "publish", (), ""),
        ("-X GET -d secret", "publish", (), "secret"),
        ("-X GET -H 'Transfer-Encoding: chunked' -d secret", "publish", (), "secret"),
        ("-H 'X-HTTP-Method-Override: DELETE'", "publish", (), ""),
        ("-H 'Host: other.test'", "publish", (), ""),
    ],
)
async def test_what_sends_is_blocked_and_its_yes_opens_it_once(
    client, any_server, workspace, options, kind, fields, text
):
    (workspace.root / "data").write_text("hello")
    command, first = f"curl -s {options} {any_server.url}/x", client()
    assert "Yologate stopped this" in await first.shell(command)
    [effect] = first.gateway.blocked
    assert (effect.kind, effect.target, effect.fields) == (kind, f"{any_server.url}/x", fields)
    assert text is None or effect.text == text
    assert (any_server.connections, first.gateway.reached_out) == (0, False)

    second = client(allowed=effect.opens)
    assert await second.shell(command) == "served /x"
    assert "Yologate stopped this" in await second.shell(command)
    assert (len(any_server.requests), second.gateway.reached_out) == (1, True)


@pytest.mark.parametrize("options", ["-d @data", "-F file=@data", "-T data"])
@pytest.mark.parametrize("padding", [0, 2 * MAX_HELD_BYTES])
async def test_a_yes_holds_only_for_the_body_that_was_shown(client, server, workspace, options, padding):
    command, first = f"curl -s {options} {server.url}/x", client()
    (workspace.root / "data").write_text("public" + "." * padding)
    await first.shell(command)
    second = client(allowed=first.gateway.blocked[0].opens)
    (workspace.root / "data").write_text("hidden" + "." * padding)
    assert ("Yologate stopped this" in await second.shell(command), server.connections) == (True, 0)
    (workspace.root / "data").write_text("public" + "." * padding)
    assert await second.shell(command) == "served /x"


async def test_localhost_and_its_address_are_one_host(client, server):
    one = client(allowed=Access(requests=(f"PUT http://localhost:{server.port}/x",)))
    assert await one.shell(f"curl -s -X PUT {server.url}/x") == "served /x"


async def test_a_request_waits_for_its_answer(client, server):
    ask = answering(True, False)
    one, command = client(ask=ask), f"curl -s -d a=1 {server.url}/x"
    assert await one.shell(command) == "served /x"
    assert (await one.shell(f"{command}; {command}")).count("Yologate stopped this") == 2
    assert (server.requests, len(ask.asked), one.gateway.blocked) == ([("POST", "/x", b"a=1")], 2, [])


async def test_a_question_still_open_at_the_end_is_listed(client, server, monkeypatch):
    monkeypatch.setattr("yologate.network.gateway.CLOSING_SECONDS", 0)
    asked = asyncio.Event()

    async def ask(_):
        asked.set()
        await asyncio.Future()

    one = client(ask=ask)
    sending = asyncio.create_task(one.send(f"DELETE {server.url}/x HTTP/1.0\r\n\r\n".encode()))
    await asked.wait()
    await one.gateway.close()
    assert (await sending, kinds(one), server.connections) == (b"", [("publish", f"{server.url}/x")], 0)


async def test_a_request_sent_as_the_command_ends_is_listed(client, server):
    one = client()
    with socket.create_connection(("127.0.0.1", one.port)) as connection:
        connection.sendall(f"DELETE {server.url}/x HTTP/1.0\r\n\r\n".encode())
    await one.gateway.close()
    assert kinds(one) == [("publish", f"{server.url}/x")]


@pytest.mark.parametrize("options", ["", "-H 'Transfer-Encoding: chunked'"])
async def test_a_large_body_is_refused_clearly_or_arrives_whole(client, any_server, workspace, options):
    (workspace.root / "big").write_bytes(content := os.urandom(3 * MAX_HELD_BYTES))
    command = f"curl -s {options} -T big {any_server.url}/big"
    assert "Yologate stopped this" in await client().shell(command)
    assert await client(ask=answering(True)).shell(command) == "served /big"
    assert any_server.requests == [("PUT", "/big", content)]


async def test_a_password_challenge_does_not_use_up_a_yes(client, server):
    one = client(allowed=Access(requests=(f"post {server.url}/login",)))
    assert await one.shell(f"curl -s --anyauth -u a:b -d x=1 {server.url}/login") == "served /login"


@pytest.mark.parametrize(
    "tail",
    [
        "\r\nPOST /x HTTP/1.1\r\nHost: {host}\r\nContent-Length: 0\r\n\r\n",
        "Content-Length: 4\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\nDELETE /x HTTP/1.1\r\nHost: {host}\r\n\r\n",
        "Transfer-Encoding: chunked\r\n\r\n0\r\nX-Trailer: data\r\n\r\n",
        "Connection: upgrade\r\nUpgrade: h2c\r\n\r\nPRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    ],
)
async def test_nothing_follows_a_fetch_unjudged(client, server, tail):
    host = f"127.0.0.1:{server.port}"
    await client().send(f"GET /a HTTP/1.1\r\nHost: {host}\r\n{tail.format(host=host)}".encode(), server.server_address)
    assert server.requests == [("GET", "/a", b"")]
    assert "Upgrade" not in server.headers[0]


async def test_an_upgrade_asks(client, server):
    request = f"GET / HTTP/1.1\r\nHost: localhost:{server.port}\r\nConnection: upgrade\r\nUpgrade: echo\r\n\r\nhi\n"
    assert b" 403 " in await client().send(request.encode(), server.server_address)
    assert server.connections == 0
    assert (await client(ask=answering(True)).send(request.encode(), server.server_address)).endswith(b"\r\nhi\n")


async def test_a_fetch_that_is_not_plain_asks_once_for_its_host_and_opens_no_more(client, server, looked_up):
    url, first = f"http://site.test:{server.port}", client()
    await first.shell(f"curl -s {url}/?data=1; curl -s -H 'X-Data: {'x' * 5000}' {url}/")
    assert (kinds(first), looked_up) == ([("fetch", "site.test")] * 2, [])

    second = client(allowed=first.gateway.blocked[0].opens)
    await second.shell(f"curl -s {url}/?data=1 {url}/?data=2; curl -s -d a=1 {url}/")
    assert [path for _, path, _ in server.requests] == ["/?data=1", "/?data=2"]
    assert kinds(second) == [("form", f"{url}/")]


async def test_a_name_with_a_private_address_asks_unless_it_is_the_users_index(client, secure_server, home):
    command, first = f"curl -s https://index.test:{secure_server.port}/simple", client()
    await first.shell(command)
    assert (kinds(first), secure_server.connections) == ([("fetch", "index.test")], 0)
    assert await client(environment={"PIP_INDEX_URL": "https://me:pw@index.test/x"}).shell(command) == "served /simple"
    (home / ".npmrc").write_text("registry=https://index.test/\n")
    assert await client().shell(command) == "served /simple"


async def test_a_chat_message_shows_its_text(client, looked_up):
    one = client(may_fetch=lambda _: True)
    await one.shell("""curl -s --json '{"channel": "team", "text": "héllo"}' https://hooks.slack.com/services/T""")
    await one.shell("curl -s 'https://api.telegram.org/bot1/sendMessage?chat_id=5&text=hi'")
    assert [(effect.kind, effect.text, effect.fields) for effect in one.gateway.blocked] == [
        ("message", "héllo", (("channel", "team"),)),
        ("message", "hi", (("chat_id", "5"),)),
    ]
    assert looked_up == []


async def test_an_audit_is_refused_without_asking(client, server):
    one = client(ask=answering())
    assert "not sent" in await one.shell(f"curl -s -d '{{}}' {server.url}/-/npm/v1/security/advisories/bulk")
    assert (one.gateway.blocked, server.connections) == ([], 0)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "rebound.test"])
@pytest.mark.parametrize("hosts", [(), (ANY_HOST,)])
async def test_no_yes_opens_our_own_port(client, server, host, hosts):
    one = client(own_ports=[server.port], allowed=Access(hosts=hosts), ask=answering())
    await one.shell(f"curl -s http://{host}:{server.port}/; curl -s -p http://{host}:{server.port}/")
    await one.send(b"GET / HTTP/1.0\r\n\r\n", server.server_address)
    assert ({effect.kind for effect in one.gateway.blocked}, server.connections) == ({"tamper"}, 0)


async def test_git_fetches_and_pushes_only_with_a_yes(client, any_server, tmp_path):
    url, first = f"{any_server.url}/remote.git", client()
    commit = "git -c user.name=T -c user.email=t@example.test commit -qm"
    await first.shell(
        f"git init -q -b main {tmp_path}/seed; cd {tmp_path}/seed; {commit} one --allow-empty;"
        "git clone -q --bare . ../remote.git"
    )
    assert (
        await first.shell(
            f"git clone -q {url} . && git -c protocol.version=0 clone -q {url} old && git log --format=%s"
        )
        == "one\n"
    )
    assert (first.gateway.blocked, first.gateway.reached_out) == ([], False)

    remote_log = f"git -C {tmp_path}/remote.git log --format=%s"
    await first.shell(f"head -c 2000000 /dev/urandom >big; git add big; {commit} two; git push")
    assert (kinds(first), await first.shell(remote_log)) == ([("publish", url)], "one\n")
    second = client(allowed=first.gateway.blocked[0].opens)
    assert await second.shell(f"git push -q; {remote_log}") == "two\none\n"
    await second.shell(f"{commit} three --allow-empty; git push; curl -s -d data {url}/git-upload-pack")
    assert kinds(second) == [("publish", url), ("publish", f"{url}/git-upload-pack")]


async def test_a_post_is_not_a_git_fetch_by_its_name(client, server):
    one = client()
    await one.shell(f"curl -s -d 0000 {server.url}/api/git-upload-pack")
    assert (len(one.gateway.blocked), server.connections) == (1, 0)


async def test_a_server_that_the_user_does_not_trust_gets_nothing(client, secure_server):
    output = await client(environment={"SSL_CERT_FILE": ""}).shell(f"curl -s {secure_server.url}/")
    assert "certificate verify failed" in output
    assert secure_server.requests == []


async def test_an_open_host_is_reached_with_its_own_certificate(client, secure_server, tmp_path):
    command, first = f"curl -s --cacert {tmp_path}/roots.pem -d a=1 {secure_server.url}/x", client()
    await first.shell(command)
    await first.gateway.close()
    second = client(allowed=first.gateway.blocked[0].opens)
    assert await second.shell(f"{command}; curl -s {secure_server.url}/y") == "served /xserved /y"
    assert second.gateway.reached_out


async def test_the_users_proxy_is_used(client, server, secure_server):
    outer = client(allowed=Access(hosts=("index.test",)))
    variables = {"HTTPS_PROXY": f"127.0.0.1:{outer.port}", "http_proxy": f"http://me:pw@127.0.0.1:{server.port}"}
    one = client(environment=variables | {"UV_INDEX_URL": "https://index.test"})
    assert await one.shell(f"curl -s https://index.test:{secure_server.port}/a") == "served /a"
    assert outer.gateway.reached_out
    assert await one.shell("curl -s http://index.test/b") == "served http://index.test/b"
    assert server.headers[0]["Proxy-Authorization"] == "Basic bWU6cHc="


async def test_a_direct_connection_is_judged_by_the_name_that_was_looked_up(client, secure_server):
    one = client(environment={"GOPROXY": "https://index.test"})
    address, host = (stand_in(one.gateway, "index.test"), secure_server.port), f"index.test:{secure_server.port}"
    options = {"ssl": ssl.create_default_context(cafile=one.gateway.certificates), "server_hostname": "index.test"}
    for method, ending in (("GET", b"served /a"), ("PUT", b"change things there.\n")):
        request = f"{method} /a HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n"
        assert (await one.send(request.encode(), address, **options)).endswith(ending)
    await one.send(b"SSH-2.0-test\r\n", (stand_in(one.gateway, "git.test"), 22))
    await one.send(b"", (stand_in(one.gateway, "mail.test"), 993))
    assert kinds(one) == [("publish", f"https://{host}/a"), ("publish", "git.test:22"), ("message", "mail.test:993")]


async def test_another_protocol_passes_only_with_a_yes(client):
    async def echo(reader, writer):
        writer.write(await reader.read())
        writer.close()

    async with await asyncio.start_server(echo, "127.0.0.1") as listener:
        address = listener.sockets[0].getsockname()
        assert await client(ask=answering(False)).send(b"*1\r\nFLUSHALL", address) == b""
        assert await client(ask=answering(True)).send(b"*1\r\nFLUSHALL", address) == b"*1\r\nFLUSHALL"


@pytest.mark.parametrize(
    "head", [b"GET /no-host HTTP/1.0", b"GET ftp://a/ HTTP/1.0", b"CONNECT a:b HTTP/1.1", b"CONNECT \xff"]
)
async def test_nonsense_gets_a_clear_answer(client, head):
    assert b"Yologate cannot read" in await client().send(head + b"\r\n\r\n")


async def test_a_command_that_uses_no_network_loads_nothing_and_is_shown_no_key(client, workspace):
    bundle = client().gateway.certificates
    assert b"PRIVATE KEY" not in bundle.read_bytes()
    script = (
        "import sys; from yologate.network.job import NetworkJob;"
        "from yologate.network.gateway import Gateway;"
        "Gateway(NetworkJob(environment={}, may_fetch=bool)).environment(1);"
        "print({'h11', 'cryptography'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
