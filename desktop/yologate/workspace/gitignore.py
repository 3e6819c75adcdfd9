"""Moved to workspace.git."""

from yologate.workspace.git.ignore_patterns import IgnorePatterns as IgnorePatterns
