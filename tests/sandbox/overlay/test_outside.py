import dataclasses
import os
import select
import shutil
import socket
import subprocess

import pytest

from tests.undo.trees import texts, write
from yologate.protocol.effects import Access
from yologate.sandbox.backend import NeedsRealFilesError
from yologate.sandbox.overlay.mount_table import MountTable, _HostMount
from yologate.workspace.temporary_files import TemporaryFiles

HOME = {".bashrc": "export EDITOR=vi\n", "Documents/todo.txt": "milk\n", "Private/diary": "dear\n"}


@pytest.fixture(autouse=True)
def furnished(home):
    write(home, HOME)


@pytest.mark.parametrize(
    ("command", "kind", "target"),
    [
        ("echo x >> ~/.bashrc", "system", ".bashrc"),
        ("sed -i s/vi/ed/ ~/.bashrc", "system", ".bashrc"),
        ("rm ~/.bashrc", "delete", ".bashrc"),
        ("cd && touch .hushlogin", "system", ".hushlogin"),
        ("mkdir -p ~/.config/a/b && echo x > ~/.config/a/b/c", "system", ".config/a"),
        ("ln -s ~/.bashrc l; echo x > l; rm l", "system", ".bashrc"),
    ],
)
async def test_a_write_to_settings_is_named(shell, home, command, kind, target):
    outcome = await shell(f"{command}; echo local > {shell.workspace.root}/log")
    assert (outcome.blocked, outcome.changed) == ([(kind, f"{home}/{target}")], ["Put log"])
    assert (texts(home), outcome.run.reached_out) == (HOME, False)
    assert outcome.opens == Access(write=(f"{home}/{target}",))


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        ("d=Documents; echo x > ~/$d/new", ["Put ~/Documents/new"]),
        ("rm -r ~/Documents", ["Remove ~/Documents"]),
        ("mv ~/Documents ~/Papers", ["Move ~/Papers"]),
        ("mv ~/Documents/todo.txt .", ["Move todo.txt"]),
        ("mkdir ~/Documents/__pycache__", []),
    ],
)
async def test_changes_in_an_ordinary_folder_are_staged(shell, home, command, changed):
    outcome = await shell(command)
    assert ([it.replace(str(home), "~") for it in outcome.changed], outcome.blocked) == (changed, [])
    assert texts(home) == HOME


async def test_temporary_files_are_changes_in_the_real_folder(shell, workspace):
    folder = TemporaryFiles(workspace).folder()
    write(folder, {"old": "x"})
    outcome = await shell("mv $TMPDIR/old $TMPDIR/new")
    assert (outcome.changed, outcome.blocked) == ([f"Put {folder}/new", f"Remove {folder}/old"], [])
    assert texts(folder) == {"old": "x"}


@pytest.fixture
def read_only(home, monkeypatch):
    """As if a disk were mounted in the home folder, and so in /tmp where that holds it."""
    disk, inside = f"{home}/disk", MountTable.mount_inside
    monkeypatch.setattr(
        MountTable, "mount_inside", lambda table, it: disk if disk.startswith(f"{it}/") else inside(table, it)
    )


async def test_a_folder_that_cannot_be_an_overlay_is_read_only(shell, home, read_only):
    outcome = await shell("cat ~/D*/*; echo x >> ~/.bashrc; touch $TMPDIR/new ~/.lesshst")
    assert (outcome.output[:5], outcome.blocked) == ("milk\n", [("system", f"{home}/.bashrc")])
    assert outcome.changed == [f"Put {TemporaryFiles(shell.workspace).folder()}/new"]
    for command in ("touch ~/Documents/new", "mkdir -p ~/.cache/tool"):
        with pytest.raises(NeedsRealFilesError):
            await shell(f"{command}; sleep 600")
    assert texts(home) == HOME


@pytest.mark.parametrize("is_read_only", [False, True])
async def test_pipes_and_datagram_sockets_of_this_computer_get_nothing(shell, home, monkeypatch, request, is_read_only):
    if is_read_only:
        request.getfixturevalue("read_only")
    monkeypatch.chdir(home)
    os.mkfifo(".pipe")
    attempts = [
        "os.write(os.open('.pipe', os.O_RDWR), b'x')",
        "os.write(os.open('/dev/fd/%d' % os.open('.pipe', os.O_PATH), os.O_RDWR), b'x')",
        "socket.socket(1, 2).sendto(b'x', '.socket')",
        "socket.socket(1, 2).sendmsg([b'x'], [], 0, '.socket')",
    ]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as service, open(".pipe", "r+b", buffering=0) as pipe:
        service.bind(".socket")
        await shell("cd; " + "; ".join(f'python -S -c "import os, socket; {it}"' for it in attempts))
        assert select.select([service, pipe], [], [], 0)[0] == []


async def test_a_script_that_reaches_too_far_shows_all_it_would_do(shell, root, tmp_path):
    write(
        tmp_path, {"beside/keep": "x", "work/notes/a": "x", "work/clean.sh": "set -e\nrm -rf ../beside\nrm -rf notes"}
    )
    outcome = await shell("bash clean.sh")
    assert (outcome.blocked, outcome.changed) == ([], ["Remove notes", f"Remove {tmp_path}/beside"])
    assert (tmp_path / "beside/keep").exists()


async def test_a_push_to_a_folder_publishes_and_a_fetch_does_not(shell, tmp_path):
    await shell.bare("git init -q --bare ../far.git; git init -qb main; git remote add origin ../far.git")
    await shell.bare("git commit -q --allow-empty -m one; git push -q origin main; git commit -q --allow-empty -m two")
    fetch = await shell("git fetch")
    assert (fetch.run.exit_code, fetch.blocked) == (0, [])
    push = await shell("git push origin main")
    assert push.blocked == [("publish", f"{tmp_path}/far.git/")]
    assert await shell.bare("git -C ../far.git log --format=%s main") == "one\n"


@pytest.mark.parametrize("linked", [False, True])
async def test_a_workspace_can_be_part_of_a_repository_outside_it(shell, tmp_path, linked):
    write(tmp_path, {"repo/top": "x", "repo/part/a": "x"})
    await shell.bare("git init -q; git add -A; git commit -qm one; git worktree add -q ../linked", tmp_path / "repo")
    shell.workspace = dataclasses.replace(shell.workspace, root=tmp_path / ("linked" if linked else "repo/part"))
    look = await shell("git update-index --refresh; git status -s; git log --format=%s")
    assert (look.output, look.blocked, look.changed) == ("one\n", [], [])
    change = await shell("git rm -rq --cached .")
    index = tmp_path / "repo/.git" / ("worktrees/linked/index" if linked else "index")
    assert (change.blocked, change.changed) == ([], [f"Put {index}"])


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
        "; touch ~/.config/configstore/a /dev/shm/x ~/brief; rm ~/brief; : 3<> ~/.bashrc; rm -f ~/absent"
        "; rm -r $(mktemp -d); echo x > /dev/stdout"
    )
    assert (outcome.run.exit_code, outcome.blocked, outcome.changed) == (0, [], [])
    assert texts(home) == HOME
    assert (await shell("ls ~/.cache/t/f")).run.exit_code == 0


async def test_every_folder_is_seen_as_it_is(shell):
    look = "ls / /var; cd; cat D*/todo.txt P*/diary"
    assert (await shell(look)).output == await shell.bare(look)


async def test_folders_that_a_cache_is_mounted_on_are_no_change(shell):
    outcome = await shell("true go build mvn npm cargo; touch ~/go/pkg/kept")
    assert (outcome.run.exit_code, outcome.changed, outcome.blocked) == (0, [], [])


async def test_toolchains_and_settings_work_without_their_credentials(shell, home, tmp_path):
    write(tmp_path, {"sdk/bin/tool": '#!/bin/sh\ncat "${0%/*}/../lib/data"', "sdk/lib/data": "from sdk\n"})
    write(home, {".pyenv/version": "3.12\n", ".gitconfig": "[user]\nname = Dev\n[github]\ntoken = hunter2\n"})
    write(home, {".npmrc": "registry=https://me:hunter2@r.test/\n//r.test/:_authToken=hunter2\n"})
    (tmp_path / "sdk/bin/tool").chmod(0o755)
    path = {"PATH": f"{tmp_path}/sdk/bin:/usr/bin:/bin"}
    outcome = await shell("tool; cd; cat .pyenv/version .npmrc; git config -l", environment=path)
    assert {"from sdk", "3.12", "registry=https://user:yologate-stand-in-for-.npmrc@r.test/", "user.name=Dev"} <= set(
        outcome.output.splitlines()
    )
    assert "hunter2" not in outcome.output
    assert outcome.blocked == []
    assert (await shell("git config --global a.b c")).blocked == [("system", f"{home}/.gitconfig")]


async def test_our_own_folders_cannot_be_read_or_changed(shell, workspace):
    own = workspace.ours[0]
    write(own, {"settings.toml": "private"})
    outcome = await shell(f"cat {own}/settings.toml; echo x > {own}/settings.toml; mv {own} {own}2")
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
        outcome = await shell(connect)
        assert (outcome.run.exit_code, [kind for kind, _ in outcome.blocked]) == (1, kinds)
        with pytest.raises(BlockingIOError):
            service.accept()
        again = await shell(connect, allowed=Access(read=(str(tmp_path / name),)))
        assert again.run.reached_out == (again.run.exit_code == 0) == (name == "service")


def test_a_disk_that_is_mounted_twice_shows_our_folders_twice(tmp_path):
    write(tmp_path, {"disk/ours": None})
    (tmp_path / "again").symlink_to("disk")
    table = MountTable()
    table._host_mounts = [_HostMount("1:1", "/", "/"), _HostMount("1:1", f"{tmp_path}/disk", f"{tmp_path}/again")]
    assert table.names_of(tmp_path / "disk/ours") == {tmp_path / "disk/ours", tmp_path / "again/ours"}
