"""The git repository that a command works in: its remotes, and what in it would make git run a program."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from yologate.policy.changes.changed_files import read_file
from yologate.workspace.changes import FileView

_SECTION = re.compile(r'\[\s*([\w.-]+)(?:\s+"((?:[^"\\]|\\.)*)")?\s*\]')
_SETTING = re.compile(r"([\w-]+)\s*(?:=(.*))?")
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
        for top in (start, *start.parents):
            marker = top / ".git"
            if view.is_file(marker):
                marker = top / _text(view, marker).removeprefix("gitdir:").strip()
                marker = view.resolve(marker / _text(view, view.resolve(marker / "commondir")).strip())
            if view.exists(marker) and view.exists((folder := view.resolve(marker)) / "HEAD"):
                return cls(view, top, folder)
            if view.exists(top / "HEAD"):
                return cls(view, top, top)
        return None

    @cached_property
    def settings(self) -> dict[str, list[str]]:
        settings: dict[str, list[str]] = {}
        section = ""
        for line in _text(self.view, self.view.resolve(self.folder / "config")).lstrip("\ufeff").split("\n"):
            line = line.strip()
            while header := _SECTION.match(line):
                section = header[1].lower() + (f".{header[2]}" if header[2] else "")
                line = line[header.end() :].strip()
            if setting := _SETTING.match(line):
                settings.setdefault(f"{section}.{setting[1].lower()}", []).append((setting[2] or "").strip().strip('"'))
        return settings

    def setting(self, key: str) -> str:
        return self.settings.get(key, [""])[-1]

    def program_setting(self) -> str:
        """A setting with which even `git status` or `git diff` may run a program."""
        pairs = ((key, value) for key, values in self.settings.items() for value in values)
        return next((key for key, value in pairs if _RUNS_IN_PASSING.fullmatch(f"{key}={value}")), "")

    @property
    def branch(self) -> str:
        """Empty where none is checked out, or where a linked work tree has its own."""
        head = _text(self.view, self.top / ".git" / "HEAD")
        return found[1] if (found := re.fullmatch(r"ref: refs/heads/(\w[\w./-]*)\s*", head)) else ""

    def has_branch(self, name: str) -> bool:
        if not re.fullmatch(r"\w[\w./-]*", name) or ".." in name:
            return False
        loose = self.view.is_file(self.folder / "refs" / "heads" / name)
        return loose or f" refs/heads/{name}\n" in _text(self.view, self.folder / "packed-refs")

    def hooks(self) -> list[Path]:
        folder = self.view.resolve(self.top / (self.setting("core.hookspath") or self.folder / "hooks"))
        names = self.view.names(folder) if self.view.is_folder(folder) else ()
        return [folder / name for name in sorted(names) if not name.endswith(".sample")]

    def addresses(self, remote: str, pushing: bool) -> list[str]:
        """Where a remote leads. With no name, the one that git would choose."""
        if not remote:
            branch = self.branch
            keys = (f"branch.{branch}.pushremote", "remote.pushdefault") if pushing else ()
            remote = next(filter(None, map(self.setting, (*keys, f"branch.{branch}.remote"))), "origin")
        pushed = self.settings.get(f"remote.{remote}.pushurl") if pushing else None
        return pushed or self.settings.get(f"remote.{remote}.url", [])

    def all_addresses(self) -> list[str]:
        return [url for key, urls in self.settings.items() if re.fullmatch(r"remote\..+\.url", key) for url in urls]


def local_path(address: str) -> str:
    """The folder that a remote's address names, or nothing if it is on another computer."""
    if address.startswith("file://"):
        return address.removeprefix("file://")
    return "" if re.match(r"[^/]{2,}:", address) else address


def _text(view: FileView, path: Path) -> str:
    return os.fsdecode(read_file(view, path))
