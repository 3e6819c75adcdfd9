"""The folders in which tools keep caches and state of their own. A command gets a private copy of each."""

import contextlib
import errno
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from yologate.sandbox.backend import CommandJob
from yologate.sandbox.secrets.reads import FILE_TOOLS
from yologate.sandbox.state_copies import StateCopies
from yologate.text.translation import tr
from yologate.undo.files import remove_tree
from yologate.workspace.sensitive_paths import compile_patterns, is_secret, runs_later

# What is in these may be the only copy, unlike a cache's content.
_STATE = (".local/share", ".local/state")
# Each folder, with the commands that call for it. One with none is always there.
_CACHES = {
    **dict.fromkeys(_STATE, ()),
    ".cache": (),
    ".npm": ("npm", "npx", "package.json"),
    ".cargo/registry": ("cargo", "Cargo.toml"),
    ".cargo/git": ("cargo", "Cargo.toml"),
    "go/pkg": ("go build", "go test", "go run", "go mod", "go get", "go vet", "go.mod"),
    ".m2/repository": ("mvn", "mvnw", "pom.xml"),
    ".gradle/caches": ("gradle", "gradlew"),
    ".gradle/wrapper": ("gradle", "gradlew"),
    ".nuget/packages": ("dotnet",),
}
# These programs call for it too, in a project that has the manifest.
_WRAPPERS = ("make", "just", "pnpm", "yarn", "bun")


_VARIABLES = {
    "XDG_CACHE_HOME": ".cache",
    "XDG_DATA_HOME": _STATE[0],
    "XDG_STATE_HOME": _STATE[1],
    "CARGO_HOME": ".cargo",
}
# What the desktop, the shell or an editor takes from there was installed, and is no tool's state.
_NOT_STATE = compile_patterns(
    """
    applications systemd dbus-1 bash-completion fish zsh direnv nvim/site gnome-shell Trash fonts icons themes man mime
    """.split()  # noqa: SIM905
)

# By workspace, the programs and the commands that have written to its private copies.
_users: defaultdict[Path, set[str]] = defaultdict(set)


def _places(job: CommandJob, home: Path, is_every: bool) -> dict[str, Path]:

    def is_called_for(signs: tuple[str, ...]) -> bool:
        if job.parsed.mentions(*_WRAPPERS) and any(job.view.is_file(job.workspace.root / it) for it in signs[-1:]):
            return True
        return not signs or job.parsed.mentions(*signs)

    places = {name: home / name for name, signs in _CACHES.items() if is_every or is_called_for(signs)}
    for variable, prefix in _VARIABLES.items():
        if (folder := Path(job.environment.get(variable, ""))).is_absolute():
            places |= {name: folder / name[len(prefix) + 1 :] for name in places if name.startswith(prefix)}
    resolved = {name: Path(os.path.realpath(place)) for name, place in places.items()}
    is_apart = (
        not (job.workspace.contains(it) or job.workspace.is_ours(it) or home.is_relative_to(it))
        for it in resolved.values()
    )
    return dict(itertools.compress(resolved.items(), is_apart))


class PrivateFolders:
    """What one command does there. The copies are the same on every backend, as the upper layers of overlays."""

    def __init__(self, job: CommandJob, is_every: bool) -> None:
        self._job, self.home = job, job.home
        self.store = job.workspace.state / "caches"
        # Where each really is, by its name in the store.
        self.places = _places(job, self.home, is_every)
        self._state = {f"{self.places[name]}/": name for name in _STATE if name in self.places}
        self._programs = job.parsed.programs - (FILE_TOOLS - {"git"})
        # In the state folders: each tool's folder that it wrote to, and the real files that it removed.
        self._written: set[str] = set()
        self._removed: set[str] = set()
        # What it may change only on the real files.
        self.refused: set[str] = set()
        self.state_copies = StateCopies(self.store)
        self._words = set(re.findall(r"[\w.-]+", job.text))
        for path in (*job.allowed.write, *self.state_copies.outdated(self._is_named)):
            self._drop_copy(path)

    def _is_named(self, path: str) -> bool:
        """Whether the command's own text names the tool's folder that this lies in."""
        top, rest = self._split(path)
        return bool(top) and {os.path.basename(top[:-1]), rest.partition("/")[0]} <= self._words

    def _split(self, path: str) -> tuple[str, str]:
        """The state folder that holds it, and the rest of it. Both are empty for any other path."""
        return next(((top, path[len(top) :]) for top in self._state if path.startswith(top)), ("", ""))

    def is_state(self, path: str) -> bool:
        return bool(self._split(path)[0])

    def _copy_of(self, path: str) -> Path:
        top, rest = self._split(path)
        return self.store / self._state[top] / rest

    def _drop_copy(self, path: str) -> None:
        with contextlib.suppress(OSError):
            for name, place in self.places.items():
                copy = self.store / name / path[len(str(place)) + 1 :]
                if path.startswith(f"{place}/") and copy.parent.resolve() == copy.parent:
                    remove_tree(copy)

    @property
    def may_be_used(self) -> bool:
        """Whether there is a sign, before the command starts, that it looks at the copies."""
        job, users = self._job, _users[self.store]
        # Git's reads look up every file of a repository, and seldom anything here.
        programs = self._programs - {"git"} if job.parsed.only_reads else self._programs
        return job.text in users or not programs.isdisjoint(users) or job.parsed.mentions(".local", ".cache", ".m2")

    def note_use(self) -> None:
        _users[self.store].update([*self._programs, self._job.text])

    def before_change(self, path: str, removes: bool) -> None:
        """Raises PermissionError for what is no tool's own business."""
        top, rest = self._split(path)
        if not top:
            return
        tool, is_real = top + rest.partition("/")[0], os.path.lexists(path)
        if (is_real and self._is_named(path)) or _NOT_STATE.match(rest) or runs_later(path) or is_secret(path):
            self.refused.add(path)
            self._removed.update([path] * removes)
            raise PermissionError(errno.EACCES, path)
        self.note_use()
        self._written.add(tool)
        self._removed.update([path] * (removes and is_real))
        self.state_copies.before_change(self._copy_of(path), tool, "" if removes else path)

    def note_program(self, path: str) -> None:
        """For one that is only in the copy, from where it cannot be started without an overlay."""
        place = next((it for it in self.places.values() if Path(path).is_relative_to(it)), self.home)
        self.refused.add(str(place / Path(path).relative_to(place).parts[0]))

    def attempts(self, is_visible: Callable[[str], bool], has_others: bool) -> tuple[list[Path], set[str]]:
        """What needs a yes, and which of that is a removal. Call it once, when the command has ended.

        `has_others` is for a command that was refused other writes. It installs something, and needs all of it real.
        """
        gone = {path for path in self._removed if path in self.refused or not is_visible(path)}
        for path in gone:
            self._drop_copy(path)
        paths = {*self.refused, *gone}
        return list(map(Path, paths | self._written if has_others else paths)), gone

    def notices(self) -> list[str]:
        return [
            tr(
                "[Its changes to {path} went to a private copy. To change the real files, name them in the command.]",
                path=it,
            )
            for it in self.state_copies.newly_covered()
        ]
