"""Composes screenshots, with passwords and the windows of other applications masked."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

from yologate.features.desktop.controls import Box, Point, Window
from yologate.features.desktop.screen import Screen
from yologate.features.desktop.window_snapshot import WindowSnapshot

if TYPE_CHECKING:
    from PIL.Image import Image

# Models are shown no more than this, so a larger picture would only put their coordinates out.
MAX_SIDE = 1568
# A request's picture shows this much around its target.
SURROUNDINGS = (720, 480)
BLANK, MARK = "#808080", "#e5202a"


def compose(screen: Screen, area: Box, snapshots: Sequence[WindowSnapshot]) -> "Image":
    """This part of the screen, blank but for these windows and their popups, and blank over their passwords."""
    import PIL.Image

    picture = PIL.Image.new("RGB", (area.width, area.height), BLANK)
    seen = {it.id for snapshot in snapshots for it in (snapshot.window, *snapshot.popups())}
    windows = [it for it in screen.windows() if it.is_shown]

    def blank(box: Box) -> None:
        if part := box.within(area):
            picture.paste(BLANK, part.corners(area))

    for window in windows:
        blank(window.frame)
        if window.id in seen and (part := window.box.within(area)) and (part := part.within(screen.box)):
            picture.paste(screen.picture(window, part), part.corners(area))
    # One that came or moved meanwhile may have been caught in another's picture.
    for window in set(screen.windows()) - set(windows):
        if window.is_shown and window.id not in seen:
            blank(window.frame)
    for snapshot in snapshots:
        has_moved = not any((it.id, it.box) == (snapshot.window.id, snapshot.window.box) for it in windows)
        for control in snapshot.controls:
            if control.role == "password":
                blank(area if has_moved else control.box)
    return picture


def _shrinkage(area: Box) -> float:
    return max(1.0, max(area.width, area.height) / MAX_SIDE)


def on_screen(window: Window, x: int, y: int) -> Point:
    """Where a point of the window's screenshot is."""
    factor = _shrinkage(window.box)
    return window.box.x + round(x * factor), window.box.y + round(y * factor)


def for_model(picture: "Image", area: Box) -> "Image":
    factor = _shrinkage(area)
    return picture.resize((max(1, round(area.width / factor)), max(1, round(area.height / factor))))


def marked(picture: "Image", area: Box, target: Box | None, point: Point | None) -> "Image":
    """With a line around the target, a ring around the point, and little else of a large window."""
    from PIL import ImageDraw

    picture = picture.copy()
    draw = ImageDraw.Draw(picture)
    if part := target and target.within(area):
        draw.rectangle(part.corners(area), outline=MARK, width=3)
    if point:
        draw.ellipse(Box(point[0] - 12, point[1] - 12, 24, 24).corners(area), outline=MARK, width=3)
    if not (centre := point or (part and part.middle)):
        return for_model(picture, area)
    width = min(area.width, max(SURROUNDINGS[0], part.width if part else 0))
    height = min(area.height, max(SURROUNDINGS[1], part.height if part else 0))
    left = min(max(centre[0] - area.x - width // 2, 0), area.width - width)
    top = min(max(centre[1] - area.y - height // 2, 0), area.height - height)
    return picture.crop((left, top, left + width, top + height))


def png(picture: "Image") -> bytes:
    picture.save(data := io.BytesIO(), "PNG", compress_level=3)
    return data.getvalue()
