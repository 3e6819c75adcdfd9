"""Collects the effects of a change set, each with its display path, fingerprint and diff."""

import os
from collections.abc import Sequence
from pathlib import Path

from yologate.policy.changes.changed_files import ChangedFile
from yologate.policy.changes.content_loss import text_of
from yologate.policy.changes.diffs import unified_diff
from yologate.protocol.effects import Effect, Kind, Permission
from yologate.workspace.changes import ChangeSet
from yologate.workspace.sensitive_paths import is_secret
from yologate.workspace.workspace import Workspace

# Nobody reads more in one request.
MAX_DIFFS = 100
MAX_UNCHECKED = 100


class EffectList:
    def __init__(self, changes: ChangeSet, workspace: Workspace) -> None:
        self.changes = changes
        self.workspace = workspace
        self.found: list[Effect] = []
        # Files that hold a secret, though their names do not say so.
        self.confidential: set[str] = set()
        self._diffs_left = MAX_DIFFS
        self._inside = f"{workspace.root}{os.sep}"

    def show(self, path: str, folder: bool = False) -> str:
        # The usual case, without the cost of a Path for each of a folder's files.
        if path.startswith(self._inside) and path.isprintable() and not folder:
            return path.removeprefix(self._inside).replace(os.sep, "/")
        return self.workspace.show(Path(path), folder)

    def add(
        self,
        kind: Kind,
        path: str,
        reason: str,
        *,
        folder: bool = False,
        lost: Sequence[ChangedFile] = (),
        source: str = "",
        diff: str = "",
        permission: Permission | None = None,
    ) -> None:
        fingerprint = self.changes.expected.get(Path(path))
        # A folder that loses nothing is not worth a walk. The change set guards the files themselves.
        if fingerprint is None and kind != "tamper" and not (folder and kind in ("edit", "system")):
            fingerprint = self.changes.before.fingerprint(Path(path))
        self.found.append(
            Effect(
                kind,
                self.show(path, folder),
                reason,
                source=source and self.show(source, folder),
                diff=diff,
                files=tuple(sorted(self.show(entry.path) for entry in lost)),
                size=sum(entry.size for entry in lost if entry.is_file),
                undoable=True,
                fingerprint=fingerprint or "",
                permission=permission,
            )
        )

    def diff(self, old: ChangedFile | None, new: ChangedFile) -> str:
        paths = [entry.path for entry in (old, new) if entry]
        if not self._diffs_left or any(is_secret(Path(path)) or path in self.confidential for path in paths):
            return ""
        old_text, new_text = text_of(old) if old else "", text_of(new)
        if old_text is None or new_text is None:
            return ""
        self._diffs_left -= 1
        return unified_diff(old_text, new_text, self.show(old.path) if old else os.devnull, self.show(new.path))

    def add_unchecked(self, reason: str) -> None:
        """What could not be judged counts as the loss of whatever the changes replace."""
        before = self.changes.before
        replaced = [path for path in self.changes.expected if os.path.lexists(before.locate(path) or "")]
        for path in replaced[:MAX_UNCHECKED]:
            self.add("overwrite", str(path), reason, folder=before.is_folder(path))
        if not replaced:
            self.found.append(Effect("unknown", self.show(str(self.workspace.root), True), reason, undoable=True))
