"""Work that spans folders: a repository around the workspace, folders that were added, and the user's other ones."""

import contextlib
import json
import os
import subprocess

import pytest

from tests.support.backends import on_backend, on_every_backend, on_walled_backends
from tests.support.chat import Chat, contents, effects, prose, shell, write, write_file
from tests.support.model_server import calls
from tests.support.terminal import yologate
from yologate.policy.folders import workspace_of
from yologate.policy.writable_code import WritableCode
from yologate.protocol.commands import AddFolder, Export, Open, RemoveFolder, Say, SetMode, Undo, Untick
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Error, Listed, Reply, Result
from yologate.runtime.thread import RuntimeThread


def git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, **files):
    write(folder, **files)
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "work")


@pytest.fixture
def monorepo(home):
    (home / ".gitconfig").write_text("[user]\nname = A\nemail = a@example.org\n[maintenance]\nauto = false\n")
    (top := home / "mono").mkdir()
    git(top, "init", "-b", "main")
    commit(top, app__main_py=prose("app"), lib__util_py=prose("lib"))
    git(top, "switch", "-c", "theirs")
    commit(top, app__main_py=prose("app") + "theirs\n", lib__util_py=prose("lib") + "theirs\n")
    git(top, "switch", "main")
    return top


@pytest.fixture
def downloads(home):
    write(home / "Downloads", **{f"Statement{number}_pdf": prose(f"month{number}") for number in range(42)})
    return home / "Downloads"


def in_yolo(link, folder):
    chat = Chat(link, folder)
    chat.say("/yolo")
    return chat


def roots(chat):
    return set(workspace_of(chat.link.core.store, chat.id).roots)


def tries(chat, model, *wanted):
    model.script(calls(*wanted))
    return chat.say("go")


@on_walled_backends
def test_git_in_one_folder_of_a_repository_lands_whole_and_is_undone_whole(backend, model, link, monorepo):
    chat, library = in_yolo(link, monorepo / "app"), monorepo / "lib" / "util.py"
    for command in ("git switch theirs", "git merge theirs"):
        assert chat.say(f"!{command}") is None
        assert (library.read_text(), git(monorepo, "status", "-s")) == (prose("lib") + "theirs\n", "")
        chat.say("/undo")
        assert (library.read_text(), git(monorepo, "status", "-sb")) == (prose("lib"), "## main")
    library.write_text(prose("lib") + "mine\n")
    assert chat.say("!git stash") is None
    assert library.read_text() == prose("lib")
    assert chat.say("!git stash pop") is None
    assert (library.read_text(), chat.statuses) == (prose("lib") + "mine\n", ["ok"] * 4)


@on_walled_backends
def test_a_commit_in_a_linked_work_tree_asks_nothing_and_is_undone(backend, model, link, monorepo, home):
    git(monorepo, "worktree", "add", "-b", "side", str(linked := home / "side"))
    chat, before = in_yolo(link, linked), git(linked, "rev-parse", "HEAD")
    assert chat.say("!echo more >> app/main.py") is None
    assert chat.say("!git commit -am more") is None
    assert git(linked, "rev-parse", "HEAD") != before
    chat.send(Undo(str(linked / "lib"), or_nearby=True))
    assert (git(linked, "rev-parse", "HEAD"), git(linked, "status", "-s")) == (before, "M app/main.py")


def test_a_submodule_brings_its_own_git_data(link, monorepo, home):
    git(home, "clone", "mono", "outer")
    git(home / "outer", "-c", "protocol.file.allow=always", "submodule", "add", "../mono", "inner")
    inner = home / "outer" / "inner"
    assert roots(Chat(link, inner / "app")) == {inner / "app", inner, home / "outer/.git/modules/inner"}


def test_a_repository_that_is_the_home_folder_is_not_taken_in(link, home, downloads):
    git(home, "init")
    assert roots(Chat(link, downloads)) == {downloads}


@pytest.mark.parametrize("target", ["mono/.git", "mono/.git/worktrees/side", "work/own"])
def test_a_git_file_that_points_elsewhere_widens_nothing(link, monorepo, home, target):
    git(monorepo, "worktree", "add", "-b", "side", str(home / "side"))
    own = {"own__HEAD": "", "own__commondir": str(monorepo / ".git"), "own__gitdir": str(home / "work/.git")}
    write(home / "work", _git=f"gitdir: {home / target}\n", **own)
    assert roots(Chat(link, home / "work")) == {home / "work"}


def test_roots_stay_as_they_were_when_the_folder_was_first_used(link, monorepo, home, downloads):
    write(home, code__app__a_txt="a")
    chat = Chat(link, home / "code" / "app")
    assert roots(chat) == {chat.root}
    git(home / "code", "init")
    assert roots(chat) == {chat.root}

    inside = Chat(link, monorepo / "app", "inside")
    assert roots(inside) == {monorepo / "app", monorepo}
    inside.root.rename(monorepo / "old")
    inside.root.symlink_to(downloads)
    with pytest.raises(YologateError, match="not a folder"):
        roots(inside)


def test_the_rules_of_each_root_hold(model, link, monorepo):
    write(monorepo, _yologate_toml='protect = ["util.py"]')
    (monorepo / "app" / ".yologate.toml").write_text('protect = ["main.py"]')
    chat = in_yolo(link, monorepo / "app")
    for path in ("main.py", "../lib/util.py"):
        assert tries(chat, model, ("delete", {"path": path})) is None
    assert chat.statuses == ["refused", "refused"]


def test_folders_are_added_told_kept_exported_and_removed(model, workspace, home, downloads):
    with contextlib.closing(RuntimeThread()) as link:
        chat = in_yolo(link, workspace.root)
        chat.say("/folder add ~/Downloads")
        assert chat.of(Reply)[-1].text.splitlines()[1:] == [str(workspace.root), str(downloads)]
        assert chat.of(Listed)[-1].info.folders == (str(downloads),)
        for wrong in ("add ~", "add ~/missing", "remove .", "sideways"):
            chat.say(f"/folder {wrong}")
        chat.send(Say(chat.id, f"/folder add {workspace.root}/..", only_tightens=True))
        assert len(chat.of(Error)) == 4
    with contextlib.closing(RuntimeThread()) as link:
        chat = Chat(link, workspace.root)
        assert json.loads(chat.send(Export(chat.id)))["conversation"]["folders"] == [str(downloads)]
        assert WritableCode(link.core.store).holds(downloads / "server.py")
        assert tries(chat, model, write_file("~/Downloads/a.txt", "a")) is None
        assert f"You also work in these folders: {downloads}" in str(model.requests[0])
        chat.send(RemoveFolder(chat.id, str(downloads)))
        assert tries(chat, model, write_file("~/Downloads/b.txt", "b")).kinds == ["system"]


def test_the_model_cannot_add_a_folder(chat, model, downloads):
    chat.say("/yolo")
    ask = tries(chat, model, ("send_message", {"to": chat.id, "text": "/folder add ~/Downloads"}))
    if ask:
        chat.answer(ask, True)
    assert chat.send(Open(chat.id)).folders == ()


def test_a_file_tool_asks_once_and_the_offer_ends_the_questions(chat, model, downloads):
    chat.say("/yolo")
    (chat.root / "Statements").mkdir()
    ask = tries(chat, model, ("move_file", {"source": "~/Downloads/Statement*.pdf", "destination": "Statements/"}))
    assert (ask.headline, ask.offers) == ("Move 42 files from ~/Downloads to Statements/", ["folder"])
    assert [it.folder for it in effects(ask) if it.kind == "system"] == [str(downloads)]
    assert chat.answer(ask, True, also="folder") is None
    assert tries(chat, model, write_file("~/Downloads/note.txt", "a")) is None
    assert (chat.send(Open(chat.id)).folders, list(contents(downloads))) == ((str(downloads),), ["note.txt"])


def test_the_offer_is_a_repositorys_top_and_never_the_home_folder(chat, model, monorepo, home):
    ask = tries(chat, model, write_file("~/todo.txt", "a"))
    assert (ask.headline, ask.offers) == ("Create ~/todo.txt", [])
    chat.answer(ask, True)
    tries(chat, model, write_file("~/mono/lib/new.py", "a"))
    assert chat.say("folder") is None
    assert chat.send(Open(chat.id)).folders == (str(monorepo),)


def test_an_attached_file_may_be_changed_where_it_lies(chat, model, downloads):
    chat.say("/yolo")
    edits = [("edit_file", {"path": f"~/Downloads/Statement{it}.pdf", "old": "Line 3 ", "new": "3 "}) for it in (1, 2)]
    model.script(calls(edits[0]), calls(edits[1]))
    chat.send(Say(chat.id, "mend it", files=[str(downloads / "Statement1.pdf")]))
    assert chat.settle().headline == "Change ~/Downloads/Statement2.pdf"
    assert chat.statuses == ["ok"]


@on_walled_backends
@pytest.mark.parametrize("mode", ["/safe", "/yolo"])
def test_files_moved_in_from_downloads_go_back_on_undo(backend, chat, downloads, mode):
    before = contents(downloads)
    (chat.root / "Statements").mkdir()
    chat.say(mode)
    ask = chat.say("!mv ~/Downloads/Statement*.pdf Statements/")
    assert (ask.headline, ask.offers) == ("Move 42 files from ~/Downloads to Statements/", ["folder"])
    assert contents(downloads) == before
    assert chat.answer(ask, True) is None
    assert (contents(downloads), contents(chat.root / "Statements")) == ({}, before)
    chat.say("/undo")
    assert (contents(downloads), contents(chat.root)) == (before, {})
    chat.say("/redo")
    assert (contents(downloads), contents(chat.root / "Statements")) == ({}, before)


@on_walled_backends
@pytest.mark.parametrize("command", ["rm ~/Downloads/*.pdf", "python3 tidy.py"])
def test_a_deletion_in_downloads_is_counted_and_undone_from_there(backend, chat, downloads, command):
    before = contents(downloads)
    write(chat.root, tidy_py="import pathlib\nfor it in (pathlib.Path.home() / 'Downloads').iterdir(): it.unlink()")
    chat.say("/yolo")
    ask = chat.say(f"!{command}")
    assert (ask.headline, ask.kinds, ask.offers) == ("Delete 42 files in ~/Downloads/", ["delete"], ["folder"])
    assert sum(effect.size for effect in effects(ask)) == sum(map(len, before.values()))
    assert chat.answer(ask, True) is None
    assert contents(downloads) == {}
    chat.send(Undo(str(downloads), or_nearby=True))
    assert contents(downloads) == before


@on_walled_backends
@pytest.mark.parametrize("command", ["echo more >> ~/.bashrc", "rm ~/.bashrc"])
def test_a_change_to_the_users_settings_asks_once_and_is_undone(backend, chat, home, command):
    write(home, _bashrc=prose("alias"))
    ask = chat.say(f"!{command}")
    assert (ask.offers, all(effect.undoable for effect in effects(ask) if effect.kind != "run")) == ([], True)
    assert chat.answer(ask, True) is None
    assert contents(home).get(".bashrc") != prose("alias").encode()
    chat.say("/undo")
    assert (home / ".bashrc").read_text() == prose("alias")


@on_backend("none")
def test_with_no_walls_it_asks_first_and_promises_no_undo(backend, chat, downloads):
    chat.say("/yolo")
    ask = chat.say("!touch ~/Downloads/a ~/Downloads/b")
    assert (ask.headline, (downloads / "a").exists()) == ("Create 2 files in ~/Downloads", False)
    assert [effect.undoable for effect in effects(ask) if effect.kind == "system"] == [False]
    assert chat.answer(ask, True) is None
    assert (downloads / "a").exists()


@on_every_backend
def test_one_step_in_two_folders_is_undone_from_either(backend, model, workspace, downloads):
    both = "--workspace", str(workspace.root), "--workspace", str(downloads)
    done = yologate("exec", "--mode", "yolo", *both, "--", "mv ~/Downloads/Statement1.pdf .")
    assert (done.returncode, os.listdir(workspace.root)) == (0, ["Statement1.pdf"])
    assert "Statement1.pdf" in yologate("timeline", cwd=downloads).stdout
    assert yologate("undo", cwd=downloads).returncode == 0
    assert (os.listdir(workspace.root), len(contents(downloads))) == ([], 42)


def test_undo_elsewhere_leaves_steps_that_did_not_touch_that_folder(chat, model, downloads, home):
    chat.send(AddFolder(chat.id, str(downloads)))
    chat.say("/yolo")
    for path in ("~/Downloads/a.txt", "b.txt"):
        tries(chat, model, write_file(path, "new"))
    (home / "Down").mkdir()
    with pytest.raises(YologateError, match="nothing to undo"):
        chat.send(Undo(str(home / "Down"), or_nearby=True))
    for redo in (False, True):
        chat.send(Undo(str(downloads), redo=redo, or_nearby=True))
        assert ((downloads / "a.txt").exists(), list(contents(chat.root))) == (redo, ["b.txt"])


@pytest.mark.parametrize("way", ["switch", "yes, and stop asking me", "yes", "button"])
def test_an_unticked_call_stays_unticked(chat, model, way):
    ask = tries(chat, model, *(write_file(name, "x") for name in "abc"))
    chat.send(Untick(ask.id, [ask.calls[1].id]))
    if way == "switch":
        chat.send(SetMode(chat.id, True, via="tray"))
        chat.settle()
    else:
        chat.answer(ask, True, also="yolo") if way == "button" else chat.say(way)
    assert (sorted(contents(chat.root)), chat.statuses) == (["a", "c"], ["ok", "denied", "ok"])
    assert "unticked" in chat.of(Result)[1].output


@on_walled_backends
def test_a_file_that_was_copied_from_elsewhere_stays_the_users(backend, model, link, workspace, downloads):
    chat = in_yolo(link, workspace.root)
    assert chat.say("!cp ~/Downloads/Statement1.pdf copy.pdf") is None
    assert chat.say("!echo > copy.pdf").kinds == ["overwrite"]


@on_walled_backends
def test_a_copy_by_a_script_does_not_make_the_original_the_assistants(backend, model, link, workspace, downloads):
    chat, original = in_yolo(link, workspace.root), downloads / "Statement1.pdf"
    assert chat.say(f"""!python3 -c "import shutil; shutil.copy('{original}', 'copy.pdf')" """) is None
    ask = chat.say(f"""!python3 -c "import os; os.truncate('{original}', 0)" """)
    assert "overwrite" in ask.kinds


@on_walled_backends
def test_renaming_an_empty_folder_and_filling_it_deletes_nothing(do, chat):
    write(chat.root, scan="a page")
    (chat.root / "export").mkdir()
    assert do(shell("mv export papers && mv scan papers/ && ls papers")).output == "scan\n"


@on_walled_backends
def test_the_project_beside_the_workspace_is_offered_whole(backend, model, link, home):
    write(home / "code", mine__a="x", other__lib__b="x")
    chat = Chat(link, home / "code/mine")
    chat.say("/yolo")
    chat.answer(chat.say("!cp a ../other/lib/"), True, also="folder")
    assert chat.say("!cp a ../other/") is None and (home / "code/other/a").exists()
