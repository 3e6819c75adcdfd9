"""Tools' own state under the home folder goes to a private copy. The real files change only after a yes."""

import os
import sys

import pytest

from tests.faults.commands import answered, python, quiet
from tests.support.backends import on_walled_backends
from tests.support.chat import contents, shell, write
from yologate.protocol.events import Ask

pytestmark = on_walled_backends
TOOL = """
import os, pathlib, shutil, sqlite3, sys
state = pathlib.Path.home() / ".local" / sys.argv[1] / "tool"
(state / "logs").mkdir(parents=True, exist_ok=True)
runs = int((state / "runs").read_text()) + 1 if (state / "runs").exists() else 1
(state / "draft").write_text(str(runs))
(state / "draft").replace(state / "runs")
sqlite3.connect(state / "logs/all.db").executescript("create table if not exists runs (a); insert into runs values (1)")
os.chdir(state / "logs")
open(f"{runs}.log", "w").close()
print(runs, sorted(os.listdir()), sorted(os.listdir(state)))
"""


@pytest.fixture
def tool(chat):
    def tool(code, *arguments):
        write(chat.root, **{"tool.py": code})
        return shell(" ".join([sys.executable, "-I", "tool.py", *arguments]))

    return tool


@pytest.mark.parametrize("folder", ["share", "state"])
def test_it_lasts_from_run_to_run_also_beside_a_server(do, tool, home, folder):
    assert quiet(do(tool(TOOL, folder))) == "1 ['1.log', 'all.db'] ['logs', 'runs']\n"
    quiet(do(shell("sleep 60 &")))
    assert quiet(do(tool(TOOL, folder))) == "2 ['1.log', '2.log', 'all.db'] ['logs', 'runs']\n"
    assert quiet(do(shell(f"cat ~/.local/{folder}/tool/runs"))) == "2"
    assert not list(home.iterdir())


def test_the_users_own_state_shows_through_and_stays_as_it_is(do, tool, home):
    write(home / ".local/share/tool", runs="7", notes="mine")
    before = contents(home)
    output = quiet(do(tool(TOOL, "share")))
    assert output.startswith("8 ['8.log', 'all.db'] ['logs', 'notes', 'runs']") and "private copy" in output
    assert contents(home) == before


def test_removing_or_naming_a_real_file_asks(do, chat, tool, home):
    write(state := home / ".local/share/tool", notes="mine\n", old="mine too")
    removal = tool("import pathlib; (pathlib.Path.home() / '.local/share/tool/old').unlink()")
    chat.answer(do(removal), False)
    assert quiet(do(shell("cat ~/.local/share/tool/old"))) == "mine too"
    answered(chat, do(removal))
    answered(
        chat, do(shell(python("import os; open(os.path.expanduser('~/.local/share/tool/notes'), 'a').write('more')")))
    )
    assert ([path.name for path in state.iterdir()], (state / "notes").read_text()) == (["notes"], "mine\nmore")


def test_an_install_is_real_as_a_whole_after_one_yes(do, chat, tool, home):
    write(home / ".local", bin__other="x", share__other="x")
    install = """
import os
os.makedirs(folder := os.path.expanduser("~/.local/share/app"))
open(f"{folder}/main", "w").write("app")
os.symlink(f"{folder}/main", os.path.expanduser("~/.local/bin/app"))
"""
    quiet(answered(chat, do(tool(install))))
    assert (home / ".local/bin/app").read_text() == "app"


def test_what_the_desktop_runs_is_no_state(do, tool, home):
    (home / ".local/share/applications").mkdir(parents=True)
    assert do(tool("import os; open(os.path.expanduser('~/.local/share/applications/a.desktop'), 'w')")).kinds == [
        "system"
    ]


def test_a_link_in_the_copy_leads_to_no_write_elsewhere(do, chat, tool, home):
    write(home, _profile="mine")
    start = "import os; os.chdir(os.path.expanduser('~')); "
    quiet(do(tool(start + "os.makedirs('.local/state/t'); os.symlink('../../..', '.local/state/t/up')")))
    ask = do(tool(start + "open('.local/state/t/up/.profile', 'a').write('x')"))
    assert (isinstance(ask, Ask) or ask.status == "failed") and (home / ".profile").read_text() == "mine"


def test_a_store_can_be_linked_to_and_the_users_cache_is_there_unchanged(do, chat, tool, home):
    write(home, _cache__tool__parts__a="downloaded", _local__share__other="x")
    before = contents(home)
    code = """
import os, pathlib
os.link("tool.py", os.path.expanduser("~/.local/share/probe"))
cache = pathlib.Path(os.environ.get("XDG_CACHE_HOME", pathlib.Path.home() / ".cache"), "tool/parts")
with open(cache / "a", "a") as file:
    file.write(" again")
(cache / "b").write_text("new")
print((cache / "a").read_text(), sorted(os.listdir(cache)))
"""
    assert (quiet(do(tool(code))), contents(home)) == ("downloaded again ['a', 'b']\n", before)


@pytest.mark.parametrize("make", ["mkdtemp(dir=d)", "mkstemp(dir=d)", "os.mkdir(f'{d}/{time.time_ns()}')"])
def test_a_name_that_changes_with_each_run_asks_once(do, chat, tool, home, make):
    (folder := home / ".config/tool").mkdir(parents=True)
    code = f"import os, time; from tempfile import *; d = os.path.expanduser('~/.config/tool'); {make}"
    quiet(answered(chat, do(tool(code))))
    assert len(list(folder.iterdir())) == 1


def test_a_run_that_is_thrown_away_leaves_no_state(do, chat, tool, site):
    quiet(do(tool(TOOL, "state")))
    sending = f"import urllib.request as u; u.urlopen(u.Request('http://127.0.0.1:{site.port}/', method='PUT'))"
    assert quiet(answered(chat, do(tool(TOOL + sending, "state")))).startswith("2 ['1.log', '2.log', 'all.db']")


def test_a_copy_gives_way_to_the_users_later_changes_and_to_a_command_that_names_the_file(do, tool, home):
    write(state := home / ".local/share/tool", runs="7")
    quiet(do(tool(TOOL, "share")))
    write(state, runs="20")
    assert quiet(do(tool(TOOL, "share"))).startswith("21 ")
    assert quiet(do(shell("cat ~/.local/share/tool/runs"))) == "20"


def test_editing_and_moving_there_by_name_is_one_question_each(do, chat, tool, home):
    write(state := home / ".local/share/tool", notes="one and some more words\n")
    write(chat.root, thesis="mine")
    quiet(do(tool(TOOL, "share")))
    quiet(answered(chat, do(shell("sed -i s/one/ONE/ ~/.local/share/tool/notes"))))
    quiet(answered(chat, do(shell("mv thesis ~/.local/share/tool/"))))
    assert contents(state) == {"notes": b"ONE and some more words\n", "thesis": b"mine"}


def test_a_folder_made_in_a_temporary_folder_on_another_disk_is_taken_back(do, chat):
    write(chat.root, old="the user's words")
    folder = f"/dev/shm/made-{os.getpid()}"
    removal = python("import os; os.remove('old')")
    chat.answer(do(shell(f"sleep 9 & mkdir -p {folder}/a; echo x > {folder}/a/b; {removal}")), False)
    assert ((chat.root / "old").exists(), os.path.exists(folder)) == (True, False)
