"""Runs real commands on a copy of a workspace, and reads their changes off as a change set."""

import filecmp
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from yologate.policy.changes.assess import assess
from yologate.policy.changes.changed_files import entry_at
from yologate.policy.changes.hints import ChangeHints
from yologate.protocol.effects import ROUTINE_KINDS
from yologate.workspace.changes import ChangeSet, Chmod, FileView, Put, Remove
from yologate.workspace.file_owners import FileOwners


def shell(command, folder):
    """`folder` is a throwaway one, and its parent holds the throwaway HOME."""
    environment = {
        "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"],
        "HOME": str(folder.parent / "home"),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_EDITOR": "true",
        "GIT_DEFAULT_REF_FORMAT": os.environ.get("GIT_DEFAULT_REF_FORMAT", "files"),
        "GIT_CONFIG_PARAMETERS": "'core.fsync=none' 'maintenance.auto=false' 'user.name=T' 'user.email=t@t.invalid'",
    }
    done = subprocess.run(["bash", "-ec", command], cwd=folder, env=environment, capture_output=True, check=False)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")


def differences(old, new):
    for name in sorted({*os.listdir(old), *os.listdir(new)}):
        before, after = old / name, new / name
        if not os.path.lexists(after):
            yield Remove(before)
        elif before.is_dir() and after.is_dir() and not before.is_symlink() and not after.is_symlink():
            if before.stat().st_mode != after.stat().st_mode:
                yield Chmod(before, after.stat().st_mode & 0o7777)
            yield from differences(before, after)
        elif not os.path.lexists(before) or not _same(before, after):
            yield Put(before, after)


def _same(one, other):
    if one.lstat().st_mode != other.lstat().st_mode:
        return False
    if one.is_symlink():
        return one.readlink() == other.readlink()
    return one.stat().st_mtime_ns == other.stat().st_mtime_ns and filecmp.cmp(one, other, shallow=False)


class Project:
    def __init__(self, workspace):
        self.workspace = workspace
        self.root = workspace.root
        self.authored = set()
        self.turn_sizes = {}

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def prepare(self, command):
        """As the user, beforehand."""
        if command:
            shell(f"git update-index -q --refresh || true; {command}" if "git " in command else command, self.root)

    def rehearse(self, command):
        copy = Path(tempfile.mkdtemp(dir=self.root.parent))
        shutil.copytree(self.root, copy, dirs_exist_ok=True, symlinks=True)
        if (copy / ".git/index").exists() and "git " in command:
            # The copy's files have other inodes, which git would take for changes.
            shell("git update-index -q --refresh || true", copy)
            shutil.copy2(copy / ".git/index", self.root / ".git/index")
        shell(command, copy)
        return ChangeSet.of(list(differences(self.root, copy)), FileView())

    def assess(self, command, named=(), **hints):
        hints = {"by_command": True, "is_authored": self.authored.__contains__} | hints
        hints.setdefault("turn_sizes", self.turn_sizes.copy())
        return assess(
            self.rehearse(command), self.workspace, ChangeHints(named=[self.root / n for n in named], **hints)
        )

    def land(self, command, **hints):
        """As the assistant, in an earlier step."""
        assessment = self.assess(command, turn_sizes=self.turn_sizes, **hints)
        self.authored |= assessment.authored
        FileOwners(self.workspace).record(assessment.stamps)
        self.prepare(command)

    def effects(self, command, **hints):
        return [(effect.kind, effect.target) for effect in self.assess(command, **hints).effects]

    def judge(self, changes, **hints):
        return [
            (effect.kind, effect.target) for effect in assess(changes, self.workspace, ChangeHints(**hints)).effects
        ]

    def questions(self, command, **hints):
        return [(kind, target) for kind, target in self.effects(command, **hints) if kind not in ROUTINE_KINDS]


def content_digest(view, path):
    return entry_at(view, path).digest


def prose(seed, lines=12):
    """Lines that look like text, and that no other seed gives."""
    draw = random.Random(seed)
    common = ["the", "of", "and", "to", "in", "is", "that", "for"]

    def word():
        return draw.choice(common) if draw.random() < 0.4 else "".join(draw.choices("abcdefghiklmnoprstuvw", k=6))

    return "".join(" ".join(word() for _ in range(8)) + ".\n" for _ in range(lines))


def build_repository(folder):
    work = folder / "work"
    (work / "docs").mkdir(parents=True)
    (work / "build").mkdir()
    tracked = ["a.txt", "b.txt", "dirty.txt", "stashed.txt", "docs/one.md", "docs/two.md"]
    for name in [*tracked, "build/out.js", "build/kept.js"]:
        (work / name).write_text(prose(name))
    (work / ".gitignore").write_text("build/\n*.o\n*.db\n*.log\n.env\n")
    (folder / "other").write_text(prose("other"))
    shell(
        """
        git init -q --template= -b main --bare ../remote.git; git init -q --template= -b main
        git remote add origin ../remote.git; mkdir .git/hooks
        git add -A; git add -f build/kept.js; git commit -qm Start; git branch merged
        git switch -qc upstream; git rm -q docs/two.md; cp ../other docs/one.md; git commit -qam Upstream
        git push -q origin main upstream; git switch -q main; git branch -qD upstream
        git switch -qc topic; git rm -q b.txt; cp ../other a.txt; echo 'a new idea' > idea.txt
        git add -A; git commit -qm Topic; git switch -q main
        echo 'not pushed yet' > late.txt; git add late.txt; git commit -qm Late
        echo 'kept only in the stash' >> stashed.txt; git stash -q
        echo 'not committed yet' >> dirty.txt
        """,
        work,
    )
    (work / "notes.txt").write_text(prose("notes"))
