"""Text that an input method is still putting together, as Korean and Chinese are typed."""

import re

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QInputMethodEvent, QKeyEvent
from PySide6.QtWidgets import QAbstractScrollArea, QWidget

from yologate.frontends.qt.widgets.timers import soon

_ENDING_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape)
_LEAVING = (QEvent.Type.FocusAboutToChange, QEvent.Type.FocusOut, QEvent.Type.MouseButtonPress)
_HANGUL = re.compile("[\u1100-\u11ff\u3131-\u318e\uac00-\ud7a3]+")
# How far apart a key and the end of the composition that it caused may arrive.
KEY_DELAY_MS = 250


class ImeComposition(QObject):
    """Keeps from a text box the Enter or Esc that ends a composition, and keeps the last syllable in it.

    A Chinese input method uses that key up. A Korean one passes it on, as it does a space:
    IBus just after the syllable, and Fcitx at times just before it.
    """

    changed = Signal()

    def __init__(self, box: QWidget) -> None:
        super().__init__(box)
        self.text = ""
        self._box = box
        # The last composition, if it went away with nothing in its place.
        self._dropped = ""
        self._was_korean = False
        self._just_ended = QTimer(self, singleShot=True, interval=KEY_DELAY_MS)
        self._early_keys: list[QKeyEvent] = []
        self._timeout = soon(self, self._pass_keys_on, KEY_DELAY_MS)
        box.installEventFilter(self)
        if isinstance(box, QAbstractScrollArea):
            box.viewport().installEventFilter(self)

    def end(self) -> None:
        if self.text:
            QGuiApplication.inputMethod().commit()
        # Told to end, some input methods throw the text away. That suits only pinyin that is still letters.
        if self._dropped and self._just_ended.isActive() and not re.search("[a-z]", self._dropped):
            event = QInputMethodEvent()
            event.setCommitString(self._dropped)
            QCoreApplication.sendEvent(self._box, event)
        self._just_ended.stop()

    def _on_input_method(self, event: QInputMethodEvent) -> None:
        if self.text and not event.preeditString():
            self._dropped, self._was_korean = self.text, bool(_HANGUL.fullmatch(self.text))
            self._just_ended.start()
        if event.commitString() or event.preeditString():
            self._dropped = ""
        self.text = event.preeditString()
        self._box.event(event)
        self.changed.emit()
        if not self.text:
            self._pass_keys_on()

    def _pass_keys_on(self) -> None:
        self._timeout.stop()
        keys, self._early_keys = self._early_keys, []
        for key in keys:
            QCoreApplication.sendEvent(self._box, key)

    def _consumes(self, press: QKeyEvent) -> bool:
        if self.text and press.spontaneous():
            self._early_keys.append(press.clone())
            self._timeout.start()
            return True
        is_composing = bool(self.text) or (self._was_korean and self._just_ended.isActive())
        self._just_ended.stop()
        return is_composing and press.key() in _ENDING_KEYS

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QInputMethodEvent):
            self._on_input_method(event)
            return True
        if event.type() in _LEAVING:
            self.end()
        return isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and self._consumes(event)
