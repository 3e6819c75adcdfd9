"""The file system as a command is expected to leave it, step by step."""

import contextlib
import shutil
import weakref
from collections.abc import Iterator
from pathlib import Path

from yologate.policy.shell.partial_text import known
from yologate.policy.shell.syntax import UnreadableError
from yologate.text.translation import tr
from yologate.workspace.changes import Change, FileView, Move, Put, Remove
from yologate.workspace.workspace import Workspace

MAX_STEPS = 150


class PredictedFiles:
    def __init__(self, workspace: Workspace, view: FileView) -> None:
        self.before = view
        self.view = view
        # While commands are judged that are not expected to run.
        self.frozen = False
        self._workspace = workspace
        # Where what is now at a path was before the command. None if the command made it.
        self._origins: dict[Path, Path | None] = {}
        # Real files whose bytes are not those that the path will have.
        self._unknown_content: set[Path | None] = set()
        # Paths that came or went, and those of them that did so in a branch which may not have been taken.
        self._switched: list[Path] = []
        self._unsettled: set[Path] = set()
        self._stage: Path | None = None
        self._staged = 0
        self._steps = 0

    def stage(self, content: str | None) -> Path:
        """A placeholder for a new file, or with no content for a new folder."""
        if self._stage is None:
            self._stage = self._workspace.new_stage()
            # Every later view stands on this one, so the placeholders last as long as any of them.
            self.view = FileView((), self.view)
            weakref.finalize(self.view, shutil.rmtree, self._stage, ignore_errors=True)
        self._staged += 1
        staged = self._stage / str(self._staged)
        if content is None:
            staged.mkdir()
        else:
            staged.write_bytes(content.encode(errors="surrogateescape") if known(content) else b"")
            self._unknown_content.update(() if known(content) else (staged,))
        return staged

    def finish(self) -> FileView:
        """Lets go of the view. The interpreter's parts refer to each other, and would keep its placeholders on disk."""
        after, self.view, self.before = self.view, FileView(), FileView()
        return after

    def apply(self, changes: list[Change]) -> None:
        if self.frozen:
            return
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise UnreadableError(tr("It has too many steps to follow."))
        for change in changes:
            if isinstance(change, Remove) or not self.view.exists(change.path):
                self._switched.append(change.path)
            if isinstance(change, Move):
                self._switched.append(change.source)
                moved = {change.path / path.relative_to(change.source): was for path, was in self._below(change.source)}
                self._origins |= moved | {change.path: self.origin(change.source)}
            elif isinstance(change, Put) and not self.view.exists(change.path):
                self._origins[change.path] = None
            if isinstance(change, Move | Remove):
                for path, _ in self._below(change.source if isinstance(change, Move) else change.path):
                    del self._origins[path]
        self.view = self.view.after(changes)

    @contextlib.contextmanager
    def branch(self) -> Iterator[None]:
        start = len(self._switched)
        yield
        self._unsettled.update(self._switched[start:])

    def was_switched(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._switched))

    def has_changed_below(self, folder: Path) -> bool:
        return any(folder in path.parents for path in self._switched)

    def is_unsettled(self, path: Path) -> bool:
        return bool(self._unsettled) and not self._unsettled.isdisjoint((path, *path.parents))

    def _below(self, top: Path) -> list[tuple[Path, Path | None]]:
        return [(path, origin) for path, origin in self._origins.items() if path.is_relative_to(top)]

    def origin(self, path: Path) -> Path | None:
        for place in (path, *path.parents) if self._origins else ():
            if place in self._origins:
                top = self._origins[place]
                return top and top / path.relative_to(place)
        return path

    def older(self, top: Path) -> list[Path]:
        """What is at or below a path that the command did not make, by where it was before."""
        origins = [self.origin(top), *(origin for _, origin in self._below(top))]
        return [origin for origin in dict.fromkeys(origins) if origin]

    def alter(self, path: Path) -> None:
        self._unknown_content.add(self.view.locate(path))

    def has_unknown_content(self, real: Path | None) -> bool:
        return real in self._unknown_content
