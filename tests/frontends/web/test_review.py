"""Parked requests and standing permissions in the web chat, in real Chromium on the real runtime."""

from playwright.sync_api import expect

from tests.support.chat import Chat, write
from tests.support.review import ask_to_delete, ask_to_delete_scratch, names, park, parked_ids
from yologate.protocol.commands import Answer, ListPermissions, Rename
from yologate.protocol.events import Idle

PHONE = {"viewport": {"width": 360, "height": 740}}


def test_later_parks_and_leaves_a_step_a_line_and_a_count(open_page, chat, model):
    web = open_page()
    ask_to_delete(chat, model, "a.txt")
    web.see_request()
    expect(web.request.locator(".refuse")).to_have_text("Refuse")
    expect(web.request.locator(".later")).to_contain_text("Later (")
    web.press(web.button("Later"))
    web.see_no_request()
    for _ in range(2):
        web.see("Parked · You, in the web chat · Delete a.txt")
        web.see_statuses("parked")
        expect(web.page.locator("nav .badge")).to_have_text("1")
        expect(web.page.locator("link[rel=icon]")).to_have_attribute("href", "/page/parked-yolo.svg")
        web.reload()
    web.button("Review").click()
    expect(web.review).to_contain_text("1 request is parked")
    web.page.keyboard.press("Escape")
    expect(web.box).to_be_visible()
    assert names(chat.root) == ["a.txt"]


def test_the_countdown_to_a_refusal_goes_once_yolo_is_on(open_page, chat):
    web = open_page()
    write(chat.root, a_txt="mine")
    chat.say("!rm a.txt")
    expect(web.request.locator(".refuse")).to_contain_text("Refuse (")
    web.set_mode("yolo")
    expect(web.request.locator(".refuse")).to_have_text("Refuse")


def test_on_a_phone_only_what_is_ticked_is_answered(open_page, chat, model):
    two = Chat(chat.link, chat.root, "two")
    two.send(Rename("two", "<b>Second</b>"))
    for each, name in ((chat, "a.txt"), (two, "b.txt"), (two, "c" * 200)):
        park(each, model, name)
    web = open_page(**PHONE)
    web.button("Parked requests: 3").click()
    expect(web.review).to_contain_text("<b>Second</b>")
    allow, refuse = web.review.locator(".allow"), web.review.locator(".refuse")
    web.context.clock.fast_forward(5000)
    expect(allow).to_be_disabled()
    web.review.get_by_label("Tick all").check()
    web.review.get_by_label("Delete b.txt").uncheck()
    expect(web.review.get_by_label("<b>Second</b>")).to_be_checked(indeterminate=True)
    expect(allow).to_have_text("Allow 2")
    expect(allow).to_be_in_viewport(ratio=1)
    assert web.review.locator(".scroller").evaluate("it => it.scrollWidth <= it.clientWidth")
    web.press(allow)
    chat.until(Idle), two.until(Idle)
    expect(web.review).to_contain_text("1 request is parked")
    web.review.get_by_label("Tick all").check()
    web.press(refuse)
    expect(web.review).to_contain_text("Nothing is parked")
    assert names(chat.root) == ["b.txt"]


def test_a_change_of_the_list_disarms_allow_and_a_newcomer_is_not_ticked(open_page, chat, model):
    first = park(chat, model, "a.txt")
    park(chat, model, "b.txt")
    web = open_page()
    web.open_review()
    allow, clock = web.review.locator(".allow"), web.context.clock
    web.review.get_by_label("Tick all").check()
    clock.pause_at(web.page.evaluate("Date.now()") / 1000 + 60)
    clock.run_for(1000)
    expect(allow).to_be_enabled()
    allow.press("Enter")
    late = park(chat, model, "c.txt")
    expect(allow).to_be_disabled()
    clock.run_for(100)
    expect(web.review).to_contain_text("3 requests are parked")
    expect(allow).to_be_disabled()
    expect(allow).to_have_text("Allow 2")
    clock.resume()
    assert chat.send(Answer(first.id, False))
    expect(allow).to_have_text("Allow 1")
    web.press(allow)
    expect(web.review).to_contain_text("1 request is parked")
    assert parked_ids(chat) == [late.id]


def test_a_question_that_comes_during_the_review_is_shown_there(open_page, chat, model):
    web = open_page(**PHONE)
    park(chat, model, "a.txt")
    web.button("Parked requests: 1").click()
    ask_to_delete(chat, model, "b.txt")
    web.allow()
    chat.until(Idle)
    expect(web.review).to_contain_text("Delete a.txt")
    assert names(chat.root) == ["a.txt"]


def test_the_project_offer_has_its_terms_and_arms_as_allow_does(open_page, chat, model):
    web = open_page(**PHONE)
    web.context.clock.pause_at(web.page.evaluate("Date.now()") / 1000 + 60)
    ask_to_delete_scratch(chat, model)
    offer = web.button("Allow in this project from now on")
    expect(web.request).to_contain_text("Removing build output")
    expect(offer).to_be_disabled()
    web.context.clock.resume()
    web.press(offer)
    assert chat.settle() is None
    assert [it.permission.kind for it in chat.send(ListPermissions())] == ["scratch"]
