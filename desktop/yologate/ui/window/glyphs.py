"""The window's line icons, each a path on a 24 by 24 grid."""

import functools

import msgspec
from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from yologate.host.folders import RESOURCES


@functools.cache
def _paths() -> dict[str, str]:
    return msgspec.json.decode((RESOURCES / "theme" / "glyphs.json").read_bytes(), type=dict[str, str])


@functools.cache
def glyph(name: str, colour: str, size: int = 16) -> QIcon:
    drawing = QSvgRenderer(
        QByteArray(
            f'<svg viewBox="0 0 24 24"><path d="{_paths()[name]}" fill="none" stroke="{colour}" stroke-width="2"'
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
