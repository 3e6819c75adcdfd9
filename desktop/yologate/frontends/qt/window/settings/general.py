"""The general settings, each saved as it is changed, starting at log-in, and the checks of `yologate doctor`."""

import math

from msgspec.structs import replace
from PySide6.QtCore import QKeyCombination, Qt
from PySide6.QtGui import QKeySequence, QShowEvent
from PySide6.QtWidgets import QKeySequenceEdit, QWidget

from yologate.frontends.qt.widgets.basic import Button, CheckBox, GlyphLabel, label, named
from yologate.frontends.qt.widgets.fields import ChoiceField, NumberField, form
from yologate.frontends.qt.widgets.layout import SPRING, Stretched, across, card, down, empty, frame, lay
from yologate.frontends.qt.widgets.text_view import TextView
from yologate.frontends.qt.window.settings.permissions import PermissionsCard
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.platform.autostart import start_at_log_in, starts_at_log_in
from yologate.platform.hotkey.hotkey import parse_hotkey
from yologate.protocol import commands, events
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Check
from yologate.protocol.settings import Settings
from yologate.text.formatting import visible
from yologate.text.translation import tr


def _check_view(check: Check) -> QWidget:
    mark = GlyphLabel("tick", "safe", tr("Works")) if check.ok else GlyphLabel("warning", "yolo", tr("Needs attention"))
    words = down(label(visible(check.name), "strong"), TextView(check.name, check.detail), gap=3)
    if check.remedy:
        words.addWidget(TextView(tr("What to do"), check.remedy, "muted"))
    return frame(across(down(mark, SPRING), Stretched(words), gap=10))


class GeneralCards(QWidget):
    def __init__(self, state: WindowState) -> None:
        super().__init__()
        self._state = state
        self._commands = OpenRequests(self, state.bridge)
        self._diagnosis = OpenRequests(self, state.bridge)
        self._settings = Settings()
        # Changes on their way, which the next must not undo.
        self._unsaved: dict[str, object] = {}
        self._checks = down(gap=12)
        again = Button(tr("Check again"), self._diagnose)
        checks = card(across(label(tr("What holds here"), "title", wrap=False), SPRING, again), self._checks)
        lay(self, down(self._general(), PermissionsCard(state), self._parking(), self._undo_limits(), checks, gap=14))
        state.bridge.happened.connect(self._on_event)
        state.set_up.connect(self._diagnose)
        # Not at every visit: it has the model answer.
        self._diagnose()

    def _general(self) -> QWidget:
        system = tr("As the system")
        self._theme = ChoiceField(tr("Theme"), {system: "system", tr("Light"): "light", tr("Dark"): "dark"})
        self._language = ChoiceField(
            tr("Language"), {system: "system", "English": "en", "한국어": "ko", "简体中文": "zh"}
        )
        self._hotkey = named(QKeySequenceEdit(maximumSequenceLength=1), tr("Hotkey"))
        # By default it records Shift+Tab, and the keyboard could not go back from it.
        backwards = QKeyCombination(Qt.KeyboardModifier.ShiftModifier, Qt.Key.Key_Backtab)
        self._hotkey.setFinishingKeyCombinations([*self._hotkey.finishingKeyCombinations(), backwards])
        self._hotkey.editingFinished.connect(self._on_hotkey_edited)
        for child in self._hotkey.findChildren(QWidget):
            child.setAccessibleName(tr("Hotkey"))
        self._theme.activated.connect(lambda: self._save("theme", self._theme.value()))
        self._language.activated.connect(lambda: self._save("language", self._language.value()))
        about = label(tr("The hotkey puts every conversation in safe mode, from any application."), "small", "muted")
        return card(label(tr("General"), "title"), form(self._theme, self._language, self._hotkey), about)

    def _parking(self) -> QWidget:
        def edited() -> None:
            # The file may hold a fraction, which passing through the field must not round.
            if self._seconds.value() != self._whole_seconds(replace(self._settings, **self._unsaved)):
                self._save("park_after_seconds", self._seconds.value())

        self._seconds = NumberField(tr("Seconds until it is parked"))
        self._seconds.editingFinished.connect(edited)
        about = tr("In yolo and in scheduled work, the task then goes on, and the question waits for your review.")
        return card(
            label(tr("A question that nobody answers"), "title"), form(self._seconds), label(about, "small", "muted")
        )

    def _whole_seconds(self, settings: Settings) -> int:
        return math.ceil(min(settings.park_after_seconds, self._seconds.maximum()))

    def _undo_limits(self) -> QWidget:
        self._megabytes, self._days = NumberField(tr("Megabytes to keep")), NumberField(tr("Days to keep"))
        self._megabytes.editingFinished.connect(lambda: self._save("undo_megabytes", self._megabytes.value()))
        self._days.editingFinished.connect(lambda: self._save("undo_days", self._days.value()))
        about = tr("For each folder. What the current stretch of yolo changed is never dropped.")
        return card(
            label(tr("Undo history"), "title"), form(self._megabytes, self._days), label(about, "small", "muted")
        )

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._load()

    def _on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Configured):
            self._draw(event.settings)
        elif isinstance(event, events.Reset):
            self._load()

    def _load(self) -> None:
        self._draw(self._settings)
        self._commands.ask(commands.GetSettings(), self._draw)

    def _draw(self, settings: Settings) -> None:
        self._settings = settings
        settings = replace(settings, **self._unsaved)
        self._theme.choose(settings.theme)
        self._language.choose(settings.language)
        self._hotkey.setKeySequence(QKeySequence(settings.hotkey))
        self._seconds.setValue(self._whole_seconds(settings))
        self._megabytes.setValue(settings.undo_megabytes)
        self._days.setValue(settings.undo_days)

    def _on_hotkey_edited(self) -> None:
        keys = self._hotkey.keySequence()
        if keys.isEmpty() or keys == QKeySequence(self._settings.hotkey) or keys == QKeySequence(Qt.Key.Key_Escape):
            self._draw(self._settings)
            return
        try:
            parse_hotkey(keys.toString())
        except YologateError as error:
            self._failed(str(error))
        else:
            self._save("hotkey", keys.toString())

    def _save(self, name: str, value: object) -> None:
        def save(stored: Settings) -> None:
            self._commands.ask(commands.SaveSettings(replace(stored, **self._unsaved)), saved, self._failed)

        def saved(_: None) -> None:
            if self._unsaved.get(name) == value:
                del self._unsaved[name]

        if value != self._unsaved.get(name, getattr(self._settings, name)):
            self._unsaved[name] = value
            # Read afresh, so that an edit made in the file meanwhile is kept.
            self._commands.ask(commands.GetSettings(), save, self._failed)

    def _failed(self, cause: str) -> None:
        self._unsaved.clear()
        self._draw(self._settings)
        self._state.bridge.failed.emit(cause)

    def _diagnose(self) -> None:
        empty(self._checks)
        self._checks.addWidget(label(tr("Checking…"), tone="muted"))
        self._diagnosis.forget()
        self._diagnosis.ask(commands.Diagnose(), self._draw_checks, self._diagnosis_failed)

    def _diagnosis_failed(self, cause: str) -> None:
        self._draw_checks([Check(tr("The check"), False, cause)])

    def _draw_checks(self, checks: list[Check]) -> None:
        empty(self._checks)
        for check in checks:
            self._checks.addWidget(_check_view(check))


class AutostartCard(QWidget):
    """It sends no command, so only this window can set it."""

    def __init__(self, state: WindowState) -> None:
        super().__init__()
        self._bridge = state.bridge
        self._switch = CheckBox(tr("Start Yologate when I log in"))
        self._switch.clicked.connect(self._save)
        meaning = tr("It waits in the tray. Schedules, chats and guarded agents need it to be running.")
        lay(self, down(card(label(tr("Start-up"), "title"), self._switch, label(meaning, "small", "muted"))))

    def showEvent(self, event: QShowEvent) -> None:
        self._switch.setChecked(starts_at_log_in())

    def _save(self, is_on: bool) -> None:
        try:
            start_at_log_in(is_on)
        except YologateError as error:
            self._bridge.failed.emit(str(error))
        self._switch.setChecked(starts_at_log_in())
