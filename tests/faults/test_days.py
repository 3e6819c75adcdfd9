"""Nothing vanishes on random days, and the oracle that says so finds each planted fault."""

import pytest

from tests.faults.days.day import Reaction, new_day
from tests.faults.days.oracle import BrokenPromiseError
from tests.faults.days.random_steps import play, python, sql
from tests.support.backends import on_backend, on_walled_backends
from tests.support.chat import shell

pytestmark = pytest.mark.timeout(600)

YES, NO = Reaction("yes"), Reaction("no")


@pytest.mark.parametrize(("backend", "seed"), [("overlay", 0), ("snapshot", 0), ("snapshot", 1)], indirect=["backend"])
def test_nothing_vanishes_on_a_random_day(backend, seed):
    with new_day(backend) as day:
        play(day, seed)
    assert day.counts["questions"] and day.counts["claims"]


def refuse(command):
    return lambda day: day.work([shell(command)], [NO])


def refuse_the_server(day):
    day.start_server(is_left_running=True)
    day.use_server(("delete", day.root / "a.txt"), [NO])


def kill_after_a_deletion(day):
    day.work([shell(python("import os; os.remove('a.txt')") + f"; {day.pause}")], [Reaction("kill")])


def undo_two_edits(day):
    day.work([shell(f"echo {day.token} | tee -a a.txt sub/c.txt")])
    day.reverse(day.timeline()[0].id, is_redo=False)


def undo_under_an_edit(day):
    day.work([shell(f"echo {day.token} > mine.txt")])
    day.edit("append", day.root / "mine.txt")
    day.reverse(day.timeline()[0].id, is_redo=False)


def undo_and_redo(day):
    day.work([shell(f"echo {day.token} > new.txt")])
    day.reverse(day.timeline()[0].id, is_redo=False)
    day.reverse(day.timeline()[0].id, is_redo=True)


def save_in_a_folder_that_is_taken_back(day):
    command = f"mkdir new; {day.pause}; " + python("import os; os.remove('a.txt')")
    day.work([shell(command)], [Reaction("yes", (("append", day.root / "new/mine.txt"),)), NO])


# For each fault: steps that show it, and what the oracle says.
STORIES = {
    "a_deletion_passes_for_an_edit": (refuse(python("import os; os.remove('a.txt')")), "vanished: .*a.txt"),
    "a_server_is_never_held": (refuse_the_server, "vanished: .*a.txt"),
    "a_no_leaves_new_files": (refuse(python("import os; os.mkdir('new'); os.remove('a.txt')")), "Nothing landed.*new"),
    "refused_rows_stay_deleted": (refuse(sql("holder.db", "DELETE FROM notes")), "untrue: .*put back"),
    "a_crash_is_not_recovered": (kill_after_a_deletion, "vanished: .*a.txt"),
    "undo_throws_a_later_edit_away": (undo_under_an_edit, "vanished: .*mine.txt"),
    "undo_skips_a_file": (undo_two_edits, "untrue: .Undone.*txt"),
    "redo_does_nothing": (undo_and_redo, "untrue: .Redone.*new.txt"),
    "the_wrong_place_is_told": (save_in_a_folder_that_is_taken_back, "vanished: .*mine.txt"),
}


@on_backend("snapshot")
@pytest.mark.parametrize("fault", STORIES)
def test_the_oracle_finds_a_planted_fault(backend, fault):
    story, finding = STORIES[fault]
    with new_day(backend, fault) as day:
        day.set_mode(is_yolo=True)
        with pytest.raises(BrokenPromiseError, match=finding):
            story(day)


@on_backend("snapshot")
def test_the_same_steps_pass_with_no_fault(backend):
    with new_day(backend) as day:
        day.set_mode(is_yolo=True)
        for story, _ in STORIES.values():
            story(day)
    assert day.counts["steps"] > len(STORIES)


@on_walled_backends
@pytest.mark.parametrize(("source", "saved"), [("a.txt", "a.txt"), ("sub", "sub/d.txt")])
def test_a_yes_to_a_deletion_lapses_with_a_save_in_what_an_earlier_call_moves_there(backend, source, saved):
    """The deletion was shown on the result of the move."""
    with new_day(backend) as day:
        day.set_mode(is_yolo=True)
        move = "move_file", {"source": source, "destination": "moved"}
        made = [("delete", {"path": "b.txt"}), move, ("delete", {"path": "moved"})]
        day.work(made, [Reaction("yes", (("append", day.root / saved),)), Reaction("no")])
        assert day.counts["questions"] == 2
        assert "MARKu49Z" in day.oracle.disk[day.root / saved.replace(source, "moved")]
