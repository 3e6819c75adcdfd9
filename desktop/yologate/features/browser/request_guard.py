"""Judges each request of one conversation's pages: it goes, waits for a yes, or is dropped."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from urllib.parse import urljoin

from msgspec.structs import replace

from yologate.features.browser.current_action import CurrentAction
from yologate.features.browser.held_requests import HeldRequest, HeldRequests
from yologate.features.browser.network_zones import NetworkZones
from yologate.features.browser.page_request import PageRequest, query_effect, write_effect
from yologate.features.browser.typed_text import TypedText
from yologate.network.addresses import Zone, is_own_port, zone_of
from yologate.network.destination import Destination, Url
from yologate.network.upstream import Upstream
from yologate.protocol.effects import Effect
from yologate.protocol.tool_services import FetchPolicy
from yologate.text.formatting import one_line
from yologate.text.translation import tr

ANNOUNCE_SECONDS = 5
MAX_QUOTED = 300


@dataclass(frozen=True)
class Opening:
    """An address that the assistant opens, which the door has judged."""

    destination: Destination
    may_be_private: bool


@dataclass
class AllowedRequest:
    """Leave for one request to go."""

    addresses: list[str] = field(default_factory=list)
    # In place of the page's own. An empty one is left out.
    headers: dict[str, str] = field(default_factory=dict)
    # The yes that it needed.
    held: HeldRequest | None = None
    sources: set[Zone] = field(default_factory=set)


def _confirmation(gesture: CurrentAction) -> str:
    asked = one_line(gesture.confirmed, MAX_QUOTED)
    return asked and tr("The page asked “{question}”, and was told OK.", question=asked)


def _place_of(request: PageRequest) -> str:
    """A page is not the same place as the form that it sends to itself."""
    return request.endpoint + "?" * ("?" in request.url.path)


class RequestGuard:
    def __init__(self, upstream: Upstream, fetches: FetchPolicy, own_ports: Collection[int]) -> None:
        self.upstream, self.fetches, self._own_ports = upstream, fetches, own_ports
        self.holding, self.typed, self.places = HeldRequests(), TypedText(), NetworkZones()
        self.opening: Opening | None = None
        self.gesture = CurrentAction()
        # What the assistant has put into the open page, and not yet sent.
        self.is_filled_in = self.has_typed_password = False
        # The hosts that it has signed in to with the user's yes, until the profile has them.
        self.signed_in: set[str] = set()
        # For each file given to a page, a piece by which it is known in a body, and how it is shown.
        self.uploads: dict[bytes, str] = {}
        # Where a GET was refused, which opening its address must not get round.
        self._refused: set[str] = set()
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
        if not request.is_navigation or "?" not in url or url == self.gesture.link:
            return False
        if self.is_going_back and url in self._history:
            return False
        has_fields = self.is_filled_in or self.gesture.words
        if request.is_top and has_fields and self.holding.cause in ("typing", "acting", "all"):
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

    def _held_write(self, request: PageRequest, is_telling: bool) -> HeldRequest:
        gesture, is_meant = self.gesture, self.gesture.acts and not request.is_beacon
        is_form = request.is_navigation or is_telling or (is_meant and bool(self.typed or gesture.words))
        signs_in, uploads = is_meant and self.has_typed_password, self.uploads.copy()

        def effect() -> Effect:
            made = write_effect(request, is_form, self._charset)
            files = [shown for piece, shown in uploads.items() if piece in request.body]
            stays = tr("If it signs in, the browser stays signed in there.") if signs_in else ""
            reason = " ".join(filter(None, [made.reason, _confirmation(gesture), stays]))
            return replace(made, reason=reason, text="\n".join(filter(None, [*files, made.text])))

        return HeldRequest(request, effect, is_telling, signs_in=signs_in)

    def _held_get(self, request: PageRequest, reason: str, is_telling: bool = False) -> HeldRequest | None:
        return (
            HeldRequest(request, lambda: query_effect(request, reason, self._charset), is_telling) if reason else None
        )

    async def _why_get_asks(self, request: PageRequest, is_telling: bool) -> str:
        gesture, typed = self.gesture, self.typed
        if not self.places.is_redirected(request):
            if gesture.confirmed and (request.is_navigation or request.is_scripted):
                return _confirmation(gesture)
            if gesture.is_sent_by(request) or await self._is_get_form(request):
                return tr("It submits a form.")
            if request.says_it_deletes:
                return tr("Its address says that it deletes something.")
        if is_telling:
            return tr("It sends what the assistant typed.")
        if bool(typed) and await asyncio.to_thread(typed.could_hide_in, request):
            return tr("A script made this request, and could have hidden in it what the assistant typed.")
        return ""

    async def _question(self, request: PageRequest) -> HeldRequest | None:
        """None for a request that only reads."""
        is_telling = await asyncio.to_thread(self.typed.is_shown_by, request) if self.typed else False
        if request.writes:
            return self._held_write(request, is_telling)
        return self._held_get(request, await self._why_get_asks(request, is_telling), is_telling)

    def _question_of_opening(self, request: PageRequest) -> HeldRequest | None:
        if request.says_it_deletes:
            return self._held_get(request, tr("Its address says that it deletes something."))
        return self._held_get(request, tr("It submits a form.") if _place_of(request) in self._refused else "")

    def let_go(self, held: HeldRequest, effect: Effect) -> None:
        """The user has said yes. What the page loads next is no part of the form."""
        request = held.request
        if effect.kind != "fetch":
            sent = " ".join([effect.target, effect.text, *(value for _, value in effect.fields)])
            is_form = request.is_top or (self.gesture.acts and not held.is_incidental)
            self.typed.release(sent, is_form)
            self.is_filled_in &= not is_form
        if request.is_navigation and request.endpoint in self._forms:
            self._forms.remove(request.endpoint)
        if not request.is_beacon:
            self.gesture = CurrentAction(acts=self.gesture.acts)
        if held.signs_in:
            self.signed_in |= {request.url.destination.host, request.source_host} - {""}
            self.has_typed_password = False
        held.decide(True)

    def _take_opening(self, request: PageRequest) -> Opening | None:
        opening, is_typed_in = self.opening, request.is_top and not request.writes and not request.source_host
        if not (opening and is_typed_in and request.url.destination == opening.destination):
            return None
        self.opening = None
        return opening

    def _is_shut_out(self, request: PageRequest, hosts: list[str], opening: Opening | None) -> bool:
        if any(is_own_port(host, request.url.destination.port, self._own_ports) for host in hosts):
            self.holding.note(f"Refused, as Yologate's own port: {request.label}")
            return True
        may_ask = request.is_top and not request.writes
        if is_shut_out := not (opening or may_ask) and self.places.intrudes(request, zone_of(*hosts), self.fetches):
            self.holding.note(f"Refused, as a page may not reach into a private network: {request.label}")
        return is_shut_out

    async def _ask_to_fetch(self, request: PageRequest, reason: str) -> HeldRequest | None:
        held = HeldRequest(
            request, lambda: Effect("fetch", request.url.destination.host, reason, text=str(request.url))
        )
        return held if await self.holding.hold(held) else None

    async def admit(self, request: PageRequest) -> AllowedRequest | None:
        """None if it must not leave. Its host's name is not even looked up until it may."""
        if not self.holding.cause and not request.writes:
            return None
        opening, host = self._take_opening(request), request.url.destination.host
        if self._is_shut_out(request, [host], opening):
            return None
        passage = AllowedRequest(held=self._question_of_opening(request) if opening else await self._question(request))
        if passage.held:
            if not await self.holding.hold(passage.held):
                if request.is_top and not request.writes:
                    self._refused.add(_place_of(request))
                return None
            self._refused.discard(_place_of(request))
        elif not opening and self.places.carries_out(request, zone_of(host), self.fetches):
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

    async def _find_way(self, request: PageRequest, opening: Opening | None, passage: AllowedRequest) -> bool:
        passage.addresses = await self.upstream.resolve(request.url.destination, request.url.scheme)
        hosts = passage.addresses or [request.url.destination.host]
        if self._is_shut_out(request, hosts, opening):
            return False
        zone = zone_of(*hosts)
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
            self.gesture, self.is_filled_in, self.has_typed_password = CurrentAction(), False, False
        return True

    async def admit_message(self, message: PageRequest) -> HeldRequest | None:
        held = await self._question(message)
        return held if held and await self.holding.hold(held) else None

    def see_answer(self, request: PageRequest, passage: AllowedRequest, status: int, location: str) -> None:
        if location and 300 <= status < 400:
            with contextlib.suppress(ValueError):
                self.places.note_redirect(str(Url.parse(urljoin(str(request.url), location))), passage.sources)
        if passage.held:
            passage.held.status = status
        elif request.is_top and status >= 400:
            self.holding.note(f"HTTP {status}: {request.label}")
