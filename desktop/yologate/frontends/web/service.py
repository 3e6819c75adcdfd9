"""The web chat as a part of the app. Nothing is loaded or listens until it is first opened."""

import asyncio
import importlib
from typing import TYPE_CHECKING

from yologate.frontends.web.commands import OpenWeb
from yologate.protocol.errors import YologateError
from yologate.protocol.service import Handlers, Service
from yologate.text.translation import tr

if TYPE_CHECKING:
    from yologate.frontends.web.server import WebServer
    from yologate.runtime.thread import RuntimeThread


class WebChat(Service):
    def __init__(self, runtime: "RuntimeThread") -> None:
        self._runtime = runtime
        self._server: WebServer | None = None
        self._starting = asyncio.Lock()

    def handlers(self) -> Handlers:
        return {OpenWeb: self._open}

    async def _open(self, _: OpenWeb) -> str:
        if not self._runtime.core.services.is_resident:
            raise YologateError(tr("The web chat needs the app. Start `yologate`, or `yologate serve`, first."))
        async with self._starting:
            if self._server is None:
                module = await asyncio.to_thread(importlib.import_module, "yologate.frontends.web.server")
                self._server = await module.start(self._runtime)
            return self._server.sign_in_address()

    async def close(self) -> None:
        async with self._starting:
            if self._server:
                await self._server.close()
