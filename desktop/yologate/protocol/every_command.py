"""Every command that can come from another process."""

import functools
import importlib
import operator
import pkgutil
from typing import Any

from yologate import protocol
from yologate.protocol.commands import Command


@functools.cache
def any_command() -> Any:
    """Their union, to decode with."""
    for module in pkgutil.iter_modules(protocol.__path__, f"{protocol.__name__}."):
        importlib.import_module(module.name)
    return functools.reduce(operator.or_, Command.__subclasses__())
