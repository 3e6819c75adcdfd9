"""Parked requests and standing permissions, from the real command line."""

import json

import pytest

from tests.support.chat import contents, prose, shell, write, write_file
from tests.support.model_server import calls, says
from tests.support.terminal import JsonChat, yologate


@pytest.fixture
def root(workspace):
    write(workspace.root, a_txt=prose("a"), b_txt=prose("b"), c_txt=prose("c"))
    return workspace.root


def listed():
    return json.loads(yologate("review", "--json").stdout)["requests"]


def test_a_parked_request_outlives_a_kill(model, root):
    model.script(calls(shell("rm a.txt")))
    with JsonChat(root) as chat:
        ask = chat.say("/yolo") and chat.say("go")
        chat.write(type="answer", id=ask["id"], approve=False, later=True)
        assert chat.until("parked")["id"] == ask["id"]
        result = chat.until("result")
        assert (result["status"], result["parked"]) == ("skipped", True)
        chat.kill()
    wanted = {"id": ask["id"], "conversation": "main", "headline": "Delete a.txt", "kinds": ["delete"]}
    assert [{name: it[name] for name in wanted} for it in listed()] == [wanted]
    with JsonChat(root) as chat:
        chat.write(type="answer", id=ask["id"], approve=True)
        assert chat.end() == 0
    assert [it["outcome"] for it in chat.seen if it["type"] == "answered"] == ["approved"]
    assert chat.statuses == ["ok"] and not (root / "a.txt").exists()


def test_review_allows_and_refuses_by_name(model, root):
    for name in "abc":
        model.script(calls(shell(f"rm {name}.txt")), says("Parked."))
    typed = yologate("chat", "--workspace", root, input="/yolo\n" + "go\nlater\n" * 3).stdout
    a, b, c = (it["id"] for it in listed())
    assert "“later” parks it" in typed and f"“yes {a}” allows it" in typed and "[Parked] shell" in typed
    assert f"{b}  " in yologate("review").stdout
    assert yologate("review", "allow", a, "r").returncode == 1
    assert "Delete c.txt" in yologate("review", "refuse", c).stdout
    write(root, b_txt=prose("newer"))
    done = yologate("review", "allow", a[:8], b)
    assert done.returncode == 77 and "[Done] shell  rm a.txt" in done.stdout
    [again] = listed()
    assert again["id"] in done.stdout and set(contents(root)) == {"b.txt", "c.txt"}
    assert yologate("review", "allow", again["id"]).returncode == 0 and set(contents(root)) == {"c.txt"}


def test_a_permission_is_given_by_a_typed_word_listed_and_taken_back(model, root):
    model.script(calls(write_file("mine.txt", "x\n")), calls(shell("rm mine.txt")))
    typed = yologate("chat", "--workspace", root, input="/yolo\ngo\nproject\n").stdout
    assert "from now on: Removing build output" in typed and not (root / "mine.txt").exists()
    assert "scratch  Removing build output" in yologate("permissions").stdout
    assert yologate("permissions", "revoke", "other", cwd=root).returncode == 1
    assert "Taken back" in yologate("permissions", "revoke", "scratch", cwd=root).stdout
    assert json.loads(yologate("permissions", "--json").stdout) == {"permissions": []}
