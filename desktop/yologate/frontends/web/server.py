"""The HTTP server on loopback, and the checks that every request passes."""

import asyncio
import base64
import contextlib
import hashlib
import socket

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from yologate.config.settings_file import load_settings
from yologate.conversation.attachments import check_size
from yologate.frontends.views.slash_hints import slash_hints
from yologate.frontends.web import files
from yologate.frontends.web.page_session import PageSession
from yologate.frontends.web.settings import WebChatSettings
from yologate.frontends.web.sign_in import SignIn
from yologate.protocol import commands
from yologate.protocol.errors import YologateError
from yologate.protocol.link import LocalLink
from yologate.protocol.local_commands import SetOwnPort
from yologate.protocol.tool_services import MAX_ATTACHMENT
from yologate.text.translation import catalogue, current_language, tr

LOOPBACK = "127.0.0.1"
PROTOCOL = "yologate"
MOST_PAGES = 32
MAX_MESSAGE_BYTES = 16_000_000

_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "X-Frame-Options": "DENY",
}
# Whoever is not signed in gets no file, so that page carries its style with it.
_SIGNED_OUT_STYLE = "body { max-width: 28em; margin: 20vh auto; padding: 1em; font: 1rem/1.5 system-ui, sans-serif }"
_STYLE_HASH = base64.b64encode(hashlib.sha256(_SIGNED_OUT_STYLE.encode()).digest()).decode()
_POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' 'sha256-{_STYLE_HASH}'; img-src 'self' blob: data:;"
    " connect-src 'self' ws://{}; worker-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
    " require-trusted-types-for 'script'; trusted-types 'none'"
)


class _Upload(msgspec.Struct):
    conversation: str
    name: str


class _Download(msgspec.Struct):
    conversation: str
    seq: int
    path: str


def _signed_out() -> web.HTTPException:
    page = files.document(
        "signed-out.html",
        style=_SIGNED_OUT_STYLE,
        heading=tr("Sign in to the web chat"),
        advice=tr("Open it from the tray, or run `yologate web`. Each address works once, for two minutes."),
    )
    return web.HTTPUnauthorized(text=page, content_type="text/html")


def _listen() -> socket.socket:
    port = load_settings().of(WebChatSettings).web_port
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = tr("The web chat cannot use port {port}. Set another web_port, or 0 for any that is free.", port=port)
        raise YologateError(cause) from error


class WebServer:
    def __init__(self, link: LocalLink) -> None:
        self._link, self._files = link, files.page_files()
        self._port, self._host, self._cookie = 0, "", ""
        self._sign_in = SignIn()
        self._pages: set[PageSession] = set()
        app = web.Application(middlewares=[self._check], client_max_size=MAX_ATTACHMENT + 1)
        app.on_response_prepare.append(self._add_headers)
        app.router.add_get("/", self._index, allow_head=False)
        app.router.add_get("/socket", self._socket, allow_head=False)
        app.router.add_get("/words", self._words)
        app.router.add_get("/file", self._download)
        app.router.add_post("/file", self._upload)
        app.router.add_get("/page/{name}", self._page_file)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, auto_decompress=False)

    async def start(self) -> None:
        listener = _listen()
        self._port = port = listener.getsockname()[1]
        self._link.call(SetOwnPort(port, True))
        # Another Yologate on this computer has the same cookie jar.
        self._host, self._cookie = f"{LOOPBACK}:{port}", f"yologate-{port}"
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()

    def sign_in_address(self) -> str:
        return f"http://{self._host}/?code={self._sign_in.new_code()}"

    async def close(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(page.close() for page in self._pages)), 1)
        await self._runner.cleanup()
        self._link.call(SetOwnPort(self._port, False))

    async def _add_headers(self, _: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS | {"Content-Security-Policy": _POLICY.format(self._host)})

    def _is_from_elsewhere(self, request: web.Request) -> bool:
        headers, own = request.headers, f"http://{self._host}"
        if headers.get("Host") != self._host or headers.get("Origin", own) != own:
            return True
        # A link may lead to the page, which acts on nothing in its address.
        is_link = request.path == "/" and headers.get("Sec-Fetch-Dest") == "document"
        return not is_link and headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")

    def _is_signed_in(self, request: web.Request) -> bool:
        if request.path == "/socket":
            # The one header that a page can set on a WebSocket.
            return self._sign_in.is_key(request.headers.get("Sec-WebSocket-Protocol", "").rpartition(",")[2].strip())
        if request.path in ("/", "/words") or request.path.startswith("/page/"):
            return self._sign_in.is_cookie(request.cookies.get(self._cookie, ""))
        return self._sign_in.is_key(request.headers.get("Authorization", "").removeprefix("Bearer "))

    @web.middleware
    async def _check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if self._is_from_elsewhere(request):
            raise web.HTTPForbidden()
        is_signing_in = (request.method, request.path) == ("GET", "/")
        if is_signing_in and (key := self._sign_in.spend(request.query.get("code", ""))):
            response = self._page(key)
            response.set_cookie(self._cookie, self._sign_in.cookie, httponly=True, samesite="Lax")
            return response
        if not self._is_signed_in(request):
            raise _signed_out()
        try:
            return await handler(request)
        except (YologateError, msgspec.ValidationError) as error:
            raise web.HTTPBadRequest(text=str(error)) from error

    def _page(self, key: str) -> web.Response:
        theme = "system"
        with contextlib.suppress(YologateError):
            theme = load_settings().theme
        return web.Response(text=files.document("index.html", key=key, theme=theme), content_type="text/html")

    async def _index(self, _: web.Request) -> web.Response:
        return self._page("")

    async def _words(self, _: web.Request) -> web.Response:
        words = {"catalogue": catalogue(current_language()), "hints": slash_hints()}
        return web.Response(body=msgspec.json.encode(words), content_type="application/json")

    async def _page_file(self, request: web.Request) -> web.Response:
        if request.match_info["name"] not in self._files:
            raise web.HTTPNotFound()
        body, media_type = self._files[request.match_info["name"]]
        return web.Response(body=body, content_type=media_type, charset="utf-8")

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        if len(self._pages) >= MOST_PAGES or request.transport is None:
            raise web.HTTPTooManyRequests()
        response = web.WebSocketResponse(protocols=[PROTOCOL], max_msg_size=MAX_MESSAGE_BYTES, compress=False)
        self._pages.add(page := PageSession(self._link, response, request.transport))
        try:
            await response.prepare(request)
            await page.serve()
        finally:
            self._pages.discard(page)
        return response

    async def _upload(self, request: web.Request) -> web.Response:
        wanted = msgspec.convert(dict(request.query), _Upload)
        check_size(wanted.name, request.content_length or 0)
        attach = commands.Attach(wanted.conversation, wanted.name, await request.read())
        return web.Response(text=await self._link.send(attach))

    async def _download(self, request: web.Request) -> web.Response:
        """Only a file that a message names, and never as something that a browser would open."""
        wanted = msgspec.convert(dict(request.query), _Download, strict=False)
        page = await self._link.send(commands.History(wanted.conversation, wanted.seq + 1, 1))
        if not any(wanted.path in getattr(event, "files", ()) for event in page.events):
            raise web.HTTPNotFound()
        body = await asyncio.to_thread(files.read_attached, wanted.path)
        headers = {"Content-Disposition": "attachment"}
        return web.Response(body=body, content_type="application/octet-stream", headers=headers)
