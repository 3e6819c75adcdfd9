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
class OpenedAddress:
    """An address that the assistant opens, which has been judged as a fetch."""

    destination: Destination
    may_be_private: bool


@dataclass
class AllowedRequest:
    """How a request that may go is to be sent."""

    addresses: list[str] = field(default_factory=list)
    # In place of the page's own. An empty one is left out.
    headers: dict[str, str] = field(default_factory=dict)
    # The yes that it needed.
    held: HeldRequest | None = None
    sources: set[Zone] = field(default_factory=set)


def _confirmation(action: CurrentAction) -> str:
    asked = one_line(action.confirmed, MAX_QUOTED)
    return asked and tr("The page asked “{question}”, and was told OK.", question=asked)


def _refusal_key(request: PageRequest) -> str:
    """A page differs from the GET form that it sends to itself."""
    return request.endpoint + "?" * ("?" in request.url.path)


class RequestGuard:
    def __init__(self, upstream: Upstream, fetches: FetchPolicy, own_ports: Collection[int]) -> None:
        self.upstream, self.fetches, self._own_ports = upstream, fetches, own_ports
        self.held_requests, self.typed, self.zones = HeldRequests(), TypedText(), NetworkZones()
        self.opened_address: OpenedAddress | None = None
        self.action = CurrentAction()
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

    def note_form(self, action: object = "", charset: object = "", *_: object) -> None:
        """A page can call this too, which only adds a question."""
        self._forms.append(str(action).partition("?")[0].partition("#")[0])
        self._charset = str(charset)

    def note_navigation(self, url: str) -> None:
        with contextlib.suppress(ValueError):
            self._announced.append(str(Url.parse(url)))
        self._announcement.set()

    async def _is_get_form(self, request: PageRequest) -> bool:
        """On the wire it is a link with a query."""
        url = str(request.url)
        if not request.is_navigation or "?" not in url or url == self.action.link:
            return False
        if self.is_going_back and url in self._history:
            return False
        has_fields = self.is_filled_in or self.action.words
        if request.is_top and has_fields and self.held_requests.cause in ("typing", "acting", "all"):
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

    def _held_write(self, request: PageRequest, shows_typed_text: bool) -> HeldRequest:
        action, is_intended = self.action, self.action.acts and not request.is_beacon
        is_form = request.is_navigation or shows_typed_text or (is_intended and bool(self.typed or action.words))
        signs_in, uploads = is_intended and self.has_typed_password, self.uploads.copy()

        def effect() -> Effect:
            made = write_effect(request, is_form, self._charset)
            files = [shown for piece, shown in uploads.items() if piece in request.body]
            stays = tr("If it signs in, the browser stays signed in there.") if signs_in else ""
            reason = " ".join(filter(None, [made.reason, _confirmation(action), stays]))
            return replace(made, reason=reason, text="\n".join(filter(None, [*files, made.text])))

        return HeldRequest(request, effect, shows_typed_text, signs_in=signs_in)

    def _held_get(self, request: PageRequest, reason: str, shows_typed_text: bool = False) -> HeldRequest | None:
        if not reason:
            return None
        return HeldRequest(request, lambda: query_effect(request, reason, self._charset), shows_typed_text)

    async def _why_get_asks(self, request: PageRequest, shows_typed_text: bool) -> str:
        action, typed = self.action, self.typed
        if not self.zones.is_redirected(request):
            if action.confirmed and (request.is_navigation or request.is_scripted):
                return _confirmation(action)
            if action.is_sent_by(request) or await self._is_get_form(request):
                return tr("It submits a form.")
            if request.says_it_deletes:
                return tr("Its address says that it deletes something.")
        if shows_typed_text:
            return tr("It sends what the assistant typed.")
        if bool(typed) and await asyncio.to_thread(typed.could_hide_in, request):
            return tr("A script made this request, and could have hidden in it what the assistant typed.")
        return ""

    async def _question(self, request: PageRequest) -> HeldRequest | None:
        """None for a request that only reads."""
        shows_typed_text = await asyncio.to_thread(self.typed.is_shown_by, request) if self.typed else False
        if request.writes:
            return self._held_write(request, shows_typed_text)
        return self._held_get(request, await self._why_get_asks(request, shows_typed_text), shows_typed_text)

    def _question_for_opened(self, request: PageRequest) -> HeldRequest | None:
        if request.says_it_deletes:
            return self._held_get(request, tr("Its address says that it deletes something."))
        return self._held_get(request, tr("It submits a form.") if _refusal_key(request) in self._refused else "")

    def approve(self, held: HeldRequest, effect: Effect) -> None:
        """The user has said yes. What the page loads next is no part of the form."""
        request = held.request
        if effect.kind != "fetch":
            sent = " ".join([effect.target, effect.text, *(value for _, value in effect.fields)])
            is_form = request.is_top or (self.action.acts and not held.is_incidental)
            self.typed.release(sent, is_form)
            self.is_filled_in &= not is_form
        if request.is_navigation and request.endpoint in self._forms:
            self._forms.remove(request.endpoint)
        if not request.is_beacon:
            self.action = CurrentAction(acts=self.action.acts)
        if held.signs_in:
            self.signed_in |= {request.url.destination.host, request.source_host} - {""}
            self.has_typed_password = False
        held.decide(True)

    def _take_opened(self, request: PageRequest) -> OpenedAddress | None:
        opened, is_typed_in = self.opened_address, request.is_top and not request.writes and not request.source_host
        if not (opened and is_typed_in and request.url.destination == opened.destination):
            return None
        self.opened_address = None
        return opened

    def _is_forbidden(self, request: PageRequest, hosts: list[str], opened: OpenedAddress | None) -> bool:
        if any(is_own_port(host, request.url.destination.port, self._own_ports) for host in hosts):
            self.held_requests.note(f"Refused, as Yologate's own port: {request.label}")
            return True
        may_ask = request.is_top and not request.writes
        if is_forbidden := not (opened or may_ask) and self.zones.intrudes(request, zone_of(*hosts), self.fetches):
            self.held_requests.note(f"Refused, as a page may not reach into a private network: {request.label}")
        return is_forbidden

    async def _ask_to_fetch(self, request: PageRequest, reason: str) -> HeldRequest | None:
        effect = Effect("fetch", request.url.destination.host, reason, text=str(request.url))
        held = HeldRequest(request, lambda: effect)
        return held if await self.held_requests.hold(held) else None

    async def admit(self, request: PageRequest) -> AllowedRequest | None:
        """None if it must not leave. Its host's name is not even looked up until it may."""
        if not self.held_requests.cause and not request.writes:
            return None
        opened, host = self._take_opened(request), request.url.destination.host
        if self._is_forbidden(request, [host], opened):
            return None
        allowed = AllowedRequest(held=self._question_for_opened(request) if opened else await self._question(request))
        if allowed.held:
            if not await self.held_requests.hold(allowed.held):
                if request.is_top and not request.writes:
                    self._refused.add(_refusal_key(request))
                return None
            self._refused.discard(_refusal_key(request))
        elif not opened and self.zones.could_leak(request, zone_of(host), self.fetches):
            allowed.held = await self._ask_to_fetch(request, tr("A page on this computer could carry data out by it."))
            if not allowed.held:
                return None
        admitted = False
        try:
            admitted = await self._check_addresses(request, opened, allowed)
        finally:
            if allowed.held and not admitted:
                allowed.held.ended.set()
        return allowed if admitted else None

    async def _check_addresses(
        self, request: PageRequest, opened: OpenedAddress | None, allowed: AllowedRequest
    ) -> bool:
        allowed.addresses = await self.upstream.resolve(request.url.destination, request.url.scheme)
        hosts = allowed.addresses or [request.url.destination.host]
        if self._is_forbidden(request, hosts, opened):
            return False
        zone = zone_of(*hosts)
        if opened:
            intrudes = zone == "private" and not opened.may_be_private
        else:
            intrudes = self.zones.intrudes(request, zone, self.fetches)
        if intrudes:
            if allowed.held:
                allowed.held.ended.set()
            allowed.held = await self._ask_to_fetch(request, tr("It leads into a private network."))
            if not allowed.held:
                return False
        allowed.sources = {zone, *(() if opened else self.zones.sources(request))}
        if self.typed and not allowed.held:
            allowed.headers = await asyncio.to_thread(self.typed.cleaned, request)
            self.typed.learn(allowed.headers["cookie"].encode())
        else:
            self.typed.learn_request(request)
        self.zones.note(request, zone)
        if request.is_top:
            self._history.append(str(request.url))
            self.held_requests.leave_page()
            self.action, self.is_filled_in, self.has_typed_password = CurrentAction(), False, False
        return True

    async def admit_message(self, message: PageRequest) -> HeldRequest | None:
        held = await self._question(message)
        return held if held and await self.held_requests.hold(held) else None

    def note_response(self, request: PageRequest, allowed: AllowedRequest, status: int, location: str) -> None:
        if location and 300 <= status < 400:
            with contextlib.suppress(ValueError):
                self.zones.note_redirect(str(Url.parse(urljoin(str(request.url), location))), allowed.sources)
        if allowed.held:
            allowed.held.status = status
        elif request.is_top and status >= 400:
            self.held_requests.note(f"HTTP {status}: {request.label}")
