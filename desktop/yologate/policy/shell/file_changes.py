"""What a command would do to files. What is lost in the user's folders is judged by `policy.changes`."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from yologate.policy.changes.assess import assess
from yologate.policy.changes.changed_files import walk
from yologate.policy.changes.hints import ChangeHints
from yologate.policy.changes.other_folders import change_in
from yologate.policy.shell.file_reads import MAX_WALKED, FileReads
from yologate.policy.shell.findings import Findings
from yologate.policy.shell.partial_text import UNKNOWN, PipeData, known, known_start
from yologate.policy.verdict import is_other_folder
from yologate.protocol.effects import ROUTINE_KINDS, Access, Effect, Kind
from yologate.text.translation import tr
from yologate.workspace.changes import Change, ChangeSet, FileView, Move, Put, Remove
from yologate.workspace.sensitive_paths import is_secret, path_rule, runs_later
from yologate.workspace.temporary_files import temporary_folders
from yologate.workspace.trees import outermost
from yologate.workspace.workspace import Workspace

_SINKS = {"/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2", "/dev/fd/63"}


class ShellFileChanges(FileReads):
    def __init__(
        self,
        workspace: Workspace,
        view: FileView,
        findings: Findings,
        environment: Mapping[str, str],
        is_authored: Callable[[str], bool],
    ) -> None:
        super().__init__(workspace, view, findings, environment)
        self._is_authored = is_authored
        # Files have changed in ways that were not predicted, as by `git switch`.
        self.stale = False
        self._unsure = False
        # The paths that the text deletes or overwrites, as far as it names them.
        self.targets: dict[Path, Kind] = {}

    @contextlib.contextmanager
    def uncertain(self, unsure: bool) -> Iterator[None]:
        """Around a command that may be given only some of the files that it is followed with."""
        outer, self._unsure = self._unsure, self._unsure or unsure
        try:
            yield
        finally:
            self._unsure = outer

    @contextlib.contextmanager
    def unreachable(self) -> Iterator[None]:
        """Around commands that should not run, as things stand. A boundary there is not named, only doubted."""
        findings, prediction = self.findings, self.prediction
        found, explicit, stale, frozen = dict(findings.found), findings.explicit, self.stale, prediction.frozen
        targets, prediction.frozen = dict(self.targets), True
        try:
            yield
        finally:
            for effect in [effect for effect in findings.found if effect not in found]:
                if effect.kind == "tamper" or effect.kind in ROUTINE_KINDS:
                    found[effect] = ()
                else:
                    findings.doubt(tr("Whether it runs depends on an earlier step."))
            findings.found, findings.explicit, self.stale, prediction.frozen = found, explicit, stale, frozen
            self.targets = targets

    def is_there(self, folder: Path | None, test: str, name: str) -> bool | None:
        """The answer to `test -e`, `-f` or `-d`, if nothing that the command does could change it."""
        path = next(iter(self.mention(folder, [name])), None)
        if not path or test not in ("-e", "-f", "-d") or self.stale or self.findings.doubted or name.endswith("/."):
            return None
        if not self.workspace.contains(path) or self.prediction.was_switched(path) or ".." in name:
            return None
        if name.endswith("/") and not self.view.is_folder(path):
            return False
        return {"-e": self.view.exists, "-f": self.view.is_file, "-d": self.view.is_folder}[test](path)

    def routine(self, reason: str, unpredicted: bool = False) -> None:
        self.findings.add(Effect("run", self.findings.part, reason))
        self.stale |= unpredicted

    def unnamed_loss(self, kind: Kind, reason: str) -> None:
        self.findings.explicit = self.stale = True
        self.findings.add(Effect(kind, self.findings.part, reason))

    def check_place(self, path: Path | None, folder: bool = False) -> bool:
        """Notes what follows from where a change is. True if it is to an ordinary path in the user's folders."""
        if path and not self.workspace.contains(path) and self.is_judged(path):
            self.findings.add(change_in(self.workspace, path, folder))
        if path is None or (self.is_device(path) and path.as_posix() not in _SINKS):
            self.findings.doubt(tr("Where it writes cannot be told."))
        elif self.is_device(path):
            pass
        elif self.workspace.is_ours(path) or (self.workspace.tampers(path) and not self.view.is_folder(path)):
            self.tamper(path)
        elif not self.is_judged(path):
            self._outside(path, folder)
        elif runs_later(path):
            self._note("system", path, tr(path_rule("runs_later").reason), folder)
        elif ".git" in self.workspace.show(path).lower().split("/"):
            self.findings.doubt(tr("It changes git's own files."))
        else:
            return True
        return False

    def _outside(self, path: Path, folder: bool) -> None:
        if self.is_cache(path) or self.is_temporary(path) or path in (self.temporary, *temporary_folders()):
            self.scratch.append(path)
            self.routine(tr("It writes to a temporary folder or a cache."))
            return
        # What is written into a folder that the command makes is part of making it.
        while not self.prediction.before.exists(path.parent) and path != path.parent:
            path, folder = path.parent, True
        target = self.workspace.show(path, folder or self.view.is_folder(path))
        opens = Access(write=(str(path),))
        self.findings.add(Effect("system", target, tr("It is outside the workspace."), undoable=True, opens=opens))

    def _note(self, kind: Kind, path: Path, reason: str, folder: bool = False, source: str = "") -> None:
        before = self.prediction.before
        fingerprint = "" if before.is_folder(path) else before.fingerprint(path)
        target = self.workspace.show(path, folder)
        self.findings.add(Effect(kind, target, reason, source, undoable=True, fingerprint=fingerprint))

    def _assess(self, changes: list[Change], view: FileView, is_unknown: bool = False) -> None:
        self.targets |= {it.path: "delete" if isinstance(it, Remove) else "overwrite" for it in changes}
        before = self.prediction.before
        changed = ChangeSet(changes, view, ChangeSet.of(changes, before).expected)
        hints = ChangeHints(explicit=True, by_command=True, is_authored=self._is_authored)
        for effect in assess(changed, self.workspace, hints).effects:
            if effect.kind == "unknown":
                self.findings.doubt(effect.reason)
            elif is_unknown and effect.kind == "overwrite":
                self.findings.add(replace(effect, diff="", reason=tr("All of its content is replaced.")))
            elif not is_other_folder(effect):
                self.findings.add(replace(effect, diff="") if is_unknown else effect)
        if not self.findings.found:
            self.routine(tr("It changes files in the workspace."))

    def _predict(self, change: Put | Move) -> None:
        path = change.path
        if self.view.is_folder(path.parent) and not self.is_device(path) and not self.workspace.is_ours(path):
            self.prediction.apply([change])

    def _place(self, change: Put | Move, real: Path, derived: bool) -> None:
        """Puts the bytes at `real` in a path's place. `derived` if they may have been made from what is there."""
        path, folder = change.path, real.is_dir() and not real.is_symlink()
        if self.check_place(path, folder):
            is_unknown = self.prediction.has_unknown_content(real)
            if not self.view.exists(path) or not self.prediction.older(path):
                self._arrives(change, folder)
            elif (
                self._unsure or (is_unknown and derived) or self.prediction.has_unknown_content(self.view.locate(path))
            ):
                self._unsure_loss(path)
            else:
                inside = isinstance(change, Move) and self.is_judged(change.source)
                is_older = isinstance(change, Move) and self.prediction.origin(change.source)
                self._assess([change if inside and is_older else Put(path, real)], self.view, is_unknown)
        self._predict(change)

    def _unsure_loss(self, path: Path) -> None:
        self.targets.setdefault(path, "overwrite")
        self.findings.doubt(tr("How much of {path} it keeps cannot be told.", path=self.workspace.show(path)))

    def _arrives(self, change: Put | Move, folder: bool) -> None:
        if self.stale:
            self.findings.doubt(tr("An earlier step may have put a file there."))
        origin = isinstance(change, Move) and self.prediction.origin(change.source)
        if origin and not self.is_temporary(origin):
            source = self.workspace.show(origin, folder)
            self._note("move", change.path, tr("It moves, and nothing in it is lost."), folder, source)
        else:
            self._note("create", change.path, tr("It is new."), folder)

    def write(self, path: Path | None, content: str = UNKNOWN, derived: bool | None = None) -> None:
        """The file gets this content in place of any that it has."""
        if path is None or self.is_device(path) or self.view.is_folder(path):
            self.check_place(path)
            return
        staged = self.prediction.stage(content)
        self._place(Put(path, staged), staged, path in self.consulted if derived is None else derived)

    def redirect(self, path: Path | None, output: PipeData, append: bool) -> None:
        start = self.pipeline_start or 0
        if path is None or self.is_device(path):
            self.check_place(path)
        elif append and self.view.exists(path):
            self.edit(path, tr("It is added to."))
        elif path in self.consulted[start:]:
            self.write(path, derived=False)
        else:
            self.write(path, output.guess())

    def edit(self, path: Path | None, reason: str, keeps_content: bool = False) -> None:
        if self.check_place(path) and path and self.prediction.origin(path):
            self._note("edit", path, reason, self.view.is_folder(path))
        if path and not keeps_content:
            self.prediction.alter(path)

    def make_folder(self, path: Path | None, parents: bool = True) -> None:
        if path is None:
            self.check_place(path)
        elif self.view.exists(path):
            self.routine(tr("It changes nothing that is there."))
        else:
            missing = [path, *itertools.takewhile(lambda folder: not self.view.exists(folder), path.parents)]
            for folder in reversed(missing if parents else [path]):
                staged = self.prediction.stage(None)
                self._place(Put(folder, staged), staged, False)

    def link(self, path: Path | None, target: str) -> None:
        if path is None or not known(target):
            self.check_place(None)
            return
        staged = self.prediction.stage("")
        staged.unlink()
        staged.symlink_to(target)
        self._place(Put(path, staged), staged, False)

    def transfer(self, source: Path | None, path: Path | None, move: bool, follow: bool = False) -> None:
        """Copies or moves a file, link or folder to exactly this path."""
        if source and not move:
            self.read_tree(source, follow)
        if source and self.is_device(source) and not move:
            self.write(path, "" if source.name == "null" else UNKNOWN)
        elif source is None or path is None or not self.view.exists(source) or path.is_relative_to(source):
            self.findings.doubt(tr("Which files it copies or moves cannot be told."))
            self.check_place(path)
        elif self.view.is_folder(path):
            self._merge(source, path, move, follow)
        else:
            real = self.view.real(source)
            for child in sorted(self.view.names(source)) if self.view.is_folder(source) else ():
                if runs_later(path / child) or self.workspace.tampers(path / child):
                    self.check_place(path / child)
            if move:
                self._leaves(source, path)
            elif self.prediction.has_changed_below(source):
                self.findings.doubt(tr("Which files it copies or moves cannot be told."))
            # So that one question names both the secret and where it goes.
            is_secret_file = is_secret(source) and self.view.is_file(source)
            if is_secret_file and self.is_judged(path) and not is_secret(path):
                reason = tr("It would hold the credentials of {secret}.", secret=self.workspace.show(source))
                self._note("secret", path, reason)
            is_older = self.prediction.origin(source) is not None
            derived = path in self.consulted or bool(self.findings.doubted) or is_older
            self._place(Move(path, source) if move else Put(path, real), real, derived)

    def _leaves(self, source: Path, path: Path) -> None:
        if self.workspace.tampers(source):
            self.tamper(source)
        self.check_place(source, self.view.is_folder(source))
        if not is_secret(path):
            self.read(source)
        if not self.workspace.contains(source) and self.view.is_folder(source):
            self.read_tree(source, False)
        if self.prediction.older(source) and self.is_judged(source) and not self.is_judged(path):
            self._assess([Remove(source)], self.view)
        elif self.is_temporary(source) and self.prediction.older(source) and not self.temporary_files.holds(source):
            self.findings.doubt(tr("It removes something from a temporary folder that it did not make."))

    def _merge(self, source: Path, path: Path, move: bool, follow: bool) -> None:
        names = sorted(self.view.names(source)) if self.view.is_folder(source) else []
        if move or not self.is_judged(path) or len(names) > 50:
            self.findings.doubt(tr("Which files it copies or moves cannot be told."))
            self.check_place(path, folder=True)
            return
        self.routine(tr("It changes files in the workspace."))
        for name in names:
            self.transfer(source / name, self.view.resolve(path / name), False, follow)

    def remove(self, folder: Path | None, texts: list[str], folders: bool) -> None:
        paths = []
        for text in texts:
            path = self.find(folder, text, follow=False)
            if path is None or self._unsure:
                self._remove_unknown(self.find(folder, known_start(text).rpartition("/")[0] or UNKNOWN))
            elif self.workspace.tampers(path):
                self.tamper(path)
            elif self.view.exists(path) and (folders or not self.view.is_folder(path)):
                paths.append(path)
            elif self.stale:
                self.findings.doubt(tr("An earlier step may have put a file there."))
        paths = outermost(paths)
        older = [origin for path in paths for origin in self.prediction.older(path)]
        inside = outermost(filter(self.is_judged, older))
        # As in `mv a old; sort old > a; rm old`.
        for path in [path for path in inside if path not in paths and self.view.is_file(path)]:
            self._unsure_loss(path)
            inside.remove(path)
        if inside:
            unmoved = set(inside) <= set(paths)
            self._assess([Remove(path) for path in inside], self.view if unmoved else self.prediction.before)
        for path in older:
            if not self.is_judged(path):
                self._remove_outside(path)
        if not older and not self.findings.found:
            self.routine(tr("It removes nothing that was there before."))
        if paths:
            self.prediction.apply([Remove(path) for path in paths])

    def _remove_unknown(self, within: Path | None) -> None:
        if within and (self.is_temporary(within / "any") or not self.prediction.older(within)):
            self.findings.doubt(tr("Which files it removes cannot be told."))
        else:
            self.unnamed_loss("delete", tr("It removes files, and which cannot be told beforehand."))

    def _remove_outside(self, path: Path) -> None:
        if self.temporary_files.holds(path):
            self.routine(tr("It writes to a temporary folder or a cache."))
            return
        if self.is_temporary(path):
            self.findings.doubt(tr("It removes something from a temporary folder that it did not make."))
            return
        self.targets[path] = "delete"
        before, nodes = self.prediction.before, []
        with contextlib.suppress(OSError):
            nodes = list(itertools.islice(walk(before, path), MAX_WALKED))
        listed = 0 < len(nodes) < MAX_WALKED
        files = [node for node in nodes if listed and not node.is_folder]
        self.findings.add(
            Effect(
                "delete",
                self.workspace.show(path, before.is_folder(path)),
                tr("It is outside the workspace."),
                files=tuple(sorted(self.workspace.show(Path(node.path)) for node in files)),
                size=sum(node.size for node in files),
                undoable=True,
                fingerprint=before.fingerprint(path) if listed else "",
                opens=Access(write=(str(path),)),
            )
        )
