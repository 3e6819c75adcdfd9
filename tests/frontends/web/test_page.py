"""The page in real Chromium, on the real runtime."""

import base64
import json
import re
import threading

from playwright.sync_api import expect

from tests.support.chat import Chat, contents, shell, write, write_file
from tests.support.model_server import calls, held, says
from yologate.protocol import commands, events
from yologate.protocol.effects import Effect
from yologate.protocol.settings import Settings
from yologate.text.formatting import visible

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)
DELETE_A, DELETE_B = ("delete", {"path": "a.txt"}), ("delete", {"path": "b.txt"})


def on_loop(chat, act):
    async def run():
        return act(chat.link.core)

    return chat.link.run(run()).result()


def test_a_batch_is_ticked_allowed_undone_and_logged(open_page, chat, model):
    model.script(calls(write_file("a.txt", "one\n"), write_file("b.txt", "two\n"), write_file("c.txt", "three\n")))
    web = open_page()
    web.see_mode("safe")
    web.say("Write three files")
    assert all(text in web.see_request() for text in ("Create a.txt and 2 more", "+two", "Undo can take this back"))
    expect(web.page).to_have_title("(1) Write three files · Yologate")
    web.tick(1, False)
    web.request.get_by_role("textbox").fill("half a thought")
    web.reload()
    expect(web.request.locator(".allow")).to_have_text("Allow 2 of 3")
    expect(web.request.get_by_role("textbox")).to_have_value("half a thought")
    web.allow()
    web.see("Done.")
    web.see_statuses("ok", "denied", "ok")
    assert set(contents(chat.root)) == {"a.txt", "c.txt"}

    web.page.locator(".fold").first.click()
    expect(web.page.locator(".step .added")).to_have_text("+one")
    web.undo()
    web.see("Undone: write_file: c.txt")
    assert set(contents(chat.root)) == {"a.txt"}
    web.button("Timeline").click()
    web.button("Undo the turn").click()
    expect(web.button("Undo the turn")).to_be_hidden()
    assert not contents(chat.root)
    web.button("Redo the turn").click()
    expect(web.button("Redo the turn")).to_be_hidden()
    assert set(contents(chat.root)) == {"a.txt", "c.txt"}
    web.button("Log").click()
    expect(web.page.locator(".record", has_text="Create a.txt")).to_contain_text("You, in the web chat")


def test_allow_needs_a_second_of_attention_and_a_fresh_press(open_page, chat, model):
    write(chat.root, a_txt="a", b_txt="b")
    model.script(calls(DELETE_A), calls(DELETE_B))
    web = open_page()
    page, clock, allow = web.page, web.context.clock, web.request.locator(".allow")

    def arm():
        # Whether the buttons are in sight is known only with the next frames.
        for _ in range(50):
            clock.run_for(100)
            if allow.is_enabled():
                return
        raise AssertionError("It never armed")

    clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    chat.say("/yolo")
    chat.say("Tidy up")
    assert "every time" in web.see_request() and not page.locator(".offers").count()
    expect(web.box).to_be_focused()
    clock.run_for(999)
    assert allow.is_disabled()
    allow.hover(force=True)
    page.mouse.down()
    arm()
    page.mouse.up()
    allow.press("Enter")
    assert allow.is_enabled()
    page.evaluate("dispatchEvent(new Event('blur')); dispatchEvent(new Event('focus'))")
    clock.run_for(999)
    assert allow.is_disabled() and len(chat.send(commands.GetOverview()).pending) == 1
    arm()
    allow.press("Space")
    chat.until(events.Ask)
    expect(web.request).to_contain_text("Delete b.txt")
    assert allow.is_disabled()
    web.request.get_by_role("textbox").fill("I need that one")
    page.keyboard.press("Escape")
    chat.until(events.Idle)
    assert set(contents(chat.root)) == {"b.txt"}
    assert "I need that one" in json.dumps(model.requests[-1])


def test_requests_and_modes_are_the_same_as_everywhere_else(open_page, chat, model):
    write(chat.root, a_txt="a", b_txt="b")
    other, web = Chat(chat.link, chat.root, "other"), open_page()
    model.script(calls(DELETE_A))
    other.say("Tidy the other")
    assert "Tidy the other" in web.see_request()
    web.refuse("not that")
    other.settle()
    assert other.statuses == ["denied"]

    model.script(calls(DELETE_A))
    web.box.fill("yes")
    request = chat.say("Tidy up")
    web.see_request()
    web.box.press("Enter")
    web.see("typed before the request was shown")
    chat.send(commands.Answer(request.id, True, via="feishu"))
    web.see("Allowed · You, through Feishu · Delete a.txt")
    web.see_no_request()
    web.see("Done.")
    web.reload()
    web.see("Allowed · You, through Feishu · Delete a.txt")

    model.script(calls(write_file("c.txt", "c")), calls(DELETE_B))
    web.say("More")
    web.see_request()
    web.press(web.button("Allow for this task"))
    expect(web.page.locator(".to-yolo")).to_have_text("Yolo · this task")
    expect(web.request).to_contain_text("Delete b.txt")
    web.see_request()
    web.say("yes")
    web.see_mode("safe")
    assert set(contents(chat.root)) == {"c.txt"}

    web.button("Yolo for a while").click()
    web.page.get_by_role("menuitem", name="Yolo for 30 minutes").click()
    expect(web.page.locator(".to-yolo")).to_have_text("Yolo · 30 min")
    other.send(commands.SetMode("other", True))
    expect(web.page.locator("nav .icon-bolt")).to_have_count(2)
    web.all_safe()
    web.see_mode("safe")
    assert not any(it.yolo for it in chat.send(commands.ListConversations()))
    on_loop(chat, lambda core: core.bus.trouble("feishu", "Feishu is down."))
    expect(web.page.locator(".banner")).to_have_text("Feishu is down.")


def test_a_reload_or_a_lost_connection_in_a_turn_loses_nothing(open_page, chat, model):
    release = threading.Event()
    model.script(held(calls(shell("echo so far; sleep 600"), text=" half."), release, "The **first**"))
    web = open_page()
    assert "code" not in web.page.url
    web.set_mode("yolo")
    web.say("Go")
    web.see("The first")
    web.box.fill("a draft")
    web.page.add_init_script(
        "WebSocket = class extends WebSocket { constructor(...a) { super(...a); self.line = this } }"
    )
    web.reload()
    expect(web.messages.locator(".reply strong")).to_have_text("first")
    web.page.evaluate("line.close()")
    release.set()
    expect(web.messages.locator(".tail")).to_have_text("so far")
    web.reload()
    expect(web.messages.locator(".tail")).to_have_text("so far")
    expect(web.messages.locator(".reply")).to_have_text(["The first half."])
    expect(web.box).to_have_value("a draft")
    web.stop()
    web.see("Stopped.")
    web.see_idle()
    chat.link.close()
    expect(web.page.locator(".banner")).to_contain_text("Not connected")
    expect(web.page.locator(".switch [aria-pressed=true]")).to_have_count(0)
    web.box.press("Enter")
    expect(web.box).to_have_value("a draft")


def test_untrusted_text_runs_and_loads_nothing(open_page, chat, model, site):
    html = f"<img src={site.url}/a onerror=document.title=1><script>document.title=1</script>"
    links = f"![cat]({site.url}/b) [one](javascript:alert(1)) [two](/?code=x) [three](file:///etc) [four]({site.url}/c)"
    model.script(says(f"{html}\n\n{links}\n\ntxt\u202eexe\n\n```html\n{html}\n```"))
    web = open_page(permissions=["clipboard-read", "clipboard-write"])
    web.say(html)
    web.see("txt<U+202E>exe")
    web.see_idle()
    effects = [Effect("control", html, html, text=html, picture=PNG)]
    request = events.Ask(
        "r1",
        [],
        [events.AskedCall("c", html, html, html, effects)],
        False,
        html,
        html,
        html,
        html,
        0,
        conversation="main",
    )
    on_loop(chat, lambda core: core.bus.publish(request))
    expect(web.request.get_by_role("img", name="What would be operated")).to_have_js_property("naturalWidth", 1)
    assert web.page.locator("body img, body script").count() == 1
    assert web.messages.locator("a").evaluate_all("all => all.map(it => it.href)")[-2:] == [
        f"{site.url}/{it}" for it in "bc"
    ]
    expect(web.messages.locator("a")).to_have_count(3)
    web.button("Copy the code").click()
    expect(web.page.get_by_role("img", name="Copied")).to_be_visible()
    assert web.page.evaluate("navigator.clipboard.readText()") == html
    assert web.page.title().endswith(" · Yologate") and not site.requests

    spelt = """async (last) => {
        const { visible } = await import("/page/dom.js");
        return [...Array(last + 1).keys()].filter((code) => visible(String.fromCodePoint(code)).length > 2);
    }"""
    hidden = [int(code, 16) for code in re.findall(r"<U\+(\w+)>", visible("".join(map(chr, range(0xE1000)))))]
    assert web.page.evaluate(spelt, 0xE0FFF) == hidden


def test_conversations_are_listed_found_renamed_moved_exported_and_removed(open_page, chat, tmp_path):
    def add(core):
        with core.store.transaction():
            for number in range(250):
                core.store.conversations.add(f"c{number}", str(chat.root), f"Topic {number}")

    on_loop(chat, add)
    (tmp_path / "garden").mkdir()
    web = open_page("")
    page, rows = web.page, web.page.locator("nav li")
    expect(rows).to_have_count(100)
    rows.last.scroll_into_view_if_needed()
    expect(rows).to_have_count(200)
    page.keyboard.press("Control+k")
    page.keyboard.type("PIC 7")
    expect(rows).to_have_count(11)
    page.keyboard.press("Enter")
    web.see_open("c79")
    rows.first.get_by_role("link").press("F2")
    page.keyboard.type("Topic 7 again\n")
    expect(page.locator("h1")).to_have_text("Topic 7 again")

    page.locator(".folder").click()
    web.button("Up one level").click()
    web.button("garden").click()
    expect(page.get_by_role("textbox", name="Folder")).to_have_value(str(tmp_path / "garden"))
    page.get_by_role("textbox", name="Folder").press_sequentially("/none")
    web.button("Work in this folder").click()
    expect(page.locator("dialog [role=alert]")).to_contain_text("cannot be opened")
    page.get_by_role("textbox", name="Folder").fill(str(tmp_path / "garden"))
    web.button("Work in this folder").click()
    expect(page.locator(".folder")).to_have_text("garden")

    rows.first.get_by_role("button").click()
    with page.expect_download() as download:
        page.get_by_role("menuitem", name="Export").click()
    assert json.loads(download.value.path().read_bytes())["conversation"]["workspace"] == str(tmp_path / "garden")
    rows.first.get_by_role("link").press("Delete")
    web.button("Remove").click()
    web.see_open("c249")
    page.evaluate("location.hash = 'c79'")
    expect(page).to_have_url(page.url.partition("#")[0] + "#c249")
    web.button("New conversation").click()
    expect(page.locator("h1")).to_have_text("New conversation")
    assert len(chat.send(commands.ListConversations(1000))) == 251


def test_a_long_chat_comes_in_pages_and_is_let_go_of(open_page, chat):
    def keep(numbers):
        def act(core):
            with core.store.transaction():
                for number in numbers:
                    core.bus.keep(events.Notice(f"n{number}", conversation="main"))

        on_loop(chat, act)

    long = "".join(f"**Point {number}** " + "word " * 300 + "\n\n" for number in range(60))
    on_loop(chat, lambda core: core.bus.keep(events.Reply(long, conversation="main")))
    keep(range(120))
    web = open_page()
    rows, scroller = web.messages.locator(".notice"), web.page.locator(".transcript .scroller")
    expect(rows.last).to_be_in_viewport()
    assert rows.count() < 120
    keep(range(120, 750))
    expect(rows.last).to_have_text("n749")
    assert rows.count() < 600
    while not web.messages.locator(".reply").count():
        scroller.evaluate("it => new Promise(done => { it.scrollTop = 0; requestAnimationFrame(done) })")
    assert rows.all_text_contents() == [f"n{number}" for number in range(750)]
    scroller.evaluate("it => it.scrollTop = 0")
    expect(web.messages.locator("strong").first).to_have_text("Point 0")
    web.button("Latest").click()
    expect(rows.last).to_be_in_viewport()


def test_files_are_dropped_shown_and_downloaded(open_page, chat, model):
    web = open_page()
    web.page.evaluate(
        """(bytes) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], "사진 #1.png"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        list(PNG),
    )
    expect(web.button("Leave out 사진 #1.png")).to_be_visible()
    web.reload()
    web.say("What is this?")
    web.see("Done.")
    assert contents(chat.root) == {"attachments/사진 #1.png": PNG}
    assert "attachments/사진 #1.png" in json.dumps(model.requests, ensure_ascii=False)
    expect(web.messages.get_by_role("img", name="사진 #1.png")).to_have_js_property("naturalWidth", 1)
    with web.page.expect_download() as download:
        web.button("Download 사진 #1.png").click()
    assert download.value.path().read_bytes() == PNG


def test_a_narrow_screen_in_korean_by_keyboard(open_page, chat, model):
    write(chat.root, a_txt="a")
    web = open_page(viewport={"width": 360, "height": 640})
    page = web.page
    web.box.fill("/ba")
    web.box.press("Tab")
    expect(web.box).to_have_value("/back")
    web.box.fill("")
    chat.send(commands.SaveSettings(Settings(language="ko", theme="dark")))
    expect(page.locator(".to-safe")).to_contain_text("안전")
    web.see_open("main")
    expect(page.locator("body")).to_have_css("background-color", "rgb(27, 28, 32)")

    model.script(calls(DELETE_A, write_file("long" * 50, "wide" * 200 + "\n" * 99), text="x" * 300))
    browser = web.context.new_cdp_session(page)
    browser.send("Input.imeSetComposition", {"text": "한", "selectionStart": 1, "selectionEnd": 1})
    browser.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13})
    browser.send("Input.insertText", {"text": "한"})
    page.keyboard.press("Shift+Enter")
    page.keyboard.insert_text("글")
    page.keyboard.press("Enter")
    assert chat.until(events.Said).text == "한\n글"
    for part in ("h2", ".allow", ".refuse"):
        expect(web.request.locator(part)).to_be_in_viewport(ratio=1)
    too_wide = "[...document.querySelectorAll('main *')].filter(it => it.getBoundingClientRect().right > 360).length"
    assert page.evaluate(too_wide) == 0
    page.keyboard.press("Control+b")
    expect(page.locator("nav")).to_be_visible()
    nodes = browser.send("Accessibility.getFullAXTree")["nodes"]
    page.keyboard.press("Escape")
    expect(page.locator("nav")).to_be_hidden()
    nodes += browser.send("Accessibility.getFullAXTree")["nodes"]
    controls = [it for it in nodes if it["role"]["value"] in ("button", "textbox", "searchbox", "checkbox", "link")]
    assert len(controls) > 15 and all(it["name"]["value"] for it in controls)
    assert len(chat.send(commands.GetOverview()).pending) == 1


def test_a_yes_does_not_count_for_a_request_that_is_scrolled_out_of_sight(open_page, chat, model):
    write(chat.root, a_txt="a")
    model.script(says("A line.\n\n" * 60), calls(DELETE_A, write_file("b.txt", "b")))
    web = open_page()
    chat.say("Tell me")
    web.see("A line.")
    web.page.locator(".transcript .scroller").hover()
    expect(web.messages.locator("p").last).to_be_in_viewport()
    web.page.mouse.wheel(0, -5000)
    expect(web.button("Latest")).to_be_visible()
    chat.say("Tidy up")
    expect(web.button("Waiting for you")).to_be_visible()
    web.say("yes")
    web.see("typed before the request was shown")
    assert "2 calls in all" in web.see_request()
    web.say("yes")
    web.see_statuses("ok", "ok")


def test_other_folders_are_offered_added_and_removed(open_page, chat, model, home):
    write(home, Downloads__a_txt="a", Music__b_txt="b")
    model.script(calls(write_file("~/Downloads/new.txt", "new")))
    web = open_page()
    web.say("Write it")
    assert "Create ~/Downloads/new.txt" in web.see_request()
    web.press(web.button("Allow, and work in ~/Downloads too"))
    expect(others := web.button("Other folders")).to_have_text("Downloads")
    others.click()
    web.page.get_by_role("menuitem", name="Add a folder…").click()
    web.button("Up one level").wait_for()
    web.page.get_by_role("dialog").get_by_role("textbox").fill("~/Music")
    web.button("Work in this folder too").click()
    expect(others).to_have_text("2")
    others.click()
    web.page.get_by_role("menuitem", name=f"Stop working in {home}/Downloads").click()
    expect(others).to_have_text("Music")
    assert chat.send(commands.Open(chat.id)).folders == (str(home / "Music"),)
