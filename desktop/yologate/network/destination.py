"""Hosts, ports and URLs, each parsed into one canonical spelling."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from yologate.network.addresses import as_address, is_loopback

DEFAULT_PORTS = {"http": 80, "https": 443}
_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")


@dataclass(frozen=True)
class Destination:
    host: str
    port: int

    @classmethod
    def parse(cls, authority: str, default_port: int = 0) -> "Destination":
        """From `host` or `host:port`. Raises ValueError for anything else."""
        parts = urlsplit(f"//{authority}")
        host = (parts.hostname or "").removesuffix(".")
        address = as_address(host)
        if parts.netloc != authority or "@" in authority or not (address or _NAME.fullmatch(host)):
            raise ValueError(authority)
        return cls(str(address or host), default_port if parts.port is None else parts.port)

    def __str__(self) -> str:
        return self.authority("")

    def authority(self, scheme: str) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == DEFAULT_PORTS.get(scheme) else f"{host}:{self.port}"

    def is_host(self, host: str) -> bool:
        return host == self.host or (is_loopback(host) and is_loopback(self.host))


@dataclass(frozen=True)
class Url:
    scheme: str
    destination: Destination
    # The path and the query, as they are sent.
    path: str

    @classmethod
    def parse(cls, text: str) -> "Url":
        """Raises ValueError unless it is an HTTP or HTTPS URL. A user name and a fragment are dropped."""
        found = re.fullmatch(r"(https?)://(?:[^/?#]*@)?([^/?#]*)([^#]*)(#.*)?", text, re.IGNORECASE)
        if not found:
            raise ValueError(text)
        scheme, path = found[1].lower(), found[3]
        return cls(scheme, Destination.parse(found[2], DEFAULT_PORTS[scheme]), path if path[:1] == "/" else f"/{path}")

    def __str__(self) -> str:
        return f"{self.scheme}://{self.destination.authority(self.scheme)}{self.path}"
