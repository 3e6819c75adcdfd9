"""The error for a path that does not exist, with similar names or the folder's contents."""

import contextlib
import difflib
import itertools
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.tool import ToolContext
from yologate.workspace.ignore_walk import BULK_FOLDERS
from yologate.workspace.trees import folded

MAX_COMPARED = 5000
MAX_SUGGESTED = 3
MAX_LISTED = 20
MIN_LIKENESS = 0.75


def some(names: list[str], most: int = MAX_LISTED) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def children(context: ToolContext, folder: Path) -> list[Path]:
    """Empty where they may not be known, or cannot be."""
    with contextlib.suppress(OSError):
        if not context.workspace.is_ours(folder):
            return [folder / name for name in sorted(context.view.names(folder))]
    return []


def _shown(context: ToolContext, path: Path) -> str:
    return context.workspace.show(path, context.view.is_folder(path))


def _nearest_folder(context: ToolContext, path: Path) -> Path:
    return next((it for it in (path, *path.parents) if context.view.is_folder(it)), context.workspace.root)


def what_is_there(context: ToolContext, path: Path) -> str:
    """Lists this folder, or the nearest above it that exists."""
    folder = _nearest_folder(context, path)
    # An absolute path that goes wrong this early was meant for the workspace.
    if context.workspace.is_ours(folder) or (folder != path and folder in context.workspace.root.parents):
        folder = context.workspace.root
    names = [_shown(context, it) for it in children(context, folder) if it.name != ".git"]
    place = "The workspace" if folder == context.workspace.root else _shown(context, folder)
    return f"{place} has: {some(names)}" if names else f"{place} is empty."


def _workspace_paths(context: ToolContext) -> Iterator[Path]:
    """The shallowest first."""
    waiting = deque([context.workspace.root])
    while waiting:
        for path in children(context, waiting.popleft()):
            yield path
            if path.name not in BULK_FOLDERS and context.view.is_folder(path):
                waiting.append(path)


def _nearest(context: ToolContext, path: Path) -> list[Path]:
    known = itertools.chain(children(context, _nearest_folder(context, path)), _workspace_paths(context))
    by_name: dict[str, list[Path]] = {}
    for other in dict.fromkeys(itertools.islice(known, MAX_COMPARED)):
        by_name.setdefault(folded(other.name), []).append(other)
    name, stem = folded(path.name), folded(path.stem)
    names = [name] if name in by_name else [it for it in by_name if it.rpartition(".")[0] == stem]
    names = names or difflib.get_close_matches(name, by_name, MAX_SUGGESTED, MIN_LIKENESS)

    def shared_folders(other: Path) -> int:
        return len({*map(folded, other.parent.parts)} & {*map(folded, path.parent.parts)})

    return [other for it in names for other in sorted(by_name[it], key=shared_folders, reverse=True)][:MAX_SUGGESTED]


def missing(context: ToolContext, path: Path, name: str, advice: str = "") -> YologateError:
    nearest = " or ".join(_shown(context, it) for it in _nearest(context, path))
    hint = f"Did you mean {nearest}?" if nearest else what_is_there(context, path)
    return YologateError("\n".join(filter(None, [tr("{path} does not exist.", path=name), hint, advice])))


def require(context: ToolContext, path: Path, name: str, advice: str = "") -> None:
    if not context.view.exists(path):
        raise missing(context, path, name, advice)
