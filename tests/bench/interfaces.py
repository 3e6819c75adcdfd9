"""A turn and a mode change with an empty and a large history, and each command as a whole process.

`python -m tests.bench.interfaces`
"""

import contextlib
import os
import statistics
import tempfile
from pathlib import Path

from tests.bench.added_time import milliseconds
from tests.support.chat import Chat
from tests.support.model_server import ScriptedModel
from tests.support.terminal import Server, yologate
from yologate.protocol.commands import SetMode
from yologate.protocol.events import Said
from yologate.protocol.model import Message
from yologate.runtime.thread import RuntimeThread
from yologate.store.store import Store

LARGE = 10_000
COMMANDS = [
    ["status", "--json"],
    ["safe"],
    ["log"],
    ["check", "phrase", "stop asking me"],
    ["check", "command", "rm notes.txt"],
    ["exec", "cat notes.txt"],
]


def median(runs, action, *arguments):
    return f"{statistics.median(milliseconds(action, *arguments) for _ in range(runs)):.1f} ms"


def fill(root, conversations, messages):
    with contextlib.closing(Store()) as store, store.transaction():
        for id in ("main", *map(str, range(conversations))):
            store.conversations.add(id, str(root), f"Conversation {id}")
        for number in range(messages):
            text = f"Message {number}. " * 10
            store.history.add_message("main", Message("assistant" if number % 2 else "user", text))
            store.history.add_event(Said(text, conversation="main"))


def measure_runtime(root):
    with contextlib.closing(RuntimeThread()) as link:
        chat = Chat(link, root)
        turn = median(30, chat.say, "Hello")
        return turn, median(30, lambda: [chat.send(SetMode("main", yolo)) for yolo in (True, False)])


def main():
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        root = Path(scratch, "work")
        root.mkdir()
        (root / "notes.txt").write_text("Notes\n")
        os.environ.update(HOME=f"{scratch}/home", YOLOGATE_BASE_URL=model.url, YOLOGATE_MODEL="scripted")
        os.mkdir(os.environ["HOME"])
        print("| stored | one turn | yolo on and off |\n| --- | --- | --- |")
        for name, sizes in {"nothing": (0, 0), "messages": (0, LARGE), "conversations": (LARGE, 0)}.items():
            os.environ["YOLOGATE_HOME"] = f"{scratch}/{name}"
            fill(root, *sizes)
            print(f"| {max(sizes) or ''} {name} | {' | '.join(measure_runtime(root))} |")
        print(f"\n| command | no app | app running | with {LARGE:,} conversations |\n| --- | --- | --- | --- |")
        for command in COMMANDS:
            times = []
            for name, app in (("nothing", contextlib.nullcontext), ("nothing", Server), ("conversations", Server)):
                os.environ["YOLOGATE_HOME"] = f"{scratch}/{name}"
                with app():
                    times.append(median(7, lambda: yologate(*command, cwd=root).check_returncode()))  # noqa: B023
            print(f"| `{' '.join(command)}` | {' | '.join(times)} |", flush=True)


if __name__ == "__main__":
    main()
