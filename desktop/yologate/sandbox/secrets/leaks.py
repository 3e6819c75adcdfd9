"""Finds out which secrets a command tried to show or copy, and keeps decoys out of its changes."""

import os
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from yologate.sandbox.backend import CommandJob
from yologate.sandbox.secrets.decoys import MAX_SECRET_BYTES, Decoys
from yologate.sandbox.secrets.packed_files import is_unsearchable
from yologate.sandbox.secrets.reads import only_handles_files
from yologate.workspace.changes import Change, Chmod, FileView, Move, Put
from yologate.workspace.encoded_secrets import contents, disguises
from yologate.workspace.generated_names import is_generated_name
from yologate.workspace.sensitive_paths import is_secret
from yologate.workspace.trees import opened_up

_OVERLAP = 128
# Of one file, once unpacked.
_MAX_SEARCHED_BLOCKS = 512


def regular_files(top: Path) -> Iterator[Path]:
    """Each is readable, and its folder writable, while it is the current one."""
    status = top.lstat()
    if stat.S_ISREG(status.st_mode):
        with opened_up(top, status):
            yield top
    elif stat.S_ISDIR(status.st_mode):
        with opened_up(top, status):
            for name in os.listdir(top):
                yield from regular_files(top / name)


def _still_staged(changes: Sequence[Change]) -> list[Change]:
    return [change for change in changes if not isinstance(change, Put) or os.path.lexists(change.staged)]


class SecretLeaks:
    """`exposed` holds the credentials of each secret that the command sees as it really is."""

    def __init__(self, decoys: Decoys, exposed: Mapping[Path, Sequence[bytes]]) -> None:
        self._decoys = decoys
        self._exposed = exposed
        self._marks = list(disguises(decoys.mark))
        self._real = {form: path for path, values in exposed.items() for v in values for form in disguises(v[:24])}
        self._tail = b""
        self._silenced = False
        self._disguised = False
        self._restored: set[Path] = set()
        self.found: set[Path] = set()
        # Whether any of them was in the output.
        self.has_shown = False
        # Secrets that the command changed, or moved to another secret's name.
        self.edited: set[Path] = set()

    def has_decoy(self, data: bytes) -> bool:
        return bool(self._decoys.contents) and any(mark in data for mark in self._marks)

    def _search(self, data: bytes) -> bool:
        if not self.has_decoy(data):
            return False
        sources = self._decoys.sources(data)
        self.found |= sources
        self._disguised |= not sources
        return True

    def screen(self, output: bytes) -> bytes:
        """What may be shown of the next piece of output: nothing more, once a real credential has come."""
        data, self._tail = self._tail + output, (self._tail + output)[-_OVERLAP:]
        self.has_shown |= self._search(data)
        if shown := {path for form, path in self._real.items() if form in data}:
            self.found |= shown
            self._silenced = self.has_shown = True
        return b"" if self._silenced else output

    def search_text(self, text: str) -> None:
        self._search(os.fsencode(text))

    def search_names(self, changes: Sequence[Change]) -> None:
        """A program that takes a path from a decoy would put its work in the wrong place."""
        for change in changes:
            self.search_text(change.path.name)
            if isinstance(change, Put) and not change.staged.is_symlink():
                for _, folders, files in os.walk(change.staged):
                    self.search_text("/".join(folders + files))

    def holds_decoy(self, file: Path) -> bool:
        tail, held = b"", False
        for _, block in zip(range(_MAX_SEARCHED_BLOCKS), contents(file), strict=False):
            held |= self._search(tail + block)
            tail = block[-_OVERLAP:]
        return held

    def _restore(self, file: Path, path: Path, view: FileView) -> bool:
        """Gives the real values back to a decoy that was edited or moved, and still has a secret's name."""
        status = file.stat()
        keeps_secret = (is_secret(path) or path in self._decoys.contents) and path not in self._exposed
        if not keeps_secret or status.st_size > 2 * MAX_SECRET_BYTES or status.st_nlink > 1:
            return False
        content = file.read_bytes()
        sources = self._decoys.sources(content)
        if not sources or not all(view.is_file(source) for source in sources):
            return False
        if self._decoys.mark in (restored := self._decoys.restore(content)):
            return False
        if any(os.lstat(view.real(source)).st_size > MAX_SECRET_BYTES for source in sources):
            return False
        if content != self._decoys.contents.get(path):
            self.edited |= sources
        self._restored.add(path)
        file.write_bytes(restored)
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        return True

    def remove_decoys(self, changes: Sequence[Change], view: FileView, was_read: bool) -> list[Change]:
        """The changes, with no decoy left in them."""
        masked = {place for path in self._decoys.contents for place in (path, *path.parents)}
        if not was_read and not any(change.path in masked for change in changes if not isinstance(change, Chmod)):
            return list(changes)
        for change in changes:
            if isinstance(change, Put):
                for file in regular_files(change.staged):
                    path = change.path / file.relative_to(change.staged)
                    spare = self._is_untouched(file, path, view)
                    if spare or (not self._restore(file, path, view) and self.holds_decoy(file)):
                        file.unlink()
        return _still_staged(changes)

    def remove_copies(self, changes: Sequence[Change]) -> list[Change]:
        """As `remove_decoys`, for changes outside the workspace, to which no real value may go unasked."""
        for change in changes:
            for file in regular_files(change.staged) if isinstance(change, Put) else ():
                if self.holds_decoy(file):
                    file.unlink()
        return _still_staged(changes)

    def suspect_packed(self, job: CommandJob, changes: Sequence[Change], read: Collection[Path]) -> None:
        """Takes the decoys that were read to be in any new file that cannot be searched, such as a backup.

        A program that loads its settings and then builds is not suspected for its output. It gets a notice.
        """
        copies = only_handles_files(job)
        suspects = {path for path in read if self._decoys.mark in self._decoys.contents[path]}
        suspects = {path for path in suspects if copies or job.workspace.contains(path)} - self.found
        moved = {change.path for change in changes if isinstance(change, Move)}
        for change in (change for change in changes if suspects and isinstance(change, Put)):
            for file in regular_files(change.staged):
                path = change.path / file.relative_to(change.staged)
                root = next((root for root in job.workspace.roots if root in path.parents), Path(path.anchor))
                names = path.relative_to(root).parts
                if ".git" in names or path in self._restored or not moved.isdisjoint((path, *path.parents)):
                    continue
                if (copies or not any(map(is_generated_name, names))) and is_unsearchable(file):
                    self.found |= suspects
                    return

    def _is_untouched(self, file: Path, path: Path, view: FileView) -> bool:
        """A decoy that was only copied up."""
        status, old = file.stat(), view.lstat(path)
        if old is None or path not in self._decoys.contents or status.st_nlink > 1:
            return False
        alike = (status.st_mode, status.st_mtime_ns) == (old.st_mode, old.st_mtime_ns)
        return alike and file.read_bytes() == self._decoys.contents[path]

    def secrets(self, read: Iterable[Path]) -> set[Path]:
        """Where a disguise hides which decoy it was, all that were read are named."""
        unnamed = (set(read) or set(self._decoys.contents)) if self._disguised and not self.found else set()
        return self.found | unnamed
