import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from yologate.frontends.qt.theme import DARK, LIGHT, apply_theme


def luminance(colour):
    parts = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in QColor(colour).getRgbF()[:3])
    return sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), parts, strict=True))


@pytest.mark.parametrize("colours", [LIGHT, DARK])
def test_all_text_has_the_contrast_of_wcag_aa(colours):
    inks = ("accent", "safe", "yolo", "danger", "added", "removed")
    grounds = ("window", "sidebar", "card", "code", "hover")
    pairs = [(ink, f"{ink}_soft") for ink in inks] + [("on_accent", "accent"), ("on_accent", "danger")]
    pairs += [(ink, ground) for ink in ("text", "muted", *inks) for ground in grounds]
    for pair in pairs:
        darker, lighter = sorted(luminance(getattr(colours, name)) for name in pair)
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair


def test_only_the_system_choice_follows_the_system(qapp, qtbot, monkeypatch):
    widget = QWidget()
    qtbot.addWidget(widget)

    def after_the_system_turns(scheme):
        # The test desktop has no setting for this.
        monkeypatch.setattr(type(qapp.styleHints()), "colorScheme", lambda _: scheme)
        qapp.styleHints().colorSchemeChanged.emit(scheme)
        qapp.processEvents()
        return widget.grab().toImage().pixelColor(5, 5).name()

    apply_theme(qapp, "system")
    assert after_the_system_turns(Qt.ColorScheme.Dark) == DARK.window
    assert after_the_system_turns(Qt.ColorScheme.Light) == LIGHT.window
    apply_theme(qapp, "light")
    assert after_the_system_turns(Qt.ColorScheme.Dark) == LIGHT.window
