"""Tracks whether each page is public, private or loopback, and so which hosts it may reach."""

from yologate.features.browser.page_request import PageRequest
from yologate.network.addresses import Zone
from yologate.protocol.tool_services import FetchPolicy

MAX_REDIRECTS = 1000


class NetworkZones:
    def __init__(self) -> None:
        # As first seen, so that a name that later leads elsewhere does not take its pages along.
        self._zones: dict[str, Zone] = {}
        # Of every page so far, any of which may have made a request that names no source.
        self._visited: set[Zone] = set()
        # Each address that a redirect leads to, with the zones on the way to it.
        self._redirects: dict[str, set[Zone]] = {}

    def note(self, request: PageRequest, zone: Zone) -> None:
        self._zones.setdefault(request.url.destination.host, zone)
        self._redirects.pop(str(request.url), None)
        if request.is_navigation:
            self._visited.add(zone)

    def note_redirect(self, url: str, sources: set[Zone]) -> None:
        self._redirects[url] = sources
        if len(self._redirects) > MAX_REDIRECTS:
            del self._redirects[next(iter(self._redirects))]

    def is_redirected(self, request: PageRequest) -> bool:
        return str(request.url) in self._redirects

    def has_reached(self, host: str) -> bool:
        return host in self._zones

    def is_loopback(self, host: str) -> bool:
        return self._zones.get(host) == "loopback"

    def sources(self, request: PageRequest) -> set[Zone]:
        """Where the pages and servers are that may be behind it."""
        on_the_way = self._redirects.get(str(request.url))
        if host := request.source_host:
            return {self._zones.get(host, "public"), *(on_the_way or ())}
        return set(on_the_way or self._visited)

    def intrudes(self, request: PageRequest, zone: Zone, fetches: FetchPolicy) -> bool:
        sources = self.sources(request)
        if zone == "public":
            return False
        if zone == "loopback":
            return not sources <= {"loopback"}
        return "public" in sources or not (sources == {"private"} or fetches.is_given(str(request.url)))

    def could_leak(self, request: PageRequest, zone: Zone, fetches: FetchPolicy) -> bool:
        """The assistant may have written a loopback page, so what that loads is judged as its own fetch is."""
        url = str(request.url)
        if zone == "loopback" or "loopback" not in self.sources(request):
            return False
        # One page can hand another anything, unseen, after the # or in a message.
        return not (fetches.is_given(url) if request.is_navigation else fetches.is_plain(url))
