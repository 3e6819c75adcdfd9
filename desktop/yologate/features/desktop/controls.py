"""Other applications' windows and controls, and what the assistant is about to do to one."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

Point = tuple[int, int]
Role = Literal[
    "button",
    "link",
    "menu",
    "menu item",
    "tab",
    "check box",
    "radio button",
    "switch",
    "combo box",
    "option",
    "item",
    "slider",
    "field",
    "password",
    "terminal",
    "document",
    "text",
    "progress",
    "other",
]
FIELDS = ("field", "password")


class Box(Struct, frozen=True):
    """In the screen's coordinates."""

    x: int
    y: int
    width: int
    height: int

    @property
    def middle(self) -> Point:
        return self.x + self.width // 2, self.y + self.height // 2

    def holds(self, point: Point) -> bool:
        return self.x <= point[0] < self.x + self.width and self.y <= point[1] < self.y + self.height

    def within(self, other: "Box") -> "Box | None":
        """The part of it that lies in the other."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        width = min(self.x + self.width, other.x + other.width) - x
        height = min(self.y + self.height, other.y + other.height) - y
        return Box(x, y, width, height) if width > 0 and height > 0 else None

    def corners(self, origin: "Box") -> tuple[int, int, int, int]:
        """Left, top, right and bottom, counted from the top left of `origin`."""
        x, y = self.x - origin.x, self.y - origin.y
        return x, y, x + self.width, y + self.height


class Window(Struct, frozen=True):
    id: int
    # What the application calls itself, and the file that it runs from.
    application: str
    program: str
    pid: int
    title: str
    box: Box
    # With its title bar and borders.
    frame: Box
    # A popup is a menu or a tooltip. Panels, trays, notifications and the wallpaper are the desktop's.
    kind: Literal["window", "dialog", "popup", "desktop"] = "window"
    # Neither minimised nor on another virtual desktop.
    is_shown: bool = True

    @property
    def owner(self) -> str:
        """What an allowance is for."""
        return f"{self.application} ({self.program})" if self.program else self.application


class Control(Struct, frozen=True):
    # The platform's own name for it, which stays the same while it lives.
    handle: str
    role: Role
    label: str
    # For an item of a closed menu, the menu's.
    box: Box
    # The menus that lead to it.
    path: tuple[str, ...] = ()
    value: str = ""
    is_enabled: bool = True
    is_focused: bool = False
    # Ticked or selected.
    is_on: bool = False
    is_multiline: bool = False
    has_selection: bool = False
    # Whether it can be pressed, or given text, without the pointer and the keyboard.
    is_direct: bool = False
    # The application does not tell whether this field is for a password, so its value is left alone.
    is_unread: bool = False

    @property
    def name(self) -> str:
        return " › ".join((*self.path, self.label))


class ControlStep(Struct, frozen=True):
    # "click" goes through the accessibility tree, and "point" is a click of the real pointer.
    verb: Literal["click", "point", "type", "press"]
    window: Window
    controls: Sequence[Control] = ()
    # What is clicked or has the keyboard, where that is known.
    target: Control | None = None
    # What is typed, or the keys as `KeyCombination` writes them.
    text: str = ""
    replaces: bool = False


class OwnInterfaces(Struct, frozen=True):
    """What leads to Yologate itself."""

    ports: frozenset[int] = frozenset()
    folders: tuple[str, ...] = ()
    # Its own, and those that it runs in, such as a terminal.
    processes: frozenset[int] = frozenset()
