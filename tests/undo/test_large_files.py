"""Large files cost the store no time or space that it can avoid."""

import os
import sys

import pytest

from tests.undo.trees import LABEL, land, picture, put, texts, write
from yologate.platform.file_system import allocated_size, copy_bytes, overwrite_bytes
from yologate.undo.files import remove_tree
from yologate.workspace.changes import ChangeSet, FileView, Move, Put, Remove

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files")

HUGE = 1_100_000_000


def sparse(path, size=HUGE, pieces=((5000, b"start"), (3_000_000, b"middle"))):
    with path.open("wb") as file:
        for place, data in pieces:
            file.seek(place)
            file.write(data)
        file.truncate(size)
    return path


def adopt(journal, changes, originals):
    return journal.adopt(ChangeSet(changes, FileView().after(originals), {}), LABEL)


@pytest.mark.parametrize("pieces", [(), ((0, b"a"),), ((5000, b"a" * 2_000_000), (7_999_999, b"z"))])
def test_a_copy_and_an_overwritten_file_keep_the_holes(tmp_path, pieces):
    source, target = sparse(tmp_path / "source", 8_000_000, pieces), tmp_path / "target"
    target.write_bytes(b"x" * 9_000_000)
    copy_bytes(source, tmp_path / "copy")
    overwrite_bytes(source, target)
    for result in (tmp_path / "copy", target):
        assert result.read_bytes() == source.read_bytes()
        assert allocated_size(result.stat()) < 2_500_000


@pytest.mark.parametrize("content", [b"", b"short", b"longer than it was" * 100_000], ids=len)
def test_overwriting_keeps_the_inode(tmp_path, content):
    write(tmp_path, {"source": content, "target": "what it was"})
    os.link(tmp_path / "target", tmp_path / "twin")
    overwrite_bytes(tmp_path / "source", tmp_path / "target")
    overwrite_bytes(tmp_path / "twin", tmp_path / "target")
    assert (tmp_path / "twin").read_bytes() == content


def test_a_sparse_file_counts_by_the_space_that_it_takes(journal, root):
    journal.max_bytes = 100_000
    changes = ChangeSet.of([Remove(sparse(root / "disk.img"))], FileView())
    assert journal.has_room(changes)
    journal.land(changes, LABEL)
    assert journal._store.index.size() < 100_000


@pytest.mark.parametrize(
    ("folder", "is_linked"), [("originals/1", True), ("snapshot-1/kept/1", True), ("snapshot-1/0/files", False)]
)
def test_an_original_that_was_put_aside_is_adopted_without_a_copy(workspace, journal, root, folder, is_linked):
    write(kept := workspace.state / folder, {"film": "frames"})
    inode = (kept / "film").stat().st_ino
    adopt(journal, [Remove(root / "film")], [Put(root / "film", kept / "film")])
    assert (kept / "film").stat().st_nlink == 1 + is_linked
    remove_tree(kept)
    journal.undo()
    assert (texts(root), (root / "film").stat().st_ino == inode) == ({"film": "frames"}, is_linked)


def test_an_original_that_can_still_be_written_to_is_copied(workspace, journal, root, home):
    write(home, {"twin": "old", "elsewhere": "old"})
    os.link(home / "twin", kept := workspace.state / "kept")
    adopt(
        journal, [Remove(root / "a"), Remove(root / "b")], [Put(root / "a", kept), Put(root / "b", home / "elsewhere")]
    )
    write(home, {"twin": "new", "elsewhere": "new"})
    journal.undo()
    assert texts(root) == {"a": "old", "b": "old"}


@pytest.mark.parametrize("is_outside", [False, True])
def test_a_folder_is_adopted_from_originals_that_were_kept_one_by_one(workspace, journal, root, home, is_outside):
    top, kept = (home if is_outside else root) / "photos", workspace.state / "originals"
    write(top, {"a": "a", "sub/b": "b", "stays": "stays", "moved": "moved"})
    old = texts(top.parent)
    kept.mkdir()
    (top / "moved").rename(top.parent / "out")
    for number, name in enumerate(("a", "sub/b", "sub")):
        (top / name).rename(kept / str(number))
    write(top, {"made": "by the command"})
    top.rename(kept / "3")
    originals = [Put(top / name, kept / str(number)) for number, name in enumerate(("a", "sub/b", "sub", ""))]
    originals += [Remove(top / "made"), Put(top / "moved", top.parent / "out"), Remove(top.parent / "out")]
    new = picture(top.parent)
    adopt(journal, [Remove(top), Move(top.parent / "out", top / "moved")], originals)
    remove_tree(kept)
    journal.undo()
    assert texts(top.parent) == old
    journal.redo()
    assert picture(top.parent) == new


def test_a_move_takes_no_room_whichever_way_it_goes(workspace, journal, root):
    journal.max_bytes, journal.protected = 10_000, lambda: {"chat": 0.0}
    write(root, {"old/a": bytes(range(256)) * 1000})
    sparse(root / "huge")
    inodes = [(root / name).stat().st_ino for name in ("old/a", "huge")]
    for changes in (
        [Move(root / "b", root / "old/a"), Remove(root / "old"), Move(root / "huge2", root / "huge")],
        [put(workspace, "new", {}), Move(root / "new/c", root / "b"), Move(root / "huge3", root / "huge2")],
    ):
        for view in (FileView(), FileView().after([Remove(root / "other")])):
            assert journal.has_room(ChangeSet.of(changes, view))
        land(journal, *changes)
    for reverse in (journal.undo, journal.redo):
        assert len(reverse(whole_turn=True)) == 2
        assert journal._store.index.size() < 2000
    assert [(root / name).stat().st_ino for name in ("new/c", "huge3")] == inodes
    journal.max_bytes = 1
    assert journal.has_room(ChangeSet.of([Move(root / "huge4", root / "huge3")], FileView()))
