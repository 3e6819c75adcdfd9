"""Yologate and CliGate as separate processes, each driven over one open connection as its own chat page does."""

import contextlib
import http.client
import json
import os
import queue
import secrets
import select
import socket
import subprocess
import sys
import threading
import time
import uuid

import psutil
from Xlib import XK, X

from tests.support.chat import Chat
from tests.support.model_server import ScriptedModel, says, sends
from yologate.frontends.control.address import dial
from yologate.frontends.control.client import SocketLink
from yologate.protocol.commands import GetOverview
from yologate.protocol.events import Error, Said, WentSafe
from yologate.protocol.model import Message
from yologate.store.store import Store

POLL_SECONDS = 0.002
GIVE_UP_SECONDS = 60


def soon(look):
    deadline = time.monotonic() + GIVE_UP_SECONDS
    while not (found := look()):
        if time.monotonic() > deadline:
            raise SystemExit(f"Gave up waiting for {look}.")
        time.sleep(POLL_SECONDS)
    return found


def message_text(number):
    return f"Message {number}. " * 10


def press_hotkey(desktop):
    codes = [desktop.display.keysym_to_keycode(key) for key in (XK.XK_Control_L, XK.XK_Alt_L, XK.XK_Shift_L, XK.XK_s)]
    for event in (X.KeyPress, X.KeyRelease):
        for code in codes:
            desktop.display.xtest_fake_input(event, code)
    desktop.display.flush()


class _Arrivals:
    """Takes the place of the model's list of what it heard, which is added to before a body is read."""

    def append(self, _request):
        self.latest = time.perf_counter()


class Model(ScriptedModel):
    """Notes how long each of its tool calls stayed away, so that its own time counts against nobody."""

    def __init__(self):
        super().__init__()
        self.heard, self.has_ended = _Arrivals(), threading.Event()
        self.respond = self._next
        self.play(())

    def play(self, steps):
        self._coming, self._is_out, self.away = iter(steps), False, []

    def _next(self, body):
        self.requests.clear()
        if "tools" not in body:
            # After a task, CliGate asks what is worth remembering.
            return _in_one_piece(says('{"shouldRemember": false}'))
        self.last = body
        if self._is_out:
            self.away.append((self.heard.latest - self.wrote_at) * 1000)
        step = next(self._coming, None) or says("Done.")
        if not step.calls:
            self.has_ended.set()
        self._is_out = True
        return step if body.get("stream") else _in_one_piece(step)


def _in_one_piece(step):
    wanted = [
        {"id": f"call_{secrets.token_hex(6)}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for name, arguments in step.calls
    ]
    message = {"role": "assistant", "content": step.text} | ({"tool_calls": wanted} if wanted else {})
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if wanted else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return sends(json.dumps({"id": "chatcmpl", "choices": [choice], "usage": usage}), "application/json")


class Program:
    """With a throwaway home folder, and none of this process's environment but what `variables` gives."""

    def __init__(self, command, home, **variables):
        home.mkdir()
        self.home, self.work = home, home / "work"
        self.work.mkdir()
        self._command = command
        self._environment = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": str(home)} | variables

    @contextlib.contextmanager
    def running(self):
        """Gives the seconds from its launch until it was ready."""
        quiet = dict.fromkeys(("stdin", "stdout"), subprocess.DEVNULL)
        with contextlib.ExitStack() as self._stack, (self.home / "errors").open("w") as errors:
            start = time.perf_counter()
            process = subprocess.Popen(self._command, env=self._environment, cwd=self.work, stderr=errors, **quiet)
            self.process = psutil.Process(process.pid)
            try:
                self._wait_until_ready()
                yield time.perf_counter() - start
            finally:
                self._stack.close()
                for each in self._family():
                    with contextlib.suppress(psutil.NoSuchProcess):
                        each.terminate()
                process.wait(GIVE_UP_SECONDS)

    def _family(self):
        return [self.process, *self.process.children(recursive=True)]

    def memory(self):
        """Resident and proportional size in MiB, its children included."""
        sizes = [process.memory_full_info() for process in self._family()]
        return sum(size.rss for size in sizes) / 2**20, sum(size.pss for size in sizes) / 2**20

    def wake_ups(self):
        threads = [thread for process in self._family() for thread in process.threads()]
        return sum(psutil.Process(thread.id).num_ctx_switches().voluntary for thread in threads)


class TrayProgram(Program):
    def __init__(self, command, home, desktop, **variables):
        super().__init__(command, home, **variables, **desktop.environment)
        self.desktop = desktop
        self._panel = desktop.display.create_resource_object("window", desktop.window("panel").id)

    @contextlib.contextmanager
    def running(self):
        soon(lambda: not self._has_icon())
        with super().running() as seconds:
            yield seconds

    def _has_icon(self):
        return any(window.program != "trayer" for window in self.desktop.visible_below(self._panel))

    def _wait_until_ready(self):
        soon(self._has_icon)


class Yologate(TrayProgram):
    shell = "shell"

    def __init__(self, home, desktop, model, options=("--hidden",)):
        self._data = str(home / "yologate")
        variables = {"YOLOGATE_HOME": self._data, "YOLOGATE_BASE_URL": model.url, "YOLOGATE_MODEL": "scripted"}
        super().__init__([sys.executable, "-m", "yologate", *options], home, desktop, **variables)
        self.tries_hotkey, self.connects = False, True

    def _wait_until_ready(self):
        os.environ["YOLOGATE_HOME"] = self._data
        super()._wait_until_ready()
        if not self.connects:
            return
        self.link = self._stack.enter_context(contextlib.closing(SocketLink(soon(dial))))
        self._chats, self._went_safe = {}, queue.Queue()
        self.link.watch(lambda event: isinstance(event, WentSafe) and self._went_safe.put(event), "")
        self.link.send(GetOverview()).result()
        # Ever more seldom, so that presses do not pile up on a busy machine.
        if self.tries_hotkey and not any(self.press_hotkey(0.005 * 1.5**number) for number in range(22)):
            raise SystemExit("The hotkey does not work.")

    def press_hotkey(self, seconds=GIVE_UP_SECONDS):
        """Returns once the app says that everything is safe, which it does after it has stored that."""
        press_hotkey(self.desktop)
        with contextlib.suppress(queue.Empty):
            return self._went_safe.get(timeout=seconds)

    def forget_presses(self):
        self._went_safe = queue.Queue()

    def chat(self, id):
        if id not in self._chats:
            self._chats[id] = Chat(self.link, self.work, id)
        return self._chats[id]

    def say(self, id, text):
        chat = self.chat(id)
        if chat.say(text) or chat.of(Error) or set(chat.statuses) - {"ok"}:
            raise SystemExit(f"Yologate: {chat.seen[-3:]}")
        chat.seen.clear()

    def fill(self, id, conversations, messages):
        os.environ["YOLOGATE_HOME"] = self._data
        with contextlib.closing(Store()) as store, store.transaction():
            for number in range(conversations):
                store.conversations.add(str(number), str(self.work), f"Conversation {number}")
            for number in range(messages):
                store.history.add_message(id, Message("assistant" if number % 2 else "user", message_text(number)))
                store.history.add_event(Said(message_text(number), conversation=id))


class CliGate(Program):
    shell = "run_shell_command"

    def __init__(self, home, command, model):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        super().__init__(command, home, PORT=str(self._port))
        self._model = model
        with self.running():
            # One of its providers that speak OpenAI's chat completions.
            key = self._ask("/api/keys", {"type": "qwen", "name": "scripted", "apiKey": "none", "baseUrl": model.url})
            bound = {"type": "api-key", "id": key["id"], "model": "scripted"}
            self._ask("/api/assistant/agent-binding", {"enabled": True, "boundCredential": bound})

    def _ask(self, path, body=None):
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        # It hangs up on a connection that has been idle for some seconds.
        if select.select([self._http.sock], [], [], 0)[0]:
            self._http.close()
        self._http.request(method, path, content, {"Content-Type": "application/json"})
        with self._http.getresponse() as response:
            if response.status != 200:
                raise SystemExit(f"CliGate, {path}: {response.read()[:500]}")
            return json.load(response)

    def _wait_until_ready(self):
        self._http = self._stack.enter_context(contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port)))

        def connect():
            with contextlib.suppress(ConnectionError):
                self._http.connect()
                return True

        soon(connect)
        self._ask("/health")

    def say(self, id, text):
        self._model.has_ended.clear()
        result = self._ask("/api/chat/agent-message", {"sessionId": id, "input": text, "cwd": str(self.work)})["result"]
        if not result.get("assistantRun"):
            return
        # Asked only once the model has had its last word, so that asking takes none of its time.
        self._model.has_ended.wait(GIVE_UP_SECONDS)

        def has_answered():
            shown = self._ask(f"/api/chat/sessions/{id}")["session"]["uiChatMessages"][-1:]
            return [it for it in shown if it["assistantRunId"] == result["assistantRun"]["id"]]

        if (answer := soon(has_answered)[0])["runStatus"] != "completed":
            raise SystemExit(f"CliGate: {str(answer)[:500]}")

    def fill(self, id, conversations, messages):
        """Multiplies what it stored for the conversation's first exchange."""
        folder = self.home / ".cligate" / "agent-channels"
        stored = json.loads((folder / "conversations.json").read_text())
        first = next(it for it in stored["conversations"] if it["externalConversationId"] == id)
        # Without its messages, as Yologate's are.
        bare = first | {"metadata": {"assistantCore": first["metadata"]["assistantCore"]}}
        stored["conversations"] += [
            bare | {"id": str(uuid.uuid4()), "externalConversationId": str(number)} for number in range(conversations)
        ]
        (folder / "conversations.json").write_text(json.dumps(stored))
        lines = [json.loads(line) for line in (folder / "deliveries.jsonl").read_text().splitlines()]
        exchange = [next(it for it in lines if it["direction"] == way) for way in ("inbound", "outbound")]
        with (folder / "deliveries.jsonl").open("a") as file:
            for number in range(messages):
                line = exchange[number % 2] | {"id": str(uuid.uuid4()), "payload": {"text": message_text(number)}}
                print(json.dumps(line), file=file)
