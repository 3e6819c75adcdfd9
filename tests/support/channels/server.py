"""What the three servers share: their thread, the chats as people see them, and the scripted faults."""

import asyncio
import itertools
import json
import re
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from email.utils import formatdate

from aiohttp import web

OWNER = "owner"
STRANGER = "stranger"
BOT_NAME = "Gatekeeper"
PATIENCE = 30
_LOSE_REPLY = web.RequestKey("lose_reply", bool)


def quicken(monkeypatch):
    """No pacing, and hardly a pause between attempts or after a rate limit."""
    from yologate.frontends.channels.telegram import adapter as telegram
    from yologate.frontends.channels.transport import base_adapter, errors

    monkeypatch.setattr(base_adapter, "BURST", 10**6)
    monkeypatch.setattr(base_adapter, "FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(base_adapter, "LAST_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(errors, "MAX_WAIT_SECONDS", 0.05)
    monkeypatch.setattr(telegram, "RIVAL_SECONDS", 0.05)


@dataclass(eq=False)
class Post:
    """One of the bot's messages, as a reader sees it."""

    id: str
    chat: str
    text: str = ""
    buttons: list = field(default_factory=list)
    boxes: list = field(default_factory=list)
    file: tuple | None = None
    picture: bool = False
    # What the platform would bring to life: pings, one-tap commands, link previews.
    hazards: list = field(default_factory=list)
    # The card in the platform's own form, as last seen with buttons.
    controls: object = field(default=None, repr=False)
    read: bool = field(default=False, repr=False)


@dataclass(eq=False)
class Delivery:
    payload: dict
    kind: str = "message"
    acknowledged: bool = False
    notice: str | None = None


@dataclass(frozen=True)
class Saying:
    text: str = ""
    by: str = OWNER
    group: str | None = None
    age: float = 0
    quoting: str = ""
    replying_to: Post | None = None
    forwarded: bool = False
    code: bool = False
    mention: bool = True
    file: tuple | None = None
    picture: bool = False


def _parts(content_type, data):
    # Not aiohttp's reader, which now and then raises a DeprecationWarning of its own.
    boundary = content_type.partition("boundary=")[2].strip('"').encode()
    for part in data.split(b"--" + boundary)[1:-1]:
        head, _, value = part[:-2].partition(b"\r\n\r\n")
        names = dict(re.findall(r'(\w+)="([^"]*)"', head.decode()))
        yield names["name"], (names["filename"], value) if "filename" in names else value.decode()


class LoopThread:
    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.run(self._start())
        return self

    def __exit__(self, *_):
        self.run(self._stop())
        self.run(self._loop.shutdown_default_executor())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(PATIENCE)


class ChatServer(LoopThread):
    """A subclass gives `routes`, `account`, `chat_id`, `sender_id`, `message`, `click` and `_offer`."""

    def __init__(self):
        # Seconds by which the platform's clock is ahead.
        self.skew = 0
        # Each as (method, path, body), for comparing two clients.
        self.calls = []
        self.connections = 0
        self.tokens_issued = 0
        self.refuses_tokens = False
        # A function that rewrites each JSON answer, other than a poll's.
        self.garble = None
        self._changed = threading.Condition()
        self._numbers = itertools.count(1001)
        self._posts = []
        self._files = {}
        self._titles = {}
        self._faults = deque()
        self._waiting = []
        self._tokens = set()
        self._listeners = {}
        self._silenced = set()
        self._acks_to_lose = 0
        self._offline = False
        self._revoked = False

    async def _start(self):
        app = web.Application(middlewares=[self._every_request], client_max_size=64 * 2**20)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _stop(self):
        self._offline = True
        self._cut()
        await self._runner.cleanup()

    def _on_loop(self, function):
        async def call():
            return function()

        return self.run(call())

    @web.middleware
    async def _every_request(self, request, handler):
        try:
            if self._offline:
                return web.Response(status=502, text="<html>Bad Gateway</html>", content_type="text/html")
            response = await handler(request)
            if request.get(_LOSE_REPLY):
                request.transport.abort()
            if self.garble and response.content_type == "application/json" and "getUpdates" not in request.path:
                response.text = json.dumps(self.garble(json.loads(response.text)))
            if not response.prepared:
                response.headers["Date"] = formatdate(self.now(), usegmt=True)
            return response
        finally:
            self._notify()

    async def _body(self, request):
        """JSON or a form, with an uploaded file as (name, bytes)."""
        if request.content_type == "multipart/form-data":
            body = dict(_parts(request.headers["Content-Type"], await request.read()))
        elif request.content_type == "application/x-www-form-urlencoded":
            body = dict(await request.post())
        else:
            body = json.loads(await request.read() or "{}")
        self.calls.append((request.method, request.path, body))
        return body

    def _notify(self):
        with self._changed:
            self._changed.notify_all()

    def _number(self):
        return next(self._numbers)

    def _new_token(self):
        self.tokens_issued += 1
        self._tokens.add(token := f"t-access{self._number()}")
        return token

    def _is_valid(self, token):
        return token in self._tokens and not self.refuses_tokens

    def _store(self, prefix, file):
        self._files[key := f"{prefix}{self._number()}"] = file
        return key

    def _fault(self, request):
        """The scripted refusal that this send meets, if any."""
        fault = self._faults.popleft() if self._faults else None
        if fault == "lost_reply":
            request[_LOSE_REPLY] = True
            return None
        return fault

    def _post(self, id):
        return next((post for post in self._posts if post.id == str(id)), None)

    def _acknowledge(self, delivery):
        """False if the acknowledgement is to be lost on the way."""
        if self._acks_to_lose:
            self._acks_to_lose -= 1
            return False
        delivery.acknowledged = True
        if delivery in self._waiting:
            self._waiting.remove(delivery)
        self._notify()
        return True

    def _joined(self, listener, request):
        self._listeners[listener] = request.transport
        self._notify()

    def _left(self, listener):
        self._listeners.pop(listener, None)
        self._notify()

    def _live(self):
        return [listener for listener in self._listeners if listener not in self._silenced]

    def now(self):
        return time.time() + self.skew

    def advance(self, seconds):
        self.skew += seconds

    # What people do

    def say(self, text="", **how):
        """See `Saying` for `how`."""
        saying = Saying(text, **how)
        self._titles[self.chat_id(saying.by, saying.group)] = (saying.group or saying.by).title()
        return self.deliver(self.message(saying))

    def send_file(self, name, data, **how):
        return self.say(file=(name, data), **how)

    def deliver(self, payload, kind="message"):
        return self.redeliver(Delivery(payload, kind))

    def redeliver(self, delivery):
        delivery.acknowledged = False

        async def offer():
            if delivery not in self._waiting:
                self._waiting.append(delivery)
            await self._offer(delivery)

        self.run(offer())
        return delivery

    def _click(self, payload):
        delivery = self.last_click = self.deliver(payload, "click")
        self.wait_until(lambda: delivery.notice is not None)
        return delivery.notice

    # What they see

    def wait_until(self, condition):
        with self._changed:
            result = self._changed.wait_for(condition, PATIENCE)
        assert result, f"It never happened. The bot had sent {self._posts}"
        return result

    def wait_connected(self):
        self.wait_until(lambda: set(self._listeners) - self._silenced)

    def wait_acknowledged(self, delivery):
        self.wait_until(lambda: delivery.acknowledged)

    def posts(self, by=OWNER, group=None):
        return [post for post in self._posts if post.chat == self.chat_id(by, group)]

    def wait_post(self, wanted="", by=OWNER, group=None):
        """The first post in that chat, not given before, that holds the text `wanted` or that it is true of."""
        matches = wanted if callable(wanted) else lambda post: wanted in post.text
        post = self.wait_until(lambda: next((p for p in self.posts(by, group) if not p.read and matches(p)), None))
        post.read = True
        return post

    # What goes wrong

    def fail_next(self, fault, times=1):
        assert fault in ("rate", "server", "lost_reply", "oversize", "hidden", "blocked")
        self._faults.extend([fault] * times)

    def _cut(self):
        for listener, transport in list(self._listeners.items()):
            transport.abort()
            self._left(listener)

    def drop(self):
        self._on_loop(self._cut)

    def go_silent(self):
        """The open connection stays open and carries nothing more, as after a laptop's sleep."""

        def silence():
            self._silenced.update(live := self._live())
            return live

        while not self._on_loop(silence):
            self.wait_connected()

    def ask_to_reconnect(self):
        self.drop()

    def set_offline(self, offline):
        self._offline = offline
        if offline:
            self.drop()

    def expire_token(self):
        self._tokens.clear()

    def revoke(self):
        self._revoked = True
        self.expire_token()
        self.drop()

    def lose_next_ack(self):
        self._acks_to_lose += 1


def labelled(choices, label):
    """The value of the (label, value) pair with that label, or else of the first whose label starts so."""
    matches = [pair for pair in choices if pair[0] == label] or [pair for pair in choices if pair[0].startswith(label)]
    assert matches, f"No button {label!r} among {[text for text, _ in choices]}"
    return matches[0][1]
