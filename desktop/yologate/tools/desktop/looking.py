"""Reading a window, and screenshots."""

import contextlib

from PIL.Image import Image

from yologate.host.language import tr
from yologate.protocol.controls import Box
from yologate.protocol.errors import YologateError
from yologate.protocol.model import Picture
from yologate.tools.desktop.errand import Errand, RefusedError
from yologate.tools.desktop.hands import Hands
from yologate.tools.desktop.listing import describe, find_control, window_line, window_lines
from yologate.tools.desktop.pictures import compose, for_model, png
from yologate.tools.desktop.screen import Screen
from yologate.tools.desktop.sight import look
from yologate.tools.tool import Outcome


def list_windows(errand: Errand, screen: Screen) -> Outcome:
    return Outcome("\n".join(window_lines(errand, screen.windows())) or "No application has a window open.")


def read(hands: Hands, name: str, offset: int, room: int) -> Outcome:
    sight = hands.look()
    if name:
        control = find_control(hands.errand.task, sight, name)
        if control.is_unread:
            raise YologateError(
                tr("This field may hold a password, so it is not read. A screenshot shows what the user sees.")
            )
        if control.role == "password":
            raise YologateError(tr("A password field is never read."))
        text = control.value or control.label
    else:
        text = describe(hands.errand, sight)
    end = offset + max(200, room - 100)
    return Outcome(text[offset:end] + (f"\n[More from offset {end}.]" if len(text) > end else ""))


def focus(hands: Hands) -> Outcome:
    hands.raise_window()
    return Outcome(f"In front: {window_line(hands.errand, hands.window)}")


def _shot(picture: Image, area: Box, about: str) -> Outcome:
    picture = for_model(picture, area)
    text = f"{picture.width}x{picture.height}. Grey hides passwords, and what the user has not allowed. {about}"
    return Outcome(text, pictures=[Picture("image/png", png(picture))])


def shoot_window(hands: Hands) -> Outcome:
    hands.raise_window()
    sight = hands.look()
    return _shot(hands.steady_picture(sight), sight.window.box, window_line(hands.errand, sight.window))


def shoot_screen(errand: Errand, screen: Screen) -> Outcome:
    sights = []
    for window in screen.windows():
        if window.is_shown and errand.is_allowed(window):
            # One that has hung may still hold the pixels of whatever last covered it.
            with contextlib.suppress(RefusedError, YologateError):
                screen.catch_up(window)
                sights.append(look(errand, screen, window))
    return _shot(compose(screen, screen.box, sights), screen.box, "For x and y, take a screenshot of one window.")
