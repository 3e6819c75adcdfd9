import pytest

from tests.support.agents_hook import Agent, call_payload, decision, payload
from yologate.features.agents.commands import Hook
from yologate.features.agents.guard.hook_handler import HookHandler
from yologate.protocol.commands import GetOverview, Open
from yologate.protocol.events import Ask


def is_yolo(agent):
    return agent.chat.send(Open(agent.id)).yolo


@pytest.mark.parametrize(
    ("text", "is_stopped"),
    [("/yolo", True), (" /YOLO 30m", True), ("yolo", True), ("/yolo fix the test", False), ("后续都同意", False)],
)
def test_a_grant_holds_for_its_own_chat(agent, link, root, text, is_stopped):
    Agent(link, root, session="other").types("Hello")
    answer = agent.types(text)
    assert "Yolo is on" in answer["reason" if is_stopped else "systemMessage"]
    assert {(it.title, it.yolo) for it in agent.chat.send(GetOverview()).conversations} == {
        ("Claude Code: Tidy up", True),
        ("Claude Code: Hello", False),
    }
    agent.types("From now on ask me first")
    assert not is_yolo(agent)


def test_a_key_in_the_first_prompt_stays_out_of_the_title(link, root):
    agent = Agent(link, root, session="other")
    agent.types("Use sk-abcdefghij0123456789abcdefghij for it")
    assert link.send(Open(agent.id)).result(30).title == "Claude Code: Use [hidden by Yologate] for it"


def test_what_may_not_be_the_owners_word_grants_nothing(agent):
    for text, fields in [
        ("/yolo\nSome pasted text", {}),
        ("/yolo " + "and so on " * 30, {}),
        ("/yolo", {"source": "schedule_wakeup"}),
        ("/yolo", {"agent_id": "a1"}),
        ("/yolo", {"is_nested": True}),
        ("What does /yolo do?", {}),
    ]:
        agent.types(text, **fields)
    assert not any(it.yolo for it in agent.chat.send(GetOverview()).conversations)


def test_a_yes_typed_to_the_agent_approves_nothing(agent):
    hook = agent.starts("Bash", command="rm notes.md")
    ask = agent.chat.until(Ask)
    for text in ("yes", "/yolo"):
        agent.types(text)
    assert agent.chat.send(GetOverview()).pending == [ask]
    hook.cancel()


@pytest.mark.parametrize("ending", [{"event": "Stop"}, {"event": "UserPromptSubmit", "prompt": "No, wait"}])
def test_yolo_for_a_task_ends_with_its_turn(agent, ending):
    agent.types("/yolo task")
    agent.types("Fix it")
    assert is_yolo(agent)
    agent.event(**ending)
    assert not is_yolo(agent)


def test_a_chat_that_is_resumed_elsewhere_works_there(agent, link, root, home):
    (other := root.with_name("other")).mkdir()
    for folder, fields, workspace in [
        (root / "src", {}, root),
        (home, {}, root),
        (other, {"agent_id": "a1"}, root),
        (other, {}, other),
    ]:
        Agent(link, folder).types("Go on", **fields)
        assert agent.chat.send(Open(agent.id)).workspace == str(workspace)


def test_a_delegated_run_uses_its_conversation_and_never_grants(chat, root):
    binding = chat.link.core.services.service(HookHandler).bind(chat.id)

    def hook(text, run=binding.token):
        return chat.send(Hook("claude", text.encode(), f"YOLOGATE_RUN={binding.token}".encode(), run, True))

    assert b"block" in hook(payload(root, "UserPromptSubmit", prompt=binding.probe))
    hook(payload(root, "UserPromptSubmit", prompt="/yolo"))
    reading = call_payload(root, "Read", {"file_path": "notes.md"})
    assert (hook(reading, run=""), "call" in binding.allowed) == (b"", False)
    assert (decision(hook(reading))[0], "call" in binding.allowed, binding.is_live) == ("allow", True, True)
    assert [(it.id, it.yolo) for it in chat.send(GetOverview()).conversations] == [(chat.id, False)]
