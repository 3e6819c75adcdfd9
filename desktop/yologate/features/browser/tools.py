"""The browser's tools. None declares what it sends: that is judged when the page really tries to."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from yologate.features.browser.executable import find_browser
from yologate.features.browser.operation import BrowserOrder
from yologate.features.browser.service import BrowserService
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.catalogue import ToolGroup
from yologate.tools.fetch import PageNumber
from yologate.tools.outgoing_data import doubt_about, holds_secret, host_of, is_own, own_port_refusal
from yologate.tools.text_file import read_bytes
from yologate.tools.tool import Action, FileChanges, Tool, ToolContext, ToolOutcome
from yologate.tools.write_file import rewrite, writable

MAX_TYPED = 100_000


def _action(scene: ToolContext, order: BrowserOrder, effects: Sequence[Effect] = ()) -> Action:
    browsing = scene.app.service(BrowserService)
    return Action(lambda: browsing.perform(scene, order), effects)


class BrowserOpen(Tool, frozen=True):
    """Open a URL and read it. Controls read like [e12 button "Send"]; name one by e12 or by its label. A form or
    other write is held for the user. With `ask`, so are the page's own requests, which are otherwise dropped.
    The user signs in to sites in the settings."""

    name: ClassVar = "browser_open"
    reads_only: ClassVar = True
    url: str
    ask: bool = False

    def summary(self) -> str:
        return self.url

    def propose(self, scene: ToolContext) -> Action:
        if is_own(scene, self.url):
            return own_port_refusal(self.url)
        doubt = doubt_about(scene, self.url)
        private = bool(doubt) or scene.fetches.is_given(self.url)
        order = BrowserOrder(lambda moves: moves.open(self.url, private), "looking", self.ask, "text", opens=True)
        return _action(scene, order, [Effect("fetch", host_of(self.url), doubt, text=self.url)] if doubt else [])


class BrowserRead(Tool, frozen=True):
    """Read the open page, once the text `wait_for` is on it."""

    name: ClassVar = "browser_read"
    reads_only: ClassVar = True
    page: PageNumber = 1
    wait_for: str = ""

    def summary(self) -> str:
        return self.wait_for

    def propose(self, scene: ToolContext) -> Action:
        return _action(scene, BrowserOrder(lambda moves: moves.wait_for(self.wait_for), shows="text", page=self.page))


class BrowserClick(Tool, frozen=True):
    """Click a control."""

    name: ClassVar = "browser_click"
    control: str
    ask: bool = False

    def summary(self) -> str:
        return self.control

    def propose(self, scene: ToolContext) -> Action:
        return _action(scene, BrowserOrder(lambda moves: moves.click(self.control), "acting", self.ask))


class BrowserType(Tool, frozen=True):
    """Replace a field's text. `enter` then presses Enter."""

    name: ClassVar = "browser_type"
    control: str
    text: str | int | float
    enter: bool = False
    ask: bool = False

    def summary(self) -> str:
        return self.control

    def propose(self, scene: ToolContext) -> Action:
        if len(text := str(self.text)) > MAX_TYPED:
            raise YologateError(tr("At most {limit} characters can be typed at once.", limit=f"{MAX_TYPED:,}"))
        secret = Effect("secret", self.control, tr("It types a secret into a web page."))
        order = BrowserOrder(lambda moves: moves.type(self.control, text, self.enter), "typing", self.ask)
        return _action(scene, order, [secret] if holds_secret(scene, text) else [])


class BrowserChoose(Tool, frozen=True):
    """Choose an option of a drop-down list."""

    name: ClassVar = "browser_choose"
    control: str
    option: str

    def summary(self) -> str:
        return f"{self.control}: {self.option}"

    def propose(self, scene: ToolContext) -> Action:
        return _action(scene, BrowserOrder(lambda moves: moves.choose(self.control, self.option), "acting"))


class BrowserUpload(Tool, frozen=True):
    """Give a file to a control that asks for one."""

    name: ClassVar = "browser_upload"
    control: str
    path: str

    def summary(self) -> str:
        return self.path

    def propose(self, scene: ToolContext) -> Action:
        path = scene.resolve(self.path)
        data, effects = read_bytes(scene.view, path, self.path), scene.reading(path)
        shown = scene.workspace.show(path)
        if not effects and holds_secret(scene, data.decode(errors="replace")):
            effects = [Effect("secret", shown, tr("It holds a secret, and goes to a web page."))]
        order = BrowserOrder(lambda moves: moves.upload(self.control, path.name, data, shown), "acting")
        return _action(scene, order, effects)


class BrowserPress(Tool, frozen=True):
    """Press a key."""

    name: ClassVar = "browser_press"
    key: Literal[
        "Enter", "Control+Enter", "Tab", "Shift+Tab", "Escape", "Space", "Backspace", "Delete",
        "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "PageUp", "PageDown", "Home", "End",
    ]  # fmt: skip
    ask: bool = False

    def summary(self) -> str:
        return self.key

    def propose(self, scene: ToolContext) -> Action:
        return _action(scene, BrowserOrder(lambda moves: moves.press(self.key), "acting", self.ask))


class _Bare(Tool, frozen=True):
    def summary(self) -> str:
        return ""


class BrowserBack(_Bare, frozen=True):
    """Go back, or close a pop-up."""

    name: ClassVar = "browser_back"
    reads_only: ClassVar = True

    def propose(self, scene: ToolContext) -> Action:
        return _action(scene, BrowserOrder(lambda moves: moves.back(), "looking", shows="text"))


class BrowserScreenshot(_Bare, frozen=True):
    """See the visible part of the page."""

    name: ClassVar = "browser_screenshot"
    reads_only: ClassVar = True

    def propose(self, scene: ToolContext) -> Action:
        return _action(scene, BrowserOrder(lambda moves: moves.wait_for(""), shows="picture"))


class BrowserSave(Tool, frozen=True):
    """Save a download, given by its name, as the file `path`."""

    name: ClassVar = "browser_save"
    download: str
    path: str

    def summary(self) -> str:
        return f"{self.download} → {self.path}"

    def propose(self, scene: ToolContext) -> FileChanges:
        data = scene.app.service(BrowserService).download(scene.conversation, self.download).read_bytes()
        return rewrite(scene, writable(scene, self.path), lambda: (data, f"Saved {self.path}."))


class BrowserClose(_Bare, frozen=True):
    """Close the browser."""

    name: ClassVar = "browser_close"
    ends_something: ClassVar = True
    reads_only: ClassVar = True

    def propose(self, scene: ToolContext) -> Action:
        async def close() -> ToolOutcome:
            await scene.app.service(BrowserService).leave(scene.conversation)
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
