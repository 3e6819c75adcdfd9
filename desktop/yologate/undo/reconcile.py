"""Works out the changes that reverse an UndoRecord in the workspace as it is now, with every later edit kept."""

import itertools
import os
import stat
from collections.abc import Callable
from pathlib import Path

from yologate.platform.file_system import mode_of, set_user_attributes, user_attributes
from yologate.undo.files import DISK, Copier, names_below, scan
from yologate.undo.formats import FileStamp, Manifest, ManifestEntry, RecordEntry, UndoRecord
from yologate.undo.git_objects import are_used, repository_of_object
from yologate.undo.manifest import digest, is_unchanged, read_text, same_content
from yologate.undo.merge import merge
from yologate.undo.record_plan import CaseAliases, relative
from yologate.undo.transaction import ChangedError, Transaction
from yologate.workspace.changes import Change, Chmod, Move, Put, Remove
from yologate.workspace.git.discovery import is_internal
from yologate.workspace.git.index import is_index
from yologate.workspace.sensitive_paths import path_rule
from yologate.workspace.trees import opened_up, same_bytes


class UnmergeableError(ChangedError):
    """There are two versions of this path, and neither may be lost."""

    def __init__(self, path: Path, original: Path) -> None:
        super().__init__(path)
        self.original = original


def _children(manifest: Manifest) -> dict[str, Manifest]:
    children: dict[str, Manifest] = {}
    for name, item in manifest.items():
        if name:
            child, _, rest = name.partition(b"/")
            children.setdefault(os.fsdecode(child), {})[rest] = item
    return children


class Reconciler:
    """Raises ChangedError for the first path that is in the way."""

    def __init__(self, record: UndoRecord, transaction: Transaction, by_later_step: Callable[[Path], bool]) -> None:
        self.changes: list[Change] = []
        # What the step made and would go, but for a later edit.
        self.kept: list[Path] = []
        self.exact = True
        root = self._root = transaction.root
        self._record, self._held, self._stage = record, transaction.held, transaction.stage
        self._opened = {folder.places[0]: folder.before for folder in transaction.intent.folders}
        self._by_later_step = by_later_step
        self._leaving = {root / moved.path for moved in record.moves}
        self._leaving_below = names_below(self._leaving)
        self._own = {root / entry.path for entry in record.entries} | self._leaving
        self._aliases = CaseAliases({root / entry.path for entry in record.entries if entry.left} | self._leaving)

    def reverse(self) -> None:
        needed = self._needed_objects()
        for entry in self._record.entries:
            path = self._root / entry.path
            if entry.left and repository_of_object(path) in needed and DISK.exists(path):
                self.exact = False
            elif not entry.held:
                self._restore(path, None, entry.left)
            # Recovery leaves nothing held for a file that it found edited.
            elif DISK.exists(original := self._original(entry)):
                start = len(self.changes)
                self._restore(path, original, entry.left, entry.text)
                if entry.attributes is not None and DISK.is_file(path) and not self._is_cache(path):
                    self._merge_attributes(path, original, entry.attributes, start)
        self._move_back()
        self._keep_databases_whole()
        for change in self._record.modes:
            if self._mode(self._root / change.path) == change.mode:
                self.changes.append(Chmod(self._root / change.source, change.before))

    def _mode(self, folder: Path) -> int | None:
        return self._opened.get(folder, stat.S_IMODE(folder.lstat().st_mode)) if DISK.is_folder(folder) else None

    def _needed_objects(self) -> set[Path]:
        """Repositories whose later commits or staged files may be made of objects that the step wrote."""
        written: dict[Path, dict[Path, int]] = {}
        for entry in self._record.entries:
            # git gives a new time to an object that it has already, which does not make it the step's.
            is_freshened = entry.held and len(entry.left) == 1
            if entry.left and not is_freshened and (repository := repository_of_object(top := self._root / entry.path)):
                written.setdefault(repository, {}).update(
                    (top / os.fsdecode(name), item.mtime_ns)
                    for name, item in entry.left.items()
                    if stat.S_ISREG(item.mode)
                )
        return {place for place, objects in written.items() if are_used(place, objects, self._own)}

    def _original(self, entry: RecordEntry) -> Path:
        original = self._held / entry.held
        if entry.copy and (status := DISK.lstat(original)) and FileStamp.of(status) != entry.copy[1]:
            return self._held / entry.copy[0]
        return original

    def _status(self, path: Path) -> os.stat_result | None:
        """Of what will be there once all that the step moved has gone back."""
        return None if path in self._leaving or self._aliases.is_alias(path) else DISK.lstat(path)

    def _is_cache(self, path: Path, name: str = "") -> bool:
        return path_rule("cache").matches(f"{relative(path, self._root).as_posix()}/{name}")

    def _is_as_left(self, path: Path, left: Manifest) -> bool:
        seen = set()
        for name, status in scan(path, without=self._leaving_below.get(path, ())):
            seen.add(key := os.fsencode(name))
            item = left.get(key)
            if not (item and is_unchanged(item, path / name, status)) and not self._is_cache(path, name):
                return False
        return all(self._is_cache(path, os.fsdecode(name)) for name in left.keys() - seen)

    def _keep_databases_whole(self) -> None:
        """SQLite would apply the log of one version of a database to the other, and a log alone cannot be read."""
        replaced = {change.path for change in self.changes if not isinstance(change, Move)}
        for path, suffix in itertools.product([*replaced, *self.kept], ("-wal", "-journal")):
            log = Path(f"{path}{suffix}")
            is_parted = (path in replaced) != (log in replaced or log in self._leaving)
            if is_parted and os.path.isfile(log) and log.stat().st_size:
                raise ChangedError(path)

    def _replace(self, path: Path, original: Path | None) -> None:
        self.changes.append(Put(path, original) if original else Remove(path))

    def _restore(self, path: Path, original: Path | None, left: Manifest, text: bytes | None = None) -> None:
        status = self._status(path)
        if status is None and not left:
            if original and (not self._is_cache(path) or path.parent.is_dir()):
                self._replace(path, original)
        elif status and self._is_as_left(path, left):
            self._replace(path, original)
        elif not self._is_cache(path):
            self.exact = False
            self._restore_edited(path, status, original, left, text)

    def _restore_edited(
        self, path: Path, status: os.stat_result | None, original: Path | None, left: Manifest, text: bytes | None
    ) -> None:
        item = left.get(b"")
        if status is None:
            if original:
                raise UnmergeableError(path, original)
            if self._by_later_step(path):
                raise ChangedError(path)
        elif stat.S_ISDIR(status.st_mode) and self._are_folders(item, original):
            self._restore_within(path, original, left)
        elif original is None:
            # Half of a repository is no repository.
            if self._by_later_step(path) or (is_internal(path) and not repository_of_object(path)):
                raise ChangedError(path)
            self.kept.append(path)
        elif not self._same(original, path, status) and not (item and self._was_no_change(item, original, path)):
            if item is None or not all(map(stat.S_ISREG, (item.mode, status.st_mode, original.lstat().st_mode))):
                raise UnmergeableError(path, original)
            self._replace(path, self._merge(path, status, original, item, text))

    @staticmethod
    def _are_folders(left: ManifestEntry | None, original: Path | None) -> bool:
        return (left is None or stat.S_ISDIR(left.mode)) and (original is None or DISK.is_folder(original))

    def _restore_within(self, folder: Path, original: Path | None, left: Manifest) -> None:
        children, present = _children(left), set(os.listdir(folder))
        originals = set(os.listdir(original)) if original else set()
        start = len(self.changes)
        for name in sorted(children.keys() | originals | (present if left and is_internal(folder) else set())):
            self._restore(
                folder / name, original / name if original and name in originals else None, children.get(name, {})
            )
        removed = {change.path.name for change in self.changes[start:] if change == Remove(folder / change.path.name)}
        staying = [name for name in present - removed if folder / name not in self._leaving]
        if left and not original:
            if all(self._is_cache(folder, name) for name in staying):
                self.changes[start:] = [Remove(folder)]
            elif not is_internal(folder):
                added = sorted(name for name in staying if name not in children)
                self.kept += [folder / name for name in added if not self._is_cache(folder, name)]

    @staticmethod
    def _same(original: Path, path: Path, status: os.stat_result) -> bool:
        """Whether the user has already put it back."""
        held = original.lstat()
        if mode_of(held) != mode_of(status) or stat.S_ISDIR(held.st_mode):
            return False
        if stat.S_ISREG(held.st_mode) and not is_index(str(path)):
            return held.st_size == status.st_size and same_bytes(original, path)
        return digest(original, held, str(path)) == digest(path, status, str(path))

    @staticmethod
    def _was_no_change(item: ManifestEntry, original: Path, path: Path) -> bool:
        held = original.lstat()
        return bool(item.digest) and (item.mode, item.digest) == (mode_of(held), digest(original, held, str(path)))

    def _merge(
        self, path: Path, status: os.stat_result, original: Path, item: ManifestEntry, text: bytes | None
    ) -> Path:
        """A staged file that has the later edit, and the later mode, without the step's."""
        merged, held = self._stage() / f"merged.{len(self.changes)}", original.lstat()
        if same_content(item, path, status):
            Copier().copy(DISK, original, merged)
        elif item.digest and item.digest == digest(original, held, str(path)):
            Copier().copy(DISK, path, merged)
        else:
            ours, theirs = read_text(original), read_text(path)
            if text is None or ours is None or theirs is None or (data := merge(text, ours, theirs)) is None:
                raise UnmergeableError(path, original)
            Copier().copy(DISK, path, merged)
            merged.chmod(0o600)
            merged.write_bytes(data)
        changed = item.mode ^ mode_of(status)
        merged.chmod(stat.S_IMODE(status.st_mode & changed | held.st_mode & ~changed))
        return merged

    def _merge_attributes(self, path: Path, original: Path, left: dict[bytes, bytes], start: int) -> None:
        """Takes out the step's extended attributes and keeps later ones, in the change from `start` on, if any."""
        now, held = user_attributes(path), user_attributes(original)
        wanted = {name: value for name, value in held.items() if now.get(name) == left.get(name)}
        wanted |= {name: value for name, value in now.items() if value != left.get(name)}
        source = next((change.staged for change in self.changes[start:] if isinstance(change, Put)), path)
        if DISK.is_file(source) and user_attributes(source) != wanted:
            Copier().copy(DISK, source, merged := self._stage() / f"attributes.{start}")
            with opened_up(merged, merged.lstat()):
                set_user_attributes(merged, wanted)
            del self.changes[start:]
            self._replace(path, merged)

    def _move_back(self) -> None:
        """What was moved goes back with whatever has been done to it since."""
        removed = {change.path for change in self.changes if isinstance(change, Remove)}
        arriving = {change.path for change in self.changes if isinstance(change, Put)}
        arriving |= {self._root / moved.source for moved in self._record.moves}
        for moved in self._record.moves:
            path, source = self._root / moved.path, self._root / moved.source
            if not DISK.exists(path):
                if DISK.exists(source) and not self._by_later_step(path):
                    continue
                raise ChangedError(path)
            if DISK.is_folder(path) != moved.folder:
                raise ChangedError(path)
            if source not in removed and not arriving.intersection(source.parents) and self._status(source):
                raise ChangedError(source)
            self.changes.append(Move(source, path))
