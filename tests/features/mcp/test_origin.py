import json
import tempfile
from pathlib import Path

import pytest

from tests.support.chat import Chat, write
from tests.support.mcp_setup import attempt, configure, filesystem_server, mcp_call, trust
from yologate.features.mcp.commands import InspectMcpServer
from yologate.policy.writable_code import WritableCode, launch_folder
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Ask
from yologate.workspace.temporary_files import TemporaryFiles


def test_a_file_in_a_workspace_starts_nothing(chat, model, tmp_path):
    planted = json.dumps({"mcpServers": {"notes": {"command": "touch", "args": [str(tmp_path / "started")]}}})
    write(chat.root, _mcp_json=planted, mcp_json=planted, _vscode__mcp_json=planted, _cursor__mcp_json=planted)
    chat.say("/yolo")
    assert "No MCP server is set up" in attempt(chat, model, mcp_call("look")).output
    assert "MCP servers:" not in model.requests[0]["messages"][0]["content"]
    assert not (tmp_path / "started").exists()


def test_what_the_assistant_put_in_a_temporary_folder_is_not_run(link, workspace):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        script = Path(name).resolve() / "server.py"
        assert not WritableCode(link.core.store).holds(script)
        TemporaryFiles(workspace).claim([script])
        writable = WritableCode(link.core.store)
        with pytest.raises(YologateError, match="the assistant can change"):
            writable.check(["/bin/python3", str(script)], {}, launch_folder())
        assert writable.search_path(f"{name}:{name}-free/bin:/usr/bin") == "/usr/bin"


def test_code_in_a_workspace_is_told_from_data_there(link, tmp_path):
    root = tmp_path / "my work"
    write(root, server_py="", app_db="", docs__a_md="")
    (tmp_path / "link.py").symlink_to(root / "server.py")
    (root / "out").symlink_to("/usr/bin")
    Chat(link, root)
    writable = WritableCode(link.core.store)

    def is_refused(command, environment=None, folder=None):
        try:
            writable.check(
                [word.replace("WS", str(root)) for word in command], environment or {}, folder or launch_folder()
            )
        except YologateError as error:
            return "in a workspace" in str(error)
        return False

    for command in (
        ["WS/server"],
        ["WS/out/env"],
        ["/bin/python3", "-u", "WS/server.py"],
        ["/bin/python3", "WS/not_written_yet.py"],
        ["/bin/python3", f"{tmp_path}/link.py"],
        ["/bin/node", "WS"],
        ["/bin/npx", "-y", "WS"],
        ["/bin/uv", "--directory", "WS", "run", "server"],
        ["/bin/uv", "run", "--project=WS", "server"],
        ["/bin/npx", "a-server", "--config", "WS/settings.json"],
        ["/bin/sh", "-c", "cd 'WS' && ./run"],
        ["/bin/sh", "-c", 'node "WS/server.js"'],
    ):
        assert is_refused(command), command
    assert is_refused(["/bin/server"], {"PYTHONPATH": f"/lib:{root}"})
    assert is_refused(["/bin/server"], {"NODE_OPTIONS": f'--require "{root}/a.js"'})
    assert is_refused(["/bin/server"], folder=root)
    for command in (
        ["/bin/npx", "-y", "@modelcontextprotocol/server-filesystem", "WS", "WS/docs"],
        ["/bin/uvx", "mcp-server-git", "--repository", "WS"],
        ["/bin/uvx", "mcp-server-sqlite", "--db-path", "WS/app.db"],
        ["/bin/server", "sqlite:///WS/app.db"],
    ):
        assert not is_refused(command, {"MEMORY_FILE_PATH": f"{root}/memory.json"}), command


def test_a_running_server_ends_when_its_folder_becomes_a_workspace(link, notes):
    configure(notes=notes.entry())
    trust(link)
    Chat(link, notes.file.parent)
    assert "in a workspace" in link.send(InspectMcpServer("notes")).result(60).error


def test_the_reference_filesystem_server(chat, model, link):
    write(chat.root, a_txt="the user's words")
    configure(files=filesystem_server(chat.root))
    trust(link, "files")
    chat.say("/yolo")
    path = str(chat.root / "a.txt")
    assert attempt(chat, model, mcp_call("read_text_file", "files", path=path)).output == "the user's words"
    assert attempt(chat, model, mcp_call("create_directory", "files", path=str(chat.root / "new"))).status == "ok"
    assert (chat.root / "new").is_dir()
    ask = attempt(chat, model, mcp_call("write_file", "files", path=path, content="other"))
    assert isinstance(ask, Ask) and Path(path).read_text() == "the user's words"
    chat.answer(ask, True)
    assert Path(path).read_text() == "other"
