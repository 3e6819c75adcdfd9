"""The web chat in real Chromium, driven as a user drives it."""

import contextlib
import shutil
from urllib.parse import quote

from playwright.sync_api import expect, sync_playwright

from tests.support.chat import WAIT_SECONDS
from tests.support.programs import lacking
from yologate.frontends.web.commands import OpenWeb
from yologate.protocol.commands import Reside

expect.set_options(timeout=WAIT_SECONDS * 1000)


@contextlib.contextmanager
def chromium():
    """Holds this thread's event loop while it is open, so it must not outlive a module."""
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        lacking("Chromium is not installed")
    with sync_playwright() as playwright:
        # No name resolves, so nothing can leave this computer.
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        with contextlib.closing(playwright.chromium.launch(executable_path=program, args=arguments)) as browser:
            yield browser


def sign_in_address(runtime):
    runtime.send(Reside()).result(WAIT_SECONDS)
    return runtime.send(OpenWeb()).result(WAIT_SECONDS)


class WebPage:
    def __init__(self, browser, address, conversation="", *, hurried=True, **context):
        """A hurried page has its clock put forward, in place of waiting for the buttons to arm."""
        self.context = browser.new_context(**{"reduced_motion": "reduce", **context})
        self.context.set_default_timeout(WAIT_SECONDS * 1000)
        self._hurried = hurried
        if hurried:
            self.context.clock.install()
        self.page = page = self.context.new_page()
        # Uncaught errors, and whatever the page's policy blocked.
        self.faults = []
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", lambda it: "Content Security Policy" in it.text and self.faults.append(it.text))
        self.box = page.locator("textarea")
        self.messages = page.locator(".messages")
        self.request = page.locator(".request").first
        self.review = page.locator(".review")
        page.goto(f"{address}#{quote(conversation)}")
        self.see_open(conversation)

    def close(self):
        self.context.close()
        assert not self.faults

    def reload(self):
        self.page.reload()
        self.see_open()

    def see_open(self, conversation=""):
        transcript = expect(self.page.locator(".transcript[data-conversation]"))
        if conversation:
            transcript.to_have_attribute("data-conversation", conversation)
        else:
            transcript.not_to_have_attribute("data-conversation", "")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def say(self, text):
        self.box.fill(text)
        self.page.locator(".composer .primary").click()

    def see(self, text):
        expect(self.messages).to_contain_text(text)

    def see_statuses(self, *statuses):
        """Of every step, in order."""
        steps = self.page.locator(".step")
        expect(steps).to_have_count(len(statuses))
        for number, status in enumerate(statuses):
            expect(steps.nth(number)).to_have_attribute("data-status", status)

    def see_idle(self):
        expect(self.page.locator(".composer .stop")).to_be_hidden()

    def see_mode(self, mode):
        expect(self.page.locator(f".to-{mode}")).to_have_attribute("aria-pressed", "true")

    def set_mode(self, mode):
        self.page.locator(f".to-{mode}").click()

    def all_safe(self):
        self.button("All back to safe").click()

    def stop(self):
        self.page.locator(".composer .stop").click()

    def undo(self):
        """The latest step that has the button."""
        self.button("Undo").last.click()

    def see_request(self):
        """All of its text. Another conversation's is unfolded first."""
        expect(self.page.locator(".request, .elsewhere .bar").first).to_be_visible()
        if not self.request.count():
            self.page.locator(".elsewhere .bar button").click()
        self.request.locator(".answers").scroll_into_view_if_needed()
        expect(self.request.locator(".answers")).to_be_in_viewport()
        return self.request.text_content()

    def see_no_request(self):
        expect(self.page.locator(".request, .elsewhere .bar")).to_have_count(0)

    def open_review(self):
        self.page.locator("nav button", has_text="Parked requests").click()
        expect(self.review.locator("h2")).not_to_be_empty()

    def tick(self, number, on):
        self.request.get_by_role("checkbox").nth(number).set_checked(on)

    def press(self, button):
        """Once it has armed."""
        button.scroll_into_view_if_needed()
        for _ in range(20 * self._hurried):
            if button.is_disabled():
                self.context.clock.fast_forward(1000)
        button.click()

    def allow(self):
        self.see_request()
        self.press(self.request.locator(".allow"))

    def refuse(self, reason=""):
        self.see_request()
        self.request.get_by_role("textbox").fill(reason)
        self.press(self.request.locator(".refuse"))
