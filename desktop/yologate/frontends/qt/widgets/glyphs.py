"""The window's line icons, each a path on a 24 by 24 grid."""

import functools
import math

import msgspec
from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from yologate.platform.folders import RESOURCES


@functools.cache
def _paths() -> dict[str, str]:
    return msgspec.json.decode((RESOURCES / "theme" / "glyphs.json").read_bytes(), type=dict[str, str])


def _stroke(path: str, colour: str, width: int) -> str:
    return (
        f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}"'
        ' stroke-linecap="round" stroke-linejoin="round"/>'
    )


@functools.cache
def glyph(name: str, colour: str, size: int = 16) -> QIcon:
    return _icon(_stroke(_paths()[name], colour, 2), size)


def ring(share: float | None, colour: str, track: str) -> QIcon:
    """Filled clockwise from the top. No icon where the share is unknown."""
    if share is None:
        return QIcon()
    # An arc that ended where it began would not be drawn.
    angle = min(share, 0.999) * math.tau
    arc = f"M12 4A8 8 0 {int(share > 0.5)} 1 {12 + 8 * math.sin(angle):.3f} {12 - 8 * math.cos(angle):.3f}"
    return _icon(_stroke("M20 12a8 8 0 1 1-16 0a8 8 0 1 1 16 0", track, 3) + _stroke(arc, colour, 3), 16)


def _icon(strokes: str, size: int) -> QIcon:
    drawing = QSvgRenderer(QByteArray(f'<svg viewBox="0 0 24 24">{strokes}</svg>'.encode()))
    icon = QIcon()
    for scale in (1, 2, 3):
        pixmap = QPixmap(size * scale, size * scale)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            drawing.render(painter)
        icon.addPixmap(pixmap)
    return icon
