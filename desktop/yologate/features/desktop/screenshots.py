"""Reading a window, and screenshots."""

import contextlib

from PIL.Image import Image

from yologate.features.desktop.controls import Box
from yologate.features.desktop.image_masking import compose, for_model, png
from yologate.features.desktop.input import WindowInput
from yologate.features.desktop.listing import describe, find_control, window_line, window_lines
from yologate.features.desktop.screen import Screen
from yologate.features.desktop.tool_call import DesktopCall, RefusedError
from yologate.features.desktop.window_snapshot import take_snapshot
from yologate.protocol.errors import YologateError
from yologate.protocol.model import Picture
from yologate.text.translation import tr
from yologate.tools.tool import ToolOutcome


def list_windows(call: DesktopCall, screen: Screen) -> ToolOutcome:
    return ToolOutcome("\n".join(window_lines(call, screen.windows())) or "No application has a window open.")


def read(inputs: WindowInput, name: str, offset: int, room: int) -> ToolOutcome:
    snapshot = inputs.snapshot()
    if name:
        control = find_control(inputs.call.task, snapshot, name)
        if control.is_unread:
            raise YologateError(
                tr("This field may hold a password, so it is not read. A screenshot shows what the user sees.")
            )
        if control.role == "password":
            raise YologateError(tr("A password field is never read."))
        text = control.value or control.label
    else:
        text = describe(inputs.call, snapshot)
    end = offset + max(200, room - 100)
    return ToolOutcome(text[offset:end] + (f"\n[More from offset {end}.]" if len(text) > end else ""))


def focus(inputs: WindowInput) -> ToolOutcome:
    inputs.raise_window()
    return ToolOutcome(f"In front: {window_line(inputs.call, inputs.window)}")


def _shot(picture: Image, area: Box, about: str) -> ToolOutcome:
    picture = for_model(picture, area)
    text = f"{picture.width}x{picture.height}. Grey hides passwords, and what the user has not allowed. {about}"
    return ToolOutcome(text, pictures=[Picture("image/png", png(picture))])


def window_screenshot(inputs: WindowInput) -> ToolOutcome:
    inputs.raise_window()
    snapshot = inputs.snapshot()
    return _shot(inputs.steady_picture(snapshot), snapshot.window.box, window_line(inputs.call, snapshot.window))


def screen_screenshot(call: DesktopCall, screen: Screen) -> ToolOutcome:
    snapshots = []
    for window in screen.windows():
        if window.is_shown and call.is_allowed(window):
            # One that has hung may still hold the pixels of whatever last covered it.
            with contextlib.suppress(RefusedError, YologateError):
                screen.catch_up(window)
                snapshots.append(take_snapshot(call, screen, window))
    return _shot(compose(screen, screen.box, snapshots), screen.box, "For x and y, take a screenshot of one window.")
