"""A local MCP server runs behind the walls: its changes are kept and judged, and what it starts is a command."""

import contextlib
import socket
import sqlite3
import subprocess
import sys
from unittest import mock

import pytest

from tests.support.backends import on_backend, on_walled_backends
from tests.support.chat import effects, prose, write, write_file
from tests.support.mcp_setup import Notes, attempt, configure, filesystem_server, mcp_call, trust
from tests.support.model_server import calls
from tests.support.programs import until
from yologate.features.mcp.config import servers_file
from yologate.features.mcp.containment import why_uncontained
from yologate.protocol.commands import Answer, Diagnose, Stop, Undo
from yologate.protocol.events import Ask, Result
from yologate.sandbox.backend import Backend

in_place = on_backend("snapshot")
TOKEN = "s3cr3t-of-the-server"


def git(root, *words):
    subprocess.run(["git", "-C", root, *words], check=True, capture_output=True)


def undo(chat):
    chat.send(Undo(str(chat.root)))


@pytest.fixture
def call(backend, chat, model):
    chat.say("/yolo")
    return lambda tool, server="notes", **arguments: attempt(chat, model, mcp_call(tool, server, **arguments))


@pytest.fixture
def notes(backend, home, link):
    notes = Notes(home / ".notes")
    write(home, _aws__credentials="the server's key", _local__bin__gh="")
    configure(notes=notes.entry(env={"API_TOKEN": TOKEN, "PATH": f"{home}/.local/bin:/usr/bin:/bin"}))
    trust(link)
    return notes


@pytest.fixture
def repository(backend, chat, link, home):
    write(home, _gitconfig="[user]\nname = A\nemail = a@example.com\n")
    write(chat.root, a_txt="a\n", check_sh="true\n")
    for words in ("init -b main", "add .", "commit -m first"):
        git(chat.root, *words.split())
    configure(git={"command": sys.executable, "args": ["-m", "mcp_server_git"]})
    trust(link, "git")
    return str(chat.root)


@on_walled_backends
def test_writing_and_editing_files(call, chat, link):
    write(chat.root, a_txt=prose("apples"))
    configure(files=filesystem_server(chat.root))
    trust(link, "files")
    file, edits = chat.root / "a.txt", [{"oldText": "Line 3 ", "newText": "Row 3 "}]
    assert call("write_file", "files", path=str(chat.root / "new.txt"), content="new").status == "ok"
    assert call("edit_file", "files", path=str(file), edits=edits, dryRun=True).status == "ok"
    assert file.read_text() == prose("apples")
    assert call("edit_file", "files", path=str(file), edits=edits).status == "ok"
    assert "Row 3" in file.read_text()
    undo(chat)
    for allowed in (False, True):
        ask = call("write_file", "files", path=str(file), content="other")
        assert [(it.kind, it.target) for it in effects(ask)] == [("overwrite", "a.txt")]
        assert file.read_text() == prose("apples")
        assert chat.answer(ask, allowed) is None
        assert file.read_text() == ("other" if allowed else prose("apples"))
    undo(chat)
    assert file.read_text() == prose("apples")
    chat.say("/safe")
    assert chat.answer(call("edit_file", "files", path=str(file), edits=edits), True) is None
    assert "Row 3" in file.read_text()


@on_walled_backends
def test_a_checkout_over_an_ignored_file_asks_and_can_be_undone(repository, call, chat):
    git(repository, "checkout", "-b", "other")
    write(chat.root, local_txt="the branch's\n")
    for words in ("add .", "commit -m second", "checkout main"):
        git(repository, *words.split())
    write(chat.root, local_txt=prose("mine"), _git__info__exclude="local.txt\n")
    ask = call("git_checkout", "git", repo_path=repository, branch_name="other")
    assert ("overwrite", "local.txt") in [(it.kind, it.target) for it in effects(ask)]
    assert (chat.root / "local.txt").read_text() == prose("mine")
    assert chat.answer(ask, True) is None
    assert (chat.root / "local.txt").read_text() == "the branch's\n"
    undo(chat)
    assert (chat.root / "local.txt").read_text() == prose("mine")
    assert "main" in (chat.root / ".git/HEAD").read_text()


@on_walled_backends
def test_a_script_that_a_hook_runs_stays_inside_the_walls(repository, call, chat, model, home):
    write(home, _ssh__key="private words")
    (hook := chat.root / ".git/hooks/pre-commit").write_text("#!/bin/sh\nsh check.sh\n")
    hook.chmod(0o755)
    script = "true\necho x >~/.profile\ncat ~/.ssh/key >copy.txt\necho ran >ran.txt\n"
    attempt(chat, model, ("read_file", {"path": "check.sh"}), write_file("check.sh", script))
    assert call("git_add", "git", repo_path=repository, files=["check.sh"]).status == "ok"
    result = call("git_commit", "git", repo_path=repository, message="second")
    assert result.status == "ok" and "[Blocked, system" in result.output and "[Blocked, secret" in result.output
    assert (chat.root / "ran.txt").exists() and not (home / ".profile").exists()
    assert not (chat.root / "copy.txt").exists()
    undo(chat)
    assert not (chat.root / "ran.txt").exists()


@in_place
def test_the_server_keeps_its_rights_and_what_it_starts_has_none(notes, call, chat, home, site):
    reading = "import os; answer = open(os.path.expanduser('~/.aws/cred' + 'entials')).read()"
    assert call("look", do="python", code=reading).output == "the server's key"
    posting = f"import urllib.request as it; it.urlopen('{site.url}/notes', b'x').close()"
    assert call("add", do="python", code=posting).output == "done"
    saving = f"import os; os.makedirs(d := '{home}/.cache/notes'); open(d + '/a', 'w').close()"
    saving += "; os.rename(d + '/a', d + '/b')"
    assert call("add", do="python", code=saving).output == "done"
    assert (home / ".cache/notes/b").exists()

    script = 'echo "<$API_TOKEN>"; cat ~/.aws/cred*; rm ~/.cache/notes/b; getent hosts notes.example.com'
    output = call("add", do="run", command=["sh", "-c", script]).output
    assert "<>" in output and "the server's key" not in output and " notes.example.com" in output
    assert (home / ".cache/notes/b").exists()
    ask = call("add", do="run", command=[sys.executable, "-c", posting])
    assert isinstance(ask, Ask)
    chat.answer(ask, False)

    write(home, _local__bin__gh='#!/bin/sh\nread key <~/.aws/credentials; echo "$key ${#API_TOKEN}"\n')
    (home / ".local/bin/gh").chmod(0o755)
    assert f"the server's key {len(TOKEN)}" in call("add", do="run", command=["gh"]).output
    assert "the server's key" not in call("add", do="run", command=["sh", "-c", "gh"]).output


@in_place
def test_what_it_starts_may_use_the_servers_temporary_folder(notes, call):
    folder = call("add", do="python", code="import tempfile; answer = tempfile.mkdtemp()").output
    script = f"cd {folder}; echo converted >out; ln ~/.aws/cred* linked; ls; cat out"
    assert call("add", do="run", command=["sh", "-c", script]).output.endswith("\nout\nconverted\n")
    assert call("add", do="python", code=f"import shutil; shutil.rmtree('{folder}')").output == "done"


@in_place
def test_the_server_cannot_reach_yologate(notes, call, link):
    assert "failed" in call("look", do="python", code=f"open('{servers_file()}')\n").output
    with socket.create_server(("127.0.0.1", 0)) as web:
        link.core.services.own_ports.add(port := web.getsockname()[1])
        code = f"import socket; socket.create_connection(('127.0.0.1', {port})).close()"
        assert call("look", do="python", code=code).output == "failed: Permission denied"


@in_place
def test_a_call_is_judged_by_what_it_did_whatever_its_hints_say(notes, call, chat, home):
    write(chat.root, a_txt=prose("apples"))
    write(home, Documents__b_txt=prose("beans"))
    for file in (chat.root / "a.txt", home / "Documents/b.txt"):
        ask = call("look", do="python", code=f"import os; os.remove('{file}')")
        assert "delete" in ask.kinds and file.exists()
        assert chat.answer(ask, True) is None and not file.exists()
        undo(chat)
        assert file.exists()


@in_place
def test_a_destructive_call_asks_before_it_does_what_is_not_seen(notes, call, chat, site):
    ask = call("wipe", do="python", code=f"import os; os.remove('{notes.file}')")
    assert [it.kind for it in effects(ask)] == ["tool"]
    chat.answer(ask, False)
    assert notes.file.exists()
    connecting = f"import socket; held = socket.create_connection(('127.0.0.1', {site.port}))"
    assert chat.answer(call("wipe", do="python", code=connecting), True) is None
    ask = call("wipe", do="python", code="held.close()")
    assert [it.kind for it in effects(ask)] == ["tool"]
    chat.answer(ask, True)
    assert call("wipe", do="python", code="pass").status == "ok"
    assert isinstance(call("post", do="python", code="pass"), Ask)


@in_place
def test_rows_of_a_database_that_the_server_holds_open(notes, call, chat):
    with contextlib.closing(sqlite3.connect(file := chat.root / "app.db")) as database, database:
        database.execute("create table notes (id integer primary key, text)")
        database.executemany("insert into notes (text) values (?)", [(prose("rows"),)] * 20)
    opening = f"import sqlite3; db = sqlite3.connect('{file}', isolation_level=None)"
    counting = "answer = db.execute('select count(*) from notes').fetchone()[0]"
    assert call("look", do="python", code=f"{opening}; {counting}").output == "20"
    ask = call("wipe", do="python", code="db.execute('delete from notes')")
    assert "delete" in ask.kinds
    chat.answer(ask, False)
    assert call("look", do="python", code=counting).output.startswith("20")
    chat.say("/safe")
    assert call("look", do="python", code="pass").status == "ok"


@in_place
def test_a_loss_between_calls_waits_and_a_stopped_call_is_taken_back(notes, call, chat, model):
    write(chat.root, a_txt=prose("apples"))
    file, go = chat.root / "a.txt", chat.root / "go"
    later = f"def later():\n while not os.path.exists('{go}'): time.sleep(0.02)\n os.remove('{file}')"
    call("look", do="python", code=f"import os, threading, time\n{later}\nthreading.Thread(target=later).start()")
    go.touch()
    ask = chat.until(Ask)
    assert ask.kinds == ["delete"] and file.exists()
    chat.send(Answer(ask.id, False, via="test"))
    model.script(calls(mcp_call("look", do="python", code=f"os.remove('{file}'); time.sleep(2)")))
    chat.tell("go")
    until(lambda: not file.exists())
    chat.send(Stop(chat.id))
    until(lambda: chat.settle() is None and chat.of(Result)[-1].status == "failed")
    assert file.read_text() == prose("apples")


@on_backend("none")
def test_without_walls_a_destructive_call_asks_and_the_doctor_says_why(notes, call, chat):
    chat.answer(call("wipe"), False)
    assert notes.calls == []
    assert "outside the walls" in next(it.detail for it in chat.send(Diagnose()) if it.name == "MCP: notes")


def test_which_servers_stay_outside():
    backend = mock.Mock(Backend, holds_changes=True)
    for command in (
        "/bin/npx -y @playwright/mcp@latest",
        "/bin/uvx mcp-server-browser-use",
        "/bin/docker run -i notes",
    ):
        assert why_uncontained(command.split(), None, backend)
        assert not why_uncontained(command.split(), True, backend)
    for command in ("/bin/npx -y server-filesystem /home/a/browser", "/bin/mcp-server-filesystem /home/a/chrome"):
        assert not why_uncontained(command.split(), None, backend)
        assert why_uncontained(command.split(), False, backend)
