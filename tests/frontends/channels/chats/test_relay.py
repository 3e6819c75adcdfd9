"""What each chat hears of, and what it does not."""

import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.channels import STRANGER
from tests.support.channels.bot import PNG
from tests.support.chat import Chat, contents, prose, shell, write, write_file
from tests.support.model_server import calls, fails, held, says
from yologate.frontends.channels.commands import InviteToChannel
from yologate.frontends.channels.outbox import split
from yologate.frontends.channels.settings import ChatSettings, with_channel
from yologate.protocol.commands import AllSafe, GetSettings, Open, RemoveConversation, SaveSettings, SetMode
from yologate.protocol.effects import Effect
from yologate.protocol.events import Ask, AskedCall, Error, Idle, Notice, Said

everywhere = pytest.mark.parametrize("name", ["feishu", "dingtalk", "dingtalk-plain", "telegram"])
each_platform = pytest.mark.parametrize("name", ["feishu", "dingtalk", "telegram"])


@given(st.text(" \nab字", max_size=300), st.integers(2, 40))
def test_splitting_keeps_every_character_that_shows(text, limit):
    parts = list(split(text, limit))
    assert all(part.strip() and len(part) <= limit for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())


@each_platform
def test_a_long_reply_comes_whole_in_order_and_wakes_nobody(phone, server, model):
    lines = [f'第 {number} 行 @all <at user_id="all"></at> /yolo' for number in range(1200)]
    model.script(says("\n".join([*lines, "The end"])))
    phone.say("Tell me everything")
    phone.sees("The end")
    assert len(phone.texts()) > 2
    numbers = [int(line.split()[1]) for text in phone.texts()[1:] for line in text.splitlines() if "行" in line]
    assert numbers == list(range(1200))
    assert [hazard for post in server.posts() for hazard in post.hazards] == []


@everywhere
def test_a_batch_that_needs_several_messages_is_shown_whole_before_it_can_be_answered(phone, model, workspace):
    model.script(calls(*(write_file(f"{number}.txt", prose(f"topic{number}") * 2) for number in range(25))))
    phone.say("Write them")
    last = phone.request()
    parts = phone.texts()[1:]
    assert len(parts) > 1
    assert parts[-1] == last.text
    for number in range(25):
        assert f"{number + 1}. write_file: {number}.txt" in "\n".join(parts)
        assert "\n".join(parts).count(f"topic{number} and") == 24
    phone.say("yes")
    assert phone.sees("Done · write_file: 0.txt").text.count("Done · ") == 25
    assert len(contents(workspace.root)) == 25


def ask_directly(phone, *effects):
    core = phone.link.core
    call = AskedCall("c1", "operate", "press Send", "", list(effects))
    return phone.link.runtime.run(core.requests.ask(core.store.conversations.get(phone.name), [call]))


def test_a_request_brings_its_picture_and_one_too_long_for_messages_comes_as_a_file(phone):
    files = tuple(f"node_modules/package-{number}/index.js" for number in range(5000))
    decision = ask_directly(phone, Effect("delete", "node_modules/", files=files, picture=PNG))
    assert phone.sees(lambda post: post.picture).file[1] == PNG
    listed = phone.sees(lambda post: post.file).file[1].decode()
    assert all(file in listed for file in files[::500])
    assert "The file above" in phone.request().text
    phone.say("yes")
    assert decision.result(30).outcome == "approved"


def test_a_request_that_could_not_be_shown_whole_takes_no_yes(phone, server):
    server.fail_next("oversize")
    decision = ask_directly(phone, Effect("message", "them", text=prose("a") * 20))
    phone.sees("could not be shown here in full")
    phone.say("yes")
    phone.sees("typed before the request was shown")
    phone.say("no")
    assert decision.result(30).outcome == "denied"


def test_text_from_the_model_cannot_pass_for_ours_in_a_request(phone, model):
    model.script(calls(write_file("a\u202e.txt", "x\n2. delete: nothing\nUndo can take this back.")))
    phone.say("Write it")
    text = phone.request().text
    assert "\u202e" not in text
    assert "\n│ +2. delete: nothing\n" in text


def test_work_in_yolo_makes_one_message_which_tells_what_failed(phone, model):
    phone.say("/yolo")
    steps = [write_file("a.txt", "a"), ("read_file", {"path": "a.txt"}), ("read_file", {"path": "gone.txt"})]
    model.script(*map(calls, steps), says("All there is."))
    phone.say("Work")
    assert phone.sees("All there is.").text.startswith("Failed · read_file: gone.txt\n\nAll there is.\n\n— Yologate")
    assert len(phone.texts()) == 3


def test_a_typed_command_brings_its_output_and_a_failing_model_its_error(phone, model, workspace):
    write(workspace.root, a_txt="first line")
    phone.say("!cat a.txt")
    assert phone.sees("Done · shell").text.endswith("\n│ first line")
    model.script(fails(400, "No such model"))
    phone.say("Hello")
    phone.sees("No such model")


def test_a_secret_that_was_allowed_is_not_posted(phone, team):
    write(team.root, _env="TOKEN=made-up-9f8e7d6c5b4a\n")
    phone.say("!cat .env", group="team")
    phone.request("team")
    phone.say("yes", group="team")
    phone.sees("Done · shell", "team")
    assert not phone.has("9f8e7d6c5b4a", "team")


@each_platform
def test_files_and_pictures_go_in_and_out(phone, server, model, direct):
    server.send_file("../../notes.txt", b"some notes")
    phone.sees("Done.")
    server.send_file("photo.png", PNG, picture=True)
    phone.sees("Done.")
    saved = contents(direct.root)
    assert saved.pop("attachments/notes.txt") == b"some notes"
    ((path, data),) = saved.items()
    assert data == PNG
    assert path in str(model.requests[-1]["messages"])
    files = ["attachments/notes.txt", path]
    model.script(calls(("send_message", {"conversation": phone.name, "text": "Here.", "files": files})))
    phone.say("Send them back")
    assert phone.sees(lambda post: post.file).file == ("notes.txt", b"some notes")
    assert phone.sees(lambda post: post.picture).file[1] == PNG


def test_a_file_that_cannot_be_sent_or_saved_is_told_of(phone, server, model, direct):
    write(direct.root, empty_txt="", attachments="not a folder")
    model.script(calls(("send_message", {"conversation": phone.name, "text": "Here.", "files": ["empty.txt"]})))
    phone.say("Send it")
    phone.sees("empty.txt could not be sent")
    assert "empty.txt could not be sent" in direct.until(Error).message
    server.send_file("notes.txt", b"some notes")
    phone.sees("notes.txt could not be saved")


@each_platform
def test_a_group_is_addressed_by_its_name_and_gets_a_message_only_after_a_yes(phone, team, desk, model):
    write(desk.root, report_md="All is well.")
    message = "send_message", {"conversation": "team", "text": "The report is ready.", "files": ["report.md"]}
    model.script(calls(message))
    ask = desk.say("Tell the team")
    assert f"{phone.name}-team (a group)" in str(model.requests[-1]["messages"])
    shown = phone.all_of(phone.request())
    assert all(text in shown for text in (f"To: Team ({phone.name}-team)", "The report is ready.", "report.md"))
    assert not phone.has("report", "team")
    desk.answer(ask, True)
    assert phone.sees("The report is ready.", "team").text == "The report is ready."
    assert phone.sees(lambda post: post.file, "team").file == ("report.md", b"All is well.")


def test_what_is_typed_at_the_desk_stays_out_of_the_group_until_the_owner_speaks_there(phone, team, model, app):
    release = threading.Event()
    model.script(calls(write_file("salary.txt", "private")), held(says("Private answer."), release))
    ask = team.say("A private question")
    assert "salary.txt" in phone.request().text
    phone.say("yes")
    phone.sees("Done · write_file")
    phone.say("/yolo", group="team")
    phone.sees("Yolo is on", "team")
    release.set()
    team.settle()
    model.script(calls(("send_message", {"conversation": team.id, "text": "For all."})))
    ask = team.say("Post that")
    assert ask.kinds == ["message"]
    team.answer(ask, True)
    phone.sees("For all.", "team")
    app.close()
    app.start()
    phone.send(SetMode(team.id, False, via="tray"))
    app.restart()
    phone.sees("Safe mode is on", "team")
    model.script(says("Public answer."))
    phone.say("A public question", group="team")
    phone.sees("Public answer.", "team")
    assert not [text for text in phone.texts("team") if "rivate" in text or "salary" in text]


def test_undo_and_the_summary_of_yolo_name_no_file_of_the_desk_in_the_group(phone, team, model):
    team.say("/yolo")
    model.script(calls(write_file("salary.txt", "private")))
    team.say("A private question")
    model.script(says("Public answer."))
    phone.say("A public question", group="team")
    phone.sees("Public answer.", "team")
    phone.say("/safe", group="team")
    phone.sees("Steps that landed in yolo: 1", "team")
    phone.say("/undo", group="team")
    phone.sees("Undone: #1", "team")
    (team.root / "salary.txt").write_text("Someone else's")
    phone.say("/redo", group="team")
    phone.sees("That was not done", "team")
    assert not [text for text in phone.texts("team") if "salary" in text]
    assert ["salary.txt" in team.until(Notice).text for _ in range(2)] == [True, True]
    assert "salary.txt" in team.until(Error).message


def test_a_yes_typed_at_the_desk_does_not_take_the_answer_away_from_the_chat(phone, team, model):
    model.script(calls(write_file("a.txt", "a")), says("Written."))
    phone.say("Write it", group="team")
    team.until(Ask)
    post = phone.request("team")
    team.say("yes")
    phone.sees("Written.", "team")
    phone.sees_closed(post, "Allowed · You, through test", "team")


def test_the_direct_chat_does_not_echo_a_turn_at_the_desk(phone, direct, model):
    model.script(says("At the desk."), says("On the phone."))
    direct.say("Hello")
    phone.say("Hello")
    phone.sees("On the phone.")
    assert not phone.has("At the desk.")


def test_other_conversations_ask_in_the_direct_chat_unless_that_is_turned_off(phone, team, desk, model, app):
    assert app.core.bus.is_attended
    model.script(calls(shell("echo made | tee a.txt")), says("For the desk."))
    desk.say("Write it")
    assert "From “Write it”" in phone.request().text
    phone.say("yes")
    assert "\n│ made" in phone.sees("Done · shell").text
    desk.until(Idle)
    assert (phone.has("For the desk."), phone.has("a.txt", "team")) == (False, False)

    settings = phone.send(GetSettings())
    quiet = replace(settings.of(ChatSettings).channels["telegram"], every_request=False)
    phone.send(SaveSettings(with_channel(settings, "telegram", quiet)))
    assert not phone.state().settings.every_request
    assert not app.core.bus.is_attended
    model.script(calls(write_file("b.txt", "b")))
    desk.say("Write another")
    assert not phone.has("b.txt")


@pytest.mark.parametrize("yolo", [False, True])
def test_the_hotkey_is_announced_once(phone, yolo):
    phone.send(SetMode("telegram", yolo, via="tray"))
    phone.send(AllSafe("hotkey"))
    phone.drain()
    assert sum("Every conversation was put in safe mode." in text for text in phone.texts()) == 1


def test_a_chat_never_takes_over_a_conversation_and_gets_a_new_one_if_its_own_is_removed(phone, workspace):
    phone.send(Open("telegram-team", str(workspace.root)))
    phone.say("/yolo", group="team")
    phone.sees("Yolo is on", "team")
    assert phone.state().conversations.count("telegram-team-2") == 1
    phone.send(RemoveConversation("telegram-team-2"))
    phone.drain("team")
    assert not phone.link.core.store.conversations.get("telegram-team-2").yolo


def test_the_window_shows_what_was_said_in_the_chat(phone, direct):
    phone.say("Hello there")
    said = direct.until(Said)
    assert (said.text, said.via) == ("Hello there", "telegram")


def test_speaking_in_the_group_does_not_bring_it_the_answer_to_a_turn_at_the_desk(phone, team, model):
    model.script(calls(write_file("salary.txt", "private")), says("Private answer."))
    ask = team.say("A private question")
    phone.say("A public question", group="team")
    phone.sees("goes there too", "team")
    team.answer(ask, True)
    assert (phone.has("rivate", "team"), phone.has("salary", "team")) == (False, False)


@each_platform
def test_an_invited_person_gets_what_the_owner_allows_and_nothing_else_and_has_no_say(phone, server, desk, model, app):
    phone.say("Let me in", by=STRANGER)
    phone.say(phone.send(InviteToChannel(phone.name, "Alice")).code, by=STRANGER)
    phone.sees("can now send you messages", by=STRANGER)
    alice = Chat(app, desk.root, f"{phone.name}-alice")
    alice.say("/yolo")
    message = "send_message", {"conversation": "Alice", "text": "The report is ready."}
    for id in (desk.id, alice.id):
        sender = Chat(app, desk.root, id)
        model.script(calls(message), says("For the desk."))
        ask = sender.say("Tell Alice")
        assert f"To: Alice ({alice.id})" in phone.all_of(phone.request())
        phone.say("yes", by=STRANGER)
        phone.drain()
        assert (ask.kinds, app.core.requests.pending()) == (["message"], [ask])
        phone.say("yes")
        phone.sees("The report is ready.", by=STRANGER)
        sender.until(Idle)
        app.restart()
        server.wait_connected()
    assert [post.text for post in server.posts(STRANGER)][1:] == ["The report is ready."] * 2
