import json

from tests.support.mcp_server import over_http
from tests.support.mcp_setup import configure, mcp_call
from tests.support.model_server import calls
from tests.support.programs import has_ended, until
from tests.support.terminal import COMMAND, JsonChat, Server, yologate


def test_adding_trusting_and_removing(notes):
    with over_http(notes.file) as url, Server():
        assert "Added notes" in yologate("mcp", "add", input=json.dumps({"notes": {"url": url}})).stdout
        declined = yologate("mcp", "trust", "notes", input="n\n")
        assert declined.returncode == 1 and "These always ask:\n  post: Posts a note." in declined.stdout
        assert "notes: Running, Not trusted" in yologate("mcp").stdout
        assert yologate("mcp", "trust", "notes", input="y\n").returncode == 0
        assert json.loads(yologate("mcp", "tools", "notes", "--json").stdout)["trust"] == "yes"
        assert yologate("mcp", "remove", "notes").returncode == 0
        assert "No MCP server is set up" in yologate("mcp", "distrust", "notes").stderr


def test_a_server_cannot_trust_itself_and_ends_with_an_app_that_is_killed(notes, model, workspace):
    configure(notes=notes.entry(env={"YOLOGATE_HOME": "${YOLOGATE_HOME}"}))
    trusting = [*COMMAND, "mcp", "trust", "notes", "--yes"]
    model.script(
        calls(mcp_call("look", do="run", command=trusting)),
        calls(mcp_call("look", do="block")),
    )
    with JsonChat(workspace.root) as chat:
        ask = chat.answer(chat.say("go"), True)
        assert ask["type"] == "ask" and "can only make it stricter" in model.requests[-1]["messages"][-1]["content"]
        chat.write(type="answer", id=ask["id"], approve=True)
        until(lambda: len(notes.calls) == 2)
        chat.kill()
    until(lambda: has_ended(notes.pid))
