"""The desktop tools, as the model sees them."""

import shlex
from collections.abc import Callable
from typing import Annotated, ClassVar

from msgspec import Meta

from yologate.features.desktop.actions import checked_keys, checked_text, click, focus, press, scroll, type_text
from yologate.features.desktop.input import WindowInput
from yologate.features.desktop.launching import launch
from yologate.features.desktop.listing import list_windows, read_window
from yologate.features.desktop.screenshots import screen_screenshot, window_screenshot
from yologate.features.desktop.service import is_switched_on
from yologate.features.desktop.tool_call import DesktopCall
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.catalogue import ToolGroup
from yologate.tools.outgoing_data import holds_secret
from yologate.tools.tool import Action, LiveTool, ToolContext, ToolOutcome

Coordinate = Annotated[int, Meta(ge=0, le=100_000)]


def _at(
    context: ToolContext,
    window: str | int,
    work: Callable[[WindowInput], ToolOutcome | Action],
    sends_input: bool = True,
) -> Action:
    call = DesktopCall(context)
    return call.at_window(str(window), lambda screen, found: work(WindowInput(call, screen, found)), sends_input)


def _named(control: str | int) -> str:
    return control if isinstance(control, str) else f"#{control}"


def _spot(x: int | None, y: int | None) -> tuple[int, int] | None:
    if (x is None) != (y is None):
        raise YologateError(tr("Give both x and y."))
    return None if x is None or y is None else (x, y)


def _summary(*parts: object) -> str:
    return ": ".join(str(part) for part in parts if part not in ("", None))


class _InputTool(LiveTool, frozen=True):
    was_allowed_before: ClassVar = True


class DesktopWindows(LiveTool, frozen=True):
    """List the open windows, topmost first. Other desktop tools take a window's id, or its application's name."""

    name: ClassVar = "desktop_windows"
    reads_only: ClassVar = True

    def summary(self) -> str:
        return tr("The open windows")

    def propose(self, context: ToolContext) -> Action:
        call = DesktopCall(context)
        return call.action(lambda screen: list_windows(call, screen), sends_input=False)


class DesktopRead(LiveTool, frozen=True):
    """List a window's controls with their numbers, or give the whole text of one. A control is named by its number,
    as in #7, or by its label."""

    name: ClassVar = "desktop_read"
    reads_only: ClassVar = True
    window: str | int
    control: str | int = ""
    offset: Annotated[int, Meta(ge=0)] = 0

    def summary(self) -> str:
        return _summary(self.window, self.control)

    def propose(self, context: ToolContext) -> Action:
        control = _named(self.control)
        return _at(context, self.window, lambda it: read_window(it, control, self.offset, context.room), False)


class DesktopScreenshot(LiveTool, frozen=True):
    """Take a picture of a window, or of the screen. Prefer desktop_read."""

    name: ClassVar = "desktop_screenshot"
    reads_only: ClassVar = True
    window: str | int = ""

    def summary(self) -> str:
        return str(self.window) or tr("The screen")

    def propose(self, context: ToolContext) -> Action:
        if self.window:
            return _at(context, self.window, window_screenshot)
        call = DesktopCall(context)
        return call.action(lambda screen: screen_screenshot(call, screen), sends_input=False)


class DesktopFocus(_InputTool, frozen=True):
    """Bring a window to the front."""

    name: ClassVar = "desktop_focus"
    window: str | int

    def propose(self, context: ToolContext) -> Action:
        return _at(context, self.window, focus)


class DesktopLaunch(_InputTool, frozen=True):
    """Start a desktop application."""

    name: ClassVar = "desktop_launch"
    program: str
    arguments: tuple[str, ...] = ()

    def summary(self) -> str:
        return shlex.join([self.program, *self.arguments])

    def propose(self, context: ToolContext) -> Action:
        return launch(DesktopCall(context), self.program, self.arguments, context.workspace.root)


class DesktopClick(_InputTool, frozen=True):
    """Click a control, a menu's item included. Failing that, click at x, y of the window's screenshot."""

    name: ClassVar = "desktop_click"
    window: str | int
    control: str | int = ""
    x: Coordinate | None = None
    y: Coordinate | None = None
    right: bool = False
    double: bool = False

    def summary(self) -> str:
        how = (tr("right click") if self.right else "", tr("double click") if self.double else "")
        return _summary(self.window, self.control if self.x is None else f"{self.x}, {self.y}", *how)

    def propose(self, context: ToolContext) -> Action:
        spot = _spot(self.x, self.y)
        if bool(spot) == (self.control != ""):
            raise YologateError(tr("Give either a control, or x and y."))
        return _at(context, self.window, lambda it: click(it, _named(self.control), spot, self.right, 1 + self.double))


class DesktopType(_InputTool, frozen=True):
    """Type text into a control, or where the focus is. `replace` empties the field first. A final newline is
    Enter."""

    name: ClassVar = "desktop_type"
    window: str | int
    text: str
    control: str | int = ""
    replace: bool = False

    def summary(self) -> str:
        return _summary(self.window, self.control, self.text)

    def propose(self, context: ToolContext) -> Action:
        text = checked_text(self.text)
        action = _at(context, self.window, lambda it: type_text(it, _named(self.control), text, self.replace))
        secret = Effect("secret", str(self.window), tr("It types a secret into another application."))
        return Action(action.run, [*action.effects, secret]) if holds_secret(context, text) else action


class DesktopPress(_InputTool, frozen=True):
    """Press one key or shortcut, such as Down, Enter or Ctrl+S, in a control or where the focus is. On macOS, Ctrl
    means Command."""

    name: ClassVar = "desktop_press"
    window: str | int
    keys: str
    control: str | int = ""

    def summary(self) -> str:
        return _summary(self.window, self.control, self.keys)

    def propose(self, context: ToolContext) -> Action:
        keys = checked_keys(self.keys)
        return _at(context, self.window, lambda it: press(it, _named(self.control), keys))


class DesktopScroll(_InputTool, frozen=True):
    """Turn the wheel over x, y of a window, or its middle. Positive notches go down."""

    name: ClassVar = "desktop_scroll"
    window: str | int
    notches: Annotated[int, Meta(ge=-100, le=100)]
    x: Coordinate | None = None
    y: Coordinate | None = None

    def summary(self) -> str:
        return _summary(self.window, f"{self.notches:+}")

    def propose(self, context: ToolContext) -> Action:
        spot = _spot(self.x, self.y)
        return _at(context, self.window, lambda it: scroll(it, spot, self.notches))


GROUP = ToolGroup(
    "desktop",
    "see and operate other applications",
    (
        *(DesktopWindows, DesktopRead, DesktopScreenshot, DesktopFocus, DesktopLaunch),
        *(DesktopClick, DesktopType, DesktopPress, DesktopScroll),
    ),
    lambda _: is_switched_on(),
)
