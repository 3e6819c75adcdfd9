import contextlib
import os
import sys
import time

import pytest

from tests.support.chat import Chat, write_file
from tests.support.model_server import calls
from tests.support.terminal import yologate
from yologate.protocol.commands import AllSafe, GetOverview, History, ListConversations, Open, Say, SetMode
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Error, Mode, Said, Trouble
from yologate.runtime.thread import RuntimeThread
from yologate.store.database import database_file
from yologate.store.store import Store

PAGE = 4096


def fill(root):
    with contextlib.closing(Store()) as store, store.transaction():
        for number in range(1000):
            store.conversations.add(str(number), str(root), f"Title {number}")
            store.conversations.start_yolo(str(number), None, False)
            store.history.add_event(Said(f"message {number}", conversation=str(number)))
    return database_file().read_bytes()


def use_all(link):
    listed = link.send(ListConversations(2000)).result()
    return listed, sum(len(link.send(History(it.id)).result().events) for it in listed)


def overwritten(data, holding):
    at = data.rindex(holding) // PAGE * PAGE
    return data[:at] + b"\xff" * PAGE + data[at + PAGE :]


@pytest.mark.parametrize(
    ("damage", "at_least"),
    [
        (lambda data: b"not a database" * 100, 0),
        (lambda data: data[: len(data) * 3 // 4 + 100], 500),
        (lambda data: overwritten(data, b"message 500"), 850),
        (lambda data: overwritten(data, b"Title 500"), 850),
    ],
)
def test_a_damaged_database_is_set_aside_and_all_that_is_saved_starts_safe(workspace, damage, at_least):
    database_file().write_bytes(damaged := damage(fill(workspace.root)))
    # Damage in the middle of the file shows only when that part is used.
    with contextlib.closing(RuntimeThread()) as link, contextlib.suppress(YologateError):
        use_all(link)
    with contextlib.closing(RuntimeThread()) as link:
        listed, messages = use_all(link)
    [aside] = database_file().parent.glob("damaged-*")
    assert (aside / "yologate.db").read_bytes() == damaged
    assert not any(it.yolo for it in listed)
    assert min(len(listed), messages) >= at_least


def test_the_user_is_told_where_a_damaged_database_went(workspace):
    database_file().write_bytes(fill(workspace.root)[:50])
    with contextlib.closing(RuntimeThread()) as link:
        assert "damaged-" in link.send(GetOverview()).result().troubles["store"]


@pytest.mark.parametrize("way", [AllSafe("hotkey"), SetMode("main", False)])
def test_safe_mode_holds_although_nothing_can_be_stored(model, workspace, way):
    with contextlib.closing(RuntimeThread()) as link:
        chat = Chat(link, workspace.root)
        chat.say("/yolo")
        link.services.store.database.run("PRAGMA query_only = ON")
        with contextlib.suppress(YologateError):
            chat.send(way)
        assert not chat.until(Mode).yolo
        with pytest.raises(YologateError, match="readonly"):
            chat.send(Say("main", "this is not taken"))
        link.services.store.database.run("PRAGMA query_only = OFF")
    with contextlib.closing(RuntimeThread()) as link:
        chat = Chat(link, workspace.root)
        model.script(calls(write_file("a.txt", "a")))
        ask = chat.say("write")
        assert ask.routine
        chat.answer(ask, True, also="yolo")
        assert chat.send(Open("main")).yolo


def test_the_safe_command_holds_with_a_damaged_database(workspace):
    database_file().write_bytes(fill(workspace.root)[:50])
    assert yologate("safe").returncode == 0


def test_a_clock_set_back_ends_a_timed_yolo(chat, monkeypatch):
    chat.say("/yolo 30m")
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now - 3600)
    assert not chat.send(Open("main")).yolo


@pytest.mark.parametrize("fault", [lambda loop: sys.exit, lambda loop: loop.stop])
def test_the_runtimes_thread_outlives_a_fault_in_safe_mode(chat, fault):
    chat.say("/yolo")
    chat.link._loop.call_soon_threadsafe(fault(chat.link._loop))
    assert "fault" in chat.until(Trouble).text
    assert not chat.until(Mode).yolo
    assert chat.say("hello") is None
    assert not chat.of(Error)


def test_what_is_stored_is_private(chat, model):
    model.script(
        calls(write_file("a.txt", "a"), ("send_message", {"conversation": "main", "text": "", "files": ["a.txt"]}))
    )
    chat.say("/yolo write it")
    folder = database_file().parent
    assert [path.name for path in (folder, *folder.glob("yologate.db*")) if os.stat(path).st_mode & 0o077] == []
