"""The originals of files that another program has been allowed to change, kept until it has done so.

They are on disk, so that whichever process next opens the journal makes the step.
"""

import contextlib
import os
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import msgspec

from yologate.platform.atomic_write import replace_file
from yologate.platform.folders import make_private
from yologate.undo.files import DISK, Copier, remove_tree
from yologate.workspace.changes import Change, ChangeSet, FileView, Put, Remove
from yologate.workspace.trees import overlap

# Unless the program says that it is done, a later change than this is taken for someone else's.
PROMPT_SECONDS = 60
KEPT_SECONDS = 24 * 3600


class ExternalEditNote(msgspec.Struct, frozen=True):
    version: int
    conversation: str
    turn: str
    summary: str
    key: str
    time: float
    # Each with its fingerprint then, or "" once it is settled. The original of the nth is the file n, if any.
    paths: list[tuple[bytes, str]]


class ExternalEdit:
    """Each of its paths is settled by itself: the program may be between two of them."""

    def __init__(self, folder: Path, note: ExternalEditNote) -> None:
        self._folder, self.note = folder, note

    @property
    def awaited(self) -> dict[Path, str]:
        """The paths that are not settled, with the fingerprints of their originals."""
        return {Path(os.fsdecode(name)): was for name, was in self.note.paths if was}

    @property
    def is_stale(self) -> bool:
        return time.time() - self.note.time > KEPT_SECONDS

    def unchanged(self) -> dict[Path, str]:
        return {path: was for path, was in self.awaited.items() if DISK.fingerprint(path) == was}

    def changes(self, is_done: bool, due: Collection[Path]) -> ChangeSet:
        """What has come of it so far. A late change counts too where it overlaps a path that is `due` to change."""
        made: list[Change] = []
        originals: list[Change] = []
        expected = {}
        for number, (name, was) in enumerate(self.note.paths):
            path = Path(os.fsdecode(name))
            status = DISK.lstat(path) or DISK.lstat(path.parent)
            is_prompt = status is not None and status.st_ctime < self.note.time + PROMPT_SECONDS
            is_due = any(overlap(path, other) for other in due)
            if was and (is_done or is_prompt or is_due) and DISK.fingerprint(path) != was:
                original, expected[path] = self._folder / str(number), was
                made.append(Put(path, path) if DISK.exists(path) else Remove(path))
                originals.append(Put(path, original) if DISK.exists(original) else Remove(path))
        return ChangeSet(made, FileView().after(originals), expected)

    def update(self, settled: Collection[Path], keep: Mapping[Path, str]) -> None:
        """Lets go of some originals, and keeps what is at other paths now, given with their fingerprints."""
        gone = set(map(os.fsencode, settled))
        paths = [(name, "" if name in gone else was) for name, was in self.note.paths]
        copier = Copier()
        for path, fingerprint in keep.items():
            remove_tree(original := self._folder / str(len(paths)))
            if DISK.exists(path):
                copier.copy(DISK, path, original)
            paths.append((os.fsencode(path), fingerprint))
        if not any(was for _, was in paths):
            self.drop()
            return
        copier.flush()
        note = msgspec.structs.replace(self.note, paths=paths)
        replace_file(self._folder / "note", msgspec.json.encode(note))
        self.note = note
        for number, (_, was) in enumerate(paths):
            if not was:
                remove_tree(self._folder / str(number))

    def renew(self, recorded: Mapping[Path, str]) -> None:
        """For paths that a step may have changed from these fingerprints: the program will replace what it left."""
        now = {path: DISK.fingerprint(path) for path, was in self.awaited.items() if recorded.get(path) == was}
        if changed := {path: fingerprint for path, fingerprint in now.items() if fingerprint != recorded[path]}:
            self.update(changed, keep=changed)

    def drop(self) -> None:
        (self._folder / "note").unlink(missing_ok=True)
        remove_tree(self._folder)


def keep_originals(store: Path, paths: dict[Path, str], conversation: str, turn: str, summary: str, key: str) -> None:
    summary = summary.encode(errors="backslashreplace").decode()
    note = ExternalEditNote(1, conversation, turn, summary, key, time.time(), [])
    ExternalEdit(make_private(store / "expected" / str(time.time_ns())), note).update((), keep=paths)


def pending_edits(store: Path) -> Iterator[ExternalEdit]:
    """The oldest first."""
    for folder in sorted((store / "expected").glob("*")):
        try:
            note = msgspec.json.decode((folder / "note").read_bytes(), type=ExternalEditNote)
        except (OSError, msgspec.DecodeError):
            # Cut off before the program was let through.
            with contextlib.suppress(OSError):
                remove_tree(folder)
        else:
            yield ExternalEdit(folder, note)
