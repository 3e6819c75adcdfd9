"""Settings cards and switches that reload when the runtime's state changes."""

from msgspec.structs import replace
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from yologate.frontends.qt.widgets.basic import CheckBox
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.protocol import commands, events
from yologate.protocol.settings import FeatureSettings, Settings


class LiveCard(QWidget):
    """Loads when it is shown, and again whenever it goes stale while it is visible."""

    def __init__(self, state: WindowState, topic: str) -> None:
        super().__init__()
        self._session, self._questions = state, OpenRequests(self, state.bridge)
        self._topic = topic
        state.bridge.happened.connect(self._on_event)

    def _load(self) -> None:
        raise NotImplementedError

    def _is_news(self, event: events.Event) -> bool:
        return event in (events.Changed(self._topic), events.Reset())

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._load()

    def _on_event(self, event: events.Event) -> None:
        if self.isVisible() and self._is_news(event):
            self._load()


class SettingSwitch(CheckBox):
    """One of the settings that are on or off, saved as it is clicked."""

    def __init__(self, state: WindowState, name: str, words: str, kind: type[FeatureSettings] | None = None) -> None:
        """`kind` is the feature's settings that hold `name`, unless it is the core's."""
        super().__init__(words)
        self._kind = kind
        self._bridge, self._commands, self._name = state.bridge, OpenRequests(self, state.bridge), name
        self.clicked.connect(self._save)
        state.bridge.happened.connect(self._on_event)

    def showEvent(self, event: QShowEvent) -> None:
        self._load()

    def _load(self) -> None:
        self._commands.ask(commands.GetSettings(), self._draw)

    def _on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Configured):
            self._draw(event.settings)
        elif isinstance(event, events.Reset):
            self._load()

    def _draw(self, settings: Settings) -> None:
        self.setChecked(getattr(settings.of(self._kind) if self._kind else settings, self._name))

    def _save(self, is_on: bool) -> None:
        def failed(cause: str) -> None:
            self.setChecked(not is_on)
            self._bridge.failed.emit(cause)

        def save(stored: Settings) -> None:
            kind, value = self._kind, {self._name: is_on}
            changed = stored.including(replace(stored.of(kind), **value)) if kind else replace(stored, **value)
            self._commands.ask(commands.SaveSettings(changed), lambda _: None, failed)

        # Read afresh, so that an edit made in the file meanwhile is kept.
        self._commands.ask(commands.GetSettings(), save, failed)
