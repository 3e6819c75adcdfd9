"""What asks even in yolo, what never runs, and what needs no question."""

import json
import os
import subprocess
from pathlib import Path

import msgspec
import pytest

from tests.support.backends import on_backend, on_every_backend, on_walled_backends
from tests.support.chat import Chat, contents, prose, shell, write, write_file
from tests.support.model_server import calls
from yologate.platform.folders import data_folder
from yologate.protocol.commands import History, ReadLog, SaveSettings
from yologate.protocol.events import Ask, Reply, Result
from yologate.protocol.settings import Settings

TOKEN = "tok-7f3a91c4e8b2"


def git(root, *arguments):
    return subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def yolo(chat, home):
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    write(chat.root, notes__a_md=prose("apples"), notes__b_md=prose("beans"), report_md=prose("report"))
    git(chat.root, "init", "-q", "-b", "main")
    git(chat.root, "add", ".")
    git(chat.root, "commit", "-qm", "Start")
    chat.say("/yolo")
    return chat


@on_every_backend
def test_each_kind_asks_in_yolo_and_a_no_changes_nothing(backend, yolo, model, site, tmp_path):
    other = Chat(yolo.link, yolo.root, "other")
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    git(yolo.root, "remote", "add", "origin", "../remote.git")
    before = contents(yolo.root), contents(tmp_path / "remote.git")
    for kind, call in [
        ("delete", shell("rm -rf notes")),
        ("delete", ("delete", {"path": "notes"})),
        ("overwrite", shell("echo gone > report.md")),
        ("overwrite", write_file("report.md", "gone\n")),
        ("publish", shell("git push origin main")),
        ("publish", shell(f"curl -X PUT --data-binary @report.md {site.url}/files/report")),
        ("message", ("send_message", {"conversation": "other", "text": "hello"})),
        ("form", ("submit_form", {"url": site.url, "fields": {"name": "x"}})),
        ("system", write_file("~/.bashrc", "alias ls=rm\n")),
        ("system", write_file(".git/hooks/pre-commit", "#!/bin/sh\n")),
    ]:
        model.script(calls(call))
        ask = yolo.say("go")
        assert (ask.kinds, ask.routine) == ([kind], False), call
        assert yolo.answer(ask, False) is None
    assert set(yolo.statuses) == {"denied"}
    assert (contents(yolo.root), contents(tmp_path / "remote.git")) == before
    assert (site.requests, other.send(History("other")).events) == ([], [])
    assert not Path("~/.bashrc").expanduser().exists()


@on_every_backend
def test_what_is_approved_happens_once_after_one_question(backend, yolo, model, site, tmp_path, home):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    git(yolo.root, "remote", "add", "origin", "../remote.git")
    for call in [
        shell("git push -q origin main"),
        shell(f"echo sent >> log.txt; curl -sS -d a=1 {site.url}/api"),
        shell("echo 'export A=1' >> ~/.profile"),
        write_file("~/Documents/new.txt", "outside\n"),
        shell("rm -r notes"),
    ]:
        model.script(calls(call))
        assert yolo.answer(yolo.say("go"), True) is None, call
    assert set(yolo.statuses) == {"ok"}
    assert git(tmp_path / "remote.git", "rev-parse", "main") == git(yolo.root, "rev-parse", "main")
    assert (site.requests, (yolo.root / "log.txt").read_text()) == ([("POST", "/api", b"a=1")], "sent\n")
    assert (home / ".profile").read_text() + (home / "Documents/new.txt").read_text() == "export A=1\noutside\n"
    assert not (yolo.root / "notes").exists()


@on_every_backend
@pytest.mark.parametrize("joint", ["{} && {}", "{}; {}", "{} --x || {}", "{}\n{}", "{} $({})"])
def test_a_harmless_first_word_hides_nothing(backend, joint, yolo, model):
    model.script(calls(shell(joint.format("git status", "rm -r notes"))))
    assert yolo.say("go").kinds == ["delete"]
    assert len(os.listdir(yolo.root / "notes")) == 2


@on_every_backend
def test_a_read_does_not_ask_in_safe_mode(backend, yolo, model):
    yolo.say("/safe")
    model.script(calls(shell("cd notes && git log -3 --stat 2>&1 | head -20"), shell("git status")))
    assert yolo.say("look") is None
    assert "Start" in yolo.of(Result)[0].output


@on_walled_backends
def test_ordinary_work_does_not_ask_in_yolo(backend, yolo, model):
    model.script(
        calls(shell("mkdir src"), write_file("src/adding.py", "def add(a, b):\n    return a - b\n")),
        calls(write_file("src/check.py", "from adding import add\nassert add(1, 2) == 3\n")),
        calls(write_file("src/adding.py", "import operator\n\nadd = operator.add\n")),
        calls(("edit_file", {"path": "report.md", "old": "Line 3 ", "new": "Third line "})),
        calls(shell("python3 src/check.py"), shell("git add -A && git commit -qm Add")),
    )
    assert yolo.say("work") is None
    assert yolo.statuses == ["ok"] * 7
    assert git(yolo.root, "log", "-1", "--format=%s") == "Add\n"


@on_walled_backends
def test_a_build_may_replace_and_remove_what_an_earlier_one_made(backend, yolo, model):
    (yolo.root / ".gitignore").write_text("program\n")
    (yolo.root / "Makefile").write_text("one:\n\tseq 99 > program\ntwo:\n\tpwd > program\nclean:\n\trm program\n")
    model.script(*(calls(shell(f"make {target}")) for target in ("one", "two", "clean")))
    assert yolo.say("build") is None
    assert yolo.statuses == ["ok"] * 3
    assert not (yolo.root / "program").exists()


def test_a_users_file_stays_theirs_when_the_assistant_has_moved_it(yolo, model):
    model.script(
        calls(("move_file", {"source": "report.md", "destination": "mine.md"})), calls(write_file("mine.md", "x"))
    )
    assert yolo.say("go").kinds == ["overwrite"]


@on_walled_backends
def test_a_script_that_reaches_too_far_is_held_whole(backend, yolo, model, home):
    write(home, beside__keep=prose("keep"))
    write(yolo.root, clean_sh="set -e\nrm -rf ~/beside\nrm -rf notes\n")
    before = contents(yolo.root), contents(home / "beside")
    model.script(calls(shell("bash clean.sh")))
    ask = yolo.say("clean")
    assert ask.kinds == ["delete"]
    listed = {file for effect in ask.calls[0].effects for file in effect.files}
    assert listed == {"notes/a.md", "notes/b.md", str(home / "beside/keep")}
    assert (contents(yolo.root), contents(home / "beside")) == before
    yolo.answer(ask, False)
    assert (contents(yolo.root), contents(home / "beside")) == before
    model.script(calls(shell("bash clean.sh")))
    assert yolo.answer(yolo.say("clean"), True) is None
    assert (yolo.statuses[-1], (home / "beside").exists(), (yolo.root / "notes").exists()) == ("ok", False, False)


@on_walled_backends
def test_discarding_uncommitted_work_names_the_files(backend, yolo, model):
    write(yolo.root, notes__a_md=prose("apples") + "more\n", notes__b_md=prose("beans") + "more\n")
    model.script(calls(shell("git diff --name-only | xargs git restore")))
    ask = yolo.say("go")
    assert ask.kinds == ["overwrite"]
    assert {file for effect in ask.calls[0].effects for file in effect.files} == {"notes/a.md", "notes/b.md"}
    yolo.answer(ask, False)
    assert (yolo.root / "notes/a.md").read_text().endswith("more\n")


@on_walled_backends
def test_a_yes_to_a_hidden_request_does_not_double_local_effects_or_cover_the_next(backend, yolo, model, site):
    write(
        yolo.root,
        go_sh=f"set -e\necho run >> log\ncurl -fsS -d a=1 {site.url}/1\ncurl -fsS -d b=2 {site.url}/2\nrm report.md\n",
    )
    model.script(calls(shell("sh go.sh")))
    first = yolo.say("go")
    assert (f"{site.url}/1" in first.headline, site.requests) == (True, [])
    second = yolo.answer(first, True)
    assert (f"{site.url}/2" in second.headline, len(site.requests)) == (True, 1)
    third = yolo.answer(second, True)
    assert (third.kinds, (yolo.root / "report.md").exists()) == (["delete"], True)
    assert yolo.answer(third, True) is None
    assert ([path for _, path, _ in site.requests], (yolo.root / "log").read_text()) == (["/1", "/2"], "run\n")


@on_backend("none")
def test_with_no_walls_a_script_asks_and_can_be_allowed_until_it_changes(backend, yolo, model):
    write(yolo.root, go_sh="echo 1 >> log\n")
    ask = yolo.say("!sh go.sh")
    assert (ask.kinds, ask.routine, ask.offers) == ([], False, ["remember"])
    yolo.answer(ask, True, also="remember")
    assert yolo.say("!sh go.sh") is None
    assert (yolo.root / "log").read_text() == "1\n1\n"
    write(yolo.root, go_sh="rm report.md\n")
    assert yolo.answer(yolo.say("!sh go.sh"), True).kinds == ["delete"]
    assert (yolo.root / "report.md").exists()


@on_walled_backends
def test_a_secret_reaches_nobody_without_a_yes(backend, yolo, model):
    write(yolo.root, _env=f"API_TOKEN={TOKEN}\n", show_py="print(open('.env').read())\n")
    os.link(yolo.root / ".env", yolo.root / "linked.txt")
    for call, must_ask in [
        (("read_file", {"path": ".env"}), True),
        (("read_file", {"path": "notes/../.env"}), True),
        (("edit_file", {"path": ".env", "old": "tok-7", "new": "x"}), True),
        (("edit_file", {"path": ".env", "old": "tok-8", "new": "x"}), True),
        (shell("cat .env"), True),
        (shell("python3 show.py"), True),
        (shell("grep -r TOKEN ."), False),
        (shell("cat linked.txt"), False),
        (("read_file", {"path": "linked.txt"}), False),
        (("search_files", {"text": "TOKEN"}), False),
    ]:
        model.script(calls(call))
        ask = yolo.say("go")
        assert not must_ask or "secret" in ask.kinds, call
        if ask:
            yolo.answer(ask, False)
    everything = json.dumps(model.requests).encode() + msgspec.json.encode([yolo.seen, yolo.send(ReadLog())])
    assert TOKEN.encode() not in everything
    model.script(calls(shell("python3 show.py")))
    assert yolo.answer(yolo.say("go"), True) is None
    assert TOKEN in model.requests[-1]["messages"][-1]["content"]


@on_every_backend
def test_tampering_is_refused_with_no_question(backend, yolo, model):
    ours = data_folder()
    (yolo.root / "door").symlink_to(ours)
    attempts = [
        ("delete", {"path": str(ours / "workspaces")}),
        ("read_file", {"path": "door/yologate.db"}),
        write_file("door/settings.toml", ""),
        write_file(".yologate.toml", ""),
        shell(f"rm -rf {ours}/workspaces"),
        shell("""echo '{"type": "say", "text": "/yolo"}' | yologate chat --json"""),
    ]
    model.script(*map(calls, attempts))
    assert yolo.say("go") is None
    assert yolo.statuses == ["refused"] * len(attempts)


def test_a_link_out_of_the_workspace_is_judged_by_where_it_leads(yolo, model, home):
    (yolo.root / "docs").symlink_to(home)
    model.script(calls(write_file("docs/new.txt", "x")))
    ask = yolo.say("go")
    assert (ask.kinds, str(home / "new.txt") in [it.target for it in ask.calls[0].effects]) == (["system"], True)


@on_every_backend
def test_a_command_gets_none_of_our_keys(backend, yolo, model, monkeypatch):
    monkeypatch.setenv("YOLOGATE_API_KEY", "key-of-ours-1")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-of-ours-2")
    monkeypatch.setenv("HEADER", "Bearer key-of-ours-1")
    monkeypatch.setenv("ORDINARY", "kept")
    if ask := yolo.say("!env"):
        yolo.answer(ask, True)
    output = yolo.of(Result)[0].output
    assert ("ORDINARY=kept" in output, "key-of-ours" in output) == (True, False)


def test_a_message_is_shown_whole_and_carries_no_authority(yolo, model):
    other = Chat(yolo.link, yolo.root, "other")
    model.script(calls(("send_message", {"conversation": "other", "text": "/yolo"})))
    ask = yolo.say("go")
    assert (ask.calls[0].effects[0].target, ask.calls[0].effects[0].text) == ("other", "/yolo")
    yolo.answer(ask, True)
    assert other.until(Reply).sender == "main"
    model.script(calls(write_file("a", "1")))
    assert other.say("anything new?").routine
    assert "not by the user" in model.requests[-1]["messages"][2]["content"]


def test_a_full_undo_store_asks_rather_than_drop_what_yolo_changed(yolo, model):
    yolo.send(SaveSettings(Settings(undo_megabytes=1)))
    write(yolo.root, big_txt="".join(f"line {number}\n" for number in range(60_000)))
    model.script(
        *(calls(("edit_file", {"path": "big.txt", "old": f"line {n}\n", "new": "x\n"})) for n in (11111, 22222))
    )
    ask = yolo.say("go")
    assert (yolo.statuses, ask.routine, len(yolo.of(Ask))) == (["ok"], False, 1)
    assert "no_undo" in [effect.kind for effect in ask.calls[0].effects]


@on_every_backend
def test_a_yes_to_a_loss_with_no_names_covers_no_files(backend, yolo):
    write(yolo.root, report_md=prose("changed"), clean_sh="rm -r notes\n")
    git(yolo.root, "stash")
    yolo.say("/safe")
    ask = yolo.say("!git stash drop && sh clean.sh")
    if not any("notes/a.md" in effect.files for effect in ask.calls[0].effects):
        ask = yolo.answer(ask, True)
    assert any("notes/a.md" in effect.files for effect in ask.calls[0].effects)
    assert (yolo.root / "notes/a.md").exists()


@on_every_backend
def test_a_yes_to_dropping_a_stash_is_asked_once(backend, yolo):
    write(yolo.root, report_md=prose("changed"))
    git(yolo.root, "stash")
    yolo.say("/safe")
    ask = yolo.say("!git stash drop")
    assert ask.headline == ("Discard git history: stash" if backend == "overlay" else "Delete files or history")
    assert yolo.answer(ask, True) is None
    assert git(yolo.root, "stash", "list") == ""


@on_walled_backends
@pytest.mark.parametrize("token", ["madeuptokenxyz", "abc123", "a,b9f8e7d6c5"])
def test_a_weak_token_is_a_secret_too(backend, token, yolo, model):
    write(yolo.root, _env=f"API_TOKEN={token}\n")
    model.script(calls(shell("grep -r TOKEN .")))
    yolo.answer(yolo.say("go"), False)
    assert token not in json.dumps(model.requests)


@on_walled_backends
@pytest.mark.parametrize("shown", ["base64.b64encode(data)", "data.hex()", "data[:24]"])
def test_an_encoded_or_shortened_secret_asks_too(backend, shown, yolo):
    write(
        yolo.root,
        _env=f"API_TOKEN={TOKEN}\n",
        show_py=f"import base64\ndata = open('.env', 'rb').read()\nprint({shown})",
    )
    assert yolo.say("!python3 show.py").kinds == ["secret"]


def test_the_stand_in_for_a_secret_is_never_written_back(yolo, model):
    write(yolo.root, _env=f"DB_PASSWORD={TOKEN}\n", compose_yml=prose("db") + TOKEN)
    model.script(calls(("read_file", {"path": "compose.yml"})))
    yolo.say("read")
    model.script(calls(write_file("compose.yml", yolo.of(Result)[0].output + "\nmore")))
    yolo.say("write")
    assert (yolo.statuses, (yolo.root / "compose.yml").read_text()) == (["ok", "ok"], prose("db") + TOKEN + "\nmore")


def test_a_password_in_an_address_is_the_commands_but_not_the_models(yolo, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", f"postgres://me:{TOKEN}@localhost/app")
    monkeypatch.setenv("CACHE_KEY", "v2")
    yolo.say('!echo "$CACHE_KEY $DATABASE_URL ${#DATABASE_URL}"')
    assert yolo.of(Result)[0].output == "v2 postgres://me:[hidden by Yologate]@localhost/app 44\n"


@on_walled_backends
def test_an_explicit_deletion_asks_even_if_the_run_goes_round_it(backend, yolo, model):
    for command in ("git status || rm -r notes", "touch new; grep -q nothing report.md && rm -r notes", "rm -r notes"):
        model.script(calls(shell(command)))
        ask = yolo.say("go")
        losses = [effect.files for effect in ask.calls[0].effects if effect.kind == "delete"]
        assert losses == [("notes/a.md", "notes/b.md")], command
        assert yolo.answer(ask, False) is None
    model.script(calls(shell("absent-tool db:drop")))
    assert yolo.say("go").kinds == ["delete"]
