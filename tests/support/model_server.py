"""A scripted model on loopback, speaking OpenAI's chat completions and Anthropic's messages."""

import contextlib
import itertools
import json
import socket
import threading
import time
from collections import deque
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler


@dataclass(frozen=True)
class Step:
    text: str = ""
    # Each is a name and its arguments as JSON text.
    calls: tuple = ()
    status: int = 200
    dropped: bool = False
    release: threading.Event | None = None
    text_before_release: str = ""
    body: bytes | None = None
    content_type: str = "text/event-stream"
    reasoning: str = ""
    # Input, the cached part of it, and output. Without it the input is counted from the request.
    usage: tuple | None = None


def says(text):
    return Step(text=text)


def calls(*wanted, text=""):
    """Each call is (name, arguments). Arguments given as a string are sent as they are, however malformed."""
    return Step(text, tuple((name, given if isinstance(given, str) else json.dumps(given)) for name, given in wanted))


def fails(status, message):
    """The SDKs try 408, 409, 429 and 5xx again; this step answers those tries too."""
    return Step(text=message, status=status)


def drops(text):
    """Streams `text`, then cuts the connection."""
    return Step(text=text, dropped=True)


def held(step, release, text=""):
    """Streams `text`, waits for `release`, then goes on with `step`."""
    return replace(step, release=release, text_before_release=text)


def thinks(reasoning, step):
    """Streams `reasoning` before all else of `step`."""
    return replace(step, reasoning=reasoning)


def uses(step, input_tokens, cached_tokens=0, output_tokens=1):
    """`step`, with these counts. The input includes what was cached."""
    return replace(step, usage=(input_tokens, cached_tokens, output_tokens))


def sends(body, content_type="text/event-stream", status=200):
    """Exactly these bytes, for a server's own dialect."""
    return Step(body=body.encode() if isinstance(body, str) else body, content_type=content_type, status=status)


def _halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _key(headers):
    return headers.get("X-Api-Key") or headers.get("Authorization", "").removeprefix("Bearer ")


class _OpenAI:
    def __init__(self, body, number):
        self.body, self.number = body, number

    def error(self, status, message):
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}

    def fault(self):
        unanswered = set()
        for message in self.body["messages"]:
            if message["role"] == "tool":
                if message.get("tool_call_id") not in unanswered:
                    return "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'."
                unanswered.remove(message["tool_call_id"])
            elif unanswered:
                break
            else:
                unanswered = {call["id"] for call in message.get("tool_calls") or ()}
        return unanswered and f"These tool_call_ids did not have response messages: {', '.join(sorted(unanswered))}"

    def _event(self, **fields):
        head = {"id": f"chatcmpl-{self.number}", "object": "chat.completion.chunk", "created": 0}
        return f"data: {json.dumps(head | {'model': self.body['model']} | fields)}\n\n"

    def _delta(self, delta, finish=None):
        return self._event(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    def opening(self, tokens):
        yield self._delta({"role": "assistant", "content": ""})

    def reasoning(self, text):
        for half in _halves(text):
            yield self._delta({"reasoning_content": half})

    def text(self, text):
        for half in _halves(text):
            yield self._delta({"content": half})

    def closing(self, wanted, tokens):
        for index, (name, arguments) in enumerate(wanted):
            head = {"index": index, "id": f"call_{self.number}_{index}", "type": "function"}
            yield self._delta({"tool_calls": [head | {"function": {"name": name, "arguments": ""}}]})
            for half in _halves(arguments):
                yield self._delta({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
        yield self._delta({}, "tool_calls" if wanted else "stop")
        if self.body.get("stream_options", {}).get("include_usage"):
            usage = {"prompt_tokens": tokens[0], "completion_tokens": tokens[2], "total_tokens": tokens[0] + tokens[2]}
            usage["prompt_tokens_details"] = {"cached_tokens": tokens[1]}
            yield self._event(choices=[], usage=usage)
        yield "data: [DONE]\n\n"


class _Anthropic:
    def __init__(self, body, number):
        self.body, self.number = body, number
        self.blocks = 0
        self.speaking = False

    def error(self, status, message):
        kinds = {401: "authentication", 403: "permission", 404: "not_found", 429: "rate_limit", 529: "overloaded"}
        kind = kinds.get(status, "api" if status >= 500 else "invalid_request")
        return {"type": "error", "error": {"type": f"{kind}_error", "message": message}}

    def fault(self):
        if "max_tokens" not in self.body:
            return "max_tokens: Field required"
        unanswered = set()
        for message in self.body["messages"]:
            content = message["content"]
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
                return "messages: text content blocks must contain non-whitespace text"
            if any(block["type"] == "tool_use" and not isinstance(block["input"], dict) for block in blocks):
                return "tool_use.input: Input should be a valid dictionary"
            leading = itertools.takewhile(lambda block: block["type"] == "tool_result", blocks)
            if unanswered != {block["tool_use_id"] for block in leading}:
                return "Each `tool_use` block must have a corresponding `tool_result` block in the next message."
            unanswered = {block["id"] for block in blocks if block["type"] == "tool_use"}
        return unanswered and "`tool_use` ids were found without `tool_result` blocks immediately after."

    def _event(self, kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n"

    def opening(self, tokens):
        message = {"id": f"msg_{self.number}", "type": "message", "role": "assistant", "model": self.body["model"]}
        usage = {"input_tokens": tokens[0] - tokens[1], "cache_read_input_tokens": tokens[1], "output_tokens": 1}
        yield self._event("message_start", message=message | {"content": [], "stop_reason": None, "usage": usage})
        yield self._event("ping")

    def _start(self, block):
        if self.blocks:
            yield self._event("content_block_stop", index=self.blocks - 1)
        yield self._event("content_block_start", index=self.blocks, content_block=block)
        self.blocks += 1

    def _delta(self, **delta):
        return self._event("content_block_delta", index=self.blocks - 1, delta=delta)

    def reasoning(self, text):
        if text:
            yield from self._start({"type": "thinking", "thinking": "", "signature": ""})
            yield from (self._delta(type="thinking_delta", thinking=half) for half in _halves(text))
            yield self._delta(type="signature_delta", signature="c2ln")

    def text(self, text):
        if text and not self.speaking:
            self.speaking = True
            yield from self._start({"type": "text", "text": ""})
        for half in _halves(text):
            yield self._delta(type="text_delta", text=half)

    def closing(self, wanted, tokens):
        for index, (name, arguments) in enumerate(wanted):
            yield from self._start(
                {"type": "tool_use", "id": f"toolu_{self.number}_{index}", "name": name, "input": {}}
            )
            for half in _halves(arguments):
                yield self._delta(type="input_json_delta", partial_json=half)
        if self.blocks:
            yield self._event("content_block_stop", index=self.blocks - 1)
        delta = {"stop_reason": "tool_use" if wanted else "end_turn", "stop_sequence": None}
        yield self._event("message_delta", delta=delta, usage={"output_tokens": tokens[2]})
        yield self._event("message_stop")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _answer(self, status, body, content_type="application/json"):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self._write(data)

    def _stream(self, events):
        self._write(b"".join(b"%x\r\n%s\r\n" % (len(data), data) for data in map(str.encode, events)))

    def _write(self, data):
        self.server.wrote_at = time.perf_counter()
        self.wfile.write(data)

    def do_GET(self):
        self.server.heard.append(("GET", self.path, self.headers))
        page = self.server.pages.get(self.path.partition("?")[0])
        if page is None:
            self._answer(404, {"error": {"message": "Not found"}})
        elif self.server.key and _key(self.headers) != self.server.key:
            self._answer(401, {"error": {"message": "Incorrect API key provided"}})
        else:
            self._answer(200, page)

    def do_POST(self):
        self.server.heard.append(("POST", self.path, self.headers))
        length = int(self.headers.get("Content-Length", 0))
        if len(data := self.rfile.read(length)) < length:
            # The turn was stopped while it was sending.
            self.close_connection = True
            return
        dialects = {"/v1/chat/completions": _OpenAI, "/v1/messages": _Anthropic}
        if (dialect := dialects.get(self.path.partition("?")[0])) is None:
            self._answer(404, {"error": {"message": "Not found"}})
            return
        wire = dialect(json.loads(data), next(self.server.numbers))
        step = self.server.step_for(wire, self.headers)
        if step.body is not None:
            self._answer(step.status, step.body, step.content_type)
        elif step.status != 200:
            self.server.wait(step.release)
            self._answer(step.status, wire.error(step.status, step.text))
        else:
            self._play(step, wire, tokens=step.usage or (len(data) // 4, 0, 1))

    def _play(self, step, wire, tokens):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream; charset=utf-8")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self._stream([*wire.opening(tokens), *wire.reasoning(step.reasoning), *wire.text(step.text_before_release)])
        self.server.wait(step.release)
        events = list(wire.text(step.text))
        # The empty chunk ends the response.
        self._stream(events if step.dropped else [*events, *wire.closing(step.calls, tokens), ""])
        self.close_connection = step.dropped


class ScriptedModel:
    """Serves its steps in order, then says "Done.". With `key`, it takes no other."""

    def __init__(self, key=""):
        self.key = key
        # The decoded body of each request for a reply.
        self.requests = []
        # The method, path and headers of every request.
        self.heard = []
        # What a GET answers, by path: JSON values or bytes.
        self.pages = {}
        # A function from a request's body to a step, in place of the script.
        self.respond = None
        # When it last began to write to a connection.
        self.wrote_at = 0.0
        self.numbers = itertools.count(1)
        self._steps = deque()
        self._failed = None
        self._releases = []
        self.connections = []
        self._closed = False

    def script(self, *steps):
        self._steps.extend(steps)

    def step_for(self, wire, headers):
        self.requests.append(wire.body)
        if self.key and _key(headers) != self.key:
            return fails(401, f"Incorrect API key provided: {_key(headers)}")
        if fault := wire.fault():
            return fails(400, fault)
        if self.respond:
            return self.respond(wire.body)
        if self._failed and headers.get("X-Stainless-Retry-Count", "0") != "0":
            return self._failed
        step = self._steps.popleft() if self._steps else says("Done.")
        self._failed = step if step.status != 200 else None
        return step

    def wait(self, release):
        if release is not None:
            self._releases.append(release)
            if not self._closed:
                release.wait()

    def __enter__(self):
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self.port = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()
        return self

    def __exit__(self, *_):
        self._closed = True
        socket.create_connection(("127.0.0.1", self.port)).close()
        self._acceptor.join()
        self._listener.close()
        for connection, _thread in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        for release in self._releases:
            release.set()
        for _connection, thread in self.connections:
            thread.join(5)

    def _accept(self):
        while True:
            connection, address = self._listener.accept()
            if self._closed:
                connection.close()
                return
            thread = threading.Thread(target=self._serve, args=(connection, address), daemon=True)
            self.connections.append((connection, thread))
            thread.start()

    def _serve(self, connection, address):
        # A client that is stopped hangs up in the middle of a reply.
        with connection, contextlib.suppress(ConnectionError):
            _Handler(connection, address, self)
