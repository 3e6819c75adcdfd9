"""The desktop on macOS, through PyObjC's Accessibility and Quartz. It has never been run."""

import functools
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import ApplicationServices as ax
import Quartz
from PIL import Image
from quickmachotkey import constants

from yologate.features.desktop.controls import Box, Control, Point, Role, Window
from yologate.features.desktop.screen import (
    ANSWER_SECONDS,
    MAX_CHILDREN,
    MAX_VALUE,
    SETTLE_SECONDS,
    DesktopBackend,
    not_taken,
    program_of,
    walk,
)
from yologate.platform.key_combinations import KEYS, KeyCombination
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

assert sys.platform == "darwin"

# By subrole, or else by role.
_ROLES: dict[str, Role] = {
    "AXSecureTextField": "password",
    "AXTabButton": "tab",
    "AXSwitch": "switch",
    "AXButton": "button",
    "AXMenuButton": "button",
    "AXLink": "link",
    "AXMenuItem": "menu item",
    "AXCheckBox": "check box",
    "AXRadioButton": "radio button",
    "AXPopUpButton": "combo box",
    "AXComboBox": "field",
    "AXTextField": "field",
    "AXTextArea": "field",
    "AXRow": "item",
    "AXSlider": "slider",
    "AXWebArea": "document",
    "AXStaticText": "text",
    "AXProgressIndicator": "progress",
}
_FLAGS = {
    "Ctrl": Quartz.kCGEventFlagMaskCommand,
    "Alt": Quartz.kCGEventFlagMaskAlternate,
    "Shift": Quartz.kCGEventFlagMaskShift,
    "Meta": Quartz.kCGEventFlagMaskControl,
}
# Window levels.
_ORDINARY, _MODAL, _DOCK, _POPUP = 0, 8, 20, 101


def _get(element: Any, attribute: str) -> Any:
    error, value = ax.AXUIElementCopyAttributeValue(element, attribute, None)
    return None if error else value


def _require(error: int) -> None:
    if error:
        raise not_taken()


def _box(element: Any) -> Box | None:
    place, size = _get(element, "AXPosition"), _get(element, "AXSize")
    if place is None or size is None:
        return None
    place = ax.AXValueGetValue(place, ax.kAXValueCGPointType, None)[1]
    size = ax.AXValueGetValue(size, ax.kAXValueCGSizeType, None)[1]
    return Box(*map(round, (place.x, place.y, size.width, size.height)))


def _children(element: Any) -> Iterable[Any]:
    return ax.AXUIElementCopyAttributeValues(element, "AXChildren", 0, MAX_CHILDREN + 1, None)[1] or ()


def _is_direct(element: Any, role: Role) -> bool:
    if role in ("field", "password"):
        return bool(ax.AXUIElementIsAttributeSettable(element, "AXSelectedText", None)[1])
    return "AXPress" in (ax.AXUIElementCopyActionNames(element, None)[1] or ())


def _control(element: Any, box: Box) -> Control:
    kind = _get(element, "AXRole")
    role = _ROLES.get(_get(element, "AXSubrole")) or _ROLES.get(kind, "other")
    label = _get(element, "AXValue" if role == "text" else "AXTitle") or _get(element, "AXDescription") or ""
    is_ticked = role in ("check box", "radio button", "switch", "tab") and _get(element, "AXValue")
    return Control(
        str(hash(element)),
        role,
        str(label).strip(),
        box,
        is_enabled=_get(element, "AXEnabled") is not False,
        is_focused=bool(_get(element, "AXFocused")),
        is_on=bool(is_ticked or _get(element, "AXSelected")),
        is_multiline=kind == "AXTextArea",
        # Not asked, so assumed.
        has_selection=kind == "AXTextArea",
        is_direct=_is_direct(element, role),
    )


def _post(event: Any) -> None:
    Quartz.CGEventPost(Quartz.kCGHIDEventTap, event)


class MacScreen:
    def __init__(self) -> None:
        if not (ax.AXIsProcessTrusted() and Quartz.CGPreflightScreenCaptureAccess()):
            raise YologateError(tr("Allow Yologate under Accessibility and Screen Recording, in Privacy & Security."))
        self._system = ax.AXUIElementCreateSystemWide()
        ax.AXUIElementSetMessagingTimeout(self._system, ANSWER_SECONDS)
        displays = Quartz.CGGetActiveDisplayList(16, None, None)[1]
        whole = functools.reduce(Quartz.CGRectUnion, map(Quartz.CGDisplayBounds, displays))
        self.box = Box(*map(round, (*whole.origin, *whole.size)))
        self._elements: dict[str, Any] = {}
        self._program_of = functools.cache(program_of)

    def close(self) -> None:
        self._elements.clear()

    def windows(self) -> list[Window]:
        listed = Quartz.CGWindowListCopyWindowInfo(Quartz.kCGWindowListOptionOnScreenOnly, Quartz.kCGNullWindowID)
        # The Dock keeps a see-through window over the whole screen.
        return [self._describe(it) for it in reversed(listed) if it["kCGWindowAlpha"] and it["kCGWindowLayer"] != _DOCK]

    def _describe(self, info: Any) -> Window:
        box = Box(*(round(info["kCGWindowBounds"][name]) for name in ("X", "Y", "Width", "Height")))
        pid, level = int(info["kCGWindowOwnerPID"]), info["kCGWindowLayer"]
        name, title = str(info.get("kCGWindowOwnerName", "")), str(info.get("kCGWindowName", ""))
        place = (int(info["kCGWindowNumber"]), name, self._program_of(pid), pid, title, box, box)
        if level in (_ORDINARY, _MODAL):
            return Window(*place, "dialog" if level == _MODAL else "window")
        return Window(*place, "popup" if level == _POPUP else "desktop")

    def _element(self, window: Window) -> Any:
        """Accessibility does not name Quartz's windows, so it is found by its process and place."""
        windows = _get(ax.AXUIElementCreateApplication(window.pid), "AXWindows") or ()
        fitting = [it for it in windows if _box(it) == window.box]
        fitting = [it for it in fitting if _get(it, "AXTitle") == window.title] or fitting
        return fitting[0] if len(fitting) == 1 else None

    def title(self, window: Window) -> str:
        listed = Quartz.CGWindowListCopyWindowInfo(Quartz.kCGWindowListOptionIncludingWindow, window.id)
        return str(listed[0].get("kCGWindowName", "")) if listed else ""

    def focus(self, window: Window) -> None:
        ax.AXUIElementSetAttributeValue(ax.AXUIElementCreateApplication(window.pid), "AXFrontmost", True)
        if (element := self._element(window)) is not None:
            ax.AXUIElementPerformAction(element, "AXRaise")

    def has_input(self, window: Window) -> bool:
        application = _get(self._system, "AXFocusedApplication")
        if application is None or ax.AXUIElementGetPid(application, None)[1] != window.pid:
            return False
        focused = _get(application, "AXFocusedWindow")
        return focused is not None and _box(focused) == window.box

    def catch_up(self, window: Window) -> None:
        time.sleep(SETTLE_SECONDS)

    def picture(self, window: Window, box: Box) -> Image.Image:
        options = Quartz.kCGWindowImageBoundsIgnoreFraming | Quartz.kCGWindowImageNominalResolution
        area = Quartz.CGRectMake(box.x, box.y, box.width, box.height)
        image = Quartz.CGWindowListCreateImage(area, Quartz.kCGWindowListOptionIncludingWindow, window.id, options)
        if image is None:
            raise YologateError(tr("The window moved or closed while its picture was taken."))
        pixels = bytes(Quartz.CGDataProviderCopyData(Quartz.CGImageGetDataProvider(image)))
        size = Quartz.CGImageGetWidth(image), Quartz.CGImageGetHeight(image)
        picture = Image.frombytes("RGB", size, pixels, "raw", "BGRX", Quartz.CGImageGetBytesPerRow(image))
        return picture.resize((box.width, box.height))

    def controls(self, window: Window) -> tuple[list[Control], bool]:
        if (root := self._element(window)) is None:
            return [], True
        elements, is_whole = walk(root, _children)
        found = [(_control(it, box), it) for it in elements if (box := _box(it)) and box.within(window.box)]
        self._elements = {control.handle: element for control, element in found}
        return [control for control, _ in found], is_whole

    def values(self, controls: Sequence[Control]) -> list[str]:
        return [str(_get(self._elements[it.handle], "AXValue") or "")[:MAX_VALUE] for it in controls]

    def operate(self, control: Control) -> None:
        _require(ax.AXUIElementPerformAction(self._elements[control.handle], "AXPress"))

    def give_focus(self, control: Control) -> None:
        _require(ax.AXUIElementSetAttributeValue(self._elements[control.handle], "AXFocused", True))

    def put_text(self, control: Control, text: str, replace: bool) -> None:
        element = self._elements[control.handle]
        if not replace:
            # With nothing selected, nothing is typed over.
            end = ax.AXValueCreate(ax.kAXValueCFRangeType, (_get(element, "AXNumberOfCharacters") or 0, 0))
            _require(ax.AXUIElementSetAttributeValue(element, "AXSelectedTextRange", end))
        _require(ax.AXUIElementSetAttributeValue(element, "AXValue" if replace else "AXSelectedText", text))

    def pointer(self) -> Point:
        place = Quartz.CGEventGetLocation(Quartz.CGEventCreate(None))
        return round(place.x), round(place.y)

    def move(self, point: Point) -> None:
        Quartz.CGWarpMouseCursorPosition(point)

    def click(self, right: bool, times: int) -> None:
        point, button = self.pointer(), Quartz.kCGMouseButtonRight if right else Quartz.kCGMouseButtonLeft
        left_kinds = Quartz.kCGEventLeftMouseDown, Quartz.kCGEventLeftMouseUp
        for count in range(1, times + 1):
            for kind in (Quartz.kCGEventRightMouseDown, Quartz.kCGEventRightMouseUp) if right else left_kinds:
                event = Quartz.CGEventCreateMouseEvent(None, kind, point, button)
                Quartz.CGEventSetIntegerValueField(event, Quartz.kCGMouseEventClickState, count)
                _post(event)

    def scroll(self, notches: int) -> None:
        _post(Quartz.CGEventCreateScrollWheelEvent(None, Quartz.kCGScrollEventUnitLine, 1, -3 * notches))

    def is_modifier_held(self) -> bool:
        return bool(Quartz.CGEventSourceFlagsState(Quartz.kCGEventSourceStateHIDSystemState) & sum(_FLAGS.values()))

    @staticmethod
    def _press_and_release(code: int, flags: int = 0, character: str = "") -> None:
        """The modifiers are marks on the press alone, so none stays down."""
        for is_down in (True, False):
            event = Quartz.CGEventCreateKeyboardEvent(None, code, is_down)
            Quartz.CGEventSetFlags(event, flags if is_down else 0)
            if character:
                Quartz.CGEventKeyboardSetUnicodeString(event, len(character.encode("utf-16-le")) // 2, character)
            _post(event)

    def press(self, keys: KeyCombination) -> None:
        if not keys.key.carbon:
            raise YologateError(tr("This keyboard's layout has no such key."))
        flags = sum(_FLAGS[name] for name in keys.modifiers)
        self._press_and_release(getattr(constants, f"kVK_{keys.key.carbon}"), flags)

    def type(self, window: Window, text: str, before_key: Callable[[], None]) -> None:
        for character in text:
            before_key()
            if name := {"\n": "return", "\t": "tab"}.get(character):
                self.press(KeyCombination((), KEYS[name]))
            else:
                self._press_and_release(0, character=character)


BACKEND = DesktopBackend(MacScreen, end_key="down", meta_is_ctrl=True, launcher=("/usr/bin/open", "-a"))
