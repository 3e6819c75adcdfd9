"""The log view: what each action did, who allowed it and where."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from yologate.frontends.qt.widgets.basic import CheckBox, ElidedLabel, GlyphLabel, label
from yologate.frontends.qt.widgets.layout import across, down, frame
from yologate.frontends.qt.widgets.row_list import RowList, SimpleRow, heading_row
from yologate.frontends.qt.widgets.timers import soon
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.frontends.qt.window.wording import status_appearance, title_of, when
from yologate.policy.wording import action_name, decider_words
from yologate.protocol import commands, events
from yologate.protocol.records import LogEntry, LogPage
from yologate.text.translation import tr, tr_count

_PAGE = 100
_DECIDER_TONES = {"yolo": "yolo", "user": "accent"}


class LogView(RowList):
    def __init__(self, state: WindowState) -> None:
        super().__init__(tr("Log"))
        self._state = state
        self._commands = OpenRequests(self, state.bridge)
        self._conversation = ""
        self._shows_all = self._has_more = False
        self._entries: list[LogEntry] = []
        self._scope = SimpleRow(self._scope_box, 24)
        self._reload_timer = soon(self, self._load, 100)
        self.arranged.connect(self._on_arranged)
        state.bridge.happened.connect(self._on_event)

    def open(self, conversation: str) -> None:
        self._conversation = conversation
        self._entries = []
        self.clear()
        self._load()

    def showEvent(self, event: QShowEvent) -> None:
        self._load()

    def _on_event(self, event: events.Event) -> None:
        if isinstance(event, (events.Result, events.Undone, events.Mode, events.Reset)):
            self.start_if_shown(self._reload_timer)

    def _scope_box(self) -> QWidget:
        box = CheckBox(tr("Show every conversation"))
        box.setChecked(self._shows_all)
        box.toggled.connect(self._set_scope)
        return frame(across(box), x=4, y=2)

    def _set_scope(self, shows_all: bool) -> None:
        self._shows_all, self._entries = shows_all, []
        self._load()

    def _read(self, before: int | None, limit: int) -> commands.ReadLog:
        return commands.ReadLog(None if self._shows_all else self._conversation, before, limit)

    def _load(self) -> None:
        self._commands.forget()
        self._has_more = False
        if self.isVisible():
            limit = max(_PAGE, len(self._entries))
            self._commands.ask(self._read(None, limit), partial(self._on_newest_page, limit))

    def _on_arranged(self) -> None:
        if self._has_more and self.near_bottom():
            self._has_more = False
            self._commands.ask(self._read(self._entries[-1].id, _PAGE), partial(self._append_page, _PAGE))

    def _on_newest_page(self, limit: int, page: LogPage) -> None:
        saved = tr_count(
            page.questions_saved, "Yolo has saved you {count} question.", "Yolo has saved you {count} questions."
        )
        self._entries = []
        self.replace_all([heading_row(tr("Log"), saved if page.entries else tr("Nothing has run yet.")), self._scope])
        self._append_page(limit, page)

    def _append_page(self, limit: int, page: LogPage) -> None:
        self._has_more = len(page.entries) == limit
        self._entries += page.entries
        self.insert(len(self.rows), [SimpleRow(partial(self._entry, entry), 54, gap=6) for entry in page.entries])

    def _entry(self, entry: LogEntry) -> QWidget:
        icon, tone, status = status_appearance(entry.status)
        info = self._state.conversations.get(entry.conversation)
        tool = action_name(entry)
        facts = [
            when(entry.time),
            status if entry.status != "ok" else "",
            (title_of(info) if info else entry.conversation) if self._shows_all else "",
            f"{tool}: {entry.summary}" if entry.headline else tool,
        ]
        words = down(
            ElidedLabel(entry.headline or entry.summary),
            ElidedLabel(" · ".join(filter(None, facts)), "small", "muted"),
            gap=2,
        )
        who = label(decider_words(entry), "badge", _DECIDER_TONES.get(entry.by, ""))
        return frame(across(GlyphLabel(icon, tone, status), words, who, gap=10), "card", x=12, y=8)
