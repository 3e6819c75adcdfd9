"""Translates Qt's own menus and file dialog, and picks the font for Chinese characters."""

from PySide6.QtCore import QLibraryInfo, QLocale, QTranslator
from PySide6.QtGui import QFontDatabase, QFontInfo
from PySide6.QtWidgets import QApplication

from yologate.text.translation import current_language

# Left to itself on Linux, Qt takes this font's Japanese sibling unless the whole system is in Chinese.
CHINESE_FONT = "Noto Sans CJK SC"


def translate_qt(app: QApplication) -> None:
    translator = app.findChild(QTranslator) or QTranslator(app)
    if translator.objectName() != current_language():
        translator.setObjectName(current_language())
        app.removeTranslator(translator)
        folder = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
        if current_language() != "en" and translator.load(f"qtbase_{QLocale(current_language()).name()}", folder):
            app.installTranslator(translator)
        _choose_font_fallbacks(app)


def _choose_font_fallbacks(app: QApplication) -> None:
    font = app.font()
    fallbacks = [CHINESE_FONT] if current_language() == "zh" and QFontDatabase.hasFamily(CHINESE_FONT) else []
    if fallbacks or CHINESE_FONT in font.families()[1:]:
        font.setFamilies([QFontInfo(font).family(), *fallbacks])
        app.setFont(font)
