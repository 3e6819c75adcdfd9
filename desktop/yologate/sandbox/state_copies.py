"""Keeps the private copy of tools' state true: to a run that is thrown away, and to the user's own files."""

import contextlib
import json
import os
from collections.abc import Callable
from pathlib import Path

from yologate.platform.atomic_write import replace_file
from yologate.undo.files import remove_tree

# Of the earlier content that is held for one run.
MAX_HELD_BYTES = 32 << 20


def _changed_at(path: str) -> int:
    try:
        return os.lstat(path).st_ctime_ns
    except OSError:
        return 0


class StateCopies:
    """Serves one run. It follows no link, since a command can make one in the copy."""

    def __init__(self, store: Path) -> None:
        self._file = store / "covered.json"
        # By tool's folder, the real files that a copy stands in front of, each with the time of its last change.
        self._covered: dict[str, dict[str, int]] = {}
        with contextlib.suppress(OSError, ValueError):
            self._covered = json.loads(self._file.read_bytes())
        self._new: set[str] = set()
        # What each changed file of the copy held before; None where there was none.
        self._earlier: dict[Path, bytes | None] = {}
        self._room = MAX_HELD_BYTES

    def _save(self) -> None:
        with contextlib.suppress(OSError):
            replace_file(self._file, json.dumps(self._covered).encode())

    def outdated(self, is_named: Callable[[str], bool]) -> list[str]:
        """The folders whose copy has to go: the user has changed the real files since, or the command means those."""
        found = [
            tool
            for tool, files in self._covered.items()
            if is_named(tool) or any(_changed_at(path) != time for path, time in files.items())
        ]
        if found:
            self._covered = {tool: files for tool, files in self._covered.items() if tool not in found}
            self._save()
        return found

    def before_change(self, copy: Path, tool: str, real: str) -> None:
        if os.path.isfile(real) and real not in self._covered.get(tool, ()):
            self._covered.setdefault(tool, {})[real] = _changed_at(real)
            self._new.add(tool)
        if copy in self._earlier or copy.resolve() != copy:
            return
        if not copy.exists():
            self._earlier[copy] = None
        elif copy.is_file() and (size := copy.stat().st_size) <= self._room:
            self._earlier[copy], self._room = copy.read_bytes(), self._room - size

    def newly_covered(self) -> list[str]:
        """For when the run has ended."""
        if self._new:
            self._save()
        return sorted(self._new)

    def take_back(self) -> None:
        """Or a command that is run again after a yes would find its own work marked as done."""
        while self._earlier:
            copy, content = self._earlier.popitem()
            with contextlib.suppress(OSError):
                if copy.parent.resolve() == copy.parent:
                    remove_tree(copy)
                    if content is not None:
                        copy.parent.mkdir(parents=True, exist_ok=True)
                        with copy.open("xb") as file:
                            file.write(content)
