"""The data that the undo store keeps on disk. Any change but a new optional field needs a new VERSION."""

import os
import stat
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

VERSION = 1

T = TypeVar("T")


class ManifestEntry(Struct, frozen=True, array_like=True, gc=False):
    """A file, link or folder as a step left it."""

    mode: int
    size: int
    mtime_ns: int
    # Empty where reading it would have cost too much.
    digest: bytes = b""

    @property
    def is_unhashed(self) -> bool:
        return stat.S_ISREG(self.mode) and not self.digest


# By name relative to the top, which is b"". Empty where there is nothing.
Manifest = dict[bytes, ManifestEntry]


class FileStamp(Struct, frozen=True, array_like=True):
    """A file's identity: it differs for another file, and for the same one once it is written to."""

    inode: int
    size: int = -1
    mtime_ns: int = 0

    @property
    def is_folder(self) -> bool:
        return self.size < 0

    @classmethod
    def of(cls, status: os.stat_result) -> "FileStamp":
        # Windows has file ids that are too long for MessagePack.
        inode = status.st_ino % (1 << 64)
        return cls(inode) if stat.S_ISDIR(status.st_mode) else cls(inode, status.st_size, status.st_mtime_ns)


class RecordEntry(Struct, omit_defaults=True):
    """One path that a step changed. In all of an UndoRecord, a path is relative to the root if it is inside."""

    path: Path
    left: Manifest
    # The name in the store of what was there before, if anything was.
    held: str = ""
    # For a held file that can still be changed through another hard link: a copy, and how the file was then.
    copy: tuple[str, FileStamp] | None = None
    # The text that the step left, from which later edits are told apart.
    text: bytes | None = None
    # Likewise its extended attributes, where it replaced a file.
    attributes: dict[bytes, bytes] | None = None


class RecordedMove(Struct, array_like=True):
    path: Path
    source: Path
    folder: bool


class RecordedChmod(Struct, array_like=True):
    # Where the folder is, and where it was before any move.
    path: Path
    source: Path
    mode: int
    before: int


class UndoRecord(Struct):
    """All that is needed to reverse the latest commit, undo or redo of a step."""

    entries: list[RecordEntry] = []
    moves: list[RecordedMove] = []
    modes: list[RecordedChmod] = []
    # The id of a call that took several steps, since a part of it stayed before its verdict. They reverse together.
    part_of: str = ""

    def held_names(self) -> list[str]:
        names = [entry.held for entry in self.entries if entry.held]
        return names + [entry.copy[0] for entry in self.entries if entry.copy]


class TouchedPath(Struct, array_like=True):
    """What a step did to a path when it first landed."""

    path: Path
    existed: bool
    exists: bool
    folder: bool
    # All that is there came from commands.
    made: bool = False


class NewStep(Struct):
    time: float
    conversation: str
    turn: str
    summary: str
    paths: list[str]
    touches: list[TouchedPath]
    # It landed although the store had no room for it.
    surplus: bool


class StepReversal(Struct):
    step: int
    undone: bool
    # No later edit was carried along.
    exact: bool


class StepOutcome(Struct):
    """What goes into the index once the files are in place: a new step, a reversal, or nothing."""

    record: bytes
    size: int
    step: NewStep | None = None
    reversal: StepReversal | None = None


class Gather(Struct, array_like=True):
    """Renames something to a temporary name of ours on the same mount."""

    path: Path
    temp: Path
    stamp: FileStamp | None = None


class Placement(Struct, array_like=True):
    """Renames `temp` to `path`. What it replaces, if anything, is then at `temp`."""

    temp: Path
    path: Path
    stamp: FileStamp
    replaces: FileStamp | None = None


class OpenedFolder(Struct, array_like=True):
    """A folder that is open to its owner while the files move, and then gets one of two modes."""

    places: list[Path]
    inode: int
    before: int
    after: int


class Intent(Struct):
    """Written before anything is touched, so that the next start can finish or reverse it."""

    token: str
    folders: list[OpenedFolder] = []
    gathers: list[Gather] = []
    places: list[Placement] = []
    outcome: StepOutcome | None = None
    # To be removed at the end: either way, and only after success.
    scratch: list[Path] = []
    garbage: list[Path] = []


class TurnReversal(Struct):
    """Steps that are undone, or redone, together and in this order."""

    root: Path
    steps: list[int]
    undone: bool
    # Of the root, which may have another name by the time that this is finished.
    identity: str = ""


def encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=os.fsencode)


def decode(data: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(data, type=kind, dec_hook=lambda _, name: Path(os.fsdecode(name)))
