"""One call of a browser tool: runs its operation, asks about the requests that follow, and reads the page."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Sequence
from http import HTTPStatus
from urllib.parse import urlsplit

from msgspec.structs import replace
from playwright.async_api import Error
from playwright.async_api import TimeoutError as NoReactionError

from yologate.features.browser.chromium import first_line
from yologate.features.browser.current_action import CurrentAction
from yologate.features.browser.held_requests import HeldRequest
from yologate.features.browser.operation import BrowserOperation
from yologate.features.browser.page_actions import PageActions
from yologate.features.browser.page_outline import outline
from yologate.features.browser.tabs import PAGE_SECONDS, Tabs
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.protocol.model import Picture
from yologate.text.translation import tr
from yologate.tools.fetch import one_page
from yologate.tools.outgoing_data import trusted_links
from yologate.tools.tool import Action, ToolOutcome

# Between two questions. The time that the user takes does not count.
STEP_SECONDS = 90
# A click that has changed nothing may have set a timer.
LATE_SECONDS = 1


class BrowserCall:
    def __init__(self, tabs: Tabs, operation: BrowserOperation, max_characters: int) -> None:
        self._max_characters = max_characters
        self._tabs, self._operation, self._held_requests = tabs, operation, tabs.guard.held_requests
        self._running: asyncio.Task[str] | None = None
        self._asked: list[HeldRequest] = []
        self._sent: list[HeldRequest] = []
        self._seen: Counter[Effect] = Counter()
        self._has_ended = False

    async def begin(self) -> ToolOutcome | Action:
        # What the page that is left still wants to send is of no more use.
        if self._operation.cause == "looking" or not self._held_requests.cause:
            self._held_requests.drop_all("looking")
        return await self._step()

    def _end(self) -> None:
        self._has_ended, self._held_requests.is_acting = True, False
        if self._held_requests.cause == "all":
            self._held_requests.cause = "acting"
        if self._running:
            self._running.cancel()

    def abort(self) -> None:
        """Nothing that is held leaves, nor does the page's next try."""
        if not self._has_ended:
            for held in self._asked:
                held.decide(False)
            self._held_requests.drop_all("looking")
            self._end()

    async def _step(self) -> ToolOutcome | Action:
        try:
            async with asyncio.timeout(STEP_SECONDS):
                while (result := await self._advance()) is None:
                    pass
                return result
        except BaseException as error:
            self.abort()
            if not isinstance(error, Exception):
                raise
            return ToolOutcome("\n".join([await self._explain(error), *self._report()]), failed=True)

    def _report(self) -> list[str]:
        sent = (
            f"Sent with the user's yes: {it.request.label} "
            + (f"(HTTP {it.status})" if it.status else "(no answer came, so it may or may not have arrived)")
            for it in self._sent
        )
        return [*sent, *self._held_requests.report()]

    def _has_failed(self) -> bool:
        """So that the calls after it, such as telling others that it is done, do not run. A retry counts instead."""
        last = {it.request.label: it.status for it in self._sent if not it.request.is_beacon}
        return not all(0 < status < HTTPStatus.BAD_REQUEST for status in last.values())

    async def _explain(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            for page in self._tabs.pages:
                await self._tabs.close_page(page)
            return tr("The page does not answer, so it was closed.")
        if isinstance(error, YologateError):
            return str(error)
        if not self._tabs.pages or not await self._tabs.is_alive():
            return tr("No page is open. Open one first.")
        if isinstance(error, NoReactionError):
            return tr("The control does not react. It may be hidden, covered or disabled.")
        return first_line(error)

    async def _advance(self) -> ToolOutcome | Action | None:
        # Chromium answers nothing about a tab while its navigation is held, so a question always comes first.
        if not self._held_requests.arrived.is_set():
            looking = asyncio.create_task(self._run_and_read())
            arrival = asyncio.create_task(self._held_requests.arrived.wait())
            try:
                await asyncio.wait([looking, arrival], return_when=asyncio.FIRST_COMPLETED)
            finally:
                looking.cancel()
                arrival.cancel()
            if looking.done() and not self._held_requests.arrived.is_set():
                return self._outcome(*looking.result())
            looking.add_done_callback(lambda it: it.cancelled() or it.exception())
        if not (taken := await self._held_requests.take()):
            return None
        self._asked = taken
        return self._question(taken, await asyncio.to_thread(lambda: [self._numbered(it.effect()) for it in taken]))

    def _question(self, asked: Sequence[HeldRequest], effects: Sequence[Effect]) -> Action:
        async def release() -> ToolOutcome | Action:
            for held, effect in zip(asked, effects, strict=True):
                self._tabs.guard.approve(held, effect)
            self._sent += asked
            return await self._step()

        return Action(release, effects, discard=self.abort)

    def _numbered(self, effect: Effect) -> Effect:
        """The approval pipeline would take the same request, sent again, for the one that has its yes."""
        self._seen[effect] += 1
        count = self._seen[effect]
        return effect if count == 1 else replace(effect, source=tr("Once more (number {count})", count=count))

    async def _run_operation(self) -> str:
        """Gives why it failed, if it did."""
        operation, held_requests, asked_before = self._operation, self._held_requests, self._asked
        held_requests.cause = "all" if operation.ask else operation.cause or held_requests.cause
        if operation.cause:
            held_requests.is_acting, self._tabs.guard.action = True, CurrentAction()
        try:
            await operation.run(PageActions(self._tabs))
        except Exception as error:
            # Playwright's clock runs on while the user thinks about what the operation has caused.
            if not (isinstance(error, NoReactionError) and self._asked is not asked_before):
                return await self._explain(error)
        return ""

    async def _run_and_read(self) -> tuple[str, list[str], list[Picture]]:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(PAGE_SECONDS):
                for held in self._asked:
                    await held.ended.wait()
        self._running = self._running or asyncio.create_task(self._run_operation())
        if fault := await asyncio.shield(self._running):
            raise YologateError(fault)
        # It fails if the page goes on to another at that moment.
        with contextlib.suppress(Error):
            seen = await self._read()
            has_acted = self._held_requests.cause == "acting" and self._operation.cause
            if self._asked or not has_acted or seen[1] != self._tabs.shown:
                return seen
            await asyncio.sleep(LATE_SECONDS)
        return await self._read()

    async def _read(self) -> tuple[str, list[str], list[Picture]]:
        await self._tabs.settle()
        page = self._tabs.page
        title = await page.title()
        if self._operation.shows == "picture":
            return title, [], [Picture("image/jpeg", await page.screenshot(type="jpeg", quality=80))]
        return title, await asyncio.to_thread(outline, await self._tabs.read(), page.url), []

    def _outcome(self, title: str, lines: list[str], pictures: list[Picture]) -> ToolOutcome:
        self._end()
        tabs, operation, url = self._tabs, self._operation, self._tabs.page.url
        pop_up = " (a pop-up; browser_back closes it)" if tabs.pages[1:] else ""
        heading = f"{title[:200]} <{url[:500]}>".strip() + pop_up
        complaints = tabs.guard.action.complaints if operation.cause and lines == tabs.shown else ()
        if not pictures:
            before, tabs.shown = tabs.shown, lines
            lines = _changes(before, lines) if operation.shows == "changes" else lines
        text = one_page("\n".join(lines), operation.page, self._max_characters, "browser_read")
        guard, host, from_site = tabs.guard, urlsplit(url).hostname or "", trusted_links(url)
        # A page can show what was typed as an address.
        is_trusted = url.startswith("http") and not guard.typed and not guard.zones.is_loopback(host)
        unsent = [f"The form was not sent. {complaint}" for complaint in complaints[:10]]
        return ToolOutcome(
            "\n".join([*self._report(), *unsent, heading, text]).strip(),
            failed=bool(unsent) or self._has_failed(),
            gives=from_site if is_trusted else None,
            pictures=pictures,
        )


def _changes(before: Sequence[str], after: list[str]) -> list[str]:
    """The whole page, unless most of it is as it was."""
    old, new = Counter(before), Counter(after)
    came, went = list((new - old).elements()), list((old - new).elements())
    is_reordered = not came and not went and list(before) != after
    if is_reordered or 2 * max(len(came), len(went)) > len(after):
        return after
    gone = [f"(gone: {line[:60]})" for line in went] if len(went) > len(came) else []
    return ["Only these lines changed:", *came, *gone] if came or went else ["Nothing on the page changed."]
