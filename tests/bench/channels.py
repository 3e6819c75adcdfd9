"""How soon a mode change shows on every open surface, and what the channels cost when unset, idle and busy."""

import contextlib
import os
import queue
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict

import psutil

from tests.support.channels import SERVERS
from tests.support.desktop import Desktop, until
from tests.support.phone import Phone
from tests.support.terminal import JsonChat, Process
from tests.support.web_page import WebPage, chromium
from yologate.frontends.channels.accounts import variable
from yologate.frontends.control.address import dial
from yologate.frontends.control.client import SocketLink
from yologate.frontends.web.commands import OpenWeb
from yologate.protocol.commands import Open, Say, SetMode, Show

CHANGES = 20
UNSET = """
import sys, time, tracemalloc
import yologate.features.registry
from yologate.runtime.thread import RuntimeThread
runtime = RuntimeThread()
if sys.argv[1] == "memory":
    tracemalloc.start()
start = time.process_time()
from yologate.frontends.channels.feature import ChannelsFeature
assert not ChannelsFeature().starts_with_app(runtime.core.store)
print(tracemalloc.get_traced_memory()[0] / 1000 or (time.process_time() - start) * 1000)
runtime.close()
"""
# The frame after the switch has changed is the one that shows it.
WATCH_PAGE = """() => {
  window.nextChange = new Promise(done => new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => done(Date.now() / 1000));
  }).observe(document.querySelector(".to-yolo"), {attributeFilter: ["aria-pressed"]}));
}"""


def measure_unset():
    def run(what):
        return float(subprocess.run([sys.executable, "-c", UNSET, what], capture_output=True, check=True).stdout)

    cost = statistics.median(run("time") for _ in range(5))
    print(f"with no channel set up: {cost:.1f} ms of CPU at start, {run('memory'):.0f} kB")


class Spot:
    """A pixel of the screen that differs between the modes."""

    def __init__(self, desktop, window, height, change):
        self._root = desktop.display.screen().root
        area, looks = (window.x, window.y, window.width, height), []
        for yolo in (True, False):
            change(yolo)
            time.sleep(1)
            looks.append(self._read(*area))
        differing = [index for index, (one, other) in enumerate(zip(*looks, strict=True)) if one != other]
        y, x = divmod(differing[len(differing) // 2], window.width)
        self._place = window.x + x, window.y + y, 1, 1
        self._safe = self._read(*self._place)

    def _read(self, *area):
        from Xlib import X

        return list(memoryview(self._root.get_image(*area, X.ZPixmap, 0xFFFFFF).data).cast("I"))

    def shows(self, yolo):
        return (self._read(*self._place) != self._safe) == yolo


def note_modes(chat, heard):
    for line in chat.process.stdout:
        if '"type":"mode"' in line:
            heard.put(time.time())


def time_changes(change, spots, page, terminals):
    delays = defaultdict(list)
    for number in range(CHANGES):
        yolo = number % 2 == 0
        page.page.evaluate(WATCH_PAGE)
        time.sleep(0.2)
        start, waiting = time.time(), dict(spots)
        change(yolo)
        while waiting:
            assert time.time() < start + 30, f"{list(waiting)} never changed"
            for name in [name for name, spot in waiting.items() if spot.shows(yolo)]:
                delays[name].append(time.time() - start)
                del waiting[name]
            time.sleep(0.001)
        delays["web page"].append(page.page.evaluate("window.nextChange") - start)
        delays["terminals"].append(max(heard.get(timeout=30) for heard in terminals) - start)
    return ", ".join(f"{name} {statistics.median(it) * 1000:.0f} ({max(it) * 1000:.0f})" for name, it in delays.items())


def measure_modes(desktop, phone, folder, stack):
    def switch(yolo):
        phone.link.send(SetMode("feishu", yolo, via="tray"))

    phone.send(Show("feishu"))
    window = until(lambda: next((it for it in desktop.windows("Yologate") if it.width > 400), None))
    spots = {"tray icon": Spot(desktop, desktop.tray_icon(), 20, switch), "window": Spot(desktop, window, 45, switch)}
    page = WebPage(stack.enter_context(chromium()), phone.send(OpenWeb()), "feishu", hurried=False)
    terminals, made = [], 0
    for conversations, wanted in ((20, 1), (200, 10)):
        for number in range(made, made := conversations):
            phone.send(Open(f"other-{number}", folder))
            phone.send(Say("feishu", "/redo", "window"))
        while len(terminals) < wanted:
            terminals.append(heard := queue.Queue())
            chat = stack.enter_context(JsonChat(folder, "feishu"))
            threading.Thread(target=note_modes, args=(chat, heard), daemon=True).start()
            stack.callback(chat.kill)
        print(f"a mode change, {conversations} conversations, {wanted} terminals; median (worst) ms until drawn:")
        print("  switched locally:", time_changes(switch, spots, page, terminals))
        said = time_changes(lambda yolo: phone.server.say("/yolo" if yolo else "/safe", age=-6), spots, page, terminals)
        print("  typed in Feishu: ", said)


def measure_messages(phone, app):
    for count in (50, 500):
        before = sum(app.cpu_times()[:2])
        for _ in range(count):
            phone.say("/safe", group=f"busy {count}")
        cost = (sum(app.cpu_times()[:2]) - before) / count
        print(f"{count} messages, stored, acknowledged and answered: {cost * 1000:.1f} ms of CPU each")


def main():
    with contextlib.ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        desktop, server = stack.enter_context(Desktop()), stack.enter_context(SERVERS["feishu"]())
        os.environ.update(desktop.environment, HOME=home, YOLOGATE_HOME=f"{home}/data", LANG="C.UTF-8")
        os.environ[variable("feishu")] = server.account.secret
        # The window shows no conversation until a model is named. It is never called.
        os.environ.update(YOLOGATE_BASE_URL=server.url, YOLOGATE_MODEL="unused")
        measure_unset()
        app = psutil.Process(stack.enter_context(Process()).process.pid)
        desktop.tray_icon()
        time.sleep(2)
        before = app.memory_info().rss
        phone = Phone("feishu", server, stack.enter_context(contextlib.closing(SocketLink(dial())))).set_up().pair()
        print(f"Feishu, connected and paired: {(app.memory_info().rss - before) / 10**6:.0f} MB more")
        with contextlib.ExitStack() as surfaces:
            measure_modes(desktop, phone, f"{home}/Yologate", surfaces)
        measure_messages(phone, app)


if __name__ == "__main__":
    main()
