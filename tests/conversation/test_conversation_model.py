import contextlib
import json
import threading

import pytest

from tests.support.chat import Chat
from tests.support.model_server import ScriptedModel, calls, fails, held, says, sends, thinks, uses
from tests.support.saved_models import at, save
from yologate.conversation import model_fallback, wait_notices
from yologate.conversation.model_fallback import ConversationModel
from yologate.models.prices import cost_of
from yologate.protocol.commands import History, Stop
from yologate.protocol.events import Delta, Error, Notice, Reasoning, Reply, Thinking, Usage, Waiting
from yologate.protocol.model import Completion, ContextOverflowError, Message, Prompt, Tokens
from yologate.protocol.settings import ModelSettings
from yologate.runtime.thread import RuntimeThread

HELLO = Prompt("", [Message("user", "Hello")])


@pytest.fixture
def spare(chat):
    with ScriptedModel() as server:
        save(chat, models={"spare": at(server, "b", context_tokens=16_000)}, fallback_model="spare")
        yield server


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(wait_notices, "FIRST_SECONDS", 0.05)
    monkeypatch.setattr(wait_notices, "LONG_SECONDS", 0.2)


def model_of(chat, given=None):
    core = chat.link.core
    return ConversationModel(core.store, core.bus, core.configuration, chat.id, given)


def complete(chat, prompt=HELLO, is_shown=True, given=None):
    return chat.link.run(model_of(chat, given).complete(prompt, is_shown)).result(30)


def told(chat, words):
    while words not in (event := chat.until(Waiting)).text:
        pass
    return event


def test_reasoning_is_streamed_and_kept_before_the_reply(chat, model):
    model.script(thinks("Let me see.", held(says("Yes."), release := threading.Event())))
    chat.tell("well?")
    while "".join(it.text for it in chat.of(Thinking)) != "Let me see.":
        chat.until(Thinking)
    assert Thinking("Let me see.", conversation=chat.id) in chat.send(History(chat.id)).live
    release.set()
    chat.settle()
    kept = [(type(it), it.text) for it in chat.send(History(chat.id)).events if isinstance(it, Reasoning | Reply)]
    assert kept == [(Reasoning, "Let me see."), (Reply, "Yes.")]


def test_reasoning_is_kept_when_the_reply_is_stopped(chat, model):
    model.script(thinks("x", held(says("Never."), threading.Event())))
    chat.tell("well?")
    chat.until(Thinking)
    chat.send(Stop(chat.id))
    chat.settle()
    assert [it.text for it in chat.of(Reasoning)] == ["x"]


def test_a_wait_is_explained_within_ten_seconds():
    # Opening the model and its first words are two waits, of which the first may end just untold.
    assert 2 * wait_notices.FIRST_SECONDS <= 10


@pytest.mark.parametrize(("begun", "cause"), [("", "Waiting for scripted"), ("Well", "paused in the middle")])
def test_a_silence_is_explained_again_as_it_grows_and_then_cleared(impatient, chat, model, begun, cause):
    model.script(held(says("Here."), release := threading.Event(), begun))
    chat.tell("hello")
    told(chat, cause)
    assert "/model" in told(chat, "Nothing has come").text
    assert any(isinstance(it, Waiting) and cause in it.text for it in chat.send(History(chat.id)).live)
    release.set()
    chat.settle()
    assert chat.of(Waiting)[-1].text == ""


def test_a_slow_summary_is_still_said_to_be_one(impatient, chat, model):
    chat.say("hello")
    model.script(held(says("They said hello."), release := threading.Event()))
    chat.tell("/compact")
    summarising = told(chat, "Summarising").text
    assert told(chat, "Waiting for scripted").text.startswith(summarising)
    release.set()
    chat.settle()
    assert [it.text for it in chat.of(Waiting)[-2:]] == [summarising, ""]


def test_a_retry_is_told_and_voids_what_was_heard(chat):
    class Stumbling:
        context_tokens = 1000

        async def complete(self, prompt, listener):
            listener.text("Hal")
            listener.reasoning("void")
            listener.retrying("It is overloaded. Trying again.")
            listener.text("Whole")
            return Completion(Message("assistant", "Whole"))

    model = model_of(chat, Stumbling())
    chat.link.run(model.complete(HELLO)).result(30)
    usage = chat.until(Usage)
    assert [(it.text, it.restarts) for it in chat.of(Waiting)] == [
        ("It is overloaded. Trying again.", True),
        ("", False),
    ]
    assert model.streamed == ["Whole"] and not chat.of(Reasoning)
    assert usage.total_tokens == 0 < usage.context_used


def test_the_effort_is_the_conversations_or_else_the_models(chat, model, monkeypatch):
    prompts = []

    class Listening:
        context_tokens, is_driven_by_schema = 32_000, False

        async def complete(self, prompt, listener):
            prompts.append(prompt)
            return Completion(Message("assistant", "Yes."))

    monkeypatch.setattr(ConversationModel, "_opened", lambda *_: contextlib.nullcontext(Listening()))
    save(chat, models={"deep": at(model, "m", effort="high")})
    for text in ("/model default", "/model deep", "/effort OFF", "/effort default"):
        chat.say(text)
        chat.say("hello")
    Chat(chat.link, chat.root, "other").say("hello")
    assert [it.effort for it in prompts] == ["", "high", "none", "high", ""]
    *same, other = [it.cache_key for it in prompts]
    assert len(set(same)) == 1 and other not in same and chat.id not in same[0]


def test_usage_adds_up_and_outlives_a_restart(model, workspace, monkeypatch):
    async def a_dollar(settings, tokens):
        return 1.0

    monkeypatch.setattr(model_fallback, "cost_of", a_dollar)
    model.script(uses(says("One."), 1000, 600, 20), uses(thinks("unseen", says("Unseen.")), 5000, 0, 5))
    with contextlib.closing(RuntimeThread()) as link:
        chat = Chat(link, workspace.root)
        chat.say("hello")
        [first] = chat.of(Usage)
        assert (first.input_tokens, first.cached_tokens, first.output_tokens) == (1000, 600, 20)
        chat.seen.clear()
        complete(chat, is_shown=False)
        assert chat.until(Usage).input_tokens == 5000 and not chat.of(Delta | Thinking | Reasoning)
    with contextlib.closing(RuntimeThread()) as link:
        usage = link.send(History("main")).result().usage
    assert (usage.model, usage.context_used, usage.total_tokens, usage.total_cost) == ("scripted", 1020, 6025, 2.0)


@pytest.mark.parametrize(
    ("settings", "dollars"),
    [
        # For each million: $3 read, $0.30 from the cache, $3.75 written to it, and $15 of output.
        (ModelSettings("anthropic", "claude-sonnet-4-5"), 0.02 * 3 + 0.07 * 0.3 + 0.01 * 3.75 + 0.001 * 15),
        (ModelSettings("anthropic", "no-such-model"), None),
        (ModelSettings("openai", "gpt-4o", "https://reseller.example"), None),
        (ModelSettings("openai", "gpt-4o", "localhost:11434"), None),
        (ModelSettings("local", "Qwen3.5-4B"), None),
    ],
)
async def test_only_a_known_service_has_a_price(settings, dollars):
    assert await cost_of(settings, Tokens(100_000, 70_000, 10_000, 1000)) == pytest.approx(dollars)


def test_the_fallback_ends_the_turn_and_the_next_tries_the_own_model(chat, model, spare):
    model.respond = lambda _: fails(503, "Down for repairs")
    spare.script(calls(("list_files", {})), says("From the spare."))
    chat.say("hello")
    [notice] = chat.of(Notice)
    assert all(word in notice.text for word in ("scripted is down", "spare", "Down for repairs"))
    assert "repairs" not in notice.in_public
    assert len(spare.requests) == 2 and all(it == model.requests[0] for it in model.requests)
    assert (chat.of(Reply)[-1].text, chat.of(Usage)[-1].model) == ("From the spare.", "spare")
    model.respond = None
    chat.say("again")
    assert len(spare.requests) == 2 and chat.of(Usage)[-1].model == "scripted" and not chat.of(Error)


def test_half_a_reply_is_withdrawn_when_the_fallback_takes_over(chat, model, spare):
    begun = {"choices": [{"index": 0, "delta": {"content": "Half a"}}]}
    failed = {"error": {"code": 503, "message": "Overloaded"}}
    model.respond = lambda _: sends(f"data: {json.dumps(begun)}\n\ndata: {json.dumps(failed)}\n\n")
    chat.say("hello")
    after = chat.seen[max(at for at, it in enumerate(chat.seen) if isinstance(it, Waiting) and it.restarts) :]
    assert "".join(it.text for it in after if isinstance(it, Delta)) == "Done."
    assert [it.text for it in chat.of(Reply)] == ["Done."]


@pytest.mark.parametrize(("status", "fallback"), [(401, "spare"), (400, "spare"), (503, "")])
def test_nothing_goes_to_another_model_for_a_refusal_or_without_being_chosen(chat, model, spare, status, fallback):
    save(chat, models={"spare": at(spare, "b")}, fallback_model=fallback)
    model.respond = lambda _: fails(status, "No")
    chat.say("hello")
    assert chat.of(Error) and not spare.heard


def test_with_both_down_the_turn_ends(chat, model, spare):
    model.respond = spare.respond = lambda _: fails(503, "Down")
    chat.say("hello")
    assert (len(chat.of(Notice)), len(chat.of(Error))) == (1, 1)


def test_a_request_too_long_for_the_fallback_is_handed_back(chat, model, spare):
    model.respond = lambda _: fails(503, "Down")
    own = model_of(chat)
    with pytest.raises(ContextOverflowError):
        chat.link.run(own.complete(Prompt("", [Message("user", "word " * 20_000)]))).result(30)
    assert not spare.requests and chat.link.run(own.current()).result(30).context_tokens == 16_000
