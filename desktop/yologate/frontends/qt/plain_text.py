"""Labels for untrusted text, which Qt would otherwise read as markup."""

import re

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QSizePolicy

from yologate.frontends.qt.theme import styled
from yologate.text.formatting import one_line

# A label wraps only between words, and would hide the end of a long path.
_LONG_WORD = re.compile(r"[^\s/]{32}(?=\S)")


def wrapped_label(text: str, **properties: str) -> QLabel:
    label = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
    label.setText(_LONG_WORD.sub("\\g<0>\u200b", one_line(text)))
    return styled(label, **properties)


def badge(text: str, tone: str) -> QLabel:
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText)
    label.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    return styled(label, kind="badge", tone=tone)
