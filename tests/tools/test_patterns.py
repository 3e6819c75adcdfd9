import pytest

from tests.support.chat import contents, effects, write, write_file
from tests.support.model_server import calls
from yologate.platform.folders import data_folder
from yologate.protocol.events import Result
from yologate.tools import path_patterns

FILES = ["a.jpg", "B.JPG", "c.png", ".hidden.jpg", "sub/d.jpg", "[id]/e.jpg"]


@pytest.fixture
def files(chat):
    for name in FILES:
        (chat.root / name).parent.mkdir(exist_ok=True)
        (chat.root / name).write_text(name)
    return contents(chat.root)


@pytest.mark.parametrize(
    ("source", "destination", "moved"),
    [
        ("*.jpg", "new/deep", {"a.jpg": "new/deep/a.jpg", "B.JPG": "new/deep/B.JPG"}),
        ("{a,c}.{jpg,png}", "sub", {"a.jpg": "sub/a.jpg", "c.png": "sub/c.png"}),
        ("**/[d-e].jpg", "sub/", {"[id]/e.jpg": "sub/e.jpg"}),
        ("[id]/*", ".", {"[id]/e.jpg": "e.jpg"}),
        ("*.png", "pictures", {"c.png": "pictures/c.png"}),
        ("*.png", "only.png", {"c.png": "only.png"}),
        ("*.jpg", "*.jpeg", {"a.jpg": "a.jpeg", "B.JPG": "B.jpeg"}),
        ("*.jpg", "제주_*.jpg", {"a.jpg": "제주_a.jpg", "B.JPG": "제주_B.jpg"}),
        ("*.jpg", "*-old", {"a.jpg": "a-old.jpg", "B.JPG": "B-old.JPG"}),
        ("b*.jpg", "trip*.jpg", {"B.JPG": "trip.jpg"}),
        ("[id]", "real", {"[id]/e.jpg": "real/e.jpg"}),
        ("[cs]*", "sub", {"c.png": "sub/c.png"}),
    ],
)
def test_a_pattern_moves_what_it_matches_in_one_step(source, destination, moved, files, use, chat):
    result = use("move_file", source=source, destination=destination)
    assert contents(chat.root) == {moved.get(name, name): data for name, data in files.items()}, result.output
    assert all(name.split("/")[0] in result.output for name in moved)
    chat.say("/undo")
    assert contents(chat.root) == files


@pytest.mark.parametrize(
    ("source", "destination", "cause"),
    [
        ("*.gif", "new", "Nothing matches *.gif.\nThe workspace has: .hidden.jpg, B.JPG, [id]/, a.jpg"),
        ("**/a.jpg", "new", "a.jpg = sub/A.jpg"),
        ("sub/*", "[id]", "[id]/e.jpg = sub/e.jpg"),
        ("*.jpg", "all.jpg", "same name"),
        ("*.jpg", "c.png", "not a folder"),
        ("*.jpg", "x*y*", "one *"),
        ("sub/*", "sub", "there already"),
        ("{1..99999999}", "new", "too wide"),
        ("../*", "../elsewhere", "workspace itself"),
    ],
)
def test_a_move_that_cannot_be_whole_is_not_made(source, destination, cause, files, use, chat):
    write(chat.root, sub__A_jpg="1", sub__e_jpg="2")
    before = contents(chat.root)
    source = source.replace("**/a", "**/[a]")
    result = use("move_file", source=source, destination=destination)
    assert (result.status, cause in result.output, contents(chat.root)) == ("failed", True, before), result.output


def test_a_pattern_is_deleted_behind_one_question_that_names_each_file(files, chat, model):
    write(chat.root, _git__x_jpg="1")
    model.script(calls(write_file("new.jpg", "1"), ("delete", {"path": "**/*.jpg"})))
    ask = chat.say("go")
    names = ["B.JPG", "[id]/e.jpg", "a.jpg", "new.jpg", "sub/d.jpg"]
    assert sorted(name for it in effects(ask) if it.kind == "delete" for name in it.files) == names
    assert chat.answer(ask, True) is None
    assert sorted(contents(chat.root)) == [".git/x.jpg", ".hidden.jpg", "c.png"]
    assert chat.of(Result)[-1].output == f"Deleted {', '.join(names)}."


def test_a_file_that_comes_while_the_question_waits_is_not_deleted(files, chat, model):
    model.script(calls(("delete", {"path": "*.png"})))
    ask = chat.say("go")
    write(chat.root, late_png="new work")
    chat.answer(ask, True)
    assert (chat.root / "late.png").exists()


def test_a_pattern_neither_reaches_nor_lists_our_own_folder(use):
    for pattern in ("*", "**/*.absent"):
        result = use("delete", path=f"{data_folder()}/{pattern}")
        assert (result.status, "workspaces" in result.output) == ("refused", False)


def test_too_many_matches_are_refused(files, use, monkeypatch):
    monkeypatch.setattr(path_patterns, "MAX_MATCHES", 2)
    assert "too wide" in use("delete", path="**/*.jpg").output
