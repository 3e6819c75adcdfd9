"""How soon the tray app reacts on the test desktop: to the hotkey, and with the dialog for a request.

`python -m tests.bench.desktop`
"""

import contextlib
import itertools
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.bench.added_time import make_project, milliseconds
from tests.bench.contenders import Model, Yologate, soon
from tests.bench.table import Table
from tests.support.chat import prose
from tests.support.desktop import HEIGHT, WIDTH, Desktop, Window
from tests.support.model_server import calls
from yologate.approval.pending_requests import EXPIRY_SECONDS
from yologate.protocol.commands import Answer, Stop
from yologate.protocol.events import Ask, Idle, Mode

HOTKEY_MS, DIALOG_MS = 20, 100
COLOURS_OF_TEXT = 8


@contextlib.contextmanager
def busy_turn(app, model):
    """Searches, commands and long replies, one after the other with no wait for the model."""
    work = (
        calls(("search_files", {"text": f"File {step}"}), ("shell", {"command": f"seq {step} 9000"}), text="So. " * 999)
        for step in itertools.count()
    )
    model.play(work)
    chat = app.chat("busy")
    # In yolo or not, a long turn pauses to ask whether it may go on.
    stop = app.link.watch(lambda event: isinstance(event, Ask) and app.link.send(Answer(event.id, True)), "busy")
    chat.tell("Carry on with the work")
    yield
    steps = len(model.away)
    app.desktop.until(lambda: len(model.away) > steps, "the busy turn's next step")
    stop()
    chat.send(Stop("busy"))
    chat.until(Idle)
    model.play(())


def hotkey_time(app):
    app.say("main", "/yolo")
    time.sleep(0.05)
    app.forget_presses()
    taken = milliseconds(app.press_hotkey)
    if app.chat("main").until(Mode).yolo:
        raise SystemExit("The hotkey left yolo on.")
    return taken


def dialog_time(app):
    """From the making of the request until the dialog's words are on the screen, whose middle is blank before."""
    desktop, chat = app.desktop, app.chat("asking")
    middle = Window(0, "", "", WIDTH // 2 - 250, HEIGHT // 2 - 40, 100, 80)
    soon(lambda: len(desktop.colours(middle)) < COLOURS_OF_TEXT)
    chat.tell("!rm diary.txt")
    soon(lambda: len(desktop.colours(middle)) >= COLOURS_OF_TEXT)
    shown, ask = time.time(), chat.until(Ask)
    desktop.window("needs your answer")
    chat.answer(ask, False)
    return (shown - (ask.expires - EXPIRY_SECONDS)) * 1000


def measure_reactions(table, app, model):
    make_project(app.work, 1000)
    (app.work / "diary.txt").write_text(prose("today"))
    app.tries_hotkey = True
    with app.running():
        time.sleep(0.5)
        table.row("request to dialog shown, the first time", "ms", dialog_time(app), limit=DIALOG_MS)
        app.say("first", "Hello")
        for when, meanwhile in (("", contextlib.nullcontext()), (", during a busy turn", busy_turn(app, model))):
            with meanwhile:
                hotkey = statistics.median(hotkey_time(app) for _ in range(20))
                dialog = statistics.median(dialog_time(app) for _ in range(9))
            table.row(f"hotkey to safe mode stored{when}", "ms", hotkey, limit=HOTKEY_MS)
            table.row(f"request to dialog shown{when}", "ms", dialog, limit=DIALOG_MS)


def main():
    with tempfile.TemporaryDirectory() as scratch, Desktop() as desktop, Model() as model:
        measure_reactions(table := Table(), Yologate(Path(scratch, "home"), desktop, model), model)
    return table.verdict()


if __name__ == "__main__":
    sys.exit(main())
