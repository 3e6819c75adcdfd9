"""What the server takes and refuses, seen from a plain HTTP client."""

import asyncio
import os
import re
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import aiohttp
import pytest
from click.testing import CliRunner
from yarl import URL

from tests.support.chat import WAIT_SECONDS, shell, write
from tests.support.model_server import calls
from tests.support.web_page import sign_in_address
from yologate.conversation import attachments
from yologate.frontends.control.server import ControlServer
from yologate.frontends.web import page_session, server, sign_in
from yologate.frontends.web.cli import web
from yologate.frontends.web.commands import OpenWeb
from yologate.frontends.web.settings import WebChatSettings
from yologate.protocol import commands
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Delta, Notice, Result, Said
from yologate.protocol.settings import Settings


class Client:
    def __init__(self, session, address):
        self.session, self.address, self.origin = session, address, str(URL(address).origin())

    async def sign_in(self):
        async with self.session.get(self.address) as response:
            self.key = re.search('name="key" content="(.+)"', await response.text())[1]
            (self.morsel,) = response.cookies.values()
        self.cookie = {"Cookie": f"{self.morsel.key}={self.morsel.value}"}
        self.bearer = {"Authorization": f"Bearer {self.key}"}

    async def fetch(self, path, headers=None, method="GET", **more):
        async with self.session.request(method, URL(self.origin + path, encoded=True), headers=headers, **more) as got:
            got.body = await got.read()
            return got

    async def status(self, *arguments, **more):
        return (await self.fetch(*arguments, **more)).status

    def connect(self, key=None, **more):
        return self.session.ws_connect(f"{self.origin}/socket", protocols=["yologate", key or self.key], **more)


async def answers(line, *wanted):
    for number, command in enumerate(wanted):
        await line.send_json({"id": number, "command": command})
    found = {}
    while len(found) < len(wanted):
        found |= {frame["id"]: frame for frame in await line.receive_json() if frame["type"] == "answer"}
    return [found[number] for number in range(len(wanted))]


@pytest.fixture
async def client(chat):
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as session:
        made = Client(session, sign_in_address(chat.link))
        await made.sign_in()
        yield made


def test_nothing_is_loaded_until_it_is_opened():
    code = "import sys, yologate.frontends.web.service, yologate.frontends.web.cli; print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "yologate.frontends.web.service" in loaded
    assert not loaded & {"aiohttp", "markdown_it", "yologate.frontends.web.server"}


def test_it_needs_a_resident_app_and_a_free_port(link):
    with pytest.raises(YologateError, match="needs the app"):
        link.send(OpenWeb()).result()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        link.send(commands.SaveSettings(Settings().including(WebChatSettings(port)))).result()
        with pytest.raises(YologateError, match=f"cannot use port {port}"):
            sign_in_address(link)
        assert not link.core.services.own_ports
    assert sign_in_address(link).startswith(f"http://127.0.0.1:{port}/?code=")
    assert link.core.services.own_ports == {port}


def test_the_command_prints_an_address_only_while_the_app_runs(link):
    assert "needs the app" in str(CliRunner().invoke(web).exception)
    origin, control = URL(sign_in_address(link)).origin(), ControlServer(link)
    printed = CliRunner().invoke(web).output
    link.run(control.close(linger=False)).result()
    assert re.fullmatch(rf"{origin}/\?code=[\w-]{{43}}\n", printed)


async def test_an_address_works_once_and_briefly(client, link, monkeypatch):
    assert await client.status(URL(client.address).path_qs) == 401
    again = await client.fetch(URL(client.address).path_qs, client.cookie)
    assert again.status == 200 and b'name="key" content=""' in again.body
    previewed, late = (URL(sign_in_address(link)).path_qs for _ in range(2))
    assert await client.status(previewed, method="HEAD") == 401
    assert await client.status(previewed) == 200
    now = time.time()
    monkeypatch.setattr(sign_in.time, "time", lambda: now + sign_in.CODE_SECONDS)
    assert await client.status(late) == 401


async def test_every_request_needs_a_token_and_the_cookie_opens_only_the_page(client):
    assert client.morsel["httponly"]
    for path in ("/", "/words", "/page/main.js", "/page/none", "/socket", "/file", "/none", "/?code=%ff"):
        assert await client.status(path) == 401
    assert await client.status("/page/main.js", client.cookie) == 200
    for path in ("/page/index.html", "/page/..%2f__init__.py"):
        assert await client.status(path, client.cookie) == 404
    as_key = client.cookie | {"Authorization": f"Bearer {client.morsel.value}"}
    assert await client.status("/file?conversation=main&name=a", as_key, "POST", data=b"a") == 401
    with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
        await client.connect(client.morsel.value, headers=client.cookie)


async def test_another_host_or_origin_is_refused_even_when_signed_in(client, link):
    port, fresh = URL(client.origin).port, URL(sign_in_address(link)).path_qs
    for headers in (
        {"Host": f"rebound.example:{port}"},
        {"Host": "127.0.0.1"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ):
        assert await client.status(fresh, client.cookie | headers) == 403
        assert await client.status("/file?conversation=main&name=a", client.bearer | headers, "POST") == 403
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await client.connect(headers=headers)
    response = await client.fetch(fresh, {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert response.status == 200
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
    assert response.headers["Cache-Control"] == "no-store"


async def test_only_listed_commands_are_taken_and_they_are_logged_as_the_web(client, chat):
    refused = [
        *({"type": name} for name in ("quit", "getsettings", "openweb", "startdemo", "reside")),
        {"type": "savesettings", "settings": {}},
        {"type": "exec", "conversation": "x", "command": "true", "workspace": "/", "yolo": True},
        {"type": "listconversations", "limit": -1},
        {"type": "history", "conversation": "main", "limit": 10**9},
        {"type": "history", "conversation": "main", "before": 10**30},
        {"type": "parse", "text": "a" * 5000},
        {"type": "folders", "path": "a\0b"},
        {"type": "say", "conversation": "main"},
        [],
    ]
    async with client.connect() as line:
        assert all(answer["error"] for answer in await answers(line, *refused))
        await answers(line, {"type": "setmode", "conversation": "main", "yolo": True, "via": "hotkey"})
        await line.send_str("[" * 100_000)
        while (await line.receive()).type == aiohttp.WSMsgType.TEXT:
            pass
        assert line.close_code == aiohttp.WSCloseCode.UNSUPPORTED_DATA
    assert [entry.via for entry in chat.send(commands.ReadLog()).entries] == ["web"]


async def test_limits_never_keep_the_user_from_going_safe(client, chat, monkeypatch):
    chat.send(commands.SetMode("main", True))
    monkeypatch.setattr(page_session, "MOST_PER_SECOND", 0)
    monkeypatch.setattr(server, "MOST_PAGES", 1)
    async with client.connect() as line:
        listed, safe = await answers(line, {"type": "listconversations"}, {"type": "allsafe"})
        assert "too much" in listed["error"] and safe["result"] == 1
        with pytest.raises(aiohttp.WSServerHandshakeError, match="429"):
            await client.connect()


async def test_deltas_are_joined_and_a_page_that_falls_behind_is_cut_off(client, link, monkeypatch):
    async def publish(event, times):
        for _ in range(times):
            link.core.bus.publish(event)

    monkeypatch.setattr(page_session, "MOST_UNSENT", 10)
    async with client.connect() as line:
        await answers(line, {"type": "history", "conversation": "main"})
        link.run(publish(Notice("not this page's", conversation="other"), 20))
        link.run(publish(Delta("a", conversation="main"), 500))
        (delta,) = await line.receive_json()
        assert [piece["text"] for piece in delta["pieces"]] == ["a" * 500]
        link.run(publish(Notice("more", conversation="main"), 20))
        assert (await line.receive()).type != aiohttp.WSMsgType.TEXT


async def test_an_open_page_is_someone_who_can_answer(client, chat):
    write(chat.root, a_txt="a")
    command = commands.Exec("job", "rm a.txt", str(chat.root), True, dict(os.environ), attended=False)
    assert chat.send(command).outcome == "held"
    async with client.connect() as line:
        await answers(line, {"type": "getoverview"})
        running = chat.link.send(command)
        while not (asks := [frame for frame in await line.receive_json() if frame["type"] == "ask"]):
            pass
        await answers(line, {"type": "answer", "id": asks[0]["id"], "approve": True})
        assert (await asyncio.wrap_future(running)).outcome == "ran"
    assert not (chat.root / "a.txt").exists()


async def test_only_a_file_that_a_message_names_can_be_downloaded(client, chat, monkeypatch):
    write(chat.root, other_txt="private")
    saved = await client.fetch("/file?conversation=main&name=..%2Fa.html", client.bearer, "POST", data=b"<b>")
    path = Path(saved.body.decode())
    assert path == chat.root / "attachments" / "a.html"
    chat.send(commands.Say("main", "", files=[str(path)]))
    seq = chat.until(Said).seq

    def download(wanted):
        return client.fetch(
            str(URL("/file") % {"conversation": "main", "seq": seq, "path": str(wanted)}), client.bearer
        )

    got = await download(path)
    assert (got.body, got.content_type) == (b"<b>", "application/octet-stream")
    assert (await download(chat.root / "other.txt")).status == 404
    for replace in (lambda: path.symlink_to(chat.root / "other.txt"), lambda: os.mkfifo(path)):
        path.unlink()
        replace()
        assert (await download(path)).status == 400
    assert await client.status("/file?seq=x", client.bearer) == 400
    monkeypatch.setattr(attachments, "MAX_ATTACHMENT", 2)
    assert b"larger" in (await client.fetch("/file?conversation=main&name=b", client.bearer, "POST", data=b"abc")).body


@pytest.mark.parametrize(
    ("tool", "backend"),
    [("fetch", "none"), ("browser", "none"), ("shell", "overlay"), ("script", "overlay"), ("script", "snapshot")],
    indirect=["backend"],
)
def test_the_assistant_cannot_use_an_address(backend, chat, model, tool):
    address = sign_in_address(chat.link)
    write(chat.root, get_py=f"import urllib.request as r\nprint(r.urlopen({address!r}).read())\n")
    call = {
        "fetch": ("fetch", {"url": address}),
        "browser": ("browser_open", {"url": address}),
        "shell": shell(f"curl -sSf '{address}'"),
        "script": shell("python3 get.py"),
    }[tool]
    chat.say("/yolo")
    model.script(calls(call))
    assert chat.say(f"Open {address}") is None
    (result,) = chat.of(Result)
    assert result.status == "refused" and "own port" in result.output

    async def is_unspent():
        async with aiohttp.ClientSession() as session, session.get(address) as response:
            return response.status == 200

    assert chat.link.run(is_unspent()).result()


async def test_a_mode_change_overtakes_a_stream_but_nothing_that_names_a_mode(client, chat, monkeypatch):
    began, release, encode = threading.Event(), threading.Event(), page_session.PageSession._encode

    def held(*arguments):
        began.set()
        assert release.wait(WAIT_SECONDS)
        return encode(*arguments)

    async def publish(event):
        chat.link.core.bus.publish(event)

    async with client.connect() as line:
        await answers(line, {"type": "history", "conversation": "main"})
        monkeypatch.setattr(page_session.PageSession, "_encode", held)
        chat.link.run(publish(Delta("text", conversation="main"))).result()
        assert began.wait(WAIT_SECONDS)
        chat.send(commands.SetMode("main", True))
        assert [(it["type"], it["yolo"]) for it in await line.receive_json()] == [("mode", True)]
        chat.send(commands.Rename("main", "In yolo"))
        chat.send(commands.SetMode("main", False))
        release.set()
        kinds = []
        while "mode" not in kinds:
            kinds += [it["type"] for it in await line.receive_json()]
        assert kinds.index("listed") < kinds.index("mode")
