"""The bar above the chat: its title, model, folders and mode, and buttons for the timeline and the log."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QMenu

from yologate.frontends.qt.theme import styled
from yologate.frontends.qt.time_left import minutes_left
from yologate.frontends.qt.widgets.basic import Button, ElidedLabel, Indicator, caption, shortcut, tooltip_html
from yologate.frontends.qt.widgets.layout import SPRING, Stretched, across, down, frame, lay
from yologate.frontends.qt.widgets.timers import soon
from yologate.frontends.qt.window.attachments import pick_workspace
from yologate.frontends.qt.window.model_menu import ModelMenu
from yologate.frontends.qt.window.state import WindowState
from yologate.frontends.qt.window.wording import VIA, title_of
from yologate.platform.folders import shortened
from yologate.protocol import commands
from yologate.text.formatting import one_line
from yologate.text.translation import tr

_HALF_AN_HOUR = 1800
# Narrower than this, the folder and the mode have a line of their own.
_ONE_LINE_WIDTH = 760


class Header(QFrame):
    # "timeline" or "log".
    view_chosen = Signal(str)

    def __init__(self, state: WindowState, toggle_sidebar: Callable[[], object]) -> None:
        super().__init__()
        styled(self, kind="header")
        self._state = state
        self._conversation = ""
        self._minute_timer = soon(self, self._draw)
        self._minute_timer.setTimerType(Qt.TimerType.PreciseTimer)
        sidebar = Button(tr("Conversations (Ctrl+B)"), toggle_sidebar, "flat", "sidebar", icon_only=True)
        self._title = ElidedLabel(kind="title")
        self.model = ModelMenu(state)
        self._folder = Button("", self.pick_folder, "flat", "folder")
        self._others = Button("", self._offer_folders, "flat", "plus")
        self._folders_menu = QMenu(self)
        self._safe = Indicator(tr("Safe"), partial(self._choose, False), "segment", "shield")
        self._yolo = Indicator(tr("Yolo"), partial(self._choose, True), "segment", "bolt")
        styled(self._safe, tone="safe").setToolTip(tr("Ask before every change"))
        styled(self._yolo, tone="yolo").setToolTip(tr("Stop asking about routine work"))
        self._durations = Button(tr("Yolo for a while"), self._offer_durations, "segment", "down", icon_only=True)
        self._menu = QMenu(self)
        self._menu.addAction(tr("Yolo for this task"), lambda: self._set_mode(True, for_task=True))
        self._menu.addAction(tr("Yolo for 30 minutes"), lambda: self._set_mode(True, _HALF_AN_HOUR))
        self._menu.addAction(tr("Yolo until I turn it off"), lambda: self._set_mode(True))
        self._views = {
            view: Indicator(name, partial(self.view_chosen.emit, view), "flat", view, icon_only=True)
            for view, name in (("timeline", tr("Timeline (Ctrl+T)")), ("log", tr("Log (Ctrl+L)")))
        }
        switch = frame(across(self._safe, self._yolo, styled(self._durations, shape="thin"), gap=0), "switch", x=2, y=2)
        self._controls = frame(across(self._folder, self._others, SPRING, switch, gap=0))
        self._top = across(sidebar, Stretched(self._title), self.model, self._controls, *self._views.values(), gap=4)
        self._lines = down(self._top, gap=2)
        lay(self, self._lines, 8, 8)
        shortcut(self, "Ctrl+O", self.pick_folder)
        state.changed.connect(self._draw)

    def open(self, conversation: str) -> None:
        self._conversation = conversation
        self._draw()

    def mark_view(self, view: str) -> None:
        for name, button in self._views.items():
            button.setChecked(name == view)

    def pick_folder(self) -> None:
        if info := self._state.conversations.get(self._conversation):
            send = self._state.bridge.send
            pick_workspace(self, info.workspace, lambda folder: send(commands.Open(info.id, folder)))

    def _offer_folders(self) -> None:
        if not (info := self._state.conversations.get(self._conversation)):
            return
        menu, send = self._folders_menu, self._state.bridge.send
        menu.clear()
        for folder in info.folders:
            name = tr("Stop working in {folder}", folder=caption(shortened(folder), 80))
            menu.addAction(name, partial(send, commands.RemoveFolder(info.id, folder)))
        menu.addSeparator()

        def add(folder: str) -> None:
            send(commands.AddFolder(info.id, folder))

        menu.addAction(tr("Add a folder…"), lambda: pick_workspace(self, info.workspace, add, tr("Add a folder")))
        menu.popup(self._others.mapToGlobal(self._others.rect().bottomLeft()))

    def _offer_durations(self) -> None:
        corner = self._durations.mapToGlobal(self._durations.rect().bottomRight())
        corner.setX(corner.x() - self._menu.sizeHint().width())
        self._menu.popup(corner)

    def _set_mode(self, yolo: bool, seconds: float | None = None, for_task: bool = False) -> None:
        self._state.bridge.send(commands.SetMode(self._conversation, yolo, seconds, for_task, VIA))

    def _choose(self, yolo: bool) -> None:
        """A click on the half that is lit must not turn a timed yolo into an endless one."""
        if not (yolo and self._yolo.isChecked()):
            self._set_mode(yolo)

    def _draw(self) -> None:
        self._minute_timer.stop()
        info = self._state.conversations.get(self._conversation)
        self._controls.setEnabled(info is not None)
        self.model.show_for(info)
        if not info:
            return
        self._title.say(title_of(info))
        self._folder.say(one_line(Path(info.workspace).name, 18), "folder")
        self._folder.setAccessibleName(tr("Folder: {path} (Ctrl+O)", path=one_line(info.workspace)))
        self._folder.setToolTip(tooltip_html(self._folder.accessibleName()))
        others = [one_line(folder) for folder in info.folders]
        self._others.say(one_line(Path(others[0]).name, 12) if len(others) == 1 else str(len(others) or ""), "plus")
        self._others.setAccessibleName(tr("Other folders"))
        self._others.setToolTip(tooltip_html("\n".join([tr("Other folders"), *others])))
        name = tr("Yolo")
        if info.yolo and info.yolo_until:
            name = tr("Yolo · {time}", time=minutes_left(info.yolo_until))
            if self.isVisible():
                self._minute_timer.start(int((info.yolo_until - time.time()) % 60 * 1000) + 50)
        elif info.yolo and info.yolo_for_task:
            name = tr("Yolo · this task")
        self._safe.setChecked(not info.yolo)
        self._safe.say(tr("Safe"), "shield", "muted" if info.yolo else "safe")
        self._yolo.setChecked(info.yolo)
        self._yolo.say(name, "bolt", "yolo" if info.yolo else "muted")

    def showEvent(self, event: QShowEvent) -> None:
        self._draw()

    def hideEvent(self, event: QHideEvent) -> None:
        self._minute_timer.stop()

    def resizeEvent(self, event: QResizeEvent) -> None:
        fits = self.width() >= _ONE_LINE_WIDTH
        self.model.fit(self.width() // (5 if fits else 3))
        if fits and self._top.indexOf(self._controls) < 0:
            self._lines.removeWidget(self._controls)
            self._top.insertWidget(3, self._controls)
        elif not fits and self._lines.indexOf(self._controls) < 0:
            self._top.removeWidget(self._controls)
            self._lines.addWidget(self._controls)
