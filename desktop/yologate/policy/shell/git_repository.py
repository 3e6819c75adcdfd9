"""The git repository that a command works in: its remotes, and what in it would make git run a program."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from yologate.workspace.changes import FileView
from yologate.workspace.git.config import GitConfig
from yologate.workspace.git.discovery import find_repository
from yologate.workspace.git.refs import parse_packed_refs

_RUNS_IN_PASSING = re.compile(
    r"(?:include|includeif|hook)\..*|core\.(?:fsmonitor=(?!false$|true$)|(?:sshcommand|gitproxy|askpass)=).*"
    r"|(?!filter\.lfs\.\w+=git-lfs [\w %-]*$).*\.(?:textconv|external|command|driver|clean|smudge|process|program"
    r"|uploadpack|receivepack|vcs|difffilter)=.*",
    re.DOTALL,
)


@dataclass
class ShellRepository:
    view: FileView
    top: Path
    # The git folder that its work trees share.
    folder: Path

    @classmethod
    def around(cls, view: FileView, start: Path) -> "ShellRepository | None":
        found = find_repository(view, start)
        return cls(view, *found) if found else None

    @cached_property
    def config(self) -> GitConfig:
        return GitConfig(self.view, self.folder / "config")

    def program_setting(self) -> str:
        """A setting with which even `git status` or `git diff` may run a program."""
        return next((key for key, value in self.config.settings if _RUNS_IN_PASSING.fullmatch(f"{key}={value}")), "")

    @property
    def branch(self) -> str:
        """Empty where none is checked out, or where a linked work tree has its own."""
        head = self.view.text(self.top / ".git" / "HEAD")
        return found[1] if (found := re.fullmatch(r"ref: refs/heads/(\w[\w./-]*)\s*", head)) else ""

    def has_branch(self, name: str) -> bool:
        if not re.fullmatch(r"\w[\w./-]*", name) or ".." in name:
            return False
        loose = self.view.is_file(self.folder / "refs" / "heads" / name)
        return loose or f"refs/heads/{name}" in parse_packed_refs(self.view.text(self.folder / "packed-refs"))

    def hooks(self) -> list[Path]:
        folder = self.view.resolve(self.top / (self.config.value("core.hookspath") or self.folder / "hooks"))
        names = self.view.names(folder) if self.view.is_folder(folder) else ()
        return [folder / name for name in sorted(names) if not name.endswith(".sample")]

    def addresses(self, remote: str, pushing: bool) -> list[str]:
        """Where a remote leads. With no name, the one that git would choose."""
        if not remote:
            branch = self.branch
            keys = (f"branch.{branch}.pushremote", "remote.pushdefault") if pushing else ()
            remote = next(filter(None, map(self.config.value, (*keys, f"branch.{branch}.remote"))), "origin")
        pushed = self.config.values(f"remote.{remote}.pushurl") if pushing else None
        return pushed or self.config.values(f"remote.{remote}.url")


def local_path(address: str) -> str:
    """The folder that a remote's address names, or nothing if it is on another computer."""
    if address.startswith("file://"):
        return address.removeprefix("file://")
    return "" if re.match(r"[^/]{2,}:", address) else address
