"""Who is at the other end of the socket, and so whether they may loosen anything."""

import asyncio
import contextlib
import functools
import os
import re
import time
from pathlib import Path

import psutil

from yologate.platform.processes import CHILD_MARK
from yologate.protocol.agent_commands import runs_our_hook
from yologate.protocol.feature import installed_agents

# Hooks for one call start this close together: before ours, and after it.
_BEFORE_SECONDS, _AFTER_SECONDS = 0.25, 2
OTHER_HOOKS_SECONDS = 5

_SHELLS = {"sh", "bash", "dash", "zsh", "fish", "cmd", "powershell", "pwsh"}
_INTERPRETER = re.compile(r"(node|bun|python[\d.]*|sh|bash)(\.exe)?")


def _words(process: psutil.Process) -> list[str]:
    return [word.replace("\\", "/") for word in process.cmdline()] or [""]


def _is_agent(process: psutil.Process) -> bool:
    first, *others = _words(process)
    script = others[:1] if _INTERPRETER.fullmatch(first.rpartition("/")[2]) else []
    return any(re.search(agent.program, name) for agent in installed_agents() for name in (first, *script))


def _only_runs_the_hook(process: psutil.Process) -> bool:
    first, *others = _words(process)
    is_shell = first.rpartition("/")[2].removesuffix(".exe") in _SHELLS
    return is_shell and len(others) > 1 and runs_our_hook(others[-1])


# The guarded agents: processes that are an agent's own program, and have themselves started our hook.
GuardedProcesses = set[psutil.Process]


class Peer:
    def __init__(self, pid: int, agents: GuardedProcesses) -> None:
        self._agents = agents
        self._ancestors: list[psutil.Process] = []
        # For an agent's hook: that agent, and when it started the hook.
        self._origin: tuple[psutil.Process, float] | None = None
        try:
            self._process = process = psutil.Process(pid)
            self._ancestors = process.parents()
            self._is_ours = CHILD_MARK in process.environ() or any(it.pid == os.getpid() for it in self._ancestors)
        except psutil.Error:
            self._is_ours = True

    @functools.cached_property
    def only_tightens(self) -> bool:
        """It descends from a command of ours or from a guarded agent, or cannot be told."""
        return self._is_ours or not self._agents.isdisjoint(self._ancestors)

    def is_nested_hook(self) -> bool:
        """Notes the agent that started it. It speaks for the owner unless that agent is itself someone's tool."""
        above = self._ancestors
        try:
            shell = above[0] if above and _only_runs_the_hook(above[0]) else None
            above = above[bool(shell) :]
            if above and (above[0] in self._agents or _is_agent(above[0])):
                if above[0] not in self._agents:
                    self._agents -= {agent for agent in self._agents if not agent.is_running()}
                    self._agents.add(above[0])
                self._origin = above[0], (shell or self._process).create_time()
                above = above[1:]
        except psutil.AccessDenied:
            # Another user's process, such as sudo, is no agent of this one's.
            pass
        except psutil.Error:
            return True
        return self._is_ours or not self._agents.isdisjoint(above)

    async def wait_for_other_hooks(self) -> None:
        """Where several hooks rewrite a command, the agent runs the words of the one that ends last."""
        if self._origin:
            await asyncio.to_thread(_wait_for_hooks, *self._origin)


def _children(parent: psutil.Process) -> list[int]:
    """psutil would read every process of the computer, which takes a good part of a hook's time."""
    with contextlib.suppress(OSError):
        if lists := list(Path(f"/proc/{parent.pid}/task").glob("*/children")):
            return [int(pid) for file in lists for pid in file.read_bytes().split()]
    with contextlib.suppress(psutil.Error):
        return [child.pid for child in parent.children()]
    return []


def _is_ours_or_a_helper(line: str) -> bool:
    helpers = (pattern for agent in installed_agents() for pattern in agent.helpers)
    return runs_our_hook(line) or any(re.search(it, line, re.I) for it in (r"yologate[^/\s]* exec --ticket", *helpers))


def _wait_for_hooks(agent: psutil.Process, began: float) -> None:
    deadline = time.monotonic() + OTHER_HOOKS_SECONDS
    for pid in _children(agent):
        with contextlib.suppress(psutil.Error):
            child = psutil.Process(pid)
            is_alongside = -_BEFORE_SECONDS <= child.create_time() - began <= _AFTER_SECONDS
            # A hook is given the call as its input.
            is_hook = is_alongside and os.path.realpath(f"/proc/{child.pid}/fd/0") != os.devnull
            if is_hook and not _is_ours_or_a_helper(" ".join(child.cmdline())):
                child.wait(max(0, deadline - time.monotonic()))
