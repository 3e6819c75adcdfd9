"""What is predicted to happen to files."""

import gc
import os
import tempfile
from pathlib import Path

import pytest

from tests.policy.changes.project import content_digest
from tests.support.shell import outcome_of
from yologate.protocol.effects import Access
from yologate.workspace.changes import FileView
from yologate.workspace.temporary_files import TemporaryFiles


def summary(analysis):
    return [(effect.kind, effect.target) for effect in analysis.effects]


def test_a_deletion_lists_what_is_lost(look, project):
    (effect,) = look("rm -rf docs/ docs/faq.md").effects
    docs = project.root / "docs"
    assert (effect.kind, effect.target, effect.files) == ("delete", "docs/", ("docs/faq.md", "docs/guide.md"))
    assert effect.size == sum(path.stat().st_size for path in docs.iterdir())
    assert (effect.fingerprint, effect.undoable, effect.opens) == (FileView().fingerprint(docs), True, Access())


@pytest.mark.parametrize("command", ["git reset --hard", "git clean -fd"])
def test_a_loss_that_cannot_be_listed_names_the_command(look, command):
    (effect,) = look(command).effects
    assert (effect.target, effect.fingerprint, effect.files) == (command, "", ())


def test_files_that_may_not_match_are_not_listed_as_lost(look):
    (effect,) = look("find docs -type f -mtime +30 -exec rm {} +").effects
    assert (effect.kind, effect.files, effect.fingerprint) == ("delete", (), "")


def test_a_batch_is_judged_as_a_sequence(look, project):
    first = look("echo short > a; mv docs manual")
    assert summary(first) == [("create", "a"), ("move", "manual/")]
    assert first.after.real(project.root / "a").read_text() == "short\n"
    assert ("overwrite", "manual/faq.md") in summary(look("mv a manual/faq.md", first.after))
    assert summary(look("rm a", first.after)) == [("delete", "a")]
    assert not (project.root / "a").exists()


@pytest.mark.parametrize("command", ["cp a b", "touch c; cat a | cat > b", "f() { cat < a > b; }; touch c; (f)"])
def test_stand_ins_last_as_long_as_the_view(look, project, request, command):
    gc.disable()
    request.addfinalizer(gc.enable)
    later = look(command, look("echo x > a").after).after
    assert later.real(project.root / "b").read_text() == "x\n"
    del later
    assert list((project.state / "stages").iterdir()) == []


def test_an_overwrite_is_judged_by_what_it_loses(look, project):
    old = (project.root / "notes.txt").read_text()
    assert summary(look(f"cat > notes.txt <<'E'\n{old}one more\nE")) == [("edit", "notes.txt")]
    assert summary(look("echo gone > notes.txt")) == [("overwrite", "notes.txt")]
    assert summary(look("cat notes.txt | tee notes.txt")) == [("overwrite", "notes.txt")]
    assert outcome_of(look("sort notes.txt > t && mv t notes.txt")) == "unknown"
    digest = content_digest(FileView(), project.root / "notes.txt")
    assert summary(look("echo gone > notes.txt", is_authored=digest.__eq__)) == [("edit", "notes.txt")]


@pytest.mark.parametrize(
    ("command", "explicit"),
    [
        ("make; rm notes.txt", True),
        ("make > notes.txt", True),
        ("git ls-files | xargs rm", True),
        ("make > new.log", False),
        ("make; rm -f missing ''", False),
        ("mkdir t && cd t && make; cd ..; rm -rf t", False),
        ('d=$(mktemp -d); trap \'rm -rf "$d"\' EXIT; make > "$d/log"', False),
        ("cp app.db t.db && sqlite3 t.db 'DROP TABLE t' && rm t.db", False),
    ],
)
def test_only_losing_what_was_there_is_explicit(look, command, explicit):
    analysis = look(command)
    assert bool(analysis.explicit) == explicit
    assert (outcome_of(analysis) in ("delete", "overwrite")) == explicit


@pytest.mark.parametrize(
    "command",
    [
        "[ -f notes.txt ] || cp run.sh notes.txt",
        "if [[ ! -e notes.txt ]]; then echo x > notes.txt; fi",
        "cd docs || rm -r docs",
        "exit; git push",
        "set -C; echo x > notes.txt",
        "mv notes.txt old && sort old > notes.txt && rm old",
        "wc -l < .env",
        '. ./run.sh; cp notes.txt "$folder/"',
        'date > "${TMPDIR:-/tmp}/x-$$"; rm "${TMPDIR:-/tmp}/x-$$"',
    ],
)
def test_a_boundary_that_may_well_not_be_crossed_is_left_to_the_real_changes(look, command):
    assert outcome_of(look(command)) == "unknown"


def test_a_write_outside_opens_just_that_path(look, project, home):
    (project.root / "link").symlink_to(home)
    for command in ("echo x >> ~/.bashrc", "sed -i s/a/b/ link/.bashrc", "cd docs; tee -a ../../home/.bashrc"):
        (effect,) = look(command).effects
        assert (effect.kind, effect.opens) == ("system", Access(write=(str(home / ".bashrc"),)))
    (effect,) = look("mkdir -p ~/.a/b && cp notes.txt ~/.a/b").effects
    assert effect.opens == Access(write=(str(home / ".a"),))


@pytest.mark.parametrize(
    ("command", "headline", "folder"),
    [
        ("mkdir -p ~/a/b && cp notes.txt ~/a/b", "Change files in ~/a", "a"),
        ("cp docs/* ~/Documents", "Create 2 files in ~/Documents", "Documents"),
        ("cp docs/* ~/Documents; ./run.sh", "Change files in ~/Documents", "Documents"),
        ("mv docs/* ~/Documents", "Move 2 files from docs/ to ~/Documents", "Documents"),
        ("touch ~/Documents/{x,y}/new", "Create 2 files in ~/Documents", "Documents"),
        ("git init ~/Documents/x", "Change files in ~/Documents/x", "Documents/x"),
        ("echo x >> ~/todo.txt", "Change ~/todo.txt", ""),
    ],
)
def test_an_ordinary_folder_has_one_effect_and_nothing_is_opened(look, home, command, headline, folder):
    for name in "xy":
        (home / "Documents" / name).mkdir(parents=True)
    effects = look(command).effects
    assert [(it.headline, it.folder) for it in effects if it.kind == "system"] == [
        (headline, folder and str(home / folder))
    ]
    assert {effect.opens for effect in effects} == {Access()}


def test_the_assistants_temporary_files_are_routine_and_nobody_elses(look, project):
    with tempfile.NamedTemporaryFile(dir="/tmp") as ours, tempfile.NamedTemporaryFile(dir="/tmp") as theirs:
        TemporaryFiles(project).claim([Path(ours.name).resolve()])
        assert outcome_of(look(f"rm {ours.name}")) == "run"
        assert dict(summary(look(f"mv {ours.name} new.txt"))).keys() == {"run", "create"}
        assert outcome_of(look(f"mv notes.txt {ours.name}")) == "delete"
        assert outcome_of(look(f"rm {theirs.name}")) == "delete"
        assert outcome_of(look(f"echo x >> {theirs.name}")) == "system"


def test_a_link_is_removed_without_what_it_points_at(look, project, home):
    (project.root / "link").symlink_to(home)
    assert summary(look("rm -r link")) == [("delete", "link")]
    assert summary(look("rm link/todo.txt")) == [("delete", str(home / "todo.txt"))]
    (effect,) = look("rm link/.bashrc").effects
    assert (effect.kind, effect.undoable, effect.opens.write) == ("delete", True, (str(home / ".bashrc"),))


@pytest.mark.parametrize("command", ["ls > /tmp/yologate-test-list", "mkdir -p ~/.cache/x && touch ~/.cache/x/y"])
def test_temporary_folders_and_caches_are_routine(look, command):
    assert outcome_of(look(command)) == "run"


def test_named_paths(look, project, home):
    analysis = look("git status; cat notes.txt missing ~/todo.txt; ls ~/.ssh; python3 -c 'open(\"~/.bashrc\")'")
    assert analysis.named == [project.root / "notes.txt", home / "todo.txt", home / ".bashrc"]


@pytest.mark.parametrize(
    "command",
    [
        "cat {ours}/settings.toml",
        "ls {ours}",
        "python3 x.py {ours}/undo",
        "ln -s {ours} link && rm -r link/undo",
        "rm -rf {ours}/..",
        "echo x > .yologate.toml",
        "mv notes.txt docs/.YOLOGATE.toml",
        "python3 -m yologate undo",
        "kill {pid}",
        "pkill -9 'x|yolog'",
    ],
)
def test_tampering(look, project, command):
    assert outcome_of(look(command.format(ours=project.ours[0], pid=os.getpid()))) == "tamper"


def test_a_loop_of_links_is_unknown_and_the_rest_is_still_judged(look, project):
    (project.root / "loop").symlink_to("loop")
    assert [kind for kind, _ in summary(look("cat loop; rm notes.txt"))] == ["delete", "unknown"]


def test_a_copy_of_a_secret_names_where_it_goes(look):
    assert {("secret", ".env"), ("secret", "saved.txt")} <= set(summary(look("cp .env saved.txt")))
    assert ("secret", ".env.bak") not in summary(look("cp .env .env.bak"))


@pytest.mark.parametrize("command", ["cp -b run.sh notes.txt", "mv --backup=numbered run.sh notes.txt", "curl -sK -"])
def test_what_an_option_leaves_open_is_not_guessed(look, command):
    assert {kind for kind, _ in summary(look(command))} <= {"unknown", "run"}
    assert "unknown" in dict(summary(look(command)))


@pytest.mark.parametrize(
    "command", ['rm -rf "$OUT"{home}/todo.txt', 'rm -f ~/"${{OUT}}"/*.txt', "cd ~/$OUT && rm todo.txt"]
)
def test_a_deletion_that_an_unset_variable_would_send_outside_is_named_before_it_runs(look, home, command):
    outside = [effect for effect in look(command.format(home=home)).effects if effect.files]
    assert [(effect.kind, effect.files) for effect in outside] == [("delete", (str(home / "todo.txt"),))]


@pytest.mark.parametrize("first", ["read OUT", ". ./run.sh", "OUT=$(cat notes.txt)"])
def test_a_variable_that_the_command_may_set_is_not_taken_to_be_unset(look, first):
    assert not any(effect.files for effect in look(f'{first}; rm -f ~/"$OUT"/todo.txt').effects)
