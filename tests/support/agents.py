"""The real Claude Code and Codex, each with a throwaway home and a scripted model on loopback."""

import json
import os
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.programs import lacking

# Read on import, since each test starts with no YOLOGATE_ variables.
_FOLDER = os.environ.get("YOLOGATE_TEST_AGENTS", "")


def agents_path():
    """A PATH with the tests' own copies of the agents and of their ACP adapters."""
    if not _FOLDER or not Path(_FOLDER, "bin", "claude").exists():
        lacking("Run `.ci/agents DIR`, and set YOLOGATE_TEST_AGENTS.")
    return f"{Path(_FOLDER, 'bin').absolute()}:/usr/bin:/bin"


def agent_environment(model, home):
    """All that either agent gets."""
    config = Path(home, ".codex", "config.toml")
    config.parent.mkdir(exist_ok=True)
    config.write_text(
        'model = "gpt-5.5"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n\n'
        "[analytics]\nenabled = false\n\n[features]\nplugins = false\n\n"
        f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{model.url}/v1"\nwire_api = "responses"\n'
    )
    return {
        "PATH": agents_path(),
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "SHELL": "/bin/bash",
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "scripted",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    } | {name: os.environ[name] for name in ("YOLOGATE_HOME", "YOLOGATE_BACKEND") if name in os.environ}


def headless(agent, prompt, *options):
    """In its bypass mode, unless other options are given."""
    if agent == "claude":
        return ["claude", "-p", prompt, *(options or ["--dangerously-skip-permissions"])]
    options = options or ["--dangerously-bypass-approvals-and-sandbox"]
    return ["codex", "exec", "--skip-git-repo-check", *options, prompt]


def call(name, /, **arguments):
    return {"claude": (name, arguments), "codex": (name, arguments)}


def shell(command, **more):
    return {"claude": ("Bash", {"command": command, **more}), "codex": ("exec_command", {"cmd": command, **more})}


def patch(body):
    return {"codex": ("apply_patch", f"*** Begin Patch\n{body}*** End Patch\n")}


def _text(content):
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


def _claude_history(body):
    for message in body["messages"]:
        content = message["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "tool_result":
                yield "result", _text(block.get("content", ""))
            elif block["type"] == "text" and message["role"] == "user":
                yield "prompt", block["text"]


def _codex_history(body):
    for item in body["input"]:
        if item.get("type", "").endswith("_call_output"):
            yield "result", _text(item["output"])
        elif item.get("role") == "user":
            yield "prompt", _text(item["content"])


def _claude_events(step, id):
    if isinstance(step, str):
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    else:
        name, arguments = step["claude"]
        block, reason = {"type": "tool_use", "id": f"toolu_{id}", "name": name, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
    yield "message_start", {"message": message | {"usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": reason}, "usage": usage}
    yield "message_stop", {}


def _codex_events(step, id):
    if isinstance(step, str):
        item = {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": []}
        yield "response.output_item.added", {"item": item}
        yield "response.output_text.delta", {"delta": step}
        item = item | {"content": [{"type": "output_text", "text": step}]}
    else:
        name, given = step["codex"]
        item = {"call_id": f"call_{id}", "name": name}
        if isinstance(given, str):
            item |= {"type": "custom_tool_call", "input": given}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(given)}
    yield "response.output_item.done", {"item": item}
    yield "response.completed", {"response": {"id": f"resp_{id}"}}


class AgentModel:
    """Speaks Anthropic's messages and OpenAI's responses. The agents make requests of their own, such as for a
    title, so a step is picked by the latest prompt that has a script, and by how many results have followed it."""

    def __init__(self):
        self.requests = []
        # What the tools have answered since that prompt.
        self.results = []
        self._scripts = {}
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                events = answer("claude" if "messages" in body else "codex", body)
                data = "".join(f"event: {kind}\ndata: {json.dumps({'type': kind} | it)}\n\n" for kind, it in events)
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                self.wfile.write(data.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def script(self, words, *steps):
        """A step is a call, a text that ends the turn, or a function of the results so far that gives either."""
        self._scripts[words] = steps

    def _answer(self, agent, body):
        self.requests.append(body)
        steps, results = (), []
        for kind, text in _claude_history(body) if agent == "claude" else _codex_history(body):
            if kind == "result":
                results.append(text)
            elif found := [script for words, script in self._scripts.items() if words in text]:
                steps, results = found[-1], []
        is_aside = not body.get("tools") if agent == "claude" else "format" in (body.get("text") or {})
        step = "Done." if is_aside or len(results) >= len(steps) else steps[len(results)]
        if not is_aside:
            self.results = results
        events = _claude_events if agent == "claude" else _codex_events
        return events(step(results) if callable(step) else step, uuid.uuid4().hex)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
