"""Every command that can come from another process."""

import functools
import operator
from typing import Any

import yologate.features.agents.commands
import yologate.features.cligate.commands
import yologate.features.mcp.commands
import yologate.features.schedules.commands
import yologate.features.web_search.commands
import yologate.frontends.channels.commands
import yologate.frontends.web.commands
import yologate.protocol.preparing  # noqa: F401
from yologate.protocol.commands import Command


@functools.cache
def any_command() -> Any:
    """Their union, to decode with."""
    return functools.reduce(operator.or_, Command.__subclasses__())
