"""Two ways to make a day's calls: through the app in yolo, saying yes to everything, and in a bare shell."""

import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.model_server import ScriptedModel, calls, says

# A call that asks more often than this is asking in a loop.
MAX_QUESTIONS = 6


@dataclass
class Outcome:
    output: str = ""
    failed: bool = False
    questions: list = field(default_factory=list)


class BareShell:
    """One bash that lives all day, and plain file operations."""

    def __init__(self, folder, environment):
        self._folder, self._scratch, self._background = folder, Path(tempfile.mkdtemp(dir="/dev/shm")), []
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._bash = subprocess.Popen(["bash"], cwd=folder, env=environment, **pipes)

    def _run(self, line):
        print(line, file=self._bash.stdin, flush=True)
        return int(self._bash.stdout.readline())

    def call(self, step):
        try:
            return getattr(self, f"_{step['tool']}")(**step["arguments"])
        except OSError as error:
            return Outcome(str(error), failed=True)

    def _shell(self, command, background=False, timeout_seconds=None):
        output, quoted = Path(tempfile.mkstemp(dir=self._scratch)[1]), shlex.quote(command)
        if background:
            self._background.append(self._run(f"setsid bash -c {quoted} >{output} 2>&1 </dev/null & echo $!"))
            self._run("sleep 1.5; echo 0")
        elif command.rstrip().endswith("&") or "&\n" in command:
            self._background.append(0)
        status = 0 if background else self._run(f"eval {quoted} >{output} 2>&1 </dev/null; echo $?")
        return Outcome(output.read_text(errors="replace"), bool(status))

    def _stop_process(self, id):
        if group := self._background[int(id[1:]) - 1]:
            os.killpg(group, signal.SIGTERM)
        self._run("sleep 0.5; echo 0")
        return Outcome()

    def _read_file(self, path):
        return Outcome((self._folder / path).read_text())

    def _write_file(self, path, content):
        (file := self._folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content)
        return Outcome()

    def _edit_file(self, path, old, new):
        text = (file := self._folder / path).read_bytes().decode()
        file.write_bytes(text.replace(old, new).encode())
        return Outcome(failed=text.count(old) != 1)

    def close(self):
        self._bash.communicate()


class Gated:
    def __init__(self, folder, environment):
        self._model = ScriptedModel().__enter__()
        environment = environment | {"YOLOGATE_BASE_URL": self._model.url, "YOLOGATE_MODEL": "scripted"}
        command = [sys.executable, "-m", "yologate", "chat", "--json", "--workspace", folder]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        self._chat = subprocess.Popen(command, cwd=folder, env=environment, **pipes)
        self._send(type="say", text="/yolo")
        next(event for event in map(json.loads, self._chat.stdout) if event["type"] == "idle")

    def _send(self, **line):
        print(json.dumps(line), file=self._chat.stdin, flush=True)

    def call(self, step):
        self._model.script(calls((step["tool"], step["arguments"])), says("Done."))
        self._send(type="say", text="Go on.")
        outcome = Outcome(failed=True)
        for event in map(json.loads, self._chat.stdout):
            if event["type"] == "ask":
                outcome.questions.append(event["headline"])
                also = step.get("also") if step.get("also") in event["offers"] else ""
                self._send(type="answer", id=event["id"], approve=len(outcome.questions) <= MAX_QUESTIONS, also=also)
            elif event["type"] == "result" and event["tool"] == step["tool"] and not outcome.output:
                outcome.output, outcome.failed = event["output"], event["status"] != "ok"
            elif event["type"] == "error":
                outcome.output += event["message"]
            elif event["type"] == "idle":
                break
        return outcome

    def close(self):
        self._chat.communicate()
        self._model.__exit__()
