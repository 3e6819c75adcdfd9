"""Finds the strongest way of running commands that works on this computer."""

import os
import sys
from dataclasses import dataclass

from yologate.protocol.errors import YologateError
from yologate.protocol.records import Check
from yologate.sandbox.backend import Backend
from yologate.sandbox.snapshot.backend import SnapshotBackend
from yologate.text.translation import tr
from yologate.workspace.workspace import Workspace

# The levels of containment, strongest first.
CHOICES = ("overlay", "snapshot", "none")


@dataclass(frozen=True)
class BackendChoice:
    backend: Backend
    # Why no stronger one works.
    problem: str

    def check(self) -> Check:
        if self.backend.copy_on_write:
            promise = tr("Overlay: every command is rehearsed, and nothing touches your files before the verdict.")
        elif self.backend.is_sandboxed:
            promise = tr(
                "Snapshot: commands run in place, kept off the network and inside the workspace. "
                "What one loses is put back at once, pending your yes."
            )
        else:
            promise = tr(
                "Snapshot with no walls: a command that is not understood asks first, and its file changes are judged."
            )
        return Check(tr("Containment"), self.backend.is_sandboxed, promise, self.problem)


def sandboxes() -> list[Backend]:
    """This system's backends, strongest first. Those of another system cannot be imported."""
    if sys.platform == "linux":
        from yologate.sandbox.in_place.backend import InPlaceBackend
        from yologate.sandbox.overlay.backend import OverlayBackend

        return [OverlayBackend(), InPlaceBackend()]
    if sys.platform == "darwin":
        from yologate.sandbox.seatbelt.backend import SeatbeltBackend

        return [SeatbeltBackend()]
    return []


def has_background(workspace: Workspace) -> bool:
    return any(backend.has_background(workspace) for backend in sandboxes())


def is_own_server(workspace: Workspace, conversation: str, endpoint: int | str) -> bool | None:
    """As `Backend.is_own_server`, of the one that runs what keeps running."""
    return next((it.is_own_server(workspace, conversation, endpoint) for it in sandboxes() if it.holds_changes), False)


def recover(workspace: Workspace) -> list[str]:
    """For start-up, when no command is running there. Any backend may have been in use."""
    return [notice for backend in (*sandboxes(), SnapshotBackend()) for notice in backend.recover(workspace)]


async def choose_backend(best: str = CHOICES[0]) -> BackendChoice:
    """The strongest backend that works, at the level `best` or below. YOLOGATE_BACKEND can only lower that."""
    wanted = os.environ.get("YOLOGATE_BACKEND", "").lower() or CHOICES[0]
    if wanted not in CHOICES:
        raise YologateError(tr("YOLOGATE_BACKEND must be one of: {names}.", names=", ".join(CHOICES)))
    levels, backends = CHOICES[max(CHOICES.index(best), CHOICES.index(wanted)) :], sandboxes()
    problems = [tr("YOLOGATE_BACKEND asks for this one.")] if wanted != CHOICES[0] else []
    for backend in backends:
        if backend.name in levels:
            if not (problem := await backend.problem()):
                return BackendChoice(backend, " ".join(problems))
            problems.append(problem)
    if not backends and levels != (SnapshotBackend.name,):
        problems.append(tr("This system cannot wall a command in. Run Yologate in WSL 2 to have that."))
    return BackendChoice(SnapshotBackend(), " ".join(problems))
