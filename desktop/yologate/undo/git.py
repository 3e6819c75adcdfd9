"""Moved to workspace.git."""

from yologate.workspace.git.discovery import is_internal as is_internal
from yologate.workspace.git.index import is_index as is_index
from yologate.workspace.git.index import staged_content as staged_content
