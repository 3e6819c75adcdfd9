"""Plays an agent's part without the agent: its hook's payloads, and the commands that it is told to run instead."""

import json
import os
import shlex
import subprocess
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

from tests.support.chat import WAIT_SECONDS
from yologate.features.agents.commands import Follow, Hook, Redeem
from yologate.platform.own_executable import program
from yologate.protocol.errors import YologateError


def payload(root, event="PreToolUse", session="s1", **fields):
    return json.dumps({"session_id": session, "cwd": str(root), "hook_event_name": event, **fields})


def call_payload(root, tool, given, **fields):
    return payload(root, tool_name=tool, tool_input=given, tool_use_id="call", **fields)


def decision(answer):
    """What the agent makes of a hook's answer: "allow", "deny" or "", and the input that it then uses, or why not."""
    said = json.loads(answer or "{}").get("hookSpecificOutput", {})
    return said.get("permissionDecision", ""), said.get("updatedInput") or said.get("permissionDecisionReason")


def run_hook(agent, text, **options):
    return subprocess.run([*program(), "hook", agent], input=text, capture_output=True, text=True, **options)


def run_shell(command, root):
    return subprocess.run(["bash", "-c", command], cwd=root, capture_output=True, text=True, stdin=subprocess.DEVNULL)


class Agent:
    """Talks to a runtime in this process. What may have to wait for an answer comes as a future."""

    def __init__(self, link, root, name="claude", session="s1"):
        self.link, self.root, self.name, self.session = link, root, name, session
        self.id = f"{name}-{session}"
        self.environment = os.fsencode("\0".join(map("=".join, os.environ.items())))

    def _hook(self, text, **options):
        return self.link.send(Hook(self.name, text.encode(), self.environment, **options))

    def event(self, event, is_nested=False, **fields):
        sent = self._hook(payload(self.root, event, self.session, **fields), is_nested=is_nested)
        return json.loads(sent.result(WAIT_SECONDS) or "{}")

    def types(self, prompt, **fields):
        return self.event("UserPromptSubmit", prompt=prompt, **fields)

    def starts(self, tool, cwd=None, **given):
        return self._hook(call_payload(cwd or self.root, tool, given, session=self.session))

    def calls(self, tool, **given):
        return decision(self.starts(tool, **given).result(WAIT_SECONDS))

    def redeem(self, given):
        """Its exit status and output, or 77 and why not."""
        words = shlex.split(given["command"])
        ticket = words[words.index("--ticket") + 1].encode()
        ended, output = self.link.send(Redeem(ticket, words[-1].encode(), self.environment)), []
        while not ended.done() and (more := self._next(ticket, ended)):
            output.append(more[1:] if more.startswith(b"1") else b"")
        try:
            return int(ended.result(WAIT_SECONDS).split()[0]), b"".join(output).decode()
        except YologateError as error:
            return 77, str(error)

    def _next(self, ticket, ended):
        more = self.link.send(Follow(ticket))
        wait([more, ended], WAIT_SECONDS, FIRST_COMPLETED)
        return more.result() if more.done() else more.cancel() and b""

    def runs(self, command, **given):
        verdict, changed = self.calls("Bash", command=command, **given)
        return self.redeem(changed) if verdict == "allow" else (None, changed)


def meanwhile(work, *arguments, **options):
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work, *arguments, **options)
    pool.shutdown(wait=False)
    return future
