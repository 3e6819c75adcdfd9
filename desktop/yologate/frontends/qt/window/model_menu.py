"""The header's choice of a conversation's model and its reasoning effort."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu

from yologate.frontends.qt.widgets.basic import MenuButton, caption, tooltip_html
from yologate.frontends.qt.window.state import WindowState
from yologate.protocol import commands
from yologate.protocol.records import Conversation, SavedModel
from yologate.protocol.settings import Effort
from yologate.text.formatting import one_line
from yologate.text.translation import tr


def _efforts() -> dict[Effort, str]:
    return {
        "": tr("As the model is set"),
        "none": tr("No reasoning"),
        "low": tr("Low"),
        "medium": tr("Medium"),
        "high": tr("High"),
    }


def _add_choice(menu: QMenu, group: QActionGroup, text: str, is_chosen: bool, choose: Callable[[], object]) -> None:
    action = menu.addAction(text, choose)
    action.setCheckable(True)
    action.setChecked(is_chosen)
    action.setActionGroup(group)


class ModelMenu(MenuButton):
    wants_model = Signal()

    def __init__(self, state: WindowState) -> None:
        super().__init__()
        # The arrow follows the name.
        self.setLayoutDirection(Qt.LayoutDirection.RightToLeft)
        self._state = state
        self._info: Conversation | None = None
        # The pixels that its text may take.
        self._room = 160
        state.model_changed.connect(self._draw)

    def show_for(self, info: Conversation | None) -> None:
        self._info = info
        self._draw()

    def fit(self, room: int) -> None:
        self._room = room
        self._draw()

    def _chosen(self) -> SavedModel | None:
        """None also where its own is no longer saved: the default does not answer for it."""
        if self._info and (agent := self._info.agent):
            listed = (it for it in self._state.saved_models if it.agent and it.label == agent)
            return next(listed, SavedModel(agent, None))
        own = self._info.model if self._info else ""
        return next((it for it in self._state.saved_models if (it.label == own if own else it.is_default)), None)

    def _draw(self) -> None:
        self.setEnabled(self._info is not None)
        chosen = self._chosen()
        name = one_line(chosen.label, 200) if chosen else tr("No model")
        effort = (self._info.effort or chosen.settings.effort) if self._info and chosen and chosen.settings else ""
        words = _efforts()[effort] if effort else ""
        after = f" · {words}" if effort else ""
        metrics = self.fontMetrics()
        if metrics.horizontalAdvance(after) > self._room // 2:
            after = ""
        room = self._room - metrics.horizontalAdvance(after)
        # Of "maker/name", the name says more.
        shown = name if metrics.horizontalAdvance(name) <= room else name.rpartition("/")[2]
        self.say(metrics.elidedText(shown, Qt.TextElideMode.ElideRight, room) + after, "down")
        if effort:
            self.setAccessibleName(tr("Model: {name}, reasoning effort: {effort}", name=name, effort=words))
        else:
            self.setAccessibleName(tr("Model: {name}", name=name))
        self.setToolTip(tooltip_html(self.accessibleName()))

    def fill(self, menu: QMenu) -> None:
        info, chosen, send = self._info, self._chosen(), self._state.bridge.send
        if not info:
            return
        models, efforts = QActionGroup(menu), QActionGroup(menu)
        for saved in self._state.saved_models:
            text = caption(saved.label) + ("\t" + tr("Default") if saved.is_default else "")
            _add_choice(menu, models, text, saved is chosen, partial(send, commands.ChooseModel(info.id, saved.label)))
        menu.addAction(tr("Add a model…"), self.wants_model.emit)
        # An agent has settings of its own.
        if chosen and chosen.settings:
            menu.addSeparator()
            menu.addAction(tr("Reasoning effort")).setEnabled(False)
            for effort, text in _efforts().items():
                choose = partial(send, commands.ChooseModel(info.id, effort=effort))
                _add_choice(menu, efforts, text, effort == info.effort, choose)
