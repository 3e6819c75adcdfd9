"""One run of one program."""

from dataclasses import dataclass
from pathlib import Path

from yologate.policy.shell.file_changes import ShellFileChanges
from yologate.policy.shell.findings import Findings
from yologate.policy.shell.host import ProgramHost
from yologate.policy.shell.options import Options
from yologate.policy.shell.partial_text import PipeData
from yologate.policy.shell.rules import ShellRule
from yologate.policy.shell.scope import Scope
from yologate.text.translation import tr


@dataclass(slots=True)
class ProgramCall:
    shell: ProgramHost
    scope: Scope
    program: str
    arguments: list[str]
    stdin: PipeData
    rule: ShellRule
    subcommand: list[str]
    options: Options

    @property
    def disk(self) -> ShellFileChanges:
        return self.shell.disk

    @property
    def findings(self) -> Findings:
        return self.shell.findings

    @property
    def operands(self) -> list[str]:
        return self.options.operands

    @property
    def reason(self) -> str:
        return tr(self.rule.reason)

    def path(self, text: str, follow: bool = True) -> Path | None:
        return self.disk.find(self.scope.folder, text, follow)

    def is_folder(self, text: str) -> bool:
        return (path := self.path(text, follow=False)) is not None and self.disk.view.is_folder(path)

    def read(self, text: str) -> PipeData:
        """The content of a file that it is given, where `-` is standard input."""
        return self.stdin if text == "-" else self.disk.read(self.path(text))

    def doubt(self, why: str = "") -> None:
        """It may do more than has been noted, to any file that it names."""
        self.findings.doubt(why or tr("What it does with these arguments is not known."))
        self.disk.notice(self.scope.folder, self.arguments)

    def within(self, folder: str) -> Scope:
        """The scope after an option such as `-C folder`."""
        scope = self.scope.copy()
        scope.enter(self.path(folder))
        return scope
