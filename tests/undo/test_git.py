import filecmp
import os
import shutil
import subprocess

import pytest

from tests.undo.trees import land, write
from yologate.workspace.changes import ConflictError, Put, Remove
from yologate.workspace.git.index import staged_content


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def differences(old, new):
    for name in sorted({*os.listdir(old), *os.listdir(new)}):
        if not (new / name).exists():
            yield Remove(old / name)
        elif (old / name).is_dir():
            yield from differences(old / name, new / name)
        elif not (old / name).exists() or not filecmp.cmp(old / name, new / name, shallow=False):
            yield Put(old / name, new / name)


def land_git(journal, *arguments):
    copy = journal.workspace.new_stage() / "copy"
    shutil.copytree(journal.workspace.root, copy)
    git(copy, *arguments)
    land(journal, *differences(journal.workspace.root, copy))


def status_that_rewrites_the_index(root):
    before = (root / ".git/index").read_bytes()
    os.utime(root / "a", (1e9, 1e9))
    git(root, "status")
    assert (root / ".git/index").read_bytes() != before


@pytest.fixture
def repository(root):
    write(root, {"a": "first", "b": "first"})
    git(root, "init")
    git(root, "add", ".")
    git(root, "commit", "-m", "first")
    write(root, {"a": "second"})
    return root


def test_a_commit_is_undone_and_redone_after_git_status(journal, repository):
    objects = git(repository, "count-objects")
    land_git(journal, "commit", "-am", "second")
    status_that_rewrites_the_index(repository)
    journal.undo()
    assert git(repository, "log", "--format=%s") + git(repository, "status", "-s") == "first\n M a\n"
    assert git(repository, "count-objects") == objects
    journal.redo()
    assert git(repository, "log", "--format=%s") + git(repository, "status", "-s") == "second\nfirst\n"
    git(repository, "fsck")


@pytest.mark.parametrize("later", [("add", "b"), ("commit", "--allow-empty", "-m", "mine")])
def test_what_the_user_has_since_staged_or_committed_is_in_the_way(journal, repository, later):
    land_git(journal, "commit", "-am", "second")
    write(repository, {"b": "mine"})
    git(repository, *later)
    with pytest.raises(ConflictError, match=r"^\.git/"):
        journal.undo()


@pytest.mark.parametrize(
    ("step", "later"), [(("add", "a"), ("commit", "-m", "mine")), (("commit", "-am", "second"), ("tag", "mine"))]
)
def test_objects_that_the_user_has_since_built_on_stay(journal, repository, step, later):
    land_git(journal, *step)
    git(repository, *later)
    journal.undo()
    git(repository, "fsck")
    assert "+second" in git(repository, "log", "--all", "-p")


@pytest.mark.parametrize(("later", "stays"), [(("status",), False), (("add", "b"), False), (("add", "a"), True)])
def test_objects_stay_for_a_later_index_only_if_it_holds_them(journal, repository, later, stays):
    objects = git(repository, "count-objects")
    land_git(journal, "hash-object", "-w", "a")
    os.utime(repository / "b", (1e9, 1e9))
    git(repository, *later)
    journal.undo()
    git(repository, "fsck")
    assert (git(repository, "count-objects") != objects) == stays


def test_objects_go_although_git_has_rewritten_a_ref_as_it_was(journal, repository):
    objects = git(repository, "count-objects")
    land_git(journal, "hash-object", "-w", "a")
    git(repository, "symbolic-ref", "HEAD", git(repository, "symbolic-ref", "HEAD").strip())
    journal.undo()
    assert git(repository, "count-objects") == objects


def test_an_object_that_was_only_given_a_new_time_does_not_keep_the_new_ones(journal, repository):
    objects, copy = git(repository, "count-objects"), journal.workspace.new_stage() / "copy"
    shutil.copytree(repository, copy)
    old, _ = git(copy, "hash-object", "-w", "b", "a").split()
    name = f".git/objects/{old[:2]}/{old[2:]}"
    land(journal, *differences(repository, copy), Put(repository / name, copy / name))
    os.utime(repository / ".git/index")
    journal.undo()
    assert git(repository, "count-objects") == objects


def test_a_repository_that_the_user_has_added_to_is_not_taken_apart(journal, root):
    land_git(journal, "init")
    write(root, {"a": "mine"})
    git(root, "add", "a")
    with pytest.raises(ConflictError, match=r"^\.git/index"):
        journal.undo()


@pytest.mark.parametrize(("version", "hashes"), [("2", "sha1"), ("3", "sha1"), ("4", "sha1"), ("4", "sha256")])
def test_an_index_is_compared_by_what_is_staged(root, version, hashes):
    write(root, {"a": "", "deep/" * 40 + "b": "", "z": "", "later": ""})
    git(root, "init", f"--object-format={hashes}")
    git(root, "add", "a", "deep", "z")
    if version != "2":
        git(root, "add", "--intent-to-add", "later")
    git(root, "update-index", "--index-version", version)
    staged = staged_content((root / ".git/index").read_bytes())
    status_that_rewrites_the_index(root)
    assert staged_content((root / ".git/index").read_bytes()) == staged
    git(root, "update-index", "--chmod=+x", "z")
    assert staged_content((root / ".git/index").read_bytes()) != staged


@pytest.mark.parametrize("damaged", [b"", b"DIRC\0\0\0\2\xff\xff\xff\xff", b"DIRC\0\0\0\4\0\0\0\1" + b"\xff" * 99])
def test_a_damaged_index_is_compared_by_its_bytes(damaged):
    assert staged_content(damaged) == damaged
