"""The HTTP client under every request to a model server or hub."""

import asyncio
from typing import TYPE_CHECKING

from yologate.models.address import Address

if TYPE_CHECKING:
    import httpx2


async def open_client(address: Address) -> "httpx2.AsyncClient":
    """Made in a worker thread, since loading the library and the certificates would stall the loop."""

    def make() -> "httpx2.AsyncClient":
        import httpx2

        # A proxy cannot reach this computer's ports, and should not see what is sent to them.
        return httpx2.AsyncClient(trust_env=not address.on_this_computer)

    return await asyncio.to_thread(make)


def load_transport() -> None:
    """For a worker thread: loads what the library leaves until its first request."""
    import anyio
    import httpx2

    anyio.run(httpx2.AsyncClient(trust_env=False).aclose)
