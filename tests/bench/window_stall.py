"""How long the window keeps the Qt thread, at worst, with the real runtime and a scripted model.

Run as `python -m tests.bench.window_stall`. A stall is the time between two ticks of a 1 ms timer.
"wall" is what a user feels, waits for the interpreter lock included; "cpu" is the Qt thread's own work.
With --targets, it gives the wall time of three of the scenarios as JSON.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication, QWidget

import yologate.features.registry  # noqa: F401
from tests.bench.added_time import make_project
from tests.support.desktop import Desktop
from tests.support.model_server import ScriptedModel, calls, says, sends
from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.frontends.qt.gc_freeze import shorten_collections
from yologate.frontends.qt.request_dialog import DialogQueue
from yologate.frontends.qt.theme import apply_theme
from yologate.frontends.qt.tray_status import TrayStatus
from yologate.frontends.qt.window.main_window import MainWindow
from yologate.protocol import commands, events
from yologate.runtime.thread import RuntimeThread
from yologate.store.store import Store

LIMIT_MS = 50
TARGETS = ("open a chat of 10,000 messages", "100 MB of output", "a deletion of 50,000 files")
MARKDOWN = """## A heading

Some **bold** words, `code`, a [link](http://localhost/) and 한국어와 中文. {filler}

- one
- two

```python
def add(a, b):
    return a + b
```

| a | b |
|---|---|
| 1 | 2 |

""".format(filler="Ordinary words follow. " * 10)


def seed(folder):
    with closing(Store()) as store, store.transaction():
        for name in [*(f"other-{number}" for number in range(10_000)), "huge", "long", "live"]:
            store.conversations.add(name, str(folder), name)
        for number in range(3334):
            store.history.add_event(events.Said(f"Message {number}", conversation="long"))
            store.history.add_event(events.Result(f"c{number}", "shell", "ok", "ls", "a\nb\n", conversation="long"))
            store.history.add_event(events.Reply(MARKDOWN, conversation="long"))
        store.history.add_event(events.Said("pasted " * 150_000, conversation="huge"))
        store.history.add_event(events.Reply(MARKDOWN * 2500, conversation="huge"))


def trickle(text, size):
    def chunk(delta, finish=None):
        return f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta, 'finish_reason': finish}]})}\n\n"

    parts = (chunk({"content": text[start : start + size]}) for start in range(0, len(text), size))
    return sends("".join(parts) + chunk({}, "stop") + "data: [DONE]\n\n")


def watch(script):
    """Advances `script` at each tick. Gives the longest wall and CPU time between two ticks, in ms."""
    loop, timer = QEventLoop(), QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    last, worst = [time.perf_counter(), time.thread_time()], [0.0, 0.0]

    def tick():
        now = [time.perf_counter(), time.thread_time()]
        worst[:] = [max(most, 1000 * (end - start)) for most, start, end in zip(worst, last, now, strict=True)]
        last[:] = now
        try:
            next(script)
        except BaseException as ending:
            loop.quit()
            if not isinstance(ending, StopIteration):
                raise

    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    return worst


class Scenarios:
    def __init__(self, window, bridge, model):
        self.window, self.bridge, self.model = window, bridge, model
        self.dialogs = DialogQueue(bridge, TrayStatus(bridge))
        self.is_idle = True
        bridge.happened.connect(self._on_event)

    def _on_event(self, event):
        self.is_idle |= isinstance(event, events.Idle)

    def rest(self):
        quiet = 0
        while quiet < 30:
            yield
            quiet = 0 if any(timer.isActive() for timer in self.timers()) else quiet + 1

    def timers(self):
        return self.window.chat.transcript.findChildren(QTimer, options=Qt.FindChildOption.FindDirectChildrenOnly)

    def show(self, conversation):
        self.window.present(conversation)
        while self.window.conversation != conversation or not self.window.chat.transcript.rows:
            yield
        yield from self.rest()

    def scroll_to_the_start(self):
        transcript = self.window.chat.transcript
        # Each exchange is a message, a step, three pieces of a reply and its foot.
        while len(transcript.rows) < 3334 * 6:
            transcript.bar.setValue(0)
            yield
        yield from self.rest()

    def drag(self):
        bar = self.window.chat.transcript.bar
        for step in range(100):
            bar.setValue(bar.maximum() * step // 100)
            yield
        yield from self.rest()

    def look_through(self, dialog):
        """Opens the request's details, and says yes."""
        yield from self.rest()
        dialog.view.calls[0].fold.click()
        yield from self.rest()
        self.bridge.send(commands.Answer(dialog.view.ask.id, True))
        while self.dialogs.dialog:
            yield

    def turn(self, step):
        self.model.script(step)
        self.is_idle = False
        self.bridge.send(commands.Say("live", "go"))
        while not self.is_idle:
            yield
            if dialog := self.dialogs.dialog:
                yield from self.look_through(dialog)
        yield from self.rest()


def measure(scenarios, only_targets):
    """Gives each scenario's name with its stalls."""
    # Loading the window, its fonts and the model's SDK is the cost of starting, and is listed apart.
    for name, script in {
        "(the first showing)": scenarios.show("live"),
        "(the first turn)": scenarios.turn(says(MARKDOWN)),
        "open a chat of 10,000 messages": scenarios.show("long"),
        "scroll to its start": scenarios.scroll_to_the_start(),
        "drag through all of it": scenarios.drag(),
        "open a 1 MB message and a 1 MB reply": scenarios.show("huge"),
        "drag through those": scenarios.drag(),
        "(back to the first chat)": scenarios.show("live"),
        "a reply in 50,000 deltas": scenarios.turn(trickle(MARKDOWN * 500, 4)),
        "a 1 MB reply at once": scenarios.turn(says(MARKDOWN * 2500)),
        "a 1 MB reply on one line": scenarios.turn(says("x" * 1_000_000)),
        "3,000,000 lines of output": scenarios.turn(calls(("shell", {"command": "seq 3000000"}))),
        "100 MB of output": scenarios.turn(calls(("shell", {"command": "yes A line of output. | head -c 100000000"}))),
        "a deletion of 50,000 files": scenarios.turn(calls(("shell", {"command": "rm -r many"}))),
    }.items():
        if not only_targets or name in TARGETS or name.startswith("("):
            start = time.perf_counter()
            yield name, *watch(script), time.perf_counter() - start


def report(scenarios):
    print(f"{'':44}{'wall ms':>9}{'cpu ms':>9}{'seconds':>9}{'widgets':>9}")
    is_within = True
    for name, wall, cpu, seconds in measure(scenarios, only_targets=False):
        widgets = len(scenarios.window.findChildren(QWidget))
        print(f"{name:44}{wall:9.0f}{cpu:9.0f}{seconds:9.1f}{widgets:9}", flush=True)
        is_within &= name.startswith("(") or wall <= LIMIT_MS
    return 0 if is_within else f"A stall was longer than {LIMIT_MS} ms."


def report_targets(scenarios):
    print(json.dumps({name: wall for name, wall, *_ in measure(scenarios, only_targets=True) if name in TARGETS}))


def main():
    with tempfile.TemporaryDirectory() as scratch, Desktop() as desktop, ScriptedModel() as model:
        folder = Path(scratch, "work")
        folder.mkdir()
        os.environ.update(desktop.environment, HOME=scratch, YOLOGATE_HOME=f"{scratch}/yologate")
        os.environ.update(YOLOGATE_BASE_URL=model.url, YOLOGATE_MODEL="scripted", YOLOGATE_API_KEY="")
        seed(folder)
        make_project(folder / "many", 50_000)
        shutil.rmtree(folder / "many" / ".git")
        shorten_collections()
        app = QApplication(["yologate"])
        apply_theme(app, "light")
        with closing(RuntimeThread()) as link:
            bridge = RuntimeBridge(link)
            scenarios = Scenarios(MainWindow(bridge), bridge, model)
            verdict = report_targets(scenarios) if "--targets" in sys.argv else report(scenarios)
            bridge.close()
        app.shutdown()
    return verdict


if __name__ == "__main__":
    sys.exit(main())
