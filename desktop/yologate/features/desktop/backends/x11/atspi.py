"""A window's controls, read and operated through AT-SPI."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from jeepney import message_bus

from yologate.features.desktop.backends.x11.bus import ROOT, AtspiBus, AtspiNode, open_accessibility_bus
from yologate.features.desktop.controls import Box, Control, Role, Window
from yologate.features.desktop.screen import MAX_CHILDREN, MAX_CONTROLS, MAX_DEPTH, MAX_VALUE, not_taken, wait_for
from yologate.protocol.errors import YologateError

# The numbers are those of AtspiRole, AtspiStateType and AtspiRelationType.
_ROLE_NUMBERS: dict[Role, tuple[int, ...]] = {
    "button": (43, 129),
    "link": (88,),
    "menu": (33,),
    "menu item": (8, 35, 45),
    "tab": (37,),
    "check box": (7,),
    "radio button": (44,),
    "switch": (62, 130),
    "combo box": (11,),
    "item": (10, 26, 32, 47, 56, 57, 58, 91),
    "slider": (15, 51),
    "password": (40,),
    "terminal": (60,),
    "document": (82, 92, 93, 94, 95, 96),
    "text": (29, 54, 61, 73, 79, 81, 83, 116),
    "progress": (42, 103, 115),
}
_ROLES = {number: role for role, numbers in _ROLE_NUMBERS.items() for number in numbers}
_MENUS, _POPUP_MENU, _TOOLTIP = (11, 33, 35, 41), 41, 64
_CHECKED, _EDITABLE, _FOCUSED, _MULTILINE, _PRESSED = 4, 7, 12, 17, 20
_SELECTED, _SENSITIVE, _SHOWING, _VISIBLE, _READ_ONLY = 23, 24, 25, 30, 43
_LABELLED_BY = 2
_ON_SCREEN, _IN_WINDOW = 0, 1
_PRESSABLE = ("button", "link", "menu item", "option", "tab", "check box", "radio button", "switch", "combo box")

_REGISTRY = AtspiNode("org.a11y.atspi.Registry", ROOT)
# For applications to appear on the bus, once accessibility has been switched on.
_ARRIVAL_SECONDS = 3
_ACTION_SECONDS = 1
# Qt and GTK 4 show a button held down for up to this long before they act on it.
_PRESSED_SECONDS = 0.26
# What GTK 4 calls a control that has no name.
_CLASS_NAME = re.compile(r"(Gtk|Adw)[A-Z]\w+")


@dataclass(eq=False)
class _Element:
    node: AtspiNode
    parent: "_Element | None" = None
    index: int = 0
    states: int = 0
    number: int = 0
    name: str = ""
    interfaces: Sequence[str] = ()
    extents: Sequence[int] | None = None
    actions: int = 0
    selections: int = 0
    children: list["_Element"] = field(default_factory=list)

    def has(self, state: int) -> bool:
        return bool(self.states >> state & 1)

    def offers(self, interface: str) -> bool:
        return f"org.a11y.atspi.{interface}" in self.interfaces

    def ancestors(self) -> Iterator["_Element"]:
        if self.parent:
            yield self.parent
            yield from self.parent.ancestors()

    def flat(self) -> Iterator["_Element"]:
        for child in self.children:
            yield child
            yield from child.flat()

    @property
    def role(self) -> Role:
        role = _ROLES.get(self.number, "other")
        is_editable = self.has(_EDITABLE) and not self.has(_READ_ONLY)
        if role in ("text", "document", "other") and is_editable and self.offers("Text"):
            return "field"
        if role == "menu item" and self.children:
            return "menu"
        if role in ("menu item", "item") and any(_ROLES.get(it.number) == "combo box" for it in self.ancestors()):
            return "option"
        return role


def _states(words: Sequence[int] | None) -> int:
    return words[0] | words[1] << 32 if words else 0


class Accessibility:
    def __init__(self) -> None:
        self._opened: AtspiBus | None = None
        self._elements: dict[str, _Element] = {}
        self._is_gtk_4 = False

    def close(self) -> None:
        if self._opened:
            self._opened.close()

    @property
    def _bus(self) -> AtspiBus:
        assert self._opened
        return self._opened

    def _each(self, elements: Sequence[_Element], call: Callable[[AtspiNode], Any]) -> Iterator[tuple[_Element, Any]]:
        # Where there is no bus, there are no elements.
        return zip(elements, self._bus.ask_all([call(it.node) for it in elements]) if elements else (), strict=True)

    def _children(self, node: AtspiNode) -> list[AtspiNode]:
        return [AtspiNode(*it) for it in self._bus.ask(node.call("Accessible", "GetChildren")) or ()]

    def _frames(self, pid: int) -> list[_Element]:
        applications = self._children(_REGISTRY)
        pids = self._bus.ask_all([message_bus.GetConnectionUnixProcessID(it.owner) for it in applications])
        own = [it for it, owner in zip(applications, pids, strict=True) if owner == pid]
        return self._read([_Element(node) for it in own for node in self._children(it)], _ON_SCREEN)

    def _read(self, elements: Sequence[_Element], coordinates: int) -> list[_Element]:
        """Fills in those that are on the screen or in a menu, and leaves out the rest."""
        for it, words in self._each(elements, lambda node: node.call("Accessible", "GetState")):
            it.states = _states(words)
            # GTK 4 lists only what is in view, and may not say that it is showing.
            it.states |= (self._is_gtk_4 and it.has(_VISIBLE)) << _SHOWING
        kept = [it for it in elements if it.has(_SHOWING) or (it.parent and it.parent.number in _MENUS)]
        for it, number in self._each(kept, lambda node: node.call("Accessible", "GetRole")):
            it.number = number or 0
        kept = [it for it in kept if it.number != _TOOLTIP]
        for it, name in self._each(kept, lambda node: node.get("Accessible", "Name")):
            it.name = "" if _CLASS_NAME.fullmatch(name or "") else name or ""
        for it, interfaces in self._each(kept, lambda node: node.call("Accessible", "GetInterfaces")):
            it.interfaces = interfaces or ()
        placed = [it for it in kept if it.has(_SHOWING) and it.offers("Component")]
        for it, extents in self._each(placed, lambda node: node.call("Component", "GetExtents", "u", coordinates)):
            it.extents = extents
        return kept

    def _frame(self, window: Window) -> _Element | None:
        """AT-SPI does not name X11 windows, so it is found by its process, title and place."""
        is_new = False
        if not self._opened:
            self._opened, is_new = open_accessibility_bus(switch_on=True)
        if not self._opened:
            return None
        frames = wait_for(lambda: self._frames(window.pid), _ARRIVAL_SECONDS if is_new else 0)

        def is_in_place(it: _Element) -> bool:
            return any(it.extents == (box.x, box.y, box.width, box.height) for box in (window.box, window.frame))

        named = [it for it in frames if it.name == window.title]
        for fitting in (named, [it for it in named or frames if is_in_place(it)]):
            if len(fitting) == 1:
                return fitting[0]
        return None

    def _read_tree(self, frame: _Element, coordinates: int) -> bool:
        """Reads the tree a level at a time, and says whether that is all of it."""
        level, room, is_whole = [frame], MAX_CONTROLS, True
        for _ in range(MAX_DEPTH):
            counts = list(self._each(level, lambda node: node.get("Accessible", "ChildCount")))
            # A spreadsheet has a billion cells, which must never be asked for together.
            small = [it for it, count in counts if count and 0 < count <= MAX_CHILDREN]
            child_lists = list(self._each(small, lambda node: node.call("Accessible", "GetChildren")))
            for it in (it for it, count in counts if count and count > MAX_CHILDREN):
                calls = [it.node.call("Accessible", "GetChildAtIndex", "i", at) for at in range(MAX_CHILDREN)]
                child_lists.append((it, self._bus.ask_all(calls)))
                is_whole = False
            found = [
                _Element(AtspiNode(*node), it, at)
                for it, nodes in child_lists
                for at, node in enumerate(nodes or ())
                if node
            ]
            found = [it for it in found if it.node.owner]
            is_whole &= len(found) <= room
            level = self._read(found[:room], coordinates)
            room -= len(found[:room])
            for it in level:
                assert it.parent
                it.parent.children.append(it)
            if not level:
                return is_whole
        return False

    def controls(self, window: Window, content: Box) -> tuple[list[Control], bool]:
        frame = self._frame(window)
        if not frame or not frame.extents:
            return [], True
        # GTK 4 knows only places in its window, and GTK counts in points, which may be two pixels each.
        scale = max(1, round(content.width / max(1, frame.extents[2])))
        about = [frame.node.application.get("Application", it) for it in ("ToolkitName", "Version")]
        toolkit, version = self._bus.ask_all(about)
        self._is_gtk_4 = toolkit == "GTK" and str(version).startswith("4.")
        left, top = (content.x, content.y) if self._is_gtk_4 else (0, 0)
        is_whole = self._read_tree(frame, _IN_WINDOW if self._is_gtk_4 else _ON_SCREEN)
        elements = list(frame.flat())
        self._read_details(elements)

        def box_of(element: _Element) -> Box:
            # Qt says that the options of a closed combo box are showing, in the screen's corner.
            holders = [it for it in element.ancestors() if element.role == "option" and it.role == "combo box"]
            x, y, width, height = next(it.extents for it in (*holders, element, *element.ancestors()) if it.extents)
            return Box(left + x * scale, top + y * scale, width * scale, height * scale)

        self._elements = {"".join(it.node): it for it in elements}
        return [self._control(handle, it, box_of(it)) for handle, it in self._elements.items()], is_whole

    def _read_details(self, elements: Sequence[_Element]) -> None:
        pressable = [it for it in elements if it.role in _PRESSABLE and it.offers("Action")]
        # In Qt's list of options, the action marks one without choosing it.
        pressable = [it for it in pressable if _ROLES.get(it.number) != "item"]
        for it, count in self._each(pressable, lambda node: node.get("Action", "NActions")):
            it.actions = count or 0
        long_fields = [it for it in elements if it.role == "field" and it.has(_MULTILINE)]
        for it, count in self._each(long_fields, lambda node: node.call("Text", "GetNSelections")):
            it.selections = count or 0
        names = {it.node: it.name for it in elements}
        unnamed = [it for it in elements if not it.name and it.role in ("field", "password", "switch", "slider")]
        for it, relations in self._each(unnamed, lambda node: node.call("Accessible", "GetRelationSet")):
            labels = (AtspiNode(*node) for kind, nodes in relations or () if kind == _LABELLED_BY for node in nodes)
            it.name = " ".join(names.get(node, "") for node in labels).strip()

    def _control(self, handle: str, it: _Element, box: Box) -> Control:
        role = it.role
        menus = [above.name for above in it.ancestors() if above.role == "menu" and above.number != _POPUP_MENU]
        is_selectable = role == "tab" and it.parent is not None and it.parent.offers("Selection")
        return Control(
            handle,
            role,
            it.name.strip(),
            box,
            tuple(name.strip() for name in reversed(menus) if name),
            is_enabled=it.has(_SENSITIVE) or role not in (*_PRESSABLE, "field") or is_selectable,
            is_focused=it.has(_FOCUSED) and role != "option",
            is_on=it.has(_CHECKED) or it.has(_PRESSED) or (it.has(_SELECTED) and role in ("tab", "item", "option")),
            is_multiline=it.has(_MULTILINE),
            has_selection=it.selections > 0,
            is_direct=it.offers("EditableText") if role in ("field", "password") else it.actions > 0 or is_selectable,
            # GTK 4 hands out the text of an entry that shows only dots.
            is_unread=self._is_gtk_4 and role == "field" and not it.has(_MULTILINE),
        )

    def values(self, controls: Sequence[Control]) -> list[str]:
        elements = [self._elements[it.handle] for it in controls]
        with_text = [it for it in elements if it.offers("Text")]
        counts = list(self._each(with_text, lambda node: node.get("Text", "CharacterCount")))
        # The end of a terminal is what matters.
        spans = {
            it.node: (max(0, count - MAX_VALUE), count) if it.role == "terminal" else (0, min(count, MAX_VALUE))
            for it, count in counts
            if count and count > 0
        }
        filled = [it for it in with_text if it.node in spans]
        texts = dict(self._each(filled, lambda node: node.call("Text", "GetText", "ii", *spans[node])))
        # This character stands for a child, which is listed itself.
        return [(texts.get(it) or "").replace("\ufffc", "") for it in elements]

    def _do(self, call: Any) -> None:
        if not self._bus.ask(call):
            raise not_taken()

    def operate(self, control: Control) -> None:
        it = self._elements[control.handle]
        if it.parent and not it.actions:
            self._do(it.parent.node.call("Selection", "SelectChild", "i", it.index))
            return
        # An action that opens a dialog may hold up its connection until that closes. In GTK 3 nothing could then be
        # read, so it goes over one of its own where the application offers that.
        accepted, bus = True, self._bus
        with contextlib.ExitStack() as stack:
            if address := bus.ask(it.node.application.call("Application", "GetApplicationBusAddress")):
                with contextlib.suppress(OSError):
                    bus = stack.enter_context(contextlib.closing(AtspiBus(address, is_peer=True)))
            with contextlib.suppress(YologateError):
                accepted = bus.ask_all([it.node.call("Action", "DoAction", "i", 0)], _ACTION_SECONDS)[0]
        if not accepted:
            raise not_taken()
        if control.role == "button":
            time.sleep(_PRESSED_SECONDS)

    def give_focus(self, control: Control) -> None:
        self._do(self._elements[control.handle].node.call("Component", "GrabFocus"))

    def put_text(self, control: Control, text: str, replace: bool) -> None:
        node = self._elements[control.handle].node
        if replace:
            self._do(node.call("EditableText", "SetTextContents", "s", text))
            return
        at = self._bus.ask(node.get("Text", "CaretOffset" if control.is_focused else "CharacterCount")) or 0
        # Qt takes the length in UTF-16 units, and GTK in bytes. Either garbles the text if given the other.
        is_qt = self._bus.ask(node.application.get("Application", "ToolkitName")) == "Qt"
        length = len(text.encode("utf-16-le")) // 2 if is_qt else len(text.encode())
        self._do(node.call("EditableText", "InsertText", "isi", at, text, length))
        self._bus.ask(node.call("Text", "SetCaretOffset", "i", at + (length if is_qt else len(text))))
