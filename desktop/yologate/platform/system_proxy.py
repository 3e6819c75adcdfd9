"""The proxy that the environment or the system names."""

import re
import urllib.request
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

if TYPE_CHECKING:
    import httpx2


def proxy_for(url: str) -> str | None:
    # Not aiohttp's `trust_env`, which would also send the passwords in ~/.netrc.
    parts = urlsplit(url)
    scheme = {"ws": "http", "wss": "https"}.get(parts.scheme, parts.scheme)
    return None if urllib.request.proxy_bypass(parts.netloc) else urllib.request.getproxies().get(scheme)


def http_client(url: str, is_local: bool, **options: Any) -> "httpx2.AsyncClient":
    """For one server. For a worker thread, since loading the library and the certificates would stall the loop."""
    import httpx2

    # A proxy cannot reach this computer's ports, and should not see what is sent to them.
    try:
        return httpx2.AsyncClient(trust_env=not is_local, **options)
    except (ValueError, httpx2.InvalidURL):
        if is_local:
            raise
    # The library refuses the whole environment for one proxy that it does not know, such as GNOME's socks://.
    parts = urlsplit(url)
    proxies = {} if urllib.request.proxy_bypass(parts.netloc) else urllib.request.getproxies()
    name = next((name for name in (parts.scheme, "all") if proxies.get(name)), "")
    proxy = re.sub("^socks://", "socks5://", proxies[name]) if name else None
    try:
        transport = httpx2.AsyncHTTPTransport(proxy=f"http://{proxy}" if proxy and "://" not in proxy else proxy)
    except (ValueError, httpx2.InvalidURL):
        raise YologateError(
            tr("{name} does not name an HTTP or SOCKS5 proxy. Correct or unset it.", name=f"{name}_proxy")
        ) from None
    return httpx2.AsyncClient(transport=transport, **options)
