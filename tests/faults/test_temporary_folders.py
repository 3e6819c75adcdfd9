"""The temporary folders: what the assistant put there is routine, and what the user did is not."""

import time
import uuid
from pathlib import Path

import pytest

from tests.faults.commands import allow_all, python, wait_until
from tests.support.backends import on_backend, on_walled_backends
from tests.support.chat import effects, prose, shell, write, write_file
from yologate.undo.files import remove_tree


@on_walled_backends
def test_the_shell_and_the_file_tools_share_temporary_files(do, chat, site):
    name = Path(f"/tmp/yologate-test-{uuid.uuid4().hex}")
    try:
        assert do(write_file(f"{name}.a", "from a tool\n")).status == "ok"
        made = do(shell(f"cat {name}.a; echo from the shell > {name}.b; f=$(mktemp); echo more > $f; echo $f")).output
        assert made.startswith("from a tool\n")
        assert "from the shell" in do(("read_file", {"path": f"{name}.b"})).output
        assert do(shell('echo x > "$TMPDIR"/x; rm "$TMPDIR"/x')).status == "ok"
        assert "more" in do(("read_file", {"path": made.split()[-1]})).output
        post = python(f"import urllib.request as web; web.urlopen('{site.url}', b'a=1')")
        assert chat.answer(do(shell(f"echo once >> {name}.b; {post}")), True) is None
        assert Path(f"{name}.b").read_text() == "from the shell\nonce\n"
        assert do(shell(f"rm {name}.a"), ("delete", {"path": f"{name}.b"})).status == "ok"
        assert not list(name.parent.glob(f"{name.name}*"))
    finally:
        for path in name.parent.glob(f"{name.name}*"):
            remove_tree(path)


@on_walled_backends
def test_moving_a_file_to_the_temporary_folder_is_its_deletion(do, chat):
    write(chat.root, notes_txt=prose("notes"))
    ask = do(shell(python("import os, shutil; shutil.move('notes.txt', os.environ['TMPDIR'])")))
    assert ask.kinds == ["delete"]
    chat.answer(ask, True)
    assert do(shell("cat $TMPDIR/notes.txt; rm $TMPDIR/notes.txt")).output == prose("notes")
    chat.say("/undo")
    assert (chat.root / "notes.txt").read_text() == prose("notes")


@pytest.fixture
def temporary_name():
    yield (name := Path(f"/tmp/yologate-test-{uuid.uuid4().hex}"))
    remove_tree(name)


@on_walled_backends
@pytest.mark.parametrize("saved", ["draft.txt", "new.txt"])
def test_a_temporary_folder_is_the_users_once_they_save_in_it(do, chat, temporary_name, saved):
    do(shell(f"mkdir {temporary_name}; echo draft > {temporary_name}/draft.txt"))
    time.sleep(0.02)
    (temporary_name / saved).write_text(prose("notes"))
    ask = do(shell(python(f"import shutil; shutil.rmtree('{temporary_name}')")))
    assert ask.kinds == ["delete"]
    chat.answer(ask, True)
    chat.say("/undo")
    assert (temporary_name / saved).read_text() == prose("notes")


@on_walled_backends
def test_a_temporary_folder_stays_ours_while_our_server_saves_in_it(do, chat, temporary_name):
    do(shell(f"mkdir {temporary_name}; touch {temporary_name}/log"))
    do(shell(f"while sleep 0.02; do echo line; done >> {temporary_name}/log &"))
    time.sleep(0.1)
    assert do(shell(f"echo x > {temporary_name}/more")).status == "ok"
    time.sleep(0.1)
    do(("stop_process", {"id": "p1"}))
    assert do(shell(f"rm -r {temporary_name}")).status == "ok"


@on_walled_backends
@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize("loss", ["os.remove(name)", "os.rename(name, 'here')", "os.remove(name); open(name, 'w')"])
def test_the_users_file_in_the_temporary_folder_asks_and_comes_back(do, chat, temporary_name, loss, background):
    temporary_name.write_text(prose("notes"))
    ask = do(shell(python(f"import os; name = '{temporary_name}'; {loss}"), background=background))
    assert temporary_name.read_text() == prose("notes")
    allow_all(chat, ask)
    for _ in range(1 + background):
        chat.say("/undo")
    assert temporary_name.read_text() == prose("notes")


@on_walled_backends
def test_a_running_servers_temporary_file_is_ours(do, temporary_name):
    do(shell(f"echo started > {temporary_name}; sleep 60", background=True))
    assert do(shell(f"rm {temporary_name}")).status == "ok"


@on_backend("snapshot")
def test_a_folder_from_the_temporary_one_brings_no_hook_unasked(do, chat):
    script = "mkdir -p $TMPDIR/x/.git/hooks; cd $TMPDIR/x/.git; echo x > hooks/pre-commit; chmod +x hooks/*; cd -; "
    write(chat.root, server_sh=script + "mv $TMPDIR/x/.git .git")
    ask = do(shell(python("import os; os.system('sh server.sh')"), background=True))
    assert [it.target for it in effects(ask)] == [".git/hooks/pre-commit"]


@pytest.fixture
def shared_memory_name():
    yield (name := Path(f"/dev/shm/yologate-test-{uuid.uuid4().hex}"))
    remove_tree(name)


@pytest.mark.parametrize(
    ("backend", "background"), [("snapshot", False), ("snapshot", True), ("overlay", True)], indirect=["backend"]
)
@pytest.mark.parametrize("loss", ["os.remove(name)", "open(name, 'w')"])
def test_the_users_file_in_shared_memory_asks_and_comes_back(do, chat, shared_memory_name, loss, background):
    shared_memory_name.write_text(prose("notes"))
    ask = do(shell(python(f"import os; name = '{shared_memory_name}'; {loss}"), background=background))
    assert shared_memory_name.read_text() == prose("notes")
    allow_all(chat, ask)
    wait_until(lambda: not shared_memory_name.exists() or not shared_memory_name.read_text())
    for _ in range(1 + background):
        chat.say("/undo")
    assert shared_memory_name.read_text() == prose("notes")


@on_walled_backends
def test_processes_share_memory_unasked(do):
    script = (
        "import multiprocessing as m, multiprocessing.shared_memory as s; block = s.SharedMemory(create=True, size=9); "
        "block.buf[0] = 7; same = s.SharedMemory(block.name); "
        "print(same.buf[0], m.Pool(2).map(abs, [-1, -2])); block.unlink()"
    )
    result = do(shell(python(script)))
    assert result.status == "ok" and "7 [1, 2]" in result.output
