"""What the assistant can do to a page. Whatever requests follow are the guard's to judge."""

import contextlib
import mimetypes
from urllib.parse import urlsplit

import msgspec
import yarl
from playwright.async_api import Error, Locator
from playwright.async_api import TimeoutError as NoReactionError

from yologate.features.browser.chromium import first_line
from yologate.features.browser.current_action import READ_ACTION, CurrentAction
from yologate.features.browser.page_outline import MAX_OPTIONS, REFERENCE, plain_label, reference_of
from yologate.features.browser.request_guard import OpenedAddress
from yologate.features.browser.tabs import Tabs
from yologate.network.destination import Url
from yologate.protocol.errors import YologateError
from yologate.text.formatting import size_text
from yologate.text.translation import tr

WAIT_SECONDS = 30
PIECE_BYTES = 4096

# Fields that take one shape of text, whatever they show.
_SHAPES = {
    "date": "2027-01-31",
    "time": "17:30",
    "datetime-local": "2027-01-31T17:30",
    "month": "2027-01",
    "week": "2027-W05",
    "number": "1200.5",
}


def parse_url(url: str) -> Url:
    try:
        return Url.parse(str(yarl.URL(url)))
    except ValueError as error:
        raise YologateError(tr("{url} is not an http or https address.", url=url)) from error


class PageActions:
    def __init__(self, tabs: Tabs) -> None:
        self._tabs, self._guard = tabs, tabs.guard

    async def _find(self, control: str) -> Locator:
        page, reference = self._tabs.page, control.strip().strip("[]")
        if not REFERENCE.fullmatch(reference):
            reference = reference_of(await page.aria_snapshot_json(mode="ai"), control)
        found = page.locator(f"aria-ref={reference}")
        with contextlib.suppress(Error):
            if await found.count():
                return found
        raise YologateError(tr("The page has no control “{label}”. Read it, and give a reference.", label=control))

    def _note_typed(self, text: str) -> None:
        self._guard.is_filled_in = True
        hosts = (urlsplit(frame.url).hostname or "" for page in self._tabs.pages for frame in page.frames)
        self._guard.typed.add(text, (host.removesuffix(".") for host in hosts))

    async def open(self, url: str, may_be_private: bool) -> None:
        destination, page = parse_url(url).destination, await self._tabs.only_page()
        self._tabs.shown = []
        opened = self._guard.opened_address = OpenedAddress(destination, may_be_private)
        try:
            await page.goto(url, wait_until="commit", timeout=0)
        except Error as error:
            if "Download is starting" in str(error):
                return
            if "ERR_ABORTED" not in str(error):
                # Its error page is still on the way, and would cut the next navigation short.
                await self._tabs.close_page(page)
            cause = first_line(error).partition(" at ")[0]
            raise YologateError(tr("The request to {url} failed: {cause}", url=url, cause=cause)) from error
        finally:
            if self._guard.opened_address is opened:
                self._guard.opened_address = None

    async def wait_for(self, text: str) -> None:
        if text:
            with contextlib.suppress(Error):
                await self._tabs.page.get_by_text(text).first.wait_for(timeout=WAIT_SECONDS * 1000)

    async def _begin_action(self, found: Locator, is_enter: bool) -> CurrentAction:
        action = msgspec.convert(await found.evaluate(READ_ACTION, is_enter), CurrentAction)
        if action.link.startswith("http"):
            action.link = str(Url.parse(action.link))
        elif action.link and not action.link.startswith(("javascript:", "blob:", "data:", "about:")):
            raise YologateError(tr("{url} is not an http or https address.", url=action.link))
        action.acts, self._guard.action = True, action
        self._guard.is_filled_in |= action.chooses
        return action

    async def click(self, control: str) -> None:
        found = await self._find(control)
        if (await self._begin_action(found, is_enter=False)).is_drawn_over:
            await found.evaluate("it => it.click()")
        else:
            await found.click(no_wait_after=True)

    async def type(self, control: str, text: str, enter: bool) -> None:
        found = await self._find(control)
        # A handle stays good when the page takes the field away as it is typed into.
        field = await found.element_handle()
        kind = (await field.get_attribute("type") or "").lower()
        self._note_typed(text)
        self._guard.has_typed_password |= kind == "password"
        try:
            await found.fill(text)
            is_taken = kind not in _SHAPES or not text.strip() or bool(await field.input_value())
        except Error as error:
            if "Element is not an" in str(error):
                raise YologateError(tr("“{label}” is not a field that takes text.", label=control)) from error
            if kind not in _SHAPES or isinstance(error, NoReactionError):
                raise
            is_taken = False
        if not is_taken:
            raise YologateError(tr("“{label}” takes only text such as {shape}.", label=control, shape=_SHAPES[kind]))
        if enter:
            await self._begin_action(found, is_enter=True)
            self._guard.held_requests.act()
            await found.press("Enter", no_wait_after=True)
        else:
            # Older pages listen for keys. It fails if the page has gone on to another.
            with contextlib.suppress(Error):
                await field.dispatch_event("keyup")

    async def choose(self, control: str, option: str) -> None:
        found = await self._find(control)
        options = await found.evaluate("it => [...(it.control ?? it).options ?? []].map(it => [it.label, it.value])")
        if not options:
            raise YologateError(tr("“{label}” is no plain list. Click it, and then its option.", label=control))
        wanted = plain_label(option)
        fitting = [at for side in (0, 1) for at, it in enumerate(options) if plain_label(it[side]) == wanted]
        if not fitting:
            alike = [label for label, _ in options if wanted in plain_label(label)] or [it[0] for it in options]
            some = " | ".join(alike[:MAX_OPTIONS])
            raise YologateError(tr("There is no option “{option}”. It has: {options}", option=option, options=some))
        self._guard.is_filled_in = True
        await found.select_option(index=fitting[0])

    async def upload(self, control: str, name: str, data: bytes, shown: str) -> None:
        found = await self._find(control)
        self._note_typed(name)
        if piece := data[len(data) // 2 :][:PIECE_BYTES]:
            self._guard.uploads[piece] = tr("The file {path}, {size}", path=shown, size=size_text(len(data)))
        async with self._tabs.page.expect_file_chooser() as opened:
            await found.click(no_wait_after=True)
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        await (await opened.value).set_files({"name": name, "mimeType": kind, "buffer": data})

    async def press(self, key: str) -> None:
        focused = self._tabs.page.locator(":focus").last
        if key.endswith(("Enter", "Space")) and await focused.count():
            await self._begin_action(focused, is_enter=key != "Space")
        else:
            # The keys may be in a frame, or move a choice.
            self._guard.action.acts = self._guard.is_filled_in = True
        await self._tabs.page.keyboard.press(key)

    async def back(self) -> None:
        page = self._tabs.page
        if len(self._tabs.pages) > 1 and await page.evaluate("history.length") < 2:
            await page.close()
            return
        self._guard.is_going_back = True
        try:
            await page.go_back(wait_until="commit", timeout=0)
        except Error as error:
            if "ERR_CACHE_MISS" not in str(error):
                raise
            raise YologateError(tr("The page before was the answer to a form, which is not sent again.")) from error
        finally:
            self._guard.is_going_back = False
