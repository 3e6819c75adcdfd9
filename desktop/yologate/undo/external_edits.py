"""The originals of files that another program has been allowed to change, kept until it has done so.

They are on disk, so that whichever process next opens the journal makes the step.
"""

import contextlib
import os
import time
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec

from yologate.platform.folders import make_private
from yologate.undo.files import DISK, Copier, remove_tree
from yologate.workspace.changes import Change, ChangeSet, FileView, Put, Remove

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
    # Each with its fingerprint then. The original of the nth is the file n, if there was one.
    paths: list[tuple[bytes, str]]


class ExternalEdit:
    def __init__(self, folder: Path, note: ExternalEditNote) -> None:
        self._folder, self.note = folder, note
        self._paths = {Path(os.fsdecode(name)): was for name, was in note.paths}

    @property
    def is_stale(self) -> bool:
        return time.time() - self.note.time > KEPT_SECONDS

    def overlaps(self, paths: Collection[Path]) -> bool:
        return any(own.is_relative_to(path) or path.is_relative_to(own) for own in self._paths for path in paths)

    def changes(self, is_done: bool) -> ChangeSet:
        """What has come of it so far."""
        made: list[Change] = []
        originals: list[Change] = []
        for number, (path, was) in enumerate(self._paths.items()):
            status = DISK.lstat(path) or DISK.lstat(path.parent)
            is_prompt = status is not None and status.st_ctime < self.note.time + PROMPT_SECONDS
            if (is_done or is_prompt) and DISK.fingerprint(path) != was:
                original = self._folder / str(number)
                made.append(Put(path, path) if DISK.exists(path) else Remove(path))
                originals.append(Put(path, original) if DISK.exists(original) else Remove(path))
        return ChangeSet(made, FileView().after(originals), {})

    def drop(self) -> None:
        (self._folder / "note").unlink()
        remove_tree(self._folder)


def keep_originals(store: Path, paths: dict[Path, str], conversation: str, turn: str, summary: str, key: str) -> None:
    folder, copier = make_private(store / "expected" / str(time.time_ns())), Copier()
    for number, path in enumerate(paths):
        if DISK.exists(path):
            copier.copy(DISK, path, folder / str(number))
    copier.flush()
    summary = summary.encode(errors="backslashreplace").decode()
    note = ExternalEditNote(
        1, conversation, turn, summary, key, time.time(), [(os.fsencode(it), paths[it]) for it in paths]
    )
    (folder / "note").write_bytes(msgspec.json.encode(note))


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
