"""The words for an MCP server and its tools, the same in the settings and in the terminal."""

from yologate.features.mcp.commands import Claim, McpServer, McpTool
from yologate.text.formatting import one_line
from yologate.text.translation import tr


def state_words(server: McpServer) -> str:
    return {
        "idle": tr("Not started"),
        "running": tr("Running"),
        "failed": tr("Failed"),
        "disabled": tr("Switched off"),
    }[server.state]


def trust_words(server: McpServer) -> str:
    return {"yes": tr("Trusted"), "no": tr("Not trusted"), "changed": tr("Changed since you trusted it")}[server.trust]


def tools_by_claim(server: McpServer) -> list[tuple[str, list[McpTool]]]:
    """Under headings that say what trust means for them."""
    headings: dict[Claim, str] = {
        "read": tr("Once trusted, these run without asking. They say that they only read:"),
        "routine": tr("Once trusted, these run without asking in yolo. They say that they destroy nothing:"),
        "local": tr("Once trusted, these ask in yolo only if they lose a file, or do more than change files:"),
        "anything": tr("These always ask:"),
    }
    groups = [(heading, [it for it in server.tools if it.claim == claim]) for claim, heading in headings.items()]
    return [(heading, tools) for heading, tools in groups if tools]


def tool_words(tool: McpTool) -> str:
    """On one line, so that no description can pass for a heading or for another tool."""
    name = tr("{name} (new or changed)", name=tool.name) if tool.trust == "changed" else tool.name
    return one_line(": ".join(filter(None, [name, " ".join(tool.description.split())])))
