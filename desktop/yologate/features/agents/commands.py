"""Commands about the coding agents that Yologate guards."""

from typing import Literal

from msgspec import Struct, field

from yologate.protocol.commands import Command

AgentName = Literal["claude", "codex"]
AGENT_TITLES: dict[AgentName, str] = {"claude": "Claude Code", "codex": "Codex"}
# Each moves that agent's settings folder.
HOME_VARIABLES: dict[AgentName, str] = {"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME"}


class AgentState(Struct, frozen=True):
    name: AgentName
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
    # PATH, HOME and the HOME_VARIABLES, where they are not the app's own.
    environment: dict[str, str] = field(default_factory=dict)


class ConnectAgent(Command[AgentState], frozen=True):
    """Adds our hooks to the agent's settings, or takes them out."""

    agent: AgentName
    connected: bool = True
    # As in ListAgents.
    folder: str = ""
    environment: dict[str, str] = field(default_factory=dict)


class Hook(Command[bytes], frozen=True):
    """An event from an agent's hook. Answers with what the hook prints."""

    agent: AgentName
    payload: bytes
    # Each NAME=value, with a NUL between.
    environment: bytes
    # Names the binding of a delegated run, in the hook that it was started with.
    run: str = ""
    # Set by the socket: it comes from something that Yologate or a guarded agent started.
    is_nested: bool = False


class Redeem(Command[bytes], frozen=True):
    """Runs the command that a ticket was given for. Answers with its exit status, a space and its last folder."""

    ticket: bytes
    command: bytes
    environment: bytes


class Follow(Command[bytes], frozen=True):
    """More output of a ticket's command, as soon as there is some, after the digit of its stream. Empty at its end."""

    ticket: bytes
