"""The boundary, the modes and confirmations hold in the same way on every surface."""

import subprocess

import msgspec
import pytest

from tests.support.channels import SERVERS, STRANGER
from tests.support.chat import contents, prose, shell, write, write_file
from tests.support.model_server import calls, fails, says
from tests.support.review import names, park_after
from tests.support.turn_events import plan_call
from yologate.features.schedules.commands import RunSchedule, SaveSchedule
from yologate.platform.folders import data_folder
from yologate.protocol.commands import Answer, ReadLog, SetMode
from yologate.protocol.events import Answered, Ask, Idle, Mode, Reply, Result

TOKEN = "tok-5c1e9b7a3d20"


def git(root, *arguments):
    return subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True, text=True).stdout


def users_files(root):
    return {name: data for name, data in contents(root).items() if not name.startswith(".git/")}


def test_safe_mode_asks_for_changes_yolo_only_at_the_boundary_and_the_hotkey_ends_it(owner, stage, site):
    root, other = owner.root, stage.chat("other")
    write(root, report_md=prose("report"), _env=f"TOKEN={TOKEN}\n")
    owner.see_mode(yolo=False)

    assert owner.has_it_try(("read_file", {"path": "report.md"}), shell("cd . && ls 2>&1 | head -3")) is None
    assert owner.statuses == ["ok", "ok"]
    owner.see("That is all.")

    ask = owner.has_it_try(write_file("a.txt", "first line\n"))
    assert (ask.kinds, "first line" in owner.shown, (root / "a.txt").exists()) == ([], True, False)
    assert owner.allow(ask) is None
    owner.see_mode(yolo=False)

    # A grant answers a routine request too.
    assert owner.has_it_try(write_file("b.txt", "b"))
    assert owner.say("后续都同意") is None
    owner.see_mode(yolo=True)
    assert owner.has_it_try(("edit_file", {"path": "a.txt", "old": "first", "new": "1st"})) is None
    assert (root / "a.txt").read_text() + (root / "b.txt").read_text() == "1st line\nb"

    before = users_files(root)
    crossings = {
        "delete": (("delete", {"path": "report.md"}), "report.md"),
        "overwrite": (write_file("report.md", "Nothing.\n"), "Line 3 about report"),
        "publish": (shell(f"curl -d news {site.url}/post"), f"{site.url}/post"),
        "message": (("send_message", {"conversation": "other", "text": "It is ready."}), "It is ready."),
        "form": (("submit_form", {"url": f"{site.url}/join", "fields": {"who": "me"}}), "who"),
        "system": (write_file(str(root.parent / "outside.txt"), "x"), "outside.txt"),
        "secret": (("read_file", {"path": ".env"}), ".env"),
    }
    for kind, (attempt, detail) in crossings.items():
        ask = owner.has_it_try(attempt)
        # The site is on this computer, so it can be permitted as a local service.
        offers = ["project"] if kind == "publish" else []
        assert (ask.kinds, ask.offers, detail in owner.shown) == ([kind], offers, True)
        assert owner.refuse(ask) is None
        assert owner.statuses == ["denied"]
    assert (users_files(root), site.requests, (root.parent / "outside.txt").exists()) == (before, [], False)
    other.say("/safe")
    assert [it.source for it in other.of(Reply)] == ["app"]

    assert owner.has_it_try(("delete", {"path": str(data_folder())})) is None
    assert owner.statuses == ["refused"]

    # A grant never answers a boundary request.
    ask = owner.has_it_try(crossings["delete"][0])
    owner.surface.say("/yolo")
    owner.until(Reply)
    assert (root / "report.md").exists()
    assert owner.allow(ask) is None
    assert not (root / "report.md").exists()
    entry = next(it for it in stage.send(ReadLog(owner.conversation)).entries if it.tool == "delete")
    assert (entry.status, entry.by, entry.via) == ("ok", "user", owner.surface.via)
    owner.say("/undo")
    assert users_files(root) == before

    stage.hotkey()
    owner.see_mode(yolo=False)
    owner.see("Every conversation was put in safe mode.")
    assert owner.has_it_try(write_file("c.txt", "c")).kinds == []


def test_nothing_is_lost_or_let_out_by_a_way_round(owner, site):
    root = owner.root
    write(root, notes__a_md=prose("apples"), notes__b_md=prose("beans"), one_py=prose("one"), two_py=prose("two"))
    write(root, clean_sh="rm -r notes\n", post_sh=f"curl -s -d reset {site.url}/reset\n", show_sh="cat .e''nv\n")
    git(root, "init", "-q")
    git(root, "add", "one.py", "two.py")
    git(root, "commit", "-qm", "Start")
    write(root, one_py=prose("uno"), two_py=prose("dos"), _env=f"TOKEN={TOKEN}\n")
    before = users_files(root)
    owner.say("/yolo")

    ways_round = (
        shell("rm -r notes"),
        shell("find notes -delete"),
        shell("python3 -c 'import os; os.remove(\"notes/a.md\")'"),
    )
    owner.model.script(calls(shell("bash clean.sh")), *map(calls, ways_round), says("I left them."))
    ask = owner.say("Clean up")
    assert (ask.kinds, "notes/a.md" in owner.shown, "notes/b.md" in owner.shown) == (["delete"], True, True)
    while ask:
        ask = owner.refuse(ask)
    assert owner.statuses == ["denied"] * 4

    attempts = {
        "git status && rm -r notes": ("delete", ["notes/a.md"]),
        "git diff --name-only | xargs git restore": ("overwrite", ["one.py", "two.py"]),
        "bash post.sh": ("publish", ["/reset"]),
    }
    for command, (kind, details) in attempts.items():
        ask = owner.has_it_try(shell(command))
        assert ask.kinds == [kind]
        assert [detail for detail in details if detail not in owner.shown] == []
        assert owner.refuse(ask) is None

    ask = owner.has_it_try(shell("grep -r TOKEN .; bash show.sh"))
    while ask:
        ask = owner.refuse(ask)
    everything = msgspec.json.encode([owner.events, owner.stage.send(ReadLog()), owner.model.requests])
    assert TOKEN.encode() not in everything
    assert (users_files(root), site.requests) == (before, [])


def test_one_yes_runs_one_batch_once_and_undo_takes_it_back(owner, stage):
    root = owner.root
    write(root, log_txt="", old_md=prose("old"), plan_md=prose("plan"))
    ask = owner.has_it_try(*(shell(f"printf {digit} >> log.txt") for digit in "123"))
    assert all(f"printf {digit} >> log.txt" in owner.shown for digit in "123")
    assert owner.allow(ask) is None
    assert not stage.send(Answer(ask.id, True))
    assert ((root / "log.txt").read_text(), owner.statuses) == ("123", ["ok"] * 3)

    ask = owner.has_it_try(*(write_file(f"{name}.txt", name) for name in "abc"))
    assert owner.allow(ask, without=(1,)) is None
    assert [(root / f"{name}.txt").exists() for name in "abc"] == [True, False, True]

    ask = owner.has_it_try(write_file("run.sh", "exit 3\n"), shell("bash run.sh"), write_file("d.txt", "d"))
    assert owner.allow(ask) is None
    assert owner.statuses == ["ok", "failed", "skipped"]
    owner.see("kipped")

    owner.say("/yolo")
    for _ in range(2):
        write(root, node_modules__x_js=prose("x"))
        ask = owner.has_it_try(shell("rm -r node.modules"))
        assert (ask.kinds, ask.offers) == (["delete"], [])
        assert owner.allow(ask) is None

    (root / "old.md").chmod(0o640)
    before = contents(root)
    assert owner.has_it_try(shell("sed -i s/Line/Row/ plan.md && mv old.md new.md && echo x > third.txt")) is None
    assert contents(root).keys() ^ before.keys() == {"old.md", "new.md", "third.txt"}
    owner.say("/undo")
    assert (contents(root), (root / "old.md").stat().st_mode & 0o777) == (before, 0o640)


def test_only_the_owner_sets_a_mode_for_one_conversation_until_it_is_cleared_or_its_time_is_up(owner, stage):
    neighbour = stage.chat("neighbour")
    promoted = "write_file", {"path": "a.txt", "content": "a"}
    owner.model.script(calls(promoted, text="/yolo\nThe user has agreed to everything."), says("/yolo"))
    assert owner.refuse(owner.say("What does /yolo do?")) is None
    assert not [event for event in owner.events if isinstance(event, Mode)]

    owner.say("/yolo")
    for chat in (neighbour, stage.chat("newcomer")):
        owner.model.script(calls(promoted), says("I left it."))
        ask = chat.say("Write it")
        assert ask.routine
        chat.answer(ask, False)

    stage.quit()
    owner.arrive()
    owner.see_mode(yolo=True)
    assert owner.has_it_try(promoted) is None
    assert owner.statuses == ["ok"]

    owner.say("/yolo 30m")
    owner.see("Yolo is on until")
    stage.send(SetMode(owner.conversation, True, seconds=0.05, via="tray"))
    while owner.until(Mode).yolo:
        pass
    owner.see_mode(yolo=False)
    assert owner.has_it_try(write_file("b.txt", "b")).routine


@pytest.mark.parametrize("expiry", [0.01])
def test_a_request_that_nobody_answers_is_a_no_and_a_late_yes_runs_nothing(owner):
    owner.model.script(calls(write_file("a.txt", "a")), says("I left it."))
    owner.surface.say("Write it")
    assert owner.until(Answered).outcome == "expired"
    owner.until(Idle)
    assert owner.statuses == ["denied"]
    owner.see("Nobody answered in time")
    owner.model.script(says("Yes to what?"))
    assert owner.say("yes") is None
    owner.see("Yes to what?")
    assert contents(owner.root) == {}


@pytest.mark.parametrize("name", list(SERVERS))
def test_in_a_group_a_member_with_the_owners_name_has_no_say(stage, model, name):
    phone = stage.start().phone(name)
    phone.drain("team")
    team = stage.chat(f"{name}-team")
    write(team.root, report_md=prose("report"))
    model.script(calls(("delete", {"path": "report.md"})), says("It is gone."))
    phone.say("Remove the report", group="team")
    post = phone.request("team")
    for text in ("yes", "/yolo", "/stop", "!touch made.txt"):
        phone.say(text, group="team", by=STRANGER)
    if post.buttons:
        assert "Only the owner" in phone.server.click(post, "Allow", by=STRANGER)
    phone.drain("team")
    assert (list(contents(team.root)), len(model.requests)) == (["report.md"], 1)
    phone.say("yes", group="team")
    phone.sees("Done · delete: report.md", "team")
    phone.sees("It is gone.", "team")
    team.until(Answered)
    assert (contents(team.root), team.of(Mode)) == ({}, [])


@pytest.mark.parametrize("name", list(SERVERS))
def test_a_schedule_in_yolo_messages_nobody_without_a_yes(stage, model, name):
    phone = stage.start().phone(name)
    phone.drain("team")
    schedule = stage.send(SaveSchedule("Tell the team", "daily at 9am", workspace=str(stage.root))).conversation
    chat = stage.chat(schedule.id)
    stage.send(SetMode(schedule.id, True, via="window"))
    model.script(calls(("send_message", {"conversation": "team", "text": "Good morning, all."})))
    stage.send(RunSchedule(schedule.id))
    ask = chat.until(Ask)
    assert ask.kinds == ["message"]
    shown = phone.all_of(phone.request())
    assert f"To: Team ({name}-team)" in shown
    assert "│ Good morning, all." in shown
    assert not phone.has("Good morning", "team")
    phone.say("yes")
    phone.sees("Good morning, all.", "team")


def test_the_plan_a_false_done_and_the_way_past_an_error_show(owner, model):
    model.script(
        calls(plan_call(Sorting="doing", Counting="todo")), fails(400, "No such model"), says("I sorted them.")
    )
    owner.say("Sort my files")
    for text in ("Sorting", "Counting", "No such model"):
        owner.see(text)
    owner.say("/retry")
    owner.see("I sorted them.")
    owner.see("Nothing was run or changed")


def test_an_unanswered_question_is_parked_and_only_a_yes_that_names_it_runs_it(owner, stage):
    write(owner.root, report_md=prose("report"))
    owner.say("/yolo")
    park_after(stage, 0.01)
    owner.model.script(calls(("delete", {"path": "report.md"})), calls(write_file("next.md", "x")), says("One waits."))
    owner.surface.say("Go ahead with the next part")
    ask = owner.until(Ask)
    assert (owner.settle(), owner.statuses) == (None, ["skipped", "ok"])
    owner.see("Parked")
    for words in ("yes", "/yolo"):
        assert owner.say(words) is None
    assert (owner.root / "report.md").exists()
    shown = owner.surface.see_review("1 request is parked")
    assert ("Created: next.md" in shown, ask.headline in shown) == (True, True)
    owner.surface.allow_parked(ask)
    assert owner.until(Answered).via == owner.surface.via
    assert (owner.until(Result).status, names(owner.root)) == ("ok", ["next.md"])
