"""Where new content comes from: the user's own files, or the assistant."""

import contextlib
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import islice
from pathlib import Path

from yologate.platform.folders import home_folder
from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles, entry_at, walk
from yologate.policy.changes.content_loss import loses_most
from yologate.policy.changes.hints import ChangeHints
from yologate.policy.changes.text_loss import HALF
from yologate.workspace.changes import FileView
from yologate.workspace.file_owners import FileOwners
from yologate.workspace.generated_names import DEPENDENCY_FOLDERS, TOOL_CACHES
from yologate.workspace.workspace import Workspace

# A script does not say what it copies from, so this many files near its output are looked at.
MAX_NEARBY_FILES = 400
MAX_READ_BYTES = 512 << 10
# Opening a file takes about as long as going through this many bytes.
OPENING_COST = 2 << 10
MAX_CLOSELY_COMPARED = 8
# A larger set of new files is a download, a copy or generated, and is judged as a whole by a sample.
MAX_AUTHORED_FILES = 500
SAMPLED_FILES = 50
MAX_SCRIPT_BYTES = 64 << 10
MAX_MENTIONS = 200
BORROWED_SHARE = 0.25
# Any two programs have this much in common, such as `fn main() {` and `}`.
COMMON_BYTES = 16

_QUOTED = re.compile(r"""["']([^"'\n\0*]{2,200})(?=["'*])""")
_SKIPPED = DEPENDENCY_FOLDERS | TOOL_CACHES | {".git", ".venv", "__pycache__"}


class ContentOrigins:
    def __init__(
        self, before: FileView, workspace: Workspace, changed: ChangedFiles, owners: FileOwners, hints: ChangeHints
    ) -> None:
        self._before = before
        self._workspace, self._root = workspace, workspace.root
        self._old = dict(changed.old)
        self._owners, self._hints = owners, hints
        self._starts = list(islice(dict.fromkeys(os.path.dirname(entry.top) for entry in changed.new.values()), 8))
        self._digests: dict[int, dict[str, list[ChangedFile]]] = {}
        self._borrows = cache(self._find_borrowing)

    def is_own(self, entry: ChangedFile) -> bool:
        """Whether the assistant wrote this content in this conversation.

        One elsewhere may be the original from which a script made a copy unseen.
        """
        is_authored = entry.is_file and self._hints.is_authored(entry.digest) and not self.is_marked_users(entry)
        return is_authored and self._workspace.contains(Path(entry.path))

    def is_made(self, entry: ChangedFile) -> bool:
        """Whether the assistant made this very file, in any conversation, and nobody else has changed it."""
        stamp = self._owners.stamp(entry.path)
        return bool(stamp) and (stamp == entry.time_stamp or stamp == entry.digest)

    def is_marked_users(self, entry: ChangedFile) -> bool:
        return self._owners.is_users(entry.path)

    def _is_assistants(self, entry: ChangedFile) -> bool:
        return self.is_own(entry) or self.is_made(entry)

    def _files_in(self, paths: Iterable[Path]) -> Iterator[ChangedFile]:
        for path in paths:
            with contextlib.suppress(OSError):
                top = self._before.resolve(path)
                if not self._root.is_relative_to(top) and not self._workspace.is_ours(top):
                    yield from filter(_is_readable, islice(walk(self._before, top), MAX_NEARBY_FILES))

    @cached_property
    def _named(self) -> list[ChangedFile]:
        return list(self._files_in(self._hints.named))

    @cached_property
    def _mentioned(self) -> list[ChangedFile]:
        """What the strings in the command and its scripts stand for as paths, from here or from the home folder."""
        scripts = [it for it in self._named[:MAX_CLOSELY_COMPARED] if it.path == it.top and it.size <= MAX_SCRIPT_BYTES]
        texts = [self._hints.command, *(os.fsdecode(script.read()) for script in scripts)]
        strings = islice(dict.fromkeys(found for text in texts for found in _QUOTED.findall(text)), MAX_MENTIONS)
        paths = (start / it.removeprefix("~/") for it in strings for start in (self._root, home_folder()))
        there = [path for path in dict.fromkeys(paths) if os.path.lexists(path)]
        return list(islice(self._files_in(sorted(there, key=os.path.isdir)), 4 * MAX_NEARBY_FILES))

    @cached_property
    def _copied_by_name(self) -> dict[int, list[ChangedFile]]:
        """A build tool may well copy from a folder that it is given."""
        return _by_size(entry for entry in self._named if entry.path == entry.top or not self._hints.builds)

    def is_copy_of_named(self, new: ChangedFile) -> bool:
        twins = (it for it in self._copied_by_name.get(new.size, ()) if it.path != new.path and it.same_content(new))
        return any(not self._is_assistants(entry) for entry in twins)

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
        nearby = islice(self._around(), MAX_NEARBY_FILES)
        return [*self._named, *(it for it in self._mentioned if it.path == it.top), *self._old.values(), *nearby]

    @cached_property
    def _sources_by_size(self) -> dict[int, list[ChangedFile]]:
        return _by_size([*self._sources, *self._mentioned])

    def _is_copy(self, new: ChangedFile) -> bool:
        """Whether it has the very bytes of another file of the user's."""
        if new.size not in self._digests:
            self._digests[new.size] = {}
            for entry in filter(_is_readable, self._sources_by_size.get(new.size, ())):
                self._digests[new.size].setdefault(entry.digest, []).append(entry)
        twins = self._digests[new.size] and self._digests[new.size].get(new.digest)
        return any(it.path != new.path and not self._is_assistants(it) for it in twins or ())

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

    @cached_property
    def _typed_lines(self) -> set[bytes]:
        return set(self._hints.command.encode(errors="replace").splitlines())

    def _borrowed_share(self, lines: set[bytes]) -> float:
        """How much of these lines stands in files of the user's."""
        lengths = {line: len(line.strip()) for line in lines if line.strip()}
        sources = {
            line: source for line in lengths.keys() - self._typed_lines if (source := self._line_sources.get(line))
        }
        own = set(filter(self._is_assistants, set(sources.values())))
        borrowed = sum(lengths[line] for line, entry in sources.items() if entry not in own)
        return (
            borrowed / max(sum(lengths.values()), 1) if borrowed > COMMON_BYTES or len(sources) == len(lengths) else 0
        )

    def is_other_files(self, old: ChangedFile, new: ChangedFile) -> bool:
        """Whether what `new` brings is a copy of other files, and so no edit of `old`, however alike they are."""
        return self._is_copy(new) or self._borrowed_share(_first_lines(new) - _first_lines(old)) > 1 - BORROWED_SHARE

    def _find_borrowing(self, new: ChangedFile) -> bool:
        old = self._old.get(new.path)
        # Unpacking, and copying with its times, shows that a file is older than the conversation.
        if not old and new.status.st_mtime < self._hints.began:
            return True
        if not _is_readable(new):
            return new.is_file and new.size > 0
        if self._is_copy(new) or self._borrowed_share(_first_lines(new)) > BORROWED_SHARE:
            return True
        close = (it for it in filter(None, (old, *self._named)) if _is_readable(it) and not self._is_assistants(it))
        return any(_is_within(entry, new) or _is_within(new, entry) for entry in islice(close, MAX_CLOSELY_COMPARED))

    def original(self, written: list[ChangedFile]) -> list[ChangedFile]:
        """Those among these files that owe nothing to a file of the user's."""
        if len(written) <= MAX_AUTHORED_FILES:
            return [new for new in written if not self._borrows(new)]
        sample = written[:: len(written) // SAMPLED_FILES]
        return [] if any(map(self._borrows, sample)) or any(map(self._is_copy, written)) else written

    def authored(self, written: list[ChangedFile]) -> set[str]:
        alone = [new for new in written if _is_readable(new) and not self._hints.is_shared(new.path)]
        return {new.digest for new in self.original(alone)}


def _by_size(entries: Iterable[ChangedFile]) -> dict[int, list[ChangedFile]]:
    sizes: dict[int, list[ChangedFile]] = {}
    for entry in entries:
        sizes.setdefault(entry.size, []).append(entry)
    return sizes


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
