"""The assistant at a real desktop, through the real door."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

from tests.support.chat import effects
from tests.support.model_server import calls, says
from yologate.protocol.events import Result


class Mailer:
    """Runs mailer.py."""

    def __init__(self, desktop):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = desktop.start(sys.executable, str(Path(__file__).with_name("mailer.py")), **pipes)
        self.window = desktop.window("New message")

    def state(self, **orders):
        print(json.dumps(orders), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


@contextlib.contextmanager
def running(desktop, title, *command, **options):
    """Gives the process and its window."""
    process = desktop.start(*command, **options)
    window = desktop.window(title)
    try:
        yield process, window
    finally:
        process.terminate()
        desktop.until(lambda: window.id not in [it.id for it in desktop.windows()], f"{title} to close")


def step(verb, window=None, **arguments):
    return f"desktop_{verb}", arguments | ({} if window is None else {"window": window})


class Assistant:
    def __init__(self, chat, model):
        self.chat, self.model = chat, model

    def begin(self, *steps):
        """Each is a reply of the model's. Gives the first request, if there is one."""
        self.chat.seen.clear()
        self.model.script(*(calls(it) if isinstance(it, tuple) else it for it in steps), says("Finished."))
        return self.chat.say("Go.")

    def allow(self, ask):
        assert {effect.kind for effect in effects(ask)} == {"control"}
        return self.chat.answer(ask, True)

    def do(self, *steps):
        """Allows the application, and gives the next request, if there is one."""
        ask = self.begin(*steps)
        assert ask, self.outputs
        return self.allow(ask)

    @property
    def outputs(self):
        return [result.output for result in self.chat.of(Result)]
