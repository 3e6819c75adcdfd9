"""The parts that every runtime has. Each does next to nothing until it is used."""

from yologate.protocol.part import Part
from yologate.runtime.cligate.part import CligateImport
from yologate.runtime.delegation.part import Delegation
from yologate.runtime.desktop import DesktopControl
from yologate.runtime.guard.part import Guard
from yologate.runtime.instructions import Instructions
from yologate.runtime.mcp.part import McpServers
from yologate.runtime.schedules.part import Scheduler
from yologate.runtime.services import Services
from yologate.runtime.work import Work
from yologate.tools.browser.part import Browsing
from yologate.tools.search import Searching


def standing_parts(services: Services) -> list[Part]:
    return [
        Work(services),
        Scheduler(services),
        Guard(services),
        Delegation(services),
        Instructions(services.hub),
        CligateImport(services),
        DesktopControl(),
        McpServers(services),
        Browsing(),
        Searching(services.configuration.save),
    ]
