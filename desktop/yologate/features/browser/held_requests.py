"""The requests that wait for a yes, and those that are dropped without a question."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from yologate.features.browser.page_request import PageRequest
from yologate.protocol.effects import Effect

# What the assistant last did to the page: "" outside a turn, and "all" once it wants every request put to the user.
Cause = Literal["", "looking", "typing", "acting", "all"]

MAX_HELD = 20
MAX_HELD_BYTES = 128_000_000
MAX_NOTES = 200
# How long a request waits for others of the same action. A beacon often comes before the request that matters.
GATHER_SECONDS, BEACON_SECONDS = 0.1, 0.6


@dataclass(eq=False)
class HeldRequest:
    request: PageRequest
    effect: Callable[[], Effect]
    # It has what was typed.
    shows_typed_text: bool = False
    answer: "asyncio.Future[bool]" = field(default_factory=lambda: asyncio.get_running_loop().create_future())
    # It has a password that was typed, so the site's cookies are to be kept.
    signs_in: bool = False
    # Of the server's answer, once there is one.
    status: int = 0
    # Set once it has been answered by the server, or has failed.
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    def decide(self, answer: bool) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)

    @property
    def is_incidental(self) -> bool:
        """The page can do without it when it is leaving anyway."""
        return not self.request.is_navigation and (self.request.is_beacon or not self.request.writes)


class HeldRequests:
    def __init__(self) -> None:
        self.cause: Cause = ""
        # An action is under way, as opposed to having ended a while ago.
        self.is_acting = False
        self.arrived = asyncio.Event()
        self._waiting: list[HeldRequest] = []
        # What pages have sent by themselves, and so is not taken for the work of an action.
        self._unprompted: set[str] = set()
        self._dropped: Counter[str] = Counter()
        self._notes: Counter[str] = Counter()

    def note(self, text: str) -> None:
        if len(self._notes) < MAX_NOTES:
            self._notes[text] += 1

    def drop(self, request: PageRequest) -> None:
        if len(self._dropped) < MAX_NOTES:
            self._dropped[request.label] += 1

    def report(self) -> list[str]:
        """For the model: what has happened since the last report."""
        lines = list(self._notes)[:10]
        if self._dropped:
            some = ", ".join(label for label, _ in self._dropped.most_common(5))
            lines.append(
                f"Not sent ({self._dropped.total()}): {some}. If the page cannot work without them, "
                "repeat the call with ask=true."
            )
        self._notes.clear()
        self._dropped.clear()
        return lines

    def _is_worth_asking(self, held: HeldRequest) -> bool:
        request = held.request
        if not self.cause or request.is_analytics:
            return False
        if request.is_top or self.cause == "all":
            return True
        if self.cause == "looking":
            if len(self._unprompted) < MAX_NOTES:
                self._unprompted.add(request.endpoint)
            return False
        may_be_ours = not request.is_beacon and (self.is_acting or held.shows_typed_text)
        if request.endpoint in self._unprompted and not may_be_ours:
            return False
        # Suggestions and checks as one types are no part of the form.
        return self.cause == "acting" or request.is_navigation or (request.writes and held.shows_typed_text)

    async def hold(self, held: HeldRequest) -> bool:
        size = sum(len(it.request.body) for it in (*self._waiting, held))
        if not self._is_worth_asking(held) or len(self._waiting) >= MAX_HELD or size > MAX_HELD_BYTES:
            self.drop(held.request)
            return False
        self._waiting.append(held)
        self.arrived.set()
        return await held.answer

    def _drop_where(self, is_dropped: Callable[[HeldRequest], bool]) -> None:
        for held in list(filter(is_dropped, self._waiting)):
            self._waiting.remove(held)
            self.drop(held.request)
            held.decide(False)
        if not self._waiting:
            self.arrived.clear()

    def drop_all(self, cause: Cause) -> None:
        self.cause = cause
        self._drop_where(lambda _: True)

    def act(self) -> None:
        if self.cause == "typing":
            self.cause = "acting"

    def leave_page(self) -> None:
        """What the next page sends as it loads is nobody's doing."""
        if self.cause in ("typing", "acting"):
            self.cause = "looking"
            self._drop_where(lambda held: held.is_incidental)

    async def take(self) -> list[HeldRequest]:
        """Those for one question. The taker must decide each."""
        await asyncio.sleep(GATHER_SECONDS)
        if self._waiting and all(held.is_incidental for held in self._waiting):
            await asyncio.sleep(BEACON_SECONDS)
        if any(held.request.is_top for held in self._waiting):
            self._drop_where(lambda held: held.is_incidental)
        taken, self._waiting = self._waiting, []
        self.arrived.clear()
        return taken
