"""MCP servers, as the user sees and manages them. Nothing here holds a secret."""

from typing import Any, Literal

from msgspec import Struct

from yologate.protocol.commands import Command

# Of `Changed`.
TOPIC = "mcp"
# Of the file, or of what is pasted, in characters.
MAX_JSON = 1_000_000

# "changed": it was trusted, but not as it is now.
Trust = Literal["yes", "no", "changed"]
# What a tool says of itself. It counts only while the tool is trusted. "local" may destroy something but stays on this
# computer, and is given only where the server's changes to files are seen.
Claim = Literal["read", "routine", "local", "anything"]


class McpTool(Struct, frozen=True):
    name: str
    description: str
    # A JSON schema.
    parameters: dict[str, Any]
    claim: Claim
    # Of its whole definition and its server's configuration.
    digest: str
    trust: Trust = "no"


class McpServer(Struct, frozen=True):
    name: str
    # Its command or address.
    where: str
    state: Literal["idle", "running", "failed", "disabled"]
    trust: Trust
    error: str
    # Empty unless it is running.
    tools: list[McpTool]
    # Of all that trusting it would cover.
    digest: str


class McpListing(Struct, frozen=True):
    file: str
    # Why the file cannot be used, or empty.
    mistake: str
    servers: list[McpServer]


class ListMcpServers(Command[McpListing], frozen=True):
    """Starts none."""


class InspectMcpServer(Command[McpServer], frozen=True):
    """Starts it, and reads its tools. A failure is in the answer."""

    name: str


class TrustMcpServer(Command[None], frozen=True):
    """Fails unless the server is still as the user was shown it."""

    name: str
    digest: str


class DistrustMcpServer(Command[None], frozen=True):
    name: str


class AddMcpServers(Command[list[str]], frozen=True):
    """Takes pasted JSON, and answers with the names in it."""

    text: str


class RemoveMcpServer(Command[None], frozen=True):
    name: str
