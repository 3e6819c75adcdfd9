"""Sends a query to SearXNG, Brave or Tavily, and reads its results."""

import asyncio
import re

import msgspec
from msgspec import Struct

from yologate.config.api_keys import load_key
from yologate.features.web_search.settings import SearchProvider
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.http_request import AllowedAddresses, HttpResponse, request
from yologate.tools.outgoing_data import host_of

MAX_RESULTS = 10

_OWN_ADDRESSES = {"brave": "https://api.search.brave.com", "tavily": "https://api.tavily.com"}


class SearchHit(Struct):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    # Brave's, in HTML.
    description: str | None = None


class _Hits(Struct):
    results: list[SearchHit] = []
    # Brave has its results in here.
    web: "_Hits | None" = None


def address_of(search: SearchProvider) -> str:
    address = search.base_url.strip().rstrip("/").removesuffix("/search") or _OWN_ADDRESSES.get(search.provider)
    if not address:
        raise YologateError(tr("Give the address of your SearXNG server."))
    host_of(address)
    return address


async def _key(search: SearchProvider, given: str) -> str:
    if search.provider == "searxng":
        return ""
    key = given.strip() or await asyncio.to_thread(load_key, search.provider, address_of(search))
    if not re.fullmatch(r"[!-~]+", key):
        raise YologateError(tr("This search provider needs its key. Give it in the settings."))
    return key


async def _send(search: SearchProvider, key: str, query: str) -> HttpResponse:
    address = address_of(search)
    if search.provider == "searxng":
        return await request("GET", f"{address}/search", AllowedAddresses(), [("q", query), ("format", "json")])
    if search.provider == "brave":
        headers = {"Accept": "application/json", "X-Subscription-Token": key}
        fields = [("q", query), ("count", str(MAX_RESULTS))]
        return await request("GET", f"{address}/res/v1/web/search", AllowedAddresses(), fields, headers=headers)
    body, headers = {"query": query, "max_results": MAX_RESULTS}, {"Authorization": f"Bearer {key}"}
    return await request("POST", f"{address}/search", AllowedAddresses(), json=body, headers=headers)


def _error_text(search: SearchProvider, response: HttpResponse) -> str:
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


async def search_web(search: SearchProvider, query: str, key: str = "") -> list[SearchHit]:
    response = await _send(search, await _key(search, key), query)
    if response.status != 200:
        raise YologateError(_error_text(search, response))
    try:
        found = msgspec.json.decode(response.data, type=_Hits)
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        raise YologateError(tr("The answer is not a list of search results. Check the provider's address.")) from error
    return [hit for hit in (found.web or found).results if hit.url][:MAX_RESULTS]
