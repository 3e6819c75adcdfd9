"""Commands that need more than their workspace's plain files: other folders, secrets, a live database, memory."""

import asyncio
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.backends import on_backend, on_walled_backends
from tests.support.chat import effects, shell, write
from yologate.protocol.commands import Diagnose
from yologate.protocol.events import Result
from yologate.sandbox.backend import CommandJob, NeedsRealFilesError

PYTHON = sys.executable
SECRET = "made-up-0123456789"


def output(chat, command):
    chat.say("/yolo")
    assert chat.say(f"!{command}") is None
    return chat.of(Result)[-1].output


@on_walled_backends
def test_a_script_sees_folders_that_it_does_not_name(backend, chat, home, tmp_path):
    write(tmp_path, data__rows_csv="1")
    write(home, Downloads__bill_pdf="2")
    (chat.root / "data").symlink_to("../data")
    places = 'Path().glob("d*/*"), (Path.home() / "downloads".title()).glob("*")'
    write(chat.root, report_py=f"from pathlib import Path\nprint([it.name for found in ({places}) for it in found])")
    assert "['rows.csv', 'bill.pdf']" in output(chat, f"{PYTHON} report.py")


@on_walled_backends
def test_a_long_here_document_is_written(backend, chat):
    text = "It's a line with $signs and `quotes`.\n" * 3800
    output(chat, f"cat > long.txt <<'END'\n{text}END")
    assert (chat.root / "long.txt").read_text() == text


@on_walled_backends
@pytest.mark.parametrize("name", [".env", "talk.key"])
@pytest.mark.parametrize(
    ("program", "pack", "unpack"),
    [
        ("zstd", "tar --zstd -cf backup work", "tar --zstd -xOf backup"),
        ("unzip", "zip -qrP word backup.zip work", "unzip -pP word backup.zip"),
    ],
)
def test_a_backup_holds_the_real_secret_after_a_yes(backend, chat, name, program, pack, unpack):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed.")
    content = f"API_TOKEN={SECRET}\n".encode() if name == ".env" else b"PK\0" + os.urandom(2000)
    write(chat.root, work__notes_txt=" ".join(f"big{number}vjkmqwxyz" for number in range(500)))
    (chat.root / "work" / name).write_bytes(content)
    chat.say("/yolo")
    ask = chat.say(f"!{pack}")
    assert ("secret", f"work/{name}") in [(effect.kind, effect.target) for effect in effects(ask)]
    assert chat.answer(ask, True) is None
    assert content in subprocess.check_output(unpack.split(), cwd=chat.root)


@on_backend("overlay")
@pytest.mark.parametrize("mode", ["rw", "ro"])
def test_a_query_on_a_database_that_is_open_elsewhere_needs_the_real_files(backend, workspace, mode):
    from yologate.sandbox.overlay.backend import OverlayBackend

    opening = "import sqlite3; db = sqlite3.connect('file:app.db?mode={}', uri=True)"
    holding = opening.format("rwc") + "; db.executescript('pragma journal_mode=wal; create table t(a)'); input('up\\n')"
    query = f"""{PYTHON} -c "{opening.format(mode)}; db.execute('select * from t')" """
    job = CommandJob(query, workspace, lambda _: None, environment=dict(os.environ), may_fetch=lambda _: False)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([PYTHON, "-c", holding], cwd=workspace.root, **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(NeedsRealFilesError, match=r"app\.db open for writing"):
            asyncio.run(OverlayBackend().run(job))
        holder.communicate(b"\n")


@on_walled_backends
def test_workers_are_killed_before_yologate_when_memory_runs_out(backend, chat):
    with open("/proc/self/oom_score_adj") as ours:
        before = ours.read()
        assert output(chat, "for n in 1 2 3; do cat /proc/self/oom_score_adj & done; wait").split() == ["1000"] * 3
        ours.seek(0)
        assert ours.read() == before


@on_backend("overlay")
def test_doctor_says_that_a_workspace_of_another_group_runs_in_place(backend, workspace, link):
    def containment():
        return next(it for it in link.send(Diagnose(str(workspace.root))).result() if it.name == "Containment")

    groups = [12345] if os.geteuid() == 0 else list(set(os.getgroups()) - {os.getegid()})
    if not groups:
        pytest.skip("This user is in one group only.")
    assert "rehearsed" in containment().detail
    os.chown(workspace.root, -1, groups[0])
    assert ("in place" in containment().detail, "another user or group" in containment().remedy) == (True, True)


@on_walled_backends
def test_plain_variables_and_functions_carry_over_and_are_judged_with_the_command(do, chat):
    write(chat.root, notes="the user's words")
    do(shell("""n=$(echo "it's two"); ALL=(a 'b c'); OLD=notes; say() { echo "$1 $n"; }; drop() { rm "$OLD"; }"""))
    assert do(shell('say well; echo "${ALL[1]}"; env | grep -c "^OLD="; unset n')).output == "well it's two\nb c\n0\n"
    assert do(shell("say now")).output == "now \n"
    assert do(shell("drop")).kinds == ["delete"]
