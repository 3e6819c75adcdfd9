"""A scripted model on loopback, in each provider's format. It refuses what that provider would."""

import contextlib
import itertools
import json
import socket
import threading
import time
from collections import deque
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler

from tests.support.providers import ollama
from tests.support.providers.chat import ChatCompletions
from tests.support.providers.messages import Messages
from tests.support.providers.responses import Responses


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
    # Comes between the text and the calls.
    later_reasoning: str = ""
    # An error inside the stream, after the text.
    failure: str = ""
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


def breaks(text, message="Overloaded"):
    """Streams `text`, then an error."""
    return Step(text=text, failure=message)


def thinks(reasoning, step, later=""):
    """Streams `reasoning` before all else of `step`, and `later` between its text and its calls."""
    return replace(step, reasoning=reasoning, later_reasoning=later)


def uses(step, input_tokens, cached_tokens=0, output_tokens=1):
    """`step`, with these counts. The input includes what was cached."""
    return replace(step, usage=(input_tokens, cached_tokens, output_tokens))


def sends(body, content_type="text/event-stream", status=200):
    """Exactly these bytes, for a server's own dialect."""
    return Step(body=body.encode() if isinstance(body, str) else body, content_type=content_type, status=status)


def _key(headers):
    return headers.get("X-Api-Key") or headers.get("Authorization", "").removeprefix("Bearer ")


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
        path = self.path.partition("?")[0]
        if self.server.ollama and path == "/api/generate":
            ollama.load(self.server, json.loads(data))
            self._answer(200, {"done": True, "done_reason": "load"})
            return
        if (dialect := self.server.apis.get(path)) is None:
            self._answer(404, {"error": {"message": "Not found"}})
            return
        wire = dialect(json.loads(data), next(self.server.numbers), self.server)
        step = self.server.step_for(wire, self.headers)
        if step.body is not None:
            self._answer(step.status, step.body, step.content_type)
        elif step.status != 200:
            self.server.wait(step.release)
            self._answer(step.status, wire.error(step.status, step.text))
        else:
            self._play(step, wire, tokens=step.usage or (len(data) // 4, wire.cached_tokens(), 1))

    def _play(self, step, wire, tokens):
        self.send_response(200)
        self.send_header("Content-Type", wire.content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self._stream([*wire.opening(tokens), *wire.reasoning(step.reasoning), *wire.text(step.text_before_release)])
        self.server.wait(step.release)
        events = [*wire.text(step.text), *wire.reasoning(step.later_reasoning)]
        ending = wire.failure(step.failure) if step.failure else wire.closing(step.calls, tokens)
        # The empty chunk ends the response.
        self._stream(events if step.dropped else [*events, *ending, ""])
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
        self.apis = {"/v1/chat/completions": ChatCompletions, "/v1/messages": Messages, "/v1/responses": Responses}
        # Why each request that broke a provider's rule was refused.
        self.refused = []
        self.cache = set()
        self.ollama = None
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

    def play_ollama(self, default=4096, trained=131_072):
        """With a model that is not loaded yet. The sizes are of its context."""
        self.ollama = {"default": default, "trained": trained}
        self.apis["/api/chat"] = ollama.OllamaChat
        self.pages |= {"/v1/models": {"data": []}, "/api/ps": {"models": []}}

    def step_for(self, wire, headers):
        self.requests.append(wire.body)
        if self.key and _key(headers) != self.key:
            return fails(401, f"Incorrect API key provided: {_key(headers)}")
        if fault := wire.fault():
            self.refused.append(fault)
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
