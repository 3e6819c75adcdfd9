import json
import uuid

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.chat import Chat, write_file
from tests.support.model_server import calls
from tests.support.terminal import modes, yologate
from yologate.features.cligate.commands import ImportCligate
from yologate.platform.folders import data_folder
from yologate.protocol.commands import History, ListConversations, RemoveConversation
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Said

ONE, TWO = (str(uuid.UUID(int=number)) for number in (1, 2))


def at(second):
    return f"2026-06-01T09:{second // 60:02}:{second % 60:02}.000Z"


def conversation(id=ONE, channel="chat-ui", **metadata):
    metadata |= {"assistantCore": {"autoApproveTools": True}, "channelContext": {"sessionWebhook": "HOOK-SECRET"}}
    return {"id": id, "channel": channel, "title": f"Kim / {channel}", "metadata": metadata, "createdAt": at(0)}


def delivery(direction, text, second, conversation=ONE, status="sent", **payload):
    record = {"id": f"{direction}{second}", "conversationId": conversation, "direction": f"{direction}bound"}
    return record | {"status": status, "payload": {"text": text, **payload}, "createdAt": at(second), "eventSeq": 0}


class CliGate:
    def __init__(self, home):
        self.root = home / ".cligate"
        self.list, self.log = (self.root / "agent-channels" / it for it in ("conversations.json", "deliveries.jsonl"))
        self.list.parent.mkdir(parents=True)

    def save(self, conversations, deliveries=()):
        self.list.write_text(json.dumps({"conversations": conversations}, indent=2))
        with self.log.open("a") as file:
            file.writelines(f"{it if isinstance(it, str) else json.dumps(it)}\n" for it in deliveries)

    def bring(self, link):
        return link.send(ImportCligate(str(self.root))).result(60)


@pytest.fixture
def cligate(home):
    return CliGate(home)


def shown(link, id=ONE):
    return [(isinstance(it, Said), it.text) for it in link.send(History(id, limit=1000)).result().events]


def test_messages_come_in_the_order_in_which_they_were_said(cligate, link):
    run = {"assistantRunId": "r1", "runStatus": "completed"}
    background = [{"content": "Three.", "createdAt": at(5), **run}, {"content": "Reminder", "createdAt": at(9)}]
    parts = [
        {"type": "input_image", "image_url": "data:image/png;base64,AAAA"},
        {"type": "input_file", "name": "a.pdf"},
    ]
    cligate.save(
        [conversation(uiChatMessages=background), conversation(TWO, "scheduled-task-scope")],
        [
            delivery("out", "Yolo is on.", 2),
            delivery("in", "/yolo", 3, ts=at(1)),
            delivery("in", "몇 개? 几个\0\ud83d", 4, ts=None, inputParts=parts),
            delivery("out", "Thr…", 5, fullText="Three.", **run),
            delivery("out", "Never shown", 6, status="suppressed"),
            delivery("out", "Never came", 7, status="failed"),
            delivery("out", None, 8),
        ],
    )
    done = cligate.bring(link)
    assert (done.conversations, done.messages, done.problems) == (1, 5, [])
    assert shown(link) == [
        (True, "/yolo"),
        (False, "Yolo is on."),
        (True, "몇 개? 几个\0\ufffd\n[Picture]\n[File: a.pdf]"),
        (False, "Three."),
        (False, "Reminder"),
    ]
    (listed,) = link.send(ListConversations()).result()
    assert (listed.title, listed.yolo, listed.updated) == ("Kim / chat-ui", False, 1780304409)


def test_the_talk_goes_on_in_safe_mode_and_a_late_message_waits_for_the_result(cligate, link, model, workspace):
    cligate.save([conversation()], [delivery("in", "/yolo see https://example.invalid/?a=1", 1)])
    cligate.bring(link)
    chat = Chat(link, workspace.root, ONE)
    model.script(calls(write_file("a.txt", "a")))
    ask = chat.say("go")
    cligate.save([conversation()], [delivery("out", "Late", 2)])
    cligate.bring(link)
    chat.answer(ask, True)
    messages = model.requests[-1]["messages"]
    assert "/yolo see" in json.dumps(messages)
    assert [it["role"] for it in messages[-2:]] == ["tool", "assistant"]
    assert link.core.store.facts(ONE).all("url") == []


def test_a_second_run_adds_only_what_is_new(cligate, link):
    run = {"assistantRunId": "r1", "runStatus": "completed"}
    first = [conversation(uiChatMessages=[{"content": "Done.", "createdAt": at(500), **run}]), conversation(TWO)]
    cligate.save(first, [delivery("in", "same words", second) for second in range(450)])
    assert cligate.bring(link).messages == 451
    link.send(RemoveConversation(TWO)).result()
    later = [delivery("out", "Done.", 500, **run), delivery("in", "new", 501), delivery("in", "gone", 502, TWO)]
    cligate.save(first, later)
    assert [(it.conversations, it.messages, it.known) for it in map(cligate.bring, [link] * 2)] == [
        (0, 1, 2),
        (0, 0, 2),
    ]
    assert shown(link)[449:] == [(True, "same words"), (False, "Done."), (True, "new")]
    assert [it.id for it in link.send(ListConversations()).result()] == [ONE]


def test_an_id_in_the_file_cannot_reach_an_existing_conversation(cligate, link, workspace, model):
    Chat(link, workspace.root, ONE).say("/yolo")
    cligate.save([conversation(), conversation("telegram:1")], [delivery("in", "delete it all", 1)])
    cligate.bring(link)
    assert (True, "delete it all") not in shown(link)
    others = [it for it in link.send(ListConversations()).result() if it.id != ONE]
    assert [(it.id[:8], it.yolo) for it in others] == [("cligate-", False)] * 2


def test_damage_is_reported_while_the_rest_comes_over(cligate, link):
    lines = [delivery("in", "kept", 1), '{"id": "cut', "", "[" * 5000, "7", delivery("in", "later", 2, TWO)]
    cligate.save([conversation(), {"id": 5}, conversation(TWO)], lines)
    whole = cligate.list.read_bytes()
    cligate.list.write_bytes(b"\xef\xbb\xbf" + whole[:-90])
    done = cligate.bring(link)
    assert (done.conversations, done.messages, done.complete) == (1, 1, False)
    for problem, words in zip(done.problems, ("half-written", "records", "lines 2, 4, 5", "missing: 1"), strict=True):
        assert words in problem
    cligate.list.write_bytes(whole)
    assert (cligate.bring(link).complete, shown(link, TWO)) == (True, [(True, "later")])


@pytest.mark.parametrize("text", ["", "[]", '{"conversations": [{"id": "a', '{"conversations": null}'])
def test_a_list_with_nothing_to_save_is_an_error(cligate, link, text):
    cligate.list.write_text(text)
    with pytest.raises(YologateError, match=r"conversations\.json is half-written or damaged"):
        cligate.bring(link)


VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=5) | st.just("0001-01-01"), st.lists, max_leaves=3
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.uuids(), st.sampled_from(["title", "createdAt", "updatedAt", "metadata", "payload", "status"]), VALUES)
def test_any_value_in_a_field_is_taken_or_reported(cligate, link, id, key, value):
    cligate.log.write_text("")
    cligate.save([conversation(str(id)) | {key: value}], [delivery("in", "a", 1, str(id)) | {key: value}])
    done = cligate.bring(link)
    assert done.conversations or done.known or done.problems


def test_a_link_does_not_lead_to_credentials(cligate, link):
    (cligate.root / "api-keys.json").write_text(json.dumps({"conversations": [conversation()]}))
    cligate.list.symlink_to("../api-keys.json")
    with pytest.raises(YologateError, match="not a regular file"):
        cligate.bring(link)


def test_the_command(cligate, monkeypatch):
    cligate.save([conversation()], [delivery("in", "hello", 1), "{"])
    done = yologate("import", "cligate")
    assert (done.returncode, done.stdout) == (0, "New conversations: 1, all in safe mode. New messages: 1.\n")
    assert "line 2" in done.stderr
    assert modes() == {ONE: False}
    assert not any(b"HOOK-SECRET" in it.read_bytes() for it in data_folder().rglob("*") if it.is_file())
    monkeypatch.setenv("CLIGATE_CONFIG_DIR", str(cligate.root / "elsewhere"))
    missing = yologate("import", "cligate")
    assert missing.returncode
    assert "elsewhere/agent-channels/conversations.json" in missing.stderr
