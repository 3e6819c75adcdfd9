"""Whether a request could carry what the assistant has typed and the user has not yet let go.

A script can encode text in any way. So besides looking for the text, a GET may use only words that sites have sent.
"""

import json
import re
import time
from collections import deque
from collections.abc import Iterable, Sequence
from urllib.parse import unquote_plus

from yologate.features.browser.page_request import PageRequest
from yologate.workspace.encoded_secrets import disguises

MAX_KNOWN_BYTES = 16_000_000
# Of a body. A write is held whatever is in it.
MAX_SEARCHED = 500_000
PIECE_BYTES = 32_000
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


def _alphanumeric(text: str) -> str:
    return "".join(_WORD.findall(text.lower()))


class _Value:
    def __init__(self, text: str) -> None:
        self.is_short = len(_alphanumeric(text)) < MIN_LENGTH
        self._word = re.compile(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", re.IGNORECASE) if self.is_short else None
        forms = [text, text[::-1], json.dumps(text), *(it.decode(errors="replace") for it in disguises(text.encode()))]
        self._forms = {form for form in map(_alphanumeric, forms) if len(form) >= MIN_LENGTH}

    def is_in(self, plain: str, alphanumeric: str) -> bool:
        return bool(self._word.search(plain)) if self._word else any(form in alphanumeric for form in self._forms)


def _carried(text: str, values: Sequence[_Value]) -> list[_Value]:
    plain = unquote_plus(text[:MAX_SEARCHED])
    alphanumeric = f"{_alphanumeric(plain)} {_alphanumeric(text[:MAX_SEARCHED])}"
    return [value for value in values if value.is_in(plain, alphanumeric)]


def _is_now(word: str) -> bool:
    """Scripts add the time to an address to get past caches."""
    return word.isdecimal() and len(word) in (10, 13) and abs(int(word[:10]) - time.time()) < DAY


def _pieces(request: PageRequest) -> list[str]:
    headers = (
        part for name, value in request.headers.items() if not _BROWSERS_OWN.fullmatch(name) for part in (name, value)
    )
    return [request.url.destination.host, request.url.path, request.headers.get("sec-websocket-protocol", ""), *headers]


class TypedText:
    def __init__(self) -> None:
        self._values: Sequence[_Value] = ()
        # Whose scripts may have seen the text.
        self._hosts: set[str] = set()
        self._known: deque[bytes] = deque()
        self._known_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._values)

    def add(self, text: str, hosts: Iterable[str]) -> None:
        if text := text.strip():
            self._values = [*self._values, _Value(text)]
            self._hosts.update(hosts)

    def learn(self, data: bytes) -> None:
        """Takes what a site has sent, or has been sent already."""
        data = b"\n" + data.lower().replace(b"&amp;", b"&")
        self._known_bytes += len(data)
        if self._known and len(self._known[-1]) < PIECE_BYTES:
            self._known[-1] += data
        else:
            self._known.append(data)
        while self._known_bytes > MAX_KNOWN_BYTES:
            self._known_bytes -= len(self._known.popleft())

    def learn_request(self, request: PageRequest) -> None:
        text = " ".join([*_pieces(request), request.headers.get("cookie", "")])
        self.learn(f"{text} {unquote_plus(text)}".encode())

    def _is_known(self, text: str) -> bool:
        wanted = text.encode(errors="replace").lower()
        return wanted in _USUAL_WORDS or any(wanted in data for data in self._known.copy())

    def _is_in(self, text: str) -> bool:
        return bool(_carried(text, self._values))

    def _shows(self, piece: str) -> bool:
        return self._is_in(piece) and not self._is_known(piece)

    def _could_hide(self, piece: str) -> bool:
        words = set(_WORD.findall(unquote_plus(piece)))
        return not self._is_known(piece) and not all(_is_now(word) or self._is_known(word) for word in words)

    def _is_watched(self, host: str) -> bool:
        """An empty host is one that a page has hidden."""
        return host in self._hosts if host else bool(self._hosts)

    def is_shown_by(self, request: PageRequest) -> bool:
        body = request.body[:MAX_SEARCHED].decode(errors="replace")
        return any(map(self._shows, _pieces(request))) or self._is_in(body)

    def could_hide_in(self, request: PageRequest) -> bool:
        return self._is_watched(request.source_host) and any(map(self._could_hide, _pieces(request)))

    def cleaned(self, request: PageRequest) -> dict[str, str]:
        """Its Cookie and Referer, which a script can write too, without what could carry the text."""
        is_watched = self._is_watched(request.source_host) or self._is_watched(request.url.destination.host)

        def is_clean(piece: str) -> bool:
            return not self._shows(piece) and not (is_watched and self._could_hide(piece))

        cookies = "; ".join(filter(is_clean, request.headers.get("cookie", "").split("; ")))
        referer = re.fullmatch(r"(\w+://[^/]*)(.*)", request.headers.get("referer", ""))
        if referer is None:
            return {"cookie": cookies}
        return {"cookie": cookies, "referer": referer[0] if is_clean(referer[2]) else f"{referer[1]}/"}

    def release(self, sent: str, is_form: bool) -> None:
        """The user has let `sent` go. A form may send a short value in another shape, or not at all."""
        gone = _carried(sent, self._values)
        self._values = [value for value in self._values if value not in gone and not (is_form and value.is_short)]
        if is_form or not self._values:
            self._hosts.clear()
