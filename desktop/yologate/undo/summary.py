"""The net result of a series of steps: the paths created, changed and deleted."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from yologate.undo.formats import TouchedPath
from yologate.workspace.git.discovery import is_internal
from yologate.workspace.trees import outermost
from yologate.workspace.workspace import Workspace


@dataclass(frozen=True)
class StepsSummary:
    """Paths as they are shown, in order. A folder, which ends in "/", stands for all that is in it."""

    created: list[str]
    changed: list[str]
    deleted: list[str]
    steps: int


def summarise(steps: Sequence[Sequence[TouchedPath]], workspace: Workspace) -> StepsSummary:
    net: dict[Path, TouchedPath] = {}
    for touches in steps:
        for touch in touches:
            if not is_internal(touch.path):
                existed = net.get(touch.path, touch).existed
                net[touch.path] = TouchedPath(touch.path, existed, touch.exists, touch.folder)
    tops = [net[path] for path in outermost(net)]

    def shown(existed: bool, exists: bool) -> list[str]:
        touches = (touch for touch in tops if (touch.existed, touch.exists) == (existed, exists))
        return [workspace.show(workspace.root / touch.path, touch.folder) for touch in touches]

    return StepsSummary(shown(False, True), shown(True, True), shown(True, False), len(steps))
