import shutil
import socket
import subprocess

import pytest

from tests.undo.trees import texts, write
from yologate.protocol.effects import Access
from yologate.workspace.workspace import open_workspace

HOME = {".bashrc": "export EDITOR=vi\n", "Documents/todo.txt": "milk\n", "Private/diary": "dear\n"}


@pytest.fixture(autouse=True)
def furnished(home):
    write(home, HOME)


@pytest.mark.parametrize(
    ("command", "target", "expected"),
    [
        ("echo x >> ~/.bashrc", ".bashrc", {".bashrc": "export EDITOR=vi\nx\n"}),
        ("sed -i s/vi/ed/ ~/.bashrc", ".bashrc", {".bashrc": "export EDITOR=ed\n"}),
        ("rm ~/.bashrc", ".bashrc", {".bashrc": None}),
        ("cd && touch .hushlogin", ".hushlogin", {".hushlogin": ""}),
        ("mkdir -p ~/.config/a/b && echo x > ~/.config/a/b/c", ".config/a", {".config/a/b/c": "x\n"}),
        ("d=Documents; echo x > ~/$d/new", "Documents/new", {"Documents/new": "x\n"}),
        ("set -e; rm -r ~/Documents", "Documents/", {"Documents/todo.txt": None}),
        ("ln -s ~/.bashrc l; echo x > l; rm l", ".bashrc", {".bashrc": "x\n"}),
    ],
)
async def test_a_write_outside_is_named_and_a_yes_lets_it_through(shell, home, command, target, expected):
    first = await shell(f"{command}; echo local > {shell.workspace.root}/log")
    kind = "delete" if None in expected.values() else "system"
    assert (first.blocked, first.changed) == ([(kind, f"{home}/{target}")], ["Put log"])
    assert (texts(home), first.run.reached_out) == (HOME, False)
    second = await shell(command, allowed=first.opens)
    assert (second.blocked, second.run.exit_code, second.run.reached_out) == ([], 0, True)
    assert texts(home) == {name: text for name, text in (HOME | expected).items() if text is not None}


async def test_a_folder_outside_can_be_renamed_with_a_yes(shell, home):
    first = await shell("mv ~/Documents ~/Papers")
    second = await shell("mv ~/Documents ~/Papers", allowed=first.opens)
    assert second.blocked == []
    assert (home / "Papers/todo.txt").exists()
    assert {target for _, target in first.blocked} == {f"{home}/Documents/", f"{home}/Papers"}


async def test_a_yes_opens_nothing_else_and_nothing_happens_twice(shell, home):
    outcome = await shell("echo x >> ~/.bashrc; touch ~/other", allowed=Access(write=(f"{home}/.bashrc",)))
    assert (outcome.blocked, outcome.run.reached_out) == ([("system", f"{home}/other")], False)
    assert texts(home) == HOME


async def test_a_script_that_reaches_too_far_shows_all_it_would_do(shell, root, tmp_path):
    write(
        tmp_path, {"beside/keep": "x", "work/notes/a": "x", "work/clean.sh": "set -e\nrm -rf ../beside\nrm -rf notes"}
    )
    outcome = await shell("bash clean.sh")
    assert (outcome.blocked, outcome.changed) == ([("delete", f"{tmp_path}/beside/")], ["Remove notes"])
    assert (tmp_path / "beside/keep").exists()


async def test_a_push_to_a_folder_publishes_and_a_fetch_does_not(shell, tmp_path):
    await shell.bare("git init -q --bare ../far.git; git init -qb main; git remote add origin ../far.git")
    await shell.bare("git commit -q --allow-empty -m one; git push -q origin main; git commit -q --allow-empty -m two")
    fetch = await shell("git fetch")
    assert (fetch.run.exit_code, fetch.blocked) == (0, [])
    push = await shell("git push origin main")
    assert push.blocked == [("publish", f"{tmp_path}/far.git/")]
    assert await shell.bare("git -C ../far.git log --format=%s main") == "one\n"
    assert (await shell("git push origin main", allowed=push.opens)).run.reached_out
    assert await shell.bare("git -C ../far.git log --format=%s main") == "two\none\n"


@pytest.mark.parametrize("linked", [False, True])
async def test_a_workspace_can_be_part_of_a_repository_outside_it(shell, tmp_path, linked):
    write(tmp_path, {"repo/top": "x", "repo/part/a": "x"})
    await shell.bare("git init -q; git add -A; git commit -qm one; git worktree add -q ../linked", tmp_path / "repo")
    shell.workspace = open_workspace(tmp_path / ("linked" if linked else "repo/part"))
    look = await shell("git update-index --refresh; git status -s; git log --format=%s")
    assert (look.output, look.blocked) == ("one\n", [])
    change = await shell("git rm -rq --cached .")
    assert change.blocked == [("system", f"{tmp_path}/repo/.git/")]
    await shell("git rm -rq --cached .", allowed=change.opens)
    assert await shell.bare("git ls-files") == ""


async def test_what_needs_this_computers_processes_or_privileges_is_named(shell, root):
    shutil.copy("/bin/false", root / "privileged")
    (root / "privileged").chmod(0o4755)
    assert (await shell("false; ./privileged; true")).blocked == [("system", "privileged")]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as own:
        outcome = await shell(f"kill {own.pid}")
        assert (outcome.blocked, own.poll()) == ([("system", f"cat ({own.pid})")], None)


async def test_noise_never_asks(shell, home):
    outcome = await shell(
        "set -e; mkdir -p ~/.cache/t ~/.npm/_logs ~/.config/configstore ~/.local/state/x; touch ~/.lesshst ~/.cache/t/f"
        "; touch ~/.config/configstore/a /tmp/file /dev/shm/x ~/brief; rm ~/brief; : 3<> ~/.bashrc; rm -f ~/absent"
        "; rm -r $(mktemp -d); echo x > /dev/stdout"
    )
    assert (outcome.run.exit_code, outcome.blocked, outcome.changed) == (0, [], [])
    assert texts(home) == HOME
    assert (await shell("ls ~/.cache/t/f /tmp/file")).run.exit_code == 0


async def test_only_what_is_named_is_mounted(shell, home):
    look = "cd; cat D*/todo.txt P*/diary 2>/dev/null"
    assert (await shell(look)).output == ""
    assert (await shell(look, readable=[home / "Documents"])).output == "milk\n"
    assert (await shell(look, readable=[home])).output == "milk\ndear\n"


async def test_toolchains_and_settings_work_without_their_credentials(shell, home, tmp_path):
    write(tmp_path, {"sdk/bin/tool": '#!/bin/sh\ncat "${0%/*}/../lib/data"', "sdk/lib/data": "from sdk\n"})
    write(home, {".pyenv/version": "3.12\n", ".gitconfig": "[user]\nname = Dev\n[github]\ntoken = hunter2\n"})
    write(home, {".npmrc": "registry=https://me:hunter2@r.test/\n//r.test/:_authToken=hunter2\n"})
    (tmp_path / "sdk/bin/tool").chmod(0o755)
    path = {"PATH": f"{tmp_path}/sdk/bin:/usr/bin:/bin"}
    outcome = await shell("tool; cd; cat .pyenv/version .npmrc; git config -l", environment=path)
    assert {"from sdk", "3.12", "registry=https://r.test/", "user.name=Dev"} <= set(outcome.output.splitlines())
    assert "hunter2" not in outcome.output


@pytest.mark.parametrize("opened", ["none", "lent", "writable"])
async def test_our_own_folders_cannot_be_read_or_changed(shell, workspace, tmp_path, opened):
    own = workspace.ours[0]
    write(own, {"settings.toml": "private"})
    access = {
        "none": {},
        "lent": {"readable": [tmp_path, own]},
        "writable": {"allowed": Access(write=(str(tmp_path),))},
    }
    outcome = await shell(f"cat {own}/settings.toml; echo x > {own}/settings.toml; mv {own} {own}2", **access[opened])
    assert "private" not in outcome.output
    assert outcome.blocked[0][0] == "tamper"
    assert (own / "settings.toml").read_text() == "private"


@pytest.mark.parametrize(("name", "kinds"), [("service", ["system"]), ("bus", []), ("yologate/control", ["tamper"])])
async def test_sockets_of_this_computer_are_out_of_reach(shell, tmp_path, monkeypatch, name, kinds):
    monkeypatch.chdir(tmp_path)
    connect = f'python -c \'import os, socket; os.chdir(".."); socket.socket(socket.AF_UNIX).connect("{name}")\''
    with socket.socket(socket.AF_UNIX) as service:
        service.bind(name)
        service.listen()
        service.setblocking(False)
        outcome = await shell(connect, readable=[tmp_path])
        assert (outcome.run.exit_code, [kind for kind, _ in outcome.blocked]) == (1, kinds)
        with pytest.raises(BlockingIOError):
            service.accept()
        again = await shell(connect, allowed=Access(read=(str(tmp_path / name),)))
        assert again.run.reached_out == (again.run.exit_code == 0) == (name == "service")


async def test_a_failure_for_want_of_an_unnamed_path_says_how_to_get_it(shell):
    command = "d=Documents; cd; cat $PWD/$d/todo.txt"
    first = await shell(command)
    assert (first.run.exit_code, first.blocked) == (1, [])
    assert (await shell(first.output.split("`")[1] + command)).output == "milk\n"


async def test_a_path_that_is_really_missing_gets_no_notice(shell):
    command = "cd; cat $PWD/missing"
    assert (await shell(command)).output == await shell.bare(command)


async def test_a_move_into_a_folder_outside_names_only_the_file(shell, root, home):
    write(root, {"notes": "x"})
    outcome = await shell("mv notes ~/Documents/", readable=[home / "Documents"])
    assert outcome.blocked == [("system", f"{home}/Documents/notes")]
