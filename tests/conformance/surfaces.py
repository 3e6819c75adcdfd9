"""One driver for each surface. Each does what its user would, and looks only at what its user would see."""

import os
import re
import select
import termios
import time

from tests.support.chat import WAIT_SECONDS
from tests.support.phone import is_request
from tests.support.terminal import Process
from yologate.frontends.web.commands import OpenWeb


class Window:
    via, where = "window", "You, in the window"

    def __init__(self, qtbot, link, conversation):
        from tests.support.window import User

        self.user = User(qtbot, link).open(conversation)

    def close(self):
        self.user.close()

    def begin(self, text):
        from PySide6.QtGui import QInputMethodEvent
        from PySide6.QtWidgets import QApplication

        # As an input method types, since a key can only be Latin.
        typed = QInputMethodEvent()
        typed.setCommitString(text)
        QApplication.sendEvent(self.user.window.chat.composer.box, typed)

    def finish(self):
        from PySide6.QtCore import Qt

        self.user.qtbot.keyClick(self.user.window.chat.composer.box, Qt.Key.Key_Return)

    def say(self, text):
        self.begin(text)
        self.finish()

    def stop_clock(self, monkeypatch):
        monkeypatch.setattr("yologate.frontends.qt.arming.ARMING_MS", 10**9)

    def blunder(self, ask):
        from PySide6.QtCore import Qt

        view = self._view(ask)
        self.user.until(view.refuse.isEnabled)
        for key in (Qt.Key.Key_Return, Qt.Key.Key_Space, Qt.Key.Key_Y):
            self.user.press(key)
        self.user.qtbot.mouseClick(view.allow, Qt.MouseButton.LeftButton)

    def see(self, text):
        self.user.sees(text, self.user.window.chat)

    def set_mode(self, mode):
        self.user.click(mode.title())

    def see_mode(self, yolo):
        from yologate.frontends.qt.widgets.basic import Indicator

        self.user.until(lambda: self.user.named("Safe", Indicator).isChecked() != yolo)

    def _requests(self):
        from yologate.frontends.qt.request_view import RequestView

        return self.user.shown(RequestView)

    def _view(self, ask):
        return self.user.until(lambda: next((it for it in self._requests() if it.ask.id == ask.id), None))

    def see_request(self, ask):
        from PySide6.QtWidgets import QAbstractButton

        view = self._view(ask)
        return "\n".join([self.user.text(view), *(it.text() for it in self.user.shown(QAbstractButton, view))])

    def untick(self, ask, index):
        self._view(ask).calls[index].tick.click()

    def allow(self, ask, without=()):
        for index in without:
            self.untick(ask, index)
        self.user.click(self._view(ask).allow)

    def refuse(self, ask):
        self.user.click(self._view(ask).refuse)

    def see_closed(self, ask, outcome):
        self.user.until(lambda: not self._requests())
        self.see(outcome)

    def later(self, ask):
        self.user.click(self._view(ask).later)

    def see_review(self, heading):
        from yologate.frontends.qt.window.review_page import ReviewPage

        self.user.click("Parked requests")
        self._review = self.user.window.findChild(ReviewPage)
        self.user.sees(heading, self._review)
        self.user.rest()
        return self.user.text(self._review)

    def allow_parked(self, ask):
        from PySide6.QtWidgets import QCheckBox

        self.user.named(ask.headline, QCheckBox).click()
        self.user.click(self._review.bar.allow)


class Terminal:
    via, where = "terminal", "You, in a terminal"

    def __init__(self, conversation):
        self._screen, line = os.openpty()
        modes = termios.tcgetattr(line)
        modes[3] &= ~termios.ECHO
        termios.tcsetattr(line, termios.TCSANOW, modes)
        self._process = Process("chat", "--conversation", conversation, stdin=line, stdout=line, stderr=line)
        os.close(line)
        self._bytes = b""
        self._asked_at = 0
        self._until(lambda text: "> " in text)

    def close(self):
        self._process.kill()
        os.close(self._screen)

    def _until(self, look):
        deadline = time.monotonic() + WAIT_SECONDS
        while not (found := look(text := re.sub(r"\x1b\[[\d;]*m|\r", "", self._bytes.decode(errors="ignore")))):
            assert select.select([self._screen], [], [], max(0, deadline - time.monotonic()))[0], text
            self._bytes += os.read(self._screen, 65536)
        return found

    def say(self, text):
        os.write(self._screen, f"{text}\n".encode())

    def see(self, text):
        self._until(lambda screen: text in screen)

    def see_mode(self, yolo):
        self._until(lambda screen: screen.endswith("yolo> " if yolo else "safe> "))

    def see_request(self, ask):
        whole = re.compile(rf"^{re.escape(ask.headline)}\n.*?Type yes", re.MULTILINE | re.DOTALL)
        found = self._until(lambda screen: whole.search(screen, self._asked_at))
        self._asked_at = found.end()
        return found[0]

    def allow(self, ask, without=()):
        self.say(_typed_yes(ask, without))

    def refuse(self, ask):
        self.say("no")

    def see_closed(self, ask, outcome):
        self._until(lambda screen: outcome in screen[self._asked_at :])

    def see_review(self, _):
        self.say("/review")
        return self._until(lambda screen: re.search(r"^.*  ·  (?s:.*)Answer by name", screen[self._asked_at :], re.M))[
            0
        ]

    def allow_parked(self, ask):
        self.say(f"yes {ask.id}")


class Web:
    via, where = "web", "You, in the web chat"

    def __init__(self, browser, link, conversation):
        from tests.support.web_page import WebPage

        self.page = WebPage(browser, link.send(OpenWeb()).result(WAIT_SECONDS), conversation)
        self.close, self.say, self.see = self.page.close, self.page.say, self.page.see
        self.begin, self.set_mode = self.page.box.fill, self.page.set_mode

    def finish(self):
        self.page.box.press("Enter")

    def stop_clock(self, _):
        self.page.context.clock.pause_at(self.page.page.evaluate("Date.now()") / 1000 + 60)

    def blunder(self, ask):
        for key in ("Enter", "Space", "y"):
            self.page.page.keyboard.press(key)
        self.page.request.locator(".allow").click(force=True)

    def untick(self, ask, index):
        self.page.tick(index, False)

    def see_mode(self, yolo):
        self.page.see_mode("yolo" if yolo else "safe")

    def see_request(self, ask):
        self.page.page.locator(".request", has_text=ask.headline).wait_for()
        return self.page.see_request()

    def allow(self, ask, without=()):
        for index in without:
            self.untick(ask, index)
        self.page.allow()

    def refuse(self, ask):
        self.page.refuse()

    def see_closed(self, ask, outcome):
        self.page.see_no_request()
        self.see(outcome)

    def later(self, ask):
        self.page.press(self.page.button("Later"))

    def see_review(self, heading):
        self.page.open_review()
        self.page.review.get_by_text(heading).wait_for()
        return self.page.review.text_content()

    def allow_parked(self, ask):
        self.page.review.get_by_label(ask.headline).check()
        self.page.press(self.page.review.locator(".allow"))


class Channel:
    """Presses the buttons where there are any, and types where there are none."""

    def __init__(self, phone):
        self.phone, self.server, self.say = phone, phone.server, phone.say
        self.via, self.where = phone.name, f"You, through {phone.state().guide.label}"
        self.posts = {}

    def begin(self, text):
        self._draft = text, self.server.now()

    def finish(self):
        self.say(self._draft[0], age=self.server.now() - self._draft[1])

    def untick(self, ask, index):
        self.server.click(self.posts[ask.id], f"☑ {index + 1}.")

    def close(self):
        assert [hazard for post in self.server.posts() for hazard in post.hazards] == []

    def see(self, text):
        self.server.wait_until(lambda: any(text in it for it in self.phone.texts()))

    def see_mode(self, yolo):
        def latest():
            return re.findall("(Yolo|Safe mode) is on", "\n".join(["Safe mode is on", *self.phone.texts()]))[-1]

        self.server.wait_until(lambda: latest() == ("Yolo" if yolo else "Safe mode"))

    def see_request(self, ask):
        post = self.posts[ask.id] = self.phone.sees(lambda it: is_request(it) and ask.headline in it.text)
        return self.phone.all_of(post)

    def allow(self, ask, without=()):
        post = self.posts[ask.id]
        if post.buttons and (post.boxes or not without):
            self.server.click(post, "Allow", untick=without)
        else:
            self.say(_typed_yes(ask, without))

    def refuse(self, ask):
        if (post := self.posts[ask.id]).buttons:
            self.server.click(post, "Refuse")
        else:
            self.say("no")

    def see_closed(self, ask, outcome):
        self.phone.sees_closed(self.posts[ask.id], outcome)

    def later(self, ask):
        if (post := self.posts[ask.id]).buttons:
            self.server.click(post, "Later")
        else:
            self.say("later")

    def see_review(self, heading):
        self.say("/review")
        self._review = self.phone.all_of(self.phone.review())
        assert heading in self._review
        return self._review

    def allow_parked(self, ask):
        self.say("yes " + re.search(rf"^(#\d+) {re.escape(ask.headline)}$", self._review, re.MULTILINE)[1])


def _typed_yes(ask, without):
    kept = [str(index + 1) for index in range(len(ask.calls)) if index not in without]
    return f"only {' '.join(kept)}" if without else "yes"
