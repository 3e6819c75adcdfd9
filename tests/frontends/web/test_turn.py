"""What the page shows of the model and of how a turn goes."""

import threading

from playwright.sync_api import expect

from tests.support.chat import Chat, write_file
from tests.support.model_server import ScriptedModel, calls, fails, held, says
from tests.support.turn_events import plan_call, planned, play
from yologate.protocol.commands import UseModel
from yologate.protocol.events import Busy, Delta, Idle, Notice, Reasoning, Recap, Reply, Thinking, Usage, Waiting
from yologate.protocol.settings import ModelSettings


def test_reasoning_is_folded_plain_text_while_it_streams_and_afterwards(open_page, chat):
    web = open_page()
    fold, text = web.page.locator(".reasoning summary"), web.page.locator(".reasoning .text")
    play(chat.link, chat.id, Busy(), Thinking("First **this**.\n"), Thinking("Then <b>that</b>"))
    for _ in range(2):
        expect(fold).to_have_text("Thinking…Then <b>that</b>")
        expect(text).to_be_hidden()
        web.reload()
    fold.click()
    play(chat.link, chat.id, Thinking("\u202e"), Delta("An answer"))
    expect(fold).to_have_text("Reasoning")
    expect(text).to_have_text("First **this**. Then <b>that</b><U+202E>")
    play(chat.link, chat.id, Reasoning("All of it"), Reply("An answer."), Idle())
    expect(web.page.locator(".messages > *")).to_have_text(["ReasoningAll of it", "An answer."])
    expect(text).to_be_visible()
    web.reload()
    expect(web.page.locator(".messages > *")).to_have_text(["ReasoningAll of it", "An answer."])
    expect(text).to_be_hidden()


def test_a_wait_is_explained_and_a_restart_voids_what_was_streamed(open_page, chat):
    web = open_page()
    working = web.page.locator(".working")
    play(chat.link, chat.id, Busy(), Thinking("Void thought"), Delta("Void words"))
    web.see("Void words")
    play(chat.link, chat.id, Waiting("Overloaded. Trying again.", restarts=True))
    for _ in range(2):
        expect(working).to_have_text("Overloaded. Trying again.")
        expect(web.messages).to_be_empty()
        web.reload()
    play(chat.link, chat.id, Delta("Void again"), Waiting("Once more.", restarts=True), Waiting(""), Delta("Fresh"))
    expect(web.messages).to_have_text("Fresh")
    expect(working).to_have_text("Working…")
    play(chat.link, chat.id, Waiting("Slow."), Idle(), Busy())
    expect(working).to_have_text("Working…")


def test_the_plan_is_redrawn_in_place_and_the_recap_ends_the_turn(open_page, chat, model):
    chat.say("/yolo")
    web, release = open_page(), threading.Event()
    model.script(
        calls(plan_call(Write="doing", Check="todo")),
        calls(write_file("a.txt", "a"), plan_call(Write="done", Check="doing")),
        held(says("Written."), release),
    )
    web.say("Write it")
    for _ in range(2):
        expect(web.page.locator(".plan")).to_have_text(["Plan: 1 of 2 doneWriteCheck"])
        expect(web.page.locator(".said + .plan + .step")).to_be_visible()
        expect(web.page.locator(".working")).to_have_text("Working on: Check")
        web.see_statuses("ok")
        web.reload()
    release.set()
    expect(web.page.locator(".reply + .recap")).to_contain_text("a.txt")
    model.script(calls(plan_call(Other="done")))
    web.say("Something else")
    expect(web.page.locator(".plan strong")).to_have_text(["Plan: 1 of 2 done", "Plan: 1 of 1 done"])


def test_a_turn_has_one_plan_across_pages_of_history(open_page, chat):
    remarks = [Notice(f"Remark {number}") for number in range(60)]
    earlier = planned(Old="todo"), planned(Old="done"), Recap("One")
    play(chat.link, chat.id, *earlier, planned(New="todo"), *remarks, planned(New="doing"), Recap("Two"))
    web = open_page()
    web.page.locator(".transcript .scroller").evaluate("it => it.scrollTo(0, 0)")
    expect(web.page.locator(".plan")).to_have_text(["Plan: 1 of 1 doneOld", "Plan: 0 of 1 doneNew"])
    expect(web.page.get_by_role("img", name="In progress")).to_have_count(1)


def test_retry_is_offered_only_on_the_latest_error_that_ended_a_turn(open_page, chat, model):
    web = open_page()
    model.script(fails(400, "First fault"), fails(400, "Second fault"), says("Here it is."))
    web.say("Hello")
    web.see("First fault")
    web.button("Retry").click()
    web.see("Second fault")
    web.reload()
    expect(web.page.locator(".error:has(.retry)")).to_contain_text(["Second fault"])
    web.button("Retry").click()
    web.see("Here it is.")
    web.say("/yolo 0m")
    expect(web.page.locator(".messages .error")).to_have_count(3)
    expect(web.button("Retry")).to_have_count(0)


def test_usage_is_that_of_the_open_conversation_and_leads_to_compacting(open_page, chat):
    other, web = Chat(chat.link, chat.root, "other"), open_page()
    usage = web.page.locator(".usage")
    expect(usage).to_be_hidden()
    chat.say("Hello")
    web.see("Done.")
    web.reload()
    expect(usage).to_contain_text("tokens")
    play(chat.link, chat.id, Usage(900, 800, 50, "big", 850, 1000, 0.01, 12_345, 0.25))
    play(chat.link, other.id, Usage(1, 0, 1, "small", 2, 1000, None, 2))
    expect(usage).to_have_text("Context 85% full · 12.3k tokens · $0.25")
    usage.click()
    expect(web.page.get_by_role("menu")).to_contain_text("900 tokens in (800 cached), 50 out")
    web.page.get_by_role("menuitem", name="Compact the conversation").click()
    expect(web.page.locator(".said").last).to_have_text("/compact")
    web.page.evaluate("location.hash = 'other'")
    web.see_open("other")
    expect(usage.filter(has_text="85%")).to_be_hidden()


def test_the_header_names_the_agent_that_answers(open_page, chat, model, monkeypatch):
    monkeypatch.setattr("yologate.features.agents.delegation.service.Delegation.find", lambda *_: ("codex", "Codex"))
    web = open_page()
    button = web.page.locator("button.model")
    web.say("/codex")
    for _ in range(2):
        expect(button).to_have_text("Codex")
        web.reload()
    web.say("/back")
    expect(button).to_have_text("scripted")


def test_the_header_chooses_a_model_and_effort_without_being_told_its_settings(open_page, chat, model):
    web, frames = open_page(), []
    web.page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    web.reload()
    with ScriptedModel() as second:
        chat.send(UseModel(ModelSettings("openai", "second", second.url), as_default=False))
        for choice in ("second", "High"):
            web.page.locator("button.model").click()
            web.page.get_by_role("menuitemradio", name=choice).click()
            expect(web.page.locator("button.model")).to_contain_text(choice)
        web.reload()
        web.page.locator("button.model").click()
        expect(web.page.get_by_role("menuitemradio", checked=True)).to_have_text(["second", "High"])
        web.page.keyboard.press("Escape")
        second.script(says("From the second."))
        web.say("Hello")
        web.see("From the second.")
    assert model.requests == []
    assert any("second" in frame for frame in frames)
    assert not any(url in frame for frame in frames for url in (model.url, second.url))
