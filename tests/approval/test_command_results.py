"""What is told of a command: its output, also when it is stopped or too long, and the files that it changed."""

import re
from pathlib import Path

import pytest

from tests.support.backends import on_every_backend
from tests.support.chat import Chat, prose, shell, write
from tests.support.model_server import calls
from yologate.config.key_masking import MARK
from yologate.protocol.commands import RemoveConversation, Stop
from yologate.protocol.events import Output, Result
from yologate.store.store import Store
from yologate.tools import saved_output

TOKEN = "zq81xw72vk93mm"


@pytest.fixture
def tell(chat, model):
    """Makes one call in yolo, allows what it asks, and gives what the model is told."""

    def tell(call, chat=chat):
        chat.say("/yolo")
        model.script(calls(call))
        if ask := chat.say("go"):
            chat.answer(ask, True)
        return [it["content"] for it in model.requests[-1]["messages"] if it["role"] == "tool"][-1]

    return tell


@on_every_backend
@pytest.mark.parametrize("how", ["stop", "time limit", "background"])
def test_an_ended_command_keeps_its_output_without_secrets(backend, how, chat, model):
    write(chat.root, _env=f"API_TOKEN={TOKEN}\n", print_sh=f"printf 'step one\\nstep two {TOKEN[:9]}'; sleep 100")
    chat.say("/yolo")
    options = {"stop": {}, "time limit": {"timeout_seconds": 3}, "background": {"background": True}}[how]
    model.script(calls(shell("sh print.sh", **options)))
    if backend == "none":
        ask = chat.say("go")
        chat.tell("yes")
        assert ask
    else:
        chat.tell("go")
    chat.until(Output)
    if how == "background":
        chat.settle()
    if how != "time limit":
        chat.send(Stop("main"))
    chat.settle()
    chat.say("and?")
    for text in (
        " ".join(it.output for it in chat.of(Result)),
        str(model.requests[-1]["messages"][-6:]).replace("print.sh", ""),
    ):
        assert ("step one" in text, MARK in text, TOKEN[:9] in text) == (True, True, False), text


def test_an_unknown_background_id_lists_the_running_ones(tell):
    tell(shell("sleep 100", background=True))
    assert "p1 (sleep 100)" in tell(("read_process", {"id": "sleep"}))


def saved_path(told):
    return re.search(r"saved in (\S+)", told)[1]


def test_long_output_is_saved_for_this_conversation_alone(tell, chat, link):
    path = saved_path(told := tell(shell("seq 20000")))
    assert ("\n10000\n" in told, list(chat.root.iterdir())) == (False, [])
    assert tell(("read_file", {"path": path, "first_line": 10000, "lines": 1})).endswith("\n10000")
    assert tell(("search_files", {"path": "output-1.txt", "text": "^1234.$", "regex": True})).count("\n") == 9
    assert "read_file" in tell(shell(f"grep 5 {path}"))
    other = Chat(link, chat.root, "other")
    for call, caller in [
        (("read_file", {"path": path}), other),
        (("search_files", {"path": path, "text": "1"}), other),
        (("write_file", {"path": path, "content": ""}), chat),
        (("list_files", {"path": f"{Path(path).parent}/.."}), chat),
    ]:
        assert "refused in every mode" in tell(call, caller)
    chat.send(RemoveConversation("main"))
    assert not Path(path).parent.exists()


def test_saved_output_with_a_gap_is_not_called_whole(tell, monkeypatch):
    monkeypatch.setattr("yologate.approval.output_capture.KEPT_BYTES", 30_000)
    told = tell(shell("seq 200000"))
    assert "too long to keep whole" in told and "[All " not in told
    assert "of output trimmed" in tell(("search_files", {"path": saved_path(told), "text": "trimmed"}))


def test_saved_output_has_no_secret_and_gives_no_address(tell, chat, model):
    write(chat.root, _env=f"API_TOKEN={TOKEN}\n")
    url = "http://127.0.0.1:1/?q=data"
    told = tell(shell(f"cat .env; echo {url}; seq 20000"))
    assert TOKEN in told
    read = tell(("read_file", {"path": saved_path(told), "lines": 2}))
    assert (MARK in read, read.endswith(url)) == (True, True)
    assert TOKEN not in Path(saved_path(told)).read_text()
    store = Store()
    try:
        assert not store.facts("main").has("url", url)
    finally:
        store.close()


def test_saved_output_is_bounded(monkeypatch):
    monkeypatch.setattr(saved_output, "MAX_FILES", 3)
    monkeypatch.setattr(saved_output, "MAX_BYTES", 100)
    paths = [saved_output.save_output("a", "x") for _ in range(5)]
    assert sorted(paths[0].parent.iterdir()) == paths[2:]
    assert [it.stat().st_size for it in saved_output.save_output("a", "x" * 200).parent.iterdir()] == [100]


@on_every_backend
def test_the_model_alone_is_told_which_files_changed(backend, tell, chat):
    write(chat.root, a=prose("a"), b=prose("b"), c=prose("c"))
    command = "sed -i.bak s/'Line 3 .*'/Three/ a; rm a.bak c; mv b d; seq 50 > e; mkdir __pycache__; echo done"
    first, files, *lines = tell(shell(command + "; echo x > __pycache__/m.cpython-311.pyc")).split("\n")
    assert (first, lines) == ("done", ["a:4: Three"])
    assert files == "[Files: created e; changed a; moved b to d; deleted c]"
    assert chat.of(Result)[-1].output == "done\n"


@on_every_backend
def test_a_command_that_was_to_change_a_file_and_did_not_says_so(backend, tell, chat):
    write(chat.root, a=prose("a"))
    assert tell(shell("sed -i s/absent/x/ a")).endswith("[No file in the workspace changed.]")
    assert tell(shell("wc -l < a")).strip() == "12"


def test_the_changed_lines_of_a_secret_are_not_told(tell, chat):
    write(chat.root, _env=f"API_TOKEN={TOKEN}\nPIN=4711 x\n")
    told = tell(shell("sed -i 's/ x$/ y/' .env; cp .env copy"))
    assert (".env" in told, "4711" in told, TOKEN in told) == (True, False, False), told
