import os
import random
import shutil
import stat
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.undo.scenarios import fresh, opened
from tests.undo.trees import LABEL, NAMES, fill, land, picture, put, random_changes, texts, write
from yologate.protocol.errors import YologateError
from yologate.undo import manifest
from yologate.undo.journal import StepLabel
from yologate.workspace.changes import Chmod, ConflictError, FileView, Move, Remove

TEXT = "one\r\ntwo\r\nthree\r\nfour\r\nfive"


def refused(journal, match, **which):
    before, steps = picture(journal.workspace.root), journal.steps(9)
    with pytest.raises(ConflictError, match=match) as raised:
        journal.undo(**which)
    assert (picture(journal.workspace.root), journal.steps(9)) == (before, steps)
    return str(raised.value)


def edit_at_random(chance, root):
    """Returns each file that the user wrote, by its content."""
    written = {}
    for number in range(chance.randint(1, 3)):
        path, status = chance.choice(list(FileView().walk(root)))
        if stat.S_ISDIR(status.st_mode):
            path.chmod(0o755)
            path /= chance.choice(NAMES)
        if not os.path.lexists(path) or FileView().is_file(path):
            path.parent.chmod(0o755)
            path.unlink(missing_ok=True)
            if chance.random() < 0.8:
                path.write_bytes(content := b"\0the user's edit %d" % number)
                written[path] = content
            else:
                written.pop(path, None)
    return set(written.values())


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(), st.booleans())
def test_no_later_edit_is_ever_lost(tmp_path, seed, redo):
    chance = random.Random(seed)
    with fresh(tmp_path) as workspace, opened(workspace) as journal:
        fill(chance, workspace.root)
        for _ in range(2):
            journal.land(random_changes(chance, workspace, FileView()), LABEL)
        if redo:
            journal.undo(whole_turn=True)
        mine, before = edit_at_random(chance, workspace.root), picture(*workspace.roots)
        try:
            (journal.redo if redo else journal.undo)(whole_turn=True)
        except ConflictError:
            assert picture(*workspace.roots) == before
        assert mine <= {found[1] for found in picture(*workspace.roots).values()}


def test_each_way_of_having_nothing_to_do_has_its_own_error(workspace, journal):
    for action, text in ((journal.undo, "nothing to undo"), (journal.redo, "nothing to redo")):
        with pytest.raises(YologateError, match=text):
            action()
    land(journal, put(workspace, "a", ""))
    for number in (2, -1, 10**30):
        with pytest.raises(YologateError, match=f"no step {number}"):
            journal.undo(number)
    with pytest.raises(YologateError, match="1 has not been undone"):
        journal.redo(1)
    journal.undo(1)
    with pytest.raises(YologateError, match="1 has already been undone"):
        journal.undo(1)


def test_redo_takes_the_step_that_was_undone_last(workspace, journal, root):
    for name in "abc":
        land(journal, put(workspace, name, ""))
    for step in (1, 3, 2):
        journal.undo(step)
    assert [journal.redo()[0].id for _ in range(3)] == [2, 3, 1]
    assert sorted(texts(root)) == ["a", "b", "c"]


def test_a_turn_is_the_steps_of_one_conversation(workspace, journal, root):
    for name, conversation, turn in (("a", "x", "1"), ("b", "x", "2"), ("c", "y", "2"), ("d", "x", "2")):
        land(journal, put(workspace, name, ""), label=StepLabel(conversation, turn, name))
    assert [(step.id, step.undone) for step in journal.undo(whole_turn=True)] == [(4, True), (2, True)]
    assert sorted(texts(root)) == ["a", "c"]
    assert [(step.id, step.undone) for step in journal.redo(whole_turn=True)] == [(2, False), (4, False)]


def test_a_turn_is_undone_whole_or_not_at_all(workspace, journal, root):
    write(root, {"a": "old", "b": "old"})
    land(journal, put(workspace, "a", "new"))
    land(journal, put(workspace, "b", "new"))
    write(root, {"a": "mine"})
    refused(journal, "^a has changed since step 1", whole_turn=True)


def test_an_edit_that_keeps_the_inode_size_and_time_counts(workspace, journal, root):
    write(root, {"a": "old"})
    land(journal, put(workspace, "a", "new"))
    status = (root / "a").stat()
    write(root, {"a": "NEW"})
    os.utime(root / "a", ns=(status.st_atime_ns, status.st_mtime_ns))
    other_version = refused(journal, "^a has changed").rpartition(" at ")[2].removesuffix(".")
    shutil.copy(other_version, root / "a")
    journal.undo()
    assert texts(root) == {"a": "old"}


def test_saving_a_file_unchanged_is_no_edit(workspace, journal, root):
    land(journal, put(workspace, "a", "new"))
    (root / "a").unlink()
    write(root, {"a": "new"})
    journal.undo()
    assert texts(root) == {}


def test_an_edit_elsewhere_in_the_text_stays_through_undo_and_redo(workspace, journal, root):
    write(root, {"a": TEXT})
    land(journal, put(workspace, "a", TEXT.replace("one", "1")))
    write(root, {"a": TEXT.replace("one", "1").replace("five", "5")})
    journal.undo()
    assert texts(root) == {"a": TEXT.replace("five", "5")}
    write(root, {"a": TEXT.replace("five", "5").replace("three", "3")})
    journal.redo()
    assert texts(root) == {"a": "1\r\ntwo\r\n3\r\nfour\r\n5"}


@pytest.mark.parametrize("mine", [TEXT.replace("one", "uno"), "1\r\n2" + TEXT[8:], "1" + TEXT[3:] + "\0"])
def test_an_edit_that_cannot_be_merged_stops_the_whole_step(workspace, journal, root, mine):
    write(root, {"a": TEXT, "b": "old"})
    land(journal, put(workspace, "a", TEXT.replace("one", "1")), put(workspace, "b", "new"))
    write(root, {"a": mine})
    refused(journal, "^a has changed")


def test_a_later_mode_stays_and_so_does_later_content(workspace, journal, root):
    write(root, {"a": b"\0old", "b": b"\0same"})
    only_mode = put(workspace, "b", b"\0same")
    only_mode.staged.chmod(0o755)
    mode = (root / "b").stat().st_mode
    land(journal, put(workspace, "a", b"\0new"), only_mode)
    (root / "a").chmod(0o700)
    write(root, {"b": b"\0mine"})
    journal.undo()
    assert texts(root) == {"a": "\0old", "b": "\0mine"}
    assert [(root / name).stat().st_mode for name in "ab"] == [0o100700, mode]


def test_a_folder_keeps_the_mode_that_the_user_gave_it(workspace, journal, root):
    write(root, {"d": None})
    land(journal, Chmod(root / "d", 0o555))
    (root / "d").chmod(0o710)
    journal.undo()
    assert (root / "d").stat().st_mode & 0o777 == 0o710


def test_new_and_edited_files_stay_in_a_folder_that_the_step_made(workspace, journal, root):
    land(journal, put(workspace, "d", {"a": "", "edited": "new", "sub/b": "", "other/c": ""}))
    write(root, {"d/sub/mine": "mine", "d/edited": "mine"})
    assert journal.undo()[0].kept == ["d/edited", "d/sub/mine"]
    assert texts(root) == {"d/edited": "mine", "d/sub/mine": "mine"}
    assert not (root / "d/other").exists()
    journal.redo()
    assert sorted(texts(root)) == ["d/a", "d/edited", "d/other/c", "d/sub/b", "d/sub/mine"]


def test_a_step_whose_only_file_was_edited_is_not_called_undone(workspace, journal, root):
    land(journal, put(workspace, "a", "new"))
    write(root, {"a": "mine"})
    refused(journal, "^a has changed")


def test_caches_are_nobodys_edit(workspace, journal, root):
    land(journal, put(workspace, "pkg", {"a.py": "", "b.py": "", "__pycache__/a.pyc": "1"}))
    write(root, {"pkg/__pycache__/a.pyc": "22", "pkg/.DS_Store": ""})
    (root / "pkg/b.py").unlink()
    assert journal.undo()[0].kept == []
    assert os.listdir(root) == []


def test_a_moved_file_goes_back_with_its_edits(journal, root):
    write(root, {"a": "old"})
    land(journal, Move(root / "b", root / "a"))
    write(root, {"b": "mine", "a": "in the way"})
    refused(journal, "^a has changed")
    (root / "a").unlink()
    journal.undo()
    assert texts(root) == {"a": "mine"}


def test_a_deleted_folder_comes_back_beside_new_files_of_other_names(journal, root):
    write(root, {"d/a": "old", "d/sub/b": "old"})
    land(journal, Remove(root / "d"))
    write(root, {"d/a": "mine", "d/c": "mine"})
    refused(journal, "^d/a has changed")
    (root / "d/a").unlink()
    journal.undo()
    assert texts(root) == {"d/a": "old", "d/sub/b": "old", "d/c": "mine"}


def test_a_file_that_the_user_deleted_is_not_brought_back(workspace, journal, root):
    write(root, {"a": "old"})
    land(journal, put(workspace, "a", "new"))
    (root / "a").unlink()
    refused(journal, "^a has changed")


def test_undo_does_not_write_through_a_link_that_replaced_a_folder(journal, root, home):
    write(root, {"d/a": "old"})
    land(journal, Remove(root / "d/a"))
    (root / "d").rmdir()
    (root / "d").symlink_to(home)
    refused(journal, "^d/a has changed")
    assert texts(home) == {}


def test_a_database_is_not_parted_from_its_log(workspace, journal, root):
    write(root, {"app.db": b"\0old"})
    land(journal, put(workspace, "app.db", b"\0new"))
    write(root, {"app.db-wal": "later rows"})
    refused(journal, r"^app\.db has changed")


def test_an_older_step_is_undone_where_later_ones_do_not_overlap(workspace, journal, root):
    write(root, {"a": TEXT})
    land(journal, put(workspace, "a", TEXT.replace("one", "1")))
    land(journal, put(workspace, "a", TEXT.replace("one", "1").replace("five", "5")), put(workspace, "b", ""))
    journal.undo(1)
    assert texts(root) == {"a": TEXT.replace("five", "5"), "b": ""}
    journal.undo()
    assert texts(root) == {"a": TEXT}


@pytest.mark.parametrize("later", ["edit", "move"])
def test_a_later_step_that_overlaps_is_named(workspace, journal, root, later):
    land(journal, put(workspace, "a", "1"), put(workspace, "other", ""))
    land(journal, put(workspace, "a", "2") if later == "edit" else Move(root / "b", root / "a"))
    refused(journal, "Step 2 has also changed a", step=1)


def test_make_rebuilds_after_an_undo(workspace, journal, root):
    write(root, {"Makefile": "out: src/in\n\tcp src/in out\n", "src/in": "old"})
    os.utime(root / "src/in", (1e9, 1e9))
    land(journal, put(workspace, "src/in", "new"))
    subprocess.run(["make", "-s"], cwd=root, check=True)
    os.utime(root / "out", (1.1e9, 1.1e9))
    journal.undo()
    subprocess.run(["make", "-s"], cwd=root, check=True)
    assert texts(root)["out"] == "old"


def test_a_step_too_large_to_hash_goes_by_size_and_time(workspace, journal, root, monkeypatch):
    monkeypatch.setattr(manifest, "MAX_HASHED_FILES", 0)
    made = put(workspace, "d", {"Makefile": "", "by a step": "old", "by the user": "old"})
    os.utime(made.staged / "by the user", (1e9, 1e9))
    land(journal, made)
    land(journal, put(workspace, "d/by a step", "new"))
    write(root, {"d/by the user": "OLD"})
    journal.undo(whole_turn=True)
    assert texts(root) == {"d/by the user": "OLD"}
