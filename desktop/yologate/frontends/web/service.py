"""The web chat as a service. Nothing is loaded or listens until it is first opened."""

import asyncio
from typing import TYPE_CHECKING

from yologate.frontends.web.commands import OpenWeb
from yologate.protocol.errors import YologateError
from yologate.protocol.link import LocalLink
from yologate.protocol.service import Handlers, Service
from yologate.text.translation import tr

if TYPE_CHECKING:
    from yologate.frontends.web.server import WebServer


class WebChat(Service):
    def __init__(self, link: LocalLink) -> None:
        self._link, self._is_resident = link, False
        self._server: WebServer | None = None
        self._starting = asyncio.Lock()

    def handlers(self) -> Handlers:
        return {OpenWeb: self._open}

    async def reside(self) -> None:
        self._is_resident = True

    def _new_server(self) -> "WebServer":
        from yologate.frontends.web.server import WebServer

        return WebServer(self._link)

    async def _open(self, _: OpenWeb) -> str:
        if not self._is_resident:
            raise YologateError(tr("The web chat needs the app. Start `yologate`, or `yologate serve`, first."))
        async with self._starting:
            if self._server is None:
                server = await asyncio.to_thread(self._new_server)
                await server.start()
                self._server = server
            return self._server.sign_in_address()

    async def close(self) -> None:
        async with self._starting:
            if self._server:
                await self._server.close()
