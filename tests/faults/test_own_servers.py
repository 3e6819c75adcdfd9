"""Requests to a server that the conversation started are routine, and cannot lose the user's rows unasked."""

import contextlib
import sqlite3
import sys
import urllib.request

import pytest

from tests.faults.commands import answered, free_port, python, quiet, wait_until
from tests.support.backends import on_backend
from tests.support.chat import Chat, shell, write
from tests.support.model_server import calls

pytestmark = on_backend("snapshot")
SERVER = """
import sqlite3, sys
from http.server import BaseHTTPRequestHandler, HTTPServer
def connect():
    return sqlite3.connect("notes.db", isolation_level=None)
kept = connect() if sys.argv[2] == "kept open" else None
class Notes(BaseHTTPRequestHandler):
    def do_POST(self):
        database = kept or connect()
        database.execute("delete from notes" if self.command == "DELETE" else "insert into notes values ('new')")
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"saved")
    do_DELETE = do_POST
server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Notes)
open("ready", "w").close()
server.serve_forever()
"""


def notes(chat):
    with contextlib.closing(sqlite3.connect(chat.root / "notes.db")) as database:
        return [text for (text,) in database.execute("select text from notes")]


@pytest.fixture
def serve(do, chat, monkeypatch):
    monkeypatch.setattr("yologate.approval.background_commands.EARLY_EXIT_SECONDS", 0.1)
    write(chat.root, **{"server.py": SERVER})
    with contextlib.closing(sqlite3.connect(chat.root / "notes.db")) as database:
        database.executescript("create table notes (text); insert into notes values ('mine')")

    def serve(how="kept open", before=""):
        port = free_port()
        result = do(shell(f"{before}{sys.executable} server.py {port} '{how}'", background=True))
        quiet(answered(chat, result) if before else result)
        wait_until((chat.root / "ready").exists)
        return f"http://127.0.0.1:{port}/"

    return serve


def test_posts_from_curl_and_from_a_script_ask_nothing(do, chat, serve):
    url = serve()
    assert quiet(do(shell(f"curl -s -d a=b {url}; curl -s --json '{{}}' {url}"))) == "savedsaved"
    quiet(do(shell(python(f"import urllib.request as u; u.urlopen('{url}', b'x')"))))
    assert notes(chat) == ["mine", "new", "new", "new"]


@pytest.mark.parametrize("how", ["kept open", "opened each time"])
def test_rows_that_a_request_loses_are_put_back_until_a_yes(do, chat, serve, how):
    request = shell(f"curl -s -X DELETE {serve(how)}")
    ask = do(request)
    assert (ask.kinds, notes(chat)) == (["delete"], ["mine"])
    chat.answer(ask, False)
    assert notes(chat) == ["mine"]
    answered(chat, do(request))
    assert notes(chat) == []


def test_another_conversations_server_is_not_its_own(chat, link, model, serve):
    url, other = serve(), Chat(link, chat.root, "other")
    other.say("/yolo")
    model.script(calls(shell(f"curl -s -X POST {url}")))
    assert other.say("go").kinds == ["publish"]
    assert notes(chat) == ["mine"]


def test_a_server_with_a_way_out_is_not_routine(do, serve, site):
    url = serve(before=f"exec 3>/dev/tcp/127.0.0.1/{site.port}; ")
    assert do(shell(f"curl -s -X POST {url}")).kinds == ["publish"]


def test_a_request_is_made_once_though_the_command_asks_for_something_else(do, chat, serve, site, home):
    post = f"import urllib.request as u; u.urlopen('{serve()}', b'x')"
    elsewhere = f"u.urlopen(u.Request('http://127.0.0.1:{site.port}/', method='PUT'))"
    assert quiet(answered(chat, do(shell(python(f"{post}; {elsewhere}"))))) == ""
    writes = "import os; open(os.path.expanduser('~/.' + 'toolrc'), 'w').write('x')"
    quiet(answered(chat, do(shell(python(f"{post}; {writes}")))))
    assert (notes(chat), len(site.requests), (home / ".toolrc").read_text()) == (["mine", "new", "new"], 1, "x")


def test_rows_in_a_database_that_the_server_made_may_be_the_users_too(do, chat, serve):
    (chat.root / "notes.db").unlink()
    write(
        chat.root,
        **{"server.py": SERVER.replace("class Notes", "kept.execute('create table notes (text)')\nclass Notes")},
    )
    urllib.request.urlopen(url := serve(), b"").close()
    assert (do(shell(f"curl -s -X DELETE {url}")).kinds, notes(chat)) == (["delete"], ["new"])
