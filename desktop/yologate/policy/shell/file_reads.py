"""The files that a command names and reads."""

import contextlib
import functools
import itertools
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from yologate.policy.changes.changed_files import walk
from yologate.policy.shell.findings import Findings
from yologate.policy.shell.partial_text import OPAQUE, SILENT, UNKNOWN, PipeData, known
from yologate.policy.shell.predicted_files import PredictedFiles
from yologate.protocol.effects import Access, Effect
from yologate.text.translation import tr
from yologate.workspace.changes import FileView
from yologate.workspace.sensitive_paths import is_secret, path_rule
from yologate.workspace.temporary_files import TemporaryFiles, temporary_folders
from yologate.workspace.user_folders import is_ordinary
from yologate.workspace.workspace import Workspace

MAX_SHOWN_BYTES = 256 << 10
MAX_WALKED = 3_000
MAX_NOTICED = 60
MAX_PATH = 4_096

_CACHES = (".cache", ".npm", "Library/Caches", ".cargo/registry", ".m2/repository", ".gradle/caches", "go/pkg")
_DEVICE = re.compile(r"/dev/(?:null|zero|u?random|stdin|stdout|stderr|fd/\d+)")
# These lead somewhere else for the command than they do for us.
_PER_PROCESS = re.compile(r"/+(?:dev/(?!shm/)|proc/.*\b(?:cwd|root|fd|map_files|kcore)\b)")
_PATH_IN_CODE = re.compile(r"""(?<![\w./:~])(?:~|\.\.)?/[\w.@+-][\w./@+-]{0,300}""")


@functools.cache
def real_folder(text: str) -> Path:
    return FileView().resolve(Path(text).absolute())


class FileReads:
    def __init__(
        self, workspace: Workspace, view: FileView, findings: Findings, environment: Mapping[str, str]
    ) -> None:
        self.workspace = workspace
        self.findings = findings
        self.prediction = PredictedFiles(workspace, view)
        self.home = real_folder(environment.get("HOME") or str(Path.home()))
        self.temporary = real_folder(environment.get("TMPDIR") or tempfile.gettempdir())
        # Files whose content may have gone into what is written later.
        self.consulted: list[Path] = []
        # Where in that list the running pipeline began.
        self.pipeline_start: int | None = None
        # Workspace folders whose lines a search may show, each with the file names that it looks at.
        self._searched: list[tuple[Path, Callable[[str], bool]]] = []
        self._recoded = False
        # The temporary folders, and what it writes in them or in a cache.
        self.scratch = [self.temporary, real_folder("/tmp"), real_folder("/var/tmp"), Path("/dev/shm")]
        # In these, a command gets a folder of its own or is judged by its run.
        self._private_roots = [root for root in self.scratch if root not in temporary_folders()]
        self.temporary_files = TemporaryFiles(workspace)

    @property
    def view(self) -> FileView:
        return self.prediction.view

    @contextlib.contextmanager
    def at_once(self) -> Iterator[None]:
        """Around commands that run together, where a redirection empties a file before any of them reads it."""
        outer = self.pipeline_start
        self.pipeline_start = len(self.consulted) if outer is None else outer
        try:
            yield
        finally:
            self.pipeline_start = outer

    def is_device(self, path: Path) -> bool:
        return bool(_DEVICE.fullmatch(path.as_posix()))

    def is_temporary(self, path: Path) -> bool:
        """Not someone else's in /tmp, nor in a folder that holds the workspace or the home folder."""
        if self.temporary_files.holds(path):
            return True
        for root in self._private_roots:
            if path.is_relative_to(root) and path != root:
                top = root / path.relative_to(root).parts[0]
                kept = (*self.workspace.roots, self.home)
                return not any(folder.is_relative_to(top) or path.is_relative_to(folder) for folder in kept)
        return False

    def is_cache(self, path: Path) -> bool:
        return any(path.is_relative_to(self.home / cache) for cache in _CACHES)

    def is_judged(self, path: Path) -> bool:
        """Whether a change to it needs no opening, and is judged by what it does: as in the workspace."""
        if self.workspace.contains(path):
            return True
        return not (self.is_temporary(path) or self.is_cache(path)) and is_ordinary(self.workspace, path)

    def can_enter(self, folder: Path) -> bool:
        return self.view.is_folder(folder) and os.access(self.view.real(folder), os.X_OK)

    def can_make(self, path: Path) -> bool:
        nearest = next(folder for folder in (path, *path.parents) if self.view.exists(folder))
        return self.view.is_folder(nearest) and os.access(self.view.real(nearest), os.W_OK | os.X_OK)

    def can_read(self, path: Path) -> bool:
        return self.view.is_file(path) and os.access(self.view.real(path), os.R_OK)

    def find(self, folder: Path | None, text: str, follow: bool = True) -> Path | None:
        """The resolved path that an argument names, or None if that cannot be told."""
        if _DEVICE.fullmatch(text):
            return Path(text)
        if not known(text) or len(text) > MAX_PATH or (folder is None and not text.startswith("/")):
            return None
        # An empty name leads nowhere.
        typed = (folder or self.workspace.root) / (text or "\n")
        if _PER_PROCESS.match(os.path.normpath(typed)):
            return None
        path = self.view.resolve(typed, follow or text.endswith(("/", "/.")))
        if self.prediction.is_unsettled(path) and not self.is_temporary(path):
            name = self.workspace.show(path)
            self.findings.doubt(tr("Whether {path} is there depends on an earlier step.", path=name))
        if self.workspace.is_ours(path):
            self.tamper(path)
        elif self.prediction.before.exists(path) if self.workspace.contains(path) else os.path.isfile(path):
            self.findings.named[path] = None
        # A link with a secret's name makes a secret of what it points at.
        if path.name != typed.name and is_secret(typed) and self.view.is_file(path):
            self.findings.doubt(tr("It names a link to credentials."))
        return path

    def tamper(self, path: Path) -> None:
        reason = tr("It would reach Yologate's own settings, rules, undo store or log.")
        self.findings.add(Effect("tamper", self.workspace.show(path), reason))

    def mention(self, folder: Path | None, texts: list[str]) -> list[Path]:
        """Notes those of these words that name something."""
        paths = []
        for text in texts[:MAX_NOTICED]:
            with contextlib.suppress(OSError, ValueError):
                if text and len(text) < 1024 and "\n" not in text and (path := self.find(folder, text)):
                    paths.append(path)
        return paths

    def notice(self, folder: Path | None, arguments: list[str]) -> None:
        """For a program that may do anything with its arguments, which may be code."""
        for previous, argument in itertools.pairwise(["", *arguments[:MAX_NOTICED]]):
            option, _, value = argument.partition("=") if argument.startswith("-") else (previous, "", argument)
            for path in self.mention(folder, [value]):
                self.consulted.append(path)
                if self.view.is_file(path) and not re.search("^-.*(exclude|ignore|skip|out)|^-[ox]$", option):
                    self._is_secret(path)
            if re.search(r"""[\s'"]""", argument):
                self.notice_code(folder, argument)

    def notice_code(self, folder: Path | None, code: str) -> None:
        found = itertools.islice(_PATH_IN_CODE.finditer(code), MAX_NOTICED)
        for name in (match[0].replace("~", self.home.as_posix(), 1) for match in found):
            # Code may only be speaking of the path, so it is made readable and no more.
            with contextlib.suppress(OSError):
                if folder and not self.workspace.is_ours(self.view.resolve(folder / name)):
                    self.mention(folder, [name])

    def _is_secret(self, path: Path) -> bool:
        real = self.view.locate(path)
        if real is None or not is_secret(real) or not self.view.exists(path):
            return False
        if real.name.lower() == ".env" and self.view.is_folder(path):
            return False
        target = self.workspace.show(real, self.view.is_folder(path))
        self.findings.add(Effect("secret", target, tr(path_rule("secret").reason), opens=Access(read=(str(real),))))
        return True

    def read(self, path: Path | None) -> PipeData:
        """Its content is shown or used."""
        if path is None:
            self.findings.doubt(tr("Which file it reads cannot be told."))
            return OPAQUE
        if self.is_device(path):
            return SILENT if path.name == "null" else OPAQUE
        self.consulted.append(path)
        is_hidden = self._is_secret(path) or self.workspace.is_ours(path)
        if is_hidden or self.prediction.has_unknown_content(self.view.locate(path)):
            return PipeData(certain=False)
        return PipeData(functools.partial(content, self.view, path), certain=False)

    def consult(self, path: Path | None) -> PipeData:
        """Its content is read but not shown, as by `grep -q`. That can still give a secret away, bit by bit."""
        if path and is_secret(self.view.locate(path) or path):
            self.findings.doubt(tr("It looks into credentials, without showing them."))
            return OPAQUE
        return self.read(path)

    def read_tree(self, path: Path | None, follow: bool, searches: Callable[[str], bool] | None = None) -> None:
        """`searches` is for a search, whose output is redacted: it tells which file names it looks at."""
        self.read(path)
        if path is None or not self.view.is_folder(path) or is_secret(path):
            return
        if searches and not follow and self.workspace.contains(path):
            self._searched.append((path, searches))
            self._check_searches()
        else:
            self._check_tree(path, follow, searches or bool)

    def recode(self) -> None:
        """Output is cut up or encoded, so a secret in it would not be recognised and redacted."""
        self._recoded = True
        self._check_searches()

    def _check_searches(self) -> None:
        while self._recoded and self._searched:
            path, searches = self._searched.pop()
            self._check_tree(path, False, searches)

    def _check_tree(self, top: Path, follow: bool, includes: Callable[[str], bool]) -> None:
        if self.findings.doubted:
            return
        if self.workspace.tampers(top):
            self.findings.doubt(tr("It reads a folder that may hold credentials."))
            return
        for count, node in enumerate(walk(self.view, top)):
            risky = (follow and node.is_link) or (node.is_file and is_secret(Path(node.real)) and includes(node.name))
            if risky or count > MAX_WALKED:
                self.findings.doubt(tr("It reads a folder that may hold credentials."))
                return


def content(view: FileView, path: Path) -> str:
    """A small regular file's text."""
    with contextlib.suppress(OSError):
        status = view.lstat(path)
        if status and view.is_file(path) and status.st_size <= MAX_SHOWN_BYTES and path.parts[1] != "proc":
            return view.real(path).read_bytes().decode(errors="surrogateescape")
    return UNKNOWN
