"""The app's icon in the sizes and formats that desktops want."""

from pathlib import Path

from PIL import Image
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

SIZES = (16, 22, 24, 32, 48, 64, 128, 256, 512)


def _draw(drawing: Path, size: int, file: Path) -> Image.Image:
    picture = QImage(size, size, QImage.Format.Format_ARGB32)
    picture.fill(0)
    with QPainter(picture) as painter:
        QSvgRenderer(str(drawing)).render(painter)
    picture.save(str(file))
    with Image.open(file) as saved:
        return saved.copy()


def write(drawing: Path, folder: Path) -> Path:
    """SIZE.png for each size. Returns the path, less its ending, of the .ico and the .icns."""
    folder.mkdir(parents=True, exist_ok=True)
    *smaller, largest = (_draw(drawing, size, folder / f"{size}.png") for size in SIZES)
    for ending in ("ico", "icns"):
        largest.save(folder / f"yologate.{ending}", append_images=smaller)
    return folder / "yologate"
