"""Judges each request of one conversation's pages: it goes, waits for a yes, or is dropped."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from urllib.parse import urljoin

from yologate.host.language import tr
from yologate.protocol.effects import Effect
from yologate.protocol.reach import FetchPolicy
from yologate.tools.browser.holding import Held, Holding
from yologate.tools.browser.places import Places, Zone, zone_of
from yologate.tools.browser.traffic import PageRequest, query_effect, write_effect
from yologate.tools.browser.typed import Typed
from yologate.workspace.network.destination import Destination, Url
from yologate.workspace.network.upstream import Upstream

ANNOUNCE_SECONDS = 5


@dataclass(frozen=True)
class Opening:
    """An address that the assistant opens, which the door has judged."""

    destination: Destination
    may_be_private: bool


@dataclass
class Passage:
    """Leave for one request to go."""

    addresses: list[str] = field(default_factory=list)
    # In place of the page's own. An empty one is left out.
    headers: dict[str, str] = field(default_factory=dict)
    # The yes that it needed.
    held: Held | None = None
    sources: set[Zone] = field(default_factory=set)


class Guard:
    def __init__(self, upstream: Upstream, fetches: FetchPolicy, own_ports: Collection[int]) -> None:
        self.upstream, self.fetches, self._own_ports = upstream, fetches, own_ports
        self.holding, self.typed, self.places = Holding(), Typed(), Places()
        self.opening: Opening | None = None
        # Where the link that is being clicked leads.
        self.link = ""
        self.is_going_back = False
        self._history: deque[str] = deque(maxlen=50)
        self._forms: deque[str] = deque(maxlen=50)
        self._charset = "utf-8"
        self._announced: deque[str] = deque(maxlen=200)
        self._announcement = asyncio.Event()

    def hear_of_form(self, action: object = "", charset: object = "", *_: object) -> None:
        """A page can call this too, which only adds a question."""
        self._forms.append(str(action).partition("?")[0].partition("#")[0])
        self._charset = str(charset)

    def hear_of_navigation(self, url: str) -> None:
        with contextlib.suppress(ValueError):
            self._announced.append(str(Url.parse(url)))
        self._announcement.set()

    async def _is_get_form(self, request: PageRequest) -> bool:
        """On the wire it is a link with a query."""
        url = str(request.url)
        if not request.is_navigation or "?" not in url or url == self.link or self.places.is_redirected(request):
            return False
        if self.is_going_back and url in self._history:
            return False
        if request.is_top and self.holding.cause in ("typing", "acting"):
            return True
        try:
            # Chromium tells of a form before it tells of the navigation that follows.
            async with asyncio.timeout(ANNOUNCE_SECONDS):
                while url not in self._announced:
                    self._announcement.clear()
                    await self._announcement.wait()
        except TimeoutError:
            return True
        self._announced.remove(url)
        return request.endpoint in self._forms

    async def _question(self, request: PageRequest) -> Held | None:
        """None for a request that only reads."""
        typed = self.typed
        is_telling = await asyncio.to_thread(typed.is_shown_by, request) if typed else False
        if request.writes:
            is_form = request.is_navigation or is_telling
            return Held(request, lambda: write_effect(request, is_form, self._charset), is_telling)
        if await self._is_get_form(request):
            reason = tr("It submits a form.")
        elif is_telling:
            reason = tr("It sends what the assistant typed.")
        elif bool(typed) and await asyncio.to_thread(typed.could_hide_in, request):
            reason = tr("A script made this request, and could have hidden in it what the assistant typed.")
        else:
            return None
        return Held(request, lambda: query_effect(request, reason, self._charset), is_telling)

    def _take_opening(self, request: PageRequest) -> Opening | None:
        opening, is_typed_in = self.opening, request.is_top and not request.writes and not request.source_host
        if not (opening and is_typed_in and request.url.destination == opening.destination):
            return None
        self.opening = None
        return opening

    def _is_own(self, request: PageRequest, zone: Zone) -> bool:
        if is_own := zone != "public" and request.url.destination.port in self._own_ports:
            self.holding.note(f"Refused, as Yologate's own port: {request.label}")
        return is_own

    def _is_shut_out(self, request: PageRequest, zone: Zone, opening: Opening | None) -> bool:
        if self._is_own(request, zone):
            return True
        may_ask = request.is_top and not request.writes
        if is_shut_out := not (opening or may_ask) and self.places.intrudes(request, zone, self.fetches):
            self.holding.note(f"Refused, as a page may not reach into a private network: {request.label}")
        return is_shut_out

    async def _ask_to_fetch(self, request: PageRequest, reason: str) -> Held | None:
        held = Held(request, lambda: Effect("fetch", request.url.destination.host, reason, text=str(request.url)))
        return held if await self.holding.hold(held) else None

    async def admit(self, request: PageRequest) -> Passage | None:
        """None if it must not leave. Its host's name is not even looked up until it may."""
        if not self.holding.cause and not request.writes:
            return None
        opening, named = self._take_opening(request), zone_of([request.url.destination.host])
        if self._is_shut_out(request, named, opening):
            return None
        passage = Passage(held=None if opening else await self._question(request))
        if passage.held:
            if not await self.holding.hold(passage.held):
                return None
        elif not opening and self.places.carries_out(request, named, self.fetches):
            passage.held = await self._ask_to_fetch(request, tr("A page on this computer could carry data out by it."))
            if not passage.held:
                return None
        admitted = False
        try:
            admitted = await self._find_way(request, opening, passage)
        finally:
            if passage.held and not admitted:
                passage.held.ended.set()
        return passage if admitted else None

    async def _find_way(self, request: PageRequest, opening: Opening | None, passage: Passage) -> bool:
        passage.addresses = await self.upstream.resolve(request.url.destination, request.url.scheme)
        zone = zone_of(passage.addresses or [request.url.destination.host])
        if self._is_shut_out(request, zone, opening):
            return False
        if opening:
            intrudes = zone == "private" and not opening.may_be_private
        else:
            intrudes = self.places.intrudes(request, zone, self.fetches)
        if intrudes:
            if passage.held:
                passage.held.ended.set()
            passage.held = await self._ask_to_fetch(request, tr("It leads into a private network."))
            if not passage.held:
                return False
        passage.sources = {zone, *(() if opening else self.places.sources(request))}
        if self.typed and not passage.held:
            passage.headers = await asyncio.to_thread(self.typed.cleaned, request)
            self.typed.learn(passage.headers["cookie"].encode())
        else:
            self.typed.learn_request(request)
        self.places.note(request, zone)
        if request.is_top:
            self._history.append(str(request.url))
            self.holding.leave_page()
        return True

    async def admit_message(self, message: PageRequest) -> Held | None:
        held = await self._question(message)
        return held if held and await self.holding.hold(held) else None

    def see_answer(self, request: PageRequest, passage: Passage, status: int, location: str) -> None:
        if location and 300 <= status < 400:
            with contextlib.suppress(ValueError):
                self.places.note_redirect(str(Url.parse(urljoin(str(request.url), location))), passage.sources)
        if passage.held:
            self.holding.note(f"Sent with the user's yes: {request.label} (HTTP {status})")
        elif request.is_top and status >= 400:
            self.holding.note(f"HTTP {status}: {request.label}")
