"""Web search, through the provider that the user has set up."""

import asyncio
import html
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from yologate.config.api_keys import load_key, store_key
from yologate.config.settings_file import load_settings
from yologate.features.web_search.commands import TrySearch, UseSearch
from yologate.features.web_search.settings import SearchProvider, SearchSettings
from yologate.protocol.errors import YologateError
from yologate.protocol.service import Handlers, Service
from yologate.protocol.settings import Settings
from yologate.text.formatting import one_line
from yologate.text.translation import tr
from yologate.tools.catalogue import ToolGroup
from yologate.tools.fetch import load_http
from yologate.tools.outgoing_data import holds_secret, host_of
from yologate.tools.tool import Action, Tool, ToolContext, ToolOutcome

if TYPE_CHECKING:
    from yologate.tools.http_request import HttpResponse

MAX_QUERY = 400
MAX_RESULTS = 10
MAX_EXCERPT = 500

_OWN_ADDRESSES = {"brave": "https://api.search.brave.com", "tavily": "https://api.tavily.com"}


class _Hit(Struct):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    # Brave's, in HTML.
    description: str | None = None


class _Hits(Struct):
    results: list[_Hit] = []
    # Brave has its results in here.
    web: "_Hits | None" = None


def _address(search: SearchProvider) -> str:
    address = search.base_url.strip().rstrip("/").removesuffix("/search") or _OWN_ADDRESSES.get(search.provider)
    if not address:
        raise YologateError(tr("Give the address of your SearXNG server."))
    host_of(address)
    return address


async def _key(search: SearchProvider, given: str) -> str:
    if search.provider == "searxng":
        return ""
    key = given.strip() or await asyncio.to_thread(load_key, search.provider, _address(search))
    if not re.fullmatch(r"[!-~]+", key):
        raise YologateError(tr("This search provider needs its key. Give it in the settings."))
    return key


async def _send(search: SearchProvider, key: str, query: str) -> "HttpResponse":
    await load_http()
    from yologate.tools.http_request import AllowedAddresses, request

    address = _address(search)
    if search.provider == "searxng":
        return await request("GET", f"{address}/search", AllowedAddresses(), [("q", query), ("format", "json")])
    if search.provider == "brave":
        headers = {"Accept": "application/json", "X-Subscription-Token": key}
        fields = [("q", query), ("count", str(MAX_RESULTS))]
        return await request("GET", f"{address}/res/v1/web/search", AllowedAddresses(), fields, headers=headers)
    body = {"query": query, "max_results": MAX_RESULTS}
    return await request(
        "POST", f"{address}/search", AllowedAddresses(), json=body, headers={"Authorization": f"Bearer {key}"}
    )


def _error_text(search: SearchProvider, response: "HttpResponse") -> str:
    """In our own words, since a provider's may repeat the key."""
    status = response.status
    if response.location:
        return tr("The search provider redirects to {host}, which is not followed.", host=host_of(response.location))
    if search.provider == "searxng" and status == 403:
        return tr("This SearXNG server gives no JSON. Add json to search.formats in its settings.yml.")
    if status in (401, 403) or b"SUBSCRIPTION_TOKEN_INVALID" in response.data:
        return tr("The search provider refused the key.")
    if status in (402, 429, 432, 433):
        return tr("The search provider's limit is reached. Try again later, or check your plan.")
    return tr("The search provider answered with HTTP {status}.", status=status)


async def _search(search: SearchProvider, query: str, key: str = "") -> list[_Hit]:
    response = await _send(search, await _key(search, key), query)
    if response.status != 200:
        raise YologateError(_error_text(search, response))
    try:
        found = msgspec.json.decode(response.data, type=_Hits)
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        raise YologateError(tr("The answer is not a list of search results. Check the provider's address.")) from error
    return [hit for hit in (found.web or found).results if hit.url][:MAX_RESULTS]


def _lines(hit: _Hit) -> str:
    excerpt = hit.content or html.unescape(re.sub(r"</?strong>", "", hit.description or ""))
    parts = (hit.title or "", hit.url or "", excerpt[:MAX_EXCERPT])
    return "\n".join(one_line(" ".join(part.split())) for part in parts if part)


class SearchWeb(Tool, frozen=True):
    """Search the web. Read a result with fetch."""

    name: ClassVar = "search_web"
    reads_only: ClassVar = True
    query: str

    def summary(self) -> str:
        return self.query

    def propose(self, context: ToolContext) -> Action:
        if not (search := load_settings().of(SearchSettings).search):
            raise YologateError(tr("No search provider is set up. Choose one in the settings."))
        if not self.query.strip() or len(self.query) > MAX_QUERY:
            raise YologateError(tr("A query has 1 to {limit} characters.", limit=MAX_QUERY))
        if holds_secret(context, self.query):
            raise YologateError(tr("The query holds a secret, so it was not sent."))

        def gives(url: str) -> bool:
            """A provider may offer an address in the query as a result."""
            return (urlsplit(url).hostname or "") not in self.query.lower()

        async def run() -> ToolOutcome:
            hits = await _search(search, self.query)
            return ToolOutcome("\n\n".join(map(_lines, hits)) or "Nothing was found.", gives=gives)

        return Action(run)


class SearchService(Service):
    def __init__(self, save: Callable[[Settings], None]) -> None:
        self._save = save

    def handlers(self) -> Handlers:
        return {TrySearch: self._try, UseSearch: self._use}

    async def _try(self, command: TrySearch) -> int:
        return len(await _search(command.search, "weather", command.key))

    async def _use(self, command: UseSearch) -> None:
        if search := command.search:
            await self._try(TrySearch(search, command.key))
            if search.provider != "searxng" and (key := command.key.strip()):
                await asyncio.to_thread(store_key, search.provider, _address(search), key)
        self._save(load_settings().including(SearchSettings(search)))


GROUP = ToolGroup("search", "search the web", (SearchWeb,), lambda _: load_settings().of(SearchSettings).search)
