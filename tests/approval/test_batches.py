"""One confirmation, one batch."""

import os

import pytest

from tests.support.backends import on_backend, on_every_backend, on_walled_backends
from tests.support.chat import contents, prose, shell, write, write_file
from tests.support.model_server import calls
from tests.support.web_server import Handler
from yologate.approval import pending_requests
from yologate.protocol.commands import AllSafe, Answer, ReadLog
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Answered, Ask, Notice, Output, Result


def told(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]


@on_every_backend
def test_one_yes_runs_every_call_in_order_once(backend, chat, model):
    model.script(calls(*(shell(f"printf {digit} >> digits") for digit in "123")))
    ask = chat.say("count")
    assert [call.summary for call in ask.calls] == [f"printf {digit} >> digits" for digit in "123"]
    assert (ask.routine, ask.kinds, contents(chat.root)) == (True, [], {})
    assert chat.answer(ask, True) is None
    assert not chat.send(Answer(ask.id, True))
    assert (chat.statuses, contents(chat.root)) == (["ok"] * 3, {"digits": b"123"})


@on_every_backend
def test_writing_a_script_and_running_it_is_one_question(backend, chat, model):
    model.script(calls(write_file("make.sh", "echo made > made.txt\n"), shell("sh make.sh")))
    ask = chat.say("go")
    assert len(ask.calls) == 2
    assert chat.answer(ask, True) is None
    assert (chat.root / "made.txt").read_text() == "made\n"


@on_every_backend
def test_editing_what_a_command_will_make_is_one_question(backend, chat, model):
    model.script(calls(shell("seq 100 120 > n.txt"), ("edit_file", {"path": "n.txt", "old": "110", "new": "ten"})))
    ask = chat.say("go")
    assert len(ask.calls) == 2
    assert chat.answer(ask, True) is None
    assert "109\nten\n111" in (chat.root / "n.txt").read_text()


@on_every_backend
@pytest.mark.parametrize("failing", ["false", "cat missing", "cp missing copy"])
def test_a_failure_stops_the_changes_after_it(backend, failing, chat, model):
    model.script(calls(shell("printf 1 >> digits"), shell(failing), shell("printf 3 >> digits")))
    assert chat.answer(chat.say("count"), True) is None
    assert (chat.statuses, contents(chat.root)) == (["ok", "failed", "skipped"], {"digits": b"1"})
    assert "skipped" in chat.of(Notice)[0].text


@on_every_backend
def test_reads_run_after_a_failure_and_see_none_of_the_skipped_changes(backend, chat, model):
    write(chat.root, a="old\n")
    failing = "edit_file", {"path": "a", "old": "absent", "new": ""}
    reads = ("read_file", {"path": "a"}), shell("cat a | wc -l; ls")
    model.script(calls(write_file("b", "1"), failing, write_file("a", "old\nnew\n"), *reads, shell("touch c")))
    ask = chat.say("go")
    assert (len(ask.calls), chat.answer(ask, True)) == (1, None)
    assert chat.statuses == ["ok", "failed", "skipped", "ok", "ok", "skipped"]
    assert (told(model)[3], told(model)[4].split()) == ("old\n", ["1", "a", "b"])
    assert (contents(chat.root), chat.of(Notice)[0].text[-3:]) == ({"a": b"old\n", "b": b"1"}, " 2.")


@on_every_backend
def test_a_read_that_fails_skips_no_other_read(backend, chat, model):
    write(chat.root, a="text\n")
    failing = shell("grep absent a"), ("read_file", {"path": "missing"}), ("read_file", {})
    model.script(calls(write_file("b", "1"), *failing, shell("cat a"), write_file("c", "2")))
    assert chat.answer(chat.say("go"), True) is None
    assert chat.statuses == ["ok", "failed", "failed", "failed", "ok", "skipped"]


@on_every_backend
@pytest.mark.parametrize(
    "move", [shell("mv a b"), ("move_file", {"source": "a", "destination": "b"})], ids=lambda it: it[0]
)
def test_a_batch_is_judged_as_a_sequence(backend, move, chat, model):
    write(chat.root, b=prose("kept"))
    chat.say("/yolo")
    model.script(calls(write_file("a", "new\n"), move))
    ask = chat.say("go")
    assert (ask.kinds, ask.headline) == (["overwrite"], "Overwrite b")
    chat.answer(ask, False)
    assert (chat.root / "b").read_text() == prose("kept")


@on_every_backend
def test_unticking_plans_the_rest_again_without_asking_twice(backend, chat, model):
    write(chat.root, digits="0")
    model.script(calls(*(shell(f"printf {digit} >> digits") for digit in "123")))
    ask = chat.say("count")
    assert chat.answer(ask, True, only=[ask.calls[0].id, ask.calls[2].id]) is None
    assert (chat.statuses, contents(chat.root)) == (["ok", "denied", "ok"], {"digits": b"013"})


def test_unticking_asks_about_the_loss_that_it_uncovers(chat, model):
    write(chat.root, report=prose("report"))
    model.script(calls(("move_file", {"source": "report", "destination": "old"}), write_file("report", "fresh\n")))
    ask = chat.say("go")
    assert ask.routine
    again = chat.answer(ask, True, only=[ask.calls[1].id])
    assert again.kinds == ["overwrite"]
    assert contents(chat.root) == {"report": prose("report").encode()}


def test_unticking_a_rescue_asks_again_about_the_folder(chat, model):
    write(chat.root, notes__a=prose("a"), notes__b=prose("b"))
    model.script(calls(("move_file", {"source": "notes/a", "destination": "a"}), ("delete", {"path": "notes"})))
    ask = chat.say("go")
    assert ask.calls[1].effects[0].files == ("notes/b",)
    again = chat.answer(ask, True, only=[ask.calls[1].id])
    assert again.calls[0].effects[0].files == ("notes/a", "notes/b")


@on_every_backend
@pytest.mark.parametrize("call", [shell("rm -r notes"), ("delete", {"path": "notes"})], ids=lambda it: it[0])
def test_a_change_by_someone_else_asks_again(backend, call, chat, model):
    write(chat.root, notes__a=prose("a"))
    model.script(calls(call))
    ask = chat.say("go")
    write(chat.root, notes__a=prose("an hour of new work"))
    again = chat.answer(ask, True)
    assert again.kinds == ["delete"]
    assert (chat.root / "notes/a").read_text() == prose("an hour of new work")
    assert chat.answer(again, True) is None
    assert contents(chat.root) == {}


def test_a_denial_takes_its_reason_to_the_model(chat, model):
    model.script(calls(write_file("a", "1"), ("read_file", {"path": "a"})))
    chat.answer(chat.say("go"), False, reason="call it b")
    assert chat.statuses == ["denied", "skipped"]
    assert "call it b" in told(model)[0]


def test_a_yes_is_used_once(chat, model):
    chat.say("/yolo")
    for _ in range(2):
        write(chat.root, node_modules__x="x")
        model.script(calls(("delete", {"path": "node.modules"})))
        ask = chat.say("clean")
        assert (ask.kinds, ask.offers) == (["delete"], [])
        with pytest.raises(YologateError, match="once"):
            chat.send(Answer(ask.id, True, also="remember"))
        chat.answer(ask, True)
        assert contents(chat.root) == {}


def test_no_answer_is_a_no(chat, model, monkeypatch):
    monkeypatch.setattr(pending_requests, "EXPIRY_SECONDS", 0.01)
    model.script(calls(write_file("a", "1")))
    ask = chat.say("go")
    assert chat.settle() is None
    assert not chat.send(Answer(ask.id, True))
    assert (chat.statuses, chat.of(Answered)[0].outcome, contents(chat.root)) == (["denied"], "expired", {})
    assert "in time" in chat.of(Notice)[0].text


def test_a_yes_after_the_computer_has_slept_is_too_late(chat, model, monkeypatch):
    model.script(calls(write_file("a", "1")))
    ask = chat.say("go")
    monkeypatch.setattr(pending_requests.time, "time", lambda: ask.expires + 1)
    assert not chat.send(Answer(ask.id, True))
    chat.settle()
    assert (chat.statuses, contents(chat.root)) == (["denied"], {})


@on_backend("none")
def test_the_hotkey_cancels_approved_calls_that_have_not_started(backend, chat, model, tmp_path):
    waiting = f"echo started; until [ -e {tmp_path}/go ]; do sleep 0.01; done; touch first"
    model.script(calls(shell(waiting), write_file("second", "2")))
    ask = chat.say("go")
    chat.send(Answer(ask.id, True))
    chat.until(Output)
    chat.send(AllSafe("hotkey"))
    (tmp_path / "go").touch()
    assert chat.settle() is None
    assert (chat.statuses, contents(chat.root)) == (["ok", "denied"], {"first": b""})


@on_every_backend
def test_a_refused_effect_is_not_asked_again_by_another_route(backend, chat, model):
    write(chat.root, report_md=prose("report"))
    chat.say("/yolo")
    routes = ["rm report.md", "find . -name report.md -delete", ": > report.md"]
    if backend != "none":
        routes.append("python3 -c 'import os; os.remove(\"report.md\")'")
    model.script(calls(("delete", {"path": "report.md"})), *(calls(shell(route)) for route in routes))
    assert chat.answer(chat.say("go"), False) is None
    assert (chat.statuses, len(chat.of(Ask))) == (["denied"] * (1 + len(routes)), 1)
    assert "denied earlier" in told(model)[-1]
    assert contents(chat.root) == {"report.md": prose("report").encode()}
    model.script(calls(shell("rm report.md")))
    assert chat.say("now do delete it").kinds == ["delete"]


def test_after_a_no_with_a_reason_a_changed_attempt_is_a_new_question(chat, model, site):
    def form(city):
        return calls(("submit_form", {"url": site.url, "fields": {"city": city}}))

    model.script(form("Busan"), form("Busan"), form("Seoul"))
    again = chat.answer(chat.say("go"), False, reason="it is Seoul")
    assert again.calls[0].effects[0].fields == (("city", "Seoul"),)
    chat.answer(again, True)
    assert site.requests == [("POST", "/", b"city=Seoul")]


def test_the_log_says_who_allowed_what(chat, model):
    model.script(calls(("list_files", {})), calls(write_file("a", "1")))
    chat.answer(chat.say("go"), True)
    chat.say("/yolo")
    model.script(calls(write_file("b", "2"), write_file("c", "3")), calls(write_file(".yologate.toml", "")))
    chat.say("go")
    page = chat.send(ReadLog())
    assert [(it.tool, it.status, it.by, it.via) for it in reversed(page.entries)] == [
        ("list_files", "ok", "read", ""),
        ("write_file", "ok", "user", "test"),
        ("mode", "ok", "user", "test"),
        ("write_file", "ok", "yolo", ""),
        ("write_file", "ok", "yolo", ""),
        ("write_file", "refused", "gate", ""),
    ]
    assert (page.entries[1].headline, page.questions_saved) == ("Create c", 1)
    assert len({result.call for result in chat.of(Result)}) == 5


@on_every_backend
def test_the_batchs_own_change_does_not_excuse_someone_elses(backend, chat, model):
    write(chat.root, notes__a=prose("a"))
    model.script(calls(write_file("notes/new", "1"), shell("rm -r notes")))
    ask = chat.say("go")
    write(chat.root, notes__a=prose("an hour of new work"))
    assert chat.answer(ask, True).kinds == ["delete"]
    assert (chat.root / "notes/a").exists()


@on_walled_backends
def test_an_edit_voids_the_yes_to_a_command_that_was_blocked(backend, chat, model, site):
    write(chat.root, a=prose("a"), go_sh=f"rm a; curl -s -d x=1 {site.url}\n")
    chat.say("/yolo")
    ask = chat.say("!sh go.sh")
    write(chat.root, a=prose("an hour of new work"))
    assert "delete" in chat.answer(ask, True).kinds
    assert ((chat.root / "a").exists(), site.requests) == (True, [])


@on_every_backend
def test_deleting_what_a_command_will_make_is_shown_as_a_deletion(backend, chat, model):
    write(chat.root, make_sh="echo 1 > made\n")
    model.script(calls(shell("sh make.sh"), ("delete", {"path": "made"})))
    ask = chat.say("go")
    assert ask.kinds == ["delete"]
    assert (chat.answer(ask, True), chat.statuses) == (None, ["ok", "ok"])


@on_every_backend
def test_a_look_at_a_local_server_comes_after_the_edit_before_it(backend, chat, model, site, monkeypatch):
    write(chat.root, page=prose("a") + "OLD")
    monkeypatch.setattr(Handler, "do_GET", lambda handler: handler.reply(200, (chat.root / "page").read_bytes()[-3:]))
    model.script(calls(("edit_file", {"path": "page", "old": "OLD", "new": "NEW"}), shell(f"curl -s {site.url}")))
    assert chat.answer(chat.say("go"), True) is None
    assert told(model)[1] == "NEW"


@on_backend("none")
def test_yolo_that_answered_a_batch_does_not_outlast_safe(backend, chat, model, tmp_path):
    os.mkfifo(tmp_path / "go")
    model.script(calls(shell(f"echo started; cat {tmp_path}/go; touch a"), write_file("b", "2")))
    chat.say("go")
    chat.tell("/yolo")
    chat.until(Output)
    chat.tell("/safe")
    (tmp_path / "go").write_text("")
    assert (len(chat.settle().calls), contents(chat.root)) == (2, {})
