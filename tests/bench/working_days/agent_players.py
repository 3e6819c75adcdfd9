"""Makes a day's calls through the real Claude Code or Codex, with its own tools, all in one turn."""

import contextlib
import os
import queue
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from tests.bench.working_days.players import MAX_QUESTIONS, Outcome
from tests.support.agents import AgentModel, agent_environment, call, headless, patch, shell
from yologate.frontends.control.address import dial
from yologate.frontends.control.client import SocketLink
from yologate.protocol.commands import Answer
from yologate.protocol.events import Ask

CALL_SECONDS = 30
MAX_CALLS = 1000
START_SECONDS = 1.5


class AgentPlayer:
    """Its model waits for each call that it is to make."""

    def __init__(self, folder, environment, is_guarded):
        self._folder, self._parts, self._background = folder, contextlib.ExitStack(), []
        self._calls, self._results, self._step, self._questions = queue.Queue(), queue.Queue(), {}, []
        self._model = self._parts.enter_context(AgentModel())
        own = agent_environment(self._model, Path.home())
        environment = environment | own | {"PATH": f"{environment['PATH']}:{own['PATH']}"}
        options = {"cwd": folder, "env": environment, "stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        if is_guarded:
            self._guard(options)
        self._model.script("all day", *[self._next_call] * MAX_CALLS)
        words = headless(self.name, "/yolo " * is_guarded + "Work all day")
        self._parts.callback(subprocess.Popen(words, stderr=subprocess.DEVNULL, **options).terminate)
        self._results.get(timeout=CALL_SECONDS)

    def _guard(self, options):
        yologate = [sys.executable, "-m", "yologate"]
        app = self._parts.enter_context(subprocess.Popen([*yologate, "serve"], stderr=subprocess.PIPE, **options))
        self._parts.callback(app.terminate)
        app.stderr.readline()
        subprocess.run([*yologate, "connect", self.name], check=True, **options)
        self._link = self._parts.enter_context(contextlib.closing(SocketLink(dial())))
        self._link.watch(self._say_yes)

    def _say_yes(self, event):
        if isinstance(event, Ask):
            self._questions.append(event.headline)
            also = self._step.get("also") if self._step.get("also") in event.offers else ""
            self._link.send(Answer(event.id, len(self._questions) <= MAX_QUESTIONS, also=also))

    def _next_call(self, results):
        self._results.put(results[-1] if results else "")
        return self._calls.get()

    def _make(self, made):
        self._calls.put(made)
        return self._results.get(timeout=CALL_SECONDS)

    def call(self, step):
        """A step can also name one of the agent's own tools, and then has that tool's arguments."""
        self._step, self._questions = step, []
        play = getattr(self, f"_{step['tool']}", None)
        outcome = play(**step["arguments"]) if play else self._use(call(step["tool"], **step["arguments"]))
        outcome.questions = self._questions
        return outcome

    def _shell(self, command, background=False, timeout_seconds=None):
        if background:
            outcome, id = self._start(command)
            self._background.append(id)
            return outcome
        self._background += [None] * (command.rstrip().endswith("&") or "&\n" in command)
        return self._run(command)

    def _stop_process(self, id):
        found = self._background[int(id[1:]) - 1]
        outcome = self._stop(found) if found else Outcome("Nothing is running.", failed=True)
        time.sleep(0.5)
        return outcome

    def _path(self, path):
        return Path(os.path.normpath(self._folder / path))

    def close(self):
        self._parts.close()


class ClaudeCode(AgentPlayer):
    name = "claude"

    def _use(self, made):
        output, messages = self._make(made), self._model.requests[-1]["messages"]
        blocks = [block for it in messages if isinstance(it["content"], list) for block in it["content"]]
        return Outcome(output, [it for it in blocks if it["type"] == "tool_result"][-1].get("is_error", False))

    def _run(self, command):
        return self._use(shell(command))

    def _start(self, command):
        outcome = self._use(shell(command, run_in_background=True))
        time.sleep(START_SECONDS)
        return outcome, (found := re.search(r"with ID: (\w+)", outcome.output)) and found[1]

    def _stop(self, id):
        return self._use(call("TaskStop", task_id=id))

    def _read_file(self, path):
        return self._use(call("Read", file_path=str(self._path(path))))

    def _change(self, tool, path, **arguments):
        # It changes no file that it has not read.
        if self._path(path).exists():
            self._read_file(path)
        return self._use(call(tool, file_path=str(self._path(path)), **arguments))

    def _write_file(self, path, content):
        return self._change("Write", path, content=content)

    def _edit_file(self, path, old, new):
        return self._change("Edit", path, old_string=old, new_string=new)


class Codex(AgentPlayer):
    name = "codex"

    def _use(self, made):
        head, _, output = self._make(made).partition("Output:\n")
        self._session = (found := re.search(r"running with session ID (\d+)", head)) and int(found[1])
        return Outcome(output or head, not self._session and not re.search(r"(with code|Exit code:) 0\b", head))

    def _run(self, command):
        outcome, deadline = self._use(shell(command)), time.monotonic() + CALL_SECONDS
        while self._session and time.monotonic() < deadline:
            more = self._use(call("write_stdin", session_id=self._session, chars=""))
            outcome = Outcome(outcome.output + more.output, more.failed)
        return Outcome(outcome.output, outcome.failed or bool(self._session))

    def _start(self, command):
        return self._use(shell(command, yield_time_ms=int(START_SECONDS * 1000))), self._session

    def _stop(self, id):
        return Outcome(self._use(call("write_stdin", session_id=id, chars="\x03")).output, bool(self._session))

    def _read_file(self, path):
        return self._run(f"cat {shlex.quote(str(self._path(path)))}")

    def _write_file(self, path, content):
        return self._use(patch(f"*** Add File: {self._path(path)}\n{_marked('+', content)}"))

    def _edit_file(self, path, old, new):
        text = self._path(path).read_text() if self._path(path).exists() else ""
        if not (found := re.search(rf"(?m)^.*?{re.escape(old.removesuffix(chr(10)))}.*\n?", text)):
            return Outcome("The text is not there.", failed=True)
        lines = _marked("-", found[0]) + _marked("+", found[0].replace(old, new))
        return self._use(patch(f"*** Update File: {self._path(path)}\n@@\n{lines}"))


def _marked(mark, text):
    return "".join(f"{mark}{line}\n" for line in text.splitlines())


AGENTS = {player.name: player for player in (ClaudeCode, Codex)}
