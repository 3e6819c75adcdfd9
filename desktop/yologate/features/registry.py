"""The parts that every runtime has. Each does next to nothing until it is used."""

from yologate.conversation.context.instructions import Instructions
from yologate.features.agents.delegation.service import Delegation
from yologate.features.agents.guard.service import AgentGuard
from yologate.features.browser.service import BrowserService
from yologate.features.cligate.service import CligateImport
from yologate.features.desktop.service import DesktopControl
from yologate.features.mcp.service import McpServers
from yologate.features.schedules.service import Scheduler
from yologate.features.web_search.tools import SearchService
from yologate.protocol.service import Service
from yologate.runtime.command_handlers import CommandHandlers
from yologate.runtime.services import Services


def standing_parts(services: Services) -> list[Service]:
    return [
        CommandHandlers(services),
        Scheduler(services),
        AgentGuard(services),
        Delegation(services),
        Instructions(services.hub),
        CligateImport(services),
        DesktopControl(),
        McpServers(services),
        BrowserService(),
        SearchService(services.configuration.save),
    ]
