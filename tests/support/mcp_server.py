"""An MCP server on the official SDK, whose tools and faults come from a JSON file that a test can change.

As a program: `python mcp_server.py FILE`. It notes each call in FILE's neighbour, `calls`.
"""

import base64
import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.sse import SseServerTransport
from mcp.server.stdio import stdio_server
from starlette.datastructures import Headers
from starlette.responses import JSONResponse

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
PAGE = 200
# Of the code that a test has the server itself run. It lasts from call to call.
SCOPE = {}


def text(words):
    return types.CallToolResult(content=[types.TextContent(text=words)])


async def act(context, name, arguments):
    match arguments.get("do"):
        case "tell":
            return text(json.dumps({"pid": os.getpid(), "cwd": os.getcwd(), "env": dict(os.environ)}))
        case "wait":
            await anyio.sleep_forever()
        case "block":
            time.sleep(600)
        case "crash":
            print(f"boom with {os.environ.get('API_TOKEN')}", file=sys.stderr, flush=True)
            os._exit(3)
        case "picture":
            pictures = [("image/jpeg", PNG), ("image/png", b"no picture")]
            blocks = [types.ImageContent(mime_type=kind, data=base64.b64encode(it).decode()) for kind, it in pictures]
            return types.CallToolResult(content=blocks, structured_content={"width": 1})
        case "fail":
            return types.CallToolResult(content=[types.TextContent(text="no such note")], is_error=True)
        case "large":
            return text("x" * 20_000_000)
        case "spawn":
            return text(str(subprocess.Popen(["sleep", "600"], start_new_session=arguments["apart"]).pid))
        case "run":
            done = subprocess.run(arguments["command"], capture_output=True, text=True)
            return text(f"exit {done.returncode}: {done.stderr}{done.stdout}")
        case "python":
            try:
                exec(arguments["code"], SCOPE)
            except OSError as error:
                return text(f"failed: {error.strerror}")
            return text(str(SCOPE.pop("answer", "done")))
    return text(arguments.get("say", f"{name} ran"))


def make_server(file):
    async def list_tools(context, parameters):
        tools, start = json.loads(file.read_text()), int(parameters.cursor or 0) if parameters else 0
        page = [types.Tool.model_validate(tool) for tool in tools[start : start + PAGE]]
        return types.ListToolsResult(tools=page, next_cursor=str(start + PAGE) if tools[start + PAGE :] else None)

    async def call_tool(context, parameters):
        if (parameters.arguments or {}).get("do") != "python":
            with file.with_name("calls").open("a") as calls:
                print(os.getpid(), parameters.name, file=calls)
        return await act(context, parameters.name, parameters.arguments or {})

    return Server("test", on_list_tools=list_tools, on_call_tool=call_tool)


def _sse_app(server):
    transport = SseServerTransport("/messages")

    async def app(scope, receive, send):
        if scope["type"] == "http" and scope["method"] == "POST":
            await transport.handle_post_message(scope, receive, send)
        elif scope["type"] == "http":
            async with transport.connect_sse(scope, receive, send) as streams:
                await server.run(*streams, server.create_initialization_options())

    return app


@contextlib.contextmanager
def over_http(file, token="", port=0, era="", **options):
    """Gives its address. With `token`, it takes no other. An `era`, "sse" or "sessionless", is then all it speaks."""
    import uvicorn

    app = _sse_app(make_server(file)) if era == "sse" else make_server(file).streamable_http_app(**options)

    async def guarded(scope, receive, send):
        headers = Headers(raw=scope.get("headers", []))
        given, status = headers.get("authorization"), 0
        if token and given != f"Bearer {token}":
            status, error = 401, {"code": -32001, "message": f"Bad: {given}"}
        elif era == "sessionless" and headers.get("mcp-protocol-version", "") < "2026":
            status, error = 400, {"code": -32022, "message": "Unsupported protocol version"}
        is_refused = status and scope["type"] == "http"
        answer = JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, status) if is_refused else app
        await answer(scope, receive, send)

    with socket.create_server(("127.0.0.1", port)) as listener:
        server = uvicorn.Server(uvicorn.Config(guarded, log_config=None, ws="none", timeout_graceful_shutdown=0.05))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/{'sse' if era == 'sse' else 'mcp'}"
        finally:
            server.should_exit = True
            thread.join()


async def over_stdio(file):
    server = make_server(file)
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(over_stdio, Path(sys.argv[1]))
