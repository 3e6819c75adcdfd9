"""Moved to workspace.git."""

from yologate.workspace.git.ignores import Ignores as Ignores
