"""A guarded agent's file changes and shell commands, where they differ from those of our own tools."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field

from yologate.tools.tool import FileChanges, ShellCommand

# In seconds, for a command that whoever started it can end.
NO_TIME_LIMIT = 365 * 24 * 3600


@dataclass(frozen=True)
class ExternalChanges(FileChanges):
    """The agent makes these itself once it is let through, so the journal only keeps the originals."""

    # The agent's id for the call.
    key: str = ""


class LastFolder:
    """Finds out where a command's shell was when it ended."""

    def __init__(self) -> None:
        self.path = b""
        self._mark = secrets.token_hex(8)

    def wrap(self, command: str, on_output: Callable[[bytes], None]) -> tuple[str, Callable[[bytes], None]]:
        def take_folder(output: bytes) -> None:
            before, found, rest = output.partition(f"\0{self._mark}".encode())
            if found:
                self.path, _, rest = rest.partition(b"\0")
            on_output(before + rest)

        return f"""trap 'printf "\\0%s%s\\0" {self._mark} "$PWD"' EXIT; {command}""", take_folder


@dataclass(frozen=True)
class ExternalCommand(ShellCommand):
    """A process of the agent's waits for it, so its call lasts as long as it does, in the background too."""

    # Ends it, and has its changes so far judged.
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    last_folder: LastFolder | None = None
