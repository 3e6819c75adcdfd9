"""Tools that another program serves: how far the user trusts them, and which files a call may touch."""

import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from yologate.protocol.errors import YologateError
from yologate.protocol.service import Service

MAX_PATH = 4096


class ToolServers(Service):
    async def trusted_claim(self, server: str, tool: str, definitions: Iterable[object]) -> str:
        """What a tool says of itself, such as "read" or "routine", or nothing unless the user trusts that.

        `definitions` are another program's settings for a server of that name, and are read on a worker thread.
        """
        return ""


def named_paths(arguments: dict[str, Any], resolve: Callable[[str], Path]) -> list[Path]:
    """Where each text among the arguments would lead, if it were a path."""
    waiting: list[object] = [arguments]
    names, paths = set[str](), set[Path]()
    while waiting:
        match waiting.pop():
            case str(text) if len(text) < MAX_PATH and "\n" not in text:
                names.add(unquote(text.removeprefix("file://")) if text.startswith("file://") else text)
            case dict(table):
                waiting += table.values()
            case list(items):
                waiting += items
    # A server may trim a path, and fold its `..` without following links.
    for name in names | {os.path.normpath(it.strip()) for it in names if it.strip()}:
        with contextlib.suppress(OSError, YologateError):
            paths.add(resolve(name))
    return sorted(paths)
