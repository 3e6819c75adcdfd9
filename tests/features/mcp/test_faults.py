import gc
import json
import os
import socket
import sys
from urllib.parse import urlsplit

import pytest

from tests.support.chat import Chat
from tests.support.mcp_server import over_http
from tests.support.mcp_setup import PROGRAM, attempt, configure, mcp_call, trust
from tests.support.model_server import calls
from tests.support.programs import has_ended, until
from yologate.features.mcp import connection, service
from yologate.features.mcp.commands import InspectMcpServer, ListMcpServers
from yologate.protocol.commands import Diagnose, Stop
from yologate.protocol.events import Result
from yologate.sandbox.uncontained import rate_limit

TOKEN = "s3cr3t-of-the-server"


def script(text):
    return {"command": "sh", "args": ["-c", text]}


def test_a_stdio_server_starts_apart_keeps_its_secret_and_comes_back_after_a_crash(
    notes, chat, model, link, monkeypatch, caplog
):
    monkeypatch.setenv("MY_TOKEN", TOKEN)
    monkeypatch.setenv("PATH", os.pathsep.join([str(chat.root / "bin"), ".", os.environ["PATH"]]))
    noise = """echo Welcome; echo '{"level": "info"}'; printf '\\377\\n'; seq 50000; seq 200000 >&2"""
    started = script(f'{noise}; exec "{sys.executable}" "{PROGRAM}" "{notes.file}"')
    configure(notes=started | {"env": {"API_TOKEN": "${MY_TOKEN}", "PORT": 80, "YOLOGATE_CHILD": ""}})
    trust(link)
    told = json.loads(attempt(chat, model, mcp_call("look", do="tell")).output)
    assert not told["cwd"].startswith(str(chat.root))
    assert not {str(chat.root / "bin"), "."} & set(told["env"]["PATH"].split(os.pathsep))
    assert (told["env"]["PORT"], told["env"]["YOLOGATE_CHILD"]) == ("80", "1")
    assert not {"MY_TOKEN", "YOLOGATE_BASE_URL"} & told["env"].keys()

    child = int(attempt(chat, model, mcp_call("look", do="spawn", apart=False)).output)
    crashed = attempt(chat, model, mcp_call("look", do="crash"))
    assert crashed.status == "failed" and "boom with [hidden by Yologate]" in crashed.output
    assert chat.send(ListMcpServers()).servers[0].state == "failed"
    until(lambda: has_ended(child))

    apart = int(attempt(chat, model, mcp_call("look", do="spawn", apart=True)).output)
    assert notes.calls == ["look"] * 4
    assert TOKEN not in f"{chat.seen} {model.requests} {caplog.text} {chat.send(ListMcpServers())}"
    link.close()
    until(lambda: has_ended(notes.pid) and has_ended(apart))


def test_stop_ends_a_call_and_a_server_that_cannot_hear_it(notes, chat, model, link, monkeypatch):
    configure(notes=notes.entry())
    trust(link)
    monkeypatch.setattr(connection, "AFTER_STOP_SECONDS", 0.1)
    monkeypatch.setattr("yologate.features.mcp.transports.GRACE_SECONDS", 0)
    model.script(calls(mcp_call("look", do="block")))
    chat.tell("go")
    until(lambda: notes.calls)
    assert Chat(link, chat.root, "other").say("hello") is None
    chat.send(Stop(chat.id))
    assert chat.settle() is None
    assert chat.statuses == ["failed"]
    until(lambda: has_ended(notes.pid))


def test_a_call_with_no_answer_fails_and_the_next_works(served, notes, chat, model, link, monkeypatch):
    trust(link)
    with monkeypatch.context() as patch:
        patch.setattr(connection, "CALL_SECONDS", 0.2)
        assert "did not answer" in attempt(chat, model, mcp_call("look", do="wait")).output
    assert attempt(chat, model, mcp_call("look")).output == "look ran"


@pytest.mark.parametrize(
    ("entry", "told"),
    [
        (script("echo no database >&2; exit 1"), "no database"),
        (script("yes"), "sent more than"),
        (script("cat /dev/zero"), "sent more than"),
        (script("""yes '{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}'"""), "sent more than"),
        (script("""yes '{"jsonrpc": "2.0", "id": 1, "method": "ping"}'"""), "sent more than"),
        ({"command": "no-such-program --flag"}, "no-such-program was not found"),
        ({"command": "sh", "cwd": "relative"}, "not the whole path"),
        ({"command": "sh", "args": "-c"}, "Expected `array`"),
        ({"command": "sh", "args": ["a\0b"]}, "null"),
        ({"url": "ftp://127.0.0.1/"}, "not an http"),
        ({"url": "http://127.0.0.1:${NO_SUCH_PORT}/"}, "NO_SUCH_PORT"),
        ({}, "either a command or a url"),
    ],
)
def test_a_broken_server_says_why(link, monkeypatch, entry, told):
    monkeypatch.setattr(rate_limit, "BURST_BYTES", 2_000_000)
    configure(broken=entry)
    server = link.send(InspectMcpServer("broken")).result(60)
    assert server.state == "failed" and told in server.error


def test_a_server_that_never_starts_does_not_hold_up_the_others(served, chat, model, link, monkeypatch, tmp_path):
    monkeypatch.setattr("yologate.features.mcp.transports.GRACE_SECONDS", 0)
    configure(
        notes={"url": served}, mute=script(f"echo $$ >{tmp_path}/pid; sleep 600"), off=script("") | {"disabled": True}
    )
    trust(link)
    monkeypatch.setattr(service, "SEARCH_SECONDS", 0.3)
    found = attempt(chat, model, ("mcp_tools", {"query": "wipe"})).output
    assert "mute is not available" in found and '"tool":"wipe"' in found and "off" not in found
    checks = {check.name: check.ok for check in chat.send(Diagnose()) if check.name.startswith("MCP")}
    assert checks == {"MCP: notes": True, "MCP: mute": False}
    pid = int(until((tmp_path / "pid").read_text))

    monkeypatch.setattr(connection, "START_SECONDS", 0.1)
    configure(mute=script("sleep 600"))
    assert "did not start" in chat.send(InspectMcpServer("mute")).error
    until(lambda: has_ended(pid))


def test_an_http_server_gets_its_headers_and_may_be_restarted(notes, chat, model, link, monkeypatch, caplog):
    monkeypatch.setenv("NOTES_TOKEN", TOKEN)
    with over_http(notes.file, TOKEN) as url:
        configure(notes={"type": "http", "url": url, "headers": {"Authorization": "Bearer ${NOTES_TOKEN}"}})
        trust(link)
    with over_http(notes.file, TOKEN, urlsplit(url).port, json_response=True):
        assert attempt(chat, model, mcp_call("look")).output == "look ran"
        monkeypatch.setattr(rate_limit, "BURST_BYTES", 2_000_000)
        assert "sent more than" in attempt(chat, model, mcp_call("look", do="large")).output
    with over_http(notes.file, "another", urlsplit(url).port):
        refused = attempt(chat, model, mcp_call("look")).output
    assert "HTTP 401" in refused and "valid token" in refused
    assert TOKEN not in f"{chat.seen} {caplog.text}"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        configure(notes={"url": f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"})
        attempt(chat, model, mcp_call("look"))
    assert "connection" in chat.of(Result)[-1].output.lower()


def test_a_socks_proxy_beside_the_one_that_applies_is_harmless(model, link, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("http_proxy", model.url[:-3])
    monkeypatch.setenv("all_proxy", f"socks://127.0.0.1:{model.port}")
    configure(remote={"url": "http://notes.invalid/mcp"})
    assert "HTTP 404" in link.send(InspectMcpServer("remote")).result(60).error
    assert model.heard[0][:2] == ("POST", "http://notes.invalid/mcp")


# The SDK's SSE server leaves a stream open when it is shut down.
@pytest.mark.filterwarnings("ignore:Unclosed <MemoryObject:ResourceWarning")
@pytest.mark.parametrize("era", ["sse", "sessionless"])
def test_the_oldest_and_the_newest_protocol(notes, chat, model, link, era):
    with over_http(notes.file, era=era) as url:
        configure(notes={"url": url})
        trust(link)
        assert attempt(chat, model, mcp_call("look")).output == "look ran"
        link.close()
    gc.collect()
