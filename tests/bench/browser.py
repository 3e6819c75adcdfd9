"""Time of the web tools through a conversation, beside bare Playwright: `python -m tests.bench.browser`."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.browser import Site, Visit, click, fill, step
from tests.support.model_server import ScriptedModel
from yologate.features.browser.executable import find_browser
from yologate.runtime.thread import RuntimeThread

ROUNDS = 3


def page(rows):
    """With a script for every ten rows."""
    table = "".join(f"<tr><td>Item {it}<td>{it * 7}<td><a href=/item/{it}>Open</a>" for it in range(rows))
    scripts = "".join(f"<script src=/{it}.js></script>" for it in range(rows // 10))
    form = "<form method=post action=/claim><input name=total aria-label=Total><button>Submit</button></form>"
    return f"<title>List</title>{form}<table>{table}</table>{scripts}"


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def bare(url):
    """Seconds to open and read, and the length of what is read."""
    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=find_browser()).new_page()
        times = [timed(lambda: (tab.goto(url), tab.aria_snapshot(mode="ai"))) for _ in range(ROUNDS)]
        return statistics.median(times), len(tab.aria_snapshot(mode="ai"))


def measure(visit, site, rows):
    site.pages = {"/": page(rows)} | {f"/{it}.js": f"// {'word ' * 4000}" for it in range(rows // 10)}
    moves = {
        "fetch": lambda: visit.do(("fetch", {"url": site.url})),
        "open": lambda: visit.do(step("open", url=site.url)),
        "type": lambda: visit.do(fill("Total", "120.50")),
        "submit": lambda: visit.answer(visit.do(click("Submit")), True),
    }
    rounds = [[timed(move) for move in moves.values()] for _ in range(ROUNDS)]
    assert set(visit.statuses) == {"ok"}, visit.outputs[-4:]
    times = ", ".join(f"{name} {statistics.median(it):.2f} s" for name, *it in zip(moves, *rounds, strict=True))
    seconds, length = bare(site.url)
    print(f"{rows} rows: {times}; bare Playwright opens in {seconds:.2f} s")
    if "[Page 1 of" not in (text := visit.outputs[-3]):
        print(f"  the page is {len(text):,} characters; Playwright's own snapshot is {length:,}")


def main():
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model, Site() as site:
        os.environ.update(HOME=folder, YOLOGATE_HOME=f"{folder}/data", YOLOGATE_BASE_URL=model.url, YOLOGATE_MODEL="m")
        (work := Path(folder, "work")).mkdir()
        link = RuntimeThread()
        try:
            visit = Visit(link, model, work)
            visit.say("hello")
            print(f"first open, with the browser's start: {timed(lambda: visit.do(step('open', url=site.url))):.2f} s")
            for rows in (200, 2000):
                measure(visit, site, rows)
        finally:
            link.close()


if __name__ == "__main__":
    main()
