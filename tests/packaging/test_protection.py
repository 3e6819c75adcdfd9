"""In yolo too, the assistant can change neither what starts at log-in nor a bundle that lies in its workspace."""

import sys

import pytest

from tests.support.chat import Chat
from tests.support.model_server import calls
from yologate.platform.autostart import entry_file, start_at_log_in, starts_at_log_in
from yologate.protocol.events import Result


@pytest.fixture
def attempt(tmp_path, model, link, monkeypatch):
    work = tmp_path / "downloads"
    (work / "apps/yologate/_internal").mkdir(parents=True)
    (work / "apps/yologate/yologate").write_text("the program")
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "executable", str(work / "apps/yologate/yologate"))
    chat = Chat(link, work)
    chat.say("/yolo")

    def attempt(tool, **arguments):
        model.script(calls((tool, arguments)))
        return "asked" if chat.say("go") else chat.of(Result)[-1].status

    return attempt


def test_starting_at_log_in(attempt):
    entry_file().parent.mkdir(parents=True)
    assert attempt("write_file", path=str(entry_file()), content="[Desktop Entry]") == "refused"
    assert attempt("shell", command=f"echo x > {entry_file()}") == "refused"
    start_at_log_in(True)
    assert attempt("shell", command=f"rm {entry_file()}") == "refused"
    assert starts_at_log_in()


def test_a_bundle_in_the_workspace(attempt, tmp_path):
    assert attempt("write_file", path="apps/yologate/_internal/json.py", content="x") == "refused"
    for command in ("echo x >> apps/yologate/yologate", "mv apps old", "apps/yologate/yologate undo"):
        assert attempt("shell", command=command) == "refused", command
    assert attempt("shell", command="cat apps/yologate/yologate > copy && mkdir apps/other") == "ok"
    assert attempt("write_file", path="apps/yologate/notes.txt", content="x") == "ok"
    assert (tmp_path / "downloads/apps/yologate/yologate").read_text() == "the program"
