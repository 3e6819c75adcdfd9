"""Tools that run commands. The executor finds out what a command does by running it in the sandbox."""

from typing import Annotated, ClassVar

from msgspec import Meta

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.tool import LiveTool, ProcessRequest, ShellCommand, Tool, ToolContext


class Shell(Tool, frozen=True):
    """Run a bash command in the workspace, with no input. For a server or watcher, set `background`."""

    name: ClassVar = "shell"
    command: str
    timeout_seconds: Annotated[float, Meta(gt=0)] = 600
    background: bool = False

    def propose(self, context: ToolContext) -> ShellCommand:
        if not self.command.strip() or "\0" in self.command:
            raise YologateError(tr("A command cannot be empty or hold a NUL character."))
        return ShellCommand(self.command, self.timeout_seconds, self.background)


class ReadProcess(LiveTool, frozen=True):
    """Read the new output of a background command."""

    name: ClassVar = "read_process"
    reads_only: ClassVar = True
    id: str

    def propose(self, context: ToolContext) -> ProcessRequest:
        return ProcessRequest(self.id, stop=False)


class StopProcess(LiveTool, frozen=True):
    """Stop a background command."""

    name: ClassVar = "stop_process"
    ends_something: ClassVar = True
    reads_only: ClassVar = True
    id: str

    def propose(self, context: ToolContext) -> ProcessRequest:
        return ProcessRequest(self.id, stop=True)
