import contextlib
import os
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.chat import Chat
from yologate.features.agents.delegation.store import DelegationStore
from yologate.features.cligate.store import ImportStore
from yologate.features.mcp.store import TrustStore
from yologate.features.schedules.commands import ListSchedules
from yologate.frontends.channels.store import ChannelStore
from yologate.platform.folders import make_private
from yologate.protocol.commands import History, ListPermissions, Open, ReadLog
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Error, Notice, Parked, Planned, Reasoning, Recap, Reply, Result, Said
from yologate.protocol.records import Conversation
from yologate.runtime.thread import RuntimeThread
from yologate.store.database import VERSION, database_file
from yologate.store.store import Store


def store_sql(script):
    make_private(database_file().parent)
    with contextlib.closing(sqlite3.connect(database_file())) as database:
        database.executescript(script)


def test_a_version_1_database_opens_whole(model, workspace):
    store_sql(Path(__file__).with_name("version_1.sql").read_text(encoding="utf-8"))
    with contextlib.closing(RuntimeThread()) as link:
        chat = Chat(link, workspace.root, "sample")
        events = chat.send(History("sample")).events
        assert [type(event) for event in events[:6]] == [Said, Reply, Result, Reply, Said, Reply]
        assert (events[0].text, events[2].effects[0].target) == ("안녕, write a note", "note.txt")
        assert "was not run" in next(event for event in events if isinstance(event, Notice)).text
        assert [(it.tool, it.by) for it in chat.send(ReadLog()).entries] == [
            ("delete", "gate"),
            ("mode", "user"),
            ("write_file", "user"),
        ]
        chat.say("and now?")
        roles = [message["role"] for message in model.requests[0]["messages"][1:]]
        assert roles[:7] == ["user", "assistant", "tool", "assistant", "user", "assistant", "tool"]
        assert set(roles[7:]) == {"user"}
    with contextlib.closing(Store()) as store:
        assert store.conversations.find("sample").yolo


def test_a_version_2_database_opens_whole(model, workspace):
    store_sql(Path(__file__).with_name("version_2.sql").read_text(encoding="utf-8"))
    with contextlib.closing(RuntimeThread()) as link:
        chat, database = Chat(link, workspace.root, "sample"), link.core.store.database
        events = chat.send(History("sample")).events
        assert {Said, Reply, Result, Error, Notice} <= set(map(type, events))
        assert (events[0].text, chat.send(Open("sample")).yolo) == ("안녕, write a note", True)
        assert [it.tool for it in chat.send(ReadLog()).entries] == ["delete", "mode", "write_file"]
        [schedule] = chat.send(ListSchedules())
        assert (schedule.task, time.gmtime(schedule.next_run)[3::3]) == ("write the report", (8, 4))
        channel = ChannelStore(database, "telegram")
        assert (channel.owner().sender, channel.chats()[0].conversation, [*channel.cards()]) == ("7", "sample", ["key"])
        assert not channel.receive("update-1", "again")
        assert TrustStore(database).digests("notes") == {"": "a1", "search": "b2"}
        assert DelegationStore(database).session(Conversation("sample", "", "/srv/sample"), "claude") == "session-1"
        assert ImportStore(database).known() == {"theirs": "imported"}
        chat.say("and now?")
        assert [it["role"] for it in model.requests[0]["messages"]].count("tool") == 2


def test_a_version_3_database_opens_whole(model, workspace):
    store_sql(Path(__file__).with_name("version_3.sql").read_text(encoding="utf-8"))
    with contextlib.closing(RuntimeThread()) as link:
        chat = Chat(link, workspace.root, "sample")
        page, conversation = chat.send(History("sample")), chat.send(Open("sample"))
        assert {Said, Reply, Result, Reasoning, Planned, Recap} <= set(map(type, page.events))
        assert (conversation.model, conversation.effort, page.usage.total_cost) == ("scripted", "low", 0.03)
        assert link.core.store.routing.latest_task("sample") == ("fix the note", "claude", True)
        chat.say("and now?")
        assert "Summary: the note was written." in str(model.requests[0])
        assert chat.send(History("sample")).usage.total_tokens > 2500


def test_a_version_4_database_opens_whole(model, workspace, monkeypatch):
    store_sql(
        Path(__file__)
        .with_name("version_4.sql")
        .read_text(encoding="utf-8")
        .replace("/srv/sample", str(workspace.root))
    )
    with contextlib.closing(Store()) as store:
        began, now = store.conversations.created("sample") - time.time(), time.time
    monkeypatch.setattr(time, "time", lambda: now() + began + 60)
    (workspace.root / "sub").mkdir()
    (workspace.root / "sub/note.txt").write_text("你好\n", encoding="utf-8")
    with contextlib.closing(RuntimeThread()) as link:
        chat = Chat(link, workspace.root, "sample")
        assert [it.permission.kind for it in chat.send(ListPermissions())] == ["scratch"]
        assert Parked in map(type, chat.send(History("sample")).events)
        [request] = chat.parked()
        assert chat.answer(request.ask, True) is None and not (workspace.root / "sub/note.txt").exists()


@pytest.mark.parametrize("sample", sorted(Path(__file__).parent.glob("version_*.sql")), ids=lambda path: path.stem)
def test_an_upgraded_database_has_the_columns_of_a_new_one(sample, tmp_path, monkeypatch):
    def columns():
        with contextlib.closing(Store()) as store:
            query = "SELECT m.name, c.* FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
            return set(store.database.run(query))

    new = columns()
    monkeypatch.setenv("YOLOGATE_HOME", str(tmp_path / "old"))
    store_sql(sample.read_text(encoding="utf-8"))
    assert columns() == new


def test_a_newer_database_is_left_alone():
    store_sql("PRAGMA user_version = 999")
    with pytest.raises(YologateError, match="newer"):
        Store()


def test_text_in_a_query_stays_text():
    with contextlib.closing(Store()) as store:
        for id in ("100%", "a_b", "x'); DROP TABLE conversations; --"):
            store.conversations.add(id, "/w")
        assert [len(store.conversations.recent(containing=text)) for text in ("%", "_", "drop", "")] == [1, 1, 1, 3]


def test_a_truncated_write_loses_only_itself(tmp_path):
    saved = tmp_path / "as a crash left it"
    with contextlib.closing(Store()) as store:
        for number in range(1000):
            store.conversations.add(str(number), "/w")
        shutil.copytree(database_file().parent, saved)
    shutil.copytree(saved, database_file().parent, dirs_exist_ok=True)
    log = database_file().with_suffix(".db-wal")
    os.truncate(log, log.stat().st_size - 100)
    with contextlib.closing(Store()) as store:
        assert len(store.conversations.recent()) in (999, 1000)


def test_a_new_store_can_be_opened_by_several_at_once():
    together = threading.Barrier(4)

    def open_it(_):
        together.wait()
        with contextlib.closing(Store()) as store:
            return store.database.run("PRAGMA user_version")[0][0]

    for _ in range(10):
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(open_it, range(4))) == [VERSION] * 4
        database_file().unlink()
