import asyncio
import os
import threading

import psutil
import pytest

from yologate.platform.system_programs import trusted_program
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import NeedsRealFilesError, UncontainableError
from yologate.sandbox.overlay import backend, bubblewrap, resource_limits


def sleepers(mark):
    return [process for process in psutil.process_iter(["cmdline"]) if process.info["cmdline"] == ["sleep", mark]]


async def held():
    """Descriptors and watchers, once the sandboxes have been taken down."""
    barrier = threading.Barrier(2)
    await asyncio.gather(*(asyncio.wrap_future(backend._cleanup.submit(barrier.wait)) for _ in range(2)))
    for thread in threading.enumerate():
        if thread.name in ("watcher", "command"):
            await asyncio.to_thread(thread.join)
    return len(os.listdir("/proc/self/fd"))


async def test_a_command_is_run_as_bash_runs_it(shell):
    command = "echo $0 $? $LINENO ${BASH_ENV-none}; ls /proc/self/fd; yes | head -1; cat; nope; pwd; kill -9 $$"
    outcome = await shell(command)
    assert (outcome.output, outcome.run.exit_code) == (await shell.bare(command), 137)


async def test_nothing_of_our_environment_or_desktop_is_inside(shell, monkeypatch):
    monkeypatch.setenv("YOLOGATE_API_KEY", "ours-alone")
    outcome = await shell("env; cat /proc/1/environ", environment={"DISPLAY": ":77"})
    assert "PATH=" in outcome.output
    assert not [word for word in ("ours-alone", "DISPLAY", "DBUS") if word in outcome.output]


async def test_what_a_command_leaves_running_has_time_to_finish(shell, monkeypatch):
    monkeypatch.setattr(bubblewrap, "LEFT_RUNNING_SECONDS", 600)
    outcome = await shell("(tail --pid=$$ -s 0.01 -f /dev/null; touch late; echo done) & exit 3")
    assert [change.path.name for change in outcome.run.changes.changes] == ["late"]
    assert (outcome.output, outcome.run.exit_code) == ("done\n", 3)
    monkeypatch.setattr(bubblewrap, "LEFT_RUNNING_SECONDS", 0)
    with pytest.raises(NeedsRealFilesError, match="leaves a program running"):
        await shell("sleep 600 &")


async def test_nothing_outlives_a_command_or_its_cancellation(shell, workspace, root, monkeypatch):
    monkeypatch.setattr(bubblewrap, "LEFT_RUNNING_SECONDS", 0.2)
    mark = f"600.{os.getpid()}"
    (await shell("true")).run.close()
    before = await held()
    with pytest.raises(NeedsRealFilesError):
        await shell(f"setsid sleep {mark} & touch made")
    running = await shell.start(f"trap '' TERM; touch made; setsid sleep {mark} & echo up; wait")
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert not sleepers(mark)
    for delay in range(0, 20, 2):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(shell(f"sleep {mark}"), delay / 1000)
    assert not [*sleepers(mark), *root.iterdir(), *(workspace.state / "stages").iterdir()]
    assert await held() <= before


async def test_stopping_lets_a_command_finish_what_it_was_doing(shell):
    stop = asyncio.Event()
    running = await shell.start("trap 'touch tidy; exit 5' TERM; sleep 600 & echo up; wait", stop=stop)
    stop.set()
    run = await running
    assert (run.exit_code, [change.path.name for change in run.changes.changes]) == (5, ["tidy"])


@pytest.mark.parametrize("place", ["/run/big", "/dev/shm/big"])
async def test_a_command_cannot_fill_the_memory(shell, monkeypatch, place):
    monkeypatch.setattr(resource_limits, "MAX_MEMORY_BYTES", 2_000_000)
    monkeypatch.setattr(resource_limits, "CHECK_SECONDS", 0.01)
    with pytest.raises(YologateError, match=r"more than 2\.0 MB"):
        await shell(f"head -c 3000000 /dev/zero > {place}; sleep 600")


async def test_a_command_cannot_fill_the_disk(shell, monkeypatch):
    usage, free = resource_limits.shutil.disk_usage("/"), iter([10**10, 10**9, 10**8])
    monkeypatch.setattr(resource_limits.shutil, "disk_usage", lambda _: usage._replace(free=next(free)))
    monkeypatch.setattr(resource_limits, "CHECK_SECONDS", 0.01)
    with pytest.raises(YologateError, match="disk is nearly full"):
        await shell("sleep 600")


async def test_a_command_that_cannot_be_started_is_an_error(shell, tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_bytes(b"no program")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")
    with pytest.raises(UncontainableError, match="Exec format error"):
        await shell("true")


def test_programs_are_never_taken_from_the_workspace(workspace, root, monkeypatch):
    (root / "bash").touch(0o755)
    monkeypatch.setenv("PATH", f"{root}:.")
    monkeypatch.chdir(root)
    assert trusted_program("bash", workspace).endswith("/bin/bash")


@pytest.mark.parametrize(
    ("script", "remedy"),
    [
        ("echo bubblewrap 0.8.0", "too old"),
        (
            "[ $1 = --version ] && echo bubblewrap 0.12.0 && exit; echo bwrap: setting up uid map: no; exit 1",
            "AppArmor",
        ),
    ],
)
async def test_the_probe_names_a_remedy(tmp_path, monkeypatch, script, remedy):
    (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert remedy in await backend.OverlayBackend().problem()
