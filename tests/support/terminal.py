"""The real command line, as separate processes."""

import json
import subprocess
import sys

COMMAND = [sys.executable, "-m", "yologate"]


def yologate(*arguments, input="", cwd=None):
    return subprocess.run([*COMMAND, *map(str, arguments)], input=input, cwd=cwd, capture_output=True, text=True)


def status():
    return json.loads(yologate("status", "--json").stdout)


def modes():
    return {it["id"]: it["assistantCore"]["autoApproveTools"] for it in status()["conversations"]}


class Process:
    def __init__(self, *arguments, **pipes):
        self.process = subprocess.Popen([*COMMAND, *map(str, arguments)], text=True, **pipes)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.terminate()


class Server(Process):
    def __init__(self):
        super().__init__("serve", stderr=subprocess.PIPE)
        assert "running" in self.process.stderr.readline()


class JsonChat(Process):
    def __init__(self, workspace, id="main"):
        arguments = "chat", "--json", "--conversation", id, "--workspace", workspace
        super().__init__(*arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.seen = []
        self.first = self.until("mode")

    def write(self, **command):
        print(json.dumps(command), file=self.process.stdin, flush=True)

    def until(self, *types):
        for line in self.process.stdout:
            self.seen.append(event := json.loads(line))
            if event["type"] in types:
                return event
        raise AssertionError(f"It ended before any of {types}: {self.seen}")

    def say(self, text):
        self.write(type="say", text=text)
        return self.until("ask", "idle")

    def answer(self, ask, approve):
        self.write(type="answer", id=ask["id"], approve=approve)
        return self.until("ask", "idle")

    def end(self):
        self.process.stdin.close()
        self.seen += map(json.loads, self.process.stdout)
        return self.process.wait()

    @property
    def statuses(self):
        return [event["status"] for event in self.seen if event["type"] == "result"]
