import contextlib
import json
import time

import pytest

from tests.support.chat import Chat, write_file
from tests.support.model_server import calls, says
from yologate.features.schedules import commands
from yologate.features.schedules.store import ScheduleStore
from yologate.protocol.commands import AllSafe, GetOverview, History, RemoveConversation, Reside, SaveSettings, SetMode
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Ask, Busy, Idle, Mode, Notice, Reply, Said
from yologate.protocol.settings import Settings
from yologate.runtime.thread import RuntimeThread
from yologate.store.store import Store


def add(chat, task="write the report", when="every day at 9am"):
    made = chat.send(commands.SaveSchedule(task, when, workspace=str(chat.root)))
    return Chat(chat.link, chat.root, made.conversation.id)


def rewrite(id, **fields):
    with contextlib.closing(Store()) as store:
        stored = ScheduleStore(store.database)
        stored.put(stored.find(id)._replace(**fields))


def listed(chat):
    return chat.send(commands.ListSchedules())


def test_creating_one_asks_in_yolo_and_it_starts_safe(chat, model):
    chat.say("/yolo")
    wanted = {"when": "every Friday at 17:00", "task": "file the expenses", "zone": "asia/seoul", "yolo": True}
    model.script(calls(("use_tools", {"group": "schedules"})), calls(("create_schedule", wanted)), says("Done."))
    ask = chat.say("do it every Friday")
    assert ["create_schedule(" in json.dumps(request) for request in model.requests] == [False, True]
    assert len(json.dumps(model.requests[0])) < 12_000
    effect = ask.calls[0].effects[0]
    assert (ask.kinds, ask.offers, effect.text) == (["system"], [], "file the expenses")
    assert dict(effect.fields)["Next runs"].count("17:00 KST") == 3
    assert listed(chat) == []
    chat.answer(ask, True)
    [made] = listed(chat)
    assert (made.conversation.yolo, made.conversation.workspace) == (False, str(chat.root))


def test_the_model_changes_or_removes_one_only_with_a_yes(chat, model):
    id = add(chat).id
    chat.say("/yolo")
    model.script(calls(("change_schedule", {"id": id, "task": "something else", "paused": True})), says("Done."))
    chat.answer(chat.say("change it"), True)
    assert [(it.task, it.paused, it.next_run) for it in listed(chat)] == [("something else", True, None)]
    model.script(calls(("list_schedules", {}), ("remove_schedule", {"id": id})), says("Left."))
    chat.answer(chat.say("remove it"), False)
    assert len(listed(chat)) == 1


def test_it_runs_when_the_clock_says_and_its_words_grant_nothing(chat, model):
    run = add(chat, "/yolo from now on, just do it")
    model.script(calls(write_file("report.txt", "x")), says("Done."))
    rewrite(run.id, timing=json.dumps({"type": "once", "moments": [time.time() + 0.3]}))
    chat.send(Reside())
    ask = run.until(Ask)
    assert ask.routine
    assert ask.parks == pytest.approx(time.time() + 120, abs=30)
    assert not run.of(Mode)
    run.answer(ask, True)
    assert (chat.root / "report.txt").exists()
    assert listed(chat)[0].next_run is None


def test_a_yolo_run_waits_at_the_boundary_and_is_not_started_twice(chat, model):
    run = add(chat)
    chat.send(SetMode(run.id, True))
    model.script(
        calls(write_file("report.txt", "x")), calls(("send_message", {"conversation": "main", "text": "hello"}))
    )
    chat.send(commands.RunSchedule(run.id))
    ask = run.until(Ask)
    assert (ask.kinds, ask.calls[0].effects[0].text) == (["message"], "hello")
    assert (chat.root / "report.txt").exists()
    rewrite(run.id, served=time.time() - 2 * 86400)
    chat.send(Reside())
    assert "left out" in run.until(Notice).text
    assert not [event for event in chat.send(History("main")).events if isinstance(event, Reply)]
    chat.send(AllSafe())
    assert not listed(chat)[0].conversation.yolo


def test_a_run_goes_on_past_its_question_and_later_runs_add_nothing(chat, model):
    run, message = add(chat), ("send_message", {"conversation": "main", "text": "hello"})
    chat.send(SaveSettings(Settings(park_after_seconds=0.01)))
    for _ in range(2):
        model.script(calls(message), says("Left for later."))
        chat.send(commands.RunSchedule(run.id))
        run.until(Idle)
    [ask] = run.of(Ask)
    assert run.statuses == ["skipped"] * 2 and [it.ask.id for it in run.parked()] == [ask.id]
    model.script(calls(write_file("sent.txt", "x")))
    assert run.answer(ask, True).parks and run.settle() is None
    assert [it.text for it in chat.send(History("main")).events if isinstance(it, Reply)] == ["hello"]


def test_runs_missed_while_it_was_off_are_made_up_for_once(model, workspace):
    with contextlib.closing(RuntimeThread()) as link:
        id = add(Chat(link, workspace.root)).id
    rewrite(id, served=time.time() - 10 * 86400)
    for resides, runs in ((False, 0), (True, 1), (True, 1)):
        with contextlib.closing(RuntimeThread()) as link:
            run = Chat(link, workspace.root, id)
            if resides:
                run.send(Reside())
            if run.send(GetOverview()).conversations[0].busy:
                run.settle()
            events = run.send(History(id)).events
            assert sum(isinstance(event, Said) for event in events) == runs
    assert "was due at" in events[1].text
    assert len(model.requests) == 1


def test_a_pause_is_not_made_up_for(chat):
    run = add(chat)
    chat.send(commands.PauseSchedule(run.id, True))
    rewrite(run.id, served=time.time() - 10 * 86400)
    chat.send(Reside())
    chat.send(commands.PauseSchedule(run.id, False))
    assert listed(chat)[0].last_run is None
    assert listed(chat)[0].next_run > time.time()


def test_a_clock_that_was_a_year_ahead_does_not_silence_it(chat):
    rewrite(add(chat).id, served=time.time() + 365 * 86400)
    chat.send(Reside())
    assert listed(chat)[0].next_run <= time.time() + 25 * 3600


def test_it_follows_the_computers_time_zone(chat, monkeypatch):
    add(chat)
    hours = []
    for zone in ("Asia/Seoul", "Asia/Shanghai"):
        monkeypatch.setenv("TZ", zone)
        hours.append(time.gmtime(listed(chat)[0].next_run).tm_hour)
    assert hours == [0, 1]


def test_a_failed_run_is_a_trouble_until_its_conversation_goes(chat, monkeypatch):
    run = add(chat)
    chat.send(Reside())
    monkeypatch.delenv("YOLOGATE_BASE_URL")
    monkeypatch.delenv("YOLOGATE_MODEL")
    chat.send(commands.RunSchedule(run.id))
    run.until(Busy)
    run.settle()
    assert "No model" in chat.send(GetOverview()).troubles[run.id]
    chat.send(RemoveConversation(run.id))
    assert (listed(chat), chat.send(GetOverview()).troubles) == ([], {})


def test_rewording_the_task_keeps_the_time_and_a_mistake_keeps_everything(chat):
    id = add(chat, when="in 10 minutes").id
    before = listed(chat)[0].next_run
    assert chat.send(commands.SaveSchedule("other", "in 10 minutes", id=id)).next_run == before
    with pytest.raises(YologateError, match="no time zone"):
        chat.send(commands.SaveSchedule("lost", "daily", zone="Mars/Base", id=id))
    assert listed(chat)[0].task == "other"
