"""The originals of what another program was allowed to write stay until it has, whatever happens meanwhile."""

from tests.undo.trees import land, put, texts, write
from yologate.undo import external_edits
from yologate.undo.journal import StepLabel
from yologate.workspace.changes import ChangeSet, FileView


def expect(journal, key, *names):
    changes = ChangeSet.of([put(journal.workspace, name, "") for name in names], FileView())
    journal.expect(changes, StepLabel("chat", "turn", key), key)


def test_a_look_at_the_history_between_two_files_of_one_patch(workspace, journal, root):
    write(root, {"a": "old", "b": "old"})
    expect(journal, "patch", "a", "b")
    write(root, {"a": "new"})
    assert len(journal.steps(9)) == 1
    write(root, {"b": "new"})
    journal.undo(whole_turn=True)
    assert texts(root) == {"a": "old", "b": "old"}
    assert list((workspace.state / "journal/expected").iterdir()) == []


def test_a_write_over_what_an_undo_has_just_restored(workspace, journal, root):
    write(root, {"a": "the only copy", "b": "old"})
    land(journal, put(workspace, "a", "by a step"))
    expect(journal, "patch", "a", "b")
    journal.undo()
    assert len(journal.steps(9)) == 1
    write(root, {"a": "new", "b": "new"})
    journal.undo()
    assert texts(root) == {"a": "the only copy", "b": "old"}


def test_a_step_that_lands_on_one_file_of_a_patch(workspace, journal, root):
    write(root, {"a": "old", "b": "old"})
    expect(journal, "patch", "a", "b")
    land(journal, put(workspace, "a", "by a step"))
    write(root, {"a": "new", "b": "new"})
    journal.undo()
    assert texts(root) == {"a": "by a step", "b": "old"}


def test_two_calls_on_one_file_are_two_steps(journal, root):
    write(root, {"a": "old"})
    expect(journal, "first", "a"), expect(journal, "second", "a"), expect(journal, "refused", "a")
    journal.settle("chat", "refused")
    for key in ("first", "second"):
        write(root, {"a": key})
        journal.settle("chat", key)
    assert [(journal.undo()[0].summary, texts(root)["a"]) for _ in range(2)] == [("second", "first"), ("first", "old")]


def test_a_late_write_becomes_a_step_before_another_replaces_it(workspace, journal, root, monkeypatch):
    monkeypatch.setattr(external_edits, "PROMPT_SECONDS", -60)
    write(root, {"a": "old"})
    expect(journal, "patch", "a")
    write(root, {"a": "late"})
    assert journal.steps(9) == []
    land(journal, put(workspace, "a", "by a step"))
    journal.undo(whole_turn=True)
    assert texts(root) == {"a": "old"}
