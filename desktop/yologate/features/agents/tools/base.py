"""What the counterparts of all agents' tools share."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.tool import Action, Tool, ToolContext, ToolOutcome

T = TypeVar("T")


class AgentTool(Tool, frozen=True, kw_only=True):
    """Its fields are named as the agent names them, but for these two."""

    # Where the agent is, and its id for the call.
    folder: str
    key: str

    def summary(self) -> str:
        return super().summary().removeprefix(f"{self.folder}/")

    def for_later(self) -> Tool | None:
        """As a rule only the agent can make the call."""
        return None

    def place(self, context: ToolContext, path: str, follow: bool = True) -> Path:
        return context.resolve(path if not path or path.startswith("~/") else str(Path(self.folder, path)), follow)

    def locate(self, context: ToolContext, path: str, follow: bool = True) -> Path:
        """An agent may trim a path, or fold its `..` without following links, and so mean another file."""
        found = self.place(context, path, follow)
        tidied = os.path.normpath(os.path.join("" if path.startswith("~/") else self.folder, path.strip()))
        if path.startswith("file:") or self.place(context, tidied, follow) != found:
            raise YologateError(tr("“{path}” could mean two different files. Give its plain, whole path.", path=path))
        return found


class ShellInput(Struct, frozen=True):
    command: Annotated[str, Meta(pattern=r"\S")]
    # In milliseconds.
    timeout: float | None = None
    run_in_background: bool | None = None


def let_through(effects: Sequence[Effect]) -> Action:
    async def run() -> ToolOutcome:
        return ToolOutcome(tr("The agent makes this call itself."))

    return Action(run, effects)


def converted(name: str, given: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise YologateError(tr("The arguments of {name} are malformed: {cause}", name=name, cause=error)) from error
