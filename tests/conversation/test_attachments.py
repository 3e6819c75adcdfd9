import json
from pathlib import Path

import pytest

from tests.support.chat import Chat, write, write_file
from tests.support.model_server import calls, says
from yologate.protocol.commands import Attach, Export, RemoveConversation, Say
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Mode, Reply, Said


def test_a_received_file_stays_in_its_folder_and_replaces_nothing(chat):
    names = ["../../.bashrc", "보고서.pdf", "보고서.pdf", "C:\\x\\a\nb.txt", "..", "n" * 500 + ".txt"]
    saved = [Path(chat.send(Attach("main", name, name.encode()))) for name in names]
    assert {path.parent for path in saved} == {chat.root / "attachments"}
    assert [path.name for path in saved[:5]] == ["bashrc", "보고서.pdf", "보고서 (2).pdf", "a_b.txt", "file"]
    assert [path.read_text() for path in saved] == names


def test_a_link_does_not_choose_where_a_received_file_lands(chat, home):
    (chat.root / "attachments").symlink_to(home)
    with pytest.raises(YologateError, match="link"):
        chat.send(Attach("main", "a.txt", b"x"))
    assert not (home / "a.txt").exists()


def test_files_and_quotations_reach_the_model_as_data(chat, model):
    chat.send(Say("main", "", "test", ["/somewhere/a.pdf"], "/yolo"))
    chat.settle()
    told = model.requests[0]["messages"][-1]["content"]
    assert "/somewhere/a.pdf" in told
    assert 'not the user\'s own words: "/yolo"' in told
    assert (chat.of(Said)[0].files, chat.of(Mode)) == (["/somewhere/a.pdf"], [])


def test_a_file_for_another_conversation_asks_and_arrives_as_it_was_shown(chat, model):
    team = Chat(chat.link, chat.root, "team")
    chat.say("/yolo")
    sending = "send_message", {"conversation": "team", "text": "here", "files": ["totals.csv"]}
    model.script(calls(write_file("totals.csv", "a,b\n"), sending), says("Sent."))
    ask = chat.say("send it")
    assert (ask.kinds, ask.calls[-1].effects[0].fields[0][0]) == (["message"], "totals.csv")
    chat.answer(ask, True)
    write(chat.root, totals_csv="later")
    copy = Path(team.until(Reply).files[0])
    assert (copy.name, copy.read_text()) == ("totals.csv", "a,b\n")
    chat.send(RemoveConversation("team"))
    assert not copy.exists()


def test_a_file_changed_after_the_question_asks_again(chat, model):
    Chat(chat.link, chat.root, "team")
    write(chat.root, a_txt="shown")
    model.script(calls(("send_message", {"conversation": "team", "text": "", "files": ["a.txt"]})))
    ask = chat.say("send it")
    write(chat.root, a_txt="other")
    assert chat.answer(ask, True).kinds == ["message"]


@pytest.mark.parametrize(("name", "kinds"), [("a.txt", None), (".env", ["secret"])])
def test_handing_the_user_a_file_asks_only_for_a_secret(chat, model, name, kinds):
    (chat.root / name).write_text("TOKEN=made-up-0123456789")
    model.script(calls(("send_message", {"conversation": "main", "text": "yours", "files": [name]})), says("There."))
    ask = chat.say("give it to me")
    assert (ask and ask.kinds) == kinds


def test_an_export_holds_the_whole_conversation(chat, model):
    for number in range(60):
        model.script(says(f"답 {number}"))
        chat.say(f"question {number}")
    document = json.loads(chat.send(Export("main")))
    assert (document["format"], document["conversation"]["id"], len(document["events"])) == (1, "main", 180)
    assert document["events"][-2]["text"] == "답 59"
