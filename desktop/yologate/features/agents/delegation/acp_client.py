"""Our end of the Agent Client Protocol, with one adapter's process."""

import contextlib
from collections.abc import Container
from typing import Any

import msgspec
from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection
from msgspec import Struct

from yologate.features.agents.delegation.agent_replies import AgentReplies
from yologate.sandbox.uncontained.json_lines_process import JsonLinesProcess


class _Update(Struct, rename="camel"):
    session_update: str
    content: Any = None
    message_id: str | None = None


class _Option(Struct, rename="camel"):
    option_id: str
    kind: str


class _Call(Struct, rename="camel"):
    tool_call_id: str


class _Permission(Struct, rename="camel"):
    tool_call: _Call
    options: list[_Option]


class _Lines:
    """The SDK's `Transport`."""

    def __init__(self, process: JsonLinesProcess) -> None:
        self._process = process

    async def send(self, message: dict[str, Any]) -> None:
        self._process.send(msgspec.json.encode(message))

    async def receive(self) -> dict[str, Any] | None:
        while line := await self._process.receive():
            with contextlib.suppress(msgspec.MsgspecError, RecursionError, UnicodeError):
                return msgspec.json.decode(line, type=dict[str, Any])
        return None

    async def close(self) -> None:
        pass


class AcpClient:
    """It offers the agent no files and no terminal, so that all it does goes by its own tools and our hook."""

    def __init__(self, process: JsonLinesProcess, allowed_calls: Container[str]) -> None:
        self._connection = Connection(self._handle, _Lines(process))
        self._allowed_calls = allowed_calls
        self._replies: AgentReplies | None = None
        self.session = ""
        self.close = self._connection.close

    async def _handle(self, method: str, parameters: Any, is_notification: bool) -> Any:
        if method == "session/request_permission":
            return {"outcome": self._decide(msgspec.convert(parameters, _Permission))}
        if not is_notification:
            raise RequestError.method_not_found(method)
        if method == "session/update" and self._replies:
            update = msgspec.convert(parameters["update"], _Update)
            if update.session_update == "agent_message_chunk" and update.content["type"] == "text":
                self._replies.add(update.content["text"], update.message_id)
            elif update.session_update == "agent_thought_chunk" and update.content["type"] == "text":
                self._replies.think(update.content["text"])
            elif update.session_update == "tool_call":
                # The hook shows the call itself.
                self._replies.finish()
        return None

    def _decide(self, request: _Permission) -> dict[str, str]:
        """The user has been asked already, or never needed to be. What the hook has not seen does not run."""
        is_allowed = self._replies and request.tool_call.tool_call_id in self._allowed_calls
        wanted = "allow_once" if is_allowed else "reject_once"
        chosen = next((option.option_id for option in request.options if option.kind == wanted), None)
        return {"outcome": "cancelled"} if chosen is None else {"outcome": "selected", "optionId": chosen}

    async def initialise(self) -> None:
        request = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}}
        await self._connection.send_request("initialize", request)

    async def open(self, workspace: str, options: dict[str, Any], earlier: str = "") -> None:
        request = {"cwd": workspace, "mcpServers": [], "_meta": options}
        if earlier:
            await self._connection.send_request("session/resume", request | {"sessionId": earlier})
        self.session = earlier or (await self._connection.send_request("session/new", request))["sessionId"]

    async def set_mode(self, mode: str) -> None:
        await self._connection.send_request("session/set_mode", {"sessionId": self.session, "modeId": mode})

    async def prompt(self, text: str, replies: AgentReplies | None = None) -> str:
        """Gives the reason for which the turn ended."""
        self._replies = replies
        request = {"sessionId": self.session, "prompt": [{"type": "text", "text": text}]}
        try:
            return str((await self._connection.send_request("session/prompt", request))["stopReason"])
        finally:
            self._replies = None

    async def cancel(self) -> None:
        with contextlib.suppress(ConnectionError):
            await self._connection.send_notification("session/cancel", {"sessionId": self.session})
