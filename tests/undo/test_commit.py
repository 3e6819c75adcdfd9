import contextlib
import os
import random
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.undo.scenarios import check_round_trip, fresh, opened
from tests.undo.trees import LABEL, fill, land, picture, put, random_changes, texts, write
from yologate.platform import open_files
from yologate.protocol.errors import YologateError
from yologate.undo.files import Copier
from yologate.workspace.changes import ChangeSet, ConflictError, FileView, Move, Put, Remove

each_in_its_own_folder = settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])


@each_in_its_own_folder
@given(st.integers())
def test_a_set_lands_as_its_view_and_undo_and_redo_restore_everything(tmp_path, seed):
    with fresh(tmp_path) as workspace:
        check_round_trip(random.Random(seed), workspace)


@each_in_its_own_folder
@given(st.integers())
def test_a_batch_staged_in_advance_lands_in_order(tmp_path, seed):
    chance = random.Random(seed)
    with fresh(tmp_path) as workspace, opened(workspace) as journal:
        fill(chance, workspace.root)
        old, batch = picture(*workspace.roots), [random_changes(chance, workspace, FileView())]
        for _ in range(2):
            batch.append(random_changes(chance, workspace, batch[-1].after))
        new = picture(*workspace.roots, view=batch[-1].after)
        for changes in batch:
            journal.land(changes, LABEL)
        # A View does not show the modes that its earlier layers gave to folders.
        assert {path: found[1:] for path, found in picture(*workspace.roots).items()} == {
            path: found[1:] for path, found in new.items()
        }
        journal.undo(whole_turn=True)
        assert picture(*workspace.roots) == old


@each_in_its_own_folder
@given(st.integers())
def test_adopted_changes_can_be_undone_and_redone(tmp_path, seed):
    chance = random.Random(seed)
    with fresh(tmp_path) as workspace, opened(workspace) as journal:
        fill(chance, workspace.root)
        old, copies = picture(*workspace.roots), []
        for root in workspace.roots:
            copies.append(Put(root, workspace.new_stage() / "copy"))
            Copier().copy(FileView(), root, copies[-1].staged)
        changes = random_changes(chance, workspace, FileView())
        # This stands for the command that ran in place.
        journal.land(changes, LABEL)
        new = picture(*workspace.roots)
        journal.adopt(ChangeSet(changes.changes, FileView().after(copies), {}), LABEL)
        assert picture(*workspace.roots) == new
        journal.undo()
        assert picture(*workspace.roots) == old
        journal.redo()
        assert picture(*workspace.roots) == new


def test_the_step_names_what_it_changed(workspace, journal, root):
    write(root, {".git/HEAD": "old", "old/file": ""})
    step = land(journal, put(workspace, ".git/HEAD", "new"), Remove(root / "old"), put(workspace, "new", ""))
    assert (step.paths, step.count, step.summary) == (["new", "old/", ".git/HEAD"], 3, "a change")
    assert journal.steps(5) == [step]


@pytest.mark.parametrize("meanwhile", [{"edit": "OLD"}, {"new": "mine"}, {"gone/more": ""}, {"move": "mine"}])
def test_nothing_lands_over_what_someone_else_changed(workspace, journal, root, meanwhile):
    write(root, {"edit": "old", "gone/file": "", "move": ""})
    changes = [put(workspace, "edit", "x"), put(workspace, "new", "x"), Remove(root / "gone")]
    changes = ChangeSet.of([*changes, Move(root / "moved", root / "move")], FileView())
    write(root, meanwhile)
    before = picture(root)
    with pytest.raises(ConflictError, match=f"changed {next(iter(meanwhile)).split('/')[0]} meanwhile"):
        journal.land(changes, LABEL)
    assert (picture(root), journal.steps(1)) == (before, [])


def test_nothing_lands_through_a_parent_that_became_a_link(workspace, journal, root, tmp_path):
    write(tmp_path, {"work/docs/deep": None, "elsewhere/deep": None})
    changes = ChangeSet.of([put(workspace, "docs/deep/file", "x")], FileView())
    shutil.rmtree(root / "docs")
    (root / "docs").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ConflictError, match="docs/deep/file"):
        journal.land(changes, LABEL)
    assert texts(tmp_path / "elsewhere") == {}


@contextlib.contextmanager
def held_open(path, mode):
    with open(path, mode) as file:
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[file.fileno()])
    with child:
        yield


@pytest.mark.parametrize(("leases", "max_named"), [(True, 0), (False, 200), (False, 0)])
def test_a_file_that_is_open_for_writing_is_not_replaced(workspace, journal, root, monkeypatch, leases, max_named):
    if not (sys.platform == "linux" if leases else shutil.which("lsof")):
        pytest.skip("this system cannot tell in this way")
    monkeypatch.setattr(open_files, "HAS_LEASES", leases)
    monkeypatch.setattr(open_files, "_MAX_NAMED", max_named)
    write(root, {"app.db": "old", "other": ""})
    changes = ChangeSet.of([put(workspace, "other", "new"), put(workspace, "app.db", "new")], FileView())
    with held_open(root / "app.db", "a"), pytest.raises(ConflictError, match=r"app\.db open for writing"):
        journal.land(changes, LABEL)
    with held_open(root / "app.db", "r"):
        journal.land(changes, LABEL)
    with held_open(root / "app.db", "a"), pytest.raises(ConflictError, match=r"app\.db open for writing"):
        journal.undo()


def test_a_failure_half_way_puts_everything_back(workspace, journal, root):
    write(root, {"a": "old", "b": "old"})
    first = put(workspace, "a", "new")
    changes = ChangeSet(
        [first, Remove(root / "b"), put(workspace, "d", {}), put(workspace, "d/" + "n" * 300, "")], FileView(), {}
    )
    with pytest.raises(YologateError, match=r"Nothing was changed.*too long"):
        journal.land(changes, LABEL)
    assert (texts(root), first.staged.read_text()) == ({"a": "old", "b": "old"}, "new")


def test_undo_joins_a_hard_link_again(workspace, journal, root):
    write(root, {"a": "old"})
    os.link(root / "a", root / "twin")
    land(journal, put(workspace, "a", "new"))
    assert texts(root) == {"a": "new", "twin": "old"}
    journal.undo()
    assert (root / "a").samefile(root / "twin")


def test_the_original_survives_an_edit_through_its_other_link(workspace, journal, root):
    write(root, {"a": "old"})
    os.link(root / "a", root / "twin")
    land(journal, put(workspace, "a", "new"))
    write(root, {"twin": "edited"})
    journal.undo()
    assert texts(root) == {"a": "old", "twin": "edited"}


def test_a_move_onto_its_own_hard_link(journal, root):
    write(root, {"a": "one"})
    os.link(root / "a", root / "b")
    land(journal, Move(root / "b", root / "a"))
    assert texts(root) == {"b": "one"}
    journal.undo()
    assert (root / "a").samefile(root / "b")


@pytest.mark.parametrize("as_move", [True, False])
def test_a_change_of_letter_case(workspace, journal, root, as_move):
    write(root, {"readme": "text"})
    if as_move:
        land(journal, Move(root / "README", root / "readme"))
    else:
        land(journal, put(workspace, "README", "text"), Remove(root / "readme"))
    assert texts(root) == {"README": "text"}
    journal.undo()
    assert texts(root) == {"readme": "text"}
    journal.redo()
    assert texts(root) == {"README": "text"}


def test_a_path_outside_the_workspace(workspace, journal, home):
    write(home, {".profile": "old"})
    assert land(journal, put(workspace, home / ".profile", "new")).paths == [str(home / ".profile")]
    journal.undo()
    assert texts(home) == {".profile": "old"}


def test_of_several_threads_that_change_one_file_one_wins(workspace, journal, root):
    sets = [ChangeSet.of([put(workspace, "file", str(number))], FileView()) for number in range(4)]
    together = threading.Barrier(len(sets))

    def attempt(changes):
        together.wait()
        return journal.land(changes, LABEL)

    with ThreadPoolExecutor(len(sets)) as pool:
        failures = [future.exception() for future in [pool.submit(attempt, changes) for changes in sets]]
    assert sum(isinstance(failure, ConflictError) for failure in failures) == 3
    assert texts(root) == {"file": str(failures.index(None))}
