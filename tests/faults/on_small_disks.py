"""These mount file systems, so test_disks.py runs them in a mount namespace of their own."""

import contextlib
import itertools
import os
import subprocess

import pytest

from tests.faults.workloads import KINDS, Errand, message_for, names_in, respond
from tests.support.backends import on_walled_backends
from tests.support.chat import Chat, contents
from tests.support.terminal import yologate
from yologate.app import App
from yologate.platform.folders import data_folder, make_private
from yologate.protocol.commands import Answer, History, Open, Timeline
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Error, Result, Said
from yologate.runtime.thread import RuntimeThread
from yologate.store.database import database_file


@pytest.fixture
def mount(tmp_path):
    with contextlib.ExitStack() as mounts:

        def mount(target, *source):
            subprocess.run(["mount", *(source or ("-t", "tmpfs", "-o", "size=16m,mode=700", "x")), target], check=True)
            mounts.callback(subprocess.run, ["umount", "--lazy", target], check=True)
            return target

        yield mount


@contextlib.contextmanager
def full(folder, free=0):
    with (filler := folder / "filler").open("wb", buffering=0) as file:
        with contextlib.suppress(OSError):
            while True:
                file.write(bytes(1 << 20))
        file.truncate(max(0, file.tell() - free))
    yield
    filler.unlink()


@contextlib.contextmanager
def chatting(root):
    with contextlib.closing(RuntimeThread()) as link:
        yield Chat(link, root)


def try_to_do(chat, errand):
    """Whether the message was taken."""
    try:
        chat.tell(message_for([errand]))
    except YologateError as error:
        assert "full" in str(error)
        chat.settle()
        return False
    while ask := chat.settle():
        chat.send(Answer(ask.id, True))
    return True


@on_walled_backends
@pytest.mark.parametrize("what", ["data", "workspace"])
def test_however_little_room_there_is_work_lands_whole_or_not_at_all(backend, what, mount, model, tmp_path):
    disk = mount(make_private(data_folder() if what == "data" else tmp_path / "disk"))
    root, model.respond = make_private(tmp_path / "disk" / "work"), respond
    rooms = (0, 20_000, 60_000, 120_000, 200_000, 400_000) if what == "data" else (0, 4096, 8192, 16384, 32768, 65536)
    errands = [Errand(kind, room, root) for room, kind in zip(rooms, itertools.cycle(KINDS[::-1]))]
    errands += [last := Errand("append", 1, root)]
    with chatting(root) as chat:
        chat.say("/yolo")
        for room, errand in zip(rooms, errands, strict=False):
            with full(disk, room):
                try_to_do(chat, errand)
            errand.has_run()
        assert chat.of(Error) or "failed" in chat.statuses
        try_to_do(chat, last)
        assert last.has_run()
    with chatting(root) as restarted:
        kept = restarted.send(History("main", limit=1000)).events
        steps = [names_in(step.summary)[0] for step in restarted.send(Timeline(str(root)))]
    assert [event for event in chat.seen if event.seq and event not in kept] == []
    assert sorted(steps) == sorted(errand.name for errand in errands if errand.has_run())
    assert {names_in(it.summary)[0] for it in chat.of(Result) if it.status == "ok"} <= set(steps)
    assert set(os.listdir(root)) <= {errand.name for errand in errands}


@pytest.mark.parametrize("words", ["/safe", "ask me first from now on", "the hotkey", "the end of the task"])
def test_safe_mode_can_be_had_on_a_full_disk(mount, model, workspace, words):
    disk, model.respond = mount(make_private(data_folder())), respond
    errand = Errand("delete", 0, workspace.root)
    with chatting(workspace.root) as chat:
        ask = chat.say(f"/yolo task {message_for([errand])}")
        with full(disk):
            if words == "the hotkey":
                App().store_all_safe()
            else:
                with pytest.raises(YologateError, match="full"):
                    chat.tell("no" if words == "the end of the task" else words)
            if words == "the end of the task":
                assert chat.settle() is None
                assert not chat.send(Answer(ask.id, True))
            assert not chat.send(Open("main")).yolo
    with chatting(workspace.root) as chat:
        assert not chat.send(Open("main")).yolo
    assert not errand.has_run()


def test_a_salvage_that_a_full_disk_cuts_off_is_finished_later(mount, model, workspace):
    disk = mount(make_private(data_folder()))
    with chatting(workspace.root) as chat:
        chat.say("keep this")
    (disk / "damage-found").touch()
    for room in (0, 8192, database_file().stat().st_size + 50_000):
        with full(disk, room), pytest.raises(YologateError, match="cannot be used"):
            RuntimeThread()
    with chatting(workspace.root) as chat:
        assert chat.send(History("main")).events[0].text == "keep this"


def test_a_read_only_database_can_be_read_and_runs_nothing(mount, model, workspace):
    with chatting(workspace.root) as chat:
        chat.say("/yolo")
    before = database_file().read_bytes()
    mount(database_file(), "-o", "bind,ro", database_file())
    with chatting(workspace.root) as chat:
        assert isinstance(chat.send(History("main")).events[0], Said)
        with pytest.raises(YologateError, match=r"yologate\.db cannot be used.*readonly"):
            chat.tell("!touch a")
        assert yologate("safe").returncode == 0
        assert not chat.send(Open("main")).yolo
    assert (database_file().read_bytes(), contents(workspace.root)) == (before, {})


def test_a_read_only_data_folder_is_named(mount, model, workspace):
    with chatting(workspace.root):
        pass
    mount(data_folder(), "-o", "bind,ro", data_folder())
    ended = yologate("exec", "--mode", "yolo", "touch a", cwd=workspace.root)
    assert (ended.returncode, contents(workspace.root)) == (1, {})
    assert ended.stderr.startswith(f"yologate: {data_folder()}") and "Read-only" in ended.stderr
