"""Qt's own words, in its context menus and its file dialog."""

from PySide6.QtCore import QCoreApplication, QLibraryInfo, QLocale, QTranslator

from yologate.host.language import current_language


def translate_qt(app: QCoreApplication) -> None:
    translator = app.findChild(QTranslator) or QTranslator(app)
    if translator.objectName() != current_language():
        translator.setObjectName(current_language())
        app.removeTranslator(translator)
        folder = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
        if translator.load(f"qtbase_{QLocale(current_language()).name()}", folder):
            app.installTranslator(translator)
