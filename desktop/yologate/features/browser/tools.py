"""The browser's tools. None declares what it sends: that is judged when the page really tries to."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from yologate.features.browser.executable import find_browser
from yologate.features.browser.operation import BrowserOperation
from yologate.features.browser.service import BrowserService
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.catalogue import ToolGroup
from yologate.tools.fetch import PageNumber
from yologate.tools.outgoing_data import doubt_about, holds_secret, host_of, is_own, own_port_refusal
from yologate.tools.text_file import read_bytes
from yologate.tools.tool import Action, FileChanges, LiveTool, ToolContext, ToolOutcome
from yologate.tools.write_file import from_content, put, writable

MAX_TYPED = 100_000


def _action(context: ToolContext, operation: BrowserOperation, effects: Sequence[Effect] = ()) -> Action:
    browsing = context.app.service(BrowserService)
    return Action(lambda: browsing.perform(context, operation), effects)


class BrowserOpen(LiveTool, frozen=True):
    """Open a URL and read it. Controls read like [e12 button "Send"]; name one by e12 or by its label. A form or
    other write is held for the user. With `ask`, so are the page's own requests, which are otherwise dropped.
    The user signs in to sites in the settings."""

    name: ClassVar = "browser_open"
    reads_only: ClassVar = True
    url: str
    ask: bool = False

    def propose(self, context: ToolContext) -> Action:
        if is_own(context, self.url):
            return own_port_refusal(self.url)
        reason = doubt_about(context, self.url)
        private = bool(reason) or context.fetches.is_given(self.url)
        operation = BrowserOperation(lambda it: it.open(self.url, private), "looking", self.ask, "text", opens=True)
        effects = [Effect("fetch", host_of(self.url), reason, text=self.url)] if reason else []
        return _action(context, operation, effects)


class BrowserRead(LiveTool, frozen=True):
    """Read the open page, once the text `wait_for` is on it."""

    name: ClassVar = "browser_read"
    reads_only: ClassVar = True
    page: PageNumber = 1
    wait_for: str = ""

    def summary(self) -> str:
        return self.wait_for

    def propose(self, context: ToolContext) -> Action:
        return _action(context, BrowserOperation(lambda it: it.wait_for(self.wait_for), shows="text", page=self.page))


class BrowserClick(LiveTool, frozen=True):
    """Click a control."""

    name: ClassVar = "browser_click"
    control: str
    ask: bool = False

    def propose(self, context: ToolContext) -> Action:
        return _action(context, BrowserOperation(lambda it: it.click(self.control), "acting", self.ask))


class BrowserType(LiveTool, frozen=True):
    """Replace a field's text. `enter` then presses Enter."""

    name: ClassVar = "browser_type"
    control: str
    text: str | int | float
    enter: bool = False
    ask: bool = False

    def propose(self, context: ToolContext) -> Action:
        if len(text := str(self.text)) > MAX_TYPED:
            raise YologateError(tr("At most {limit} characters can be typed at once.", limit=f"{MAX_TYPED:,}"))
        secret = Effect("secret", self.control, tr("It types a secret into a web page."))
        operation = BrowserOperation(lambda it: it.type(self.control, text, self.enter), "typing", self.ask)
        return _action(context, operation, [secret] if holds_secret(context, text) else [])


class BrowserChoose(LiveTool, frozen=True):
    """Choose an option of a drop-down list."""

    name: ClassVar = "browser_choose"
    control: str
    option: str

    def summary(self) -> str:
        return f"{self.control}: {self.option}"

    def propose(self, context: ToolContext) -> Action:
        return _action(context, BrowserOperation(lambda it: it.choose(self.control, self.option), "acting"))


class BrowserUpload(LiveTool, frozen=True):
    """Give a file to a control that asks for one."""

    name: ClassVar = "browser_upload"
    control: str
    path: str

    def summary(self) -> str:
        return self.path

    def propose(self, context: ToolContext) -> Action:
        path = context.resolve(self.path)
        data, effects = read_bytes(context.view, path, self.path), context.reading(path)
        shown = context.workspace.show(path)
        if not effects and holds_secret(context, data.decode(errors="replace")):
            effects = [Effect("secret", shown, tr("It holds a secret, and goes to a web page."))]
        operation = BrowserOperation(lambda it: it.upload(self.control, path.name, data, shown), "acting")
        return _action(context, operation, effects)


class BrowserPress(LiveTool, frozen=True):
    """Press a key."""

    name: ClassVar = "browser_press"
    key: Literal[
        "Enter", "Control+Enter", "Tab", "Shift+Tab", "Escape", "Space", "Backspace", "Delete",
        "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "PageUp", "PageDown", "Home", "End",
    ]  # fmt: skip
    ask: bool = False

    def propose(self, context: ToolContext) -> Action:
        return _action(context, BrowserOperation(lambda it: it.press(self.key), "acting", self.ask))


class BrowserBack(LiveTool, frozen=True):
    """Go back, or close a pop-up."""

    name: ClassVar = "browser_back"
    reads_only: ClassVar = True

    def propose(self, context: ToolContext) -> Action:
        return _action(context, BrowserOperation(lambda it: it.back(), "looking", shows="text"))


class BrowserScreenshot(LiveTool, frozen=True):
    """See the visible part of the page."""

    name: ClassVar = "browser_screenshot"
    reads_only: ClassVar = True

    def propose(self, context: ToolContext) -> Action:
        return _action(context, BrowserOperation(lambda it: it.wait_for(""), shows="picture"))


class BrowserSave(LiveTool, frozen=True):
    """Save a download, given by its name, as the file `path`."""

    name: ClassVar = "browser_save"
    download: str
    path: str

    def summary(self) -> str:
        return f"{self.download} → {self.path}"

    def propose(self, context: ToolContext) -> FileChanges:
        data = context.app.service(BrowserService).download(context.conversation, self.download).read_bytes()
        path = writable(context, self.path)
        return from_content(context, path, lambda: put(context, path, data, f"Saved {self.path}."))


class BrowserClose(LiveTool, frozen=True):
    """Close the browser."""

    name: ClassVar = "browser_close"
    ends_something: ClassVar = True
    reads_only: ClassVar = True

    def propose(self, context: ToolContext) -> Action:
        async def close() -> ToolOutcome:
            await context.app.service(BrowserService).leave(context.conversation)
            return ToolOutcome("Closed.")

        return Action(close)


GROUP = ToolGroup(
    "browser",
    "use sites that need scripts, signing in or clicking",
    (
        *(BrowserOpen, BrowserRead, BrowserClick, BrowserType, BrowserChoose, BrowserUpload, BrowserPress),
        *(BrowserBack, BrowserScreenshot, BrowserSave, BrowserClose),
    ),
    lambda _: find_browser(),
)
