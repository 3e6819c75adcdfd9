"""Commands about the coding agents that Yologate guards."""

from typing import Self

from msgspec import Struct, field
from msgspec.structs import replace

from yologate.protocol.agent_commands import HookCommand, TicketCommand
from yologate.protocol.commands import Command


class AgentState(Struct, frozen=True):
    name: str
    # It has a settings folder.
    is_used: bool
    # Our hook is in its settings.
    connected: bool
    # The file that holds the hook, or would.
    settings: str
    # Why the hook would not run all the same.
    problems: list[str]


class ListAgents(Command[list[AgentState]], frozen=True):
    # A project whose own settings are looked at too.
    folder: str = ""
    # PATH, HOME and each agent's home variable, where they are not the app's own.
    environment: dict[str, str] = field(default_factory=dict)


class ConnectAgent(Command[AgentState], frozen=True):
    """Adds our hooks to the agent's settings, or takes them out."""

    agent: str
    connected: bool = True
    # As in ListAgents.
    folder: str = ""
    environment: dict[str, str] = field(default_factory=dict)


class Hook(Command[bytes], HookCommand, frozen=True):
    """An event from an agent's hook. Answers with what the hook prints."""

    agent: str
    payload: bytes
    # Each NAME=value, with a NUL between.
    environment: bytes
    # Names the binding of a delegated run, in the hook that it was started with.
    run: str = ""
    is_nested: bool = False

    def with_origin(self, is_nested: bool) -> Self:
        return replace(self, is_nested=is_nested)

    def rewrites_call(self, answer: bytes) -> bool:
        return b" exec --ticket " in answer


class Redeem(Command[bytes], TicketCommand, frozen=True):
    """Runs the command that a ticket was given for. Answers with its exit status, a space and its last folder."""

    ticket: bytes
    command: bytes
    environment: bytes


class Follow(Command[bytes], TicketCommand, frozen=True):
    """More output of a ticket's command, as soon as there is some, after the digit of its stream. Empty at its end."""

    ticket: bytes
