"""An HTTP request that is waiting at the proxy, and whether it only reads."""

import re
import time
import zlib
from dataclasses import dataclass, field

from yologate.network.destination import Url

# How much of a body is read before anyone is asked. The rest waits in the client.
MAX_HELD_BYTES = 1 << 20
MAX_PLAIN_HEADER_BYTES = 4096
_METHOD_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")
_BOUNDARY = re.compile(r'multipart/.*boundary="?([^";]+)', re.IGNORECASE)
_GIT_ENDPOINT = re.compile(r"(.*)/(?:info/refs\?service=)?git-(upload|receive)-pack")
_GIT_FETCH_LINE = re.compile(
    rb"(?:(?:want|have|shallow|oid) [0-9a-f]{40,64}[ -~]{0,400}"
    rb"|(?:command=|agent=|object-format=|session-id=|deepen|filter |ref-prefix |want-ref |packfile-uris )[^\n]{0,255}"
    rb"|[a-z-]{1,20})\n?"
)
_AUDIT = re.compile(r"[^?]*/-/npm/v1/security/(?:advisories/bulk|audits(?:/quick)?)")
_MOMENT = re.compile(
    rb"(?<![\w.])(?:(\d{10})(?:\d{3}){0,3}(?:\.\d{1,9})?|(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?)(?![\d.])"
)


def without_moments(content: bytes) -> bytes:
    """Without the present time, which would make another request of the same one when its command runs again."""
    now = time.time()
    days = {time.strftime("%Y-%m-%d", clock(now)).encode() for clock in (time.gmtime, time.localtime)}
    return _MOMENT.sub(lambda it: b"" if it[2] in days or (it[1] and 0 <= now - int(it[1]) < 60) else it[0], content)


@dataclass(frozen=True)
class GatewayRequest:
    method: str
    url: Url
    # By lower-case name, with repeated ones joined.
    headers: dict[str, str]
    body: bytes
    # Whether `body` is all of it.
    whole: bool
    # The Host header, where it names another host than the one connected to.
    other_host: str = ""
    # The headers that we send with it, in place of any of the same name.
    added: dict[str, str] = field(default_factory=dict)

    @property
    def line(self) -> str:
        """What a yes is bound to. A yes to a URL is no yes to another host or method behind it."""
        overrides = [self.other_host, *(self.headers.get(name) for name in _METHOD_OVERRIDES)]
        return f"{self.method} {self.url}" + "".join(f" (as {override})" for override in overrides if override)

    @property
    def content(self) -> bytes:
        """The start of the body as the server would read it."""
        if self.headers.get("content-encoding") != "gzip":
            return self.body
        try:
            return zlib.decompressobj(wbits=31).decompress(self.body, 8 * MAX_HELD_BYTES)
        except zlib.error:
            return self.body

    @property
    def stable_content(self) -> tuple[bytes, bytes]:
        """The length and what is held of the body, but for what a client picks afresh each time."""
        content = self.content if self.whole else self.body[:MAX_HELD_BYTES]
        if boundary := _BOUNDARY.match(self.headers.get("content-type", "")):
            content = content.replace(b"--" + boundary[1].encode("latin-1"), b"--")
        return b"" if self.whole else self.headers.get("content-length", "").encode(), without_moments(content)

    @property
    def upgrades(self) -> bool:
        # An offer of HTTP/2 is dropped, and the client carries on without.
        return self.headers.get("upgrade", "h2c") != "h2c"

    @property
    def is_audit(self) -> bool:
        return bool(_AUDIT.fullmatch(self.url.path))

    def repository(self, service: str) -> str | None:
        """The repository's URL, if this is a step of git's `upload` (a fetch) or `receive` (a push)."""
        found = _GIT_ENDPOINT.fullmatch(str(self.url))
        return found[1] if found and found[2] == service else None

    @property
    def is_literal(self) -> bool:
        """Nothing in its headers makes it another request than its first line says."""
        return not (self.other_host or self.upgrades or any(name in self.headers for name in _METHOD_OVERRIDES))

    @property
    def only_gets(self) -> bool:
        bare = self.method in ("GET", "HEAD") and not self.body
        return bare and self.is_literal and self.repository("receive") is None

    @property
    def has_small_headers(self) -> bool:
        return sum(len(name) + len(value) for name, value in self.headers.items()) <= MAX_PLAIN_HEADER_BYTES

    @property
    def is_git_fetch(self) -> bool:
        """A POST that holds nothing but the lines with which git asks for objects."""
        if not (self.method == "POST" and self.whole and self.is_literal and self.repository("upload")):
            return False
        content, start = self.content, 0
        while start < len(content):
            if not re.fullmatch(rb"[0-9a-f]{4}", size := content[start : start + 4]):
                return False
            end = start + max(int(size, 16), 4)
            if end > start + 4 and not _GIT_FETCH_LINE.fullmatch(content, start + 4, end):
                return False
            start = end
        return True

    @property
    def prepares_push(self) -> bool:
        """git lists the remote's branches, and may send an empty probe, before the request that pushes."""
        sends_nothing = (self.method, self.body) in (("GET", b""), ("POST", b"0000"))
        return sends_nothing and self.is_literal and self.repository("receive") is not None
