"""The running browser and all its tabs: started for the first conversation that needs it, closed after the last."""

import asyncio
import contextlib
import shutil

from playwright.async_api import Browser, Error

from yologate.features.browser import sign_in_window
from yologate.features.browser.chromium import CLOSE_SECONDS, Chromium, downloads_folder, first_line
from yologate.features.browser.operation import BrowserOperation
from yologate.features.browser.page_actions import parse_url
from yologate.features.browser.tabs import Tabs
from yologate.features.browser.tool_call import BrowserCall
from yologate.network.certificate_authority import ServerCertificate, authority_file, issue_certificate
from yologate.platform.threads import finished
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.tool import Action, ToolContext, ToolOutcome

IDLE_SECONDS = 600

# Whatever would go round the proxy: name look-ups, and WebRTC's UDP.
_PROXY_ONLY = (
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)


class BrowserLifecycle:
    def __init__(self) -> None:
        self.tabs: dict[str, Tabs] = {}
        self._chromium = Chromium()
        self._running: tuple[Browser, ServerCertificate] | None = None
        self._changing = asyncio.Lock()
        # For each conversation that is between turns.
        self._idle: dict[str, asyncio.Task[None]] = {}
        # Those whose copy of the profile is older than the user's last sign-in.
        self._stale: set[str] = set()
        self._signing_in: asyncio.Task[None] | None = None

    async def perform(self, context: ToolContext, operation: BrowserOperation) -> ToolOutcome | Action:
        conversation = context.conversation
        self._cancel_idle_timer(conversation)
        async with self._changing:
            tabs = await self._ready(context) if operation.opens else self.tabs.get(conversation)
        if tabs is None:
            raise YologateError(tr("No page is open. Open one first."))
        tabs.guard.fetches = context.fetches
        return await BrowserCall(tabs, operation, context.room).begin()

    async def _ready(self, context: ToolContext) -> Tabs:
        conversation = context.conversation
        if tabs := self.tabs.get(conversation):
            if conversation not in self._stale and await tabs.is_alive():
                return tabs
            await self.tabs.pop(conversation).close()
        self._stale.discard(conversation)
        try:
            if self._running:
                with contextlib.suppress(Exception):
                    return await self._new_tabs(context, *self._running)
                for other, tabs in list(self.tabs.items()):
                    if not await tabs.is_alive():
                        await self.tabs.pop(other).close()
                await self._stop_if_unused()
            self._running = self._running or await self._start()
            return await self._new_tabs(context, *self._running)
        except Error as error:
            raise YologateError(tr("The browser failed: {cause}", cause=first_line(error))) from error
        finally:
            await finished(self._stop_if_unused())

    async def _start(self) -> tuple[Browser, ServerCertificate]:
        # This run of the browser accepts this one key for any host. The proxy verifies the real servers.
        certificate = await asyncio.to_thread(lambda: issue_certificate(authority_file(), "yologate.invalid"))
        # Left by a crash.
        await asyncio.to_thread(lambda: shutil.rmtree(downloads_folder(), ignore_errors=True))
        arguments = [*_PROXY_ONLY, f"--ignore-certificate-errors-spki-list={certificate.fingerprint}"]
        return await self._chromium.start(False, arguments), certificate

    async def _new_tabs(self, context: ToolContext, browser: Browser, certificate: ServerCertificate) -> Tabs:
        tabs = Tabs(certificate, context.fetches, context.app.own_ports)
        try:
            await finished(asyncio.wait_for(tabs.start(browser), 6 * CLOSE_SECONDS))
        except BaseException:
            await finished(tabs.close())
            raise
        self.tabs[context.conversation] = tabs
        return tabs

    async def _stop_if_unused(self) -> None:
        if not self.tabs:
            self._running = None
            await self._chromium.close()

    def _cancel_idle_timer(self, conversation: str) -> None:
        if waiting := self._idle.pop(conversation, None):
            waiting.cancel()

    async def suspend(self, conversation: str) -> None:
        """From here until its next call, nothing leaves this conversation's pages."""
        if (tabs := self.tabs.get(conversation)) and conversation not in self._idle:
            tabs.guard.held_requests.drop_all("")
            self._idle[conversation] = asyncio.create_task(self._close_when_idle(conversation))
            await self._keep_sign_ins(conversation)

    async def _keep_sign_ins(self, conversation: str) -> None:
        if (tabs := self.tabs.get(conversation)) and conversation not in self._stale:
            with contextlib.suppress(Error, TimeoutError):
                await asyncio.wait_for(tabs.keep_sign_ins(), CLOSE_SECONDS)

    async def _close_when_idle(self, conversation: str) -> None:
        await asyncio.sleep(IDLE_SECONDS)
        await finished(self._close_tabs(conversation))

    async def _close_tabs(self, *conversations: str) -> None:
        async with self._changing:
            for conversation in conversations:
                if tabs := self.tabs.pop(conversation, None):
                    await tabs.close()
            await self._stop_if_unused()

    async def leave(self, conversation: str) -> None:
        await self._keep_sign_ins(conversation)
        await finished(self._close_tabs(conversation))

    async def sign_in(self, url: str) -> None:
        if self._signing_in:
            raise YologateError(tr("A window for signing in is open already."))
        self._signing_in = asyncio.create_task(sign_in_window.sign_in(parse_url(url)))
        try:
            await self._signing_in
        finally:
            self._signing_in = None
        self._stale.update(self.tabs)

    async def close(self) -> None:
        tasks = [*self._idle.values(), *filter(None, [self._signing_in])]
        self._idle.clear()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._close_tabs(*self.tabs)
