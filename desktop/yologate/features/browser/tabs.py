"""One conversation's tabs, with their own cookies, proxy and guard."""

import asyncio
import contextlib
import os
import socket
import time
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from playwright.async_api import Browser, BrowserContext, Dialog, Download, Error, Page, Request, StorageState

from yologate.features.browser.chromium import CLOSE_SECONDS, NOWHERE
from yologate.features.browser.page_judge import PROXY_USER, PageJudge
from yologate.features.browser.page_outline import Node, TextFields
from yologate.features.browser.profile import State, keep_changes, load_profile
from yologate.features.browser.request_guard import RequestGuard
from yologate.network.certificate_authority import ServerCertificate
from yologate.network.proxy_server import ProxyServer
from yologate.network.upstream import Upstream
from yologate.protocol.errors import YologateError
from yologate.protocol.tool_services import FetchPolicy
from yologate.text.translation import tr

MAX_TABS = 8
MAX_DOWNLOADS = 20
ACTION_SECONDS = 10
QUIET_SECONDS = 0.2
# How long a request is waited for. One that takes longer may be meant never to end.
RESOURCE_SECONDS, PAGE_SECONDS = 3, 30
BUSY_SECONDS = 5

# A GET form looks like a link on the wire. `formdata` also comes when a script calls submit().
_REPORT_FORMS = """(() => {
  const tell = window.yologateForm, read = Element.prototype.getAttribute;
  let chosen = null;
  const watch = root => {
    root.addEventListener("submit", event => { chosen = event.submitter?.getAttribute("formaction"); }, true);
    root.addEventListener("formdata", event => {
      const action = new URL(chosen || read.call(event.target, "action") || document.URL, document.baseURI).href;
      chosen = null;
      tell(action, read.call(event.target, "accept-charset") || document.characterSet);
    }, true);
    return root;
  };
  const attach = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) { return watch(attach.call(this, options)); };
  watch(window);
})()"""


class Tabs:
    def __init__(self, certificate: ServerCertificate, fetches: FetchPolicy, own_ports: set[int]) -> None:
        self.guard = RequestGuard(Upstream(os.environ), fetches, own_ports)
        self.downloads: dict[str, Path] = {}
        # The page's lines as the model last saw them.
        self.shown: list[str] = []
        self._judge = PageJudge(self.guard, certificate.context)
        self._proxy = ProxyServer(self._judge.serve)
        self._proxy.listen(listener := socket.create_server(("127.0.0.1", 0)))
        self._port, self._own_ports = listener.getsockname()[1], own_ports
        own_ports.add(self._port)
        self._context: BrowserContext | None = None
        self._profile: State = {}
        # Those whose sign-in is not in cookies alone, and so is slower to read back.
        self._storing_hosts: list[str] = []
        self._loading: dict[Request | Download, float] = {}
        self._activity = asyncio.Event()
        self._fields = TextFields()

    async def start(self, browser: Browser) -> None:
        self._profile = await asyncio.to_thread(load_profile)
        self.guard.typed.learn(" ".join(f"{it['name']}={it['value']}" for it in self._profile["cookies"]).encode())
        self._storing_hosts = [urlsplit(it["origin"]).hostname or "" for it in self._profile["origins"]]
        self._context = context = await browser.new_context(
            proxy={"server": f"http://127.0.0.1:{self._port}", "bypass": "<-loopback>"},
            storage_state=cast(StorageState, self._profile),
        )
        context.set_default_timeout(ACTION_SECONDS * 1000)
        await context.expose_function("yologateForm", lambda *told: self.guard.note_form(*told))
        await context.add_init_script(_REPORT_FORMS)
        context.on("page", self._watch_page)
        context.on("dialog", self._answer_dialog)
        context.on("request", self._began)
        context.on("requestfinished", self._ended)
        context.on("requestfailed", self._ended)
        await self._authenticate(await context.new_page())

    async def _authenticate(self, page: Page) -> None:
        """Gives Chromium the proxy's password once. Playwright's own way would offer it to sites as well."""
        session = await page.context.new_cdp_session(page)
        account = {"response": "ProvideCredentials", "username": PROXY_USER, "password": self._judge.password}

        async def resume(event: dict[str, Any]) -> None:
            await session.send("Fetch.continueRequest", {"requestId": event["requestId"]})

        async def authenticate(event: dict[str, Any]) -> None:
            await session.send(
                "Fetch.continueWithAuth", {"requestId": event["requestId"], "authChallengeResponse": account}
            )

        session.on("Fetch.requestPaused", resume)
        session.on("Fetch.authRequired", authenticate)
        await session.send("Fetch.enable", {"handleAuthRequests": True})
        await session.send("Page.navigate", {"url": NOWHERE})
        await session.detach()
        if not self._judge.was_used:
            raise YologateError(tr("The browser does not use Yologate's proxy, perhaps by a policy, so it is not run."))

    @property
    def pages(self) -> list[Page]:
        return self._context.pages if self._context else []

    @property
    def page(self) -> Page:
        """The newest, since a pop-up is what the user would now be looking at."""
        if not self.pages:
            raise YologateError(tr("No page is open. Open one first."))
        return self.pages[-1]

    async def only_page(self) -> Page:
        assert self._context
        for page in self.pages[1:]:
            await page.close()
        return self.page if self.pages else await self._context.new_page()

    async def is_alive(self) -> bool:
        with contextlib.suppress(Exception):
            assert self._context
            await asyncio.wait_for(self._context.cookies(NOWHERE), CLOSE_SECONDS)
            return True
        return False

    async def _watch_page(self, page: Page) -> None:
        self._activity.set()
        page.on("download", self._download)
        page.on("crash", self.close_page)
        page.on("close", lambda _: self._loading.clear())
        if len(self.pages) > MAX_TABS:
            await self.close_page(page)

    async def close_page(self, page: Page) -> None:
        with contextlib.suppress(Exception):
            await asyncio.wait_for(page.close(), CLOSE_SECONDS)

    async def _answer_dialog(self, dialog: Dialog) -> None:
        """Whatever the page then sends is held like any other request."""
        is_prompt = dialog.type == "prompt"
        if dialog.type == "confirm" and self.guard.held_requests.cause != "looking":
            self.guard.action.confirmed = dialog.message.strip() or "?"
        if dialog.message:
            self.guard.held_requests.note(f"The page said ({'Cancel' if is_prompt else 'OK'}): {dialog.message[:500]}")
        with contextlib.suppress(Error):
            await (dialog.dismiss() if is_prompt else dialog.accept())

    async def _download(self, download: Download) -> None:
        name, note = download.suggested_filename, self.guard.held_requests.note
        self._loading[download] = time.monotonic()
        try:
            if len(self.downloads) >= MAX_DOWNLOADS:
                await download.cancel()
            self.downloads[name] = await download.path()
            note(f"Downloaded “{name}”. Keep it with browser_save.")
        except Error:
            note(f"The download of “{name}” failed.")
        finally:
            self._ended(download)

    def _began(self, request: Request) -> None:
        if request.is_navigation_request():
            self.guard.note_navigation(request.url)
        self._loading[request] = time.monotonic()
        self._activity.set()

    def _ended(self, request: Request | Download) -> None:
        self._loading.pop(request, None)
        self._activity.set()

    async def settle(self) -> None:
        """Until the page has loaded and gone quiet, or has shown that it never will."""
        began = time.monotonic()

        def wait_for(it: Request | Download, since: float) -> float:
            if isinstance(it, Download) or it.is_navigation_request():
                return began + PAGE_SECONDS - time.monotonic()
            return min(since + RESOURCE_SECONDS, began + BUSY_SECONDS) - time.monotonic()

        while time.monotonic() - began < PAGE_SECONDS:
            self._activity.clear()
            with contextlib.suppress(Error):
                await self.page.wait_for_load_state("domcontentloaded")
                # After this, all that the page has already begun has been told of.
                await self.page.evaluate("new Promise(done => setTimeout(done))")
            longest = max((wait_for(*it) for it in self._loading.items()), default=0)
            if longest <= 0 and time.monotonic() - began > BUSY_SECONDS:
                return
            try:
                await asyncio.wait_for(self._activity.wait(), max(longest, QUIET_SECONDS))
            except TimeoutError:
                return

    async def read(self) -> list[Node]:
        page = self.page
        nodes: list[Node] = await page.aria_snapshot_json(mode="ai", timeout=PAGE_SECONDS * 1000)
        await self._fields.correct(page, nodes)
        return nodes

    async def keep_sign_ins(self) -> None:
        """Sites renew their tokens as they are used."""
        hosts, self.guard.signed_in = self.guard.signed_in, set()
        if not (self._context and (hosts or any(self._profile.values()))):
            return
        self._storing_hosts += hosts
        if any(map(self.guard.zones.has_reached, self._storing_hosts)):
            state = cast(State, await self._context.storage_state(indexed_db=True))
        else:
            state = self._profile | cast(State, {"cookies": await self._context.cookies()})
        before, self._profile = self._profile, state
        await asyncio.to_thread(keep_changes, before, state, hosts)

    async def close(self) -> None:
        context, self._context = self._context, None
        self.guard.held_requests.drop_all("")
        # First, so that what a page sends as it closes has no way out.
        await self._proxy.close()
        self._own_ports.discard(self._port)
        if context:
            with contextlib.suppress(Exception):
                await asyncio.wait_for(context.close(), CLOSE_SECONDS)
