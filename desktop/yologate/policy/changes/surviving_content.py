"""Content that leaves one file and lives on in another, as when a file is split up or a log is archived."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from yologate.policy.changes.changed_files import ChangedFile, ChangedFiles, entry_at
from yologate.policy.changes.content_loss import content_size, lines_of, text_of
from yologate.workspace.changes import ChangeSet
from yologate.workspace.sensitive_paths import is_secret

MAX_POOLED_BYTES = 64 << 20
MAX_EARLIER_FILES = 200

_TEMPLATE_ENDS = (".example", ".sample", ".template", ".dist")


class SurvivingContent:
    """It may be in any file of this change, or in one that an earlier step of the turn made or added to."""

    def __init__(
        self, changes: ChangeSet, changed: ChangedFiles, moved_in: Container[ChangedFile], turn_sizes: Mapping[str, int]
    ) -> None:
        self._changes, self._changed, self._moved_in, self._turn_sizes = changes, changed, moved_in, turn_sizes
        # Files of earlier steps that are now the only place of some content.
        self.heirs: set[str] = set()

    @cached_property
    def _gained(self) -> Counter[int]:
        """The hashes of the lines that any file gains in this change, other than by a move."""
        gained: Counter[int] = Counter()
        budget = MAX_POOLED_BYTES
        for new in self._changed.new.values():
            if new not in self._moved_in and new.size <= budget:
                budget -= new.size
                old = self._changed.old.get(new.path)
                gained.update(map(hash, (lines_of(new) - lines_of(old) if old else lines_of(new)).elements()))
        return gained

    @cached_property
    def _earlier_files(self) -> list[ChangedFile]:
        paths = [path for path in self._turn_sizes if path not in self._changed.old][-MAX_EARLIER_FILES:]
        return [entry for path in paths if (entry := entry_at(self._changes.before, path)) and entry.is_file]

    @cached_property
    def _earlier(self) -> dict[int, list[ChangedFile]]:
        holders: dict[int, list[ChangedFile]] = {}
        budget = MAX_POOLED_BYTES
        for entry in self._earlier_files:
            if entry.size <= budget and content_size(entry) > self._turn_sizes[entry.path]:
                budget -= entry.size
                for line in lines_of(entry).elements():
                    holders.setdefault(hash(line), []).append(entry)
        return holders

    def keeps(self, old: ChangedFile, missing: Counter[str], may_lose: float) -> bool:
        """Whether no more than `may_lose` characters of these lines of `old` are nowhere else."""
        gained = self._gained
        rest = {line: left for line, count in missing.items() if (left := count - gained.get(hash(line), 0)) > 0}
        lost, heirs = sum(len(line) * count for line, count in rest.items()), set[str]()
        for line, count in rest.items() if lost > may_lose and self._earlier else ():
            # A backup is no reason to lose the file itself.
            holders = [it.path for it in self._earlier.get(hash(line), ())[: count + 1] if not it.same_content(old)]
            lost -= len(line) * min(count, len(holders))
            heirs.update(holders)
        if lost <= may_lose:
            self.heirs |= heirs
        return lost <= may_lose

    @cached_property
    def _secrets(self) -> list[str]:
        files = (*self._changed.new.values(), *self._earlier_files)
        return [text_of(entry) or "" for entry in files if is_secret(Path(entry.path))]

    def places_for_secrets(self, old: ChangedFile, new: ChangedFile) -> Iterator[str]:
        """Its successor, the templates whose placeholders are no loss, and the other secret files."""
        templates = (entry_at(self._changes.before, old.path + end) for end in _TEMPLATE_ENDS)
        yield from (text_of(entry) or "" for entry in (new, *templates) if entry)
        yield from self._secrets
