"""What MCP costs, through `yologate chat --json`, with the SDK's own server over stdio: python -m tests.bench.mcp"""

import os
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.mcp_setup import Notes, configure, mcp_call, tool
from tests.support.model_server import ScriptedModel, calls
from tests.support.terminal import JsonChat, yologate

ROUNDS = 15


def milliseconds(chat, model, *wanted):
    """Of a turn with these calls."""
    model.script(calls(*wanted))
    began = time.perf_counter()
    assert chat.say("go")["type"] == "idle" and chat.statuses[-1] == "ok", chat.seen[-4:]
    return 1000 * (time.perf_counter() - began)


def measure(folder, count):
    os.environ.update(HOME=str(folder / "home"), YOLOGATE_HOME=str(folder / "yologate"))
    (folder / "work").mkdir()
    (folder / "home").mkdir(exist_ok=True)
    notes = Notes(folder / "home" / ".notes")
    schema = {
        "type": "object",
        "properties": {f"field_{n}": {"type": "string", "description": "A field."} for n in range(6)},
    }
    about = "Gets one record from the store, with all of its fields. " * 4
    notes.define([tool(f"get_{n}", about, readOnly=True) | {"inputSchema": schema} for n in range(count)])
    configure(notes=notes.entry())
    assert yologate("mcp", "trust", "notes", "--yes").returncode == 0
    with ScriptedModel() as model:
        os.environ.update(YOLOGATE_BASE_URL=model.url, YOLOGATE_MODEL="scripted")
        with JsonChat(folder / "work") as chat:

            def median(call):
                return statistics.median(milliseconds(chat, model, call) for _ in range(ROUNDS))

            milliseconds(chat, model, ("use_tools", {"group": "mcp"}))
            own = len(model.requests[-1]["messages"][-1]["content"].encode())
            plain = median(("use_tools", {"group": "mcp"}))
            first = milliseconds(chat, model, mcp_call("get_1"))
            call, search = median(mcp_call("get_1")), median(("mcp_tools", {"query": "get record 7"}))
    print(
        f"{count} tools ({notes.file.stat().st_size:,} bytes of definitions): {own} bytes a request; "
        f"first call {first - plain:.0f} ms, later calls {call - plain:.0f} ms, a search {search - plain:.0f} ms"
    )


if __name__ == "__main__":
    for count in (30, 300):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), count)
