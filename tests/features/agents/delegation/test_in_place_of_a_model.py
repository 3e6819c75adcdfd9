import pytest

from tests.support.chat import Chat
from tests.support.model_server import ScriptedModel
from tests.support.saved_models import at, labels
from yologate.approval.call_context import Caller
from yologate.features.agents.delegation.adapters import usable_agents
from yologate.features.agents.delegation.service import Delegation
from yologate.features.schedules import commands as schedules
from yologate.protocol import commands
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Error, Recap, Reply
from yologate.tools.write_file import WriteFile


@pytest.fixture
def chat(link, workspace):
    """With no model in the environment."""
    return Chat(link, workspace.root)


@pytest.fixture
def handed(install, chat, monkeypatch):
    """Codex is the default. It fails at a task that begins with "fail"."""
    install("")
    tasks = []

    async def delegate(self, conversation, agent, task, fresh):
        tasks.append(task)
        if task.startswith("fail"):
            raise YologateError("Codex is not signed in.")
        return "its answer"

    monkeypatch.setattr(Delegation, "delegate", delegate)
    chat.send(commands.UseAgent("codex"))
    return tasks


@pytest.fixture
def server(chat, handed):
    with ScriptedModel() as it:
        chat.send(commands.UseModel(at(it, "m"), as_default=False))
        it.requests.clear()
        yield it


def test_only_an_installed_agent_can_be_used(install, chat):
    install("")
    with pytest.raises(YologateError, match="npm install -g @anthropic-ai/claude-code"):
        chat.send(commands.UseAgent("claude"))
    assert not chat.send(commands.GetOverview()).is_set_up
    assert usable_agents(chat.link.core.store) == ["codex"]


def test_the_agent_is_all_that_set_up_needs(chat, handed):
    overview = chat.send(commands.GetOverview())
    assert (overview.is_set_up, overview.model, labels(chat)) == (True, None, ["Codex"])
    assert "Codex is installed" in next(it.detail for it in chat.send(commands.Diagnose()) if it.name == "Model")
    for text in ("one", "/back two", "/compact", "/codex three", "/claude missing", "four"):
        chat.say(text)
    assert handed == ["one", "two", "three", "four"] and len(chat.of(Error)) == 1
    assert not any("assistant" in it.text or "/back" in it.text for it in chat.of(Reply))
    with pytest.raises(YologateError, match="cannot be the fallback"):
        chat.send(commands.SetFallbackModel("Codex"))


def test_a_conversation_moves_between_the_agent_and_a_model(chat, handed, server):
    for text in ("one", "/back", "two", "/model codex", "three", "/model m", "/codex four", "/model m", "five"):
        chat.say(text)
    assert handed == ["one", "three", "four"] and len(server.requests) == 2
    assert "its answer" in str(server.requests[0])


def test_retry_gives_the_task_to_whoever_answers_now(chat, handed, server):
    chat.say("fail at this")
    assert chat.of(Error)[0].retry
    chat.say("/retry")
    assert handed[1].endswith("\nfail at this") and not server.requests
    for text in ("/model m", "/retry"):
        chat.say(text)
    assert "fail at this" in server.requests[0]["messages"][-1]["content"]
    for text in ("for the model", "/model Codex", "/retry"):
        chat.say(text)
    assert handed[2].endswith("\nfor the model")


def test_retry_goes_to_the_agent_that_was_named(chat, handed, server):
    for text in ("/model m", "/codex fail at this", "/retry"):
        chat.say(text)
    assert len(handed) == 2 and not server.requests


def test_a_schedule_runs_on_the_agent_and_its_words_are_no_command(chat, handed):
    made = chat.send(schedules.SaveSchedule("/back tidy up", "every day at 9am", workspace=str(chat.root)))
    run = Chat(chat.link, chat.root, made.conversation.id)
    run.send(schedules.RunSchedule(run.id))
    run.settle()
    assert handed[0].startswith("[Scheduled run") and handed[0].endswith("/back tidy up")


def test_the_demo_stays_scripted(chat, handed):
    demo = chat.send(commands.StartDemo())
    tour = Chat(chat.link, demo.workspace, demo.id)
    tour.say("go")
    assert tour.of(Reply) and not handed


def test_an_agents_turn_ends_with_what_changed_even_if_it_breaks(chat, handed, monkeypatch):
    async def delegate(self, conversation, agent, task, fresh):
        await chat.link.core.sessions.get(conversation).use(WriteFile("a", "1"), Caller(agent_turn="its"))
        raise ValueError("not JSON")

    monkeypatch.setattr(Delegation, "delegate", delegate)
    chat.answer(chat.say("go"), True)
    assert ([it.text for it in chat.of(Recap)], chat.of(Error)[0].retry) == (["Created: a"], True)
