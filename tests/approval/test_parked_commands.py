"""Parked commands that reach further than files: pushes, and what waits while it runs."""

import json
import subprocess

import pytest

from tests.support.backends import on_every_backend, on_walled_backends, use_backend
from tests.support.chat import contents, effects, prose, shell, write
from tests.support.desktop import until
from tests.support.model_server import calls
from tests.support.web_server import WebServer
from yologate.protocol.commands import Answer, Exec, SaveSettings
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Ask, Parked, Result
from yologate.protocol.settings import Settings


def git(folder, *words):
    return subprocess.run(["git", "-C", folder, *words], check=True, capture_output=True, text=True).stdout.strip()


def commit(root, subject):
    write(root, **{subject: prose(subject)})
    git(root, "add", subject)
    git(root, "commit", "-m", subject)


@pytest.fixture
def remote(chat, home):
    """Has the first commit, and lacks the second."""
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.org\n")
    git(home, "init", "--bare", "-b", "main", "remote.git")
    git(chat.root, "init", "-b", "main")
    git(chat.root, "remote", "add", "origin", home / "remote.git")
    commit(chat.root, "first")
    git(chat.root, "push", "-u", "origin", "main")
    commit(chat.root, "second")
    chat.say("/yolo")
    return home / "remote.git"


def subjects(remote):
    return git(remote, "log", "--format=%s", "main").split()


def shown(ask):
    return "".join(it.diff for it in effects(ask) if it.kind == "publish")


@on_every_backend
def test_a_push_shows_its_commits_and_other_work_does_not_void_it(backend, chat, model, remote):
    ask = chat.park(model, shell("git push"))
    assert f"+{git(chat.root, 'log', '-1', '--format=%h')} second" in shown(ask) and "first" not in shown(ask)
    write(chat.root, draft="more\n")
    git(chat.root, "branch", "other")
    git(chat.root, "gc")
    model.script(calls(shell("git push")))
    assert chat.say("again") is None and len(chat.parked()) == 1
    assert chat.answer(ask, True) is None and subjects(remote) == ["second", "first"]


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "git push origin main",
        "git push origin HEAD:main",
        "git push --all",
        'git push origin "$(cat .name)"',
    ],
)
def test_a_push_is_bound_to_the_commits_shown(chat, model, remote, command):
    write(chat.root, _name="main")
    ask = chat.park(model, shell(command))
    commit(chat.root, "third")
    again = chat.answer(ask, True)
    assert "third" in shown(again) and subjects(remote) == ["first"]
    assert chat.answer(again, True) is None and subjects(remote)[0] == "third"


@on_walled_backends
@pytest.mark.parametrize("over_http", [False, True])
@pytest.mark.parametrize("moves", [False, True])
def test_so_is_a_push_from_inside_a_program(backend, chat, model, remote, over_http, moves):
    with WebServer(repositories=remote.parent) as server:
        if over_http:
            git(chat.root, "remote", "set-url", "origin", f"{server.url}/remote.git")
        write(chat.root, release_py="import subprocess\nsubprocess.run(['git', 'push'], check=True)\n")
        ask = chat.park(model, shell("python3 release.py"))
        if moves:
            commit(chat.root, "third")
        again = chat.answer(ask, True)
        assert bool(again) == moves
    assert subjects(remote)[0] == ("first" if moves else "second")


def test_so_is_a_push_that_is_still_on_the_screen(chat, model, remote):
    model.script(calls(shell("git push")))
    ask = chat.say("go")
    commit(chat.root, "third")
    assert "third" in shown(chat.answer(ask, True)) and subjects(remote) == ["first"]


@on_every_backend
def test_a_batch_that_commits_and_pushes_is_one_question(backend, chat, model, remote):
    chat.say("/safe")
    model.script(calls(shell("git commit --allow-empty -m third"), shell("git push")))
    assert chat.answer(chat.say("go"), True) is None and subjects(remote)[0] == "third"


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_command_that_commits_first_is_bound_to_what_it_would_commit(chat, model, remote, goes_on):
    write(chat.root, ready="ready\n")
    ask = chat.park(model, shell("git add -A && git commit -m third && git push"))
    if goes_on:
        write(chat.root, unfinished="not for others\n")
    assert bool(chat.answer(ask, True)) == goes_on
    assert subjects(remote)[0] == ("first" if goes_on else "third")


def test_a_file_that_would_be_sent_is_part_of_what_was_shown(chat, model, site):
    chat.say("/yolo")
    write(chat.root, report_txt=prose("report"))
    ask = chat.park(model, shell(f"curl -sT report.txt {site.url}/upload"))
    write(chat.root, report_txt=prose("private"))
    assert chat.answer(ask, True) and not site.requests


@on_every_backend
def test_a_request_is_sent_once(backend, chat, model, site):
    chat.say("/yolo")
    ask = chat.park(model, shell(f"curl -s -d one {site.url}/form"))
    assert not site.requests
    assert chat.answer(ask, True) is None and [it[2] for it in site.requests] == [b"one"]


def test_what_has_sent_something_already_is_to_be_done_again(chat, model, site, monkeypatch):
    use_backend("overlay", monkeypatch)
    chat.say("/yolo")
    script = (
        f"import urllib.request as r\nfor to in 'ab':\n    r.urlopen('{site.url}/' + to, b'x')\n    print('sent', to)\n"
    )
    write(chat.root, send_py=script)
    model.script(calls(shell("python3 send.py")))
    second = chat.answer(chat.say("go"), True)
    assert chat.answer(second, False, later=True) is None
    [result], [request] = chat.of(Result), chat.parked()
    assert (result.status, result.parked, request.needs_redoing) == ("skipped", True, True)
    assert "sent a" in result.output and "may have happened" in result.output
    assert chat.answer(second, True) is None
    assert [it[1] for it in site.requests] == ["/a"] and "do the rest of it again" in json.dumps(model.requests[-1])


def test_a_background_command_is_refused_and_the_model_is_told(chat, model, monkeypatch):
    use_backend("snapshot", monkeypatch)
    chat.say("/yolo")
    chat.send(SaveSettings(Settings(park_after_seconds=0.05)))
    script = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)\nfor _ in range(3):\n"
    script += "    try: os.remove('a.txt')\n    except OSError: print('refused')\n"
    write(chat.root, a_txt=prose("a"), job_py=script)
    model.script(calls(shell("python3 job.py", background=True)))
    assert chat.say("go") is None
    write(chat.root, go="")
    chat.until(Parked)
    assert chat.until(Result).output.split() == ["refused"] * 3
    chat.settle()
    assert len(chat.of(Ask)) == 1 and [it.needs_redoing for it in chat.parked()] == [True]
    chat.say("and?")
    assert "a.txt" in contents(chat.root) and "refused this for now" in json.dumps(model.requests[-1])


def test_exec_is_never_parked(link, workspace):
    write(workspace.root, a_txt=prose("a"))
    link.send(SaveSettings(Settings(park_after_seconds=0.01))).result()
    assert link.send(Exec("alone", "rm a.txt", str(workspace.root), True, {}, False)).result().outcome == "held"
    asks = []
    link.watch(lambda event: isinstance(event, Ask) and asks.append(event), "attended")
    done = link.send(Exec("attended", "rm a.txt", str(workspace.root), True, {}, True))
    ask = until(lambda: asks, "the question")[0]
    assert (ask.can_park, ask.parks) == (False, None)
    with pytest.raises(YologateError, match="cannot wait"):
        link.send(Answer(ask.id, False, later=True)).result()
    link.send(Answer(ask.id, False))
    assert done.result().outcome == "held"


def test_a_command_that_waits_midway_is_refused_first_and_one_yes_replays_it(chat, model, monkeypatch):
    use_backend("snapshot", monkeypatch)
    chat.say("/yolo")
    script = "print('began')\nopen('log.txt', 'a').write('ran')\nopen('a.txt', 'w').write('new')\n"
    write(chat.root, a_txt=prose("a"), job_py=script)
    before = contents(chat.root)
    # A change to a file that another program has open has to wait for its yes.
    with (chat.root / "a.txt").open("a") as file, subprocess.Popen("cat", stdin=subprocess.PIPE, stdout=file):
        ask = chat.park(model, shell("python3 job.py"))
        result = chat.of(Result)[-1]
        assert result.parked and "began" in result.output and "Nothing landed" in result.output
        assert contents(chat.root) == before and not chat.parked()[0].needs_redoing
        assert chat.answer(ask, True) is None
    assert contents(chat.root) == before | {"a.txt": b"new", "log.txt": b"ran"}


def test_a_replayed_yes_to_one_request_does_not_send_two(chat, model, site, monkeypatch):
    use_backend("overlay", monkeypatch)
    chat.say("/yolo")
    write(chat.root, send_py=f"import urllib.request as r\nfor _ in 'ab':\n    r.urlopen('{site.url}/same', b'x')\n")
    ask = chat.park(model, shell("python3 send.py"))
    assert chat.answer(ask, True) and len(site.requests) == 1
