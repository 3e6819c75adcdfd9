"""An endpoint's address, as people type it."""

import ipaddress
import re
from urllib.parse import urlsplit

from msgspec import Struct

from yologate.protocol.model import ModelError
from yologate.text.formatting import one_line
from yologate.text.translation import tr


class EndpointAddress(Struct, frozen=True):
    # Scheme, host and port.
    origin: str
    # Where the API may lie, the likeliest first.
    bases: tuple[str, ...]
    query: str
    on_this_computer: bool

    @property
    def host(self) -> str:
        return self.origin.partition("://")[2]

    @property
    def is_self_run(self) -> bool:
        """No hosted service does without TLS."""
        return self.on_this_computer or self.origin.startswith("http:")

    @property
    def root(self) -> str:
        """The same however the address was typed, so it also names the endpoint's key."""
        return self.bases[0].removesuffix("/v1")


def parse_address(typed: str) -> EndpointAddress:
    if "@" in typed.partition("?")[0].split("://")[-1].partition("/")[0]:
        raise ModelError(tr("The model's address holds a user name or password. Give the key on its own instead."))
    try:
        parts = urlsplit(typed if "://" in typed else f"//{typed}")
        name, port = (parts.hostname or "").encode("idna").decode(), parts.port
        if parts.scheme not in ("", "http", "https") or not name or " " in typed or not typed.isprintable():
            raise ValueError(typed)
    except ValueError:
        shown = one_line(typed.partition("?")[0], 200)
        text = tr("“{address}” is not a web address. It should look like http://localhost:11434/v1.", address=shown)
        raise ModelError(text) from None
    try:
        ip = ipaddress.ip_address("127.0.0.1" if name == "localhost" else name)
    except ValueError:
        ip = None
    scheme = parts.scheme or ("http" if (ip and ip.is_private) or "." not in name else "https")
    origin = f"{scheme}://[{name}]" if ":" in name else f"{scheme}://{name}"
    if port not in (None, 443 if scheme == "https" else 80):
        origin += f":{port}"
    path, exact = re.subn("/(chat/completions|messages)$", "", parts.path.rstrip("/"))
    guesses = [path, f"{path}/v1"] if path else ["/v1", ""]
    paths = [path] if exact or re.search(r"/v\d", path) else guesses
    here = bool(ip and (ip.is_loopback or ip.is_unspecified))
    query = f"?{parts.query}" if parts.query else ""
    return EndpointAddress(origin, tuple(origin + path for path in paths), query, here)
