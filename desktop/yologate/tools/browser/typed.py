"""Whether a request could carry what the assistant has typed and the user has not yet let go.

A script can encode text in any way. So besides looking for the text, a GET may use only words that sites have sent.
"""

import json
import re
import time
from collections import deque
from collections.abc import Iterable, Sequence
from urllib.parse import unquote_plus

from yologate.tools.browser.traffic import PageRequest
from yologate.workspace.disguises import disguises

MAX_KNOWN_BYTES = 16_000_000
# Shorter text would be found inside other words.
MIN_LENGTH = 4
DAY = 86_400

_WORD = re.compile(r"[^\W_]+")
# No script can set these.
_BROWSERS_OWN = re.compile(
    r"sec-.*|host|(proxy-)?connection|user-agent|accept-encoding|origin|referer|cookie|content-length|upgrade.*"
    r"|access-control-request-method"
)
_USUAL_WORDS = (
    b"/favicon.ico text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8,"
    b"application/signed-exchange;v=b3;q=0.7 image/jxl image/svg+xml text/css;q=0.1 application/json text/plain "
    b"text/javascript ecmascript text/event-stream q=0.01 xmlhttprequest bytes=0- no-cache max-age=0 charset=utf-8"
)


def _squeezed(text: str) -> str:
    return "".join(_WORD.findall(text.lower()))


def _carries(text: str, value: str) -> bool:
    plain, wanted = unquote_plus(text), _squeezed(value)
    if len(wanted) < MIN_LENGTH:
        return bool(re.search(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", plain, re.IGNORECASE))
    forms = [value, json.dumps(value), *(form.decode(errors="replace") for form in disguises(value.encode()))]
    squeezed = f"{_squeezed(plain)} {_squeezed(text)}"
    return any(len(form) >= MIN_LENGTH and form in squeezed for form in map(_squeezed, forms))


def _is_now(word: str) -> bool:
    """Scripts add the time to an address to get past caches."""
    return word.isdecimal() and len(word) in (10, 13) and abs(int(word[:10]) - time.time()) < DAY


def _pieces(request: PageRequest) -> list[str]:
    headers = (
        part for name, value in request.headers.items() if not _BROWSERS_OWN.fullmatch(name) for part in (name, value)
    )
    return [request.url.destination.host, request.url.path, request.headers.get("sec-websocket-protocol", ""), *headers]


class Typed:
    def __init__(self) -> None:
        self._values: Sequence[str] = ()
        # Whose scripts may have seen the text.
        self._hosts: set[str] = set()
        self._known: deque[bytes] = deque()
        self._known_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._values)

    def add(self, text: str, hosts: Iterable[str]) -> None:
        if text := text.strip():
            self._values = [*self._values, text]
            self._hosts.update(hosts)

    def learn(self, data: bytes) -> None:
        """Takes what a site has sent, or has been sent already."""
        self._known.append(data := data.lower().replace(b"&amp;", b"&"))
        self._known_bytes += len(data)
        while self._known_bytes > MAX_KNOWN_BYTES:
            self._known_bytes -= len(self._known.popleft())

    def learn_request(self, request: PageRequest) -> None:
        self.learn(unquote_plus(" ".join([*_pieces(request), request.headers.get("cookie", "")])).encode())

    def _is_known(self, text: str) -> bool:
        wanted = text.encode(errors="replace").lower()
        return wanted in _USUAL_WORDS or any(wanted in data for data in self._known.copy())

    def is_in(self, text: str) -> bool:
        return any(_carries(text, value) for value in self._values)

    def _shows(self, piece: str) -> bool:
        return self.is_in(piece) and not self._is_known(piece)

    def _could_hide(self, piece: str) -> bool:
        words = set(_WORD.findall(unquote_plus(piece)))
        return not self._is_known(piece) and not all(_is_now(word) or self._is_known(word) for word in words)

    def is_watched(self, host: str) -> bool:
        """An empty host is one that a page has hidden."""
        return host in self._hosts if host else bool(self._hosts)

    def is_shown_by(self, request: PageRequest) -> bool:
        return any(map(self._shows, _pieces(request))) or self.is_in(request.body.decode(errors="replace"))

    def could_hide_in(self, request: PageRequest) -> bool:
        return self.is_watched(request.source_host) and any(map(self._could_hide, _pieces(request)))

    def cleaned(self, request: PageRequest) -> dict[str, str]:
        """Its Cookie and Referer, which a script can write too, without what could carry the text."""
        is_watched = self.is_watched(request.source_host)

        def is_clean(piece: str) -> bool:
            return not self._shows(piece) and not (is_watched and self._could_hide(piece))

        cookies = "; ".join(filter(is_clean, request.headers.get("cookie", "").split("; ")))
        referer = re.fullmatch(r"(\w+://[^/]*)(.*)", request.headers.get("referer", ""))
        if referer is None:
            return {"cookie": cookies}
        return {"cookie": cookies, "referer": referer[0] if is_clean(referer[2]) else f"{referer[1]}/"}

    def release(self, sent: str, is_form: bool) -> None:
        """The user has let `sent` go. A form may send a short value in another shape, or not at all."""
        self._values = [
            value
            for value in self._values
            if not _carries(sent, value) and not (is_form and len(_squeezed(value)) < MIN_LENGTH)
        ]
        if is_form or not self._values:
            self._hosts.clear()
