"""The HTTP client under every request to a model server or hub."""

import asyncio
from typing import TYPE_CHECKING

from yologate.models.endpoint_address import EndpointAddress
from yologate.platform.system_proxy import http_client
from yologate.protocol.errors import YologateError
from yologate.protocol.model import ModelError

if TYPE_CHECKING:
    import httpx2


async def open_client(address: EndpointAddress) -> "httpx2.AsyncClient":
    try:
        return await asyncio.to_thread(http_client, address.origin, address.on_this_computer)
    except YologateError as error:
        raise ModelError(str(error)) from None


def load_transport() -> None:
    """For a worker thread: loads what the library leaves until its first request."""
    import anyio
    import httpx2

    anyio.run(httpx2.AsyncClient(trust_env=False).aclose)
