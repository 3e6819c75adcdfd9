"""Where new content comes from: the user's own files, or the assistant."""

import os
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles, entry_at, walk
from yologate.policy.changes.content_loss import loses_most
from yologate.policy.changes.hints import ChangeHints
from yologate.policy.changes.text_loss import HALF
from yologate.workspace.changes import FileView
from yologate.workspace.generated_names import DEPENDENCY_FOLDERS, TOOL_CACHES
from yologate.workspace.workspace import Workspace

# A script does not say what it copies from, so this many files near its output are looked at.
MAX_NEARBY_FILES = 400
MAX_READ_BYTES = 512 << 10
# Opening a file takes about as long as going through this many bytes.
OPENING_COST = 2 << 10
MAX_CLOSELY_COMPARED = 8
# A larger set of new files is a download, a copy or generated.
MAX_AUTHORED_FILES = 500
BORROWED_SHARE = 0.25

_SKIPPED = DEPENDENCY_FOLDERS | TOOL_CACHES | {".git", ".venv", "__pycache__"}


class ContentOrigins:
    def __init__(self, before: FileView, workspace: Workspace, changed: ChangedFiles, hints: ChangeHints) -> None:
        self._before = before
        self._workspace, self._root = workspace, workspace.root
        self._old = dict(changed.old)
        self._hints = hints
        self._starts = list(islice(dict.fromkeys(os.path.dirname(entry.top) for entry in changed.new.values()), 8))

    def is_own(self, entry: ChangedFile) -> bool:
        """One elsewhere may be the original from which a script made a copy unseen."""
        return entry.is_file and self._hints.is_authored(entry.digest) and self._workspace.contains(Path(entry.path))

    @cached_property
    def _named(self) -> list[ChangedFile]:
        tops = (self._before.resolve(path) for path in self._hints.named if path != self._root)
        return [it for top in tops for it in islice(walk(self._before, top), MAX_NEARBY_FILES) if _is_readable(it)]

    def _around(self) -> Iterator[ChangedFile]:
        waiting = deque(dict.fromkeys([*self._starts, str(self._root)]))
        seen = set(waiting)
        while waiting:
            for entry in _children(self._before, waiting.popleft()):
                yield entry
                if entry.is_folder and entry.name not in _SKIPPED and entry.path not in seen:
                    seen.add(entry.path)
                    waiting.append(entry.path)

    @cached_property
    def _sources(self) -> list[ChangedFile]:
        return [*self._named, *self._old.values(), *islice(self._around(), MAX_NEARBY_FILES)]

    @cached_property
    def _by_size(self) -> dict[int, list[ChangedFile]]:
        sizes: dict[int, list[ChangedFile]] = {}
        for entry in self._sources:
            sizes.setdefault(entry.size, []).append(entry)
        return sizes

    def _is_copy(self, new: ChangedFile) -> bool:
        """Whether it has the very bytes of another file of the user's."""
        twins = (entry for entry in self._by_size.get(new.size, ()) if entry.path != new.path and _is_readable(entry))
        return any(entry.same_content(new) for entry in twins) and not self.is_own(new)

    @cached_property
    def _line_sources(self) -> dict[bytes, ChangedFile]:
        """A file that each line is in."""
        found: dict[bytes, ChangedFile] = {}
        budget = MAX_READ_BYTES
        for entry in self._sources if self._hints.by_command else ():
            if entry.size <= budget and _is_readable(entry):
                budget -= entry.size + OPENING_COST
                found.update(dict.fromkeys(entry.read().splitlines(), entry))
        return found

    def _borrowed_share(self, lines: set[bytes]) -> float:
        """How much of these lines stands in files of the user's."""
        lengths = {line: len(line.strip()) for line in lines if line.strip()}
        sources = {line: source for line in lengths if (source := self._line_sources.get(line))}
        own = set(filter(self.is_own, set(sources.values())))
        return sum(lengths[line] for line, entry in sources.items() if entry not in own) / max(sum(lengths.values()), 1)

    def is_other_files(self, old: ChangedFile, new: ChangedFile) -> bool:
        """Whether what `new` brings is a copy of other files, and so no edit of `old`, however alike they are."""
        return self._is_copy(new) or self._borrowed_share(_first_lines(new) - _first_lines(old)) > 1 - BORROWED_SHARE

    def _borrows(self, new: ChangedFile) -> bool:
        if self._is_copy(new) or self._borrowed_share(_first_lines(new)) > BORROWED_SHARE:
            return True
        old = self._old.get(new.path)
        close = [entry for entry in filter(None, (old, *self._named)) if _is_readable(entry) and not self.is_own(entry)]
        return any(_is_within(entry, new) or _is_within(new, entry) for entry in close[:MAX_CLOSELY_COMPARED])

    def authored(self, written: list[ChangedFile]) -> set[str]:
        """The digests of those among these files that owe nothing to a file of the user's."""
        if len(written) > MAX_AUTHORED_FILES:
            return set()
        alone = (new for new in written if _is_readable(new) and not self._hints.is_shared(new.path))
        return {new.digest for new in alone if not self._borrows(new)}


def _first_lines(entry: ChangedFile) -> set[bytes]:
    return set(next(entry.blocks(), b"").splitlines())


def _is_readable(entry: ChangedFile) -> bool:
    return entry.is_file and entry.size > 0 and os.access(entry.real, os.R_OK)


def _is_within(part: ChangedFile, whole: ChangedFile) -> bool:
    return whole.size >= part.size * HALF * HALF and not loses_most(part, whole)


def _children(view: FileView, folder: str) -> Iterator[ChangedFile]:
    try:
        yield from filter(None, (entry_at(view, Path(folder, name)) for name in sorted(view.names(Path(folder)))))
    except OSError:
        return
