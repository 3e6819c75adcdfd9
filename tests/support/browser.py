"""Loopback sites for the real browser, and a conversation that drives it."""

import base64
import gzip
import hashlib
import itertools
import socket
from urllib.parse import urlsplit

import psutil

from tests.support.chat import Chat
from tests.support.model_server import calls
from tests.support.programs import lacking
from tests.support.web_server import Handler, WebServer
from yologate.features.browser.executable import find_browser
from yologate.network.destination import is_loopback
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Result

_WEBSOCKET = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
_numbers = itertools.count()


def need_browser():
    try:
        find_browser()
    except YologateError as error:
        lacking(str(error))


def browsers():
    """Those that this test run has started."""
    found = []
    for process in psutil.Process().children(recursive=True):
        try:
            line = " ".join(process.cmdline())
        except psutil.Error:
            continue
        if "--remote-debugging-pipe" in line and "--type=" not in line:
            found.append(process)
    return found


class _Pages(Handler):
    def serve(self):
        # As a proxy, it is given whole addresses.
        body, path = self.read_body(), urlsplit(self.path).path
        if path != "/favicon.ico":
            self.server.requests.append((self.command, self.path, body))
            self.server.headers.append(self.headers)
        page = self.server.pages.get(path, "<h1>Thank you</h1>")
        if self.headers.get("Upgrade") == "websocket":
            self.talk()
        elif isinstance(page, tuple):
            self.reply(*page)
        else:
            kind = "text/javascript" if path.endswith(".js") else "text/html; charset=utf-8"
            headers = [("Content-Type", kind), ("Access-Control-Allow-Origin", "*"), ("Content-Encoding", "gzip")]
            self.reply(200, gzip.compress(page.encode()), headers)

    def talk(self):
        """Greets, then records each short message and answers it."""
        accept = base64.b64encode(hashlib.sha1(self.headers["Sec-WebSocket-Key"].encode() + _WEBSOCKET).digest())
        self.reply(
            101,
            headers=[("Upgrade", "websocket"), ("Connection", "Upgrade"), ("Sec-WebSocket-Accept", accept.decode())],
        )
        self.wfile.write(b"\x81\x07Welcome")
        while len(head := self.rfile.read(6)) == 6:
            message = bytes(it ^ head[2 + at % 4] for at, it in enumerate(self.rfile.read(head[1] & 0x7F)))
            if message:
                self.server.requests.append(("MESSAGE", self.path, message))
                self.wfile.write(b"\x81\x05Heard")
        self.close_connection = True

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_OPTIONS = do_CONNECT = serve


class Site(WebServer):
    """`pages` maps a path to its HTML, or to (status, body, headers)."""

    def __init__(self, context=None):
        super().__init__(context)
        self.RequestHandlerClass = _Pages
        self.pages = {}

    @property
    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    @property
    def paths(self):
        return [path for _, path, _ in self.requests]


def redirect(to, status=302):
    return status, b"", [("Location", to)]


def as_public_web(site, monkeypatch, **names):
    """Makes `site` the user's proxy, so that it answers for any public name. No name is really looked up."""
    resolve = socket.getaddrinfo

    def look_up(host, *rest, **more):
        host = names.get(host.partition(".")[0], host)
        if not is_loopback(host):
            raise socket.gaierror
        return resolve(host, *rest, **more)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setenv("http_proxy", site.url)


def step(name, **arguments):
    return f"browser_{name}", arguments


def opening(site, html):
    site.pages["/"] = html
    return step("open", url=f"{site.url}/")


def click(control, **more):
    return step("click", control=control, **more)


def fill(control, text, **more):
    return step("type", control=control, text=text, **more)


class Visit(Chat):
    """A conversation in yolo."""

    def __init__(self, link, model, root):
        super().__init__(link, root, f"visit-{next(_numbers)}")
        self.model = model
        self.say("/yolo")

    def do(self, *steps, saying="go"):
        """Each step is a reply of the model's, all in one turn. Gives the first question, if there is one."""
        self.model.script(*map(calls, steps))
        return self.say(saying)

    @property
    def outputs(self):
        return [result.output for result in self.of(Result)]
