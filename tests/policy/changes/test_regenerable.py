import pytest

from tests.policy.changes.project import prose

BUILD, SCRIPT, EXPLICIT = {"builds": True}, {}, {"builds": True, "explicit": True}


@pytest.fixture
def built(project):
    project.write({name: prose(name) for name in ("main.o", "app.log", "dist/mine.js", "odd/x", "node_modules/m/i.js")})
    project.write({"odd/CACHEDIR.TAG": "", "odd/.gitignore": "*\n", "docs/.gitignore": "!keep.o\n", "docs/keep.o": "x"})
    return project


@pytest.mark.parametrize(
    ("command", "hints", "effects"),
    [
        ("seq 9 > build/out.js; seq 9 > build/new.js", SCRIPT, [("edit", "build/")]),
        ("seq 9 > build/out.js", EXPLICIT, [("overwrite", "build/out.js")]),
        ("rm build/out.js main.o", BUILD, [("edit", "build/"), ("edit", "main.o")]),
        ("rm build/out.js", SCRIPT, [("delete", "build/out.js")]),
        ("rm build/out.js", EXPLICIT, [("delete", "build/out.js")]),
        ("rm -r odd node_modules", BUILD, [("edit", "node_modules/"), ("edit", "odd/")]),
        ("rm -r build", BUILD, [("edit", "build/"), ("delete", "build/kept.js")]),
        ("rm app.log", BUILD, [("delete", "app.log")]),
        ("rm app.log", BUILD | {"made_by_command": lambda path: path.name == "app.log"}, [("edit", "app.log")]),
        ("rm notes.txt", BUILD | {"made_by_command": lambda path: True}, [("delete", "notes.txt")]),
        ("rm docs/keep.o", BUILD, [("delete", "docs/keep.o")]),
        ("echo dist >> .gitignore; rm -r dist", BUILD, [("delete", "dist/"), ("edit", ".gitignore")]),
        ("mv notes.txt build", BUILD, [("move", "build/notes.txt")]),
    ],
)
def test_output(built, command, hints, effects):
    assert built.effects(command, **hints) == effects


def test_the_users_own_ignore_file_counts(built, home):
    (home / ".gitconfig").write_text("[core]\nexcludesFile = ~/ignored\n")
    (home / "ignored").write_text("dist\n")
    assert built.effects("rm -r dist", builds=True) == [("edit", "dist/")]


def test_an_install_is_one_effect(folder):
    install = "mkdir -p node_modules/{a,b,c}{1..9}; for m in node_modules/*; do echo $RANDOM{1..30} > $m/index.js; done"
    assert folder.effects(install, builds=True) == [("create", "node_modules/")]
    folder.prepare(install)
    assert folder.effects(f"rm -r node_modules/a*; {install}", builds=True) == [("edit", "node_modules/")]


def test_work_kept_in_a_virtual_environment_is_not_a_dependency(folder):
    folder.write({"env/pyvenv.cfg": "home = /usr\n", "env/lib/m.py": prose(1), "env/app.py": prose(2)})
    assert folder.effects("rm env/lib/m.py env/app.py", builds=True) == [("edit", "env/"), ("delete", "env/app.py")]


def test_output_in_a_folder_without_git(folder):
    folder.write({"target/app": prose(1), "target/mine": prose(2), "report": prose(3)})
    hints = {"builds": True, "made_by_command": lambda path: path.name != "mine"}
    assert folder.questions("rm report target/*", **hints) == [("delete", "report"), ("delete", "target/mine")]


def test_caches_are_a_read_even_without_git(folder):
    folder.write({"pkg/m.py": prose(1).replace(" ", "_").replace(".", "=1")})
    run = "python -m compileall -qf pkg; mkdir -p .ruff_cache/1; rm -f .ruff_cache/1/*; seq $RANDOM > .ruff_cache/1/$$"
    assert folder.effects(run) == []
    folder.prepare(run)
    assert folder.effects(run, explicit=True) == []
    assert folder.effects("rm -r pkg/__pycache__ .ruff_cache") == []
    assert folder.effects("mv pkg lib", explicit=True) == [("move", "lib/")]
    assert folder.effects("rm -r pkg/__pycache__", explicit=True) == [("delete", "pkg/__pycache__/")]


def test_a_users_file_is_no_cache(folder):
    folder.write({"__pycache__/notes.txt": prose(1), "a.txt": prose(2)})
    assert folder.effects("rm -r __pycache__") == [("delete", "__pycache__/notes.txt")]
    assert folder.effects("mkdir .mypy_cache; mv a.txt .mypy_cache") == [("delete", "a.txt")]


@pytest.mark.parametrize(
    ("command", "hints", "questions"),
    [
        (": > out/results.txt", SCRIPT, [("overwrite", "out/results.txt")]),
        ("rm -r out", BUILD, [("delete", "out/results.txt")]),
        (": > build/results.csv", SCRIPT, [("overwrite", "build/results.csv")]),
        ("rm build/out.js out/main.js; seq 9 | tee out/next.js > build/next.js", SCRIPT, []),
        ("rm -r release", BUILD, []),
        ("cp $(which bash) server", BUILD, []),
    ],
)
def test_output_is_told_from_results(project, command, hints, questions):
    names = "out/results.txt", "out/main.js", "build/results.csv", "release/CMakeCache.txt", "release/app"
    project.write({name: prose(name) for name in names} | {".git/info/exclude": "out\nrelease\nserver\n"})
    project.prepare("cp $(which ls) server")
    assert project.questions(command, **hints) == questions
