"""The tray's menu, and the text that describes the mode."""

import functools
from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.frontends.qt.icons import icon
from yologate.frontends.qt.time_left import minutes_left
from yologate.frontends.qt.tray_status import TrayStatus
from yologate.frontends.qt.widgets.basic import caption
from yologate.frontends.views.review_display import parked_count
from yologate.protocol.commands import SetMode, Stop
from yologate.protocol.records import Conversation
from yologate.text.formatting import one_line
from yologate.text.translation import current_language, tr, tr_count

TIMED_SECONDS = 30 * 60
LISTED_REQUESTS = 3
# More conversations in yolo than this would push Quit off the screen.
LISTED_CONVERSATIONS = 16
_EMPTY_TICK_BOX = """
QMenu::indicator { width: 12px; height: 12px; left: 6px; }
QMenu::indicator:unchecked { border: 1px solid palette(placeholder-text); border-radius: 3px; }
QMenu::icon { left: 4px; }
"""


def mode_text(status: TrayStatus) -> str:
    if status.problem:
        return tr("The mode is not known")
    if count := len(status.in_yolo()):
        return tr_count(count, "Yolo is on in {count} conversation", "Yolo is on in {count} conversations")
    return tr("Safe mode: every change asks")


def conversation_text(conversation: Conversation, with_limit: bool = True) -> str:
    title = one_line(conversation.title or tr("New conversation"), 36)
    if with_limit and conversation.yolo and conversation.yolo_until:
        return tr("{title} ({time} left)", title=title, time=minutes_left(conversation.yolo_until))
    if with_limit and conversation.yolo and conversation.yolo_for_task:
        return tr("{title} (for this task)", title=title)
    return title


class TrayMenu(QMenu):
    # With a conversation's id, or empty for the window as it was.
    open_wanted = Signal(str)
    # With an Ask.
    request_wanted = Signal(object)
    review_wanted = Signal()
    all_safe_wanted = Signal()
    web_wanted = Signal()
    quit_wanted = Signal()

    def __init__(self, bridge: RuntimeBridge, status: TrayStatus) -> None:
        super().__init__()
        self._bridge = bridge
        self._status = status
        self._drawn: object = None
        self.setAccessibleName("Yologate")
        self.setStyleSheet(_EMPTY_TICK_BOX)

    def draw(self, hotkey: str, problems: list[str]) -> None:
        """Leaves an open menu alone, where a moving item could turn yolo on in the wrong conversation."""
        status = self._status
        chosen = sorted(status.conversations.values(), key=lambda it: not it.yolo)[:LISTED_CONVERSATIONS]
        listed = [conversation for conversation in status.conversations.values() if conversation in chosen]
        toggles = [(it.id, it.yolo, conversation_text(it)) for it in listed]
        keys = QKeySequence(hotkey).toString(QKeySequence.SequenceFormat.NativeText) or hotkey
        mode, is_working = mode_text(status), status.is_working() or bool(status.background)
        wanted = mode, toggles, [*status.pending], status.parked, is_working, keys, problems, current_language()
        if wanted == self._drawn or self.isVisible():
            return
        self._drawn = wanted
        self._empty()
        self.addAction(mode).setEnabled(False)
        # In the text, since not every panel shows an item's shortcut.
        all_safe = tr("All back to safe ({keys})", keys=keys) if keys else tr("All back to safe")
        self._add(self, all_safe, self.all_safe_wanted.emit)
        self._add(self, tr("Stop all work"), lambda: self._bridge.send(Stop())).setEnabled(is_working)
        self.addSeparator()
        for problem in problems:
            self._add(self, problem, lambda: self.open_wanted.emit("")).setIcon(icon("wrong"))
        for ask in [*status.pending.values()][:LISTED_REQUESTS]:
            self._add(self, ask.headline, functools.partial(self.request_wanted.emit, ask)).setIcon(icon("waiting"))
        if status.parked:
            self._add(self, parked_count(status.parked), self.review_wanted.emit).setIcon(icon("parked"))
        self.addSeparator()
        if listed:
            self._add_modes(listed)
        self._add(self, tr("Open Yologate"), lambda: self.open_wanted.emit(""))
        self._add(self, tr("Open the web chat"), self.web_wanted.emit)
        self._add(self, tr("Quit"), self.quit_wanted.emit)

    def _empty(self) -> None:
        # Not at once: Qt may be in the middle of triggering one of them.
        for action in self.actions():
            self.removeAction(action)
            (action.menu() or action).deleteLater()

    def _add(self, menu: QMenu, text: str, chosen: Callable[[], object]) -> QAction:
        # A panel that draws the menu itself would take an underscore for a shortcut's mark, and drop it.
        action = menu.addAction(caption(text, 60).replace("_", "\N{MODIFIER LETTER LOW MACRON}"))
        action.setMenuRole(QAction.MenuRole.NoRole)
        action.triggered.connect(lambda: chosen())
        return action

    def _add_modes(self, conversations: list[Conversation]) -> None:
        self.addAction(tr("Yolo in")).setEnabled(False)
        for conversation in conversations:
            self._add_toggle(conversation)
        for title, seconds in ((tr("Yolo for 30 minutes"), TIMED_SECONDS), (tr("Yolo for this task"), None)):
            submenu = self.addMenu(title)
            for conversation in conversations:
                command = SetMode(conversation.id, True, seconds=seconds, for_task=seconds is None, via="tray")
                text = conversation_text(conversation, with_limit=False)
                self._add(submenu, text, functools.partial(self._bridge.send, command))
        self.addSeparator()

    def _add_toggle(self, conversation: Conversation) -> None:
        def toggle() -> None:
            # The tick follows the runtime's word, not the click.
            action.setChecked(conversation.yolo)
            self._bridge.send(SetMode(conversation.id, not conversation.yolo, via="tray"))

        action = self._add(self, conversation_text(conversation), toggle)
        action.setCheckable(True)
        action.setChecked(conversation.yolo)
