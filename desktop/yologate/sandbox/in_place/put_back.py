"""Takes back what a change log records. Each original returns as the same file, and nothing is thrown away.

Every step is itself logged, so after a crash in the middle it is simply done again.
"""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from yologate.platform.atomic_rename import same_mount
from yologate.platform.file_system import copy_status, overwrite_bytes
from yologate.sandbox.in_place.change_log import ChangeLog, inode_at
from yologate.sandbox.in_place.change_set import attributes, folders_opened, is_unchanged, parents
from yologate.sandbox.snapshot.displaced_files import transfer
from yologate.undo.files import DISK, Copier
from yologate.workspace.changes import Change, Move, Put
from yologate.workspace.trees import opened_up


def move_logged(log: ChangeLog, source: str, target: str, has_children: bool = True) -> None:
    has_children &= DISK.is_folder(Path(source))
    with log.recording(source, inode_at(source), ("moved", source, target, has_children)):
        transfer(Path(source), Path(target))


def _write_back(copy: str, path: str) -> None:
    with opened_up(path, os.lstat(path)):
        overwrite_bytes(Path(copy), Path(path))
        for name in attributes(path).keys() - attributes(copy).keys():
            os.removexattr(path, name)
    copy_status(Path(copy), Path(path))


class PutBack:
    """`spared` paths stay as they are, since someone else has a part in what is there."""

    def __init__(self, log: ChangeLog, spared: Collection[str]) -> None:
        self._log, self._spared = log, spared
        # Originals that could not return, as something else has their place.
        self.stranded: list[str] = []

    def run(self, changes: Sequence[Change]) -> list[Change]:
        """Gives the same changes, staged."""
        log = self._log
        changes = [change for change in changes if str(change.path) not in self._spared]
        self._staged = {
            str(change.path): log.kept.place_for(change.path, "displaced")
            for change in changes
            if isinstance(change, Put)
        }
        with folders_opened(log):
            self._copy_what_holds_originals({change.path for change in changes if isinstance(change, Move)})
            for path in sorted((it for it in log.arrivals if not log.is_kept(it)), reverse=True):
                self._take_away(path)
            for original, copy in log.copies.items():
                place = log.place(original)
                if original in log.shared or place in self._spared:
                    continue
                if DISK.is_file(Path(place)) and not self._is_as_it_was(copy, place):
                    _write_back(copy, place)
            for original in sorted(log.departures):
                self._bring_back(original)
        for original, (mode, _) in sorted(log.modes.items(), reverse=True):
            if DISK.is_folder(Path(original)):
                os.chmod(original, mode)
        return [Put(it.path, self._staged[str(it.path)]) if isinstance(it, Put) else it for it in changes]

    @staticmethod
    def _is_as_it_was(copy: str, path: str) -> bool:
        return os.lstat(copy).st_mtime_ns == os.lstat(path).st_mtime_ns and is_unchanged(copy, path)

    def _copy_what_holds_originals(self, moved: Collection[Path]) -> None:
        """First of all, so that a full disk stops it before anything has moved."""
        log, copier = self._log, Copier()
        originals = [path for path, original in log.arrivals.items() if original and Path(path) not in moved]
        holding = {folder for path in originals for folder in (path, *parents(path))}
        for path, place in self._staged.items():
            if (path in holding or path not in log.arrivals) and os.path.lexists(path) and not os.path.lexists(place):
                with opened_up(path, os.lstat(path)):
                    copier.copy(DISK, Path(path), place, without=moved)
                copy_status(Path(path), place)
        copier.flush()

    def _take_away(self, path: str) -> None:
        log, original = self._log, self._log.arrivals.get(path)
        if path in self._spared or not os.path.lexists(path):
            return
        target = log.new_place(path)
        if original and not same_mount(Path(path).parent, Path(target).parent):
            # On its own mount it stays the same file, and is not copied.
            top = next((folder for folder in reversed([*parents(path)]) if folder in log.arrivals), path)
            target = f"{os.path.dirname(top)}/.yologate-{os.urandom(6).hex()}"
        elif not original and path in self._staged and not os.path.lexists(self._staged[path]):
            target = str(self._staged[path])
        move_logged(log, path, target)

    def _bring_back(self, original: str) -> None:
        place = self._log.departures.get(original)
        if place is not None and place not in self._spared and os.path.lexists(place):
            self._return(place, original)

    def _return(self, place: str, original: str) -> None:
        if not os.path.lexists(original) and os.path.isdir(os.path.dirname(original)):
            # All that was within it has been taken out.
            move_logged(self._log, place, original, has_children=False)
        elif place != original and DISK.is_folder(Path(place)) and DISK.is_folder(Path(original)):
            # Someone has made a folder of that name since.
            for name in os.listdir(place):
                self._return(f"{place}/{name}", f"{original}/{name}")
        elif inode_at(original) != inode_at(place):
            self.stranded.append(original)
