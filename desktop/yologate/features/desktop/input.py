"""Input to one window. Each click and key first makes sure that it may be sent, and where it would go."""

import time
from typing import TYPE_CHECKING

from msgspec.structs import replace

from yologate.features.desktop import control_rules
from yologate.features.desktop.controls import Control, Point, Window
from yologate.features.desktop.image_masking import compose
from yologate.features.desktop.screen import ANSWER_SECONDS, Screen, not_taken, wait_for
from yologate.features.desktop.tool_call import DesktopCall
from yologate.features.desktop.window_snapshot import WindowSnapshot, current_window, take_snapshot
from yologate.platform.key_combinations import KeyCombination
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

if TYPE_CHECKING:
    from PIL.Image import Image

# A window has finished drawing when it looks the same after this long. One that never does is taken as it is.
STEADY_SECONDS, STEADY_TRIES = 0.06, 10


class WindowInput:
    def __init__(self, call: DesktopCall, screen: Screen, window: Window) -> None:
        self.call, self.screen, self.window = call, screen, window

    def snapshot(self) -> WindowSnapshot:
        snapshot = take_snapshot(self.call, self.screen, self.window)
        self.window = snapshot.window
        return snapshot

    def raise_window(self) -> None:
        def is_in_front() -> bool:
            self.call.check_input()
            return self.screen.has_input(self.window)

        self.window = current_window(self.call, self.screen.windows(), self.window)
        self.call.check_input()
        self.screen.focus(self.window)
        if not wait_for(is_in_front, ANSWER_SECONDS):
            raise YologateError(tr("The window cannot be brought to the front. A dialog or a menu may be in its way."))
        self.screen.catch_up(self.window)

    def steady_picture(self, snapshot: WindowSnapshot) -> "Image":
        picture = compose(self.screen, snapshot.window.box, [snapshot])
        for _ in range(STEADY_TRIES):
            time.sleep(STEADY_SECONDS)
            before, picture = picture, compose(self.screen, snapshot.window.box, [snapshot])
            if picture == before:
                break
        return picture

    def covering(self, point: Point) -> list[Window]:
        """The windows that lie over this point of it, but for its own popups."""
        windows = self.screen.windows()
        above = windows[windows.index(current_window(self.call, windows, self.window)) + 1 :]
        above = [it for it in above if not (it.kind == "popup" and it.pid == self.window.pid)]
        return [it for it in above if it.is_shown and it.frame.holds(point)]

    def require_uncovered(self, point: Point) -> None:
        # A confirmation takes a moment to leave the screen.
        if not wait_for(lambda: not self.covering(point), 1):
            raise YologateError(tr("Something else covers the target, so nothing was done."))

    def _is_keyboard_free(self) -> bool:
        self.call.check_input()
        return not self.screen.is_modifier_held()

    def _before_input(self) -> None:
        # With the user's Ctrl held down, a letter would be a shortcut.
        if not wait_for(self._is_keyboard_free, ANSWER_SECONDS):
            raise YologateError(tr("A key such as Ctrl is being held down."))
        now = replace(self.window, title=self.screen.title(self.window))
        if not self.screen.has_input(self.window) or control_rules.refusal(now, self.call.own):
            raise YologateError(tr("The keyboard has gone to another window."))

    def point_at(self, point: Point) -> None:
        if not (self.window.box.holds(point) and self.screen.box.holds(point)):
            raise YologateError(tr("That point is outside the window, or off the screen."))
        self.require_uncovered(point)
        self._before_input()
        self.screen.move(point)

    def click(self, point: Point, right: bool, times: int) -> None:
        self.point_at(point)
        self.screen.click(right, times)

    def scroll(self, point: Point, notches: int) -> None:
        self.point_at(point)
        self.screen.scroll(notches)

    def operate(self, control: Control) -> None:
        self.call.check_input()
        self.screen.operate(control)

    def give_focus(self, control: Control) -> WindowSnapshot:
        def focused() -> WindowSnapshot | None:
            snapshot = self.snapshot()
            return snapshot if any(it.is_focused and it.handle == control.handle for it in snapshot.controls) else None

        self.call.check_input()
        self.screen.give_focus(control)
        if not (snapshot := wait_for(focused, 2)):
            raise not_taken()
        return snapshot

    def put_text(self, control: Control, text: str, replace: bool) -> None:
        self.call.check_input()
        self.screen.put_text(control, text, replace)

    def press(self, keys: KeyCombination) -> None:
        self._before_input()
        self.screen.press(keys)

    def type(self, text: str) -> None:
        typed = 0

        def before_key() -> None:
            nonlocal typed
            self._before_input()
            typed += 1

        try:
            self.screen.type(self.window, text, before_key)
        except YologateError as error:
            how_far = tr("{typed} of {count} characters were typed.", typed=typed, count=len(text))
            raise YologateError(f"{error} {how_far}") from error
