"""A repository's branch, changes and latest commits, read without running any setting or hook of its own."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from yologate.text.formatting import one_line
from yologate.workspace.changes import FileView
from yologate.workspace.git.discovery import WorkTrees
from yologate.workspace.git.process import GitError, GitProcess
from yologate.workspace.git.repository import Repository
from yologate.workspace.workspace import Workspace

# The first message waits for it.
SECONDS = 2
MAX_CHANGES = 20
COMMITS = 3
# What a damaged repository raises, as for a loop of links or a NUL in a path that it names.
BROKEN = (GitError, OSError, ValueError)


def work_tree(workspace: Workspace) -> tuple[str, Path] | None:
    """The top of the repository that the workspace is in, and its git folder."""
    with contextlib.suppress(*BROKEN):
        return WorkTrees(FileView()).of_folder(str(workspace.root))
    return None


def _changes(repository: Repository, top: str, workspace: Workspace) -> list[str]:
    index = {"GIT_INDEX_FILE": str(repository.folder / "index"), "GIT_WORK_TREE": top}
    folder = os.path.relpath(workspace.root, top)

    def names(*arguments: str) -> list[str]:
        listed = repository.git("-C", top, *arguments, "--", folder, **index).decode(errors="replace")
        return [one_line(os.path.relpath(name, folder) + "/" * name.endswith("/")) for name in listed.split("\0")[:-1]]

    # Not `git status`, which would write the index and enter submodules with their own settings.
    diff = "diff", "--name-only", "-z", "--ignore-submodules=dirty"
    excluded = f"core.excludesFile={repository.common / 'info' / 'exclude'}"
    others = "ls-files", "-z", "--others", "--directory", "--no-empty-directory", "--exclude-standard"
    deleted = names("ls-files", "-z", "--deleted", "--deduplicate")
    found = {
        "Staged": names(*diff, "--cached", *filter(None, [repository.head])),
        "Changed, not staged": sorted({*names("ls-files", "-z", "--modified")}.difference(deleted)),
        "Deleted, not staged": deleted,
        "Untracked": names("-c", excluded, *others),
    }
    lines = [
        f"{kind}: {', '.join(paths[:MAX_CHANGES])}{f' and {more} more' if (more := len(paths[MAX_CHANGES:])) else ''}"
        for kind, paths in found.items()
        if paths
    ]
    return lines or ["Nothing is uncommitted."]


def git_state(workspace: Workspace, redact: Callable[[str], str]) -> str:
    """For a worker thread. Empty outside a repository."""
    if not (found := work_tree(workspace)):
        return ""
    top, folder = found
    lines: list[str] = []
    with contextlib.closing(GitProcess(workspace, SECONDS)) as git, contextlib.suppress(*BROKEN):
        repository = Repository(FileView(), folder, git)
        named = repository.view.text(folder / "HEAD").strip()
        branch = named.removeprefix("ref: refs/heads/") if named.startswith("ref: ") else "none (detached)"
        above = f" The repository's top is {top}." if Path(top) != workspace.root else ""
        lines.append(f"Git branch: {one_line(branch, 200)}.{above}")
        if head := repository.head:
            # Before it is cut, since half a secret is not recognised.
            log = redact(repository.git("log", f"-{COMMITS}", "--format=%h %s", head).decode(errors="replace"))
            lines.append(f"Latest commits: {'; '.join(one_line(it, 80) for it in log.splitlines())}")
        lines += _changes(repository, top, workspace)
    return "\n".join(lines)
