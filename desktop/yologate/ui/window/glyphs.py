"""The window's line icons, each a path on a 24 by 24 grid."""

import functools

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

_RING = "M21 12a9 9 0 1 1-18 0a9 9 0 1 1 18 0"
_PATHS = {
    "back": "M19 12H5M11 6l-6 6 6 6",
    "bolt": "M13.5 2.5L4.5 13.5h7l-1 8 9-11h-7z",
    "busy": "M21 12a9 9 0 1 1-9-9",
    "close": "M6 6l12 12M18 6L6 18",
    "copy": "M9 9h11v11H9zM5 15H4V4h11v1",
    "down": "M6 9l6 6 6-6",
    "folder": "M3 5h6l2.5 3H21v11H3z",
    "latest": "M12 5v14M6 13l6 6 6-6",
    "log": "M9 6h11M9 12h11M9 18h11M4 6h.5M4 12h.5M4 18h.5",
    "more": "M5 12h.5M12 12h.5M19 12h.5",
    "no": _RING + "M6 6l12 12",
    "play": "M7 4.5v15l12-7.5z",
    "plus": "M12 5v14M5 12h14",
    "redo": "M15 4l5 5-5 5M20 9H10a5.5 5.5 0 0 0 0 11h3",
    "right": "M9 6l6 6-6 6",
    "send": "M12 19V5M6 11l6-6 6 6",
    "settings": "M3 7h10M19 7h2M3 17h2M11 17h10M19 7a3 3 0 1 1-6 0a3 3 0 1 1 6 0M11 17a3 3 0 1 1-6 0a3 3 0 1 1 6 0",
    "shield": "M12 2.5l8 3v6c0 5-3.5 8.5-8 10c-4.5-1.5-8-5-8-10v-6zM8.5 12l2.5 2.5 4.5-5",
    "sidebar": "M3 4h18v16H3zM9 4v16",
    "skip": _RING + "M8 12h8",
    "stop": "M6 6h12v12H6zM8 8h8v8H8zM10 10h4v4h-4zM11 12h2",
    "tick": "M5 12.5l5 5 9-10.5",
    "timeline": _RING + "M12 7v5l3.5 2",
    "undo": "M9 4L4 9l5 5M4 9h10a5.5 5.5 0 0 1 0 11h-3",
    "warning": _RING + "M12 7.5v5.5M12 16.5v.2",
}


@functools.cache
def glyph(name: str, colour: str, size: int = 16) -> QIcon:
    drawing = QSvgRenderer(
        QByteArray(
            f'<svg viewBox="0 0 24 24"><path d="{_PATHS[name]}" fill="none" stroke="{colour}" stroke-width="2"'
            ' stroke-linecap="round" stroke-linejoin="round"/></svg>'.encode()
        )
    )
    icon = QIcon()
    for scale in (1, 2, 3):
        pixmap = QPixmap(size * scale, size * scale)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            drawing.render(painter)
        icon.addPixmap(pixmap)
    return icon
