import contextlib
import json
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.mcp_setup import configure
from tests.support.secret_service import secret_service
from yologate.features.mcp.commands import AddMcpServers, ListMcpServers, RemoveMcpServer
from yologate.features.mcp.config import entry_of, parse, servers_file, table_of
from yologate.features.mcp.variables import configuration_digest, filled_in, where
from yologate.protocol.errors import YologateError

SERVER = '"notes": {"command": "npx", "args": ["-y", "https://a//b", "/*x*/,]"]}'
SECRET = "Zk81-hunter-77qP"


def listing(link):
    return link.send(ListMcpServers()).result(30)


@pytest.mark.parametrize(
    "saved",
    [
        f'{{"mcpServers": {{{SERVER}}}, "theme": "dark"}}'.encode("utf-8-sig"),
        f'{{\r\n"mcpServers": {{\r\n{SERVER}\r\n}}\r\n}}'.encode("utf-16"),
        f'// mine\n{{"MCPServers": {{{SERVER}, /* "old": {{}} */ }},}}'.encode(),
        f'{{"inputs": [], "servers": {{{SERVER}}}}}'.encode(),
        f'{{"mcp": {{"servers": {{{SERVER}}}}}}}'.encode(),
        f"{{{SERVER}}}".encode(),
        f"\xa0 {SERVER},\n".encode(),
    ],
)
def test_files_as_users_save_them(link, saved):
    servers_file().write_bytes(saved)
    assert [(it.name, it.where) for it in listing(link).servers] == [("notes", "npx -y https://a//b /*x*/,]")]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('{"mcpServers": {\n\n"a": {"command": x}}}', "line 3"),
        ('{"a": {"command": "x"}, "a": {"command": "y"}}', "a is there twice"),
        ('{"command": "npx"}', "needs a name"),
        ('{"a\\nb": {"command": "x"}}', "printable"),
        ('{"a": {"command": "\\ud800"}}', "not valid JSON"),
        ('{"a":' * 100_000, "not valid JSON"),
        (" " * 1_000_001, "at most 1 MB"),
    ],
    ids=range(7),
)
def test_a_mistake_in_the_file_is_named_and_the_file_is_kept(link, text, told):
    servers_file().write_text(text)
    assert told in listing(link).mistake
    assert told in str(link.core.bus.troubles)
    with pytest.raises(YologateError):
        link.send(AddMcpServers(SERVER)).result(30)
    assert servers_file().read_text() == text


@given(st.lists(st.sampled_from([*'{}[]",:\\ \n1', "//", "/*", "*/", '"a"', '"command"', '"url"', '"mcp"', '"${X}"'])))
def test_any_text_gives_servers_or_an_error(pieces):
    with contextlib.suppress(YologateError):
        for written in table_of(parse("".join(pieces))).values():
            assert isinstance(where(entry_of(written)), str)


def test_adding_and_removing_keep_the_rest_of_the_file(link):
    link.send(AddMcpServers(SERVER)).result(30)
    assert stat.S_IMODE(servers_file().stat().st_mode) == 0o600
    servers_file().write_text(json.dumps({"mine": 1, "servers": {"old": {"command": "x", "extra": 2}}}))
    assert link.send(AddMcpServers(SERVER)).result(30) == ["notes"]
    for text, told in (
        (SERVER, "has this name already"),
        ("", "no server"),
        ('"a": {"url": "x"}, "b": {}', "b: It needs"),
    ):
        with pytest.raises(YologateError, match=told):
            link.send(AddMcpServers(text)).result(30)
    link.send(RemoveMcpServer("notes")).result(30)
    assert json.loads(servers_file().read_text()) == {"mine": 1, "servers": {"old": {"command": "x", "extra": 2}}}
    servers_file().write_text(f"// why\n{SERVER}")
    with pytest.raises(YologateError, match="has comments"):
        link.send(RemoveMcpServer("notes")).result(30)


def test_a_pasted_secret_goes_to_the_keyring_and_never_to_the_file(link, monkeypatch):
    pasted = {"url": f"https://example.com/mcp?api_key={SECRET}", "headers": {"Authorization": f"Bearer {SECRET}"}}
    with pytest.raises(YologateError, match="no keyring"):
        link.send(AddMcpServers(json.dumps({"a": pasted}))).result(30)
    with secret_service(monkeypatch):
        link.send(AddMcpServers(json.dumps({"a": pasted}))).result(30)
        assert SECRET not in servers_file().read_text()
        entry, redactor = filled_in(entry_of(table_of(parse(servers_file().read_text()))["a"]))
    assert (entry.url, entry.headers) == (pasted["url"], pasted["headers"])
    assert SECRET not in redactor.redact(SECRET)


def test_a_secret_leaves_the_keyring_with_the_last_server_that_uses_it(link, monkeypatch):
    with secret_service(monkeypatch) as keyring:
        link.send(AddMcpServers(json.dumps({"a": {"command": "x", "env": {"API_KEY": SECRET}}}))).result(30)
        written = table_of(parse(servers_file().read_text()))["a"]
        configure(a=written, copy=written)
        for name, left in (("a", [SECRET.encode()]), ("copy", [])):
            link.send(RemoveMcpServer(name)).result(30)
            assert [item.get_secret() for item in keyring.get_all_items()] == left


@pytest.mark.parametrize(
    "written",
    [
        {"command": "x", "env": {"GITHUB_PAT": SECRET}},
        {"command": "x", "env": {"ANYTHING": SECRET}},
        {"command": "x", "env": {"DATABASE_URL": f"postgres://me:{SECRET}@db/app"}},
        {"command": "x", "env": {"HEADERS": f'{{"Authorization": "Bearer {SECRET}"}}'}},
        {"command": "x", "args": ["--api-key", SECRET]},
        {"command": "x", "args": ["--header", f"Authorization: Bearer {SECRET}"]},
        {"command": f"x --token={SECRET}"},
        {"url": f"https://example.com/?a=1&token={SECRET}&b=2"},
        {"url": "https://example.com", "headers": {"Cookie": f"a=b; session={SECRET}"}},
    ],
)
def test_a_secret_is_hidden_wherever_it_was_written(link, written):
    configure(a=written)
    assert SECRET not in f"{listing(link)} {filled_in(entry_of(written))[1].redact(f'bad key {SECRET}.')}"


def test_ordinary_values_are_not_hidden():
    env = {"AWS_REGION": "us-east-1", "KEY_FILE": "/etc/a.pem", "EMAIL": "me2@example.com", "USE_AUTH": True}
    entry = entry_of(
        {"command": "npx", "args": ["-y", "@org/server-filesystem@2026.8.31", "--auth", "--x"], "env": env}
    )
    text = f"{where(entry)} us-east-1 /etc/a.pem me2@example.com true"
    assert "hidden" not in filled_in(entry)[1].redact(text)


def test_variables_are_filled_in_and_only_a_secret_may_change_under_trust(monkeypatch):
    entry = entry_of({"command": "${env:TOOL}", "args": ["${UNSET:-fallback}", "$HOME"], "env": {"K": "${A_TOKEN}"}})
    digests = []
    for tool, token in (("one", "first"), ("one", "second"), ("two", "second")):
        monkeypatch.setenv("TOOL", tool)
        monkeypatch.setenv("A_TOKEN", token)
        digests.append(configuration_digest(entry))
    filled = filled_in(entry)[0]
    assert (filled.command, filled.args, filled.env) == ("two", ("fallback", "$HOME"), {"K": "second"})
    assert digests[0] == digests[1] != digests[2]


def test_a_key_that_begins_like_a_path_is_hidden():
    redactor = filled_in(entry_of({"command": "x", "env": {"AWS_SECRET_ACCESS_KEY": "/bPxRfi/CYEXAMPLE"}}))[1]
    assert "EXAMPLE" not in redactor.redact("denied: /bPxRfi/CYEXAMPLE")
