"""A page's HTTP request: what kind it is by its headers and URL, and the effect that the user is shown."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from msgspec.structs import replace

from yologate.network.effects import form_fields, sending_effect
from yologate.network.request import GatewayRequest
from yologate.protocol.effects import Access, Effect
from yologate.text.formatting import size_text
from yologate.text.translation import tr
from yologate.tools.fetch import codec_of

MAX_SHOWN_BYTES = 1_000_000
MAX_SHOWN_BINARY = 4000
MAX_ADDRESS = 500

_OLDER_CHARSETS = re.compile(r"euc-(kr|jp)|gbk|gb2312|gb18030|big5|shift_jis|windows-125[0-8]|iso-8859-[1-9]", re.I)
_REPORTS = ("application/csp-report", "application/reports+json")
# A word that deletes, as a whole part of the address, and a number that says what.
_DELETES = re.compile(
    r"(?=.*[/=]\w*\d)(?:.*[/?&]|.*[?&](?:action|act|do|op|cmd|mode|task)=)(?:del|delete|remove|destroy|trash|unsubscribe)"
    r"(?:_\w+|\.(?:php|aspx?|jsp|do))?(?:[/?&=]|$)",
    re.IGNORECASE,
)
_ANALYTICS = re.compile(
    r"https?://(?:[\w.-]+\.)?(?:google-analytics\.com|analytics\.google\.com|googletagmanager\.com|doubleclick\.net"
    r"|googlesyndication\.com|googleadservices\.com|clarity\.ms|bat\.bing\.com|hotjar\.(?:com|io)|fullstory\.com"
    r"|api\.segment\.io|api(?:-js)?\.mixpanel\.com|api2?\.amplitude\.com|i\.posthog\.com|ingest\.(?:\w+\.)?sentry\.io"
    r"|nr-data\.net|browser-intake-[\w-]*datadoghq\.(?:com|eu)|cloudflareinsights\.com|scorecardresearch\.com"
    r"|hm\.baidu\.com|mmstat\.com|wcs\.naver\.(?:com|net)|mc\.yandex\.(?:ru|com)|collector\.github\.com)/"
    r"|https?://[^/]+/(?:cdn-cgi/rum|gen_204|g/collect|matomo\.php|_vercel/(?:speed-)?insights/\w+)(?:\?|$)"
    r"|https://(?:www\.facebook\.com/tr|plausible\.io/api/event)\b"
)


@dataclass(frozen=True)
class PageRequest(GatewayRequest):
    # A message on the WebSocket that this request opened. It is in `body`.
    is_message: bool = False

    @property
    def is_navigation(self) -> bool:
        if mode := self.headers.get("sec-fetch-mode"):
            return mode == "navigate"
        # Chromium says no more than this to a site without TLS.
        return "upgrade-insecure-requests" in self.headers

    @property
    def is_top(self) -> bool:
        """It replaces a whole tab. Without TLS, a frame's navigation looks the same."""
        return self.is_navigation and self.headers.get("sec-fetch-dest") not in ("iframe", "frame", "embed", "object")

    @property
    def is_scripted(self) -> bool:
        """A script's own request, and not a picture, a style sheet or a page."""
        if destination := self.headers.get("sec-fetch-dest"):
            return destination == "empty"
        return not self.is_navigation and not self.headers.get("accept", "").startswith(("image/", "text/css"))

    @property
    def says_it_deletes(self) -> bool:
        """As /items/7/delete and ?action=delete&id=7 do. Older sites act on such a GET."""
        return (self.is_navigation or self.is_scripted) and bool(_DELETES.match(self.url.path[:MAX_ADDRESS]))

    @property
    def is_background(self) -> bool:
        """Chromium's own, such as asking Google about a form's fields, or a guess at the next page."""
        is_browsers_own = self.headers.get("sec-fetch-site") == "none" and not self.is_navigation
        return is_browsers_own or "prefetch" in self.headers.get("sec-purpose", "")

    @property
    def is_preflight(self) -> bool:
        return self.method == "OPTIONS" and "access-control-request-method" in self.headers

    @property
    def writes(self) -> bool:
        if self.is_message or self.body:
            return True
        return not (self.only_gets or self.is_preflight or (self.method == "GET" and self.upgrades))

    @property
    def is_beacon(self) -> bool:
        """The page cannot read the answer."""
        return self.headers.get("content-type") == "text/ping" or self.headers.get("sec-fetch-mode") == "no-cors"

    @property
    def is_analytics(self) -> bool:
        is_report = self.headers.get("content-type") in _REPORTS
        return not self.is_top and (is_report or bool(_ANALYTICS.match(str(self.url))))

    @property
    def endpoint(self) -> str:
        return str(self.url).partition("?")[0]

    @property
    def label(self) -> str:
        """With no scheme, so that it never counts as an address that a result gave."""
        return f"{'WebSocket' if self.is_message else self.method} {self.endpoint.partition('://')[2][:120]}"

    @property
    def source_host(self) -> str:
        """Of the page that made it. A page can hide that, but cannot name another."""
        for name in ("origin", "referer"):
            if (value := self.headers.get(name, "")).startswith("http"):
                return (urlsplit(value).hostname or "").removesuffix(".")
        return self.url.destination.host if self.headers.get("sec-fetch-site") == "same-origin" else ""


def _fields(query: str, charset: str) -> tuple[tuple[str, str], ...]:
    """The page names the charset, so only one that leaves ASCII readable is believed."""
    older = codec_of(charset) if _OLDER_CHARSETS.fullmatch(charset) else "utf-8"
    try:
        return tuple(parse_qsl(query, keep_blank_values=True, errors="strict"))
    except UnicodeError:
        return tuple(parse_qsl(query, keep_blank_values=True, encoding=older))


def query_effect(request: PageRequest, reason: str, charset: str) -> Effect:
    return Effect("form", request.endpoint, reason, fields=_fields(request.url.path.partition("?")[2], charset))


def _shown(body: bytes) -> str:
    if len(body) > MAX_SHOWN_BINARY and b"\0" in body:
        return tr("{size} that is not text", size=size_text(len(body)))
    text = body[:MAX_SHOWN_BYTES].decode(errors="replace")
    if len(body) > MAX_SHOWN_BYTES:
        return f"{tr('The start of {size}:', size=size_text(len(body)))}\n{text}"
    return text


def write_effect(request: PageRequest, is_form: bool, charset: str) -> Effect:
    """`is_form`: a form made it, or it holds what was typed. `charset` is the one that the form is sent in."""
    text = _shown(request.content)
    if request.is_message:
        return Effect("publish", f"ws{str(request.url)[4:]}", tr("It sends a message over a WebSocket."), text=text)
    effect = replace(sending_effect(request), opens=Access(), permission=None)
    if effect.kind == "message":
        return effect
    fields = form_fields(request)[0]
    if request.is_navigation and "urlencoded" in request.headers.get("content-type", ""):
        fields = _fields(request.body.decode(errors="replace"), charset)
    if is_form and request.method == "POST":
        effect = replace(effect, kind="form", reason=tr("It submits a form."))
    shown = tuple((name, _shown(value.encode(errors="replace"))) for name, value in fields)
    return replace(effect, fields=shown, text="" if fields else text)
