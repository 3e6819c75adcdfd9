"""Windows, pictures and the pointer on X11."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from PIL import Image
from Xlib import X
from Xlib.display import Display
from Xlib.error import DisplayError, XError
from Xlib.ext import res, shape
from Xlib.protocol.event import ClientMessage

from yologate.features.desktop.backends.x11.atspi import Accessibility
from yologate.features.desktop.backends.x11.bus import open_accessibility_bus
from yologate.features.desktop.backends.x11.keyboard import Keyboard
from yologate.features.desktop.controls import Box, Control, Point, Window
from yologate.features.desktop.screen import (
    ANSWER_SECONDS,
    SETTLE_SECONDS,
    DesktopBackend,
    not_answering,
    program_of,
    wait_for,
)
from yologate.platform.desktop_session import is_wayland
from yologate.platform.key_combinations import KeyCombination
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

_DESKTOP_TYPES = ("DESKTOP", "DOCK", "NOTIFICATION")


def _gone() -> YologateError:
    return YologateError(tr("The window has closed."))


class X11Screen:
    def __init__(self) -> None:
        if is_wayland():
            raise YologateError(
                tr("Wayland does not let one application see or operate another. For desktop control, log in with X11.")
            )
        try:
            self._display = display = Display()
        except (DisplayError, OSError) as error:
            raise YologateError(tr("There is no X11 display to operate: {cause}", cause=error)) from error
        # What fails for a window that has just closed is noticed by the next question about it.
        display.set_error_handler(lambda *_: None)
        screen = display.screen()
        self._root, self.box = screen.root, Box(0, 0, screen.width_in_pixels, screen.height_in_pixels)
        self._keyboard, self._tree = Keyboard(display), Accessibility()
        self._program_of = functools.cache(program_of)
        # GTK answers a ping to those who listen for the one, and Qt for the other.
        self._root.change_attributes(event_mask=X.SubstructureNotifyMask | X.StructureNotifyMask)
        self._may_be_grabbed = True
        self._pongs: set[int] = set()
        self._pings = 0
        is_able = all(map(display.has_extension, ("XTEST", "X-Resource", "SHAPE"))) and screen.root_depth == 24
        if not is_able or self._property(self._root, "_NET_CLIENT_LIST") is None:
            self.close()
            raise YologateError(
                tr("Desktop control needs a window manager, 24-bit colour, XTEST, X-Resource and SHAPE.")
            )

    def close(self) -> None:
        self._tree.close()
        self._display.close()

    def _resource(self, id: int) -> Any:
        return self._display.create_resource_object("window", id)

    def _property(self, window: Any, name: str) -> Any:
        found = window.get_full_property(self._display.get_atom(name), X.AnyPropertyType)
        return found and found.value

    def _ancestors(self, window: Any) -> Iterator[Any]:
        """From the window itself up to the child of the root that holds it."""
        while window and window != self._root:
            yield window
            window = window.query_tree().parent

    def _box(self, window: Any) -> Box:
        size, place = window.get_geometry(), self._root.translate_coords(window, 0, 0)
        return Box(place.x, place.y, size.width, size.height)

    def _pid(self, window: Any) -> int:
        """As the server knows it, not as the window claims. 0 for a program on another machine."""
        ids = self._display.res_query_client_ids([{"client": window.id, "mask": res.LocalClientPIDMask}]).ids
        return int(ids[0].value[0]) if ids else 0

    def _title(self, window: Any) -> str:
        if title := self._property(window, "_NET_WM_NAME"):
            return bytes(title).decode(errors="replace")
        return bytes(self._property(window, "WM_NAME") or b"").decode("latin-1")

    def title(self, window: Window) -> str:
        try:
            return self._title(self._resource(window.id))
        except XError as error:
            raise _gone() from error

    def windows(self) -> list[Window]:
        clients, found = {}, []
        for id in self._property(self._root, "_NET_CLIENT_LIST") or ():
            with contextlib.suppress(XError):
                client, *_, frame = [*self._ancestors(self._resource(id))] * 2
                clients[frame.id] = client
        for frame in self._root.query_tree().children:
            with contextlib.suppress(XError):
                if window := self._describe(frame, clients.get(frame.id)):
                    found.append(window)
        return found

    def _describe(self, frame: Any, client: Any) -> Window | None:
        window = client or frame
        attributes = window.get_attributes()
        is_shown = attributes.map_state == X.IsViewable
        if attributes.win_class == X.InputOnly or not (client or is_shown):
            return None
        types = set(self._property(window, "_NET_WM_WINDOW_TYPE") or ())

        def is_of(*names: str) -> bool:
            return any(self._display.get_atom(f"_NET_WM_WINDOW_TYPE_{name}") in types for name in names)

        pid = self._pid(window)
        program = self._program_of(pid)
        name = (window.get_wm_class() or ("", ""))[1] or os.path.basename(program) or f"0x{window.id:x}"
        place = (window.id, name, program, pid, self._title(window), self._box(window), self._box(frame))
        if is_of(*_DESKTOP_TYPES) or not (client or attributes.override_redirect):
            return Window(*place, "desktop", is_shown)
        return Window(*place, "popup" if not client else "dialog" if is_of("DIALOG") else "window", is_shown)

    def _send(self, to: Any, about: int, kind: str, *data: int, mask: int = 0) -> None:
        message = ClientMessage(window=about, client_type=self._display.get_atom(kind), data=(32, [*data, 0, 0]))
        to.send_event(message, event_mask=mask)
        self._display.sync()

    def focus(self, window: Window) -> None:
        # As a pager asks, which window managers do not take for stealing the focus.
        mask = X.SubstructureRedirectMask | X.SubstructureNotifyMask
        self._send(self._root, window.id, "_NET_ACTIVE_WINDOW", 2, X.CurrentTime, 0, mask=mask)

    def _read_events(self) -> None:
        while self._display.pending_events():
            event = self._display.next_event()
            if event.type == X.MapNotify:
                self._may_be_grabbed = True
            elif event.type == X.ClientMessage and event.data[1][0] == self._display.get_atom("_NET_WM_PING"):
                self._pongs.add(event.data[1][1])

    def has_input(self, window: Window) -> bool:
        focus = self._display.get_input_focus().focus
        try:
            if isinstance(focus, int) or not any(it.id == window.id for it in self._ancestors(focus)):
                return False
        except XError:
            return False
        self._read_events()
        if self._may_be_grabbed:
            # An open menu or a screen lock takes every key, wherever the focus is. Only a try shows that.
            status = self._resource(window.id).grab_keyboard(False, X.GrabModeAsync, X.GrabModeAsync, X.CurrentTime)
            self._display.ungrab_keyboard(X.CurrentTime)
            self._display.sync()
            if status != X.GrabSuccess:
                popups = [it for it in self.windows() if it.kind == "popup"]
                return bool(popups) and popups[-1].pid == window.pid
            self._may_be_grabbed = False
        return True

    def catch_up(self, window: Window) -> None:
        client, ping = self._resource(window.id), self._display.get_atom("_NET_WM_PING")

        def has_answered() -> bool:
            self._read_events()
            return self._pings in self._pongs or client.get_attributes().map_state != X.IsViewable

        with contextlib.suppress(XError):
            if ping not in client.get_wm_protocols():
                time.sleep(SETTLE_SECONDS)
                return
            self._pings += 1
            self._send(client, window.id, "WM_PROTOCOLS", ping, self._pings, window.id)
            if not wait_for(has_answered, ANSWER_SECONDS):
                raise not_answering()

    def picture(self, window: Window, box: Box) -> Image.Image:
        """Of the window and not of the screen, so that nothing shows through it or around its shape."""
        client = self._resource(window.id)
        left, top, _, _ = box.corners(window.box)
        try:
            pixels = client.get_image(left, top, box.width, box.height, X.ZPixmap, 0xFFFFFF).data
            parts = client.shape_get_rectangles(shape.SK.Bounding).rectangles
        except XError as error:
            raise YologateError(tr("The window moved or closed while its picture was taken.")) from error
        whole = Image.frombytes("RGB", (box.width, box.height), pixels, "raw", "BGRX")
        picture = Image.new("RGB", whole.size)
        for part in parts:
            corners = Box(window.box.x + part.x, window.box.y + part.y, part.width, part.height).corners(box)
            picture.paste(whole.crop(corners), corners)
        return picture

    def controls(self, window: Window) -> tuple[list[Control], bool]:
        try:
            left, right, top, bottom = self._property(self._resource(window.id), "_GTK_FRAME_EXTENTS") or (0, 0, 0, 0)
        except XError as error:
            raise _gone() from error
        box = window.box
        without_shadow = Box(box.x + left, box.y + top, box.width - left - right, box.height - top - bottom)
        return self._tree.controls(window, without_shadow)

    def values(self, controls: Sequence[Control]) -> list[str]:
        return self._tree.values(controls)

    def operate(self, control: Control) -> None:
        self._tree.operate(control)

    def give_focus(self, control: Control) -> None:
        self._tree.give_focus(control)

    def put_text(self, control: Control, text: str, replace: bool) -> None:
        self._tree.put_text(control, text, replace)

    def pointer(self) -> Point:
        found = self._root.query_pointer()
        return found.root_x, found.root_y

    def move(self, point: Point) -> None:
        self._display.xtest_fake_input(X.MotionNotify, x=point[0], y=point[1])
        self._display.sync()

    def _button(self, button: int, times: int) -> None:
        for event in (X.ButtonPress, X.ButtonRelease) * times:
            self._display.xtest_fake_input(event, button)
        self._display.sync()

    def click(self, right: bool, times: int) -> None:
        self._button(X.Button3 if right else X.Button1, times)

    def scroll(self, notches: int) -> None:
        self._button(X.Button5 if notches > 0 else X.Button4, abs(notches))

    def is_modifier_held(self) -> bool:
        return self._keyboard.is_modifier_held()

    def press(self, keys: KeyCombination) -> None:
        self._keyboard.press(keys)

    def type(self, window: Window, text: str, before_key: Callable[[], None]) -> None:
        self._keyboard.type(text, before_key, lambda: self.catch_up(window))


def _missing_accessibility() -> tuple[str, str] | None:
    bus, _ = open_accessibility_bus(switch_on=False)
    if bus:
        bus.close()
        return None
    detail = tr("There is no accessibility service, so controls cannot be read and every click asks.")
    return detail, tr("On Debian or Ubuntu, run: sudo apt install {packages}", packages="at-spi2-core")


BACKEND = DesktopBackend(X11Screen, problem=_missing_accessibility)
