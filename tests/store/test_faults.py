import contextlib
import os
import random
import sqlite3
import sys
import time

import pytest

from tests.support.chat import Chat, contents, prose, write, write_file
from tests.support.model_server import calls
from tests.support.terminal import yologate
from yologate.platform.folders import make_private
from yologate.protocol.commands import (
    AllSafe,
    GetOverview,
    History,
    ListConversations,
    Open,
    ReadLog,
    Say,
    SetMode,
    Undo,
)
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Error, Mode, Result, Said, Trouble, Usage
from yologate.runtime.thread import RuntimeThread
from yologate.store.database import damage_mark, database_file
from yologate.store.store import Store

PAGE = 4096


def fill(root, count=1000):
    with contextlib.closing(Store()) as store, store.transaction():
        for number in range(count):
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
        (lambda data: data.replace(b'"message 500"', b'"message 500]'), 999),
        (lambda data: data.replace(b"Title 500", b"Title\xff500"), 1000),
        (lambda data: data.replace(b"yolo_for_task INT", b"yolo_for_tusk INT"), 1000),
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


def test_salvage_keeps_a_conversation_with_its_model(workspace):
    fill(workspace.root, 2)
    with contextlib.closing(Store()) as store:
        store.conversations.choose("0", "private", "high")
        store.conversations.choose("1", "private", "hig?")
        store.usage.put(Usage(1, 0, 1, total_tokens=9, conversation="0"))
    damage_mark().touch()
    with contextlib.closing(RuntimeThread()) as link:
        found = {it.id: (it.model, it.effort) for it in link.send(ListConversations()).result()}
        assert found == {"0": ("private", "high"), "1": ("private", "")}
        assert link.send(History("0")).result().usage.total_tokens == 9


def test_the_user_is_told_where_a_damaged_database_went(workspace):
    database_file().write_bytes(fill(workspace.root)[:50])
    with contextlib.closing(RuntimeThread()) as link:
        assert "damaged-" in link.send(GetOverview()).result().troubles["store"]


@pytest.mark.parametrize("way", [AllSafe("hotkey"), SetMode("main", False)])
def test_safe_mode_holds_although_nothing_can_be_stored(model, workspace, way):
    with contextlib.closing(RuntimeThread()) as link:
        chat = Chat(link, workspace.root)
        chat.say("/yolo")
        link.core.store.database.run("PRAGMA query_only = ON")
        with contextlib.suppress(YologateError):
            chat.send(way)
        assert not chat.until(Mode).yolo
        with pytest.raises(YologateError, match="readonly"):
            chat.send(Say("main", "this is not taken"))
        link.core.store.database.run("PRAGMA query_only = OFF")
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


def test_whatever_bytes_change_the_app_starts_and_can_be_used(workspace, tmp_path, monkeypatch):
    sound, chance = fill(workspace.root, 5), random.Random(0)
    used = [at for at in range(100, len(sound)) if sound[at]]
    for number in range(int(os.environ.get("DAMAGE_EXAMPLES", "15"))):
        monkeypatch.setenv("YOLOGATE_HOME", str(tmp_path / str(number)))
        data = bytearray(sound)
        for at in chance.choices(used, k=chance.choice([1, 5, 50])):
            data[at] = chance.randrange(256)
        make_private(database_file().parent)
        database_file().write_bytes(data)
        for is_second in (False, True):
            with contextlib.closing(RuntimeThread()) as link:
                try:
                    use_all(link)
                    Chat(link, workspace.root, f"new {is_second}").say("/safe")
                    link.send(AllSafe()).result()
                    link.send(ReadLog()).result()
                except YologateError as error:
                    assert "is damaged" in str(error) and not is_second, number


def test_damage_that_shows_while_it_runs_ends_yolo_on_every_surface(chat):
    chat.say("/yolo")
    with contextlib.closing(sqlite3.connect(database_file())) as database, database:
        database.execute("UPDATE events SET body = '{'")
    for command in (History("main"), SetMode("main", True)):
        with pytest.raises(YologateError, match="is damaged"):
            chat.send(command)
    assert "is damaged" in chat.until(Trouble).text
    assert not chat.until(Mode).yolo


def test_nothing_is_shown_before_it_is_stored(chat):
    core = chat.link.core
    with pytest.raises(ZeroDivisionError), core.store.transaction():
        core.bus.keep(Said("rolled back", conversation="main"))
        raise ZeroDivisionError
    chat.say("/help")
    assert [it.text for it in chat.of(Said)] == ["/help"]


def test_a_damaged_undo_store_is_set_aside_with_its_originals(model, workspace):
    write(workspace.root, a_txt=prose("kept"))
    with contextlib.closing(RuntimeThread()) as link:
        chat = Chat(link, workspace.root)
        model.script(calls(("delete", {"path": "a.txt"})))
        chat.answer(chat.say("/yolo delete it"), True)
    index = workspace.state / "journal" / "index.db"
    index.write_bytes(damaged := index.read_bytes()[:PAGE].ljust(20 * PAGE, b"\xff"))
    with contextlib.closing(RuntimeThread()) as link:
        chat = Chat(link, workspace.root)
        model.script(calls(write_file("b.txt", "b")), calls(write_file("b.txt", "b")))
        chat.say("write")
        assert "undo store was damaged" in chat.of(Error)[0].message
        chat.say("/retry")
        chat.send(Undo(str(workspace.root)))
        assert ([it.status for it in chat.of(Result)], contents(workspace.root)) == (["skipped", "ok"], {})
    [aside] = workspace.state.glob("damaged-*")
    assert {damaged, prose("kept").encode()} <= set(contents(aside).values())
