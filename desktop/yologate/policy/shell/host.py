"""What the interpreter offers to the code that follows one program, built-in command, word or redirection."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from yologate.policy.shell.file_changes import ShellFileChanges
from yologate.policy.shell.findings import Findings
from yologate.policy.shell.partial_text import OPAQUE, PipeData
from yologate.policy.shell.scope import ExitScopes, Scope, ShellFrame
from yologate.policy.shell.syntax import Node


class ProgramHost(Protocol):
    """For a program's handler, which cannot change the shell that started it."""

    disk: ShellFileChanges
    findings: Findings
    may_fetch: Callable[[str], bool]

    def spend(self, work: int) -> None: ...
    def deeper(self) -> AbstractContextManager[None]: ...
    def script(self, text: str) -> Node: ...
    def isolated(self, node: Node, scope: Scope, stdin: PipeData = OPAQUE) -> PipeData: ...
    def assign(self, scope: Scope, name: str, values: tuple[str, ...], export: bool = False) -> None: ...
    def run_program(self, words: list[str], scope: Scope, stdin: PipeData) -> PipeData: ...
    def apply_rule(self, program: str, arguments: list[str], scope: Scope, stdin: PipeData) -> PipeData: ...


class BuiltinHost(ProgramHost, Protocol):
    """For what runs in the shell's own process."""

    frame: ShellFrame
    locals: list[str] | None

    def run(self, node: Node, scope: Scope, stdin: PipeData = OPAQUE) -> ExitScopes: ...
    def command(self, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes: ...
