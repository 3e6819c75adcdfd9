"""The proxy that the environment or the system names."""

import urllib.request
from urllib.parse import urlsplit


def proxy_for(url: str) -> str | None:
    # Not aiohttp's `trust_env`, which would also send the passwords in ~/.netrc.
    parts = urlsplit(url)
    scheme = {"ws": "http", "wss": "https"}.get(parts.scheme, parts.scheme)
    return None if urllib.request.proxy_bypass(parts.netloc) else urllib.request.getproxies().get(scheme)
