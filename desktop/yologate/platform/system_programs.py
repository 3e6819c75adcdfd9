"""Finds the programs that we run ourselves."""

import os
import shutil
from pathlib import Path

from yologate.sandbox.backend import UncontainableError
from yologate.text.translation import tr
from yologate.workspace.workspace import Workspace


def trusted_program(name: str, workspace: Workspace) -> str:
    """Never one from a workspace, where a command could have put it. An active virtual environment is on PATH."""
    for folder in (*os.get_exec_path(), *os.defpath.split(os.pathsep)):
        if os.path.isabs(folder) and (found := shutil.which(name, path=folder)):
            places = (Path(os.path.realpath(folder)), Path(os.path.realpath(found)))
            if not any(map(workspace.contains, places)):
                return str(places[1])
    raise UncontainableError(tr("{name} is not installed.", name=name))
