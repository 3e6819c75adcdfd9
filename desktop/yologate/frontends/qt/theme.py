"""Light and dark: the colours, and the style of every widget.

A widget picks a look with `styled(widget, kind=..., tone=...)`; `resources/theme/style.qss` has them all.
"""

import functools
import string
from typing import TypeVar

from msgspec import Struct, structs
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from yologate.platform.folders import RESOURCES

W = TypeVar("W", bound=QWidget)


class Colours(Struct, frozen=True):
    """Each is "#rrggbb". One that ends in `_soft` is a background for text of the colour that it is named for."""

    window: str
    sidebar: str
    card: str
    code: str
    hover: str
    border: str
    outline: str
    text: str
    muted: str
    accent: str
    accent_soft: str
    on_accent: str
    safe: str
    safe_soft: str
    yolo: str
    yolo_soft: str
    danger: str
    danger_soft: str
    added: str
    added_soft: str
    removed: str
    removed_soft: str


LIGHT = Colours(
    window="#ffffff",
    sidebar="#f5f5f7",
    card="#fafafb",
    code="#f3f4f6",
    hover="#e9e9ee",
    border="#e1e2e7",
    outline="#b9bbc6",
    text="#1c1d22",
    muted="#62656f",
    accent="#4a4fd1",
    accent_soft="#ecedfc",
    on_accent="#ffffff",
    safe="#12733f",
    safe_soft="#e2f5e9",
    yolo="#975000",
    yolo_soft="#fff0d4",
    danger="#bd2929",
    danger_soft="#fdecec",
    added="#12632f",
    added_soft="#dff6e4",
    removed="#a32020",
    removed_soft="#fde6e6",
)
DARK = Colours(
    window="#1b1c20",
    sidebar="#141518",
    card="#222328",
    code="#141518",
    hover="#2d2f36",
    border="#32343b",
    outline="#565965",
    text="#e9eaee",
    muted="#9c9fab",
    accent="#9ba0ff",
    accent_soft="#2b2d4c",
    on_accent="#14152b",
    safe="#62d293",
    safe_soft="#193425",
    yolo="#ffbb55",
    yolo_soft="#3d2d12",
    danger="#ff8a85",
    danger_soft="#402022",
    added="#7ddf9d",
    added_soft="#17321f",
    removed="#ff9d98",
    removed_soft="#3d1d1f",
)
_SCHEMES = {"system": Qt.ColorScheme.Unknown, "light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}


class Theme(QObject):
    # For what is drawn with `colours()` instead of the style sheet.
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.choice = "system"
        self.applied: Colours | None = None
        QApplication.styleHints().colorSchemeChanged.connect(self.refresh)

    def refresh(self) -> None:
        app = QApplication.instance()
        system_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        wanted = DARK if self.choice == "dark" or (self.choice == "system" and system_is_dark) else LIGHT
        if wanted is self.applied or not isinstance(app, QApplication):
            return
        self.applied = wanted
        folder = RESOURCES / "theme"
        sheet = string.Template((folder / "style.qss").read_text(encoding="utf-8"))
        size = app.font().pointSizeF()
        app.setPalette(_palette(wanted))
        app.setStyleSheet(
            sheet.substitute(
                structs.asdict(wanted),
                folder=folder.as_posix(),
                scheme="dark" if wanted is DARK else "light",
                opposite="light" if wanted is DARK else "dark",
                small=f"{size * 0.9:.1f}pt",
                large=f"{size * 1.15:.1f}pt",
                huge=f"{size * 1.7:.1f}pt",
            )
        )
        self.changed.emit()


@functools.cache
def theme() -> Theme:
    return Theme()


def colours() -> Colours:
    return theme().applied or LIGHT


def apply_theme(app: QApplication, choice: str) -> None:
    """`choice` is "light", "dark", or "system", which goes on following the system."""
    if theme().applied is None:
        app.setStyle("Fusion")
    theme().choice = choice
    # Title bars and native pickers follow this.
    app.styleHints().setColorScheme(_SCHEMES[choice])
    theme().refresh()


def styled(widget: W, **properties: str) -> W:
    """Gives a widget, new or already shown, a `kind` or `tone` of the style sheet."""
    changed = [name for name, value in properties.items() if widget.property(name) != value]
    for name in changed:
        widget.setProperty(name, properties[name])
    if changed and widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()
    return widget


def code_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(QApplication.font().pointSizeF() * 0.96)
    return font


def reading_font() -> QFont:
    """For messages, which are read at length."""
    font = QApplication.font()
    font.setPointSizeF(font.pointSizeF() * 1.1)
    return font


def _palette(chosen: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(chosen.card), QColor(chosen.window))
    for colour, roles in (
        (chosen.window, (role.Base,)),
        (chosen.card, (role.AlternateBase, role.ToolTipBase)),
        (chosen.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (chosen.muted, (role.PlaceholderText,)),
        (chosen.accent, (role.Highlight, role.Accent, role.Link, role.LinkVisited)),
        (chosen.on_accent, (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(chosen.outline))
    return palette
