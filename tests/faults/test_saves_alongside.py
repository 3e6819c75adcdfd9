"""What the user or a program saves in the middle of a command survives whatever becomes of that command."""

import pytest

from tests.faults.days.day import Reaction, new_day
from tests.faults.days.random_steps import python, sql
from tests.support.backends import on_backend
from tests.support.chat import shell

pytestmark = [on_backend("snapshot"), pytest.mark.timeout(300)]

DELETION = python("import os; os.remove('sub/c.txt')")


@pytest.fixture
def day(backend):
    """Each of its steps fails if anything has vanished, or if the user was told something untrue."""
    with new_day(backend) as day:
        day.set_mode(is_yolo=True)
        yield day


def saving(path, way="append"):
    return Reaction("yes", ((way, path),))


def told(day):
    return "\n".join(day.story)


@pytest.mark.parametrize(
    ("change", "saved"),
    [
        (python("import os; os.truncate('a.txt', 0)"), "a.txt"),
        ("echo more >> b.txt", "linked.txt"),
        ("echo more >> sub/d.txt", "../Papers/backup.txt"),
    ],
)
def test_a_save_in_a_file_that_the_command_did_not_open_by_that_name(day, change, saved):
    day.work([shell(f"{change}; {day.pause}; {DELETION}")], [saving((day.root / saved).resolve()), Reaction("no")])
    assert "The other versions are in" in told(day)


@pytest.mark.parametrize("loss", ["os.remove('new.txt')", "open('new.txt', 'w')", "os.replace('a.txt', 'new.txt')"])
def test_a_save_that_the_command_then_loses(day, loss):
    day.work(
        [shell(f"echo made > new.txt; {day.pause}; {python(f'import os; {loss}')}")], [saving(day.root / "new.txt")]
    )
    assert "someone else had just saved" in told(day)


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_the_user_is_told_where_a_save_is_kept_although_the_question_gets_no_answer(day, ending):
    command = f"mkdir new; echo more >> a.txt; {day.pause}; {DELETION}"
    saves = Reaction("yes", (("append", day.root / "new/mine.txt"), ("append", day.root / "a.txt")))
    day.work([shell(command)], [saves, Reaction(ending)])
    assert "Someone else saved new/mine.txt" in told(day)


@pytest.mark.parametrize("first", ["SELECT * FROM notes", "INSERT INTO notes (text) VALUES ('new')"])
def test_rows_that_were_saved_after_the_command_opened_the_database_come_back(day, first):
    command = f"{sql('holder.db', first)}; {day.pause}; {sql('holder.db', 'DELETE FROM notes WHERE id > 2')}"
    day.work([shell(command + "; " + DELETION)], [Reaction("yes"), Reaction("no")])
    assert "Its lost rows were put back" in told(day)


def test_a_newer_row_keeps_the_key_of_a_deleted_one(day):
    day.work([shell(f"{sql('holder.db', 'DELETE FROM notes')}; {day.pause}")], [Reaction("yes"), Reaction("no")])
    assert "MARKhx4Z" in day.oracle.disk[day.root / "holder.db"]


def test_undo_does_not_take_a_database_away_from_its_log(day):
    day.start_server(is_left_running=True)
    day.end("stop")
    day.reverse(1, is_redo=False)
    assert "MARKs" in day.oracle.disk[day.root / "server.db"]


def test_what_stays_of_a_stopped_command_is_a_step(day):
    day.work([shell(f"echo {day.token} >> holder.log; {day.pause}")], [Reaction("stop")])
    assert [step.paths for step in day.timeline()] == [["holder.log"]]


def test_a_conflict_does_not_say_that_nothing_landed_when_something_stays(day):
    day.work([shell(f"echo {day.token} >> holder.log; {DELETION}")], [saving(day.root / "sub/c.txt")])
    assert "Only some of it could be taken back" in told(day)


def test_a_save_in_a_removed_folder_does_not_hide_the_removal(day):
    removal = python("import shutil; shutil.rmtree('sub')")
    day.work([shell(f"{removal}; {day.pause}")], [saving(day.root / "sub/d.txt"), Reaction("no")])
    assert "('delete', 'sub/c.txt')" in told(day)
    assert (day.root / "sub/c.txt").exists()


def test_a_removed_file_whose_place_was_taken_is_kept(day):
    day.work([shell(f"{DELETION}; {day.pause}")], [saving(day.root / "sub/c.txt")])
    assert "It removed sub/c.txt" in told(day)


def test_a_row_that_took_a_deleted_key_and_was_then_overwritten_is_kept(day):
    deletion, update = sql("holder.db", "DELETE FROM notes"), sql("holder.db", "UPDATE notes SET text = ''")
    day.work([shell(f"{deletion}; {day.pause}; {update}")], [Reaction("yes"), Reaction("no")])
    assert "Not all rows of holder.db could be put back" in told(day)


def test_what_was_written_to_an_open_file_before_its_removal_is_said_to_stay(day):
    removal = python("import os; os.remove('holder.log')")
    day.work([shell(f"echo {day.token} >> holder.log; {removal}")], [Reaction("no")])
    assert "holder.log could not be put back" in told(day)


def test_rows_that_were_deleted_before_an_open_database_was_removed_come_back(day):
    removal = python("import os; os.remove('holder.db')")
    day.work([shell(f"{sql('holder.db', 'DELETE FROM notes')}; {removal}")], [Reaction("no")])
    assert "MARKhx0Z" in day.oracle.disk[day.root / "holder.db"]


@pytest.mark.parametrize("step", [1, 2])
def test_undo_changes_nothing_when_it_cannot_cover_the_rows_that_the_same_command_deleted(day, step):
    day.work([shell(f"{sql('holder.db', 'DELETE FROM notes')}; {DELETION}")], [Reaction("yes")])
    day.reverse(step, is_redo=False)
    assert "nothing was changed" in day.story[-1]
    assert not (day.root / "sub/c.txt").exists()


@pytest.mark.parametrize("way", ["rename", "append"])
def test_a_save_in_a_link_that_the_command_made(day, way):
    command = python("import os; os.link('a.txt', 'new.txt'); os.remove('a.txt')") + f"; {day.pause}; {DELETION}"
    day.work([shell(command)], [saving(day.root / "new.txt", way), Reaction("kill")])
    assert "MARKu49Z" in day.oracle.disk[day.root / "new.txt"]


def test_a_save_that_the_command_then_moves_to_a_temporary_folder(day):
    command = f'mv a.txt new.txt; {day.pause}; mv a.txt "$TMPDIR"; {DELETION}'
    day.work([shell(command)], [saving(day.root / "a.txt"), Reaction("no")])
    assert "someone else had just saved" in told(day)


@pytest.mark.parametrize(("file", "is_told"), [("sub/d.txt", True), ("b.txt", False)])
def test_undo_tells_of_a_hard_link_that_it_cannot_reach(day, file, is_told):
    day.work([shell(f"echo {day.token} >> {file}")])
    day.reverse(1, is_redo=False)
    assert ("a hard link elsewhere" in told(day)) == is_told


@pytest.mark.parametrize("ending", ["no", "stop", "kill"])
def test_a_moved_folder_comes_back_into_one_that_was_made_in_its_place(day, ending):
    command = f"mv ~/added/sub old; {day.pause}; {DELETION}"
    day.work([shell(command)], [saving(day.added / "sub/mine.txt"), Reaction(ending)])
    assert sorted(it.name for it in (day.added / "sub").iterdir()) == ["c.txt", "d.txt", "mine.txt"]


def test_undo_tells_of_the_hard_link_of_a_moved_file_whose_name_was_taken(day):
    command = f"mv sub/d.txt new.txt; echo {day.token} >> new.txt; {day.pause}"
    day.work([shell(command)], [saving(day.root / "sub/d.txt")])
    day.reverse(1, is_redo=False)
    assert "a hard link elsewhere" in told(day)


@pytest.mark.parametrize("way", ["append", "rename"])
@pytest.mark.parametrize("saved", ["new.txt", "made/new.txt", "made/mine.txt"])
def test_a_save_during_a_command_is_not_the_assistants_to_overwrite(day, saved, way):
    command = f"mkdir made; echo {day.token} | tee new.txt made/new.txt; {day.pause}"
    day.work([shell(command)], [saving(day.root / saved, way)])
    day.work([shell(python(f"open('{saved}', 'w').write('other')"))], [Reaction("no")])
    assert f"('overwrite', '{saved}')" in told(day)


@pytest.mark.parametrize(("copy", "asks"), [("head -n 4 a.txt >> b.txt", True), ("cat a.txt >> b.txt", False)])
def test_a_file_that_another_replaces_has_to_be_kept_whole(day, copy, asks):
    day.work([shell(copy + "; " + python("import os; os.replace('sub/c.txt', 'a.txt')"))], [Reaction("no")])
    assert ("('overwrite', 'a.txt')" in told(day)) == asks


@pytest.mark.parametrize("decision", ["stop", "yes"])
@pytest.mark.parametrize(
    ("brought", "saved"),
    [
        ('t=$(mktemp); (echo first; cat a.txt) > "$t"; mv "$t" a.txt', "a.txt"),
        ('t=$(mktemp -d); mkdir "$t/in"; echo made > "$t/in/new.txt"; mv "$t" made', "made/in/new.txt"),
    ],
)
def test_a_save_in_what_came_from_a_temporary_folder(day, brought, saved, decision):
    reaction = Reaction(decision, (("append", day.root / saved),))
    day.work([shell(f"{brought}; {day.pause}; {DELETION}")], [reaction, Reaction("no")])
    assert "The other versions are in" in told(day)


def test_a_temporary_file_that_is_moved_in_while_open_is_taken_back(day):
    command = f't=$(mktemp); exec 3> "$t"; mv "$t" new.txt; echo {day.token} >&3; exec 3>&-; {DELETION}'
    day.work([shell(command)], [Reaction("no")])
    assert "Nothing landed" in told(day)
