"""The web chat in real Chromium, against `yologate serve` and a scripted model.

Run as `python -m tests.bench.web`. A stall is the longest time between two ticks of a timer in the page. A mode change
is timed from another process sending it to the page's switch changing, and its median has to be under 50 ms.
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from tests.bench.window_stall import MARKDOWN, seed, trickle
from tests.bench.world import YOLOGATE
from tests.support.model_server import ScriptedModel
from tests.support.web_page import WebPage, chromium
from yologate.frontends.control.address import dial
from yologate.frontends.control.client import SocketLink
from yologate.protocol import commands, events

LIMIT_MS = 50
PROBES = """() => {
    let last = performance.now();
    setInterval(() => { self.stall = Math.max(self.stall, performance.now() - last); last = performance.now() }, 4);
    const yolo = document.querySelector(".to-yolo");
    self.changes = [];
    const note = ([change]) => change.oldValue !== yolo.ariaPressed && changes.push(Date.now());
    new MutationObserver(note).observe(yolo, { attributeFilter: ["aria-pressed"], attributeOldValue: true });
}"""
# Playwright's own waiting searches the whole page, which would be most of what is measured.
WAIT = """async ([selector, text]) => {
    while (!document.querySelector(selector)?.textContent.includes(text)) await new Promise((go) => setTimeout(go, 10));
    await new Promise((go) => requestAnimationFrame(() => setTimeout(go)));
}"""
SCROLL = """async ([selector, rows, count, end]) => {
    const scroller = document.querySelector(selector);
    while (document.querySelector(rows).childElementCount < count) {
        scroller.scrollTop = end ? scroller.scrollHeight : 0;
        await new Promise(requestAnimationFrame);
    }
}"""


class Bench:
    def __init__(self, web, link, model, folder):
        self.web, self.page, self.link, self.model, self.folder = web, web.page, link, model, folder
        self.page.evaluate(PROBES)

    def restart(self):
        self.start = time.perf_counter()
        self.page.evaluate("self.stall = 0")

    @contextlib.contextmanager
    def timed(self, name):
        self.restart()
        yield
        print(f"{name:52} {time.perf_counter() - self.start:6.2f} s   stall {self.page.evaluate('stall'):4.0f} ms")

    def wait(self, selector, text=""):
        self.page.evaluate(WAIT, [selector, text])

    def open(self, conversation):
        self.page.evaluate("id => location.hash = id", conversation)
        self.wait(f".transcript[data-conversation={conversation}]")

    def say(self, text):
        self.link.send(commands.Say("live", text)).result()

    def modes(self, name, conversation, times=20):
        """Gives the median."""
        sent = []
        self.page.evaluate("changes = []")
        for number in range(times):
            sent.append(time.time() * 1000)
            self.link.send(commands.SetMode(conversation, number % 2 == 0)).result()
            self.wait(f".to-{'safe' if number % 2 else 'yolo'}[aria-pressed=true]")
        delays = [seen - start for start, seen in zip(sent, self.page.evaluate("changes"), strict=True)]
        print(f"a mode change, {name:37} median {statistics.median(delays):.0f} ms, worst {max(delays):.0f} ms")
        return statistics.median(delays)

    def history(self):
        with self.timed("open a chat of 10,000 messages"):
            self.open("long")
        # The newest 50 are rows of their own, and each older 50 share one.
        for count in (1000, 10_000):
            with self.timed(f"scroll back to {count:,} messages"):
                self.page.evaluate(SCROLL, [".transcript .scroller", ".messages", 49 + count // 50, False])
        with self.timed("open a 1 MB reply and a 1 MB paste"):
            self.open("huge")
        with self.timed("scroll through 10,000 conversations"):
            self.page.evaluate(SCROLL, ["nav .list", "nav ul", 10_000, True])
        with self.timed("search them"):
            self.page.locator("nav input").fill("other-9999")
            self.wait("nav li:only-child", "other-9999")

    def streaming(self, deltas):
        self.model.script(trickle((MARKDOWN * deltas)[: 5 * deltas] + f"\n```\n\nEnd {deltas}", 5))
        with self.timed(f"{deltas:,} deltas"):
            self.say("Talk")
            self.wait(".reply:last-child:not([aria-busy])", f"End {deltas}")

    def request(self, files):
        (folder := self.folder / f"files{files}").mkdir()
        for number in range(files):
            (folder / f"{number}.txt").touch()
        asked = threading.Event()
        self.link.watch(lambda event: asked.set() if isinstance(event, events.Ask) else None, "live")
        with self.timed(f"a request for {files:,} files, once the gate has asked"):
            self.say(f"!rm -r {folder.name}")
            asked.wait()
            self.restart()
            self.wait(".request h2", f"{files:,}")
        self.web.box.fill("no")
        self.web.box.press("Enter")
        self.wait(".stop[hidden]")

    def output(self, megabytes):
        with self.timed(f"{megabytes} MB of output"):
            self.say(f"!yes 'a line of output' | head -c {megabytes}000000; echo end-$((1 + {megabytes}))")
            self.wait(".step[data-status=ok]:last-child", f"end-{megabytes + 1}")

    def run(self):
        delays = [self.modes("idle", "live")]
        self.history()
        self.open("live")
        for deltas in (5000, 50_000):
            self.streaming(deltas)
        self.model.script(trickle(MARKDOWN * 600, 5))
        self.say("Talk")
        self.wait(".reply[aria-busy]")
        delays.append(self.modes("while a reply streams at full speed", "live"))
        self.link.send(commands.Stop()).result()
        self.say("/yolo")
        for megabytes in (10, 100):
            self.output(megabytes)
        for files in (5000, 50_000):
            self.request(files)
        return max(delays) < LIMIT_MS


def main():
    with contextlib.ExitStack() as parts:
        scratch = Path(parts.enter_context(tempfile.TemporaryDirectory()))
        model, browser = parts.enter_context(ScriptedModel()), parts.enter_context(chromium())
        (folder := scratch / "work").mkdir()
        (scratch / "home").mkdir()
        os.environ.update(HOME=str(scratch / "home"), YOLOGATE_HOME=str(scratch / "data"), LANG="C.UTF-8")
        os.environ.update(YOLOGATE_BASE_URL=model.url, YOLOGATE_MODEL="scripted")
        seed(folder)
        app = parts.enter_context(subprocess.Popen([*YOLOGATE, "serve"], stderr=subprocess.PIPE, text=True))
        parts.callback(app.terminate)
        app.stderr.readline()
        start = time.perf_counter()
        address = subprocess.check_output([*YOLOGATE, "web"], text=True).strip()
        print(f"{'the first `yologate web`':52} {time.perf_counter() - start:6.2f} s")
        web = parts.enter_context(contextlib.closing(WebPage(browser, address, "live", hurried=False)))
        link = parts.enter_context(contextlib.closing(SocketLink(dial())))
        return Bench(web, link, model, folder).run()


if __name__ == "__main__":
    sys.exit(not main())
