import contextlib

import pytest

from tests.policy.changes.project import shell
from tests.undo.trees import write
from yologate.platform.folders import home_folder
from yologate.workspace.changes import FileView
from yologate.workspace.git.discovery import remote_urls
from yologate.workspace.git.ignores import Ignores
from yologate.workspace.git.process import GitProcess


def ignored(workspace, *names):
    with contextlib.closing(GitProcess(workspace)) as git:
        ignores = Ignores(FileView(), workspace, git)
        return [name for name in names if ignores.matches(str(workspace.root / name), name.endswith("/"))]


@pytest.fixture
def root(workspace):
    shell("git init -q --template=; git commit -qm Start --allow-empty", workspace.root)
    return workspace.root


def test_the_nearest_rule_decides_unless_a_folder_above_is_ignored(workspace, root):
    write(root, {".gitignore": "*.o\nout/\n!kept.log", "src/.gitignore": "!a.o", "out/.gitignore": "!*"})
    write(root, {".git/info/exclude": "*.log"})
    names = "a.o", "src/a.o", "src/b.o", "out/deep/a.c", "a.log", "kept.log", "src/out"
    assert ignored(workspace, *names) == ["a.o", "src/b.o", "out/deep/a.c", "a.log"]


def test_a_repository_inside_has_its_own_rules(workspace, root):
    write(root, {".gitignore": "inner/\n*.o"})
    shell("git init -q inner", root)
    assert ignored(workspace, "inner/", "inner/a.o") == ["inner/"]


def test_the_users_own_file_counts(workspace, root):
    write(home_folder(), {".gitconfig": '[core]\nexcludesFile = "~/my ignores" # mine', "my ignores": "*.bak"})
    assert ignored(workspace, "a.bak", "a.txt") == ["a.bak"]


def test_a_linked_work_tree_shares_excludes_and_remotes(workspace, root):
    write(root, {".git/info/exclude": "*.log"})
    shell("git worktree add -q linked; git remote add origin https://example.invalid/a.git", root)
    assert ignored(workspace, "linked/a.log", "linked/a.txt") == ["linked/a.log"]
    assert remote_urls(root / "linked") == ["https://example.invalid/a.git"]
