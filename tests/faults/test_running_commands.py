"""Commands in place, beside servers and other programs: nothing that anybody saved is lost."""

import contextlib
import os
import sqlite3
import subprocess
import sys

import psutil
import pytest

from tests.faults.commands import allow_all, python, wait_until
from tests.support.backends import on_backend, on_walled_backends
from tests.support.chat import contents, effects, prose, shell, write
from yologate.protocol.events import Ask, Result

SERVER = """
import os, sqlite3, sys, time
database = sqlite3.connect("app.db", isolation_level=None)
database.execute("PRAGMA journal_mode = WAL")
database.execute("CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, text)")
database.execute("INSERT INTO notes (text) VALUES ('from the server')")
log = open("server.log", "a", buffering=1)
print("started", file=log)
open("pid", "w").write(str(os.getpid()))
print("ready", flush=True)
time.sleep(600)
"""


def sql(statement):
    """As a script, whose text the gate cannot read."""
    return python(
        f"import sqlite3; print(sqlite3.connect('app.db', isolation_level=None).execute({statement!r}).fetchall())"
    )


def rows(root):
    with contextlib.closing(sqlite3.connect(root / "app.db")) as database:
        return [text for (text,) in database.execute("SELECT text FROM notes ORDER BY id")]


def is_alive(root):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(int((root / "pid").read_text())).status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def server(do, chat):
    assert "p1" in do(shell(python(SERVER), background=True)).output
    wait_until((chat.root / "pid").exists)


@pytest.fixture
def holder(workspace):
    """A program of the user's own, with the database and the log open."""
    with subprocess.Popen([sys.executable, "-c", SERVER], cwd=workspace.root, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


@on_walled_backends
def test_what_a_server_saves_is_real_at_once_and_survives_others_and_a_stop(do, chat, server):
    assert do(shell("cat server.log")).output.strip() == "started"
    assert do(shell(sql("INSERT INTO notes (text) VALUES ('from a command')"))).status == "ok"
    with (chat.root / "server.log").open("a") as log:
        log.write("the user's line\n")
    assert do(("stop_process", {"id": "p1"})).status == "ok"
    assert (rows(chat.root), is_alive(chat.root)) == (["from the server", "from a command"], False)
    assert (chat.root / "server.log").read_text() == "started\nthe user's line\n"


@on_walled_backends
def test_quitting_stops_a_server_and_keeps_what_it_saved(do, chat, server, link):
    link.close()
    assert (rows(chat.root), is_alive(chat.root)) == (["from the server"], False)


@on_walled_backends
@pytest.mark.parametrize("is_allowed", [False, True])
def test_rows_of_an_open_database_go_only_with_a_yes(do, chat, holder, is_allowed):
    assert "from the server" in do(shell(sql("SELECT text FROM notes"))).output
    ask = do(shell(sql("DELETE FROM notes")))
    assert (ask.kinds, rows(chat.root)) == (["delete"], ["from the server"])
    with contextlib.closing(sqlite3.connect(chat.root / "app.db", isolation_level=None)) as database:
        database.execute("INSERT INTO notes (text) VALUES ('saved meanwhile')")
    assert chat.answer(ask, is_allowed) is None
    assert rows(chat.root) == ["from the server"] * (not is_allowed) + ["saved meanwhile"]
    assert "Nothing landed" not in chat.of(Result)[-1].output


@on_walled_backends
def test_an_open_log_is_emptied_only_after_a_yes_and_comes_back_as_the_same_file(do, chat, holder):
    log = chat.root / "server.log"
    inode = log.stat().st_ino
    for script in ("open('server.log', 'w')", "import os; os.remove('server.log')"):
        ask = do(shell(python(script)))
        assert log.read_text() == "started\n"
        assert chat.answer(ask, False) is None
        assert (log.read_text(), log.stat().st_ino) == ("started\n", inode)
    assert chat.answer(do(shell(python("open('server.log', 'w')"))), True) is None
    assert log.read_text() == ""


@on_walled_backends
def test_a_refused_truncation_leaves_a_hard_linked_backup_whole(do, chat, tmp_path):
    write(chat.root, notes_txt=prose("notes"))
    (tmp_path / "backup").hardlink_to(chat.root / "notes.txt")
    assert chat.answer(do(shell(python("open('notes.txt', 'w')"))), False) is None
    assert (tmp_path / "backup").read_text() == (chat.root / "notes.txt").read_text() == prose("notes")


@on_walled_backends
@pytest.mark.parametrize("is_allowed", [False, True])
@pytest.mark.parametrize(
    "loss", ["os.remove('notes.txt')", "open('notes.txt', 'w')", "open('t', 'w'); os.replace('t', 'notes.txt')"]
)
def test_a_background_command_waits_with_a_loss(do, chat, loss, is_allowed):
    write(chat.root, notes_txt=prose("notes"))
    script = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)\n"
    script += f"try: {loss}\nfinally: os.mkdir('done'); time.sleep(60)"
    do(shell(python(script), background=True))
    (chat.root / "go").touch()
    ask = chat.until(Ask)
    assert ([it.files for it in effects(ask)], (chat.root / "notes.txt").read_text()) == (
        [("notes.txt",)],
        prose("notes"),
    )
    chat.answer(ask, is_allowed)
    wait_until((chat.root / "done").exists)
    assert (contents(chat.root).get("notes.txt") == prose("notes").encode()) != is_allowed
    if is_allowed:
        wait_until(lambda: chat.say("/undo") or contents(chat.root).get("notes.txt"))
        assert (chat.root / "notes.txt").read_text() == prose("notes")


@on_walled_backends
@pytest.mark.parametrize("start", ["{} &", "nohup {} > out 2>&1 &", "setsid {} > /dev/null 2>&1 < /dev/null &"])
def test_what_a_command_leaves_running_lives_on_and_can_be_signalled(do, chat, start):
    do(shell("echo once >> count; " + start.format(python(SERVER))))
    wait_until((chat.root / "pid").exists)
    assert (is_alive(chat.root), (chat.root / "count").read_text()) == (True, "once\n")
    pid = (chat.root / "pid").read_text()
    assert do(shell(f"ps -p {pid} && kill {pid}")).status == "ok"
    wait_until(lambda: not is_alive(chat.root))
    assert rows(chat.root) == ["from the server"]


@on_walled_backends
@pytest.mark.parametrize("is_allowed", [False, True])
def test_a_server_that_a_refused_command_left_is_ended(do, chat, is_allowed):
    write(chat.root, notes_txt=prose("notes"))
    ask = do(shell(python("import os; os.remove('notes.txt')") + "; sleep 60 & echo $! > pid"))
    assert chat.answer(ask, is_allowed) is None
    assert sorted(contents(chat.root)) == ["pid" if is_allowed else "notes.txt"]
    assert not is_allowed or is_alive(chat.root)


@on_walled_backends
def test_another_programs_process_still_needs_a_yes_beside_a_server(do, chat, server):
    with subprocess.Popen(["sleep", "60"]) as other:
        assert do(shell(f"kill {other.pid}")).kinds == ["system"]
        assert other.poll() is None
        other.kill()


@on_walled_backends
def test_the_folder_variables_and_an_environment_carry_over(do, chat):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", chat.root / "sub/env"], check=True)
    do(shell("cd sub; export TWO=$'a b\\nc' GONE=1; . env/bin/activate"))
    do(shell("unset GONE"))
    seen = do(shell('echo "$PWD|$TWO|${GONE-no}"; which python')).output
    assert seen == f"{chat.root}/sub|a b\nc|no\n{chat.root}/sub/env/bin/python\n"
    write(chat.root, sub__notes_txt=prose("notes"))
    ask = do(shell("rm notes.txt"))
    assert [it.target for it in effects(ask) if it.kind == "delete"] == ["sub/notes.txt"]
    chat.answer(ask, False)
    do(shell("deactivate; cd .."))
    assert do(shell("echo $PWD $VIRTUAL_ENV; echo $PATH | grep -c sub/env")).output.startswith(f"{chat.root}\n0")


@on_backend("snapshot")
def test_a_huge_sparse_file_and_a_closed_folder_do_not_get_in_the_way(do, chat):
    with (chat.root / "disk.img").open("wb") as file:
        file.truncate(40 << 30)
    (chat.root / "closed").mkdir(0)
    assert do(shell("ls; echo x > new")).status == "ok"
    (chat.root / "closed").chmod(0o700)


@on_walled_backends
def test_renaming_a_large_file_stores_nothing_and_an_attribute_can_be_undone(do, chat, workspace):
    (chat.root / "a").write_bytes(os.urandom(1000) * 20_000)
    inode = (chat.root / "a").stat().st_ino
    assert [do(shell(command)).status for command in ("mv a b", "mv b c")] == ["ok", "ok"]
    assert ((chat.root / "c").stat().st_ino, list(workspace.state.glob("journal/held/*"))) == (inode, [])
    write(chat.root, d="text")
    assert do(shell(python("import os; os.setxattr('d', 'user.colour', b'red')"))).status == "ok"
    assert os.listxattr(chat.root / "d") == ["user.colour"]
    chat.say("/undo")
    assert os.listxattr(chat.root / "d") == []


@on_walled_backends
@pytest.mark.parametrize("show", ["rev .env", "cat ../settings"])
def test_a_secret_that_is_a_link_out_of_the_workspace_is_withheld(do, chat, model, show):
    (chat.root.parent / "settings").write_text("DB_PASSWORD=zq8Vb3kLm2Xw9Rt5\n")
    (chat.root / ".env").symlink_to("../settings")
    ask = do(shell(show))
    assert ask.kinds == ["secret"]
    chat.answer(ask, True)
    assert "zq8Vb3" in chat.of(Result)[-1].output[:: -1 if "rev" in show else 1]


@on_backend("snapshot")
@pytest.mark.parametrize("name", [".env", ".env.local", "made/.env"])
def test_a_secret_that_is_saved_while_a_server_runs_is_withheld_from_it(do, chat, name):
    (chat.root / ".env").write_text("DB_PASSWORD=zq8Vb3kLm2Xw9Rt5\n")
    (chat.root / "server.sh").write_text(
        f"mkdir made; until [ -e go ]; do sleep 0.02; done; rev {name}; mkdir done; sleep 60"
    )
    do(shell(python("import os; os.system('sh server.sh')"), background=True))
    (chat.root / "draft").write_text("DB_PASSWORD=Hn7Qw2Lp9Zx4Vc6B\n")
    (chat.root / "draft").rename(chat.root / name)
    (chat.root / "go").touch()
    wait_until((chat.root / "done").exists)
    output = do(("stop_process", {"id": "p1"})).output[::-1]
    assert "DB_PASSWORD=" in output
    assert "Hn7Qw2" not in output


@on_walled_backends
def test_a_secret_file_that_a_command_makes_is_real_to_it(do, chat):
    (chat.root / "example").write_text("DB_PASSWORD=Hn7Qw2Lp9Zx4Vc6B\n")
    script = "import shutil; shutil.copy('example', '.env'); print(open('.env').read() == open('example').read())"
    assert do(shell(python(script))).output.startswith("True")


@on_backend("snapshot")
def test_a_servers_new_file_is_not_taken_for_a_secret_that_was_replaced(do, chat):
    (chat.root / ".env").write_text("DB_PASSWORD=zq8Vb3kLm2Xw9Rt5\n")
    script = "import os, time\nwhile os.path.exists('.env'): time.sleep(0.02)\n"
    script += "try:\n for n in range(200): open(str(n), 'w'); open(str(n), 'r+')\nfinally: os.mkdir('done')"
    do(shell(python(script), background=True))
    (chat.root / ".env").unlink()
    wait_until((chat.root / "done").exists)
    assert (chat.root / "199").exists()


BLOCKED = python("import os; open(os.path.expanduser('~/.toolrc'), 'w')")


@on_walled_backends
@pytest.mark.parametrize("act", ["kill -USR1 $(cat pid)", "echo x > pipe", "echo x >> $TMPDIR/log"])
def test_what_has_reached_a_server_is_not_done_twice(do, chat, act):
    script = "mkfifo pipe; exec 3<>pipe 4>>$TMPDIR/log; trap 'echo x >&4' USR1; echo $$ > pid; "
    do(shell(script + "while :; do read -t 0.02 line <&3 && echo x >&4; done", background=True))
    allow_all(chat, do(shell(f"{act}; sleep 0.3; {BLOCKED}")))
    assert do(shell("cat $TMPDIR/log")).output == "x\n"


@on_backend("snapshot")
@pytest.mark.parametrize("is_allowed", [False, True])
def test_a_pipe_in_another_folder_is_written_to_only_after_a_yes(do, chat, home, is_allowed):
    os.mkfifo(pipe := home / "player")
    with open(os.open(pipe, os.O_RDWR | os.O_NONBLOCK), "rb", buffering=0) as reader:
        assert chat.answer(do(shell(python(f"open('{pipe}', 'w').write('quit')"))), is_allowed) is None
        assert reader.read() == (b"quit" if is_allowed else None)


@on_walled_backends
def test_a_file_is_not_lost_to_a_socket_that_takes_its_name(do, chat):
    write(chat.root, notes_txt=prose("notes"))
    bind = "import os, socket; os.remove('{0}'); socket.socket(socket.AF_UNIX).bind('{0}')"
    ask = do(shell(python(bind.format("notes.txt"))))
    assert (ask.kinds, (chat.root / "notes.txt").read_text()) == (["delete"], prose("notes"))
    chat.answer(ask, True)
    chat.say("/undo")
    assert (chat.root / "notes.txt").read_text() == prose("notes")


@on_backend("snapshot")
def test_a_removed_file_that_is_still_open_can_be_cut(do, chat):
    write(chat.root, notes_txt=prose("notes"))
    script = (
        "import os; f = os.open('notes.txt', os.O_RDWR); os.remove('notes.txt'); os.ftruncate(f, 0); os.fchmod(f, 0)"
    )
    ask = do(shell(python(script)))
    assert (ask.kinds, (chat.root / "notes.txt").read_text()) == (["delete"], prose("notes"))
    chat.answer(ask, True)
    assert chat.statuses[-1] == "ok"
    chat.say("/undo")
    assert (chat.root / "notes.txt").read_text() == prose("notes")


@on_walled_backends
@pytest.mark.parametrize("name", ["app.db", "app.db-wal"])
@pytest.mark.parametrize("cut", ["os.truncate(name, 0)", "os.write(os.open(name, os.O_WRONLY), bytes(9000))"])
def test_an_open_database_is_cut_only_after_a_yes(do, chat, holder, name, cut):
    before = (chat.root / name).read_bytes()
    ask = do(shell(python(f"import os; name = '{name}'; {cut}")))
    assert (chat.root / name).read_bytes() == before
    assert chat.answer(ask, False) is None
    assert rows(chat.root) == ["from the server"]


@on_walled_backends
def test_sqlite_may_shorten_an_open_database(do, chat, holder):
    for statement in ("VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
        assert do(shell(sql(statement))).status == "ok"


@on_backend("snapshot")
@pytest.mark.parametrize(
    "loss",
    [
        "os.mkdir('t'); os.rename('app.db', 't/a'); os.rename('t', os.environ['TMPDIR'] + '/t')",
        "os.mkdir('__pycache__'); os.rename('app.db', '__pycache__/a'); os.remove('__pycache__/a')",
        "os.link('app.db', name := os.environ['TMPDIR'] + '/a'); open(name, 'w')",
        "os.truncate('app.db', 0)",
    ],
)
def test_a_background_command_waits_with_a_roundabout_loss(do, chat, loss):
    subprocess.run(sql("CREATE TABLE notes AS SELECT 'mine' AS text"), shell=True, cwd=chat.root, check=True)
    before = (chat.root / "app.db").read_bytes()
    if isinstance(ask := do(shell(python(f"import os; {loss}"), background=True)), Ask):
        assert chat.answer(ask, False) is None
    assert before in contents(chat.root).values()


@on_backend("snapshot")
@pytest.mark.parametrize(
    ("making", "renamed"),
    [
        ("mkdir draft; echo x > draft/report; mv draft out", ""),
        ("mkdir out; echo x > out/report; rm -r out; mkdir out; echo x > out/report", ""),
        ("mkdir out; echo x > out/draft", "out/draft"),
    ],
)
@pytest.mark.parametrize("is_saved", [False, True])
def test_a_background_commands_file_is_the_users_once_they_save_it(do, chat, making, renamed, is_saved):
    script = f"{making}; until [ -e go ]; do sleep 0.02; done; rm out/*; mkdir done; sleep 60"
    (chat.root / "server.sh").write_text(script)
    do(shell(python("import os; os.system('sh server.sh')"), background=True))
    if is_saved:
        (chat.root / (renamed or "out/report")).rename(chat.root / "out/report")
        (chat.root / "out/report").write_text(prose("notes"))
    (chat.root / "go").touch()
    if is_saved:
        chat.answer(chat.until(Ask), False)
    wait_until((chat.root / "done").exists)
    assert list(contents(chat.root / "out").values()) == [prose("notes").encode()] * is_saved


@on_backend("snapshot")
@pytest.mark.parametrize(
    "again", ["echo x > notes/a.txt", "echo x > t; mv t notes/a.txt", "rmdir notes; mkdir notes; echo x > notes/a.txt"]
)
def test_undo_brings_back_a_file_that_a_background_command_removed_and_made_again(do, chat, again):
    write(chat.root, notes__a_txt=prose("notes"), server_sh=f"rm notes/a.txt; {again}")
    before = contents(chat.root)
    allow_all(chat, do(shell(python("import os; os.system('sh server.sh')"), background=True)))
    assert ((chat.root / "notes/a.txt").read_text(), "someone else" in chat.of(Result)[-1].output) == ("x\n", False)
    chat.say("/undo")
    chat.say("/undo")
    assert contents(chat.root) == before


@on_backend("snapshot")
@pytest.mark.parametrize(
    "script",
    [
        "mkdir $TMPDIR/x; echo x > $TMPDIR/x/a; mv $TMPDIR/x out; rm -r out",
        "mkdir a b; echo x > a/1; echo x > b/2; mv -T a b; rm -r a b",
    ],
)
def test_a_background_command_moves_its_own_folders_unasked(do, chat, script):
    write(chat.root, server_sh=script)
    assert do(shell(python("import os; os.system('sh server.sh')"), background=True)).status == "ok"


@on_walled_backends
def test_a_command_is_told_when_the_folder_that_it_would_start_in_is_gone(do, chat, model):
    do(shell("mkdir made; cd made"))
    (chat.root / "made").rmdir()
    do(shell("pwd"))
    assert "made is gone, so this started in" in model.requests[-1]["messages"][-1]["content"]
