import asyncio
import dataclasses
import gc
import os
import shutil
import subprocess
import sys

import psutil
import pytest
from hypothesis import HealthCheck, given, settings

from tests.sandbox.overlay.test_changes import START, looks, reset, scripts
from tests.undo.trees import LABEL, picture, texts, write
from yologate.protocol.effects import Access
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import UncontainableError
from yologate.sandbox.backend_choice import recover
from yologate.sandbox.snapshot.backend import note_other_writes
from yologate.sandbox.snapshot.displaced_files import snapshot_folder
from yologate.sandbox.snapshot.process_group import CommandProcesses, git_bash

ANYWAY = Access(uncontained=True)


def kept(workspace):
    return {text for name, text in texts(snapshot_folder(workspace) / "kept").items() if not name.endswith("/size")}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=int(os.environ.get("EXAMPLES", 25)))
@given(scripts, scripts)
def test_a_run_equals_a_bare_one_and_can_be_taken_back(shell, root, tmp_path, first, second):
    async def check():
        reset(root, twin := tmp_path / "twin")
        for script, withheld in ((first, True), (second, False)):
            before, expected = picture(root), await shell.bare(script, twin)
            outcome = await shell(script)
            assert (outcome.output, outcome.blocked) == (expected, [])
            assert not outcome.run.in_place or looks(root) == looks(twin)
            assert picture(root, view=outcome.run.changes.before) == before
            if withheld or not outcome.run.in_place:
                outcome.run.withhold()
                assert picture(root) == before
                shell.land(outcome.run)
                assert looks(root) == looks(twin)
            elif outcome.changed:
                shell.adopt(outcome.run)
                shell.journal.undo()
                assert picture(root) == before
            outcome.run.close()

    asyncio.run(check())


async def test_changes_are_as_few_as_can_be(shell, root):
    write(root, START)
    outcome = await shell(": >> a; chmod 644 b/a; mkdir -p n/m; touch n/m/f x; rm x; rm -r b/b; chmod 700 c; exit 3")
    assert (sorted(outcome.changed), outcome.run.exit_code) == (["Chmod c", "Put n", "Remove b/b"], 3)


async def test_a_change_that_keeps_size_and_time_is_seen(shell, root):
    write(root, START)
    for text in ("two", "six"):
        assert (await shell(f"cp -p a t; echo {text} > a; touch -r t a; rm t")).changed == ["Put a"]


async def test_git_refreshing_its_index_is_no_change(shell, root):
    write(root, {"a": "one", "d/b": "two"})
    await shell.bare("git init -q && git add -A && git commit -qm start && touch -d 2001-01-01 a")
    before = picture(root)
    outcome = await shell("git update-index --refresh; rm a")
    outcome.run.withhold()
    assert (outcome.changed, picture(root)) == (["Remove a"], before)


async def test_a_loss_cannot_hide_in_a_closed_folder(shell, root):
    write(root, START)
    before = picture(root)
    outcome = await shell("rm b/a; chmod 0 b; mkdir n; touch n/f; chmod 0 n")
    outcome.run.withhold()
    assert (sorted(outcome.changed), picture(root)) == (["Chmod b", "Put n", "Remove b/a"], before)


async def test_further_folders_are_copied_too(shell, workspace, tmp_path):
    write(tmp_path, {"more/old": "old"})
    shell.workspace = dataclasses.replace(workspace, further=(tmp_path / "more",))
    (await shell("rm ../more/old")).run.withhold()
    assert texts(tmp_path / "more") == {"old": "old"}


async def test_only_what_changed_is_copied_again(bare, root, monkeypatch):
    monkeypatch.setattr("yologate.sandbox.snapshot.listing._TICK_NS", 0)
    write(root, START)

    async def copied():
        view = (await bare("true")).run.changes.before
        return {name: view.lstat(root / name).st_ctime_ns for name in START}

    first = await copied()
    write(root, {"b/a": "edited"})
    assert {name for name, _ in (await copied()).items() - first.items()} == {"b/a"}


async def test_the_users_edits_meanwhile_are_not_the_commands(walled, root):
    write(root, START)
    running = await walled.start(f"{walled.wait}; echo more >> b/a; : > c/a")
    write(root, {"a": "x", "b/a": "mine\n", "c/new": "mine"})
    walled.go()
    (run := await running).withhold()
    assert [change.path for change in run.changes.changes] == [root / "b/a", root / "c/a"]
    assert texts(root) == START | {"a": "x", "b/a": "mine\n", "c/new": "mine"}


@pytest.mark.parametrize("command", ["echo more >> a", "sed -i s/one/two/ a"])
@pytest.mark.parametrize("save", ["echo mine > a", "echo mine > a.swap; mv a.swap a"])
async def test_a_file_that_the_user_edited_after_the_command_is_not_rolled_back(walled, workspace, root, command, save):
    write(root, START)
    running = await walled.start(f"{command}; exec 3> t; mv t b/a; exec 3>&-; {walled.wait}")
    await walled.bare(save)
    walled.go()
    (run := await running).withhold()
    assert texts(root) == START | {"a": "mine\n"}
    assert ([change.path for change in run.changes.changes], kept(workspace)) == ([root / "b/a"], {"one\n", ""})
    assert "a could not be put back" in run.notices[0]


async def test_what_is_displaced_is_kept(shell, workspace, root):
    write(root, START)
    running = await shell.start(f"mkdir n; {shell.wait}")
    write(root, {"n/mine": "my only copy"})
    shell.go()
    (run := await running).withhold()
    run.close()
    assert (texts(root), kept(workspace)) == (START, {"my only copy"})


async def test_cancelling_ends_every_process_and_undoes_the_losses(shell, workspace, root):
    write(root, START)
    running = await shell.start("rm -r b; : > a; (setsid sleep 60 & echo $! > pid); echo up; sleep 60")
    daemon = psutil.Process(int((root / "pid").read_text()))
    (root / "pid").unlink()
    write(root, {"c/a": "five, and my own edit"})
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert texts(root) == START | {"c/a": "five, and my own edit"}
    assert not daemon.is_running() or daemon.status() == psutil.STATUS_ZOMBIE
    assert (await shell("echo next")).output == "next\n"


async def test_a_command_waits_until_the_one_before_has_been_judged(shell, root):
    write(root, START)
    first, seen = (await shell("rm a")).run, []
    second = asyncio.create_task(shell.backend.run(shell.job("cat a", seen.append)))
    await asyncio.sleep(0)
    await asyncio.to_thread(first.withhold)
    (await second).close()
    assert seen == [b"one\n"]


async def test_a_background_job_blocks_nothing_and_owns_only_its_changes(bare, workspace, root):
    write(root, START)
    stop = asyncio.Event()
    running = await bare.start("rm a; echo up; sleep 60", background=True, stop=stop)
    other = await bare("rm b/a")
    assert other.changed == ["Remove b/a"]
    other.run.close()
    (root / "c/a").unlink()
    note_other_writes(workspace, [root / "c/a"])
    stop.set()
    (run := await running).withhold()
    assert (run.exit_code, texts(root).keys()) == (143, START.keys() - {"b/a", "c/a"})


CRASH = """
import asyncio, os, sys
from yologate.sandbox.backend import CommandJob
from yologate.workspace.workspace import open_workspace
from yologate.sandbox.backend_choice import choose_backend

def crash(output):
    print(int(output), flush=True)
    os._exit(1)

command = "rm -r b; : > a; echo $$; sleep 60"
job = CommandJob(command, open_workspace(sys.argv[1]), crash, environment=os.environ, may_fetch=bool)
asyncio.run(asyncio.run(choose_backend(sys.argv[2])).backend.run(job))
"""


async def test_a_crash_ends_the_command_and_loses_nothing(shell, workspace, root):
    write(root, START)
    pid = int(subprocess.run([sys.executable, "-c", CRASH, root, shell.backend.name], capture_output=True).stdout)
    await shell.bare(f"while ps -o stat= -p {pid} | grep -qv Z; do sleep 0.01; done")
    write(root, {"c/a": "my edit since"})
    assert recover(workspace)
    watched = shell.is_sandboxed and sys.platform == "linux"
    assert texts(root) == START | {"c/a": "my edit since", "a": "one\n" if watched else ""}
    assert watched or "one\n" in kept(workspace)
    assert recover(workspace) == []
    assert (await shell("cat b/a")).changed == []


async def test_a_crash_just_after_it_became_a_step_takes_nothing_back(shell, workspace, root):
    write(root, START)
    await shell("rm a")
    shell.journal.adopt(shell.runs[-1].changes, LABEL)
    assert recover(workspace) == []
    assert "a" not in texts(root)


async def test_no_finalizer_runs_on_the_thread_that_is_inside_the_sandbox(walled, monkeypatch):
    collecting, spawn = [], CommandProcesses.spawn
    monkeypatch.setattr(
        CommandProcesses, "spawn", lambda *arguments: collecting.append(gc.isenabled()) or spawn(*arguments)
    )
    await walled("true")
    assert (collecting, gc.isenabled()) == ([False], True)


@pytest.mark.parametrize(
    ("target", "value", "reason"),
    [
        ("yologate.sandbox.snapshot.workspace_copy.MAX_COPIED_BYTES", 100, "too large"),
        ("yologate.sandbox.snapshot.listing.MAX_ENTRIES", 3, "too many"),
        ("shutil.disk_usage", lambda _, real=shutil.disk_usage: real(".")._replace(free=200), "no room"),
    ],
)
async def test_what_cannot_be_copied_runs_only_with_a_yes(bare, root, monkeypatch, target, value, reason):
    write(root, START | {"c/big": "x" * 1000})
    monkeypatch.setattr(target, value)
    with pytest.raises(UncontainableError, match=reason):
        await bare("rm a c/big")
    assert (root / "a").exists()
    outcome = await bare("rm a c/big", allowed=ANYWAY)
    outcome.run.withhold()
    assert (outcome.changed, outcome.run.reached_out, texts(root)) == (["Remove a"], True, START)


@pytest.mark.skipif(os.name == "nt" or os.geteuid() == 0, reason="Root can read everything.")
@pytest.mark.parametrize("name", ["b/a", "b/b"])
async def test_what_cannot_be_read_is_named(bare, root, name):
    write(root, START)
    await bare("true")
    (root / name).chmod(0)
    with pytest.raises(UncontainableError, match=name):
        await bare("true")
    assert (await bare("rm a", allowed=ANYWAY)).changed == ["Remove a"]
    (root / name).chmod(0o700)
    assert (await bare(f"rm -r {name}")).changed == [f"Remove {name}"]


async def test_a_command_that_cannot_start_gets_a_clear_error(shell):
    with pytest.raises(YologateError, match="could not be started"):
        await shell("echo \0")
    assert (await shell("yes | head -1")).output == "y\n"


async def test_the_shell_is_never_taken_from_the_workspace(shell, root, monkeypatch):
    write(root, {".venv/bin/bash": "#!/bin/sh\necho planted\n"})
    (root / ".venv/bin/bash").chmod(0o755)
    monkeypatch.setenv("PATH", f"{root}/.venv/bin:{os.environ['PATH']}")
    assert (await shell('echo "$0" $#')).output == "bash 0\n"


def test_git_bash_is_found_or_asked_for(tmp_path, workspace):
    write(workspace.root, {".venv/Scripts/git": "", ".venv/bin/bash.exe": ""})
    (workspace.root / ".venv/Scripts/git").chmod(0o755)
    environment = {"PATH": str(workspace.root / ".venv/Scripts"), "PROGRAMFILES": str(tmp_path)}
    with pytest.raises(YologateError, match="Git for Windows"):
        git_bash(environment, workspace)
    write(tmp_path, {"Git/bin/bash.exe": ""})
    assert git_bash(environment, workspace) == str(tmp_path / "Git/bin/bash.exe")
