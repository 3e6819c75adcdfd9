"""A window in which the user signs in. The assistant neither sees nor drives it, so nothing in it is held."""

import asyncio
import contextlib
import os
from typing import cast
from urllib.parse import unquote

from playwright.async_api import BrowserContext, Error, Page, ProxySettings, StorageState

from yologate.features.browser.chromium import NOWHERE, Chromium, first_line
from yologate.features.browser.profile import State, keep_changes, load_profile
from yologate.network.destination import Url
from yologate.network.upstream import Upstream
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr


def _users_proxy(url: Url) -> ProxySettings:
    proxy = Upstream(os.environ).proxy(url.destination, url.scheme)
    if proxy is None:
        return {"server": NOWHERE, "bypass": "*"}
    return {
        "server": f"{proxy.scheme}://{proxy.netloc.rpartition('@')[2]}",
        "bypass": os.environ.get("no_proxy") or os.environ.get("NO_PROXY"),
        "username": proxy.username and unquote(proxy.username),
        "password": proxy.password and unquote(proxy.password),
    }


class _Window:
    def __init__(self, context: BrowserContext, state: State) -> None:
        self._context, self.state = context, state
        self._closed = asyncio.Event()
        context.on("page", self._watch)
        context.on("close", lambda _: self._closed.set())

    def _watch(self, page: Page) -> None:
        page.on("close", lambda _: None if self._context.pages else self._closed.set())
        page.on("load", self._take_cookies)

    async def _take_cookies(self, _: Page) -> None:
        """Once the user has quit the browser, it can no longer be asked."""
        with contextlib.suppress(Error):
            self.state = self.state | cast(State, {"cookies": await self._context.cookies()})

    async def show(self, url: str) -> None:
        page = await self._context.new_page()
        try:
            await page.goto(url, wait_until="commit")
        except Error as error:
            if not page.is_closed():
                cause = first_line(error)
                raise YologateError(tr("The request to {url} failed: {cause}", url=url, cause=cause)) from error
        await self._closed.wait()
        with contextlib.suppress(Error):
            self.state = cast(State, await self._context.storage_state(indexed_db=True))


async def sign_in(url: Url) -> None:
    before, chromium = await asyncio.to_thread(load_profile), Chromium()
    # Some sites refuse to sign in a browser that says it is driven, and this one is not.
    browser = await chromium.start(True, ["--disable-blink-features=AutomationControlled"])
    try:
        context = await browser.new_context(
            storage_state=cast(StorageState, before),
            proxy=_users_proxy(url),
            no_viewport=True,
            accept_downloads=False,
        )
        window = _Window(context, before)
        await window.show(str(url))
    finally:
        await chromium.close()
    await asyncio.to_thread(keep_changes, before, window.state, None)
