"""MCP servers set up as a user would, for a conversation on the real runtime."""

import json
import os
import shutil
import sys
from pathlib import Path

from tests.support.agents import agents_path
from tests.support.model_server import calls
from tests.support.programs import lacking
from yologate.features.mcp.commands import InspectMcpServer, TrustMcpServer
from yologate.features.mcp.config import servers_file
from yologate.protocol.events import Result

PROGRAM = Path(__file__).with_name("mcp_server.py")


def tool(name, description="", **hints):
    annotations = {f"{hint}Hint": value for hint, value in hints.items()}
    return {"name": name, "description": description, "inputSchema": {"type": "object"}, "annotations": annotations}


TOOLS = [
    tool("look", "Reads a note.", readOnly=True),
    tool("add", "Adds a note.", destructive=False, openWorld=False),
    tool("post", "Posts a note.", destructive=False),
    tool("wipe", "Wipes the notes.", openWorld=False),
    tool("plain"),
]


def configure(**servers):
    servers_file().parent.mkdir(exist_ok=True)
    servers_file().write_text(json.dumps({"mcpServers": servers}))


def filesystem_server(*folders):
    programs = Path(agents_path().split(os.pathsep)[0], "../node_modules/.bin").resolve()
    if not (program := shutil.which("mcp-server-filesystem", path=programs)):
        lacking("needs the npm programs: see .ci/agents")
    return {"command": program, "args": list(map(str, folders))}


def trust(link, name="notes"):
    server = link.send(InspectMcpServer(name)).result(60)
    assert server.state == "running", server.error
    link.send(TrustMcpServer(name, server.digest)).result(60)


def mcp_call(name, server="notes", **arguments):
    return "mcp_call", {"server": server, "tool": name, "arguments": arguments}


def attempt(chat, model, *wanted):
    """The request that these calls lead to, or else the result of the last."""
    model.script(calls(*wanted))
    return chat.say("go") or chat.of(Result)[-1]


class Notes:
    def __init__(self, folder):
        folder.mkdir()
        self.file = folder / "tools.json"
        self.define(TOOLS)

    def define(self, tools):
        self.file.write_text(json.dumps(tools))

    def entry(self, **more):
        return {"command": sys.executable, "args": [str(PROGRAM), str(self.file)]} | more

    def _noted(self):
        noted = self.file.with_name("calls")
        return [line.split() for line in noted.read_text().splitlines()] if noted.exists() else []

    @property
    def calls(self):
        return [name for _, name in self._noted()]

    @property
    def pid(self):
        """Of the process that took the latest call."""
        return int(self._noted()[-1][0])
