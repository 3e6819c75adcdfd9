"""A history belongs to a folder, and not to its name or its inode."""

import hashlib
import os
import tarfile
from pathlib import Path

import pytest

from tests.undo.scenarios import opened
from tests.undo.trees import land, put, texts, write
from yologate.platform.file_system import folder_identity
from yologate.undo.formats import TurnReversal, encode
from yologate.undo.journal import recover_all
from yologate.workspace.workspace import open_workspace


@pytest.fixture(autouse=True)
def _with_identities(root):
    if not folder_identity(root):
        pytest.skip("this file system cannot tell one folder from another")


def history(folder):
    with opened(open_workspace(folder)) as journal:
        return [step.summary for step in journal.steps(9)]


def test_a_new_folder_with_the_name_and_inode_of_a_removed_one_has_no_history(workspace, journal, root):
    land(journal, put(workspace, "a", ""))
    (root / "a").unlink()
    root.rmdir()
    root.mkdir()
    assert history(root) == []


def test_a_store_of_release_0_2_is_found_by_its_path_and_then_follows_the_folder(workspace, root):
    """The code of commit 98cd8a2 wrote the sample, which must never be made again."""
    by_path = workspace.state.with_name(hashlib.sha256(os.fsencode(root)).hexdigest()[:16])
    with tarfile.open(Path(__file__).with_name("release-0.2.0.tar.gz")) as sample:
        sample.extraction_filter = lambda member, _: member
        sample.extractall(root.parent)
    by_path.mkdir(parents=True)
    (root.parent / "journal").rename(by_path / "journal")
    assert history(root) == ["second", "first"]
    moved = root.rename(root.with_name("moved"))
    root.mkdir()
    assert (history(root), recover_all()) == ([], [])
    with opened(open_workspace(moved)) as journal:
        journal.redo()
        assert texts(moved)["later"] == "later"
        journal.undo(whole_turn=True)
    assert texts(moved) == {"text": "one\ntwo\nthree\n", "gone/file": "gone", "move": "moved"}


def test_an_undo_that_was_cut_off_is_not_finished_in_a_folder_that_took_the_name(workspace, journal, root):
    steps = [land(journal, put(workspace, name, "")).id for name in "ab"]
    (workspace.state / "journal/goal").write_bytes(encode(TurnReversal(root, steps, True, folder_identity(root))))
    moved = root.rename(root.with_name("moved"))
    write(root, {"a": "", "b": ""})
    assert recover_all() == []
    assert len(history(moved)) == 2
    assert (texts(root), texts(moved)) == ({"a": "", "b": ""}, {})
