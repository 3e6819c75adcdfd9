"""Screenshots of a window, or of the whole screen."""

import contextlib
from typing import TYPE_CHECKING

from yologate.features.desktop.controls import Box
from yologate.features.desktop.image_masking import compose, for_model, png
from yologate.features.desktop.input import WindowInput
from yologate.features.desktop.listing import window_line
from yologate.features.desktop.screen import Screen
from yologate.features.desktop.tool_call import DesktopCall, RefusedError
from yologate.features.desktop.window_snapshot import take_snapshot
from yologate.protocol.errors import YologateError
from yologate.protocol.model import Picture
from yologate.tools.tool import ToolOutcome

if TYPE_CHECKING:
    from PIL.Image import Image


def _shot(picture: "Image", area: Box, about: str) -> ToolOutcome:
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
