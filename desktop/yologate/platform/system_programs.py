"""Finds the programs that we run ourselves."""

import os
import shutil
from pathlib import Path
from typing import Protocol

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr


class ProgramMissingError(YologateError):
    pass


class UntrustedFolders(Protocol):
    def contains(self, path: Path, /) -> bool: ...


def trusted_program(name: str, workspace: UntrustedFolders) -> str:
    """Never one from a workspace, where a command could have put it. An active virtual environment is on PATH."""
    for folder in (*os.get_exec_path(), *os.defpath.split(os.pathsep)):
        if os.path.isabs(folder) and (found := shutil.which(name, path=folder)):
            places = (Path(os.path.realpath(folder)), Path(os.path.realpath(found)))
            if not any(map(workspace.contains, places)):
                return str(places[1])
    raise ProgramMissingError(tr("{name} is not installed.", name=name))
