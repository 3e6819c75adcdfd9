from PySide6.QtGui import QFontDatabase, QTextLayout
from PySide6.QtWidgets import QLabel

from tests.support.programs import lacking
from yologate.frontends.qt.theme import apply_theme
from yologate.frontends.qt.translator import CHINESE_FONT, translate_qt
from yologate.text.translation import choose_language


def font_of(text):
    label = QLabel()
    label.ensurePolished()
    layout = QTextLayout(text, label.font())
    layout.beginLayout()
    layout.createLine()
    layout.endLayout()
    return layout.glyphRuns()[0].rawFont().familyName()


def test_chinese_has_chinese_shapes_on_an_english_system(qapp):
    if not QFontDatabase.hasFamily(CHINESE_FONT):
        lacking("This needs the package fonts-noto-cjk")
    apply_theme(qapp, "light")
    seen = []
    for language in ("en", "zh", "en"):
        choose_language(language)
        translate_qt(qapp)
        seen.append((font_of("a"), font_of("复")))
    assert seen == [seen[0], (seen[0][0], CHINESE_FONT), seen[0]]
