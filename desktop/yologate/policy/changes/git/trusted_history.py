"""The commits that the assistant had no hand in: those from before its conversation, and from the remotes of then.

Dates, logs and the names of refs can be forged, so the commits are noted by their ids.
"""

import contextlib
import json
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

from yologate.store.conversation_facts import ConversationFacts
from yologate.workspace.changes import FileView
from yologate.workspace.git.config import GitConfig
from yologate.workspace.git.discovery import git_folder_of
from yologate.workspace.git.process import GitError, GitProcess
from yologate.workspace.git.repository import Repository
from yologate.workspace.workspace import Workspace

# A workspace may be a folder of repositories.
MAX_CHILDREN = 200

_FETCHED = re.compile(r"(?m)^([0-9a-f]{40,64})\t[^\t]*\t(?:.*?' of )?(.*)$")
_USER_NAME = re.compile(r"(?<=://)[^/]*@|^[^/:]*@")
_DISCARDED_OUTPUT = re.compile(r"\d?>&\d|[\d&]?> ?/dev/null\b")
_PLAIN_COMMAND = re.compile(
    r"\s*((git( -C [\w./~-]+| --no-pager)* (fetch|pull|remote update|merge|rebase|switch|checkout|reset|stash|branch"
    r"|status|log|diff|show|rev-parse)|cd|ls|cat|head|tail|grep|wc|echo|true)(?!.*(--upl|--ou|--ex|\s-\w*x\b))"
    r"( [^$`<>()&\\]*)?)?"
)


def _address(url: str) -> str:
    """As FETCH_HEAD has it."""
    return _USER_NAME.sub("", url).rstrip("/").removesuffix(".git")


def _only_runs_git(command: str) -> bool:
    """Whether nothing in it could write a FETCH_HEAD of its own."""
    parts = re.split(r"&&|[;|\n]", _DISCARDED_OUTPUT.sub("", command))
    return bool(command) and all(map(_PLAIN_COMMAND.fullmatch, parts))


class TrustedHistory:
    def __init__(self, facts: ConversationFacts, workspace: Workspace, git: GitProcess) -> None:
        self._facts, self._workspace, self._git = facts, workspace, git

    def _notes(self, topic: str, folder: Path) -> list[list[str]]:
        return list(map(json.loads, self._facts.starting_with("git", json.dumps([topic, str(folder)]))))

    def _note(self, topic: str, folder: Path, values: list[str]) -> None:
        self._facts.add("git", [json.dumps([topic, str(folder)]) + json.dumps(sorted(values))])

    def ranges(self, repository: Repository) -> list[list[str]]:
        """Each as arguments for `git rev-list`."""
        return [revisions for revisions in self._notes("commits", repository.common) if revisions]

    def note_start(self, view: FileView, began: float, is_untouched: bool) -> None:
        """Once for each root. Unless `view` `is_untouched` by the conversation, only what is older than it counts."""
        if not (roots := [root for root in self._workspace.roots if not self._notes("root", root)]):
            return
        before = math.inf if is_untouched and self._workspace.root in roots else began
        for root in roots:
            with contextlib.suppress(OSError, GitError):
                for repository in self._repositories(view, root):
                    if not self._notes("remotes", repository.common):
                        self._note_repository(repository, before)
            self._note("root", root, [])

    def _repositories(self, view: FileView, root: Path) -> Iterator[Repository]:
        for top in (root, *(root / name for name in sorted(view.names(root))[:MAX_CHILDREN])):
            if os.access(top, os.X_OK) and (folder := git_folder_of(view, top)):
                yield Repository(view, folder, self._git)

    def _note_repository(self, repository: Repository, before: float) -> None:
        view, common = repository.view, repository.common

        def is_older(name: str) -> bool:
            status = view.lstat(common / name) or view.lstat(common / "packed-refs")
            return bool(status and status.st_ctime < before and not view.read(common / name).startswith(b"ref:"))

        older = (repository.ref(name) for name in repository.ref_names() - {"HEAD", "refs/stash"} if is_older(name))
        self._note("commits", common, repository.tips if before == math.inf else [*{*filter(None, older)}])
        self._note("remotes", common, GitConfig(view, common / "config").remote_urls() if is_older("config") else [])

    def note_fetch(self, old: Repository, new: Repository, command: str) -> None:
        """A remote on this computer is looked at. For another, git's own record has to do."""
        remotes = {_address(url): url for urls in self._notes("remotes", new.common) for url in urls}
        fetched = _FETCHED.findall(new.view.text(new.folder / "FETCH_HEAD"))
        tips: set[str] = set()
        for address in remotes.keys() & {address for _, address in fetched}:
            claimed, url = {commit for commit, it in fetched if it == address}, remotes[address].removeprefix("file://")
            if os.path.isabs(url) or ":" not in url.partition("/")[0]:
                tips |= claimed & self._tips_at(new.common.parent / os.path.expanduser(url))
            elif _only_runs_git(command):
                tips |= claimed
        if not tips:
            return
        # What was made here does not become the remote's by going there and back.
        remote_refs = {name for name in old.ref_names() if name.startswith("refs/remotes/")}
        local = {*map(old.ref, old.ref_names() - remote_refs)}
        local |= {it.new for name in remote_refs for it in old.log(name) if it.message == "update by push"}
        arrived, bases = new.commits_between(tips, filter(None, local))
        if arrived:
            self._note("commits", new.common, [*tips.intersection(arrived), *(f"^{commit}" for commit in bases)])

    def _tips_at(self, path: Path) -> set[str]:
        disk = FileView()
        path = disk.resolve(path if path.exists() else path.with_name(f"{path.name}.git"))
        if self._workspace.contains(path):
            return set()
        return set(Repository(disk, git_folder_of(disk, path) or path, self._git).tips)
