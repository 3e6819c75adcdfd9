import json
import os
import queue
import signal
import subprocess
import sys

import openpyxl
import pytest
from PIL import Image

from tests.support.model_server import calls
from yologate.features.documents import worker_process
from yologate.platform.folders import data_folder
from yologate.protocol.commands import Stop
from yologate.protocol.events import Result


def test_read_file_reads_documents_and_leaves_text_as_it_is(use, chat, model):
    assert "| Refund |  | 1,250.75 | 2026-03-02 |" in use("read_file", path="report.pdf").output
    assert use("read_file", path="slides.pptx", page=2).output.startswith("[Slide 2 of 2]")
    for name, text in {"a.csv": 'a;"b"\n', "a.html": "<p>a &amp; b</p>\n", "a.txt": "BM is GIF89a\n"}.items():
        (chat.root / name).write_text(text)
        assert use("read_file", path=name).output == text
    assert use("read_document", path="a.html").output == "[Page 1 of 1]\na & b"
    Image.new("RGB", (9, 9)).save(chat.root / "a.png")
    use("read_file", path="a.png")
    assert "data:image/png;base64," in json.dumps(model.requests[-1])


def test_an_oversized_file_is_refused_unread(use, chat):
    os.truncate(chat.root / "report.pdf", 10**10)
    assert "larger than 100.0 MB" in use("read_file", path="report.pdf").output


@pytest.mark.parametrize("tool", ["read_file", "read_document", "add_rows", "query_table", "edit_sheet"])
def test_secrets_ask_and_our_own_data_is_refused(use, chat, home, tool):
    (home / ".ssh").mkdir()
    for folder, name in ((home / ".ssh", "secret.xlsx"), (data_folder(), "ours.xlsx")):
        (folder / "a.xlsx").write_bytes((chat.root / "expenses.xlsx").read_bytes())
        (chat.root / name).symlink_to(folder / "a.xlsx")
    more = {"rows": [[1]], "sql": "SELECT 1", "cells": {"A1": 1}}
    assert use(tool, path="ours.xlsx", **more).status == "refused"
    assert "secret" in use(tool, path="secret.xlsx", **more).kinds


def test_adding_rows_is_routine_and_undo_takes_it_back(use, chat):
    path = chat.root / "expenses.xlsx"
    old = path.read_bytes()
    result = use("add_rows", path="expenses.xlsx", rows=[["2026-03-09", "점심", 1, 9.5]])
    assert (result.status, [effect.kind for effect in result.effects]) == ("ok", ["edit"])
    assert "+2026-03-09\t점심\t1\t9.5" in result.effects[0].diff
    chat.say("/undo")
    assert path.read_bytes() == old


def test_the_first_rows_of_a_blank_workbook_lose_nothing(use, chat):
    openpyxl.Workbook().save(chat.root / "blank.xlsx")
    assert use("add_rows", path="blank.xlsx", rows=[["a", 1]]).status == "ok"
    openpyxl.load_workbook(chat.root / "blank.xlsx").save(chat.root / "users.xlsx")
    assert use("write_sheet", path="users.xlsx", rows=[["Something else entirely, and longer", 77]]).kinds == [
        "overwrite"
    ]


def test_replacing_the_users_content_asks(use, chat):
    (chat.root / "a.csv").write_text("".join(f"row {number},of the user's own\n" for number in range(20)))
    for tool, name, more in (
        ("write_document", "report.docx", {"markdown": "Other"}),
        ("write_sheet", "a.csv", {"rows": [["other"]]}),
    ):
        old = (chat.root / name).read_bytes()
        ask = use(tool, path=name, **more)
        assert ask.kinds == ["overwrite"]
        chat.answer(ask, False)
        assert (chat.root / name).read_bytes() == old


def test_a_batch_builds_on_its_own_sheet_behind_one_question(chat, model):
    model.script(calls(*((tool, {"path": "out/a.xlsx", "rows": [[tool]]}) for tool in ("write_sheet", "add_rows"))))
    assert chat.answer(chat.say("go"), True) is None
    assert list(openpyxl.load_workbook(chat.root / "out/a.xlsx").active.values) == [("write_sheet",), ("add_rows",)]


@pytest.fixture
def frozen(monkeypatch):
    """Each real parser, brought to a standstill as it starts."""
    started = queue.Queue()

    class Frozen(subprocess.Popen):
        def __init__(self, command, **options):
            super().__init__(command, **options)
            if "yologate.features.documents.worker" in command:
                self.send_signal(signal.SIGSTOP)
                started.put(self)

    monkeypatch.setattr(subprocess, "Popen", Frozen)
    return started


@pytest.mark.parametrize("tool", ["read_file", "add_rows"])
def test_stop_ends_a_parser_that_hangs(use, chat, model, frozen, tool):
    model.script(calls((tool, {"path": "expenses.xlsx", "rows": [[1]]})))
    chat.tell("go")
    parser = frozen.get(timeout=30)
    chat.send(Stop(chat.id))
    assert parser.returncode == -signal.SIGKILL


def test_a_parser_that_crashes_or_takes_too_long_fails_only_its_call(use, chat, model, frozen, monkeypatch):
    model.script(calls(("read_file", {"path": "report.pdf"})))
    chat.tell("go")
    frozen.get(timeout=30).kill()
    chat.settle()
    assert "report.pdf crashed its parser" in chat.of(Result)[-1].output
    monkeypatch.setattr(worker_process, "MAX_SECONDS", 0)
    assert "took more than" in use("read_file", path="report.pdf").output


def test_a_module_in_the_current_folder_is_not_run(use, chat, monkeypatch):
    (chat.root / "pypdfium2.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(chat.root)
    assert use("read_file", path="form.pdf").status == "ok"


def test_the_app_itself_loads_no_parser():
    code = (
        "import sys, yologate.features.registry, yologate.runtime.thread, yologate.runtime.command_handlers;"
        "from yologate.runtime.feature import tool_groups; list(tool_groups()); print(*sys.modules)"
    )
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "yologate.features.documents.tools" in loaded
    assert not loaded & {"PIL", "pypdfium2", "lxml", "openpyxl", "anydoc", "yaml", "docx", "html_to_markdown"}


def test_saving_a_query_is_guarded_at_both_ends(use, chat, home):
    (home / ".ssh").mkdir()
    for folder in (home / ".ssh", data_folder(), chat.root):
        (folder / "a.csv").write_text("name\nhidden\n")
    ours, sql = str(data_folder() / "a.csv"), "SELECT * FROM t"
    assert use("query_table", path=ours, sql=sql, save_as="b.csv").status == "refused"
    assert use("query_table", path="a.csv", sql="SELECT 1", save_as=ours).status in ("refused", "failed")
    assert "secret" in use("query_table", path="~/.ssh/a.csv", sql="SELECT wrong FROM t", save_as="b.csv").kinds
    assert (data_folder() / "a.csv").read_text() == "name\nhidden\n"
    assert not (chat.root / "b.csv").exists()
