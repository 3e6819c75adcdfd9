"""Extended attributes, through undo and redo."""

import os
import sys

import pytest

from tests.undo.trees import LABEL, land, put, texts, write
from yologate.platform.file_system import set_user_attributes, user_attributes
from yologate.undo.files import DISK, Copier
from yologate.workspace.changes import ChangeSet, Put, Remove

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Python has them on Linux only")

OLD, NEW = {b"user.tag": b"red", b"user.gone": b""}, {b"user.tag": b"blue", b"user.added": b"\0\xff"}


@pytest.fixture(params=["staged", "in place"])
def tagged(request, workspace, journal, root):
    """A file of which a step has changed nothing but the attributes."""
    write(root, {"a": "text"})
    set_user_attributes(path := root / "a", OLD)
    Copier().copy(DISK, path, copy := workspace.new_stage() / "copy")
    if request.param == "staged":
        set_user_attributes(copy, NEW)
        land(journal, Put(path, copy))
    else:
        set_user_attributes(path, NEW)
        journal.adopt(ChangeSet([Put(path, path)], DISK.after([Put(path, copy)]), {}), LABEL)
    return path


@pytest.mark.parametrize("text", ["text", "edited since"])
def test_a_change_of_attributes_alone_is_undone_and_redone(journal, tagged, text):
    tagged.write_text(text)
    for reverse, attributes in ((journal.undo, OLD), (journal.redo, NEW)) * 2:
        reverse()
        assert (tagged.read_text(), user_attributes(tagged)) == (text, attributes)


def test_a_later_attribute_stays(journal, tagged):
    os.setxattr(tagged, "user.mine", b"1")
    tagged.chmod(0o444)
    journal.undo()
    assert (user_attributes(tagged), tagged.stat().st_mode & 0o777) == (OLD | {b"user.mine": b"1"}, 0o444)
    journal.redo()
    assert user_attributes(tagged) == NEW | {b"user.mine": b"1"}


def test_what_comes_back_has_its_attributes_and_an_indexers_are_no_edit(workspace, journal, root):
    write(root, {"d/a": "text"})
    for name in ("d", "d/a"):
        set_user_attributes(root / name, OLD)
    land(journal, Remove(root / "d"), put(workspace, "made", ""))
    set_user_attributes(root / "made", NEW)
    journal.undo()
    assert (texts(root), user_attributes(root / "d"), user_attributes(root / "d/a")) == ({"d/a": "text"}, OLD, OLD)
    journal.redo()
    assert user_attributes(root / "made") == NEW
