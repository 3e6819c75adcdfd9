"""The browser's service: its commands, and the way in for its tools. Playwright loads on first use."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from yologate.features.browser.commands import BrowserSignIn, BrowserSignOut, BrowserState, GetBrowser
from yologate.features.browser.executable import find_browser
from yologate.features.browser.operation import BrowserOperation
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
        self._lifecycle: BrowserLifecycle | None = None

    def handlers(self) -> Handlers:
        return {
            GetBrowser: lambda _: asyncio.to_thread(_state),
            BrowserSignIn: self._sign_in,
            BrowserSignOut: self._sign_out,
        }

    async def _loaded(self) -> "BrowserLifecycle":
        if self._lifecycle is None:
            made = await asyncio.to_thread(_new_lifecycle)
            self._lifecycle = self._lifecycle or made
        return self._lifecycle

    async def perform(self, context: ToolContext, operation: BrowserOperation) -> ToolOutcome | Action:
        return await (await self._loaded()).perform(context, operation)

    def download(self, conversation: str, name: str) -> Path:
        tabs = self._lifecycle.tabs.get(conversation) if self._lifecycle else None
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
        if self._lifecycle:
            await self._lifecycle.leave(conversation)

    async def end_task(self, conversation: str) -> None:
        if self._lifecycle:
            await self._lifecycle.suspend(conversation)

    async def close(self) -> None:
        if self._lifecycle:
            await self._lifecycle.close()
