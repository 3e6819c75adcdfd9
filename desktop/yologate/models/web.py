"""The HTTP client under every request to a model server or hub."""

import asyncio
import re
from typing import TYPE_CHECKING

from yologate.host.language import tr
from yologate.models.address import Address
from yologate.protocol.model import ModelError

if TYPE_CHECKING:
    import httpx2


async def open_client(address: Address) -> "httpx2.AsyncClient":
    """Made in a worker thread, since loading the library and the certificates would stall the loop."""

    def make() -> "httpx2.AsyncClient":
        import httpx2

        # A proxy cannot reach this computer's ports, and should not see what is sent to them.
        try:
            return httpx2.AsyncClient(trust_env=not address.on_this_computer)
        except (ValueError, httpx2.InvalidURL):
            return _client_with_own_proxy(address)

    return await asyncio.to_thread(make)


def _client_with_own_proxy(address: Address) -> "httpx2.AsyncClient":
    """The library refuses the whole environment for one proxy that it does not know, such as GNOME's socks://."""
    import urllib.request

    import httpx2

    proxies = {} if urllib.request.proxy_bypass(address.host) else urllib.request.getproxies()
    name = next((name for name in (address.origin.partition(":")[0], "all") if proxies.get(name)), "")
    proxy = re.sub("^socks://", "socks5://", proxies[name]) if name else None
    try:
        transport = httpx2.AsyncHTTPTransport(proxy=f"http://{proxy}" if proxy and "://" not in proxy else proxy)
    except (ValueError, httpx2.InvalidURL):
        raise ModelError(
            tr("{name} does not name an HTTP or SOCKS5 proxy. Correct or unset it.", name=f"{name}_proxy")
        ) from None
    return httpx2.AsyncClient(transport=transport)


def load_transport() -> None:
    """For a worker thread: loads what the library leaves until its first request."""
    import anyio
    import httpx2

    anyio.run(httpx2.AsyncClient(trust_env=False).aclose)
