"""Tools that move and delete files, by name or by pattern."""

import re
from pathlib import Path, PurePath
from typing import ClassVar

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.path_patterns import is_pattern, matches
from yologate.tools.path_suggestions import require, some
from yologate.tools.tool import FileChanges, Tool, ToolContext
from yologate.tools.write_file import first_missing
from yologate.workspace.changes import Change, Move, Put, Remove
from yologate.workspace.trees import folded, overlap


def _sources(context: ToolContext, name: str) -> list[Path]:
    """What is to go from its place: a link itself, not what it leads to."""
    paths = matches(context, name) if is_pattern(context, name) else [context.resolve(name, follow=False)]
    for path in paths:
        require(context, path, name)
        if any(root.is_relative_to(path) for root in context.workspace.roots) and not context.workspace.tampers(path):
            raise YologateError(tr("{path} holds the workspace itself. Name what is in it.", path=name))
    return paths


def _names(context: ToolContext, paths: list[Path]) -> str:
    return some([context.workspace.show(path, context.view.is_folder(path)) for path in paths])


def _misplaced_star() -> YologateError:
    return YologateError(tr("A new name can have one *, as in *.txt or old_*. Move the files one by one."))


class MoveFile(Tool, frozen=True):
    """Move or rename a file or folder, or all that match a pattern such as *.jpg. End a folder to move into with /."""

    name: ClassVar = "move_file"
    source: str
    destination: str

    def summary(self) -> str:
        return f"{self.source} → {self.destination}"

    def propose(self, context: ToolContext) -> FileChanges:
        sources = _sources(context, self.source)
        moves = (
            self._several(context, sources) if is_pattern(context, self.source) else [self._one(context, sources[0])]
        )
        show, folder = context.workspace.show, moves[0].path.parent
        if len(moves) > 1 and all(move.path.name == move.source.name for move in moves):
            done = f"Moved {_names(context, [move.source for move in moves])} to {show(folder, True)}."
        else:
            done = f"Moved {some([f'{show(move.source)} to {show(move.path)}' for move in moves])}."
        top = first_missing(context, moves[0].path)
        if top == moves[0].path:
            return FileChanges(moves, done)
        stage = context.workspace.new_stage()
        (stage / "new" / folder.relative_to(top)).mkdir(parents=True)
        changes: list[Change] = [Put(top, stage / "new"), *moves]
        return FileChanges(changes, done, stage)

    def _names_folder(self, context: ToolContext) -> bool:
        return self.destination.endswith("/") or context.view.is_folder(context.resolve(self.destination))

    def _one(self, context: ToolContext, source: Path) -> Move:
        path = context.resolve(self.destination, follow=False)
        if self._names_folder(context):
            path = context.resolve(self.destination) / source.name
        path = self._filled_in(path, source)
        if overlap(path, source):
            raise YologateError(tr("{path} cannot be moved onto or into itself.", path=self.source))
        return Move(path, source)

    def _filled_in(self, path: Path, source: Path) -> Path:
        """In a new name, `*` stands for what the source's `*` matched, and in `*.jpg` for the old name's stem."""
        if "*" not in path.name or path.name == source.name:
            return path
        if path.name in ("*", "*.*"):
            return path.with_name(source.name)
        start, _, end = path.name.partition("*")
        if "*" in end:
            raise _misplaced_star()
        kept, (old_start, star, old_end) = source.stem, PurePath(self.source).stem.partition("*")
        if star and (start or not end.startswith(".")):
            kept = re.sub(f"^{re.escape(old_start)}|{re.escape(old_end)}$", "", kept, flags=re.IGNORECASE)
        return path.with_name(start + kept + end + source.suffix * ("." not in end))

    def _several(self, context: ToolContext, sources: list[Path]) -> list[Move]:
        named = context.resolve(self.destination, follow=False)
        if "*" in str(named.parent).removeprefix(str(context.workspace.root)) and not context.view.exists(named.parent):
            raise _misplaced_star()
        ending = folded(PurePath(self.destination).suffix)
        if "*" in named.name and not self._names_folder(context):
            moves = [Move(self._filled_in(named, source), source) for source in sources]
        elif ending and not self._names_folder(context) and any(folded(it.suffix) == ending for it in sources):
            moves = [Move(named, source) for source in sources]
        else:
            folder = context.resolve(self.destination)
            moves = [Move(folder / source.name, source) for source in sources]
        # `*` matches the destination too, and `**/*.jpg` what is there already.
        moves = [move for move in moves if not move.path.is_relative_to(move.source)]
        if not moves:
            raise YologateError(tr("All that matches {pattern} is there already.", pattern=self.source))
        self._refuse_clashes(context, moves)
        return moves

    @staticmethod
    def _refuse_clashes(context: ToolContext, moves: list[Move]) -> None:
        # Most disks of Macs and of Windows take names that differ in case for one.
        taken: dict[str, list[Path]] = {}
        for move in moves:
            there = [move.path] if context.view.exists(move.path) else []
            taken.setdefault(folded(move.path.name), there).append(move.source)
        if clashes := [" = ".join(map(context.workspace.show, paths)) for paths in taken.values() if len(paths) > 1]:
            raise YologateError(
                tr(
                    "Nothing was moved, since these would get the same name: {names}. Move them one by one.",
                    names=some(clashes),
                )
            )


class Delete(Tool, frozen=True):
    """Delete a file or folder, or all that match a pattern such as **/*.tmp."""

    name: ClassVar = "delete"
    path: str

    def propose(self, context: ToolContext) -> FileChanges:
        paths = _sources(context, self.path)
        return FileChanges([Remove(path) for path in paths], f"Deleted {_names(context, paths)}.")
