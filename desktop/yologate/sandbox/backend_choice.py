"""Finds the strongest way of running commands that works on this computer."""

import os
import sys
from dataclasses import dataclass

from yologate.protocol.errors import YologateError
from yologate.protocol.records import Check
from yologate.sandbox.backend import Backend
from yologate.text.translation import tr

CHOICES = ("overlay", "snapshot", "none")


@dataclass(frozen=True)
class BackendChoice:
    backend: Backend
    # Why no stronger one works.
    problem: str

    def check(self) -> Check:
        if self.backend.rehearses:
            promise = tr("Overlay: every command is rehearsed, and nothing touches your files before the verdict.")
        elif self.backend.walled:
            promise = tr(
                "Snapshot: commands run in place, kept off the network and inside the workspace. "
                "What one loses is put back at once, pending your yes."
            )
        else:
            promise = tr(
                "Snapshot with no walls: a command that is not understood asks first, and its file changes are judged."
            )
        return Check(tr("Containment"), self.backend.walled, promise, self.problem)


async def choose_backend(best: str = "overlay") -> BackendChoice:
    """The first of CHOICES from `best` on that works. YOLOGATE_BACKEND can only lower that."""
    wanted = os.environ.get("YOLOGATE_BACKEND", "").lower() or CHOICES[0]
    if wanted not in CHOICES:
        raise YologateError(tr("YOLOGATE_BACKEND must be one of: {names}.", names=", ".join(CHOICES)))
    choices = CHOICES[max(CHOICES.index(best), CHOICES.index(wanted)) :]
    problem = tr("YOLOGATE_BACKEND asks for this one.") if wanted != CHOICES[0] else ""
    if "overlay" in choices and sys.platform == "linux":
        from yologate.sandbox.overlay.backend import OverlayBackend, overlay_problem

        if not (problem := await overlay_problem()):
            return BackendChoice(OverlayBackend(), "")
    from yologate.sandbox.snapshot.backend import SnapshotBackend, walls_problem

    if "snapshot" not in choices:
        return BackendChoice(SnapshotBackend(walled=False), problem)
    no_walls = await walls_problem()
    return BackendChoice(SnapshotBackend(walled=not no_walls), f"{problem} {no_walls}".strip())
