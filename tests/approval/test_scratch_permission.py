"""What the standing permission for scratch files lets go, and what it never does."""

import pytest

from tests.policy.changes.project import shell as as_user
from tests.support.backends import on_backend, on_walled_backends
from tests.support.chat import Chat, effects, prose, shell, write, write_file
from tests.support.model_server import calls
from yologate.protocol.effects import SCRATCH

MAKEFILE = "all:\n\tmkdir -p build; date +%N > build/app; seq 99 | shuf >> build/app\nclean:\n\trm -rf build\n"


@pytest.fixture
def run(backend, chat, model):
    """Gives what a call asks about beyond the permission, which is taken with the first question."""
    write(chat.root, Makefile=MAKEFILE, tracked_md=prose("tracked"), _gitignore="build/\nout/\n")
    as_user("git init -q; git add -A; git commit -qm Start", chat.root)
    write(chat.root, notes_md=prose("notes"), plan_md=prose("plan"), out__results_txt=prose("results"))
    chat.say("/yolo")

    def call(step, chat=chat):
        model.script(calls(shell(step) if isinstance(step, str) else step))
        if not (ask := chat.say("go")):
            assert chat.statuses[-1] == "ok"
            return []
        assert chat.answer(ask, False) is None
        return [it.target for it in effects(ask) if it.kind in ("delete", "overwrite") and not it.permission] or ask

    model.script(calls(write_file("first.c", "int x;\n"), shell("rm first.c")))
    ask = chat.say("go")
    assert ("project" in ask.offers, effects(ask)[0].permission) == (True, SCRATCH)
    assert chat.answer(ask, True, also="project") is None
    return call


@on_walled_backends
def test_what_the_assistant_made_and_build_output_go_unasked(run, chat):
    as_user(
        "mkdir -p node_modules/m .venv/lib; touch .venv/pyvenv.cfg .venv/lib/a.py node_modules/m/i.js; make", chat.root
    )
    for step in [
        "rm -rf node_modules .venv",
        "rm -rf build && make",
        write_file("repro.c", "int main;\n"),
        "seq 50 > ring.s; mkdir -p tmp/empty hollow; touch tmp/a; ln -s a tmp/link; seq 7 > by-tool",
        "sed -i 1d ring.s; mv repro.c moved.c",
        "rm ring.s && rm -rf build",
        "find tmp -name link -delete",
        "rm -r tmp; rmdir hollow",
        ("delete", {"path": "by-tool"}),
    ]:
        assert run(step) == [], step
    later = Chat(chat.link, chat.root, "later")
    later.say("/yolo")
    assert run("rm moved.c", later) == []
    left = {path.name for path in chat.root.iterdir()}
    assert left == {".git", ".gitignore", "Makefile", "tracked.md", "notes.md", "plan.md", "out"}


@on_walled_backends
def test_the_users_files_always_ask(run, chat):
    run("mkdir box build; seq 11 > box/mine; seq 22 > edited; seq 33 > staged; seq 44 > mine; cp plan.md copy.md")
    run("git add staged; cp plan.md build/")
    as_user("echo more >> edited; echo mine > box/users", chat.root)
    for command, asked in [
        ("rm mine notes.md", ["notes.md"]),
        ("rm edited staged copy.md tracked.md", ["copy.md", "edited", "staged", "tracked.md"]),
        ("rm -r box build out", ["box/", "build/", "out/"]),
        ("mv notes.md build/", []),
        ("make clean", ["build/notes.md", "build/plan.md"]),
    ]:
        assert run(command) == asked, command


@on_backend("snapshot")
def test_a_background_command_removes_scratch_files_unasked(run, chat):
    run("seq 9 > mine")
    assert run(shell("""python3 -c 'import os; os.remove("mine")'""", background=True)) == []
    assert not (chat.root / "mine").exists()


@on_walled_backends
def test_a_deletion_elsewhere_in_the_command_does_not_make_a_build_ask(run, chat):
    as_user("mkdir build; seq 1000 2000 > build/app", chat.root)
    run("seq 9 > mine")
    assert run("rm mine && make") == []
    chat.say("/safe")
    assert run("rm -r build") != []
