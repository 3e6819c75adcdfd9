"""The review with 200 parked requests, in the window, in Chromium and through the Telegram stand-in.

Run as `python -m tests.bench.review`. Showing the review, ticking all of it and showing it empty each have to take
under a second. A stall is the longest that the window's or the page's thread is kept.
"""

import os
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication, QCheckBox

import yologate.features.registry  # noqa: F401
from tests.bench.web import PROBES, WAIT
from tests.bench.window_stall import watch
from tests.support.channels import SERVERS, quicken
from tests.support.chat import Chat
from tests.support.desktop import Desktop
from tests.support.model_server import ScriptedModel
from tests.support.phone import Phone
from tests.support.review import park, parked_ids
from tests.support.web_page import WebPage, chromium, sign_in_address
from yologate.frontends.channels.accounts import variable
from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.frontends.qt.gc_freeze import shorten_collections
from yologate.frontends.qt.theme import apply_theme
from yologate.frontends.qt.window.main_window import MainWindow
from yologate.frontends.qt.window.review_page import ReviewPage
from yologate.protocol.commands import AnswerParked
from yologate.runtime.thread import RuntimeThread

CONVERSATIONS, EACH = 10, 20
LIMIT_SECONDS = 1


def timed(name, step):
    """`step` may give its longest stall."""
    start, stall = time.perf_counter(), step()
    seconds = time.perf_counter() - start
    print(f"{name:44}{seconds:6.2f} s" + (f"   stall {stall:4.0f} ms" if stall else ""), flush=True)
    return seconds


def in_window(action, is_done):
    def script():
        action()
        while not is_done():
            yield

    return lambda: watch(script())[0]


def in_page(page, action, selector, text):
    def step():
        page.evaluate(f"() => {{ self.stall = 0; {action} }}")
        page.evaluate(WAIT, [selector, text])
        return page.evaluate("stall")

    return step


def in_chat(phone):
    phone.say("/review")
    phone.review()


def measure(chat, window, page, phone):
    def review():
        return window.findChild(ReviewPage)

    def is_drawn():
        return review().bar.isVisible() and review().list.rows[2].widget

    def tick_all():
        review().bar.findChild(QCheckBox).click()

    def refuse_all():
        chat.link.send(AnswerParked(ids, False))

    ids, click = parked_ids(chat), "document.querySelector('{}').click()".format
    total = str(len(ids))
    yield timed("window: show the review", in_window(window.present_review, is_drawn))
    yield timed("window: tick all", in_window(tick_all, lambda: total in review().bar.allow.text()))
    yield timed("web: show the review", in_page(page, click(".to-review"), ".review h2", total))
    yield timed("web: tick all", in_page(page, click(".decision input"), ".decision .allow", total))
    yield timed("chat: the first page", lambda: in_chat(phone))
    yield timed("window: refuse all, with every surface open", in_window(refuse_all, review().bar.isHidden))


def main():
    with ExitStack() as parts:
        enter = parts.enter_context
        scratch, desktop, model = Path(enter(tempfile.TemporaryDirectory())), enter(Desktop()), enter(ScriptedModel())
        server = enter(SERVERS["telegram"]())
        quicken(pytest.MonkeyPatch())
        (folder := scratch / "work").mkdir()
        browser = enter(chromium())
        os.environ.update(desktop.environment, HOME=str(scratch), YOLOGATE_HOME=str(scratch / "data"), LANG="C.UTF-8")
        os.environ.update({variable("telegram"): server.account.secret}, YOLOGATE_BASE_URL=model.url)
        os.environ.update(YOLOGATE_MODEL="scripted", YOLOGATE_API_KEY="")
        shorten_collections()
        app = QApplication(["yologate"])
        parts.callback(app.shutdown)
        apply_theme(app, "light")
        link = enter(closing(RuntimeThread()))
        for number in range(CONVERSATIONS):
            chat = Chat(link, folder, f"task-{number}")
            for file in range(EACH):
                park(chat, model, f"{number}-{file}.txt")
        phone = Phone("telegram", server, link).set_up().pair()
        web = enter(closing(WebPage(browser, sign_in_address(link), chat.id, hurried=False)))
        web.page.evaluate(PROBES)
        window = MainWindow(enter(closing(RuntimeBridge(link))))
        in_window(window.present, lambda: window.conversation and window.chat.transcript.rows)()
        is_quick = max(measure(chat, window, web.page, phone)) < LIMIT_SECONDS
    return 0 if is_quick else f"A step took longer than {LIMIT_SECONDS} s."


if __name__ == "__main__":
    sys.exit(main())
