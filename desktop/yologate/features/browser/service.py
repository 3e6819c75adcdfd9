"""The browser's service: its commands, and the way in for its tools. Playwright loads on first use."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from yologate.features.browser.commands import BrowserSignIn, BrowserSignOut, BrowserState, GetBrowser
from yologate.features.browser.executable import find_browser
from yologate.features.browser.operation import BrowserOrder
from yologate.features.browser.profile import forget_profile, signed_in_sites
from yologate.protocol.errors import YologateError
from yologate.protocol.service import Handlers, Service
from yologate.text.translation import tr
from yologate.tools.tool import Action, ToolContext, ToolOutcome

if TYPE_CHECKING:
    from yologate.features.browser.lifecycle import BrowserLifecycle


def _new_lifecycle() -> "BrowserLifecycle":
    """For a worker thread, since loading Playwright would stall the loop."""
    from yologate.features.browser.lifecycle import BrowserLifecycle

    return BrowserLifecycle()


def _state() -> BrowserState:
    program = ""
    try:
        program = find_browser()
        return BrowserState(program, "", signed_in_sites())
    except YologateError as error:
        return BrowserState(program, str(error), [])


class BrowserService(Service):
    def __init__(self) -> None:
        self._engine: BrowserLifecycle | None = None

    def handlers(self) -> Handlers:
        return {
            GetBrowser: lambda _: asyncio.to_thread(_state),
            BrowserSignIn: self._sign_in,
            BrowserSignOut: self._sign_out,
        }

    async def _loaded(self) -> "BrowserLifecycle":
        if self._engine is None:
            made = await asyncio.to_thread(_new_lifecycle)
            self._engine = self._engine or made
        return self._engine

    async def perform(self, scene: ToolContext, order: BrowserOrder) -> ToolOutcome | Action:
        return await (await self._loaded()).perform(scene, order)

    def download(self, conversation: str, name: str) -> Path:
        tabs = self._engine.tabs.get(conversation) if self._engine else None
        if not tabs or name not in tabs.downloads:
            raise YologateError(tr("Nothing named {name} has been downloaded.", name=name))
        return tabs.downloads[name]

    async def _sign_in(self, command: BrowserSignIn) -> None:
        url = command.url.strip()
        await (await self._loaded()).sign_in(url if "://" in url else f"https://{url}")

    async def _sign_out(self, _: BrowserSignOut) -> None:
        await self.close()
        await asyncio.to_thread(forget_profile)

    async def leave(self, conversation: str) -> None:
        if self._engine:
            await self._engine.leave(conversation)

    async def end_task(self, conversation: str) -> None:
        if self._engine:
            await self._engine.rest(conversation)

    async def close(self) -> None:
        if self._engine:
            await self._engine.close()
