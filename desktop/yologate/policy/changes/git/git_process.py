"""Moved to workspace.git."""

from yologate.workspace.git.process import GitProcess as GitProcess
