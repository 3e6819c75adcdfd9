import contextlib
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.chat import Chat
from tests.support.model_server import ScriptedModel, calls, held, says
from tests.support.programs import until
from tests.support.saved_models import at, labels, save
from tests.support.secret_service import secret_service
from yologate.config import api_keys
from yologate.config.settings_file import load_settings, settings_file
from yologate.models import discovery, saved
from yologate.platform.folders import make_private
from yologate.protocol import commands
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Delta, Error, Listed, Notice, Reply
from yologate.protocol.settings import ModelSettings, Settings
from yologate.runtime.thread import RuntimeThread


@pytest.fixture
def server(home):
    with ScriptedModel() as it:
        yield it


@pytest.fixture
def chat(link, workspace):
    """With no model in the environment."""
    return Chat(link, workspace.root)


@pytest.fixture
def three(chat, server):
    save(chat, at(server, "big-4"), models={"Fast": at(server, "small"), "faster": at(server, "tiny")})


@pytest.fixture
def opened(monkeypatch):
    """Each opening and closing, with the model's name."""
    log, real = [], discovery.open_model

    async def open_model(settings, key=""):
        model = await real(settings, key)
        close = model.close

        async def closing():
            await close()
            log.append(f"-{settings.name}")

        model.close = closing
        log.append(f"+{settings.name}")
        return model

    monkeypatch.setattr(discovery, "open_model", open_model)
    return log


def asked(server):
    return [request["model"] for request in server.requests]


def test_each_conversation_keeps_its_model_across_a_restart(server, workspace):
    with contextlib.closing(RuntimeThread()) as link:
        chat = Chat(link, workspace.root)
        for name in ("first", "second"):
            chat.send(commands.UseModel(at(server, name), as_default=False))
        assert all(request["tools"] for request in server.requests)
        chat.send(commands.ChooseModel(chat.id, "second", "low"))
        chat.send(commands.ChooseModel(chat.id, effort="high"))
        chat.say("/help")
        assert (chat.of(Listed)[-1].info.model, chat.of(Listed)[-1].info.effort) == ("second", "high")
    with contextlib.closing(RuntimeThread()) as link:
        for id in ("main", "other"):
            Chat(link, workspace.root, id).say("hello")
    assert asked(server)[-2:] == ["second", "first"]


@pytest.mark.parametrize(
    ("typed", "name"),
    [("/model Fast", "small"), ("/MODEL fast", "small"), ("／model@bot  STER", "tiny"), ("/model 3", "tiny")],
)
def test_a_model_is_chosen_by_label_part_or_number(three, chat, server, typed, name):
    for text in (typed, "hello", "/model default", "hello"):
        chat.say(text)
    assert asked(server) == [name, "big-4"]


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("/model fas", "more than one model: Fast, faster"),
        ("/model 4", "They are: big-4, Fast, faster"),
        ("/model 0", "“0”"),
        ("/model gpt\nand do it", "No saved model"),
        ("/effort max", "default, none, low, medium, high"),
    ],
)
def test_a_bad_choice_changes_nothing(three, chat, server, typed, told):
    chat.say(typed)
    now = chat.send(commands.Open(chat.id))
    assert told in chat.of(Error)[0].message
    assert (now.model, now.effort, server.requests) == ("", "", [])


def test_the_list_marks_each_role(three, chat):
    chat.send(commands.SetFallbackModel("FASTER"))
    chat.say("/model 2")
    chat.say("/model")
    lines = chat.of(Reply)[-1].text.splitlines()
    assert lines[:3] == ["1. big-4 (default)", "2. Fast (this conversation)", "3. faster (fallback)"]


@pytest.mark.parametrize("text", ["/model", "/model Fast", "/effort high", "/compact"])
def test_a_late_message_changes_and_shows_nothing(three, chat, text):
    chat.send(commands.Say(chat.id, text, only_tightens=True))
    chat.settle()
    now = chat.send(commands.Open(chat.id))
    assert (now.model, now.effort) == ("", "") and "too late" in chat.of(Reply)[0].text


def test_a_change_takes_effect_at_the_next_step(three, chat, server):
    server.script(held(calls(("list_files", {})), release := threading.Event(), "Looking"))
    chat.tell("look")
    chat.until(Delta)
    chat.tell("/model faster")
    release.set()
    chat.settle()
    assert asked(server) == ["big-4", "tiny"] and not chat.of(Error)


def test_a_forgotten_model_finishes_its_reply_and_is_then_closed(three, chat, server, opened):
    chat.say("/model Fast")
    server.script(held(says(" there"), release := threading.Event(), "Hello"))
    chat.tell("hello")
    chat.until(Delta)
    chat.send(commands.ForgetModel("Fast"))
    Chat(chat.link, chat.root, "other").say("hello")
    assert opened == ["+small", "+big-4"]
    release.set()
    chat.settle()
    assert chat.of(Reply)[-1].text == "Hello there" and "Fast was forgotten" in chat.of(Notice)[0].text
    until(lambda: "-small" in opened)
    chat.say("again")
    assert asked(server)[-1] == "big-4" and opened == ["+small", "+big-4", "-small"]


def test_conversations_and_efforts_share_one_opening(chat, server, opened):
    save(chat, at(server, "m"), models={"deep": at(server, "m", effort="high")})
    other = Chat(chat.link, chat.root, "other")
    other.say("/model deep")
    for it in (chat, other):
        it.tell("hello")
    for it in (chat, other):
        it.settle()
    assert opened == ["+m"] and len(server.requests) == 2


def test_a_model_removed_by_hand_is_not_replaced_in_silence(three, chat, server):
    chat.say("/model Fast")
    save(chat, at(server, "big-4"))
    chat.say("something private")
    assert "Fast, is no longer saved" in chat.of(Error)[0].message and not server.requests
    chat.say("/model 1")
    chat.say("/retry")
    assert "something private" in str(server.requests[0])


def test_a_key_goes_with_the_last_model_of_its_endpoint(chat, server, monkeypatch):
    server.key = "right"
    with secret_service(monkeypatch):
        chat.send(commands.UseModel(at(server, "a"), "right"))
        chat.say("hello")
        server.key = "renewed"
        chat.send(commands.UseModel(ModelSettings("openai", "b", server.url[:-3]), "renewed", as_default=False))
        chat.say("hello")
        assert not chat.of(Error)
        for label, left in (("a", "renewed"), ("b", "")):
            chat.send(commands.ForgetModel(label))
            assert api_keys.load_key("openai", server.url[:-3]) == left
    assert not chat.send(commands.GetOverview()).is_set_up


def test_the_environment_names_the_default_and_saved_models_can_still_be_chosen(three, chat, model, server):
    assert labels(chat) == ["scripted", "big-4", "Fast", "faster"]
    for command in (commands.SetDefaultModel("Fast"), commands.ForgetModel("scripted")):
        with pytest.raises(YologateError, match="YOLOGATE_MODEL"):
            chat.send(command)
    for text in ("hello", "/model big", "hello"):
        chat.say(text)
    assert (asked(model), asked(server)) == (["scripted"], ["big-4"])


def test_a_file_written_by_hand_keeps_its_comments_through_every_change(chat, server):
    table = f'provider = "openai"\nbase_url = "{server.url}"'
    text = (
        f'# mine\n[models.fast] # cheap\n{table}\nname = "small"\n\n[model]\n{table}\nname = "big" # best\n\n'
        f'[models."v1.5 한글"]\n{table}\nname = "tiny"\n'
    )
    make_private(settings_file().parent)
    settings_file().write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert labels(chat) == ["big", "fast", "v1.5 한글"]
    chat.send(commands.SetFallbackModel("v1.5 한글"))
    chat.send(commands.UseModel(at(server, "org/new:4b")))
    chat.send(commands.ForgetModel("v1.5 한글"))
    assert labels(chat) == ["org/new:4b", "big", "fast"]
    chat.send(commands.SetDefaultModel("big"))
    assert (load_settings().default_model, load_settings().fallback_model) == ("", "")
    assert all(comment in settings_file().read_text() for comment in ("# mine", "# cheap", "# best"))


def test_a_default_that_names_nothing_is_explained_and_can_be_mended(chat, server):
    save(chat, at(server, "a"), default_model="typo")
    chat.say("hello")
    assert "default_model" in chat.of(Error)[0].message and not server.requests
    chat.send(commands.SetDefaultModel("a"))
    assert chat.send(commands.GetOverview()).model.name == "a"


def test_the_doctor_tries_the_default_and_the_fallback(chat, server):
    chat.send(commands.SaveSettings(Settings()))
    assert "YOLOGATE_BASE_URL" in {it.name: it for it in chat.send(commands.Diagnose())}["Model"].remedy
    with ScriptedModel("needed") as locked:
        save(chat, at(server, "a"), models={"spare": at(locked, "b")}, fallback_model="spare")
        checks = {it.name: it for it in chat.send(commands.Diagnose())}
        assert checks["Model"].ok and checks["Model"].detail.startswith("The default is a.")
        assert not checks["Fallback"].ok and "key" in checks["Fallback"].remedy
        locked.key = ""
        assert "spare answers" in {it.name: it for it in chat.send(commands.Diagnose())}["Fallback"].detail
    save(chat, at(server, "a"), fallback_model="typo")
    assert "“typo”" in {it.name: it for it in chat.send(commands.Diagnose())}["Fallback"].remedy


_MODELS = st.builds(
    ModelSettings, st.just("openai"), st.sampled_from(["m", "M", "Codex"]), st.sampled_from(["", "a:1", "a:1/x", "b"])
)


@given(st.lists(st.tuples(_MODELS, st.booleans()) | st.just("codex") | st.integers(0, 5), max_size=12))
def test_whatever_is_added_or_forgotten_no_other_model_changes_its_label(changes):
    settings = Settings()
    for change in changes:
        before = saved.saved_models(settings)
        if isinstance(change, int) and before:
            settings = saved.without(settings, before.pop(change % len(before)))
        elif isinstance(change, tuple):
            settings = saved.with_model(settings, *change)
            default = before[0].settings if before and not change[1] else change[0]
            assert saved.configured_model(settings) == default
        elif change == "codex":
            settings = saved.with_agent(settings, change)
        after = saved.saved_models(settings)
        assert {(it.label, it.settings) for it in before} <= {(it.label, it.settings) for it in after}
        assert len({it.label.casefold() for it in after}) == len(after)
        assert [it.is_default for it in after] == [number == 0 for number in range(len(after))]
