"""What is really there, for the error about a path that is not."""

import difflib
import itertools
import unicodedata
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.tool import ToolContext

# Too large to look through unasked, and seldom what is meant.
BULK_FOLDERS = {".git", ".hg", ".venv", "node_modules", "__pycache__"}
MAX_COMPARED = 5000
MAX_SUGGESTED = 3
MAX_LISTED = 20
MIN_LIKENESS = 0.75


def folded(name: str) -> str:
    """The same in any letter case, and for the decomposed Hangul and accents of names from a Mac."""
    return unicodedata.normalize("NFC", name).casefold()


def some(names: list[str], most: int = MAX_LISTED) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def children(scene: ToolContext, folder: Path) -> list[Path]:
    """Empty where they may not be known, or cannot be."""
    try:
        return [] if scene.workspace.is_ours(folder) else [folder / name for name in sorted(scene.view.names(folder))]
    except OSError:
        return []


def _shown(scene: ToolContext, path: Path) -> str:
    return scene.workspace.show(path, scene.view.is_folder(path))


def _nearest_folder(scene: ToolContext, path: Path) -> Path:
    return next((it for it in (path, *path.parents) if scene.view.is_folder(it)), scene.workspace.root)


def what_is_there(scene: ToolContext, path: Path) -> str:
    """Lists this folder, or the nearest above it that exists."""
    folder = _nearest_folder(scene, path)
    # An absolute path that goes wrong this early was meant for the workspace.
    if scene.workspace.is_ours(folder) or (folder != path and folder in scene.workspace.root.parents):
        folder = scene.workspace.root
    names = [_shown(scene, it) for it in children(scene, folder) if it.name != ".git"]
    place = "The workspace" if folder == scene.workspace.root else _shown(scene, folder)
    return f"{place} has: {some(names)}" if names else f"{place} is empty."


def _workspace_paths(scene: ToolContext) -> Iterator[Path]:
    """The shallowest first."""
    waiting = deque([scene.workspace.root])
    while waiting:
        for path in children(scene, waiting.popleft()):
            yield path
            if path.name not in BULK_FOLDERS and scene.view.is_folder(path):
                waiting.append(path)


def _nearest(scene: ToolContext, path: Path) -> list[Path]:
    known = itertools.chain(children(scene, _nearest_folder(scene, path)), _workspace_paths(scene))
    by_name: dict[str, list[Path]] = {}
    for other in dict.fromkeys(itertools.islice(known, MAX_COMPARED)):
        by_name.setdefault(folded(other.name), []).append(other)
    name, stem = folded(path.name), folded(path.stem)
    names = [name] if name in by_name else [it for it in by_name if it.rpartition(".")[0] == stem]
    names = names or difflib.get_close_matches(name, by_name, MAX_SUGGESTED, MIN_LIKENESS)

    def shared_folders(other: Path) -> int:
        return len({*map(folded, other.parent.parts)} & {*map(folded, path.parent.parts)})

    return [other for it in names for other in sorted(by_name[it], key=shared_folders, reverse=True)][:MAX_SUGGESTED]


def missing(scene: ToolContext, path: Path, name: str, advice: str = "") -> YologateError:
    nearest = " or ".join(_shown(scene, it) for it in _nearest(scene, path))
    hint = f"Did you mean {nearest}?" if nearest else what_is_there(scene, path)
    return YologateError("\n".join(filter(None, [tr("{path} does not exist.", path=name), hint, advice])))


def require(scene: ToolContext, path: Path, name: str, advice: str = "") -> None:
    if not scene.view.exists(path):
        raise missing(scene, path, name, advice)
