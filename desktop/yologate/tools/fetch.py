"""Tools that use HTTP: a plain fetch, and a form."""

import asyncio
import contextlib
import dataclasses
import re
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal
from urllib.parse import unquote, urlsplit

from msgspec import Meta

from yologate.config.key_masking import MARK
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.protocol.service import Service
from yologate.text.formatting import size_text
from yologate.text.translation import tr
from yologate.tools import http_request
from yologate.tools.document_formats import DocumentFormats
from yologate.tools.file_types import is_document
from yologate.tools.hidden_values import mark_error
from yologate.tools.http_request import AllowedAddresses, HttpResponse, OwnPortError, PrivateAddressError, request
from yologate.tools.outgoing_data import doubt_about, host_of, is_own, own_port_refusal, trusted_links
from yologate.tools.text_file import BOM, decode
from yologate.tools.tool import Action, Tool, ToolContext, ToolOutcome

if TYPE_CHECKING:
    from aiohttp import CookieJar

MAX_REDIRECTS = 10
# Of a result, for what stands before and after a page's text.
MARGIN = 0.15

# On the web these names stand for a larger set of characters than they do in Python.
_WEB_CHARSETS = {
    "euc-kr": "cp949",
    "ks_c_5601-1987": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "iso-8859-1": "cp1252",
}
_META_CHARSET = re.compile(rb"""<meta\s[^>]*charset=["']?((?!utf-16)[\w-]+)""", re.IGNORECASE)
_HTML = ("text/html", "application/xhtml+xml")

Scalar = str | bool | int | float
PageNumber = Annotated[int, Meta(ge=1)]


def one_page(text: str, page: int, max_characters: int, tool: str) -> str:
    """Cut between lines, where there are any."""
    starts, size = [0], int(max_characters * (1 - MARGIN))
    while len(text) - starts[-1] > size:
        end = starts[-1] + size
        starts.append(text.rfind("\n", end - size // 2, end) + 1 or end)
    if page > len(starts):
        raise YologateError(tr("There is no page {page}. The last is {last}.", page=page, last=len(starts)))
    if page == len(starts):
        return text[starts[-1] :]
    return f"{text[starts[page - 1] : starts[page]]}\n[Page {page} of {len(starts)}. Go on with {tool} page={page + 1}]"


def codec_of(charset: str) -> str:
    return _WEB_CHARSETS.get(charset.lower(), charset)


def _text(response: HttpResponse) -> str | None:
    named = _META_CHARSET.search(response.data[:4096]) if response.media_type in _HTML else None
    if charset := response.charset or (named[1].decode() if named else ""):
        with contextlib.suppress(LookupError, ValueError):
            return response.data.decode(codec_of(charset), errors="replace").removeprefix(BOM)
    file = decode(response.data)
    return file.text if file else None


async def _readable(url: str, response: HttpResponse, raw: bool, formats: DocumentFormats) -> str:
    text = await asyncio.to_thread(_text, response)
    if text is None:
        return f"[{response.media_type}, not text]"
    return await formats.html_text(text, url) if response.media_type in _HTML and not raw else text


class CookieJars(Service):
    """Many sites hand out a cookie on the way to a page, or want the one that came with a form. Kept for one turn."""

    def __init__(self) -> None:
        self._jars: dict[str, CookieJar] = {}

    async def jar(self, conversation: str) -> "CookieJar":
        await http_request.load_http()
        from aiohttp import CookieJar

        return self._jars.setdefault(conversation, CookieJar(unsafe=True, quote_cookie=False))

    async def end_task(self, conversation: str) -> None:
        self._jars.pop(conversation, None)


class Fetch(Tool, frozen=True):
    """GET a URL as readable text, in pages. `raw` keeps the HTML."""

    name: ClassVar = "fetch"
    reads_only: ClassVar = True
    url: str
    page: PageNumber = 1
    raw: bool = False

    def summary(self) -> str:
        return self.url

    def propose(self, context: ToolContext) -> Action:
        if MARK in unquote(self.url):
            raise mark_error()
        return self._get(context, self.url, MAX_REDIRECTS, doubt_about(context, self.url))

    def _get(self, context: ToolContext, url: str, redirects: int, reason: str) -> Action:
        async def get() -> ToolOutcome | Action:
            cookies = await context.app.service(CookieJars).jar(context.conversation)
            allowed = AllowedAddresses(bool(reason) or context.fetches.is_given(url), context.app.own_ports)
            try:
                response = await request("GET", url, allowed, cookies=cookies)
            except OwnPortError:
                return own_port_refusal(url)
            except PrivateAddressError:
                return self._get(context, url, redirects, tr("It leads into a private network."))
            if not (location := response.location):
                return await self._read(context, url, response)
            if not redirects:
                raise YologateError(tr("{url} redirects too many times.", url=url))
            is_trusted = trusted_links(url)(location)
            next_reason = "" if is_trusted else await asyncio.to_thread(doubt_about, context, location)
            return self._get(context, location, redirects - 1, next_reason)

        if is_own(context, url):
            return own_port_refusal(url)
        return Action(get, [Effect("fetch", host_of(url), reason, text=url)] if reason else [])

    async def _read(self, context: ToolContext, url: str, response: HttpResponse) -> ToolOutcome:
        max_characters, formats = context.room, context.app.service(DocumentFormats)
        name = unquote(urlsplit(url).path.rpartition("/")[2]) or url
        if not is_document(response.data, name):
            # Before it is cut, since half a secret would not be recognised.
            text = await asyncio.to_thread(context.redactor.redact, await _readable(url, response, self.raw, formats))
            read = ToolOutcome(one_page(text, self.page, max_characters, self.name))
        elif response.trimmed:
            limit = size_text(http_request.MAX_DOCUMENT_BYTES)
            raise YologateError(tr("{url} is larger than {limit}. Download it, then read it.", url=url, limit=limit))
        else:
            read = await formats.read_page(name, response.data, self.page, max_characters)
        return dataclasses.replace(
            read,
            text=f"HTTP {response.status}{'' if url == self.url else f' from {url}'}\n{read.text}",
            failed=response.failed,
            gives=trusted_links(url),
            trimmed=response.trimmed or read.trimmed,
        )


class SubmitForm(Tool, frozen=True):
    """Submit a web form. `fields` maps names to values."""

    name: ClassVar = "submit_form"
    url: str
    fields: dict[str, Scalar | list[Scalar]]
    method: Literal["POST", "GET", "post", "get"] = "POST"

    def summary(self) -> str:
        return self.url

    def propose(self, context: ToolContext) -> Action:
        if is_own(context, self.url):
            return own_port_refusal(self.url)
        fields = tuple(
            (name, str(value).lower() if isinstance(value, bool) else str(value))
            for name, values in self.fields.items()
            for value in (values if isinstance(values, list) else [values])
        )

        async def submit() -> ToolOutcome | Action:
            cookies = await context.app.service(CookieJars).jar(context.conversation)
            allowed = AllowedAddresses(own_ports=context.app.own_ports)
            try:
                response = await request(self.method.upper(), self.url, allowed, fields, cookies=cookies)
            except OwnPortError:
                return own_port_refusal(self.url)
            text = f"Submitted. {await self._answer(response, context.app.service(DocumentFormats))}"
            return ToolOutcome(text, response.failed, gives=trusted_links(self.url), trimmed=response.trimmed)

        return Action(submit, [Effect("form", self.url, tr("It submits a form."), fields=fields)])

    async def _answer(self, response: HttpResponse, formats: DocumentFormats) -> str:
        if response.location:
            # Never followed: a 307 would send the fields to an address that the user was not shown.
            return f"It redirects to {response.location}"
        try:
            return f"HTTP {response.status}\n{await _readable(self.url, response, raw=False, formats=formats)}"
        except YologateError as error:
            # The form has gone, so this must not read as a failure to try again.
            return f"HTTP {response.status}\n{error}"
