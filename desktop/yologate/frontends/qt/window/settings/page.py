"""The settings, in sections. Each is made when it is first looked at."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QScrollArea, QStackedWidget, QWidget

from yologate.frontends.qt.widgets.basic import Indicator
from yologate.frontends.qt.widgets.layout import SPRING, across, down, frame, scrolling
from yologate.frontends.qt.window.extensions import Page, Section, SettingsCard, extensions
from yologate.frontends.qt.window.settings.general import AutostartCard, GeneralCards
from yologate.frontends.qt.window.settings.models import ModelCards
from yologate.frontends.qt.window.state import WindowState
from yologate.text.translation import tr

Cards = list[Callable[[WindowState], QWidget]]


def _sections() -> dict[str, Cards]:
    own: dict[Section, tuple[str, Cards]] = {
        "general": (tr("General"), [GeneralCards, AutostartCard]),
        "models": (tr("Models"), [ModelCards]),
        "chats": (tr("Chats"), []),
        "agents": (tr("Agents"), []),
        "tools": (tr("Tools"), []),
    }
    for card in extensions(SettingsCard):
        own[card.section][1].append(card.make)
    return {title: cards for title, cards in own.values() if cards}


class SettingsPage(Page):
    def __init__(self, state: WindowState) -> None:
        self._state, self._stack = state, QStackedWidget()
        self._pages: dict[str, QScrollArea] = {}
        self._tabs = {name: Indicator(name, partial(self._show_section, name), "segment", "") for name in _sections()}
        switch = frame(across(*self._tabs.values(), gap=0), "switch", x=2, y=2)
        super().__init__(tr("Settings"), down(frame(across(SPRING, switch, SPRING), y=8), self._stack, gap=0))

    def showEvent(self, event: QShowEvent) -> None:
        if not self._pages:
            self._show_section(next(iter(self._tabs)))

    def offer_new_model(self) -> None:
        self._show_section(tr("Models"))
        section = self._pages[tr("Models")]
        for cards in section.findChildren(ModelCards):
            cards.start_adding()
        section.verticalScrollBar().setValue(0)

    def _show_section(self, name: str) -> None:
        if name not in self._pages:
            cards = (make(self._state) for make in _sections()[name])
            self._pages[name] = scrolling(down(*cards, SPRING, gap=14), 620)
            self._stack.addWidget(self._pages[name])
        self._stack.setCurrentWidget(self._pages[name])
        for other, tab in self._tabs.items():
            tab.setChecked(other == name)
