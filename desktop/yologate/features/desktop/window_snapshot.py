"""What a window of an allowed application holds at one moment. Passwords are no part of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from yologate.features.desktop import control_rules
from yologate.features.desktop.controls import Control, Point, Window
from yologate.features.desktop.screen import Screen
from yologate.features.desktop.tool_call import DesktopCall, RefusedError
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

_TAKE_A_LABEL = ("field", "password", "slider")
_HOLD_TEXT = ("field", "terminal", "text", "document", "item", "combo box")
TAKE_KEYS = ("field", "password", "terminal")


@dataclass(frozen=True)
class WindowSnapshot:
    window: Window
    controls: Sequence[Control]
    is_whole: bool
    # All on the desktop, from bottom to top.
    windows: Sequence[Window]

    def popups(self) -> list[Window]:
        return [it for it in self.windows if it.kind == "popup" and it.pid and it.pid == self.window.pid]

    def focused(self) -> Control | None:
        """None where it cannot be told where a key would go."""
        found = [it for it in self.controls if it.is_focused and it.role not in ("other", "document")]
        # A combo box or a table claims the focus along with the field in it.
        found = [it for it in found if it.role in TAKE_KEYS] or found
        return found[0] if len(found) == 1 else None

    def at(self, point: Point) -> Control | None:
        drawn = (it for it in self.controls if it.role not in ("other", "option") and not it.path)
        found = [it for it in drawn if it.box.holds(point)]
        return min(found, key=lambda it: it.box.width * it.box.height, default=None)


def current_window(call: DesktopCall, windows: Sequence[Window], window: Window) -> Window:
    now = next((it for it in windows if (it.id, it.pid) == (window.id, window.pid)), None)
    if now is None:
        raise YologateError(tr("The window has closed."))
    if refusal := control_rules.refusal(now, call.own):
        raise RefusedError(refusal)
    return now


def _labelled(controls: Sequence[Control]) -> list[Control]:
    """A field with no name of its own goes by the text that is nearest on its left, or just above it."""
    taken = {it.label for it in controls if it.role in _TAKE_A_LABEL}
    texts = [it for it in controls if it.role == "text" and it.label and it.label not in taken]

    def label(control: Control) -> str:
        box = control.box
        beside = [it for it in texts if it.box.x < box.x and box.y <= it.box.middle[1] < box.y + min(box.height, 60)]
        above = [it for it in texts if 0 <= box.y - it.box.y - it.box.height < 20 and abs(it.box.x - box.x) < 20]
        found = max(beside or above, key=lambda it: it.box.x).label if beside or above else ""
        # A sentence over a document is a notice.
        return "" if control.is_multiline and len(found) > 30 else found

    def named(control: Control) -> Control:
        if control.role == "combo box" and (found := label(control)) not in ("", control.label):
            # It is named after what is chosen in it.
            return replace(control, label=found, value=control.label)
        is_unnamed = control.role in _TAKE_A_LABEL and not control.label
        return replace(control, label=label(control)) if is_unnamed else control

    return list(map(named, controls))


def take_snapshot(call: DesktopCall, screen: Screen, window: Window) -> WindowSnapshot:
    windows = screen.windows()
    window = current_window(call, windows, window)
    found, is_whole = screen.controls(window)
    if refusal := control_rules.refusal(window, call.own, found):
        raise RefusedError(refusal)
    controls = [replace(it, role="password") if control_rules.is_password(it) else it for it in _labelled(found)]
    # A field's text can be a control of its own inside it.
    hidden = [it.box for it in controls if it.role == "password" or it.is_unread]
    controls = [it for it in controls if it.role != "text" or not any(box.holds(it.box.middle) for box in hidden)]
    readable = [it for it in controls if it.role in _HOLD_TEXT and not it.is_unread]
    values = {
        it.handle: value
        for it, value in zip(readable, screen.values(readable), strict=True)
        if it.role == "field" or value.strip() != it.label
    }
    controls = [replace(it, value=values.get(it.handle) or it.value) for it in controls]
    return WindowSnapshot(window, controls, is_whole, windows)
