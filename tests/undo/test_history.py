"""Limits, summaries, and what the store remembers."""

import contextlib
import sqlite3
import tarfile
from pathlib import Path

import pytest

from tests.undo.scenarios import opened
from tests.undo.trees import land, put, texts, write
from yologate.protocol.errors import YologateError
from yologate.undo.journal import StepLabel, recover_all
from yologate.undo.summary import StepsSummary
from yologate.workspace.changes import ChangeSet, FileView, Move, Remove

YOLO, COMMAND = StepLabel("yolo", "turn", ""), StepLabel("chat", "turn", "", by_command=True)


def deletion(root, kilobytes):
    write(root, {"big": bytes(kilobytes * 1000)})
    return ChangeSet.of([Remove(root / "big")], FileView())


def delete(journal, kilobytes, conversation="chat"):
    return journal.land(deletion(journal.workspace.root, kilobytes), StepLabel(conversation, "turn", "")).id


def kept(journal):
    return sorted(step.id for step in journal.steps(99))


@pytest.fixture
def small(journal):
    journal.max_bytes, journal.protected = 100_000, lambda: {"yolo": 0.0}
    return journal


def test_the_oldest_steps_go_first_and_take_their_files(small, workspace):
    for _ in range(5):
        delete(small, 30)
    assert kept(small) == [3, 4, 5]
    assert sum(file.stat().st_size for file in (workspace.state / "journal/held").iterdir()) == 90_000


def test_old_steps_go_unless_yolo_still_lasts(small, root):
    delete(small, 1), delete(small, 1, "yolo")
    small.max_age_seconds = -1
    assert small.has_room(deletion(root, 1))
    assert kept(small) == [2]


def test_only_the_current_stretch_is_protected(small, root):
    delete(small, 40, "yolo"), delete(small, 40, "yolo")
    assert not small.has_room(deletion(root, 40))
    since = small.steps(1)[0].time
    small.protected = lambda: {"yolo": since}
    assert small.has_room(deletion(root, 40))
    assert kept(small) == [2]


def test_nothing_is_dropped_for_a_change_that_cannot_fit(small, root):
    delete(small, 10), delete(small, 60, "yolo")
    assert not small.has_room(deletion(root, 50))
    assert kept(small) == [1, 2]


def test_what_is_let_in_without_room_can_be_undone_and_keeps_yolo_quiet(small, root):
    delete(small, 10, "yolo")
    too_big = delete(small, 500, "yolo")
    assert small.has_room(deletion(root, 10))
    small.undo(delete(small, 10, "yolo"))
    (root / "big").unlink()
    small.undo(too_big)
    assert (root / "big").stat().st_size == 500_000


def test_a_step_that_can_never_fit_goes_before_older_ones(small):
    delete(small, 10), delete(small, 500), delete(small, 10)
    assert kept(small) == [1, 3]


def test_what_an_undo_displaced_is_not_dropped_to_make_room(small, workspace, root):
    land(small, put(workspace, "saved by a server", bytes(500_000)))
    assert small.undo()[0].displaced == ["saved by a server"]
    for _ in range(4):
        delete(small, 30)
    assert kept(small) == [1, 3, 4, 5]
    small.redo()
    assert (root / "saved by a server").stat().st_size == 500_000


def test_the_age_of_an_undone_step_counts_from_the_undo(small, workspace, root):
    land(small, put(workspace, "a", "")), land(small, put(workspace, "b", ""))
    with small._store.index._db as database:
        database.execute("UPDATE steps SET time = time - 2000")
    small.undo()
    small.max_age_seconds = 1000
    assert small.has_room(deletion(root, 1))
    assert kept(small) == [2]
    small.max_age_seconds = -1
    assert small.has_room(deletion(root, 1))
    assert kept(small) == []


def test_protection_ends_with_yolo(small):
    delete(small, 60, "yolo"), delete(small, 30), delete(small, 30)
    assert kept(small) == [1, 3]
    small.protected = dict
    delete(small, 30)
    assert kept(small) == [3, 4]


def test_nobody_is_asked_who_is_in_yolo_while_there_is_room(small, root):
    small.protected = lambda: pytest.fail("With many conversations in yolo, that is slow.")
    assert small.has_room(deletion(root, 10))
    assert delete(small, 10) == 1


def test_the_work_of_a_step_does_not_grow_with_history(workspace, small, root):
    def instructions():
        counted = []
        small._store.index._db.set_progress_handler(lambda: counted.append(1), 1)
        land(small, put(workspace, "a", ""), label=COMMAND)
        small.made_by_command(root / "a"), small.steps(1), small.summary("yolo", 0), small.undo(), small.redo()
        delete(small, 60), delete(small, 60, "other")
        return len(counted)

    small.max_bytes = 10**9
    instructions()
    early = instructions()
    for _ in range(100):
        land(small, put(workspace, "a", ""))
    assert instructions() < early * 1.2


def test_the_summary_is_net(workspace, journal, root):
    write(root, {"edit": "", "gone/a": "", "old name": "", "back": "", ".git/index": ""})
    land(journal, put(workspace, "earlier", ""), label=YOLO)
    first = [put(workspace, name, "1") for name in ("edit", "gone/a", "passing", ".git/index")]
    since = land(journal, *first, put(workspace, "made", {}), label=YOLO).time
    land(journal, put(workspace, "made/a", ""), Remove(root / "gone"), Remove(root / "passing"), label=YOLO)
    land(journal, Move(root / "new name", root / "old name"), label=YOLO)
    land(journal, put(workspace, "of another conversation", ""))
    journal.undo(land(journal, Remove(root / "back"), label=YOLO).id)
    assert journal.summary("yolo", since) == StepsSummary(["made/", "new name"], ["edit"], ["gone/", "old name"], 3)


def test_what_commands_made_is_known_until_someone_else_changes_it(workspace, journal, root):
    def made():
        names = ("out", "out/a", "out/b", "out/c", "out/moved", "users", "missing")
        return [name for name in names if journal.made_by_command(root / name)]

    write(root, {"users": "old", "source": ""})
    land(journal, put(workspace, "out", {"a": "1", "b": "1"}), put(workspace, "users", "new"), label=COMMAND)
    land(journal, put(workspace, "out/a", "2"), put(workspace, "out/c", "2"), label=COMMAND)
    assert made() == ["out", "out/a", "out/b", "out/c"]
    land(journal, Move(root / "out/moved", root / "source"), label=COMMAND)
    land(journal, put(workspace, "out/c", "by a file tool"))
    assert made() == ["out/a", "out/b"]
    journal.undo(), journal.undo()
    assert made() == ["out", "out/a", "out/b", "out/c"]
    write(root, {"out/b": "X"})
    land(journal, put(workspace, "out/b", "X and more"), label=COMMAND)
    assert made() == ["out/a", "out/c"]


def test_start_up_opens_no_store_that_has_nothing_to_recover(workspace):
    with opened(workspace) as journal:
        land(journal, put(workspace, "a", ""))
    (workspace.state / "journal/index.db").write_text("opening this would fail " * 9)
    (workspace.new_stage() / "closed").mkdir(0)
    assert recover_all() == []
    assert list((workspace.state / "stages").iterdir()) == []
    with pytest.raises(YologateError, match="undo store was damaged"):
        opened(workspace)


def test_a_store_from_a_newer_release_is_left_alone(workspace, journal):
    with contextlib.closing(sqlite3.connect(workspace.state / "journal/index.db")) as database:
        database.execute("PRAGMA user_version = 999")
    with pytest.raises(YologateError, match="newer Yologate"):
        opened(workspace)


def test_a_version_1_store_opens(workspace, root):
    """The sample must never be made again: it stands for what users have on their disks."""
    with tarfile.open(Path(__file__).with_name("version-1.tar.gz")) as sample:
        sample.extraction_filter = lambda member, _: member
        sample.extractall(root.parent)
    workspace.state.mkdir(parents=True)
    (root.parent / "journal").rename(workspace.state / "journal")
    write(root, {"text": "ONE\ntwo\nTHREE\n"})
    with opened(workspace) as journal:
        assert [(step.summary, step.undone) for step in journal.steps(9)] == [("second", True), ("first", False)]
        assert journal.summary("chat", 0) == StepsSummary(["made/", "moved"], ["text"], ["gone/", "move"], 1)
        assert journal.made_by_command(root / "made/file")
        journal.redo()
        assert texts(root)["later"] == "later"
        journal.undo(whole_turn=True)
    assert texts(root) == {"text": "one\ntwo\nTHREE\n", "gone/file": "gone", "move": "moved"}
    assert (root / "mode").stat().st_mode & 0o777 == 0o755


def test_a_landing_of_nothing_but_caches_is_no_step(workspace, journal, root):
    incidental = StepLabel("chat", "turn", "", by_command=True, incidental=True)
    land(journal, put(workspace, "pkg", {"a.py": "", "__pycache__/a.pyc": "1"}))
    land(
        journal, put(workspace, "pkg/__pycache__/a.pyc", "22"), put(workspace, "pkg/.hypothesis", {}), label=incidental
    )
    assert (texts(root)["pkg/__pycache__/a.pyc"], kept(journal)) == ("22", [1])
    assert list((workspace.state / "journal/held").iterdir()) == []
    land(journal, Remove(root / "pkg/a.py"), label=incidental)
    assert [step.id for step in journal.undo(whole_turn=True)] == [2, 1]
    assert list(root.iterdir()) == []
