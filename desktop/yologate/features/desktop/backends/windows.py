"""The desktop on Windows, through the uiautomation library. It has never been run."""

import contextlib
import ctypes
import functools
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from ctypes import wintypes
from pathlib import PureWindowsPath
from typing import Any

import uiautomation as uia
from PIL import Image, ImageGrab

from yologate.features.desktop.controls import Box, Control, Point, Role, Window
from yologate.features.desktop.screen import (
    MAX_VALUE,
    SETTLE_SECONDS,
    DesktopBackend,
    not_answering,
    not_taken,
    program_of,
    walk,
)
from yologate.platform.key_combinations import KeyCombination

assert sys.platform == "win32"

_ROLES: dict[str, Role] = {
    "Button": "button",
    "SplitButton": "button",
    "Hyperlink": "link",
    "MenuItem": "menu item",
    "TabItem": "tab",
    "CheckBox": "check box",
    "RadioButton": "radio button",
    "ComboBox": "combo box",
    "ListItem": "item",
    "TreeItem": "item",
    "DataItem": "item",
    "HeaderItem": "item",
    "Slider": "slider",
    "Edit": "text",
    "Document": "document",
    "Text": "text",
    "ProgressBar": "progress",
}
_MODIFIERS = {"Shift": 0x10, "Ctrl": 0x11, "Alt": 0x12, "Meta": 0x5B}
_RIGHT_WINDOWS_KEY = 0x5C
# Page Up to Down, Insert and Delete, which are the number pad's unless marked as extended.
_EXTENDED = (*range(0x21, 0x29), 0x2D, 0x2E)
_NEXT, _EXTENDED_STYLE, _CLOAKED = 2, -20, 14
_CLICKS_PASS_THROUGH, _TOOL_WINDOW, _CAPTION = 0x20, 0x80, 0xC00000
# The left, top, width and height of all monitors together.
_VIRTUAL_SCREEN = (76, 77, 78, 79)
_DIALOG, _FOLDER = "#32770", "CabinetWClass"

# A copy of our own, since the return types are set on it.
_user = ctypes.WinDLL("user32")
_user.GetTopWindow.restype = _user.GetWindow.restype = wintypes.HWND


def _box(rect: Any) -> Box:
    return Box(rect.left, rect.top, rect.right - rect.left, rect.bottom - rect.top)


@contextlib.contextmanager
def _asking() -> Iterator[None]:
    try:
        yield
    except uia.comtypes.COMError as error:
        raise not_taken() from error


def _pressing(element: Any) -> Callable[..., bool] | None:
    patterns = uia.PatternId
    for pattern, method in ((patterns.InvokePattern, "Invoke"), (patterns.TogglePattern, "Toggle")):
        if found := element.GetPattern(pattern):
            return getattr(found, method)
    found = element.GetPattern(patterns.SelectionItemPattern)
    return found.Select if found else None


def _control(element: Any) -> Control:
    role = _ROLES.get(element.ControlTypeName.removesuffix("Control"), "other")
    patterns = uia.PatternId
    value, toggle, item = map(
        element.GetPattern, (patterns.ValuePattern, patterns.TogglePattern, patterns.SelectionItemPattern)
    )
    is_multiline = role == "document" or element.BoundingRectangle.height() > 60
    if element.IsPassword:
        role = "password"
    elif role in ("text", "document") and value and not value.IsReadOnly:
        role = "field"
    return Control(
        ".".join(map(str, element.GetRuntimeId())),
        role,
        element.Name.strip(),
        _box(element.BoundingRectangle),
        is_enabled=bool(element.IsEnabled),
        is_focused=bool(element.HasKeyboardFocus),
        is_on=bool((toggle and toggle.ToggleState) or (item and item.IsSelected)),
        is_multiline=is_multiline,
        # Not asked, so assumed.
        has_selection=is_multiline,
        # A value can only be set whole, which would lose a document's formatting.
        is_direct=not is_multiline if role == "field" else role != "password" and _pressing(element) is not None,
    )


class WindowsScreen:
    def __init__(self) -> None:
        self._com = uia.UIAutomationInitializerInThread()
        self.box = Box(*map(_user.GetSystemMetrics, _VIRTUAL_SCREEN))
        self._elements: dict[str, Any] = {}
        self._program_of = functools.cache(program_of)

    def close(self) -> None:
        self._elements.clear()
        self._com.Uninitialize()

    def windows(self) -> list[Window]:
        handles, handle = [], _user.GetTopWindow(None)
        while handle and handle not in handles:
            handles.append(handle)
            handle = _user.GetWindow(wintypes.HWND(handle), _NEXT)
        return [window for it in reversed(handles) if uia.IsWindowVisible(it) and (window := self._describe(it))]

    def _describe(self, handle: int) -> Window | None:
        rect = uia.DwmGetWindowExtendFrameBounds(handle) or uia.GetWindowRect(handle)
        extended = uia.GetWindowLong(handle, _EXTENDED_STYLE)
        native, name = wintypes.HWND(handle), ctypes.create_unicode_buffer(256)
        pid, cloaked = wintypes.DWORD(), wintypes.DWORD()
        ctypes.windll.dwmapi.DwmGetWindowAttribute(native, _CLOAKED, ctypes.byref(cloaked), ctypes.sizeof(cloaked))
        if not rect or cloaked.value or extended & _CLICKS_PASS_THROUGH:
            return None
        _user.GetWindowThreadProcessId(native, ctypes.byref(pid))
        _user.GetClassNameW(native, name, len(name))
        program, title, box = self._program_of(pid.value), uia.GetWindowText(handle), _box(rect)
        stem = PureWindowsPath(program).stem
        # That one program shows the windows of many applications.
        application = title if stem == "ApplicationFrameHost" else stem or name.value
        place = (handle, application, program, pid.value, title, box, box)
        if stem.lower() == "explorer" and name.value not in (_DIALOG, _FOLDER):
            return Window(*place, "desktop")
        has_caption = uia.GetWindowLong(handle, uia.GWL.Style) & _CAPTION == _CAPTION
        if not has_caption and (extended & _TOOL_WINDOW or not title):
            return Window(*place, "popup")
        return Window(*place, "dialog" if name.value == _DIALOG else "window", not uia.IsIconic(handle))

    def title(self, window: Window) -> str:
        return str(uia.GetWindowText(window.id))

    def focus(self, window: Window) -> None:
        if uia.IsIconic(window.id):
            uia.ShowWindow(window.id, uia.SW.Restore)
        if not uia.SetForegroundWindow(window.id):
            uia.SwitchToThisWindow(window.id)

    def has_input(self, window: Window) -> bool:
        return bool(uia.GetForegroundWindow() == window.id)

    def catch_up(self, window: Window) -> None:
        time.sleep(SETTLE_SECONDS)
        if _user.IsHungAppWindow(wintypes.HWND(window.id)):
            raise not_answering()

    def picture(self, window: Window, box: Box) -> Image.Image:
        return ImageGrab.grab((box.x, box.y, box.x + box.width, box.y + box.height), all_screens=True)

    def controls(self, window: Window) -> tuple[list[Control], bool]:
        def children(element: Any) -> Iterator[Any]:
            child = element.GetFirstChildControl()
            while child:
                if not child.IsOffscreen:
                    yield child
                child = child.GetNextSiblingControl()

        with _asking():
            elements, is_whole = walk(uia.ControlFromHandle(window.id), children)
            controls = list(map(_control, elements))
        self._elements = {it.handle: element for it, element in zip(controls, elements, strict=True)}
        return controls, is_whole

    def values(self, controls: Sequence[Control]) -> list[str]:
        def value(element: Any) -> str:
            if text := element.GetPattern(uia.PatternId.TextPattern):
                return str(text.DocumentRange.GetText(MAX_VALUE))
            found = element.GetPattern(uia.PatternId.ValuePattern)
            return (found.Value or "")[:MAX_VALUE] if found else ""

        # A page's text would hold that of every field in it.
        with _asking():
            return ["" if it.role == "document" else value(self._elements[it.handle]) for it in controls]

    def operate(self, control: Control) -> None:
        with _asking():
            press = _pressing(self._elements[control.handle])
            if not (press and press(waitTime=0)):
                raise not_taken()

    def give_focus(self, control: Control) -> None:
        if not self._elements[control.handle].SetFocus():
            raise not_taken()

    def put_text(self, control: Control, text: str, replace: bool) -> None:
        with _asking():
            field = self._elements[control.handle].GetPattern(uia.PatternId.ValuePattern)
            if not (field and field.SetValue(text if replace else (field.Value or "") + text, waitTime=0)):
                raise not_taken()

    def pointer(self) -> Point:
        x, y = uia.GetCursorPos()
        return x, y

    def move(self, point: Point) -> None:
        uia.SetCursorPos(*point)

    def click(self, right: bool, times: int) -> None:
        flags = uia.MouseEventFlag
        for flag in ((flags.RightDown, flags.RightUp) if right else (flags.LeftDown, flags.LeftUp)) * times:
            uia.mouse_event(flag, 0, 0, 0, 0)

    def scroll(self, notches: int) -> None:
        uia.mouse_event(uia.MouseEventFlag.Wheel, 0, 0, -120 * notches, 0)

    def is_modifier_held(self) -> bool:
        return any(map(uia.IsKeyPressed, (*_MODIFIERS.values(), _RIGHT_WINDOWS_KEY)))

    @staticmethod
    def _press_and_release(*codes: int) -> None:
        flags = uia.KeyboardEventFlag
        with contextlib.ExitStack() as releases:
            for code in codes:
                extended = flags.ExtendedKey if code in _EXTENDED else 0
                releases.callback(uia.keybd_event, code, 0, flags.KeyUp | extended, 0)
                uia.keybd_event(code, 0, flags.KeyDown | extended, 0)

    def press(self, keys: KeyCombination) -> None:
        self._press_and_release(*(_MODIFIERS[name] for name in keys.modifiers), keys.key.virtual_key)

    def type(self, window: Window, text: str, before_key: Callable[[], None]) -> None:
        for character in text:
            before_key()
            if code := {"\n": uia.Keys.VK_RETURN, "\t": uia.Keys.VK_TAB}.get(character):
                self._press_and_release(code)
            else:
                # An event holds one UTF-16 unit, so an emoji takes two.
                for unit in memoryview(character.encode("utf-16-le")).cast("H"):
                    uia.SendUnicodeChar(chr(unit))


BACKEND = DesktopBackend(WindowsScreen)
